//! The clocks, and how much of the machine this process may use.

use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

/// The time since the epoch.
pub fn wall_clock() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// The reading of one of the kernel's clocks, in nanoseconds.
pub fn clock(id: libc::clockid_t) -> i64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: it only fills the struct.
    unsafe { libc::clock_gettime(id, &raw mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

pub fn nano_time() -> i64 {
    clock(libc::CLOCK_MONOTONIC)
}

/// The processors within its affinity mask and its control group's quota.
pub fn processors() -> usize {
    static COUNT: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *COUNT
}

pub fn user() -> u32 {
    // SAFETY: `geteuid` has no precondition.
    unsafe { libc::geteuid() }
}

/// The bytes of address space that `ulimit -v` allows, if it sets a limit.
pub fn address_space() -> Option<usize> {
    let mut limit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: 0,
    };
    // SAFETY: it only fills the struct.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
}

/// Under such a limit, keeps `malloc` from reserving 64 MiB for each thread.
pub fn spare_address_space() {
    if address_space().is_some() {
        // SAFETY: `mallopt` has no precondition.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

/// The bytes of memory within its control group's limit and its limit on address space.
pub fn memory() -> usize {
    // SAFETY: `sysconf` has no precondition.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let group_limit = group_limit(Path::new("/sys/fs/cgroup"), &groups).unwrap_or(usize::MAX);
    (pages as usize * crate::memory::PAGE)
        .min(address_space().unwrap_or(usize::MAX))
        .min(group_limit)
}

/// The least memory limit of the listed groups and their ancestors, in either version's layout.
fn group_limit(mount: &Path, groups: &str) -> Option<usize> {
    let memory_groups =
        groups
            .lines()
            .filter_map(|line| match line.split_once(':')?.1.split_once(':')? {
                ("", group) => Some(("", group, "memory.max")),
                ("memory", group) => Some(("memory", group, "memory.limit_in_bytes")),
                _ => None,
            });
    let files = memory_groups.flat_map(|(controller, group, file)| {
        let ancestors = Path::new(group.trim_start_matches('/')).ancestors();
        ancestors.map(move |group| mount.join(controller).join(group).join(file))
    });
    files
        .filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok())
        .min()
}

/// Fills in the averages over 1, 5 and 15 minutes, and returns how many, or -1.
pub fn load_averages(averages: &mut [f64]) -> i32 {
    // SAFETY: it writes no more than the slice holds.
    unsafe { libc::getloadavg(averages.as_mut_ptr(), averages.len() as i32) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_limit_of_a_group_and_its_ancestors_counts() {
        let mount = tempfile::tempdir().unwrap();
        let write = |file: &str, text: &str| {
            let path = mount.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        };
        write("pod/app/memory.max", "max\n");
        assert_eq!(group_limit(mount.path(), "0::/pod/app\n"), None);
        write("pod/memory.max", "4096\n");
        assert_eq!(group_limit(mount.path(), "0::/pod/app\n"), Some(4096));
        write("memory/memory.limit_in_bytes", "512\n");
        assert_eq!(
            group_limit(mount.path(), "3:cpu:/\n2:memory:/docker/1\n"),
            Some(512)
        );
    }
}
