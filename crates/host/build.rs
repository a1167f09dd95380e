//! Stamps the build with a hash of the compiler's sources, so that the disk cache never serves code from other ones. A
//! version number cannot do that, since it stays the same while they are edited.

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use siphasher::sip128::{Hasher128, SipHasher13};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let mut hasher = SipHasher13::new();
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    let mut is_whole = true;
    for (name, is_needed) in [
        ("ir", true),
        ("opt", true),
        ("host", true),
        // A package that is not here is a published one, and pins this version.
        ("cranelift", false),
        ("mlir", false),
    ] {
        match sources(name) {
            Some(folder) => {
                println!("cargo::rerun-if-changed={}", folder.display());
                hash_folder(&folder, &mut hasher)?;
            }
            None => is_whole &= !is_needed,
        }
    }
    // Without a stamp there is no disk cache.
    if is_whole {
        let stamp = hasher.finish128().as_u128();
        println!("cargo::rustc-env=LANEWORK_SOURCES={stamp:032x}");
    }
    Ok(())
}

/// A crate's sources, which lie beside this one's in the workspace, in a vendor folder and in Cargo's registry.
fn sources(name: &str) -> Option<PathBuf> {
    let here = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR")?);
    let version = env!("CARGO_PKG_VERSION");
    let names = [
        format!("lanework-{name}-{version}"),
        format!("lanework-{name}"),
        name.to_owned(),
    ];
    let folders = names.map(|name| here.with_file_name(name).join("src"));
    folders.into_iter().find(|folder| folder.is_dir())
}

fn hash_folder(folder: &Path, hasher: &mut SipHasher13) -> io::Result<()> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        if path.is_dir() {
            hash_folder(&path, hasher)?;
        } else if path.is_file() && path.extension().is_some_and(|extension| extension == "rs") {
            (path.file_name(), fs::read(&path)?).hash(hasher);
        }
    }
    Ok(())
}
