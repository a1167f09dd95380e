//! The sizes, inputs and launches of the workloads.

use std::iter::{once, repeat_with};
use std::ops::Range;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::twin::Twin;
use crate::{Case, extra, kernels, reference};

/// The text of some files of `peers/wgsl`.
macro_rules! wgsl {
    ($($name:literal),+) => {
        concat!($(include_str!(concat!("../peers/wgsl/", $name, ".wgsl"))),+)
    };
}

/// A benchmark kernel, with a way to make its data.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    name: &'static str,
    case: fn(Size, &mut Rng) -> Case,
}

impl Workload {
    /// The fourteen workloads of the first set, in the order of `peers/kernels.cl`.
    pub const ALL: &[Self] = &[
        Self::new("mul2", mul2),
        Self::new("saxpy", saxpy),
        Self::new("gelu", gelu),
        Self::new("black_scholes", black_scholes),
        Self::new("mandelbrot", mandelbrot),
        Self::new("nbody", nbody),
        Self::new("stencil", stencil),
        Self::new("transpose", transpose),
        Self::new("reduce", reduce),
        Self::new("matmul_naive", matmul_naive),
        Self::new("matmul_tiled", matmul_tiled),
        Self::new("histogram", histogram),
        Self::new("softmax", softmax),
        Self::new("spmv", spmv),
    ];

    /// The [second set](extra), which has no WGSL.
    pub const EXTRA: &[Self] = extra::WORKLOADS;

    /// The workloads of both sets.
    pub fn both_sets() -> impl Iterator<Item = Self> {
        Self::ALL.iter().chain(Self::EXTRA).copied()
    }

    /// The workload whose kernel has this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::both_sets().find(|workload| workload.name == name)
    }

    /// The kernel's name.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Makes the inputs, which are the same each time, and computes the reference result.
    pub fn case(self, size: Size) -> Case {
        (self.case)(size, &mut Rng::with_seed(1))
    }

    pub(crate) const fn new(name: &'static str, case: fn(Size, &mut Rng) -> Case) -> Self {
        Self { name, case }
    }
}

/// How much data a [`Case`] has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Size {
    /// Several groups, which the interpreter runs in a moment. A kernel that guards against the end of its
    /// data gets a length that needs the guard.
    Small,
    /// The size that is timed.
    Full,
}

impl Size {
    pub(crate) fn pick(self, small: usize, full: usize) -> usize {
        match self {
            Self::Small => small,
            Self::Full => full,
        }
    }
}

fn mul2(size: Size, _: &mut Rng) -> Case {
    let side = size.pick(128, 1024);
    let twin = Twin::over([side, side], [1, 64])
        .wgsl(wgsl!("mul2"))
        .sizes(&[side]);
    Case::new(
        vec![1.0; side * side],
        vec![2.0; side * side],
        twin,
        move |_| Ok(move |a: &mut _| kernels::mul2(a, side).launch([side, side])),
    )
    .in_place()
    .with_operations(side * side)
}

/// `saxpy` on one group.
pub(crate) fn tiny() -> Case {
    saxpy_over(256, &mut Rng::with_seed(1))
}

fn saxpy(size: Size, rng: &mut Rng) -> Case {
    saxpy_over(size.pick(2501, 1 << 24), rng)
}

fn saxpy_over(n: usize, rng: &mut Rng) -> Case {
    let (x, y) = (uniform(rng, -4.0..4.0, n), uniform(rng, -4.0..4.0, n));
    let expected = reference::saxpy(&y, &x, 0.5);
    let twin = Twin::over([n], [256])
        .wgsl(wgsl!("saxpy"))
        .buffer(&x)
        .float(0.5)
        .sizes(&[n]);
    Case::new(y, expected, twin, move |device| {
        let x = device.upload(&x)?;
        Ok(move |y: &mut _| kernels::saxpy(y, &x, 0.5, n).launch_groups(n.div_ceil(256)))
    })
    .in_place()
    .with_operations(2 * n)
}

fn gelu(size: Size, rng: &mut Rng) -> Case {
    let n = size.pick(1003, 1 << 22);
    let x = uniform(rng, -4.0..4.0, n);
    let twin = Twin::over([n], [256])
        .wgsl(wgsl!("erf", "gelu"))
        .buffer(&x)
        .sizes(&[n]);
    Case::new(poison(n), reference::gelu(&x), twin, move |device| {
        let x = device.upload(&x)?;
        Ok(move |y: &mut _| kernels::gelu(y, &x, n).launch_groups(n.div_ceil(256)))
    })
    .with_operations(5 * n)
}

fn black_scholes(size: Size, rng: &mut Rng) -> Case {
    let n = size.pick(1003, 1 << 22);
    let [spot, strike, years] =
        [5.0..30.0, 1.0..100.0, 0.25..10.0].map(|range| uniform(rng, range, n));
    let expected = reference::call_prices(&spot, &strike, &years, 0.02, 0.3);
    let twin = Twin::over([n], [256])
        .wgsl(wgsl!("erf", "black_scholes"))
        .buffer(&spot)
        .buffer(&strike)
        .buffer(&years)
        .float(0.02)
        .float(0.3)
        .sizes(&[n]);
    Case::new(poison(n), expected, twin, move |device| {
        let spot = device.upload(&spot)?;
        let strike = device.upload(&strike)?;
        let years = device.upload(&years)?;
        Ok(move |call: &mut _| {
            kernels::black_scholes(call, &spot, &strike, &years, 0.02, 0.3, n)
                .launch_groups(n.div_ceil(256))
        })
    })
    .with_operations(22 * n)
}

fn mandelbrot(size: Size, _: &mut Rng) -> Case {
    let side = size.pick(48, 1024);
    let twin = Twin::over([side, side], [16, 16])
        .wgsl(wgsl!("mandelbrot"))
        .sizes(&[side, 256]);
    let expected = reference::escape_steps(side, 256);
    let steps = expected.iter().sum::<f64>() as usize;
    Case::new(vec![0; side * side], expected, twin, move |_| {
        Ok(move |steps: &mut _| kernels::mandelbrot(steps, side, 256).launch([side, side]))
    })
    // Near the set's border, `f32` and `f64` orbits part ways.
    .with_tolerance(2e-2)
    .with_operations(9 * steps)
}

fn nbody(size: Size, rng: &mut Rng) -> Case {
    let n = size.pick(512, 4096);
    let body = uniform(rng, 0.0..1.0, 4 * n);
    let twin = Twin::over([n], [256])
        .wgsl(wgsl!("nbody"))
        .buffer(&body)
        .sizes(&[n]);
    Case::new(
        poison(3 * n),
        reference::gravity(&body),
        twin,
        move |device| {
            let body = device.upload(&body)?;
            Ok(move |pull: &mut _| kernels::nbody(pull, &body, n).launch(n))
        },
    )
    .with_operations(20 * n * n)
}

fn stencil(size: Size, rng: &mut Rng) -> Case {
    let side = size.pick(80, 2048);
    let now = uniform(rng, 0.0..1.0, side * side);
    let twin = Twin::over([side, side], [16, 16])
        .wgsl(wgsl!("stencil"))
        .buffer(&now)
        .sizes(&[side]);
    Case::new(
        poison(side * side),
        reference::smoothed(&now, side),
        twin,
        move |device| {
            let now = device.upload(&now)?;
            Ok(move |next: &mut _| kernels::stencil(next, &now, side).launch([side, side]))
        },
    )
    .with_operations(5 * side * side)
}

fn transpose(size: Size, rng: &mut Rng) -> Case {
    let side = size.pick(80, 2048);
    let from = uniform(rng, 0.0..1.0, side * side);
    let twin = Twin::over([side, side], [16, 16])
        .wgsl(wgsl!("transpose"))
        .buffer(&from)
        .sizes(&[side]);
    Case::new(
        poison(side * side),
        reference::transposed(&from, side),
        twin,
        move |device| {
            let from = device.upload(&from)?;
            Ok(move |to: &mut _| kernels::transpose(to, &from, side).launch([side, side]))
        },
    )
}

fn reduce(size: Size, rng: &mut Rng) -> Case {
    let n = size.pick(2501, 1 << 24);
    let groups = n.div_ceil(256);
    let x = uniform(rng, -4.0..4.0, n);
    let twin = Twin::over([n], [256])
        .wgsl(wgsl!("reduce"))
        .buffer(&x)
        .sizes(&[n]);
    Case::new(
        poison(groups),
        reference::sums(&x, 256),
        twin,
        move |device| {
            let x = device.upload(&x)?;
            Ok(move |sums: &mut _| kernels::reduce(sums, &x, n).launch_groups(groups))
        },
    )
    .with_operations(n)
}

fn matmul_naive(size: Size, rng: &mut Rng) -> Case {
    let (n, a, b) = matrices(size, rng);
    let twin = Twin::over([n, n], [16, 16])
        .wgsl(wgsl!("matmul_naive"))
        .buffer(&a)
        .buffer(&b)
        .sizes(&[n]);
    Case::new(
        poison(n * n),
        reference::product(&a, &b, n),
        twin,
        move |device| {
            let (a, b) = (device.upload(&a)?, device.upload(&b)?);
            Ok(move |c: &mut _| kernels::matmul_naive(c, &a, &b, n).launch([n, n]))
        },
    )
    .with_operations(2 * n * n * n)
}

fn matmul_tiled(size: Size, rng: &mut Rng) -> Case {
    let (n, a, b) = matrices(size, rng);
    let twin = Twin::over([n, n], [16, 16])
        .wgsl(wgsl!("matmul_tiled"))
        .buffer(&a)
        .buffer(&b)
        .sizes(&[n]);
    Case::new(
        poison(n * n),
        reference::product(&a, &b, n),
        twin,
        move |device| {
            let (a, b) = (device.upload(&a)?, device.upload(&b)?);
            Ok(move |c: &mut _| kernels::matmul_tiled(c, &a, &b, n).launch([n, n]))
        },
    )
    .with_operations(2 * n * n * n)
}

fn histogram(size: Size, rng: &mut Rng) -> Case {
    let (n, items) = (size.pick(10_007, 1 << 24), size.pick(768, 1 << 16));
    let keys: Vec<_> = repeat_with(|| rng.u32(0..256)).take(n).collect();
    let twin = Twin::over([items], [256])
        .wgsl(wgsl!("histogram"))
        .buffer(&keys)
        .sizes(&[n]);
    Case::new(
        vec![0; 256],
        reference::counts(&keys, 256),
        twin,
        move |device| {
            let keys = device.upload(&keys)?;
            Ok(move |bins: &mut _| kernels::histogram(bins, &keys, n).launch(items))
        },
    )
    .with_tolerance(0.0)
    .in_place()
    .with_operations(2 * n)
}

fn softmax(size: Size, rng: &mut Rng) -> Case {
    let (rows, cols) = (size.pick(7, 4096), size.pick(203, 1024));
    let x = uniform(rng, -4.0..4.0, rows * cols);
    let twin = Twin::over([rows * 64], [64])
        .wgsl(wgsl!("softmax"))
        .buffer(&x)
        .sizes(&[cols]);
    Case::new(
        poison(rows * cols),
        reference::softmax(&x, cols),
        twin,
        move |device| {
            let x = device.upload(&x)?;
            Ok(move |y: &mut _| kernels::softmax(y, &x, cols).launch_groups(rows))
        },
    )
    .with_operations(5 * rows * cols)
}

fn spmv(size: Size, rng: &mut Rng) -> Case {
    let n = size.pick(603, 1 << 18);
    let ends = (0..n).scan(0, |end, _| {
        *end += rng.u32(1..32);
        Some(*end)
    });
    let starts: Vec<_> = once(0).chain(ends).collect();
    let entries = starts[n] as usize;
    let cols: Vec<_> = repeat_with(|| rng.u32(0..n as u32)).take(entries).collect();
    let (values, x) = (uniform(rng, -1.0..1.0, entries), uniform(rng, -4.0..4.0, n));
    let expected = reference::sparse_product(&starts, &cols, &values, &x);
    let twin = Twin::over([n], [256])
        .wgsl(wgsl!("spmv"))
        .buffer(&starts)
        .buffer(&cols)
        .buffer(&values)
        .buffer(&x)
        .sizes(&[n]);
    Case::new(poison(n), expected, twin, move |device| {
        let (starts, cols) = (device.upload(&starts)?, device.upload(&cols)?);
        let (values, x) = (device.upload(&values)?, device.upload(&x)?);
        Ok(move |y: &mut _| {
            kernels::spmv(y, &starts, &cols, &values, &x, n).launch_groups(n.div_ceil(256))
        })
    })
    .with_operations(2 * entries)
}

/// The side and the elements of two square matrices.
fn matrices(size: Size, rng: &mut Rng) -> (usize, Vec<f32>, Vec<f32>) {
    let n = size.pick(48, 512);
    (
        n,
        uniform(rng, -1.0..1.0, n * n),
        uniform(rng, -1.0..1.0, n * n),
    )
}

pub(crate) fn uniform(rng: &mut Rng, range: Range<f64>, count: usize) -> Vec<f32> {
    let sample = || (range.start + rng.f64() * (range.end - range.start)) as f32;
    repeat_with(sample).take(count).collect()
}

/// An output that fails verification unless every element is written.
pub(crate) fn poison(count: usize) -> Vec<f32> {
    vec![f32::NAN; count]
}
