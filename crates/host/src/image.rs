//! A compiled kernel: as bytes that can be kept on disk, and as code that can be called.

use crate::faults::Faults;
use crate::{Backend, Code, Entry};

/// All that is left of a kernel once it is compiled.
pub(crate) struct Image {
    /// What [`Backend::compile`] gave.
    pub(crate) object: Vec<u8>,
    pub(crate) scratch_bytes: usize,
    pub(crate) faults: Faults,
}

/// An [`Image`] in executable memory.
pub(crate) struct Program {
    pub(crate) entry: Entry,
    /// Owns what `entry` points to.
    _code: Box<dyn Code>,
    pub(crate) scratch_bytes: usize,
    pub(crate) faults: Faults,
    pub(crate) tier: &'static str,
}

impl Image {
    /// Two words, the bytes of scratch and of the object, and then the object and the faults.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let words = [self.scratch_bytes, self.object.len()].map(|word| (word as u64).to_le_bytes());
        let faults = self.faults.to_text();
        [words.as_flattened(), &self.object, faults.as_bytes()].concat()
    }

    pub(crate) fn from_bytes(mut bytes: &[u8]) -> Option<Self> {
        let mut word = || {
            let word;
            (word, bytes) = bytes.split_first_chunk()?;
            usize::try_from(u64::from_le_bytes(*word)).ok()
        };
        let (scratch_bytes, object_bytes) = (word()?, word()?);
        let (object, faults) = bytes.split_at_checked(object_bytes)?;
        Some(Self {
            object: object.to_vec(),
            scratch_bytes,
            faults: Faults::from_text(str::from_utf8(faults).ok()?)?,
        })
    }

    /// # Safety
    ///
    /// The object is as [`Backend::link`] asks.
    pub(crate) unsafe fn link(
        self,
        backend: &dyn Backend,
        tier: &'static str,
    ) -> Result<Program, String> {
        // SAFETY: the caller vouches for the same.
        let code = unsafe { backend.link(&self.object) }?;
        Ok(Program {
            entry: code.entry(),
            _code: code,
            scratch_bytes: self.scratch_bytes,
            faults: self.faults,
            tier,
        })
    }
}
