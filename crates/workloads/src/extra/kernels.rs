//! The kernels of `peers/extra.cl`, line for line and with the same group shapes.

use lanework::prelude::*;

/// Convolves an image with 5×5 weights. Its edge pixels repeat outwards.
#[kernel(group = [16, 16])]
pub fn blur(at: Item<2>, out: &mut View<f32, 2>, image: &View<f32, 2>, weights: &View<f32, 2>) {
    let [row, col] = at.index();
    let [height, width] = image.shape();
    let mut sum = 0.0;
    for dy in -2..=2_i32 {
        for dx in -2..=2_i32 {
            let y = (row as i32 + dy).clamp(0, height as i32 - 1);
            let x = (col as i32 + dx).clamp(0, width as i32 - 1);
            let weight = weights[[(dy + 2) as usize, (dx + 2) as usize]];
            sum += weight * image[[y as usize, x as usize]];
        }
    }
    out[[row, col]] = sum;
}

/// The brightness of each pixel, from its red, green and blue bytes.
#[kernel(group = 256)]
pub fn grey(at: Item, out: &mut [u8], rgb: &[u8], n: usize) {
    let i = at.index();
    if i < n {
        let r = rgb[3 * i] as u32;
        let g = rgb[3 * i + 1] as u32;
        let b = rgb[3 * i + 2] as u32;
        out[i] = ((77 * r + 150 * g + 29 * b + 128) >> 8) as u8;
    }
}

/// The running sums of each group's elements, after Hillis and Steele.
#[kernel(group = 256)]
pub fn scan(at: Item, sums: &mut [f32], x: &[f32], n: usize) {
    let part = shared!([f32; 256]);
    let (i, me) = (at.index(), at.local());
    part[me] = if i < n { x[i] } else { 0.0 };
    at.barrier();
    let mut offset = 1;
    while offset < 256 {
        let before = if me >= offset { part[me - offset] } else { 0.0 };
        at.barrier();
        part[me] += before;
        at.barrier();
        offset *= 2;
    }
    if i < n {
        sums[i] = part[me];
    }
}

/// Sorts each group's keys with a bitonic network.
#[kernel(group = 256)]
pub fn bitonic(at: Item, sorted: &mut [u32], keys: &[u32]) {
    let part = shared!([u32; 256]);
    let me = at.local();
    part[me] = keys[at.index()];
    at.barrier();
    let mut run = 2;
    while run <= 256 {
        let mut gap = run / 2;
        while gap > 0 {
            let other = me ^ gap;
            if other > me {
                let (a, b) = (part[me], part[other]);
                if (a > b) == (me & run == 0) {
                    part[me] = b;
                    part[other] = a;
                }
            }
            at.barrier();
            gap /= 2;
        }
        run *= 2;
    }
    sorted[at.index()] = part[me];
}

/// Multiplies a row-major matrix by a vector, with an item for each row.
#[kernel(group = 64)]
pub fn matvec(at: Item, y: &mut [f32], a: &[f32], x: &[f32], rows: usize, cols: usize) {
    let row = at.index();
    if row < rows {
        let mut sum = 0.0;
        for col in 0..cols {
            sum += a[row * cols + col] * x[col];
        }
        y[row] = sum;
    }
}

/// Adds a dot product to `total[0]`: a grid-stride loop, a tree in each group, and an atomic.
#[kernel(group = 256)]
pub fn dot_product(at: Item, total: &mut [Atomic<f32>], x: &[f32], y: &[f32], n: usize) {
    let part = shared!([f32; 256]);
    let me = at.local();
    let mut sum = 0.0;
    let mut i = at.index();
    while i < n {
        sum += x[i] * y[i];
        i += at.extent();
    }
    part[me] = sum;
    at.barrier();
    let mut step = at.group_size() / 2;
    while step > 0 {
        if me < step {
            part[me] += part[me + step];
        }
        at.barrier();
        step >>= 1;
    }
    if me == 0 {
        total[0].fetch_add(part[0]);
    }
}

/// The first of the `k` centres that is nearest to each point.
#[kernel(group = 128)]
pub fn kmeans(
    at: Item,
    labels: &mut [u32],
    points: &[f32],
    centres: &[f32],
    n: usize,
    k: usize,
    dims: usize,
) {
    let i = at.index();
    if i >= n {
        return;
    }
    let (mut nearest, mut least) = (0, f32::INFINITY);
    for centre in 0..k {
        let mut distance = 0.0;
        for d in 0..dims {
            let delta = points[i * dims + d] - centres[centre * dims + d];
            distance += delta * delta;
        }
        if distance < least {
            least = distance;
            nearest = centre as u32;
        }
    }
    labels[i] = nearest;
}

/// Normalises each row, with one group for each, and then scales and shifts its columns.
#[kernel(group = 128)]
pub fn layer_norm(at: Item, y: &mut [f32], x: &[f32], gain: &[f32], bias: &[f32], cols: usize) {
    let sums = shared!([f32; 128]);
    let squares = shared!([f32; 128]);
    let me = at.local();
    let row = &x[at.group() * cols..][..cols];
    let (mut sum, mut square) = (0.0, 0.0);
    for j in (me..cols).step_by(at.group_size()) {
        sum += row[j];
        square += row[j] * row[j];
    }
    sums[me] = sum;
    squares[me] = square;
    let mut step = 64;
    while step > 0 {
        at.barrier();
        if me < step {
            sums[me] += sums[me + step];
            squares[me] += squares[me + step];
        }
        step >>= 1;
    }
    at.barrier();
    let mean = sums[0] / cols as f32;
    let scale = 1.0 / (squares[0] / cols as f32 - mean * mean + 1e-5).sqrt();
    for j in (me..cols).step_by(at.group_size()) {
        y[at.group() * cols + j] = (row[j] - mean) * scale * gain[j] + bias[j];
    }
}

/// A generation of Conway's Game of Life, on a board whose edges wrap around.
#[kernel(group = 256)]
pub fn life(at: Item, next: &mut [u8], now: &[u8], width: u32, height: u32) {
    let i = at.index() as u32;
    if i >= width * height {
        return;
    }
    let (row, col) = (i / width, i % width);
    let mut alive = 0;
    for dy in 0..3 {
        for dx in 0..3 {
            let y = (row + height + dy - 1) % height;
            let x = (col + width + dx - 1) % width;
            alive += now[(y * width + x) as usize] as u32;
        }
    }
    next[i as usize] = (alive == 3 || (alive == 4 && now[i as usize] == 1)) as u8;
}

/// A step of heat's diffusion through a box whose faces keep their temperature.
#[kernel(group = 256)]
pub fn heat(at: Item, next: &mut [f32], now: &[f32], nx: i32, ny: i32, nz: i32) {
    let i = at.index() as i32;
    if i >= nx * ny * nz {
        return;
    }
    let (x, y, z) = (i % nx, i / nx % ny, i / (nx * ny));
    let mut t = now[i as usize];
    if x > 0 && x < nx - 1 && y > 0 && y < ny - 1 && z > 0 && z < nz - 1 {
        let along_x = now[(i - 1) as usize] + now[(i + 1) as usize];
        let along_y = now[(i - nx) as usize] + now[(i + nx) as usize];
        let along_z = now[(i - nx * ny) as usize] + now[(i + nx * ny) as usize];
        t += 0.1 * (along_x + along_y + along_z - 6.0 * t);
    }
    next[i as usize] = t;
}

/// Throws a die, with the PCG generator.
#[device]
pub fn die(state: &mut u32) -> u32 {
    *state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let word = ((*state >> ((*state >> 28) + 4)) ^ *state).wrapping_mul(277_803_737);
    ((word >> 22) ^ word) % 6 + 1
}

/// Counts how many games of craps each item wins.
#[kernel(group = 256)]
pub fn craps(at: Item, wins: &mut [u32], games: u32) {
    let (mut state, mut won) = (at.index() as u32, 0);
    for _ in 0..games {
        let point = die(&mut state) + die(&mut state);
        if point == 7 || point == 11 {
            won += 1;
        } else if point > 3 && point < 12 {
            loop {
                let roll = die(&mut state) + die(&mut state);
                if roll == point {
                    won += 1;
                    break;
                }
                if roll == 7 {
                    break;
                }
            }
        }
    }
    wins[at.index()] = won;
}

/// Multiplies square matrices, with an item for each 4×4 block of the product.
#[kernel(group = [16, 16])]
#[allow(clippy::needless_range_loop, reason = "it follows the OpenCL C")]
pub fn matmul_blocked(at: Item<2>, c: &mut [f32], a: &[f32], b: &[f32], n: usize) {
    let (row, col) = (4 * at.index()[0], 4 * at.index()[1]);
    let mut sums = [[0.0; 4]; 4];
    for k in 0..n {
        let mut across = [0.0; 4];
        for x in 0..4 {
            across[x] = b[k * n + col + x];
        }
        for y in 0..4 {
            let down = a[(row + y) * n + k];
            for x in 0..4 {
                sums[y][x] += down * across[x];
            }
        }
    }
    for y in 0..4 {
        for x in 0..4 {
            c[(row + y) * n + col + x] = sums[y][x];
        }
    }
}
