//! The devices of the `opencl` column: the best one as it is, and posing as others.

use lanework_client::{Device, DeviceInfo, Result};
use lanework_ir::Scalar;
use lanework_vendor::c::Target;

use crate::columns::{Variant, is_among};

pub const VARIANTS: &[Variant] = &[
    Variant {
        name: "narrow",
        open: || open_with(|target, _| target.is_cpu = false),
        runs: |test| {
            let prefixes = [
                "buffers::offsets_above",
                "faults::each_axis",
                "faults::write_before",
                "indexing::signed_window",
                "views::",
                "widths::",
            ];
            is_among(test, &prefixes)
        },
    },
    Variant {
        name: "bare",
        open: || {
            open_with(|target, info| {
                (target.atomics64, target.adds_f32, target.adds_f64) = (false, false, false);
                (target.converts_f16, target.subgroups) = (false, None);
                (target.group_sizes[1], target.parameter_bytes) = (1, 64);
                info.types.retain(|&scalar| scalar != Scalar::F64);
            })
        },
        runs: |test| {
            let prefixes = [
                "atomics::",
                "faults::assertion",
                "language::scalar_arguments",
                "launches::queries",
                "limits::",
                "subgroups::each_subgroup_sums",
                "subgroups::positives",
            ];
            is_among(test, &prefixes)
        },
    },
];

pub fn open() -> Result<Device> {
    lanework_opencl::runtime().map(Device::new)
}

pub fn open_with(change: fn(&mut Target, &mut DeviceInfo)) -> Result<Device> {
    lanework_opencl::adapters()?[0]
        .open_with(change)
        .map(Device::new)
}
