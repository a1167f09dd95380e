//! Writes each stage of a compilation to a folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

/// The files of one compilation, which differ in their extensions.
pub(crate) struct Dump {
    stem: PathBuf,
}

impl Dump {
    /// Makes the folder. The files are named for the kernel and for its place among the process's compilations.
    pub(crate) fn new(folder: &Path, kernel: &str) -> Result<Self, String> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        fs::create_dir_all(folder).map_err(|error| cannot_write(folder, &error))?;
        let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
        let name: String = kernel.chars().take(100).map(safe).collect();
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        let stem = folder.join(format!("{name}-{count}"));
        Ok(Self { stem })
    }

    pub(crate) fn write(&self, extension: &str, contents: impl AsRef<[u8]>) -> Result<(), String> {
        let path = self.stem.with_extension(extension);
        fs::write(&path, contents).map_err(|error| cannot_write(&path, &error))
    }
}

fn cannot_write(path: &Path, error: &std::io::Error) -> String {
    format!("cannot write {} for LANEWORK_DUMP: {error}", path.display())
}
