//! A kernel and the tables that it is made of.

use std::fmt;
use std::ops::Index;

use cranelift_entity::{EntityRef, PrimaryMap};

use crate::{
    CauseData, Effect, Level, List, Location, MemoryData, MessageData, Op, Scalar, Space, Type,
    Values,
};

/// A kernel: its declarations and its body. Index it with an [`Inst`], a [`Region`], a [`Memory`] or any
/// other of its handles to get what the handle stands for.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub(crate) name: String,
    pub(crate) rank: usize,
    pub(crate) level: Level,
    pub(crate) group: Option<Vec<u32>>,
    pub(crate) fast_math: bool,
    pub(crate) params: PrimaryMap<Param, ParamData>,
    pub(crate) memories: PrimaryMap<Memory, MemoryData>,
    pub(crate) locals: PrimaryMap<Local, LocalData>,
    pub(crate) labels: u32,
    pub(crate) causes: PrimaryMap<Cause, CauseData>,
    pub(crate) messages: PrimaryMap<Message, MessageData>,
    pub(crate) spans: PrimaryMap<Span, Location>,
    pub(crate) values: PrimaryMap<Value, ValueData>,
    pub(crate) insts: PrimaryMap<Inst, InstData>,
    pub(crate) regions: PrimaryMap<Region, RegionData>,
    pub(crate) body: Region,
    /// Whether it was finished with a region open, which has swallowed the instructions meant for the body.
    pub(crate) left_open: bool,
}

impl Kernel {
    /// The name that errors use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of axes of a launch.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// What one execution of the body stands for.
    #[doc(hidden)]
    pub fn level(&self) -> Level {
        self.level
    }

    /// The group shape, if the kernel fixes it.
    pub fn group(&self) -> Option<&[u32]> {
        self.group.as_deref()
    }

    /// Whether floats may be contracted, and divided by way of a reciprocal. `docs/numbers.md` gives the rules.
    pub fn allows_fast_math(&self) -> bool {
        self.fast_math
    }

    /// The parameters, in the order of a launch's arguments.
    pub fn params(&self) -> impl ExactSizeIterator<Item = (Param, &ParamData)> {
        self.params.iter()
    }

    /// The buffers, shared arrays and private arrays.
    pub fn memories(&self) -> impl ExactSizeIterator<Item = (Memory, &MemoryData)> {
        self.memories.iter()
    }

    /// The mutable locals.
    pub fn locals(&self) -> impl ExactSizeIterator<Item = (Local, &LocalData)> {
        self.locals.iter()
    }

    /// The outermost region, which has no parameters and yields nothing.
    pub fn body(&self) -> Region {
        self.body
    }

    /// The number of values; each value's `as_u32` is less.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// A value's type.
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// The instruction that makes a value, or `None` for a region's parameter.
    pub fn def(&self, value: Value) -> Option<Inst> {
        self.values[value].def
    }

    /// What an instruction does besides giving its results.
    #[doc(hidden)]
    pub fn effect(&self, inst: Inst) -> Effect {
        let data = &self[inst];
        let on_ints = data
            .args
            .first()
            .is_some_and(|&arg| self.ty(arg).scalar().is_int());
        data.op.effect(on_ints)
    }

    /// The instructions of a region and of the regions inside it, in the order of the text form.
    pub fn walk(&self, region: Region) -> impl Iterator<Item = Inst> + '_ {
        let mut open = vec![self[region].insts.iter()];
        std::iter::from_fn(move || {
            loop {
                if let Some(&inst) = open.last_mut()?.next() {
                    open.extend(
                        self[inst]
                            .regions
                            .iter()
                            .rev()
                            .map(|&inner| self[inner].insts.iter()),
                    );
                    return Some(inst);
                }
                open.pop();
            }
        })
    }

    /// Whether the items of a group work together, through a barrier, shared memory or their subgroups. Such
    /// a kernel runs only in whole groups.
    pub fn cooperates(&self) -> bool {
        self.memories
            .values()
            .any(|memory| memory.space == Space::Shared)
            || self
                .walk(self.body)
                .map(|inst| self[inst].op)
                .any(|op| op.is_barrier() || matches!(op, Op::SubgroupSize | Op::Subgroup(_)))
    }

    /// The names of the lengths that a launch must give for the shared arrays.
    pub fn lengths(&self) -> Vec<&str> {
        let all = self.memories.values();
        let mut names: Vec<_> = all.filter_map(|data| data.length.as_deref()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    pub(crate) fn prints(&self) -> bool {
        (self.walk(self.body)).any(|inst| matches!(self[inst].op, Op::Print(_)))
    }
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident = $prefix:literal $(, $table:ident: $data:ty)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// The handle with a number. A kernel numbers those of each kind from 0.
            #[inline]
            pub fn from_u32(number: u32) -> Self {
                Self(number)
            }

            /// Its number.
            #[inline]
            pub fn as_u32(self) -> u32 {
                self.0
            }
        }

        // It is hidden so that the version of `cranelift-entity` is no part of the API.
        #[doc(hidden)]
        impl EntityRef for $name {
            #[inline]
            fn new(index: usize) -> Self {
                debug_assert!(index < u32::MAX as usize);
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        $(impl Index<$name> for Kernel {
            type Output = $data;

            fn index(&self, handle: $name) -> &$data {
                &self.$table[handle]
            }
        })?
    )*};
}

handles! {
    /// An instruction's result or a region's parameter.
    Value = "v";
    /// An instruction.
    Inst = "inst", insts: InstData;
    /// A list of instructions.
    Region = "region", regions: RegionData;
    /// A parameter of a kernel. Its `as_u32` is its place among the arguments.
    Param = "p", params: ParamData;
    /// A buffer parameter, a shared array or a private array.
    Memory = "m", memories: MemoryData;
    /// A mutable scalar of one item.
    Local = "l", locals: LocalData;
    /// The name of an [`Op::Block`].
    Label = "b";
    /// A reason for a fault.
    Cause = "c", causes: CauseData;
    /// Something that a kernel prints.
    Message = "t", messages: MessageData;
    /// A place in the user's source.
    Span = "s", spans: Location;
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ValueData {
    pub(crate) ty: Type,
    pub(crate) def: Option<Inst>,
}

/// An instruction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InstData {
    /// What it does.
    pub op: Op,
    /// The values that it takes.
    pub args: Values,
    /// The values that it makes.
    pub results: Values,
    /// The regions that it owns.
    pub regions: List<Region>,
    /// Where it comes from.
    pub span: Span,
}

/// A list of instructions. They see the values that come before them, here and in the regions around.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RegionData {
    /// The values that it is entered with. Only a loop's head has any.
    pub params: Values,
    /// Its instructions, in order.
    pub insts: Vec<Inst>,
    /// The values that it hands to its owner.
    pub yields: Values,
}

/// A parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParamData {
    /// A scalar, read by [`Op::Param`].
    #[non_exhaustive]
    Scalar {
        /// Its name in the source.
        name: String,
        /// Its type.
        scalar: Scalar,
    },
    /// A buffer.
    Buffer(Memory),
}

/// A mutable scalar of one item.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LocalData {
    /// Its name in the source.
    pub name: String,
    /// Its type.
    pub scalar: Scalar,
}
