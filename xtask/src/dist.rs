//! Tries Lanework as a stranger gets it: from its packages and from a git URL, in a folder outside the checkout.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use serde_json::Value;
use xshell::{Shell, cmd};

use crate::Result;
use crate::cargo::{cargo_in, root, succeeds};
use crate::llvm::{self, Llvm};
use crate::workspace::Workspace;

/// A user's manifest, up to where Lanework comes from. Debug information would only cost time.
const MANIFEST: &str = r#"[package]
name = "first"
edition = "2024"

[workspace]

[profile.dev]
debug = false
incremental = false

[dependencies]
"#;

/// Packages the published crates, and runs the README's first program on them and on a git repository.
pub fn run(install: bool) -> Result<ExitCode> {
    let shell = Shell::new()?;
    // The builds take minutes, so what could fail between them is tried first.
    for tool in ["git", "tar"] {
        let version = cmd!(shell, "{tool} --version").quiet().read();
        version.map_err(|_| format!("this needs `{tool}`, which is not on PATH"))?;
    }
    let readme = shell.read_file(root().join("README.md"))?;
    let program = first_program(&readme).ok_or("README.md has no block of Rust")?;
    let scratch = shell.create_temp_dir()?;
    let scratch = scratch.path().canonicalize()?;
    if scratch.starts_with(root().canonicalize()?) {
        return Err("the temporary folder is inside the checkout: set TMPDIR to another".into());
    }
    let llvm = match install {
        true => llvm::find_or_install(&shell),
        false => llvm::find(),
    };

    let workspace = Workspace::at(root())?;
    let origins = [
        ("packages", packages(&shell, &workspace, &scratch)?),
        ("git", repository(&shell, &scratch)?),
    ];
    let target = env::var_os("CARGO_TARGET_DIR").map_or(scratch.join("target"), PathBuf::from);
    let target = std::path::absolute(target)?;
    let mut caches = Vec::new();
    for (origin, dependency) in origins {
        let user = User {
            folder: scratch.join(format!("from-{origin}")),
            target: &target,
        };
        let manifest = format!("{MANIFEST}{dependency}");
        shell.write_file(user.folder.join("Cargo.toml"), manifest)?;
        shell.write_file(user.folder.join("src/main.rs"), &program)?;

        println!("== The README's program, from {origin}, with default features");
        user.run(None, None)?;
        user.run(None, Some("cranelift"))?;
        if let Ok(llvm) = &llvm {
            println!("== The README's program, from {origin}, with `mlir`");
            user.run(Some(llvm), Some("mlir"))?;
        }
        caches.push(user.cached()?);
    }
    if caches[0].is_empty() || caches[0] != caches[1] {
        return Err(format!("the same sources must give the same cache keys: {caches:?}").into());
    }
    if let Err(llvm::Missing { reason, remedy }) = llvm {
        return Err(format!(
            "the default features work, but `mlir` was not tried: {reason}. To try it, {remedy}"
        )
        .into());
    }
    println!("All four builds ran.");
    Ok(ExitCode::SUCCESS)
}

fn first_program(readme: &str) -> Option<String> {
    let mut lines = readme.lines();
    lines.find(|line| line.starts_with("```rust"))?;
    let block = lines.take_while(|line| !line.starts_with("```"));
    Some(block.flat_map(|line| [line, "\n"]).collect())
}

/// Makes and unpacks the packages, and gives the lines of a manifest that take them for the registry's.
fn packages(shell: &Shell, workspace: &Workspace, scratch: &Path) -> Result<String> {
    let mut command = cargo_in(&workspace.root, "package");
    // Cargo's own verification would be one more build of everything.
    command.args(["--quiet", "--allow-dirty", "--no-verify"]);
    for package in workspace.published() {
        command.args(["--package", &package.name]);
    }
    if !succeeds(&mut command)? {
        return Err("the crates could not be packaged".into());
    }
    let made = workspace.target.join("package");
    let unpacked = shell.create_dir(scratch.join("packages"))?;
    let version = env!("CARGO_PKG_VERSION");
    let mut lines = format!("lanework = \"={version}\"\n\n[patch.crates-io]\n");
    for package in workspace.published() {
        let folder = format!("{}-{}", package.name, package.version);
        let archive = made.join(format!("{folder}.crate"));
        cmd!(shell, "tar -xzf {archive} -C {unpacked}")
            .quiet()
            .run()?;
        lines += &format!("{}.path = \"../packages/{folder}\"\n", package.name);
    }
    let count = workspace.published().count();
    println!("Wrote {count} packages to {}.", made.display());
    Ok(lines)
}

/// Commits the checkout as it is now to a new repository, and gives the line of a manifest that depends on that.
fn repository(shell: &Shell, scratch: &Path) -> Result<String> {
    let (folder, files) = (scratch.join("lanework.git"), root());
    let git = |args: &[&str]| {
        let identity = ["-c", "user.name=xtask", "-c", "user.email=xtask@localhost"];
        cmd!(
            shell,
            "git -C {files} --git-dir {folder} --work-tree . {identity...} {args...}"
        )
        // A hook that runs this has the checkout's own index there.
        .env_remove("GIT_INDEX_FILE")
        .quiet()
        .run()
    };
    git(&["init", "--quiet"])?;
    git(&["add", "--all"])?;
    git(&["commit", "-qm", "Lanework", "--no-verify", "--no-gpg-sign"])?;
    // TOML takes a string of JSON's.
    let url = Value::from(format!("file://{}", folder.display()));
    Ok(format!("lanework.git = {url}\n"))
}

/// A user's crate.
struct User<'a> {
    folder: PathBuf,
    target: &'a Path,
}

impl User<'_> {
    /// Builds and runs it, on a named device with a disk cache, or on the one that it chooses with none.
    fn run(&self, llvm: Option<&Llvm>, device: Option<&str>) -> Result<()> {
        let mut command = self.cargo_run();
        if let Some(llvm) = llvm {
            command.arg("--features=lanework/mlir");
            command.envs(llvm.environment());
        }
        match device {
            Some(device) => command
                .env("LANEWORK_DEVICE", device)
                .env("LANEWORK_CACHE", self.folder.join("cache")),
            None => command.env("LANEWORK_CACHE", "off"),
        };
        match succeeds(&mut command)? {
            true => Ok(()),
            false => Err("the README's program failed".into()),
        }
    }

    fn cargo_run(&self) -> Command {
        let mut command = cargo_in(&self.folder, "run");
        // Cargo reads its settings from the folder in which it runs.
        command.current_dir(&self.folder);
        command.arg("--quiet").arg("--target-dir").arg(self.target);
        for (name, _) in env::vars_os() {
            if name.to_string_lossy().starts_with("LANEWORK_") {
                command.env_remove(name);
            }
        }
        command
    }

    /// The names of the kernels in its disk cache, which are their keys.
    fn cached(&self) -> Result<BTreeSet<OsString>> {
        let files = fs::read_dir(self.folder.join("cache/kernels"));
        let files = files.map_err(|error| format!("the program left no disk cache: {error}"))?;
        files.map(|file| Ok(file?.file_name())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_readmes_first_block_of_rust_is_a_program() {
        let page = "```sh\nls\n```\n```rust\none\n\ntwo\n```\n```rust\nthree\n```\n";
        assert_eq!(first_program(page).unwrap(), "one\n\ntwo\n");
        assert_eq!(first_program("```sh\nls\n```\n"), None);
        let readme = fs::read_to_string(root().join("README.md")).unwrap();
        assert!(first_program(&readme).unwrap().contains("\nfn main("));
    }
}
