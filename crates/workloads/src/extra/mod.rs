//! A second set of workloads in other styles, which shows whether a gain on the first set is general.

pub mod kernels;
mod reference;

use std::iter::repeat_with;
use std::ops::RangeInclusive;

use fastrand::Rng;
use lanework::Buffer;

use crate::twin::Twin;
use crate::workload::{poison, uniform};
use crate::{Case, Size, Workload};

/// In the order of `peers/extra.cl`.
pub(crate) const WORKLOADS: &[Workload] = &[
    Workload::new("blur", blur),
    Workload::new("grey", grey),
    Workload::new("scan", scan),
    Workload::new("bitonic", bitonic),
    Workload::new("matvec", matvec),
    Workload::new("dot_product", dot_product),
    Workload::new("kmeans", kmeans),
    Workload::new("layer_norm", layer_norm),
    Workload::new("life", life),
    Workload::new("heat", heat),
    Workload::new("craps", craps),
    Workload::new("matmul_blocked", matmul_blocked),
];

fn blur(size: Size, rng: &mut Rng) -> Case {
    let shape = [size.pick(32, 720), size.pick(48, 1280)];
    let n = shape[0] * shape[1];
    let (image, weights) = (uniform(rng, 0.0..1.0, n), uniform(rng, 0.0..0.08, 25));
    let expected = reference::blurred(&image, &weights, shape);
    let twin = Twin::over(shape, [16, 16])
        .buffer(&image)
        .buffer(&weights)
        .sizes(&shape);
    Case::new(poison(n), expected, twin, move |device| {
        let image = device.upload_shaped(shape, &image)?;
        let weights = device.upload_shaped([5, 5], &weights)?;
        Ok(move |out: &mut Buffer<f32>| {
            kernels::blur(&mut out.reshape(shape)?, &image, &weights).launch(shape)
        })
    })
    .with_operations(50 * n)
}

fn grey(size: Size, rng: &mut Rng) -> Case {
    let n = size.pick(1003, 3840 * 2160);
    let rgb: Vec<_> = repeat_with(|| rng.u8(..)).take(3 * n).collect();
    let twin = Twin::over([n], [256]).buffer(&rgb).sizes(&[n]);
    let expected = reference::brightness(&rgb);
    Case::new(vec![0; n], expected, twin, move |device| {
        let rgb = device.upload(&rgb)?;
        Ok(move |out: &mut _| kernels::grey(out, &rgb, n).launch_groups(n.div_ceil(256)))
    })
    .with_tolerance(0.0)
    .with_operations(7 * n)
}

fn scan(size: Size, rng: &mut Rng) -> Case {
    let n = size.pick(1003, 1 << 22);
    let x = uniform(rng, -4.0..4.0, n);
    let twin = Twin::over([n], [256]).buffer(&x).sizes(&[n]);
    let expected = reference::running_sums(&x, 256);
    Case::new(poison(n), expected, twin, move |device| {
        let x = device.upload(&x)?;
        Ok(move |sums: &mut _| kernels::scan(sums, &x, n).launch_groups(n.div_ceil(256)))
    })
    .with_operations(8 * n)
}

fn bitonic(size: Size, rng: &mut Rng) -> Case {
    let n = size.pick(768, 1 << 19);
    let keys: Vec<_> = repeat_with(|| rng.u32(..)).take(n).collect();
    let twin = Twin::over([n], [256]).buffer(&keys);
    let expected = reference::sorted_runs(&keys, 256);
    Case::new(vec![0; n], expected, twin, move |device| {
        let keys = device.upload(&keys)?;
        Ok(move |sorted: &mut _| kernels::bitonic(sorted, &keys).launch(n))
    })
    .with_tolerance(0.0)
    // In each of 36 stages, a key becomes the least or the greatest of two.
    .with_operations(36 * n)
}

fn matvec(size: Size, rng: &mut Rng) -> Case {
    let (rows, cols) = (size.pick(150, 4096), size.pick(37, 2048));
    let a = uniform(rng, -1.0..1.0, rows * cols);
    let x = uniform(rng, -1.0..1.0, cols);
    let expected = a.chunks(cols).map(|row| reference::dot(row, &x)).collect();
    let twin = Twin::over([rows], [64])
        .buffer(&a)
        .buffer(&x)
        .sizes(&[rows, cols]);
    Case::new(poison(rows), expected, twin, move |device| {
        let (a, x) = (device.upload(&a)?, device.upload(&x)?);
        Ok(
            move |y: &mut _| {
                kernels::matvec(y, &a, &x, rows, cols).launch_groups(rows.div_ceil(64))
            },
        )
    })
    .with_operations(2 * rows * cols)
}

fn dot_product(size: Size, rng: &mut Rng) -> Case {
    let (n, items) = (size.pick(10_007, 1 << 23), size.pick(768, 1 << 15));
    // The groups add to the total in any order, and these sums are exact in all.
    let (x, y) = (whole(rng, -3..=3, n), whole(rng, -3..=3, n));
    let twin = Twin::over([items], [256]).buffer(&x).buffer(&y).sizes(&[n]);
    let expected = vec![reference::dot(&x, &y)];
    Case::new(vec![0.0], expected, twin, move |device| {
        let (x, y) = (device.upload(&x)?, device.upload(&y)?);
        Ok(move |total: &mut _| kernels::dot_product(total, &x, &y, n).launch(items))
    })
    .with_tolerance(0.0)
    .in_place()
    .with_operations(2 * n)
}

fn kmeans(size: Size, rng: &mut Rng) -> Case {
    let (n, k, dims) = (size.pick(301, 200_000), size.pick(5, 32), size.pick(3, 8));
    // Distances are exact, so no rounding decides between two centres.
    let [points, centres] = [n, k].map(|count| whole(rng, 0..=255, count * dims));
    let expected = reference::nearest(&points, &centres, dims);
    let twin = Twin::over([n], [128])
        .buffer(&points)
        .buffer(&centres)
        .sizes(&[n, k, dims]);
    Case::new(vec![u32::MAX; n], expected, twin, move |device| {
        let (points, centres) = (device.upload(&points)?, device.upload(&centres)?);
        Ok(move |labels: &mut _| {
            kernels::kmeans(labels, &points, &centres, n, k, dims).launch_groups(n.div_ceil(128))
        })
    })
    .with_tolerance(0.0)
    .with_operations(n * k * (3 * dims + 1))
}

fn layer_norm(size: Size, rng: &mut Rng) -> Case {
    let (rows, cols) = (size.pick(5, 8192), size.pick(203, 768));
    let x = uniform(rng, -3.0..5.0, rows * cols);
    let [gain, bias] = [0.5..1.5, -1.0..1.0].map(|range| uniform(rng, range, cols));
    let expected = reference::normalised(&x, &gain, &bias);
    let twin = Twin::over([rows * 128], [128])
        .buffer(&x)
        .buffer(&gain)
        .buffer(&bias)
        .sizes(&[cols]);
    Case::new(poison(rows * cols), expected, twin, move |device| {
        let x = device.upload(&x)?;
        let (gain, bias) = (device.upload(&gain)?, device.upload(&bias)?);
        Ok(move |y: &mut _| kernels::layer_norm(y, &x, &gain, &bias, cols).launch_groups(rows))
    })
    .with_operations(7 * rows * cols)
}

fn life(size: Size, rng: &mut Rng) -> Case {
    let (height, width) = (size.pick(23, 1000), size.pick(45, 1500));
    let n = height * width;
    let now: Vec<_> = repeat_with(|| u8::from(rng.u8(..3) == 0)).take(n).collect();
    let expected = reference::next_generation(&now, [height, width]);
    let twin = Twin::over([n], [256]).buffer(&now).sizes(&[width, height]);
    Case::new(vec![u8::MAX; n], expected, twin, move |device| {
        let now = device.upload(&now)?;
        Ok(move |next: &mut _| {
            kernels::life(next, &now, width as u32, height as u32).launch_groups(n.div_ceil(256))
        })
    })
    .with_tolerance(0.0)
    .with_operations(12 * n)
}

fn heat(size: Size, rng: &mut Rng) -> Case {
    let [nz, ny, nx] = [size.pick(7, 120), size.pick(9, 160), size.pick(21, 200)];
    let n = nx * ny * nz;
    let now = uniform(rng, 0.0..1.0, n);
    let expected = reference::diffused(&now, [nz, ny, nx]);
    let twin = Twin::over([n], [256]).buffer(&now).sizes(&[nx, ny, nz]);
    Case::new(poison(n), expected, twin, move |device| {
        let now = device.upload(&now)?;
        Ok(move |next: &mut _| {
            kernels::heat(next, &now, nx as i32, ny as i32, nz as i32)
                .launch_groups(n.div_ceil(256))
        })
    })
    .with_operations(9 * n)
}

fn craps(size: Size, _: &mut Rng) -> Case {
    let (n, games) = (size.pick(512, 1 << 16), size.pick(4, 16));
    let (expected, dice) = reference::craps(n as u32, games as u32);
    let twin = Twin::over([n], [256]).sizes(&[games]);
    Case::new(vec![u32::MAX; n], expected, twin, move |_| {
        Ok(move |wins: &mut _| kernels::craps(wins, games as u32).launch(n))
    })
    .with_tolerance(0.0)
    .with_operations(12 * dice)
}

fn matmul_blocked(size: Size, rng: &mut Rng) -> Case {
    let n = size.pick(64, 512);
    let [a, b] = [(); 2].map(|()| uniform(rng, -1.0..1.0, n * n));
    let expected = crate::reference::product(&a, &b, n);
    let twin = Twin::over([n / 4; 2], [16, 16])
        .buffer(&a)
        .buffer(&b)
        .sizes(&[n]);
    Case::new(poison(n * n), expected, twin, move |device| {
        let (a, b) = (device.upload(&a)?, device.upload(&b)?);
        Ok(move |c: &mut _| kernels::matmul_blocked(c, &a, &b, n).launch([n / 4; 2]))
    })
    .with_operations(2 * n * n * n)
}

/// Floats that are whole numbers.
fn whole(rng: &mut Rng, range: RangeInclusive<i16>, count: usize) -> Vec<f32> {
    let sample = || f32::from(rng.i16(range.clone()));
    repeat_with(sample).take(count).collect()
}
