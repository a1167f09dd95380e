//! Carries letters over MPI without waiting.
//!
//! A letter is its envelope and then its parts' bytes, in pieces. MPI keeps the order of each tag between two ranks, so the
//! pieces meet the receives that were posted when their envelope was opened.

use std::ffi::c_int;

use mpi::ffi::{self, MPI_Request};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{AsRaw, Communicator, MatchedReceiveVec, Source};

use super::Result;
use super::letter::Letter;

/// The most bytes in one call of MPI, whose counts have 31 bits. It is a whole number of any elements.
pub(super) const PIECE: usize = 1 << 24;

const ENVELOPE: c_int = 0;
const BYTES: c_int = 1;

pub(super) struct Wire {
    communicator: SimpleCommunicator,
    outgoing: Vec<Transfer>,
    incoming: Vec<Transfer>,
    /// The letters that it has sent, less those that it has received.
    balance: i64,
}

// SAFETY: MPI's handles belong to the process. A second thread is given the wire only where MPI allows any thread's calls.
unsafe impl Send for Wire {}

/// A letter whose memory MPI uses until the requests are complete. The job is aborted rather than drop one before that.
struct Transfer {
    letter: Letter,
    _envelope: Vec<u8>,
    requests: Vec<MPI_Request>,
}

/// A communicator whose messages meet no others, and on which an error of MPI's own ends the job.
pub(super) fn duplicate(communicator: &impl Communicator) -> SimpleCommunicator {
    let own = communicator.duplicate();
    // SAFETY: both handles are valid.
    unsafe { ffi::MPI_Comm_set_errhandler(own.as_raw(), ffi::RSMPI_ERRORS_ARE_FATAL) };
    own
}

impl Wire {
    pub(super) fn new(communicator: &impl Communicator) -> Self {
        Self {
            communicator: duplicate(communicator),
            outgoing: Vec::new(),
            incoming: Vec::new(),
            balance: 0,
        }
    }

    /// Starts to send a letter to its ticket's peer.
    pub(super) fn send(&mut self, letter: Letter) {
        let (to, on) = (letter.ticket.peer as c_int, self.communicator.as_raw());
        // A synchronous send stays incomplete until it is received, so probes do not pile up at a rank that is busy.
        let send = match letter.is_probe {
            true => ffi::MPI_Issend,
            false => ffi::MPI_Isend,
        };
        let start = |bytes: &[u8], tag| {
            let (at, count) = (bytes.as_ptr().cast(), bytes.len() as c_int);
            // SAFETY: the bytes are on the heap, where the transfer keeps them unchanged.
            unsafe {
                let mut request = ffi::RSMPI_REQUEST_NULL;
                send(at, count, ffi::RSMPI_UINT8_T, to, tag, on, &mut request);
                request
            }
        };
        let envelope = letter.envelope();
        let mut requests = vec![start(&envelope, ENVELOPE)];
        let pieces = letter.parts.iter().flat_map(|part| part.chunks(PIECE));
        requests.extend(pieces.map(|piece| start(piece, BYTES)));
        self.balance += 1;
        self.outgoing.push(Transfer {
            letter,
            _envelope: envelope,
            requests,
        });
    }

    /// Advances every transfer, and gives the letters that have arrived whole.
    pub(super) fn poll(&mut self) -> Result<Vec<Letter>> {
        while let Some(found) =
            (self.communicator.any_process()).immediate_matched_probe_with_tag(ENVELOPE)
        {
            let (envelope, status) = found.matched_receive_vec();
            self.receive(Letter::open(status.source_rank() as usize, &envelope)?);
        }
        self.outgoing.retain_mut(|transfer| !transfer.is_complete());
        let arrived = self.incoming.extract_if(.., Transfer::is_complete);
        let letters = Vec::from_iter(arrived.map(|transfer| transfer.letter));
        self.balance -= letters.len() as i64;
        Ok(letters)
    }

    /// Whether a letter other than a probe still needs this rank, in order to leave.
    pub(super) fn is_sending(&self) -> bool {
        (self.outgoing.iter()).any(|transfer| !transfer.letter.is_probe)
    }

    /// Whether such a letter is leaving or arriving.
    pub(super) fn is_busy(&self) -> bool {
        self.is_sending() || !self.incoming.is_empty()
    }

    /// Whether a probe has yet to be taken in by its receiver.
    pub(super) fn is_probing(&self) -> bool {
        (self.outgoing.iter()).any(|transfer| transfer.letter.is_probe)
    }

    /// Its sum over all ranks is the number of letters on their way.
    pub(super) fn balance(&self) -> i64 {
        self.balance
    }

    fn receive(&mut self, mut letter: Letter) {
        let (from, on) = (letter.ticket.peer as c_int, self.communicator.as_raw());
        let start = |piece: &mut [u8]| {
            let (at, count) = (piece.as_mut_ptr().cast(), piece.len() as c_int);
            // SAFETY: the bytes are on the heap, where the transfer keeps them untouched.
            unsafe {
                let mut request = ffi::RSMPI_REQUEST_NULL;
                ffi::MPI_Irecv(at, count, ffi::RSMPI_UINT8_T, from, BYTES, on, &mut request);
                request
            }
        };
        let pieces = (letter.parts.iter_mut()).flat_map(|part| part.chunks_mut(PIECE));
        let requests = pieces.map(start).collect();
        self.incoming.push(Transfer {
            letter,
            _envelope: Vec::new(),
            requests,
        });
    }
}

impl Transfer {
    fn is_complete(&mut self) -> bool {
        let (count, mut is_complete) = (self.requests.len() as c_int, 0);
        // SAFETY: there are so many requests, and MPI makes them null as it frees them.
        unsafe {
            let requests = self.requests.as_mut_ptr();
            ffi::MPI_Testall(
                count,
                requests,
                &mut is_complete,
                ffi::RSMPI_STATUSES_IGNORE,
            );
        }
        is_complete != 0
    }
}
