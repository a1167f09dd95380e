//! Buffers from one rank to another.

use lanework::mpi::{Halo, Reduction, Result, World};
use lanework::prelude::*;

use super::ring;

#[derive(Clone, Copy, Debug, PartialEq, Data)]
struct Grain {
    place: [f32; 2],
    owner: u8,
    is_moving: bool,
}

#[kernel]
fn number(at: Item, out: &mut [u32], first: u32) {
    out[at] = first + at.index() as u32;
}

pub fn of_every_kind(world: &World) -> Result<()> {
    let (device, rank, [before, after]) = (world.device(), world.rank(), ring(world));
    let grain = |rank: usize| Grain {
        place: [rank as f32, -0.5],
        owner: rank as u8,
        is_moving: rank == 1,
    };
    let long = |rank: usize| Vec::from_iter((0..100_000).map(|n| n * (rank as u64 + 1)));

    // Every rank sends all before any receives, and a barrier lies between.
    let mut changing = device.upload(&long(rank))?;
    world.send(&changing, after)?;
    changing.fill(7)?;
    world.send(&changing, after)?;
    world.send(&device.zeros::<f16>([0, 3])?, after)?;
    world.send(&device.filled(5, grain(rank))?, after)?;
    let matrix = device.upload_shaped([2, 3], &[rank, 1, 2, 3, 4, 5])?;
    world.send(&matrix.permute([1, 0])?, after)?;
    world.barrier()?;

    for expected in [long(before), vec![7; 100_000]] {
        world.receive(&mut changing, before)?;
        assert!(changing.to_vec()? == expected);
    }
    world.receive(&mut device.zeros::<f16>([0, 3])?, before)?;
    let grains = device.filled(6, grain(9))?;
    world.receive(&mut grains.slice(0, 1..)?, before)?;
    assert_eq!(grains.read(..2)?, [grain(9), grain(before)]);
    let wide = device.filled([3, 3], 9usize)?;
    world.receive(&mut wide.step_by(1, 2)?, before)?;
    assert_eq!(wide.to_vec()?, [before, 9, 3, 1, 9, 4, 2, 9, 5]);

    let mut grains = device.filled([2, 2], grain(rank))?;
    world.broadcast(&mut grains, world.size() - 1)?;
    assert_eq!(grains.to_vec()?, [grain(world.size() - 1); 4]);
    Ok(())
}

/// The two ranks use different devices at a time, and what they send is still being computed.
pub fn on_every_device(world: &World) -> Result<()> {
    let (rank, other) = (world.rank() as u32, 1 - world.rank());
    let report = lanework::devices();
    let mut devices = Vec::from_iter(report.working());
    assert!(devices.len() > 1);
    devices.rotate_left(world.rank());
    for (name, device) in devices {
        let numbered = || {
            let mut buffer = device.zeros(4)?;
            number(&mut buffer, 10 * rank).launch(4).map(|()| buffer)
        };
        let theirs = 10 * other as u32;

        let mut buffer = numbered()?;
        world.send(&buffer, other)?;
        world.receive(&mut buffer, other)?;
        assert!(
            buffer.to_vec()?.into_iter().eq(theirs..theirs + 4),
            "{name}"
        );

        let mut buffer = numbered()?;
        world.all_reduce(&mut buffer, Reduction::Sum)?;
        assert_eq!(buffer.to_vec()?, [10, 12, 14, 16], "{name}");

        let mut buffer = numbered()?;
        world.broadcast(&mut buffer, 1)?;
        assert_eq!(buffer.to_vec()?, [10, 11, 12, 13], "{name}");

        let mut buffer = numbered()?;
        let exchange = world.start_exchange(&mut buffer, Halo::new(0, 1).periodic())?;
        number(&mut buffer, 100).launch(4)?;
        exchange.finish()?;
        assert_eq!(
            buffer.to_vec()?,
            [theirs + 2, 101, 102, theirs + 1],
            "{name}"
        );
    }
    Ok(())
}

/// More than MPI can count in one call.
pub fn huge(world: &World) -> Result<()> {
    const LENGTH: usize = (1 << 31) + 5;
    let marks = [(0, 1), ((1 << 31) - 1, 2), (1 << 31, 3), (LENGTH - 1, 4)];
    let mut buffer = world.device().zeros::<u8>(LENGTH)?;
    if world.rank() == 0 {
        for (at, mark) in marks {
            buffer.write_at(at, &[mark])?;
        }
        return world.send(&buffer, 1);
    }
    world.receive(&mut buffer, 0)?;
    for (at, mark) in marks {
        assert_eq!(buffer.read(at..=at)?, [mark]);
    }
    Ok(())
}
