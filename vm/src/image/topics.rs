//! Which methods each topic of a program is the first to run. An image keeps a topic's code and
//! counters together, so that a run maps only those of the topics that it needs.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use crate::link;
use crate::metadata::MethodRef;

/// Its calls and the iterations of its loops.
pub(super) fn uses(method: MethodRef) -> u32 {
    let counters = &method.counters;
    counters
        .invocations
        .load(Relaxed)
        .saturating_add(counters.back_edges.load(Relaxed))
}

#[derive(Default)]
pub(super) struct Recorder {
    seen: FxHashSet<MethodRef>,
}

impl Recorder {
    /// Forgets what has run so far: what only boot runs is not worth compiling.
    pub fn start() -> Self {
        link::all_methods().for_each(|method| method.counters.reset((u32::MAX, u32::MAX)));
        Self::default()
    }

    /// The methods that have run for the first time since the last call.
    pub fn take(&mut self) -> Vec<MethodRef> {
        let is_new = |&method: &MethodRef| uses(method) > 0 && self.seen.insert(method);
        let mut methods: Vec<_> = link::all_methods().filter(is_new).collect();
        methods.sort_by_key(|method| method.address());
        methods
    }
}
