//! How much memory this process may use.
//!
//! Linux grants far more than it has, and kills the process that touches it. So the limit is looked up, and held to.

use std::path::Path;
use std::sync::OnceLock;

use lanework_ir::MAX_EXTENT;

/// The bytes of the machine's memory or of its control group's, whichever is less. Where the system tells neither,
/// the allocator has the last word.
pub(crate) fn memory_limit() -> u64 {
    static LIMIT: OnceLock<u64> = OnceLock::new();
    *LIMIT.get_or_init(|| {
        let groups = group_limit(|path| std::fs::read_to_string(path).ok());
        [physical(), groups]
            .into_iter()
            .flatten()
            .fold(MAX_EXTENT.min(isize::MAX as u64), u64::min)
    })
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn physical() -> Option<u64> {
    // SAFETY: `sysconf` only answers a question.
    let ask = |name| u64::try_from(unsafe { libc::sysconf(name) }).ok();
    ask(libc::_SC_PHYS_PAGES)?.checked_mul(ask(libc::_SC_PAGESIZE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn physical() -> Option<u64> {
    None
}

/// The least limit of the process's control group and of those above it, in version 1 or 2.
fn group_limit(read: impl Fn(&Path) -> Option<String>) -> Option<u64> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                ("/sys/fs/cgroup/memory", "memory.limit_in_bytes")
            }
            _ => return None,
        };
        Path::new(group.trim_start_matches('/'))
            .ancestors()
            .filter_map(|group| {
                read(&Path::new(root).join(group).join(file))?
                    .trim()
                    .parse()
                    .ok()
            })
            .min()
    };
    read(Path::new("/proc/self/cgroup"))?
        .lines()
        .filter_map(limit_of)
        .min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(files: &[(&str, &str)]) -> Option<u64> {
        group_limit(|path| {
            files
                .iter()
                .find(|file| Path::new(file.0) == path)
                .map(|file| file.1.into())
        })
    }

    #[test]
    fn the_least_limit_of_the_groups_above_counts() {
        let files = [
            ("/proc/self/cgroup", "0::/a/b\n"),
            ("/sys/fs/cgroup/a/b/memory.max", "max\n"),
            ("/sys/fs/cgroup/a/memory.max", "4096\n"),
            ("/sys/fs/cgroup/memory.max", "8192\n"),
        ];
        assert_eq!(limit(&files), Some(4096));
        assert_eq!(limit(&files[..2]), None);
        assert_eq!(limit(&[]), None);
    }

    #[test]
    fn a_container_of_version_1_sees_its_limit_at_the_root() {
        let files = [
            (
                "/proc/self/cgroup",
                "5:cpu,cpuacct:/x\n4:memory:/docker/x\n",
            ),
            ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "1024\n"),
        ];
        assert_eq!(limit(&files), Some(1024));
    }
}
