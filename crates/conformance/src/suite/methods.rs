//! The methods of numbers that take several operations, on every pair of edge cases.

use std::num::FpCategory;

use half::{bf16, f16};
use lanework_ir::{BinaryOp, Const, Op};

use super::faults::fault_of;
use super::native;
use crate::allowances::{Precision, allows, allows_operation, number};
use crate::edges;
use crate::harness::*;

/// The test of a `fn(x, y) -> [_; N]`, which is written as the list of its results.
macro_rules! methods {
    ($number:ident from $from_bits:expr, |$x:ident, $y:ident| [$($result:expr),* $(,)?]) => {
        Test::new(module_path!(), stringify!($number), |device| {
            const NAMES: &[&str] = &[$(stringify!($result)),*];
            const COUNT: usize = NAMES.len();
            #[device]
            fn results($x: $number, $y: $number) -> [$number; COUNT] {
                [$($result),*]
            }
            #[kernel]
            fn tabulate(at: Item, out: &mut View<$number, 2>, x: &[$number], y: &[$number]) {
                ballast(at.index(), at.extent());
                let all = results(x[at], y[at]);
                for n in 0..COUNT {
                    out[[n, at.index()]] = all[n];
                }
            }
            compare(device, NAMES, $from_bits, results, |out, x, y| tabulate(out, x, y).launch(x.len()))
        })
        .needs(Need::of(<$number as Element>::SCALAR))
    };
}

/// What is no number, folded into one.
macro_rules! digests {
    ($int:ident) => {
        #[device]
        fn some(result: Option<$int>) -> $int {
            match result {
                Some(number) => number,
                None => 0x5a,
            }
        }
        #[device]
        fn flagged((number, flag): ($int, bool)) -> $int {
            if flag { !number } else { number }
        }
    };
}

macro_rules! integer {
    ($int:ident, |$x:ident, $y:ident| $($more:expr),*) => {{
        digests!($int);
        methods!($int from |bits| bits as $int, |$x, $y| [
            $x.saturating_add($y),
            $x.saturating_sub($y),
            $x.saturating_mul($y),
            $x.saturating_pow($y as u32),
            flagged($x.overflowing_add($y)),
            flagged($x.overflowing_sub($y)),
            flagged($x.overflowing_mul($y)),
            flagged($x.overflowing_neg()),
            flagged($x.overflowing_pow($y as u32)),
            flagged($x.overflowing_shl($y as u32)),
            some($x.checked_shr($y as u32)),
            some($x.checked_pow(7)),
            some($x.checked_div($y)),
            some($x.checked_rem($y)),
            some($x.checked_div_euclid($y)),
            some($x.checked_rem_euclid($y)),
            if $y == 0 { 0 } else { $x.wrapping_div($y) ^ $x.wrapping_rem($y) },
            if $y == 0 { 0 } else { $x.saturating_div($y) },
            $x.div_euclid(7) ^ $x.rem_euclid(10),
            ($x & 3).pow(3).strict_add($y & 63),
            $x.abs_diff($y) as $int,
            $x.midpoint($y),
            $x.wrapping_shl($y as u32) ^ $x.wrapping_shr($y as u32),
            $x.unbounded_shl($y as u32) ^ $x.unbounded_shr($y as u32),
            $x.rotate_left($y as u32),
            $x.rotate_right($y as u32),
            ($x.count_zeros() + 3 * $x.leading_ones() + 7 * $x.trailing_ones()) as $int,
            $x.swap_bytes() ^ $y.to_be() ^ $x.to_le(),
            $x.reverse_bits(),
            $int::from_be_bytes($x.to_le_bytes()) ^ $y.to_ne_bytes()[0] as $int,
            $x.wrapping_mul($y).max(0).isqrt(),
            $x.wrapping_mul($x).wrapping_sub($y & 1).max(0).isqrt(),
            $x.checked_ilog2().unwrap_or(99) as $int,
            $x.wrapping_add($y).checked_ilog10().unwrap_or(99) as $int,
            $x.checked_ilog($y).unwrap_or(99) as $int,
            $x.cmp(&$y) as $int,
            std::cmp::max($x, $y),
            $x.clamp($y.min(7), $y.max(7)),
            $($more),*
        ])
    }};
}

macro_rules! signed {
    ($int:ident) => {
        integer!(
            $int,
            |x, y| flagged(x.overflowing_abs()),
            x.saturating_abs() ^ y.saturating_neg(),
            x.unsigned_abs().cast_signed(),
            x.signum() + 4 * y.is_positive() as $int + 8 * y.is_negative() as $int,
            x.saturating_add_unsigned(y.cast_unsigned()),
            x.saturating_sub_unsigned(y.cast_unsigned()),
            some(x.checked_isqrt())
        )
    };
}

macro_rules! unsigned {
    ($int:ident) => {
        integer!(
            $int,
            |x, y| x.div_ceil(y.max(1)),
            x.is_multiple_of(y) as $int + 2 * x.is_power_of_two() as $int,
            some(x.checked_next_multiple_of(y)),
            some(x.wrapping_add(y).checked_next_power_of_two()),
            (x >> 2).next_power_of_two() ^ (y >> 1).next_multiple_of(12),
            x.saturating_add_signed(y.cast_signed()),
            x.saturating_sub_signed(y.cast_signed()),
            x.checked_signed_diff(y).unwrap_or(0x5a) as $int,
            flagged(x.carrying_add(y, x & 1 == 1)),
            flagged(x.borrowing_sub(y, y & 1 == 1)),
            x.carrying_mul(y, x).0 ^ x.carrying_mul_add(y, x, y).1
        )
    };
}

#[device]
fn category<F: Float>(x: F) -> u8 {
    match x.classify() {
        FpCategory::Nan => 0,
        FpCategory::Infinite => 1,
        FpCategory::Zero => 2,
        FpCategory::Subnormal => 3,
        FpCategory::Normal => 4,
    }
}

macro_rules! float {
    ($float:ident) => {
        methods!($float from |bits| $float::from_bits(bits as _), |x, y| [
            x.recip(),
            x.round(),
            x.round_ties_even(),
            x.fract(),
            x.copysign(y),
            x.signum(),
            x.next_up(),
            x.next_down(),
            x.to_degrees(),
            x.to_radians(),
            x.midpoint(y),
            x.rem_euclid(y),
            x.div_euclid(y),
            x.clamp(Float::next_up(-$float::EPSILON), Float::recip($float::EPSILON)),
            if y.is_nan() { y } else { x.clamp(y, $float::INFINITY) },
            $float::from_le_bytes(x.to_be_bytes()).next_up(),
            $float::from(x.is_nan() as u8 + 2 * x.is_finite() as u8 + 4 * x.is_infinite() as u8),
            $float::from(x.is_normal() as u8 + 2 * x.is_subnormal() as u8 + 4 * x.is_sign_positive() as u8),
            $float::from(category(x) + 8 * x.is_sign_negative() as u8),
            $float::from(x.total_cmp(&y) as i8),
            $float::from(match x.partial_cmp(&y) { Some(order) => order as i8, None => 9 }),
        ])
    };
}

pub(super) const TESTS: &[Test] = &[
    signed!(i8),
    signed!(i32),
    signed!(i64),
    unsigned!(u16),
    unsigned!(u32),
    unsigned!(usize),
    float!(f16),
    float!(f32),
    float!(f64),
    case!(orderings),
    case!(functions_of_f32),
    case!(functions_of_f64).needs(&[Need::F64]),
    case!(functions_of_16_bit_floats),
    case!(methods_fault_where_rust_panics),
];

type Launcher<T> = fn(&mut Buffer<T, 2>, &Buffer<T>, &Buffer<T>) -> Result<()>;

fn compare<T: Element, const N: usize>(
    device: &Device,
    names: &[&str],
    from_bits: fn(u64) -> T,
    plain: fn(T, T) -> [T; N],
    run: Launcher<T>,
) -> Result<()> {
    let edges: Vec<T> = edges::of(T::SCALAR)
        .into_iter()
        .map(Const::bits)
        .map(from_bits)
        .collect();
    let (x, y): (Vec<T>, Vec<T>) = grid([edges.len(); 2])
        .map(|[i, j]| (edges[i], edges[j]))
        .unzip();
    let mut out = device.zeros::<T>([N, x.len()])?;
    run(&mut out, &device.upload(&x)?, &device.upload(&y)?)?;
    let out = out.to_vec()?;
    for [n, at] in grid([N, x.len()]) {
        let [got, x, y] = [out[n * x.len() + at], x[at], y[at]].map(T::to_const);
        let rust =
            |[x, y]: [Const; 2]| plain(from_bits(x.bits()), from_bits(y.bits()))[n].to_const();
        let is_right = |precision| allows(device.info(), precision, [x, y], got, &rust);
        let is_right = match names[n] {
            "x.recip()" => {
                let rust =
                    |op, args| native::result(op, args, T::SCALAR).expect("floats never fault");
                let one = rust(Op::Cast, [1u8.into(); 3]);
                allows_operation(
                    device.info(),
                    Op::Binary(BinaryOp::Div),
                    [one, x, x],
                    got,
                    &rust,
                )
            }
            "x.fract()" | "x.to_degrees()" | "x.to_radians()" | "x.midpoint(y)"
            | "x.rem_euclid(y)" => is_right(Precision::Arithmetic(0)),
            // Where division is inexact, so is the whole part of a quotient. `functions` has other cases.
            "x.div_euclid(y)" => !device.info().strict_floats || is_right(Precision::Exact),
            // These compare or round.
            name if T::SCALAR.is_float()
                && ["round", "clamp", "partial_cmp"]
                    .iter()
                    .any(|part| name.contains(part)) =>
            {
                is_right(Precision::Flushing)
            }
            _ => is_right(Precision::Exact),
        };
        assert!(
            is_right,
            "`{}` of {x} and {y} gave {got}, not {}",
            names[n],
            rust([x, y])
        );
    }
    Ok(())
}

fn orderings(device: &Device) -> Result<()> {
    #[device]
    fn answers(x: u32, y: u32) -> u32 {
        let order = (x % 3).cmp(&(y % 3));
        let tests = [
            order.is_eq(),
            order.is_ne(),
            order.is_lt(),
            order.is_le(),
            order.is_gt(),
            order.is_ge(),
        ];
        let orders = [
            order.reverse(),
            order.then(x.cmp(&y)),
            order.then_with(|| (x < 2).cmp(&(y < 2))),
        ];
        let mut digits = 0;
        for holds in tests {
            digits = 2 * digits + holds as u32;
        }
        for order in orders {
            digits = 4 * digits + (order as i32 + 1) as u32;
        }
        digits
    }
    #[kernel]
    fn tabulate(at: Item, out: &mut [u32]) {
        out[at] = answers(at.index() as u32 / 6, at.index() as u32 % 6);
    }
    let mut out = device.zeros::<u32>(36)?;
    tabulate(&mut out).launch(36)?;
    same(
        "answers",
        &out.to_vec()?,
        (0..36).map(|n| answers(n / 6, n % 6)),
    );
    Ok(())
}

/// Each method leads to the right function. The `maths` module measures the functions themselves.
#[device]
#[rustfmt::skip]
fn functions<F: Float>(x: F, n: i32) -> [F; 36] {
    let (y, (sin, cos)) = (x + 1.5 as F, x.sin_cos());
    [
        x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.log2(), x.log10(), x.ln_1p(), x.log(y), x.sqrt(), x.cbrt(),
        x.sin(), x.cos(), x.tan(), sin, cos, x.asin(), x.acos(), x.atan(), x.atan2(y), x.hypot(y), x.powf(y),
        x.sinh(), x.cosh(), x.tanh(), x.asinh(), y.acosh(), x.atanh(), x.erf(), x.erfc(), x.gamma(),
        y.powi(n), y.powi(-n), y.powi(0), y.powi(5), y.powi(-2), (-y).div_euclid(x),
    ]
}

fn functions_of<F: Float + Element>(device: &Device, x: [F; 3]) -> Result<()> {
    #[kernel]
    fn tabulate<F: Float>(at: Item, out: &mut View<F, 2>, x: &[F]) {
        let all = functions(x[at], 3 * at.index() as i32);
        for n in 0..36 {
            out[[at.index(), n]] = all[n];
        }
    }
    let mut out = device.zeros::<F>([3, 36])?;
    tabulate(&mut out, &device.upload(&x)?).launch(3)?;
    // A 16-bit float is rounded from a far better result. The others carry the errors of both libraries.
    let epsilon = number(F::EPSILON.to_const()) * if F::SCALAR.is_half() { 1.0 } else { 16.0 };
    for ([i, n], got) in grid([3, 36]).zip(out.to_vec()?) {
        let [got, want] = [got, functions(x[i], 3 * i as i32)[n]].map(|y| number(y.to_const()));
        assert!(
            (got - want).abs() <= epsilon * want.abs(),
            "function {n} of {} gave {got}, not {want}",
            x[i]
        );
    }
    Ok(())
}

const ARGUMENTS: [f32; 3] = [0.11, 0.35, 0.45];

fn functions_of_f32(device: &Device) -> Result<()> {
    functions_of(device, ARGUMENTS)
}

fn functions_of_f64(device: &Device) -> Result<()> {
    functions_of(device, ARGUMENTS.map(f64::from))
}

fn functions_of_16_bit_floats(device: &Device) -> Result<()> {
    functions_of(device, ARGUMENTS.map(f16::from_f32))?;
    functions_of(device, ARGUMENTS.map(bf16::from_f32))
}

fn methods_fault_where_rust_panics(device: &Device) -> Result<()> {
    #[kernel]
    fn attempt(at: Item, out: &mut [i32], which: u32, zero: i32) {
        let least = i32::MIN + zero;
        out[at] = match which {
            0 => (zero - 1).isqrt(),
            1 => zero.ilog2() as i32,
            2 => zero.ilog10() as i32,
            3 => 8_i32.ilog(zero + 1) as i32,
            4 => least.strict_sub(1),
            5 => least.rem_euclid(zero - 1),
            6 => 1_i32.wrapping_div(zero),
            _ => 1_u32.next_multiple_of(zero as u32) as i32,
        };
    }
    for which in 0..8 {
        let mut out = device.zeros::<i32>(1)?;
        attempt(&mut out, which, 0).launch(1)?;
        let line = fault_of(&out).location().line;
        points_at(
            include_str!("methods.rs"),
            line,
            &if which < 7 {
                format!("{which} =>")
            } else {
                "_ =>".into()
            },
        );
    }
    Ok(())
}
