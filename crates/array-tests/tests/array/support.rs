//! Random inputs in awkward layouts, and comparisons with references.

use std::fmt::Debug;

use fastrand::Rng;
use lanework::array::Kind;
use lanework::prelude::*;
use lanework::{Element, Result};
use ndarray::ArrayD;

/// A test and its path.
pub type Test = (&'static str, fn(&Device) -> Result<()>);

/// Lists a module's tests.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[crate::support::Test] = &[$((concat!(module_path!(), "::", stringify!($test)), $test)),*];
    };
}

/// Shapes with no axis, one element, no element, and prime lengths.
pub const SHAPES: [&[usize]; 8] = [
    &[],
    &[1],
    &[0],
    &[3, 0, 2],
    &[131],
    &[7, 67],
    &[67, 1, 3],
    &[2, 3, 5, 17],
];

pub fn random<T>(shape: &[usize], mut element: impl FnMut() -> T) -> ArrayD<T> {
    ArrayD::from_shape_simple_fn(shape, &mut element)
}

/// Floats from −2 to 2.
pub fn floats(rng: &mut Rng, shape: &[usize]) -> ArrayD<f32> {
    random(shape, || 4.0 * rng.f32() - 2.0)
}

/// Those, of which about one in twenty is a NaN.
pub fn with_nans(rng: &mut Rng, shape: &[usize]) -> ArrayD<f32> {
    floats(rng, shape).mapv(|x| if rng.u8(..20) == 0 { f32::NAN } else { x })
}

pub fn upload<T: Element + Kind>(device: &Device, x: &ArrayD<T>) -> Result<Array<T>> {
    Array::upload(device, x.shape(), &Vec::from_iter(x.iter().copied()))
}

/// The same elements with their axes stored in reverse order, the first of them backwards and with gaps.
pub fn strided<T: Element + Kind>(device: &Device, x: &ArrayD<T>) -> Result<Array<T>> {
    if x.ndim() == 0 {
        return upload(device, x);
    }
    let mut stored = x.view();
    stored.invert_axis(ndarray::Axis(0));
    let stored = stored.reversed_axes();
    let mut shape = stored.shape().to_vec();
    shape[x.ndim() - 1] *= 2;
    let twice = Vec::from_iter(stored.iter().flat_map(|&x| [x, x]));
    let axes = Vec::from_iter((0..x.ndim()).rev());
    let array = Array::upload(device, shape, &twice)?.step_by(-1, 2)?;
    array.permute(&axes[..])?.reverse(0)
}

/// Contiguous, and [`strided`].
pub fn layouts<T: Element + Kind>(device: &Device, x: &ArrayD<T>) -> Result<[Array<T>; 2]> {
    Ok([upload(device, x)?, strided(device, x)?])
}

#[track_caller]
pub fn assert_same<T: Element + Kind + PartialEq + Debug>(
    got: &Array<T>,
    want: &ArrayD<T>,
) -> Result<()> {
    assert_eq!(got.shape()?, want.shape());
    assert_eq!(
        got.to_vec()?,
        Vec::from_iter(want.iter().copied()),
        "shape {:?}",
        want.shape()
    );
    Ok(())
}

/// Each element is within `tolerance * (1 + |want|)`, and NaN where the reference is. A device without strict floats may give
/// anything for a NaN or an infinity.
#[track_caller]
pub fn assert_close<T: Element + Kind + Into<f64>>(
    got: &Array<T>,
    want: &ArrayD<f64>,
    tolerance: f64,
) -> Result<()> {
    assert_eq!(got.shape()?, want.shape());
    let is_strict = got.device()?.info().strict_floats;
    for (index, (got, &want)) in got.to_vec()?.into_iter().map(T::into).zip(want).enumerate() {
        let is_right = match want.is_finite() {
            true => (got - want).abs() <= tolerance * (1.0 + want.abs()),
            false => !is_strict || got == want || (got.is_nan() && want.is_nan()),
        };
        assert!(is_right, "element {index} is {got}, not {want}");
    }
    Ok(())
}

/// The result is an error whose text has each of these parts.
#[track_caller]
pub fn assert_error<T: Debug>(result: Result<T>, parts: &[&str]) {
    let text = result.expect_err("it should fail").to_string();
    assert!(
        parts.iter().all(|part| text.contains(part)),
        "expected {parts:?} in:\n{text}"
    );
}
