//! What each workload should give, in plain Rust and in `f64`.

use std::f64::consts::SQRT_2;
use std::iter::zip;

pub(crate) fn saxpy(y: &[f32], x: &[f32], a: f64) -> Vec<f64> {
    zip(wide(x), wide(y)).map(|(x, y)| a * x + y).collect()
}

pub(crate) fn gelu(x: &[f32]) -> Vec<f64> {
    wide(x).map(|x| x * normal_cdf(x)).collect()
}

pub(crate) fn call_prices(
    spot: &[f32],
    strike: &[f32],
    years: &[f32],
    rate: f64,
    vol: f64,
) -> Vec<f64> {
    zip(zip(wide(spot), wide(strike)), wide(years))
        .map(|((s, k), t)| {
            let spread = vol * t.sqrt();
            let d1 = ((s / k).ln() + (rate + vol * vol / 2.0) * t) / spread;
            s * normal_cdf(d1) - k * (-rate * t).exp() * normal_cdf(d1 - spread)
        })
        .collect()
}

pub(crate) fn escape_steps(side: usize, limit: u32) -> Vec<f64> {
    let axis = |i: usize| 3.0 * i as f64 / side as f64;
    square(side, |row, col| {
        let (cr, ci) = (axis(col) - 2.0, axis(row) - 1.5);
        let (mut zr, mut zi) = (0.0, 0.0);
        let escape = (1..=limit).find(|_| {
            (zr, zi) = (zr * zr - zi * zi + cr, 2.0 * zr * zi + ci);
            zr * zr + zi * zi > 4.0
        });
        escape.unwrap_or(limit).into()
    })
}

pub(crate) fn gravity(body: &[f32]) -> Vec<f64> {
    let bodies: Vec<_> = body
        .as_chunks::<4>()
        .0
        .iter()
        .map(|body| body.map(f64::from))
        .collect();
    let pull_on = |here: &[f64; 4]| {
        bodies.iter().fold([0.0; 3], |pull, there| {
            let d = [0, 1, 2].map(|axis| there[axis] - here[axis]);
            let force = there[3] * (d.iter().map(|d| d * d).sum::<f64>() + 0.01).powf(-1.5);
            [0, 1, 2].map(|axis| pull[axis] + force * d[axis])
        })
    };
    bodies.iter().flat_map(pull_on).collect()
}

pub(crate) fn smoothed(grid: &[f32], side: usize) -> Vec<f64> {
    let cell = |row: usize, col: usize| f64::from(grid[row * side + col]);
    let inner = 1..side - 1;
    square(side, |r, c| {
        if inner.contains(&r) && inner.contains(&c) {
            (cell(r, c) + cell(r, c - 1) + cell(r, c + 1) + cell(r - 1, c) + cell(r + 1, c)) / 5.0
        } else {
            cell(r, c)
        }
    })
}

pub(crate) fn transposed(grid: &[f32], side: usize) -> Vec<f64> {
    square(side, |row, col| grid[col * side + row].into())
}

pub(crate) fn sums(x: &[f32], each: usize) -> Vec<f64> {
    x.chunks(each).map(|chunk| wide(chunk).sum()).collect()
}

pub(crate) fn product(a: &[f32], b: &[f32], n: usize) -> Vec<f64> {
    let columns = transposed(b, n);
    square(n, |row, col| {
        zip(wide(&a[row * n..][..n]), &columns[col * n..][..n])
            .map(|(a, b)| a * b)
            .sum()
    })
}

pub(crate) fn counts(keys: &[u32], bins: usize) -> Vec<f64> {
    let mut counts = vec![0.0; bins];
    for &key in keys {
        counts[key as usize] += 1.0;
    }
    counts
}

pub(crate) fn softmax(x: &[f32], cols: usize) -> Vec<f64> {
    x.chunks(cols)
        .flat_map(|row| {
            let total: f64 = wide(row).map(f64::exp).sum();
            wide(row).map(move |x| x.exp() / total)
        })
        .collect()
}

pub(crate) fn sparse_product(starts: &[u32], cols: &[u32], values: &[f32], x: &[f32]) -> Vec<f64> {
    starts
        .windows(2)
        .map(|ends| {
            let row = ends[0] as usize..ends[1] as usize;
            zip(wide(&values[row.clone()]), &cols[row])
                .map(|(value, &col)| value * f64::from(x[col as usize]))
                .sum()
        })
        .collect()
}

pub(crate) fn wide(values: &[f32]) -> impl Iterator<Item = f64> {
    values.iter().copied().map(f64::from)
}

fn normal_cdf(d: f64) -> f64 {
    0.5 * libm::erfc(-d / SQRT_2)
}

/// The elements of a square matrix, row by row.
fn square(side: usize, element: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..side * side)
        .map(|i| element(i / side, i % side))
        .collect()
}
