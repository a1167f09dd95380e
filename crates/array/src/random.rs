//! Random numbers that are computed from their indices.

use std::ops::{Bound, RangeBounds};

use lanework_client::{Device, Element, Error, Result};
use lanework_ir::Scalar;
use lanework_lang::Launch;
use lanework_lang::prelude::*;

use crate::kind::unfit;
use crate::lazy::Stub;
use crate::{Array, Dims, Kind};

/// A source of random arrays, which is not fit for secrets.
///
/// Element `i` of the `n`th array is made from [`philox`] of the counter `[i, n]`, with the seed as the key. Each of these has 64
/// bits, of which the low word comes first. So integers and uniform floats are the same on every device and for any shape, and
/// the elements are computed where they are used, as those of an element-wise operation are.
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
    pub fn integers<T: Element + Kind>(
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
        let (most, stream, result) = (high - low, self.stream(), &mut Stub);
        let launch = match T::SCALAR.bits() {
            64 => long_integer(result, &Stub, stream, low as u64, most as u64),
            _ => integer(result, &Stub, stream, low as u32, most as u32),
        };
        self.draw(shape.dims(), launch)
    }

    /// Floats from 0 up to but not including 1, in steps of half of `F::EPSILON`.
    pub fn uniform<F: Float + Element + Kind>(&mut self, shape: impl Dims) -> Result<Array<F>> {
        let (stream, result) = (self.stream(), &mut Stub);
        let launch = match F::SCALAR {
            Scalar::F16 => uniform(result, &Stub, stream, f16::MANTISSA_DIGITS),
            Scalar::BF16 => uniform(result, &Stub, stream, bf16::MANTISSA_DIGITS),
            Scalar::F32 => uniform(result, &Stub, stream, f32::MANTISSA_DIGITS),
            _ => long_uniform(result, &Stub, stream),
        };
        self.draw(shape.dims(), launch)
    }

    /// Floats of the normal distribution with mean 0 and variance 1. Their last bits may differ between devices.
    pub fn normal<F: Float + Element + Kind>(&mut self, shape: impl Dims) -> Result<Array<F>> {
        let (stream, result) = (self.stream(), &mut Stub);
        let launch = match F::SCALAR {
            Scalar::F64 => long_normal(result, &Stub, stream),
            _ => normal(result, &Stub, stream),
        };
        self.draw(shape.dims(), launch)
    }

    fn stream(&self) -> Stream {
        let words = |x: u64| [x as u32, (x >> 32) as u32];
        Stream {
            key: words(self.seed),
            number: words(self.draws),
        }
    }

    fn draw<T: Element + Kind>(&mut self, shape: &[usize], launch: Launch<'_>) -> Result<Array<T>> {
        let drawn = Array::call(launch, &[&Array::indices(&self.device, shape)?])?;
        self.draws += 1;
        drawn.cast_to(T::SCALAR).typed()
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

/// What the elements of one array have in common.
#[derive(Clone, Copy, Data)]
struct Stream {
    key: [u32; 2],
    number: [u32; 2],
}

#[device]
impl Stream {
    fn words(self, index: usize) -> [u32; 4] {
        let [low, high] = self.number;
        philox([index as u32, (index >> 32) as u32, low, high], self.key)
    }
}

/// Two words as a fraction below 1, of which `most + 1` times the whole part is added to `low`.
#[kernel]
fn integer(at: Item, result: &mut [u32], x: &[usize], stream: Stream, low: u32, most: u32) {
    let [a, b, ..] = stream.words(x[at]);
    let carry = b.carrying_mul(most, b).1;
    result[at] = low.wrapping_add(a.carrying_mul_add(most, a, carry).1);
}

/// The same with twice the bits.
#[kernel]
fn long_integer(at: Item, result: &mut [u64], x: &[usize], stream: Stream, low: u64, most: u64) {
    let [a, b, c, d] = stream.words(x[at]);
    let join = |high: u32, low: u32| (u64::from(high) << 32) | u64::from(low);
    let (a, b) = (join(a, b), join(c, d));
    let carry = b.carrying_mul(most, b).1;
    result[at] = low.wrapping_add(a.carrying_mul_add(most, a, carry).1);
}

/// The highest bits of a word, at most 24, as a fraction.
#[device]
fn fraction(word: u32, bits: u32) -> f32 {
    ((word & !(u32::MAX >> bits)) >> 8) as f32 * const { 1.0 / (1 << 24) as f32 }
}

/// The highest 53 bits of two words, as a fraction.
#[device]
fn long_fraction(high: u32, low: u32) -> f64 {
    let (word, rest) = (
        const { 1.0 / (1_u64 << 32) as f64 },
        const { 1.0 / (1_u64 << 53) as f64 },
    );
    f64::from(high) * word + f64::from(low >> 11) * rest
}

#[kernel]
fn uniform(at: Item, result: &mut [f32], x: &[usize], stream: Stream, bits: u32) {
    result[at] = fraction(stream.words(x[at])[0], bits);
}

#[kernel]
fn long_uniform(at: Item, result: &mut [f64], x: &[usize], stream: Stream) {
    let [a, b, ..] = stream.words(x[at]);
    result[at] = long_fraction(a, b);
}

/// Box and Muller's transform of a number above 0 and at most 1, and a fraction of a turn.
#[device(float = F)]
fn bell<F: Float>(height: F, turn: F) -> F {
    // A GPU's logarithm of nearly 1 may be just above 0.
    let radius = (-2.0 * height.ln()).max(0.0).sqrt();
    radius * ((turn - 0.5) * std::f64::consts::TAU as F).cos()
}

#[kernel]
fn normal(at: Item, result: &mut [f32], x: &[usize], stream: Stream) {
    let [a, b, ..] = stream.words(x[at]);
    // All 32 bits count near 0, so the tails reach 6.7.
    let height = (a as f32 + 0.5) * const { 1.0 / (1_u64 << 32) as f32 };
    result[at] = bell(height, fraction(b, 24));
}

#[kernel]
fn long_normal(at: Item, result: &mut [f64], x: &[usize], stream: Stream) {
    let [a, b, c, d] = stream.words(x[at]);
    result[at] = bell(1.0 - long_fraction(a, b), long_fraction(c, d));
}
