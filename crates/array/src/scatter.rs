//! Elements that are put at their indices.

use lanework_client::{Error, Result};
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

/// The inverses of [`Array::gather`], whose rules hold for the indices. The values broadcast to the shape that it would give.
impl<T: Kind> Array<T> {
    /// A copy with values at the indices along an axis. Where an index is repeated, the last value stays.
    pub fn scatter<I: Kind>(
        &self,
        axis: impl Axis,
        indices: &Array<I>,
        values: impl Operand<T>,
    ) -> Result<Self> {
        let (this, indices) = (self.dynamic(), indices.dynamic());
        this.scattered(
            "scatter",
            axis.number(),
            indices,
            &values.beside(this),
            false,
        )
        .map(Array::retyped)
    }

    /// A copy with values added at the indices along an axis. Those for one element are added in their order, so the result is the
    /// same in each run. Integers wrap, and 16-bit floats are summed as `f32`.
    pub fn scatter_add<I: Kind>(
        &self,
        axis: impl Axis,
        indices: &Array<I>,
        values: impl Operand<T>,
    ) -> Result<Self> {
        let (this, indices) = (self.dynamic(), indices.dynamic());
        this.scattered(
            "scatter_add",
            axis.number(),
            indices,
            &values.beside(this),
            true,
        )
        .map(Array::retyped)
    }
}

impl Array<Dynamic> {
    fn scattered(
        &self,
        name: &str,
        axis: isize,
        indices: &Self,
        values: &Self,
        adds: bool,
    ) -> Result<Self> {
        self.check_alike(name, values)?;
        let (lines, element) = (Lines::new(name, self.shape()?, axis)?, self.element()?);
        if adds && element == Scalar::Bool {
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
            return Ok(self.clone());
        }
        let spread = |array: &Self| array.broadcast(&shape)?.reshape(from.dims());
        let (mut places, mut values) = (spread(&places)?, spread(&values.cast_to(wide))?);
        let result = self.cast_to(wide).into_raw()?;
        let mut target = result.reshape(&lines.dims())?;
        let sorts = !is_cpu(self.device()?)
            && from.outer * from.inner < MANY_LINES
            && from.length > FEW_INDICES;
        if sorts {
            let (across, along) = (places.transpose()?, values.transpose()?);
            let order = order_of_indices(&across, lines.length)?;
            (places, values) = (across.gather(2, &order)?, along.gather(2, &order)?);
            target = target.permute(&[0, 2, 1])?;
        }
        let places = typed(places.raw()?)?;
        let group = match from.inner {
            16.. => [1, 64],
            _ if is_cpu(self.device()?) => [1, 1],
            _ => [64, 1],
        };
        for_wide!(wide, T => {
            let (mut target, values) = (typed::<T, 3>(&target)?, typed(values.raw()?)?);
            match sorts {
                true => put_runs(&mut target, &places, &values, adds).launch(places.shape()),
                false => put_lines(&mut target, &places, &values, adds)
                    .group(group)
                    .launch([from.outer, from.inner]),
            }
        })?;
        Ok(Self::of(result).cast_to(element))
    }
}

/// An item for each line along the middle axis.
#[kernel]
fn put_lines<T: Number>(
    at: Item<2>,
    result: &mut View<T, 3>,
    places: &View<u32, 3>,
    values: &View<T, 3>,
    #[comptime] adds: bool,
) {
    // By way of its group, or a CPU would join groups of one item into vectors that are nearly empty.
    let index = |axis: usize| at.group()[axis] * at.group_size()[axis] + at.local()[axis];
    let (outer, inner) = (index(0), index(1));
    for k in 0..places.shape()[1] {
        let (place, value) = (
            places[[outer, k, inner]] as usize,
            values[[outer, k, inner]],
        );
        let element = &mut result[[outer, place, inner]];
        *element = if adds { *element + value } else { value };
    }
}

/// An item for each place, which are sorted along the last axis. Of each run of equal ones, one item does the work.
#[kernel(group = [1, 1, 64])]
fn put_runs<T: Number>(
    at: Item<3>,
    result: &mut View<T, 3>,
    places: &View<u32, 3>,
    values: &View<T, 3>,
    #[comptime] adds: bool,
) {
    let ([a, b, own], place) = (at.index(), places[at]);
    let to = [a, b, place as usize];
    if !adds {
        if own + 1 == places.shape()[2] || places[[a, b, own + 1]] != place {
            result[to] = values[at];
        }
    } else if own == 0 || places[[a, b, own.max(1) - 1]] != place {
        let mut sum = result[to];
        for k in own..places.shape()[2] {
            if places[[a, b, k]] != place {
                break;
            }
            sum = sum + values[[a, b, k]];
        }
        result[to] = sum;
    }
}
