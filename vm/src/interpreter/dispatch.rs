//! The loop that runs instructions.

use jitra_bytecode::opcode::*;
use jitra_bytecode::{BasicType, Instruction, InvokeKind, StackOp, decode};

use super::machine::{Machine, Reference};
use super::registers::{Operand, Registers};
use crate::metadata::profile::{NOT_TAKEN, TAKEN, bump};
use crate::metadata::{MethodRef, Use};
use crate::object::{array_of, primitive_array};
use crate::thread::{Frame, Thread, monitor};
use crate::throw::{Result, Throw, VERIFY};

/// Runs until an entry frame returns, or an instruction throws in the latest frame.
pub(super) fn run(thread: &Thread) -> Result<u64> {
    let mut machine = Machine {
        thread,
        registers: Registers::load(Frame::latest(thread)),
    };
    let m = &mut machine;
    // Ends the current method with this result.
    macro_rules! finish {
        ($result:expr) => {{
            let result = $result;
            if m.return_to_caller(result)? {
                return Ok(result);
            }
        }};
    }
    // A jump backward may hand the rest of the method to compiled code.
    macro_rules! jump {
        ($offset:expr) => {{
            let offset = $offset as isize;
            m.registers.advance(offset);
            if offset <= 0
                && let Some(result) = m.count_back_edge()?
            {
                finish!(result);
            }
        }};
    }
    macro_rules! branch {
        ($type:ty, |$value:ident| $condition:expr) => {{
            let $value: $type = m.registers.pop();
            if $condition {
                m.count(TAKEN);
                jump!(m.registers.index() as i16);
            } else {
                m.count(NOT_TAKEN);
                m.registers.advance(3);
            }
        }};
        ($type:ty, $operator:tt) => {{
            let right: $type = m.registers.pop();
            branch!($type, |left| left $operator right)
        }};
    }
    loop {
        match m.registers.byte(0) {
            NOP => m.registers.advance(1),
            ACONST_NULL | ICONST_0 | FCONST_0 => m.constant(0, 1),
            ICONST_M1 => m.constant(-1, 1),
            ICONST_1 => m.constant(1, 1),
            ICONST_2 => m.constant(2, 1),
            ICONST_3 => m.constant(3, 1),
            ICONST_4 => m.constant(4, 1),
            ICONST_5 => m.constant(5, 1),
            LCONST_0 | DCONST_0 => m.constant(0_i64, 1),
            LCONST_1 => m.constant(1_i64, 1),
            FCONST_1 => m.constant(1_f32, 1),
            FCONST_2 => m.constant(2_f32, 1),
            DCONST_1 => m.constant(1_f64, 1),
            BIPUSH => m.constant(i32::from(m.registers.byte(1) as i8), 2),
            SIPUSH => m.constant(i32::from(m.registers.index() as i16), 3),
            LDC => m.load_constant(m.registers.byte(1).into(), 1, 2)?,
            LDC_W => m.load_constant(m.registers.index(), 1, 3)?,
            LDC2_W => m.load_constant(m.registers.index(), 2, 3)?,

            ILOAD | FLOAD | ALOAD => m.load(m.registers.byte(1).into(), 1, 2),
            LLOAD | DLOAD => m.load(m.registers.byte(1).into(), 2, 2),
            ILOAD_0 | FLOAD_0 | ALOAD_0 => m.load(0, 1, 1),
            ILOAD_1 | FLOAD_1 | ALOAD_1 => m.load(1, 1, 1),
            ILOAD_2 | FLOAD_2 | ALOAD_2 => m.load(2, 1, 1),
            ILOAD_3 | FLOAD_3 | ALOAD_3 => m.load(3, 1, 1),
            LLOAD_0 | DLOAD_0 => m.load(0, 2, 1),
            LLOAD_1 | DLOAD_1 => m.load(1, 2, 1),
            LLOAD_2 | DLOAD_2 => m.load(2, 2, 1),
            LLOAD_3 | DLOAD_3 => m.load(3, 2, 1),
            ISTORE | FSTORE | ASTORE => m.store(m.registers.byte(1).into(), 1, 2),
            LSTORE | DSTORE => m.store(m.registers.byte(1).into(), 2, 2),
            ISTORE_0 | FSTORE_0 | ASTORE_0 => m.store(0, 1, 1),
            ISTORE_1 | FSTORE_1 | ASTORE_1 => m.store(1, 1, 1),
            ISTORE_2 | FSTORE_2 | ASTORE_2 => m.store(2, 1, 1),
            ISTORE_3 | FSTORE_3 | ASTORE_3 => m.store(3, 1, 1),
            LSTORE_0 | DSTORE_0 => m.store(0, 2, 1),
            LSTORE_1 | DSTORE_1 => m.store(1, 2, 1),
            LSTORE_2 | DSTORE_2 => m.store(2, 2, 1),
            LSTORE_3 | DSTORE_3 => m.store(3, 2, 1),
            IINC => m.increment(
                m.registers.byte(1).into(),
                (m.registers.byte(2) as i8).into(),
                3,
            ),
            WIDE => m.wide(),

            IALOAD | FALOAD => m.load_element(BasicType::Int)?,
            LALOAD | DALOAD => m.load_element(BasicType::Long)?,
            AALOAD => m.load_element(BasicType::Reference)?,
            BALOAD => m.load_element(BasicType::Byte)?,
            CALOAD => m.load_element(BasicType::Char)?,
            SALOAD => m.load_element(BasicType::Short)?,
            IASTORE | FASTORE => m.store_element(BasicType::Int)?,
            LASTORE | DASTORE => m.store_element(BasicType::Long)?,
            AASTORE => m.store_element(BasicType::Reference)?,
            BASTORE => m.store_element(BasicType::Byte)?,
            CASTORE | SASTORE => m.store_element(BasicType::Char)?,
            ARRAYLENGTH => {
                let length = m.object_at(1)?.length() as i32;
                m.unary(|_: Reference| length);
            }

            POP => m.shuffle(StackOp::Pop),
            POP2 => m.shuffle(StackOp::Pop2),
            DUP => m.shuffle(StackOp::Dup),
            DUP_X1 => m.shuffle(StackOp::DupX1),
            DUP_X2 => m.shuffle(StackOp::DupX2),
            DUP2 => m.shuffle(StackOp::Dup2),
            DUP2_X1 => m.shuffle(StackOp::Dup2X1),
            DUP2_X2 => m.shuffle(StackOp::Dup2X2),
            SWAP => m.shuffle(StackOp::Swap),

            IADD => m.binary(i32::wrapping_add),
            LADD => m.binary(i64::wrapping_add),
            FADD => m.binary(|a: f32, b: f32| a + b),
            DADD => m.binary(|a: f64, b: f64| a + b),
            ISUB => m.binary(i32::wrapping_sub),
            LSUB => m.binary(i64::wrapping_sub),
            FSUB => m.binary(|a: f32, b: f32| a - b),
            DSUB => m.binary(|a: f64, b: f64| a - b),
            IMUL => m.binary(i32::wrapping_mul),
            LMUL => m.binary(i64::wrapping_mul),
            FMUL => m.binary(|a: f32, b: f32| a * b),
            DMUL => m.binary(|a: f64, b: f64| a * b),
            IDIV => m.divide(i32::wrapping_div)?,
            LDIV => m.divide(i64::wrapping_div)?,
            FDIV => m.binary(|a: f32, b: f32| a / b),
            DDIV => m.binary(|a: f64, b: f64| a / b),
            IREM => m.divide(i32::wrapping_rem)?,
            LREM => m.divide(i64::wrapping_rem)?,
            FREM => m.binary(|a: f32, b: f32| a % b),
            DREM => m.binary(|a: f64, b: f64| a % b),
            INEG => m.unary(i32::wrapping_neg),
            LNEG => m.unary(i64::wrapping_neg),
            FNEG => m.unary(|a: f32| -a),
            DNEG => m.unary(|a: f64| -a),
            ISHL => m.binary(|a: i32, by: i32| a << (by & 31)),
            LSHL => m.binary(|a: i64, by: i32| a << (by & 63)),
            ISHR => m.binary(|a: i32, by: i32| a >> (by & 31)),
            LSHR => m.binary(|a: i64, by: i32| a >> (by & 63)),
            IUSHR => m.binary(|a: i32, by: i32| (a as u32 >> (by & 31)) as i32),
            LUSHR => m.binary(|a: i64, by: i32| (a as u64 >> (by & 63)) as i64),
            IAND => m.binary(|a: i32, b: i32| a & b),
            LAND => m.binary(|a: i64, b: i64| a & b),
            IOR => m.binary(|a: i32, b: i32| a | b),
            LOR => m.binary(|a: i64, b: i64| a | b),
            IXOR => m.binary(|a: i32, b: i32| a ^ b),
            LXOR => m.binary(|a: i64, b: i64| a ^ b),

            // Rust's casts saturate and send NaN to zero, as Java's do.
            I2L => m.unary(|a: i32| i64::from(a)),
            I2F => m.unary(|a: i32| a as f32),
            I2D => m.unary(|a: i32| f64::from(a)),
            L2I => m.unary(|a: i64| a as i32),
            L2F => m.unary(|a: i64| a as f32),
            L2D => m.unary(|a: i64| a as f64),
            F2I => m.unary(|a: f32| a as i32),
            F2L => m.unary(|a: f32| a as i64),
            F2D => m.unary(|a: f32| f64::from(a)),
            D2I => m.unary(|a: f64| a as i32),
            D2L => m.unary(|a: f64| a as i64),
            D2F => m.unary(|a: f64| a as f32),
            I2B => m.unary(|a: i32| i32::from(a as i8)),
            I2C => m.unary(|a: i32| i32::from(a as u16)),
            I2S => m.unary(|a: i32| i32::from(a as i16)),
            LCMP => m.compare::<i64>(0),
            FCMPL => m.compare::<f32>(-1),
            FCMPG => m.compare::<f32>(1),
            DCMPL => m.compare::<f64>(-1),
            DCMPG => m.compare::<f64>(1),

            IFEQ => branch!(i32, |value| value == 0),
            IFNE => branch!(i32, |value| value != 0),
            IFLT => branch!(i32, |value| value < 0),
            IFGE => branch!(i32, |value| value >= 0),
            IFGT => branch!(i32, |value| value > 0),
            IFLE => branch!(i32, |value| value <= 0),
            IFNULL => branch!(Reference, |value| value.is_none()),
            IFNONNULL => branch!(Reference, |value| value.is_some()),
            IF_ICMPEQ => branch!(i32, ==),
            IF_ICMPNE => branch!(i32, !=),
            IF_ICMPLT => branch!(i32, <),
            IF_ICMPGE => branch!(i32, >=),
            IF_ICMPGT => branch!(i32, >),
            IF_ICMPLE => branch!(i32, <=),
            IF_ACMPEQ => branch!(Reference, ==),
            IF_ACMPNE => branch!(Reference, !=),
            GOTO => jump!(m.registers.index() as i16),
            GOTO_W => jump!(i32::from_be_bytes(m.registers.bytes(1))),
            TABLESWITCH | LOOKUPSWITCH => {
                let key = m.registers.pop();
                jump!(switch_offset(m.registers.method(), m.registers.bci(), key));
            }

            IRETURN => finish!(narrow(m.registers.pop(), m.registers.method().result_type).bits()),
            FRETURN | ARETURN => finish!(m.registers.pop::<u64>()),
            LRETURN | DRETURN => finish!(m.registers.pop::<i64>().bits()),
            RETURN => finish!(0),
            ATHROW => {
                thread.exception.set(Some(m.object_at(1)?));
                return Err(m.fail(Throw::PENDING));
            }

            GETSTATIC => m.get_field(Use::GET_STATIC)?,
            PUTSTATIC => m.put_field(Use::PUT_STATIC)?,
            GETFIELD => m.get_field(Use::GET_FIELD)?,
            PUTFIELD => m.put_field(Use::PUT_FIELD)?,
            INVOKEVIRTUAL => m.invoke(InvokeKind::Virtual, Use::VIRTUAL)?,
            INVOKESPECIAL => m.invoke(InvokeKind::Special, Use::SPECIAL)?,
            INVOKESTATIC => m.invoke(InvokeKind::Static, Use::STATIC)?,
            INVOKEINTERFACE => m.invoke(InvokeKind::Interface, Use::INTERFACE)?,
            INVOKEDYNAMIC => m.invoke_dynamic()?,

            NEW => m.new_instance()?,
            NEWARRAY => {
                let element = BasicType::PRIMITIVES[usize::from(m.registers.byte(1)) - 4];
                m.new_array(primitive_array(element), 2)?;
            }
            ANEWARRAY => m.new_array(array_of(m.class()?), 3)?,
            MULTIANEWARRAY => m.new_multi_array()?,
            CHECKCAST => m.check_cast()?,
            INSTANCEOF => m.instance_of()?,
            MONITORENTER => {
                let object = m.object_at(1)?;
                m.registers.save();
                monitor::enter(thread, object);
                m.shuffle(StackOp::Pop);
            }
            MONITOREXIT => {
                monitor::exit(thread, m.object_at(1)?).map_err(|throw| m.fail(throw))?;
                m.shuffle(StackOp::Pop);
            }
            // Subroutines were inlined when the class was defined.
            opcode => return Err(m.fail(VERIFY.with(format_args!("Bad instruction {opcode}")))),
        }
    }
}

#[inline(always)]
fn narrow(value: i32, to: BasicType) -> i32 {
    match to {
        BasicType::Int => value,
        BasicType::Boolean => value & 1,
        BasicType::Byte => (value as i8).into(),
        BasicType::Char => (value as u16).into(),
        _ => (value as i16).into(),
    }
}

#[inline(never)]
fn switch_offset(method: MethodRef, bci: usize, key: i32) -> isize {
    let Ok((Instruction::Switch(switch), _)) = decode(method.bytecode(), bci as u32) else {
        unreachable!("a verified switch decodes");
    };
    let case = switch.find(key);
    if let Some(profile) = method.counters.profile.get() {
        bump(&profile.cells(bci)[case.unwrap_or(switch.case_count())]);
    }
    case.map_or(switch.default, |case| switch.case(case).1) as isize - bci as isize
}
