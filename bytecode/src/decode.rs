//! Bytes to [`Instruction`]s.

use crate::opcode::*;
use crate::{
    BasicType, BinaryOp, Condition, Error, Instruction, InvokeKind, Kind, Literal, Reader, Result,
    StackOp, Switch,
};

// Opcodes come in runs; each table lists one run's members in order.
const ELEMENTS: [BasicType; 8] = {
    use BasicType::*;
    [Int, Long, Float, Double, Reference, Byte, Char, Short]
};
const STACK_OPS: [StackOp; 9] = {
    use StackOp::*;
    [Pop, Pop2, Dup, DupX1, DupX2, Dup2, Dup2X1, Dup2X2, Swap]
};
const ARITHMETIC: [BinaryOp; 5] = {
    use BinaryOp::*;
    [Add, Sub, Mul, Div, Rem]
};
const BITWISE: [BinaryOp; 6] = {
    use BinaryOp::*;
    [Shl, Shr, Ushr, And, Or, Xor]
};
const CONVERSIONS: [BasicType; 15] = {
    use BasicType::*;
    [
        Long, Float, Double, Int, Float, Double, Int, Long, Double, Int, Long, Float, Byte, Char,
        Short,
    ]
};
const CONDITIONS: [Condition; 6] = {
    use Condition::*;
    [Eq, Ne, Lt, Ge, Gt, Le]
};

/// The instruction at `bci`, and the offset of the one after it. Targets are not checked.
#[inline]
pub fn decode(code: &[u8], bci: u32) -> Result<(Instruction<'_>, u32)> {
    let mut reader = Reader::new(code.get(bci as usize..).unwrap_or_default());
    match read(&mut reader, bci) {
        Ok(instruction) => Ok((instruction, (code.len() - reader.rest().len()) as u32)),
        Err(Error::Truncated) => Err(Error::code(bci, "Falling off the end of the code")),
        Err(error) => Err(error),
    }
}

fn read<'a>(reader: &mut Reader<'a>, bci: u32) -> Result<Instruction<'a>> {
    use Instruction::*;
    let opcode = reader.u8()?;
    let after = |first: u8| usize::from(opcode - first);
    let near = |reader: &mut Reader| Ok(bci.wrapping_add_signed((reader.u16()? as i16).into()));
    let branch = |condition, kind, target| If {
        condition,
        kind,
        target,
    };
    let branch_on_zero = |condition, kind, target| IfZero {
        condition,
        kind,
        target,
    };
    let compare = |kind, unordered| Compare { kind, unordered };
    Ok(match opcode {
        NOP => Nop,
        ACONST_NULL => Push(Literal::Null),
        ICONST_M1..=ICONST_5 => Push(Literal::Int(after(ICONST_M1) as i32 - 1)),
        LCONST_0 | LCONST_1 => Push(Literal::Long(after(LCONST_0) as i64)),
        FCONST_0..=FCONST_2 => Push(Literal::Float(after(FCONST_0) as f32)),
        DCONST_0 | DCONST_1 => Push(Literal::Double(after(DCONST_0) as f64)),
        BIPUSH => Push(Literal::Int((reader.u8()? as i8).into())),
        SIPUSH => Push(Literal::Int((reader.u16()? as i16).into())),
        LDC => Ldc(reader.u8()?.into()),
        LDC_W | LDC2_W => Ldc(reader.u16()?),
        ILOAD..=ALOAD | ISTORE..=ASTORE | RET => local_access(opcode, reader.u8()?.into()),
        ILOAD_0..=ALOAD_3 => {
            local_access(ILOAD + (opcode - ILOAD_0) / 4, after(ILOAD_0) as u16 % 4)
        }
        ISTORE_0..=ASTORE_3 => {
            local_access(ISTORE + (opcode - ISTORE_0) / 4, after(ISTORE_0) as u16 % 4)
        }
        IALOAD..=SALOAD => ArrayLoad(ELEMENTS[after(IALOAD)]),
        IASTORE..=SASTORE => ArrayStore(ELEMENTS[after(IASTORE)]),
        POP..=SWAP => Stack(STACK_OPS[after(POP)]),
        IADD..=DREM => Binary(ARITHMETIC[after(IADD) / 4], Kind::ALL[after(IADD) % 4]),
        INEG..=DNEG => Negate(Kind::ALL[after(INEG)]),
        ISHL..=LXOR => Binary(BITWISE[after(ISHL) / 2], Kind::ALL[after(ISHL) % 2]),
        IINC => Increment {
            local: reader.u8()?.into(),
            by: (reader.u8()? as i8).into(),
        },
        I2L..=I2S => Convert {
            from: Kind::ALL[after(I2L) / 3 % 4],
            to: CONVERSIONS[after(I2L)],
        },
        LCMP => compare(Kind::Long, 0),
        FCMPL => compare(Kind::Float, -1),
        FCMPG => compare(Kind::Float, 1),
        DCMPL => compare(Kind::Double, -1),
        DCMPG => compare(Kind::Double, 1),
        IFEQ..=IFLE => branch_on_zero(CONDITIONS[after(IFEQ)], Kind::Int, near(reader)?),
        IFNULL | IFNONNULL => {
            branch_on_zero(CONDITIONS[after(IFNULL)], Kind::Reference, near(reader)?)
        }
        IF_ICMPEQ..=IF_ICMPLE => branch(CONDITIONS[after(IF_ICMPEQ)], Kind::Int, near(reader)?),
        IF_ACMPEQ | IF_ACMPNE => {
            branch(CONDITIONS[after(IF_ACMPEQ)], Kind::Reference, near(reader)?)
        }
        GOTO => Goto(near(reader)?),
        JSR => Jsr(near(reader)?),
        GOTO_W => Goto(bci.wrapping_add(reader.u32()?)),
        JSR_W => Jsr(bci.wrapping_add(reader.u32()?)),
        TABLESWITCH | LOOKUPSWITCH => Switch(read_switch(reader, opcode, bci)?),
        IRETURN..=ARETURN => Return(Some(Kind::ALL[after(IRETURN)])),
        RETURN => Return(None),
        GETSTATIC => GetStatic(reader.u16()?),
        PUTSTATIC => PutStatic(reader.u16()?),
        GETFIELD => GetField(reader.u16()?),
        PUTFIELD => PutField(reader.u16()?),
        INVOKEVIRTUAL => Invoke(InvokeKind::Virtual, reader.u16()?),
        INVOKESPECIAL => Invoke(InvokeKind::Special, reader.u16()?),
        INVOKESTATIC => Invoke(InvokeKind::Static, reader.u16()?),
        // Two more bytes follow each of these indices; only the verifier reads them.
        INVOKEINTERFACE => Invoke(InvokeKind::Interface, (reader.u32()? >> 16) as u16),
        INVOKEDYNAMIC => Invoke(InvokeKind::Dynamic, (reader.u32()? >> 16) as u16),
        NEW => New(reader.u16()?),
        NEWARRAY => match BasicType::PRIMITIVES.get(usize::from(reader.u8()?.wrapping_sub(4))) {
            Some(&element) => NewPrimitiveArray(element),
            None => return Err(Error::code(bci, "Illegal primitive array type")),
        },
        ANEWARRAY => NewReferenceArray(reader.u16()?),
        MULTIANEWARRAY => NewMultiArray {
            class: reader.u16()?,
            dimensions: reader.u8()?,
        },
        ARRAYLENGTH => ArrayLength,
        ATHROW => Throw,
        CHECKCAST => CheckCast(reader.u16()?),
        INSTANCEOF => InstanceOf(reader.u16()?),
        MONITORENTER => MonitorEnter,
        MONITOREXIT => MonitorExit,
        WIDE => match reader.u8()? {
            IINC => Increment {
                local: reader.u16()?,
                by: reader.u16()? as i16,
            },
            inner @ (ILOAD..=ALOAD | ISTORE..=ASTORE | RET) => local_access(inner, reader.u16()?),
            _ => return Err(Error::code(bci, "Bad wide instruction")),
        },
        _ => return Err(Error::code(bci, format!("Bad instruction {opcode}"))),
    })
}

fn local_access<'a>(opcode: u8, local: u16) -> Instruction<'a> {
    let kind = |first: u8| Kind::ALL[usize::from(opcode - first)];
    match opcode {
        ILOAD..=ALOAD => Instruction::Load {
            kind: kind(ILOAD),
            local,
        },
        ISTORE..=ASTORE => Instruction::Store {
            kind: kind(ISTORE),
            local,
        },
        _ => Instruction::Ret { local },
    }
}

fn read_switch<'a>(reader: &mut Reader<'a>, opcode: u8, bci: u32) -> Result<Switch<'a>> {
    reader.bytes(3 - bci as usize % 4)?;
    let default = bci.wrapping_add(reader.u32()?);
    let first = reader.u32()? as i32;
    let (low, words) = if opcode == TABLESWITCH {
        let high = reader.u32()? as i32;
        if high < first {
            return Err(Error::code(bci, "Empty tableswitch"));
        }
        (Some(first), high.abs_diff(first) as usize + 1)
    } else {
        (None, first as u32 as usize * 2)
    };
    let (words, _) = reader.bytes(words * 4)?.as_chunks();
    Ok(Switch {
        default,
        bci,
        low,
        words,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_and_wide_forms_decode_alike() {
        let load = Instruction::Load {
            kind: Kind::Double,
            local: 2,
        };
        assert_eq!(decode(&[DLOAD_2], 0), Ok((load, 1)));
        assert_eq!(decode(&[DLOAD, 2], 0), Ok((load, 2)));
        assert_eq!(decode(&[WIDE, DLOAD, 0, 2], 0), Ok((load, 4)));
    }

    #[test]
    fn a_switch_is_aligned_and_relative_to_its_opcode() {
        let mut code = vec![NOP, LOOKUPSWITCH, 0, 0];
        code.extend([40, 2, -5, 50, 7, -1].map(i32::to_be_bytes).concat());
        let Ok((Instruction::Switch(switch), 28)) = decode(&code, 1) else {
            panic!("not a switch of 27 bytes");
        };
        assert_eq!(switch.default, 41);
        assert!(switch.cases().eq([(-5, 51), (7, 0)]));
        assert_eq!((switch.find(7), switch.find(6)), (Some(1), None));
    }

    #[test]
    fn a_huge_switch_is_refused_without_allocating() {
        let mut code = vec![TABLESWITCH, 0, 0, 0];
        code.extend([0, i32::MIN, i32::MAX].map(i32::to_be_bytes).concat());
        assert!(decode(&code, 0).is_err());
    }
}
