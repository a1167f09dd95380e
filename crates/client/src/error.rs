//! What can go wrong.

mod make;

use std::fmt;
use std::path::{Path, PathBuf};

use lanework_ir::{MAX_EXTENT, Scalar, VerifyError};

use crate::{Fault, NanOrigin, Race, UnwrittenRead};

/// The result of anything that Lanework does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and on a second line what to do about it. `Debug` prints the same text, so that an error
/// returned from `main` reads well.
///
/// ```
/// # mod lanework { pub use lanework_client::*; }
/// use lanework::Error;
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let error = device.upload(&[1, 2, 3])?.read(2..5).unwrap_err();
/// assert!(matches!(error, Error::OutOfRange { len: 3, .. }));
/// # Ok::<(), lanework_client::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message shows what its fields are")]
pub enum Error {
    /// An item of a kernel faulted.
    #[error(transparent)]
    Fault(Fault),

    /// The checker found a data race.
    #[error("{0}")]
    Race(Box<Race>),

    /// The checker found a read of an element that was never written.
    #[error("{0}")]
    Unwritten(Box<UnwrittenRead>),

    /// The checker was asked to stop at the first NaN, and an operation made one.
    #[error("{0}")]
    Nan(Box<NanOrigin>),

    /// A launch has too many arguments or too few.
    #[error(
        "kernel `{kernel}` takes {expected} arguments, but was given {found}\n  pass one for each parameter, in order"
    )]
    #[non_exhaustive]
    ArgumentCount {
        kernel: String,
        expected: usize,
        found: usize,
    },

    /// A kernel takes more buffers than the device can bind.
    #[error(
        "kernel `{kernel}` takes {found} buffers, but the device allows {limit}\n  split the kernel, or keep several arrays in one buffer"
    )]
    #[non_exhaustive]
    TooManyBuffers {
        kernel: String,
        found: usize,
        limit: u32,
    },

    /// A scalar was given for a buffer, or a buffer for a scalar.
    #[error(
        "{what} must be a {expected}, but is a {found}\n  pass the arguments in the order of the parameters"
    )]
    #[non_exhaustive]
    WrongKind {
        what: String,
        expected: &'static str,
        found: &'static str,
    },

    /// A scalar, or the elements of a buffer, have another type than was needed.
    #[error(
        "{what} must hold `{expected}`, but holds `{found}`\n  convert it first: nothing is converted unasked"
    )]
    #[non_exhaustive]
    WrongElement {
        what: String,
        expected: Scalar,
        found: Scalar,
    },

    /// A buffer, a range or a group has another number of axes than was needed.
    #[error(
        "{what} must have rank {expected}, but has rank {found}\n  `reshape` a buffer to fit; a range or a group has one length for each axis"
    )]
    #[non_exhaustive]
    WrongRank {
        what: String,
        expected: usize,
        found: usize,
    },

    /// A buffer has another shape than was needed.
    #[error(
        "{what} must have shape {expected:?}, but has shape {found:?}\n  slice or reshape one to fit the other"
    )]
    #[non_exhaustive]
    WrongShape {
        what: String,
        expected: Vec<usize>,
        found: Vec<usize>,
    },

    /// Data does not fill a buffer exactly.
    #[error(
        "the buffer holds {expected} {unit}, but was given {found}\n  give exactly as many, or use a slice of the buffer"
    )]
    #[non_exhaustive]
    WrongLength {
        expected: usize,
        found: usize,
        unit: &'static str,
    },

    /// A part of a buffer was asked for that it does not have.
    #[error(
        "the range {start}..{end} does not lie within the buffer's {len} elements\n  count elements in row-major order, from 0"
    )]
    #[non_exhaustive]
    OutOfRange {
        start: usize,
        end: usize,
        len: usize,
    },

    /// A buffer belongs to another device.
    #[error(
        "{what} is on another device (`{found}`) than the one in use (`{expected}`)\n  make all the buffers with one `Device` or its clones"
    )]
    #[non_exhaustive]
    WrongDevice {
        what: String,
        expected: String,
        found: String,
    },

    /// Nothing tells a launch its device.
    #[error(
        "kernel `{kernel}` has no buffer to take its device from\n  name one with `.on(&device)`"
    )]
    #[non_exhaustive]
    NoDevice { kernel: String },

    /// Nothing tells a launch its range.
    #[error(
        "kernel `{kernel}` has no `&mut` buffer to take its range from, and atomics give none\n  give the range with `launch(range)`"
    )]
    #[non_exhaustive]
    NoOutput { kernel: String },

    /// A view with gaps, or in another order, was given where a slice was needed.
    #[error(
        "{what} must be contiguous, but has shape {shape:?} and strides {strides:?}\n  copy it to a new buffer, or take a `View` in the kernel"
    )]
    #[non_exhaustive]
    NotContiguous {
        what: String,
        shape: Vec<usize>,
        strides: Vec<isize>,
    },

    /// A buffer that the kernel may write was passed for reading.
    #[error("{what} is written, but was passed as `&`\n  pass it as `&mut`")]
    #[non_exhaustive]
    NotWritable { what: String },

    /// A buffer that is written shares its allocation with another in use.
    #[error(
        "{written} is written, but shares its allocation with {other}\n  copy one of them to a buffer of its own"
    )]
    #[non_exhaustive]
    Aliased { written: String, other: String },

    /// A view that is written may show one element at two places.
    #[error(
        "{what} is written, but may overlap itself, with shape {shape:?} and strides {strides:?}\n  write to a view that shows each element once"
    )]
    #[non_exhaustive]
    OverlapsItself {
        what: String,
        shape: Vec<usize>,
        strides: Vec<isize>,
    },

    /// The shapes of two arrays do not fit an operation.
    #[error("`{operation}` cannot take the shapes {left:?} and {right:?}\n  {rule}")]
    #[non_exhaustive]
    Shapes {
        operation: String,
        left: Vec<usize>,
        right: Vec<usize>,
        rule: String,
    },

    /// An operation on arrays was given something else that it cannot take.
    #[error("{what}: {reason}\n  {remedy}")]
    #[non_exhaustive]
    Operation {
        what: String,
        reason: String,
        remedy: String,
    },

    /// A view was asked for that the buffer cannot give.
    #[error("a buffer of shape {shape:?} has no such view\n  {reason}")]
    #[non_exhaustive]
    InvalidView { shape: Vec<usize>, reason: String },

    /// A group has no items.
    #[error(
        "kernel `{kernel}` was given the empty group {group:?}\n  give each axis at least one item"
    )]
    #[non_exhaustive]
    EmptyGroup { kernel: String, group: Vec<u32> },

    /// A group has more items than the device allows.
    #[error(
        "kernel `{kernel}` has groups of {group:?}, but the device allows {limit} items in a group\n  use a smaller group"
    )]
    #[non_exhaustive]
    GroupTooLarge {
        kernel: String,
        group: Vec<u32>,
        limit: u32,
    },

    /// A launch names another group shape than its kernel fixes.
    #[error(
        "kernel `{kernel}` is written for groups of {expected:?}, but was given {found:?}\n  leave out `.group(..)`"
    )]
    #[non_exhaustive]
    WrongGroup {
        kernel: String,
        expected: Vec<u32>,
        found: Vec<u32>,
    },

    /// A kernel whose items cooperate was launched over a range that ends within a group.
    #[error(
        "kernel `{kernel}` has a barrier, shared memory or an operation of a group or subgroup, but its range {range:?} is no multiple of its group {group:?}\n  use `launch_groups`, and test the index in the kernel"
    )]
    #[non_exhaustive]
    PartialGroup {
        kernel: String,
        range: Vec<usize>,
        group: Vec<u32>,
    },

    /// A range has more than [`MAX_EXTENT`] items.
    #[error(
        "kernel `{kernel}` was launched over {range:?}, but a launch has at most {MAX_EXTENT} items\n  split the launch, or loop in the kernel"
    )]
    #[non_exhaustive]
    RangeTooLarge { kernel: String, range: Vec<u128> },

    /// A kernel declares more shared memory than the device has.
    #[error(
        "kernel `{kernel}` needs {bytes} bytes of shared memory, but the device allows {limit}\n  use smaller shared arrays"
    )]
    #[non_exhaustive]
    SharedTooLarge {
        kernel: String,
        bytes: u64,
        limit: u64,
    },

    /// A launch does not give the length of a shared array that is sized at launch.
    #[error(
        "kernel `{kernel}` has the shared array `{name}`, which is sized at launch, but was given no length for it\n  add `.shared_len({name:?}, length)`"
    )]
    #[non_exhaustive]
    NoSharedLength { kernel: String, name: String },

    /// A launch gives a length that no shared array takes.
    #[error(
        "kernel `{kernel}` has no shared array `{name}` that is sized at launch\n  {}",
        if .known.is_empty() { "leave out `.shared_len(..)`".into() } else { format!("use one of: {}", .known.join(", ")) }
    )]
    #[non_exhaustive]
    UnknownSharedLength {
        kernel: String,
        name: String,
        known: Vec<String>,
    },

    /// A kernel's own arrays and values take more than the device has.
    #[error(
        "kernel `{kernel}` needs {bytes} bytes of private memory, but the device allows {limit}\n  use smaller arrays, or keep them in a buffer"
    )]
    #[non_exhaustive]
    PrivateTooLarge {
        kernel: String,
        bytes: u64,
        limit: u64,
    },

    /// The axes of a shape span more than [`MAX_EXTENT`] elements.
    #[error("the shape {shape:?} spans more than {MAX_EXTENT} elements\n  use shorter axes")]
    #[non_exhaustive]
    ShapeTooLarge { shape: Vec<usize> },

    /// A buffer is larger than any that the device can hold.
    #[error(
        "a buffer of `{element}` with shape {shape:?} is too large: the limit is {limit} bytes\n  work on the data in parts"
    )]
    #[non_exhaustive]
    AllocationTooLarge {
        element: Scalar,
        shape: Vec<usize>,
        limit: u64,
    },

    /// Too little memory is left.
    #[error(
        "out of memory: there is no room for {bytes} more bytes{}\n  drop the buffers that are no longer needed, or work on the data in parts",
        optional(" (", .cause, ")")
    )]
    #[non_exhaustive]
    OutOfMemory { bytes: u64, cause: Option<String> },

    /// The device lacks a type or a feature.
    #[error("{device} does not support {what}\n  {remedy}")]
    #[non_exhaustive]
    Unsupported {
        device: String,
        what: String,
        remedy: String,
    },

    /// A kernel breaks a rule of the IR.
    #[error(transparent)]
    Invalid(#[from] VerifyError),

    /// A kernel does something that Lanework does not allow.
    #[error("kernel `{kernel}` is refused: {reason}")]
    #[non_exhaustive]
    Refused { kernel: String, reason: String },

    /// A runtime failed to compile a valid kernel.
    #[error(
        "`{runtime}` could not compile kernel `{kernel}`: {reason}\n  this is a bug in the runtime; try another with LANEWORK_DEVICE"
    )]
    #[non_exhaustive]
    Compile {
        runtime: String,
        kernel: String,
        reason: String,
    },

    /// A runtime cannot run here.
    #[error("the `{runtime}` runtime is not available: {reason}\n  {remedy}")]
    #[non_exhaustive]
    Unavailable {
        runtime: String,
        reason: String,
        remedy: String,
    },

    /// No device has this name.
    #[error("there is no device named {name:?}\n  use one of: {}", .valid.join(", "))]
    #[non_exhaustive]
    UnknownDevice {
        name: String,
        valid: &'static [&'static str],
    },

    /// An environment variable or an option has a value that means nothing.
    #[error("{name} cannot be {value:?}\n  {remedy}")]
    #[non_exhaustive]
    Setting {
        name: String,
        value: String,
        remedy: String,
    },

    /// A file cannot be read or written, or does not hold what it should. Bytes that were given in its place have no path.
    #[error(
        "{}{}: {reason}\n  {remedy}",
        .path.as_deref().unwrap_or(Path::new("the file in memory")).display(),
        optional(":", .line, "")
    )]
    #[non_exhaustive]
    File {
        path: Option<PathBuf>,
        line: Option<usize>,
        reason: String,
        remedy: String,
    },

    /// The device stopped working.
    #[error("the device was lost: {reason}\n  make a new device, and its buffers again")]
    #[non_exhaustive]
    DeviceLost { reason: String },
}

/// A part of a message that may be absent.
fn optional(before: &str, part: &Option<impl fmt::Display>, after: &str) -> String {
    part.as_ref()
        .map_or_else(String::new, |part| format!("{before}{part}{after}"))
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
