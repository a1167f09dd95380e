//! Lists what the published crates promise their users, and finds what a change takes back.

mod docs;
mod listing;
mod signature;
mod surface;
#[cfg(test)]
mod tests;

use std::fs;
use std::process::{Command, ExitCode};

use self::docs::Docs;
use self::listing::Listing;
use crate::cargo::{output, root};
use crate::workspace::{Package, Workspace};
use crate::{Result, llvm, mpi};

const FILE: &str = "xtask/api.txt";

/// The features that link LLVM. They add no item, and are never turned on here.
const LLVM: [&str; 2] = ["llvm", "mlir"];

/// The packages whose features add items. They are documented a second time, without any.
const VARYING: [&str; 2] = ["lanework", "lanework-array"];

/// All that the feature `mpi` adds.
const MPI_MODULE: &str = "lanework::mpi";

/// Writes the listing of the working tree.
pub fn write() -> Result<ExitCode> {
    let file = root().join(FILE);
    let before = Listing::parse(&fs::read_to_string(&file).unwrap_or_default())?;
    fs::write(file, current(&before)?.to_string())?;
    println!("Wrote {FILE}.");
    Ok(ExitCode::SUCCESS)
}

/// Fails if the working tree breaks anything in the listing that a revision holds.
pub fn check(base: &str) -> Result<ExitCode> {
    let mut show = Command::new("git");
    show.current_dir(root());
    show.args(["show", "--end-of-options", &format!("{base}:./{FILE}")]);
    let before = output(&mut show).ok_or(format!("git knows no revision {base} with {FILE}"))?;
    let before = Listing::parse(&before)?;
    let now = current(&before)?;
    let breaks = now.breaks(&before);
    if !breaks.is_empty() {
        println!("{base} promised these, which no longer hold:");
        breaks.iter().for_each(|line| println!("  {line}"));
        return Err(format!("the public API of {base} is broken").into());
    }
    println!("The public API of {base} is kept.");
    if fs::read_to_string(root().join(FILE)).ok() != Some(now.to_string()) {
        println!("{FILE} is out of date: `cargo xtask api` writes it.");
    }
    Ok(ExitCode::SUCCESS)
}

/// The listing of the working tree. Without MPI, its module is taken from an earlier one.
fn current(before: &Listing) -> Result<Listing> {
    let workspace = Workspace::at(root())?;
    let llvm = llvm::find().ok();
    let Err(llvm::Missing { reason, remedy }) = mpi::find(llvm.as_ref()) else {
        return list(&workspace, &VARYING, &LLVM, llvm.as_ref());
    };
    println!("{MPI_MODULE} is left unchecked: {reason}. To check it, {remedy}.");
    let left_off = [&LLVM[..], &["mpi"]].concat();
    let mut listing = list(&workspace, &VARYING, &left_off, None)?;
    listing.adopt(before, MPI_MODULE);
    Ok(listing)
}

/// Lists a workspace with all features but some, and marks what the varying packages lack without any.
fn list(
    workspace: &Workspace,
    varying: &[&str],
    left_off: &[&str],
    llvm: Option<&llvm::Llvm>,
) -> Result<Listing> {
    let (mut packages, mut features) = (Vec::new(), Vec::new());
    for package in workspace.published() {
        packages.push(package.name.as_str());
        let wanted = (package.features.keys()).filter(|name| !left_off.contains(&name.as_str()));
        features.extend(wanted.map(|name| format!("--features={}/{name}", package.name)));
    }
    let mut docs = Docs::default();
    docs.build(workspace, &packages, &features, llvm)?;
    let mut listing = surface::list(&docs)?;
    docs.build(workspace, varying, &["--no-default-features".into()], llvm)?;
    listing.mark_what_lacks_in(&surface::list(&docs)?);
    for package in workspace.published() {
        add_features(package, &mut listing);
    }
    Ok(listing)
}

fn add_features(package: &Package, listing: &mut Listing) {
    let path = package.name.replace('-', "_");
    for (name, implied) in &package.features {
        listing.add(&path, format!("feature {name}"));
        for other in (implied.iter()).filter(|other| package.features.contains_key(*other)) {
            listing.add(&path, format!("feature {name} turns on {other}"));
        }
    }
}
