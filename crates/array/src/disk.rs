//! Opening files, and replacing them whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use lanework_client::{Error, Result};

pub(crate) fn unreadable(path: Option<&Path>, error: &io::Error) -> Error {
    let reason = format!("it cannot be read: {error}");
    Error::file(path, None, reason, "check the path and its permissions")
}

pub(crate) fn unwritable(path: Option<&Path>, error: &io::Error) -> Error {
    let reason = format!("it cannot be written: {error}");
    let remedy = "check the folder, its permissions and its free space; nothing was changed";
    Error::file(path, None, reason, remedy)
}

/// Opens a regular file. A pipe would wait for its writer, and has no length.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    check_regular(&fs::metadata(path)?)?;
    File::open(path)
}

/// The file that a path leads to through symbolic links. It need not exist.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let links = std::iter::successors(Some(path.to_owned()), follow);
    links.take(MOST_LINKS).last().unwrap_or_default()
}

/// Writes a file beside `path`, which takes its place and its permissions once it is complete.
pub(crate) fn replace(path: &Path, write: &dyn Fn(&mut dyn Write) -> Result<()>) -> Result<()> {
    let failed = |error| unwritable(Some(path), &error);
    let target = resolved(path);
    let (aside, file) = Aside::create(&target).map_err(failed)?;
    let mut writer = BufWriter::new(&file);
    write(&mut writer)?;
    writer.flush().map_err(failed)?;
    drop(writer);
    file.sync_all().map_err(failed)?;
    drop(file);
    fs::rename(&aside.0, &target).map_err(failed)
}

/// A file that is removed unless it was renamed.
struct Aside(PathBuf);

impl Aside {
    fn create(target: &Path) -> io::Result<(Self, File)> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let old = match fs::metadata(target) {
            Ok(old) if old.permissions().readonly() => {
                return Err(io::Error::new(
                    io::ErrorKind::PermissionDenied,
                    "it is read-only",
                ));
            }
            Ok(old) => check_regular(&old).map(|()| Some(old))?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        loop {
            let number = COUNT.fetch_add(1, Ordering::Relaxed);
            let path = target.with_file_name(format!(".lanework-{}-{number}", std::process::id()));
            let file = match File::create_new(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
                file => file?,
            };
            let aside = Self(path);
            if let Some(old) = old {
                file.set_permissions(old.permissions())?;
            }
            return Ok((aside, file));
        }
    }
}

impl Drop for Aside {
    fn drop(&mut self) {
        // After the rename there is nothing to remove.
        _ = fs::remove_file(&self.0);
    }
}

fn check_regular(metadata: &fs::Metadata) -> io::Result<()> {
    match metadata.is_file() {
        true => Ok(()),
        false => Err(io::Error::other("it is no regular file")),
    }
}
