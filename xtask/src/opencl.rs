//! The OpenCL drivers for the CPU that tests and benchmarks use: conda-forge's PoCL, and Intel's runtime.
//!
//! Only Cargo's children see one, and then they see no other. So on a machine with drivers of its own it is used only when
//! `LANEWORK_OPENCL` names it.

use std::path::PathBuf;
use std::{env, fmt, fs};

use lanework_installed::{OPENCL_LOADER, OPENCL_VENDORS};
use xshell::Shell;

use crate::{Result, conda};

/// Each driver's installation and packages. In one installation their dependencies would hold Intel's to an old version.
pub const DRIVERS: &[(&str, &[&str])] = &[
    ("opencl-intel", &["intel-opencl-rt>=2026.2", "ocl-icd"]),
    ("opencl-pocl", &["pocl-cpu>=7.1", "ocl-icd"]),
];

const SETTING: &str = "LANEWORK_OPENCL";

/// A complete installation.
pub struct TestDriver {
    prefix: PathBuf,
}

/// The driver to use in place of the machine's, if any. It is made first if it is missing and `install` says so.
pub fn find(install: bool) -> Result<Option<TestDriver>> {
    let user = |name| env::var_os(name).filter(|value| !value.is_empty());
    let has_own =
        fs::read_dir(format!("/{OPENCL_VENDORS}")).is_ok_and(|mut files| files.next().is_some());
    let has_own = has_own
        || user("OPENCL_DYLIB_PATH")
            .or(user("OCL_ICD_VENDORS"))
            .is_some();
    let asked = user(SETTING).map(|name| name.to_string_lossy().into_owned());
    let Some((name, packages)) = choose(asked.as_deref(), has_own || !cfg!(target_os = "linux"))?
    else {
        return Ok(None);
    };
    let find = || {
        let prefix = lanework_installed::prefix(name)?;
        let is_whole = [OPENCL_LOADER, OPENCL_VENDORS]
            .iter()
            .all(|part| prefix.join(part).exists());
        is_whole.then_some(TestDriver { prefix })
    };
    if install
        && find().is_none()
        && let Err(error) = conda::install(&Shell::new()?, name, packages)
    {
        println!("{} could not be installed: {error}.", packages[0]);
    }
    match (find(), asked) {
        (None, Some(asked)) => Err(format!("{SETTING} names {asked}, which is not installed: run `cargo xtask test --install` with it").into()),
        (found, _) => Ok(found),
    }
}

fn choose(
    asked: Option<&str>,
    has_own: bool,
) -> Result<Option<(&'static str, &'static [&'static str])>> {
    let Some(wanted) = asked.or((!has_own).then_some("pocl")) else {
        return Ok(None);
    };
    match DRIVERS
        .iter()
        .find(|(name, _)| name.strip_prefix("opencl-") == Some(wanted))
    {
        Some(&driver) => Ok(Some(driver)),
        None => Err(format!(
            "{SETTING} cannot be {wanted:?}: set it to pocl or intel, or unset it"
        )
        .into()),
    }
}

impl TestDriver {
    /// The environment in which a program finds it.
    pub fn environment(&self) -> Vec<(&'static str, PathBuf)> {
        lanework_installed::opencl_environment(&self.prefix)
    }
}

impl fmt::Display for TestDriver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "The OpenCL driver is the one in {}. Only what xtask runs sees it.",
            self.prefix.display()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::choose;

    #[test]
    fn the_machines_own_drivers_stand_unless_one_is_named() {
        let chosen = |asked, has_own| choose(asked, has_own).unwrap().map(|driver| driver.0);
        assert_eq!(chosen(None, false), Some("opencl-pocl"));
        assert_eq!(chosen(None, true), None);
        assert_eq!(chosen(Some("intel"), true), Some("opencl-intel"));
        assert!(choose(Some("amd"), false).is_err());
    }
}
