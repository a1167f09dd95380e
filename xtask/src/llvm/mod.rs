//! Finds an LLVM 22 that the MLIR runtime can be built against.

mod install;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs};

pub use self::install::find_or_install;
use crate::cargo::output;

/// The setting that names a prefix. `mlir-sys` reads it too.
const SETTING: &str = "MLIR_SYS_220_PREFIX";

/// The name of the installation that `--install` makes from conda-forge's packages.
const CONDA_NAME: &str = "llvm-22";

const USUAL_PREFIXES: &[&str] = &[
    "/usr/lib/llvm-22",
    "/usr/lib64/llvm22",
    "/usr/lib/llvm22",
    "/usr/local",
    "/opt/homebrew/opt/llvm@22",
    "/usr/local/opt/llvm@22",
];

/// A complete installation.
#[derive(Debug)]
pub struct Llvm {
    prefix: PathBuf,
    libraries: PathBuf,
    version: String,
}

/// Why there is none.
#[derive(Debug)]
pub struct Missing {
    pub reason: String,
    pub remedy: String,
}

/// The outcome of a search.
pub type Found = Result<Llvm, Missing>;

/// Looks where the setting says, or else in each likely place.
pub fn find() -> Found {
    if let Some(prefix) = setting() {
        return Llvm::at(&prefix).map_err(|flaw| Missing {
            reason: format!("{SETTING} is {}, which {flaw}", prefix.display()),
            remedy: format!("set {SETTING} to a complete LLVM 22, or unset it"),
        });
    }
    let on_path = ["llvm-config-22", "llvm-config"]
        .into_iter()
        .filter_map(|program| output(Command::new(program).arg("--prefix")))
        .map(PathBuf::from);
    let candidates = on_path
        .chain(USUAL_PREFIXES.iter().map(PathBuf::from))
        .chain(lanework_installed::prefix(CONDA_NAME));
    let mut reason = None;
    for prefix in candidates {
        match Llvm::at(&prefix) {
            Ok(llvm) => return Ok(llvm),
            Err(flaw @ Flaw::Lacks(_)) => {
                reason.get_or_insert(format!("LLVM 22 in {} {flaw}", prefix.display()));
            }
            Err(Flaw::NoLlvm | Flaw::Version(_)) => {}
        }
    }
    Err(Missing {
        reason: reason.unwrap_or_else(|| "LLVM 22 was not found".to_owned()),
        remedy: format!("run `cargo xtask test --install`, or set {SETTING}"),
    })
}

impl Llvm {
    /// The environment in which Cargo builds against this installation.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        let mut settings = vec![
            (SETTING, self.prefix.clone().into()),
            ("TABLEGEN_220_PREFIX", self.prefix.clone().into()),
            ("LIBCLANG_PATH", self.libraries.clone().into()),
        ];
        if self.prefix.join("conda-meta").is_dir() {
            // Conda's libclang does not know where its own headers are, so bindgen asks its clang.
            settings.push(("CLANG_PATH", self.prefix.join("bin/clang-22").into()));
            // Conda's LLVM needs conda's shared libraries, which the loader does not know.
            for name in ["RUSTFLAGS", "RUSTDOCFLAGS"] {
                let mut flags = env::var_os(name).unwrap_or_default();
                flags.push(" -Clink-arg=-Wl,-rpath,");
                flags.push(&self.libraries);
                settings.push((name, flags));
            }
        }
        settings
    }

    fn at(prefix: &Path) -> Result<Self, Flaw> {
        let config =
            |args: &[&str]| output(Command::new(prefix.join("bin/llvm-config")).args(args));
        let version = config(&["--version"]).ok_or(Flaw::NoLlvm)?;
        if !version.starts_with("22.") {
            return Err(Flaw::Version(version));
        }
        let folder = |flag| config(&[flag]).map(PathBuf::from).ok_or(Flaw::NoLlvm);
        let (headers, libraries) = (folder("--includedir")?, folder("--libdir")?);
        let archives = config(&["--link-static", "--libnames"]);
        let has_all = |names: &str| {
            names
                .split_whitespace()
                .all(|name| libraries.join(name).exists())
        };
        let parts = [
            ("LLVM's headers", headers.join("llvm-c/Core.h").exists()),
            ("MLIR's headers", headers.join("mlir-c/IR.h").exists()),
            ("MLIR's static libraries", has_all("libMLIRCAPIIR.a")),
            (
                "LLVM's or Polly's static libraries",
                archives.is_some_and(|names| has_all(&names)),
            ),
            ("libclang", has_libclang(&libraries)),
            ("a C++ compiler", output(cxx().arg("--version")).is_some()),
        ];
        let absent = parts.into_iter().filter(|(_, present)| !present);
        let mut lacking: Vec<_> = absent.map(|(part, _)| part.to_owned()).collect();
        if lacking.is_empty() {
            let system = config(&["--link-static", "--system-libs"]).unwrap_or_default();
            let flags = system.split_whitespace();
            lacking.extend(flags.filter_map(|flag| unlinkable(flag, &libraries)));
        }
        if !lacking.is_empty() {
            return Err(Flaw::Lacks(lacking));
        }
        Ok(Self {
            prefix: prefix.to_owned(),
            libraries,
            version,
        })
    }
}

impl fmt::Display for Llvm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LLVM {} is in {}", self.version, self.prefix.display())
    }
}

/// What is wrong with a prefix.
#[derive(Debug, PartialEq)]
enum Flaw {
    NoLlvm,
    Version(String),
    Lacks(Vec<String>),
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoLlvm => f.write_str("has no working bin/llvm-config"),
            Self::Version(version) => write!(f, "holds LLVM {version}, not 22"),
            Self::Lacks(parts) => write!(f, "lacks {}", parts.join(", ")),
        }
    }
}

fn setting() -> Option<PathBuf> {
    let prefix = env::var_os(SETTING)?;
    // Build scripts run in other folders. An empty path has no absolute form, and counts as unset.
    std::path::absolute(prefix).ok()
}

fn cxx() -> Command {
    let setting = env::var("CXX").unwrap_or_default();
    let mut words = setting.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or("c++"));
    command.args(words);
    command
}

/// Whether a folder holds libclang.
pub fn has_libclang(libraries: &Path) -> bool {
    let entries = fs::read_dir(libraries).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).any(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let stems = ["libclang.so", "libclang-22.so", "libclang.dylib"];
        stems.iter().any(|stem| name.starts_with(stem)) && path.exists()
    })
}

/// The library that one of LLVM's linker flags names, if the linker would not find it.
fn unlinkable(flag: &str, libraries: &Path) -> Option<String> {
    let Some(name) = flag.strip_prefix("-l") else {
        return (flag.starts_with('/') && !Path::new(flag).exists()).then(|| flag.to_owned());
    };
    let exists = |extension| {
        let file = format!("lib{name}.{extension}");
        let known = output(cxx().arg(format!("-print-file-name={file}")));
        libraries.join(file).exists() || known.is_some_and(|path| Path::new(&path).is_absolute())
    };
    // Elsewhere system libraries need not be files.
    let missing = cfg!(target_os = "linux") && !exists("so") && !exists("a");
    missing.then(|| format!("the development files of lib{name}"))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_prefix_needs_more_than_llvm_config() {
        let shell = xshell::Shell::new().unwrap();
        let folder = shell.create_temp_dir().unwrap();
        let prefix = folder.path();
        assert_eq!(Llvm::at(prefix).unwrap_err(), Flaw::NoLlvm);

        let flaw_of_version = |version: &str| {
            let path = prefix.join("bin/llvm-config");
            let script = format!(
                "#!/bin/sh\ncase $1 in --version) echo {version};; --link-static) echo libPolly.a;; \
                 *) echo {};; esac\n",
                prefix.display()
            );
            shell.write_file(&path, script).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
            Llvm::at(prefix).unwrap_err().to_string()
        };
        assert_eq!(flaw_of_version("14.0.6"), "holds LLVM 14.0.6, not 22");

        for file in ["llvm-c/Core.h", "libMLIRCAPIIR.a"] {
            shell.write_file(prefix.join(file), "").unwrap();
        }
        let lacking = "lacks MLIR's headers, LLVM's or Polly's static libraries, libclang";
        assert!(flaw_of_version("22.1.0").starts_with(lacking));
    }
}
