//! Elements that are put at their indices.

use lanework_client::{Error, RawBuffer, Result};
use lanework_ir::Scalar;
use lanework_lang::prelude::*;

use crate::gather::{Negative, paired};
use crate::kind::{unfit, widened};
use crate::lines::{Lines, check_countable, is_cpu, typed};
use crate::monoid::Number;
use crate::sort::order_of_indices;
use crate::{Array, Axis, Dynamic, Kind, Operand};

/// A GPU sorts the indices first, unless there are so many lines or so few indices in each.
const MANY_LINES: usize = 4096;
const FEW_INDICES: usize = 256;

/// What [`Array::scatter_with`] makes of an element and a value for it.
#[derive(Clone, Copy, Data, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update {
    /// The value.
    Replace,
    /// Their sum.
    Add,
    /// Their product.
    Multiply,
    /// The lesser, or NaN if either is. Of `bool`s, whether both hold.
    Minimum,
    /// The greater, or NaN if either is. Of `bool`s, whether either holds.
    Maximum,
}

/// The inverses of [`Array::gather`], whose rules hold for the indices. The values broadcast to the shape that it would give.
impl<T: Kind> Array<T> {
    /// A copy with values at the indices along an axis. Where an index is repeated, the last value stays.
    pub fn scatter<I: Kind>(
        &self,
        axis: impl Axis,
        indices: &Array<I>,
        values: impl Operand<T>,
    ) -> Result<Self> {
        (self.clone()).scatter_with(axis, indices, values, Update::Replace)
    }

    /// A copy with values added at the indices along an axis. Those for one element are added in their order, so the result is the
    /// same in each run. Integers wrap, and 16-bit floats are summed as `f32`.
    ///
    /// ```
    /// # mod lanework { pub use lanework_array as array; }
    /// use lanework::array::Array;
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let totals = Array::upload(&device, 3, &[10, 20, 30])?;
    /// let indices = Array::upload(&device, 3, &[2_u32, 0, 2])?;
    /// let values = Array::upload(&device, 3, &[1, 2, 3])?;
    /// assert_eq!(totals.scatter_add(0, &indices, &values)?.to_vec()?, [12, 20, 34]);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn scatter_add<I: Kind>(
        &self,
        axis: impl Axis,
        indices: &Array<I>,
        values: impl Operand<T>,
    ) -> Result<Self> {
        (self.clone()).scatter_with(axis, indices, values, Update::Add)
    }

    /// The array with each value worked into the element at its index, in their order. Elements of 32 or 64 bits are copied only
    /// if another array shares them.
    pub fn scatter_with<I: Kind>(
        self,
        axis: impl Axis,
        indices: &Array<I>,
        values: impl Operand<T>,
        update: Update,
    ) -> Result<Self> {
        let values = values.beside(self.dynamic());
        (self.into_dynamic())
            .scattered(axis.number(), indices.dynamic(), &values, update)
            .map(Array::retyped)
    }
}

impl Array<Dynamic> {
    fn scattered(self, axis: isize, indices: &Self, values: &Self, update: Update) -> Result<Self> {
        let name = match update {
            Update::Add => "scatter_add",
            _ => "scatter",
        };
        self.check_alike(name, values)?;
        let (own, element) = (self.shape()?.to_vec(), self.element()?);
        let lines = Lines::new(name, &own, axis)?;
        if element == Scalar::Bool && matches!(update, Update::Add | Update::Multiply) {
            return Err(unfit(name, element));
        }
        let shape = paired(name, lines, indices.shape()?)?;
        let (from, wide) = (Lines::along(&shape, lines.axis), widened(element));
        if from.shape_with(&[lines.length]) != lines.shape {
            let rule = "the other axes of the indices must broadcast to the array's";
            return Err(Error::shapes(name, lines.shape, indices.shape()?, rule));
        }
        check_countable(name, from.length)?;
        crate::views::check_broadcast(name, values.shape()?, &shape)?;
        let places = self.places(name, indices, lines.length, Negative::IsFromEnd)?;
        if shape.contains(&0) {
            return Ok(self);
        }
        let spread = |array: &Self| array.broadcast(&shape)?.reshape(from.dims());
        let places = match places.len()? == from.length {
            true => places.reshape([1, from.length, 1])?,
            false => spread(&places)?,
        };
        let values = spread(&values.cast_to(wide))?;
        let result = self.cast_to(wide);
        drop(self);
        let result = result.into_raw()?;
        put(&result.reshape(&lines.dims())?, &places, &values, update)?;
        Ok(Self::of(result).cast_to(element))
    }
}

/// Each has its lines along the middle of three axes. The places have one line for all, or one for each.
fn put(
    target: &RawBuffer,
    places: &Array<Dynamic>,
    values: &Array<Dynamic>,
    update: Update,
) -> Result<()> {
    let [outer, count, inner] = Lines::along(values.shape()?, 1).dims();
    let is_cpu = is_cpu(target.device());
    if !is_cpu && outer * inner < MANY_LINES && count > FEW_INDICES {
        let across = places.transpose()?;
        let order = order_of_indices(&across, target.shape()[1])?;
        let places = across.gather(2, &order)?.broadcast([outer, inner, count])?;
        let values = values.transpose()?.gather(2, &order)?;
        let (target, places) = (target.permute(&[0, 2, 1])?, typed(places.raw()?)?);
        return for_wide!(target.element(), T => {
            let (mut target, values) = (typed::<T, 3>(&target)?, typed(values.raw()?)?);
            put_runs(&mut target, &places, &values, update).launch(places.shape())
        });
    }
    let group = match inner {
        16.. => [1, 64],
        _ if is_cpu => [1, 1],
        _ => [64, 1],
    };
    let (has_one_line, places) = (places.len()? == count, typed(places.raw()?)?);
    for_wide!(target.element(), T => {
        let (mut target, values) = (typed::<T, 3>(target)?, typed(values.raw()?)?);
        put_lines(&mut target, &places, &values, has_one_line, update)
            .group(group)
            .launch([outer, inner])
    })
}

#[device]
fn updated<T: Number>(element: T, value: T, update: Update) -> T {
    match update {
        Update::Replace => value,
        Update::Add => element + value,
        Update::Multiply => element * value,
        Update::Minimum => element.lesser(value),
        Update::Maximum => element.greater(value),
    }
}

/// An item for each line along the middle axis. If the places have only one, neighbouring items touch neighbouring elements.
#[kernel]
fn put_lines<T: Number>(
    at: Item<2>,
    result: &mut View<T, 3>,
    places: &View<u32, 3>,
    values: &View<T, 3>,
    #[comptime] has_one_line: bool,
    #[comptime] update: Update,
) {
    // By way of its group, or a CPU would join groups of one item into vectors that are nearly empty.
    let index = |axis: usize| at.group()[axis] * at.group_size()[axis] + at.local()[axis];
    let (outer, inner) = (index(0), index(1));
    let (a, b) = if has_one_line { (0, 0) } else { (outer, inner) };
    for k in 0..places.shape()[1] {
        let (place, value) = (places[[a, k, b]] as usize, values[[outer, k, inner]]);
        let element = &mut result[[outer, place, inner]];
        *element = updated(*element, value, update);
    }
}

/// An item for each place, which are sorted along the last axis. Of each run of equal ones, one item does the work.
#[kernel(group = [1, 1, 64])]
fn put_runs<T: Number>(
    at: Item<3>,
    result: &mut View<T, 3>,
    places: &View<u32, 3>,
    values: &View<T, 3>,
    #[comptime] update: Update,
) {
    let ([a, b, own], place) = (at.index(), places[at]);
    let to = [a, b, place as usize];
    if update == Update::Replace {
        if own + 1 == places.shape()[2] || places[[a, b, own + 1]] != place {
            result[to] = values[at];
        }
    } else if own == 0 || places[[a, b, own.max(1) - 1]] != place {
        let mut element = result[to];
        for k in own..places.shape()[2] {
            if places[[a, b, k]] != place {
                break;
            }
            element = updated(element, values[[a, b, k]], update);
        }
        result[to] = element;
    }
}
