//! The types that are [`ToDevice`](crate::ToDevice) without a derive.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;

use half::{bf16, f16};
use lanework_ir::Scalar;

use crate::to_device::{Destination, Transfer};
use crate::{Buffer, FloatElement, RawBuffer, Result, WithFloats};

impl Transfer<Self> for RawBuffer {
    fn transfer(value: &Self, to: &Destination<'_>) -> Result<Self> {
        value.copy_to(to.device, to.float)
    }
}

impl<F> WithFloats<F> for RawBuffer {
    type Converted = Self;
}

// There is no `Element` bound, so that a struct with a buffer of `T` needs none.
impl<T: Transfer<U>, U, const D: usize> Transfer<Buffer<U, D>> for Buffer<T, D> {
    fn transfer(value: &Self, to: &Destination<'_>) -> Result<Buffer<U, D>> {
        let (parts, planes) = match &value.planes {
            Some(planes) => {
                let mut floats = Vec::new();
                T::new_floats(&mut floats);
                let (planes, parts) = planes.copy_to(&value.parts, to.device, floats)?;
                (parts.into(), Some(planes))
            }
            None => (
                [value.parts[0].copy_to(to.device, T::NEW_FLOAT)?].into(),
                None,
            ),
        };
        Ok(Buffer {
            parts,
            planes,
            element: PhantomData,
        })
    }
}

impl<T: WithFloats<F>, F, const D: usize> WithFloats<F> for Buffer<T, D> {
    type Converted = Buffer<T::Converted, D>;
}

macro_rules! floats {
    ($($float:ty => $scalar:ident),*) => {$(
        impl<F: FloatElement> Transfer<F> for $float {
            const NEW_FLOAT: Option<Scalar> = match F::SCALAR {
                Scalar::$scalar => None,
                other => Some(other),
            };

            fn transfer(value: &Self, _: &Destination<'_>) -> Result<F> {
                Ok(F::__from_f64(f64::from(*value)))
            }

            fn new_floats(floats: &mut Vec<Scalar>) {
                floats.push(F::SCALAR);
            }
        }

        impl<F: FloatElement> WithFloats<F> for $float {
            type Converted = F;
        }
    )*};
}

floats!(f16 => F16, bf16 => BF16, f32 => F32, f64 => F64);

macro_rules! cloned {
    ($($plain:ty),*) => {$(
        impl Transfer<Self> for $plain {
            fn transfer(value: &Self, _: &Destination<'_>) -> Result<Self> {
                Ok(Clone::clone(value))
            }
        }

        impl<F> WithFloats<F> for $plain {
            type Converted = Self;
        }
    )*};
}

cloned!(
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
);
cloned!((), bool, char, String, &str);

impl<T: ?Sized, U: ?Sized> Transfer<PhantomData<U>> for PhantomData<T> {
    fn transfer(_: &Self, _: &Destination<'_>) -> Result<PhantomData<U>> {
        Ok(PhantomData)
    }
}

impl<T: Transfer<U>, U> Transfer<Box<U>> for Box<T> {
    fn transfer(value: &Self, to: &Destination<'_>) -> Result<Box<U>> {
        T::transfer(value, to).map(Box::new)
    }
}

impl<T: WithFloats<F>, F> WithFloats<F> for Box<T> {
    type Converted = Box<T::Converted>;
}

impl<T: Transfer<U>, U> Transfer<Option<U>> for Option<T> {
    fn transfer(value: &Self, to: &Destination<'_>) -> Result<Option<U>> {
        value.as_ref().map(|some| T::transfer(some, to)).transpose()
    }

    fn new_floats(floats: &mut Vec<Scalar>) {
        T::new_floats(floats);
    }
}

impl<T: WithFloats<F>, F> WithFloats<F> for Option<T> {
    type Converted = Option<T::Converted>;
}

impl<T: Transfer<U>, U> Transfer<Vec<U>> for Vec<T> {
    fn transfer(value: &Self, to: &Destination<'_>) -> Result<Vec<U>> {
        value.iter().map(|each| T::transfer(each, to)).collect()
    }
}

impl<T: WithFloats<F>, F> WithFloats<F> for Vec<T> {
    type Converted = Vec<T::Converted>;
}

impl<T: Transfer<U>, U, const N: usize> Transfer<[U; N]> for [T; N] {
    fn transfer(value: &Self, to: &Destination<'_>) -> Result<[U; N]> {
        let all = value.iter().map(|each| T::transfer(each, to));
        let all = all.collect::<Result<Vec<U>>>()?.try_into();
        Ok(all.ok().expect("each element gave one"))
    }

    fn new_floats(floats: &mut Vec<Scalar>) {
        (0..N).for_each(|_| T::new_floats(floats));
    }
}

impl<T: WithFloats<F>, F, const N: usize> WithFloats<F> for [T; N] {
    type Converted = [T::Converted; N];
}

impl<K: Clone + Ord, T: Transfer<U>, U> Transfer<BTreeMap<K, U>> for BTreeMap<K, T> {
    fn transfer(value: &Self, to: &Destination<'_>) -> Result<BTreeMap<K, U>> {
        let entries = value.iter();
        entries
            .map(|(key, each)| Ok((key.clone(), T::transfer(each, to)?)))
            .collect()
    }
}

impl<K: Clone + Ord, T: WithFloats<F>, F> WithFloats<F> for BTreeMap<K, T> {
    type Converted = BTreeMap<K, T::Converted>;
}

impl<K: Clone + Eq + Hash, T: Transfer<U>, U, S: BuildHasher + Default> Transfer<HashMap<K, U, S>>
    for HashMap<K, T, S>
{
    fn transfer(value: &Self, to: &Destination<'_>) -> Result<HashMap<K, U, S>> {
        let entries = value.iter();
        entries
            .map(|(key, each)| Ok((key.clone(), T::transfer(each, to)?)))
            .collect()
    }
}

impl<K: Clone + Eq + Hash, T: WithFloats<F>, F, S: BuildHasher + Default> WithFloats<F>
    for HashMap<K, T, S>
{
    type Converted = HashMap<K, T::Converted, S>;
}

/// Implements the traits for each tuple that starts with the fields in brackets and goes on with some of the rest.
macro_rules! tuples {
    ([$($index:tt $from:ident $into:ident)*]) => {};
    ([$($done:tt)*] $index:tt $from:ident $into:ident $(, $($rest:tt)*)?) => {
        tuples!(@one $($done)* $index $from $into);
        tuples!([$($done)* $index $from $into] $($($rest)*)?);
    };
    (@one $($index:tt $from:ident $into:ident)*) => {
        impl<$($from: Transfer<$into>, $into),*> Transfer<($($into,)*)> for ($($from,)*) {
            fn transfer(value: &Self, to: &Destination<'_>) -> Result<($($into,)*)> {
                Ok(($($from::transfer(&value.$index, to)?,)*))
            }

            fn new_floats(floats: &mut Vec<Scalar>) {
                $($from::new_floats(floats);)*
            }
        }

        impl<F, $($from: WithFloats<F>),*> WithFloats<F> for ($($from,)*) {
            type Converted = ($($from::Converted,)*);
        }
    };
}

tuples!([] 0 T0 U0, 1 T1 U1, 2 T2 U2, 3 T3 U3, 4 T4 U4, 5 T5 U5, 6 T6 U6, 7 T7 U7, 8 T8 U8, 9 T9 U9, 10 T10 U10, 11 T11 U11);
