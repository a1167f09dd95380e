//! The operations on float, int and bool tensors.
//!
//! `float`, `int`, `bool`, `activation` and `transaction` implement Burn's traits, mostly through the macros of `methods`. The other
//! modules do the work, for any kind of tensor.

#[macro_use]
mod methods;

mod activation;
mod arithmetic;
mod arrange;
mod bool;
mod create;
mod float;
mod index;
mod int;
mod order;
mod random;
mod transaction;

use burn_backend::Scalar;
use lanework::Result;
use lanework::array::{Dynamic, Kind};
use lanework::ir::Scalar as Type;

use crate::LaneworkTensor;
use crate::dtype::constant;
use crate::tensor::or_panic;

type Array<T = Dynamic> = lanework::array::Array<T>;

/// The tensor of a result, or a panic with its error.
#[track_caller]
fn done<T: Kind>(result: Result<Array<T>>) -> LaneworkTensor {
    LaneworkTensor::new(or_panic(result))
}

/// A number of an array's type, on its device.
fn beside(array: &Array, number: impl Into<Scalar>) -> Array {
    let number = constant(number.into(), element(array));
    or_panic(Array::filled_with(or_panic(array.device()), [], number))
}

fn element(array: &Array) -> Type {
    or_panic(array.element())
}

/// Computes a formula of 16-bit floats in `f32`, so that it is rounded once. The function is given a cast to that type.
fn widely(like: &Array, formula: impl FnOnce(&dyn Fn(&Array) -> Array) -> Array) -> Array {
    let own = element(like);
    let widen = |x: &Array| match own.is_half() && element(x) == own {
        true => x.cast_to(Type::F32),
        false => x.clone(),
    };
    formula(&widen).cast_to(own)
}
