//! Makes files and folders that are one user's alone, and refuses those that are not.
//!
//! Outside Unix that is left to the access lists of the user's folder.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

/// A user.
#[derive(Clone, Copy)]
pub(super) struct Owner(#[cfg(unix)] pub(super) u32);

impl Owner {
    pub(super) fn me() -> Self {
        Self(
            #[cfg(unix)]
            // SAFETY: it only answers a question.
            unsafe {
                libc::geteuid()
            },
        )
    }

    pub(super) fn make_folder(self, folder: &Path) -> io::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        builder.mode(0o700);
        builder.recursive(true).create(folder)?;
        self.check_folder(folder)
    }

    /// Refuses a link too.
    pub(super) fn check_folder(self, folder: &Path) -> io::Result<()> {
        let found = fs::symlink_metadata(folder)?;
        if !found.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        self.check(&found)
    }

    /// Opens a plain file. It follows no link and waits for no pipe, and what it checks is the file that it has opened.
    pub(super) fn open(self, path: &Path, options: &mut OpenOptions) -> io::Result<File> {
        #[cfg(unix)]
        options
            .mode(0o600)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY);
        let file = options.open(path)?;
        let found = file.metadata()?;
        if !found.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        self.check(&found).map(|()| file)
    }

    #[cfg(unix)]
    fn check(self, found: &Metadata) -> io::Result<()> {
        if found.uid() != self.0 || found.mode() & 0o022 != 0 {
            return Err(io::Error::other("another user can write to it"));
        }
        Ok(())
    }

    #[cfg(not(unix))]
    fn check(self, _: &Metadata) -> io::Result<()> {
        Ok(())
    }
}

/// Whether writing a file of the cache might pass the process's limit, for which the system would kill it.
pub(super) fn file_size_is_limited() -> bool {
    #[cfg(unix)]
    {
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: it writes only to `limit`.
        unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
        limit.rlim_cur < super::MAX_FILE_BYTES as libc::rlim_t
    }
    #[cfg(not(unix))]
    false
}
