//! Picks the hot calls of a batch, each with the context that decides its callee.

use std::hash::Hash;

use super::samples::{Sample, Unit};
use crate::metadata::{Body, ClassRef, Hint, MethodRef, Traits};
use crate::thread::stack::Activation;

/// A callee needs one in this many of a batch's samples.
const RAREST: usize = 100;
/// And one in this many of its call's.
const MOST_CALLEES: usize = 6;
/// Inlining a larger callee saves too little of its time.
const LARGEST_CALLEE: usize = 400;
/// A larger method is not inlined for the sake of the calls in it.
const LARGEST_CALLER: usize = 1200;
/// A callee that is in its own context this often is not inlined again.
const RECURSION: usize = 2;

pub(super) struct HotCall<'s> {
    /// Innermost first.
    pub chain: &'s [Activation],
    pub callee: MethodRef,
    pub receiver: Option<ClassRef>,
    pub samples: usize,
    /// The code in which the outer end of the chain runs.
    pub units: Vec<Unit>,
}

/// The samples with each key, in the order of their first.
fn groups<'s, K: Eq + Hash>(
    samples: &[&'s Sample],
    key: impl Fn(&'s Sample) -> K,
) -> Vec<Vec<&'s Sample>> {
    let (mut groups, mut places) = (Vec::new(), rustc_hash::FxHashMap::default());
    for &sample in samples {
        let place = *places.entry(key(sample)).or_insert(groups.len());
        groups.resize(groups.len().max(place + 1), Vec::new());
        groups[place].push(sample);
    }
    groups
}

fn may_inline(method: MethodRef, largest: usize) -> bool {
    method.body == Body::Bytecode
        && method.bytecode().len() <= largest
        && !method.has_hint(Hint::DontInline)
}

/// How many activations of a sample could be compiled as one.
fn reach(sample: &Sample) -> usize {
    let inlinable = sample
        .chain
        .iter()
        .take_while(|at| may_inline(at.method, LARGEST_CALLER));
    let length = sample.chain.len().min(inlinable.count() + 1);
    length - usize::from(sample.chain[length - 1].method.body != Body::Bytecode)
}

/// How much of a sample is its context. A call with several classes in the library gets them from the
/// program, so its context goes out to there.
fn context_depth(sample: &Sample) -> usize {
    let Activation { method, bci } = sample.chain[0];
    let profile = method.counters.profile.get();
    if profile.is_some_and(|profile| !profile.has_several_classes(&method, bci)) {
        return 1;
    }
    let mut reached = sample.chain[..reach(sample)].iter();
    let program = reached.position(|at| !at.method.class.is(Traits::TRUSTED));
    program.map_or(1, |index| index + 1)
}

pub(super) fn hot_calls(samples: &[Sample]) -> Vec<HotCall<'_>> {
    let least = (samples.len() / RAREST).max(2);
    let samples: Vec<_> = samples
        .iter()
        .filter(|sample| !sample.chain.is_empty())
        .collect();
    let contexts = groups(&samples, |sample| &sample.chain[..context_depth(sample)]);
    contexts
        .iter()
        .flat_map(|context| callees(context, least))
        .collect()
}

/// The callees that are worth inlining in the context that `samples` share.
fn callees<'s>(samples: &[&'s Sample], least: usize) -> Vec<HotCall<'s>> {
    let depth = context_depth(samples[0]);
    let chain = &samples[0].chain[..depth];
    let hot_call = |own: Vec<&'s Sample>| {
        let Sample {
            callee, receiver, ..
        } = *own[0];
        let is_worth = own.len() >= least.max(samples.len() / MOST_CALLEES)
            && may_inline(callee, LARGEST_CALLEE)
            && chain.iter().filter(|at| at.method == callee).count() <= RECURSION;
        let units = groups(&own, |sample| sample.units[depth - 1]).into_iter();
        let units = units
            .filter(|unit| unit.len() >= least)
            .map(|unit| unit[0].units[depth - 1]);
        is_worth.then(|| HotCall {
            chain,
            callee,
            receiver,
            samples: own.len(),

            units: units.collect(),
        })
    };
    groups(samples, |sample| (sample.callee, sample.receiver))
        .into_iter()
        .filter_map(hot_call)
        .collect()
}
