//! The pipeline in plain Rust, to check the kernels against.
//!
//! It shares no code with them, and goes about each step differently: filters are whole two-dimensional
//! sums, and levels are ranked by sorting instead of by a histogram.

use image::{ImageBuffer, Luma, Rgb, RgbImage, Rgba};

use crate::Photo;

type Plane = ImageBuffer<Luma<i64>, Vec<i64>>;

/// What [`Pipeline::process`](crate::Pipeline::process) should make of a photograph.
pub fn process(photo: &Photo) -> RgbImage {
    let (width, height) = photo.dimensions();
    let plane =
        |value: &dyn Fn(u32, u32) -> i64| Plane::from_fn(width, height, |x, y| Luma([value(x, y)]));

    let grey = plane(&|x, y| {
        let [red, green, blue] = over_grey(photo[(x, y)]);
        (299 * red + 587 * green + 114 * blue) / 1000
    });
    let binomial = [1, 6, 15, 20, 15, 6, 1];
    let blurred = plane(&|x, y| (filter(&grey, x, y, &binomial, &binomial) + 2048) >> 12);
    let edges = plane(&|x, y| {
        let (slope, bump) = ([-1, 0, 1], [1, 2, 1]);
        let gx = filter(&blurred, x, y, &slope, &bump);
        let gy = filter(&blurred, x, y, &bump, &slope);
        ((gx * gx + gy * gy) / 4).isqrt().isqrt().min(255)
    });

    let mut sorted = edges.to_vec();
    sorted.sort_unstable();
    let is_noise = |&level: &i64| level == sorted[0] || 8 * level <= sorted[sorted.len() - 1];
    let signal = &sorted[sorted.partition_point(is_noise)..];
    RgbImage::from_fn(width, height, |x, y| {
        let rank = signal.partition_point(|&level| level <= edges[(x, y)][0]);
        let equalised = (255 * rank as i64)
            .checked_div(signal.len() as i64)
            .unwrap_or(0);
        let pale = over_grey(photo[(x, y)]).map(|channel| channel + 4096);
        let strongest = pale.into_iter().fold(0, i64::max);
        Rgb(pale.map(|channel| (equalised.pow(2) / 255 * channel / strongest) as u8))
    })
}

fn over_grey(pixel: Rgba<u16>) -> [i64; 3] {
    let [red, green, blue, alpha] = pixel.0.map(i64::from);
    [red, green, blue].map(|channel| (channel * alpha + 0x8000 * (0xffff - alpha)) / 0xffff)
}

/// The sum of the pixels around `(x, y)`, each weighted by its column's and its row's weight.
fn filter(plane: &Plane, x: u32, y: u32, across: &[i64], down: &[i64]) -> i64 {
    let radius = across.len() as i32 / 2;
    let mut sum = 0;
    for (dy, row_weight) in (-radius..).zip(down) {
        for (dx, column_weight) in (-radius..).zip(across) {
            let x = x.saturating_add_signed(dx).min(plane.width() - 1);
            let y = y.saturating_add_signed(dy).min(plane.height() - 1);
            sum += row_weight * column_weight * plane[(x, y)][0];
        }
    }
    sum
}
