//! A workload with its data: how it is loaded onto a device, launched and verified.

use std::iter::zip;

use bytemuck::Pod;
use lanework::{Buffer, Device, Element, Result};

use crate::twin::Twin;
use crate::wgsl::{Wgsl, WgslError};

/// The relative error that passes, unless a workload says otherwise.
pub(crate) const TOLERANCE: f64 = 1e-5;

/// A workload's inputs at one size, and the result that they should give.
pub struct Case {
    expected: Vec<f64>,
    tolerance: f64,
    load: Box<Load>,
    twin: Twin,
    work: Work,
}

type Load = dyn Fn(&Device) -> Result<Box<dyn Job>>;

impl Case {
    /// The kernel's first argument starts as `output`. `load` uploads the others, and gives the function
    /// that launches the kernel. `twin` is the same launch in other languages, less that first argument.
    pub(crate) fn new<T, F>(
        output: Vec<T>,
        expected: Vec<f64>,
        twin: Twin,
        load: impl Fn(&Device) -> Result<F> + 'static,
    ) -> Self
    where
        T: Element + Pod + Into<f64>,
        F: Fn(&mut Buffer<T>) -> Result<()> + 'static,
    {
        Self {
            expected,
            tolerance: TOLERANCE,
            work: Work {
                read: twin.buffers.iter().map(Vec::len).sum(),
                written: size_of_val(&output[..]),
                updated: 0,
                operations: 0,
            },
            twin: twin.output(&output),
            load: Box::new(move |device| {
                Ok(Box::new(Loaded {
                    device: device.clone(),
                    output: device.upload(&output)?,
                    launch: load(device)?,
                }))
            }),
        }
    }

    pub(crate) fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Says that the kernel reads its output too.
    pub(crate) fn in_place(mut self) -> Self {
        self.work.updated = std::mem::take(&mut self.work.written);
        self
    }

    pub(crate) fn with_operations(mut self, operations: usize) -> Self {
        self.work.operations = operations;
        self
    }

    pub(crate) fn twin(&self) -> &Twin {
        &self.twin
    }

    /// What one launch has to do.
    pub fn work(&self) -> Work {
        self.work
    }

    /// Copies the arguments to a device.
    pub fn load(&self, device: &Device) -> Result<Box<dyn Job>> {
        (self.load)(device)
    }

    /// Copies the arguments to an adapter, and compiles the hand-written WGSL of the kernel.
    pub fn load_wgsl(&self, wgsl: &Wgsl) -> std::result::Result<Box<dyn Job>, WgslError> {
        wgsl.load(&self.twin)
    }

    /// Compares the output of a job's *first* run with the reference. Some kernels add to their output, so
    /// later runs differ.
    pub fn verify(&self, output: &[f64]) -> std::result::Result<(), Wrong> {
        compare(output, &self.expected, self.tolerance)
    }
}

/// What a launch has to do, however it is compiled. Each byte of a buffer counts once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Bytes that are only read.
    pub read: usize,
    /// Bytes that are only written.
    pub written: usize,
    /// Bytes that are read and then written.
    pub updated: usize,
    /// Arithmetic on the data, as the source has it. A division or a maths function counts as one, and
    /// arithmetic on indices as none.
    pub operations: usize,
}

/// A [`Case`] whose arguments are on a device.
pub trait Job {
    /// Launches the kernel and waits for it.
    fn run(&mut self) -> JobResult<()>;

    /// The kernel's output. Every element type widens to `f64` exactly.
    fn output(&self) -> JobResult<Vec<f64>>;
}

/// What a [`Job`] gives: its errors are Lanework's, wgpu's or OpenCL's.
pub type JobResult<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// How an output differs from the reference.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Wrong {
    /// It has another number of elements.
    #[error("wrong result: {got} elements instead of {expected}")]
    Length {
        /// The output's.
        got: usize,
        /// The reference's.
        expected: usize,
    },
    /// It is too far from the reference.
    #[error("wrong result: a relative error of {error:.2e}, where {tolerance:e} is allowed")]
    Values {
        /// `|output - reference| / |reference|`, in the Euclidean norm.
        error: f64,
        /// The greatest error that passes.
        tolerance: f64,
    },
}

pub(crate) struct Loaded<T: Element, F> {
    pub device: Device,
    pub output: Buffer<T>,
    pub launch: F,
}

impl<T: Element + Into<f64>, F: Fn(&mut Buffer<T>) -> Result<()>> Job for Loaded<T, F> {
    fn run(&mut self) -> JobResult<()> {
        (self.launch)(&mut self.output)?;
        Ok(self.device.sync()?)
    }

    fn output(&self) -> JobResult<Vec<f64>> {
        Ok(self.output.to_vec()?.into_iter().map(T::into).collect())
    }
}

pub(crate) fn compare(
    output: &[f64],
    expected: &[f64],
    tolerance: f64,
) -> std::result::Result<(), Wrong> {
    if output.len() != expected.len() {
        return Err(Wrong::Length {
            got: output.len(),
            expected: expected.len(),
        });
    }
    let distance = norm(zip(output, expected).map(|(got, expected)| got - expected));
    let error = distance / norm(expected.iter().copied());
    // An element that was never written is a NaN, which fails this comparison.
    if error <= tolerance {
        Ok(())
    } else {
        Err(Wrong::Values { error, tolerance })
    }
}

fn norm(values: impl Iterator<Item = f64>) -> f64 {
    values.map(|x| x * x).sum::<f64>().sqrt()
}
