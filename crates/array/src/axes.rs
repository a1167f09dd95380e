//! The ways to give shapes and axes, and the rule of broadcasting.

use std::ops::RangeFull;

use lanework_client::{Error, Result};
use lanework_ir::{MAX_EXTENT, MAX_MEMORY_RANK};

/// A shape: an array, a slice or a `Vec` of lengths, or one `usize`. `[]` is the shape of a single number.
pub trait Dims {
    /// The length of each axis.
    fn dims(&self) -> &[usize];
}

impl Dims for usize {
    fn dims(&self) -> &[usize] {
        std::slice::from_ref(self)
    }
}

impl<const N: usize> Dims for [usize; N] {
    fn dims(&self) -> &[usize] {
        self
    }
}

impl Dims for [usize] {
    fn dims(&self) -> &[usize] {
        self
    }
}

impl Dims for Vec<usize> {
    fn dims(&self) -> &[usize] {
        self
    }
}

impl<D: Dims + ?Sized> Dims for &D {
    fn dims(&self) -> &[usize] {
        D::dims(self)
    }
}

/// Keeps others from implementing the traits for axes, whose methods may change.
pub trait Sealed {}

impl<A, const N: usize> Sealed for [A; N] {}
impl<A> Sealed for &[A] {}
impl<A> Sealed for Keep<A> {}
impl Sealed for RangeFull {}

/// The number of an axis. A negative one counts from the end, so −1 is the last.
pub trait Axis: Copy + Sealed {
    /// The number.
    #[doc(hidden)]
    fn number(self) -> isize;
}

/// The axes of a reduction: an [`Axis`], an array or a slice of them, or `..` for all. [`Keep`] may wrap any of these.
pub trait Axes: Sealed {
    /// The number of each, in an array of this rank.
    #[doc(hidden)]
    fn numbers(&self, rank: usize) -> Vec<isize>;

    /// Whether they stay in the result.
    #[doc(hidden)]
    fn are_kept(&self) -> bool {
        false
    }
}

/// Axes that a reduction leaves in its result with a length of 1, so that it broadcasts against the input.
#[derive(Clone, Copy, Debug)]
pub struct Keep<A>(pub A);

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Sealed for $number {}

        impl Axis for $number {
            fn number(self) -> isize {
                isize::try_from(self).unwrap_or(isize::MAX)
            }
        }

        impl Axes for $number {
            fn numbers(&self, _: usize) -> Vec<isize> {
                vec![self.number()]
            }
        }
    )*};
}

numbers!(i32, isize, usize);

impl<A: Axis, const N: usize> Axes for [A; N] {
    fn numbers(&self, rank: usize) -> Vec<isize> {
        (&self[..]).numbers(rank)
    }
}

impl<A: Axis> Axes for &[A] {
    fn numbers(&self, _: usize) -> Vec<isize> {
        self.iter().map(|axis| axis.number()).collect()
    }
}

impl Axes for RangeFull {
    fn numbers(&self, rank: usize) -> Vec<isize> {
        (0..rank as isize).collect()
    }
}

impl<A: Axes> Axes for Keep<A> {
    fn numbers(&self, rank: usize) -> Vec<isize> {
        self.0.numbers(rank)
    }

    fn are_kept(&self) -> bool {
        true
    }
}

/// The place of an axis in a shape.
pub(crate) fn axis_of(operation: &str, shape: &[usize], axis: impl Axis) -> Result<usize> {
    let (number, rank) = (axis.number(), shape.len() as isize);
    if (-rank..rank).contains(&number) {
        return Ok(number.rem_euclid(rank) as usize);
    }
    Err(Error::operation(
        format!("`{operation}`"),
        format!("the shape {shape:?} has no axis {number}"),
        "count axes from 0, or from −1 at the end",
    ))
}

/// The places of axes, each of which must be named only once.
pub(crate) fn axes_of(operation: &str, shape: &[usize], axes: &dyn Axes) -> Result<Vec<usize>> {
    let mut places = Vec::new();
    for number in axes.numbers(shape.len()) {
        let place = axis_of(operation, shape, number)?;
        if places.contains(&place) {
            let reason = format!("axis {place} of the shape {shape:?} is named twice");
            return Err(Error::operation(
                format!("`{operation}`"),
                reason,
                "name it once",
            ));
        }
        places.push(place);
    }
    Ok(places)
}

/// The number of elements of a shape that an array can have.
pub(crate) fn count(shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_MEMORY_RANK {
        let reason = format!("it has more than {MAX_MEMORY_RANK} axes");
        return Err(Error::operation(
            format!("the shape {shape:?}"),
            reason,
            "join some",
        ));
    }
    let mut lengths = shape.iter().map(|&length| length.max(1) as u64);
    match lengths.try_fold(1, u64::checked_mul) {
        Some(..=MAX_EXTENT) => Ok(shape.iter().product()),
        _ => Err(Error::shape_too_large(shape)),
    }
}

/// The shape that two shapes broadcast to, by NumPy's rule.
pub(crate) fn broadcast(operation: &str, left: &[usize], right: &[usize]) -> Result<Vec<usize>> {
    let from_end = |shape: &[usize], back| shape.iter().rev().nth(back).copied().unwrap_or(1);
    let length = |back| match (from_end(left, back), from_end(right, back)) {
        (1, length) | (length, 1) => Some(length),
        (a, b) => (a == b).then_some(a),
    };
    let shape: Option<_> = (0..left.len().max(right.len())).rev().map(length).collect();
    let rule = "from the last axis on, each pair of lengths must be equal, or one of them 1";
    shape.ok_or_else(|| Error::shapes(operation, left, right, rule))
}
