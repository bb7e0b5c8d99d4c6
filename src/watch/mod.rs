//! Steers and watches compilations as the command line asks: which pipeline a method gets, and
//! the logs, tables and reports about it.

mod director;
mod events;
mod log;
mod plan;
mod recorder;
mod running;
mod sink;
mod times;
mod unmatched;

pub use director::{Director, Task, check};
pub use plan::{BACK_END, Plan};
pub use running::attach;
pub use unmatched::Loaded;
