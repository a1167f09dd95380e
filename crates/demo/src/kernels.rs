//! The pipeline's kernels, written as they would be for a GPU.

use lanework::prelude::*;

/// The side of a group of the `blur` kernel, and of the square of pixels that it writes.
pub(crate) const TILE: usize = 16;
const RADIUS: usize = 3;
/// The side of the square that a tile's blur reads.
const SPAN: usize = TILE + 2 * RADIUS;

/// The number of edge levels, and of items in a group that works on their histogram.
pub(crate) const LEVELS: usize = 256;

const WHITE: u32 = 65535;
const MID_GREY: u32 = 32768;
/// Added to each channel, so that nearly black pixels, whose hue is mostly noise, paint white.
const PALENESS: u32 = 4096;

/// Draws a Julia set, coloured by how soon each point escapes.
#[kernel(group = [16, 16])]
pub(crate) fn fractal(at: Item<2>, photo: &mut View<u16, 3>) {
    let [row, col] = at.index();
    let [height, width] = at.extent();
    let scale = 3.2 / width as f32;
    let mut x = (col as f32 - 0.5 * width as f32) * scale;
    let mut y = (row as f32 - 0.5 * height as f32) * scale;
    let mut steps = 0;
    while steps < 400 && x * x + y * y < 256.0 {
        let next = x * x - y * y - 0.79;
        y = 2.0 * x * y + 0.15;
        x = next;
        steps += 1;
    }
    // How far the last step overshot gives a fraction of a step, which smooths the bands away.
    let overshoot = (x * x + y * y).max(256.0).ln().ln() / std::f32::consts::LN_2;
    let phase = 0.16 * (steps as f32 - overshoot + 4.0).sqrt();
    photo[[row, col, 0]] = wave(phase + 0.7);
    photo[[row, col, 1]] = wave(phase + 0.85);
    photo[[row, col, 2]] = wave(phase + 0.05);
    photo[[row, col, 3]] = u16::MAX;
}

/// A smooth wave of period 1 between black and white.
#[device]
fn wave(phase: f32) -> u16 {
    let t = (2.0 * (phase - phase.floor()) - 1.0).abs();
    (65535.0 * t * t * (3.0 - 2.0 * t)) as u16
}

#[kernel(group = [16, 16])]
pub(crate) fn grey(at: Item<2>, luma: &mut View<u16, 2>, photo: &View<u16, 3>) {
    let [row, col] = at.index();
    let (red, green, blue) = colour(photo, row, col);
    luma[at] = ((299 * red + 587 * green + 114 * blue) / 1000) as u16;
}

/// A pixel, laid over mid-grey.
#[device]
fn colour(photo: &View<u16, 3>, row: usize, col: usize) -> (u32, u32, u32) {
    let alpha = photo[[row, col, 3]] as u32;
    let behind = MID_GREY * (WHITE - alpha);
    (
        (photo[[row, col, 0]] as u32 * alpha + behind) / WHITE,
        (photo[[row, col, 1]] as u32 * alpha + behind) / WHITE,
        (photo[[row, col, 2]] as u32 * alpha + behind) / WHITE,
    )
}

/// Each group copies its tile and a halo to shared memory, blurs that across, and then down.
#[kernel(group = [16, 16])]
pub(crate) fn blur(at: Item<2>, soft: &mut View<u16, 2>, luma: &View<u16, 2>) {
    let patch = shared!([[u32; SPAN]; SPAN]);
    let across = shared!([[u32; TILE]; SPAN]);
    let weights = [1, 6, 15, 20, 15, 6, 1];
    let [height, width] = luma.shape();
    let [row, col] = at.index();
    let [y, x] = at.local();

    for i in (y..SPAN).step_by(TILE) {
        for j in (x..SPAN).step_by(TILE) {
            let from_row = nearest(row - y + i, RADIUS, height);
            let from_col = nearest(col - x + j, RADIUS, width);
            patch[i][j] = luma[[from_row, from_col]] as u32;
        }
    }
    at.barrier();
    for i in (y..SPAN).step_by(TILE) {
        let mut sum = 0;
        for k in 0..=2 * RADIUS {
            sum += weights[k] * patch[i][x + k];
        }
        across[i][x] = sum;
    }
    at.barrier();
    if row < height && col < width {
        let mut sum = 0;
        for k in 0..=2 * RADIUS {
            sum += weights[k] * across[y + k][x];
        }
        soft[at] = ((sum + 2048) / 4096) as u16;
    }
}

/// The index in `0..length` that is nearest to `index - back`.
#[device]
fn nearest(index: usize, back: usize, length: usize) -> usize {
    (index.max(back) - back).min(length - 1)
}

#[kernel(group = [16, 16])]
pub(crate) fn edges(at: Item<2>, levels: &mut View<u8, 2>, soft: &View<u16, 2>) {
    let [height, width] = soft.shape();
    let [row, col] = at.index();
    let (up, down) = (nearest(row, 1, height), nearest(row + 1, 0, height));
    let (left, right) = (nearest(col, 1, width), nearest(col + 1, 0, width));
    let gx = smooth(soft[[up, right]], soft[[row, right]], soft[[down, right]])
        - smooth(soft[[up, left]], soft[[row, left]], soft[[down, left]]);
    let gy = smooth(soft[[down, left]], soft[[down, col]], soft[[down, right]])
        - smooth(soft[[up, left]], soft[[up, col]], soft[[up, right]]);
    // Floats differ between devices in their last bits, so they only find the two levels that it may be.
    let (x, y) = (gx as f32, gy as f32);
    let above = ((0.5 * (x * x + y * y).sqrt()).sqrt() + 0.5) as u32;
    let (x, y, least) = (gx as i64, gy as i64, (2 * above * above) as i64);
    let level = if x * x + y * y < least * least {
        above - 1
    } else {
        above
    };
    levels[at] = level.min(255) as u8;
}

#[device]
fn smooth(before: u16, middle: u16, after: u16) -> i32 {
    before as i32 + 2 * middle as i32 + after as i32
}

/// Each group counts its share of the rows in shared memory, then adds that to the whole.
#[kernel(group = 256)]
pub(crate) fn histogram(at: Item, counts: &mut [Atomic<u32>], levels: &View<u8, 2>) {
    let ours = shared!([Atomic<u32>; LEVELS]);
    let [height, width] = levels.shape();
    let me = at.local();
    for row in (at.group()..height).step_by(at.group_count()) {
        for col in (me..width).step_by(LEVELS) {
            ours[levels[[row, col]] as usize].fetch_add(1);
        }
    }
    at.barrier();
    counts[me].fetch_add(ours[me].load());
}

/// One group scans the histogram, and makes the table that equalises it.
#[kernel(group = 256)]
pub(crate) fn scan(at: Item, table: &mut [u8], counts: &[u32]) {
    let up_to = shared!([u32; LEVELS]);
    let lowest = shared!([Atomic<u32>; 1]);
    let highest = shared!([Atomic<u32>; 1]);
    let me = at.local();
    up_to[me] = counts[me];
    if me == 0 {
        lowest[0].store(u32::MAX);
    }
    at.barrier();
    if counts[me] > 0 {
        lowest[0].fetch_min(me as u32);
        highest[0].fetch_max(me as u32);
    }
    let mut step = 1;
    while step < LEVELS {
        let earlier = if me >= step { up_to[me - step] } else { 0 };
        at.barrier();
        up_to[me] += earlier;
        at.barrier();
        step *= 2;
    }
    // The faintest edges are noise, which equalising would bring out. They stay black.
    let noise = lowest[0].load().max(highest[0].load() / 8) as usize;
    let black = up_to[noise.min(LEVELS - 1)];
    let rank = (up_to[me].max(black) - black) as u64;
    let ranks = (up_to[LEVELS - 1] - black).max(1) as u64;
    table[me] = (255 * rank / ranks) as u8;
}

#[kernel(group = [16, 16])]
pub(crate) fn equalise(at: Item<2>, levels: &mut View<u8, 2>, table: &[u8]) {
    levels[at] = table[levels[at] as usize];
}

#[kernel(group = [16, 16])]
pub(crate) fn paint(
    at: Item<2>,
    picture: &mut View<u8, 3>,
    levels: &View<u8, 2>,
    photo: &View<u16, 3>,
) {
    let [row, col] = at.index();
    let (red, green, blue) = colour(photo, row, col);
    let level = levels[at] as u32;
    let brightness = level * level / 255;
    let strongest = red.max(green).max(blue) + PALENESS;
    picture[[row, col, 0]] = (brightness * (red + PALENESS) / strongest) as u8;
    picture[[row, col, 1]] = (brightness * (green + PALENESS) / strongest) as u8;
    picture[[row, col, 2]] = (brightness * (blue + PALENESS) / strongest) as u8;
}
