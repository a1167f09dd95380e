//! A launch as plain bytes and numbers, for the kernel's twins in OpenCL C and WGSL.

use bytemuck::Pod;

/// The shape and the arguments of a launch. A twin takes its buffers first, and then its scalars.
pub(crate) struct Twin {
    /// The number of groups, along x and then y if there is one. A twin's x is Lanework's last axis.
    pub groups: Vec<usize>,
    /// The items of a group, likewise.
    pub group: Vec<usize>,
    /// The first is the output.
    pub buffers: Vec<Vec<u8>>,
    pub scalars: Vec<[u8; 4]>,
    /// Decodes the output.
    pub widen: fn(&[u8]) -> Vec<f64>,
    pub needs_f64: bool,
    pub wgsl: Option<&'static str>,
}

impl Twin {
    /// Enough groups to cover `range`. Both shapes are in Lanework's order.
    pub fn over<const D: usize>(range: [usize; D], group: [usize; D]) -> Self {
        let axes = (0..D).rev();
        Self {
            groups: Vec::from_iter(axes.clone().map(|axis| range[axis].div_ceil(group[axis]))),
            group: Vec::from_iter(axes.map(|axis| group[axis])),
            buffers: Vec::new(),
            scalars: Vec::new(),
            widen: widen::<f32>,
            needs_f64: false,
            wgsl: None,
        }
    }

    pub fn wgsl(self, source: &'static str) -> Self {
        Self {
            wgsl: Some(source),
            ..self
        }
    }

    pub fn output<T: Pod + Into<f64>>(mut self, elements: &[T]) -> Self {
        self.buffers
            .insert(0, bytemuck::cast_slice(elements).to_vec());
        self.widen = widen::<T>;
        self.needs_f64 = size_of::<T>() == size_of::<f64>();
        self
    }

    pub fn buffer<T: Pod>(mut self, elements: &[T]) -> Self {
        self.buffers.push(bytemuck::cast_slice(elements).to_vec());
        self
    }

    pub fn float(mut self, value: f32) -> Self {
        self.scalars.push(value.to_ne_bytes());
        self
    }

    /// Appends scalars that are 32-bit integers in the twin.
    pub fn sizes(mut self, values: &[usize]) -> Self {
        let bytes = values.iter().map(|&value| narrow(value).to_ne_bytes());
        self.scalars.extend(bytes);
        self
    }
}

pub(crate) fn narrow(size: usize) -> u32 {
    u32::try_from(size).expect("a workload's sizes fit in 32 bits")
}

fn widen<T: Pod + Into<f64>>(bytes: &[u8]) -> Vec<f64> {
    let elements = bytes.chunks_exact(size_of::<T>());
    elements
        .map(|element| bytemuck::pod_read_unaligned::<T>(element).into())
        .collect()
}
