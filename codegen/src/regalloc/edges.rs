//! The scan at the boundaries of blocks: the state to start a block in, and the moves on edges.

use super::liveness::{Span, early};
use super::loops::Loop;
use super::scan::Scan;
use super::state::State;
use super::{Move, Place};
use crate::mir::{Edge, VReg};
use crate::x64::{RegClass, RegSet};

impl Scan<'_> {
    /// Starts the current block as its most frequent predecessor so far ended.
    pub fn enter_block(&mut self, predecessors: &[Edge], exits: &[State], live_in: &[VReg]) {
        let visited = predecessors.iter().filter(|edge| edge.target < self.block);
        let usual = visited.max_by(|a, b| a.frequency.total_cmp(&b.frequency));
        self.state = usual.map_or(State::EMPTY, |edge| exits[edge.target as usize].clone());
        let start = early(self.function.blocks[self.block as usize].insts.start);
        let header = self
            .loops
            .around(self.block)
            .map(|around| around.header as usize);
        let kept_for_loop = |register, vreg| {
            let entry = header.and_then(|header| self.entries.get(header));
            entry.is_some_and(|entry| entry.holder(register) == Some(vreg))
        };
        let is_merge = predecessors.len() > 1;
        for (register, vreg) in self.state.held() {
            // Keeping a constant would make the other predecessors load it.
            let unwanted =
                is_merge && self.function.is_constant(vreg) && !kept_for_loop(register, vreg);
            if unwanted || !self.is_live(vreg, start) {
                self.state.release(register);
            }
        }
        if let Some(entered) = self.loops.headed_by(self.block) {
            let mut values: Vec<VReg> = live_in.iter().map(|&v| self.intervals.leader(v)).collect();
            values.extend(&entered.constants);
            values.sort_unstable();
            values.dedup();
            self.prepare_loop(entered, &values, RegClass::General);
            self.prepare_loop(entered, &values, RegClass::Vector);
        }
        if is_merge {
            self.state.clean = RegSet::EMPTY;
        }
        self.entries.push(self.state.clone());
    }

    /// How often `vreg` is used within `span`.
    fn weight(&self, vreg: VReg, span: Span) -> f64 {
        let uses = self.intervals.uses.of(vreg.0);
        let total_before = |position| {
            let earlier = &uses[..uses.partition_point(|u| u.position < position)];
            earlier.last().map_or(0.0, |u| u.total)
        };
        total_before(span.to) - total_before(span.from)
    }

    /// Chooses what is in registers at a loop's header, so that loads and stores happen before it.
    fn prepare_loop(&mut self, entered: &Loop, values: &[VReg], class: RegClass) {
        let registers = self.allocatable & RegSet::of_class(class);
        let lasting = registers - entered.clobbers;
        let (mut ranked, mut constants) = (Vec::new(), 0);
        for &vreg in values
            .iter()
            .filter(|&&v| self.function.info(v).repr.class() == class)
        {
            let weight = self.weight(vreg, entered.span);
            if !self.function.is_constant(vreg) {
                let stored_too = if self.is_defined_in(vreg, entered) {
                    2.0
                } else {
                    1.0
                };
                ranked.push((vreg, weight * stored_too));
            } else if weight > 0.0 {
                ranked.push((vreg, weight / 2.0));
                constants += 1;
            }
        }
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let excess = (entered.pressure(class) + constants).saturating_sub(registers.len());
        // However crowded the loop, its busiest values are better off in registers.
        let room = ranked.len().saturating_sub(excess).max(registers.len() / 3);
        ranked.truncate(room.min(registers.len()));

        let before_clobber = Span {
            from: entered.span.from,
            to: entered.first_clobber,
        };
        let previous = self.state.clone();
        previous
            .held_in(registers)
            .for_each(|(register, _)| self.state.release(register));
        let mut homeless = Vec::new();
        for (rank, &(vreg, weight)) in ranked.iter().enumerate() {
            let allowed = if rank < lasting.len() {
                lasting
            } else if self.is_defined_in(vreg, entered) && self.weight(vreg, before_clobber) > 0.0 {
                registers - lasting
            } else {
                continue;
            };
            match previous
                .register_of(vreg)
                .filter(|&register| allowed.contains(register))
            {
                Some(register) => self.state.assign(register, vreg, false),
                None if weight > 0.0 => homeless.push((vreg, allowed)),
                None => {}
            }
        }
        for (vreg, allowed) in homeless {
            if let Some(register) = (allowed - self.state.occupied).iter().last() {
                self.state.assign(register, vreg, false);
            }
        }
        for (register, vreg) in self.state.held_in(registers) {
            self.preferred[vreg.index()] = Some(register);
            self.placed[vreg.index()] = true;
        }
    }

    /// The moves, to be made as one, that turn the state `exit` into the one that `edge` leads to.
    pub fn resolve(&mut self, exit: &State, edge: Edge) -> Vec<Move> {
        let entry = &self.entries[edge.target as usize];
        let start = early(self.function.blocks[edge.target as usize].insts.start);
        let mut moves = Vec::new();
        for (register, vreg) in exit.held_in(RegSet::ALL - exit.clean) {
            if entry.holder(register) != Some(vreg)
                && !self.function.is_constant(vreg)
                && entry.register_of(vreg).is_none()
                && self.is_live(vreg, start)
            {
                moves.push(Move {
                    vreg,
                    from: Place::Register(register),
                    to: Place::Home,
                });
                self.split_stores[vreg.index()] += edge.frequency;
            }
        }
        for (register, vreg) in entry
            .held()
            .filter(|&(r, vreg)| exit.holder(r) != Some(vreg))
        {
            let from = exit.register_of(vreg).map_or(Place::Home, Place::Register);
            moves.push(Move {
                vreg,
                from,
                to: Place::Register(register),
            });
        }
        moves
    }
}
