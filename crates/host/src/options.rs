//! A runtime's settings, and the variables that stand in for those that a program leaves out.

use std::path::PathBuf;

use lanework_client::Result;
use lanework_client::runtime::compile::{Disk, cache_folder};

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
        let of_setting = || cache_folder().map_or(CachePlace::Nowhere, CachePlace::Under);
        match self.cache.clone().unwrap_or_else(of_setting) {
            CachePlace::Under(folder) => Disk::under(&folder, self.cache_bytes),
            CachePlace::Nowhere => Ok(None),
        }
    }
}
