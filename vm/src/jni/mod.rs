//! The interface to C: JNI, foreign calls, and the `JVM_*` functions that the JDK's libraries import.
//!
//! C code runs as a safe thread. Each function here that touches the heap goes through
//! [`types::enter`]. As JNI specifies, C code answers for the validity of every pointer, reference
//! and id that it passes, so the functions take them as plain arguments.

#[expect(unsafe_code)]
#[macro_use]
mod variadic;
mod arrays;
#[expect(unsafe_code)]
mod c_call;
#[expect(unsafe_code)]
mod calls;
#[expect(unsafe_code)]
mod exports;
#[expect(unsafe_code)]
pub mod foreign;
mod ids;
mod invocation;
mod libraries;
#[expect(unsafe_code)]
mod native_call;
mod objects;
mod references;
mod strings;
mod table;
#[expect(unsafe_code)]
mod types;

pub use libraries::{find_function, find_in_java_library, java_library_symbol, open_java_library};
pub use native_call::call_function;
pub use table::function_table;
