//! A kernel that is specialised for a group shape, and its programs.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use lanework_client::runtime::compile::on_large_stack;
use lanework_client::{Error, Fault, Result};
use lanework_ir::{Kernel, Memory, ParamData, Region, Verified};
use lanework_opt::{FAULT_WORDS, GpuPlan, Indexing, Input, Specialisation, plan_for_gpu};
use smallvec::SmallVec;

use crate::call::{Argument, Call, View};
use crate::gpu::{Gpu, lock};
use crate::program::Program;

/// How many choices of indexing a plan remembers.
const MAX_CHOICES: usize = 16;

/// The deepest nesting that is analysed on the caller's stack.
const SHALLOW: usize = 16;

pub(crate) struct Plan {
    pub(crate) name: String,
    pub(crate) group: Vec<u32>,
    plan: GpuPlan,
    /// The memory of each parameter that is a buffer.
    memories: Vec<Option<Memory>>,
    is_shallow: bool,
    dump: Option<PathBuf>,
    /// The newest first, each with all the inputs that it was made from.
    choices: Mutex<VecDeque<(Inputs, Indexing)>>,
    /// One for each indexing.
    programs: [OnceLock<Result<Program>>; 3],
}

pub(crate) type Inputs = SmallVec<[(Input, u64); 8]>;

impl Plan {
    /// Each of its programs is dumped to the folder, if there is one.
    pub(crate) fn new(
        kernel: &Verified,
        specialisation: &Specialisation,
        dump: Option<PathBuf>,
    ) -> Result<Self> {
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
            dump,
            choices: Mutex::default(),
            programs: Default::default(),
        })
    }

    /// The program for a call, which is compiled if it has not been.
    pub(crate) fn program(&self, gpu: &Gpu, call: &Call<'_>) -> Result<&Program> {
        let indexing = self.indexing(call);
        let cell = &self.programs[indexing as usize];
        let compile = || {
            Program::compile(
                gpu,
                &self.plan.lower(indexing),
                indexing,
                self.dump.as_deref(),
            )
        };
        cell.get_or_init(|| on_large_stack(&compile))
            .as_ref()
            .map_err(Error::clone)
    }

    /// The value of an input that is the same in all dispatches of a call.
    pub(crate) fn input(&self, call: &Call<'_>, input: Input) -> u64 {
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

    pub(crate) fn view<'c, 'a>(&self, call: &'c Call<'a>, memory: Memory) -> &'c View<'a> {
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
    pub(crate) fn dimensions(&self, call: &Call<'_>) -> Inputs {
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
    fn indexing(&self, call: &Call<'_>) -> Indexing {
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

fn depth(kernel: &Kernel, region: Region) -> usize {
    let inner = kernel[region]
        .insts
        .iter()
        .flat_map(|&inst| &kernel[inst].regions);
    inner
        .map(|&inner| 1 + depth(kernel, inner))
        .max()
        .unwrap_or(0)
}
