//! Writes a module as SPIR-V that Vulkan's rules allow.
//!
//! naga 31 gives every array type a stride, which Vulkan forbids for shared and private arrays
//! (`VUID-StandaloneSpirv-None-10684`, <https://github.com/gfx-rs/wgpu/issues/7696>). Those strides are taken out.

use std::collections::HashSet;
use std::iter;

use naga::ShaderStage;
use naga::back::spv;

use super::write::explain;
use super::{ENTRY_POINT, Shader};

const HEADER_WORDS: usize = 5;
const OP_TYPE_ARRAY: u32 = 28;
const OP_DECORATE: u32 = 71;
const ARRAY_STRIDE: u32 = 6;

/// Who sets shared memory to zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zeroing {
    /// The group's first item, which works on any device.
    Shader,
    /// The driver, which is faster and needs Vulkan 1.3.
    Driver,
}

impl Shader {
    /// The module as SPIR-V 1.3, for Vulkan 1.1 and later.
    pub fn spirv(&self) -> Result<Vec<u32>, String> {
        self.spirv_with(Zeroing::Shader)
    }

    /// The module as SPIR-V 1.3, with a choice of who zeroes shared memory.
    pub fn spirv_with(&self, zeroing: Zeroing) -> Result<Vec<u32>, String> {
        let info = self.validate("SPIR-V", spv::supported_capabilities())?;
        let options = spv::Options {
            lang_version: (1, 3),
            flags: spv::WriterFlags::DEBUG,
            zero_initialize_workgroup_memory: match zeroing {
                Zeroing::Shader => spv::ZeroInitializeWorkgroupMemoryMode::Polyfill,
                Zeroing::Driver => spv::ZeroInitializeWorkgroupMemoryMode::Native,
            },
            force_loop_bounding: false,
            emit_int_div_checks: false,
            ..spv::Options::default()
        };
        let pipeline = spv::PipelineOptions {
            shader_stage: ShaderStage::Compute,
            entry_point: ENTRY_POINT.into(),
        };
        let words = spv::write_vec(&self.module, &info, &options, Some(&pipeline))
            .map_err(|error| explain(&error))?;
        Ok(without_fixed_strides(&words))
    }
}

/// Only shared and private arrays have a fixed length here. A buffer's type is a run-time array, and keeps its stride.
fn without_fixed_strides(words: &[u32]) -> Vec<u32> {
    let (header, code) = words.split_at(HEADER_WORDS);
    let opcode = |instruction: &[u32]| instruction[0] & 0xffff;
    let fixed: HashSet<u32> = instructions(code)
        .filter(|&one| opcode(one) == OP_TYPE_ARRAY)
        .map(|one| one[1])
        .collect();
    let is_forbidden = |one: &[u32]| {
        opcode(one) == OP_DECORATE && one[2] == ARRAY_STRIDE && fixed.contains(&one[1])
    };
    header
        .iter()
        .chain(
            instructions(code)
                .filter(|&one| !is_forbidden(one))
                .flatten(),
        )
        .copied()
        .collect()
}

/// An instruction's first word holds its number of words, above its opcode.
fn instructions(mut code: &[u32]) -> impl Iterator<Item = &[u32]> {
    iter::from_fn(move || code.split_off(..(*code.first()? >> 16) as usize))
}
