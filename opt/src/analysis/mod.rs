//! Facts about a graph that several passes need. Each is a snapshot: it does not follow changes.

mod dominators;
mod frequency;
mod groups;
mod loops;
mod memory;
mod nest;
mod order;
mod versions;
mod writes;

pub use dominators::{DominatorTree, Dominators};
pub use frequency::frequencies;
pub use groups::Groups;
pub use loops::{Loop, LoopId, Loops};
pub use memory::MemoryVersions;
pub use nest::{CountedLoop, Linear, Nest};
pub use order::{Cfg, Order};
pub use versions::{Definition, Versions, homes, use_counts};
pub use writes::{Slices, Write};
