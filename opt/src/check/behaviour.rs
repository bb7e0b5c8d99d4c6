//! What a graph does on a few made-up inputs, and whether two graphs differ in that.
//!
//! An action may remove calls, by inlining them, and may deoptimize sooner, by hoisting a guard. A
//! comparison ends without a verdict at the first such point.

use std::fmt;

use rustc_hash::FxHashSet;

use super::evaluate::evaluate;
use crate::ir::{Graph, Op};
use crate::vm::{MethodId, Vm};

const RUNS: u64 = 12;

type Site = Vec<(MethodId, u32)>;

/// Something that the rest of the program can see.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Event {
    pub what: String,
    /// The inline chain of a call.
    pub site: Site,
    pub values: Vec<i64>,
    /// A digest of the stores so far.
    pub memory: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Ending {
    Left(Event),
    Deoptimized,
    /// It did something that a check should have prevented.
    Fault(&'static str),
    Abandoned,
}

pub(super) struct Run {
    pub events: Vec<Event>,
    pub ending: Ending,
}

/// What a graph does on a fixed set of inputs.
pub struct Behaviour {
    runs: Vec<Run>,
    calls: FxHashSet<Site>,
    scopes: usize,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {:?}", self.what, self.values)?;
        if let Some((_, bci)) = self.site.first() {
            write!(f, " at bytecode {bci}")?;
        }
        if self.memory != 0 {
            write!(f, " after stores that sum to {:08x}", self.memory as u32)
        } else {
            Ok(())
        }
    }
}

impl Run {
    /// Its event number `index`, counting how it leaves as the last.
    fn event(&self, index: usize) -> Option<&Event> {
        match &self.ending {
            Ending::Left(last) if index == self.events.len() => Some(last),
            _ => self.events.get(index),
        }
    }
}

impl Behaviour {
    /// Evaluates a graph, which must be valid.
    pub fn of(graph: &Graph, vm: &dyn Vm) -> Self {
        let insts = graph.block_ids().flat_map(|block| graph.block_insts(block));
        let calls = insts.filter(|&temp| matches!(graph[temp].op, Op::Call { .. }));
        Behaviour {
            runs: (0..RUNS).map(|seed| evaluate(graph, vm, seed)).collect(),
            calls: calls
                .map(|call| graph.inline_chain(graph[call].position).collect())
                .collect(),
            scopes: graph.scopes.len(),
        }
    }

    /// How many runs went on to a return or a throw.
    pub fn completed_runs(&self) -> usize {
        self.runs
            .iter()
            .filter(|run| matches!(run.ending, Ending::Left(_)))
            .count()
    }

    /// The first way in which `after` does something else.
    pub fn difference(&self, after: &Behaviour) -> Option<String> {
        let mut runs = self.runs.iter().zip(&after.runs).enumerate();
        runs.find_map(|(input, (old, new))| {
            self.compare(old, new, after)
                .map(|difference| format!("on input {input}, {difference}"))
        })
    }

    fn compare(&self, old: &Run, new: &Run, after: &Behaviour) -> Option<String> {
        for index in 0.. {
            let was = old.event(index);
            let is_replaced =
                |was: &Event| !after.calls.contains(&was.site) || after.scopes > self.scopes;
            if was.is_some_and(|was| !was.site.is_empty() && is_replaced(was)) {
                break;
            }
            return match (was, new.event(index), &old.ending, &new.ending) {
                (Some(was), Some(is), ..) if was == is => continue,
                (Some(was), Some(is), ..) => Some(format!("`{was}` became `{is}`")),
                (None, Some(is), Ending::Deoptimized, _) => {
                    Some(format!("a deoptimization became `{is}`"))
                }
                (Some(_), None, _, Ending::Fault(fault))
                | (None, None, Ending::Deoptimized, Ending::Fault(fault)) => {
                    Some(format!("now {fault}"))
                }
                _ => None,
            };
        }
        None
    }
}
