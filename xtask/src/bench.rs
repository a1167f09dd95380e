//! Runs the benchmarks, and installs the runtimes that they compare Lanework with.

use std::ffi::OsString;
use std::process::ExitCode;

use xshell::Shell;

use crate::{Result, conda, program};

/// Each peer's installation, under the name that the benchmarks look for, and its package. In one
/// installation their dependencies would hold Intel's runtime to an old version.
const PEERS: [(&str, &str); 2] = [
    ("opencl-intel", "intel-opencl-rt>=2026.2"),
    ("opencl-pocl", "pocl-cpu>=7.1"),
];

/// Runs a subcommand of `bench`.
pub fn run(benchmark: &str, mut args: Vec<OsString>) -> Result<ExitCode> {
    if matches!(benchmark, "kernels" | "latency") && args.iter().any(|arg| arg == "--install") {
        args.retain(|arg| arg != "--install");
        install_peers()?;
    }
    if benchmark == "gpu" {
        args.splice(..0, ["--runner=wgpu".into(), "--runner=wgsl".into()]);
        return program::run("bench-kernels", &args);
    }
    program::run(&format!("bench-{benchmark}"), &args)
}

fn install_peers() -> Result<()> {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        return Err("the peers can be installed only on x86-64 Linux".into());
    }
    let shell = Shell::new()?;
    for (name, package) in PEERS {
        conda::install(&shell, name, &[package, "ocl-icd"])
            .map_err(|error| format!("cannot install {package} from conda-forge: {error}"))?;
    }
    Ok(())
}
