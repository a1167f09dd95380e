//! A compiled kernel, and one launch of it.

use std::ops::{ControlFlow, Range};
use std::sync::OnceLock;

use lanework_client::runtime::{Dispatch, HostMemory, Status};
use lanework_client::{Arg, Error, Fault, Result};
use lanework_ir::{Inst, Kernel, MAX_RANK, Op, ParamData};
use lanework_opt::Lowered;
use smallvec::{SmallVec, smallvec};

use crate::pool::{Grain, Pool};
use crate::{Abi, Backend, Code, Entry, scratch};

/// The instructions, over all items, below which handing work to another thread costs more than it saves.
const TINY_LAUNCH: u64 = 1 << 17;

/// The instructions, over all items, below which a chunk is not worth taking.
const TINY_CHUNK: u64 = 1 << 15;

/// The most items in a chunk, which bounds how long the others go on after a fault.
const CHUNK_ITEMS: u64 = 1 << 16;

/// Machine code, and what it takes to call it.
pub(crate) struct Program {
    entry: Entry,
    /// Owns what `entry` points to.
    _code: Box<dyn Code>,
    abi: Abi,
    lowered: Lowered,
    /// The instructions of one item, unless it has a loop and so could take any time.
    item_cost: Option<u64>,
}

impl Program {
    pub(crate) fn compile(
        backend: &dyn Backend,
        source: &Kernel,
        lowered: Lowered,
    ) -> Result<Self> {
        let abi = Abi::of(lowered.kernel());
        if abi.scratch_bytes() > scratch::MAX_BYTES {
            return Err(Error::private_too_large(
                source.name(),
                abi.scratch_bytes() as u64,
                scratch::MAX_BYTES as u64,
            ));
        }
        let code = backend
            .compile(&lowered, &abi)
            .map_err(|reason| Error::compile(backend.name(), source.name(), reason))?;
        let item_cost = source.walk(source.body()).try_fold(1, |cost, inst| {
            (source[inst].op != Op::Loop).then_some(cost + 1)
        });
        Ok(Self {
            entry: code.entry(),
            _code: code,
            abi,
            lowered,
            item_cost,
        })
    }

    /// Runs a launch to its end.
    ///
    /// # Safety
    ///
    /// The program was compiled for the dispatch's kernel, group and strides, and the dispatch's buffers may be used.
    pub(crate) unsafe fn run(&self, dispatch: &Dispatch<'_>, pool: &Pool) -> Status {
        let args = self.args(dispatch);
        let grid = Grid::of(dispatch);
        let failure = OnceLock::new();
        pool.run(
            grid.groups(),
            self.grain(dispatch, grid.groups()),
            &|chunk| {
                let run_chunk = |scratch| {
                    grid.runs(chunk).try_for_each(|run| {
                        let mut fault = [0; Abi::FAULT_WORDS];
                        // SAFETY: the four arguments are as `Entry` asks, the run lies within the range, and the caller
                        // vouches for the buffers.
                        match unsafe {
                            (self.entry)(args.as_ptr(), scratch, run.as_ptr(), fault.as_mut_ptr())
                        } {
                            0 => Ok(()),
                            _ => Err(Box::new(fault)),
                        }
                    })
                };
                let ending = match scratch::with(self.abi.scratch_bytes(), run_chunk) {
                    Ok(Ok(())) => return ControlFlow::Continue(()),
                    Ok(Err(fault)) => Ok(fault),
                    Err(no_scratch) => Err(no_scratch),
                };
                failure.get_or_init(|| ending);
                ControlFlow::Break(())
            },
        );
        match failure.into_inner() {
            None => Status::done(),
            Some(Ok(fault)) => Status::failed(self.decode(*fault)),
            Some(Err(error)) => Status::failed(error),
        }
    }

    fn args(&self, dispatch: &Dispatch<'_>) -> SmallVec<[u64; 64]> {
        let abi = &self.abi;
        let mut words = smallvec![0; abi.words()];
        for (axis, &items) in (0..).zip(dispatch.extent()) {
            words[abi.extent(axis)] = items;
        }
        for ((param, data), arg) in dispatch.kernel().params().zip(dispatch.args()) {
            if let Arg::Scalar(value) = arg {
                words[abi.param(param)] = value.bits();
            }
            if let (&ParamData::Buffer(memory), Some(buffer)) = (data, arg.buffer()) {
                let storage =
                    HostMemory::of(&**buffer.storage()).expect("the buffers are this runtime's");
                let first = storage
                    .as_ptr()
                    .wrapping_add(buffer.offset() * buffer.element().bytes());
                words[abi.pointer(memory)] = first.expose_provenance() as u64;
                for (axis, (&length, &stride)) in
                    (0..).zip(buffer.shape().iter().zip(buffer.strides()))
                {
                    words[abi.dim(memory, axis)] = length as u64;
                    words[abi.stride(memory, axis)] = stride as u64;
                }
            }
        }
        words
    }

    fn grain(&self, dispatch: &Dispatch<'_>, groups: u64) -> Grain {
        let group_items: u64 = dispatch.group().iter().copied().map(u64::from).product();
        let items: u64 = dispatch.extent().iter().product();
        let least = match self.item_cost {
            Some(cost) if items.saturating_mul(cost) <= TINY_LAUNCH => groups,
            Some(cost) => TINY_CHUNK.div_ceil(cost * group_items),
            None => 1,
        };
        Grain {
            least,
            most: least.max(CHUNK_ITEMS / group_items),
        }
    }

    fn decode(&self, [inst, index, length, rest @ ..]: [u64; Abi::FAULT_WORDS]) -> Fault {
        let kernel = self.lowered.kernel();
        let inst = &kernel[Inst::from_u32(inst as u32)];
        let Op::Fault(cause) = inst.op else {
            panic!(
                "machine code reports only fault instructions, not {:?}",
                inst.op
            );
        };
        let (item, values) = rest.split_at(kernel.rank());
        Fault::new(
            kernel.name(),
            kernel[inst.span].clone(),
            item,
            kernel[cause].with_values(values),
            index,
            length,
        )
    }
}

/// The groups of a launch, numbered in row-major order.
struct Grid {
    counts: [u64; MAX_RANK],
    rank: usize,
}

impl Grid {
    fn of(dispatch: &Dispatch<'_>) -> Self {
        let mut counts = [1; MAX_RANK];
        for ((count, items), &group) in counts
            .iter_mut()
            .zip(dispatch.extent())
            .zip(dispatch.group())
        {
            *count = items.div_ceil(group.into());
        }
        Self {
            counts,
            rank: dispatch.extent().len(),
        }
    }

    fn groups(&self) -> u64 {
        self.counts.iter().product()
    }

    /// Cuts some groups at the ends of rows, and gives each piece as an [`Entry`]'s `run`.
    fn runs(&self, mut groups: Range<u64>) -> impl Iterator<Item = [u64; MAX_RANK + 1]> {
        std::iter::from_fn(move || {
            if groups.is_empty() {
                return None;
            }
            let (mut run, mut rest) = ([0; MAX_RANK + 1], groups.start);
            for axis in (1..self.rank).rev() {
                (rest, run[axis]) = (rest / self.counts[axis], rest % self.counts[axis]);
            }
            run[0] = rest;
            let last = self.rank - 1;
            run[Abi::RUN_LENGTH] = (self.counts[last] - run[last]).min(groups.end - groups.start);
            groups.start += run[Abi::RUN_LENGTH];
            Some(run)
        })
    }
}
