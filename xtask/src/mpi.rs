//! Finds or installs an MPI that the feature `mpi` can be built against.

use std::path::Path;
use std::process::Command;
use std::{env, fmt};

use xshell::Shell;

use crate::apt;
use crate::cargo::output;
use crate::llvm::{Llvm, Missing, has_libclang};

const OPEN_MPI: [&str; 2] = ["libopenmpi-dev", "openmpi-bin"];

/// A complete installation.
pub struct Mpi {
    version: String,
}

/// The outcome of a search.
pub type Found = Result<Mpi, Missing>;

/// Looks as the `mpi` crate does, by way of `mpicc`. Its bindings are made with libclang, which an LLVM brings.
pub fn find(llvm: Option<&Llvm>) -> Found {
    let missing = |reason: &str| Missing {
        reason: reason.into(),
        remedy: "run `cargo xtask test --install`, or install Open MPI and libclang".into(),
    };
    let compiler = env::var_os("MPICC").unwrap_or_else(|| "mpicc".into());
    let version = output(Command::new("mpirun").arg("--version"));
    let version = version.ok_or_else(|| missing("there is no mpirun"))?;
    // Debian has `mpicc` without the headers.
    let preprocess = ["-E", "-include", "mpi.h", "-x", "c", "-"];
    if output(Command::new(compiler).args(preprocess)).is_none() {
        return Err(missing("there is no mpicc that finds mpi.h"));
    }
    if llvm.is_none() && !system_has_libclang() {
        return Err(missing("there is no libclang"));
    }
    Ok(Mpi {
        version: version.lines().next().unwrap_or_default().into(),
    })
}

/// Finds MPI, installing Debian's Open MPI first if something is missing.
pub fn find_or_install(shell: &Shell, llvm: Option<&Llvm>) -> Found {
    find(llvm).or_else(|_| {
        let mut packages = OPEN_MPI.to_vec();
        packages.extend(llvm.is_none().then_some("libclang-dev"));
        apt::install(shell, &packages).map_err(|error| Missing {
            reason: format!("Open MPI could not be installed ({error})"),
            remedy: format!("install Debian's {}, or their like", packages.join(" ")),
        })?;
        find(llvm)
    })
}

/// Says whether the feature is built, and why.
pub fn announce(found: &Found) {
    match found {
        Ok(mpi) => println!("Building with MPI: {mpi}."),
        Err(Missing { reason, remedy }) => {
            println!("Building without MPI: {reason}.\nFor MPI, {remedy}.");
        }
    }
}

impl Mpi {
    /// What a Cargo command needs, to build with it.
    pub fn arguments(&self) -> [&'static str; 2] {
        ["--features", "mpi"]
    }
}

impl fmt::Display for Mpi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.version)
    }
}

/// Whether there is one where bindgen is sure to look.
fn system_has_libclang() -> bool {
    let usual = [
        "/usr/lib",
        "/usr/lib64",
        "/Library/Developer/CommandLineTools/usr/lib",
    ];
    let versions = Path::new("/usr/lib").read_dir().into_iter().flatten();
    env::var_os("LIBCLANG_PATH").is_some()
        || usual.iter().any(|folder| has_libclang(Path::new(folder)))
        || (versions.flatten()).any(|entry| has_libclang(&entry.path().join("lib")))
}
