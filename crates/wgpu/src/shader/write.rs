//! Writes a module in each text language, with the options that wgpu takes for one that does its own checks.

use std::error::Error;

use lanework_ir::Access;
use naga::ResourceBinding;
use naga::back::{hlsl, msl, wgsl};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use super::{ENTRY_POINT, Shader};

impl Shader {
    /// The module as WGSL, with naga's extensions for the types that WGSL lacks.
    pub fn wgsl(&self) -> Result<String, String> {
        let info = self.validate("WGSL", Capabilities::all())?;
        wgsl::write_string(&self.module, &info, wgsl::WriterFlags::empty())
            .map_err(|error| explain(&error))
    }

    /// The module in the Metal Shading Language, version 3.1.
    pub fn msl(&self) -> Result<String, String> {
        let info = self.validate("Metal", msl::supported_capabilities())?;
        let slot = |index: usize| {
            u8::try_from(index)
                .map_err(|_| format!("Metal cannot bind {} buffers", self.buffers.len()))
        };
        let mut resources = msl::EntryPointResources {
            immediates_buffer: Some(slot(self.buffers.len())?),
            sizes_buffer: Some(slot(self.buffers.len() + 1)?),
            ..msl::EntryPointResources::default()
        };
        let accesses = self
            .buffers
            .iter()
            .map(|&(_, access)| access)
            .chain(self.inputs_binding.map(|_| Access::Read));
        for (index, access) in accesses.enumerate() {
            let target = msl::BindTarget {
                buffer: Some(slot(index)?),
                mutable: access == Access::Write,
                ..msl::BindTarget::default()
            };
            resources.resources.insert(
                ResourceBinding {
                    group: 0,
                    binding: index as u32,
                },
                target,
            );
        }
        let options = msl::Options {
            lang_version: (3, 1),
            per_entry_point_map: [(ENTRY_POINT.into(), resources)].into(),
            fake_missing_bindings: false,
            force_loop_bounding: false,
            emit_int_div_checks: false,
            ..msl::Options::default()
        };
        let (text, written) = msl::write_string(
            &self.module,
            &info,
            &options,
            &msl::PipelineOptions::default(),
        )
        .map_err(|error| explain(&error))?;
        all_written(&written.entry_point_names).map(|()| text)
    }

    /// The module as HLSL, for shader model 6.6.
    pub fn hlsl(&self) -> Result<String, String> {
        // wgpu offers no `f64` on DX12, and naga cannot write a cast of its bits.
        let info = self.validate(
            "HLSL",
            hlsl::supported_capabilities() - Capabilities::FLOAT64,
        )?;
        let options = hlsl::Options {
            shader_model: hlsl::ShaderModel::V6_6,
            immediates_target: Some(hlsl::BindTarget::default()),
            restrict_indexing: false,
            force_loop_bounding: false,
            ..hlsl::Options::default()
        };
        let (mut text, pipeline) = (String::new(), hlsl::PipelineOptions::default());
        let written = hlsl::Writer::new(&mut text, &options, &pipeline)
            .write(&self.module, &info, None)
            .map_err(|error| explain(&error))?;
        all_written(&written.entry_point_names).map(|()| text)
    }

    /// Validates with no more than [`Shader::needs`], so that a need that is left out shows.
    pub(super) fn validate(
        &self,
        language: &str,
        offered: Capabilities,
    ) -> Result<ModuleInfo, String> {
        let lacking: Vec<&str> = (self.needs - offered)
            .iter_names()
            .map(|(name, _)| name)
            .collect();
        if !lacking.is_empty() {
            return Err(format!("{language} lacks {}", lacking.join(" and ")));
        }
        Validator::new(ValidationFlags::all(), self.needs)
            .validate(&self.module)
            .map_err(|error| explain(error.as_inner()))
    }
}

/// naga leaves out an entry point that it cannot write, and says so only here.
fn all_written<E: Error>(entry_points: &[Result<String, E>]) -> Result<(), String> {
    entry_points
        .iter()
        .find_map(|written| written.as_ref().err())
        .map_or(Ok(()), |error| Err(explain(error)))
}

/// An error with its causes, on one line.
pub(super) fn explain(error: &dyn Error) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}
