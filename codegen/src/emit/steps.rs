//! Encodes the steps of an instruction, with its operands in their places.

use iced_x86::Code;

use super::moves::{Storage, Transfer};
use super::{Emitter, RBP, RSP};
use crate::mir::{Address, Arg, Base, OperandId, Step, Target, indices};
use crate::x64::abi::{ArgumentPlace, ArgumentPlaces};
use crate::x64::assembler::{Label, Memory, Physical};
use crate::x64::{Reg, Size};

/// `lea`, if it can do this addition into a register that is neither of its inputs.
fn as_lea(code: Code, left: Physical, right: Physical) -> Option<(Code, Memory)> {
    let lea = match code {
        Code::Add_r32_rm32 | Code::Add_rm32_imm8 | Code::Add_rm32_imm32 => Code::Lea_r32_m,
        Code::Add_r64_rm64 | Code::Add_rm64_imm8 | Code::Add_rm64_imm32 => Code::Lea_r64_m,
        _ => return None,
    };
    let Physical::Register(base, _) = left else {
        return None;
    };
    let sum = Memory {
        base: Some(base),
        ..Memory::default()
    };
    match right {
        Physical::Register(index, _) => Some((
            lea,
            Memory {
                index: Some(index),
                ..sum
            },
        )),
        Physical::Immediate(value) => Some((
            lea,
            Memory {
                displacement: value as i32,
                ..sum
            },
        )),
        Physical::Memory(_) => None,
    }
}

impl Emitter<'_> {
    pub(super) fn register(&self, base: Base) -> Reg {
        match base {
            Base::Fixed(register) => register,
            Base::Operand(id) => self.allocation.places[id as usize]
                .register()
                .expect("it asked for a register"),
        }
    }

    fn physical(&self, arg: Arg) -> Physical {
        match arg {
            Arg::Operand(id, size) => self.operand(id).0.operand(size),
            Arg::Fixed(register, size) => Physical::Register(register, size),
            Arg::Memory(Address {
                base,
                index,
                shift,
                displacement,
            }) => Physical::Memory(Memory {
                base: base.map(|base| self.register(base)),
                index: index.map(|index| self.register(index)),
                shift,
                displacement,
                in_pool: false,
            }),
            Arg::Pooled(offset) => Physical::pooled(offset),
            Arg::Immediate(value) => Physical::Immediate(value),
        }
    }

    fn label(&self, block: u32, target: Target) -> Label {
        match target {
            Target::Local(label) => self.local_labels[label as usize],
            Target::Successor(way) => {
                let edge = self.function.blocks[block as usize].successors[way as usize];
                self.block_labels[edge.target as usize]
            }
        }
    }

    fn copy(&mut self, to: Reg, from: OperandId) {
        let (from, repr) = self.operand(from);
        self.mover().transfer(Transfer {
            to: Storage::Register(to),
            from,
            repr,
        });
    }

    fn two_address(&mut self, code: Code, args: u32, commutes: bool) {
        let args = &self.function.args[args as usize..];
        let [to, left, right] = [0, 1, 2].map(|index| self.physical(args[index]));
        let (Physical::Register(register, _), Arg::Operand(source, _)) = (to, args[1]) else {
            unreachable!("a two-address step works on an operand, into a register");
        };
        let is_target = |input| matches!(input, Physical::Register(other, _) if other == register);
        if is_target(left) {
            self.code.emit(code, &[to, right]);
        } else if commutes && is_target(right) {
            self.code.emit(code, &[to, left]);
        } else if let Some((lea, sum)) = as_lea(code, left, right) {
            self.code.emit(lea, &[to, Physical::Memory(sum)]);
        } else {
            self.copy(register, source);
            self.code.emit(code, &[to, right]);
        }
    }

    fn pass_arguments(&mut self, operands: std::ops::Range<OperandId>) {
        let mut places = ArgumentPlaces::default();
        let transfer = |id| {
            let (from, repr) = self.operand(id);
            let to = match places.next(repr.class()) {
                ArgumentPlace::Register(register) => Storage::Register(register),
                ArgumentPlace::Stack(word) => Storage::Stack(Reg::RSP, 8 * i32::from(word)),
            };
            Transfer { to, from, repr }
        };
        let transfers = operands.map(transfer).collect();
        self.mover().parallel(transfers);
    }

    fn jump_table(
        &mut self,
        (block, step): (u32, u32),
        index: OperandId,
        scratch: OperandId,
        table: &[u32],
    ) {
        let targets = table
            .iter()
            .map(|&way| self.label(block, Target::Successor(way)));
        let targets: Vec<_> = targets.collect();
        let offset = self
            .jump_tables
            .entry(step)
            .or_insert_with(|| self.code.address_table(targets.into_iter()));
        let displacement = *offset as i32;
        let entry = Memory {
            base: None,
            index: Some(self.register(Base::Operand(index))),
            shift: 2,
            displacement,
            in_pool: true,
        };
        let scratch = self.register(Base::Operand(scratch));
        let target = Physical::Register(scratch, Size::Dword);
        self.code
            .emit(Code::Mov_r32_rm32, &[target, Physical::Memory(entry)]);
        self.code
            .emit(Code::Jmp_rm64, &[Physical::Register(scratch, Size::Qword)]);
    }

    fn leave_vector_code(&mut self) {
        if self.widest_bytes > 16 {
            self.code.emit(Code::VEX_Vzeroupper, &[]);
        }
    }

    fn step(&mut self, block: u32, step: &Step) {
        match *step {
            Step::X86(code, ref args) => {
                let mut operands = [Physical::Immediate(0); 4];
                for (operand, &arg) in operands.iter_mut().zip(&self.function.args[indices(args)]) {
                    *operand = self.physical(arg);
                }
                self.code.emit(code, &operands[..args.len()]);
            }
            Step::Lock => self.code.lock(),
            Step::Masked { zeroing } => self.code.mask_next(zeroing),
            Step::Move { to, from } => self.copy(self.register(to), from),
            Step::TwoAddress {
                code,
                args,
                commutes,
            } => self.two_address(code, args, commutes),
            Step::Jump(condition, target) => self.code.jump(condition, self.label(block, target)),
            Step::Label(label) => self.code.bind(self.local_labels[label as usize]),
            Step::JumpTable { .. } => unreachable!("a jump table is in line"),
            Step::OutOfLine => {}
            Step::PassArguments(ref operands) => self.pass_arguments(operands.clone()),
            Step::CallStub(address) => self.code.branch_out(Code::Call_rel32_64, address),
            Step::Trap => {
                let stubs = self.machine.stubs;
                let stub = if self.widest_bytes > 8 {
                    stubs.vector_trap
                } else {
                    stubs.trap
                };
                self.code.branch_out(Code::Call_rel32_64, stub);
            }
            Step::Returns(site) => self.returns.push((self.code.mark(), site)),
            Step::LeaveVectorCode => self.leave_vector_code(),
            Step::Return => {
                self.leave_vector_code();
                if self.frame_bytes > 0 {
                    self.code.emit(Code::Mov_r64_rm64, &[RSP, RBP]);
                }
                self.code.emit(Code::Pop_r64, &[RBP]);
                self.code.emit(Code::Retnq, &[]);
            }
        }
    }

    pub(super) fn in_line_steps(&mut self, block: u32, inst: u32, is_copy: bool) {
        let function = self.function;
        for index in function.insts[inst as usize].steps.clone() {
            match &function.steps[index as usize] {
                Step::OutOfLine if is_copy => return,
                Step::Label(_) if is_copy => {}
                Step::OutOfLine => return self.cold.push((block, inst, index)),
                &Step::JumpTable {
                    index: key,
                    scratch,
                    ref table,
                } => self.jump_table((block, index), key, scratch, table),
                step => self.step(block, step),
            }
        }
    }

    pub(super) fn out_of_line_steps(&mut self) {
        let function = self.function;
        for (block, inst, first) in std::mem::take(&mut self.cold) {
            self.note_origin(Some(inst));
            for step in &function.steps[indices(&(first..function.insts[inst as usize].steps.end))]
            {
                self.step(block, step);
            }
        }
    }
}
