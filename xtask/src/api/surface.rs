//! Walks the paths that a user can write, and notes the facts about each that a program may rest on.
//!
//! What breaks a program by being added, such as a variant or a required method, is caught by a fact that names them all.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

use super::docs::{Crate, Docs, Item, Target, variant};
use super::listing::{ALIAS, IMPLEMENTED_WITH, Listing};
use super::signature::{Writer, around, commas};
use crate::Result;
use crate::workspace::{self, text};

/// Traits that rustdoc shows, and no stable program can name.
const UNSTABLE: [&str; 4] = [
    "Freeze",
    "StructuralPartialEq",
    "TrivialClone",
    "UnsafeUnpin",
];

/// Lists all that is public and not hidden.
pub fn list(docs: &Docs) -> Result<Listing> {
    let mut surface = Surface {
        docs,
        homes: HashMap::new(),
        listing: Listing::default(),
    };
    for item in surface.walk()? {
        let home = &surface.homes[&item.key()];
        for fact in surface.facts(item) {
            surface.listing.add(home, fact);
        }
    }
    for item in docs.crates().flat_map(Crate::items) {
        surface.add_impl(item);
    }
    Ok(surface.listing)
}

struct Surface<'a> {
    docs: &'a Docs,
    /// The shortest path of each public item. Its other paths are aliases of that.
    homes: HashMap<(&'a str, Option<u64>), String>,
    listing: Listing,
}

impl<'a> Surface<'a> {
    /// Gives each public item its home.
    fn walk(&mut self) -> Result<Vec<Item<'a>>> {
        let roots = (self.docs.crates()).map(|owner| (owner.name.clone(), owner.root()));
        let mut queue: VecDeque<_> = roots.filter(|(_, root)| !root.is_hidden()).collect();
        let mut found = Vec::new();
        while let Some((path, item)) = queue.pop_front() {
            if let Some(home) = self.homes.get(&item.key()) {
                self.listing.add(&path, format!("{ALIAS}{home}"));
                continue;
            }
            if item.inner().0 == "module" {
                queue.extend(self.children(&path, item)?);
            }
            self.homes.insert(item.key(), path);
            found.push(item);
        }
        Ok(found)
    }

    /// What a module or an enum offers under a path. Other projects' items go straight into the listing.
    fn children(&mut self, path: &str, parent: Item<'a>) -> Result<Vec<(String, Item<'a>)>> {
        let (kind, inner) = parent.inner();
        let mut children = Vec::new();
        for child in parent.shown(&inner[if kind == "enum" { "variants" } else { "items" }]) {
            let ("use", import) = child.inner() else {
                children.push((format!("{path}::{}", child.name()), child));
                continue;
            };
            let is_glob = import["is_glob"] == true;
            let name = if is_glob { "*" } else { text(&import["name"]) };
            let here = format!("{path}::{name}");
            match self.docs.resolve(child.owner, &import["id"]) {
                Target::Ours(item) if is_glob => children.extend(self.children(path, item)?),
                Target::Ours(item) if item.is_hidden() => {}
                Target::Ours(item) => children.push((here, item)),
                Target::Foreign => {
                    let name = Writer(child.owner).path(import);
                    self.listing.add(&here, format!("use {name}"));
                }
                Target::Private => return Err(format!("cannot find what {here} is").into()),
            }
        }
        Ok(children)
    }

    fn facts(&self, item: Item<'a>) -> Vec<String> {
        let (write, (kind, inner)) = (Writer(item.owner), item.inner());
        let (params, conditions) = write.generics(&inner["generics"]);
        let mut facts = vec![format!("{kind}{params}{conditions}")];
        match kind {
            "function" | "constant" | "static" | "type_alias" => return member(item, ""),
            "struct" => {
                facts.extend(fields(item).map(|field| format!("field {field}")));
                facts.extend(whole(item).map(|whole| format!("made as Self{whole}")));
            }
            "enum" => facts.extend(variants(item)),
            "trait" => facts.extend(self.trait_facts(item)),
            "proc_macro" => {
                let helpers = workspace::list(&inner["helpers"]);
                facts = helpers.map(|name| format!("#[{}]", text(name))).collect();
                facts.push(format!("macro ({})", text(&inner["kind"])));
            }
            _ => {}
        }
        for layout in item.attributes().filter_map(|each| each.get("repr")) {
            let parts = layout.as_object().into_iter().flatten();
            let given = parts.filter(|(_, value)| !value.is_null());
            facts.extend(given.map(|(name, value)| format!("repr {name} = {value}")));
        }
        facts
    }

    fn trait_facts(&self, item: Item<'a>) -> Vec<String> {
        let (write, (_, inner)) = (Writer(item.owner), item.inner());
        let bounds = workspace::list(&inner["bounds"]);
        let bounds = bounds.filter(|bound| self.is_public(item, &bound["trait_bound"]["trait"]));
        let bounds: Vec<_> = bounds.map(|bound| write.bound(bound)).collect();
        let mut facts: Vec<_> = (bounds.iter().map(|name| format!("extends {name}"))).collect();
        facts.extend((item.shown(&inner["items"])).flat_map(|each| member(each, each.name())));
        facts.extend((inner["is_dyn_compatible"] == true).then(|| "can be dyn".into()));
        if !self.is_sealed(item) {
            let mut needs: Vec<_> = required(item).map(|each| each.name().to_owned()).collect();
            needs.extend(bounds);
            needs.sort();
            let safety = if inner["is_unsafe"] == true {
                "unsafe"
            } else {
                "safe"
            };
            let needs = commas(needs.into_iter());
            facts.push(format!("{safety}{IMPLEMENTED_WITH}{{{needs}}}"));
        }
        facts
    }

    /// Whether implementing a trait takes something hidden or private, which no derive macro gives.
    fn is_sealed(&self, item: Item<'a>) -> bool {
        let mut bounds = workspace::list(&item.inner().1["bounds"]);
        required(item).any(Item::is_hidden)
            || bounds.any(|bound| {
                let path = &bound["trait_bound"]["trait"];
                !self.is_public(item, path)
                    || matches!(self.docs.resolve(item.owner, &path["id"]),
                        Target::Ours(parent) if self.is_sealed(parent) && !self.is_derivable(parent))
            })
    }

    fn is_derivable(&self, of: Item<'a>) -> bool {
        let mut all = self.docs.crates().flat_map(Crate::items);
        all.any(|each| each.name() == of.name() && each.inner().1["kind"] == "derive")
    }

    /// Whether a user can name the type or trait at a path that an item mentions. No path counts as public.
    fn is_public(&self, user: Item<'a>, path: &Value) -> bool {
        match self.docs.resolve(user.owner, &path["id"]) {
            Target::Ours(item) => self.homes.contains_key(&item.key()),
            Target::Private => path.is_null(),
            Target::Foreign => true,
        }
    }

    /// Lists an `impl` under the first type or trait of its own crate that it names, if all that it names are public.
    fn add_impl(&mut self, item: Item<'a>) {
        let ("impl", inner) = item.inner() else {
            return;
        };
        let mut named = Vec::new();
        paths_in(&inner["for"], &mut named);
        paths_in(&inner["trait"], &mut named);
        let is_promise = !item.is_hidden()
            && inner["blanket_impl"].is_null()
            && inner["is_negative"] == false
            && !UNSTABLE.contains(&text(&inner["trait"]["path"]))
            && named.iter().all(|path| self.is_public(item, path));
        let home = (named.iter()).find_map(|path| {
            let own = item.owner.item(&path["id"])?;
            self.homes.get(&own.key())
        });
        if let Some(home) = home.filter(|_| is_promise) {
            for fact in self.impl_facts(item) {
                self.listing.add(home, fact);
            }
        }
    }

    fn impl_facts(&self, item: Item<'a>) -> Vec<String> {
        let (write, (_, inner)) = (Writer(item.owner), item.inner());
        let (params, conditions) = write.generics(&inner["generics"]);
        let (ty, members) = (write.ty(&inner["for"]), item.shown(&inner["items"]));
        if inner["trait"].is_null() {
            let facts = members.flat_map(|each| member(each, each.name()));
            let within = match ty.contains('<') {
                true => format!(" in impl{params} {ty}{conditions}"),
                false => String::new(),
            };
            return facts.map(|fact| fact + &within).collect();
        }
        let is_shown = |name| match self.docs.resolve(item.owner, &inner["trait"]["id"]) {
            Target::Ours(of) => (of.shown(&of.inner().1["items"])).any(|each| each.name() == name),
            Target::Private | Target::Foreign => true,
        };
        let name = write.path(&inner["trait"]);
        let head = format!("impl{params} {name} for {ty}{conditions}");
        let types = members.filter(|each| each.inner().0 == "assoc_type" && is_shown(each.name()));
        let types = types.map(|each| {
            let ty = write.ty(&each.inner().1["type"]);
            format!("{head} has {} = {ty}", each.name())
        });
        types.chain([head.clone()]).collect()
    }
}

/// The facts of a function, a constant or a type's alias.
fn member(item: Item<'_>, name: &str) -> Vec<String> {
    let (write, (kind, inner)) = (Writer(item.owner), item.inner());
    let (params, conditions) = write.generics(&inner["generics"]);
    let (spaced, ty) = (around(" ", name, ""), || write.ty(&inner["type"]));
    let mut facts = vec![match kind {
        "function" => write.function(name, inner),
        "type_alias" => format!("type{params} = {}", ty()),
        "assoc_type" => {
            let bounds = around(": ", &write.bounds(&inner["bounds"]), "");
            format!("type {name}{params}{bounds}{conditions}")
        }
        "static" => format!("static: {}", ty()),
        _ => format!("const{spaced}: {}", ty()),
    }];
    facts.extend((inner["header"]["is_const"] == true).then(|| format!("const fn{spaced}")));
    facts
}

fn variants(item: Item<'_>) -> Vec<String> {
    let (_, inner) = item.inner();
    let (mut facts, mut names) = (Vec::new(), Vec::new());
    for each in item.shown(&inner["variants"]) {
        let name = each.name();
        let number = around(" = ", text(&each.inner().1["discriminant"]["value"]), "");
        match whole(each) {
            Some(whole) => facts.push(format!("variant {name}{whole}{number}")),
            None => {
                facts.push(format!("variant {name} {{ .. }}"));
                facts.extend(fields(each).map(|field| format!("field {name}.{field}")));
            }
        }
        names.push(name);
    }
    let is_all = names.len() == workspace::list(&inner["variants"]).count();
    if is_all && item.is_exhaustive() && inner["has_stripped_variants"] == false {
        facts.push(format!("has only {}", names.join(", ")));
    }
    facts
}

/// The public fields of a struct or a variant, each with its type.
fn fields(item: Item<'_>) -> impl Iterator<Item = String> {
    let write = Writer(item.owner);
    (item.shown(field_ids(item)))
        .map(move |field| format!("{}: {}", field.name(), write.ty(field.inner().1)))
}

fn field_ids(item: Item<'_>) -> &Value {
    let (_, inner) = variant(&item.inner().1["kind"]);
    inner.get("fields").unwrap_or(inner)
}

/// All the fields of a struct or a variant in their brackets, if a user can make one.
fn whole(item: Item<'_>) -> Option<String> {
    let (shape, inner) = variant(&item.inner().1["kind"]);
    let mut fields: Vec<_> = fields(item).collect();
    let is_all = fields.len() == workspace::list(field_ids(item)).count();
    fields.sort();
    let whole = match shape {
        "tuple" => format!("({})", fields.join(", ")),
        _ if inner.is_null() => String::new(),
        _ => format!(" {{ {} }}", fields.join(", ")),
    };
    (is_all && item.is_exhaustive() && inner["has_stripped_fields"] != true).then_some(whole)
}

/// The items of a trait that have no default.
fn required(item: Item<'_>) -> impl Iterator<Item = Item<'_>> {
    let items = workspace::list(&item.inner().1["items"]).filter_map(move |id| item.owner.item(id));
    items.filter(|each| match each.inner() {
        ("function", inner) => inner["has_body"] == false,
        ("assoc_const", inner) => inner["value"].is_null(),
        (_, inner) => inner["type"].is_null(),
    })
}

/// Collects the paths of types and traits within some JSON, from the outside in.
fn paths_in<'a>(json: &'a Value, found: &mut Vec<&'a Value>) {
    found.extend(json.get("id").map(|_| json));
    let fields = json.as_object().into_iter().flat_map(|map| map.values());
    for part in fields.chain(workspace::list(json)) {
        paths_in(part, found);
    }
}
