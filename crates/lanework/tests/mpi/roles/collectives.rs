//! Broadcasts and reductions, against plain Rust.

use std::fmt::Debug;

use lanework::Element;
use lanework::mpi::Reduction::{Max, Min, Sum};
use lanework::mpi::{Reduction, Result, World};
use lanework::prelude::*;

/// Each rank has the values from its own place on, and around.
fn reduces<T: Element + Debug>(
    world: &World,
    reduction: Reduction,
    values: &[T],
    combine: fn(T, T) -> T,
) -> Result<()> {
    let of = |rank: usize, index: usize| values[(rank + index) % values.len()];
    // Enough for MPI's vector code, if it used any.
    let indices = 0..200;
    let own = Vec::from_iter(indices.clone().map(|index| of(world.rank(), index)));
    let mut buffer = world.device().upload(&own)?;
    world.all_reduce(&mut buffer, reduction)?;
    let all = |index| (0..world.size()).map(move |rank| of(rank, index));
    let expected = Vec::from_iter(indices.filter_map(|index| all(index).reduce(combine)));
    // As text, NaN equals NaN and the zeros differ.
    let found = buffer.to_vec()?;
    assert_eq!(
        format!("{found:?}"),
        format!("{expected:?}"),
        "{reduction:?}"
    );
    Ok(())
}

pub fn of_every_type(world: &World) -> Result<()> {
    macro_rules! integers {
        ($($integer:ty),*) => {$(
            let values = [<$integer>::MAX, 1, <$integer>::MIN, 100, <$integer>::MAX - 3, 0];
            reduces(world, Sum, &values, <$integer>::wrapping_add)?;
            reduces(world, Min, &values, Ord::min)?;
            reduces(world, Max, &values, Ord::max)?;
        )*};
    }
    integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

    const NAN: f32 = f32::NAN;
    macro_rules! floats {
        ($($from:expr),*) => {$(
            reduces(world, Sum, &[1.5, -2.0, 0.25, 8.0, f32::INFINITY].map($from), |a, b| a + b)?;
            let values = [NAN, 3.0, -NAN, -7.0, 2.0, NAN, NAN, NAN, NAN].map($from);
            reduces(world, Min, &values, |a, b| a.min(b))?;
            reduces(world, Max, &values, |a, b| a.max(b))?;
            let zeros = [0.0, 0.0, 0.0, 0.0, -0.0, -0.0, -0.0, -0.0].map($from);
            reduces(world, Min, &zeros, |a, b| if a.is_sign_negative() { a } else { b })?;
            reduces(world, Max, &zeros, |a, b| if a.is_sign_negative() { b } else { a })?;
        )*};
    }
    floats!(f16::from_f32, bf16::from_f32, f32::from, f64::from);

    let truths = [true, true, true, true, false, false, false, false];
    reduces(world, Min, &truths, |a, b| a && b)?;
    reduces(world, Max, &truths, |a, b| a || b)?;

    let (device, rank, size) = (world.device(), world.rank(), world.size());
    let matrix = device.upload_shaped([2, 2], &[rank, rank, 1, 1])?;
    world.all_reduce(&mut matrix.slice(1, 1..)?, Sum)?;
    assert_eq!(matrix.to_vec()?, [rank, (0..size).sum(), 1, size]);
    world.all_reduce(&mut device.zeros::<f32>(0)?, Max)?;
    world.broadcast(&mut device.zeros::<f32>(0)?, 0)?;
    for root in 0..size {
        let mut buffer = device.upload(&[rank, 5])?;
        world.broadcast(&mut buffer, root)?;
        assert_eq!(buffer.to_vec()?, [root, 5]);
    }
    Ok(())
}

#[kernel]
fn multiples(at: Item, out: &mut [u64], factor: u64) {
    out[at] = at.index() as u64 * factor;
}

/// Longer than the 16 MiB that go in one call of MPI.
pub fn long(world: &World) -> Result<()> {
    const LENGTH: usize = (1 << 21) + 3;
    let mut buffer = world.device().zeros(LENGTH)?;
    let holds = |buffer: &Buffer<u64>, factor| {
        let expected = (0..LENGTH as u64).map(|index| index * factor);
        buffer.to_vec().map(|found| found.into_iter().eq(expected))
    };
    multiples(&mut buffer, 2 + world.rank() as u64).launch(LENGTH)?;
    world.all_reduce(&mut buffer, Sum)?;
    assert!(holds(&buffer, 5)?);
    multiples(&mut buffer, 2 + world.rank() as u64).launch(LENGTH)?;
    world.broadcast(&mut buffer, 1)?;
    assert!(holds(&buffer, 3)?);
    Ok(())
}
