//! Builds an archive that tries Lanework on a machine with no toolchain and no checkout.

use std::fs;
use std::iter::zip;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use xshell::{Shell, cmd};

use crate::cargo::{build_targets, cargo, root};
use crate::{Result, vulkan};

const MOST_BYTES: u64 = 50_000_000;

/// The archive's one folder.
const FOLDER: &str = "lanework-pack";

const TARGETS: [(&str, &str); 4] = [
    ("--bin", "doctor"),
    ("--bin", "demo"),
    ("--bin", "bench-kernels"),
    ("--test", "conformance"),
];

/// Writes the archive to `out`, or else beside the release build. LLVM is left out, since it alone is larger
/// than the archive may be.
pub fn run(out: Option<&Path>) -> Result<ExitCode> {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        return Err("the archive is for x86-64 Linux, and has to be built there".into());
    }
    let shell = Shell::new()?;
    // The build takes minutes, so what could fail after it is tried first.
    for tool in ["strip", "tar", "gzip"] {
        let version = cmd!(shell, "{tool} --version").quiet().read();
        version.map_err(|_| format!("packing needs `{tool}`, which is not on PATH"))?;
    }
    if let Some(out) = out.map(std::path::absolute).transpose()?
        && (out.is_dir() || !out.parent().is_some_and(Path::is_dir))
    {
        return Err(format!(
            "cannot write {}: name a file in a folder that exists",
            out.display()
        )
        .into());
    }

    let mut build = cargo("build", None);
    for (kind, name) in TARGETS {
        build.args([kind, name]);
    }
    let names = TARGETS.map(|(_, name)| name);
    let programs: Vec<_> = zip(names, build_targets(build.arg("--release"), names)?).collect();
    let loader = vulkan::find().map(|device| device.loader());
    if loader.is_none() {
        println!(
            "The archive has no Vulkan loader, so the other machine needs its own. `cargo xtask test --install` gets one."
        );
    }
    let usual = programs[0].1.with_file_name(format!("{FOLDER}.tar.gz"));
    let out = out.unwrap_or(&usual);
    let bytes = assemble(&shell, &programs, loader.as_deref(), out, MOST_BYTES)?;
    println!("Wrote {} ({:.1} MB).", out.display(), bytes as f64 / 1e6);
    println!("On the other machine, unpack it with `tar xzf` and start `{FOLDER}/run`.");
    Ok(ExitCode::SUCCESS)
}

/// Writes the archive if it is smaller than `most` bytes, and gives its size.
fn assemble(
    shell: &Shell,
    programs: &[(&str, PathBuf)],
    loader: Option<&Path>,
    out: &Path,
    most: u64,
) -> Result<u64> {
    let scratch = shell.create_temp_dir()?;
    let scratch = scratch.path();
    let folder = scratch.join(FOLDER);
    let bin = shell.create_dir(folder.join("bin"))?;
    for (name, program) in programs {
        let stripped = bin.join(name);
        cmd!(shell, "strip -o {stripped} {program}").quiet().run()?;
    }
    if let Some(loader) = loader {
        let lib = shell.create_dir(folder.join("lib"))?;
        shell.copy_file(loader, lib.join(vulkan::LOADER))?;
    }
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        shell.copy_file(root().join(licence), &folder)?;
    }
    let script = folder.join("run");
    shell.write_file(&script, include_str!("run"))?;
    cmd!(shell, "chmod 755 {script}").quiet().run()?;

    let archive = scratch.join("archive");
    cmd!(
        shell,
        "tar --owner=0 --group=0 -czf {archive} -C {scratch} {FOLDER}"
    )
    .quiet()
    .run()?;
    let bytes = fs::metadata(&archive)?.len();
    if bytes >= most {
        return Err(format!("the archive takes {bytes} bytes, and must stay under {most}").into());
    }
    shell.copy_file(archive, out)?;
    Ok(bytes)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_script_runs_every_step_and_tells_which_failed() {
        let shell = Shell::new().unwrap();
        let folder = shell.create_temp_dir().unwrap();
        shell.change_dir(folder.path());
        let out = folder.path().join("pack.tar.gz");
        let programs = [
            ("doctor", "/bin/false"),
            ("demo", "/bin/echo"),
            ("bench-kernels", "/bin/echo"),
            ("conformance", "/bin/echo"),
        ];
        let programs = programs.map(|(name, file)| (name, file.into()));

        let error = assemble(&shell, &programs, None, &out, 1000).unwrap_err();
        assert!(error.to_string().contains("under 1000") && !out.exists());
        assemble(&shell, &programs, None, &out, MOST_BYTES).unwrap();
        cmd!(shell, "tar xzf {out}").run().unwrap();

        let run = |args: &[&str]| {
            let script = folder.path().join(FOLDER).join("run");
            let output = shell
                .cmd(script)
                .args(args)
                .ignore_status()
                .output()
                .unwrap();
            (
                output.status.code(),
                String::from_utf8(output.stdout).unwrap(),
            )
        };
        let (status, printed) = run(&["all results"]);
        assert_eq!(status, Some(1));
        assert!(printed.ends_with("Failed: doctor\n"), "{printed}");
        let gpu = shell.read_file("all results/bench-gpu.txt").unwrap();
        assert!(gpu.contains("--runner wgpu --runner wgsl"), "{gpu}");

        assert_eq!(run(&["one", "demo"]).0, Some(0));
        assert_eq!(shell.read_dir("one").unwrap().len(), 1);
        assert_eq!(run(&["none", "bench"]).0, Some(2));
    }
}
