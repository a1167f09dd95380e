//! Searches in sorted elements.

use lanework_client::{Error, Result};
use lanework_lang::prelude::*;

use crate::kind::widened;
use crate::lazy::Stub;
use crate::lines::{check_countable, typed};
use crate::monoid::Number;
use crate::{Array, Dynamic, Kind, Operand};

/// Where a value goes among the elements that equal it.
#[derive(Clone, Copy, Debug, Data, PartialEq, Eq)]
pub enum Side {
    /// Before them.
    Left,
    /// After them.
    Right,
}

impl<T: Kind> Array<T> {
    /// For each value, the index at which to insert it into this array, which has one axis and is in ascending order with its
    /// NaNs last: NumPy's `searchsorted`.
    pub fn search_sorted(&self, values: impl Operand<T>, side: Side) -> Result<Array<u32>> {
        let this = self.dynamic();
        this.searched(&values.beside(this), side)
            .map(Array::retyped)
    }
}

impl Array<Dynamic> {
    fn searched(&self, values: &Self, side: Side) -> Result<Self> {
        const NAME: &str = "search_sorted";
        self.check_alike(NAME, values)?;
        if self.rank()? != 1 {
            let rule = "the sorted array must have one axis";
            return Err(Error::shapes(NAME, self.shape()?, values.shape()?, rule));
        }
        check_countable(NAME, self.len()?)?;
        let wide = widened(self.element()?);
        let (table, values) = (self.cast_to(wide), values.cast_to(wide));
        let table = table.node()?.flat()?;
        for_wide!(wide, T => {
            Self::call(search::<T>(&mut Stub, &Stub, &typed(table)?, side), &[&values])
        })
    }
}

#[kernel]
fn search<T: Number>(at: Item, result: &mut [u32], x: &[T], sorted: &[T], #[comptime] side: Side) {
    result[at] = insertion_point(sorted, x[at], side);
}

/// Takes as many steps for each value, so that neighbouring items stay together.
#[device]
pub(crate) fn insertion_point<T: Number>(sorted: &[T], value: T, side: Side) -> u32 {
    let precedes = |a: T, b: T| !a.is_missing() & (b.is_missing() | (a < b));
    let (mut first, mut choices) = (0, sorted.len() as u32);
    // The answer is from `first` to `first + choices`.
    while choices > 0 {
        let half = choices - choices / 2;
        let element = sorted[(first + half - 1) as usize];
        let is_beyond = match side {
            Side::Left => precedes(element, value),
            Side::Right => !precedes(value, element),
        };
        first += if is_beyond { half } else { 0 };
        choices /= 2;
    }
    first
}
