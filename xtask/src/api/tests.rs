//! Changes a small workspace, in which a facade offers another crate's items.

use xshell::Shell;

use super::*;

const MANIFEST: &str = r#"
[package]
name = "facade"
version = "1.0.0"
edition = "2024"
[workspace]
[features]
default = ["extra"]
extra = []
[dependencies]
inner.path = "inner"
"#;

const FACADE: &str = r#"
pub use inner::{Buffer, Closed, Open, Plain, Point, Runtime, Sealed};
pub mod prelude { pub use inner::Buffer; }
#[cfg(feature = "extra")] pub fn optional() {}
pub fn always() {}
#[doc(hidden)] pub use inner::secret;
pub use inner::quiet;
"#;

const INNER: &str = r#"
#![allow(dead_code)]
mod place {
    #[derive(Clone)] pub struct Buffer<T>(Vec<T>);
    impl<T: Copy> Buffer<T> {
        pub fn get(&self, index: usize) -> T { self.0[index] }
        #[doc(hidden)] pub fn raw(&self) {}
    }
    pub trait Key {}
}
pub use place::Buffer;
pub struct Point { pub x: f32 }
pub enum Closed { A }
#[non_exhaustive] pub enum Open { B(u8) }
pub trait Runtime { fn run(&self); fn stop(&self); }
pub trait Plain { fn name(&self) {} }
impl Plain for u8 {}
pub trait Sealed: place::Key { }
#[doc(hidden)] pub fn secret() {}
#[doc(hidden)] pub fn quiet() {}
"#;

/// The listing after some replacements, by way of its text.
fn listed(edits: &[(&str, &str)]) -> Listing {
    let shell = Shell::new().unwrap();
    let folder = shell.create_temp_dir().unwrap();
    let mut files = [
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", FACADE),
        (
            "inner/Cargo.toml",
            "[package]\nname = 'inner'\nversion = '1.0.0'\nedition = '2024'",
        ),
        ("inner/src/lib.rs", INNER),
    ]
    .map(|(name, text)| (name, text.to_owned()));
    for (old, new) in edits {
        let (_, text) = (files.iter_mut().find(|(_, text)| text.contains(old))).expect(old);
        *text = text.replace(old, new);
    }
    for (name, text) in files {
        shell.write_file(folder.path().join(name), text).unwrap();
    }
    let mut workspace = Workspace::at(folder.path()).unwrap();
    workspace.target = folder.path().join("target");
    let listing = list(&workspace, &["facade"], &[], None).unwrap();
    Listing::parse(&listing.to_string()).unwrap()
}

#[test]
fn additions_and_hidden_items_break_nothing() {
    let after = listed(&[
        ("place", "moved"),
        ("index", "at"),
        ("inner::secret", "inner::mystery"),
        ("fn secret", "fn mystery"),
        ("fn quiet()", "fn quiet(_: u8)"),
        ("fn raw(&self)", "fn raw(&mut self, _: u8)"),
        ("pub fn always", "pub fn more() {} pub const fn always"),
        (r#"#[cfg(feature = "extra")]"#, ""),
        ("B(u8)", "B(u8), C"),
        ("fn stop(&self);", "fn stop(&self) {} fn wait(&self) {}"),
        ("Key { }", "Key { fn more(&self); }"),
        ("pub mod prelude", "pub use inner as all; pub mod prelude"),
        (
            "pub use inner::{",
            "pub use inner::Buffer as A; pub use inner::{",
        ),
    ]);
    assert_eq!(after.breaks(&listed(&[])), [""; 0]);
}

#[test]
fn each_break_is_found_under_each_of_its_paths() {
    let after = listed(&[
        ("default = [\"extra\"]", "default = []"),
        (
            "pub fn always",
            r#"#[cfg(feature = "extra")] pub fn always"#,
        ),
        ("pub fn optional", "#[doc(hidden)] pub fn optional"),
        ("pub use inner::Buffer;", ""),
        (
            "#[derive(Clone)] pub struct Buffer<T>(Vec<T>",
            "pub struct Buffer<T>(Vec<T>, std::sync::mpsc::Receiver<u8>",
        ),
        ("&self, index", "&mut self, index"),
        ("pub x: f32", "pub x: f32, pub y: f32"),
        ("{ A }", "{ A, Z }"),
        ("B(u8)", "B(u16)"),
        ("fn run(&self);", "fn run(&self); fn wait(&self);"),
        ("impl Plain for u8 {}", ""),
        ("trait Plain", "trait Plain: place::Key"),
    ]);
    let breaks = after.breaks(&listed(&[]));
    let (inner, facade): (Vec<_>, Vec<_>) =
        (breaks.iter()).partition(|line| line.starts_with("inner"));
    let expected = [
        "facade: feature default turns on extra",
        "facade::Buffer: fn get(&self, usize) -> T in impl<T: Copy> inner::Buffer<T>",
        "facade::Buffer: impl<T: Clone> Clone for inner::Buffer<T>",
        "facade::Buffer: impl<T> Sync for inner::Buffer<T> where T: Sync",
        "facade::Closed: has only A",
        "facade::Open: variant B(0: u8)",
        "facade::Plain: impl inner::Plain for u8",
        "facade::Plain: safe to implement, with {}",
        "facade::Point: made as Self { x: f32 }",
        "facade::Runtime: safe to implement, with {run, stop}",
        "facade::always: fn ()",
        "facade::optional exists",
        "facade::prelude::Buffer exists",
    ];
    assert_eq!(facade, expected);
    assert_eq!(inner.len(), 9, "{inner:#?}");
}

#[test]
fn a_damaged_listing_is_refused() {
    assert!(Listing::parse("  fn ()\n").is_err());
    assert!(Listing::parse("a\n<<<<<<< HEAD\n").is_err());
}
