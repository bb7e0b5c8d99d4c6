//! The compiler's part in unloading classes.
//!
//! Code keeps nothing loaded unless a frame is in it. It may have inlined a class that is now
//! unused, or folded one of its objects, and then it goes too.

use rustc_hash::FxHashSet;

use super::cache::CodeRef;
use super::{contexts, failures, policy, queue, sweep};
use crate::heap::upcalls::ResumeCode;
use crate::memory::{Condemned, Realm};
use crate::metadata::Root;
use crate::object::Object;
use crate::thread::Thread;

/// Code that may have to go, with the objects that were taken out of its cells.
struct Candidate {
    code: CodeRef,
    realms: Box<[Realm]>,
    constants: Vec<(Root, Option<Object>)>,
}

/// Before marking: `reach` gets the realms that running code needs, and other code lets go of its objects.
pub fn suspend(threads: &[&Thread], reach: &mut dyn FnMut(Realm)) -> ResumeCode {
    let (running, mut candidates) = (sweep::running(threads), Vec::new());
    let take = |&root: &Root| {
        let object = root.slot().load();
        root.set(None);
        (root, object)
    };
    sweep::for_each_holder(|code, holdings| {
        if running.contains(&code) {
            holdings.realms.iter().copied().for_each(&mut *reach);
        } else if !holdings.realms.is_empty() {
            candidates.push(Candidate {
                code,
                realms: holdings.realms.clone(),
                constants: holdings.roots.iter().map(take).collect(),
            });
        }
    });
    Box::new(|dead, is_reached| resume(candidates, dead, is_reached))
}

/// After marking: frees the code that needs what was not reached, and restores the rest.
fn resume(candidates: Vec<Candidate>, dead: &Condemned, is_reached: &dyn Fn(Object) -> bool) {
    let mut doomed = FxHashSet::default();
    for Candidate {
        code,
        realms,
        constants,
    } in candidates
    {
        let mut objects = constants.iter().filter_map(|&(_, object)| object);
        if realms.iter().any(|&realm| dead.includes(realm)) || !objects.all(is_reached) {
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
    contexts::forget(dead);
}
