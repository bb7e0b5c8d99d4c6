//! What compiled code assumes about the class hierarchy, and its invalidation when that changes.

use std::sync::atomic::Ordering::Relaxed;

use jitra_bytecode::access;
use jitra_codegen::tables::Action;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::cache::CodeRef;
use super::{events, frames, policy};
use crate::link;
use crate::memory::{METADATA, MetaCell, saved};
use crate::metadata::{ClassRef, MethodRef};
use crate::thread::{Thread, stop_the_world};

/// A family larger than this is not searched: it is unlikely to agree, or to go on agreeing.
const MAX_CLASSES: usize = 256;

/// Every instance of `receiver` runs `target` for a call of `method`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Assumption {
    pub receiver: ClassRef,
    pub method: MethodRef,
    pub target: MethodRef,
}

type Dependents = FxHashMap<ClassRef, Vec<(Assumption, CodeRef)>>;

/// By receiver class. A class joins the hierarchy before it takes this lock, and code is checked
/// and published under it, so each sees the other or is seen by it.
static DEPENDENTS: Mutex<Dependents> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

saved! {
    /// Those of the boot image's code, by the address of the receiver class.
    static SAVED: MetaCell<&'static [(Assumption, CodeRef)]>;
}

/// Moves every assumption to where an image holds it.
pub(super) fn save() {
    let mut all: Vec<_> = DEPENDENTS
        .lock()
        .drain()
        .flat_map(|(_, made)| made)
        .collect();
    all.sort_by_key(|(assumption, code)| (assumption.receiver.address(), code.address()));
    SAVED.set(METADATA.put(METADATA.copy(&all)));
}

pub(super) fn forget_saved() {
    SAVED.set(METADATA.put(&[]));
}

fn saved_about(receiver: ClassRef) -> impl Iterator<Item = (Assumption, CodeRef)> {
    let all = SAVED.get().map_or(&[][..], |all| *all);
    let first = all.partition_point(|(made, _)| made.receiver.address() < receiver.address());
    all[first..]
        .iter()
        .copied()
        .take_while(move |(made, _)| made.receiver == receiver)
}

fn has_instances(class: ClassRef) -> bool {
    !class.has(access::ABSTRACT | access::INTERFACE)
}

impl Assumption {
    /// The assumption that holds now for calls of `method` on a class, if there is one.
    pub fn find(receiver: ClassRef, method: MethodRef) -> Option<Self> {
        if receiver.is_interface() || receiver.is_array() {
            return None;
        }
        let mut pending: SmallVec<[ClassRef; 16]> = smallvec![receiver];
        let mut found: Option<Self> = None;
        for _ in 0..MAX_CLASSES {
            let Some(class) = pending.pop() else {
                return found;
            };
            match found {
                Some(assumption) if !assumption.holds_for(class) => return None,
                None if has_instances(class) => {
                    found = Some(Self {
                        receiver,
                        method,
                        target: link::select(class, method).ok()?,
                    });
                }
                _ => {}
            }
            pending.extend(class.subclasses().take(MAX_CLASSES));
        }
        None
    }

    fn holds_for(self, class: ClassRef) -> bool {
        !has_instances(class)
            || link::select(class, self.method).is_ok_and(|target| target == self.target)
    }
}

/// Calls `publish` and watches over `code`, unless one of its assumptions has already failed.
pub(super) fn commit(code: CodeRef, assumptions: &[Assumption], publish: impl FnOnce()) -> bool {
    let mut dependents = DEPENDENTS.lock();
    let hold = assumptions
        .iter()
        .all(|&made| Assumption::find(made.receiver, made.method) == Some(made));
    if hold {
        for &assumption in assumptions {
            dependents
                .entry(assumption.receiver)
                .or_default()
                .push((assumption, code));
        }
        publish();
    }
    hold
}

/// Drops the assumptions of code that is about to be freed.
pub(super) fn forget(is_freed: impl Fn(CodeRef) -> bool) {
    DEPENDENTS.lock().retain(|_, made| {
        made.retain(|&(_, code)| !is_freed(code));
        !made.is_empty()
    });
}

/// The code that `class` proves wrong, and that has not been invalidated yet.
fn broken_by(class: ClassRef) -> Vec<(Assumption, CodeRef)> {
    let (dependents, mut broken) = (DEPENDENTS.lock(), Vec::new());
    for ancestor in class.ancestry().skip(1) {
        let made = dependents.get(&ancestor).into_iter().flatten().copied();
        let made = made.chain(saved_about(ancestor));
        broken.extend(
            made.filter(|(made, code)| !made.holds_for(class) && !code.is_broken.load(Relaxed)),
        );
    }
    broken
}

/// Invalidates the code that a new class proves wrong, before the class can have an instance.
pub fn class_loaded(thread: &Thread, class: ClassRef) {
    if broken_by(class).is_empty() {
        return;
    }
    stop_the_world(thread, |threads| {
        // What was found before may have been freed since.
        for (assumption, code) in broken_by(class) {
            if !code.is_broken.swap(true, Relaxed) {
                events::invalidated(
                    code,
                    format_args!("{class} overrides {}", assumption.target),
                );
                policy::retire(code);
            }
        }
        // A frame that is in a trap needs nothing: the runtime looks at its code before it goes on.
        for frame in threads.iter().flat_map(|thread| frames::of_thread(thread)) {
            if frame.code.is_broken.load(Relaxed) && frame.site.action() == Action::Call {
                frame.entrance.divert();
            }
        }
    });
}
