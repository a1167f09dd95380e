//! What a benchmark is made of.

use lanework::Device;
use lanework_workloads::JobResult as Result;
use lanework_workloads::harness::turn;

/// Both sides make the same inputs, and verify their result before they give their [`Turn`].
pub struct Case {
    pub name: &'static str,
    pub ours: fn(&Device) -> Result<Turn>,
    pub peer: fn() -> Result<Peer>,
}

pub struct Peer {
    pub description: String,
    pub turn: Turn,
}

/// Warms up, does the work once and gives its milliseconds. It returns when its threads are idle.
pub type Turn = Box<dyn FnMut() -> Result<f64>>;

/// The turn of work that this process does.
pub fn turn_of(mut work: impl FnMut() -> Result<()> + 'static) -> Turn {
    Box::new(move || Ok(turn(&mut work, 1)?[0]))
}
