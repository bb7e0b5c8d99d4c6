//! What each instruction needs of the frame, and what it leaves there.

use super::Verifier;
use super::types::{Element, OBJECT, THROWABLE, Type};
use crate::version::{JAVA_5, JAVA_7};
use crate::{
    BasicType, BinaryOp, Constant, Instruction, Kind, MAX_DIMENSIONS, MethodDescriptor, Result,
    Switch, opcode,
};

impl<'a> Verifier<'_, 'a> {
    pub(super) fn step(&mut self, instruction: Instruction) -> Result<()> {
        use Instruction::*;
        match instruction {
            Nop | Goto(_) => Ok(()),
            Jsr(_) | Ret { .. } => self.fail("Subroutines are not allowed in this version"),
            Push(_) if self.calls.contains(self.bci as usize) => self.push(Type::ReturnAddress),
            Push(literal) if literal.kind() == Kind::Reference => self.push(Type::Null),
            Push(literal) => self.push(Type::Number(literal.kind())),
            Ldc(index) => self.constant(index),
            Load { kind, local } => self.push(self.load(local, kind)?),
            Store {
                kind: Kind::Reference,
                local,
            } if self.frame.stack.last() == Some(&Type::ReturnAddress) => self
                .pop(Type::ReturnAddress)
                .and_then(|address| self.store(local, address)),
            Store { kind, local } => self
                .pop_kind(kind)
                .and_then(|value| self.store(local, value)),
            Increment { local, .. } => self.load(local, Kind::Int).map(drop),
            Stack(op) => self.shuffle(op),
            Binary(BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr, kind) => {
                self.compute(&[Kind::Int, kind], kind)
            }
            Binary(_, kind) => self.compute(&[kind, kind], kind),
            Negate(kind) => self.compute(&[kind], kind),
            Convert { from, to } => self.compute(&[from], to.kind()),
            Compare { kind, .. } => self.compute(&[kind, kind], Kind::Int),
            IfZero { kind, .. } => self.pop_kind(kind).map(drop),
            If { kind, .. } => self
                .pop_kind(kind)
                .and_then(|_| self.pop_kind(kind))
                .map(drop),
            Switch(switch) => self
                .check_switch(switch)
                .and_then(|()| self.pop(Type::INT).map(drop)),
            Return(kind) => self.return_value(kind),
            Throw => self.pop(THROWABLE).map(drop),
            MonitorEnter | MonitorExit => self.pop_kind(Kind::Reference).map(drop),
            GetStatic(index) | GetField(index) => {
                self.get_field(index, matches!(instruction, GetStatic(_)))
            }
            PutStatic(index) | PutField(index) => {
                self.put_field(index, matches!(instruction, PutStatic(_)))
            }
            Invoke(kind, index) => self.invoke(kind, index),
            New(index) => self.new_object(index),
            CheckCast(index) => self
                .pop(OBJECT)
                .and_then(|_| self.push(self.type_at(index)?)),
            InstanceOf(index) => {
                self.type_at(index)?;
                self.pop(OBJECT)?;
                self.push(Type::INT)
            }
            ArrayLoad(element) => {
                self.pop(Type::INT)?;
                let value = self.pop_array_of(element)?;
                self.push(value)
            }
            ArrayStore(element) => {
                self.pop(if element == BasicType::Reference {
                    OBJECT
                } else {
                    Type::Number(element.kind())
                })?;
                self.pop(Type::INT)?;
                self.pop_array_of(element).map(drop)
            }
            ArrayLength => match self.pop(OBJECT)? {
                Type::Null | Type::Reference(_, 1..) => self.push(Type::INT),
                found => self.fail(format!(
                    "Bad type on operand stack: {found} is not an array"
                )),
            },
            NewPrimitiveArray(element) => {
                self.new_array(Type::Reference(Element::Primitive(element), 1), 1)
            }
            NewReferenceArray(index) => match self.type_at(index)? {
                Type::Reference(element, depth) => {
                    self.new_array(Type::Reference(element, depth + 1), 1)
                }
                other => self.new_array(other, 1),
            },
            NewMultiArray { class, dimensions } => {
                self.new_array(self.type_at(class)?, dimensions.into())
            }
        }
    }

    pub(super) fn type_at(&self, index: u16) -> Result<Type<'a>> {
        self.class.pool.class_name(index).map(Type::named)
    }

    /// The byte this far into the instruction, which has been decoded.
    pub(super) fn byte(&self, offset: usize) -> u8 {
        self.code.bytes[self.bci as usize + offset]
    }

    /// Pops numbers, the topmost first, and pushes one.
    fn compute(&mut self, operands: &[Kind], result: Kind) -> Result<()> {
        operands
            .iter()
            .try_for_each(|&kind| self.pop_kind(kind).map(drop))?;
        self.push(Type::Number(result))
    }

    fn constant(&mut self, index: u16) -> Result<()> {
        let pool = &self.class.pool;
        let class = |name: &'static str| Type::class(name.into());
        let value = match pool.get(index)? {
            Constant::String(_) => class("java/lang/String"),
            Constant::Class(_) if self.class.major_version >= JAVA_5 => class("java/lang/Class"),
            Constant::Class(_) => return self.fail("A class is no constant in this version"),
            Constant::MethodHandle { .. } => class("java/lang/invoke/MethodHandle"),
            Constant::MethodType(_) => class("java/lang/invoke/MethodType"),
            Constant::Dynamic { .. } => Type::of(pool.signature(index)?.1),
            _ => Type::Number(pool.loadable_kind(index)?),
        };
        self.ensure(
            value.is_wide() == (self.byte(0) == opcode::LDC2_W),
            "The constant has the wrong size",
        )?;
        self.push(value)
    }

    pub(super) fn check_switch(&self, switch: Switch) -> Result<()> {
        let is_sorted = switch.cases().is_sorted_by(|a, b| a.0 < b.0);
        self.ensure(is_sorted, "The keys of a switch are out of order")?;
        let is_padded = (1..=3 - self.bci as usize % 4).all(|offset| self.byte(offset) == 0);
        self.ensure(
            is_padded || self.class.major_version >= JAVA_7,
            "The padding of a switch is not zero",
        )
    }

    fn return_value(&mut self, kind: Option<Kind>) -> Result<()> {
        let descriptor = MethodDescriptor::parse(self.method.descriptor)?;
        self.ensure(
            kind == descriptor.result_type().map(BasicType::kind),
            "Bad return type",
        )?;
        self.ensure(
            !self.frame.is_constructing,
            "Constructor must call super() or this() before return",
        )?;
        kind.map_or(Ok(()), |_| self.pop(Type::of(descriptor.result)).map(drop))
    }

    fn new_object(&mut self, index: u16) -> Result<()> {
        self.ensure(
            matches!(self.type_at(index)?, Type::Reference(_, 0)),
            "Illegal use of new on an array class",
        )?;
        // What this instruction made the last time round must not pass for the new object.
        let made = Type::Uninitialized(self.bci);
        self.ensure(
            !self.frame.stack.contains(&made),
            "An uninitialized object is still on the stack",
        )?;
        self.replace(made, Type::Top);
        self.push(made)
    }

    fn new_array(&mut self, array: Type<'a>, lengths: u16) -> Result<()> {
        let fits = matches!(array, Type::Reference(_, depth) if usize::from(depth) <= MAX_DIMENSIONS && (1..=depth).contains(&lengths));
        self.ensure(fits, "Illegal number of array dimensions")?;
        (0..lengths).try_for_each(|_| self.pop(Type::INT).map(drop))?;
        self.push(array)
    }

    /// Pops an array that suits the instruction, and returns the type of its elements.
    fn pop_array_of(&mut self, wanted: BasicType) -> Result<Type<'a>> {
        let array = self.pop(OBJECT)?;
        let (held, value) = match array {
            Type::Null if wanted == BasicType::Reference => return Ok(Type::Null),
            Type::Null => return Ok(Type::Number(wanted.kind())),
            Type::Reference(Element::Primitive(BasicType::Boolean), 1) => {
                (Some(BasicType::Byte), Type::INT)
            }
            Type::Reference(Element::Primitive(basic), 1) => {
                (Some(basic), Type::Number(basic.kind()))
            }
            Type::Reference(element, depth @ 1..) => (
                Some(BasicType::Reference),
                Type::Reference(element, depth - 1),
            ),
            _ => (None, Type::Top),
        };
        if held != Some(wanted) {
            return self.fail(format!(
                "Bad type on operand stack: {array} is not an array of {}",
                wanted.name()
            ));
        }
        Ok(value)
    }
}
