//! Workloads of any size. Their input repeats one piece, so the host holds next to nothing beside the buffers.

use fastrand::Rng;
use lanework::{Buffer, Device, Zeros};
use serde::{Deserialize, Serialize};

use crate::case::{Loaded, TOLERANCE, compare};
use crate::workload::uniform;
use crate::{Job, JobResult as Result, kernels, reference};

/// The elements of a piece of the input.
const PIECE: usize = 1 << 16;

/// A kernel that passes over its data once.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Stream {
    /// [`kernels::saxpy`]
    Saxpy,
    /// [`kernels::gelu`]
    Gelu,
    /// [`kernels::reduce`]
    Reduce,
}

impl Stream {
    /// Each, with its kernel's name.
    pub const ALL: [(Self, &str); 3] = [
        (Self::Saxpy, "saxpy"),
        (Self::Gelu, "gelu"),
        (Self::Reduce, "reduce"),
    ];

    /// The bytes that the input and the output have for each piece.
    pub fn piece_bytes(self) -> usize {
        let outputs = match self {
            Self::Saxpy | Self::Gelu => PIECE,
            Self::Reduce => PIECE / 256,
        };
        (PIECE + outputs) * size_of::<f32>()
    }

    /// A job over so many pieces, whose first launch has given the right result for each.
    pub(super) fn verified(self, device: &Device, pieces: usize) -> Result<Box<dyn Job>> {
        let piece = uniform(&mut Rng::with_seed(1), -4.0..4.0, PIECE);
        let expected = match self {
            Self::Saxpy => reference::saxpy(&vec![1.0; PIECE], &piece, 0.5),
            Self::Gelu => reference::gelu(&piece),
            Self::Reduce => reference::sums(&piece, 256),
        };
        let n = pieces * PIECE;
        let mut x = device.zeros::<f32>(n)?;
        for start in (0..n).step_by(PIECE) {
            x.write_at(start, &piece)?;
        }
        let mut job = Loaded {
            device: device.clone(),
            output: device.filled(pieces * expected.len(), 1.0)?,
            launch: move |y: &mut Buffer<f32>| match self {
                Self::Saxpy => kernels::saxpy(y, &x, 0.5, n).launch(n),
                Self::Gelu => kernels::gelu(y, &x, n).launch(n),
                Self::Reduce => kernels::reduce(y, &x, n).launch(n),
            },
        };
        job.run()?;
        for start in (0..pieces).map(|piece| piece * expected.len()) {
            let got = job.output.read(start..start + expected.len())?;
            compare(&Vec::from_iter(reference::wide(&got)), &expected, TOLERANCE)?;
        }
        Ok(Box::new(job))
    }
}
