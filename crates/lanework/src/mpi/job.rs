//! Starting and ending a rank's work.

use std::any::Any;
use std::fmt::Display;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

use mpi::Threading;
use mpi::environment::{is_finalized, is_initialized};
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;

use super::{Error, Result, World};

/// Runs this rank's part of a job on all the processes that `mpirun` has started, and waits for the others' parts.
///
/// It initialises and finalises MPI, unless the program has initialised it already. MPI cannot start twice in a process, so
/// after that a second call is an error.
///
/// If the job returns an error, panics or leaves a fault on [its device](World::device) unread, this prints the rank and
/// the message to standard error and ends every process with status 1. It does not return then, since the other ranks may
/// be waiting for this one.
pub fn run<T, E: Display>(job: impl FnOnce(&World) -> Result<T, E>) -> Result<T> {
    static RUNNING: Mutex<()> = Mutex::new(());
    let Ok(_only) = RUNNING.try_lock() else {
        let remedy = "pass its `World` on, or use `run_on`";
        return Err(cannot_start("a job is running already", remedy));
    };
    // Dropping it finalises MPI. It is `None` if MPI is the program's.
    let _universe = mpi::initialize_with_threading(Threading::Multiple);
    run_on(&SimpleCommunicator::world(), job)
}

/// [`run`] on the ranks of a communicator, in a program that initialises and finalises MPI itself.
///
/// Lanework's messages travel on a duplicate, and never meet the program's. A [halo exchange](World::start_exchange)
/// advances during compute only if MPI was initialised with [`Threading::Multiple`].
pub fn run_on<T, E: Display>(
    communicator: &impl Communicator,
    job: impl FnOnce(&World) -> Result<T, E>,
) -> Result<T> {
    if is_finalized() {
        let remedy = "it starts only once in a process, so do all the work in one job";
        return Err(cannot_start("MPI has been finalised", remedy));
    }
    if !is_initialized() {
        let remedy = "initialise it first, or use `run`";
        return Err(cannot_start("MPI has not been initialised", remedy));
    }
    if communicator.test_inter() {
        let remedy = "merge its two groups first";
        return Err(cannot_start("this is an intercommunicator", remedy));
    }

    let world = World::join(communicator).unwrap_or_else(|error| abort(communicator, error));
    let value = match panic::catch_unwind(AssertUnwindSafe(|| job(&world))) {
        Ok(Ok(value)) => value,
        Ok(Err(error)) => abort(communicator, format_args!("{error:#}")),
        Err(payload) => abort(communicator, format!("panicked: {}", message(&*payload))),
    };
    world.leave(|error| abort(communicator, error));
    Ok(value)
}

fn cannot_start(reason: &str, remedy: &str) -> Error {
    crate::Error::unavailable("mpi", reason, remedy).into()
}

fn abort(communicator: &impl Communicator, error: impl Display) -> ! {
    let (rank, size) = (communicator.rank(), communicator.size());
    // One write, so that two ranks' messages do not mix. A closed stream must not stop the abort.
    let text = format!("error on rank {rank} of {size}: {error}\n");
    let _ = io::stderr().write_all(text.as_bytes());
    communicator.abort(1)
}

fn message(panic: &(dyn Any + Send)) -> &str {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    (owned.or_else(|| panic.downcast_ref().copied())).unwrap_or("there is no message")
}
