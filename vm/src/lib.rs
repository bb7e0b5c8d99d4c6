//! The Java virtual machine: it runs the installed JDK's class library and native libraries.
//!
//! Loading, allocating and throwing each need the others, so the modules call each other both ways.
//! Their types build on each other from the bottom up:
//!
//! | Module | Job |
//! |---|---|
//! | [`memory`] | The fixed regions of the address space. |
//! | [`metadata`] | Classes, methods, fields and profiles. |
//! | [`heap`] | Objects, handles and the collector. |
//! | [`thread`] | Threads, safepoints, locks and the stack walker. |
//! | [`link`] | Loading, linking, resolution and initialization. |
//! | [`runtime`] | Calls into Java, exceptions, boot and exit. |
//! | [`interpreter`] | Runs bytecode and profiles it. |
//! | [`jit`] | Decides what to compile, and runs the result. |
//! | [`image`] | Saves a booted JDK, and maps it back. |
//! | `natives`, `jni` | What the class library asks of a VM, from Java and from C. |

mod error;
pub mod heap;
pub mod image;
pub mod interpreter;
pub mod jit;
mod jni;
pub mod link;
pub mod memory;
pub mod metadata;
mod natives;
mod options;
pub mod runtime;
mod shared_library;
pub mod thread;

pub use error::Error;
pub use options::{Entry, Launch, Options, Report};
pub use runtime::boot::{boot, run};
pub use runtime::exit::at_exit;
pub use runtime::known::release;
