//! The workspace's packages, as `cargo metadata` tells of them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::Value;

use crate::Result;
use crate::cargo::{cargo_in, output};

/// A workspace.
pub struct Workspace {
    pub root: PathBuf,
    /// Where Cargo builds it.
    pub target: PathBuf,
    pub packages: Vec<Package>,
}

/// One of its members.
pub struct Package {
    pub name: String,
    pub version: String,
    pub is_published: bool,
    /// Each feature, and what it turns on.
    pub features: BTreeMap<String, Vec<String>>,
}

impl Workspace {
    /// Reads the manifests under a folder.
    pub fn at(root: &Path) -> Result<Self> {
        let metadata = metadata(root)?;
        let package = |package: &Value| {
            Ok(Package {
                name: text(&package["name"]).into(),
                version: text(&package["version"]).into(),
                is_published: package["publish"].is_null(),
                features: serde_json::from_value(package["features"].clone())?,
            })
        };
        Ok(Self {
            root: root.into(),
            target: text(&metadata["target_directory"]).into(),
            packages: list(&metadata["packages"])
                .map(package)
                .collect::<Result<_>>()?,
        })
    }

    /// The packages that users get.
    pub fn published(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| package.is_published)
    }
}

/// The elements of a JSON array. Anything else has none.
pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A JSON string. Anything else is empty.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn metadata(root: &Path) -> Result<Value> {
    let mut command = cargo_in(root, "metadata");
    command.args(["--no-deps", "--format-version=1"]);
    let json = output(command.stderr(Stdio::inherit())).ok_or("cannot read the manifests")?;
    Ok(serde_json::from_str(&json)?)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::cargo::root;

    /// The cell "Depends on" of each crate that the architecture page names.
    fn rows(page: &str) -> BTreeMap<&str, &str> {
        let section = page.split("\n## ").find(|text| text.starts_with("Crates"));
        let mut rows = BTreeMap::new();
        for line in section.expect("the page has this section").lines() {
            if let ["", crates, _, allowed, ..] = line.split('|').collect::<Vec<_>>()[..]
                && crates.starts_with(" `")
            {
                rows.extend(quoted(crates).map(|name| (name, allowed)));
            }
        }
        rows
    }

    fn quoted(cell: &str) -> impl Iterator<Item = &str> {
        cell.split('`').skip(1).step_by(2)
    }

    fn name(package: &Value) -> &str {
        text(&package["name"]).trim_start_matches("lanework-")
    }

    /// Each way in which the manifests depart from the page.
    fn departures(page: &str, metadata: &Value) -> Vec<String> {
        let rows = rows(page);
        let has_burn = |name: &str| rows.get(name).is_some_and(|row| row.ends_with(", Burn "));
        let mut found = Vec::new();
        for package in list(&metadata["packages"]) {
            let user = name(package);
            let Some(row) = rows.get(user) else {
                found.push(format!("{user} has no row"));
                continue;
            };
            for dependency in list(&package["dependencies"]) {
                let (used, is_ours) = (name(dependency), dependency["path"].is_string());
                let is_allowed = if used.split('-').next() == Some("burn") || has_burn(used) {
                    has_burn(user)
                } else {
                    !is_ours
                        || dependency["kind"] == "dev"
                        || row.starts_with(" Any ")
                        || quoted(row).any(|allowed| allowed == used)
                };
                if !is_allowed {
                    found.push(format!("{user} depends on {used}"));
                }
            }
        }
        let is_gone = |row: &&str| list(&metadata["packages"]).all(|package| name(package) != *row);
        let gone = rows.into_keys().filter(is_gone);
        found.extend(gone.map(|name| format!("there is no crate {name}")));
        found
    }

    #[test]
    fn each_crate_depends_only_on_what_the_architecture_page_allows() {
        let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
        let metadata = metadata(root()).unwrap();
        assert_eq!(departures(&page, &metadata), [""; 0]);

        let stricter = page
            .replace("`client`, `ir`, `macros`", "`client`, `ir`")
            .replace("`lanework`, Burn", "`lanework`")
            .replace("| `hub` |", "| `tub` |");
        let found = departures(&stricter, &metadata);
        for departure in [
            "lang depends on macros",
            "burn depends on burn-backend",
            "hub has no row",
            "there is no crate tub",
        ] {
            assert!(found.contains(&departure.into()), "{found:?}");
        }
    }

    #[test]
    fn a_published_crate_has_its_licences_and_pins_our_others() {
        let metadata = metadata(root()).unwrap();
        for package in list(&metadata["packages"]).filter(|package| package["publish"].is_null()) {
            let manifest = Path::new(text(&package["manifest_path"]));
            for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
                let file = manifest.with_file_name(licence);
                assert!(file.is_file(), "{} is missing", file.display());
            }
            let exact = format!("={}", text(&package["version"]));
            for used in list(&package["dependencies"]) {
                let is_pinned = used["req"] == *exact;
                let needs_pin = used["path"].is_string() && used["kind"] != "dev";
                assert!(is_pinned || !needs_pin, "{}: {used}", name(package));
            }
        }
    }
}
