//! The mistakes that only a checking runtime finds.

use std::fmt;

use lanework_ir::{Const, Location};

use crate::Error;

/// Two items touched one element with nothing to order them, and one of them changed it.
///
/// ```text
/// kernel `reverse` has a race on shared `tile[32]`
///   item [31] read it at src/reverse.rs:9:15
///   item [32] wrote it at src/reverse.rs:8:5
///   put a barrier between the two, or use atomics
/// ```
///
/// ```
/// # mod lanework { pub use {lanework_client::*, lanework_lang::prelude}; }
/// use lanework::Error;
/// use lanework::prelude::*;
///
/// #[kernel]
/// fn careless_sum(at: Item, total: &mut [u32], x: &[u32]) {
///     total[0] += x[at];
/// }
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// // With `LANEWORK_DEVICE=check`:
/// let mut total = device.zeros(1)?;
/// careless_sum(&mut total, &device.upload(&[1, 2])?).launch(2)?;
/// assert!(matches!(total.to_vec(), Err(Error::Race(race)) if race.memory == "total"));
/// # Ok::<(), lanework_client::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Race {
    /// The kernel's name.
    pub kernel: String,
    /// The name of the parameter or of the shared array.
    pub memory: String,
    /// The element's index along each axis, as the kernel sees it.
    pub index: Vec<u64>,
    /// The way from the element to the number that is meant, such as `.position[2]`. It is empty if the element is one.
    pub field: String,
    /// Where the element and the items are.
    pub scope: RaceScope,
    /// What the two items did, in the order in which the runtime ran them.
    pub touches: [Touch; 2],
}

/// Where the element and the items of a [`Race`] are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RaceScope {
    /// In shared memory, and so in one group.
    Shared,
    /// In a buffer, and in one group.
    WithinGroup,
    /// In a buffer, and in two groups.
    BetweenGroups,
}

/// What an item did to an element.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Touch {
    /// How it touched the element.
    pub kind: TouchKind,
    /// The item's index along each axis of the range.
    pub item: Vec<u64>,
    /// The place in the source.
    pub location: Location,
}

/// How an item touched an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TouchKind {
    /// A plain load.
    Read,
    /// A plain store.
    Write,
    /// An atomic load.
    AtomicRead,
    /// Any other atomic operation.
    AtomicWrite,
}

/// A read of an element of an [`unwritten`](crate::Zeros::unwritten) buffer, or of a copy of one, before anything
/// gave it a value.
///
/// ```text
/// kernel `blur` read `pixels[3, 0]`, which was never written, at src/blur.rs:14:17
///   item [2, 0]: write the element first, or make the buffer with `zeros`
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UnwrittenRead {
    /// An item read it.
    #[non_exhaustive]
    InKernel {
        /// The kernel's name.
        kernel: String,
        /// The parameter's name.
        memory: String,
        /// The element's index along each axis, as the kernel sees it.
        index: Vec<u64>,
        /// As in [`Race::field`].
        field: String,
        /// The read.
        touch: Touch,
    },
    /// The host read it.
    #[non_exhaustive]
    OnHost {
        /// The element's place in its allocation, whichever view it was read through.
        offset: usize,
        /// As in [`Race::field`].
        field: String,
    },
}

/// The first operation of a launch to make a NaN out of numbers.
///
/// ```text
/// kernel `norm` made a NaN at src/norm.rs:6:25
///   item [7]: `sqrt` of -0.25
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NanOrigin {
    /// The kernel's name.
    pub kernel: String,
    /// The place in the source.
    pub location: Location,
    /// The item's index along each axis of the range.
    pub item: Vec<u64>,
    /// The operation's name in the IR.
    pub operation: String,
    /// The numbers that it took, none of which is a NaN. Those of a whole subgroup or group are left out.
    pub operands: Vec<Const>,
}

/// The errors that a checking runtime makes.
#[doc(hidden)]
impl Error {
    pub fn race(
        kernel: &str,
        memory: &str,
        index: Vec<u64>,
        field: String,
        scope: RaceScope,
        touches: [Touch; 2],
    ) -> Self {
        Self::Race(Box::new(Race {
            kernel: kernel.into(),
            memory: memory.into(),
            index,
            field,
            scope,
            touches,
        }))
    }

    pub fn unwritten_read(
        kernel: &str,
        memory: &str,
        index: Vec<u64>,
        field: String,
        touch: Touch,
    ) -> Self {
        Self::Unwritten(Box::new(UnwrittenRead::InKernel {
            kernel: kernel.into(),
            memory: memory.into(),
            index,
            field,
            touch,
        }))
    }

    pub fn nan(
        kernel: &str,
        location: Location,
        item: &[u64],
        operation: &str,
        operands: Vec<Const>,
    ) -> Self {
        Self::Nan(Box::new(NanOrigin {
            kernel: kernel.into(),
            location,
            item: item.into(),
            operation: operation.into(),
            operands,
        }))
    }
}

impl Touch {
    #[doc(hidden)]
    pub fn new(kind: TouchKind, item: &[u64], location: Location) -> Self {
        Self {
            kind,
            item: item.into(),
            location,
        }
    }
}

impl fmt::Display for Race {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            kernel,
            memory,
            index,
            field,
            scope,
            touches: [first, second],
        } = self;
        let space = match scope {
            RaceScope::Shared => "shared ",
            RaceScope::WithinGroup | RaceScope::BetweenGroups => "",
        };
        let remedy = match scope {
            RaceScope::Shared => "put a barrier between the two, or use atomics",
            RaceScope::WithinGroup => {
                "write to another buffer or element, use atomics, or put a barrier between the two"
            }
            RaceScope::BetweenGroups => {
                "no barrier orders two groups: use atomics, another buffer or another launch"
            }
        };
        write!(
            f,
            "kernel `{kernel}` has a race on {space}`{memory}{index:?}{field}`\n  {first}\n  {second}\n  {remedy}"
        )
    }
}

impl fmt::Display for Touch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let deed = match self.kind {
            TouchKind::Read => "read it",
            TouchKind::Write => "wrote it",
            TouchKind::AtomicRead => "read it atomically",
            TouchKind::AtomicWrite => "updated it atomically",
        };
        write!(f, "item {:?} {deed} at {}", self.item, self.location)
    }
}

impl fmt::Display for UnwrittenRead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InKernel {
                kernel,
                memory,
                index,
                field,
                touch: Touch { item, location, .. },
            } => write!(
                f,
                "kernel `{kernel}` read `{memory}{index:?}{field}`, which was never written, at {location}\n  item {item:?}: "
            ),
            Self::OnHost { offset, field } => write!(
                f,
                "the host read `[{offset}]{field}` of an allocation, which was never written\n  "
            ),
        }?;
        f.write_str("write the element first, or make the buffer with `zeros`")
    }
}

impl fmt::Display for NanOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            kernel,
            location,
            item,
            operation,
            operands,
        } = self;
        write!(
            f,
            "kernel `{kernel}` made a NaN at {location}\n  item {item:?}: `{operation}`"
        )?;
        for (place, operand) in operands.iter().enumerate() {
            let before = match place {
                0 => " of",
                _ if place + 1 == operands.len() => " and",
                _ => ",",
            };
            write!(f, "{before} {operand}")?;
        }
        Ok(())
    }
}
