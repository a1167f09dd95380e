//! Stamps each crate of Lanework's compiler with a hash of its sources, so that the disk cache never serves code from other
//! ones. A version number cannot do that, since it stays the same while they are edited or patched.
//!
//! Only Lanework's own build scripts use this crate.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

/// From a build script, hashes the package's `src` into the compile-time variable `LANEWORK_SOURCES`.
#[doc(hidden)]
pub fn sources() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    hash_folder(Path::new("src"), &mut hasher)?;
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=LANEWORK_SOURCES={:016x}", hasher.finish());
    Ok(())
}

fn hash_folder(folder: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        if path.is_dir() {
            hash_folder(&path, hasher)?;
        } else if path.is_file() && path.extension().is_some_and(|extension| extension == "rs") {
            (&path, fs::read(&path)?).hash(hasher);
        }
    }
    Ok(())
}
