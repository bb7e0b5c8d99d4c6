//! `rangecheck`: removes the bounds checks of counted loops, and the guards that compare a linear
//! value with an invariant, as those of iterators, strings and buffers do.
//!
//! An index that is linear in the counter is in bounds on every trip if it is on the first and the
//! last. So before the loop, if it is going to run at all, guards check those two in 64 bits, and
//! that the counter cannot wrap round. The interpreter is the loop's other version: if a guard
//! fails it takes over, and the next compilation keeps that check.

use rustc_hash::FxHashMap;

use super::{guard_entry, hoisting_failed};
use crate::analysis::{CountedLoop, Linear, Nest};
use crate::build::{Builder, Condition, Replay, Rewriter};
use crate::ir::{BinaryOp, Block, Cond, Graph, Inst, Op, Position, Reason, StateId, Temp, Type};
use crate::{Action, Needs, Session, decide};

pub const RANGECHECK: Action = Action::new(
    "rangecheck",
    "Replaces the bounds checks of counted loops by guards before the loop",
    Needs::Ssa,
    run,
);

/// Larger factors could overflow 64 bits.
const LARGEST_SCALE: i32 = 1 << 20;

/// With fewer, the guards before a loop cost more than the checks inside it.
const FEWEST_ROUNDS: f32 = 0.7;

/// What a guard asks of a value. `ULt` is a bounds check.
#[derive(Clone, Copy, PartialEq)]
struct Bound {
    cond: Cond,
    limit: Temp,
}

/// Checks against one bound whose indices differ only by constants.
struct Family {
    bound: Bound,
    /// With the lowest of the constants.
    index: Linear,
    highest: i32,
    positions: [Position; 2],
}

struct Plan {
    counted: CountedLoop,
    state: StateId,
    families: Vec<Family>,
}

#[derive(Default)]
struct Predicator {
    /// By preheader.
    plans: FxHashMap<Block, Plan>,
    /// For each removed guard, the block from which it holds.
    removed: FxHashMap<Temp, Block>,
}

fn run(session: &mut Session) -> bool {
    let Some(nest) = Nest::new(session.graph) else {
        return false;
    };
    let mut predicator = Predicator::default();
    for counted in (0..nest.loops.all.len()).filter_map(|id| nest.counted(session.graph, id)) {
        predicator.plan(session, &nest, counted);
    }
    if predicator.plans.is_empty() {
        return false;
    }
    Replay::new(session.graph, session.vm).run(&mut predicator);
    true
}

impl Predicator {
    fn plan(&mut self, session: &Session, nest: &Nest, counted: CountedLoop) {
        let graph = &*session.graph;
        let Some((_, state)) = nest.preheader(graph, counted.id) else {
            return;
        };
        let Some(last) = nest.dominators.common_of(nest.latches(graph, counted.id)) else {
            return;
        };
        let may_wrap = hoisting_failed(graph, session.vm, graph.exit_position(counted.test));
        let is_brief = nest.rounds(graph, &counted) < FEWEST_ROUNDS;
        let mut families: Vec<Family> = Vec::new();
        let own = nest
            .loops
            .blocks(counted.id)
            .iter()
            .filter(|&&block| nest.loops.of(block) == Some(counted.id));
        for &block in own.filter(|&&block| nest.dominators.dominates(counted.body, block)) {
            for (temp, index, bound) in checks(graph, nest, &counted, block) {
                let position = graph[temp].position;
                let linear = nest.linear(graph, &counted, index);
                let linear = linear.filter(|linear| {
                    linear.scale != 0 && linear.scale.unsigned_abs() <= LARGEST_SCALE as u32
                });
                if linear.is_none() && bound.cond != Cond::ULt {
                    continue;
                }
                let refusal = match &linear {
                    None => "the index is not linear in the loop's counter",
                    _ if !nest.is_invariant(bound.limit, counted.id) => {
                        "the array changes in the loop"
                    }
                    _ if is_brief => "the loop seldom goes round",
                    _ if may_wrap || hoisting_failed(graph, session.vm, position) => {
                        "a check before the loop has failed"
                    }
                    _ if (index != counted.counter || bound.cond != Cond::ULt)
                        && !nest.dominators.dominates(block, last) =>
                    {
                        "not every trip makes it"
                    }
                    Some(linear) => {
                        decide!(
                            session,
                            position,
                            "check removed",
                            "bounds: the first and last trips are checked before the loop"
                        );
                        add_to_family(&mut families, bound, linear, position);
                        self.removed.insert(temp, counted.body);
                        continue;
                    }
                };
                decide!(session, position, "check kept", "bounds: {refusal}");
            }
        }
        if !families.is_empty() {
            self.plans.insert(
                counted.preheader,
                Plan {
                    counted,
                    state,
                    families,
                },
            );
        }
    }
}

/// The guards of a block that order two `Int`s, each with its value and its bound.
fn checks(
    graph: &Graph,
    nest: &Nest,
    counted: &CountedLoop,
    block: Block,
) -> impl Iterator<Item = (Temp, Temp, Bound)> {
    graph[block].body.iter().filter_map(|&temp| {
        let inst = &graph[temp];
        let Op::Guard { test, expect, .. } = inst.op else {
            return None;
        };
        let claim = Condition::new(test, inst.args, expect).as_comparison(Type::Int);
        let (value, cond, limit) = match claim.filter(|claim| graph[claim.0].ty == Type::Int)? {
            (_, Cond::Eq | Cond::Ne | Cond::ULe | Cond::UGe, _) => return None,
            claim @ (_, Cond::ULt, _) => claim,
            (a, cond, b) if cond == Cond::UGt || nest.is_invariant(a, counted.id) => {
                (b, cond.swapped(), a)
            }
            claim => claim,
        };
        Some((temp, value, Bound { cond, limit }))
    })
}

fn add_to_family(families: &mut Vec<Family>, bound: Bound, index: &Linear, position: Position) {
    const MOST_SEARCHED: usize = 32;
    let is_kin = |family: &&mut Family| {
        family.bound == bound
            && (family.index.scale, family.index.stride) == (index.scale, index.stride)
            && family.index.terms == index.terms
    };
    match families.iter_mut().rev().take(MOST_SEARCHED).find(is_kin) {
        Some(family) if index.constant < family.index.constant => {
            (family.index.constant, family.positions[0]) = (index.constant, position)
        }
        Some(family) if index.constant > family.highest => {
            (family.highest, family.positions[1]) = (index.constant, position)
        }
        Some(_) => {}
        None => families.push(Family {
            bound,
            index: index.clone(),
            highest: index.constant,
            positions: [position; 2],
        }),
    }
}

impl<'a> Rewriter<'a> for Predicator {
    fn rewrite(&mut self, replay: &mut Replay<'_, 'a>, temp: Temp, inst: Inst<'a>) -> Option<Temp> {
        match self.removed.get(&temp) {
            Some(&body) if replay.builder.is_after(body) => {
                Some(replay.builder.anchor_at_head(body))
            }
            _ => replay.keep(temp, inst),
        }
    }

    fn leave(&mut self, replay: &mut Replay<'_, 'a>, block: Block) {
        let Some(plan) = self.plans.get(&block) else {
            return;
        };
        let Replay {
            builder,
            substitution,
            ..
        } = replay;
        let resolve = |temp| substitution.resolve(temp);
        let [start, step, limit] =
            [plan.counted.start, plan.counted.step, plan.counted.limit].map(resolve);
        let counted = CountedLoop {
            start,
            step,
            limit,
            ..plan.counted
        };
        builder.position = builder.graph.exit_position(counted.test);
        let tested = builder.binary_with(BinaryOp::Add, start, counted.offset);
        let [runs, skips] = builder.branch(Condition::compare(tested, counted.cond, limit), 0.99);
        let mut ends: Vec<_> = skips.into_iter().collect();
        if let Some(runs) = runs {
            builder.block = runs;
            let mut guards = Guards {
                builder,
                state: plan.state,
            };
            guards.check_all(&counted, &plan.families, resolve);
            ends.push(builder.block);
        }
        builder.join(&ends);
        builder.stateful(Op::LoopEntry, Type::Void, &[], plan.state);
    }
}

struct Guards<'g, 'b, 'a> {
    builder: &'g mut Builder<'b, 'a>,
    state: StateId,
}

impl Guards<'_, '_, '_> {
    /// Emits a guard even if it always fails, so that the block goes on.
    fn require(&mut self, condition: Condition) {
        let condition = self.builder.simplest(condition);
        if self
            .builder
            .decide(condition)
            .is_none_or(|verdict| verdict.holds)
        {
            self.builder
                .guard(condition, Reason::Hoisted, |_| self.state);
        } else {
            let Builder {
                block, position, ..
            } = *self.builder;
            guard_entry(self.builder.graph, (block, self.state), condition, position);
        }
    }

    fn require_int(&mut self, value: Temp, rises: bool) {
        let (cond, end) = if rises {
            (Cond::Le, i32::MAX)
        } else {
            (Cond::Ge, i32::MIN)
        };
        let fits = self.builder.compare_with(value, cond, end.into());
        self.require(fits);
    }

    /// The counter on the first and the last trip, as `Long`s.
    fn extremes(&mut self, counted: &CountedLoop) -> [Temp; 2] {
        let rises = counted.rises();
        let moves_on =
            self.builder
                .compare_with(counted.step, if rises { Cond::Gt } else { Cond::Lt }, 0);
        self.require(moves_on);
        let [first, step, limit] = [counted.start, counted.step, counted.limit]
            .map(|temp| self.builder.convert(temp, Type::Long));
        let first_tested = self
            .builder
            .binary_with(BinaryOp::Add, first, counted.offset);
        self.require_int(first_tested, rises);
        let builder = &mut *self.builder;
        let mut last = builder.binary_with(BinaryOp::Add, limit, counted.slack());
        if builder
            .graph
            .constant_bits(step)
            .is_some_and(|step| step.abs() > 1)
        {
            let span = builder.binary(BinaryOp::Sub, last, first);
            let excess = builder.binary(BinaryOp::Rem, span, step);
            last = builder.binary(BinaryOp::Sub, last, excess);
        }
        let next = builder.binary(BinaryOp::Add, last, step);
        let last_tested = builder.binary_with(BinaryOp::Add, next, counted.offset);
        self.require_int(last_tested, rises);
        [first, last]
    }

    fn check_all(
        &mut self,
        counted: &CountedLoop,
        families: &[Family],
        resolve: impl Fn(Temp) -> Temp,
    ) {
        let extremes = self.extremes(counted);
        for family in families {
            let mut extremes = extremes;
            if let Some(stride) = family.index.stride.map(&resolve) {
                let is_forward = self.builder.compare_with(stride, Cond::Ge, 0);
                self.builder.position = family.positions[0];
                self.require(is_forward);
                let stride = self.builder.convert(stride, Type::Long);
                extremes =
                    extremes.map(|counter| self.builder.binary(BinaryOp::Mul, counter, stride));
            }
            let builder = &mut *self.builder;
            let (offset, length) = (
                builder.sum_of_terms(&family.index, &resolve),
                resolve(family.bound.limit),
            );
            let [offset, length] = [offset, length].map(|temp| builder.convert(temp, Type::Long));
            let grows = counted.rises() == (family.index.scale > 0);
            let [lowest, highest] = [(!grows, family.index.constant), (grows, family.highest)].map(
                |(is_last, constant)| {
                    let scaled = builder.binary_with(
                        BinaryOp::Mul,
                        extremes[usize::from(is_last)],
                        family.index.scale.into(),
                    );
                    let sum = builder.binary(BinaryOp::Add, scaled, offset);
                    builder.binary_with(BinaryOp::Add, sum, constant.into())
                },
            );
            // The end that the guard leaves open must not wrap round.
            let [least, most] = [i32::MIN, i32::MAX].map(|end| builder.graph.long(end.into()));
            let (floor, ceiling) = match family.bound.cond {
                Cond::ULt => ((Cond::Ge, builder.graph.long(0)), (Cond::Lt, length)),
                cond @ (Cond::Lt | Cond::Le) => ((Cond::Ge, least), (cond, length)),
                cond => ((cond, length), (Cond::Le, most)),
            };
            builder.position = family.positions[0];
            self.require(Condition::compare(lowest, floor.0, floor.1));
            // In this form, `i < limit` against a length is just `limit <= length`.
            let end =
                self.builder
                    .binary_with(BinaryOp::Add, highest, (ceiling.0 == Cond::Lt).into());
            self.builder.position = family.positions[1];
            self.require(Condition::compare(end, Cond::Le, ceiling.1));
        }
    }
}
