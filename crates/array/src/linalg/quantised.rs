//! Weights of 8 or 4 bits.
//!
//! A `u32` holds neighbouring weights of one column. The words of [`PANEL`] columns lie side by side, and such a *panel* goes on
//! down its columns with no gaps. So items that have a column each read memory in order, and need not add up across lanes.

use lanework_client::{Buffer, Device, Error, Result};
use lanework_lang::prelude::*;

use super::finish::{Activation, Bias, Finish, Term, finished};
use super::product::{Product, Registers, with_dense_rows};
use super::thin::GPU_ITEMS;
use crate::lazy::Fused;
use crate::monoid::Number;
use crate::{Array, Dynamic, FloatKind};

/// The weights of a column that share a scale.
const BLOCK: usize = 32;

const PANEL: usize = 16;

/// The rows that meet a weight each time that it is unpacked.
const ROWS: usize = 4;

/// With more rows than this it is quicker to unpack all the weights first.
const MAX_ROWS: usize = 64;

/// The blocks of a column that one item of a GPU sums.
const GPU_BLOCKS: usize = 8;

/// The size of a [`Quantised`] weight.
#[derive(Clone, Copy, Data, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bits {
    /// Whole numbers from −7 to 7.
    Four = 4,
    /// Whole numbers from −127 to 127.
    Eight = 8,
}

#[device]
impl Bits {
    /// The weights in a word.
    fn in_word(self) -> usize {
        32 / self as usize
    }

    /// The words of a block.
    fn words(self) -> usize {
        BLOCK / self.in_word()
    }

    fn greatest(self) -> f32 {
        ((1_i32 << (self as u32 - 1)) - 1) as f32
    }

    /// One of the whole numbers in a word.
    fn unpack(self, word: u32, place: usize) -> f32 {
        let above = 32 - (place as u32 + 1) * self as u32;
        (((word << above) as i32) >> (32 - self as u32)) as f32
    }
}

/// A `[k, n]` matrix of weights, as small whole numbers. Each block of 32 down a column has a scale of 16 bits.
///
/// A weight is off by at most half its block's scale, which is the greatest size in the block over 127 or 7, rounded up to a
/// `bf16`. A block with an infinity or a NaN becomes all NaN.
///
/// ```
/// # mod lanework { pub use lanework_array as array; }
/// use lanework::array::{Activation, Array, Bits, Quantised};
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let weights = Array::upload(&device, [3, 1], &[7.0_f32, -2.2, 0.9])?;
/// let weights = Quantised::new(&weights, Bits::Four)?;
/// assert_eq!(weights.dequantise()?.to_vec()?, [7.0, -2.0, 1.0]);
/// let x = Array::filled(&device, 3, 2.0_f32)?;
/// assert_eq!(x.linear_quantised(&weights, None, Activation::None)?.item()?, 12.0);
/// # Ok::<(), lanework_client::Error>(())
/// ```
#[derive(Clone)]
pub struct Quantised {
    /// `[panel, word, column]`, padded with zeros.
    words: Array<u32>,
    /// `[panel, block, column]`
    scales: Array<bf16>,
    shape: [usize; 2],
    bits: Bits,
}

impl Quantised {
    /// Packs a matrix with any strides, whose elements are taken as `f32`.
    pub fn new<T: FloatKind>(weights: &Array<T>, bits: Bits) -> Result<Self> {
        Self::of(weights.dynamic(), bits)
    }

    /// `[k, n]`
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The size of a weight.
    pub fn bits(&self) -> Bits {
        self.bits
    }

    /// The memory that the weights and their scales take.
    pub fn bytes(&self) -> usize {
        let [k, n] = self.shape;
        k.div_ceil(BLOCK) * n.next_multiple_of(PANEL) * (4 * self.bits.words() + 2)
    }

    /// The matrix that it stands for.
    pub fn dequantise(&self) -> Result<Array<f32>> {
        let [k, n] = self.shape;
        let mut weights = self.device()?.unwritten(self.shape)?;
        unpack_weights(&mut weights, &self.words, &self.scales, self.bits)
            .launch([k.div_ceil(self.bits.in_word()), n])?;
        Ok(weights.into())
    }

    fn of(weights: &Array<Dynamic>, bits: Bits) -> Result<Self> {
        weights.float_type("Quantised::new")?;
        let &[k, n] = weights.shape()? else {
            let reason = format!("the shape {:?} is no matrix", weights.shape()?);
            let remedy = "give it two axes";
            return Err(Error::operation("`Quantised::new`", reason, remedy));
        };
        let (device, panels, blocks) = (weights.device()?, n.div_ceil(PANEL), k.div_ceil(BLOCK));
        let mut words = device.unwritten([panels, blocks * bits.words(), PANEL])?;
        let mut scales = device.unwritten([panels, blocks, PANEL])?;
        let x = Fused::<f32, 2>::new(weights, [&[0], &[1]])?;
        x.bind(pack_weights(&mut words, &mut scales, &x, bits))?
            .launch(&[panels, blocks, PANEL])?;
        Ok(Self {
            words: words.into(),
            scales: scales.into(),
            shape: [k, n],
            bits,
        })
    }

    fn device(&self) -> Result<&Device> {
        self.words.device()
    }

    fn layer(
        &self,
        x: &Array<Dynamic>,
        bias: Option<&Array<Dynamic>>,
        activation: Activation,
    ) -> Result<Array<Dynamic>> {
        const NAME: &str = "linear_quantised";
        x.check_layer(NAME, &self.shape, bias)?;
        x.node()?.check_device(NAME, self.words.node()?)?;
        let ([k, n], leading) = (self.shape, &x.shape()?[..x.rank()? - 1]);
        let (m, shape) = (leading.iter().product(), [leading, &[n]].concat());
        if crate::axes::count(&shape)? == 0 {
            return Ok(Array::of(x.device()?.zeros_raw(x.element()?, &shape)?));
        }
        let a = x.cast::<f32>().reshape([1, m, k])?;
        let bias = bias.map(|bias| (Bias::Columns, bias));
        let result = match k == 0 || m > MAX_ROWS {
            true => Product::of_matrices(a.dynamic(), self.dequantise()?.dynamic())?
                .run(bias, activation)?,
            false => (self.multiply(&a, &Finish::new(&a, bias, activation)?)?).into_raw(),
        };
        Ok(Array::<Dynamic>::of(result.reshape(&shape)?).cast_to(x.element()?))
    }

    /// The product with `[1, m, k]`, from the packed weights.
    fn multiply(&self, a: &Array<f32>, finish: &Finish<f32>) -> Result<Buffer<f32, 3>> {
        let (device, [k, n], m) = (self.device()?, self.shape, a.shape()?[1]);
        let blocks = k.div_ceil(BLOCK);
        let a = match k % BLOCK {
            0 => with_dense_rows(a.dynamic())?,
            _ => {
                let mut padded = Array::zeros(device, [1, m, blocks * BLOCK])?;
                padded.assign(&[0..1, 0..m, 0..k], a)?;
                padded
            }
        };
        let (panels, depth) = match Registers::of::<f32>(device) {
            Some(_) => (1, blocks),
            None => (GPU_ITEMS / PANEL, GPU_BLOCKS),
        };
        let (parts, rows) = (blocks.div_ceil(depth), if m == 1 { 1 } else { ROWS });
        let mut c = device.unwritten([1, m, n])?;
        finish.in_parts(&mut c, parts, |results, finish| {
            let (bias, along, activation) = (&finish.bias, finish.along, finish.activation);
            let (words, scales, bits) = (&self.words, &self.scales, self.bits);
            multiply_packed(
                results, &a, words, scales, bias, along, depth, bits, rows, activation,
            )
            .group([1, panels, PANEL])
            .launch([parts, n.div_ceil(PANEL), PANEL])
        })?;
        Ok(c)
    }
}

impl std::fmt::Debug for Quantised {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (f.debug_struct("Quantised"))
            .field("shape", &self.shape)
            .field("bits", &self.bits)
            .finish_non_exhaustive()
    }
}

impl<T: FloatKind> Array<T> {
    /// [`Array::linear`] with quantised weights, summed in `f32`. Up to 64 rows read them as they are packed.
    pub fn linear_quantised(
        &self,
        weights: &Quantised,
        bias: Option<&Self>,
        activation: Activation,
    ) -> Result<Self> {
        (weights.layer(self.dynamic(), bias.map(Array::dynamic), activation)).map(Array::retyped)
    }
}

/// An item for each block.
#[kernel(group = [1, 4, PANEL])]
fn pack_weights(
    at: Item<3>,
    words: &mut View<u32, 3>,
    scales: &mut View<bf16, 3>,
    x: &View<f32, 2>,
    #[comptime] bits: Bits,
) {
    let ([panel, block, lane], [k, n]) = (at.index(), x.shape());
    let weight = |place: usize| {
        let (row, column) = (block * BLOCK + place, panel * PANEL + lane);
        if row < k && column < n {
            x[[row, column]]
        } else {
            0.0
        }
    };
    let greatest = (0..BLOCK).fold(0.0_f32, |most, place| most.greater(weight(place).abs()));
    // Rounded up to a `bf16`, so that the greatest weight stays within the whole numbers.
    let scale = match greatest.is_finite() {
        true => f32::from_bits(((greatest / bits.greatest()).to_bits() + 0xFFFF) & 0xFFFF_0000),
        false => f32::NAN,
    };
    scales[at] = bf16::from_f32(scale);
    let is_usable = greatest.is_finite() && scale > 0.0;
    for number in 0..bits.words() {
        let mut word = 0;
        for place in 0..bits.in_word() {
            let steps = weight(number * bits.in_word() + place) / scale;
            let whole = (steps.round_ties_even().min(bits.greatest())).max(-bits.greatest());
            let field = whole as i32 as u32 & ((1 << bits as u32) - 1);
            word |= field << (place as u32 * bits as u32);
        }
        words[[panel, block * bits.words() + number, lane]] = if is_usable { word } else { 0 };
    }
}

/// An item for each word.
#[kernel(group = [8, PANEL])]
fn unpack_weights(
    at: Item<2>,
    weights: &mut View<f32, 2>,
    words: &View<u32, 3>,
    scales: &View<bf16, 3>,
    #[comptime] bits: Bits,
) {
    let ([number, column], panel, lane) = (at.index(), at.group()[1], at.local()[1]);
    let word = words[[panel, number, lane]];
    let scale = scales[[panel, number / bits.words(), lane]].to_f32();
    for place in 0..bits.in_word() {
        let row = number * bits.in_word() + place;
        if row < weights.shape()[0] {
            weights[[row, column]] = bits.unpack(word, place) * scale;
        }
    }
}

/// An item has `depth` blocks of a column. The rows of `a` are whole blocks long.
#[kernel]
fn multiply_packed(
    at: Item<3>,
    results: &mut View<f32, 4>,
    a: &View<f32, 3>,
    words: &View<u32, 3>,
    scales: &View<bf16, 3>,
    bias: &View<f32, 2>,
    along: Bias,
    depth: usize,
    #[comptime] bits: Bits,
    #[comptime] rows: usize,
    #[comptime] activation: Activation,
) {
    let ([part, panel, _], lane) = (at.index(), at.local()[2]);
    let ([_, _, m, n], column) = (results.shape(), panel * PANEL + lane);
    // One row has several sums, so that no addition waits for the one before.
    let chains = ROWS / rows;
    for top in (0..m).step_by(rows) {
        let mut totals = [0.0_f32; ROWS];
        for block in part * depth..scales.shape()[1].min((part + 1) * depth) {
            let mut sums = [0.0_f32; ROWS];
            for number in block * bits.words()..(block + 1) * bits.words() {
                let word = words[[panel, number, lane]];
                #[unroll]
                for place in 0..bits.in_word() {
                    let (weight, k) = (bits.unpack(word, place), number * bits.in_word() + place);
                    #[unroll]
                    for row in 0..rows {
                        let sum = &mut sums[row * chains + place % chains];
                        *sum = sum.plus_product(a[[0, (top + row).min(m - 1), k]], weight);
                    }
                }
            }
            let scale = scales[[panel, block, lane]].to_f32();
            #[unroll]
            for number in 0..ROWS {
                totals[number / chains] = sums[number].mul_add(scale, totals[number / chains]);
            }
        }
        for row in top..m.min(top + rows) {
            let mut total = totals[0];
            #[unroll]
            for number in 1..rows {
                total = if row == top + number {
                    totals[number]
                } else {
                    total
                };
            }
            if column < n {
                results[[part, 0, row, column]] =
                    finished(total, [0, row, column], bias, along, activation);
            }
        }
    }
}
