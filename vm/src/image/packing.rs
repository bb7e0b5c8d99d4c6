//! Gathers what most runs touch onto few pages.
//!
//! The kernel maps 64 KiB around each page that a run reads, and copies each page that it writes.
//! So an image pays, in time and in memory, for how widely its busy parts are scattered.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::topics;
use crate::memory::{COUNTERS, Counted, METADATA};
use crate::metadata::profile::Counters;
use crate::metadata::{Body, Hint, MethodRef, State};
use crate::thread::Thread;
use crate::{jit, link};

/// A method that ran less than this, counting calls and iterations, stays interpreted.
const LEAST_USE: u32 = 3;

/// Lays out the counters, code and bytecode of these methods in this order.
pub(super) fn arrange(thread: &Thread, methods: &[MethodRef]) {
    let is_worth_compiling = |method: &MethodRef| {
        method.body == Body::Bytecode
            && topics::uses(*method) >= LEAST_USE
            && method.name() != "<clinit>"
            && !method.class.name.0.starts_with(b"jitra/")
    };
    let compiled: Vec<_> = methods.iter().copied().filter(is_worth_compiling).collect();
    // Code holds the addresses of counters, so they move first.
    for method in methods {
        method.counters.move_to(COUNTERS.put(Counters::default()));
    }
    jit::compile_for_image(thread, compiled.into_iter());
    gather_bytecode(methods);
    gather_names();
}

/// Copies the bodies of those methods that will be interpreted out of their class files.
fn gather_bytecode(methods: &[MethodRef]) {
    let is_interpreted = |method: &&MethodRef| {
        let has_run_for_good = method.name() == "<clinit>" && method.class.is_initialized();
        !method.has_code.load(Relaxed) && !has_run_for_good
    };
    for method in methods.iter().filter(is_interpreted) {
        let code = &method.code_attribute;
        code.share(&Counted::copy(code.get(), &METADATA));
    }
}

/// Lets a run look up and call the members of initialized classes without their class files.
fn gather_names() {
    let mut classes: Vec<_> = link::all_classes()
        .filter(|class| class.state() >= State::Linked)
        .collect();
    classes.sort_by_key(|class| (!class.is_initialized(), class.address()));
    let mut copies = FxHashMap::default();
    for class in classes {
        let methods = class.get().methods.iter().map(|method| {
            method.has_hint(Hint::Hidden);
            &method.identity
        });
        let fields = class.get().fields.iter().map(|field| {
            field.has_hint(Hint::Stable);
            &field.identity
        });
        for text in methods
            .chain(fields)
            .flat_map(|it| [&it.name, &it.descriptor])
        {
            let copy = || Counted::copy(text.get(), &METADATA);
            text.share(copies.entry(text.get()).or_insert_with(copy));
        }
    }
}
