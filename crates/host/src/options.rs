//! A runtime's settings, and the variables that stand in for those that a program leaves out.

use std::env;
use std::ffi::OsString;
use std::path::{self, PathBuf};

use lanework_client::{Error, Result};

use crate::disk::Disk;

const CACHE: &str = "LANEWORK_CACHE";
const CACHE_MIB: &str = "LANEWORK_CACHE_MIB";
const DEFAULT_CACHE_BYTES: u64 = 256 << 20;

/// How a [`Host`](crate::Host) is set up. What is `None` comes from the environment.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The size of a pool of its own, in place of the process's.
    pub threads: Option<usize>,
    /// Where the disk cache is.
    pub cache: Option<CachePlace>,
    /// The most that the disk cache may hold.
    pub cache_bytes: Option<u64>,
}

/// Where the disk cache is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CachePlace {
    /// There is none.
    Nowhere,
    /// In `kernels/` of this folder.
    Under(PathBuf),
}

impl Options {
    /// The process's pool, and no disk cache.
    pub fn without_cache() -> Self {
        Self {
            cache: Some(CachePlace::Nowhere),
            ..Self::default()
        }
    }

    pub(crate) fn disk(&self) -> Result<Option<Disk>> {
        let variable = |name: &str| env::var_os(name);
        let place = self.cache.clone().unwrap_or_else(|| place(&variable));
        let CachePlace::Under(folder) = place else {
            return Ok(None);
        };
        let bytes = self.cache_bytes.map_or_else(|| bytes(&variable), Ok)?;
        // The process may change its folder later.
        let folder = path::absolute(folder).ok();
        Ok(folder.and_then(|folder| Disk::new(folder.join("kernels"), bytes)))
    }
}

type Variables<'a> = &'a dyn Fn(&str) -> Option<OsString>;

fn place(variable: Variables<'_>) -> CachePlace {
    let setting = variable(CACHE).unwrap_or_default();
    let folder = match &*setting.to_string_lossy().trim().to_ascii_lowercase() {
        "" => users_caches(variable).map(|caches| caches.join("lanework")),
        "off" | "0" | "false" | "no" | "none" => None,
        _ => Some(setting.into()),
    };
    folder.map_or(CachePlace::Nowhere, CachePlace::Under)
}

fn users_caches(variable: Variables<'_>) -> Option<PathBuf> {
    let folder = |name| Some(PathBuf::from(variable(name)?)).filter(|path| path.is_absolute());
    folder("XDG_CACHE_HOME").or_else(|| match env::consts::OS {
        "windows" => folder("LOCALAPPDATA"),
        "macos" => Some(folder("HOME")?.join("Library/Caches")),
        _ => Some(folder("HOME")?.join(".cache")),
    })
}

fn bytes(variable: Variables<'_>) -> Result<u64> {
    let setting = variable(CACHE_MIB).unwrap_or_default();
    let setting = setting.to_string_lossy();
    if setting.trim().is_empty() {
        return Ok(DEFAULT_CACHE_BYTES);
    }
    let remedy = "set it to a whole number of MiB, or unset it for 256";
    match setting.trim().parse::<u32>() {
        Ok(mib) => Ok(u64::from(mib) << 20),
        Err(_) => Err(Error::setting(CACHE_MIB, setting, remedy)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with<T>(settings: &[(&str, &str)], ask: fn(Variables<'_>) -> T) -> T {
        ask(&|name| Some(settings.iter().find(|(key, _)| *key == name)?.1.into()))
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn the_cache_is_the_users_unless_it_is_moved_or_off() {
        let under = |folder: &str| CachePlace::Under(folder.into());
        let home = ("HOME", "/h");
        for (settings, expected) in [
            (&[][..], CachePlace::Nowhere),
            (&[home], under("/h/.cache/lanework")),
            (&[home, ("XDG_CACHE_HOME", "/x")], under("/x/lanework")),
            (
                &[home, ("XDG_CACHE_HOME", "x")],
                under("/h/.cache/lanework"),
            ),
            (&[home, (CACHE, " ")], under("/h/.cache/lanework")),
            (&[home, (CACHE, "Here")], under("Here")),
            (&[home, (CACHE, " OFF")], CachePlace::Nowhere),
            (&[home, (CACHE, "0")], CachePlace::Nowhere),
        ] {
            assert_eq!(with(settings, place), expected, "{settings:?}");
        }
    }

    #[test]
    fn the_size_is_a_number_of_mib() {
        assert_eq!(with(&[], bytes), Ok(256 << 20));
        assert_eq!(with(&[(CACHE_MIB, " 3 ")], bytes), Ok(3 << 20));
        for bad in ["-1", "1G", "0.5", "99999999999999999999"] {
            let error = with(&[(CACHE_MIB, bad)], bytes);
            assert!(matches!(error, Err(Error::Setting { value, .. }) if value == bad));
        }
    }
}
