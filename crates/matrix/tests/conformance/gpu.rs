//! The devices of the `wgpu` column: the best adapter as it is, and with things taken away.

use std::sync::OnceLock;

use lanework_client::{Device, Result};
use lanework_wgpu::{Adapter, Restrictions};

use crate::columns::{Variant, is_among};

pub const VARIANTS: &[Variant] = &[
    Variant {
        name: "without_64_bits",
        open: || {
            open_with(Restrictions {
                no_f64: true,
                no_i64: true,
                ..Restrictions::default()
            })
        },
        runs: |test| {
            let prefixes = [
                "opcodes::f64",
                "opcodes::i64",
                "opcodes::u64",
                "opcodes::f32_from_buffers",
                "opcodes::i32_from_buffers",
                "atomics::",
                "barriers::",
                "buffers::transfers",
                "faults::",
                "indexing::",
                "launches::",
                "limits::",
                "packing::",
                "sharing::",
                "views::",
                "widths::",
            ];
            is_among(test, &prefixes)
        },
    },
    Variant {
        name: "without_subgroups",
        open: || {
            open_with(Restrictions {
                no_subgroups: true,
                ..Restrictions::default()
            })
        },
        runs: |test| {
            is_among(
                test,
                &[
                    "subgroups::",
                    "collectives::bool",
                    "collectives::f32_in_fours",
                ],
            )
        },
    },
    Variant {
        name: "small",
        open: || {
            open_with(Restrictions {
                no_immediates: true,
                buffer_bytes: Some(1 << 20),
                buffer_arguments: Some(6),
                groups_per_axis: Some(2),
                ..Restrictions::default()
            })
        },
        runs: |test| {
            let prefixes = [
                "aftermath::one_fault_among",
                "buffers::end_of_a_buffer",
                "faults::assertion",
                "language::scalar_arguments",
                "launches::launches_keep",
                "launches::queries",
                "limits::",
                "sharing::exchange",
                "validation::too_large",
                "views::reading",
                "widths::values_grow",
            ];
            is_among(test, &prefixes)
        },
    },
];

pub fn open() -> Result<Device> {
    adapter()?.open().map(Device::new)
}

fn open_with(restrictions: Restrictions) -> Result<Device> {
    adapter()?.open_with(restrictions).map(Device::new)
}

fn adapter() -> Result<&'static Adapter> {
    static ADAPTERS: OnceLock<Result<Vec<Adapter>>> = OnceLock::new();
    let adapters = ADAPTERS.get_or_init(lanework_wgpu::adapters);
    Ok(&adapters.as_ref().map_err(Clone::clone)?[0])
}
