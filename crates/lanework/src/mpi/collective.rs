//! Calls that all ranks make together.
//!
//! MPI's collectives hang or corrupt memory if the ranks disagree, so the ranks first compare notes, and then all go ahead
//! or all return an error.

use std::cmp::Reverse;

use mpi::traits::{Communicator, Root};

use super::letter::{self, Channel, Note, Parts, describe};
use super::wire::PIECE;
use super::{Error, Reduction, Result, World};
use crate::{Buffer, Data, Element, RawBuffer};

/// Every rank makes these calls, in the same order. If the calls differ, or one rank cannot do its part, every rank gets an
/// error and no buffer is changed.
impl World {
    /// Waits until every rank has called it. It does not wait for the devices.
    pub fn barrier(&self) -> Result<()> {
        self.agree("barrier", "waits at a barrier".into(), Ok(()))
    }

    /// Gives every rank's buffer the elements of the root's.
    pub fn broadcast<T: Data, const D: usize>(
        &self,
        buffer: &mut Buffer<T, D>,
        root: usize,
    ) -> Result<()> {
        let is_root = self.rank() == root;
        let stage = |raw: &RawBuffer| match is_root {
            true => Ok(raw.to_bytes()?),
            false => letter::room(raw.len() as u64 * raw.element().bytes() as u64),
        };
        let parts = (self.check_rank(root)).and_then(|()| {
            buffer
                .__parts()
                .iter()
                .map(stage)
                .collect::<Result<Parts>>()
        });
        let call = format!("broadcasts {} from rank {root}", describe(buffer));
        let mut parts = self.agree("broadcast", call, parts)?;

        let root = self.communicator.process_at_rank(root as i32);
        for piece in parts.iter_mut().flat_map(|part| part.chunks_mut(PIECE)) {
            root.broadcast_into(piece);
        }
        match is_root {
            true => Ok(()),
            false => letter::write(buffer, &parts),
        }
    }

    /// Replaces each element, on every rank, with the sum, the least or the greatest of that element on all ranks.
    pub fn all_reduce<T: Element, const D: usize>(
        &self,
        buffer: &mut Buffer<T, D>,
        reduction: Reduction,
    ) -> Result<()> {
        let prepared =
            (reduction.of(T::SCALAR)).and_then(|reducer| Ok((reducer, buffer.raw().to_bytes()?)));
        let call = format!("takes the {} of {}", reduction.name(), describe(buffer));
        let (reducer, mut bytes) = self.agree("all_reduce", call, prepared)?;
        reducer.all_reduce(&self.communicator, &mut bytes);
        Ok(buffer.raw_mut().write_bytes(&bytes)?)
    }

    /// Gives back what this rank has prepared, if every rank has prepared the same call.
    fn agree<T>(&self, name: &str, call: String, prepared: Result<T>) -> Result<T> {
        let (rank, size) = (self.rank(), self.size());
        let own = match &prepared {
            Ok(_) => Note::new(rank, call),
            Err(error) => Note::failure(rank, error),
        };
        // The others take in no letters once they are in MPI's collective.
        self.post.flush()?;
        // In each round a rank hears of twice as many others. The notes are all alike if the least and the greatest are.
        let mut extremes = vec![own];
        let distances = (0..).map(|round| 1 << round);
        for distance in distances.take_while(|&distance| distance < size) {
            let (to, from) = ((rank + distance) % size, (rank + size - distance) % size);
            (self.post).send_notes(to, Channel::Agreement, extremes.clone());
            let ticket = self.post.claim(from, Channel::Agreement);
            extremes.extend(self.post.collect(ticket, name)?.notes);
            extremes = keep_extremes(&extremes);
        }
        self.post.flush()?;

        let prepared = prepared?;
        let least = extremes.swap_remove(0).check()?;
        match extremes.pop() {
            Some(greatest) if greatest.text != least.text => {
                let mut notes = [least, greatest];
                notes.sort_by_key(|note| note.rank);
                Err(Error::Mismatch {
                    ranks: notes.each_ref().map(|note| note.rank),
                    calls: notes.map(|note| note.text),
                })
            }
            _ => Ok(prepared),
        }
    }
}

/// The least note, which is a failure if any is, and the greatest. Of equal ones, each is the lowest rank's.
fn keep_extremes(notes: &[Note]) -> Vec<Note> {
    let all = || notes.iter();
    let least = all().min_by_key(|note| (!note.is_failure, &note.text, note.rank));
    let greatest = all().max_by_key(|note| (!note.is_failure, &note.text, Reverse(note.rank)));
    least.into_iter().chain(greatest).cloned().collect()
}
