//! The native methods that only a VM can supply, and the binding of all native methods.
//!
//! A built-in is a plain Rust function of the thread and as many of the arguments as it needs. It
//! runs with no JNI transition, and takes the place of any C function in the JDK's libraries that
//! would only forward to a `JVM_*` one. Every other native method is found in a library.

#[macro_use]
mod builtin;
mod access_control;
mod array;
mod assertions;
mod class;
mod constant_pool;
mod foreign;
mod handles;
mod loader;
mod management;
mod members;
mod modules;
mod numbers;
mod properties;
#[expect(unsafe_code)]
mod raw_memory;
mod references;
mod reflection;
mod stack;
mod stack_walker;
mod system;
mod thread;
mod unsafe_access;
pub(crate) mod upcalls;

use std::sync::atomic::Ordering::Relaxed;

use crate::jni;
use crate::metadata::Method;
use crate::phase::Phase;
use crate::thread::{Frame, Thread};
use crate::throw::{Result, Throw};
use builtin::{Builtin, Table};

pub use stack::is_call_machinery;
pub use system::askers_of_machine;

const TABLES: &[Table] = &[
    access_control::NATIVES,
    array::NATIVES,
    assertions::NATIVES,
    class::NATIVES,
    constant_pool::NATIVES,
    foreign::NATIVES,
    handles::NATIVES,
    loader::NATIVES,
    management::NATIVES,
    members::NATIVES,
    modules::NATIVES,
    numbers::NATIVES,
    properties::NATIVES,
    references::NATIVES,
    reflection::NATIVES,
    stack::NATIVES,
    stack_walker::NATIVES,
    system::NATIVES,
    thread::NATIVES,
    unsafe_access::NATIVES,
];

/// A method's binding is zero, this bit with a built-in's place in the tables, or a C function.
const BUILTIN: usize = 1 << 63;

/// Runs the native method whose arguments `frame` holds, and gives its result as a slot.
pub fn call(thread: &Thread, frame: Frame) -> Result<u64> {
    let _phase = Phase::NativeMethods.enter();
    let method = frame.method();
    let result = thread.scope(|| {
        let mut binding = method.binding().load(Relaxed);
        if binding == 0 {
            binding =
                find_builtin(&method).map_or_else(|| jni::find_function(thread, method), Ok)?;
            method.binding().store(binding, Relaxed);
        }
        if binding & BUILTIN == 0 {
            return jni::call_function(thread, frame, binding);
        }
        let [entry, class, table, ..] = binding.to_le_bytes().map(usize::from);
        let builtin: Builtin = TABLES[table][class].1[entry].1;
        builtin(thread, frame)
    });
    // Made now, an exception has this method in its trace.
    result.map_err(|throw| {
        throw.raise(thread);
        Throw::PENDING
    })
}

/// Forgets a method's C function, whose address holds for one run.
pub fn unbind_function(method: &Method) {
    if method.body == crate::metadata::Body::Native && method.binding().load(Relaxed) & BUILTIN == 0
    {
        method.binding().store(0, Relaxed);
    }
}

/// Whether a native method can be bound without any Java code loading a library for it.
pub fn is_always_at_hand(method: &Method) -> bool {
    find_builtin(method).is_some() || jni::find_in_java_library(method).is_some()
}

fn find_builtin(method: &Method) -> Option<usize> {
    if !method.class.loader.is_boot() {
        return None;
    }
    TABLES.iter().enumerate().find_map(|(table, classes)| {
        let class = classes
            .iter()
            .position(|(name, _)| method.class.name == *name)?;
        let entry = classes[class]
            .1
            .iter()
            .position(|(names, _)| names.iter().any(|name| method.name() == *name))?;
        Some(BUILTIN | table << 16 | class << 8 | entry)
    })
}
