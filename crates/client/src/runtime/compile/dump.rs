//! Writes each stage of a compilation to a folder.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs};

/// The files of one compilation, which differ in their extensions.
#[derive(Debug)]
pub struct Dump {
    stem: PathBuf,
}

impl Dump {
    /// The folder that `LANEWORK_DUMP` names, if it names one.
    pub fn folder() -> Option<PathBuf> {
        env::var_os("LANEWORK_DUMP")
            .filter(|folder| !folder.is_empty())
            .map(PathBuf::from)
    }

    /// Makes the folder. The files are named for the kernel and for its place among the process's compilations.
    pub fn new(folder: &Path, kernel: &str) -> Result<Self, String> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        fs::create_dir_all(folder).map_err(|error| cannot_write(folder, &error))?;
        let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
        let name: String = kernel.chars().take(100).map(safe).collect();
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        let stem = folder.join(format!("{name}-{count}"));
        Ok(Self { stem })
    }

    /// Writes what a pass has left, in a folder beside the other files.
    pub fn write_pass(&self, number: usize, pass: &str, text: &str) -> Result<(), String> {
        let folder = self.stem.with_extension("passes");
        let path = folder.join(format!("{number:02}-{pass}.ir"));
        let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&path, text));
        written.map_err(|error| cannot_write(&path, &error))
    }

    /// Writes the file with an extension.
    pub fn write(&self, extension: &str, contents: impl AsRef<[u8]>) -> Result<(), String> {
        let path = self.stem.with_extension(extension);
        fs::write(&path, contents).map_err(|error| cannot_write(&path, &error))
    }
}

fn cannot_write(path: &Path, error: &std::io::Error) -> String {
    format!("cannot write {} for LANEWORK_DUMP: {error}", path.display())
}
