//! Runs the kernels of `peers/wgsl` through plain wgpu, with its default settings.

use std::sync::mpsc;

use bytemuck::Pod;
use lanework::DeviceInfo;
use pollster::block_on;
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{BufferUsages, Features, PollType};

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

    pub(crate) fn load(&self, dispatch: &Dispatch) -> Result<Box<dyn Job>, WgslError> {
        if dispatch.needs_f64 && !self.device.features().contains(Features::SHADER_F64) {
            return Err(WgslError::Lacks("f64"));
        }
        let device = &self.device;
        let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(dispatch.source.into()),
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
        let buffers: Vec<_> = dispatch.buffers.iter().map(upload).collect();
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
            scalars: dispatch.scalars.clone(),
            groups: dispatch.groups,
            widen: dispatch.widen,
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
    /// What wgpu reports.
    #[error("{0}")]
    Wgpu(String),
}

/// A WGSL kernel with its arguments.
pub(crate) struct Dispatch {
    source: &'static str,
    /// Along x and y.
    groups: [u32; 2],
    /// In the order of their bindings. The first is the output.
    buffers: Vec<Vec<u8>>,
    scalars: Vec<u8>,
    widen: fn(&[u8]) -> Vec<f64>,
    needs_f64: bool,
}

impl Dispatch {
    pub(crate) fn new(source: &'static str, groups: [usize; 2]) -> Self {
        Self {
            source,
            groups: groups.map(narrow),
            buffers: Vec::new(),
            scalars: Vec::new(),
            widen: widen::<f32>,
            needs_f64: false,
        }
    }

    pub(crate) fn output<T: Pod + Into<f64>>(mut self, elements: &[T]) -> Self {
        self.buffers
            .insert(0, bytemuck::cast_slice(elements).to_vec());
        self.widen = widen::<T>;
        self.needs_f64 = size_of::<T>() == size_of::<f64>();
        self
    }

    pub(crate) fn buffer<T: Pod>(mut self, elements: &[T]) -> Self {
        self.buffers.push(bytemuck::cast_slice(elements).to_vec());
        self
    }

    pub(crate) fn float(mut self, value: f32) -> Self {
        self.scalars.extend(value.to_ne_bytes());
        self
    }

    /// Appends scalars that are `u32` in the kernel.
    pub(crate) fn sizes(mut self, values: &[usize]) -> Self {
        let bytes = values.iter().flat_map(|&value| narrow(value).to_ne_bytes());
        self.scalars.extend(bytes);
        self
    }
}

/// Lays at least so many groups out in as few rows as the limit of an axis allows.
pub(crate) fn in_rows(groups: usize) -> [usize; 2] {
    let rows = groups.div_ceil(AXIS_GROUPS);
    [groups.div_ceil(rows), rows]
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

fn narrow(size: usize) -> u32 {
    u32::try_from(size).expect("a workload's sizes fit in 32 bits")
}

fn widen<T: Pod + Into<f64>>(bytes: &[u8]) -> Vec<f64> {
    let elements = bytes.chunks_exact(size_of::<T>());
    elements
        .map(|element| bytemuck::pod_read_unaligned::<T>(element).into())
        .collect()
}
