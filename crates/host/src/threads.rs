//! Which pool a runtime uses, and its size.

use std::num::NonZero;
use std::sync::{Arc, OnceLock};
use std::{env, thread};

use lanework_client::{Error, Result};

use crate::pool::Pool;

const VARIABLE: &str = "LANEWORK_THREADS";
const MAX_THREADS: usize = 1024;

/// A runtime's pool.
pub(crate) enum Threads {
    /// The one that CPU runtimes share, so that together they do not crowd the cores.
    Shared(&'static Pool),
    /// One whose workers end with the runtime.
    Own(Arc<Pool>),
}

impl Threads {
    /// A pool of so many threads, or else the process's.
    pub(crate) fn new(count: Option<usize>) -> Result<Self> {
        match count {
            None => shared().map(Self::Shared),
            Some(count @ 1..=MAX_THREADS) => Ok(Self::Own(Pool::start(count))),
            Some(count) => Err(Error::setting(
                "the number of threads",
                count.to_string(),
                format!("ask for 1 to {MAX_THREADS}"),
            )),
        }
    }

    pub(crate) fn pool(&self) -> &Pool {
        match self {
            Self::Shared(pool) => pool,
            Self::Own(pool) => pool,
        }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if let Self::Own(pool) = self {
            pool.close();
        }
    }
}

fn shared() -> Result<&'static Pool> {
    static POOL: OnceLock<Result<Arc<Pool>>> = OnceLock::new();
    let start =
        || count(&env::var_os(VARIABLE).unwrap_or_default().to_string_lossy()).map(Pool::start);
    POOL.get_or_init(start).as_deref().map_err(Error::clone)
}

/// Unless the setting says otherwise, as many as the process's affinity and its control group's quota allow.
fn count(setting: &str) -> Result<usize> {
    if setting.trim().is_empty() {
        return Ok(thread::available_parallelism()
            .map_or(1, NonZero::get)
            .min(MAX_THREADS));
    }
    match setting.trim().parse() {
        Ok(count @ 1..=MAX_THREADS) => Ok(count),
        _ => Err(Error::setting(
            VARIABLE,
            setting,
            format!("set it to a number from 1 to {MAX_THREADS}, or unset it to use every core"),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_setting_is_a_small_positive_number_or_empty() {
        assert_eq!(count(" 3 "), Ok(3));
        assert_eq!(count(" "), count(""));
        assert!(count("").unwrap() >= 1);
        for bad in ["0", "-1", "two", "1.5", "1025", "99999999999999999999999"] {
            assert!(matches!(count(bad), Err(Error::Setting { value, .. }) if value == bad));
        }
    }
}
