//! The library's reference handler, finalizer and cleaner, which most short programs never need.

use super::{groups, lifecycle};
use crate::heap::strings;
use crate::memory::saved;
use crate::object::{Handle, RootCell};
use crate::thread::Thread;
use crate::throw::Result;
use crate::{known, options};

saved! {
    /// Those that were started while an image was built.
    static SAVED: [RootCell; 3];
}

/// Starts the reference handler and the finalizer, in releases whose first phase of boot does.
/// When that phase runs again, they are in the image already.
pub fn start_at_boot(thread: &Thread) -> Result<()> {
    if SAVED[0].root().is_none() {
        for start in [&known::START_REFERENCE_HANDLER, &known::START_FINALIZER] {
            start.call(thread, &[groups::system(thread).into()])?;
        }
    }
    Ok(())
}

/// `Thread.start`. While an image is being built, the threads wait for the runs that map it.
pub fn start_or_defer(thread: &Thread, object: Handle) -> Result<()> {
    match SAVED.iter().find(|cell| cell.root().is_none()) {
        Some(cell) if options::current().builds_image => cell.set(object),
        _ if serves_references(thread, object) => lifecycle::start_dormant(thread, object)?,
        _ => lifecycle::start(thread, object)?,
    }
    Ok(())
}

/// Starts those of the image that has been mapped.
pub fn start_saved(thread: &Thread) -> Result<()> {
    let mut saved = SAVED.iter().filter_map(|cell| cell.get(thread));
    saved.try_for_each(|object| lifecycle::start_dormant(thread, object))
}

fn serves_references(thread: &Thread, object: Handle) -> bool {
    let has_name = |wanted: &str| {
        let name = object.reference(thread, &known::THREAD_NAME);
        name.is_some_and(|name| strings::to_rust(name) == wanted)
    };
    let mut kinds = known::REFERENCE_THREADS.into_iter();
    kinds.any(|(class, name)| object.class().name == class && name.is_none_or(has_name))
}
