//! Writes the types, bounds and signatures of rustdoc's JSON as Rust, less what may change without harm: the names of
//! arguments, and the modules in which types are defined.

use serde_json::Value;

use super::docs::{Crate, variant};
use crate::workspace::{list, text};

/// Writes those of one crate.
#[derive(Clone, Copy)]
pub struct Writer<'a>(pub &'a Crate);

impl Writer<'_> {
    pub fn function(self, name: &str, function: &Value) -> String {
        let (params, conditions) = self.generics(&function["generics"]);
        let (header, call) = (header(&function["header"]), self.call(&function["sig"]));
        format!("{header}fn {name}{params}{call}{conditions}")
    }

    /// The parameters in their angle brackets, and the `where` clause.
    pub fn generics(self, generics: &Value) -> (String, String) {
        let conditions = list(&generics["where_predicates"]).map(|condition| {
            let (_, inner) = variant(condition);
            match inner.get("type") {
                Some(ty) => {
                    let binder = self.binder(&inner["generic_params"]);
                    format!("{binder}{}: {}", self.ty(ty), self.bounds(&inner["bounds"]))
                }
                None => format!("{}{}", text(&inner["lifetime"]), outlives(inner)),
            }
        });
        let params = self.params(&generics["params"]);
        (params, around(" where ", &commas(conditions), ""))
    }

    pub fn bounds(self, bounds: &Value) -> String {
        let mut each: Vec<_> = list(bounds).map(|bound| self.bound(bound)).collect();
        each.sort();
        each.join(" + ")
    }

    pub fn bound(self, bound: &Value) -> String {
        match variant(bound) {
            ("trait_bound", inner) if inner["modifier"] == "maybe" => {
                format!("?{}", self.bound_trait(inner))
            }
            ("trait_bound", inner) => self.bound_trait(inner),
            ("outlives", lifetime) => text(lifetime).into(),
            (_, captured) => {
                let names = list(captured).map(|param| text(variant(param).1).into());
                format!("use<{}>", commas(names))
            }
        }
    }

    /// A type or a trait, by its crate and its name.
    pub fn path(self, path: &Value) -> String {
        let name = match self.0.path(&path["id"])[..] {
            [] => text(&path["path"]).rsplit("::").take(1).collect(),
            [
                "core" | "alloc" | "std",
                module,
                ..,
                name @ ("Error" | "Result"),
            ] => {
                format!("{module}::{name}")
            }
            [name] | ["core" | "alloc" | "std", .., name] => name.into(),
            [owner, .., name] => format!("{}::{name}", owner.trim_start_matches("lanework_")),
        };
        name + &self.args(&path["args"])
    }

    pub fn ty(self, ty: &Value) -> String {
        let (kind, inner) = variant(ty);
        let pointee = || self.ty(&inner["type"]);
        let is_mutable = inner["is_mutable"] == true;
        match kind {
            "resolved_path" => self.path(inner),
            "generic" | "primitive" => text(inner).into(),
            "tuple" if list(inner).count() == 1 => format!("({},)", self.types(inner)),
            "tuple" => format!("({})", self.types(inner)),
            "slice" => format!("[{}]", self.ty(inner)),
            "array" => format!("[{}; {}]", pointee(), text(&inner["len"])),
            "impl_trait" => format!("impl {}", self.bounds(inner)),
            "raw_pointer" if is_mutable => format!("*mut {}", pointee()),
            "raw_pointer" => format!("*const {}", pointee()),
            "borrowed_ref" => {
                let lifetime = around("", text(&inner["lifetime"]), " ");
                let access = if is_mutable { "mut " } else { "" };
                format!("&{lifetime}{access}{}", pointee())
            }
            "dyn_trait" => {
                let traits = list(&inner["traits"]).map(|bound| self.bound_trait(bound));
                let lifetime = around(" + ", text(&inner["lifetime"]), "");
                format!("dyn {}{lifetime}", traits.collect::<Vec<_>>().join(" + "))
            }
            "function_pointer" => {
                let binder = self.binder(&inner["generic_params"]);
                let call = self.call(&inner["sig"]);
                format!("{binder}{}fn{call}", header(&inner["header"]))
            }
            "qualified_path" => {
                let (base, name) = (self.ty(&inner["self_type"]), text(&inner["name"]));
                let args = self.args(&inner["args"]);
                match text(&inner["trait"]["path"]) {
                    "" => format!("{base}::{name}{args}"),
                    _ => format!("<{base} as {}>::{name}{args}", self.path(&inner["trait"])),
                }
            }
            // No stable signature has another kind. Its JSON at least changes when it does.
            _ => ty.to_string(),
        }
    }

    fn types(self, types: &Value) -> String {
        commas(list(types).map(|ty| self.ty(ty)))
    }

    fn call(self, signature: &Value) -> String {
        let inputs = list(&signature["inputs"]).map(|input| {
            let ty = self.ty(&input[1]);
            match (input[0] == "self", ty.strip_suffix("Self")) {
                (true, Some(reference)) => format!("{reference}self"),
                (true, None) => format!("self: {ty}"),
                (false, _) => ty,
            }
        });
        let output = self.after(" -> ", &signature["output"]);
        format!("({}){output}", commas(inputs))
    }

    fn args(self, args: &Value) -> String {
        let (kind, inner) = variant(args);
        if kind == "parenthesized" {
            let output = self.after(" -> ", &inner["output"]);
            return format!("({}){output}", self.types(&inner["inputs"]));
        }
        let constraints = list(&inner["constraints"]).map(|constraint| {
            let name = text(&constraint["name"]).to_owned() + &self.args(&constraint["args"]);
            match variant(&constraint["binding"]) {
                ("equality", term) => format!("{name} = {}", self.term(term)),
                (_, bounds) => format!("{name}: {}", self.bounds(bounds)),
            }
        });
        let terms = list(&inner["args"]).map(|term| self.term(term));
        around("<", &commas(terms.chain(constraints)), ">")
    }

    fn term(self, term: &Value) -> String {
        match variant(term) {
            ("type", ty) => self.ty(ty),
            ("lifetime", lifetime) => text(lifetime).into(),
            (_, constant) => text(&constant["expr"]).into(),
        }
    }

    fn params(self, params: &Value) -> String {
        let written = list(params).filter(|param| param["kind"]["type"]["is_synthetic"] != true);
        let each = written.map(|param| {
            let name = text(&param["name"]);
            match variant(&param["kind"]) {
                ("lifetime", inner) => format!("{name}{}", outlives(inner)),
                ("type", inner) => {
                    let bounds = around(": ", &self.bounds(&inner["bounds"]), "");
                    format!("{name}{bounds}{}", self.after(" = ", &inner["default"]))
                }
                (_, inner) => {
                    let default = around(" = ", text(&inner["default"]), "");
                    format!("const {name}: {}{default}", self.ty(&inner["type"]))
                }
            }
        });
        around("<", &commas(each), ">")
    }

    fn bound_trait(self, bound: &Value) -> String {
        self.binder(&bound["generic_params"]) + &self.path(&bound["trait"])
    }

    fn binder(self, params: &Value) -> String {
        around("for", &self.params(params), " ")
    }

    /// A type after a sign, or nothing if there is no type.
    fn after(self, sign: &str, ty: &Value) -> String {
        match ty.is_null() {
            true => String::new(),
            false => format!("{sign}{}", self.ty(ty)),
        }
    }
}

pub fn commas(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

/// A text between two others, or nothing if it is empty.
pub fn around(before: &str, text: &str, after: &str) -> String {
    match text {
        "" => String::new(),
        _ => format!("{before}{text}{after}"),
    }
}

fn outlives(lifetime: &Value) -> String {
    let others: Vec<_> = list(&lifetime["outlives"]).map(text).collect();
    around(": ", &others.join(" + "), "")
}

/// The words before `fn`, but for `const`, which a function may gain.
fn header(header: &Value) -> String {
    let words = [("is_async", "async "), ("is_unsafe", "unsafe ")];
    let words = words.into_iter().filter(|(flag, _)| header[flag] == true);
    let mut written: String = words.map(|(_, word)| word).collect();
    match variant(&header["abi"]).0 {
        "Rust" => {}
        abi => written += &format!("extern {abi:?} "),
    }
    written
}
