//! The interpreter's hot state, and all of its unchecked access to code and slots.
//!
//! The code has been verified or comes from the JDK. So each instruction lies wholly within its
//! method, names locals that exist, keeps within `max_stack`, and finds the types that it expects.

use jitra_bytecode::opcode;

use crate::metadata::MethodRef;
use crate::metadata::profile::Profile;
use crate::object::Object;
use crate::thread::{Arguments, Frame, Thread, Value};

/// A type that fills one or two slots, with its bits in the first.
pub(super) trait Operand: Copy {
    const SLOTS: usize;
    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! operands {
    ($($type:ty, $slots:literal: |$bits:ident| $from:expr, |$value:ident| $to:expr;)*) => {
        $(impl Operand for $type {
            const SLOTS: usize = $slots;

            #[inline(always)]
            fn from_bits($bits: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                let $value = self;
                $to
            }
        })*
    };
}

operands! {
    // Any one slot.
    u64, 1: |bits| bits, |value| value;
    i32, 1: |bits| bits as i32, |value| u64::from(value as u32);
    i64, 2: |bits| bits as i64, |value| value as u64;
    f32, 1: |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    f64, 2: |bits| f64::from_bits(bits), |value| value.to_bits();
}

impl Operand for Option<Object> {
    const SLOTS: usize = 1;

    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        // SAFETY: see the module's invariant.
        unsafe { Object::from_address(bits as usize) }
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        Object::bits(self)
    }
}

/// Copies of what the latest frame holds, which [`Registers::save`] writes back.
pub(super) struct Registers {
    pc: *const u8,
    sp: *mut u64,
    locals: *mut u64,
    pub frame: Frame,
}

impl Registers {
    /// Goes on from where a frame was saved, or starts it.
    #[inline(always)]
    pub fn load(frame: Frame) -> Self {
        let header = frame.header();
        let pc = if header.pc.is_null() {
            header.method.bytecode_start()
        } else {
            header.pc
        };
        Self {
            pc,
            sp: header.sp,
            locals: header.locals,
            frame,
        }
    }

    /// Must precede anything that can throw or collect, with the operands still in place.
    #[inline(always)]
    pub fn save(&self) {
        self.frame.header().pc = self.pc;
        self.frame.header().sp = self.sp;
    }

    #[inline(always)]
    pub fn method(&self) -> MethodRef {
        self.frame.method()
    }

    #[inline(always)]
    pub fn bci(&self) -> usize {
        self.pc as usize - self.method().bytecode_start() as usize
    }

    #[inline(always)]
    pub fn profile(&self) -> Option<&'static Profile> {
        self.method()
            .counters
            .profile
            .get()
            .map(|profile| profile.get())
    }

    /// The bytes of the current instruction from `offset` on.
    #[inline(always)]
    pub fn bytes<const N: usize>(&self, offset: usize) -> [u8; N] {
        // SAFETY: see the module's invariant.
        unsafe { self.pc.add(offset).cast::<[u8; N]>().read() }
    }

    #[inline(always)]
    pub fn byte(&self, offset: usize) -> u8 {
        self.bytes::<1>(offset)[0]
    }

    /// The 16 bits after the opcode.
    #[inline(always)]
    pub fn index(&self) -> u16 {
        u16::from_be_bytes(self.bytes(1))
    }

    #[inline(always)]
    pub fn advance(&mut self, bytes: isize) {
        self.pc = self.pc.wrapping_offset(bytes);
    }

    #[inline(always)]
    pub fn local(&self, index: usize) -> u64 {
        // SAFETY: see the module's invariant.
        unsafe { self.locals.add(index).read() }
    }

    #[inline(always)]
    pub fn set_local(&mut self, index: usize, bits: u64) {
        // SAFETY: see the module's invariant.
        unsafe { self.locals.add(index).write(bits) }
    }

    /// The operand that starts `depth` slots below the top.
    #[inline(always)]
    pub fn peek<T: Operand>(&self, depth: usize) -> T {
        // SAFETY: see the module's invariant.
        T::from_bits(unsafe { self.sp.sub(depth).read() })
    }

    #[inline(always)]
    pub fn discard(&mut self, slots: usize) {
        self.sp = self.sp.wrapping_sub(slots);
    }

    #[inline(always)]
    pub fn pop<T: Operand>(&mut self) -> T {
        self.discard(T::SLOTS);
        self.peek(0)
    }

    /// Pushes a value of 0, 1 or 2 slots.
    #[inline(always)]
    pub fn push_slots(&mut self, bits: u64, slots: usize) {
        // SAFETY: see the module's invariant. A frame has a spare slot for the empty value.
        unsafe { self.sp.write(bits) };
        self.sp = self.sp.wrapping_add(slots);
    }

    #[inline(always)]
    pub fn push<T: Operand>(&mut self, value: T) {
        self.push_slots(value.bits(), T::SLOTS);
    }

    /// Pops the arguments of a call, and saves the frame to wait for it.
    #[inline(always)]
    pub fn start_call(&mut self, callee: MethodRef) -> Arguments {
        self.discard(callee.argument_slots.into());
        self.save();
        Arguments(self.sp)
    }

    /// Pushes a call's result, and steps past the call.
    #[inline(always)]
    pub fn finish_call(&mut self, result: u64, slots: u8) {
        self.push_slots(result, slots.into());
        self.advance(call_length(self.byte(0)) as isize);
    }
}

/// The length of a call instruction.
#[inline]
fn call_length(opcode: u8) -> usize {
    if opcode >= opcode::INVOKEINTERFACE {
        5
    } else {
        3
    }
}

/// What `method` has just returned.
pub(super) fn result(thread: &Thread, method: MethodRef, bits: u64) -> Value {
    // SAFETY: see the module's invariant.
    unsafe { Value::from_slot(thread, method.result_kind(), bits) }
}
