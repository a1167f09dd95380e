//! Random numbers that are computed from their indices.

use std::ops::{Bound, RangeBounds};

use lanework_client::{Device, Element, Error, Result};
use lanework_ir::Scalar;
use lanework_lang::prelude::*;

use crate::axes::count;
use crate::kind::unfit;
use crate::{Array, Dims};

/// A source of random arrays, which is not fit for secrets.
///
/// The `n`th array is made, in row-major order, from the words that [`philox`] gives for the counters `[0, n]`, `[1, n]` and so
/// on, with the seed as the key. Each of these numbers has 64 bits, of which the low word comes first. So integers and uniform floats
/// are the same on every device and for any shape.
///
/// ```
/// # mod lanework { pub use lanework_array as array; }
/// use lanework::array::Random;
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let throw = |seed| Random::new(&device, seed).integers(8, 1..=6_u32)?.to_vec();
/// assert!(throw(1)?.iter().all(|die| (1..=6).contains(die)));
/// assert_eq!(throw(1)?, throw(1)?);
/// # Ok::<(), lanework_client::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Random {
    device: Device,
    seed: u64,
    draws: u64,
}

impl Random {
    /// The source with this seed, of arrays on a device.
    pub fn new(device: &Device, seed: u64) -> Self {
        Self {
            device: device.clone(),
            seed,
            draws: 0,
        }
    }

    /// Integers that are equally likely within a range, or within their type for `..`. No value's chance is off by more than one
    /// part in 2³².
    pub fn integers<T: Element>(
        &mut self,
        shape: impl Dims,
        range: impl RangeBounds<T>,
    ) -> Result<Array<T>> {
        const NAME: &str = "integers";
        if !T::SCALAR.is_int() {
            return Err(unfit(NAME, T::SCALAR));
        }
        let end = |bound: Bound<&T>, inwards, furthest| match bound {
            Bound::Included(end) => end.to_const().to_int(),
            Bound::Excluded(end) => end.to_const().to_int() + inwards,
            Bound::Unbounded => furthest,
        };
        let low = end(range.start_bound(), 1, T::SCALAR.range().0);
        let high = end(range.end_bound(), -1, T::SCALAR.range().1);
        if low > high {
            return Err(Error::operation(
                format!("`{NAME}`"),
                format!("there is no integer from {low} to {high}"),
                "give a range that is not empty",
            ));
        }
        let (shape, most) = (shape.dims(), high - low);
        match T::SCALAR.bits() {
            64 => self.draw(shape, LongInteger(low as u64, most as u64)),
            _ if (most + 1).count_ones() == 1 => self.draw(shape, Bits(low as u32, most as u32)),
            _ => self.draw(shape, Integer(low as u32, most as u32)),
        }
    }

    /// Floats from 0 up to but not including 1, in steps of half of `F::EPSILON`.
    pub fn uniform<F: Float>(&mut self, shape: impl Dims) -> Result<Array<F>> {
        let shape = shape.dims();
        match F::SCALAR {
            Scalar::F16 => self.draw(shape, Uniform(f16::MANTISSA_DIGITS)),
            Scalar::BF16 => self.draw(shape, Uniform(bf16::MANTISSA_DIGITS)),
            Scalar::F32 => self.draw(shape, Uniform(f32::MANTISSA_DIGITS)),
            _ => self.draw(shape, LongUniform),
        }
    }

    /// Floats of the normal distribution with mean 0 and variance 1. Their last bits may differ between devices.
    pub fn normal<F: Float>(&mut self, shape: impl Dims) -> Result<Array<F>> {
        match F::SCALAR {
            Scalar::F64 => self.draw(shape.dims(), LongNormal),
            _ => self.draw(shape.dims(), Normal),
        }
    }

    fn draw<T: Element, D: Draw>(&mut self, shape: &[usize], draw: D) -> Result<Array<T>> {
        let words = |x: u64| [x as u32, (x >> 32) as u32];
        let size = count(shape)?;
        let counters = size.div_ceil(D::EACH);
        let mut values = self.device.unwritten(counters * D::EACH)?;
        random(&mut values, words(self.seed), words(self.draws), draw).launch(counters)?;
        self.draws += 1;
        let values = Array::from(values).slice(0, ..size)?.reshape(shape)?;
        Ok(values.cast())
    }
}

/// The four random words of a counter under a key, by Philox 4x32 with 10 rounds. Your own kernels may call it.
#[device]
pub fn philox(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    let ([mut a, mut b, mut c, mut d], [mut low, mut high]) = (counter, key);
    #[unroll]
    for _ in 0..10 {
        let (first, second) = (
            a.carrying_mul(0xD251_1F53, 0),
            c.carrying_mul(0xCD9E_8D57, 0),
        );
        (a, b, c, d) = (second.1 ^ b ^ low, second.0, first.1 ^ d ^ high, first.0);
        (low, high) = (
            low.wrapping_add(0x9E37_79B9),
            high.wrapping_add(0xBB67_AE85),
        );
    }
    [a, b, c, d]
}

/// An item for each counter.
#[kernel(group = 256)]
fn random<D: Draw>(at: Item, values: &mut [D::Value], key: [u32; 2], number: [u32; 2], draw: D) {
    let index = at.index();
    let words = philox(
        [index as u32, (index >> 32) as u32, number[0], number[1]],
        key,
    );
    #[unroll]
    for k in 0..D::EACH {
        values[index * D::EACH + k] = draw.value(words, k);
    }
}

/// A way to make values of the words of one counter.
#[device]
trait Draw: Data + Copy + 'static {
    type Value: Element;

    /// How many.
    const EACH: usize;

    fn value(self, words: [u32; 4], k: usize) -> Self::Value;
}

/// The least integer, and the mask of the bits of a word that are added to it.
#[derive(Clone, Copy, Data)]
struct Bits(u32, u32);

#[device]
impl Draw for Bits {
    type Value = u32;

    const EACH: usize = 4;

    fn value(self, words: [u32; 4], k: usize) -> u32 {
        self.0.wrapping_add(words[k] & self.1)
    }
}

/// The least integer, and the most that is added to it. Two words are a fraction of one more than that, which is rounded down.
#[derive(Clone, Copy, Data)]
struct Integer(u32, u32);

#[device]
impl Draw for Integer {
    type Value = u32;

    const EACH: usize = 2;

    fn value(self, words: [u32; 4], k: usize) -> u32 {
        let (high, low) = (words[2 * k], words[2 * k + 1]);
        let carry = low.carrying_mul(self.1, low).1;
        self.0
            .wrapping_add(high.carrying_mul_add(self.1, high, carry).1)
    }
}

/// The same with twice the bits.
#[derive(Clone, Copy, Data)]
struct LongInteger(u64, u64);

#[device]
impl Draw for LongInteger {
    type Value = u64;

    const EACH: usize = 1;

    fn value(self, words: [u32; 4], _: usize) -> u64 {
        let join = |high: u32, low: u32| (u64::from(high) << 32) | u64::from(low);
        let (high, low) = (join(words[0], words[1]), join(words[2], words[3]));
        let carry = low.carrying_mul(self.1, low).1;
        self.0
            .wrapping_add(high.carrying_mul_add(self.1, high, carry).1)
    }
}

/// So many of a word's highest bits, at most 24, as a fraction.
#[derive(Clone, Copy, Data)]
struct Uniform(u32);

#[device]
impl Draw for Uniform {
    type Value = f32;

    const EACH: usize = 4;

    fn value(self, words: [u32; 4], k: usize) -> f32 {
        ((words[k] & !(u32::MAX >> self.0)) >> 8) as f32 * (f32::EPSILON / 2.0)
    }
}

/// The highest 53 bits of two words, as a fraction.
#[derive(Clone, Copy, Data)]
struct LongUniform;

#[device]
impl Draw for LongUniform {
    type Value = f64;

    const EACH: usize = 2;

    fn value(self, words: [u32; 4], k: usize) -> f64 {
        let rest = f64::from(words[2 * k + 1] >> 11) * (f64::EPSILON / 2.0);
        f64::from(words[2 * k]) * WORD + rest
    }
}

#[derive(Clone, Copy, Data)]
struct Normal;

#[device]
impl Draw for Normal {
    type Value = f32;

    const EACH: usize = 4;

    fn value(self, words: [u32; 4], k: usize) -> f32 {
        // All 32 bits count near 0, so the tails reach 6.7.
        let height = (words[k & 2] as f32 + 0.5) * const { WORD as f32 };
        bell(height, Uniform(f32::MANTISSA_DIGITS).value(words, k | 1), k)
    }
}

#[derive(Clone, Copy, Data)]
struct LongNormal;

#[device]
impl Draw for LongNormal {
    type Value = f64;

    const EACH: usize = 2;

    fn value(self, words: [u32; 4], k: usize) -> f64 {
        bell(
            1.0 - LongUniform.value(words, 0),
            LongUniform.value(words, 1),
            k,
        )
    }
}

/// 2⁻³²
const WORD: f64 = 1.0 / (1_u64 << 32) as f64;

/// Box and Muller's transform of a height above 0 and at most 1, and a fraction of a turn. An even `k` gives one of its two
/// values, and an odd one the other.
#[device(float = F)]
fn bell<F: Float>(height: F, turn: F, k: usize) -> F {
    // A GPU's logarithm of nearly 1 may be just above 0.
    let radius = (-2.0 * height.ln()).max(0.0).sqrt();
    let angle = (turn - 0.5) * std::f64::consts::TAU as F;
    radius * if k & 1 == 0 { angle.cos() } else { angle.sin() }
}
