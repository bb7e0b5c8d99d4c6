//! Address space: where each region lies, how it is mapped, and allocation of metadata.

mod arena;
mod compact;
mod free_list;
pub mod layout;
mod mapping;
mod pointer;
mod realm;
mod recycler;
mod saved;
mod table;

pub use arena::{Arena, CLASS_FILES, COUNTERS, Cell, METADATA, PINNED};
pub use compact::{Counted, Movable, Span};
pub use free_list::FreeList;
pub use mapping::{Advice, Mapping, advise, discard, map_file, map_fixed, map_for_code, map_words};
pub use mapping::{check_executable, overlay};
pub use pointer::{Meta, MetaCell};
pub use realm::{Condemned, FreshRealm, Realm, UnloadingPermit, keep_realms};
pub use recycler::{Recycler, recycle_blocks};
pub(crate) use saved::{saved, saved_statics, zeroed};
pub use table::NameTable;
