//! `ModuleOps`, and sampling on a grid.

pub mod convolutions;
pub mod layers;
pub mod pooling;
pub mod resampling;
pub mod sequences;

use crate::support::*;

/// All the cases, or on a device that compiles slowly only the first so many.
fn cases<T>(
    on: &Target,
    always: usize,
    all: impl IntoIterator<Item = T>,
) -> impl Iterator<Item = T> {
    let takes_all = on.is_quick() || on.is_thorough;
    all.into_iter()
        .take(if takes_all { usize::MAX } else { always })
}

/// Every float type for the first case, and `f32` for the others.
fn types(on: &Target, case: usize) -> &'static [DType] {
    if case == 0 || on.is_thorough {
        FLOATS
    } else {
        F32
    }
}

fn zeros(shape: &[usize]) -> Input {
    floats(shape).map(|_| 0.0)
}

/// Numbers from their indices.
fn tabulated<const N: usize>(shape: [usize; N], number: impl Fn([usize; N]) -> f64) -> Input {
    let index = |place: usize| {
        std::array::from_fn(|axis| {
            place / shape[axis + 1..].iter().product::<usize>() % shape[axis]
        })
    };
    input(
        &shape,
        &Vec::from_iter((0..shape.iter().product()).map(index).map(number)),
    )
}

/// The number at an index.
fn at<const N: usize>(input: &Input, index: [usize; N]) -> f64 {
    let axes = input.shape.iter().zip(index);
    input.values[axes.fold(0, |place, (length, index)| place * length + index)]
}
