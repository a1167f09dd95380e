//! Burn's distributions, from the random source of a device.

use burn_backend::{DType, Distribution, Scalar, bf16, f16};
use lanework::array::Random;
use lanework::ir::Scalar as Type;
use lanework::{Error, Result};

use super::Array;
use crate::LaneworkDevice;
use crate::dtype::{for_element, scalar_of};

/// Burn's default integers are those below this.
const DEFAULT_END: i128 = 255;

pub(super) fn draw(
    shape: &[usize],
    distribution: Distribution,
    device: &LaneworkDevice,
    dtype: DType,
) -> Result<Array> {
    let (element, source) = (scalar_of(dtype), &mut *device.random());
    let is_long = element.bits() == 64 && device.lanework().info().supports(Type::F64);
    let wide = if is_long { Type::F64 } else { Type::F32 };
    match distribution {
        Distribution::Default if element.is_float() => fractions(source, shape, element),
        Distribution::Default => {
            let last = (DEFAULT_END - 1).min(element.range().1);
            integers(source, shape, element, [0, last])
        }
        Distribution::Uniform(low, high) if low.is_finite() && high.is_finite() && low <= high => {
            if element.is_int() {
                return integers(
                    source,
                    shape,
                    element,
                    [low as i128, (high as i128).saturating_sub(1)],
                );
            }
            let share = fractions(source, shape, wide)?;
            let x = (&share * high + (1.0 - &share) * low).cast_to(element);
            // Rounding may have taken it to the upper end, which is left out.
            Ok(x.select(&(x.ge(low) & x.lt(high)), low))
        }
        Distribution::Bernoulli(chance @ 0.0..=1.0) => {
            Ok(fractions(source, shape, wide)?.lt(chance).cast_to(element))
        }
        Distribution::Normal(mean, deviation) if mean.is_finite() && deviation.is_finite() => {
            let normal = for_element!(wide, F => source.normal::<F>(shape)?.into_dynamic(); F32 f32, F64 f64);
            Ok((normal * deviation + mean).cast_to(element))
        }
        _ => Err(Error::operation(
            "`random`",
            format!("{distribution:?} is no distribution"),
            "give it finite numbers, the lower end first, or a chance from 0 to 1",
        )),
    }
}

fn fractions(source: &mut Random, shape: &[usize], element: Type) -> Result<Array> {
    for_element!(
        element, F => source.uniform::<F>(shape).map(Array::into_dynamic);
        F16 f16, BF16 bf16, F32 f32, F64 f64
    )
}

/// Both ends are included.
fn integers(source: &mut Random, shape: &[usize], element: Type, ends: [i128; 2]) -> Result<Array> {
    let ([first, last], (least, greatest)) = (ends, element.range());
    if first < least || first > last || last > greatest {
        return Err(Error::operation(
            "`random`",
            format!("{first}..={last} is no range of `{element}`"),
            "give a range within the type that is not empty",
        ));
    }
    let [first, last] =
        ends.map(|end| u64::try_from(end).map_or(Scalar::Int(end as i64), Scalar::UInt));
    for_element!(
        element, T => source.integers::<T>(shape, first.elem::<T>()..=last.elem()).map(Array::into_dynamic);
        I8 i8, U8 u8, I16 i16, U16 u16, I32 i32, U32 u32, I64 i64, U64 u64
    )
}
