//! Turns allocated machine IR into bytes and tables.

mod dispatch;
mod layout;
mod moves;
mod sites;
mod steps;

use iced_x86::Code;
use rustc_hash::FxHashMap;

use self::layout::Layout;
use self::moves::{Mover, Storage, Transfer};
pub(crate) use self::moves::{load_code, store_code};
use crate::Options;
use crate::machine::Machine;
use crate::mir::{Exit, Function, OperandId, Repr, VReg};
use crate::regalloc::{Allocation, Move, Place};
use crate::tables::Writer;
use crate::x64::assembler::{Assembler, Label, Mark, Physical};
use crate::x64::{Cond, Reg, Relocatable, Size, abi};

/// A method that calls nothing may take this much stack unchecked, out of the VM's reserve.
const UNCHECKED_FRAME: u32 = 256;
/// A loop that runs this often for each call of the method is worth aligning.
const ALIGNED_FREQUENCY: f32 = 4.0;
const LOOP_ALIGNMENT: u32 = 32;

const RSP: Physical = Physical::Register(Reg::RSP, Size::Qword);
const RBP: Physical = Physical::Register(Reg::RBP, Size::Qword);

pub(crate) struct Emitted {
    pub code: Relocatable,
    pub tables: Vec<u8>,
    /// The offset at which each run of code starts, with its instruction, if a listing is wanted.
    pub origins: Vec<(u32, Option<u32>)>,
}

struct Emitter<'a> {
    function: &'a Function,
    allocation: &'a Allocation,
    machine: &'a Machine,
    code: Assembler,
    frame_bytes: u32,
    /// The size of its widest value.
    widest_bytes: u32,
    flags_are_live: bool,
    block_labels: Vec<Label>,
    local_labels: Vec<Label>,
    /// The block, instruction and first step of each run of steps that goes out of line.
    cold: Vec<(u32, u32, u32)>,
    returns: Vec<(Mark, u32)>,
    /// Where in the pool each jump table is, by its step.
    jump_tables: FxHashMap<u32, u32>,
    origins: Option<Vec<(Mark, Option<u32>)>>,
}

impl Emitter<'_> {
    fn mover(&mut self) -> Mover<'_> {
        Mover {
            code: &mut self.code,
            features: self.machine.features,
            keeps_flags: self.flags_are_live,
        }
    }

    fn storage(&self, vreg: VReg, place: Place) -> Storage {
        match (place, self.function.info(vreg).constant) {
            (Place::Register(register), _) => Storage::Register(register),
            (Place::Home, Some(constant)) => Storage::Constant(constant),
            (Place::Home, None) => {
                let slot = self
                    .allocation
                    .slot(vreg)
                    .expect("a value out of registers has a slot");
                Storage::Stack(Reg::RBP, slot.offset)
            }
        }
    }

    fn operand(&self, id: OperandId) -> (Storage, Repr) {
        let vreg = self.function.operands[id as usize].vreg;
        (
            self.storage(vreg, self.allocation.places[id as usize]),
            self.function.info(vreg).repr,
        )
    }

    fn transfer(&self, &Move { vreg, from, to }: &Move) -> Transfer {
        let repr = self.function.info(vreg).repr;
        Transfer {
            to: self.storage(vreg, to),
            from: self.storage(vreg, from),
            repr,
        }
    }

    fn note_origin(&mut self, inst: Option<u32>) {
        let mark = self.code.mark();
        self.origins
            .iter_mut()
            .for_each(|origins| origins.push((mark, inst)));
    }

    /// Checks the stack before anything has changed, so that the interpreter can take the call.
    fn prologue(&mut self, is_osr: bool) {
        self.note_origin(None);
        if !is_osr && (self.function.calls_methods || self.frame_bytes > UNCHECKED_FRAME) {
            let mut lowest = RSP;
            if self.frame_bytes > UNCHECKED_FRAME {
                lowest = Physical::Register(Reg::R11, Size::Qword);
                let end = Physical::at(Reg::RSP, -(self.frame_bytes as i32));
                self.code.emit(Code::Lea_r64_m, &[lowest, end]);
            }
            let limit = Physical::at(abi::THREAD, self.machine.thread.stack_limit);
            self.code.emit(Code::Cmp_r64_rm64, &[lowest, limit]);
            self.code
                .branch_out(Cond::Below.jump(false), self.machine.stubs.interpret);
        }
        self.code.emit(Code::Push_r64, &[RBP]);
        self.code.emit(Code::Mov_r64_rm64, &[RBP, RSP]);
        if self.frame_bytes > 0 {
            let code = if self.frame_bytes < 128 {
                Code::Sub_rm64_imm8
            } else {
                Code::Sub_rm64_imm32
            };
            self.code
                .emit(code, &[RSP, Physical::Immediate(self.frame_bytes.into())]);
        }
    }

    fn is_empty(&self, id: u32) -> bool {
        let block = &self.function.blocks[id as usize];
        let has_no_code = |index: u32| {
            let inst = &self.function.insts[index as usize];
            let stays = || {
                let copied = inst.operands.start;
                self.allocation.intervals.is_coalesced(self.function, index)
                    || self.operand(copied) == self.operand(copied + 1)
            };
            self.allocation.moves.of(index).is_empty()
                && (inst.steps.is_empty() || inst.is_copy && stays())
        };
        block.exit == Exit::Goto
            && self.allocation.edge_moves[id as usize].is_empty()
            && block.insts.clone().all(has_no_code)
    }

    /// Emits a block, or with `is_copy` its code once more, whose slow paths are the original's.
    fn block(&mut self, id: u32, next: Option<u32>, is_copy: bool) {
        let (function, allocation) = (self.function, self.allocation);
        let block = &function.blocks[id as usize];
        if !is_copy {
            self.code.bind(self.block_labels[id as usize]);
        }
        for inst in block.insts.clone() {
            self.note_origin(Some(inst));
            self.flags_are_live = function.insts[inst as usize].reads_flags;
            for moved in allocation.moves.of(inst) {
                let transfer = self.transfer(moved);
                self.mover().transfer(transfer);
            }
            if !allocation.intervals.is_coalesced(function, inst) {
                self.in_line_steps(id, inst, is_copy);
            }
        }
        let transfers = allocation.edge_moves[id as usize]
            .iter()
            .map(|m| self.transfer(m));
        let transfers = transfers.collect();
        self.mover().parallel(transfers);

        let label = |way: usize| self.block_labels[block.successors[way].target as usize];
        let next = next.map(|next| self.block_labels[next as usize]);
        let last = match block.exit {
            Exit::None => return,
            Exit::Goto => label(0),
            Exit::Branch(condition) => {
                let (yes, no) = (label(0), label(1));
                let yes_is_rare = block.successors[0].frequency < block.successors[1].frequency;
                if Some(yes) == next || (Some(no) != next && yes_is_rare) {
                    self.code.jump(Some(condition.negated()), no);
                    yes
                } else {
                    self.code.jump(Some(condition), yes);
                    no
                }
            }
        };
        if Some(last) != next {
            self.code.jump(None, last);
        }
    }

    /// The blocks that a hot jump from later in their own chain goes back to, unless about as many
    /// runs fall into them, and so through the padding.
    fn loop_tops(&self, layout: &Layout) -> Vec<bool> {
        let mut chains = vec![None; self.function.blocks.len()];
        let mut tops = vec![false; chains.len()];
        let mut chain = None;
        let mut falling = vec![0.0; chains.len()];
        for (place, &id) in layout.order.iter().enumerate() {
            chain = layout.is_head[id as usize].then_some(id).or(chain);
            chains[id as usize] = chain;
            for edge in &self.function.blocks[id as usize].successors {
                let target = layout.destinations[edge.target as usize] as usize;
                if layout.order.get(place + 1) == Some(&(target as u32)) {
                    falling[target] = edge.frequency;
                }
                tops[target] |= chains[target] == chain
                    && edge.frequency >= ALIGNED_FREQUENCY.max(3.0 * falling[target]);
            }
        }
        tops
    }
}

pub(crate) fn emit(
    function: &Function,
    allocation: &Allocation,
    mut tables: Writer,
    machine: &Machine,
    options: &Options,
) -> Result<Emitted, String> {
    let outgoing_bytes = 8 * function.outgoing_words as u32;
    let mut code = Assembler::new(function.pool.clone());
    let mut emitter = Emitter {
        function,
        allocation,
        machine,
        frame_bytes: (allocation.slot_bytes + outgoing_bytes).next_multiple_of(16),
        widest_bytes: (function.vregs.iter())
            .fold(0, |bytes, info| info.repr.slot_bytes().max(bytes)),
        block_labels: function.blocks.iter().map(|_| code.label()).collect(),
        local_labels: (0..function.local_labels).map(|_| code.label()).collect(),
        code,
        flags_are_live: false,
        cold: Vec::new(),
        returns: Vec::new(),
        jump_tables: FxHashMap::default(),
        origins: options.listing.then(Vec::new),
    };
    let layout = layout::arrange(function, |block| emitter.is_empty(block), options.layout);
    let arrivals = layout
        .destinations
        .iter()
        .map(|&block| emitter.block_labels[block as usize]);
    emitter.block_labels = arrivals.collect();
    let loop_tops = emitter.loop_tops(&layout);

    emitter.prologue(function.is_osr);
    for (index, &block) in layout.order.iter().enumerate() {
        if options.align_loops && loop_tops[block as usize] {
            emitter.code.align(LOOP_ALIGNMENT);
        }
        let next = layout.order.get(index + 1).copied();
        let run = dispatch::copied_after(function, &layout, block, next);
        emitter.block(block, run.first().copied().or(next), false);
        for (place, &copied) in run.iter().enumerate() {
            emitter.block(copied, run.get(place + 1).copied(), true);
        }
    }
    emitter.out_of_line_steps();

    let (code, offsets) = emitter.code.finish()?;
    emitter.write_sites(&mut tables, &offsets);
    let origins = emitter.origins.iter().flatten();
    Ok(Emitted {
        code,
        tables: tables.finish(),
        origins: origins
            .map(|&(mark, inst)| (offsets.of_mark(mark), inst))
            .collect(),
    })
}
