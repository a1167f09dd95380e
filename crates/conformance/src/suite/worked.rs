//! Values that other kernel compilers got wrong, worked out from Rust's and IEEE's rules.
//!
//! Each goes through the front end, with its operands from buffers, from arguments, as literals, and with only the
//! second a literal.

use half::{bf16, f16};

use crate::harness::*;

/// The test of a function of two operands on some cases.
macro_rules! worked {
    ($name:ident, |$x:ident: $X:ty, $y:ident: $Y:ty| -> $R:ty $body:block, $(($a:expr, $b:expr) => $want:expr),+ $(,)?) => {
        Test::new(module_path!(), stringify!($name), |device| {
            #[device]
            fn function($x: $X, $y: $Y) -> $R $body

            #[kernel]
            fn four_ways(at: Item, out: &mut View<$R, 2>, xs: &[$X], ys: &[$Y], x: $X, y: $Y, case: usize) {
                ballast(at.index(), at.extent());
                let i = at.index();
                out[[0, i]] = function(xs[i], ys[i]);
                out[[1, i]] = function(x, y);
                out[[2, i]] = [$(function($a, $b)),+][case];
                out[[3, i]] = [$(function(xs[i], $b)),+][case];
            }
            let cases: &[($X, $Y, $R)] = &[$(($a, $b, $want)),+];
            for (case, &(x, y, want)) in cases.iter().enumerate() {
                let (xs, ys) = (device.filled(ITEMS, x)?, device.filled(ITEMS, y)?);
                let mut out = device.unwritten::<$R>([4, ITEMS])?;
                four_ways(&mut out, &xs, &ys, x, y, case).launch(ITEMS)?;
                for (way, got) in WAYS.iter().zip(out.to_vec()?.chunks(ITEMS)) {
                    same(format_args!("{x:?} and {y:?} {way}"), got, [want; ITEMS]);
                }
            }
            Ok(())
        })
    };
}

/// Enough for a whole vector and a part of one.
const ITEMS: usize = 37;

const WAYS: [&str; 4] = [
    "from buffers",
    "as arguments",
    "as literals",
    "with the second a literal",
];

pub(super) const TESTS: &[Test] = &[
    worked!(negative_remainder, |x: i32, y: i32| -> i32 { x % y },
        (-1, 768) => -1, (-5, 768) => -5, (-768, 768) => 0, (-769, 768) => -1, (-1000, 768) => -232,
        (1000, -768) => 232, (-1000, -768) => -232, (-5, 4) => -1, (i32::MIN, 3) => -2, (-1, i32::MIN) => -1,
    ),
    worked!(negative_remainder_in_8_bits, |x: i8, y: i8| -> i8 { x % y },
        (-1, 96) => -1, (-100, 96) => -4, (100, -96) => 4, (-128, 64) => 0, (-5, 4) => -1,
    ),
    worked!(negative_remainder_in_64_bits, |x: i64, y: i64| -> i64 { x % y },
        (-1, 768) => -1, (-1000, 768) => -232, (-5, 4) => -1, (-(1 << 40) - 7, 1 << 33) => -7,
    ).needs(&[Need::I64]),
    worked!(negative_quotient, |x: i32, y: i32| -> i32 { x / y },
        (-1, 768) => 0, (-5, 4) => -1, (5, -4) => -1, (-1000, -768) => 1, (i32::MIN, i32::MIN) => 1,
    ),
    worked!(left_shift_by_the_width, |x: u32, count: u32| -> u32 { x << count },
        (1, 32) => 1, (1, 33) => 2, (3, 63) => 1 << 31, (1, u32::MAX) => 1 << 31,
    ),
    worked!(left_shift_by_the_width_in_8_bits, |x: u8, count: i32| -> u8 { x << count },
        (1, 8) => 1, (1, 9) => 2, (3, -1) => 128, (1, 256) => 1,
    ),
    worked!(unsigned_right_shift, |x: u32, count: u32| -> u32 { x >> count },
        (0xffff_fffe, 5) => 134_217_727, (u32::MAX, 31) => 1, (u32::MAX, 32) => u32::MAX,
    ),
    worked!(unsigned_right_shift_in_16_bits, |x: u16, count: u32| -> u16 { x >> count },
        (0xfffe, 5) => 2047, (0x8000, 17) => 0x4000,
    ),
    worked!(unsigned_right_shift_in_64_bits, |x: u64, count: u32| -> u64 { x >> count },
        (u64::MAX, 1) => 0x7fff_ffff_ffff_ffff, (u64::MAX, 32) => 0xffff_ffff, (1 << 63, 65) => 1 << 62,
    ).needs(&[Need::I64]),
    worked!(signed_right_shift, |x: i32, count: u32| -> i32 { x >> count },
        (-8, 1) => -4, (-8, 33) => -4, (i32::MIN, 31) => -1,
    ),
    worked!(float_to_signed, |x: f32, _y: u32| -> i32 { x as i32 },
        (1e20, 0) => i32::MAX, (-1e20, 0) => i32::MIN, (f32::NAN, 0) => 0, (-1.5, 0) => -1,
        (2_147_483_648.0, 0) => i32::MAX, (f32::NEG_INFINITY, 0) => i32::MIN,
    ),
    worked!(float_to_unsigned, |x: f32, _y: u32| -> u32 { x as u32 },
        (1e20, 0) => u32::MAX, (-1e20, 0) => 0, (f32::NAN, 0) => 0, (-1.5, 0) => 0, (-2.0, 0) => 0,
        (4_294_967_040.0, 0) => 4_294_967_040,
    ),
    worked!(float_to_a_byte, |x: f32, _y: u32| -> i8 { x as i8 },
        (1e20, 0) => 127, (200.0, 0) => 127, (-200.0, 0) => -128, (f32::NAN, 0) => 0,
    ),
    worked!(maximum_with_a_nan, |x: f32, y: f32| -> f32 { x.max(y).max(x) },
        (f32::NAN, 6.0) => 6.0, (6.0, f32::NAN) => 6.0, (f32::NAN, f32::NAN) => f32::NAN,
        (f32::NAN, f32::NEG_INFINITY) => f32::NEG_INFINITY,
    ),
    worked!(minimum_with_a_nan, |x: f32, y: f32| -> f32 { x.min(y) },
        (f32::NAN, 6.0) => 6.0, (6.0, f32::NAN) => 6.0, (f32::INFINITY, f32::NAN) => f32::INFINITY,
    ),
    worked!(float_remainder, |x: f32, y: f32| -> f32 { x % y },
        (-5.0, 3.0) => -2.0, (5.0, -3.0) => 2.0, (-5.0, -3.0) => -2.0, (-5.5, 2.0) => -1.5,
    ),
    worked!(float_remainder_in_f64, |x: f64, y: f64| -> f64 { x % y },
        (-5.0, 3.0) => -2.0, (5.0, -3.0) => 2.0, (-5.5, 2.0) => -1.5,
    ).needs(&[Need::F64]),
    worked!(tanh_of_large_values, |x: f32, _y: u32| -> f32 { x.tanh() },
        (44.0, 0) => 1.0, (45.0, 0) => 1.0, (100.0, 0) => 1.0, (-100.0, 0) => -1.0, (1e30, 0) => 1.0,
        (f32::INFINITY, 0) => 1.0, (f32::MIN, 0) => -1.0,
    ),
    worked!(tanh_of_large_values_in_f64, |x: f64, _y: u32| -> f64 { x.tanh() },
        (355.0, 0) => 1.0, (711.0, 0) => 1.0, (-1e300, 0) => -1.0, (f64::INFINITY, 0) => 1.0,
    ).needs(&[Need::F64]).may_need(&[Need::I64]),
    worked!(power_of_a_negative_base, |x: f32, y: f32| -> f32 { x.powf(y) },
        (-1.0, 2.0) => 1.0, (-2.0, 3.0) => -8.0, (-4.0, 0.5) => f32::NAN, (0.0, 0.0) => 1.0, (-2.0, -1.0) => -0.5,
        (-1.0, 16_777_215.0) => -1.0, (-1.0, 1e30) => 1.0,
    ),
    worked!(whole_power_of_a_negative_base, |x: f32, n: i32| -> f32 { x.powi(n) },
        (-1.0, 2) => 1.0, (-2.0, 3) => -8.0, (0.0, 0) => 1.0, (-2.0, -1) => -0.5, (-1.0, i32::MIN) => 1.0,
    ),
    worked!(bf16_product_rounds_to_nearest, |x: f32, y: f32| -> f32 { (bf16::from_f32(x) * bf16::from_f32(y)).to_f32() },
        (1.007_812_5, 1.5) => 1.515_625, (-1.007_812_5, 1.5) => -1.515_625, (1.023_437_5, 1.5) => 1.531_25,
    ),
    worked!(integer_to_bf16_rounds_to_nearest, |n: i32, _y: u32| -> f32 { from_integer::<bf16>(n).to_f32() },
        (259, 0) => 260.0, (-259, 0) => -260.0, (257, 0) => 256.0, (0x0101_0001, 0) => 16_908_288.0,
    ),
    worked!(negative_f16_to_unsigned, |x: f32, _y: u32| -> u32 { to_unsigned(f16::from_f32(x)) },
        (-2.0, 0) => 0, (-1.0, 0) => 0, (-65_504.0, 0) => 0, (f32::NAN, 0) => 0, (1e9, 0) => u32::MAX,
    ),
    worked!(arms_that_are_literals, |flag: bool, n: u32| -> u32 {
            let tens = match n { 0 => 10, 1 => 20, _ => 30 };
            tens + if flag { 3 } else { 8 }
        },
        (true, 0) => 13, (false, 1) => 28, (true, 7) => 33,
    ),
];

#[device]
fn from_integer<F: Float>(n: i32) -> F {
    n as F
}

#[device]
fn to_unsigned<F: Float>(x: F) -> u32 {
    x as u32
}
