//! What each family of instructions does. All of it is inlined into the dispatch loop, so that the
//! machine stays in registers; `length` is always that of the instruction.

mod control;
mod objects;

use jitra_bytecode::StackOp;
use jitra_bytecode::opcode::{ALOAD, DLOAD, DSTORE, IINC, LLOAD, LSTORE};

use super::linking;
use super::registers::{Operand, Registers};
use crate::metadata::Resolved;
use crate::object::Object;
use crate::runtime::faults;
use crate::thread::Thread;
use crate::throw::{Result, Throw};

pub(super) type Reference = Option<Object>;

pub(super) struct Machine<'a> {
    pub thread: &'a Thread,
    pub registers: Registers,
}

/// Locals, the operand stack and arithmetic.
impl Machine<'_> {
    #[inline(always)]
    pub fn fail(&self, throw: Throw) -> Throw {
        self.registers.save();
        throw
    }

    #[inline(always)]
    pub fn constant(&mut self, value: impl Operand, length: isize) {
        self.registers.push(value);
        self.registers.advance(length);
    }

    #[inline(always)]
    pub fn load_constant(&mut self, index: u16, slots: usize, length: isize) -> Result<()> {
        let method = self.registers.method();
        let bits = match method.resolved.get(index) {
            Some(Resolved::Class(class)) => Object::bits(Some(Object::mirror(class))),
            Some(Resolved::Object(root)) => root.slot().load().bits(),
            _ => {
                self.registers.save();
                linking::constant(self.thread, method, index)?
            }
        };
        self.registers.push_slots(bits, slots);
        self.registers.advance(length);
        Ok(())
    }

    #[inline(always)]
    pub fn load(&mut self, local: usize, slots: usize, length: isize) {
        self.registers
            .push_slots(self.registers.local(local), slots);
        self.registers.advance(length);
    }

    #[inline(always)]
    pub fn store(&mut self, local: usize, slots: usize, length: isize) {
        self.registers.discard(slots);
        self.registers.set_local(local, self.registers.peek(0));
        self.registers.advance(length);
    }

    #[inline(always)]
    pub fn increment(&mut self, local: usize, by: i32, length: isize) {
        let value = (self.registers.local(local) as i32).wrapping_add(by);
        self.registers.set_local(local, value.bits());
        self.registers.advance(length);
    }

    #[inline(always)]
    pub fn wide(&mut self) {
        let local = u16::from_be_bytes(self.registers.bytes(2)).into();
        match self.registers.byte(1) {
            IINC => self.increment(local, i16::from_be_bytes(self.registers.bytes(4)).into(), 6),
            LLOAD | DLOAD => self.load(local, 2, 4),
            LSTORE | DSTORE => self.store(local, 2, 4),
            ..=ALOAD => self.load(local, 1, 4),
            _ => self.store(local, 1, 4),
        }
    }

    #[inline(always)]
    pub fn shuffle(&mut self, op: StackOp) {
        let (taken, left) = op.shuffle();
        let mut slots = [0_u64; 4];
        for slot in slots[..taken].iter_mut().rev() {
            *slot = self.registers.pop();
        }
        for &slot in left {
            self.registers.push(slots[slot]);
        }
        self.registers.advance(1);
    }

    #[inline(always)]
    pub fn unary<A: Operand, R: Operand>(&mut self, operation: impl FnOnce(A) -> R) {
        let operand = self.registers.pop();
        self.constant(operation(operand), 1);
    }

    #[inline(always)]
    pub fn binary<A: Operand, B: Operand, R: Operand>(
        &mut self,
        operation: impl FnOnce(A, B) -> R,
    ) {
        let right = self.registers.pop();
        self.unary(|left| operation(left, right));
    }

    #[inline(always)]
    pub fn divide<T: Operand + Default + PartialEq>(
        &mut self,
        operation: impl FnOnce(T, T) -> T,
    ) -> Result<()> {
        if self.registers.peek::<T>(T::SLOTS) == T::default() {
            return Err(self.fail(faults::division_by_zero()));
        }
        self.binary(operation);
        Ok(())
    }

    #[inline(always)]
    pub fn compare<T: Operand + PartialOrd>(&mut self, unordered: i32) {
        self.binary(|left: T, right: T| {
            left.partial_cmp(&right)
                .map_or(unordered, |order| order as i32)
        });
    }
}
