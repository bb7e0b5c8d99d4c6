//! Replaying a graph: every reachable instruction is emitted again through the builder, in reverse
//! postorder. Alone, that is `simplify`. Other passes ride on it as a [`Rewriter`], so what they
//! expose is folded in the same sweep.

use super::{Builder, Condition, Range};
use crate::analysis::{Loops, Order, Versions};
use crate::decide;
use crate::ir::{
    BinaryOp, Block, Cond, Form, Graph, Id, Inst, Op, StateId, Substitution, SwitchId, Table, Temp,
    Var,
};
use crate::vm::Vm;

/// What a pass adds to a replay.
pub trait Rewriter<'a> {
    /// Called as the builder enters one of the graph's blocks.
    fn enter(&mut self, _replay: &mut Replay<'_, 'a>, _block: Block) {}

    /// Called for each instruction of a body, whose operands and state are up to date. Returns its
    /// value, or `None` after ending the block.
    fn rewrite(&mut self, replay: &mut Replay<'_, 'a>, temp: Temp, inst: Inst<'a>) -> Option<Temp> {
        replay.keep(temp, inst)
    }

    /// Called before the exit of `block`, with the builder at its end.
    fn leave(&mut self, _replay: &mut Replay<'_, 'a>, _block: Block) {}
}

impl Rewriter<'_> for () {}

pub struct Replay<'b, 'a> {
    pub builder: Builder<'b, 'a>,
    pub order: Order,
    /// The loops as they were at the start.
    pub loops: Loops,
    pub versions: Versions,
    pub substitution: Substitution,
    pub changed: bool,
    /// While the last instruction before a `try` is rewritten, its landing block. A rewriter that
    /// takes it must give it another predecessor, or none.
    pub landing: Option<Block>,
    /// The first two successors of the block being replayed.
    ways: [Block; 2],
    /// The temp that holds each version.
    values: Table<Var, Option<Temp>>,
    updated_states: Table<StateId, bool>,
    /// Instructions with lower ids were there at the start.
    first_load: Temp,
}

impl<'b, 'a> Replay<'b, 'a> {
    pub fn new(graph: &'b mut Graph<'a>, vm: &'b dyn Vm) -> Self {
        let order = Order::new(graph);
        let loops = Loops::new(graph, &order);
        let first_load = graph.insts.next_id();
        let versions = Versions::with_loads(graph);
        Replay {
            order,
            loops,
            versions,
            substitution: Substitution::default(),
            changed: false,
            landing: None,
            ways: [graph.entry(); 2],
            values: graph.vars.side(None),
            updated_states: graph.states.side(false),
            first_load,
            builder: Builder::new(graph, vm),
        }
    }

    /// Replays the graph, removes the blocks that became unreachable, and says what changed.
    pub fn run(mut self, rewriter: &mut impl Rewriter<'a>) -> bool {
        let size =
            self.builder.graph.size() - (self.builder.graph.insts.len() - self.first_load.index());
        for index in 0..self.order.blocks.len() {
            let block = self.order.blocks[index];
            if self.enter(block) {
                self.replay_block(block, rewriter);
            }
        }
        let graph = self.builder.graph;
        graph.remove_unreachable();
        let is_spare = |temp, inst: &Inst| {
            temp >= self.first_load && matches!(inst.op, Op::LdVar(_) | Op::Anchor)
        };
        if graph
            .insts
            .iter()
            .rev()
            .take_while(|&(temp, _)| temp >= self.first_load)
            .any(|(temp, inst)| is_spare(temp, inst))
        {
            graph.remove_unused(is_spare);
        }
        self.changed || graph.size() != size
    }

    /// Moves to a block, unless nothing leads to it any more.
    fn enter(&mut self, block: Block) -> bool {
        let Builder { graph, tree, .. } = &mut self.builder;
        let preds = &graph[block].preds;
        let has_side_door = !self.loops.is_reducible
            && self.loops.headed_by(block).is_none()
            && preds
                .iter()
                .any(|&pred| self.order.is_retreating(pred, block));
        if block != graph.entry() {
            let parent = match tree.common_of(preds.iter().copied()) {
                _ if has_side_door => graph.entry(),
                Some(parent) => parent,
                None => return false,
            };
            tree.add(block, Some(parent));
        }
        self.builder.block = block;
        if let &[pred] = &self.builder.graph[block].preds[..]
            && !has_side_door
        {
            self.learn_edge(pred, block);
        }
        true
    }

    fn learn_edge(&mut self, from: Block, to: Block) {
        let graph = &self.builder.graph;
        let exit = graph[graph[from].exit];
        if let Op::Branch(test) = exit.op {
            let condition = Condition::new(test, exit.args, graph[from].succs[0].to == to);
            self.builder.learn_in(to, condition);
        }
    }

    fn replay_block(&mut self, block: Block, rewriter: &mut impl Rewriter<'a>) {
        let data = &mut self.builder.graph[block];
        let capacity = data.body.len();
        let body = std::mem::replace(&mut data.body, Vec::with_capacity(capacity));
        let (exit_id, landing) = (data.exit, data.succs.get(1).map(|edge| edge.to));
        let mut exit = self.builder.graph[exit_id];
        // Rewriters may end blocks and start new ones, so the edges are set aside.
        let mut edges = std::mem::take(&mut self.builder.graph[block].succs);
        self.ways = [0, 1].map(|way| edges.get(way).map_or(block, |edge| edge.to));
        rewriter.enter(self, block);
        let mut is_open = true;
        for (index, &temp) in body.iter().enumerate() {
            let landing = landing.filter(|_| exit.op == Op::Try && index + 1 == body.len());
            self.landing = landing;
            let inst = self.updated(self.builder.graph[temp]);
            let value = rewriter.rewrite(self, temp, inst);
            if self.landing != landing {
                edges.truncate(1);
                (edges[0].probability, exit.op) = (1.0, Op::Jump);
            }
            let Some(value) = value else {
                is_open = false;
                break;
            };
            self.changed |= value != temp && temp < self.first_load;
            self.substitution.insert(temp, value);
        }
        if is_open {
            rewriter.leave(self, block);
        }

        let last = self.builder.block;
        let graph = &mut *self.builder.graph;
        for edge in edges.iter().filter(|_| last != block || !is_open) {
            match is_open {
                true => graph.rename_pred(edge.to, block, last),
                false => graph.remove_pred(block, edge.to),
            }
        }
        self.changed |= !is_open;
        if is_open {
            graph[last].succs = edges;
            let exit = self.updated(exit);
            self.builder.graph.set_exit(last, exit);
            self.fold_exit(last, exit);
        }
    }

    fn updated(&mut self, inst: Inst<'a>) -> Inst<'a> {
        self.builder.position = inst.position;
        self.substitution
            .state(self.builder.graph, inst.state, &mut self.updated_states);
        self.substitution.operands(self.builder.graph, inst)
    }

    /// Emits an instruction as it is, but for folding. Returns `None` after ending the block.
    pub fn keep(&mut self, temp: Temp, inst: Inst<'a>) -> Option<Temp> {
        let value = match inst.op {
            Op::Guard {
                test,
                expect,
                reason,
            } => {
                let state = inst.state.expect("a guard has a state");
                let condition = Condition::new(test, inst.args, expect);
                let proof = self
                    .builder
                    .guard_as(Some(temp), condition, reason, |_| state)?;
                if proof != temp {
                    decide!(
                        self.builder,
                        inst.position,
                        "check removed",
                        "{reason}: it is known to pass"
                    );
                }
                proof
            }
            Op::LdVar(var) if self.builder.graph.form == Form::Ssa => self.load(temp, var, inst),
            Op::StVar(var) => {
                *self.values.entry(var) = Some(inst.args[0]);
                self.builder.place(Some(temp), inst)
            }
            _ => self.builder.emit_as(Some(temp), inst),
        };
        let now = &self.builder.graph[temp];
        self.changed |= value == temp && (now.op != inst.op || now.args != inst.args);
        Some(value)
    }

    fn load(&mut self, temp: Temp, version: Var, inst: Inst<'a>) -> Temp {
        if let Some(value) = self.values[version] {
            return value;
        }
        let graph = &*self.builder.graph;
        let Some((home, phi)) = self.versions.phi(graph, temp) else {
            return self.builder.place(Some(temp), inst);
        };
        // An edge from a block that was skipped is dead; one from a block yet to come is unknown.
        let edges = graph[home].preds.iter().zip(&phi.inputs);
        let is_live =
            |pred| self.builder.tree.contains(pred) || self.order.is_retreating(pred, home);
        let inputs: Option<Vec<_>> = edges
            .filter(|&(&pred, _)| is_live(pred))
            .map(|(&pred, &input)| {
                Some((
                    pred,
                    self.values[input].filter(|_| self.builder.tree.contains(pred))?,
                ))
            })
            .collect();
        let value = match inputs.as_deref() {
            Some([(_, first), rest @ ..]) if rest.iter().all(|(_, value)| value == first) => *first,
            inputs => {
                match inputs {
                    Some(inputs) => self.builder.note_merge(temp, inputs),
                    None => self
                        .induction_range(temp)
                        .into_iter()
                        .for_each(|range| self.builder.note_range(temp, range)),
                }
                self.builder.place(Some(temp), inst)
            }
        };
        self.values[version] = Some(value);
        value
    }

    /// The range of a loop's phi that moves one way, and that the test in its own block keeps
    /// from wrapping round.
    fn induction_range(&self, load: Temp) -> Option<Range> {
        let (builder, graph) = (&self.builder, &*self.builder.graph);
        let (header, phi) = self
            .versions
            .phi(graph, load)
            .filter(|_| graph[load].ty.is_integer())?;
        let (id, exit) = (self.loops.headed_by(header)?, &graph[graph[header].exit]);
        let Op::Branch(test) = exit.op else {
            return None;
        };
        let stays =
            Some(self.ways).filter(|ways| ways.iter().any(|&way| !self.loops.contains(id, way)))?;
        let condition = Condition::new(test, exit.args, self.loops.contains(id, stays[0]));
        let (cond, limit) = match condition.as_comparison(graph[load].ty)? {
            (left, cond, right) if left == load => (cond, right),
            (left, cond, right) if right == load => (cond.swapped(), left),
            _ => return None,
        };
        let (all, limit) = (
            Range::of_type(graph[load].ty),
            builder.range_anywhere(self.substitution.resolve(limit)),
        );
        let passing = match cond {
            Cond::Lt => Range::new(all.min, limit.max.checked_sub(1)?),
            Cond::Le => Range::new(all.min, limit.max),
            Cond::Gt => Range::new(limit.min.checked_add(1)?, all.max),
            Cond::Ge => Range::new(limit.min, all.max),
            _ => return None,
        };
        let rises = passing.min == all.min && matches!(cond, Cond::Lt | Cond::Le);
        let mut range: Option<Range> = None;
        for (&pred, &input) in graph[header].preds.iter().zip(&phi.inputs) {
            let part = if builder.tree.contains(pred) && pred != header {
                builder.range_anywhere(self.values[input]?)
            } else {
                let (from, step) =
                    builder.with_constant(self.versions.value(graph, input)?, BinaryOp::Add)?;
                let end = (if rises { passing.max } else { passing.min }).checked_add(step);
                let end = end.filter(|&end| {
                    from == load && (step > 0) == rises && Range::new(end, end).is_within(all)
                })?;
                Range::new(end, end)
            };
            range = Some(range.map_or(part, |range| range.union(part)));
        }
        range
    }

    fn fold_exit(&mut self, block: Block, exit: Inst<'a>) {
        let builder = &mut self.builder;
        let kept = match exit.op {
            Op::Branch(test) => {
                let given = Condition::new(test, exit.args, true);
                let condition = builder.simplest(given);
                if condition != given {
                    self.changed = true;
                    builder.end(Op::Branch(condition.test), condition.args(), None);
                    if !condition.expect {
                        builder.graph[block].succs.swap(0, 1);
                    }
                }
                let verdict =
                    builder.decide(Condition::new(condition.test, condition.args(), true));
                verdict.map(|verdict| usize::from(!verdict.holds))
            }
            Op::Switch(cases) => known_case(builder, cases, exit.args[0]),
            Op::Try => {
                let last = builder.graph[block].body.last();
                let throws = last.is_some_and(|&last| builder.graph[last].op.may_throw());
                (!throws).then_some(0)
            }
            _ => None,
        };
        if let Some(kept) = kept {
            let target = builder.graph[block].succs[kept].to;
            decide!(
                builder,
                exit.position,
                "branch folded",
                "{block} always goes to {target}"
            );
            builder.graph.keep_only_successor(block, kept);
            self.changed = true;
        }
    }
}

/// The successor that a switch on `key` always takes.
fn known_case(builder: &Builder, cases: SwitchId, key: Temp) -> Option<usize> {
    let range = builder.range(key);
    let is_possible = |key: i32| {
        Range::compare(Cond::Eq, range, Range::new(key.into(), key.into())) != Some(false)
    };
    match builder.graph.switches[cases]
        .iter()
        .find(|case| is_possible(case.key))
    {
        Some(case) => (range.min == range.max).then_some(case.successor as usize),
        None => Some(0),
    }
}
