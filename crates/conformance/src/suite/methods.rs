//! The methods of numbers that take several operations, on every pair of edge cases.

use lanework_ir::{BinaryOp, Const, Op};

use super::native;
use crate::allowances::{Precision, allows, allows_operation};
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

macro_rules! integer {
    ($int:ident, |$x:ident, $y:ident| $($more:expr),*) => {
        methods!($int from |bits| bits as $int, |$x, $y| [
            $x.saturating_add($y),
            $x.saturating_sub($y),
            $x.abs_diff($y) as $int,
            $x.wrapping_shl($y as u32),
            $x.wrapping_shr($y as u32),
            $x.rotate_left($y as u32),
            $x.rotate_right($y as u32),
            $x.count_zeros() as $int,
            $x.clamp($y.min(7), $y.max(7)),
            if $y == 0 { 0 } else { $x.wrapping_div($y) },
            if $y == 0 { 0 } else { $x.wrapping_rem($y) },
            $($more),*
        ])
    };
}

macro_rules! signed {
    ($int:ident) => {
        integer!($int, |x, y| x.wrapping_abs())
    };
}

macro_rules! unsigned {
    ($int:ident) => {
        integer!(
            $int,
            |x, y| x.div_ceil(y.max(1)),
            x.is_multiple_of(y) as $int
        )
    };
}

macro_rules! float {
    ($float:ident) => {
        methods!($float from |bits| $float::from_bits(bits as _), |x, y| [
            x.recip(),
            x.round(),
            x.round_ties_even(),
            x.copysign(y),
            x.clamp(-0.0, 2.5),
            if y.is_nan() { 0.0 } else { x.clamp(y, $float::INFINITY) },
            (x.is_nan() as u8 + 2 * x.is_finite() as u8 + 4 * x.is_infinite() as u8) as $float,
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
    float!(f32),
    float!(f64),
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
            // These compare or round.
            name if T::SCALAR.is_float() && (name.contains("round") || name.contains("clamp")) => {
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
