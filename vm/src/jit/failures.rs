//! The bets that compiled code has lost, so that they are not made again.

use std::sync::atomic::Ordering::Relaxed;

use jitra_opt::ir::Reason;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::frames::CompiledFrame;
use super::{Tier, events, policy};
use crate::memory::Condemned;
use crate::metadata::MethodRef;

/// A deoptimization costs far less than a compilation, and `quick` code is soon replaced anyway.
const QUICK_PATIENCE: u32 = 16;
/// Each time that recompiling has not cured a site, this many times more failures are borne.
const BACKOFF: u32 = 8;

/// A bytecode, or with no index a whole method, and the kind of bet.
type Bet = (MethodRef, Option<u32>, Reason);

static LOST: Mutex<FxHashSet<Bet>> = Mutex::new(FxHashSet::with_hasher(FxBuildHasher));
/// How often each bet has cost a method its code.
static RECOMPILED: Mutex<FxHashMap<(MethodRef, Bet), u32>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

pub(super) fn has_failed(method: MethodRef, bci: Option<u32>, reason: Reason) -> bool {
    LOST.lock().contains(&(method, bci, reason))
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
        LOST.lock()
            .extend([(at.method, Some(at.bci), reason), (at.method, None, reason)]);
    }
    let mut recompiled = RECOMPILED.lock();
    let attempts = recompiled
        .entry((code.method, (site.method, Some(site.bci), reason)))
        .or_default();
    let patience = if code.tier == Tier::Quick {
        QUICK_PATIENCE
    } else {
        1
    };
    let borne = patience.saturating_mul(BACKOFF.saturating_pow(attempts.saturating_sub(1)));
    if code.failures.fetch_add(1, Relaxed).saturating_add(1) >= borne && policy::retire(code) {
        *attempts += 1;
    }
}

pub(super) fn forget(dead: &Condemned) {
    LOST.lock().retain(|&(method, ..)| !dead.holds(method));
    RECOMPILED
        .lock()
        .retain(|&(method, (inlined, ..)), _| !dead.holds(method) && !dead.holds(inlined));
}
