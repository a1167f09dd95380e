//! Sorting along an axis.

mod kernels;
mod keys;

use lanework_client::{Buffer, Error, RawBuffer, Result, Zeros};
use lanework_ir::Scalar;

use self::kernels::{
    CPU_CHUNK, DIGIT_BITS, DIGITS, GPU_CHUNK, ITEMS, Pass, Wanted, count_digits, deal_chunk,
    deal_line, deal_together, rank,
};
use self::keys::{Coding, Key};
use crate::lines::{Lines, is_cpu, typed};
use crate::{Array, Axis, Dynamic, Exclusive, Kind};

/// In a line up to this length, each element finds its place by looking at all the others.
const SHORT: usize = 256;

/// [`Array::top_k`] first rules blocks out if a line has at least so many elements for each that is wanted.
const SPARSE: usize = 16;

/// The direction of a sort. NaNs come last in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The least first.
    Ascending,
    /// The greatest first.
    Descending,
}

/// Sorting. Each line along the axis is sorted by itself.
impl<T: Kind> Array<T> {
    /// The elements in order.
    ///
    /// ```
    /// # mod lanework { pub use lanework_array as array; }
    /// use lanework::array::{Array, Order};
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let a = Array::upload(&device, [2, 3], &[3, 1, 2, 9, 7, 8])?;
    /// assert_eq!(a.sort(-1, Order::Ascending)?.to_vec()?, [1, 2, 3, 7, 8, 9]);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn sort(&self, axis: impl Axis, order: Order) -> Result<Self> {
        self.dynamic()
            .sorted(axis.number(), order)
            .map(Array::retyped)
    }

    /// The indices of the elements in order. Equal elements keep their order, and so do the NaNs.
    pub fn argsort(&self, axis: impl Axis, order: Order) -> Result<Array<u32>> {
        self.dynamic()
            .ranked("argsort", axis.number(), None, order)
            .map(Array::retyped)
    }

    /// The elements in the order of their keys, which have this array's rank and broadcast along its other axes. Those with equal
    /// keys keep their order.
    pub fn sort_by_key<K: Kind>(
        &self,
        axis: impl Axis,
        keys: &Array<K>,
        order: Order,
    ) -> Result<Self> {
        const NAME: &str = "sort_by_key";
        self.node()?.check_device(NAME, keys.node()?)?;
        let (lines, shape) = (Lines::new(NAME, self.shape()?, axis)?, keys.shape()?);
        if crate::gather::paired(NAME, lines, shape)? != lines.shape {
            let rule = "there must be a key for each element";
            return Err(Error::shapes(NAME, lines.shape, shape, rule));
        }
        let indices = keys.dynamic().ranked(NAME, axis.number(), None, order)?;
        self.gather(axis, &indices)
    }

    /// The first `k` elements in order, and their indices. They are those of [`Array::argsort`], but found faster.
    pub fn top_k(&self, axis: impl Axis, k: usize, order: Order) -> Result<(Self, Array<u32>)> {
        let indices = self
            .dynamic()
            .ranked("top_k", axis.number(), Some(k), order)?;
        Ok((self.gather(axis, &indices)?, indices.retyped()))
    }
}

impl Array<Dynamic> {
    fn sorted(&self, axis: isize, order: Order) -> Result<Self> {
        let lines = Lines::new("sort", self.shape()?, axis)?;
        let coding = Coding::new(self.element()?, order);
        let keys = coding.keys(&self.with_last(lines.axis)?)?;
        let keys = arrange(&keys, coding.bits(), Wanted::Keys)?;
        coding.elements(&keys.with_last(lines.axis)?)
    }

    /// The indices of the first `k` elements in order, or of all.
    fn ranked(&self, name: &str, axis: isize, k: Option<usize>, order: Order) -> Result<Self> {
        let lines = Lines::new(name, self.shape()?, axis)?;
        let k = k.unwrap_or(lines.length);
        if k > lines.length {
            let (axis, shape) = (lines.axis, lines.shape);
            return Err(Error::operation(
                format!("`{name}`"),
                format!("axis {axis} of the shape {shape:?} has fewer than {k} elements"),
                "ask for no more than there are",
            ));
        }
        let coding = Coding::new(self.element()?, order);
        let keys = coding.tied_keys(&self.with_last(lines.axis)?)?;
        least(&keys, coding.bits(), k)?.with_last(lines.axis)
    }

    /// An axis exchanged with the last. If it is the last, what is waiting goes on waiting.
    fn with_last(&self, axis: usize) -> Result<Self> {
        match axis + 1 == self.rank()? {
            true => Ok(self.clone()),
            false => self.swap_axes(axis, -1),
        }
    }
}

/// The indices of the `k` least keys along the last axis, in order.
///
/// Cut a line into blocks, and take the `k` whose least keys come first. Any other block's keys have `k` before them.
fn least(keys: &Array<Dynamic>, bits: u32, k: usize) -> Result<Array<Dynamic>> {
    let (device, lines) = (
        keys.device()?,
        Lines::along(keys.shape()?, keys.rank()? - 1),
    );
    if k == 0 || lines.outer == 0 {
        return Ok(Array::<u32>::zeros(device, lines.shape_with(&[k]))?.into_dynamic());
    }
    let block = (lines.length / k).isqrt();
    let (rows, blocks) = (lines.outer, lines.length.div_ceil(block));
    if lines.length <= SHORT || lines.length / k < SPARSE || blocks * block > u32::MAX as usize {
        return arrange(keys, bits, Wanted::Indices)?.slice(-1, ..k);
    }
    // The greatest key fills the last block, and loses each tie.
    let greatest = keys.number(u64::MAX >> (u64::BITS - bits));
    let filling = greatest.broadcast(lines.shape_with(&[blocks * block - lines.length]))?;
    let keys = Array::concatenate(&[keys, &filling], -1)?;
    let minima = keys.reshape([rows, blocks, block])?.min(2)?;
    let chosen = least(&minima, bits, k)?;
    // In the order of the line, which decides ties.
    let chosen = arrange(&chosen, usize::BITS - blocks.leading_zeros(), Wanted::Keys)?;
    let within = Array::<u32>::arange(device, block)?.into_dynamic();
    let indices = (chosen.unsqueeze(2)? * block as u32 + within).reshape([rows, k * block])?;
    let candidates = keys.reshape([rows, blocks * block])?.gather(1, &indices)?;
    let best = indices.gather(1, &least(&candidates, bits, k)?)?;
    best.reshape(lines.shape_with(&[k]))
}

/// The stable order along the last axis of `u32`s, all of which are less than `limit`.
pub(crate) fn order_of_indices(indices: &Array<Dynamic>, limit: usize) -> Result<Array<Dynamic>> {
    arrange(
        indices,
        usize::BITS - limit.leading_zeros(),
        Wanted::Indices,
    )
}

/// Sorts along the last axis unsigned keys that have so many bits.
fn arrange(keys: &Array<Dynamic>, bits: u32, wanted: Wanted) -> Result<Array<Dynamic>> {
    let (device, shape) = (keys.device()?, keys.shape()?);
    let element = match wanted {
        Wanted::Keys => keys.element()?,
        Wanted::Indices => Scalar::U32,
    };
    if shape.contains(&0) {
        return device.unwritten_raw(element, shape).map(Array::of);
    }
    let (flat, length) = (keys.node()?.flat()?, shape[shape.len() - 1]);
    let result = match flat.element() {
        Scalar::U64 => arrange_lines::<u64>(typed(flat)?, length, bits, wanted),
        _ => arrange_lines::<u32>(typed(flat)?, length, bits, wanted),
    };
    result?.reshape(shape).map(Array::of)
}

/// Keys and their indices. What is not needed is a token of one element.
type Pair<K> = (Buffer<K>, Buffer<u32>);

fn arrange_lines<K: Key>(
    keys: Buffer<K>,
    length: usize,
    bits: u32,
    wanted: Wanted,
) -> Result<RawBuffer> {
    let (device, size) = (keys.device().clone(), keys.len());
    let room = |for_keys: bool| -> Result<Pair<K>> {
        let size = |is_needed| if is_needed { size } else { 1 };
        Ok((
            device.unwritten(size(for_keys))?,
            device.unwritten(size(wanted == Wanted::Indices))?,
        ))
    };
    let mut sorted;
    if length <= SHORT {
        sorted = room(wanted == Wanted::Keys)?;
        by_ranks(&mut sorted, &keys, length, wanted)?;
    } else {
        sorted = room(true)?;
        by_digit(
            &mut sorted,
            &(keys, device.unwritten(1)?),
            length,
            0,
            wanted,
        )?;
        let mut spare = None;
        for shift in (DIGIT_BITS..bits).step_by(DIGIT_BITS as usize) {
            let mut dealt = spare.take().map_or_else(|| room(true), Ok)?;
            by_digit(&mut dealt, &sorted, length, shift, wanted)?;
            spare = Some(std::mem::replace(&mut sorted, dealt));
        }
    }
    Ok(match wanted {
        Wanted::Keys => sorted.0.into_raw(),
        Wanted::Indices => sorted.1.into_raw(),
    })
}

fn by_ranks<K: Key>(
    (sorted, indices): &mut Pair<K>,
    keys: &Buffer<K>,
    length: usize,
    wanted: Wanted,
) -> Result<()> {
    let group = match length {
        ..=4 => [16, 4],
        5..=48 => [4, 16],
        _ => [2, 32],
    };
    rank(sorted, indices, keys, wanted)
        .group(group)
        .launch([keys.len() / length, length])
}

/// One pass of a radix sort.
fn by_digit<K: Key>(
    (to, origins): &mut Pair<K>,
    (keys, indices): &Pair<K>,
    length: usize,
    shift: u32,
    wanted: Wanted,
) -> Result<()> {
    let device = keys.device();
    let (items, chunk) = if is_cpu(device) {
        (1, CPU_CHUNK)
    } else {
        (ITEMS, GPU_CHUNK)
    };
    let (lines, chunks) = (keys.len() / length, length.div_ceil(chunk));
    let pass = Pass {
        length,
        chunk,
        shift,
    };
    let mut counts = device.unwritten([lines, DIGITS, chunks])?;
    count_digits(&mut counts, keys, pass)
        .group([1, items])
        .launch_groups([lines, chunks])?;
    let starts = Array::<u32>::from(counts.reshape([lines, DIGITS * chunks])?);
    let starts = starts.cumsum(Exclusive(1))?.reshape(counts.shape())?;

    let launch = match (items, chunks) {
        (1, 1) => deal_line(to, origins, keys, indices, &starts, pass, wanted),
        (1, _) => deal_chunk(to, origins, keys, indices, &starts, &counts, pass, wanted),
        _ => deal_together(to, origins, keys, indices, &starts, pass, wanted),
    };
    launch.launch_groups([lines, chunks])
}
