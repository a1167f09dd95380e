//! What the ranks do. A failed assertion on any of them ends the job.

mod collectives;
mod failures;
mod halos;
#[path = "../../../examples/heat.rs"]
mod heat;
mod messages;
mod setting_up;

use std::fmt::Debug;

use lanework::mpi::{self, Result, World};

pub fn play(role: &str) {
    let job: fn(&World) -> Result<()> = match role {
        "heat" => return heat::main().unwrap(),
        "the_programs_own_mpi" => return setting_up::the_programs_own_mpi(),
        "only_one_job" => return setting_up::only_one_job(),
        "cores_are_shared_out" => setting_up::cores_are_shared_out,
        "messages_of_every_kind" => messages::of_every_kind,
        "every_device_takes_part" => messages::on_every_device,
        "more_than_2_to_the_31_elements" => messages::huge,
        "collectives" => collectives::of_every_type,
        "long_collectives" => collectives::long,
        "halos" => halos::of_every_layout,
        "halos_move_while_a_rank_is_elsewhere" => halos::in_the_background,
        "mistakes_are_errors_and_the_job_goes_on" => failures::mistakes,
        "a_fault_reaches_those_that_wait" => failures::fault_is_passed_on,
        "a_slow_rank_is_no_deadlock" => failures::slow_rank,
        _ => return mpi::run(|world| failures::fatal(world, role)).unwrap(),
    };
    mpi::run(job).unwrap();
}

/// The ranks before and after this one, in a ring.
fn ring(world: &World) -> [usize; 2] {
    let (rank, size) = (world.rank(), world.size());
    [(rank + size - 1) % size, (rank + 1) % size]
}

/// The error, which must say this.
#[track_caller]
fn error_with<T: Debug>(result: Result<T>, part: &str) -> mpi::Error {
    let error = result.unwrap_err();
    assert!(
        error.to_string().contains(part),
        "expected {part:?} in:\n{error}"
    );
    error
}
