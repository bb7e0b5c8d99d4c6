//! The linear scan: one walk over the instructions that gives every operand a place.
//!
//! An interval is split wherever it loses its register, and gets a second chance at its next use.
//! The value that gives way is the one whose next use is farthest, counting round the back edge
//! of the loop that we are in.

use super::coalesce::Intervals;
use super::liveness::{covers, early, late, span_from};
use super::loops::{Loop, Loops};
use super::state::State;
use super::{Move, Place};
use crate::mir::{Function, Need, OperandId, Role, VReg};
use crate::x64::{Reg, RegSet};

/// The distance to a use after the current loop.
const BEYOND_THE_LOOP: f32 = 1e9;

pub(super) struct Scan<'a> {
    pub function: &'a Function,
    pub intervals: &'a Intervals,
    pub loops: &'a Loops,
    pub allocatable: RegSet,
    pub state: State,
    /// The state at the head of each block so far.
    pub entries: Vec<State>,
    /// The register that each interval last had, or would like.
    pub preferred: Vec<Option<Reg>>,
    /// Whether the interval has had a register, so that other blocks may expect it there.
    pub placed: Vec<bool>,
    /// How often each interval would be stored if that happened at its splits.
    pub split_stores: Vec<f32>,
    pub places: Vec<Place>,
    /// The moves to make before each instruction, in order.
    pub moves: Vec<(u32, Move)>,
    /// The references that are in registers during each safepoint.
    pub register_roots: Vec<(u32, (Reg, VReg))>,
    pub block: u32,
    pub inst: u32,
}

impl<'a> Scan<'a> {
    fn current_loop(&self) -> Option<&'a Loop> {
        self.loops.around(self.block)
    }

    fn frequency(&self) -> f32 {
        self.function.blocks[self.block as usize].frequency
    }

    pub fn registers_for(&self, vreg: VReg) -> RegSet {
        self.allocatable & RegSet::of_class(self.function.info(vreg).repr.class())
    }

    /// Whether `vreg` is worth keeping at `position`. A constant never has to be kept.
    pub fn is_live(&self, vreg: VReg, position: u32) -> bool {
        if !self.function.is_constant(vreg) {
            return covers(self.intervals.spans.of(vreg.0), position);
        }
        let uses = self.intervals.uses.of(vreg.0);
        let (from, to) = match self.current_loop() {
            Some(around) => (around.span.from, around.span.to),
            None => (position, u32::MAX),
        };
        uses.get(uses.partition_point(|u| u.position < from))
            .is_some_and(|u| u.position < to)
    }

    /// How long `vreg` can do without a register. A use that seldom runs counts as farther away.
    fn distance(&self, vreg: VReg) -> f32 {
        let now = early(self.inst);
        let uses = self.intervals.uses.of(vreg.0);
        let first_from = |from| uses.get(uses.partition_point(|u| u.position < from));
        let scaled = |steps: u32, frequency: f32| {
            steps as f32 * (self.frequency() / frequency).clamp(1.0, 1000.0)
        };
        let next = first_from(now);
        let Some(around) = self.current_loop() else {
            return next.map_or(f32::MAX, |u| scaled(u.position - now, u.frequency));
        };
        let steps = match (next, first_from(around.span.from)) {
            (Some(u), _) if u.position < around.span.to => scaled(u.position - now, u.frequency),
            (_, Some(u)) if u.position < now && self.is_live(vreg, around.span.from) => scaled(
                around.span.to - now + u.position - around.span.from,
                u.frequency,
            ),
            _ => return next.map_or(f32::MAX, |u| BEYOND_THE_LOOP + 64.0 * u.position as f32),
        };
        // A value made in the loop costs a store as well as a load.
        if self.is_defined_in(vreg, around) {
            steps / 3.0
        } else {
            steps
        }
    }

    pub fn is_defined_in(&self, vreg: VReg, around: &Loop) -> bool {
        let definitions = self.intervals.definitions.of(vreg.0);
        let first = definitions.partition_point(|&(inst, _)| late(inst) < around.span.from);
        definitions
            .get(first)
            .is_some_and(|&(inst, _)| late(inst) < around.span.to)
    }

    fn push_move(&mut self, vreg: VReg, from: Place, to: Place) {
        self.moves.push((self.inst, Move { vreg, from, to }));
    }

    fn assign(&mut self, register: Reg, vreg: VReg, clean: bool) {
        self.state.assign(register, vreg, clean);
        self.preferred[vreg.index()] = Some(register);
        self.placed[vreg.index()] = true;
    }

    fn spill(&mut self, register: Reg, vreg: VReg) {
        if !self.state.clean.contains(register) && !self.function.is_constant(vreg) {
            self.push_move(vreg, Place::Register(register), Place::Home);
            self.split_stores[vreg.index()] += self.frequency();
        }
        self.state.release(register);
    }

    /// The registers that the loop's header expects other values in, before `vreg` is done.
    fn claimed(&self, vreg: VReg, among: RegSet) -> RegSet {
        let Some(around) = self.current_loop() else {
            return RegSet::EMPTY;
        };
        let now = late(self.inst);
        let end = span_from(self.intervals.spans.of(vreg.0), now).map_or(u32::MAX, |span| span.to);
        let returns_sooner = |&(_, owner): &(Reg, VReg)| {
            let next = span_from(self.intervals.spans.of(owner.0), now);
            owner != vreg && next.is_some_and(|span| span.from < end)
        };
        let expected = self.entries[around.header as usize].held_in(among);
        expected
            .filter(returns_sooner)
            .map(|(register, _)| register)
            .collect()
    }

    /// A free register outside `avoid`, if there is one. Taking one of `inputs` saves a move.
    fn choose_free(&self, vreg: VReg, avoid: RegSet, inputs: RegSet) -> Option<Reg> {
        let free = self.registers_for(vreg) - avoid - self.state.occupied;
        let preferred = self.preferred[vreg.index()].filter(|&register| free.contains(register));
        if preferred.is_some() && (self.placed[vreg.index()] || (inputs & free).is_empty()) {
            return preferred;
        }
        let unclaimed = free - self.claimed(vreg, free);
        let lasting = unclaimed - self.current_loop().map_or(RegSet::EMPTY, |l| l.clobbers);
        preferred
            .filter(|&register| inputs.contains(register))
            .or((inputs & unclaimed).first())
            .or(preferred)
            .or(lasting.first())
            .or(unclaimed.first())
            .or(free.first())
    }

    fn choose(&mut self, vreg: VReg, avoid: RegSet, inputs: RegSet) -> Result<Reg, String> {
        if let Some(register) = self.choose_free(vreg, avoid, inputs) {
            return Ok(register);
        }
        let candidates = self.state.held_in(self.registers_for(vreg) - avoid);
        let (register, victim, _) = candidates
            .map(|(register, holder)| (register, holder, self.distance(holder)))
            .max_by(|a, b| a.2.total_cmp(&b.2))
            .ok_or("an instruction needs more registers than there are")?;
        self.spill(register, victim);
        Ok(register)
    }

    /// The current instruction's operands, each with its interval.
    fn operands(&self) -> impl Iterator<Item = (OperandId, VReg, Role)> + use<'a> {
        let (function, intervals) = (self.function, self.intervals);
        function.insts[self.inst as usize]
            .operands
            .clone()
            .map(move |id| {
                let operand = function.operands[id as usize];
                (id, intervals.leader(operand.vreg), operand.role)
            })
    }

    /// Whether the value that `vreg` has now is still needed when results are written.
    fn survives(&self, vreg: VReg) -> bool {
        let definitions = self.intervals.definitions.of(vreg.0);
        self.is_live(vreg, late(self.inst))
            && definitions
                .binary_search_by_key(&self.inst, |&(inst, _)| inst)
                .is_err()
    }

    fn vacate(&mut self, clobbers: RegSet, locked: RegSet) {
        for (register, vreg) in self.state.held_in(clobbers) {
            if !self.survives(vreg) {
                continue;
            }
            let refuge = self.choose_free(vreg, clobbers | locked, RegSet::EMPTY);
            match refuge.filter(|_| !self.function.is_constant(vreg)) {
                Some(refuge) => {
                    self.push_move(vreg, Place::Register(register), Place::Register(refuge));
                    let clean = self.state.clean.contains(register);
                    self.state.release(register);
                    self.assign(refuge, vreg, clean);
                }
                None => self.spill(register, vreg),
            }
        }
    }

    /// Gives the inputs their places. Returns all their registers, and those of the late ones.
    fn place_inputs(&mut self, clobbers: RegSet) -> Result<(RegSet, RegSet), String> {
        let mut locked = RegSet::EMPTY;
        for (id, vreg, role) in self.operands() {
            let usable = match role {
                Role::Early(_) => RegSet::ALL,
                Role::Late(Need::Register | Need::RegisterOrMemory) => RegSet::ALL - clobbers,
                _ => continue,
            };
            if let Some(register) = self.state.register_of(vreg).filter(|&r| usable.contains(r)) {
                self.places[id as usize] = Place::Register(register);
                locked.insert(register);
            }
        }
        self.vacate(clobbers, locked);

        let mut locked_late = RegSet::EMPTY;
        for pass in [Need::Register, Need::RegisterOrMemory] {
            for (id, vreg, role) in self.operands() {
                if role != Role::Early(pass) && role != Role::Late(pass) {
                    continue;
                }
                if self.places[id as usize] == Place::Home {
                    self.places[id as usize] = self.fetch(vreg, pass, locked | clobbers)?;
                }
                if let Place::Register(register) = self.places[id as usize] {
                    locked.insert(register);
                    if role == Role::Late(pass) {
                        locked_late.insert(register);
                    }
                }
            }
        }
        Ok((locked, locked_late))
    }

    fn fetch(&mut self, vreg: VReg, need: Need, avoid: RegSet) -> Result<Place, String> {
        if let Some(register) = self.state.register_of(vreg) {
            return Ok(Place::Register(register));
        }
        let info = self.function.info(vreg);
        if need == Need::RegisterOrMemory && info.is_addressable() {
            let again = self.intervals.uses.of(vreg.0).last();
            let spare = (self.registers_for(vreg) - avoid - self.state.occupied).len() > 2;
            let used_again = again.is_some_and(|last| last.position > late(self.inst));
            if !(spare && used_again && info.constant.is_none()) {
                return Ok(Place::Home);
            }
        }
        let register = self.choose(vreg, avoid, RegSet::EMPTY)?;
        self.push_move(vreg, Place::Home, Place::Register(register));
        self.assign(register, vreg, true);
        Ok(Place::Register(register))
    }

    fn place_results(&mut self, mut locked: RegSet) -> Result<RegSet, String> {
        let mut results = RegSet::EMPTY;
        for (id, vreg, role) in self.operands() {
            let register = match role {
                Role::DefineIn(register) => register,
                Role::Define { reuse } => {
                    let first = self.function.insts[self.inst as usize].operands.start as usize;
                    let reusable = &self.places[first..first + usize::from(reuse)];
                    let inputs = reusable
                        .iter()
                        .filter_map(|place| place.register())
                        .collect();
                    self.choose(vreg, locked, inputs)?
                }
                _ => continue,
            };
            self.assign(register, vreg, false);
            self.places[id as usize] = Place::Register(register);
            locked.insert(register);
            results.insert(register);
        }
        Ok(results)
    }

    fn record_roots(&mut self, results: RegSet) {
        for (register, vreg) in self.state.held_in(RegSet::ALL - results) {
            if self.function.info(vreg).repr.is_reference() {
                self.register_roots.push((self.inst, (register, vreg)));
                // The collector updates the register, and leaves the slot stale.
                self.state.clean.remove(register);
            }
        }
    }

    pub fn instruction(&mut self) -> Result<(), String> {
        let inst = &self.function.insts[self.inst as usize];
        if self.intervals.is_coalesced(self.function, self.inst) {
            self.release_dead();
            return Ok(());
        }
        let (mut locked, mut locked_late) = self.place_inputs(inst.clobbers)?;
        for (id, vreg, _) in self.operands().filter(|operand| operand.2 == Role::Scratch) {
            let register = self.choose(vreg, locked | inst.clobbers, RegSet::EMPTY)?;
            self.places[id as usize] = Place::Register(register);
            locked.insert(register);
            locked_late.insert(register);
        }
        for (_, vreg, role) in self.operands() {
            if matches!(role, Role::Early(_))
                && let Some(register) = self.state.register_of(vreg)
                && !locked_late.contains(register)
                && !self.survives(vreg)
            {
                self.state.release(register);
            }
        }
        (self.state.occupied & inst.clobbers)
            .iter()
            .for_each(|r| self.state.release(r));
        let results = self.place_results(locked_late | inst.clobbers)?;
        for (id, vreg, _) in self
            .operands()
            .filter(|o| o.2 == Role::Late(Need::Anything))
        {
            let register = self.state.register_of(vreg);
            self.places[id as usize] = register.map_or(Place::Home, Place::Register);
        }
        if inst.is_safepoint {
            self.record_roots(results);
        }
        self.release_dead();
        Ok(())
    }

    fn release_dead(&mut self) {
        for (_, vreg, _) in self.operands() {
            if let Some(register) = self.state.register_of(vreg)
                && !self.is_live(vreg, early(self.inst + 1))
            {
                self.state.release(register);
            }
        }
    }
}
