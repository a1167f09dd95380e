//! Reads as much of Markdown as the manual uses.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// The workspace's folder.
pub fn root() -> &'static Path {
    let mut folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    folders.nth(2).expect("this crate is in `crates/`")
}

/// A file of Markdown.
#[derive(Default)]
pub struct Page {
    /// Its path within the workspace.
    pub name: String,
    pub path: PathBuf,
    /// The tag of each block of code, such as `rust,no_run`.
    pub blocks: Vec<String>,
    /// What a link may name after its `#`.
    pub anchors: Vec<String>,
    pub links: Vec<String>,
}

impl Page {
    /// The README, and then the pages in `docs/`.
    pub fn all() -> io::Result<Vec<Self>> {
        let mut names = vec!["README.md".to_owned()];
        for entry in fs::read_dir(root().join("docs"))? {
            names.push(format!("docs/{}", entry?.file_name().display()));
        }
        names.retain(|name| name.ends_with(".md"));
        names.sort();
        names.into_iter().map(Self::read).collect()
    }

    fn read(name: String) -> io::Result<Self> {
        let path = root().join(&name);
        let text = fs::read_to_string(&path)?;
        let mut page = Self {
            name,
            path,
            ..Self::default()
        };
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            if let Some(tag) = line.trim_start().strip_prefix("```") {
                page.blocks.push(tag.to_owned());
                lines.find(|line| line.trim() == "```");
            } else if let Some((_, heading)) =
                line.split_once("# ").filter(|_| line.starts_with('#'))
            {
                page.anchors.push(anchor(heading));
            } else {
                let prose: String = line.split('`').step_by(2).collect();
                let links = prose
                    .split("](")
                    .skip(1)
                    .filter_map(|rest| rest.split_once(')'));
                page.links.extend(links.map(|(link, _)| link.to_owned()));
            }
        }
        Ok(page)
    }
}

/// A heading's anchor, as GitHub makes it.
fn anchor(heading: &str) -> String {
    let words = heading.to_lowercase().replace(' ', "-");
    words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
}
