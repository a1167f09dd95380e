//! What ranks send each other.

use std::any::type_name;

use super::{Error, Result};
use crate::{Buffer, Data};

/// Letters between two ranks are counted, and matched with calls, for each of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Channel {
    /// `send` and `receive`.
    Direct,
    /// What comes before a collective.
    Agreement,
    /// A halo for the neighbour before.
    Backward,
    /// A halo for the neighbour after.
    Forward,
}

/// Names one letter to or from another rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    pub(super) peer: usize,
    pub(super) channel: Channel,
    pub(super) number: u64,
}

/// What a rank does or holds, in words that are the same on ranks that agree. Or else why it cannot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Note {
    pub(super) rank: usize,
    pub(super) is_failure: bool,
    pub(super) text: String,
}

impl Note {
    pub(super) fn new(rank: usize, text: String) -> Self {
        Self {
            rank,
            is_failure: false,
            text,
        }
    }

    pub(super) fn failure(rank: usize, error: &Error) -> Self {
        Self {
            is_failure: true,
            ..Self::new(rank, error.to_string())
        }
    }

    /// The note, unless it tells of a failure.
    pub(super) fn check(self) -> Result<Self> {
        match self.is_failure {
            true => Err(Error::Remote {
                rank: self.rank,
                message: self.text,
            }),
            false => Ok(self),
        }
    }
}

/// The bytes of a buffer: one run, or one for each size of a struct's fields.
pub(super) type Parts = Vec<Vec<u8>>;

/// Notes, and the bytes of a buffer if there is one.
pub(super) struct Letter {
    /// Its peer is the rank at the other end.
    pub(super) ticket: Ticket,
    /// A probe is not the ticket's letter, but says that its sender waits for that.
    pub(super) is_probe: bool,
    pub(super) notes: Vec<Note>,
    pub(super) parts: Parts,
}

impl Letter {
    pub(super) fn new(ticket: Ticket, notes: Vec<Note>) -> Self {
        Self {
            ticket,
            is_probe: false,
            notes,
            parts: Parts::new(),
        }
    }

    /// All but the parts' bytes.
    pub(super) fn envelope(&self) -> Vec<u8> {
        let Ticket {
            channel, number, ..
        } = self.ticket;
        let mut words = vec![channel as u64, number, self.is_probe.into()];
        words.push(self.parts.len() as u64);
        words.extend(self.parts.iter().map(|part| part.len() as u64));
        let mut bytes = Vec::from_iter(words.into_iter().flat_map(u64::to_le_bytes));
        for note in &self.notes {
            let words = [note.rank, note.is_failure.into(), note.text.len()];
            bytes.extend(words.map(|word| (word as u64).to_le_bytes()).as_flattened());
            bytes.extend(note.text.as_bytes());
        }
        bytes
    }

    /// The letter of an envelope, with room for its parts.
    pub(super) fn open(peer: usize, mut envelope: &[u8]) -> Result<Self> {
        use Channel::{Agreement, Backward, Direct, Forward};
        let rest = &mut envelope;
        let ticket = Ticket {
            peer,
            channel: [Direct, Agreement, Backward, Forward][word(rest) as usize],
            number: word(rest),
        };
        let mut letter = Self::new(ticket, Vec::new());
        letter.is_probe = word(rest) != 0;
        for _ in 0..word(rest) {
            letter.parts.push(room(word(rest))?);
        }
        while !rest.is_empty() {
            let (rank, is_failure) = (word(rest) as usize, word(rest) != 0);
            let length = word(rest) as usize;
            let text = rest.split_off(..length).expect("an envelope is whole");
            letter.notes.push(Note {
                rank,
                is_failure,
                text: String::from_utf8_lossy(text).into(),
            });
        }
        Ok(letter)
    }

    /// Puts the letter's elements in a buffer that is like its sender's.
    pub(super) fn unpack<T: Data, const D: usize>(
        mut self,
        rank: usize,
        buffer: &mut Buffer<T, D>,
    ) -> Result<()> {
        let (sent, wanted) = (self.notes.swap_remove(0).check()?, describe(buffer));
        if sent.text != wanted {
            return Err(Error::Mismatch {
                ranks: [sent.rank, rank],
                calls: [format!("sends {}", sent.text), format!("receives {wanted}")],
            });
        }
        write(buffer, &self.parts)
    }
}

fn word(bytes: &mut &[u8]) -> u64 {
    let (word, rest) = bytes.split_first_chunk().expect("an envelope is whole");
    *bytes = rest;
    u64::from_le_bytes(*word)
}

/// All that two buffers must have in common.
pub(super) fn describe<T: Data, const D: usize>(buffer: &Buffer<T, D>) -> String {
    format!("`{}` with shape {:?}", type_name::<T>(), buffer.shape())
}

/// So many zeros.
pub(super) fn room(bytes: u64) -> Result<Vec<u8>> {
    let length = usize::try_from(bytes).ok();
    let zeros = length.and_then(|length| bytemuck::try_zeroed_vec(length).ok());
    Ok(zeros.ok_or_else(|| crate::Error::out_of_memory(bytes))?)
}

pub(super) fn write<T: Data, const D: usize>(
    buffer: &mut Buffer<T, D>,
    parts: &Parts,
) -> Result<()> {
    let mut pairs = buffer.__parts_mut().iter_mut().zip(parts);
    Ok(pairs.try_for_each(|(raw, bytes)| raw.write_bytes(bytes))?)
}
