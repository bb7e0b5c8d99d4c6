//! The operating system and the C library, behind safe functions.

mod clock;
mod decompressor;
pub mod fault;
mod library;
mod limits;
mod process;
pub mod signals;

pub use clock::{clock, nano_time, thread_clock, uptime, wall_clock};
pub(crate) use decompressor::Decompressor;
pub use library::SharedLibrary;
pub use limits::{
    address_space, limit_malloc_arenas, load_averages, memory, native_stack, processors,
};
pub use process::{exit, fatal, user};

pub const PAGE: usize = 4096;
