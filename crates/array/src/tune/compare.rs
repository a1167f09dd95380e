//! Whether two candidates gave the same results.

use lanework_client::Result;
use lanework_ir::{Const, Scalar};

use super::Outputs;
use crate::display::text;
use crate::kind::as_f64;

/// The elements of an output, on the host.
pub(super) struct Contents {
    element: Scalar,
    bytes: Vec<u8>,
}

impl Contents {
    pub(super) fn of(outputs: &mut impl Outputs) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        outputs.each_buffer(&mut |buffer| {
            let (element, bytes) = (buffer.element(), buffer.to_bytes()?);
            all.push(Self { element, bytes });
            Ok(())
        })?;
        Ok(all)
    }

    fn len(&self) -> usize {
        self.bytes.len() / self.element.bytes()
    }

    fn get(&self, index: usize) -> Const {
        let (size, mut word) = (self.element.bytes(), [0; 8]);
        let start = if cfg!(target_endian = "big") {
            8 - size
        } else {
            0
        };
        word[start..][..size].copy_from_slice(&self.bytes[index * size..][..size]);
        Const::from_bits(self.element, u64::from_ne_bytes(word))
    }

    /// The median size of some of the floats that are not zero. A sum that nearly cancels has an error in proportion to it.
    fn typical(&self) -> f64 {
        const SAMPLES: usize = 4096;
        let indices = (0..self.len()).step_by((self.len() / SAMPLES) | 1);
        let sizes = indices.map(|index| as_f64(self.get(index)).abs());
        let mut sizes = Vec::from_iter(sizes.filter(|&size| size > 0.0 && size.is_finite()));
        sizes.sort_by(f64::total_cmp);
        sizes.get(sizes.len() / 2).copied().unwrap_or(0.0)
    }

    fn difference(&self, expected: &Self, tolerance: Option<f64>) -> Option<String> {
        if (self.element, self.len()) != (expected.element, expected.len()) {
            return Some("another type or size".into());
        }
        if self.bytes == expected.bytes {
            return None;
        }
        let is_float = self.element.is_float();
        let typical = if is_float { expected.typical() } else { 0.0 };
        let tolerance = tolerance.unwrap_or_else(|| epsilon(self.element).sqrt());
        let is_close = |got: f64, want: f64| match want.is_finite() {
            true => (got - want).abs() <= tolerance * (want.abs() + typical),
            false => got.is_nan() && want.is_nan(),
        };
        let pairs = (0..self.len()).map(|index| (index, self.get(index), expected.get(index)));
        let mut unequal = pairs.filter(|(_, got, want)| got.bits() != want.bits());
        let (index, got, want) =
            unequal.find(|&(_, got, want)| !(is_float && is_close(as_f64(got), as_f64(want))))?;
        let (got, want) = (text(got, None), text(want, None));
        Some(format!("{got} for element {index}, and not {want}"))
    }
}

/// The first place where some outputs are not as expected.
pub(super) fn difference(
    found: &[Contents],
    expected: &[Contents],
    tolerance: Option<f64>,
) -> Option<String> {
    (found.iter().zip(expected).enumerate()).find_map(|(place, (found, expected))| {
        let difference = found.difference(expected, tolerance)?;
        Some(format!("output {place} has {difference}"))
    })
}

fn epsilon(float: Scalar) -> f64 {
    match float {
        Scalar::F16 => 1.0 / 1024.0,
        Scalar::BF16 => 1.0 / 128.0,
        Scalar::F32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    }
}
