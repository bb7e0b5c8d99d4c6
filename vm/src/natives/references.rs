//! Soft, weak, final and phantom references.

use super::builtin::nothing;
use crate::heap::pending_references as pending;
use crate::known;
use crate::metadata::FieldOffset;
use crate::object::Handle;
use crate::runtime::reference_threads;
use crate::thread::Thread;

natives! {
    "java/lang/ref/Reference" {
        "getAndClearReferencePendingList" => |thread: &Thread| pending().take(thread),
        "hasReferencePendingList" => |_: &Thread| {
            // The caller will wait for the list, which may come from an image and have woken no one.
            pending().announce();
            !pending().is_empty()
        },
        "waitForReferencePendingList" => |thread: &Thread| pending().wait(thread),
        "refersTo0" => refers_to,
        "clear0" => clear_reference,
    }
    "java/lang/ref/PhantomReference" {
        "refersTo0" => refers_to,
        "clear0" => clear_reference,
    }
    "java/lang/ref/Finalizer" {
        "isFinalizationEnabled" => |_: &Thread| true,
        "reportComplete" => nothing,
    }
    "java/lang/ref/Reference$1" {
        "startThreads" => reference_threads::start_at_boot,
    }
}

fn clear_reference(_: &Thread, this: Handle) {
    this.set_reference(&known::REFERENCE_REFERENT, None);
}

fn refers_to(_: &Thread, this: Handle, object: Option<Handle>) -> bool {
    this.object()
        .slot(known::REFERENCE_REFERENT.offset())
        .load()
        == object.map(Handle::object)
}
