//! What to compile for, when NVRTC, the driver and the GPU are of different ages.

use std::fmt;

use lanework_client::{Error, Result};

use crate::NAME;
use crate::version::Version;

/// What NVRTC makes, with the number of a compute capability: 90 for 9.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    /// Machine code, in a CUBIN.
    Real(i32),
    /// PTX, which the driver compiles for that GPU or a later one.
    Virtual(i32),
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real(number) => write!(f, "sm_{number}"),
            Self::Virtual(number) => write!(f, "compute_{number}"),
        }
    }
}

/// A driver takes the machine code of any NVRTC up to the end of its own major release, but no PTX newer than itself.
pub(super) fn choose(
    nvrtc: Version,
    known: &[Version],
    driver: Version,
    gpu: Version,
) -> Result<Architecture> {
    let refuse = |why: String, remedy: String| {
        let remedy = format!("{remedy}, and name its folder in LANEWORK_NVRTC");
        Err(Error::unavailable(
            NAME,
            format!("NVRTC {nvrtc} {why}"),
            remedy,
        ))
    };
    let number = |Version(major, minor)| major * 10 + minor;
    let too_new = format!("is too new for the driver, which is for CUDA {driver}");
    match known.iter().copied().filter(|&known| known <= gpu).max() {
        _ if nvrtc.0 > driver.0 => refuse(
            too_new,
            format!("update the driver, or install NVRTC {}", driver.0),
        ),
        None => refuse(
            format!("no longer compiles for compute capability {gpu}"),
            format!("install NVRTC {}", nvrtc.0 - 1),
        ),
        Some(nearest) if nearest == gpu => Ok(Architecture::Real(number(gpu))),
        Some(nearest) if nvrtc <= driver => Ok(Architecture::Virtual(number(nearest))),
        Some(_) => refuse(
            too_new,
            format!("update the driver, or install NVRTC {driver}"),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::{Version as V, choose};

    #[test]
    fn the_driver_can_load_what_is_chosen() {
        let known = [V(7, 5), V(8, 0), V(8, 6), V(9, 0)];
        for (nvrtc, driver, gpu, expected) in [
            (V(12, 4), V(12, 4), V(8, 6), "sm_86"),
            (V(12, 9), V(12, 0), V(9, 0), "sm_90"),
            (V(11, 8), V(13, 0), V(8, 0), "sm_80"),
            (V(12, 4), V(12, 8), V(12, 0), "compute_90"),
            (V(12, 4), V(12, 4), V(8, 9), "compute_86"),
            (V(12, 9), V(12, 4), V(8, 9), "install NVRTC 12.4,"),
            (V(13, 0), V(12, 8), V(9, 0), "install NVRTC 12,"),
            (V(13, 0), V(13, 0), V(6, 1), "compute capability 6.1"),
        ] {
            match choose(nvrtc, &known, driver, gpu) {
                Ok(architecture) => assert_eq!(architecture.to_string(), expected),
                Err(error) => assert!(error.to_string().contains(expected), "{error}"),
            }
        }
    }
}
