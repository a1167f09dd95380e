//! Lanework's kernel IR: types, operations and their meaning.
//!
//! A [`Kernel`] is structured SSA in arenas. [`Op::If`] and [`Op::Loop`] own [`Region`]s and yield
//! results, every [`Value`] has a [`Type`], and every instruction has a [`Span`]. A kernel is made by a
//! [`Builder`] and never changed: a pass builds a new one.
//!
//! Programs use this as `lanework::ir`. What is documented here is source IR, which [`verify`] passes and runtimes get.
//! The optimizer's own operations, such as those on vectors, are hidden, and may change in any release.

mod bind;
mod builder;
mod cause;
mod collective;
mod eval;
mod halves;
mod kernel;
mod list;
mod location;
mod memory;
mod message;
mod op;
mod remark;
mod text;
mod types;
mod verify;

#[doc(hidden)]
pub use bind::{LOG_WORDS, Log};
pub use builder::Builder;
pub use cause::CauseData;
pub use collective::{
    Combiner, Fold, GroupOp, MAX_SUBGROUP_SIZE, Route, SubgroupOp, subgroup_size,
};
#[doc(hidden)]
pub use collective::{MAX_CPU_SUBGROUP_SIZE, NativeOp};
pub use eval::eval;
pub use kernel::{
    Cause, Inst, InstData, Kernel, Label, Local, LocalData, Memory, Message, Param, ParamData,
    Region, RegionData, Span, Value,
};
pub use list::{List, ListIter, Values};
pub use location::Location;
pub use memory::{Access, Layout, MemoryData, Space};
pub use message::{Format, MAX_ASSERTION_VALUES, MessageData, Piece, Stream, Style};
pub use op::{AtomicOp, BinaryOp, CompareOp, Op, Query, UnaryOp};
#[doc(hidden)]
pub use op::{Effect, Level};
pub use remark::{Remark, RemarkKind};
pub use text::{ParseError, parse};
pub use types::{Const, Scalar, Type};
pub use verify::{Verified, VerifyError, VerifyErrorKind, verify, verify_any, verify_trusted};

/// The most axes that a launch can have.
pub const MAX_RANK: usize = 3;

/// The most items in a launch, and the most elements along an axis of a buffer. Passes rely on it to
/// show that index arithmetic does not wrap.
pub const MAX_EXTENT: u64 = 1 << 48;

/// The most lanes in a vector, so that a mask fits in a `u64`.
#[doc(hidden)]
pub const MAX_LANES: u16 = 64;

/// The most axes that a buffer or an array can have.
pub const MAX_MEMORY_RANK: usize = 8;

/// The most bytes that the private arrays of one item take together.
pub const MAX_PRIVATE_BYTES: u64 = 64 << 10;

/// The deepest that regions nest in source IR, not counting the body. Passes may recurse this far.
pub const MAX_DEPTH: usize = 256;

/// A hash of this crate's sources, for the keys of the disk cache.
#[doc(hidden)]
pub const SOURCES: &str = env!("LANEWORK_SOURCES");
