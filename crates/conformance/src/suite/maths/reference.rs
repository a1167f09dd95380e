//! The true values of the maths functions, by methods and constants that owe nothing to the library's.

use std::f64::consts;
use std::sync::LazyLock;

use lanework_ir::{BinaryOp, Op, UnaryOp};

use super::wide::{Scaled, Wide};

const ONE: Wide = Wide(1.0, 0.0);
const LN_2: Wide = Wide(consts::LN_2, 2.319_046_813_846_299_6e-17);
const PI: Wide = Wide(consts::PI, 1.224_646_799_147_353_2e-16);

/// A size below which two terms of a series are enough.
const TINY: f64 = 1e-12;

/// `libm`'s value, which settles the special cases and is precise enough to measure an `f32`.
pub(super) fn nearly(op: Op, [x, y]: [f64; 2]) -> f64 {
    use UnaryOp::*;
    match op {
        Op::Unary(Exp) => libm::exp(x),
        Op::Unary(Exp2) => libm::exp2(x),
        Op::Unary(ExpM1) => libm::expm1(x),
        Op::Unary(Ln) => libm::log(x),
        Op::Unary(Log2) => libm::log2(x),
        Op::Unary(Log10) => libm::log10(x),
        Op::Unary(Ln1p) => libm::log1p(x),
        Op::Unary(Cbrt) => libm::cbrt(x),
        Op::Unary(Sin) => libm::sin(x),
        Op::Unary(Cos) => libm::cos(x),
        Op::Unary(Tan) => libm::tan(x),
        Op::Unary(Asin) => libm::asin(x),
        Op::Unary(Acos) => libm::acos(x),
        Op::Unary(Atan) => libm::atan(x),
        Op::Unary(Sinh) => libm::sinh(x),
        Op::Unary(Cosh) => libm::cosh(x),
        Op::Unary(Tanh) => libm::tanh(x),
        Op::Unary(Asinh) => libm::asinh(x),
        Op::Unary(Acosh) if x < 1.0 => f64::NAN,
        Op::Unary(Acosh) => libm::acosh(x),
        Op::Unary(Atanh) => libm::atanh(x),
        Op::Unary(Erf) => libm::erf(x),
        Op::Unary(Erfc) => libm::erfc(x),
        Op::Unary(Gamma) => libm::tgamma(x),
        Op::Binary(BinaryOp::Pow) => libm::pow(x, y),
        Op::Binary(BinaryOp::Atan2) => libm::atan2(x, y),
        Op::Binary(BinaryOp::Hypot) => libm::hypot(x, y),
        _ => panic!("{op:?} has no reference"),
    }
}

/// The value to about 70 bits, where the arguments and [`nearly`] are finite and not zero.
pub(super) fn precisely(op: Op, [x, y]: [f64; 2]) -> Scaled {
    use UnaryOp::*;
    let (near, size) = (nearly(op, [x, y]), Wide::from(x.abs()));
    let x = Wide::from(x);
    let plain = |value| Scaled(value, 0);
    let cosine = || ((ONE - x) * (ONE + x)).sqrt();
    let Scaled(value, power) = match op {
        Op::Unary(Sin | Tan | Asin | Atan | Sinh | Tanh | Asinh | Atanh) if size.0 < TINY => {
            plain(x)
        }
        Op::Unary(ExpM1) if size.0 < TINY => plain(x + x * x / 2.0),
        Op::Unary(Ln1p) if size.0 < TINY => plain(x - x * x / 2.0),
        Op::Unary(ExpM1) if x.0 < 80.0 => plain(exp(x.0.max(-80.0).into()).wide() - 1.0),
        Op::Unary(Exp | ExpM1) => exp(x),
        Op::Unary(Exp2) => exp(x * LN_2),
        Op::Unary(Ln) => plain(ln(x)),
        Op::Unary(Log2) => plain(ln(x) / LN_2),
        Op::Unary(Log10) => plain(ln(x) / ln(10.0.into())),
        Op::Unary(Ln1p) => plain(ln(x + 1.0)),
        Op::Unary(Cbrt) => exp(ln(size) / 3.0),
        Op::Unary(Sin) => plain(sin_cos(size.0).0),
        Op::Unary(Cos) => plain(sin_cos(size.0).1),
        Op::Unary(Tan) => plain(sin_cos(size.0).0 / sin_cos(size.0).1),
        Op::Unary(Asin) => plain(angle(size, cosine())),
        Op::Unary(Acos) => plain(angle(cosine(), x)),
        Op::Unary(Atan) => atan2(size.0, 1.0),
        Op::Unary(Sinh) => hyperbolic(size, -1.0),
        Op::Unary(Cosh) => hyperbolic(size, 1.0),
        Op::Unary(Tanh) => {
            plain(ONE - ONE * 2.0 / (exp((size.0.min(40.0) * 2.0).into()).wide() + 1.0))
        }
        Op::Unary(Asinh | Acosh) if size.0 > 1e100 => plain(ln(size) + LN_2),
        Op::Unary(Asinh) => plain(ln(size + (size * size + 1.0).sqrt())),
        Op::Unary(Acosh) => plain(ln(x + (x * x - 1.0).sqrt())),
        Op::Unary(Atanh) => plain(ln((ONE + x) / (ONE - x)) / 2.0),
        Op::Unary(Erf) => erf(x.0),
        Op::Unary(Erfc) => erfc(x.0),
        Op::Unary(Gamma) => gamma(x.0),
        Op::Binary(BinaryOp::Pow) => exp(ln(size) * y),
        Op::Binary(BinaryOp::Atan2) => atan2(size.0, y),
        Op::Binary(BinaryOp::Hypot) => {
            let power = Scaled::of(size.0.max(y.abs())).1;
            let [x, y] = [x, y.into()].map(|side| side.scaled(-power));
            Scaled((x * x + y * y).sqrt(), power)
        }
        _ => panic!("{op:?} has no reference"),
    };
    // Only the size was worked out.
    Scaled(value * (value.0.signum() * near.signum()), power)
}

fn times(Scaled(x, power): Scaled, factor: Wide) -> Scaled {
    Scaled(x * factor, power)
}

/// Sums a series that starts at 1, given the ratio of each term to the one before.
fn series(ratio: impl Fn(f64) -> Wide) -> Wide {
    let (mut term, mut sum, mut n) = (ONE, ONE, 1.0);
    while term.0.abs() > 1e-33 * sum.0 {
        term = term * ratio(n);
        sum = sum + term;
        n += 1.0;
    }
    sum
}

fn exp(x: Wide) -> Scaled {
    let power = (x.0 / LN_2.0).round();
    let r = x - LN_2 * power;
    Scaled(series(|n| r / n), power as i32)
}

/// By `ln(m) = 2 · atanh((m - 1) / (m + 1))`.
fn ln(x: Wide) -> Wide {
    let power = x.0.log2().round();
    let m = x.scaled(-power as i32);
    let s = (m - 1.0) / (m + 1.0);
    LN_2 * power + (s + s) * series(|n| s * s * (2.0 * n - 1.0) / (2.0 * n + 1.0))
}

/// `(exp(x) + sign · exp(-x)) / 2`
fn hyperbolic(x: Wide, sign: f64) -> Scaled {
    let Scaled(rising, power) = exp(x);
    Scaled(rising + (ONE * sign / rising).scaled(-2 * power), power - 1)
}

fn small_sin(r: Wide) -> Wide {
    r * series(|n| -r * r / (2.0 * n * (2.0 * n + 1.0)))
}

/// The sine and cosine of a positive angle.
fn sin_cos(x: f64) -> (Wide, Wide) {
    let (quarters, r) = if x < 0.5 {
        (0, x.into())
    } else {
        in_quarters(x)
    };
    let sin = small_sin(r);
    let cos = (ONE - sin * sin).sqrt();
    [(sin, cos), (cos, -sin), (-sin, -cos), (-cos, sin)][quarters]
}

/// The nearest number of quarter turns in an angle, modulo 4, and the angle that is left.
fn in_quarters(x: f64) -> (usize, Wide) {
    /// `16/π` in fixed point, lowest word first, by Ramanujan's series `Σ C(2k, k)³ · (42k + 5) / 4096ᵏ`.
    static SIXTEEN_OVER_PI: LazyLock<[u64; WORDS]> = LazyLock::new(|| {
        (0..240_u64).rfold([0; WORDS], |sum, k| {
            let (mut sum, divisor) = (
                multiplied(sum, (2 * k + 1).pow(3)),
                u128::from(512 * (k + 1).pow(3)),
            );
            let mut rest = 0;
            for word in sum.iter_mut().rev() {
                let dividend = rest << 64 | u128::from(*word);
                (*word, rest) = ((dividend / divisor) as u64, dividend % divisor);
            }
            sum[WORDS - 1] += 42 * k + 5;
            sum
        })
    });
    const WORDS: usize = 23;
    fn multiplied(words: [u64; WORDS], factor: u64) -> [u64; WORDS] {
        let mut carry = 0;
        words.map(|word| {
            carry = (carry >> 64) + u128::from(word) * u128::from(factor);
            carry as u64
        })
    }

    let (significand, power) = libm::frexp(x);
    let product = multiplied(*SIXTEEN_OVER_PI, libm::scalbn(significand, 53) as u64);
    let units = (64 * (WORDS as i32 - 1) + 53 + 3 - power) as usize;
    let bit = |place: usize| product[place / 64] >> (place % 64) & 1;
    let rounds_up = bit(units - 1);
    let digits = (units - 140..units).map(|place| bit(place) as f64 - rounds_up as f64);
    let fraction = digits.fold(Wide::from(0.0), |lower, digit| (lower + digit) * 0.5);
    let quarters = 2 * bit(units + 1) + bit(units) + rounds_up;
    (quarters as usize % 4, fraction * PI / 2.0)
}

/// The angle of a point above the axis, by one step of Newton's method.
fn angle(y: Wide, x: Wide) -> Wide {
    let guess = y.0.atan2(x.0);
    let (sin, cos) = sin_cos(guess);
    (y * cos - x * sin) / (x * cos + y * sin) + guess
}

fn atan2(y: f64, x: f64) -> Scaled {
    let (Scaled(rise, up), Scaled(run, along)) = (Scaled::of(y), Scaled::of(x));
    if x > 0.0 && up - along < -40 {
        return Scaled(rise / run, up - along);
    }
    let most = up.max(along);
    Scaled(angle(rise.scaled(up - most), run.scaled(along - most)), 0)
}

/// By the series whose terms are all positive, `erf(x) = 2/√π · exp(-x²) · x · Σ (2x²)ⁿ / (2n + 1)!!`.
fn erf(x: f64) -> Scaled {
    let x = x.clamp(-7.0, 7.0);
    let square = Wide::from(x) * x;
    let sum = series(|n| square / (n + 0.5)) * exp(-square).wide();
    times(Scaled::of(x), sum * 2.0 / PI.sqrt())
}

/// By Laplace's continued fraction, where `1 - erf(x)` would cancel.
fn erfc(x: f64) -> Scaled {
    if x < 2.5 {
        return Scaled(ONE - erf(x).wide(), 0);
    }
    let x = Wide::from(x);
    let fraction = (1..80).rfold(x, |deeper, n| x + ONE * (f64::from(n) / 2.0) / deeper);
    times(exp(-x * x), ONE / (fraction * PI.sqrt()))
}

fn gamma(x: f64) -> Scaled {
    let Scaled(significand, power) = Scaled::of(x);
    if x.abs() < 1e-25 {
        return Scaled(ONE / significand, -power);
    }
    if x > 0.0 {
        return exp(ln_gamma(x.into()));
    }
    let sin = small_sin(PI * (x - x.round()));
    times(exp(-ln_gamma(ONE - x)), PI / sin)
}

/// By Stirling's series, once the recurrence has reached 30.
fn ln_gamma(mut x: Wide) -> Wide {
    const TERMS: [(f64, f64); 7] = [
        (1.0, 12.0),
        (-1.0, 360.0),
        (1.0, 1260.0),
        (-1.0, 1680.0),
        (1.0, 1188.0),
        (-691.0, 360_360.0),
        (1.0, 156.0),
    ];
    let mut product = ONE;
    while x.0 < 30.0 {
        (product, x) = (product * x, x + 1.0);
    }
    let step = |sum: Wide, (above, below): (f64, f64)| sum / (x * x) + ONE * above / below;
    let rest = TERMS.into_iter().rfold(Wide::from(0.0), step) / x;
    (x - 0.5) * ln(x) - x + ln(PI * 2.0) / 2.0 + rest - ln(product)
}
