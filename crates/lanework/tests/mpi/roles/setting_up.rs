//! How a job starts, and what each rank is given.

use std::thread;

use lanework::mpi::rsmpi::topology::{Color, SimpleCommunicator};
use lanework::mpi::rsmpi::traits::{Communicator, Destination, Source};
use lanework::mpi::{self, Halo, Reduction, Result, World, rsmpi};

use super::{error_with, halos};

pub fn cores_are_shared_out(world: &World) -> Result<()> {
    let device = world.device();
    assert_eq!(&lanework::device()?, device);
    assert_eq!(world.local_rank(), world.rank());
    let mut threads = device.upload(&[device.info().threads])?;
    world.all_reduce(&mut threads, Reduction::Sum)?;
    let cores = thread::available_parallelism().unwrap().get();
    assert_eq!(threads.to_vec()?, [cores.max(world.size())]);
    Ok(())
}

/// It is initialised for one thread, so no other carries the halos.
pub fn the_programs_own_mpi() {
    let nothing = |_: &World| Ok::<_, mpi::Error>(());
    let early = mpi::run_on(&SimpleCommunicator::world(), nothing);
    error_with(early, "MPI has not been initialised");

    let universe = rsmpi::initialize().unwrap();
    let all = universe.world();
    let rank = all.rank();
    // The program's own message waits while Lanework's pass.
    if rank == 0 {
        all.process_at_rank(2).send(&77u8);
    }
    let half = all.split_by_color(Color::with_value(rank % 2)).unwrap();
    let sum = mpi::run_on(&half, |world| {
        let mut grid = world.device().filled([3, 100_000], rank)?;
        let exchange = world.start_exchange(&mut grid, Halo::new(0, 1).periodic())?;
        world.barrier()?;
        exchange.finish()?;
        assert_eq!(grid.read(..1)?, [2 - rank]);
        world.all_reduce(&mut grid, Reduction::Sum)?;
        Ok::<_, mpi::Error>((world.size(), grid.read(..1)?))
    });
    assert_eq!(
        sum,
        Ok([(2, vec![2]), (1, vec![1])][rank as usize % 2].clone())
    );

    mpi::run(halos::of_every_layout).unwrap();
    if rank == 2 {
        assert_eq!(all.any_process().receive::<u8>().0, 77);
    }
}

pub fn only_one_job() {
    let size = |world: &World| Ok::<_, mpi::Error>(world.size());
    let outer = mpi::run(|world| {
        error_with(mpi::run(size), "a job is running already");
        assert_eq!(mpi::run_on(&SimpleCommunicator::self_comm(), size), Ok(1));
        size(world)
    });
    assert_eq!(outer, Ok(1));
    error_with(mpi::run(size), "MPI has been finalised");
}
