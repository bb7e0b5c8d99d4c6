//! The fixed addresses of the VM's regions.
//!
//! What lies below 2 GiB fits a 32-bit immediate. No region holds a pointer into Rust's heap or
//! the executable, so an image can save the regions and map them back as they are.
//!
//! A sanitizer, an emulator or a preloaded library may have taken some of these addresses. Each
//! region then uses the [`free_part`] of its range, and no image fits.

use std::ops::Range;
use std::sync::LazyLock;

use super::mapping;

/// Classes, methods, fields and the tables that find them. Mostly read.
pub const METADATA: Range<usize> = 0x0400_0000..0x2000_0000;
/// Class files, and what else a run seldom reads once it has linked them.
pub const CLASS_FILES: Range<usize> = 0x2000_0000..0x4000_0000;
/// Profiles and other cells that are written often.
pub const COUNTERS: Range<usize> = 0x4000_0000..0x5000_0000;
/// Objects that never move: class mirrors with their static fields, and arrays of roots.
pub const PINNED: Range<usize> = 0x5000_0000..0x6000_0000;
/// Machine code.
pub const CODE: Range<usize> = 0x6000_0000..0x7000_0000;
/// One byte for each card of the address space.
pub const CARD_TABLE: Range<usize> = 0x7000_0000..0x7f00_0000;
/// The addresses of the functions that compiled code calls. Each run fills a page afresh.
pub const RUNTIME_FUNCTIONS: Range<usize> = 0x7f00_0000..0x8000_0000;
/// The old generation, then the young one. Compressed references end at 32 GiB.
pub const HEAP: Range<usize> = 0x8000_0000..0x8_0000_0000;
/// The JDK's `lib/modules`, which the library reads in place.
pub const MODULE_IMAGE: Range<usize> = 0x8_0000_0000..0x9_0000_0000;
/// For each card, the object that covers its first byte.
pub const CARD_STARTS: Range<usize> = 0x9_0000_0000..0xa_0000_0000;

/// A card covers 512 bytes.
pub const CARD_SHIFT: usize = 9;
/// A compressed reference is an address shifted right by this much.
pub const REFERENCE_SHIFT: usize = 3;

/// Every region starts at a multiple of this, the size of a huge page.
const ALIGNMENT: usize = 2 << 20;

/// What was mapped among the regions before the VM mapped anything, in address order.
static TAKEN: LazyLock<Vec<Range<usize>>> = LazyLock::new(|| {
    let all = METADATA.start..CARD_STARTS.end;
    if mapping::is_free(all.clone()) {
        return Vec::new();
    }
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let range = |line: &str| {
        let mut bounds = line
            .split(['-', ' '])
            .map(|hex| usize::from_str_radix(hex, 16).ok());
        Some(bounds.next()??..bounds.next()??)
    };
    maps.lines()
        .filter_map(range)
        .filter(|taken| overlap(taken, &all))
        .collect()
});

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

/// Whether each region has its whole range. The first call must come before any is mapped.
pub fn is_as_planned() -> bool {
    TAKEN.is_empty()
}

/// The longest stretch of a region's range that is the VM's to use.
pub fn free_part(range: Range<usize>) -> Range<usize> {
    let taken = || TAKEN.iter().filter(|taken| overlap(taken, &range));
    let starts = std::iter::once(range.start).chain(taken().map(|taken| taken.end));
    let ends = taken().map(|taken| taken.start).chain([range.end]);
    let gaps = starts
        .zip(ends)
        .map(|(start, end)| start.next_multiple_of(ALIGNMENT)..end / ALIGNMENT * ALIGNMENT);
    gaps.max_by_key(Range::len)
        .expect("there is one more gap than mappings")
}

/// The entry of a method that has no code: the first stub, which calls the interpreter.
pub fn initial_entry() -> u32 {
    free_part(CODE).start as u32
}
