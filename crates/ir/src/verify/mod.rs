//! The verifier. In a kernel that passes:
//!
//! - **Declarations.** A launch has 1 to [`MAX_RANK`](crate::MAX_RANK) axes, and a fixed group has as many, none
//!   of them empty. Memories keep to the limits on their axes and sizes.
//! - **Handles.** Every handle that the body names is in this kernel's tables.
//! - **Regions.** They form a tree: each is owned once. Only a loop's head has parameters. Each yields what its
//!   owner takes, or ends in a `Break` and yields nothing.
//! - **Scope.** A value is used after it is made, in the same region or in one inside. A loop's body also sees the
//!   values of its head.
//! - **Labels.** A `Break` is the last instruction of its region and names a block around it, with no `Items` between.
//! - **Types.** Each operation has the arguments, results and regions that [`Op`](crate::Op) describes, and names
//!   only axes and lanes that exist.
//! - **Memory.** Nothing writes to a read-only buffer. Atomics work on 32- or 64-bit numbers.
//! - **Level.** The operations and memories are those of the kernel's [`Level`](crate::Level).
//!
//! Source IR, besides, is at `Level::Item`, holds no vector and no unchecked operation, gives each block its own
//! label, and nests at most [`MAX_DEPTH`](crate::MAX_DEPTH) deep. So whatever it computes, it touches only its
//! own memory. The one exception is the [`Op::Unchecked`](crate::Op::Unchecked) that [`verify_trusted`] lets pass.
//!
//! What the body does not reach is not looked at.

mod declarations;
mod levels;
mod structure;
mod types;

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Kernel, Location};

/// Checks source IR, which may then be launched.
///
/// ```
/// # mod lanework { pub use lanework_ir as ir; }
/// use lanework::ir::{Access, Builder, Layout, Query, Scalar, VerifyErrorKind, verify};
///
/// let mut b = Builder::new("count", 1);
/// let x = b.buffer("x", Scalar::U64, 1, Layout::Contiguous, Access::Read);
/// let i = b.query(Query::Global, 0);
/// b.store(x, &[i], i);
/// assert_eq!(verify(b.finish()).unwrap_err().kind(), VerifyErrorKind::Memory);
/// ```
pub fn verify(kernel: Kernel) -> Result<Verified, VerifyError> {
    Verified::new(kernel, Rules::Source)
}

/// [`verify`], for a kernel that may hold [`Op::Unchecked`](crate::Op::Unchecked).
///
/// # Safety
///
/// In every launch of the kernel, each index that is unchecked is within bounds.
pub unsafe fn verify_trusted(kernel: Kernel) -> Result<Verified, VerifyError> {
    Verified::new(kernel, Rules::Trusted)
}

/// Checks a kernel at any level and with any operations, as a pass leaves it.
#[doc(hidden)]
pub fn verify_any(kernel: &Kernel) -> Result<(), VerifyError> {
    check(kernel, Rules::Any)
}

/// Source IR that has passed [`verify`]. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Verified {
    kernel: Arc<Kernel>,
    id: u64,
    cooperates: bool,
    is_bound: bool,
}

impl Verified {
    /// A number that only this kernel and its clones have in this process, to key a cache on.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// [`Kernel::cooperates`], worked out once.
    pub fn cooperates(&self) -> bool {
        self.cooperates
    }

    /// Whether it neither prints nor has shared arrays that are sized at launch. Runtimes get only such kernels.
    pub fn is_bound(&self) -> bool {
        self.is_bound
    }

    /// The kernel with more parameters: a `u64` for each of [`Kernel::lengths`], and then a log if it prints. Its arrays
    /// have room for lengths up to the capacities.
    #[doc(hidden)]
    pub fn bind(&self, capacities: &[u64]) -> Result<Self, VerifyError> {
        Self::new(crate::bind::bind(self, capacities), Rules::Trusted)
    }

    fn new(kernel: Kernel, rules: Rules) -> Result<Self, VerifyError> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        check(&kernel, rules)?;
        Ok(Self {
            cooperates: kernel.cooperates(),
            is_bound: !kernel.prints() && kernel.lengths().is_empty(),
            kernel: Arc::new(kernel),
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
        })
    }
}

impl Deref for Verified {
    type Target = Kernel;

    fn deref(&self) -> &Kernel {
        &self.kernel
    }
}

/// A rule of the IR that a kernel breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("kernel `{kernel}` is not valid{}\n  {message}", at(location))]
pub struct VerifyError {
    kind: VerifyErrorKind,
    kernel: String,
    location: Location,
    message: String,
}

impl VerifyError {
    /// The kind of rule.
    pub fn kind(&self) -> VerifyErrorKind {
        self.kind
    }

    /// The name of the kernel.
    pub fn kernel(&self) -> &str {
        &self.kernel
    }

    /// Where the instruction at fault comes from. A declaration's place is that of its first use.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// The kinds of rule that a kernel can break.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum VerifyErrorKind {
    /// A rank, a group shape or a memory makes no sense.
    Declaration,
    /// An array is too large, or regions nest too deep.
    Limit,
    /// A handle is not of this kernel.
    Handle,
    /// A value is used where it cannot be seen.
    Scope,
    /// Regions, blocks or breaks do not fit together.
    Structure,
    /// An operation has the wrong arguments or results, or names an axis or lane that is not there.
    Type,
    /// A memory does not allow the access.
    Memory,
    /// An operation, type or memory does not belong in source IR, or at the kernel's level.
    Level,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rules {
    Source,
    /// Source IR, with unchecked indices.
    Trusted,
    Any,
}

/// A broken rule that has yet to be given its place.
struct Broken(VerifyErrorKind, String);

/// Returns a [`Broken`] rule unless the condition holds.
macro_rules! require {
    ($condition:expr, $kind:ident, $($message:tt)*) => {
        if !$condition {
            return Err($crate::verify::Broken($crate::VerifyErrorKind::$kind, format!($($message)*)));
        }
    };
}
use require;

fn check(kernel: &Kernel, rules: Rules) -> Result<(), VerifyError> {
    let checked = declarations::launch(kernel, rules)
        .map_err(|broken| (broken, None))
        .and_then(|()| structure::check(kernel, rules))
        .and_then(|()| declarations::memories(kernel, rules));
    checked.map_err(|(Broken(kind, message), inst)| VerifyError {
        kind,
        kernel: kernel.name.clone(),
        location: inst
            .and_then(|inst| kernel.spans.get(kernel[inst].span))
            .cloned()
            .unwrap_or_default(),
        message,
    })
}

fn at(location: &Location) -> String {
    match location.line {
        0 => String::new(),
        _ => format!(" at {location}"),
    }
}
