//! What the checker looks for.

use std::env;

use lanework_client::{Error, Result, Runtime};

use crate::runtime::Interpreter;

const VARIABLE: &str = "LANEWORK_CHECK";

/// Which mistakes the checker looks for. By default they are races and reads of memory that was never written.
///
/// ```
/// # mod lanework { pub use {lanework_check::Checks, lanework_client::*}; }
/// use lanework::Checks;
/// use lanework::{Device, Feature};
///
/// let device = Device::new(Checks::default().races(false).nans(true).runtime());
/// assert!(device.info().has(Feature::FindsUnwrittenReads));
/// assert!(!device.info().has(Feature::FindsRaces));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Checks {
    pub(crate) races: bool,
    pub(crate) unwritten: bool,
    pub(crate) nans: bool,
}

impl Checks {
    pub(crate) const NONE: Self = Self {
        races: false,
        unwritten: false,
        nans: false,
    };

    /// The default checks, as `LANEWORK_CHECK` changes them. It lists any of `races`, `unwritten` and `nans`, with commas
    /// between them, and `no-` before those to leave out.
    pub fn from_env() -> Result<Self> {
        Self::parse(&env::var_os(VARIABLE).unwrap_or_default().to_string_lossy())
    }

    /// Sets whether a data race is an [`Error::Race`].
    pub fn races(self, races: bool) -> Self {
        Self { races, ..self }
    }

    /// Sets whether a read of an element that was never written is an [`Error::Unwritten`].
    pub fn unwritten(self, unwritten: bool) -> Self {
        Self { unwritten, ..self }
    }

    /// Sets whether an operation that makes a NaN out of numbers is an [`Error::Nan`].
    pub fn nans(self, nans: bool) -> Self {
        Self { nans, ..self }
    }

    /// The interpreter with these checks.
    pub fn runtime(self) -> impl Runtime {
        Interpreter::new(self, None)
    }

    fn parse(setting: &str) -> Result<Self> {
        let lower = setting.to_ascii_lowercase();
        let words = lower.split(',').map(str::trim);
        let change = |checks: Self, word: &str| {
            let name = word.strip_prefix("no-").unwrap_or(word);
            match name {
                "races" => Ok(checks.races(name == word)),
                "unwritten" => Ok(checks.unwritten(name == word)),
                "nans" => Ok(checks.nans(name == word)),
                _ => Err(Error::setting(
                    VARIABLE,
                    setting,
                    "list any of `races`, `unwritten` and `nans`, with `no-` before those to leave out: nans,no-races",
                )),
            }
        };
        (words.filter(|word| !word.is_empty())).try_fold(Self::default(), change)
    }
}

impl Default for Checks {
    fn default() -> Self {
        Self::NONE.races(true).unwritten(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_setting_adds_checks_and_takes_them_away() {
        assert_eq!(Checks::parse(" "), Ok(Checks::default()));
        assert_eq!(Checks::parse("NaNs"), Ok(Checks::default().nans(true)));
        assert_eq!(Checks::parse("no-races, no-unwritten,"), Ok(Checks::NONE));
        for bad in ["1", "nan", "no-", "races unwritten", "no-no-races"] {
            assert!(
                matches!(Checks::parse(bad), Err(Error::Setting { value, .. }) if value == bad)
            );
        }
    }
}
