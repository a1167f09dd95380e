//! What a scheme means: its blocks, and the numbers that its values and its scales can be.

use burn_backend::quantization::{QuantLevel, QuantParam, QuantScheme, QuantStore, QuantValue};
use lanework::array::{Array, Side};
use lanework::ir::Scalar;
use lanework::{Device, Error, Result};

/// Checks that tensors can have a scheme.
pub(super) fn check(scheme: &QuantScheme) -> Result<()> {
    let (reason, remedy) = match (scheme.store, scheme.value) {
        _ if block(scheme) == Some(0) => ("its blocks are empty", "give them a size"),
        (QuantStore::PackedU32(0), _) | (QuantStore::PackedNative(0), QuantValue::E2M1) => {
            return Ok(());
        }
        (QuantStore::Native, value) if value != QuantValue::E2M1 => return Ok(()),
        _ => (
            "its values cannot be stored in that way",
            "use `QuantStore::PackedU32(0)`",
        ),
    };
    Err(refusal(scheme, reason, remedy))
}

/// Checks that a scheme can hold so many elements.
pub(super) fn check_size(scheme: &QuantScheme, size: usize) -> Result<()> {
    check(scheme)?;
    if fitted(scheme, size) == *scheme {
        return Ok(());
    }
    let reason = format!("{size} elements are not evenly divisible by its block size");
    Err(refusal(scheme, reason, "choose other blocks"))
}

pub(super) fn refusal(scheme: &QuantScheme, reason: impl Into<String>, remedy: &str) -> Error {
    Error::operation(format!("`{scheme:?}`"), reason, remedy)
}

/// The elements that share a scale, unless all do. They are neighbours in row-major order, as Burn's calibration takes them.
pub(super) fn block(scheme: &QuantScheme) -> Option<usize> {
    match scheme.level {
        QuantLevel::Tensor => None,
        QuantLevel::Block(block) => Some(block.num_elements()),
    }
}

/// `[blocks, elements in each]`
pub(super) fn blocks(scheme: &QuantScheme, size: usize) -> [usize; 2] {
    block(scheme).map_or([1, size], |block| [size / block, block])
}

/// The scheme, but with a single scale if so many elements are no whole number of blocks.
pub(super) fn fitted(scheme: &QuantScheme, size: usize) -> QuantScheme {
    match block(scheme) {
        Some(block) if !size.is_multiple_of(block) => scheme.with_level(QuantLevel::Tensor),
        _ => *scheme,
    }
}

/// The smallest type of array that holds each scale exactly.
pub(super) fn scale_type(param: QuantParam) -> Scalar {
    match param {
        QuantParam::F32 => Scalar::F32,
        QuantParam::F16 => Scalar::F16,
        QuantParam::BF16 | QuantParam::UE8M0 | QuantParam::UE4M3 => Scalar::BF16,
    }
}

/// Scales as the type of a parameter has them. Those of 8 bits are so coarse that they are rounded up, or elements would be cut off.
pub(super) fn rounded_scales(param: QuantParam, scales: &Array<f32>) -> Result<Array<f32>> {
    let numbers = match param {
        QuantParam::UE8M0 => Vec::from_iter((-126..=127).map(|power| 2_f64.powi(power) as f32)),
        QuantParam::UE4M3 => Minifloat::E4M3.sizes(),
        _ => return Ok(scales.cast_to(scale_type(param)).cast()),
    };
    let (table, last) = (table(scales.device()?, &numbers)?, numbers.len() as u32 - 1);
    let rounded = table.look_up(&table.search_sorted(scales, Side::Left)?.minimum(last));
    Ok(rounded.select(&scales.is_finite(), scales))
}

/// The code of the value that is nearest to each number. Its low bits are stored.
pub(super) fn encoded(value: QuantValue, x: &Array<f32>) -> Result<Array<i32>> {
    let Some(float) = Minifloat::of(value) else {
        let (least, greatest) = value.range();
        return Ok(x.round().clamp(least, greatest).cast());
    };
    let sizes = float.sizes();
    let halfway = Vec::from_iter(sizes.windows(2).map(|pair| pair[0].midpoint(pair[1])));
    let (halfway, size) = (table(x.device()?, &halfway)?, x.abs());
    // The two differ only at a tie, which goes to the even code.
    let below = halfway.search_sorted(&size, Side::Left)?;
    let above = halfway.search_sorted(&size, Side::Right)?;
    let sign = x.lt(0.0).cast::<u32>() << (float.bits - 1);
    Ok((below.select(&(&below & 1).eq(0), above) | sign).cast())
}

/// The number that each code stands for, unless the codes are whole numbers themselves.
pub(super) fn numbers(device: &Device, value: QuantValue) -> Result<Option<Array<f32>>> {
    let Some(float) = Minifloat::of(value) else {
        return Ok(None);
    };
    let mut sizes = float.sizes();
    sizes.extend((value == QuantValue::E5M2).then_some(f32::INFINITY));
    sizes.resize(1 << (float.bits - 1), f32::NAN);
    let negative = Vec::from_iter(sizes.iter().map(|size| -size));
    table(device, &[sizes, negative].concat()).map(Some)
}

/// A float of a few bits, the highest of which is its sign.
#[derive(Clone, Copy)]
struct Minifloat {
    bits: u32,
    fraction_bits: u32,
    greatest: f32,
}

impl Minifloat {
    const E4M3: Self = Self::new(8, 3, 448.0);

    const fn new(bits: u32, fraction_bits: u32, greatest: f32) -> Self {
        Self {
            bits,
            fraction_bits,
            greatest,
        }
    }

    fn of(value: QuantValue) -> Option<Self> {
        match value {
            QuantValue::E4M3 => Some(Self::E4M3),
            QuantValue::E5M2 => Some(Self::new(8, 2, 57344.0)),
            QuantValue::E2M1 => Some(Self::new(4, 1, 6.0)),
            _ => None,
        }
    }

    /// The finite numbers from zero upwards, which is the order of their codes.
    fn sizes(self) -> Vec<f32> {
        let bias = (1 << (self.bits - self.fraction_bits - 2)) - 1;
        let size = |code: i32| {
            let exponent = (code >> self.fraction_bits).max(1);
            let steps = code - ((exponent - 1) << self.fraction_bits);
            (f64::from(steps) * 2_f64.powi(exponent - bias - self.fraction_bits as i32)) as f32
        };
        let sizes = (0..1 << (self.bits - 1)).map(size);
        sizes.take_while(|&size| size <= self.greatest).collect()
    }
}

fn table(device: &Device, numbers: &[f32]) -> Result<Array<f32>> {
    Array::upload(device, numbers.len(), numbers)
}
