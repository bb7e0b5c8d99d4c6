//! Soft, weak, final and phantom references.

use std::sync::LazyLock;

use super::Tracer;
use crate::heap::upcalls;
use crate::known;
use crate::memory::saved;
use crate::metadata::{FieldOffset, Root, Shape};
use crate::object::{Handle, Object, RootCell, Slot};
use crate::thread::{Event, Thread};

/// The references that wait for the JDK's handler thread, linked through `discovered`.
pub struct PendingReferences {
    head: Root,
    arrived: Event,
}

saved! {
    static HEAD: RootCell;
}

pub fn pending_references() -> &'static PendingReferences {
    static PENDING: LazyLock<PendingReferences> = LazyLock::new(|| PendingReferences {
        head: HEAD.root_or_new(),
        arrived: Event::default(),
    });
    &PENDING
}

impl PendingReferences {
    pub fn is_empty(&self) -> bool {
        self.head.slot().load().is_none()
    }

    pub fn take(&self, thread: &Thread) -> Option<Handle> {
        let head = self.head.get(thread);
        self.head.set(None);
        head
    }

    pub fn wait(&self, thread: &Thread) {
        while self.is_empty() {
            thread.blocking(|| self.arrived.wait(None));
        }
    }

    pub fn announce(&self) {
        if !self.is_empty() {
            self.arrived.signal();
            upcalls::wake_reference_threads();
        }
    }

    fn push(&self, reference: Object) {
        reference
            .slot(known::REFERENCE_DISCOVERED.offset())
            .store(self.head.slot().load());
        self.head.slot().store(Some(reference));
    }
}

fn referent(reference: Object) -> Slot {
    reference.slot(known::REFERENCE_REFERENT.offset())
}

/// The slot that tracing must skip, if `object` is a reference whose referent may be let go.
#[inline]
pub(super) fn weak_slot(object: Object, clears_soft: bool) -> Option<Slot> {
    let is_weak = match object.class().shape {
        Shape::WeakReference | Shape::PhantomReference => true,
        Shape::SoftReference => clears_soft,
        // One that has been queued holds its referent until the finalizer has run.
        Shape::FinalReference => object.slot(known::REFERENCE_NEXT.offset()).load().is_none(),
        _ => false,
    };
    is_weak
        .then(|| referent(object))
        .filter(|slot| slot.load().is_some())
}

/// Settles every discovered reference, once all that is strongly reachable has been traced.
pub(super) fn process(tracer: &mut impl Tracer) {
    let mut phantoms = Vec::new();
    loop {
        let discovered = tracer.take_discovered();
        if discovered.is_empty() {
            break;
        }
        let mut finalizable = Vec::new();
        for reference in discovered {
            match reference.class().shape {
                Shape::PhantomReference => phantoms.push(reference),
                Shape::FinalReference if !keep_if_reachable(tracer, reference) => {
                    finalizable.push(reference);
                }
                Shape::FinalReference => {}
                _ => clear_unless_reachable(tracer, reference),
            }
        }
        // Reviving comes last, so that it saves no object from weak references or its finalizer.
        for reference in finalizable {
            let slot = referent(reference);
            slot.store(slot.load().map(|object| tracer.revive(object)));
            reference
                .slot(known::REFERENCE_NEXT.offset())
                .store(Some(reference));
            pending_references().push(reference);
        }
    }
    for reference in phantoms {
        clear_unless_reachable(tracer, reference);
    }
    tracer.sweep_weak_handles();
}

fn keep_if_reachable(tracer: &impl Tracer, reference: Object) -> bool {
    let slot = referent(reference);
    let survivor = slot.load().and_then(|object| tracer.survivor(object));
    survivor.inspect(|_| slot.store(survivor)).is_some()
}

fn clear_unless_reachable(tracer: &impl Tracer, reference: Object) {
    if !keep_if_reachable(tracer, reference) {
        referent(reference).store(None);
        pending_references().push(reference);
    }
}
