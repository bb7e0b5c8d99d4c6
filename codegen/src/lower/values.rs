//! Temps as operands: in registers, as immediates, or as the memory that they are loaded from.

use iced_x86::Code;
use jitra_opt::ir::{Access, Op, Temp, Type};

use super::Lowerer;
use super::builder::{Mode, Source, imm};
use super::plan::{Treatment, displacement};
use crate::machine::{ObjectPlace, object};
use crate::mir::{Constant, Repr, VReg};
use crate::x64::Size;

pub(super) fn repr_of(ty: Type) -> Repr {
    match ty {
        Type::Long => Repr::I64,
        Type::Float => Repr::F32,
        Type::Double => Repr::F64,
        Type::Ref => Repr::Reference,
        Type::Vector => Repr::V128,
        Type::Int | Type::Void | Type::Proof => Repr::I32,
    }
}

impl Lowerer<'_> {
    pub fn repr(&self, ty: Type) -> Repr {
        if ty == Type::Vector {
            self.vectors
        } else {
            repr_of(ty)
        }
    }

    /// The register that takes the result of `temp`.
    pub fn result(&mut self, temp: Temp) -> VReg {
        self.result_as(temp, self.repr(self.graph[temp].ty))
    }

    pub fn result_as(&mut self, temp: Temp, repr: Repr) -> VReg {
        *self.registers[temp].get_or_insert_with(|| self.b.vreg(repr))
    }

    /// The bits of a number, of null, or of the address of a pinned object.
    pub fn known_bits(&self, temp: Temp) -> Option<i64> {
        match self.graph[temp].op {
            Op::Const(bits) => Some(bits),
            Op::Object(object) => match self.host.object_place(object) {
                ObjectPlace::Pinned(address) => Some(address.into()),
                ObjectPlace::Cell(_) => None,
            },
            _ => None,
        }
    }

    pub fn immediate(&self, temp: Temp) -> Option<i32> {
        let bits = self
            .known_bits(temp)
            .filter(|_| !self.graph[temp].ty.is_floating());
        bits.and_then(|bits| bits.try_into().ok())
    }

    pub fn constant_of(&mut self, temp: Temp) -> Option<Constant> {
        Some(match self.graph[temp].op {
            Op::Const(bits) if self.graph[temp].ty.is_floating() => Constant::Pooled {
                bits,
                offset: self.b.pooled(bits, 8),
            },
            Op::Const(_) if self.graph[temp].ty == Type::Vector => self.repeated_constant(0),
            Op::Const(bits) => Constant::Bits(bits),
            Op::Object(object) => match self.host.object_place(object) {
                ObjectPlace::Pinned(address) => Constant::Bits(address.into()),
                ObjectPlace::Cell(address) => Constant::Cell(address),
            },
            _ => return None,
        })
    }

    /// Whether `temp` was left to its user, who now takes it over.
    pub fn take_deferred(&mut self, temp: Temp) -> bool {
        let is_deferred = self.is_deferred(temp);
        if is_deferred {
            self.plan.treatments[temp] = Treatment::InPlace;
        }
        is_deferred
    }

    pub fn is_deferred(&self, temp: Temp) -> bool {
        self.plan.treatments[temp] == Treatment::Deferred
    }

    /// The register of `temp`. A reference may be in either form.
    pub fn held(&mut self, temp: Temp) -> VReg {
        if self.take_deferred(temp) {
            self.instruction(temp);
        }
        match self.constant_of(temp) {
            Some(constant) => self.b.constant(constant, self.repr(self.graph[temp].ty)),
            None => self.result(temp),
        }
    }

    /// The register of `temp`. A reference is an address.
    pub fn value(&mut self, temp: Temp) -> VReg {
        let held = self.held(temp);
        if self.b.repr(held) != Repr::Compressed {
            return held;
        }
        let address = self.b.vreg(Repr::Reference);
        let to = self.b.in_place(address, held);
        self.b
            .x86(Code::Shl_rm64_imm8, &[to, imm(object::REFERENCE_SHIFT)]);
        self.b.end();
        address
    }

    pub fn values(&mut self, temps: &[Temp]) -> Vec<VReg> {
        temps.iter().map(|&temp| self.value(temp)).collect()
    }

    /// A register with the reference `temp` as the heap stores it.
    pub fn compressed(&mut self, temp: Temp) -> VReg {
        if let Some(address) = self.known_bits(temp) {
            let bits = Constant::Bits(address >> object::REFERENCE_SHIFT);
            return self.b.constant(bits, Repr::Compressed);
        }
        if let Some(cell) = self.constant_of(temp) {
            return self.b.constant(cell, Repr::Compressed);
        }
        let held = self.held(temp);
        if self.b.repr(held) == Repr::Compressed {
            return held;
        }
        let compressed = self.b.vreg(Repr::Compressed);
        let shift = imm(object::REFERENCE_SHIFT);
        if self.machine.features.bmi {
            let from = self.b.read_or_load(held);
            let to = self.b.define_reusing(compressed, 1).sized(Size::Qword);
            self.b.x86(Code::VEX_Rorx_r64_rm64_imm8, &[to, from, shift]);
        } else {
            let to = self.b.in_place(compressed, held).sized(Size::Qword);
            self.b.x86(Code::Shr_rm64_imm8, &[to, shift]);
        }
        self.b.end();
        compressed
    }

    /// The memory that the deferred `temp` reads, if it reads a whole value of its type.
    pub fn take_memory(&mut self, temp: Temp) -> Option<Mode> {
        let inst = self.graph[temp];
        let is_whole = match inst.op {
            Op::Load(access) => access.width.bytes() >= 4,
            Op::LoadLanes {
                access,
                lanes,
                masked,
            } => access.width.bytes() == lanes.width.bytes() && !masked,
            op => matches!(op, Op::Length | Op::ClassOf),
        };
        (is_whole && self.take_deferred(temp)).then(|| self.read_address(temp))
    }

    /// `temp` as a register or as memory. It must not be a reference.
    pub fn loadable(&mut self, temp: Temp) -> Source {
        match self.take_memory(temp) {
            Some(mode) => Source::Memory(mode),
            None => Source::Register(self.value(temp)),
        }
    }

    /// As [`Lowerer::loadable`], or as an immediate.
    pub fn source(&mut self, temp: Temp) -> Source {
        match self.immediate(temp) {
            Some(value) => Source::Immediate(value.into()),
            None => self.loadable(temp),
        }
    }

    /// The operands of a commutative operation, with the one that needs no register last.
    pub fn commuted(&self, left: Temp, right: Temp) -> (Temp, Temp) {
        let ease = |temp: Temp| {
            let is_constant = self.graph[temp].op.is_constant();
            (
                self.immediate(temp).is_some(),
                self.is_deferred(temp),
                is_constant,
            )
        };
        if ease(left) > ease(right) {
            (right, left)
        } else {
            (left, right)
        }
    }

    /// The address at `offset` from an object or a raw address.
    pub fn field(&mut self, base: Temp, offset: i32) -> Mode {
        if let Some(displacement) = self
            .immediate(base)
            .and_then(|base| base.checked_add(offset))
        {
            return Mode {
                displacement,
                ..Mode::default()
            };
        }
        let held = self.held(base);
        let mode = Mode {
            displacement: offset,
            ..Mode::default()
        };
        match self.b.repr(held) {
            Repr::Compressed => Mode {
                index: Some(held),
                shift: object::REFERENCE_SHIFT,
                ..mode
            },
            _ => Mode {
                base: Some(held),
                ..mode
            },
        }
    }

    /// The address that a load, `Length` or `ClassOf` reads.
    pub fn read_address(&mut self, temp: Temp) -> Mode {
        let inst = self.graph[temp];
        match inst.op.access() {
            Some(access) => self.address(access, inst.args),
            None if inst.op == Op::Length => self.field(inst.args[0], object::LENGTH),
            None => self.field(inst.args[0], object::CLASS),
        }
    }

    /// The address of a memory operation with these operands.
    pub fn address(&mut self, access: Access, args: &[Temp]) -> Mode {
        let (base, index, scale) = (args[0], args[1], i32::from(access.scale));
        let offset_of = |index: i32| index.checked_mul(scale)?.checked_add(access.offset);
        if let Some(offset) = self.immediate(index).and_then(offset_of) {
            return self.field(base, offset);
        }
        let (index, addend) = self.index(index);
        let displacement = access.offset + addend * scale;
        let mode = Mode {
            base: None,
            index: Some(index),
            shift: scale.ilog2() as u8,
            displacement,
        };
        match self
            .immediate(base)
            .and_then(|base| base.checked_add(displacement))
        {
            Some(displacement) => Mode {
                displacement,
                ..mode
            },
            None => Mode {
                base: Some(self.value(base)),
                ..mode
            },
        }
    }

    /// An index as a 64-bit register and a constant.
    fn index(&mut self, temp: Temp) -> (VReg, i32) {
        let inst = self.graph[temp];
        let is_split = self.plan.treatments[temp] == Treatment::Displacement;
        let Some(addend) = displacement(self.graph, &inst).filter(|_| is_split) else {
            return (self.value(temp), 0);
        };
        let term = self.value(inst.args[0]);
        // The sum is not negative. If the constant is, the term is right as an unsigned number.
        if inst.ty == Type::Long || addend <= 0 {
            return (term, addend);
        }
        let extended = *self.sign_extended.entry(term).or_insert_with(|| {
            let extended = self.b.vreg(Repr::I64);
            self.b
                .unary(Code::Movsxd_r64_rm32, extended, Source::Register(term));
            extended
        });
        (extended, addend)
    }
}
