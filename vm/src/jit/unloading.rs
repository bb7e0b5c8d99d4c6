//! The compiler's part in unloading classes.
//!
//! Code keeps nothing loaded unless a frame is in it. It may have inlined a class that is now
//! unused, or folded one of its objects, and then it goes too.

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use rustc_hash::FxHashSet;

use super::cache::CodeRef;
use super::{failures, policy, queue, sweep};
use crate::heap::{Object, Root};
use crate::memory::{Condemned, Realm};
use crate::thread::Thread;

static COMPILING: RwLock<()> = RwLock::new(());

/// To be held from before a task leaves the queue until its code is installed.
pub(super) fn compiling() -> RwLockReadGuard<'static, ()> {
    COMPILING.read()
}

/// While this lasts, no compilation is under way.
pub struct Pause {
    _lock: RwLockWriteGuard<'static, ()>,
}

impl Pause {
    /// The thread must be safe.
    pub fn wait() -> Self {
        Self {
            _lock: COMPILING.write(),
        }
    }

    pub fn if_idle() -> Option<Self> {
        COMPILING.try_write().map(|_lock| Self { _lock })
    }
}

/// Code that may have to go, with the objects that were taken out of its cells.
pub struct Suspended(Vec<Candidate>);

struct Candidate {
    code: CodeRef,
    realms: Box<[Realm]>,
    constants: Vec<(Root, Option<Object>)>,
}

/// Before marking: `reach` gets the realms that running code needs, and other code lets go of its objects.
pub fn suspend(threads: &[&Thread], mut reach: impl FnMut(Realm)) -> Suspended {
    let (running, mut candidates) = (sweep::running(threads), Vec::new());
    let take = |&root: &Root| {
        let object = root.slot().load();
        root.set(None);
        (root, object)
    };
    sweep::for_each_holder(|code, holdings| {
        if running.contains(&code) {
            holdings.realms.iter().copied().for_each(&mut reach);
        } else if !holdings.realms.is_empty() {
            candidates.push(Candidate {
                code,
                realms: holdings.realms.clone(),
                constants: holdings.roots.iter().map(take).collect(),
            });
        }
    });
    Suspended(candidates)
}

impl Suspended {
    /// After marking: frees the code that needs what was not reached, and restores the rest.
    pub fn resume(self, dead: &Condemned, is_reached: impl Fn(Object) -> bool) {
        let mut doomed = FxHashSet::default();
        for Candidate {
            code,
            realms,
            constants,
        } in self.0
        {
            let mut objects = constants.iter().filter_map(|&(_, object)| object);
            if realms.iter().any(|&realm| dead.includes(realm)) || !objects.all(&is_reached) {
                policy::retire(code);
                doomed.insert(code);
            } else {
                constants
                    .into_iter()
                    .for_each(|(root, object)| root.slot().store(object));
            }
        }
        sweep::free(&doomed);
        queue::forget(dead);
        policy::forget(dead);
        failures::forget(dead);
    }
}
