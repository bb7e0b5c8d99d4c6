//! The interface to C: JNI, foreign calls, and the `JVM_*` functions that the JDK's libraries import.
//!
//! C code runs as a safe thread. Each function here that touches the heap goes through
//! [`types::enter`]. As JNI specifies, C code answers for the validity of every pointer, reference
//! and id that it passes, so the functions take them as plain arguments.

#[macro_use]
mod variadic;
mod arrays;
mod c_call;
mod calls;
mod exports;
pub mod foreign;
mod invocation;
mod libraries;
mod native_call;
mod objects;
mod references;
mod strings;
mod table;
mod types;

pub use libraries::{find_function, find_in_java_library, java_library_symbol, open_java_library};
pub use native_call::call_function;
pub use table::function_table;
