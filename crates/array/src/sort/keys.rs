//! Elements of any type as unsigned keys that have their order.

use std::ops::{BitAnd, BitXor};

use lanework_client::{Element, Result};
use lanework_ir::Scalar;
use lanework_lang::prelude::*;

use super::Order;
use crate::lazy::Stub;
use crate::{Array, Dynamic};

#[device]
pub(super) trait Key:
    Element + PartialOrd + BitAnd<Output = Self> + BitXor<Output = Self>
{
    const NONE: Self;

    fn low_bits_of(bits: u64) -> Self;

    /// The 32 bits above the lowest so many.
    fn word_at(self, shift: u32) -> u32;

    /// The sum, which wraps.
    fn plus(self, other: Self) -> Self;
}

macro_rules! keys {
    ($($key:ident)*) => {$(
        #[device]
        impl Key for $key {
            const NONE: Self = 0;

            fn low_bits_of(bits: u64) -> Self {
                bits as $key
            }

            fn word_at(self, shift: u32) -> u32 {
                (self >> shift) as u32
            }

            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
        }
    )*};
}

keys!(u32 u64);

/// The way between the elements of a type and their keys.
pub(super) struct Coding {
    element: Scalar,
    order: Order,
}

/// A coding as masks, so that all types of one width share their code.
#[derive(Clone, Copy, Data)]
struct Masks<K> {
    /// All the bits of an element.
    all: K,
    sign: K,
    /// What is inverted in a negative number: a float's magnitude.
    magnitude: K,
    /// What is inverted in each: the sign, and for a descending order all else instead.
    flip: K,
    /// Inverting puts the NaNs of one sign first. Adding this takes them round to the end.
    turn: K,
    /// The greatest magnitude that is no NaN.
    infinity: K,
}

#[derive(Clone, Copy, Data)]
enum Way {
    To,
    /// Both zeros get one key, and so do all NaNs.
    ToTied,
    Back,
}

impl Coding {
    pub(super) fn new(element: Scalar, order: Order) -> Self {
        Self { element, order }
    }

    /// The number of bits in which keys differ.
    pub(super) fn bits(&self) -> u32 {
        8 * self.element.bytes() as u32
    }

    /// Keys from which [`Coding::elements`] gives the very same bits.
    pub(super) fn keys(&self, elements: &Array<Dynamic>) -> Result<Array<Dynamic>> {
        self.coded(&elements.with_bits_as(self.unsigned())?, Way::To)
    }

    /// Keys that are equal where the elements count as equal.
    pub(super) fn tied_keys(&self, elements: &Array<Dynamic>) -> Result<Array<Dynamic>> {
        match self.element.is_float() {
            true => self.coded(&elements.with_bits_as(self.unsigned())?, Way::ToTied),
            false => self.keys(elements),
        }
    }

    pub(super) fn elements(&self, keys: &Array<Dynamic>) -> Result<Array<Dynamic>> {
        let bits = self.coded(keys, Way::Back)?.cast_to(self.unsigned());
        bits.with_bits_as(self.element)
    }

    /// The type without a sign that is as wide as an element.
    fn unsigned(&self) -> Scalar {
        match self.bits() {
            _ if self.element == Scalar::Bool => Scalar::Bool,
            8 => Scalar::U8,
            16 => Scalar::U16,
            32 => Scalar::U32,
            _ => Scalar::U64,
        }
    }

    fn coded(&self, bits: &Array<Dynamic>, way: Way) -> Result<Array<Dynamic>> {
        let wide = bits.cast_to(if self.bits() == 64 {
            Scalar::U64
        } else {
            Scalar::U32
        });
        let result = &mut Stub;
        let launch = match self.bits() {
            _ if self.element == self.unsigned() && self.order == Order::Ascending => {
                return Ok(wide);
            }
            64 => code::<u64>(result, &Stub, self.masks(), way),
            _ => code::<u32>(result, &Stub, self.masks(), way),
        };
        Array::call(launch, &[&wide])
    }

    fn masks<K: Key>(&self) -> Masks<K> {
        let all = u64::MAX >> (u64::BITS - self.bits());
        let sign = if self.element == self.unsigned() {
            0
        } else {
            all - all / 2
        };
        let (magnitude, fraction) = match self.element {
            Scalar::F16 => (all / 2, (1 << (f16::MANTISSA_DIGITS - 1)) - 1),
            Scalar::BF16 => (all / 2, (1 << (bf16::MANTISSA_DIGITS - 1)) - 1),
            Scalar::F32 => (all / 2, (1 << (f32::MANTISSA_DIGITS - 1)) - 1),
            Scalar::F64 => (all / 2, (1 << (f64::MANTISSA_DIGITS - 1)) - 1),
            _ => (0, 0_u64),
        };
        let flip = if self.order == Order::Ascending {
            sign
        } else {
            sign ^ all
        };
        let [all, sign, magnitude, flip, turn, infinity] = [
            all,
            sign,
            magnitude,
            flip,
            fraction.wrapping_neg(),
            magnitude - fraction,
        ]
        .map(K::low_bits_of);
        Masks {
            all,
            sign,
            magnitude,
            flip,
            turn,
            infinity,
        }
    }
}

#[device]
impl<K: Key> Masks<K> {
    /// Its own inverse.
    fn folded(self, bits: K) -> K {
        if bits & self.sign == K::NONE {
            bits
        } else {
            bits ^ self.magnitude
        }
    }

    fn key(self, bits: K) -> K {
        (self.folded(bits) ^ self.flip).plus(self.turn) & self.all
    }
}

#[kernel]
fn code<K: Key>(at: Item, result: &mut [K], x: &[K], masks: Masks<K>, #[comptime] way: Way) {
    let (bits, size) = (x[at], x[at] & masks.magnitude);
    result[at] = match way {
        Way::To => masks.key(bits),
        Way::ToTied if size > masks.infinity => masks.all,
        Way::ToTied => masks.key(if size == K::NONE { size } else { bits }),
        Way::Back => {
            let fraction = masks.magnitude ^ masks.infinity;
            masks.folded((bits.plus(fraction) & masks.all) ^ masks.flip)
        }
    };
}
