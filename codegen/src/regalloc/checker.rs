//! A symbolic check of an allocation, which trusts nothing that the allocator worked out.
//!
//! It runs the function over *facts* of the form "this place holds that virtual register", and
//! keeps at each merge those that hold on every path. It checks that
//! - each operand's place holds it, and is of the kind that it asked for;
//! - no result or scratch register takes the place of an input that is still needed;
//! - no value outlives a clobber of its register, or a collection that is not told of its place;
//! - each place in a stack map holds a reference.

use std::collections::BTreeSet;

use super::liveness::{self, Span, covers, early};
use super::{Allocation, Move, Place};
use crate::mir::{Function, Lists, Need, Role, VReg};
use crate::x64::Reg;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Spot {
    Register(Reg),
    Slot(i32),
    /// Where the constant with this name is made from.
    Constant(VReg),
}

type Facts = Vec<(Spot, VReg)>;

struct Checker<'a> {
    function: &'a Function,
    allocation: &'a Allocation,
    /// Only used to forget dead values, which can make the check stricter but never laxer.
    spans: Lists<Span>,
    facts: Facts,
}

impl Checker<'_> {
    fn spot(&self, vreg: VReg, place: Place) -> Result<Spot, String> {
        match place {
            Place::Register(register) => Ok(Spot::Register(register)),
            Place::Home if self.function.is_constant(vreg) => Ok(Spot::Constant(vreg)),
            Place::Home => (self
                .allocation
                .slot(vreg)
                .map(|slot| Spot::Slot(slot.offset)))
            .ok_or_else(|| format!("v{} is in memory but has no slot", vreg.0)),
        }
    }

    fn held_in(&self, spot: Spot) -> Vec<VReg> {
        match spot {
            Spot::Constant(vreg) => vec![vreg],
            _ => self
                .facts
                .iter()
                .filter(|fact| fact.0 == spot)
                .map(|fact| fact.1)
                .collect(),
        }
    }

    fn write(&mut self, spot: Spot, values: &[VReg]) {
        self.facts.retain(|fact| fact.0 != spot);
        self.facts.extend(values.iter().map(|&vreg| (spot, vreg)));
    }

    fn move_at_once(&mut self, moves: &[Move]) -> Result<(), String> {
        let mut writes = Vec::new();
        for &Move { vreg, from, to } in moves {
            writes.push((self.spot(vreg, to)?, self.held_in(self.spot(vreg, from)?)));
        }
        writes
            .iter()
            .for_each(|(spot, values)| self.write(*spot, values));
        Ok(())
    }

    fn check_uses(&self, operands: &[(VReg, Role, Spot)], late: bool) -> Result<(), String> {
        for &(vreg, role, spot) in operands {
            let need = match role {
                Role::Early(need) if !late => need,
                Role::Late(need) if late => need,
                _ => continue,
            };
            if !self.held_in(spot).contains(&vreg) {
                return Err(format!("{spot:?} does not hold v{}", vreg.0));
            }
            if need == Need::Register && !matches!(spot, Spot::Register(_)) {
                return Err(format!("v{} needs a register", vreg.0));
            }
        }
        Ok(())
    }

    fn collect(&mut self, inst: u32) -> Result<(), String> {
        let in_registers = self.allocation.register_roots.of(inst).iter();
        let mut roots: BTreeSet<Spot> = in_registers.map(|root| Spot::Register(root.0)).collect();
        for &vreg in self.allocation.slot_roots.of(inst) {
            roots.insert(self.spot(vreg, Place::Home)?);
        }
        let is_reference = |vreg: VReg| self.function.info(vreg).repr.is_reference();
        self.facts
            .retain(|&(spot, vreg)| !is_reference(vreg) || roots.contains(&spot));
        for &(spot, _) in self.facts.iter().filter(|fact| is_reference(fact.1)) {
            roots.remove(&spot);
        }
        match roots.first() {
            Some(spot) => Err(format!(
                "the stack map names {spot:?}, which holds no reference"
            )),
            None => Ok(()),
        }
    }

    fn execute(&mut self, id: u32) -> Result<(), String> {
        let inst = &self.function.insts[id as usize];
        let mut operands = Vec::new();
        for (operand, index) in self
            .function
            .operands_of(id)
            .iter()
            .zip(inst.operands.clone())
        {
            let spot = self.spot(operand.vreg, self.allocation.places[index as usize])?;
            operands.push((operand.vreg, operand.role, spot));
        }
        self.check_uses(&operands, false)?;
        let kept = |spot| !matches!(spot, Spot::Register(r) if inst.clobbers.contains(r));
        self.facts.retain(|fact| kept(fact.0));
        let mut written = BTreeSet::new();
        for &(vreg, role, spot) in operands.iter().filter(|operand| !operand.1.is_use()) {
            let is_input = || {
                operands
                    .iter()
                    .any(|other| other.1.is_use() && other.2 == spot)
            };
            if !written.insert(spot) || (role == Role::Scratch && is_input()) {
                return Err(format!("v{} shares {spot:?} with another operand", vreg.0));
            }
            self.write(spot, &[]);
        }
        if inst.is_safepoint {
            self.collect(id)?;
        }
        self.check_uses(&operands, true)?;
        for &(vreg, _, spot) in operands.iter().filter(|operand| operand.1.is_definition()) {
            self.facts.retain(|fact| fact.1 != vreg);
            self.facts.push((spot, vreg));
        }
        Ok(())
    }

    fn instruction(&mut self, id: u32) -> Result<(), String> {
        for moved in self.allocation.moves.of(id) {
            self.move_at_once(std::slice::from_ref(moved))?;
        }
        if self.allocation.intervals.is_coalesced(self.function, id) {
            let [from, to] = [0, 1].map(|side| self.function.operands_of(id)[side].vreg);
            let sources = self.facts.iter().filter(|fact| fact.1 == from);
            let copies: Facts = sources.map(|fact| (fact.0, to)).collect();
            self.facts.retain(|fact| fact.1 != to);
            self.facts.extend(copies);
        } else {
            self.execute(id)?;
        }
        for vreg in self
            .function
            .operands_of(id)
            .iter()
            .map(|operand| operand.vreg)
        {
            if !self.function.is_constant(vreg) && !covers(self.spans.of(vreg.0), early(id + 1)) {
                self.facts.retain(|fact| fact.1 != vreg);
            }
        }
        Ok(())
    }
}

pub(crate) fn check(function: &Function, allocation: &Allocation) -> Result<(), String> {
    let spans = liveness::compute(function, &function.predecessors(), |_| false)?.spans;
    let mut checker = Checker {
        function,
        allocation,
        spans,
        facts: Vec::new(),
    };
    let mut entries: Vec<Option<Facts>> = vec![None; function.blocks.len()];
    entries[0] = Some(Vec::new());
    let mut pending = BTreeSet::from([0]);
    // Facts only ever get fewer, so a check that fails early would fail at the fixed point too.
    while let Some(id) = pending.pop_first() {
        let block = &function.blocks[id];
        checker.facts = entries[id].clone().unwrap_or_default();
        for inst in block.insts.clone() {
            checker
                .instruction(inst)
                .map_err(|error| format!("at instruction {inst}: {error}"))?;
        }
        checker.move_at_once(&allocation.edge_moves[id])?;
        checker.facts.sort_unstable();
        for target in block.successors.iter().map(|edge| edge.target as usize) {
            let start = Span::of_block(&function.blocks[target]).from;
            let before = entries[target].as_ref().map(Vec::len);
            let known = entries[target].get_or_insert_with(|| checker.facts.clone());
            known.retain(|fact| {
                checker.facts.binary_search(fact).is_ok()
                    && (function.is_constant(fact.1) || covers(checker.spans.of(fact.1.0), start))
            });
            if before != Some(known.len()) {
                pending.insert(target);
            }
        }
    }
    Ok(())
}
