//! What a compiler says of the code that it made.

use crate::Location;

/// What became of one place in the source, and why.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Remark {
    /// The place.
    pub location: Location,
    /// What became of it.
    pub kind: RemarkKind,
    /// The details and the reason, for people.
    pub reason: String,
}

impl Remark {
    /// A remark on a place.
    pub fn new(location: Location, kind: RemarkKind, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self {
            location,
            kind,
            reason,
        }
    }
}

crate::op::named! {
    /// What became of a place in the source.
    RemarkKind {
        /// Several items run as the lanes of vectors.
        Vectorised = "vectorised",
        /// It runs for one item at a time, or once for several.
        Scalar = "scalar",
        /// A loop or an access was given another order or form.
        Rearranged = "rearranged",
        /// Lanes may part ways, and then wait for each other under a mask.
        Masked = "masked",
        /// Each lane reads from a place of its own.
        Gather = "gather",
        /// Each lane writes to a place of its own.
        Scatter = "scatter",
        /// An operation on vectors takes a step for each lane.
        LaneByLane = "lane by lane",
        /// A check remains.
        Check = "check",
        /// A check is made once, for many groups.
        CheckHoisted = "check hoisted",
    }
}
