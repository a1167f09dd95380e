//! Measures the maths library, by evaluating its IR, against arithmetic of twice the precision of `f64`.
//!
//! `cargo test -p lanework-opt --test maths -- --nocapture` prints the errors.

use std::ops::{Add, Div, Mul, Sub};

use lanework_ir::{Access, Builder, Const, Kernel, Layout, Op, Scalar, UnaryOp, eval};

/// The published bound, in units in the last place.
const BOUND: f64 = 2.0;

/// The inputs that are tried in each interval, for each of two ways to spread them.
const SAMPLES: u64 = 4000;

#[test]
fn exp_is_within_its_bound() {
    let single = [(-105.0, 88.72), (-104.0, -86.0), (-2.0, 2.0)];
    let double = [(-747.0, 709.78), (-746.0, -707.0), (-2.0, 2.0)];
    Function::new(UnaryOp::Exp, Scalar::F32).measure(&single, exp);
    Function::new(UnaryOp::Exp, Scalar::F64).measure(&double, exp);
}

#[test]
fn ln_is_within_its_bound() {
    let intervals = |least, most| [(least, most), (0.3, 3.0), (0.999, 1.001)];
    Function::new(UnaryOp::Ln, Scalar::F32).measure(&intervals(1e-45, f32::MAX.into()), ln);
    Function::new(UnaryOp::Ln, Scalar::F64).measure(&intervals(5e-324, f64::MAX), ln);
}

#[test]
fn erf_is_within_its_bound() {
    let intervals = [(-6.5, 6.5), (0.0, 1.0), (0.9, 1.3)];
    Function::new(UnaryOp::Erf, Scalar::F32).measure(&intervals, erf);
    Function::new(UnaryOp::Erf, Scalar::F64).measure(&intervals, erf);
}

#[test]
fn special_values_are_exact() {
    const INF: f64 = f64::INFINITY;
    const NAN: f64 = f64::NAN;
    let cases: [(UnaryOp, &[(f64, f64)]); 3] = [
        (
            UnaryOp::Exp,
            &[
                (0.0, 1.0),
                (-0.0, 1.0),
                (INF, INF),
                (-INF, 0.0),
                (709.79, INF),
                (1e30, INF),
                (-1e30, 0.0),
            ],
        ),
        (
            UnaryOp::Ln,
            &[
                (1.0, 0.0),
                (0.0, -INF),
                (-0.0, -INF),
                (INF, INF),
                (-INF, NAN),
                (-1.0, NAN),
                (-1e-42, NAN),
            ],
        ),
        (
            UnaryOp::Erf,
            &[
                (0.0, 0.0),
                (-0.0, -0.0),
                (INF, 1.0),
                (-INF, -1.0),
                (6.0, 1.0),
                (1e30, 1.0),
                (-1e30, -1.0),
            ],
        ),
    ];
    for (op, pairs) in cases {
        for scalar in [Scalar::F32, Scalar::F64] {
            let function = Function::new(op, scalar);
            for &(x, want) in pairs.iter().chain(&[(NAN, NAN), (-NAN, NAN)]) {
                let got = function.at(x);
                let same = got.to_bits() == want.to_bits() || got.is_nan() && want.is_nan();
                assert!(same, "{scalar} {op:?}({x}) is {got}, not {want}");
            }
        }
    }
    assert_eq!(Function::new(UnaryOp::Exp, Scalar::F32).at(88.7229), INF);
}

/// A kernel that stores one function of its parameter, expanded.
struct Function {
    kernel: Kernel,
    scalar: Scalar,
}

impl Function {
    fn new(op: UnaryOp, scalar: Scalar) -> Self {
        let mut b = Builder::new(op.name(), 1);
        let x = b.scalar("x", scalar);
        let out = b.buffer("out", scalar, 1, Layout::Contiguous, Access::Write);
        let (x, first) = (b.param(x), b.constant(0u64));
        let y = b.unary(op, x);
        b.store(out, &[first], y);
        let kernel = lanework_opt::expand_maths(&b.finish());
        Self { kernel, scalar }
    }

    fn constant(&self, x: f64) -> Const {
        match self.scalar {
            Scalar::F32 => (x as f32).into(),
            _ => x.into(),
        }
    }

    fn number(&self, bits: u64) -> f64 {
        match self.scalar {
            Scalar::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// Evaluates the kernel, which must be straight-line arithmetic.
    fn at(&self, x: f64) -> f64 {
        let kernel = &self.kernel;
        let mut values = vec![Const::from(false); kernel.value_count()];
        for &inst in &kernel[kernel.body()].insts {
            let inst = &kernel[inst];
            let args: Vec<_> = inst
                .args
                .iter()
                .map(|arg| values[arg.as_u32() as usize])
                .collect();
            let value = match inst.op {
                Op::Store(_) => return self.number(args[1].bits()),
                Op::Param(_) => self.constant(x),
                Op::Const(value) => value,
                op => {
                    eval(op, &args, kernel.ty(inst.results[0]).scalar()).expect("plain arithmetic")
                }
            };
            values[inst.results[0].as_u32() as usize] = value;
        }
        panic!("the kernel stores nothing")
    }

    /// Tries inputs that are spread evenly over each interval, and over the bit patterns in it.
    fn measure(&self, intervals: &[(f64, f64)], reference: fn(f64) -> Scaled) {
        let mut worst = (0.0, 0.0);
        for &(low, high) in intervals {
            let [first, last] = [low.max(0.0), high.max(0.0)].map(|x| self.constant(x).bits());
            for i in 0..=SAMPLES {
                let even = low + (high - low) * (i as f64 / SAMPLES as f64);
                let pattern = first + (last - first) / SAMPLES * i;
                for x in [self.constant(even).bits(), pattern].map(|bits| self.number(bits)) {
                    let error = self.error(self.at(x), reference(x));
                    let name = self.kernel.name();
                    assert!(
                        error <= BOUND,
                        "{} {name}({x:e}) is off by {error} ULP",
                        self.scalar
                    );
                    if error > worst.0 {
                        worst = (error, x);
                    }
                }
            }
        }
        println!(
            "{} {}: {:.2} ULP at {:e}",
            self.scalar,
            self.kernel.name(),
            worst.0,
            worst.1
        );
    }

    /// The error in units in the last place of the true value.
    fn error(&self, got: f64, Scaled(want, power): Scaled) -> f64 {
        let (digits, least) = match self.scalar {
            Scalar::F32 => (23, -149),
            _ => (52, -1074),
        };
        let unit = (exponent(want.0) + power - digits).max(least);
        let difference = Wide::from(scale(got, -power)) - want;
        scale(difference.0.abs(), power - unit)
    }
}

/// A number times two to a power, so that a subnormal result keeps its precision.
struct Scaled(Wide, i32);

const LN_2: Wide = Wide(std::f64::consts::LN_2, 2.319_046_813_846_299_6e-17);
const FRAC_2_SQRT_PI: Wide = Wide(std::f64::consts::FRAC_2_SQRT_PI, 1.533_545_961_316_588e-17);

fn exp(x: f64) -> Scaled {
    let power = (x / LN_2.0).round();
    let r = Wide::from(x) - LN_2 * power.into();
    Scaled(series(|n| r / n.into()), power as i32)
}

/// By `ln(m) = 2 · artanh((m - 1) / (m + 1))`.
fn ln(x: f64) -> Scaled {
    let power = x.log2().round();
    let m = Wide::from(scale(x, -power as i32));
    let s = (m - 1.0.into()) / (m + 1.0.into());
    let sum = series(|n| s * s * (2.0 * n - 1.0).into() / (2.0 * n + 1.0).into());
    Scaled(LN_2 * power.into() + (s + s) * sum, 0)
}

/// By the series whose terms are all positive, `erf(x) = 2/√π · exp(-x²) · x · Σ (2x²)ⁿ / (2n + 1)!!`.
fn erf(x: f64) -> Scaled {
    let square = Wide::from(x) * x.into();
    let ratio = series(|n| square / (n + 0.5).into()) / series(|n| square / n.into());
    let power = exponent(x);
    Scaled(FRAC_2_SQRT_PI * ratio * scale(x, -power).into(), power)
}

/// Sums a series that starts at 1, given the ratio of each term to the one before.
fn series(ratio: impl Fn(f64) -> Wide) -> Wide {
    let (mut term, mut sum, mut n) = (Wide::from(1.0), Wide::from(1.0), 1.0);
    while term.0.abs() > 1e-24 * sum.0 {
        term = term * ratio(n);
        sum = sum + term;
        n += 1.0;
    }
    sum
}

/// The stored exponent, less its bias.
fn exponent(x: f64) -> i32 {
    (x.abs().to_bits() >> 52) as i32 - 1023
}

/// `x` times a power of two that may itself be out of range.
fn scale(x: f64, power: i32) -> f64 {
    x * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
}

/// The unrounded sum of a number and a far smaller one.
#[derive(Clone, Copy)]
struct Wide(f64, f64);

impl Wide {
    fn sum(x: f64, y: f64) -> Self {
        let rounded = x + y;
        let of_y = rounded - x;
        Self(rounded, (x - (rounded - of_y)) + (y - of_y))
    }
}

impl From<f64> for Wide {
    fn from(x: f64) -> Self {
        Self(x, 0.0)
    }
}

impl Add for Wide {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let high = Self::sum(self.0, other.0);
        Self::sum(high.0, high.1 + self.1 + other.1)
    }
}

impl Sub for Wide {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + Self(-other.0, -other.1)
    }
}

impl Mul for Wide {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let high = self.0 * other.0;
        Self::sum(
            high,
            self.0.mul_add(other.0, -high) + self.0 * other.1 + self.1 * other.0,
        )
    }
}

impl Div for Wide {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let high = self.0 / other.0;
        Self::sum(high, (self - other * high.into()).0 / other.0)
    }
}
