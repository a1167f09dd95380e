//! What each of the extra workloads should give, in plain Rust.

use std::iter::zip;

use super::kernels::die;
use crate::reference::wide;

pub(super) fn blurred(image: &[f32], weights: &[f32], [height, width]: [usize; 2]) -> Vec<f64> {
    let near = |at: usize, tap: usize, length: usize| (at + tap).saturating_sub(2).min(length - 1);
    let pixel = |i: usize| {
        let term = |(tap, weight): (usize, f64)| {
            let row = near(i / width, tap / 5, height);
            weight * f64::from(image[row * width + near(i % width, tap % 5, width)])
        };
        wide(weights).enumerate().map(term).sum()
    };
    (0..height * width).map(pixel).collect()
}

pub(super) fn brightness(rgb: &[u8]) -> Vec<f64> {
    let pixels = rgb.as_chunks().0.iter().map(|pixel| pixel.map(f64::from));
    pixels
        .map(|[r, g, b]| ((77.0 * r + 150.0 * g + 29.0 * b) / 256.0).round())
        .collect()
}

pub(super) fn running_sums(x: &[f32], each: usize) -> Vec<f64> {
    let add = |sum: &mut f64, x| {
        *sum += x;
        Some(*sum)
    };
    x.chunks(each)
        .flat_map(|chunk| wide(chunk).scan(0.0, add))
        .collect()
}

pub(super) fn sorted_runs(keys: &[u32], each: usize) -> Vec<f64> {
    let mut keys = keys.to_vec();
    keys.chunks_mut(each).for_each(<[u32]>::sort_unstable);
    keys.into_iter().map(f64::from).collect()
}

pub(super) fn dot(x: &[f32], y: &[f32]) -> f64 {
    zip(wide(x), wide(y)).map(|(x, y)| x * y).sum()
}

pub(super) fn nearest(points: &[f32], centres: &[f32], dims: usize) -> Vec<f64> {
    let label = |point: &[f32]| {
        let distance = |centre| zip(wide(point), wide(centre)).map(|(p, c)| (p - c).powi(2));
        let distances = centres.chunks(dims).map(|c| distance(c).sum::<f64>());
        let nearest = distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
        nearest.expect("there are centres").0 as f64
    };
    points.chunks(dims).map(label).collect()
}

pub(super) fn normalised(x: &[f32], gain: &[f32], bias: &[f32]) -> Vec<f64> {
    let cols = gain.len() as f64;
    x.chunks(gain.len())
        .flat_map(|row| {
            let mean = wide(row).sum::<f64>() / cols;
            let variance = wide(row).map(|x| (x - mean).powi(2)).sum::<f64>() / cols;
            zip(wide(row), zip(wide(gain), wide(bias)))
                .map(move |(x, (gain, bias))| (x - mean) / (variance + 1e-5).sqrt() * gain + bias)
        })
        .collect()
}

pub(super) fn next_generation(board: &[u8], [height, width]: [usize; 2]) -> Vec<f64> {
    let around = |at: usize, length: usize| [(at + length - 1) % length, at, (at + 1) % length];
    let cell = |i: usize| {
        let cols = around(i % width, width);
        let block = around(i / width, height).map(|row| cols.map(|col| board[row * width + col]));
        let neighbours = block.as_flattened().iter().sum::<u8>() - board[i];
        f64::from(matches!((board[i], neighbours), (1, 2) | (_, 3)))
    };
    (0..board.len()).map(cell).collect()
}

pub(super) fn diffused(now: &[f32], [nz, ny, nx]: [usize; 3]) -> Vec<f64> {
    let at = |z: usize, y: usize, x: usize| f64::from(now[(z * ny + y) * nx + x]);
    let mut next: Vec<_> = wide(now).collect();
    for z in 1..nz - 1 {
        for y in 1..ny - 1 {
            for x in 1..nx - 1 {
                let below = at(z - 1, y, x) + at(z, y - 1, x) + at(z, y, x - 1);
                let above = at(z + 1, y, x) + at(z, y + 1, x) + at(z, y, x + 1);
                next[(z * ny + y) * nx + x] = 0.4 * at(z, y, x) + 0.1 * (below + above);
            }
        }
    }
    next
}

/// Each player's wins, and how many dice they all threw.
pub(super) fn craps(players: u32, games: u32) -> (Vec<f64>, usize) {
    let mut dice = 0;
    let player = |mut state: u32| {
        let mut roll = || {
            dice += 2;
            die(&mut state) + die(&mut state)
        };
        let mut wins_a_game = || match roll() {
            7 | 11 => true,
            2 | 3 | 12 => false,
            point => std::iter::repeat_with(&mut roll).find(|&r| r == point || r == 7) != Some(7),
        };
        (0..games).filter(|_| wins_a_game()).count() as f64
    };
    let wins = (0..players).map(player).collect();
    (wins, dice)
}
