//! The listing: each public path on a line, and under it, indented, the facts that a program may rest on.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::Result;

/// Starts the fact that a path is another name for the path that follows.
pub const ALIAS: &str = "= ";

/// Stands in a trait's fact before all that an implementation needs, in braces. That may become less.
pub const IMPLEMENTED_WITH: &str = " to implement, with ";

/// Ends a fact that holds only with some feature. It may come to hold without.
const OPTIONAL: &str = " (with a feature)";

const HEADING: &str =
    "# What Lanework's published crates promise. `cargo xtask api` writes this file.";

/// The facts of each path.
#[derive(Default)]
pub struct Listing(BTreeMap<String, BTreeSet<String>>);

impl Listing {
    pub fn parse(text: &str) -> Result<Self> {
        let (mut listing, mut path) = (Self::default(), None);
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            match (line.strip_prefix("  "), path) {
                (Some(fact), Some(path)) => listing.add(path, fact.into()),
                (None, _) if !line.contains(' ') => path = Some(line),
                _ => return Err(format!("the listing cannot have the line {line:?}").into()),
            }
        }
        Ok(listing)
    }

    pub fn add(&mut self, path: &str, fact: String) {
        self.0.entry(path.into()).or_default().insert(fact);
    }

    /// Copies a module from another listing.
    pub fn adopt(&mut self, other: &Self, module: &str) {
        for (rest, facts) in other.under(module) {
            self.0.insert(format!("{module}{rest}"), facts.clone());
        }
    }

    /// Marks the facts that a build without features lacks.
    pub fn mark_what_lacks_in(&mut self, bare: &Self) {
        let bare = bare.expanded();
        for (path, facts) in &mut self.0 {
            let there = bare.0.get(path);
            let marked = facts.iter().map(|fact| match there {
                Some(there) if fact.starts_with(ALIAS) || there.contains(fact) => fact.clone(),
                _ => format!("{fact}{OPTIONAL}"),
            });
            *facts = marked.collect();
        }
    }

    /// What an earlier listing promised and this one does not.
    pub fn breaks(&self, before: &Self) -> Vec<String> {
        let now = self.expanded();
        let mut breaks = Vec::new();
        for (path, promised) in before.expanded().0 {
            let Some(facts) = now.0.get(&path) else {
                breaks.push(format!("{path} exists"));
                continue;
            };
            let is_kept = |old: &String| facts.iter().any(|new| implies(new, old));
            let lost = promised.iter().filter(|old| !is_kept(old));
            breaks.extend(lost.map(|fact| format!("{path}: {fact}")));
        }
        breaks
    }

    /// The listing with each alias written out, since it is no matter which of an item's paths holds its facts.
    fn expanded(&self) -> Self {
        let mut all = Self::default();
        self.expand("", "", "", &mut Vec::new(), &mut all);
        all
    }

    /// Copies what is under `from` to under `to`, with a mark. It is within some aliases already, which could form a loop.
    fn expand<'a>(
        &'a self,
        from: &str,
        to: &str,
        mark: &str,
        within: &mut Vec<&'a str>,
        all: &mut Self,
    ) {
        for (rest, facts) in self.under(from) {
            let path = format!("{to}{rest}");
            for fact in facts {
                let (fact, own_mark) = split_mark(fact);
                let mark = if mark.is_empty() { own_mark } else { mark };
                match fact.strip_prefix(ALIAS) {
                    Some(home) if within.contains(&home) => {}
                    Some(home) => {
                        within.push(home);
                        self.expand(home, &path, mark, within, all);
                        within.pop();
                    }
                    None => all.add(&path, format!("{fact}{mark}")),
                }
            }
        }
    }

    /// The paths that are or lie in a module, without the module's part. All lie in the empty one.
    fn under(&self, module: &str) -> impl Iterator<Item = (&str, &BTreeSet<String>)> {
        self.0.iter().filter_map(move |(path, facts)| {
            let rest = path.strip_prefix(module)?;
            let is_inside = module.is_empty() || rest.is_empty() || rest.starts_with("::");
            is_inside.then_some((rest, facts))
        })
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADING}")?;
        for (path, facts) in &self.0 {
            writeln!(f, "{path}")?;
            facts.iter().try_for_each(|fact| writeln!(f, "  {fact}"))?;
        }
        Ok(())
    }
}

fn split_mark(fact: &str) -> (&str, &str) {
    (fact.strip_suffix(OPTIONAL)).map_or((fact, ""), |plain| (plain, OPTIONAL))
}

/// Whether a program that rests on the old fact still builds with the new.
fn implies(new: &str, old: &str) -> bool {
    let ((new, new_mark), (old, old_mark)) = (split_mark(new), split_mark(old));
    let needs_less = || match (needs(new), needs(old)) {
        (Some(new), Some(old)) => new.0 == old.0 && new.1.is_subset(&old.1),
        _ => false,
    };
    (new_mark.is_empty() || !old_mark.is_empty()) && (new == old || needs_less())
}

/// Whether implementing a trait is safe, and what it takes.
fn needs(fact: &str) -> Option<(&str, BTreeSet<&str>)> {
    let (safety, names) = fact.split_once(IMPLEMENTED_WITH)?;
    let names = names.trim_matches(['{', '}']).split_terminator(", ");
    Some((safety, names.collect()))
}
