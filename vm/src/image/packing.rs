//! Gathers what most runs touch onto few pages.
//!
//! The kernel maps 64 KiB around each page that a run reads, and copies each page that it writes.
//! So an image pays, in time and in memory, for how widely its busy parts are scattered.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use crate::link;
use crate::memory::{COUNTERS, Counted, METADATA, Meta};
use crate::metadata::profile::Counters;
use crate::metadata::{Hint, MethodRef, State};

fn has_run(method: &MethodRef) -> bool {
    method.counters.invocations.load(Relaxed) > 0
}

/// The methods that have run since their counters were last reset.
pub(super) fn methods_run() -> Vec<MethodRef> {
    link::all_classes()
        .flat_map(|class| class.get().methods)
        .map(Meta::of)
        .filter(has_run)
        .collect()
}

/// Gives these methods counters that lie side by side. No code may have been compiled yet.
pub(super) fn gather_counters(methods: &[MethodRef]) {
    for method in methods {
        let counters = COUNTERS.put(Counters::default());
        counters
            .invocations
            .store(method.counters.invocations.load(Relaxed), Relaxed);
        counters
            .back_edges
            .store(method.counters.back_edges.load(Relaxed), Relaxed);
        method.counters.move_to(counters);
    }
}

/// Copies the bodies of those methods that will be interpreted out of their class files.
pub(super) fn gather_bytecode(methods: &[MethodRef]) {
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
pub(super) fn gather_names() {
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
