//! `propagate`: sparse conditional propagation of constants, nullness and ranges.
//!
//! `simplify` assumes the worst of a loop's phis. This pass assumes the best, and gives way only as
//! far as the edges that can be taken force it to. So it finds what holds *because* it held on the
//! trip before. It replaces constants, and decides branches and guards.

use crate::analysis::Groups;
use crate::arith;
use crate::build::Range;
use crate::ir::{Block, Cond, Graph, Inst, Op, Substitution, Table, Temp, Test, Type, Var};
use crate::{Action, Needs, Session, decide};

pub const PROPAGATE: Action = Action::new(
    "propagate",
    "Finds the constants, non-null values and ranges that hold around loops",
    Needs::Ssa,
    run,
);

/// A phi's range may grow this often before it gives up on each end that still moves.
const PATIENCE: u8 = 2;
/// For a reference, 0 is null and 1 is any object.
const NONNULL: Range = Range::new(1, 1);

/// What is evaluated again when a value changes.
#[derive(Clone, Copy)]
enum User {
    Inst(Block, Temp),
    Phi(Block, usize),
}

/// A value that is `None` has not been reached. Floating-point values are ranges of their bits, and
/// mean something only as constants.
struct Solver<'g, 'a> {
    graph: &'g Graph<'a>,
    temps: Table<Temp, Option<Range>>,
    versions: Table<Var, (Option<Range>, u8)>,
    /// The reference that a version was given.
    stored: Table<Var, Option<Temp>>,
    temp_users: Groups<Temp, User>,
    version_users: Groups<Var, User>,
    /// For each block, which of its incoming edges can be taken.
    open_edges: Table<Block, Vec<bool>>,
    /// For each block, how many ways out of it are open: none, one, or all.
    open_ways: Table<Block, usize>,
    is_reached: Table<Block, bool>,
    pending: std::collections::VecDeque<User>,
}

fn run(session: &mut Session) -> bool {
    if !session.graph.may_have_cycle() {
        return false;
    }
    let mut solver = Solver::new(session.graph);
    solver.solve();
    let graph = &*session.graph;
    let (mut constants, mut passing, mut branches) = (Vec::new(), Vec::new(), Vec::new());
    for block in graph.block_ids().filter(|&block| solver.is_reached[block]) {
        for temp in graph.block_insts(block) {
            let inst = &graph[temp];
            match (inst.op, solver.temps[temp]) {
                (Op::Guard { test, expect, .. }, _) if solver.test(test, inst) == Some(expect) => {
                    passing.push(temp)
                }
                (Op::Branch(test), _) => branches.extend(
                    solver
                        .test(test, inst)
                        .map(|holds| (block, usize::from(!holds))),
                ),
                (op, Some(range))
                    if range.min == range.max && (op.is_pure() || matches!(op, Op::LdVar(_))) =>
                {
                    constants.extend(
                        (inst.ty != Type::Ref || range.min == 0).then_some((temp, range.min)),
                    );
                }
                _ => {}
            }
        }
    }
    let changed = !(constants.is_empty() && passing.is_empty() && branches.is_empty());
    let mut substitution = Substitution::default();
    for (temp, bits) in constants {
        decide!(
            session,
            session.graph[temp].position,
            "constant found",
            "{temp} is the same on every trip"
        );
        substitution.insert(temp, session.graph.constant(session.graph[temp].ty, bits));
    }
    for guard in passing {
        let position = session.graph[guard].position;
        decide!(
            session,
            position,
            "check removed",
            "it passes on every trip"
        );
        session.graph[guard] = session.graph.inst(Op::Anchor, Type::Proof, &[], position);
    }
    for (block, way) in branches {
        decide!(
            session,
            session.graph.exit_position(block),
            "branch folded",
            "{block} goes the same way on every trip"
        );
        session.graph.keep_only_successor(block, way);
    }
    session.graph.remove_unreachable();
    substitution.apply(session.graph);
    changed
}

fn any_value(ty: Type) -> Range {
    if ty == Type::Ref {
        Range::new(0, 1)
    } else {
        Range::of_type(ty)
    }
}

impl<'g, 'a> Solver<'g, 'a> {
    fn new(graph: &'g Graph<'a>) -> Self {
        let (mut temp_uses, mut version_uses) = (Vec::new(), Vec::new());
        let mut open_edges = graph.blocks.side(Vec::new());
        for block in graph.block_ids() {
            open_edges[block] = vec![false; graph[block].preds.len()];
            for (index, phi) in graph[block].phis.iter().enumerate() {
                version_uses.extend(
                    phi.inputs
                        .iter()
                        .map(|&input| (input, User::Phi(block, index))),
                );
            }
            for temp in graph.block_insts(block) {
                temp_uses.extend(
                    graph[temp]
                        .args
                        .iter()
                        .map(|&arg| (arg, User::Inst(block, temp))),
                );
                if let Op::LdVar(version) = graph[temp].op {
                    version_uses.push((version, User::Inst(block, temp)));
                }
            }
        }
        let constant = |inst: &Inst| match inst.op {
            Op::Const(bits) => Some(Range::new(bits, bits)),
            Op::Object(_) => Some(NONNULL),
            _ => None,
        };
        Solver {
            graph,
            temps: graph
                .insts
                .values()
                .map(constant)
                .collect::<Vec<_>>()
                .into(),
            versions: graph.vars.side((None, 0)),
            stored: graph.vars.side(None),
            temp_users: Groups::new(graph.insts.len(), &temp_uses),
            version_users: Groups::new(graph.vars.len(), &version_uses),
            open_edges,
            open_ways: graph.blocks.side(0),
            is_reached: graph.blocks.side(false),
            pending: Default::default(),
        }
    }

    fn solve(&mut self) {
        self.reach(self.graph.entry());
        while let Some(user) = self.pending.pop_front() {
            match user {
                User::Phi(block, index) => self.visit_phi(block, index),
                User::Inst(block, _) if !self.is_reached[block] => {}
                User::Inst(block, temp) if temp == self.graph[block].exit => self.visit_exit(block),
                User::Inst(_, temp) => self.visit_inst(temp),
            }
        }
    }

    fn reach(&mut self, block: Block) {
        self.pending
            .extend((0..self.graph[block].phis.len()).map(|index| User::Phi(block, index)));
        if !std::mem::replace(&mut self.is_reached[block], true) {
            self.pending.extend(
                self.graph
                    .block_insts(block)
                    .map(|temp| User::Inst(block, temp)),
            );
        }
    }

    fn visit_exit(&mut self, block: Block) {
        let (data, exit) = (&self.graph[block], &self.graph[self.graph[block].exit]);
        if exit.args.iter().any(|&arg| self.temps[arg].is_none()) {
            return;
        }
        let only = if let Op::Branch(test) = exit.op {
            self.test(test, exit)
        } else {
            None
        };
        let ways = only.map_or(&data.succs[..], |holds| {
            &data.succs[usize::from(!holds)..][..1]
        });
        if std::mem::replace(&mut self.open_ways[block], ways.len()) == ways.len() && only.is_none()
        {
            return;
        }
        for edge in ways {
            if !std::mem::replace(
                &mut self.open_edges[edge.to][self.graph.pred_index(block, edge.to)],
                true,
            ) {
                self.reach(edge.to);
            }
        }
    }

    fn visit_phi(&mut self, block: Block, index: usize) {
        let phi = &self.graph[block].phis[index];
        let (old, changes) = self.versions[phi.dest];
        let all = any_value(self.graph[phi.dest].ty);
        if old == Some(all) {
            return;
        }
        let edges = self.graph[block].preds.iter().zip(&phi.inputs);
        let open = edges
            .zip(&self.open_edges[block])
            .filter(|(_, is_open)| **is_open);
        let Some(mut new) = open
            .filter_map(|((&pred, &input), _)| self.value_on_edge(input, pred, block))
            .chain(old)
            .reduce(Range::union)
        else {
            return;
        };
        if let Some(old) = old.filter(|_| changes > PATIENCE) {
            new = Range::new(
                if new.min < old.min { all.min } else { new.min },
                if new.max > old.max { all.max } else { new.max },
            );
        }
        self.set_version(phi.dest, new);
    }

    /// A loop that follows links tests each for null just before it goes round.
    fn value_on_edge(&self, version: Var, from: Block, to: Block) -> Option<Range> {
        const MOST_EDGES: usize = 4;
        let (graph, range) = (self.graph, self.versions[version].0?);
        let Some(value) = self.stored[version] else {
            return Some(range);
        };
        let before = |&(from, _): &(Block, Block)| match graph[from].preds[..] {
            [pred] => Some((pred, from)),
            _ => None,
        };
        let excludes_null = |(from, to): (Block, Block)| match graph[graph[from].exit] {
            Inst {
                op: Op::Branch(Test::Compare(cond)),
                args: &[tested, null],
                ..
            } => {
                graph.uncast(tested) == value
                    && graph[null].op == Op::Const(0)
                    && (cond == Cond::Ne) == (graph[from].succs[0].to == to)
            }
            _ => false,
        };
        let mut edges = std::iter::successors(Some((from, to)), before).take(MOST_EDGES);
        Some(if edges.any(excludes_null) {
            NONNULL
        } else {
            range
        })
    }

    fn set_version(&mut self, version: Var, range: Range) {
        let (old, changes) = &mut self.versions[version];
        if old.replace(range) != Some(range) {
            *changes = changes.saturating_add(1);
            self.pending.extend(&self.version_users[version]);
        }
    }

    fn visit_inst(&mut self, temp: Temp) {
        let inst = &self.graph[temp];
        let args: Option<smallvec::SmallVec<[Range; 4]>> =
            inst.args.iter().map(|&arg| self.temps[arg]).collect();
        let Some(args) = args else { return };
        let known = match inst.op {
            Op::StVar(version) => {
                let is_reference = self.graph[version].ty == Type::Ref;
                self.stored[version] = is_reference.then(|| self.graph.uncast(inst.args[0]));
                return self.set_version(version, args[0]);
            }
            Op::LdVar(version) if self.versions[version].0.is_none() => return,
            Op::LdVar(version) => self.versions[version].0,
            _ => self.evaluate(inst, &args),
        };
        let new = known.unwrap_or(any_value(inst.ty));
        let new = self.temps[temp].map_or(new, |old| old.union(new));
        if self.temps[temp].replace(new) != Some(new) {
            self.pending.extend(&self.temp_users[temp]);
        }
    }

    fn evaluate(&self, inst: &Inst, args: &[Range]) -> Option<Range> {
        let is_number = |(&arg, range): (&Temp, &Range)| {
            range.min == range.max && self.graph[arg].ty.is_integer()
        };
        let bits: smallvec::SmallVec<[i64; 4]> = args.iter().map(|range| range.min).collect();
        if !args.is_empty()
            && inst.args.iter().zip(args).all(is_number)
            && let Some(result) = arith::apply(inst.op, self.graph[inst.args[0]].ty, inst.ty, &bits)
        {
            return Some(Range::new(result, result));
        }
        match inst.op {
            Op::New(_)
            | Op::Box { .. }
            | Op::NewArray { .. }
            | Op::Caught
            | Op::CurrentThread
            | Op::Mirror => Some(NONNULL),
            Op::Cast { .. } => Some(args[0]),
            Op::Binary(op) if inst.ty.is_integer() => Range::binary(op, inst.ty, args[0], args[1]),
            Op::Load(access) if inst.ty == Type::Int => Some(Range::of_width(access.width)),
            Op::Length => Some(Range::new(0, i32::MAX.into())),
            Op::Test(_) => Some(Range::new(0, 1)),
            _ => None,
        }
    }

    fn test(&self, test: Test, inst: &Inst) -> Option<bool> {
        let (Test::Compare(cond), &[a, b]) = (test, inst.args) else {
            return None;
        };
        let (left, right) = (self.temps[a]?, self.temps[b]?);
        match self.graph[a].ty {
            Type::Ref if matches!(cond, Cond::Eq | Cond::Ne) && right.max == 0 => {
                Range::compare(cond, left, right)
            }
            Type::Int | Type::Long => Range::compare(cond, left, right),
            _ => None,
        }
    }
}
