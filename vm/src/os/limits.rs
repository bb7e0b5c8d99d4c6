//! How much of the machine this process may use.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use super::PAGE;

/// The processors within its affinity mask and its control group's quota.
pub fn processors() -> usize {
    static COUNT: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *COUNT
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

/// Keeps `malloc` to an arena for each processor. It would take eight, and many threads would leave
/// them all half used. Each also reserves 64 MiB, so under a limit on address space there is one.
pub fn limit_malloc_arenas() {
    let arenas = address_space().map_or_else(processors, |_| 1);
    // SAFETY: `mallopt` has no precondition.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, arenas as i32) };
}

/// The addresses of the calling thread's stack, or none if the C library cannot tell.
pub fn native_stack() -> Range<usize> {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut low, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read only if they were filled, and are destroyed once.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut low, &raw mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    low as usize..low as usize + size
}

/// The bytes of memory within its control group's limit and its limit on address space.
pub fn memory() -> usize {
    // SAFETY: `sysconf` has no precondition.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let group_limit = group_limit(Path::new("/sys/fs/cgroup"), &groups).unwrap_or(usize::MAX);
    (pages as usize * PAGE)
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
