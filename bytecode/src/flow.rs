//! Basic blocks, the kinds on the operand stack, and live locals.
//!
//! The interpreter's roots and the compiler's frame states both come from here, so they agree on
//! what a frame holds. A live local has the kind of the load that will read it, which verified
//! code makes unique; so locals need no forward pass. Subroutines must have been inlined.

use fixedbitset::FixedBitSet;

use crate::{Code, Effect, Error, Handler, Instruction, Kind, Pool, Result};

const KINDS: usize = Kind::ALL.len();

/// A run of instructions that is entered only at its head and lies under one set of handlers.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub start: u32,
    pub end: u32,
    /// Block numbers: jump targets in order, repeats included, then the fall-through.
    pub successors: Vec<u32>,
    /// The block number of each handler that covers it, in the exception table's order.
    pub handlers: Vec<u32>,
    /// The rows of the exception table that cover it, in order.
    pub covering: Vec<Handler>,
    /// The stack on entry, where the second slot of a long or a double is `None`.
    /// A block that cannot be reached has no stack, and its edges are not listed.
    pub stack: Option<Vec<Option<Kind>>>,
    /// Bit `local * KINDS + kind` says that the local will be read as that kind.
    live: FixedBitSet,
}

impl Block {
    /// The locals that are live on entry, in order.
    pub fn live_locals(&self) -> impl Iterator<Item = (u16, Kind)> + '_ {
        locals_in(&self.live)
    }

    pub fn is_live(&self, local: u16, kind: Kind) -> bool {
        self.live.contains(bit(local, kind))
    }
}

/// What a frame holds just before one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameShape {
    /// The live locals, in order.
    pub locals: Vec<(u16, Kind)>,
    /// One entry for each slot; the second slot of a long or a double is `None`.
    pub stack: Vec<Option<Kind>>,
}

/// The control and data flow of one method.
#[derive(Clone, Debug)]
pub struct Flow {
    /// By rising offset.
    pub blocks: Vec<Block>,
    /// Each block's uses and definitions of locals, in order.
    accesses: Vec<Vec<Access>>,
}

#[derive(Clone, Copy, Debug)]
struct Access {
    bci: u32,
    local: u16,
    kind: Kind,
    is_store: bool,
}

impl Flow {
    pub fn new(code: &Code, pool: &Pool) -> Result<Self> {
        let blocks = split_blocks(code)?;
        let accesses = vec![Vec::new(); blocks.len()];
        let mut flow = Self { blocks, accesses };
        for handler in code.handlers() {
            let first = flow
                .blocks
                .partition_point(|block| block.start < handler.start);
            let covered = flow.blocks[first..]
                .iter_mut()
                .take_while(|block| block.start < handler.end);
            covered.for_each(|block| block.covering.push(handler));
        }
        flow.walk_forward(code, pool)?;
        flow.solve_liveness(usize::from(code.max_locals) * KINDS);
        Ok(flow)
    }

    /// The number of the block that holds `bci`.
    pub fn block_at(&self, bci: u32) -> usize {
        self.blocks.partition_point(|block| block.start <= bci) - 1
    }

    /// The locals that are live just before the instruction at `bci`, in order.
    pub fn live_locals_at(&self, bci: u32) -> Vec<(u16, Kind)> {
        locals_in(&self.live_before(self.block_at(bci), bci)).collect()
    }

    /// What the frame holds just before the reachable instruction at `bci`.
    pub fn frame_at(&self, code: &Code, pool: &Pool, bci: u32) -> Result<FrameShape> {
        let block = &self.blocks[self.block_at(bci)];
        let stack = block.stack.clone();
        let mut stack = stack.ok_or_else(|| Error::code(bci, "Unreachable instruction"))?;
        let mut at = block.start;
        while at < bci {
            let (instruction, next) = code.decode(at)?;
            apply(&instruction, pool, &mut stack, at)?;
            at = next;
        }
        let locals = self.live_locals_at(bci);
        Ok(FrameShape { locals, stack })
    }

    /// The locals that hold a reference at `bci` on every path, read again or not, given those
    /// that do on entry. They include the live references.
    pub fn references_at(&self, mut on_entry: FixedBitSet, bci: u32) -> FixedBitSet {
        let after =
            |index: usize, mut held: FixedBitSet, end: u32, throughout: &mut FixedBitSet| {
                for store in self.accesses[index]
                    .iter()
                    .filter(|access| access.is_store && access.bci < end)
                {
                    let first = usize::from(store.local);
                    held.grow(first + store.kind.slots());
                    held.set_range(
                        first..first + store.kind.slots(),
                        store.kind == Kind::Reference,
                    );
                    throughout.intersect_with(&held);
                }
                held
            };
        let mut entries = vec![None; self.blocks.len()];
        entries[0] = Some(on_entry.clone());
        let mut pending = std::collections::BTreeSet::from([0]);
        while let Some(index) = pending.pop_first() {
            let block = &self.blocks[index];
            let mut throughout: FixedBitSet = entries[index].clone().unwrap_or_default();
            let at_end = after(index, throughout.clone(), block.end, &mut throughout);
            let normal = block
                .successors
                .iter()
                .map(|&target| (target as usize, &at_end));
            for (target, held) in normal.chain(
                block
                    .handlers
                    .iter()
                    .map(|&target| (target as usize, &throughout)),
            ) {
                match &mut entries[target] {
                    Some(known) if known.is_subset(held) => continue,
                    Some(known) => known.intersect_with(held),
                    unseen => *unseen = Some(held.clone()),
                }
                pending.insert(target);
            }
        }
        let index = self.block_at(bci);
        after(
            index,
            entries[index].take().unwrap_or_default(),
            bci,
            &mut on_entry,
        )
    }

    /// Visits each reachable block once, to find its edges, stack and accesses.
    fn walk_forward(&mut self, code: &Code, pool: &Pool) -> Result<()> {
        let mut pending = Vec::new();
        self.reach(0, &[], &mut pending)?;
        while let Some(index) = pending.pop() {
            let Block { start, end, .. } = self.blocks[index];
            let mut stack = self.blocks[index].stack.clone().unwrap_or_default();
            let mut targets = Vec::new();
            let mut bci = start;
            while bci < end {
                let (instruction, next) = code.decode(bci)?;
                apply(&instruction, pool, &mut stack, bci)?;
                self.accesses[index].extend(access_of(&instruction, bci, code)?);
                instruction.for_each_target(|target| targets.push(target));
                if next == end && instruction.falls_through() {
                    targets.push(end);
                }
                bci = next;
            }
            for target in &mut targets {
                *target = self.reach(*target, &stack, &mut pending)?;
            }
            self.blocks[index].successors = targets;
            for row in 0..self.blocks[index].covering.len() {
                let handler = self.blocks[index].covering[row];
                let target = self.reach(handler.target, &[Some(Kind::Reference)], &mut pending)?;
                self.blocks[index].handlers.push(target);
            }
        }
        Ok(())
    }

    fn reach(&mut self, bci: u32, stack: &[Option<Kind>], pending: &mut Vec<usize>) -> Result<u32> {
        let index = self.block_at(bci);
        let block = &mut self.blocks[index];
        if block.start != bci {
            return Err(Error::code(bci, "Falling off the end of the code"));
        }
        match &block.stack {
            Some(known) if known.len() != stack.len() => {
                return Err(Error::code(bci, "Inconsistent stack height"));
            }
            Some(_) => {}
            None => {
                block.stack = Some(stack.to_vec());
                pending.push(index);
            }
        }
        Ok(index as u32)
    }

    fn solve_liveness(&mut self, bits: usize) {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (index, block) in self.blocks.iter_mut().enumerate() {
            block.live = FixedBitSet::with_capacity(bits);
            for &target in block.successors.iter().chain(&block.handlers) {
                predecessors[target as usize].push(index);
            }
        }
        // Last block first: code mostly flows forward, so few blocks are seen twice.
        let mut pending: std::collections::BinaryHeap<_> = (0..self.blocks.len()).collect();
        let mut is_pending = vec![true; self.blocks.len()];
        while let Some(index) = pending.pop() {
            is_pending[index] = false;
            let live = self.live_before(index, self.blocks[index].start);
            if live == self.blocks[index].live {
                continue;
            }
            self.blocks[index].live = live;
            for &predecessor in &predecessors[index] {
                if !std::mem::replace(&mut is_pending[predecessor], true) {
                    pending.push(predecessor);
                }
            }
        }
    }

    fn live_before(&self, index: usize, bci: u32) -> FixedBitSet {
        let block = &self.blocks[index];
        let mut live = FixedBitSet::with_capacity(block.live.len());
        for &successor in &block.successors {
            live.union_with(&self.blocks[successor as usize].live);
        }
        let accesses = self.accesses[index].iter().rev();
        for access in accesses.take_while(|access| access.bci >= bci) {
            if access.is_store {
                let first = usize::from(access.local) * KINDS;
                live.remove_range(first..first + access.kind.slots() * KINDS);
            } else {
                live.insert(bit(access.local, access.kind));
            }
        }
        for &handler in &block.handlers {
            live.union_with(&self.blocks[handler as usize].live);
        }
        live
    }
}

fn bit(local: u16, kind: Kind) -> usize {
    usize::from(local) * KINDS + kind as usize
}

fn locals_in(live: &FixedBitSet) -> impl Iterator<Item = (u16, Kind)> + '_ {
    live.ones()
        .map(|bit| ((bit / KINDS) as u16, Kind::ALL[bit % KINDS]))
}

fn split_blocks(code: &Code) -> Result<Vec<Block>> {
    let length = code.bytes.len() as u32;
    let mut boundaries = FixedBitSet::with_capacity(code.bytes.len() + 1);
    boundaries.insert(code.bytes.len());
    let mut heads = vec![0, length];
    let mut bci = 0;
    while bci < length {
        let (instruction, next) = code.decode(bci)?;
        boundaries.insert(bci as usize);
        let known = heads.len();
        instruction.for_each_target(|target| heads.push(target));
        if heads.len() > known || !instruction.falls_through() {
            heads.push(next);
        }
        bci = next;
    }
    heads.extend(
        code.handlers()
            .flat_map(|row| [row.start, row.end, row.target]),
    );
    heads.sort_unstable();
    heads.dedup();
    if let Some(&head) = heads
        .iter()
        .find(|&&head| !boundaries.contains(head as usize))
    {
        return Err(Error::code(head, "Illegal target of jump or branch"));
    }
    let blocks = heads.array_windows().map(|&[start, end]| Block {
        start,
        end,
        ..Block::default()
    });
    Ok(blocks.collect())
}

fn access_of(instruction: &Instruction, bci: u32, code: &Code) -> Result<Option<Access>> {
    let (local, kind, is_store) = match *instruction {
        Instruction::Load { kind, local } => (local, kind, false),
        Instruction::Store { kind, local } => (local, kind, true),
        Instruction::Increment { local, .. } => (local, Kind::Int, false),
        Instruction::Jsr(_) | Instruction::Ret { .. } => {
            return Err(Error::code(bci, "Subroutine that was not inlined"));
        }
        _ => return Ok(None),
    };
    if usize::from(local) + kind.slots() > usize::from(code.max_locals) {
        return Err(Error::code(bci, "Illegal local variable number"));
    }
    Ok(Some(Access {
        bci,
        local,
        kind,
        is_store,
    }))
}

fn apply(
    instruction: &Instruction,
    pool: &Pool,
    stack: &mut Vec<Option<Kind>>,
    bci: u32,
) -> Result<()> {
    let underflow = || Error::code(bci, "Operand stack underflow");
    match instruction.effect(pool)? {
        Effect::Shuffle(op) => op.apply(stack).ok_or_else(underflow)?,
        Effect::Replace(popped, pushed) => {
            stack.truncate(stack.len().checked_sub(popped).ok_or_else(underflow)?);
            if let Some(kind) = pushed {
                stack.extend(&[Some(kind), None][..kind.slots()]);
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::opcode::*;

    fn attribute(code: &[u8], handlers: &[[u16; 4]]) -> Vec<u8> {
        let mut bytes = vec![0, 4, 0, 4];
        bytes.extend((code.len() as u32).to_be_bytes());
        bytes.extend(code);
        bytes.extend((handlers.len() as u16).to_be_bytes());
        bytes.extend(
            handlers
                .concat()
                .iter()
                .flat_map(|column| column.to_be_bytes()),
        );
        bytes.extend([0, 0]);
        bytes
    }

    fn frame(code: &[u8], handlers: &[[u16; 4]], bci: u32) -> Result<FrameShape> {
        let bytes = attribute(code, handlers);
        let (code, pool) = (Code::parse(&bytes)?, Pool::default());
        Flow::new(&code, &pool)?.frame_at(&code, &pool, bci)
    }

    #[test]
    fn a_reused_slot_has_the_kind_of_its_next_load() {
        let code = [ALOAD_0, POP, LCONST_0, LSTORE_0, LLOAD_0, LRETURN];
        assert_eq!(frame(&code, &[], 0).unwrap().locals, [(0, Kind::Reference)]);
        assert_eq!(frame(&code, &[], 3).unwrap().locals, []);
        assert_eq!(
            frame(&code, &[], 3).unwrap().stack,
            [Some(Kind::Long), None]
        );
        assert_eq!(frame(&code, &[], 4).unwrap().locals, [(0, Kind::Long)]);
    }

    #[test]
    fn a_handler_keeps_a_local_alive_across_a_store() {
        let code = [ACONST_NULL, ASTORE_1, RETURN, ALOAD_1, ATHROW];
        assert_eq!(frame(&code, &[], 0).unwrap().locals, []);
        let covered = frame(&code, &[[0, 3, 3, 0]], 0).unwrap();
        assert_eq!(covered.locals, [(1, Kind::Reference)]);
    }

    #[test]
    fn liveness_goes_round_a_loop() {
        let code = [ILOAD_2, POP, NOP, GOTO, 0xff, 0xfd];
        assert_eq!(frame(&code, &[], 2).unwrap().locals, [(2, Kind::Int)]);
    }

    #[test]
    fn a_reference_is_held_until_some_path_overwrites_it() {
        let code = [
            ICONST_0,
            IFEQ,
            0,
            5,
            ICONST_0,
            ISTORE_1,
            ACONST_NULL,
            ASTORE_2,
            RETURN,
        ];
        let bytes = attribute(&code, &[]);
        let flow = Flow::new(&Code::parse(&bytes).unwrap(), &Pool::default()).unwrap();
        let held =
            |bci| Vec::from_iter(flow.references_at([0, 1].into_iter().collect(), bci).ones());
        assert_eq!(
            (held(5), held(6), held(8)),
            (vec![0, 1], vec![0], vec![0, 2])
        );
    }

    #[test]
    fn damaged_code_is_an_error() {
        for code in [
            &[NOP][..],
            &[GOTO, 0, 1],
            &[POP, RETURN],
            &[LLOAD_3, LRETURN],
        ] {
            assert!(frame(code, &[], 0).is_err(), "{code:?}");
        }
    }
}
