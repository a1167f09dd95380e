//! The disk cache: a folder with a file for each key.
//!
//! The files hold machine code, so one is believed only if it is a plain file that nobody but this user can have written,
//! and if its checksum covers its key and contents. Whatever else is found is a miss. A file gets its name by a rename
//! once it is whole, and no process waits for another.

mod eviction;
mod ownership;

use std::fs::{self, File};
use std::hash::Hash;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use siphasher::sip128::{Hasher128, SipHasher13};

use self::ownership::Owner;

/// A file is these bytes, the last of which is the format's version, then a checksum of 16, and then its contents.
const MAGIC: &[u8; 9] = b"lanework\x01";

/// No kernel is larger, so a file that is need not be read.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// Stands for all that some contents depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest(u128);

impl Digest {
    /// The digest of anything that can be hashed.
    pub fn of(parts: impl Hash) -> Self {
        let mut hasher = SipHasher13::new();
        parts.hash(&mut hasher);
        Self(hasher.finish128().as_u128())
    }
}

/// Compiled kernels that are kept between processes.
pub struct Disk {
    folder: PathBuf,
    max_bytes: u64,
    owner: Owner,
}

impl Disk {
    /// The cache in `kernels/` of a folder that need not exist yet. Without a size it has that of `LANEWORK_CACHE_MIB`.
    pub fn under(folder: &Path, max_bytes: Option<u64>) -> crate::Result<Option<Self>> {
        let max_bytes = max_bytes.map_or_else(super::folder::cache_bytes, Ok)?;
        // The process may change its folder later.
        let folder = std::path::absolute(folder).ok();
        Ok(folder.map(|folder| Self::new(folder.join("kernels"), max_bytes)))
    }

    fn new(folder: PathBuf, max_bytes: u64) -> Self {
        Self {
            folder,
            max_bytes,
            owner: Owner::me(),
        }
    }

    /// What was put under a key, if it is still there and sound.
    pub fn get(&self, key: Digest) -> Option<Vec<u8>> {
        let path = self.path(key);
        let report = |error: &io::Error| {
            if error.kind() != io::ErrorKind::NotFound {
                tracing::debug!(path = %path.display(), %error, "ignored a file of the disk cache");
            }
        };
        self.read(&path, key).inspect_err(report).ok()
    }

    /// Keeps some contents, if that can be done.
    pub fn put(&self, key: Digest, contents: &[u8]) {
        let path = self.path(key);
        if let Err(error) = self.write(&path, key, contents) {
            tracing::debug!(path = %path.display(), %error, "could not write to the disk cache");
        }
    }

    fn path(&self, key: Digest) -> PathBuf {
        self.folder.join(format!("{:032x}.code", key.0))
    }

    fn read(&self, path: &Path, key: Digest) -> io::Result<Vec<u8>> {
        self.owner.check_folder(&self.folder)?;
        let file = self.owner.open(path, File::options().read(true))?;
        let length = file.metadata()?.len();
        if length > MAX_FILE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut bytes = Vec::with_capacity(length as usize);
        (&file).take(length).read_to_end(&mut bytes)?;
        let (sum, contents) = (bytes.strip_prefix(MAGIC))
            .and_then(<[u8]>::split_first_chunk)
            .ok_or_else(|| io::Error::other("it has another format"))?;
        if *sum != checksum(key, contents) {
            return Err(io::Error::other("its checksum is wrong"));
        }
        // Eviction goes by this time. A cache that cannot be written is not evicted from either.
        let _ = file.set_modified(SystemTime::now());
        Ok(contents.to_vec())
    }

    fn write(&self, path: &Path, key: Digest, contents: &[u8]) -> io::Result<()> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let bytes = [MAGIC, &checksum(key, contents)[..], contents].concat();
        let length = bytes.len() as u64;
        if length > self.max_bytes.min(MAX_FILE_BYTES) || ownership::file_size_is_limited() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.owner.make_folder(&self.folder)?;
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        let draft = path.with_extension(format!("{}-{count}.draft", process::id()));
        let mut file = (self.owner).open(&draft, File::options().write(true).create_new(true))?;
        let written = file.write_all(&bytes);
        drop(file);
        // After a power cut the name may be there without the bytes, which the checksum then shows.
        if let Err(error) = written.and_then(|()| fs::rename(&draft, path)) {
            let _ = fs::remove_file(&draft);
            return Err(error);
        }
        self.make_room_for(length)
    }
}

fn checksum(key: Digest, contents: &[u8]) -> [u8; 16] {
    Digest::of((key, contents)).0.to_le_bytes()
}

#[cfg(test)]
mod tests;
