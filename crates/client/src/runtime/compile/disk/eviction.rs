//! Keeps the cache within its size.
//!
//! Listing the folder after each write would be slow. So the file `tally` has a byte for each block in use, which any
//! process can add to without a lock. Only when it passes the limit are the files counted, and the oldest removed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::Disk;

/// File systems give out room in blocks.
const BLOCK: u64 = 4096;

impl Disk {
    /// Counts a file that has just been written, and evicts if the cache is then too large.
    pub(super) fn make_room_for(&self, bytes: u64) -> io::Result<()> {
        let (limit, added) = (self.max_bytes / BLOCK, bytes.div_ceil(BLOCK));
        let path = self.folder.join("tally");
        let open = |options: &mut fs::OpenOptions| self.owner.open(&path, options);
        let count = || -> io::Result<u64> {
            let mut tally = open(File::options().append(true).create(true))?;
            let before = tally.metadata()?.len();
            if before > limit.min(super::MAX_FILE_BYTES / 2) {
                return Ok(before);
            }
            tally.write_all(&vec![0; added as usize])?;
            // A new tally knows nothing of the files that are there.
            Ok(if before == 0 {
                0
            } else {
                tally.metadata()?.len()
            })
        };
        if (1..=limit).contains(&count().unwrap_or(0)) {
            return Ok(());
        }
        let tally = open(File::options().write(true));
        let length = |tally: &File| tally.metadata().map_or(0, |found| found.len());
        let before = tally.as_ref().map_or(0, length);
        let left = self.sweep(limit)?;
        // What other processes have added meanwhile may count twice, which only brings the next sweep nearer.
        let tally = tally?;
        tally.set_len(left + length(&tally).saturating_sub(before))
    }

    /// Counts the blocks in use. If they pass the limit, it removes the files used longest ago until a quarter is free.
    fn sweep(&self, limit: u64) -> io::Result<u64> {
        let mut files: Vec<_> = fs::read_dir(&self.folder)?
            .filter_map(|entry| {
                let entry = entry.ok().filter(|entry| is_ours(&entry.path()))?;
                let found = entry.metadata().ok().filter(|found| !found.is_dir())?;
                let blocks = found.len().div_ceil(BLOCK).min(limit + 1);
                Some((found.modified().ok()?, blocks, entry.path()))
            })
            .collect();
        let mut used: u64 = files.iter().map(|&(_, blocks, _)| blocks).sum();
        if used <= limit {
            return Ok(used);
        }
        files.sort_unstable();
        for (_, blocks, path) in files {
            if used <= limit - limit / 4 {
                break;
            }
            // Another process may have been quicker.
            let _ = fs::remove_file(path);
            used -= blocks;
        }
        Ok(used)
    }
}

/// Whether a file is named as the cache names its own, or the drafts that a process which was killed has left.
fn is_ours(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    let Some((key, rest)) = name.and_then(|name| name.split_once('.')) else {
        return false;
    };
    let is_key = key.len() == 32 && key.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_key && (rest == "code" || rest.ends_with(".draft"))
}
