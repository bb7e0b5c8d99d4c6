//! The contexts that samples have found hot, as the inliner looks them up.

use parking_lot::RwLock;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::choice::HotCall;
use crate::memory::Condemned;
use crate::metadata::{ClassRef, MethodRef};
use crate::thread::stack::Activation;

/// No call gets tests for more.
const MOST_CALLEES: usize = 4;

/// By the first activation of their chains. Never held across a safepoint.
static CONTEXTS: RwLock<FxHashMap<Activation, Vec<Context>>> =
    RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

#[derive(Clone)]
pub(in crate::jit) struct Context {
    /// A call and those around it, innermost first.
    pub chain: Box<[Activation]>,
    /// The commonest first.
    pub callees: Vec<Callee>,
}

#[derive(Clone, Copy)]
pub(in crate::jit) struct Callee {
    pub method: MethodRef,
    /// It is not known of a method that was only seen on the stack.
    pub receiver: Option<ClassRef>,
    samples: usize,
    /// The batch that first showed it.
    batch: u32,
}

impl Context {
    pub fn share(&self, callee: &Callee) -> f32 {
        // Rare callees are not listed.
        const LISTED: f32 = 0.98;
        let all: usize = self.callees.iter().map(|callee| callee.samples).sum();
        callee.samples as f32 / all as f32 * LISTED
    }

    /// Returns the batch that first showed the callee.
    fn add(&mut self, new: Callee) -> u32 {
        let is_same = |known: &&mut Callee| {
            known.method == new.method
                && known.receiver.zip(new.receiver).is_none_or(|(a, b)| a == b)
        };
        let is_full = self.callees.len() == MOST_CALLEES;
        match self.callees.iter_mut().find(is_same) {
            Some(known) => {
                known.receiver = known.receiver.or(new.receiver);
                known.batch
            }
            None if is_full => 0,
            None => {
                let place = self
                    .callees
                    .partition_point(|known| known.samples >= new.samples);
                self.callees.insert(place, new);
                new.batch
            }
        }
    }
}

/// Notes a call, and each call that leads to it. Returns the batch since which all were known.
pub(super) fn add(call: &HotCall, batch: u32) -> u32 {
    let (mut contexts, mut known_since) = (CONTEXTS.write(), 0);
    let mut callee = Callee {
        method: call.callee,
        receiver: call.receiver,
        samples: call.samples,
        batch,
    };
    for (start, &site) in call.chain.iter().enumerate() {
        let (chain, known) = (&call.chain[start..], contexts.entry(site).or_default());
        let context = match known.iter().position(|known| *known.chain == *chain) {
            Some(index) => &mut known[index],
            None => known.push_mut(Context {
                chain: chain.into(),
                callees: Vec::new(),
            }),
        };

        known_since = known_since.max(context.add(callee));
        (callee.method, callee.receiver) = (site.method, None);
    }
    known_since
}

/// The longest context with which a chain of calls starts.
pub(in crate::jit) fn find(mut chain: impl Iterator<Item = Activation>) -> Option<Context> {
    let (contexts, site) = (CONTEXTS.read(), chain.next()?);
    let known = contexts.get(&site)?.iter();
    let chain: Vec<_> = std::iter::once(site).chain(chain).collect();
    let fitting = known.filter(|context| chain.starts_with(&context.chain));
    fitting.max_by_key(|context| context.chain.len()).cloned()
}

pub(super) fn forget(dead: &Condemned) {
    let is_dead = |callee: &Callee| {
        dead.holds(callee.method) || callee.receiver.is_some_and(|class| dead.holds(class))
    };
    CONTEXTS.write().retain(|_, known| {
        known.retain(|context| {
            !context.chain.iter().any(|at| dead.holds(at.method))
                && !context.callees.iter().any(is_dead)
        });
        !known.is_empty()
    });
}
