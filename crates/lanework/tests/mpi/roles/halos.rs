//! Halo exchanges.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use lanework::Zeros;
use lanework::mpi::{Halo, Result, World};

use super::ring;

pub fn of_every_layout(world: &World) -> Result<()> {
    let (device, rank, [before, after]) = (world.device(), world.rank(), ring(world));
    let row = |rank: usize| Vec::from_iter((0..7).map(|index| 10 * rank + index));
    // Of the layers 0 to 6, two at each end are the halo.
    let with = |before: Option<usize>, after: Option<usize>| {
        let mut own = row(rank);
        if let Some(before) = before {
            own[..2].copy_from_slice(&row(before)[3..5]);
        }
        if let Some(after) = after {
            own[5..].copy_from_slice(&row(after)[2..4]);
        }
        own
    };
    let rows = || device.upload_shaped([3, 7], &row(rank).repeat(3));
    let (halo, is_last) = (Halo::new(1, 2), rank + 1 == world.size());
    let layouts = [
        (halo, rank.checked_sub(1), (!is_last).then_some(after)),
        (halo.periodic(), Some(before), Some(after)),
        (
            halo.between(Some(after), Some(before)),
            Some(after),
            Some(before),
        ),
        (halo.between(None, None), None, None),
        (Halo::new(1, 0).periodic(), None, None),
    ];

    // A dropped exchange writes nothing, and its edges are not taken for a later one's.
    let mut unchanged = device.filled([3, 7], rank)?;
    drop(world.start_exchange(&mut unchanged, halo.periodic())?);

    // All are under way together, and end in the other order.
    let mut exchanges = Vec::new();
    for (halo, before, after) in layouts {
        let mut grid = rows()?;
        let exchange = world.start_exchange(&mut grid, halo)?;
        exchanges.push((exchange, grid, with(before, after)));
    }
    world.barrier()?;
    for (exchange, grid, expected) in exchanges.into_iter().rev() {
        exchange.finish()?;
        assert_eq!(grid.to_vec()?, expected.repeat(3));
    }
    assert_eq!(unchanged.to_vec()?, [rank; 21]);

    // One axis after the other also fills the corners.
    let mut grid = device.zeros([3, 3])?;
    grid.write_at(4, &[1 + rank])?;
    for halo in [
        Halo::new(0, 1).periodic(),
        Halo::new(1, 1).between(Some(rank), Some(rank)),
    ] {
        world.start_exchange(&mut grid, halo)?.finish()?;
    }
    let expected = [before, rank, after].map(|rank| [1 + rank; 3]);
    assert_eq!(grid.to_vec()?, expected.as_flattened());
    Ok(())
}

/// Rank 1 ends its exchange while rank 0's thread makes no call. The rows are far more than MPI would buffer.
pub fn in_the_background(world: &World) -> Result<()> {
    const WIDTH: usize = 1 << 20;
    let (rank, signal) = (world.rank(), Path::new("finished"));
    let mut grid = world.device().filled([3, WIDTH], rank as u32)?;
    let exchange = world.start_exchange(&mut grid, Halo::new(0, 1).periodic())?;
    while rank == 0 && !signal.exists() {
        thread::sleep(Duration::from_millis(1));
    }
    exchange.finish()?;
    fs::write(signal, "").unwrap();
    let expected = [1 - rank, rank, 1 - rank].map(|rank| vec![rank as u32; WIDTH]);
    assert!(grid.to_vec()? == expected.concat());
    Ok(())
}
