//! Decides what to compile, and runs the result. These are the calls that the rest of the VM makes.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use crate::heap::Visitor;
use crate::interpreter::Frame;
use crate::metadata::profile::Profile;
use crate::metadata::{ClassRef, MethodRef};
use crate::runtime::Result;
use crate::thread::Thread;
use crate::thread::stack::{Activation, Anchor};
use crate::{Error, Options};

/// Runs once at boot, before any class is loaded or any thread attached.
pub(crate) fn start(_options: &'static Options) -> std::result::Result<(), Error> {
    Ok(())
}

/// Runs once as the process ends, on a thread that is safe.
pub(crate) fn stop() {}

/// Adds the compiler's counts to the object that `--stats` writes.
pub(crate) fn add_statistics(_statistics: &mut serde_json::Value) {}

/// What a new method's entry cell holds.
pub(crate) fn initial_entry() -> u32 {
    0
}

/// A new method's limits on calls and on back edges.
pub(crate) fn initial_limits() -> (u32, u32) {
    (16, 64)
}

/// The address of the table that [`Thread::runtime_functions`] names.
pub(crate) fn runtime_functions() -> usize {
    0
}

/// A class has joined the hierarchy, and cannot have an instance yet. This may stop the world.
pub(crate) fn class_loaded(_thread: &Thread, _class: ClassRef) {}

/// A method's calls have passed their limit. Its frame holds the arguments, so this may block.
/// If the method has code afterwards, this very call runs that.
pub(crate) fn method_is_hot(_thread: &Thread, method: MethodRef) {
    Profile::of(&method);
    method.counters.invocation_limit.store(u32::MAX, Relaxed);
}

/// A method's back edges have passed their limit, and `frame` is saved at the head of a loop.
///
/// Gives the method's result if compiled code ran the rest of it. Otherwise the interpreter goes
/// on with the thread's latest frame, or throws there.
pub(crate) fn loop_is_hot(_thread: &Thread, frame: Frame) -> Result<Option<u64>> {
    Profile::of(&frame.method());
    frame
        .method()
        .counters
        .back_edge_limit
        .store(u32::MAX, Relaxed);
    Ok(None)
}

/// Calls a method that has code. The arguments are slots, and are not roots.
pub(crate) fn call_compiled(
    _thread: &Thread,
    method: MethodRef,
    _arguments: &[u64],
) -> Result<u64> {
    unreachable!("{method} has no code")
}

/// Visits the activations of a run of compiled frames, latest first.
pub(crate) fn walk_activations(
    _anchor: &Anchor,
    _visit: &mut dyn FnMut(Activation) -> ControlFlow<()>,
) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

/// Visits the references in a run of compiled frames, each word once.
pub(crate) fn visit_roots(_anchor: &Anchor, _visit: &mut Visitor) {}
