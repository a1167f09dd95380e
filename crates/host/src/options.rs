//! A runtime's settings, and the variables that stand in for those that a program leaves out.

use std::env;
use std::ffi::OsString;
use std::path::{self, PathBuf};

use lanework_client::runtime::compile::cache_folder;
use lanework_client::{Error, Result};

use crate::disk::Disk;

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
        let of_setting = || cache_folder().map_or(CachePlace::Nowhere, CachePlace::Under);
        let place = self.cache.clone().unwrap_or_else(of_setting);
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
