//! Runs the benchmarks, and installs the runtimes that they compare Lanework with.

use std::ffi::OsString;
use std::process::ExitCode;

use xshell::Shell;

use crate::{Result, conda, opencl, program};

/// An installation, under the name that the benchmarks look for, and its packages.
type Peer = (&'static str, &'static [&'static str]);

const ARRAY: &[Peer] = &[
    ("openblas", &["libopenblas>=0.3.30=*pthreads*"]),
    ("pytorch", &["pytorch-cpu>=2.8", "transformers"]),
];

/// Runs a subcommand of `bench`.
pub fn run(benchmark: &str, mut args: Vec<OsString>) -> Result<ExitCode> {
    let peers = match benchmark {
        "kernels" | "latency" | "opencl" => opencl::DRIVERS,
        "array" => ARRAY,
        _ => &[],
    };
    if !peers.is_empty() && args.iter().any(|arg| arg == "--install") {
        args.retain(|arg| arg != "--install");
        install(peers)?;
    }
    let runners = match benchmark {
        "gpu" => ["--runner=wgpu", "--runner=wgsl"],
        "opencl" => ["--runner=opencl", "--runner=cl"],
        "burn" => return program::run_with_burn("bench-burn", &args),
        _ => return program::run(&format!("bench-{benchmark}"), &args),
    };
    args.splice(..0, runners.map(OsString::from));
    program::run("bench-kernels", &args)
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
