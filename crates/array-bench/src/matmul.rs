//! Products of `f32` matrices. Our time is all of `matmul`'s, with its packing and its allocations.

use std::iter::{repeat_with, zip};

use fastrand::Rng;
use lanework::Device;
use lanework::array::Array;
use lanework_workloads::JobResult as Result;

use crate::case::{Case, Turn, turn_of};
use crate::openblas;

pub const CASES: &[Case] = &[
    case::<1024, 1024, 1024>("matmul_1024"),
    case::<2048, 2048, 2048>("matmul_2048"),
    case::<1000, 999, 1001>("matmul_odd"),
];

const fn case<const M: usize, const K: usize, const N: usize>(name: &'static str) -> Case {
    Case {
        name,
        ours: |device| ours(device, [M, K, N]),
        peer: || openblas::fastest([M, K, N]),
    }
}

fn ours(device: &Device, sizes @ [m, k, n]: [usize; 3]) -> Result<Turn> {
    let inputs = Inputs::new(sizes);
    let a = Array::upload(device, [m, k], &inputs.a)?;
    let b = Array::upload(device, [k, n], &inputs.b)?;
    inputs.verify(&a.matmul(&b)?.to_vec()?)?;
    let device = device.clone();
    Ok(turn_of(move || {
        let _product = a.matmul(&b)?.eval()?;
        Ok(device.sync()?)
    }))
}

/// `[m, k]` and `[k, n]`, in row-major order.
pub struct Inputs {
    sizes: [usize; 3],
    pub a: Vec<f32>,
    pub b: Vec<f32>,
}

impl Inputs {
    pub fn new(sizes @ [m, k, n]: [usize; 3]) -> Self {
        let mut rng = Rng::with_seed(1);
        let mut random = |count| repeat_with(|| 2.0 * rng.f32() - 1.0).take(count).collect();
        Self {
            sizes,
            a: random(m * k),
            b: random(k * n),
        }
    }

    /// Freivalds' test, in `f64`: `c · v = a · (b · v)` for a `v` of random signs, to which each element of `c` adds in full.
    pub fn verify(&self, c: &[f32]) -> Result<()> {
        let [m, k, n] = self.sizes;
        if c.len() != m * n {
            return Err(format!("the product has {} elements, not {}", c.len(), m * n).into());
        }
        let mut rng = Rng::with_seed(2);
        let signs = Vec::from_iter((0..n).map(|_| if rng.bool() { 1.0 } else { -1.0 }));
        let want = times(&self.a, &times(&self.b, &signs));
        // Each of the k · n additions of a row rounds a sum of about √k / 3, and the errors add up as a random walk.
        let tolerance = f64::from(f32::EPSILON) * k as f64 * (n as f64).sqrt();
        for (row, (got, want)) in zip(times(c, &signs), want).enumerate() {
            if !(-tolerance..=tolerance).contains(&(got - want)) {
                return Err(format!("row {row} has the checksum {got}, not {want}").into());
            }
        }
        Ok(())
    }
}

fn times(matrix: &[f32], vector: &[f64]) -> Vec<f64> {
    let dot = |row: &[f32]| zip(row, vector).map(|(&x, y)| f64::from(x) * y).sum();
    matrix.chunks(vector.len()).map(dot).collect()
}
