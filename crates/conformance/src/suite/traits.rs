//! Methods, traits and operators call what Rust calls.

use std::ops::{Add, AddAssign, BitXor, Index, IndexMut, Mul, Neg, Not};

use lanework_lang::Data;

use super::oracle::{per_index, per_value};
use super::structs::mix;
use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    per_value!(methods_and_associated_functions),
    per_value!(operators_of_a_struct),
    per_value!(operators_in_generic_code),
    per_value!(indexing_a_struct),
    per_value!(equality_written_by_hand),
    per_value!(conversions),
    per_index!(traits_with_defaults_and_constants),
    per_value!(associated_types),
    per_value!(methods_that_share_a_name),
    per_value!(trait_method_with_a_built_in_name),
    per_value!(float_literals_of_a_type_parameter),
    case!(kernel_generic_over_a_trait),
];

#[derive(Clone, Copy, Data, Default)]
struct Pair<T> {
    a: T,
    b: T,
}

type Words = Pair<u32>;

#[device]
impl Words {
    const ONE: Self = Self { a: 1, b: 1 };

    fn small(x: u32) -> Self {
        Self {
            a: x % 100,
            b: x % 7,
        }
    }

    fn hash(self) -> u32 {
        mix(self.a, self.b)
    }

    fn larger(&self) -> &u32 {
        if self.a > self.b { &self.a } else { &self.b }
    }

    fn scale(&mut self, factor: u32) -> &mut Self {
        (self.a, self.b) = (self.a * factor, self.b * factor);
        self
    }

    fn len(&self) -> u32 {
        self.a + self.b
    }
}

#[device]
impl<T: Add<Output = T>> Add for Pair<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self {
            a: self.a + other.a,
            b: self.b + other.b,
        }
    }
}

#[device]
impl Add<&Words> for &Words {
    type Output = u32;

    fn add(self, other: &Words) -> u32 {
        self.a + other.b
    }
}

#[device]
impl AddAssign<u32> for Words {
    fn add_assign(&mut self, amount: u32) {
        self.a += amount;
    }
}

#[device]
impl Mul<Words> for u32 {
    type Output = Words;

    fn mul(self, mut pair: Words) -> Words {
        *pair.scale(self)
    }
}

#[device]
impl Neg for Words {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            a: self.b,
            b: self.a,
        }
    }
}

#[device]
impl Not for Words {
    type Output = bool;

    fn not(self) -> bool {
        self.b == 0
    }
}

#[device]
impl BitXor<u8> for Words {
    type Output = u32;

    fn bitxor(self, bits: u8) -> u32 {
        self.a ^ bits as u32
    }
}

#[device]
impl<T> Index<usize> for Pair<T> {
    type Output = T;

    fn index(&self, at: usize) -> &T {
        match at {
            0 => &self.a,
            1 => &self.b,
            _ => panic!("a pair has two parts"),
        }
    }
}

#[device]
impl<T> IndexMut<usize> for Pair<T> {
    fn index_mut(&mut self, at: usize) -> &mut Self::Output {
        if at == 0 { &mut self.a } else { &mut self.b }
    }
}

#[device]
impl PartialEq for Words {
    fn eq(&self, other: &Self) -> bool {
        self.b == other.b
    }
}

#[device]
impl From<u32> for Words {
    fn from(x: u32) -> Self {
        Self::small(x / 2)
    }
}

#[device]
fn methods_and_associated_functions(x: u32, k: u32) -> u32 {
    let mut pair = Pair::small(x);
    pair.scale(k + 1).scale(2);
    let twice_borrowed = &&pair;
    let hash = mix(twice_borrowed.hash(), *pair.larger() + pair.len());
    mix(
        hash,
        Words::hash(Words::ONE) ^ <Words>::small(k).scale(3).hash(),
    )
}

#[device]
#[expect(clippy::op_ref, reason = "the operator on references is another")]
fn operators_of_a_struct(x: u32, k: u32) -> u32 {
    let mut pair = Words::small(x) + k * Words::small(x / 3);
    pair += 2;
    pair += pair.len();
    mix(
        (-pair).hash(),
        (&pair + &Words::ONE) + !pair as u32 + (pair ^ 3),
    )
}

#[device]
fn sum_of<T: Add<Output = T> + Copy + Default, const N: usize>(values: [T; N]) -> T {
    let mut sum = T::default();
    for value in values {
        sum = sum + value;
    }
    sum
}

#[device]
trait Doubling: Add<Output = Self> + Copy {
    fn doubled(self) -> Self {
        self + self
    }
}

#[device]
impl Doubling for Words {}

#[device]
fn operators_in_generic_code(x: u32, k: u32) -> u32 {
    let nested = Pair {
        a: Words::small(x),
        b: Words::small(k),
    };
    let sum = sum_of([
        nested,
        nested,
        Pair {
            a: Words::ONE,
            b: nested.a.doubled(),
        },
    ]);
    mix(mix(sum.a.hash(), sum.b.hash()), sum_of([x % 9, k]))
}

#[device]
fn indexing_a_struct(x: u32, k: u32) -> u32 {
    let mut nested = Pair {
        a: Words::small(x),
        b: Words::small(k),
    };
    nested[x as usize % 2][x as usize / 2 % 2] += 1000;
    nested[k as usize % 2].scale(3);
    mix(
        mix(nested.a.hash(), nested[1].hash()),
        nested[0][x as usize % 2],
    )
}

#[device]
fn equality_written_by_hand(x: u32, k: u32) -> u32 {
    let (pair, other) = (Words::small(x), &Words::small(k));
    (pair == *other) as u32 + 2 * (&pair != other) as u32
}

#[device]
fn conversions(x: u32, k: u32) -> u32 {
    let (pair, wide): (Words, u32) = (x.into(), (k as u8).into());
    mix(
        pair.hash(),
        Words::from(k).hash() ^ (wide + u32::from(x > k)),
    )
}

#[device]
trait Monoid {
    const UNIT: u32;

    fn join(a: u32, b: u32) -> u32;

    fn fold<const N: usize>(x: &[u32], from: usize) -> u32 {
        let mut result = Self::UNIT;
        for at in from..x.len().min(from + N) {
            result = Self::join(result, x[at]);
        }
        result
    }
}

struct Least;
struct Hashed;

#[device]
impl Monoid for Least {
    const UNIT: u32 = u32::MAX;

    fn join(a: u32, b: u32) -> u32 {
        a.min(b)
    }
}

#[device]
impl Monoid for Hashed {
    const UNIT: u32 = 1;

    fn join(a: u32, b: u32) -> u32 {
        mix(a, b)
    }

    fn fold<const N: usize>(x: &[u32], from: usize) -> u32 {
        Self::join(x[from], N as u32)
    }
}

#[device]
fn folded_twice<M>(x: &[u32], from: usize) -> u32
where
    M: Monoid,
{
    M::join(M::fold::<2>(x, from), <M as Monoid>::fold::<5>(x, 0))
}

#[device]
fn traits_with_defaults_and_constants(i: usize, x: &[u32], _: usize) -> u32 {
    Hashed::join(folded_twice::<Least>(x, i), folded_twice::<Hashed>(x, i))
}

#[device]
trait Source {
    type Word;
    const SEED: Self;

    fn draw(&mut self) -> Self::Word;
}

#[device]
impl Source for Words {
    type Word = u32;
    const SEED: Self = Self { a: 3, b: 4 };

    fn draw(&mut self) -> u32 {
        self.a = mix(self.a, self.b);
        self.a
    }
}

#[device]
fn drawn<S: Source>(skipped: u32) -> S::Word {
    let mut source = S::SEED;
    for _ in 0..skipped {
        source.draw();
    }
    source.draw()
}

#[device]
fn associated_types(x: u32, k: u32) -> u32 {
    drawn::<Words>(x % 5 + k)
}

#[device]
trait Named {
    fn len(&self) -> u32;
}

#[device]
trait Counted {
    fn len(&self) -> u32 {
        2
    }
}

#[device]
impl Named for Words {
    fn len(&self) -> u32 {
        1000 + self.a
    }
}

#[device]
impl Counted for Words {}

#[device]
fn by_bound<T: Named>(first: &T, second: &impl Counted) -> u32 {
    first.len() + second.len()
}

#[device]
fn methods_that_share_a_name(x: u32, k: u32) -> u32 {
    let pair = Words::small(x ^ k);
    let hash = mix(pair.len(), by_bound(&pair, &pair));
    mix(
        hash,
        Named::len(&pair) + 3 * Counted::len(&pair) + 7 * Words::len(&pair),
    )
}

#[device]
trait Magnitude {
    fn abs(self) -> Self;
}

#[device]
impl Magnitude for i32 {
    fn abs(self) -> Self {
        self.abs() + 100
    }
}

#[device]
impl Magnitude for u32 {
    fn abs(self) -> Self {
        self % 10
    }
}

#[device]
fn magnitude(x: impl Magnitude) -> impl Magnitude {
    x.abs()
}

#[device]
fn magnitude_of<T: Magnitude>(x: T) -> T {
    x.abs()
}

#[device]
#[allow(
    clippy::cast_abs_to_unsigned,
    reason = "these methods are what is tested"
)]
fn trait_method_with_a_built_in_name(x: u32, k: u32) -> u32 {
    let signed = (x % 50) as i32 - 25;
    magnitude(k);
    let hash = mix(signed.abs() as u32, magnitude_of(signed) as u32);
    mix(
        mix(hash, x.abs()),
        (i32::abs(signed) * Magnitude::abs(signed)) as u32,
    )
}

#[device(float = F)]
fn polynomial<F: Float>(x: F) -> F {
    let mut sum = 0.5;
    sum += 2.0 * x * x;
    sum.max(-1.0)
}

#[device]
fn float_literals_of_a_type_parameter(x: u32, k: u32) -> u32 {
    polynomial((x % 16 + k) as f32).to_bits()
}

fn kernel_generic_over_a_trait(device: &Device) -> Result<()> {
    #[kernel]
    fn windows<M: Monoid, const N: usize>(at: Item, out: &mut [u32], x: &[u32]) {
        out[at] = M::fold::<N>(x, at.index());
    }

    let (x, mut out) = (device.upload(&[5, 9, 2, 7])?, device.filled(4, UNTOUCHED)?);
    windows::<Least, 2>(&mut out, &x).launch(4)?;
    same("least", &out.to_vec()?, [5, 2, 2, 7]);
    windows::<Hashed, 2>(&mut out, &x).launch(4)?;
    same(
        "hashed",
        &out.to_vec()?,
        [5, 9, 2, 7].map(|word| mix(word, 2)),
    );
    Ok(())
}
