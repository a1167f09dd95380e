//! What an item did wrong.

use std::fmt;
use std::sync::Arc;

use lanework_ir::{Access, CauseData, Location};

/// An index out of bounds, an integer division that has no answer, or a failed assertion.
///
/// ```text
/// kernel `blur` read out of bounds at src/blur.rs:14:17
///   item [0, 511]: index 262144, but `pixels` has 262144 elements
/// ```
///
/// ```
/// # mod lanework { pub use {lanework_client::*, lanework_lang::prelude}; }
/// use lanework::Error;
/// use lanework::prelude::*;
///
/// #[kernel]
/// fn clear(at: Item, x: &mut [f32]) {
///     x[at] = 0.0;
/// }
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let mut x = device.filled(4, 1.0)?;
/// clear(&mut x).launch(5)?; // one item too many
/// let Err(Error::Fault(fault)) = x.to_vec() else { panic!("it must fault") };
/// assert_eq!((fault.kernel(), fault.index(), fault.length()), ("clear", Some(4), Some(4)));
/// # Ok::<(), lanework_client::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Fault(Arc<Report>);

#[derive(PartialEq, Eq)]
struct Report {
    kernel: String,
    location: Location,
    item: Vec<u64>,
    cause: CauseData,
    bounds: Option<(u64, u64)>,
}

impl Fault {
    /// A fault of `item`. The index and the length count only for [`CauseData::OutOfBounds`].
    pub fn new(
        kernel: &str,
        location: Location,
        item: &[u64],
        cause: CauseData,
        index: u64,
        length: u64,
    ) -> Self {
        let bounds = matches!(cause, CauseData::OutOfBounds { .. }).then_some((index, length));
        Self(Arc::new(Report {
            kernel: kernel.into(),
            location,
            item: item.into(),
            cause,
            bounds,
        }))
    }

    /// The kernel's name.
    pub fn kernel(&self) -> &str {
        &self.0.kernel
    }

    /// The place in the source.
    pub fn location(&self) -> &Location {
        &self.0.location
    }

    /// The item's index along each axis of the range.
    pub fn item(&self) -> &[u64] {
        &self.0.item
    }

    /// What the item did.
    pub fn cause(&self) -> &CauseData {
        &self.0.cause
    }

    /// The index, if one was out of bounds.
    pub fn index(&self) -> Option<u64> {
        self.0.bounds.map(|(index, _)| index)
    }

    /// The length, if an index was out of bounds.
    pub fn length(&self) -> Option<u64> {
        self.0.bounds.map(|(_, length)| length)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report {
            kernel,
            location,
            item,
            cause,
            bounds,
        } = &*self.0;
        let deed = match cause {
            CauseData::OutOfBounds {
                access: Access::Read,
                ..
            } => "read out of bounds",
            CauseData::OutOfBounds {
                access: Access::Write,
                ..
            } => "wrote out of bounds",
            CauseData::DivisionByZero => "divided by zero",
            CauseData::DivisionOverflow => "overflowed in a division",
            CauseData::Assertion(_) => "failed an assertion",
            _ => "faulted",
        };
        write!(f, "kernel `{kernel}` {deed} at {location}\n  item {item:?}")?;
        match (cause, bounds) {
            (CauseData::OutOfBounds { name, axis, .. }, Some((index, length))) => {
                let plural = if *length == 1 { "" } else { "s" };
                write!(f, ": index {index}")?;
                // A subtraction has most likely wrapped.
                if index.cast_signed() < 0 {
                    write!(f, " (that is {})", index.cast_signed())?;
                }
                write!(f, ", but `{name}` has {length} element{plural}")?;
                axis.map_or(Ok(()), |axis| write!(f, " along axis {axis}"))
            }
            (CauseData::DivisionByZero, _) => f.write_str(": the divisor is 0"),
            (CauseData::DivisionOverflow, _) => {
                f.write_str(": the least integer was divided by -1")
            }
            (CauseData::Assertion(message), _) if !message.is_empty() => write!(f, ": {message}"),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Fault {}
