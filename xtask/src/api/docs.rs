//! Makes rustdoc's JSON for some crates, and finds an item of one from another.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use serde_json::{Value, json};

use crate::Result;
use crate::cargo::{cargo_in, succeeds};
use crate::llvm::Llvm;
use crate::workspace::{Workspace, list, text};

/// The version of the JSON, which changes with the toolchain.
const FORMAT: u64 = 57;

const FLAGS: &str =
    "-Zunstable-options --output-format=json --document-hidden-items --cap-lints=allow";

/// Our crates, by name.
#[derive(Default)]
pub struct Docs(BTreeMap<String, Crate>);

/// One crate's JSON.
pub struct Crate {
    pub name: String,
    json: Value,
    /// The items that it defines, by [`address`].
    defined: HashMap<String, Value>,
}

/// An item, in the crate that defines it.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub owner: &'a Crate,
    json: &'a Value,
}

/// What an id stands for.
pub enum Target<'a> {
    Ours(Item<'a>),
    /// An item of ours that no other crate can name.
    Private,
    Foreign,
}

impl Docs {
    /// Documents packages, in place of what was known of them. An LLVM lends its libclang to MPI's bindings.
    pub fn build(
        &mut self,
        workspace: &Workspace,
        packages: &[&str],
        flags: &[String],
        llvm: Option<&Llvm>,
    ) -> Result<()> {
        // The JSON is unstable, and the setting that allows it would make other builds start again.
        let target = workspace.target.join("api");
        let folder = target.join("doc");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        let mut command = cargo_in(&workspace.root, "doc");
        command.args(["--lib", "--no-deps", "--target-dir"]);
        command.arg(target).args(flags);
        command.args(packages.iter().map(|name| format!("--package={name}")));
        command.envs(llvm.iter().flat_map(|llvm| llvm.environment()));
        command.envs([("RUSTC_BOOTSTRAP", "1"), ("RUSTDOCFLAGS", FLAGS)]);
        if !succeeds(command.args(cfg!(test).then_some("--quiet")))? {
            return Err("the crates could not be documented".into());
        }
        for package in packages {
            let name = package.replace('-', "_");
            let file = folder.join(format!("{name}.json"));
            let json = fs::read(&file).map_err(|error| format!("{}: {error}", file.display()))?;
            let read = Crate::new(name.clone(), serde_json::from_slice(&json)?)?;
            self.0.insert(name, read);
        }
        Ok(())
    }

    pub fn crates(&self) -> impl Iterator<Item = &Crate> {
        self.0.values()
    }

    /// What one of a crate's ids stands for.
    pub fn resolve<'a>(&'a self, user: &'a Crate, id: &Value) -> Target<'a> {
        if let Some(item) = user.item(id).filter(|item| item.json["crate_id"] == 0) {
            return Target::Ours(item);
        }
        let summary = user.summary(id);
        if summary.is_null() {
            return Target::Private;
        }
        let Some(owner) = self.0.get(text(&summary["path"][0])) else {
            return Target::Foreign;
        };
        let item = (owner.defined.get(&address(summary))).and_then(|id| owner.item(id));
        item.map_or(Target::Private, Target::Ours)
    }
}

impl Crate {
    fn new(name: String, json: Value) -> Result<Self> {
        let format = &json["format_version"];
        if format != FORMAT {
            let rust = env!("CARGO_PKG_RUST_VERSION");
            return Err(format!(
                "rustdoc wrote its format {format}, not {FORMAT}: run `cargo +{rust} xtask api`"
            )
            .into());
        }
        let summaries = json["paths"].as_object().into_iter().flatten();
        let mut defined: HashMap<_, _> = summaries
            .filter(|(_, summary)| summary["crate_id"] == 0)
            .map(|(id, summary)| Ok((address(summary), id.parse()?)))
            .collect::<Result<_>>()?;
        // A derive macro's summary has an id that no item has.
        let items = json["index"].as_object().into_iter().flatten();
        for (_, item) in items.filter(|(_, item)| item["inner"]["proc_macro"]["kind"] == "derive") {
            let summary = json!({ "kind": "proc_derive", "path": [name, item["name"]] });
            defined.insert(address(&summary), item["id"].clone());
        }
        Ok(Self {
            name,
            json,
            defined,
        })
    }

    pub fn root(&self) -> Item<'_> {
        self.item(&self.json["root"]).expect("a crate has a root")
    }

    /// The item with an id, unless it is private.
    pub fn item(&self, id: &Value) -> Option<Item<'_>> {
        let json = self.json["index"].get(id.to_string())?;
        Some(Item { owner: self, json })
    }

    /// Every item that it defines.
    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        let index = self.json["index"].as_object().into_iter().flatten();
        let own = index.filter(|(_, json)| json["crate_id"] == 0);
        own.map(|(_, json)| Item { owner: self, json })
    }

    /// The crate and modules in which an item is defined, and its name.
    pub fn path(&self, id: &Value) -> Vec<&str> {
        list(&self.summary(id)["path"]).map(text).collect()
    }

    fn summary(&self, id: &Value) -> &Value {
        &self.json["paths"][id.to_string()]
    }
}

impl<'a> Item<'a> {
    /// What tells it from all others.
    pub fn key(self) -> (&'a str, Option<u64>) {
        (&self.owner.name, self.json["id"].as_u64())
    }

    pub fn name(self) -> &'a str {
        text(&self.json["name"])
    }

    /// Its kind, such as `struct`, and what that kind has.
    pub fn inner(self) -> (&'a str, &'a Value) {
        variant(&self.json["inner"])
    }

    /// The items with these ids, but for the private and the hidden.
    pub fn shown(self, ids: &'a Value) -> impl Iterator<Item = Item<'a>> {
        let items = list(ids).filter_map(move |id| self.owner.item(id));
        items.filter(|item| !item.is_hidden())
    }

    pub fn attributes(self) -> impl Iterator<Item = &'a Value> {
        list(&self.json["attrs"])
    }

    pub fn is_hidden(self) -> bool {
        (self.attributes()).any(|attribute| attribute["other"] == "#[doc(hidden)]")
    }

    pub fn is_exhaustive(self) -> bool {
        (self.attributes()).all(|attribute| attribute != "non_exhaustive")
    }
}

/// The name and the contents of a Rust enum's value, as serde writes one.
pub fn variant(value: &Value) -> (&str, &Value) {
    match value.as_object().and_then(|fields| fields.iter().next()) {
        Some((name, contents)) => (name, contents),
        None => (text(value), &Value::Null),
    }
}

/// What an item is called in every crate's JSON. A trait and its derive macro share a path.
fn address(summary: &Value) -> String {
    format!("{} {}", summary["kind"], summary["path"])
}
