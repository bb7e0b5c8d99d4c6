//! The fixed addresses of the VM's regions.
//!
//! What lies below 2 GiB fits a 32-bit immediate. No region holds a pointer into Rust's heap or
//! the executable, so an image can save the regions and map them back as they are.

use std::ops::Range;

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
pub const CARD_TABLE: usize = 0x7000_0000;
/// The addresses of the functions that compiled code calls. Each run fills this page afresh.
pub const RUNTIME_FUNCTIONS: usize = 0x7f00_0000;
/// The old generation, then the young one. Compressed references end at 32 GiB.
pub const HEAP: Range<usize> = 0x8000_0000..0x8_0000_0000;
/// The JDK's `lib/modules`, which metadata points into.
pub const MODULE_IMAGE: usize = 0x8_0000_0000;
/// For each card, the object that covers its first byte.
pub const CARD_STARTS: usize = 0x9_0000_0000;

/// A card covers 512 bytes.
pub const CARD_SHIFT: usize = 9;
/// A compressed reference is an address shifted right by this much.
pub const REFERENCE_SHIFT: usize = 3;
