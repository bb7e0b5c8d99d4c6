//! What compiled code assumes about the class hierarchy, and its invalidation when that changes.

use std::sync::atomic::Ordering::Relaxed;

use jitra_bytecode::access;
use jitra_codegen::tables::Action;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::cache::CodeRef;
use super::frames::Run;
use super::{events, policy};
use crate::link;
use crate::memory::{METADATA, MetaCell, saved};
use crate::metadata::{ClassRef, MethodRef};
use crate::thread::stack::{self, Segment};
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

/// Invalidates the code that a new class proves wrong, before the class can have an instance.
pub fn class_loaded(thread: &Thread, class: ClassRef) {
    let mut broken = Vec::new();
    let mut dependents = DEPENDENTS.lock();
    for ancestor in class.ancestry().skip(1) {
        broken.extend(saved_about(ancestor).filter(|(made, _)| !made.holds_for(class)));
        if let Some(made) = dependents.get_mut(&ancestor) {
            broken.extend(made.extract_if(.., |(assumption, _)| !assumption.holds_for(class)));
        }
    }
    drop(dependents);
    broken.retain(|(_, code)| !code.is_broken.load(Relaxed));
    if broken.is_empty() {
        return;
    }
    stop_the_world(thread, |threads| {
        for &(assumption, code) in &broken {
            if !code.is_broken.swap(true, Relaxed) {
                events::invalidated(
                    code,
                    format_args!("{class} overrides {}", assumption.target),
                );
                policy::retire(code);
            }
        }
        threads
            .iter()
            .for_each(|thread| divert_broken_frames(thread));
    });
}

/// A frame that is in a trap needs nothing: the runtime looks at its code before it goes on.
fn divert_broken_frames(thread: &Thread) {
    for segment in stack::segments(thread) {
        let Segment::Compiled(anchor) = segment else {
            continue;
        };
        for frame in Run::of(anchor).frames() {
            if frame.code.is_broken.load(Relaxed) && frame.site.action() == Action::Call {
                frame.entrance.divert();
            }
        }
    }
}
