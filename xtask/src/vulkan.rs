//! The test device: conda-forge's lavapipe, with a Vulkan loader and `spirv-val`.
//!
//! It is offered to Cargo's children beside the machine's own drivers, and nothing else sees it. The `wgpu`
//! runtime ranks software adapters last, so a real GPU is used if there is one.

use std::env::{self, consts::ARCH};
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use xshell::Shell;

use crate::{Result, conda, symbols};

/// The name of the installation.
const NAME: &str = "vulkan";

/// Older lavapipes, such as Debian 12's, cut long loops short.
const PACKAGES: &[&str] = &["mesa-lavapipe>=26.2", "libvulkan-loader", "spirv-tools"];

/// A folder with only the loader, since the rest of conda's libraries must not shadow the system's.
const LOADER_FOLDER: &str = "loader";

/// The loader's file name.
pub const LOADER: &str = "libvulkan.so.1";

/// Lavapipe's manifest under a name of its own, which tells it from the system's lavapipe.
const MANIFEST: &str = "lanework_lavapipe.json";

const VALIDATOR: &str = "bin/spirv-val";

/// How to get the test device.
pub const REMEDY: &str = "`cargo xtask test --install` sets up lavapipe and spirv-val on Linux, given micromamba, mamba or conda";

/// A complete installation.
pub struct TestDevice {
    prefix: PathBuf,
}

/// Finds the installation, and changes nothing.
pub fn find() -> Option<TestDevice> {
    TestDevice::at(lanework_installed::prefix(NAME)?)
}

/// Finds the installation, making it first if it is missing.
pub fn find_or_install(shell: &Shell) -> Result<TestDevice> {
    let device = find().map_or_else(|| install(shell), Ok)?;
    symbols::isolate_llvm(&device.prefix.join("lib"))?;
    Ok(device)
}

fn install(shell: &Shell) -> Result<TestDevice> {
    if !cfg!(target_os = "linux") {
        return Err("it is set up only on Linux".into());
    }
    let prefix = conda::install(shell, NAME, PACKAGES)?;
    let loader = shell.create_dir(prefix.join(LOADER_FOLDER))?;
    shell.copy_file(prefix.join("lib").join(LOADER), loader)?;
    let manifest = prefix.join(format!("share/vulkan/icd.d/lvp_icd.{ARCH}.json"));
    shell.copy_file(manifest, prefix.join(MANIFEST))?;
    TestDevice::at(prefix).ok_or_else(|| "conda-forge's packages lack some files".into())
}

impl TestDevice {
    /// The Vulkan loader.
    pub fn loader(&self) -> PathBuf {
        self.prefix.join(LOADER_FOLDER).join(LOADER)
    }

    /// The environment in which a program finds the installation.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        self.added_to(|name| env::var_os(name).filter(|value| !value.is_empty()))
    }

    fn added_to(&self, user: impl Fn(&str) -> Option<OsString>) -> Vec<(&'static str, OsString)> {
        let append = |name, separator, ours: OsString| {
            let both = user(name).into_iter().chain([ours]).collect::<Vec<_>>();
            (name, both.join(separator))
        };
        let (colon, comma) = (OsString::from(":"), OsString::from(","));
        let path = |part| self.prefix.join(part).into_os_string();
        let validator = user("LANEWORK_SPIRV_VAL").unwrap_or_else(|| path(VALIDATOR));
        // The system may have no loader, or one too old for the two settings below.
        let mut settings = vec![
            ("LANEWORK_SPIRV_VAL", validator),
            append("LD_LIBRARY_PATH", &*colon, path(LOADER_FOLDER)),
        ];
        // Whoever names the drivers gets those and no others.
        if user("VK_DRIVER_FILES")
            .or(user("VK_ICD_FILENAMES"))
            .is_none()
        {
            settings.extend([
                append("VK_ADD_DRIVER_FILES", &*colon, path(MANIFEST)),
                append("VK_LOADER_DRIVERS_DISABLE", &*comma, "lvp_icd*".into()),
            ]);
        }
        settings
    }

    fn at(prefix: PathBuf) -> Option<Self> {
        let device = Self { prefix };
        let parts = [MANIFEST, VALIDATOR, "lib/libvulkan_lvp.so"];
        let is_whole = parts.iter().all(|part| device.prefix.join(part).exists());
        (is_whole && device.loader().exists()).then_some(device)
    }
}

impl fmt::Display for TestDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "The test device, lavapipe, is in {}. Only what xtask runs sees it.",
            self.prefix.display()
        )
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::TestDevice;

    fn settings(user: &[(&str, &str)]) -> Vec<String> {
        let device = TestDevice {
            prefix: "/p".into(),
        };
        let value = |name: &str| Some(user.iter().find(|pair| pair.0 == name)?.1.into());
        let settings = device.added_to(value).into_iter();
        settings
            .map(|(name, value)| format!("{name}={}", value.display()))
            .collect()
    }

    #[test]
    fn lavapipe_is_added_to_the_machines_drivers() {
        let expected = [
            "LANEWORK_SPIRV_VAL=/p/bin/spirv-val",
            "LD_LIBRARY_PATH=/theirs:/p/loader",
            "VK_ADD_DRIVER_FILES=/p/lanework_lavapipe.json",
            "VK_LOADER_DRIVERS_DISABLE=lvp_icd*",
        ];
        assert_eq!(settings(&[("LD_LIBRARY_PATH", "/theirs")]), expected);
    }

    #[test]
    fn the_users_choices_stand() {
        for drivers in ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"] {
            assert_eq!(
                settings(&[(drivers, "/lvp_icd.json"), ("LANEWORK_SPIRV_VAL", "/val")]),
                ["LANEWORK_SPIRV_VAL=/val", "LD_LIBRARY_PATH=/p/loader"]
            );
        }
    }

    #[test]
    fn half_an_installation_is_none() {
        let shell = xshell::Shell::new().unwrap();
        let folder = shell.create_temp_dir().unwrap();
        for part in [
            "bin/spirv-val",
            "lib/libvulkan_lvp.so",
            "lanework_lavapipe.json",
            "loader/libvulkan.so.1",
        ] {
            assert!(TestDevice::at(folder.path().into()).is_none());
            shell.write_file(folder.path().join(part), "").unwrap();
        }
        assert!(TestDevice::at(folder.path().into()).is_some());
    }
}
