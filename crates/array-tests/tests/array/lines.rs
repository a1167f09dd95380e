//! What the tests of operations along an axis share.

use ndarray::{ArrayD, Axis};

/// Each line along an axis, replaced by one of `length` elements.
pub fn map_lines<T: Copy, U: Copy + Default>(
    x: &ArrayD<T>,
    axis: usize,
    length: usize,
    f: impl Fn(Vec<T>) -> Vec<U>,
) -> ArrayD<U> {
    let mut shape = x.shape().to_vec();
    shape[axis] = length;
    let mut result = ArrayD::default(shape);
    for (mut to, from) in std::iter::zip(result.lanes_mut(Axis(axis)), x.lanes(Axis(axis))) {
        to.assign(&ndarray::aview1(&f(from.to_vec())[..length]));
    }
    result
}
