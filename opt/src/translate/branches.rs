//! Branches and switches: their probabilities, their counters, and the ways that are left out.

use jitra_bytecode::{self as bytecode, Switch};
use rustc_hash::FxHashMap;

use super::method::Translator;
use super::profile::{ENOUGH_RUNS, cell};
use crate::build::Condition;
use crate::decide;
use crate::ir::{Block, Cond, Id, Op, Reason, Resume, StateId, SwitchCase, Temp, Type};

/// With no profile, the chance that a branch stays in its loop.
const STAYS_IN_LOOP: f32 = 0.9;

/// The share of `count` in `total`, never quite 0 or 1.
fn share(count: u32, total: u64, ways: usize) -> f32 {
    ((f64::from(count) + 0.125) / (total as f64 + 0.125 * ways as f64)).clamp(1e-6, 1.0 - 1e-6)
        as f32
}

impl Translator<'_, '_, '_> {
    pub fn profile_cells(&self) -> Option<u32> {
        self.b.vm.profile_at(self.body.method, self.bci)
    }

    fn count(&mut self, block: Block, cells: Option<u32>, index: usize) {
        self.b.block = block;
        if let Some(cells) = cells.filter(|_| self.settings.profiles) {
            self.b.op(Op::Count(cell(cells, index)), Type::Void, &[]);
        }
    }

    fn may_prune(&self, total: u64) -> bool {
        self.settings.speculates
            && total >= ENOUGH_RUNS.into()
            && !self.has_failed(Reason::ColdBranch)
    }

    fn leaves_loop(&self, bci: u32) -> bool {
        let loops = &self.body.outline.loops;
        let target = Block::new(self.body.block_at(self.current, bci));
        loops
            .of(Block::new(self.current))
            .is_some_and(|id| !loops.contains(id, target))
    }

    pub fn branch(
        &mut self,
        left: Temp,
        condition: bytecode::Condition,
        right: Temp,
        target: u32,
    ) -> Option<()> {
        let cond = match condition {
            bytecode::Condition::Eq => Cond::Eq,
            bytecode::Condition::Ne => Cond::Ne,
            bytecode::Condition::Lt => Cond::Lt,
            bytecode::Condition::Ge => Cond::Ge,
            bytecode::Condition::Gt => Cond::Gt,
            bytecode::Condition::Le => Cond::Le,
        };
        // Asking whether to fall through keeps the source's sense and order.
        let ty = self.b.graph[left].ty;
        let falls = self
            .b
            .simplest(Condition::compare(left, cond.negated(ty), right));
        let targets = [self.next_bci, target];
        let cells = self.profile_cells();
        let counts =
            [1, 0].map(|index| cells.map_or(0, |cells| self.b.vm.read_counter(cell(cells, index))));
        let total = u64::from(counts[0]) + u64::from(counts[1]);
        let probability = match targets.map(|target| self.leaves_loop(target)) {
            _ if total > 0 => share(counts[0], total, 2),
            [false, true] => STAYS_IN_LOOP,
            [true, false] => 1.0 - STAYS_IN_LOOP,
            _ => 0.5,
        };
        let cold = counts.iter().position(|&count| count == 0);
        let cold = cold.filter(|_| self.may_prune(total) && self.b.decide(falls).is_none());
        if let Some(cold) = cold {
            decide!(
                self.b,
                self.position(),
                "branch pruned",
                "bytecode {} was not reached in {total} runs",
                targets[cold]
            );
            if !self.is_loop_test(targets[cold], targets[1 - cold]) {
                let state = self.state_in(targets[cold]);
                self.b.guard(
                    if cold == 0 { falls.negated() } else { falls },
                    Reason::ColdBranch,
                    |_| state,
                )?;
                return self.go_to(targets[1 - cold]);
            }
        }
        for (way, block) in self.b.branch(falls, probability).into_iter().enumerate() {
            let Some(block) = block else { continue };
            self.count(block, cells, 1 - way);
            if cold == Some(way) {
                let state = self.state_in(targets[way]);
                self.b.deoptimize(Reason::ColdBranch, state);
            } else {
                self.fork_to(block, targets[way]);
            }
        }
        None
    }

    /// Whether this is the test at the top or the bottom of a loop, which stays a branch so that
    /// the loop keeps its shape.
    fn is_loop_test(&self, exit: u32, other: u32) -> bool {
        let heads = &self.body.outline.heads;
        self.leaves_loop(exit)
            && (heads[self.current] || heads[self.body.block_at(self.current, other)])
    }

    /// The state on entry to the block at `bci`.
    fn state_in(&mut self, bci: u32) -> StateId {
        let values = self.slots.values.clone();
        self.forget_dead(self.body.block_at(self.current, bci));
        let state = self.state_at(bci, Resume::Reexecute);
        self.slots.values = values;
        state
    }

    pub fn switch(&mut self, switch: Switch) -> Option<()> {
        let key = self.peek(0);
        let known = self.b.graph.constant_bits(key).filter(|_| self.b.folds);
        if let Some(known) = known.or((switch.case_count() == 0).then_some(0)) {
            self.discard(1);
            return self.go_to(
                switch
                    .find(known as i32)
                    .map_or(switch.default, |case| switch.case(case).1),
            );
        }
        let (cells, default) = (self.profile_cells(), switch.case_count());
        let read = |index| cells.map_or(0, |cells| self.b.vm.read_counter(cell(cells, index)));
        let counts: Vec<u32> = (0..=default).map(read).collect();
        let total: u64 = counts.iter().copied().map(u64::from).sum();
        let target = |index| {
            if index == default {
                switch.default
            } else {
                switch.case(index).1
            }
        };

        // Cases with one target share a way, and the default's is the first.
        let mut ways: Vec<(usize, u32)> = Vec::new();
        let mut way_to = FxHashMap::default();
        let mut cases = Vec::with_capacity(default);
        for index in std::iter::once(default).chain(0..default) {
            let way = *way_to.entry(target(index)).or_insert(ways.len());
            if way == ways.len() {
                ways.push((index, 0));
            }
            ways[way].1 = ways[way].1.saturating_add(counts[index]);
            if way != 0 {
                cases.push(SwitchCase {
                    key: switch.case(index).0,
                    successor: way as u32,
                });
            }
        }
        let may_prune = self.may_prune(total) && ways.iter().any(|way| way.1 == 0);
        let before = may_prune.then(|| self.state_before());
        self.discard(1);
        if cases.is_empty() {
            return self.go_to(switch.default);
        }
        let cases = self.b.graph.switches.push(cases);
        self.b.end(Op::Switch(cases), &[key], None);
        let blocks: Vec<_> = ways
            .iter()
            .map(|way| self.b.successor(share(way.1, total, ways.len())))
            .collect();
        for ((index, count), block) in ways.into_iter().zip(blocks) {
            self.count(block, cells, index);
            match before.filter(|_| count == 0) {
                Some(state) => self.b.deoptimize(Reason::ColdBranch, state),
                None => self.fork_to(block, target(index)),
            }
        }
        None
    }
}
