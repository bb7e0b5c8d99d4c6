//! Address space: where each region lies, how it is mapped, and allocation of metadata.

mod arena;
pub mod layout;
mod mapping;
mod table;

pub use arena::{Arena, COUNTERS, METADATA, Meta, MetaCell, PINNED};
pub use mapping::{Mapping, PAGE, advise, map_file, map_fixed, map_for_code};
pub use table::NameTable;
