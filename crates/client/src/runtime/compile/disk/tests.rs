use std::thread;
use std::time::Duration;

use tempfile::TempDir;

use super::*;

/// Contents whose file takes one block.
const CODE: &[u8] = &[7; 1000];

fn cache(max_bytes: u64) -> (TempDir, Disk) {
    let home = TempDir::new().unwrap();
    let disk = Disk::new(home.path().join("new/kernels"), max_bytes);
    (home, disk)
}

fn key(number: u32) -> Digest {
    Digest::of(number)
}

fn held(disk: &Disk, keys: std::ops::Range<u32>) -> Vec<u32> {
    keys.filter(|&n| disk.path(key(n)).exists()).collect()
}

#[test]
fn what_was_put_is_got_under_its_key_alone() {
    let (_home, disk) = cache(1 << 20);
    assert_eq!(disk.get(key(1)), None);
    disk.put(key(1), CODE);
    assert_eq!(disk.get(key(1)).as_deref(), Some(CODE));
    fs::copy(disk.path(key(1)), disk.path(key(2))).unwrap();
    assert_eq!(disk.get(key(2)), None);
}

#[test]
fn every_truncation_and_every_changed_byte_is_a_miss() {
    let (_home, disk) = cache(1 << 20);
    disk.put(key(1), &CODE[..40]);
    let path = disk.path(key(1));
    let whole = fs::read(&path).unwrap();
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 2;
        for damaged in [&whole[..at], &changed, &[&whole, &whole[at..]].concat()] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(disk.get(key(1)), None, "at byte {at}");
        }
    }
    File::create(&path).unwrap().set_len(1 << 32).unwrap();
    assert_eq!(disk.get(key(1)), None);
    disk.put(key(1), CODE);
    assert_eq!(disk.get(key(1)).as_deref(), Some(CODE));
}

#[test]
fn a_folder_or_a_file_in_the_way_is_a_miss_and_is_left_alone() {
    let (home, disk) = cache(1 << 20);
    disk.put(key(0), CODE);
    fs::create_dir(disk.path(key(1))).unwrap();
    disk.put(key(1), CODE);
    assert_eq!(disk.get(key(1)), None);
    // The entry, the folder and the tally: no draft is left.
    assert_eq!(fs::read_dir(&disk.folder).unwrap().count(), 3);

    let file = home.path().join("file");
    fs::write(&file, "mine").unwrap();
    for folder in [file.clone(), file.join("kernels")] {
        let disk = Disk::new(folder, 1 << 20);
        disk.put(key(1), CODE);
        assert_eq!(disk.get(key(1)), None);
    }
    assert_eq!(fs::read(file).unwrap(), b"mine");
}

#[test]
fn the_files_used_longest_ago_make_room() {
    let (_home, disk) = cache(8 * 4096);
    for number in 0..8 {
        disk.put(key(number), CODE);
        let file = File::options().write(true).open(disk.path(key(number)));
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000 + u64::from(number) * 10);
        file.unwrap().set_modified(time).unwrap();
    }
    let stranger = disk.folder.join("notes.code");
    fs::write(&stranger, vec![0; 1 << 20]).unwrap();
    let draft = disk.path(key(99)).with_extension("1-2.draft");
    fs::write(&draft, CODE).unwrap();
    let abandoned = File::options().write(true).open(&draft).unwrap();
    abandoned.set_modified(SystemTime::UNIX_EPOCH).unwrap();

    assert!(disk.get(key(0)).is_some());
    disk.put(key(8), CODE);
    assert_eq!(held(&disk, 0..9), [0, 4, 5, 6, 7, 8]);
    assert!(stranger.exists() && !draft.exists());

    disk.put(key(9), &[0; 8 * 4096]);
    assert_eq!(held(&disk, 0..10), [0, 4, 5, 6, 7, 8]);
}

#[test]
fn the_size_holds_whatever_becomes_of_the_tally() {
    let spoilers: [fn(&Path) -> io::Result<()>; 4] = [
        |_| Ok(()),
        |tally| fs::remove_file(tally),
        |tally| File::create(tally)?.set_len(1 << 32),
        |tally| fs::remove_file(tally).and_then(|()| fs::create_dir(tally)),
    ];
    for spoil in spoilers {
        let (_home, disk) = cache(8 * 4096);
        for number in 0..30 {
            disk.put(key(number), CODE);
            if number == 5 {
                spoil(&disk.folder.join("tally")).unwrap();
            }
            assert!((1..=8).contains(&held(&disk, 0..30).len()));
        }
    }
}

#[test]
fn a_reader_among_writers_and_sweepers_sees_a_whole_file_or_none() {
    let (_home, disk) = cache(16 * 4096);
    let contents = |number: u32| vec![number as u8; 100 + 500 * number as usize];
    thread::scope(|scope| {
        for first in 0..4 {
            let disk = &disk;
            scope.spawn(move || {
                for number in (first..200).map(|number| number % 20) {
                    disk.put(key(number), &contents(number));
                    match disk.read(&disk.path(key(number)), key(number)) {
                        Ok(found) => assert_eq!(found, contents(number)),
                        Err(error) => assert_eq!(error.kind(), io::ErrorKind::NotFound),
                    }
                }
            });
        }
    });
}

#[cfg(unix)]
mod unix {
    use std::ffi::CString;
    use std::fs::Permissions;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn chmod(path: &Path, mode: u32) {
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }

    #[test]
    fn all_is_the_owners_alone() {
        let (home, disk) = cache(1 << 20);
        disk.put(key(1), CODE);
        let (folder, file) = (&disk.folder, disk.path(key(1)));
        let made = [
            &home.path().join("new"),
            folder,
            &file,
            &folder.join("tally"),
        ];
        let modes = made.map(|path| fs::metadata(path).unwrap().permissions().mode() & 0o777);
        assert_eq!(modes, [0o700, 0o700, 0o600, 0o600]);
    }

    #[test]
    fn what_another_user_owns_or_can_write_is_not_believed() {
        let (_home, mut disk) = cache(1 << 20);
        disk.put(key(1), CODE);
        let file = disk.path(key(1));
        for (path, open, closed) in [(&file, 0o620, 0o600), (&disk.folder, 0o707, 0o700)] {
            chmod(path, open);
            assert_eq!(disk.get(key(1)), None);
            chmod(path, closed);
            assert!(disk.get(key(1)).is_some());
        }
        disk.owner.0 ^= 1;
        assert!(disk.owner.open(&file, File::options().read(true)).is_err());
        assert_eq!(disk.get(key(1)), None);
        disk.put(key(2), CODE);
        assert_eq!(held(&disk, 0..3), [1]);
    }

    #[test]
    fn a_link_is_not_followed_and_a_pipe_not_waited_for() {
        let (home, disk) = cache(1 << 20);
        disk.put(key(1), CODE);
        let (elsewhere, tally) = (home.path().join("elsewhere"), disk.folder.join("tally"));
        fs::rename(disk.path(key(1)), &elsewhere).unwrap();
        let before = fs::read(&elsewhere).unwrap();
        fs::remove_file(&tally).unwrap();
        symlink(&elsewhere, disk.path(key(1))).unwrap();
        symlink(&elsewhere, tally).unwrap();
        let pipe = CString::new(disk.path(key(2)).as_os_str().as_bytes()).unwrap();
        // SAFETY: the path is a C string.
        assert_eq!(unsafe { libc::mkfifo(pipe.as_ptr(), 0o600) }, 0);

        for number in [1, 2] {
            assert_eq!(disk.get(key(number)), None);
            disk.put(key(number), b"new");
            assert_eq!(disk.get(key(number)).unwrap(), b"new");
        }
        assert_eq!(fs::read(&elsewhere).unwrap(), before);

        symlink(&disk.folder, home.path().join("link")).unwrap();
        let linked = Disk::new(home.path().join("link"), 1 << 20);
        assert_eq!(linked.get(key(1)), None);
    }

    #[test]
    fn a_read_only_cache_still_serves() {
        let (_home, disk) = cache(1 << 20);
        disk.put(key(1), CODE);
        chmod(&disk.path(key(1)), 0o400);
        chmod(&disk.folder, 0o500);
        disk.put(key(2), CODE);
        assert_eq!(disk.get(key(1)).as_deref(), Some(CODE));
        chmod(&disk.folder, 0o700);
    }
}
