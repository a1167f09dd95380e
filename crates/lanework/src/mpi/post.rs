//! Matches letters with the calls that wait for them.
//!
//! Whatever a rank waits for, it takes in every letter that comes. So a send waits only until its receiver is in some call,
//! and only a wait for a letter can last for ever. A rank that has waited a while sends a *probe* to the rank that owes the
//! letter. If that one has not sent it and waits too, it passes the probe on. A probe that goes round in a circle, or that
//! finds a rank which has finished, proves a deadlock.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use std::{mem, thread};

use mpi::traits::Communicator;

use super::letter::{Channel, Letter, Note, Ticket, describe};
use super::wire::Wire;
use super::{Error, Result};
use crate::{Buffer, Data, RawBuffer};

/// How long a wait spins before it starts to sleep.
const SPIN: Duration = Duration::from_millis(2);
/// The sleep between two looks.
const NAP: Duration = Duration::from_micros(50);
/// The time before a wait's first probe, and the most between two.
const PROBES: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(2)];

/// One rank's letters.
pub(super) struct Post {
    rank: usize,
    state: Mutex<State>,
}

/// Where the error lands if a buffer that is being sent cannot be read.
pub(super) type Unreadable = Arc<OnceLock<Error>>;

struct State {
    wire: Wire,
    /// Letters whose bytes are still coming from a device.
    unread: Vec<Pin<Box<dyn Future<Output = Letter> + Send>>>,
    /// The letters begun for each rank and channel.
    sent: Counts,
    /// The letters that calls have asked for.
    claimed: Counts,
    /// Those of them that have not come.
    due: BTreeSet<Ticket>,
    /// Those of `due` that are no longer wanted.
    abandoned: BTreeSet<Ticket>,
    arrived: BTreeMap<Ticket, Letter>,
    probes: Vec<Letter>,
    /// After this nothing is sent or received.
    failure: Option<Error>,
}

type Counts = BTreeMap<(usize, Channel), u64>;

impl Post {
    pub(super) fn new(communicator: &impl Communicator) -> Self {
        let state = State {
            wire: Wire::new(communicator),
            unread: Vec::new(),
            sent: Counts::new(),
            claimed: Counts::new(),
            due: BTreeSet::new(),
            abandoned: BTreeSet::new(),
            arrived: BTreeMap::new(),
            probes: Vec::new(),
            failure: None,
        };
        Self {
            rank: communicator.rank() as usize,
            state: Mutex::new(state),
        }
    }

    /// Starts to send notes.
    pub(super) fn send_notes(&self, to: usize, channel: Channel, notes: Vec<Note>) {
        let mut state = self.state();
        let ticket = next(&mut state.sent, to, channel);
        state.wire.send(Letter::new(ticket, notes));
    }

    /// Starts to send the elements that a buffer has after the work so far. If it has none, its error is sent.
    pub(super) fn send_buffer<T: Data, const D: usize>(
        &self,
        to: usize,
        channel: Channel,
        buffer: &Buffer<T, D>,
        unreadable: &Unreadable,
    ) {
        let reads = Vec::from_iter(buffer.__parts().iter().map(RawBuffer::to_bytes_async));
        let (rank, unreadable) = (self.rank, unreadable.clone());
        let mut state = self.state();
        let ticket = next(&mut state.sent, to, channel);
        let mut letter = Letter::new(ticket, vec![Note::new(rank, describe(buffer))]);
        state.unread.push(Box::pin(async move {
            for read in reads {
                match read.await {
                    Ok(bytes) => letter.parts.push(bytes),
                    Err(error) => {
                        let error = unreadable.get_or_init(|| error.into());
                        return Letter::new(ticket, vec![Note::failure(rank, error)]);
                    }
                }
            }
            letter
        }));
    }

    /// Asks for the next letter from a rank.
    pub(super) fn claim(&self, from: usize, channel: Channel) -> Ticket {
        let mut state = self.state();
        let ticket = next(&mut state.claimed, from, channel);
        if !state.arrived.contains_key(&ticket) {
            state.due.insert(ticket);
        }
        ticket
    }

    /// Drops a claimed letter, now or when it comes.
    pub(super) fn abandon(&self, ticket: Ticket) {
        let mut state = self.state();
        state.arrived.remove(&ticket);
        if state.due.contains(&ticket) {
            state.abandoned.insert(ticket);
        }
    }

    /// Waits for a claimed letter, in the call with this name.
    pub(super) fn collect(&self, ticket: Ticket, call: &str) -> Result<Letter> {
        let (rank, peer) = (self.rank, ticket.peer);
        let mut next_probe = PROBES[0];
        // The ranks that wait in a row for this one. Only the longest row is passed on, and one probe at a time.
        let mut longest: Option<Vec<Note>> = None;
        self.wait(|state, waited| {
            if let Some(letter) = state.arrived.remove(&ticket) {
                return Ok(Some(letter));
            }
            if waited >= next_probe {
                next_probe = waited + waited.min(PROBES[1]);
                longest.get_or_insert_default();
            }
            for chain in state.stuck_chains() {
                if let Some(first) = chain.iter().position(|note| note.rank == rank) {
                    return Err(deadlock(&chain[first..]));
                }
                longest = longest
                    .take()
                    .into_iter()
                    .chain([chain])
                    .max_by_key(Vec::len);
            }
            if let Some(mut chain) = longest.take_if(|_| !state.wire.is_probing()) {
                chain.push(Note::new(
                    rank,
                    format!("waits in `{call}` for rank {peer}"),
                ));
                state.wire.send(Letter {
                    is_probe: true,
                    ..Letter::new(ticket, chain)
                });
            }
            Ok(None)
        })
    }

    /// Moves the letters on as far as they go without waiting.
    pub(super) fn advance(&self) -> Result<()> {
        self.state().advance()
    }

    /// Waits until the devices have given up what is to be sent, and MPI has been asked to send it.
    pub(super) fn dispatch(&self) -> Result<()> {
        self.wait(|state, _| Ok(state.unread.is_empty().then_some(())))
    }

    /// Waits until no letter needs this rank in order to leave.
    pub(super) fn flush(&self) -> Result<()> {
        self.wait(
            |state, _| Ok((state.unread.is_empty() && !state.wire.is_sending()).then_some(())),
        )
    }

    /// Advances the letters for as long as any is under way or due. It is for a thread that does nothing else.
    pub(super) fn carry(&self, is_wanted: impl Fn() -> bool) {
        while is_wanted() && self.state().advance_if_busy() {
            thread::sleep(NAP);
        }
    }

    /// Takes in letters on a rank that has finished, until a condition holds. It sends nothing.
    pub(super) fn linger(&self, mut is_over: impl FnMut() -> bool) -> Result<()> {
        self.wait(|state, _| match state.stuck_chains().pop() {
            Some(mut chain) => {
                chain.push(Note::new(self.rank, "has finished".into()));
                Err(deadlock(&chain))
            }
            None => Ok(is_over().then_some(())),
        })
    }

    /// The letters that this rank has sent, less those that it has taken in.
    pub(super) fn balance(&self) -> i64 {
        self.state().wire.balance()
    }

    /// Once no letter is on its way, sees the last ones off, and refuses a buffer that no call has received.
    pub(super) fn close(&self) -> Result<()> {
        self.wait(|state, _| Ok((!state.wire.is_probing()).then_some(())))?;
        let Some((ticket, mut letter)) = self.state().arrived.pop_first() else {
            return Ok(());
        };
        Err(Error::NeverReceived {
            from: ticket.peer,
            buffer: letter.notes.swap_remove(0).check()?.text,
        })
    }

    /// Advances the letters until `look`, which is told how long this has taken, gives something. Its error is lasting.
    fn wait<T>(
        &self,
        mut look: impl FnMut(&mut State, Duration) -> Result<Option<T>>,
    ) -> Result<T> {
        let start = Instant::now();
        loop {
            let (mut state, waited) = (self.state(), start.elapsed());
            state.advance()?;
            match look(&mut state, waited) {
                Ok(Some(value)) => return Ok(value),
                Ok(None) => {}
                Err(error) => return Err(state.failure.insert(error).clone()),
            }
            // MPI may move only a little of a letter in each call.
            let is_eager = waited < SPIN || state.wire.is_busy();
            drop(state);
            match is_eager {
                true => thread::yield_now(),
                false => thread::sleep(NAP),
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn advance(&mut self) -> Result<()> {
        if let Some(error) = &self.failure {
            return Err(error.clone());
        }
        let context = &mut Context::from_waker(Waker::noop());
        for mut read in mem::take(&mut self.unread) {
            match read.as_mut().poll(context) {
                Poll::Ready(letter) => self.wire.send(letter),
                Poll::Pending => self.unread.push(read),
            }
        }
        let letters = self.wire.poll();
        for letter in letters.map_err(|error| self.failure.insert(error).clone())? {
            if letter.is_probe {
                self.probes.push(letter);
                continue;
            }
            self.due.remove(&letter.ticket);
            if !self.abandoned.remove(&letter.ticket) {
                self.arrived.insert(letter.ticket, letter);
            }
        }
        Ok(())
    }

    /// Whether there is more to do.
    fn advance_if_busy(&mut self) -> bool {
        let is_busy = |state: &Self| {
            let is_due = state.due.len() > state.abandoned.len();
            is_due || !state.unread.is_empty() || state.wire.is_busy()
        };
        is_busy(self) && self.advance().is_ok() && is_busy(self)
    }

    /// Takes the probes. For each whose letter this rank has not begun, gives the ranks that wait in a row.
    fn stuck_chains(&mut self) -> Vec<Vec<Note>> {
        let is_owed = |probe: &Letter| {
            let sent = self.sent.get(&(probe.ticket.peer, probe.ticket.channel));
            probe.ticket.number >= sent.copied().unwrap_or(0)
        };
        let stuck = self.probes.drain(..).filter(is_owed);
        stuck.map(|probe| probe.notes).collect()
    }
}

fn next(counts: &mut Counts, peer: usize, channel: Channel) -> Ticket {
    let count = counts.entry((peer, channel)).or_default();
    Ticket {
        peer,
        channel,
        number: mem::replace(count, *count + 1),
    }
}

fn deadlock(chain: &[Note]) -> Error {
    let wait = |note: &Note| format!("rank {} {}", note.rank, note.text);
    Error::Deadlock {
        waits: chain.iter().map(wait).collect(),
    }
}
