//! What goes wrong in jobs of three ranks.

use std::thread;
use std::time::Duration;

use lanework::mpi::Reduction::{Max, Sum};
use lanework::mpi::{Error, Halo, Result, World};
use lanework::prelude::*;

use super::{error_with, ring};

#[kernel]
fn stumble(at: Item, out: &mut [u32], index: usize) {
    out[index] = at.index() as u32;
}

/// A buffer that holds a fault on rank 1.
fn faulty(world: &World) -> Result<Buffer<u32>> {
    let mut buffer = world.device().zeros(3)?;
    stumble(&mut buffer, if world.rank() == 1 { 7 } else { 0 }).launch(1)?;
    Ok(buffer)
}

pub fn mistakes(world: &World) -> Result<()> {
    let (device, rank, [before, after]) = (world.device(), world.rank(), ring(world));
    let mut three = device.filled(3, 1u32)?;
    let mismatch = |result: Result<()>, text: &str| {
        assert!(matches!(error_with(result, text), Error::Mismatch { .. }));
    };

    for wrong in [3, usize::MAX] {
        let halo = Halo::new(0, 1).between(None, Some(wrong));
        for result in [
            world.send(&three, wrong),
            world.receive(&mut three, wrong),
            world.broadcast(&mut three, wrong),
            world.start_exchange(&mut three, halo).map(drop),
        ] {
            assert!(
                matches!(result, Err(Error::NoSuchRank { rank, size: 3, .. }) if rank == wrong)
            );
        }
    }
    error_with(
        world.broadcast(&mut three, if rank == 2 { 5 } else { 0 }),
        "there is no rank 5 in a job of 3",
    );

    world.send(&device.zeros::<u32>(100_000)?, after)?;
    world.send(&device.zeros::<f32>(3)?, after)?;
    for sent in ["`u32` with shape [100000]", "`f32` with shape [3]"] {
        mismatch(
            world.receive(&mut three, before),
            &format!("rank {before} sends {sent}, but rank {rank} receives `u32` with shape [3]"),
        );
    }

    mismatch(
        world.broadcast(&mut three, rank / 2),
        "rank 0 broadcasts `u32` with shape [3] from rank 0, but rank 2 broadcasts `u32` with shape [3] from rank 1",
    );
    mismatch(
        world.all_reduce(&mut three.slice(0, rank % 2..)?, Sum),
        "but rank 1 takes the sum of `u32` with shape [2]",
    );
    mismatch(
        world.all_reduce(&mut three, [Sum, Sum, Max][rank]),
        "but rank 2 takes the maximum",
    );
    let result = match rank {
        0 => world.barrier(),
        _ => world.all_reduce(&mut three, Sum),
    };
    mismatch(
        result,
        "rank 0 waits at a barrier, but rank 1 takes the sum",
    );
    error_with(
        world.all_reduce(&mut device.zeros::<bool>(1)?, Sum),
        "`bool` has no sum",
    );

    let mut swap = |halo: Halo| world.start_exchange(&mut three, halo.periodic())?.finish();
    error_with(
        swap(Halo::new(1, 1)),
        "no room for halos of width 1 on axis 1",
    );
    error_with(swap(Halo::new(0, usize::MAX)), "shape [3] has no room");
    error_with(swap(Halo::new(0, [1, 2, 1][rank])), "halos of width 2");
    mismatch(swap(Halo::new(0, rank % 2)), "`u32` with shape [1]");

    world.all_reduce(&mut three, Sum)?;
    assert_eq!(three.to_vec()?, [3; 3]);
    Ok(())
}

pub fn fault_is_passed_on(world: &World) -> Result<()> {
    let (rank, mut buffer) = (world.rank(), faulty(world)?);
    let has_it = |result: Result<()>| match error_with(result, "index 7") {
        Error::Local(lanework::Error::Fault(_)) => assert_eq!(rank, 1),
        Error::Remote { rank: 1, .. } => assert_ne!(rank, 1),
        other => panic!("{other}"),
    };
    match rank {
        0 => has_it(world.receive(&mut buffer, 1)),
        1 => has_it(world.send(&buffer, 0)),
        _ => {}
    }
    has_it(world.all_reduce(&mut buffer, Sum));
    has_it(world.broadcast(&mut buffer, 1));
    has_it(world.start_exchange(&mut buffer, Halo::new(0, 1))?.finish());

    // Replacing all the elements ends the error, as it does in one process.
    world.broadcast(&mut buffer, 0)?;
    assert_eq!(buffer.to_vec()?, [0; 3]);
    Ok(())
}

/// Each wait lasts long enough for probes, which find a rank that is busy or a letter that has been sent since.
pub fn slow_rank(world: &World) -> Result<()> {
    let (rank, [before, after]) = (world.rank(), ring(world));
    let mut laps = world.device().zeros::<u32>(1)?;
    for lap in 1..=2 {
        if rank == 0 {
            thread::sleep(Duration::from_millis(300));
            laps.fill(lap)?;
            world.send(&laps, after)?;
        }
        world.receive(&mut laps, before)?;
        assert_eq!(laps.to_vec()?, [lap]);
        if rank != 0 {
            world.send(&laps, after)?;
        }
    }
    Ok(())
}

pub fn fatal(world: &World, role: &str) -> Result<(), Box<dyn std::error::Error>> {
    let (rank, [_, after]) = (world.rank(), ring(world));
    let mut buffer = world.device().zeros::<u8>(100_000)?;
    match (role, rank) {
        ("fault", _) => {
            let mut buffer = faulty(world)?;
            for _ in 0..10 {
                let halo = Halo::new(0, 1);
                world.start_exchange(&mut buffer, halo)?.finish()?;
            }
        }
        ("unread_fault", _) => drop(faulty(world)?),
        ("error", 1) => return Err("the input is missing".into()),
        ("panic", 1) => panic!("{rank} is odd"),
        // One of the others is in no call at all.
        ("error" | "panic", 2) => loop {
            thread::park();
        },
        ("early_return", 1) => {}
        ("error" | "panic" | "early_return", _) => world.barrier()?,
        // Ignoring the error does not save the job.
        ("circle", _) => drop(world.receive(&mut buffer, after)),
        ("never_received", 0) => world.send(&buffer, 1)?,
        ("never_received", _) => {}
        _ => unreachable!("there is no role {role}"),
    }
    Ok(())
}
