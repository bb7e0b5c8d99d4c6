//! What the loop passes ask of a graph in SSA: invariance, preheaders and induction variables.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Dominators, LoopId, Loops, Order, Versions, homes};
use crate::build::Condition;
use crate::ir::{BinaryOp, Block, Cond, Graph, Op, StateId, Table, Temp, Type, Var};

pub struct Nest {
    pub loops: Loops,
    pub dominators: Dominators,
    pub versions: Versions,
    pub homes: Table<Temp, Option<Block>>,
}

/// A loop that goes on while `counter + offset` is `cond` to `limit`, and adds `step` each time.
#[derive(Clone, Copy, Debug)]
pub struct CountedLoop {
    pub id: LoopId,
    pub header: Block,
    pub preheader: Block,
    /// The load of the counter's phi, an `Int`.
    pub counter: Temp,
    pub var: Var,
    pub start: Temp,
    /// Invariant. A constant has the sign that `cond` implies.
    pub step: Temp,
    /// Zero, or of the step's sign.
    pub offset: i64,
    /// `Lt`, `Le`, `Gt` or `Ge`.
    pub cond: Cond,
    /// Invariant.
    pub limit: Temp,
    /// The block that ends in the test, which every trip passes.
    pub test: Block,
    /// Where the loop goes on after the test. Nothing else leads there.
    pub body: Block,
}

impl CountedLoop {
    pub fn rises(&self) -> bool {
        matches!(self.cond, Cond::Lt | Cond::Le)
    }

    /// What to add to the limit to get the last value of the counter that can pass the test.
    pub fn slack(&self) -> i64 {
        i64::from(self.cond == Cond::Gt) - i64::from(self.cond == Cond::Lt) - self.offset
    }

    /// Which of the test's two edges leads to the body.
    pub fn staying_way(&self, graph: &Graph) -> usize {
        usize::from(graph[self.test].succs[0].to != self.body)
    }

    /// The expected number of tests for each entry.
    pub fn trips(&self, graph: &Graph) -> f32 {
        let stays = graph[self.test].succs[self.staying_way(graph)].probability;
        1.0 / (1.0 - stays).max(1e-6)
    }

    /// For a loop that is left with only what another has not done.
    pub fn set_staying_probability(&self, graph: &mut Graph, stays: f32) {
        for edge in &mut graph[self.test].succs {
            edge.probability = if edge.to == self.body {
                stays
            } else {
                1.0 - stays
            };
        }
    }
}

/// `scale * counter + constant` plus multiples of invariant temps, in wrapping `Int` arithmetic.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Linear {
    pub scale: i32,
    /// An invariant by which the counter is multiplied instead. The scale is then 1.
    pub stride: Option<Temp>,
    pub constant: i32,
    /// Sorted.
    pub terms: SmallVec<[(Temp, i32); 2]>,
}

impl Nest {
    /// `None` if the graph has no loop.
    pub fn new(graph: &Graph) -> Option<Self> {
        if !graph.may_have_cycle() {
            return None;
        }
        let order = Order::new(graph);
        let loops = Some(Loops::new(graph, &order)).filter(|loops| !loops.all.is_empty())?;
        Some(Nest {
            loops,
            dominators: Dominators::new(graph, &order),
            versions: Versions::new(graph),
            homes: homes(graph),
        })
    }

    pub fn is_invariant(&self, temp: Temp, id: LoopId) -> bool {
        !self
            .homes
            .get(temp)
            .copied()
            .flatten()
            .is_some_and(|home| self.loops.contains(id, home))
    }

    /// The loops with no loop inside.
    pub fn innermost(&self) -> impl Iterator<Item = LoopId> {
        (0..self.loops.all.len())
            .rev()
            .filter(|&id| self.loops.all[id].is_innermost)
    }

    /// The instructions of a loop that will cost something.
    pub fn work(&self, graph: &Graph, id: LoopId) -> impl Iterator<Item = Temp> {
        let insts = self
            .loops
            .blocks(id)
            .iter()
            .flat_map(|&block| graph.block_insts(block));
        insts.filter(|&temp| {
            !matches!(
                graph[temp].op,
                Op::LdVar(_) | Op::StVar(_) | Op::Anchor | Op::Cast { .. } | Op::Jump
            )
        })
    }

    /// How often a loop is expected to go round for each entry. Unlike [`CountedLoop::trips`], that
    /// takes an innermost loop's other exits into account.
    pub fn rounds(&self, graph: &Graph, counted: &CountedLoop) -> f32 {
        if !self.loops.all[counted.id].is_innermost {
            return counted.trips(graph) - 1.0;
        }
        let mut shares = FxHashMap::from_iter([(counted.header, 1.0)]);
        let mut leaving = 0.0_f32;
        for block in self.loops.blocks(counted.id) {
            let share = shares.get(block).copied().unwrap_or(0.0);
            for edge in &graph[*block].succs {
                match self.loops.contains(counted.id, edge.to) {
                    true => *shares.entry(edge.to).or_default() += share * edge.probability,
                    false => leaving += share * edge.probability,
                }
            }
        }
        1.0 / leaving.max(1e-6) - 1.0
    }

    pub fn latches(&self, graph: &Graph, id: LoopId) -> impl Iterator<Item = Block> {
        let preds = graph[self.loops.all[id].header].preds.iter().copied();
        preds.filter(move |&pred| self.loops.contains(id, pred))
    }

    /// The one block that enters a loop, and the state to which a guard at its end deoptimizes.
    /// The loops that finish an unrolled or vectorized loop's work have none.
    pub fn preheader(&self, graph: &Graph, id: LoopId) -> Option<(Block, StateId)> {
        let mut entries = graph[self.loops.all[id].header]
            .preds
            .iter()
            .filter(|&&pred| !self.loops.contains(id, pred));
        let &block = entries
            .next()
            .filter(|&&block| graph[block].succs.len() == 1 && entries.next().is_none())?;
        let mut tail = graph[block]
            .body
            .iter()
            .rev()
            .map(|&temp| &graph[temp])
            .take_while(|inst| inst.op.is_repeatable());
        Some((block, tail.find(|inst| inst.op == Op::LoopEntry)?.state?))
    }

    pub fn counted(&self, graph: &Graph, id: LoopId) -> Option<CountedLoop> {
        let (header, (preheader, _)) = (self.loops.all[id].header, self.preheader(graph, id)?);
        let last = self.dominators.common_of(self.latches(graph, id))?;
        let spine = std::iter::successors(Some(last), |&block| {
            self.dominators.parent(block).filter(|_| block != header)
        });
        let tests = spine.filter(|&block| self.loops.of(block) == Some(id));
        tests
            .filter_map(|test| self.counted_by(graph, id, preheader, test))
            .last()
    }

    fn counted_by(
        &self,
        graph: &Graph,
        id: LoopId,
        preheader: Block,
        test: Block,
    ) -> Option<CountedLoop> {
        let (header, exit) = (self.loops.all[id].header, &graph[graph[test].exit]);
        let Op::Branch(kind) = exit.op else {
            return None;
        };
        let stays = [0, 1].map(|way| self.loops.contains(id, graph[test].succs[way].to));
        let body = graph[test].succs[usize::from(stays[1])].to;
        if stays[0] == stays[1]
            || graph[body].preds.len() != 1
            || graph[exit.args[0]].ty != Type::Int
        {
            return None;
        }
        let (tested, cond, limit) =
            match Condition::new(kind, exit.args, stays[0]).as_comparison(Type::Int)? {
                (left, cond, right) if self.is_invariant(right, id) => (left, cond, right),
                (left, cond, right) if self.is_invariant(left, id) => (right, cond.swapped(), left),
                _ => return None,
            };
        let (counter, offset) = match (graph[tested].op, graph[tested].args) {
            (Op::Binary(BinaryOp::Add), &[counter, offset]) => {
                (counter, graph.constant_bits(offset)?)
            }
            _ => (tested, 0),
        };
        let (_, phi) = self
            .versions
            .phi(graph, counter)
            .filter(|&(home, _)| home == header)?;
        let (mut start, mut step) = (None, None);
        for (&pred, &input) in graph[header].preds.iter().zip(&phi.inputs) {
            let value = self.versions.value(graph, input)?;
            if pred == preheader {
                start = Some(value);
                continue;
            }
            let added = match (graph[value].op, graph[value].args) {
                (Op::Binary(BinaryOp::Add), &[a, b]) if a == counter => b,
                (Op::Binary(BinaryOp::Add), &[a, b]) if b == counter => a,
                _ => return None,
            };
            if *step.get_or_insert(added) != added || !self.is_invariant(added, id) {
                return None;
            }
        }
        let sign = match cond {
            Cond::Lt | Cond::Le => 1,
            Cond::Gt | Cond::Ge => -1,
            _ => return None,
        };
        let (start, step, var) = (start?, step?, graph.base(phi.dest));
        let is_sound =
            offset * sign >= 0 && graph.constant_bits(step).is_none_or(|step| step * sign > 0);
        is_sound.then_some(CountedLoop {
            id,
            header,
            preheader,
            counter,
            var,
            start,
            step,
            offset,
            cond,
            limit,
            test,
            body,
        })
    }

    /// An `Int` as a linear function of a loop's counter.
    pub fn linear(&self, graph: &Graph, counted: &CountedLoop, temp: Temp) -> Option<Linear> {
        const MOST_STEPS: usize = 24;
        let (mut linear, mut mentions) = (Linear::default(), 0);
        let mut pending: SmallVec<[(Temp, i32); 8]> = SmallVec::from_slice(&[(temp, 1)]);
        for _ in 0..MOST_STEPS {
            let Some((temp, factor)) = pending.pop() else {
                linear.terms.sort_unstable();
                return Some(linear).filter(|linear| {
                    linear.stride.is_none() || linear.scale == 1 && mentions == 1
                });
            };
            let inst = Some(&graph[temp]).filter(|inst| inst.ty == Type::Int)?;
            let constant = || graph.constant_bits(inst.args[1]).map(|bits| bits as i32);
            match inst.op {
                _ if temp == counted.counter => {
                    (linear.scale, mentions) = (linear.scale.wrapping_add(factor), mentions + 1)
                }
                Op::Const(bits) => {
                    linear.constant = linear
                        .constant
                        .wrapping_add(factor.wrapping_mul(bits as i32))
                }
                _ if self.is_invariant(temp, counted.id) => linear.terms.push((temp, factor)),
                Op::Binary(BinaryOp::Add) => {
                    pending.extend([(inst.args[0], factor), (inst.args[1], factor)])
                }
                Op::Binary(BinaryOp::Sub) => pending.extend([
                    (inst.args[0], factor),
                    (inst.args[1], factor.wrapping_neg()),
                ]),
                Op::Binary(BinaryOp::Mul) if constant().is_none() => {
                    let side = inst.args.iter().position(|&arg| arg == counted.counter)?;
                    linear.stride = Some(
                        Some(inst.args[1 - side])
                            .filter(|&stride| self.is_invariant(stride, counted.id))?,
                    );
                    pending.push((counted.counter, factor));
                }
                Op::Binary(BinaryOp::Mul) => {
                    pending.push((inst.args[0], factor.wrapping_mul(constant()?)))
                }
                Op::Binary(BinaryOp::Shl) => {
                    pending.push((inst.args[0], factor.wrapping_shl(constant()? as u32)))
                }
                _ => return None,
            }
        }
        None
    }
}
