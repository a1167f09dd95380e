//! Noisy pictures of simple shapes, to learn from.

use std::f32::consts::TAU;

use burn_core::tensor::TensorData;
use fastrand::Rng;

/// The names of the classes.
pub const SHAPES: [&str; 5] = ["disc", "ring", "square", "cross", "triangle"];

/// The pixels along each side of a picture.
pub(crate) const SIDE: usize = 28;

/// Grey pictures, and the number of the shape in each.
#[derive(Clone)]
pub struct Batch {
    pub(crate) images: TensorData,
    pub(crate) labels: TensorData,
}

impl Batch {
    /// Shapes of any size and angle, near the middle. The seed decides all.
    pub fn generate(size: usize, seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let labels = Vec::from_iter((0..size).map(|_| rng.i32(0..SHAPES.len() as i32)));
        let pixels = Vec::from_iter(labels.iter().flat_map(|&label| picture(label, rng)));
        Self {
            images: TensorData::new(pixels, [size, 1, SIDE, SIDE]),
            labels: TensorData::new(labels, [size]),
        }
    }
}

fn picture(label: i32, rng: &mut Rng) -> [f32; SIDE * SIDE] {
    let [top, left] = [(); 2].map(|()| SIDE as f32 * (0.4 + 0.2 * rng.f32()));
    let radius = SIDE as f32 * (0.22 + 0.15 * rng.f32());
    let (sin, cos) = (TAU * rng.f32()).sin_cos();
    std::array::from_fn(|pixel| {
        let (y, x) = ((pixel / SIDE) as f32 - top, (pixel % SIDE) as f32 - left);
        let (u, v) = ((x * cos + y * sin) / radius, (y * cos - x * sin) / radius);
        let (far, near) = (u.abs().max(v.abs()), u.abs().min(v.abs()));
        let is_inside = match SHAPES[label as usize] {
            "disc" => u.hypot(v) < 1.0,
            "ring" => (0.6..1.0).contains(&u.hypot(v)),
            "square" => far < 0.8,
            "cross" => far < 1.0 && near < 0.3,
            _ => v > -0.5 && v < 1.0 - 3_f32.sqrt() * u.abs(),
        };
        f32::from(is_inside) + 0.6 * (rng.f32() - 0.5)
    })
}
