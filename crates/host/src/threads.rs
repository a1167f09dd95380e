//! The process's one pool, and its size.

use std::num::NonZero;
use std::sync::{Arc, OnceLock};
use std::{env, thread};

use lanework_client::{Error, Result};

use crate::pool::Pool;

const VARIABLE: &str = "LANEWORK_THREADS";
const MAX_THREADS: usize = 1024;

/// The pool that every CPU runtime shares, so that together they do not crowd the cores.
pub(crate) fn pool() -> Result<&'static Pool> {
    static POOL: OnceLock<Result<Arc<Pool>>> = OnceLock::new();
    let start =
        || count(&env::var_os(VARIABLE).unwrap_or_default().to_string_lossy()).map(Pool::start);
    POOL.get_or_init(start).as_deref().map_err(Error::clone)
}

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
