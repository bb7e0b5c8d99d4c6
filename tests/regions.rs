//! Boots a JDK in this process, and checks that its regions could be saved in an image.

use std::ops::Range;

use jitra_vm::memory::{CLASS_FILES, COUNTERS, METADATA, layout};
use jitra_vm::options::{JitOptions, Mode};
use jitra_vm::{Options, heap, jit};

/// A line of `/proc/self/maps`.
struct Mapping {
    range: Range<usize>,
    permissions: String,
    name: String,
}

fn mappings() -> Vec<Mapping> {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let parse = |line: &str| {
        let columns: Vec<_> = line.split_whitespace().collect();
        let (start, end) = columns[0].split_once('-').unwrap();
        let [start, end] = [start, end].map(|hex| usize::from_str_radix(hex, 16).unwrap());
        let name = columns.get(5).copied().unwrap_or_default().to_owned();
        Mapping {
            range: start..end,
            permissions: columns[1].to_owned(),
            name,
        }
    };
    maps.lines().map(parse).collect()
}

/// The places in `region`, `step` bytes apart, whose word points into one of `forbidden`.
fn pointers(region: Range<usize>, step: usize, forbidden: &[Range<usize>]) -> Vec<usize> {
    let places = (region.start..region.end.saturating_sub(7)).step_by(step);
    let is_pointer = |&place: &usize| {
        // SAFETY: the regions are mapped for good.
        let word = unsafe { (place as *const usize).read_unaligned() };
        forbidden.iter().any(|range| range.contains(&word))
    };
    places.filter(is_pointer).collect()
}

#[test]
fn no_region_points_into_the_process_and_no_page_is_both_writable_and_executable() {
    let java_home = jitra::Jdk::find(None).unwrap().home;
    let jit = JitOptions {
        mode: Mode::Mixed,
        batch: true,
        ..JitOptions::default()
    };
    jitra_vm::boot(Options {
        java_home,
        jit,
        ..Options::default()
    })
    .unwrap();

    let mappings = mappings();
    for Mapping {
        permissions, name, ..
    } in &mappings
    {
        assert!(
            !(permissions.contains('w') && permissions.contains('x')),
            "{name}"
        );
    }
    // The executable, Rust's heap and the stacks: all but the regions and the JDK's own files.
    let executable = std::env::current_exe().unwrap();
    let is_ours = |mapping: &&Mapping| {
        mapping.range.start > layout::CARD_STARTS.end
            && (!mapping.name.starts_with('/') || executable.as_os_str() == mapping.name.as_str())
    };
    let forbidden: Vec<_> = mappings
        .iter()
        .filter(is_ours)
        .map(|mapping| mapping.range.clone())
        .collect();
    let planted = [
        Box::into_raw(Box::new(0)) as usize,
        pointers as *const () as usize,
    ];
    let sample = planted.as_ptr_range();
    assert_eq!(
        pointers(sample.start as usize..sample.end as usize, 8, &forbidden).len(),
        2
    );

    assert!(!jit::code_range().is_empty());
    assert_eq!(
        pointers(jit::code_range(), 1, &forbidden),
        [0_usize; 0],
        "code"
    );
    assert_eq!(
        pointers(METADATA.used(), 8, &forbidden),
        [0_usize; 0],
        "metadata"
    );
    assert_eq!(
        pointers(COUNTERS.used(), 8, &forbidden),
        [0_usize; 0],
        "profiles"
    );
    assert_eq!(
        pointers(CLASS_FILES.used(), 8, &forbidden),
        [0_usize; 0],
        "class files"
    );
    for space in heap::used_ranges() {
        assert_eq!(pointers(space, 8, &forbidden), [0_usize; 0], "heap");
    }
}
