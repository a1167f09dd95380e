//! One program in many processes, each with a device of its own. It needs the feature `mpi`.
//!
//! ```no_run
//! use lanework::mpi::{self, Reduction, World};
//!
//! fn count(world: &World) -> mpi::Result<()> {
//!     let mut ones = world.device().filled(1000, 1u32)?;
//!     world.all_reduce(&mut ones, Reduction::Sum)?;
//!     assert_eq!(ones.read(..1)?, [world.size() as u32]);
//!     Ok(())
//! }
//!
//! fn main() -> mpi::Result<()> {
//!     mpi::run(count)
//! }
//! ```
//!
//! [`run`] gives each *rank* a [`World`], which moves buffers between the ranks. When one rank fails, the whole job ends
//! with its message.

// Ranks write each other a `letter` for each buffer, which says what it holds. `wire` carries letters over MPI, and `post`
// matches them with the calls that wait for them.
mod collective;
mod cores;
mod courier;
mod error;
mod halo;
mod job;
mod letter;
mod post;
mod reduction;
mod wire;
mod world;

/// The `mpi` crate, in the version whose communicators [`run_on`] takes.
pub use ::mpi as rsmpi;
pub use error::{Error, Result};
pub use halo::{Exchange, Halo};
pub use job::{run, run_on};
pub use reduction::Reduction;
pub use world::World;
