//! Counts of values.

use std::ops::RangeInclusive;

use lanework_client::{Error, Result};
use lanework_lang::prelude::*;

use crate::gather::Negative;
use crate::kind::widened;
use crate::lazy::{Fused, Stub};
use crate::lines::{check_countable, is_cpu};
use crate::monoid::Number;
use crate::search::insertion_point;
use crate::{Array, Dynamic, Kind, Side};

/// The numbers of bins that a group may count in its shared memory. More are counted in the result itself.
const SHARED_BINS: [usize; 3] = [1 << 11, 1 << 14, 1 << 17];

/// The most bins of a histogram, whose edges are listed on the host.
const MAX_BINS: usize = 1 << 26;

/// The items of a group.
const ITEMS: usize = 64;

/// The elements that a group counts for each bin that it has room for, so that adding its counts to the result costs little.
const CPU_LOAD: usize = 16;
const GPU_LOAD: usize = 2;

impl<T: Kind> Array<T> {
    /// The number of elements in each of some equal bins over a range, as NumPy's `histogram` counts them. A bin holds its lower
    /// edge, and the last also its upper one. NaNs and what lies outside the range are not counted.
    ///
    /// ```
    /// # mod lanework { pub use lanework_array as array; }
    /// use lanework::array::Array;
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let a = Array::upload(&device, 4, &[0.1_f32, 0.6, 1.0, 7.0])?;
    /// assert_eq!(a.histogram(2, 0.0..=1.0)?.to_vec()?, [1, 2]);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn histogram(&self, bins: usize, range: RangeInclusive<f64>) -> Result<Array<u32>> {
        histogram(self.dynamic(), bins, range)
    }

    /// How often each of the integers `0..length` occurs. Any other element is a fault.
    pub fn bincount(&self, length: usize) -> Result<Array<u32>> {
        const NAME: &str = "bincount";
        check_countable(NAME, length)?;
        let this = self.dynamic();
        let bins = this.places(NAME, this, length, Negative::IsOutside)?;
        counted(NAME, &bins, length)
    }
}

fn histogram(x: &Array<Dynamic>, bins: usize, range: RangeInclusive<f64>) -> Result<Array<u32>> {
    const NAME: &str = "histogram";
    let (low, high) = range.into_inner();
    if !(1..=MAX_BINS).contains(&bins) || low >= high || !(high - low).is_finite() {
        return Err(Error::operation(
            format!("`{NAME}`"),
            format!("there cannot be {bins} bins from {low} to {high}"),
            format!("give 1 to {MAX_BINS} bins, and a finite range whose start is below its end"),
        ));
    }
    let binned = for_wide!(widened(x.element()?), T => binned::<T>(x, bins, low, high))?;
    match binned {
        Some(binned) => counted(NAME, &binned, bins),
        None => Array::zeros(x.device()?, bins),
    }
}

/// The bin of each element, or `u32::MAX`. It is `None` if the type has no value in the range.
fn binned<T: Edge>(
    x: &Array<Dynamic>,
    bins: usize,
    low: f64,
    high: f64,
) -> Result<Option<Array<Dynamic>>> {
    let width = (high - low) / bins as f64;
    let starts = (0..bins).map_while(|bin| T::at_or_above(bin as f64 * width + low));
    let starts = Vec::from_iter(starts);
    let Some(last) = T::at_or_below(high).filter(|_| !starts.is_empty()) else {
        return Ok(None);
    };
    let (starts, x) = (x.device()?.upload(&starts)?, x.cast_to(T::SCALAR));
    Array::call(bin(&mut Stub, &Stub, &starts, last), &[&x]).map(Some)
}

fn counted(operation: &str, bins: &Array<Dynamic>, length: usize) -> Result<Array<u32>> {
    let (device, size) = (bins.device()?, bins.len()?);
    check_countable(operation, size)?;
    let x = Fused::<u32, 1>::new(bins, [&Vec::from_iter(0..bins.rank()?)])?;
    let mut counts = device.filled(length, 0)?;
    let most = device.info().limits.shared_bytes as usize / size_of::<u32>();
    let room = (SHARED_BINS.into_iter()).find(|&room| length <= room && room < most);
    let (is_shared, room) = (room.is_some(), room.unwrap_or(SHARED_BINS[0]));
    let chunk = room * if is_cpu(device) { CPU_LOAD } else { GPU_LOAD };
    let launch = tally(&mut counts, &x, chunk, is_shared).shared_len("own", room);
    x.bind(launch)?.launch(&[size.div_ceil(chunk) * ITEMS])?;
    Ok(counts.into())
}

/// A group for each chunk. An element that names no bin is not counted.
#[kernel(group = ITEMS)]
fn tally(
    at: Item,
    counts: &[Atomic<u32>],
    x: &View<u32, 1>,
    chunk: usize,
    #[comptime] is_shared: bool,
) {
    let own = shared!([Atomic<u32>]);
    let (first, me) = (at.group() * chunk, at.local());
    for index in (first + me..x.shape()[0].min(first + chunk)).step_by(ITEMS) {
        let bin = x[[index]] as usize;
        if bin < counts.len() {
            if is_shared {
                own[bin].fetch_add(1);
            } else {
                counts[bin].fetch_add(1);
            }
        }
    }
    if is_shared {
        at.barrier();
        for bin in (me..counts.len()).step_by(ITEMS) {
            let count = own[bin].load();
            if count > 0 {
                counts[bin].fetch_add(count);
            }
        }
    }
}

/// Guesses the bin, and searches for it where rounding made the guess wrong.
#[kernel]
fn bin<T: Between>(at: Item, result: &mut [u32], x: &[T], starts: &[T], last: T) {
    let (value, first, count) = (x[at], starts[0], starts.len() as u32);
    let is_inside = !value.is_missing() & (value >= first) & (value <= last);
    let mut bin = ((value.fraction(first, last) * count as f32) as u32).min(count - 1);
    let next = (bin + 1).min(count - 1);
    let is_right =
        (starts[bin as usize] <= value) & ((bin == next) | (value < starts[next as usize]));
    if is_inside & !is_right {
        bin = insertion_point(starts, value, Side::Right) - 1;
    }
    result[at] = if is_inside { bin } else { u32::MAX };
}

/// The values of a type that stand for the edges of bins: a float's nearest, and an integer's nearest on one side.
trait Edge: Between {
    fn at_or_above(edge: f64) -> Option<Self>;

    fn at_or_below(edge: f64) -> Option<Self>;
}

#[device]
trait Between: Number {
    /// About how far it is on the way from one value to another.
    fn fraction(self, first: Self, last: Self) -> f32;
}

macro_rules! integers {
    ($($integer:ident)*) => {$(
        impl Edge for $integer {
            fn at_or_above(edge: f64) -> Option<Self> {
                (edge.ceil() as i128).max(Self::MIN.into()).try_into().ok()
            }

            fn at_or_below(edge: f64) -> Option<Self> {
                (edge.floor() as i128).min(Self::MAX.into()).try_into().ok()
            }
        }

        #[device]
        impl Between for $integer {
            fn fraction(self, first: Self, last: Self) -> f32 {
                self.abs_diff(first) as f32 / (last.abs_diff(first) as f32).max(1.0)
            }
        }
    )*};
}

macro_rules! floats {
    ($($float:ident)*) => {$(
        impl Edge for $float {
            fn at_or_above(edge: f64) -> Option<Self> {
                Some((edge as Self).max(Self::MIN)).filter(|edge| edge.is_finite())
            }

            fn at_or_below(edge: f64) -> Option<Self> {
                Some((edge as Self).min(Self::MAX)).filter(|edge| edge.is_finite())
            }
        }

        #[device]
        impl Between for $float {
            fn fraction(self, first: Self, last: Self) -> f32 {
                ((self - first) / (last - first)) as f32
            }
        }
    )*};
}

integers!(i32 u32 i64 u64);
floats!(f32 f64);
