//! What each bytecode instruction becomes. Those that need more than a few lines are passed on.

use jitra_bytecode::{self as bytecode, BasicType, Instruction, Kind, Literal};

use super::method::Translator;
use super::type_of;
use crate::ir::{BinaryOp, Cond, Fault, Op, Resume, Temp, Type, UnaryOp, Width};

impl Translator<'_, '_, '_> {
    pub fn instruction(&mut self, instruction: Instruction) -> Option<()> {
        use Instruction::*;
        let result = match instruction {
            Push(literal) => self.literal(literal),
            Ldc(_) => {
                let constant = self.linked(self.b.vm.constant_at(self.body.method, self.bci))?;
                self.b.constant(constant)
            }
            Load { local, .. } => self.local(local.into()),
            Binary(op, kind) => self.binary(op, type_of(kind))?,
            Negate(kind) => {
                let value = self.pop(type_of(kind));
                self.b.unary(UnaryOp::Neg, value)
            }
            Convert { from, to } => {
                let value = self.pop(type_of(from));
                let value = self.b.convert(value, type_of(to.kind()));
                self.b.narrow(Width::of_descriptor(to.letter()), value)
            }
            Compare { kind, unordered } => {
                let (right, left) = (self.pop(type_of(kind)), self.pop(type_of(kind)));
                self.b
                    .op(Op::Compare { nan: unordered }, Type::Int, &[left, right])
            }
            ArrayLoad(element) => self.load_element(element)?,
            ArrayLength => {
                let proof = self.check_null(self.peek(0))?;
                let array = self.pop(Type::Ref);
                self.b.proven(Op::Length, Type::Int, &[array], proof)
            }
            GetStatic(_) => self.load_field(true)?,
            GetField(_) => self.load_field(false)?,
            Invoke(kind, index) => self.invoke(kind, index)?,
            New(_) => self.new_object()?,
            NewPrimitiveArray(_) | NewReferenceArray(_) => self.new_array()?,
            NewMultiArray { dimensions, .. } => self.new_multi_array(dimensions.into())?,
            CheckCast(_) => self.check_cast()?,
            InstanceOf(_) => self.instance_of()?,
            _ => return self.statement(instruction),
        };
        self.push(result);
        Some(())
    }

    /// Translates an instruction that pushes no new value.
    fn statement(&mut self, instruction: Instruction) -> Option<()> {
        use Instruction::*;
        match instruction {
            Store { kind, local } => {
                let value = self.pop(type_of(kind));
                self.set_local(local.into(), value);
            }
            Increment { local, by } => {
                let value = self.local(local.into());
                let sum = self.b.binary_with(BinaryOp::Add, value, by.into());
                self.set_local(local.into(), sum);
            }
            Stack(op) => op
                .apply(&mut self.slots.values)
                .expect("the flow analysis checked the stack"),
            ArrayStore(element) => self.store_element(element)?,
            PutStatic(_) => self.store_field(true)?,
            PutField(_) => self.store_field(false)?,
            IfZero {
                condition,
                kind,
                target,
            } => {
                let value = self.pop(type_of(kind));
                let zero = self.b.graph.constant(type_of(kind), 0);
                self.branch(value, condition, zero, target)?;
            }
            If {
                condition,
                kind,
                target,
            } => {
                let (right, left) = (self.pop(type_of(kind)), self.pop(type_of(kind)));
                self.branch(left, condition, right, target)?;
            }
            Goto(target) => self.go_to(target)?,
            Switch(switch) => self.switch(switch)?,
            Return(kind) => self.return_value(kind)?,
            Throw => {
                self.check_null(self.peek(0))?;
                self.throw(self.b.block, self.peek(0));
                return None;
            }
            MonitorEnter => {
                self.check_null(self.peek(0))?;
                let object = self.pop(Type::Ref);
                let state = self.state_at(self.next_bci, Resume::Reexecute);
                self.b
                    .stateful(Op::MonitorEnter, Type::Void, &[object], state);
            }
            MonitorExit => {
                self.check_null(self.peek(0))?;
                let (state, object) = (self.state_before(), self.pop(Type::Ref));
                self.b
                    .stateful(Op::MonitorExit, Type::Void, &[object], state);
            }
            Nop => {}
            _ => unreachable!("the flow analysis refuses subroutines"),
        }
        Some(())
    }

    fn literal(&mut self, literal: Literal) -> Temp {
        let bits = match literal {
            Literal::Null => 0,
            Literal::Int(value) => value.into(),
            Literal::Long(value) => value,
            Literal::Float(value) => value.to_bits().into(),
            Literal::Double(value) => value.to_bits() as i64,
        };
        self.b.graph.constant(type_of(literal.kind()), bits)
    }

    fn binary(&mut self, op: bytecode::BinaryOp, ty: Type) -> Option<Temp> {
        let op = match op {
            bytecode::BinaryOp::Add => BinaryOp::Add,
            bytecode::BinaryOp::Sub => BinaryOp::Sub,
            bytecode::BinaryOp::Mul => BinaryOp::Mul,
            bytecode::BinaryOp::Div => BinaryOp::Div,
            bytecode::BinaryOp::Rem => BinaryOp::Rem,
            bytecode::BinaryOp::Shl => BinaryOp::Shl,
            bytecode::BinaryOp::Shr => BinaryOp::Shr,
            bytecode::BinaryOp::Ushr => BinaryOp::Ushr,
            bytecode::BinaryOp::And => BinaryOp::And,
            bytecode::BinaryOp::Or => BinaryOp::Or,
            bytecode::BinaryOp::Xor => BinaryOp::Xor,
        };
        let mut proof = self.b.graph.dead();
        if ty.is_integer() && matches!(op, BinaryOp::Div | BinaryOp::Rem) {
            let nonzero = self.b.compare_with(self.peek(ty.slots() - 1), Cond::Ne, 0);
            proof = self.check(nonzero, Fault::DivideByZero, &[])?;
        }
        let right = self.pop(if op.is_shift() { Type::Int } else { ty });
        let left = self.pop(ty);
        Some(self.b.proven(Op::Binary(op), ty, &[left, right], proof))
    }

    fn return_value(&mut self, kind: Option<Kind>) -> Option<()> {
        let mut value = kind.map_or(self.b.graph.dead(), |kind| self.pop(type_of(kind)));
        // The JDK's own methods return only values of their declared types.
        if kind == Some(Kind::Int) && !self.body.info.is_trusted {
            value = match self.body.info.descriptor.bytes().last() {
                Some(letter) if letter == BasicType::Boolean.letter() => {
                    self.b.binary_with(BinaryOp::And, value, 1)
                }
                letter => self
                    .b
                    .narrow(Width::of_descriptor(letter.unwrap_or(b'I')), value),
            };
        }
        self.leave(value, false);
        None
    }
}
