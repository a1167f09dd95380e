//! A kernel that is specialised for a group shape, and its programs.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Mutex, OnceLock};

use lanework_client::runtime::compile::on_large_stack;
use lanework_client::{DeviceInfo, Error, Fault, Result};
use lanework_ir::{Kernel, Memory, ParamData, Region, Space, Verified};
use lanework_opt::{
    FAULT_WORDS, GpuKernel, GpuPlan, Indexing, Input, Specialisation, plan_for_gpu,
};
use smallvec::SmallVec;

use crate::call::{Argument, Call, View};
use crate::lock;

/// The end of a remedy for what a device lacks.
pub const USE_THE_CPU: &str = "or run on the CPU with LANEWORK_DEVICE=cpu";

/// Makes a program of a version of a kernel.
pub type Compile<'a, P> = &'a (dyn Fn(&GpuKernel, Indexing) -> Result<P> + Sync);

/// How many choices of indexing a plan remembers.
const MAX_CHOICES: usize = 16;

/// The deepest nesting that is analysed on the caller's stack.
const SHALLOW: usize = 16;

/// A kernel for one group shape, where a `P` is one of the runtime's programs.
pub struct Plan<P> {
    pub(crate) name: String,
    /// The group shape.
    pub group: Vec<u32>,
    plan: GpuPlan,
    /// The memory of each parameter that is a buffer.
    memories: Vec<Option<Memory>>,
    is_shallow: bool,
    /// The newest first, each with all the inputs that it was made from.
    choices: Mutex<VecDeque<(Inputs, Indexing)>>,
    /// One for each indexing.
    programs: [OnceLock<Result<P>>; 3],
    /// Held while one of them is compiled.
    compiling: [Mutex<()>; 3],
}

pub(crate) type Inputs = SmallVec<[(Input, u64); 8]>;

impl<P: Send + Sync> Plan<P> {
    /// Does what all versions share.
    pub fn new(kernel: &Verified, specialisation: &Specialisation) -> Result<Self> {
        let (plan, depth) = on_large_stack(&|| {
            (
                plan_for_gpu(kernel, specialisation),
                depth(kernel, kernel.body()),
            )
        });
        let memories = kernel.params().map(|(_, param)| match *param {
            ParamData::Buffer(memory) => Some(memory),
            _ => None,
        });
        Ok(Self {
            name: kernel.name().into(),
            group: specialisation.group.clone(),
            plan: plan.map_err(|refusal| Error::refused(kernel.name(), refusal))?,
            memories: memories.collect(),
            is_shallow: depth <= SHALLOW,
            choices: Mutex::default(),
            programs: Default::default(),
            compiling: Default::default(),
        })
    }

    /// The program for a call, which is compiled if it has not been. A failure is kept too, unless memory ran out.
    pub fn program<B: Sync>(&self, call: &Call<'_, B>, compile: Compile<'_, P>) -> Result<&P> {
        let indexing = self.indexing(call);
        let cell = &self.programs[indexing as usize];
        let _alone = (cell.get().is_none()).then(|| lock(&self.compiling[indexing as usize]));
        let program = match cell.get() {
            Some(program) => program,
            None => match on_large_stack(&|| compile(&self.plan.lower(indexing), indexing)) {
                Err(error @ Error::OutOfMemory { .. }) => return Err(error),
                program => cell.get_or_init(|| program),
            },
        };
        program.as_ref().map_err(Error::clone)
    }

    /// The value of an input that is the same in all dispatches of a call.
    pub fn input<B>(&self, call: &Call<'_, B>, input: Input) -> u64 {
        match input {
            Input::Scalar(param) => match call.args[param.as_u32() as usize] {
                Argument::Scalar(bits) => bits,
                Argument::Buffer(_) => unreachable!("arguments have their parameters' kinds"),
            },
            Input::Dim(memory, axis) => self.view(call, memory).shape[usize::from(axis)] as u64,
            Input::Stride(memory, axis) => {
                self.view(call, memory).strides[usize::from(axis)] as u64
            }
            Input::Offset(memory) => self.view(call, memory).offset as u64,
            Input::Extent(axis) => call.extent[usize::from(axis)],
            _ => unreachable!("{input:?} is no property of a call"),
        }
    }

    /// The argument of a call that a memory stands for.
    pub fn view<'c, 'a, B>(&self, call: &'c Call<'a, B>, memory: Memory) -> &'c View<'a, B> {
        match self
            .memories
            .iter()
            .position(|&other| other == Some(memory))
            .map(|place| &call.args[place])
        {
            Some(Argument::Buffer(view)) => view,
            _ => unreachable!("each buffer parameter has a buffer"),
        }
    }

    /// What [`Plan::fault`] needs to know of a call, once it is gone.
    pub(crate) fn dimensions<B>(&self, call: &Call<'_, B>) -> Inputs {
        let mut all = Inputs::new();
        for (memory, argument) in self.memories.iter().zip(&call.args) {
            if let (&Some(memory), Argument::Buffer(view)) = (memory, argument) {
                all.extend(
                    view.shape
                        .iter()
                        .zip(0..)
                        .map(|(&length, axis)| (Input::Dim(memory, axis), length as u64)),
                );
            }
        }
        all
    }

    pub(crate) fn fault(&self, record: &[u32; FAULT_WORDS], dimensions: &Inputs) -> Option<Fault> {
        let dimension = |input| {
            dimensions
                .iter()
                .find(|known| known.0 == input)
                .map_or(0, |known| known.1)
        };
        let fault = self.plan.fault(record, &dimension)?;
        Some(Fault::new(
            &self.name,
            fault.location,
            &fault.item,
            fault.cause,
            fault.index,
            fault.length,
        ))
    }

    /// The choice depends only on the inputs that the analysis asks for, so it holds for any call that has the same.
    fn indexing<B: Sync>(&self, call: &Call<'_, B>) -> Indexing {
        if self.plan.far_elements_need_wide() && call.reaches_far() {
            return Indexing::Wide;
        }
        let is_same = |inputs: &Inputs| {
            inputs
                .iter()
                .all(|&(input, value)| self.input(call, input) == value)
        };
        if let Some(&(_, indexing)) = lock(&self.choices)
            .iter()
            .find(|(inputs, _)| is_same(inputs))
        {
            return indexing;
        }
        let choose = || {
            let asked = RefCell::new(Inputs::new());
            let indexing = self.plan.indexing(&|input| {
                let (value, mut asked) = (self.input(call, input), asked.borrow_mut());
                if !asked.contains(&(input, value)) {
                    asked.push((input, value));
                }
                value
            });
            (asked.into_inner(), indexing)
        };
        let (inputs, indexing) = if self.is_shallow {
            choose()
        } else {
            on_large_stack(&choose)
        };
        let mut choices = lock(&self.choices);
        choices.truncate(MAX_CHOICES - 1);
        choices.push_front((inputs, indexing));
        indexing
    }
}

/// Refuses a kernel whose shared memory, which takes so many bytes on the device, or whose private arrays are too large.
pub fn check_memory(device: &DeviceInfo, kernel: &Kernel, shared_bytes: u64) -> Result<()> {
    let (name, limits) = (kernel.name(), &device.limits);
    if shared_bytes > limits.shared_bytes {
        return Err(Error::shared_too_large(
            name,
            shared_bytes,
            limits.shared_bytes,
        ));
    }
    let private_bytes = private_bytes(kernel);
    if private_bytes > limits.private_bytes {
        return Err(Error::private_too_large(
            name,
            private_bytes,
            limits.private_bytes,
        ));
    }
    Ok(())
}

/// The size of one item's arrays.
pub fn private_bytes(kernel: &Kernel) -> u64 {
    let arrays = kernel
        .memories()
        .filter(|(_, memory)| memory.space == Space::Private);
    arrays.map(|(_, memory)| memory.bytes()).sum()
}

/// The refusal of a kernel with atomics of 64 bits.
pub fn lacks_atomics64(device: &DeviceInfo, kernel: &str) -> Error {
    Error::unsupported(
        device,
        format!("64-bit atomics, which kernel `{kernel}` needs"),
        format!("use 32-bit atomics, {USE_THE_CPU}"),
    )
}

/// How deeply control flow nests in a region.
pub fn depth(kernel: &Kernel, region: Region) -> usize {
    let inner = kernel[region]
        .insts
        .iter()
        .flat_map(|&inst| &kernel[inst].regions);
    inner
        .map(|&inner| 1 + depth(kernel, inner))
        .max()
        .unwrap_or(0)
}
