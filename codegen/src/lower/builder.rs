//! Writes machine instructions: operands and steps are added, and then `end` closes them into one.

use iced_x86::Code;
use jitra_opt::ir::Temp;
use rustc_hash::FxHashMap;

use crate::mir::{
    Address, Arg, Base, Constant, Function, Inst, Need, Operand, OperandId, Repr, Role, Step,
    Target, VReg, VRegInfo,
};
use crate::x64::{Cond, Reg, RegSet, Size, abi};

/// An address over virtual registers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mode {
    pub base: Option<VReg>,
    pub index: Option<VReg>,
    pub shift: u8,
    pub displacement: i32,
}

/// A value as the last operand of an x86 instruction.
#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    Register(VReg),
    Immediate(i64),
    Memory(Mode),
}

impl Arg {
    pub(super) fn sized(self, size: Size) -> Self {
        match self {
            Self::Operand(id, _) => Self::Operand(id, size),
            Self::Fixed(register, _) => Self::Fixed(register, size),
            other => other,
        }
    }

    pub(super) fn dword(self) -> Self {
        self.sized(Size::Dword)
    }

    pub(super) fn id(self) -> OperandId {
        match self {
            Self::Operand(id, _) => id,
            _ => unreachable!("{self:?} is not an operand"),
        }
    }

    pub(super) fn base(self) -> Base {
        match self {
            Self::Fixed(register, _) => Base::Fixed(register),
            _ => Base::Operand(self.id()),
        }
    }

    /// The memory at this offset from where the register points.
    pub(super) fn at(self, displacement: i32) -> Self {
        Self::Memory(Address {
            base: Some(self.base()),
            displacement,
            ..Address::default()
        })
    }

    pub(super) fn indexed(self, index: Arg, shift: u8, displacement: i32) -> Self {
        let (base, index) = (Some(self.base()), Some(index.base()));
        Self::Memory(Address {
            base,
            index,
            shift,
            displacement,
        })
    }

    /// The memory at this offset from the register shifted left.
    pub(super) fn scaled(self, shift: u8, displacement: i32) -> Self {
        Self::Memory(Address {
            base: None,
            index: Some(self.base()),
            shift,
            displacement,
        })
    }
}

pub(super) fn fixed(register: Reg) -> Arg {
    Arg::Fixed(register, Size::Qword)
}

pub(super) fn thread(offset: i32) -> Arg {
    fixed(abi::THREAD).at(offset)
}

pub(super) fn absolute(address: u32) -> Arg {
    Arg::Memory(Address {
        displacement: address as i32,
        ..Address::default()
    })
}

pub(super) fn imm(value: impl Into<i64>) -> Arg {
    Arg::Immediate(value.into())
}

pub(super) struct Builder {
    pub function: Function,
    /// The instruction being written.
    pub open: Inst,
    constants: FxHashMap<(Constant, Repr), VReg>,
    pooled: FxHashMap<(i64, usize), u32>,
}

impl Builder {
    /// `size` is about how many instructions there will be.
    pub fn new(origin: Temp, size: usize) -> Self {
        Self {
            function: Function {
                insts: Vec::with_capacity(size),
                operands: Vec::with_capacity(3 * size),
                steps: Vec::with_capacity(3 * size),
                args: Vec::with_capacity(3 * size),
                vregs: Vec::with_capacity(size),
                ..Function::default()
            },
            open: Inst {
                operands: 0..0,
                steps: 0..0,
                clobbers: RegSet::EMPTY,
                is_copy: false,
                reads_flags: false,
                is_safepoint: false,
                origin,
            },
            constants: FxHashMap::default(),
            pooled: FxHashMap::default(),
        }
    }

    pub fn end(&mut self) {
        let operands = self.function.operands.len() as u32;
        let steps = self.function.steps.len() as u32;
        let open = &mut self.open;
        (open.operands.end, open.steps.end) = (operands, steps);
        self.function.insts.push(open.clone());
        (open.operands.start, open.steps.start) = (operands, steps);
        open.clobbers = RegSet::EMPTY;
        (open.is_copy, open.reads_flags, open.is_safepoint) = (false, false, false);
    }

    pub fn vreg(&mut self, repr: Repr) -> VReg {
        self.function.vregs.push(VRegInfo {
            repr,
            constant: None,
            hint: None,
        });
        VReg(self.function.vregs.len() as u32 - 1)
    }

    pub fn repr(&self, vreg: VReg) -> Repr {
        self.function.info(vreg).repr
    }

    pub fn hint(&mut self, vreg: VReg, register: Reg) {
        self.function.vregs[vreg.index()]
            .hint
            .get_or_insert(register);
    }

    pub fn constant(&mut self, constant: Constant, repr: Repr) -> VReg {
        let vregs = &mut self.function.vregs;
        *self.constants.entry((constant, repr)).or_insert_with(|| {
            vregs.push(VRegInfo {
                repr,
                constant: Some(constant),
                hint: None,
            });
            VReg(vregs.len() as u32 - 1)
        })
    }

    /// The offset in the pool of `bits`, repeated to fill `bytes`, and aligned to as many.
    pub fn pooled(&mut self, bits: i64, bytes: usize) -> u32 {
        let pool = &mut self.function.pool;
        *self.pooled.entry((bits, bytes)).or_insert_with(|| {
            let offset = pool.len().next_multiple_of(bytes);
            pool.resize(offset, 0);
            pool.extend(bits.to_le_bytes().into_iter().cycle().take(bytes));
            offset as u32
        })
    }

    pub fn next_operand(&self) -> OperandId {
        self.function.operands.len() as u32
    }

    pub fn operand(&mut self, vreg: VReg, role: Role) -> Arg {
        self.function.operands.push(Operand { vreg, role });
        Arg::Operand(self.next_operand() - 1, self.repr(vreg).size())
    }

    pub fn read(&mut self, vreg: VReg) -> Arg {
        self.operand(vreg, Role::Early(Need::Register))
    }

    pub fn read_late(&mut self, vreg: VReg) -> Arg {
        self.operand(vreg, Role::Late(Need::Register))
    }

    pub fn read_or_load(&mut self, vreg: VReg) -> Arg {
        self.operand(vreg, Role::Early(Need::RegisterOrMemory))
    }

    /// For [`Builder::copy_to`], which can take a value from anywhere.
    pub fn read_anywhere(&mut self, vreg: VReg) -> Arg {
        self.operand(vreg, Role::Early(Need::Anything))
    }

    /// Keeps a value alive through the instruction, anywhere.
    pub fn keep(&mut self, vreg: VReg) -> Arg {
        self.operand(vreg, Role::Late(Need::Anything))
    }

    pub fn define(&mut self, vreg: VReg) -> Arg {
        self.define_reusing(vreg, 0)
    }

    pub fn define_reusing(&mut self, vreg: VReg, reuse: u8) -> Arg {
        self.operand(vreg, Role::Define { reuse })
    }

    pub fn scratch(&mut self, repr: Repr) -> Arg {
        let vreg = self.vreg(repr);
        self.operand(vreg, Role::Scratch)
    }

    pub fn address(&mut self, mode: Mode, timing: fn(Need) -> Role) -> Arg {
        let [base, index] = [mode.base, mode.index]
            .map(|part| part.map(|vreg| self.operand(vreg, timing(Need::Register)).base()));
        Arg::Memory(Address {
            base,
            index,
            shift: mode.shift,
            displacement: mode.displacement,
        })
    }

    pub fn source(&mut self, source: Source, timing: fn(Need) -> Role) -> Arg {
        match source {
            Source::Register(vreg) => self.operand(vreg, timing(Need::RegisterOrMemory)),
            Source::Immediate(value) => Arg::Immediate(value),
            Source::Memory(mode) => self.address(mode, timing),
        }
    }

    pub fn step(&mut self, step: Step) {
        self.function.steps.push(step);
    }

    pub fn x86(&mut self, code: Code, args: &[Arg]) {
        let start = self.function.args.len() as u32;
        self.function.args.extend(args);
        self.step(Step::X86(code, start..start + args.len() as u32));
    }

    pub fn atomic(&mut self, code: Code, args: &[Arg]) {
        self.step(Step::Lock);
        self.x86(code, args);
    }

    pub fn copy_to(&mut self, to: Arg, from: Arg) {
        self.step(Step::Move {
            to: to.base(),
            from: from.id(),
        });
    }

    pub fn label(&mut self) -> u32 {
        self.function.local_labels += 1;
        self.function.local_labels - 1
    }

    pub fn bind(&mut self, label: u32) {
        self.step(Step::Label(label));
    }

    pub fn jump(&mut self, label: u32) {
        self.step(Step::Jump(None, Target::Local(label)));
    }

    pub fn jump_if(&mut self, condition: Cond, label: u32) {
        self.step(Step::Jump(Some(condition), Target::Local(label)));
    }

    /// Jumps to a new label, which the caller binds.
    pub fn branch(&mut self, condition: Cond) -> u32 {
        let label = self.label();
        self.jump_if(condition, label);
        label
    }

    /// Ends the usual path, and starts the one at `slow`. Returns the label after the usual path.
    pub fn out_of_line(&mut self, slow: u32) -> u32 {
        let done = self.label();
        self.bind(done);
        self.step(Step::OutOfLine);
        self.bind(slow);
        done
    }

    /// A whole instruction, which coalescing may remove.
    pub fn copy(&mut self, to: VReg, from: VReg) {
        self.in_place(to, from);
        self.open.is_copy = true;
        self.end();
    }

    /// The whole instruction `code to, from`, which only writes its first operand.
    pub fn unary(&mut self, code: Code, to: VReg, from: Source) {
        let reuse = matches!(from, Source::Register(_));
        let from = self.source(from, Role::Early);
        let to = self.define_reusing(to, reuse.into());
        self.x86(code, &[to, from]);
        self.end();
    }

    /// The whole instruction `to = left ∘ right`, by a code that overwrites its first operand.
    pub fn two_address(&mut self, code: Code, to: VReg, left: VReg, right: Source, commutes: bool) {
        let commutes = commutes && matches!(right, Source::Register(_));
        let left = self.read_or_load(left);
        let right = self.source(right, if commutes { Role::Early } else { Role::Late });
        let to = self.define_reusing(to, 1 + u8::from(commutes));
        let args = self.function.args.len() as u32;
        self.function.args.extend([to, left, right]);
        self.step(Step::TwoAddress {
            code,
            args,
            commutes,
        });
        self.end();
    }

    /// The whole instruction `code to, left, right`.
    pub fn three_address(&mut self, code: Code, to: VReg, left: VReg, right: Source) {
        let (left, right) = (self.read(left), self.source(right, Role::Early));
        let to = self.define(to);
        self.x86(code, &[to, left, right]);
        self.end();
    }

    /// Starts an instruction that copies `from` to `to`, and goes on to change it there.
    pub fn in_place(&mut self, to: VReg, from: VReg) -> Arg {
        let from = self.read_anywhere(from);
        let to = self.define_reusing(to, 1);
        self.copy_to(to, from);
        to
    }
}
