//! The kernels of `peers/kernels.cl`, line for line and with the same group shapes.
//!
//! They are written for a GPU and stay that way: speed has to come from the compiler. OpenCL's axis 0 is
//! the last axis here.

use std::f32::consts::FRAC_1_SQRT_2;

use lanework::prelude::*;

/// Doubles a matrix.
#[kernel(group = [1, 64])]
pub fn mul2(at: Item<2>, a: &mut [f64], cols: usize) {
    let [row, col] = at.index();
    let i = row * cols + col;
    a[i] *= 2.0;
}

/// Adds a multiple of `x` to `y`.
#[kernel(group = 256)]
pub fn saxpy(at: Item, y: &mut [f32], x: &[f32], a: f32, n: usize) {
    let i = at.index();
    if i < n {
        y[i] += a * x[i];
    }
}

/// The Gaussian error linear unit.
#[kernel(group = 256)]
pub fn gelu(at: Item, y: &mut [f32], x: &[f32], n: usize) {
    let i = at.index();
    if i < n {
        y[i] = 0.5 * x[i] * (1.0 + (x[i] * FRAC_1_SQRT_2).erf());
    }
}

#[device]
fn normal_cdf(d: f32) -> f32 {
    0.5 * (1.0 + (d * FRAC_1_SQRT_2).erf())
}

/// Prices European call options.
#[kernel(group = 256)]
pub fn black_scholes(
    at: Item,
    call: &mut [f32],
    spot: &[f32],
    strike: &[f32],
    years: &[f32],
    rate: f32,
    vol: f32,
    n: usize,
) {
    let i = at.index();
    if i >= n {
        return;
    }
    let (s, k, t) = (spot[i], strike[i], years[i]);
    let spread = vol * t.sqrt();
    let d1 = ((s / k).ln() + (rate + 0.5 * vol * vol) * t) / spread;
    call[i] = s * normal_cdf(d1) - k * (-rate * t).exp() * normal_cdf(d1 - spread);
}

/// Counts the steps that each point of a square takes to escape, up to `limit`.
#[kernel(group = [16, 16])]
pub fn mandelbrot(at: Item<2>, steps: &mut [u32], side: usize, limit: u32) {
    let [row, col] = at.index();
    let mut n = 0;
    let cr = -2.0 + 3.0 * col as f32 / side as f32;
    let ci = -1.5 + 3.0 * row as f32 / side as f32;
    let (mut zr, mut zi) = (0.0, 0.0);
    while n < limit && zr * zr + zi * zi <= 4.0 {
        let next = zr * zr - zi * zi + cr;
        zi = 2.0 * zr * zi + ci;
        zr = next;
        n += 1;
    }
    steps[row * side + col] = n;
}

/// The pull of all bodies on each. A body is x, y, z and mass; a pull is x, y and z.
#[kernel(group = 256)]
pub fn nbody(at: Item, pull: &mut [f32], body: &[f32], n: usize) {
    let i = at.index();
    let (x, y, z) = (body[4 * i], body[4 * i + 1], body[4 * i + 2]);
    let (mut ax, mut ay, mut az) = (0.0, 0.0, 0.0);
    for j in 0..n {
        let (dx, dy, dz) = (body[4 * j] - x, body[4 * j + 1] - y, body[4 * j + 2] - z);
        let inv = 1.0 / (dx * dx + dy * dy + dz * dz + 0.01).sqrt();
        let f = body[4 * j + 3] * inv * inv * inv;
        ax += f * dx;
        ay += f * dy;
        az += f * dz;
    }
    pull[3 * i] = ax;
    pull[3 * i + 1] = ay;
    pull[3 * i + 2] = az;
}

/// Averages each inner cell of a square with its four neighbours.
#[kernel(group = [16, 16])]
pub fn stencil(at: Item<2>, next: &mut [f32], now: &[f32], side: usize) {
    let [row, col] = at.index();
    let i = row * side + col;
    if col == 0 || row == 0 || col == side - 1 || row == side - 1 {
        next[i] = now[i];
    } else {
        next[i] = 0.2 * (now[i] + now[i - 1] + now[i + 1] + now[i - side] + now[i + side]);
    }
}

/// Transposes a square matrix through padded tiles.
#[kernel(group = [16, 16])]
pub fn transpose(at: Item<2>, to: &mut [f32], from: &[f32], side: usize) {
    let tile = shared!([[f32; 17]; 16]);
    let [y, x] = at.local();
    let (gx, gy) = (at.group()[1] * 16, at.group()[0] * 16);
    tile[y][x] = from[(gy + y) * side + gx + x];
    at.barrier();
    to[(gx + y) * side + gy + x] = tile[x][y];
}

/// Sums each group's elements by a tree.
#[kernel(group = 256)]
pub fn reduce(at: Item, sums: &mut [f32], x: &[f32], n: usize) {
    let part = shared!([f32; 256]);
    let (i, me) = (at.index(), at.local());
    part[me] = if i < n { x[i] } else { 0.0 };
    at.barrier();
    let mut step = 128;
    while step > 0 {
        if me < step {
            part[me] += part[me + step];
        }
        at.barrier();
        step /= 2;
    }
    if me == 0 {
        sums[at.group()] = part[0];
    }
}

/// Multiplies square matrices, with an item for each element of the product.
#[kernel(group = [16, 16])]
pub fn matmul_naive(at: Item<2>, c: &mut [f32], a: &[f32], b: &[f32], n: usize) {
    let [row, col] = at.index();
    let mut sum = 0.0;
    for k in 0..n {
        sum += a[row * n + k] * b[k * n + col];
    }
    c[row * n + col] = sum;
}

/// Multiplies square matrices through tiles in shared memory.
#[kernel(group = [16, 16])]
pub fn matmul_tiled(at: Item<2>, c: &mut [f32], a: &[f32], b: &[f32], n: usize) {
    let ta = shared!([[f32; 16]; 16]);
    let tb = shared!([[f32; 16]; 16]);
    let [y, x] = at.local();
    let [row, col] = at.index();
    let mut sum = 0.0;
    for base in (0..n).step_by(16) {
        ta[y][x] = a[row * n + base + x];
        tb[y][x] = b[(base + y) * n + col];
        at.barrier();
        for k in 0..16 {
            sum += ta[y][k] * tb[k][x];
        }
        at.barrier();
    }
    c[row * n + col] = sum;
}

/// Counts the low bytes of `x`, first within each group.
#[kernel(group = 256)]
pub fn histogram(at: Item, bins: &mut [Atomic<u32>], x: &[u32], n: usize) {
    let mine = shared!([Atomic<u32>; 256]);
    let me = at.local();
    mine[me].store(0);
    at.barrier();
    for i in (at.index()..n).step_by(at.extent()) {
        mine[(x[i] & 255) as usize].fetch_add(1);
    }
    at.barrier();
    bins[me].fetch_add(mine[me].load());
}

/// The softmax of each row, with one group for each.
#[kernel(group = 64)]
pub fn softmax(at: Item, y: &mut [f32], x: &[f32], cols: usize) {
    let part = shared!([f32; 64]);
    let (me, row) = (at.local(), at.group() * cols);
    let (mut top, mut sum) = (f32::NEG_INFINITY, 0.0);
    for j in (me..cols).step_by(64) {
        top = top.max(x[row + j]);
    }
    part[me] = top;
    at.barrier();
    let mut step = 32;
    while step > 0 {
        if me < step {
            part[me] = part[me].max(part[me + step]);
        }
        at.barrier();
        step /= 2;
    }
    top = part[0];
    at.barrier();
    for j in (me..cols).step_by(64) {
        let e = (x[row + j] - top).exp();
        y[row + j] = e;
        sum += e;
    }
    part[me] = sum;
    at.barrier();
    let mut step = 32;
    while step > 0 {
        if me < step {
            part[me] += part[me + step];
        }
        at.barrier();
        step /= 2;
    }
    sum = part[0];
    for j in (me..cols).step_by(64) {
        y[row + j] /= sum;
    }
}

/// Multiplies a matrix in compressed sparse rows by a vector.
#[kernel(group = 256)]
pub fn spmv(
    at: Item,
    y: &mut [f32],
    starts: &[u32],
    cols: &[u32],
    values: &[f32],
    x: &[f32],
    rows: usize,
) {
    let row = at.index();
    if row >= rows {
        return;
    }
    let mut sum = 0.0;
    for j in starts[row] as usize..starts[row + 1] as usize {
        sum += values[j] * x[cols[j] as usize];
    }
    y[row] = sum;
}
