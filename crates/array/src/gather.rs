//! Elements that are picked by their indices.

use std::fmt::Display;
use std::iter::zip;

use lanework_client::{Element, Error, RawBuffer, Result};
use lanework_lang::prelude::*;

use crate::axes::{broadcast, count};
use crate::kind::{unfit, widened};
use crate::lazy::{Fused, Stub};
use crate::lines::{Lines, check_countable, typed};
use crate::{Array, Axis, Dims, Dynamic, Kind};

/// With a shorter inner axis, neighbouring items take neighbouring indices.
const SHORT: usize = 16;

/// What a negative index means.
#[derive(Clone, Copy, Data, PartialEq)]
pub(crate) enum Negative {
    IsFromEnd,
    IsOutside,
}

/// Indices may have any integer type, and a negative one counts from the end. One that is out of range is a fault, which the
/// result gives when it is read.
impl<T: Kind> Array<T> {
    /// The slices with these indices along an axis, which the axes of the indices replace: NumPy's `take`.
    ///
    /// ```
    /// # mod lanework { pub use lanework_array as array; }
    /// use lanework::array::Array;
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let a = Array::upload(&device, [3, 2], &[1, 2, 3, 4, 5, 6])?;
    /// let rows = Array::upload(&device, 2, &[-1, 0])?;
    /// assert_eq!(a.take(0, &rows)?.to_vec()?, [5, 6, 1, 2]);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn take<I: Kind>(&self, axis: impl Axis, indices: &Array<I>) -> Result<Self> {
        self.dynamic()
            .taken(axis.number(), indices.dynamic())
            .map(Array::retyped)
    }

    /// From each line along an axis, the elements that the same line of `indices` names: NumPy's `take_along_axis`. Both have
    /// one rank, and their other axes broadcast.
    pub fn gather<I: Kind>(&self, axis: impl Axis, indices: &Array<I>) -> Result<Self> {
        self.dynamic()
            .gathered(axis.number(), indices.dynamic())
            .map(Array::retyped)
    }

    /// The place in row-major order that each line along the last axis names, with an index for each axis of a shape: NumPy's
    /// `ravel_multi_index`.
    pub fn ravel(&self, shape: impl Dims) -> Result<Array<u32>> {
        self.dynamic().ravelled(shape.dims()).map(Array::retyped)
    }
}

impl Array<Dynamic> {
    fn taken(&self, axis: isize, indices: &Self) -> Result<Self> {
        let lines = Lines::new("take", self.shape()?, axis)?;
        let (shape, picks) = (lines.shape_with(indices.shape()?), indices.len()?);
        count(&shape)?;
        let spread = [lines.outer, picks, lines.inner];
        let indices = indices.reshape([picks, 1])?.broadcast(spread)?;
        let places = self.places("take", &indices, lines.length, Negative::IsFromEnd)?;
        self.picked(lines, &places, 1)?.reshape(shape)
    }

    fn gathered(&self, axis: isize, indices: &Self) -> Result<Self> {
        let own = Lines::new("gather", self.shape()?, axis)?;
        let shape = paired("gather", own, indices.shape()?)?;
        let places = self.places(
            "gather",
            &indices.broadcast(&shape)?,
            own.length,
            Negative::IsFromEnd,
        )?;
        let table = self.broadcast(Lines::along(&shape, own.axis).shape_with(&[own.length]))?;
        let lines = Lines::along(table.shape()?, own.axis);
        table.picked(lines, &places, own.axis)?.reshape(shape)
    }

    fn ravelled(&self, shape: &[usize]) -> Result<Self> {
        const NAME: &str = "ravel";
        let own = self.shape()?;
        let Some(lines) = own.strip_suffix(&[shape.len()]) else {
            let rule = "the last axis must have an index for each axis of the second shape";
            return Err(Error::shapes(NAME, own, shape, rule));
        };
        check_countable(NAME, count(shape)?)?;
        let mut flat = Array::<u32>::zeros(self.device()?, lines)?.into_dynamic();
        for (axis, &length) in shape.iter().enumerate() {
            let places = self.places(NAME, &self.at(-1, axis)?, length, Negative::IsFromEnd)?;
            flat = flat * length as u32 + places;
        }
        Ok(flat)
    }

    /// Indices into an axis of this array, as `u32`s from its start. Computing one that is out of range is a fault.
    pub(crate) fn places(
        &self,
        operation: &str,
        indices: &Self,
        length: usize,
        negative: Negative,
    ) -> Result<Self> {
        self.node()?.check_device(operation, indices.node()?)?;
        let element = indices.element()?;
        if !element.is_int() {
            return Err(unfit(operation, element));
        }
        let (wide, result) = (widened(element), &mut Stub);
        let launch =
            for_wide_integer!(wide, I => place::<I>(result, &Stub, length as u32, negative));
        Self::call(launch, &[&indices.cast_to(wide)])
    }

    /// The elements of this array's lines at the places in the lines of another, along that one's `axis`.
    fn picked(&self, lines: Lines<'_>, places: &Self, axis: usize) -> Result<Self> {
        let (element, to) = (self.element()?, Lines::along(places.shape()?, axis));
        let result = self.device()?.unwritten_raw(element, &to.dims())?;
        if result.is_empty() {
            return Ok(Self::of(result));
        }
        let table = self.reshape(lines.dims())?;
        let is_last = to.inner < SHORT && to.length > to.inner;
        let order = if is_last { [0, 2, 1] } else { [0, 1, 2] };
        let (x, table) = (to.fused(places, order)?, table.raw()?.permute(&order)?);
        for_element!(element, T => run::<T>(&result.permute(&order)?, &table, &x, is_last))?;
        Ok(Self::of(result))
    }
}

/// The shape of indices for some lines, once the other axes of both are broadcast.
pub(crate) fn paired(operation: &str, lines: Lines<'_>, indices: &[usize]) -> Result<Vec<usize>> {
    let fits = |(axis, (&a, &b))| axis == lines.axis || a == b || a == 1 || b == 1;
    if indices.len() != lines.shape.len() || !zip(lines.shape, indices).enumerate().all(fits) {
        let rule = "the indices must have the array's rank, and their other axes must broadcast";
        return Err(Error::shapes(operation, lines.shape, indices, rule));
    }
    broadcast(operation, &lines.shape_with(&[1]), indices)
}

fn run<T: Element>(
    result: &RawBuffer,
    table: &RawBuffer,
    x: &Fused<u32, 3>,
    is_last: bool,
) -> Result<()> {
    let (mut result, table) = (typed::<T, 3>(result)?, typed(table)?);
    let group: &[u32] = match x.shape() {
        [.., (48..)] => &[1, 1, 64],
        [_, (4..), _] => &[1, 4, 16],
        _ => &[4, 1, 16],
    };
    x.bind(pick(&mut result, &table, x, is_last))?
        .group(group)
        .launch(&x.shape())
}

/// `x` has places along the table's last axis, or else along its middle one.
#[kernel]
fn pick<T: Element>(
    at: Item<3>,
    result: &mut View<T, 3>,
    table: &View<T, 3>,
    x: &View<u32, 3>,
    #[comptime] is_last: bool,
) {
    let [a, b, c] = at.index();
    let place = x[[a, b, c]] as usize;
    result[at] = table[if is_last {
        [a, b, place]
    } else {
        [a, place, c]
    }];
}

#[kernel]
fn place<I: Position>(
    at: Item,
    result: &mut [u32],
    x: &[I],
    length: u32,
    #[comptime] negative: Negative,
) {
    let index = x[at];
    let (place, is_inside) = index.among(length, negative);
    assert!(
        is_inside,
        "the index {index} is out of range for an axis of length {length}"
    );
    result[at] = place;
}

#[device]
trait Position: Element + Display {
    /// Its distance from the start of an axis, and whether it lies within that.
    fn among(self, length: u32, negative: Negative) -> (u32, bool);
}

macro_rules! positions {
    ($($unsigned:ident $signed:ident),*) => {$(
        #[device]
        impl Position for $unsigned {
            fn among(self, length: u32, _: Negative) -> (u32, bool) {
                (self as u32, self < length as $unsigned)
            }
        }

        #[device]
        impl Position for $signed {
            fn among(self, length: u32, negative: Negative) -> (u32, bool) {
                let start = if self < 0 { length } else { 0 };
                let place = (self as $unsigned).wrapping_add(start as $unsigned);
                let is_allowed = (self >= 0) | (negative == Negative::IsFromEnd);
                (place as u32, is_allowed & (place < length as $unsigned))
            }
        }
    )*};
}

positions!(u32 i32, u64 i64);
