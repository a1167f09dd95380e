//! Runs the kernels of `peers/wgsl` through plain wgpu, with its default settings.

use std::sync::mpsc;

use lanework::DeviceInfo;
use pollster::block_on;
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{BufferUsages, Features, PollType};

use crate::twin::{Twin, narrow};
use crate::{Job, JobResult};

/// The most groups that every adapter allows on an axis of a dispatch.
const AXIS_GROUPS: usize = 65_535;

/// An adapter that is opened without Lanework, for hand-written WGSL.
#[derive(Clone, Debug)]
pub struct Wgsl {
    info: wgpu::AdapterInfo,
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Wgsl {
    /// Opens the adapter that a `wgpu` device of Lanework's runs on.
    pub fn beside(ours: &DeviceInfo) -> Result<Self, WgslError> {
        let instance = wgpu::Instance::default();
        let description = ours.description.to_lowercase();
        let adapters = block_on(instance.enumerate_adapters(wgpu::Backends::all()));
        // One GPU may be offered through several backends.
        let adapter = adapters
            .into_iter()
            .map(|adapter| (adapter.get_info(), adapter))
            .filter(|(info, _)| info.name == ours.name)
            .min_by_key(|(info, _)| !description.contains(info.backend.to_str()));
        let (info, adapter) = adapter.ok_or_else(|| WgslError::NoAdapter(ours.name.clone()))?;
        if !adapter.features().contains(Features::IMMEDIATES) {
            return Err(WgslError::Lacks("immediates"));
        }
        let (device, queue) = block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: adapter.features() & (Features::IMMEDIATES | Features::SHADER_F64),
            required_limits: adapter.limits(),
            ..Default::default()
        }))
        .map_err(|error| WgslError::Wgpu(error.to_string()))?;
        Ok(Self {
            info,
            device,
            queue,
        })
    }

    /// The adapter's name and backend.
    pub fn adapter(&self) -> String {
        format!("{} through {:?}", self.info.name, self.info.backend)
    }

    pub(crate) fn load(&self, twin: &Twin) -> Result<Box<dyn Job>, WgslError> {
        let source = twin.wgsl.ok_or(WgslError::NotWritten)?;
        if twin.needs_f64 && !self.device.features().contains(Features::SHADER_F64) {
            return Err(WgslError::Lacks("f64"));
        }
        let device = &self.device;
        let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        if let Some(error) = block_on(scope.pop()) {
            return Err(WgslError::Wgpu(error.to_string()));
        }
        let upload = |contents: &Vec<u8>| {
            device.create_buffer_init(&BufferInitDescriptor {
                label: None,
                contents,
                usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC,
            })
        };
        let buffers: Vec<_> = twin.buffers.iter().map(upload).collect();
        let entries = (0..)
            .zip(&buffers)
            .map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            });
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries.collect::<Vec<_>>(),
        });
        Ok(Box::new(Loaded {
            wgsl: self.clone(),
            pipeline,
            bindings,
            output: buffers[0].clone(),
            scalars: twin.scalars.concat(),
            groups: dispatched(&twin.groups),
            widen: twin.widen,
        }))
    }
}

/// Why hand-written WGSL does not run.
#[derive(Clone, Debug, thiserror::Error)]
pub enum WgslError {
    /// No adapter has this name.
    #[error("plain wgpu does not find the adapter {0}")]
    NoAdapter(String),
    /// The adapter lacks this.
    #[error("the adapter has no {0}")]
    Lacks(&'static str),
    /// The kernel is of the second set.
    #[error("the kernel has no WGSL twin")]
    NotWritten,
    /// What wgpu reports.
    #[error("{0}")]
    Wgpu(String),
}

/// The groups along x and y. One axis of them is laid out in as few rows as the limit of an axis allows.
fn dispatched(groups: &[usize]) -> [u32; 2] {
    let rows = groups[0].div_ceil(AXIS_GROUPS);
    match *groups {
        [x, y] => [x, y],
        _ => [groups[0].div_ceil(rows), rows],
    }
    .map(narrow)
}

struct Loaded {
    wgsl: Wgsl,
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    output: wgpu::Buffer,
    scalars: Vec<u8>,
    groups: [u32; 2],
    widen: fn(&[u8]) -> Vec<f64>,
}

impl Job for Loaded {
    fn run(&mut self) -> JobResult<()> {
        let Wgsl { device, queue, .. } = &self.wgsl;
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.set_immediates(0, &self.scalars);
        pass.dispatch_workgroups(self.groups[0], self.groups[1], 1);
        drop(pass);
        queue.submit([encoder.finish()]);
        device.poll(PollType::wait_indefinitely())?;
        Ok(())
    }

    fn output(&self) -> JobResult<Vec<f64>> {
        let Wgsl { device, queue, .. } = &self.wgsl;
        let (sender, receiver) = mpsc::channel();
        let widen = self.widen;
        wgpu::util::DownloadBuffer::read_buffer(
            device,
            queue,
            &self.output.slice(..),
            move |bytes| {
                // The receiver is gone only if the wait below has failed.
                sender.send(bytes.map(|bytes| widen(&bytes))).ok();
            },
        );
        device.poll(PollType::wait_indefinitely())?;
        Ok(receiver.recv()??)
    }
}
