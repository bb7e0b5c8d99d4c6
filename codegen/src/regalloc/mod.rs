//! Register allocation: linear scan with interval splitting.
//!
//! 1. `liveness` finds the live ranges of the virtual registers.
//! 2. `coalesce` joins the two sides of copies into *intervals*.
//! 3. `scan` walks the instructions once and gives each operand a place, splitting an interval
//!    wherever its register is better used by another. `edges` moves loads and stores out of
//!    `loops`, and reconciles the blocks.
//! 4. `slots` lays out the frame, and stores each spilled interval either where it is defined or
//!    where it is split, whichever runs less often.
//!
//! Cold blocks come last in the scan, so a call on a rare path costs the usual path nothing.

mod checker;
mod coalesce;
mod edges;
mod liveness;
mod loops;
mod scan;
mod slots;
mod sorted;
mod state;
#[cfg(test)]
mod tests;

pub(crate) use self::checker::check;
pub(crate) use self::coalesce::Intervals;
use self::loops::Loops;
use self::scan::Scan;
pub(crate) use self::slots::Slot;
pub(crate) use self::state::State;
use crate::Options;
use crate::mir::{Function, Lists, VReg};
use crate::x64::{Reg, RegSet, abi};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Register(Reg),
    /// The interval's slot, or for a constant its value.
    Home,
}

impl Place {
    pub fn register(self) -> Option<Reg> {
        match self {
            Self::Register(register) => Some(register),
            Self::Home => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    /// The leader of the interval.
    pub vreg: VReg,
    pub from: Place,
    pub to: Place,
}

pub(crate) struct Allocation {
    pub intervals: Intervals,
    /// For each operand.
    pub places: Vec<Place>,
    /// For each instruction, the moves to make before it, one after another.
    pub moves: Lists<Move>,
    /// For each block, the moves to make as one at its end.
    pub edge_moves: Vec<Vec<Move>>,
    /// For each leader.
    pub slots: Vec<Option<Slot>>,
    pub slot_bytes: u32,
    /// For each instruction, the references that the collector must update.
    pub register_roots: Lists<(Reg, VReg)>,
    pub slot_roots: Lists<VReg>,
    /// For a listing, what the registers hold after each instruction.
    pub history: Vec<State>,
}

impl Allocation {
    pub fn slot(&self, vreg: VReg) -> Option<Slot> {
        self.slots[self.intervals.leader(vreg).index()]
    }
}

fn allocatable(withheld: usize) -> RegSet {
    // No instruction names these, and without all of them the most demanding one still fits.
    const OPTIONAL: [Reg; 6] = [Reg::R14, Reg::R13, Reg::R12, Reg::R10, Reg::R11, Reg::RBX];
    let general = OPTIONAL.into_iter().take(withheld);
    let vector = (3..15).rev().map(Reg::xmm).take(2 * withheld);
    abi::ALLOCATABLE - general.chain(vector).collect()
}

pub(crate) fn allocate(function: &Function, options: &Options) -> Result<Allocation, String> {
    let predecessors = function.predecessors();
    let mut loops = Loops::find(function);
    let liveness = liveness::compute(function, &predecessors, |block| {
        loops.headed_by(block).is_some()
    })?;
    let intervals = coalesce::coalesce(function, &liveness, options.coalesce);
    loops.measure(function, &intervals);

    let mut preferred = vec![None; function.vregs.len()];
    for (vreg, info) in (0..).map(VReg).zip(&function.vregs) {
        let shared = &mut preferred[intervals.leader(vreg).index()];
        *shared = shared.or(info.hint);
    }
    let mut scan = Scan {
        function,
        intervals: &intervals,
        loops: &loops,
        allocatable: allocatable(options.withheld_registers),
        state: State::EMPTY,
        entries: Vec::with_capacity(function.blocks.len()),
        preferred,
        placed: vec![false; function.vregs.len()],
        split_stores: vec![0.0; function.vregs.len()],
        places: vec![Place::Home; function.operands.len()],
        moves: Vec::new(),
        register_roots: Vec::new(),
        block: 0,
        inst: 0,
    };
    let mut history = Vec::new();
    let mut exits = Vec::with_capacity(function.blocks.len());
    for (id, block) in (0..).zip(&function.blocks) {
        scan.block = id;
        scan.enter_block(predecessors.of(id), &exits, liveness.live_in.of(id));
        for inst in block.insts.clone() {
            scan.inst = inst;
            scan.instruction()?;
            history.extend(options.listing.then(|| scan.state.clone()));
        }
        exits.push(scan.state.clone());
    }
    let edge_moves = (function.blocks.iter().zip(&exits))
        .map(|(block, exit)| match block.successors[..] {
            [edge] => scan.resolve(exit, edge),
            _ => Vec::new(),
        })
        .collect();

    let Scan {
        places,
        moves,
        register_roots,
        split_stores,
        ..
    } = scan;
    let register_roots = Lists::group(function.insts.len(), &register_roots);
    let (slots, slot_bytes) = slots::assign(function, &intervals, &split_stores);
    let slot_roots = slots::roots(function, &intervals, &slots, &register_roots);
    let mut allocation = Allocation {
        intervals,
        places,
        moves: Lists::group(0, &[]),
        edge_moves,
        slots,
        slot_bytes,
        register_roots,
        slot_roots,
        history,
    };
    place_stores(function, &mut allocation, moves);
    Ok(allocation)
}

/// Trades the stores at the splits of eagerly stored intervals for stores after their definitions.
fn place_stores(function: &Function, allocation: &mut Allocation, scanned: Vec<(u32, Move)>) {
    let is_eager = |vreg: VReg| allocation.slots[vreg.index()].is_some_and(|slot| slot.is_eager);
    let is_needed = |moved: &Move| moved.to != Place::Home || !is_eager(moved.vreg);
    let mut moves = Vec::with_capacity(scanned.len());
    for (id, inst) in (0..).zip(&function.insts) {
        for operand in inst.operands.clone().map(|operand| operand as usize) {
            let vreg = allocation.intervals.leader(function.operands[operand].vreg);
            if function.operands[operand].role.is_definition()
                && is_eager(vreg)
                && !allocation.intervals.is_coalesced(function, id)
            {
                let from = allocation.places[operand];
                moves.push((
                    id + 1,
                    Move {
                        vreg,
                        from,
                        to: Place::Home,
                    },
                ));
            }
        }
    }
    moves.extend(scanned.into_iter().filter(|(_, moved)| is_needed(moved)));
    allocation
        .edge_moves
        .iter_mut()
        .for_each(|moves| moves.retain(is_needed));
    allocation.moves = Lists::group(function.insts.len(), &moves);
}
