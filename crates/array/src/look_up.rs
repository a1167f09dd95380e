//! Tables that a chain reads.

use lanework_client::{Element, Result};
use lanework_lang::prelude::*;

use crate::lazy::Stub;
use crate::lines::typed;
use crate::{Array, Dynamic, Kind};

impl<T: Kind> Array<T> {
    /// For each place, the element that has it in row-major order. Unlike [`Array::take`] this is an element-wise operation on
    /// the places, so it runs in one kernel with those around it. A place past the end is a fault.
    pub fn look_up(&self, places: &Array<u32>) -> Self {
        Array::or_error(self.dynamic().looked_up(places.dynamic())).retyped()
    }
}

impl Array<Dynamic> {
    fn looked_up(&self, places: &Self) -> Result<Self> {
        self.node()?.check_device("look_up", places.node()?)?;
        let table = self.node()?.flattened()?;
        for_element!(self.element()?, T => {
            Self::call(look_up::<T>(&mut Stub, &Stub, &typed(&table)?), &[places])
        })
    }
}

#[kernel]
fn look_up<T: Element>(at: Item, result: &mut [T], x: &[u32], table: &[T]) {
    result[at] = table[x[at] as usize];
}
