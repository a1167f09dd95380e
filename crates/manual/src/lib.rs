//! Tests of the README and of `docs/`. Each block of Rust in them is a doc test of this crate, and these hold the rest:
//!
//! ```
//! assert_eq!(lanework_manual::untested_code()?, [""; 0]);
//! assert_eq!(lanework_manual::broken_links()?, [""; 0]);
//! # Ok::<(), std::io::Error>(())
//! ```

mod page;

use std::{fs, io};

use crate::page::{Page, root};

/// The pages with Rust that no doc test compiles.
///
/// A page's tests are those of the crate whose `lib.rs` includes it. That is this crate, unless the code needs Burn.
pub fn untested_code() -> io::Result<Vec<String>> {
    let mut sources = String::new();
    for folder in fs::read_dir(root().join("crates"))? {
        let library = folder?.path().join("src/lib.rs");
        if library.exists() {
            sources += &fs::read_to_string(library)?;
        }
    }
    let is_untested = |page: &Page| {
        let is_included = sources.contains(&format!("include_str!(\"../../../{}\")", page.name));
        let mut rust = page.blocks.iter().filter(|tag| tag.starts_with("rust"));
        rust.any(|tag| !is_included || tag.contains("ignore"))
    };
    let pages = Page::all()?.into_iter();
    Ok(pages.filter(is_untested).map(|page| page.name).collect())
}

/// The links to a file or a heading that does not exist, and the pages to which the README has none.
pub fn broken_links() -> io::Result<Vec<String>> {
    let pages = Page::all()?;
    let (readme, manual) = pages.split_first().expect("the README comes first");
    let unlisted = manual
        .iter()
        .filter(|page| !readme.links.contains(&page.name));
    let mut broken: Vec<_> = unlisted
        .map(|page| format!("README.md lacks {}", page.name))
        .collect();
    for page in &pages {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path = match file {
                "" => page.path.clone(),
                _ => page.path.with_file_name(file),
            };
            let is_target =
                |other: &Page| other.path == path && other.anchors.iter().any(|own| own == anchor);
            if !path.exists() || !(anchor.is_empty() || pages.iter().any(is_target)) {
                broken.push(format!("{}: {link}", page.name));
            }
        }
    }
    Ok(broken)
}

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
mod readme {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/arrays.md")]
mod arrays {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/buffers.md")]
mod buffers {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/debugging.md")]
mod debugging {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/devices.md")]
mod devices {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/language.md")]
mod language {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/layers.md")]
mod layers {}

#[cfg(all(doctest, feature = "mpi"))]
#[doc = include_str!("../../../docs/mpi.md")]
mod mpi {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/numbers.md")]
mod numbers {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tuning.md")]
mod tuning {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tutorial.md")]
mod tutorial {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/types.md")]
mod types {}

#[cfg(doctest)]
#[doc = include_str!("../../macros/src/device.md")]
mod device_macro {}

#[cfg(doctest)]
#[doc = include_str!("../../macros/src/kernel.md")]
mod kernel_macro {}
