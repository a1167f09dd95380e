//! Measures a device's maths functions.

use std::f64::consts::FRAC_PI_2;
use std::fmt;

use lanework_client::{Device, DeviceInfo, Result};
use lanework_ir::{Access, BinaryOp, Builder, Const, Layout, Op, Query, Scalar, UnaryOp, verify};

use super::reference::{nearly, precisely};
use super::wide::{Scaled, Wide};
use crate::allowances::{flushed, function_bound, is_subnormal, number};
use crate::edges;
use crate::random::Random;
use crate::raw::{Data, Input, Job};

/// How far one function of one type was from the truth on a device, in units in the last place (ULP).
#[derive(Clone, Debug)]
pub struct Accuracy {
    op: Op,
    /// The greatest error, and its arguments.
    worst: (f64, [Const; 2]),
    /// The first result that was beyond the published bound.
    breach: Option<String>,
}

impl Accuracy {
    /// Every maths function.
    pub fn functions() -> impl Iterator<Item = Op> {
        let unary = UnaryOp::ALL.iter().map(|&op| Op::Unary(op));
        let all = unary.chain(BinaryOp::ALL.iter().map(|&op| Op::Binary(op)));
        all.filter(|op| op.is_maths())
    }

    /// Tries a function of `f32` or `f64` on edge cases and on so many random arguments.
    pub fn measure(device: &Device, op: Op, scalar: Scalar, samples: usize) -> Result<Self> {
        let arguments = arguments(op, scalar, samples);
        let (mut worst, mut breach) = ((0.0, arguments[0]), None);
        for (&args, got) in arguments.iter().zip(evaluate(device, op, &arguments)?) {
            let error = least_error(device.info(), op, args, got);
            if error > worst.0 {
                worst = (error, args);
            }
            if error > function_bound(device.info(), op, args[0]) && breach.is_none() {
                let (call, near) = (call(op, args), nearly(op, args.map(number)));
                breach = Some(format!(
                    "{scalar} {call} is {got}, {error:.2} ULP from {near:e}"
                ));
            }
        }
        Ok(Self { op, worst, breach })
    }

    /// The first result that was beyond the bound that is published for the device, in words.
    pub fn breach(&self) -> Option<&str> {
        self.breach.as_deref()
    }
}

/// The greatest error, and where it was.
impl fmt::Display for Accuracy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (error, args) = self.worst;
        write!(
            f,
            "{} {error:.2} ULP in {}",
            args[0].scalar(),
            call(self.op, args)
        )
    }
}

fn call(op: Op, [x, y]: [Const; 2]) -> String {
    match op {
        Op::Unary(_) => format!("{}({x})", op.name()),
        _ => format!("{}({x}, {y})", op.name()),
    }
}

/// What a device gives for a function of each pair of arguments. A function of one takes the first.
pub(super) fn evaluate(device: &Device, op: Op, arguments: &[[Const; 2]]) -> Result<Vec<Const>> {
    let (scalar, count) = (arguments[0][0].scalar(), arguments.len());
    let mut b = Builder::new(op.name(), 1);
    let item = b.query(Query::Global, 0);
    let args = ["x", "y"].map(|name| {
        let buffer = b.buffer(name, scalar, 1, Layout::Contiguous, Access::Read);
        b.load(buffer, &[item])
    });
    let out = b.buffer("out", scalar, 1, Layout::Contiguous, Access::Write);
    let result = b.value(
        op,
        &args[..if let Op::Unary(_) = op { 1 } else { 2 }],
        scalar,
    );
    b.store(out, &[item], result);
    let inputs = (0..2).map(|n| {
        Input::Read(Data::new(
            scalar,
            &[count],
            arguments.iter().map(|args| args[n]),
        ))
    });
    let job = Job {
        kernel: verify(b.finish()).expect("the kernel is valid source IR"),
        args: inputs
            .chain([Input::Write(Data::zeros(scalar, &[count]))])
            .collect(),
        range: vec![count],
        group: None,
    };
    Ok(job.run(device)?[0].values().to_vec())
}

pub(super) fn float(scalar: Scalar, x: f64) -> Const {
    match scalar {
        Scalar::F32 => (x as f32).into(),
        _ => x.into(),
    }
}

/// The edge cases, and numbers of every size and both signs, with more of them where the functions are hardest.
fn arguments(op: Op, scalar: Scalar, samples: usize) -> Vec<[Const; 2]> {
    let mut edges = edges::of(scalar);
    // The floats that are nearest to a multiple of π/2, and the ends of `exp` and `sinh`.
    let hard = match scalar {
        Scalar::F32 => [libm::scalbn(16_367_173.0, 72), 88.722_83, 89.415_98],
        _ => [
            libm::scalbn(6_381_956_970_095_103.0, 797),
            709.782_7,
            710.475_8,
        ],
    };
    edges.extend(
        hard.into_iter()
            .chain([-2.0, -3.0])
            .map(|x| float(scalar, x)),
    );
    let seconds = if let Op::Unary(_) = op {
        &edges[2..3]
    } else {
        &edges[..]
    };
    let mut all: Vec<_> = edges
        .iter()
        .flat_map(|&x| seconds.iter().map(move |&y| [x, y]))
        .collect();

    let (digits, reach) = if scalar == Scalar::F32 {
        (24, 105.0)
    } else {
        (53, 750.0)
    };
    let mut random = Random::new(13);
    let mut sample = |kind: u64| {
        let signed = 2.0 * random.fraction() - 1.0;
        let small = libm::scalbn(signed, -(random.below(digits) as i32));
        let x = match kind % 10 {
            0 => return Const::from_bits(scalar, random.bits()),
            1 => signed * reach * 1.5,
            2 => signed * reach / 3.0,
            3 => signed * 12.0,
            4 => signed * 3.0,
            5 => signed,
            6 => small,
            7 => random.pick(&[-1.0, 1.0]) + small,
            8 => (random.below(80) as f64 - 40.0) + small,
            _ => (random.bits() >> (20 + random.below(44))) as f64 * FRAC_PI_2,
        };
        float(scalar, x)
    };
    for n in 0..samples as u64 {
        let (x, y, fraction) = (sample(n), sample(n / 10), number(sample(5)));
        let size = number(x).abs();
        // Half of the pairs give a result that is neither huge nor tiny.
        all.push(match op {
            Op::Unary(_) => [x, float(scalar, 1.0)],
            _ if n / 100 % 2 == 0 => [x, y],
            Op::Binary(BinaryOp::Pow) => {
                [size, fraction * reach / libm::log(size)].map(|x| float(scalar, x))
            }
            _ => [x, float(scalar, size * fraction * 3.0)],
        });
    }
    all
}

/// The error of a result. Without strict floats, a subnormal argument or result may count as zero.
fn least_error(device: &DeviceInfo, op: Op, [x, y]: [Const; 2], got: Const) -> f64 {
    let exact = error(op, [x, y], got);
    if device.strict_floats || exact < 1.0 {
        return exact;
    }
    let vanishes = |args: [Const; 2]| {
        let near = float(x.scalar(), nearly(op, args.map(number)));
        number(flushed(got)) == 0.0 && (is_subnormal(near) || args != [x, y] && number(near) == 0.0)
    };
    let seen = [
        [x, y],
        [flushed(x), y],
        [x, flushed(y)],
        [flushed(x), flushed(y)],
    ];
    let errors = seen.map(|args| {
        if vanishes(args) {
            0.0
        } else {
            error(op, args, got)
        }
    });
    errors.into_iter().fold(exact, f64::min)
}

/// The error of a result, which is infinite for a wrong sign or a wrong special value.
fn error(op: Op, args: [Const; 2], got: Const) -> f64 {
    let (scalar, args, got) = (got.scalar(), args.map(number), number(got));
    let near = nearly(op, args);
    let rounded = number(float(scalar, near));
    let is_special = |x: f64| x == 0.0 || !x.is_finite();
    if near.is_nan() || got.is_nan() || !rounded.is_finite() || near.signum() != got.signum() {
        let is_right = got.to_bits() == rounded.to_bits() || got.is_nan() && near.is_nan();
        return if is_right { 0.0 } else { f64::INFINITY };
    }
    // A zero is exact, unless it is an underflow.
    if near == 0.0
        && got != 0.0
        && args
            .iter()
            .any(|&x| is_special(x) || x == 1.0 && args[0] == 1.0)
    {
        return f64::INFINITY;
    }
    let Scaled(want, power) = match scalar {
        Scalar::F64 if !is_special(near) && !args.into_iter().any(is_special) => {
            precisely(op, args)
        }
        _ => Scaled::of(near),
    };
    let (digits, least) = if scalar == Scalar::F32 {
        (24, -149)
    } else {
        (53, -1074)
    };
    let unit = if near == 0.0 {
        least
    } else {
        (Scaled::of(want.0).1 + power - digits).max(least)
    };
    let difference = Wide::from(got).scaled(-power) - want;
    let error = libm::scalbn(difference.0.abs(), power - unit);
    if error.is_nan() { f64::INFINITY } else { error }
}
