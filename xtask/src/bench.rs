//! Runs the benchmarks, and installs the runtimes that they compare Lanework with.

use std::ffi::OsString;
use std::process::ExitCode;

use xshell::Shell;

use crate::{Result, conda, program};

/// An installation, under the name that the benchmarks look for, and its packages.
type Peer = (&'static str, &'static [&'static str]);

/// In one installation their dependencies would hold Intel's runtime to an old version.
const OPENCL: &[Peer] = &[
    ("opencl-intel", &["intel-opencl-rt>=2026.2", "ocl-icd"]),
    ("opencl-pocl", &["pocl-cpu>=7.1", "ocl-icd"]),
];

const ARRAY: &[Peer] = &[
    ("openblas", &["libopenblas>=0.3.30=*pthreads*"]),
    ("pytorch", &["pytorch-cpu>=2.8", "transformers"]),
];

/// Runs a subcommand of `bench`.
pub fn run(benchmark: &str, mut args: Vec<OsString>) -> Result<ExitCode> {
    let peers = match benchmark {
        "kernels" | "latency" => OPENCL,
        "array" => ARRAY,
        _ => &[],
    };
    if !peers.is_empty() && args.iter().any(|arg| arg == "--install") {
        args.retain(|arg| arg != "--install");
        install(peers)?;
    }
    if benchmark == "gpu" {
        args.splice(..0, ["--runner=wgpu".into(), "--runner=wgsl".into()]);
        return program::run("bench-kernels", &args);
    }
    program::run(&format!("bench-{benchmark}"), &args)
}

fn install(peers: &[Peer]) -> Result<()> {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        return Err("the peers can be installed only on x86-64 Linux".into());
    }
    let shell = Shell::new()?;
    for (name, packages) in peers {
        conda::install(&shell, name, packages)
            .map_err(|error| format!("cannot install {} from conda-forge: {error}", packages[0]))?;
    }
    Ok(())
}
