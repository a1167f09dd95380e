//! The elements that a mask picks.

use lanework_client::{Error, Result};
use lanework_lang::prelude::*;

use crate::lines::check_countable;
use crate::{Array, Kind};

impl<T: Kind> Array<T> {
    /// The elements where a mask holds, in row-major order: NumPy's `array[mask]`. The mask has the shape of the first axes, and one
    /// axis takes their place. This waits for the device, to learn that axis's length.
    pub fn filter(&self, mask: &Array<bool>) -> Result<Self> {
        const NAME: &str = "filter";
        self.node()?.check_device(NAME, mask.node()?)?;
        let Some(rest) = self.shape()?.strip_prefix(mask.shape()?) else {
            let rule = "the mask must have the shape of the array's first axes";
            return Err(Error::shapes(NAME, self.shape()?, mask.shape()?, rule));
        };
        check_countable(NAME, mask.size()?)?;
        self.reshape([&[mask.size()?], rest].concat())?
            .take(0, &places_of(mask)?)
    }
}

/// The indices in row-major order at which a mask holds.
fn places_of(mask: &Array<bool>) -> Result<Array<u32>> {
    let (device, size) = (mask.device()?, mask.size()?);
    if size == 0 {
        return Array::zeros(device, 0);
    }
    let through = mask.reshape(size)?.cast::<u32>().cumsum(0)?;
    let mut places = device.unwritten(through.at(0, size - 1)?.item()? as usize)?;
    compact(&mut places, mask, &through).launch(size)?;
    Ok(places.into())
}

#[kernel(group = 256)]
fn compact(at: Item, places: &mut [u32], mask: &[bool], through: &[u32]) {
    if mask[at] {
        places[(through[at] - 1) as usize] = at.index() as u32;
    }
}
