//! Gives the encoder an instruction with its operands.

use iced_x86::{Code, IcedError, Instruction, MemoryOperand, Register};

use super::assembler::{Memory, Physical};
use super::{Reg, RegClass, Size};

fn memory_operand(memory: Memory) -> MemoryOperand {
    let address = |register: Option<Reg>| register.map_or(Register::None, |r| r.sized(Size::Qword));
    // To the encoder, 1 means "as short as fits" and 8 a full displacement.
    let displacement_size = match memory {
        Memory { base: None, .. } | Memory { in_pool: true, .. } => 8,
        Memory {
            displacement: 0, ..
        } => 0,
        _ => 1,
    };
    MemoryOperand::with_base_index_scale_displ_size(
        address(memory.base),
        address(memory.index),
        1 << memory.shift,
        memory.displacement.into(),
        displacement_size,
    )
}

pub(super) fn instruction(code: Code, operands: &[Physical]) -> Result<Instruction, IcedError> {
    use Physical::{Immediate as I, Memory as M, Register as R};
    let at = memory_operand;
    match *operands {
        // The indices of a gather fill a vector as large as its result.
        [
            R(_, size),
            M(
                from @ Memory {
                    index: Some(index), ..
                },
            ),
            ..,
        ] if index.class() == RegClass::Vector => {
            let mut plain = operands.to_vec();
            plain[1] = M(Memory {
                index: Some(Reg::RAX),
                ..from
            });
            let mut gather = instruction(code, &plain)?;
            gather.set_memory_index(index.sized(size));
            Ok(gather)
        }
        [] => Ok(Instruction::with(code)),
        [R(a, s)] => Instruction::with1(code, a.sized(s)),
        [M(a)] => Instruction::with1(code, at(a)),
        [I(a)] => Instruction::with1(code, a as i32),
        [R(a, s), R(b, t)] => Instruction::with2(code, a.sized(s), b.sized(t)),
        [R(a, s), M(b)] => Instruction::with2(code, a.sized(s), at(b)),
        [R(a, s), I(b)] => Instruction::with2(code, a.sized(s), b),
        [M(a), R(b, t)] => Instruction::with2(code, at(a), b.sized(t)),
        [M(a), I(b)] => Instruction::with2(code, at(a), b as i32),
        [R(a, s), R(b, t), R(c, u)] => Instruction::with3(code, a.sized(s), b.sized(t), c.sized(u)),
        [R(a, s), R(b, t), M(c)] => Instruction::with3(code, a.sized(s), b.sized(t), at(c)),
        [M(a), R(b, t), R(c, u)] => Instruction::with3(code, at(a), b.sized(t), c.sized(u)),
        [R(a, s), M(b), R(c, u)] => Instruction::with3(code, a.sized(s), at(b), c.sized(u)),
        [R(a, s), R(b, t), I(c)] => Instruction::with3(code, a.sized(s), b.sized(t), c as i32),
        [R(a, s), M(b), I(c)] => Instruction::with3(code, a.sized(s), at(b), c as i32),
        [R(a, s), R(b, t), R(c, u), I(d)] => {
            Instruction::with4(code, a.sized(s), b.sized(t), c.sized(u), d as i32)
        }
        [R(a, s), R(b, t), M(c), I(d)] => {
            Instruction::with4(code, a.sized(s), b.sized(t), at(c), d as i32)
        }
        [R(a, s), R(b, t), R(c, u), R(d, v)] => {
            Instruction::with4(code, a.sized(s), b.sized(t), c.sized(u), d.sized(v))
        }
        [R(a, s), R(b, t), M(c), R(d, v)] => {
            Instruction::with4(code, a.sized(s), b.sized(t), at(c), d.sized(v))
        }
        _ => unreachable!("no x86 instruction has the operands {operands:?}"),
    }
}
