//! Picks the hot calls of a batch, each with the context that decides its callee.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::samples::{Sample, Unit};
use crate::metadata::{Body, ClassRef, Hint, MethodRef, Traits};
use crate::thread::stack::Activation;

/// A callee needs one in this many of a batch's samples.
const RAREST: usize = 100;
/// And one in this many of its call's.
const RAREST_AT_CALL: usize = 6;
/// Inlining a larger callee saves too little of its time.
const LARGEST_CALLEE: usize = 400;
/// A larger method is not inlined for the sake of the calls in it.
const LARGEST_CALLER: usize = 1200;
/// A callee that is in its own context more often than this is not inlined again.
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

/// Each key that at least `least` samples have, with those, in the order of their first.
fn groups<'s, K: Copy + Eq + Hash>(
    samples: &[&'s Sample],
    least: usize,
    key: impl Fn(&'s Sample) -> K,
) -> Vec<(K, Vec<&'s Sample>)> {
    let (mut groups, mut places) = (Vec::new(), FxHashMap::default());
    for &sample in samples {
        let key = key(sample);
        let place = *places.entry(key).or_insert(groups.len());
        if place == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[place].1.push(sample);
    }
    groups.retain(|(_, group)| group.len() >= least);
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

/// The part of a sample that decides its callee. A call with several classes in the library gets
/// them from the program, so its context goes out to there.
fn context(sample: &Sample) -> &[Activation] {
    let Activation { method, bci } = sample.chain[0];
    let profile = method.counters.profile.get();
    let is_shared = profile.is_none_or(|profile| profile.has_several_classes(&method, bci));
    let mut reached = sample.chain[..reach(sample)].iter();
    let program = reached.position(|at| !at.method.class.is(Traits::TRUSTED));
    &sample.chain[..=program.filter(|_| is_shared).unwrap_or(0)]
}

pub(super) fn hot_calls(samples: &[Sample]) -> Vec<HotCall<'_>> {
    let least = (samples.len() / RAREST).max(2);
    let samples: Vec<_> = samples.iter().collect();
    let mut calls = Vec::new();
    for (chain, all) in groups(&samples, least, context) {
        let common = least.max(all.len() / RAREST_AT_CALL);
        for ((callee, receiver), own) in
            groups(&all, common, |sample| (sample.callee, sample.receiver))
        {
            let copies = chain.iter().filter(|at| at.method == callee).count();
            if !may_inline(callee, LARGEST_CALLEE) || copies > RECURSION {
                continue;
            }
            let units = groups(&own, least, |sample| sample.units[chain.len() - 1]);
            calls.push(HotCall {
                chain,
                callee,
                receiver,
                samples: own.len(),
                units: units.into_iter().map(|(unit, _)| unit).collect(),
            });
        }
    }
    calls
}
