//! A kernel as a pipeline of the device.

use std::borrow::Cow;
use std::num::NonZeroU64;
use std::path::Path;

use lanework_client::runtime::compile::Dump;
use lanework_client::{Error, Result};
use lanework_gpu::{USE_THE_CPU, check_memory, depth, lacks_atomics64, without_panic};
use lanework_ir::{Access, Memory, Scalar};
use lanework_opt::{GpuKernel, Indexing, Input};
use naga::valid::Capabilities;
use wgpu::Features;

use crate::gpu::Gpu;
use crate::shader::{self, Options, Shader};
use crate::{Call, NAME, Plan};

/// The most bytes of inputs, which is the least size of a uniform binding that every device has.
pub(crate) const MAX_INPUT_BYTES: u32 = 16 << 10;

/// lavapipe leaves out, without a word, what lies more than 80 levels deep. A shader adds a few to its kernel's.
const LAVAPIPE_DEPTH: usize = 75;

pub(crate) struct Program {
    pub(crate) pipeline: wgpu::ComputePipeline,
    pub(crate) layout: wgpu::BindGroupLayout,
    /// What each binding is, from 0 on.
    pub(crate) buffers: Vec<Memory>,
    pub(crate) fault_record: Option<Memory>,
    /// What the host gives, each with its type and its offset in bytes.
    pub(crate) inputs: Vec<(Input, Scalar, u32)>,
    pub(crate) input_bytes: u32,
    /// The binding and size of the inputs, unless they are immediates.
    pub(crate) uniform: Option<(u32, NonZeroU64)>,
}

impl Program {
    /// The program for a call. If it is new, it is dumped to the folder.
    pub(crate) fn of<'p>(
        plan: &'p Plan,
        call: &Call<'_>,
        gpu: &Gpu,
        dump: Option<&Path>,
    ) -> Result<&'p Self> {
        plan.program(call, &|kernel, indexing| {
            Self::compile(gpu, kernel, indexing, dump)
        })
    }

    fn compile(
        gpu: &Gpu,
        kernel: &GpuKernel,
        indexing: Indexing,
        dump: Option<&Path>,
    ) -> Result<Self> {
        let (name, limits) = (kernel.kernel().name(), &gpu.limits);
        let failed = |reason: String| Error::compile(NAME, name, reason);
        let options = Options {
            immediate_bytes: limits.max_immediate_size,
            f32_atomics: gpu.features.contains(Features::SHADER_FLOAT32_ATOMIC),
            workgroup_size: [
                limits.max_compute_workgroup_size_x,
                limits.max_compute_workgroup_size_y,
                limits.max_compute_workgroup_size_z,
            ],
        };
        let dump = dump
            .map(|folder| Dump::new(folder, name))
            .transpose()
            .map_err(failed)?;
        if let Some(dump) = &dump {
            dump.write("ir", kernel.kernel().to_string())
                .map_err(failed)?;
        }
        let shader = without_panic(|| shader::translate(kernel, &options))
            .flatten()
            .map_err(failed)?;
        check(gpu, kernel, indexing, &shader)?;
        if let Some(dump) = &dump {
            without_panic(|| write(dump, &shader))
                .flatten()
                .map_err(failed)?;
        }

        let size = NonZeroU64::new(shader.input_bytes.next_multiple_of(16).into());
        let uniform = shader.inputs_binding.zip(size);
        let entries = layout_entries(&shader.buffers, uniform);
        let create = |device: &wgpu::Device| {
            let label = Some(name);
            let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label,
                entries: &entries,
            });
            let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(&layout)],
                immediate_size: if uniform.is_some() {
                    0
                } else {
                    shader.input_bytes
                },
            });
            let descriptor = wgpu::ShaderModuleDescriptor {
                label,
                source: wgpu::ShaderSource::Naga(Cow::Owned(shader.module)),
            };
            // SAFETY: the IR tests each index and divisor that it has not proved sound. Whether a loop ends is the
            // kernel's business, as it is on a CPU.
            let module = unsafe {
                device.create_shader_module_trusted(
                    descriptor,
                    wgpu::ShaderRuntimeChecks::unchecked(),
                )
            };
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&pipeline_layout),
                module: &module,
                entry_point: Some("main"),
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: true,
                    ..Default::default()
                },
                cache: None,
            });
            (pipeline, layout)
        };
        let (pipeline, layout) = gpu.try_to(create, failed)?;
        Ok(Self {
            pipeline,
            layout,
            buffers: shader.buffers.iter().map(|&(memory, _)| memory).collect(),
            fault_record: kernel.fault_record(),
            inputs: shader.inputs,
            input_bytes: shader.input_bytes,
            uniform,
        })
    }
}

/// Refuses what the device lacks, in better words than wgpu would.
fn check(gpu: &Gpu, kernel: &GpuKernel, indexing: Indexing, shader: &Shader) -> Result<()> {
    let (info, kernel) = (&gpu.info, kernel.kernel());
    let name = kernel.name();
    let lacks =
        |needed, feature| shader.needs.intersects(needed) && !gpu.features.contains(feature);
    if lacks(Capabilities::FLOAT64, Features::SHADER_F64) {
        return Err(Error::unsupported_type(
            info,
            Scalar::F64,
            format!("kernel `{name}`"),
        ));
    }
    if lacks(Capabilities::SHADER_INT64, Features::SHADER_INT64) {
        let (when, instead) = match indexing {
            Indexing::Proven | Indexing::Narrow => {
                ("", "use `u32` or `i32` where a value is no index")
            }
            Indexing::Wide => (
                " for a launch with these sizes and scalars",
                "use a smaller launch or `u32`",
            ),
        };
        return Err(Error::unsupported(
            info,
            format!("64-bit integers, which kernel `{name}` needs{when}"),
            format!("{instead}, {USE_THE_CPU}"),
        ));
    }
    if lacks(
        Capabilities::SHADER_INT64_ATOMIC_ALL_OPS,
        Features::SHADER_INT64_ATOMIC_ALL_OPS,
    ) || lacks(
        Capabilities::SHADER_INT64_ATOMIC_MIN_MAX,
        Features::SHADER_INT64_ATOMIC_MIN_MAX,
    ) {
        return Err(lacks_atomics64(info, name));
    }
    if info.name.starts_with("llvmpipe") && depth(kernel, kernel.body()) > LAVAPIPE_DEPTH {
        return Err(Error::unsupported(
            info,
            format!(
                "control flow that nests over {LAVAPIPE_DEPTH} levels deep, which kernel `{name}` needs"
            ),
            format!("nest less, {USE_THE_CPU}"),
        ));
    }
    check_memory(info, kernel, shader.shared_bytes)?;
    if shader.input_bytes > MAX_INPUT_BYTES {
        let bytes = shader.input_bytes;
        return Err(Error::refused(
            name,
            format!(
                "its scalars and sizes take {bytes} bytes, but a GPU allows {MAX_INPUT_BYTES}\n  pass the scalars in a buffer"
            ),
        ));
    }
    Ok(())
}

fn write(dump: &Dump, shader: &Shader) -> Result<(), String> {
    let words = shader.spirv()?;
    dump.write(
        "spv",
        words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .collect::<Vec<_>>(),
    )?;
    // WGSL cannot say all that SPIR-V can, and a dump must not keep such a kernel from running.
    let wgsl = shader
        .wgsl()
        .unwrap_or_else(|reason| format!("/* This kernel has no WGSL: {reason} */\n"));
    dump.write("wgsl", wgsl)
}

fn layout_entries(
    buffers: &[(Memory, Access)],
    uniform: Option<(u32, NonZeroU64)>,
) -> Vec<wgpu::BindGroupLayoutEntry> {
    let entry = |binding, ty, size: Option<NonZeroU64>| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset: size.is_some(),
            min_binding_size: size,
        },
        count: None,
    };
    let storage = buffers.iter().zip(0..).map(|(&(_, access), binding)| {
        entry(
            binding,
            wgpu::BufferBindingType::Storage {
                read_only: access == Access::Read,
            },
            None,
        )
    });
    storage
        .chain(
            uniform.map(|(binding, size)| {
                entry(binding, wgpu::BufferBindingType::Uniform, Some(size))
            }),
        )
        .collect()
}
