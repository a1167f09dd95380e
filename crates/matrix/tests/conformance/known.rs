//! Bugs of OpenCL drivers, each as a reduced case. It must fail on the driver that is named, and pass on any other.

use lanework_client::{Device, Result};
use lanework_conformance::fuzzing::Case;
use libtest_mimic::Failed;

use crate::opencl;

pub struct Bug {
    pub name: &'static str,
    /// How the description of a device that has it ends.
    driver: &'static str,
    case: &'static str,
}

pub const BUGS: &[Bug] = &[
    Bug {
        name: "load_is_repeated_behind_a_barrier",
        driver: "Portable Computing Language 7.1",
        case: include_str!("known/repeated_load.case"),
    },
    Bug {
        name: "branches_are_confused_after_a_barrier",
        driver: "Portable Computing Language 7.1",
        case: include_str!("known/branches_after_barrier.case"),
    },
    Bug {
        name: "last_match_of_a_loop_is_lost",
        driver: "Intel(R) OpenCL 2026.22.10.0.01_160000",
        case: include_str!("known/last_match.case"),
    },
];

/// The device, without what the runtime does to avoid its driver's bugs.
pub fn open() -> Result<Device> {
    opencl::open_with(|target, _| {
        (target.repeats_loads, target.confuses_branches) = (false, false);
        target.misses_divergence = false;
    })
}

impl Bug {
    /// Whether the device has the bug, unless that is not as it is listed.
    pub fn shows(&self, device: &Device) -> Result<bool, Failed> {
        let case: Case = self.case.parse()?;
        let want = case.expected()?;
        if let Some(mismatch) = case.compare(&case.run(&opencl::open()?), &want) {
            return Err(format!("the runtime does not avoid it: {}", mismatch.details).into());
        }
        let is_listed = device.info().description.ends_with(self.driver);
        match (case.compare(&case.run(device), &want), is_listed) {
            (Some(mismatch), false) => {
                Err(format!("this driver has it too: {}", mismatch.details).into())
            }
            (None, true) => Err("the driver no longer has it".into()),
            _ => Ok(is_listed),
        }
    }
}
