//! The bets that compiled code has lost, so that they are not made again.

use std::sync::atomic::Ordering::Relaxed;

use jitra_opt::ir::Reason;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::frames::CompiledFrame;
use super::{events, policy};
use crate::memory::Condemned;
use crate::metadata::MethodRef;
use crate::options::Tier;

/// A deoptimization costs far less than a compilation, and `quick` code is soon replaced anyway.
/// It bears this many, and one more for each so many bytes of it.
const QUICK_PATIENCE: u32 = 16;
const BYTES_PER_FAILURE: u32 = 256;
/// A method in which this many branches have woken is likely to have more, each worth a compilation.
const MOST_WOKEN_BRANCHES: u32 = 8;
/// Each time that recompiling has not cured a site, this many times more failures are borne.
const BACKOFF: u32 = 8;

/// A bytecode, or with no index a whole method, and the kind of bet.
type Bet = (MethodRef, Option<u32>, Reason);

/// With each, at how many bytecodes it was lost.
static LOST: Mutex<FxHashMap<Bet, u32>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
/// How often each bet has cost a method its code.
static RECOMPILED: Mutex<FxHashMap<(MethodRef, Bet), u32>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

pub(super) fn has_failed(method: MethodRef, bci: Option<u32>, reason: Reason) -> bool {
    let lost = LOST.lock();
    lost.get(&(method, None, reason)).is_some_and(|&sites| {
        reason == Reason::ColdBranch && sites >= MOST_WOKEN_BRANCHES
            || lost.contains_key(&(method, bci, reason))
    })
}

/// Notes why `frame` must deoptimize, and retires its code if new code should do better.
pub(super) fn record(frame: &CompiledFrame, reason: Reason) {
    let (code, site) = (frame.code, frame.innermost());
    events::deoptimized(code, site, format_args!("{reason}"));
    // An exception passes through every inlined method, and any of them may have the handler.
    let concerned = if reason == Reason::Exception {
        usize::MAX
    } else {
        1
    };
    for at in frame.activations().take(concerned) {
        let mut lost = LOST.lock();
        if lost.insert((at.method, Some(at.bci), reason), 1).is_none() {
            *lost.entry((at.method, None, reason)).or_default() += 1;
        }
    }
    let mut recompiled = RECOMPILED.lock();
    let attempts = recompiled
        .entry((code.method, (site.method, Some(site.bci), reason)))
        .or_default();
    let patience = if code.tier == Tier::Quick {
        QUICK_PATIENCE + code.size / BYTES_PER_FAILURE
    } else {
        1
    };
    let borne = patience.saturating_mul(BACKOFF.saturating_pow(attempts.saturating_sub(1)));
    if code.failures.fetch_add(1, Relaxed).saturating_add(1) >= borne && policy::retire(code) {
        *attempts += 1;
    }
}

pub(super) fn forget(dead: &Condemned) {
    LOST.lock().retain(|&(method, ..), _| !dead.holds(method));
    RECOMPILED
        .lock()
        .retain(|&(method, (inlined, ..)), _| !dead.holds(method) && !dead.holds(inlined));
}
