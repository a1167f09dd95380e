//! Where what is kept between processes lies, and how much of it there may be.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::{Error, Result};

const CACHE: &str = "LANEWORK_CACHE";
const CACHE_MIB: &str = "LANEWORK_CACHE_MIB";
const DEFAULT_CACHE_BYTES: u64 = 256 << 20;

type Variables<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// The folder that `LANEWORK_CACHE` names, or else the user's own. There is none if the cache is off.
pub fn cache_folder() -> Option<PathBuf> {
    place(&|name| env::var_os(name))
}

/// The size that `LANEWORK_CACHE_MIB` gives.
pub(super) fn cache_bytes() -> Result<u64> {
    bytes(&env::var_os(CACHE_MIB).unwrap_or_default().to_string_lossy())
}

fn bytes(setting: &str) -> Result<u64> {
    if setting.trim().is_empty() {
        return Ok(DEFAULT_CACHE_BYTES);
    }
    let remedy = "set it to a whole number of MiB, or unset it for 256";
    match setting.trim().parse::<u32>() {
        Ok(mib) => Ok(u64::from(mib) << 20),
        Err(_) => Err(Error::setting(CACHE_MIB, setting, remedy)),
    }
}

fn place(variable: Variables<'_>) -> Option<PathBuf> {
    let setting = variable(CACHE).unwrap_or_default();
    match &*setting.to_string_lossy().trim().to_ascii_lowercase() {
        "" => users_caches(variable).map(|caches| caches.join("lanework")),
        "off" | "0" | "false" | "no" | "none" => None,
        _ => Some(setting.into()),
    }
}

fn users_caches(variable: Variables<'_>) -> Option<PathBuf> {
    let folder = |name| Some(PathBuf::from(variable(name)?)).filter(|path| path.is_absolute());
    folder("XDG_CACHE_HOME").or_else(|| match env::consts::OS {
        "windows" => folder("LOCALAPPDATA"),
        "macos" => Some(folder("HOME")?.join("Library/Caches")),
        _ => Some(folder("HOME")?.join(".cache")),
    })
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_size_is_a_number_of_mib() {
        assert_eq!(bytes(""), Ok(256 << 20));
        assert_eq!(bytes(" 3 "), Ok(3 << 20));
        for bad in ["-1", "1G", "0.5", "99999999999999999999"] {
            assert!(matches!(bytes(bad), Err(Error::Setting { value, .. }) if value == bad));
        }
    }

    #[test]
    fn the_cache_is_the_users_unless_it_is_moved_or_off() {
        let home = ("HOME", "/h");
        for (settings, expected) in [
            (&[][..], None),
            (&[home], Some("/h/.cache/lanework")),
            (&[home, ("XDG_CACHE_HOME", "/x")], Some("/x/lanework")),
            (&[home, ("XDG_CACHE_HOME", "x")], Some("/h/.cache/lanework")),
            (&[home, (CACHE, " ")], Some("/h/.cache/lanework")),
            (&[home, (CACHE, "Here")], Some("Here")),
            (&[home, (CACHE, " OFF")], None),
            (&[home, (CACHE, "0")], None),
        ] {
            let found =
                place(&|name| Some(settings.iter().find(|(key, _)| *key == name)?.1.into()));
            assert_eq!(found, expected.map(PathBuf::from), "{settings:?}");
        }
    }
}
