//! The machine IR: blocks of instructions over virtual registers.
//!
//! An instruction has two faces. The register allocator sees only its *operands*, each a virtual
//! register with a role. The emitter sees only its *steps*: x86 instructions, local jumps and
//! slow paths, which name those operands. So an allocation or a type check is written once, as one
//! instruction, and no move can land inside it.
//!
//! Flags may pass from an instruction to the next one: moves then leave them alone.

use std::ops::Range;

use iced_x86::Code;
use jitra_opt::ir::{self, Temp};

use crate::tables::{Action, OnException, Part, Trace};
use crate::x64::{Cond, Reg, RegClass, RegSet, Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct VReg(pub u32);

impl VReg {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How a value is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Repr {
    /// In a register, the upper half is zero.
    I32,
    I64,
    /// The address of an object.
    Reference,
    /// A reference as the heap stores it.
    Compressed,
    F32,
    F64,
    V128,
    V256,
    V512,
}

impl Repr {
    /// The smallest vector of at least so many bytes.
    pub(crate) fn of_vector(bytes: u32) -> Self {
        match bytes {
            0..=16 => Self::V128,
            17..=32 => Self::V256,
            _ => Self::V512,
        }
    }

    pub fn class(self) -> RegClass {
        match self {
            Self::I32 | Self::I64 | Self::Reference | Self::Compressed => RegClass::General,
            Self::F32 | Self::F64 | Self::V128 | Self::V256 | Self::V512 => RegClass::Vector,
        }
    }

    pub fn is_reference(self) -> bool {
        matches!(self, Self::Reference | Self::Compressed)
    }

    pub(crate) fn size(self) -> Size {
        match self {
            Self::I32 | Self::Compressed => Size::Dword,
            Self::I64 | Self::Reference => Size::Qword,
            Self::F32 | Self::F64 | Self::V128 => Size::Xmm,
            Self::V256 => Size::Ymm,
            Self::V512 => Size::Zmm,
        }
    }

    pub(crate) fn slot_bytes(self) -> u32 {
        match self {
            Self::V128 => 16,
            Self::V256 => 32,
            Self::V512 => 64,
            _ => 8,
        }
    }
}

/// A value that is made again wherever it is needed, and so has no definition and no slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Constant {
    Bits(i64),
    /// Floating-point bits, which are also at this offset of the pool.
    Pooled {
        bits: i64,
        offset: u32,
    },
    /// The compressed reference in the cell at this address, which the collector keeps up to date.
    Cell(u32),
}

impl VRegInfo {
    /// Whether an instruction can read it from memory when it has no register.
    pub fn is_addressable(&self) -> bool {
        match self.constant {
            Some(Constant::Bits(_)) => false,
            Some(Constant::Cell(_)) => self.repr == Repr::Compressed,
            Some(Constant::Pooled { .. }) | None => true,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct VRegInfo {
    pub repr: Repr,
    pub constant: Option<Constant>,
    /// The register in which a later instruction would like to find it.
    pub hint: Option<Reg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    Register,
    RegisterOrMemory,
    /// A register, a slot or a constant.
    Anything,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Read before any result is written, so a result may take its register.
    Early(Need),
    /// Intact until the instruction's end.
    Late(Need),
    /// A result, best placed where one of the first `reuse` operands was.
    Define { reuse: u8 },
    /// A result that appears in this register, which the instruction clobbers.
    DefineIn(Reg),
    /// A register for the instruction's own use.
    Scratch,
}

impl Role {
    pub fn is_use(self) -> bool {
        matches!(self, Self::Early(_) | Self::Late(_))
    }

    pub fn is_definition(self) -> bool {
        matches!(self, Self::Define { .. } | Self::DefineIn(_))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub vreg: VReg,
    pub role: Role,
}

/// An index into the function's operands.
pub(crate) type OperandId = u32;

/// A register in an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    Operand(OperandId),
    Fixed(Reg),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Address {
    pub base: Option<Base>,
    pub index: Option<Base>,
    pub shift: u8,
    pub displacement: i32,
}

/// What a step gives an x86 instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arg {
    /// Wherever the allocator put this operand.
    Operand(OperandId, Size),
    Fixed(Reg, Size),
    Memory(Address),
    Pooled(u32),
    Immediate(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    /// One of the function's local labels.
    Local(u32),
    Successor(u32),
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    X86(Code, Range<u32>),
    /// Makes the next instruction atomic.
    Lock,
    /// Confines the next instruction to the lanes in `k1`, and clears the others if `zeroing`.
    Masked {
        zeroing: bool,
    },
    /// Copies an operand to a register, unless it is there.
    Move {
        to: Base,
        from: OperandId,
    },
    /// `to = left ∘ right` with a two-address instruction, for the three arguments from `args`.
    TwoAddress {
        code: Code,
        args: u32,
        commutes: bool,
    },
    Jump(Option<Cond>, Target),
    Label(u32),
    /// Jumps to the successor that `table[index]` names, through `scratch`.
    JumpTable {
        index: OperandId,
        scratch: OperandId,
        table: Vec<u32>,
    },
    /// The instruction's remaining steps are placed after all blocks.
    OutOfLine,
    /// Moves these operands to the places of a call's arguments.
    PassArguments(Range<OperandId>),
    CallStub(u32),
    /// Calls the runtime with all registers preserved.
    Trap,
    /// The call just made is this site.
    Returns(u32),
    /// Clears the upper halves of the vector registers, if the function uses them.
    LeaveVectorCode,
    Return,
}

#[derive(Clone, Debug)]
pub(crate) struct Inst {
    pub operands: Range<OperandId>,
    pub steps: Range<u32>,
    pub clobbers: RegSet,
    /// Whether it only copies its first operand to its second.
    pub is_copy: bool,
    /// Whether it takes the flags from the instruction before.
    pub reads_flags: bool,
    /// Whether the collector may run during it.
    pub is_safepoint: bool,
    /// The instruction that it came from.
    pub origin: Temp,
}

/// A point at which the runtime may look at the frame.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub inst: u32,
    pub action: Action,
    pub arguments: Vec<OperandId>,
    pub result: Option<Base>,
    pub trace: Trace,
    /// The parts of its frame state, if it has one, and the operands that they number.
    pub state: Range<u32>,
    pub values: Range<OperandId>,
    /// It names a landing pad by its block.
    pub on_exception: OnException,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// To the first successor.
    Goto,
    /// To the first successor if the flags say so, and else to the second.
    Branch(Cond),
    /// The block's steps never reach its end.
    None,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub target: u32,
    pub frequency: f32,
}

/// Its last instruction has no operands, which keeps live-out values apart from late uses.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub insts: Range<u32>,
    pub exit: Exit,
    pub successors: Vec<Edge>,
    pub frequency: f32,
    /// How many rarely taken branches lead here.
    pub coldness: u8,
    pub origin: ir::Block,
}

/// Blocks are ordered by coldness. Within that, a loop's blocks are together, and each block
/// follows at least one of its predecessors. No edge is critical.
#[derive(Default)]
pub(crate) struct Function {
    pub blocks: Vec<Block>,
    pub insts: Vec<Inst>,
    pub operands: Vec<Operand>,
    pub steps: Vec<Step>,
    pub args: Vec<Arg>,
    pub vregs: Vec<VRegInfo>,
    pub sites: Vec<Site>,
    pub state_parts: Vec<Part>,
    pub local_labels: u32,
    pub pool: Vec<u8>,
    pub outgoing_words: usize,
    pub calls_methods: bool,
    pub is_osr: bool,
}

pub(crate) fn indices(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Function {
    pub fn operands_of(&self, inst: u32) -> &[Operand] {
        &self.operands[indices(&self.insts[inst as usize].operands)]
    }

    pub fn info(&self, vreg: VReg) -> &VRegInfo {
        &self.vregs[vreg.index()]
    }

    pub fn is_constant(&self, vreg: VReg) -> bool {
        self.info(vreg).constant.is_some()
    }

    /// For each block, the blocks that lead to it, once for each edge.
    pub fn predecessors(&self) -> Lists<Edge> {
        let mut edges = Vec::new();
        for (source, block) in (0..).zip(&self.blocks) {
            let reversed = |edge: &Edge| {
                (
                    edge.target,
                    Edge {
                        target: source,
                        ..*edge
                    },
                )
            };
            edges.extend(block.successors.iter().map(reversed));
        }
        Lists::group(self.blocks.len(), &edges)
    }
}

/// A list for each of a dense range of keys, all in one allocation.
pub(crate) struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    /// No lists yet, for [`Lists::push`].
    pub fn with_capacity(keys: usize, items: usize) -> Self {
        let mut starts = Vec::with_capacity(keys + 1);
        starts.push(0);
        Self {
            starts,
            items: Vec::with_capacity(items),
        }
    }

    /// Adds the list of the next key.
    pub fn push(&mut self, items: impl IntoIterator<Item = T>) {
        self.items.extend(items);
        self.starts.push(self.items.len() as u32);
    }

    /// Items with one key keep their order.
    pub fn group(keys: usize, pairs: &[(u32, T)]) -> Self {
        let mut starts = vec![0; keys + 1];
        for &(key, _) in pairs {
            starts[key as usize] += 1;
        }
        for key in 0..keys {
            starts[key + 1] += starts[key];
        }
        let mut items: Vec<T> = pairs.iter().map(|&(_, item)| item).collect();
        for &(key, item) in pairs.iter().rev() {
            starts[key as usize] -= 1;
            items[starts[key as usize] as usize] = item;
        }
        Self { starts, items }
    }

    pub fn of(&self, key: u32) -> &[T] {
        &self.items[self.bounds(key)]
    }

    fn bounds(&self, key: u32) -> Range<usize> {
        self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize
    }
}
