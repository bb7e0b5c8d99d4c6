//! The record of a compilation, and its forms for people: an HTML page and a dot graph.

mod bytecode;
mod dot;
mod html;
mod record;
mod source;

pub use dot::dot;
pub use html::{Dump, page};
pub use record::{Compilation, Event, Line, Machine, Methods, Pass, Snapshot};
pub use source::Sources;
