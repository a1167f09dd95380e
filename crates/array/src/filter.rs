//! The elements that a mask picks.

use lanework_client::{Error, Result};
use lanework_lang::prelude::*;

use crate::lines::{Lines, check_countable};
use crate::{Array, Kind};

impl<T: Kind> Array<T> {
    /// The elements where a mask holds, in row-major order: NumPy's `array[mask]`. The mask has the shape of the first axes, and one
    /// axis takes their place. This waits for the device, to learn that axis's length.
    ///
    /// ```
    /// # mod lanework { pub use lanework_array as array; }
    /// use lanework::array::Array;
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let a = Array::upload(&device, 4, &[3, -1, 4, -5])?;
    /// assert_eq!(a.filter(&a.gt(0))?.to_vec()?, [3, 4]);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn filter(&self, mask: &Array<bool>) -> Result<Self> {
        const NAME: &str = "filter";
        self.node()?.check_device(NAME, mask.node()?)?;
        let Some(rest) = self.shape()?.strip_prefix(mask.shape()?) else {
            let rule = "the mask must have the shape of the array's first axes";
            return Err(Error::shapes(NAME, self.shape()?, mask.shape()?, rule));
        };
        let tally = Tally::new(NAME, mask)?;
        self.reshape([&[mask.len()?], rest].concat())?
            .take(0, &tally.places(&tally.total.to_vec()?)?)
    }
}

impl Array<bool> {
    /// The indices of the elements that are `true`, in row-major order, as `[count, rank]`. This waits for the device, to learn the count.
    pub fn argwhere(&self) -> Result<Array<u32>> {
        let tally = Tally::new("argwhere", self)?;
        tally.indices(&tally.total.to_vec()?)
    }

    /// [`Array::argwhere`], without blocking.
    pub fn argwhere_async(&self) -> impl Future<Output = Result<Array<u32>>> + Send + use<> {
        let started = Tally::new("argwhere", self).map(|tally| (tally.total.to_vec_async(), tally));
        async move {
            let (total, tally) = started?;
            tally.indices(&total.await?)
        }
    }
}

/// A mask, and how many of its elements hold up to each.
struct Tally {
    mask: Array<bool>,
    through: Array<u32>,
    /// The last of those counts, if there is any.
    total: Array<u32>,
}

impl Tally {
    fn new(operation: &str, mask: &Array<bool>) -> Result<Self> {
        let size = mask.len()?;
        check_countable(operation, size)?;
        let through = mask.reshape(size)?.cast::<u32>().cumsum(0)?;
        Ok(Self {
            mask: mask.clone(),
            total: through.slice(0, size.saturating_sub(1)..)?,
            through,
        })
    }

    /// The places in row-major order at which the mask holds, once the total has been read.
    fn places(&self, total: &[u32]) -> Result<Array<u32>> {
        let count = total.first().map_or(0, |&count| count as usize);
        let mut places = self.mask.device()?.unwritten(count)?;
        compact(&mut places, &self.mask, &self.through).launch(self.mask.len()?)?;
        Ok(places.into())
    }

    /// Those as an index along each axis.
    fn indices(&self, total: &[u32]) -> Result<Array<u32>> {
        let (device, shape) = (self.mask.device()?, self.mask.shape()?);
        let row = |number: fn(Lines<'_>) -> usize| {
            let numbers = (0..shape.len()).map(|axis| number(Lines::along(shape, axis)) as u32);
            Array::upload(device, shape.len(), &Vec::from_iter(numbers))
        };
        let places = self.places(total)?.unsqueeze(1)?;
        Ok(places / row(|lines| lines.inner)? % row(|lines| lines.length)?)
    }
}

#[kernel(group = 256)]
fn compact(at: Item, places: &mut [u32], mask: &[bool], through: &[u32]) {
    if mask[at] {
        places[(through[at] - 1) as usize] = at.index() as u32;
    }
}
