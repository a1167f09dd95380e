//! What can go wrong between ranks.

use std::fmt;

/// The result of a call that involves other ranks.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and on a second line what to do about it. `Debug` prints the same text.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message shows what its fields are")]
pub enum Error {
    /// What could have gone wrong in one process, such as a fault.
    #[error(transparent)]
    Local(#[from] crate::Error),

    /// Another rank could not do its part of this call.
    #[error("rank {rank} could not do its part: {message}")]
    #[non_exhaustive]
    Remote { rank: usize, message: String },

    /// A call names a rank that the job lacks.
    #[error("there is no rank {rank} in a job of {size}\n  ranks count from 0")]
    #[non_exhaustive]
    NoSuchRank { rank: usize, size: usize },

    /// Two ranks' calls differ in the type or the shape of their buffers, in their roots, or in what they do.
    #[error(
        "rank {} {}, but rank {} {}\n  make the calls agree: nothing is converted or reshaped unasked",
        .ranks[0], .calls[0], .ranks[1], .calls[1]
    )]
    #[non_exhaustive]
    Mismatch {
        ranks: [usize; 2],
        calls: [String; 2],
    },

    /// Ranks wait for each other, or for one that has finished. Every later call gives this error too.
    #[error(
        "the ranks would wait for ever: {}\n  give each receive a send, and make the other calls on all ranks in one order",
        .waits.join(", and ")
    )]
    #[non_exhaustive]
    Deadlock { waits: Vec<String> },

    /// The job has ended without receiving a buffer.
    #[error("rank {from} sent {buffer}, which was never received\n  give each send a receive")]
    #[non_exhaustive]
    NeverReceived { from: usize, buffer: String },
}

impl Error {
    /// An [`Error::Operation`](crate::Error::Operation) of this rank.
    pub(super) fn operation(what: &str, reason: impl Into<String>, remedy: &str) -> Self {
        crate::Error::operation(what, reason, remedy).into()
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
