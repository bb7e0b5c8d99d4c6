//! The Java virtual machine: it runs the installed JDK's class library and native libraries.
//!
//! The modules are layers, and each imports only those before it. The few calls that must go the
//! other way are listed in each layer's `upcalls.rs`.
//!
//! | Module | Job |
//! |---|---|
//! | `upcalls`, `error`, `phase` | Calls to a higher layer, failures to start, and what a thread is doing. |
//! | [`os`] | The operating system, behind safe functions. |
//! | [`options`] | What the launcher tells the VM. |
//! | [`memory`] | The fixed regions of the address space. |
//! | [`metadata`] | Classes, methods, fields and profiles. |
//! | [`throw`] | Java exceptions as Rust errors. |
//! | [`known`] | What the VM names in the class library, and how its releases differ. |
//! | [`object`] | Objects, handles and roots. |
//! | [`thread`] | Stacks, safepoints and locks. |
//! | [`heap`] | Allocation and the collector. |
//! | [`runtime`] | Calls into Java, exceptions, Java's threads and exit. |
//! | [`link`] | Loading, linking, resolution and initialization. |
//! | `reflect` | The reflective objects. |
//! | `jni`, `natives` | What the class library asks of a VM, from C and from Java. |
//! | [`interpreter`] | Runs bytecode and profiles it. |
//! | [`jit`] | Decides what to compile, and runs the result. |
//! | [`mod@boot`] | Connects the layers, and boots the JDK. |
//! | [`image`] | Saves a booted JDK, and maps it back. |
//! | `run` | A whole run. |

#![deny(unsafe_code)]

#[macro_use]
mod upcalls;

pub mod boot;
mod error;
pub mod heap;
pub mod image;
pub mod interpreter;
pub mod jit;
mod jni;
pub mod known;
pub mod link;
#[expect(unsafe_code)]
pub mod memory;
pub mod metadata;
mod natives;
#[expect(unsafe_code)]
pub mod object;
pub mod options;
#[expect(unsafe_code)]
pub mod os;
mod phase;
mod reflect;
mod run;
pub mod runtime;
pub mod thread;
pub mod throw;

pub use boot::boot;
pub use error::Error;
pub use known::release;
pub use options::{Entry, Launch, Options, Report};
pub use run::run;
pub use runtime::exit::before_exit;
