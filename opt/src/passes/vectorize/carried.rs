//! The values that one trip hands to the next, other than the counter.
//!
//! Each must stay as it is, or be a reduction: `next = factor * own op terms`, where the terms do
//! not depend on it. Floating point has only minima and maxima, since its sums depend on the order.

use rustc_hash::FxHashMap;

use super::Refusable;
use super::masks::When;
use super::region::Region;
use crate::analysis::Nest;
use crate::arith::canonical;
use crate::build::Condition;
use crate::ir::{BinaryOp, Block, Graph, Op, Temp, Type, Var};

const CARRIED: &str = "a value is carried from trip to trip";
const MOST_STEPS: usize = 100;

/// What a trip adds to a reduction, if all of `when` holds.
pub(super) struct Term {
    pub value: Temp,
    pub factor: i64,
    pub when: Vec<When>,
}

pub(super) struct Carried {
    pub var: Var,
    /// The load of its phi.
    pub own: Temp,
    /// `None` if it stays as it is.
    pub op: Option<BinaryOp>,
    /// Other than 1 for a polynomial hash.
    pub factor: i64,
    pub terms: Vec<Term>,
    /// Whether the loop uses the results so far, which makes it a prefix sum.
    pub is_observed: bool,
}

struct Collector<'c, 'a> {
    graph: &'c Graph<'a>,
    nest: &'c Nest,
    region: &'c Region,
    /// For each temp, a bit for each carried value from which it is computed.
    sources: &'c FxHashMap<Temp, u64>,
    bit: u64,
    carried: Carried,
    path: Vec<When>,
    steps: usize,
}

pub(super) fn analyse(graph: &Graph, nest: &Nest, region: &Region) -> Refusable<Vec<Carried>> {
    let header = region.counted.header;
    let phis = graph[header].phis.iter();
    let phis: Vec<_> = phis
        .filter(|phi| graph.base(phi.dest) != region.counted.var)
        .collect();
    let loads = phis.iter().map(|phi| nest.versions.value(graph, phi.dest));
    let loads: Vec<Temp> = loads
        .collect::<Option<_>>()
        .filter(|_| phis.len() < 64)
        .ok_or(CARRIED)?;
    let mut sources = (0..)
        .zip(&loads)
        .map(|(bit, &load)| (load, 1 << bit))
        .collect();
    let mut observed = trace(graph, nest, region, &mut sources);
    let mut all = Vec::new();
    for (index, (phi, own)) in phis.into_iter().zip(loads).enumerate() {
        let mut collector = Collector {
            graph,
            nest,
            region,
            sources: &sources,
            bit: 1 << index,
            carried: Carried {
                var: graph.base(phi.dest),
                own,
                op: None,
                factor: 1,
                terms: Vec::new(),
                is_observed: false,
            },
            path: Vec::new(),
            steps: 0,
        };
        let factor = collector.collect_arms(header, region.arms(graph, nest, header, phi), 1)?;
        let mut carried = collector.carried;
        carried.factor = canonical(graph[own].ty, factor);
        let terms = carried.terms.iter();
        observed |= terms.fold(0, |all, term| all | sources.get(&term.value).unwrap_or(&0));
        all.push(carried);
    }
    for (index, carried) in all.iter_mut().enumerate() {
        carried.is_observed = observed >> index & 1 != 0 && carried.op.is_some();
        let is_sum = carried.op == Some(BinaryOp::Add) && graph[carried.own].ty == Type::Int;
        let is_ordered = carried.is_observed || carried.factor != 1;
        if is_ordered && !is_sum || carried.is_observed && carried.factor != 1 {
            return Err(CARRIED);
        }
    }
    Ok(all)
}

/// Fills in the sources of each temp, and returns those that reach a test or an access.
fn trace(graph: &Graph, nest: &Nest, region: &Region, sources: &mut FxHashMap<Temp, u64>) -> u64 {
    let mut observed = 0;
    for (_, temp) in region.insts(graph) {
        let inst = &graph[temp];
        let of = |temps: &[Temp]| {
            temps
                .iter()
                .fold(0, |all, temp| all | sources.get(temp).unwrap_or(&0))
        };
        let own = match (inst.op, region.choice(graph, nest, temp)) {
            (_, Some((_, arms))) => arms.iter().fold(0, |all, arm| all | of(&[arm.1])),
            (Op::Select(_), _) => {
                observed |= of(&inst.args[..2]);
                of(inst.args)
            }
            (Op::Load(_) | Op::Store { .. } | Op::Guard { .. } | Op::Branch(_), _) => {
                observed |= of(inst.args);
                of(inst.args)
            }
            _ => of(inst.args),
        };
        if own != 0 {
            sources.insert(temp, own);
        }
    }
    observed
}

impl Collector<'_, '_> {
    fn depends(&self, temp: Temp) -> bool {
        self.sources
            .get(&temp)
            .is_some_and(|bits| bits & self.bit != 0)
    }

    /// Lists the terms of `factor * value`, and returns how often that holds the carried value.
    fn collect(&mut self, value: Temp, factor: i64) -> Refusable<i64> {
        use BinaryOp::*;
        let (graph, value) = (self.graph, self.region.resolve(value));
        self.steps += 1;
        if value == self.carried.own {
            return Ok(factor);
        }
        if self.steps > MOST_STEPS {
            return Err(CARRIED);
        }
        if !self.depends(value) {
            let when = self.path.clone();
            self.carried.terms.push(Term {
                value,
                factor,
                when,
            });
            return Ok(0);
        }
        if let Some((block, arms)) = self.region.choice(graph, self.nest, value) {
            return self.collect_arms(block, arms, factor);
        }
        let (op, args) = match (graph[value].op, graph[value].args) {
            (Op::Select(cond), &[a, b, yes, no]) => {
                let holds = Condition::compare(a, cond, b);
                let arms = [
                    (When::Holds(holds), yes),
                    (When::Holds(holds.negated()), no),
                ];
                return self.collect_ways(&arms, factor);
            }
            (Op::Binary(op), args) if graph[value].ty.is_integer() || matches!(op, Min | Max) => {
                (op, args)
            }
            _ => return Err(CARRIED),
        };
        let kind = if matches!(op, Sub | Mul | Shl) {
            Add
        } else {
            op
        };
        if *self.carried.op.get_or_insert(kind) != kind {
            return Err(CARRIED);
        }
        let last_bit = 32 * graph[value].ty.slots() as i64 - 1;
        match (op, graph.constant_bits(args[1])) {
            (Mul, Some(times)) => self.collect(args[0], factor.wrapping_mul(times)),
            (Shl, Some(count)) => self.collect(args[0], factor << (count & last_bit)),
            (Add | Sub | And | Or | Xor | Min | Max, _) => {
                let second = if op == Sub {
                    factor.wrapping_neg()
                } else {
                    factor
                };
                Ok((self.collect(args[0], factor)?).wrapping_add(self.collect(args[1], second)?))
            }
            _ => Err(CARRIED),
        }
    }

    fn collect_arms(
        &mut self,
        block: Block,
        arms: Vec<(Block, Temp)>,
        factor: i64,
    ) -> Refusable<i64> {
        if arms.iter().all(|arm| arm.1 == arms[0].1) {
            return self.collect_whole(arms[0].1, factor);
        }
        let ways = arms
            .iter()
            .map(|&(pred, value)| (When::Edge(pred, block), value));
        self.collect_ways(&ways.collect::<Vec<_>>(), factor)
    }

    /// As [`Collector::collect`], for a value that must build on the carried one.
    fn collect_whole(&mut self, value: Temp, factor: i64) -> Refusable<i64> {
        let times = self.collect(value, factor)?;
        self.depends(value).then_some(times).ok_or(CARRIED)
    }

    /// Every way must hold the carried value equally often.
    fn collect_ways(&mut self, ways: &[(When, Temp)], factor: i64) -> Refusable<i64> {
        let mut agreed = None;
        for &(when, value) in ways {
            self.path.push(when);
            let times = self.collect_whole(value, factor)?;
            self.path.pop();
            if *agreed.get_or_insert(times) != times {
                return Err(CARRIED);
            }
        }
        agreed.ok_or(CARRIED)
    }
}
