//! The calling convention between compiled methods.
//!
//! Arguments travel as in the System V convention, so that calls of runtime functions share the
//! code. `eax` holds the called method, for the stubs. Results come back in `rax` or `xmm0`.
//! An `int` in a register is zero-extended, and a reference that is passed is decoded.
//!
//! ```text
//! [rbp + 16 + 8n]  argument n of those that found no register
//! [rbp + 8]        return address
//! [rbp]            the caller's rbp
//! [rbp - …]        spill slots
//! [rsp + 8n]       outgoing arguments
//! ```

use super::{Reg, RegClass, RegSet};

pub const THREAD: Reg = Reg::R15;
pub const METHOD: Reg = Reg::RAX;
/// Never allocated: it carries memory-to-memory moves and short-lived values.
pub const VECTOR_SCRATCH: Reg = Reg::xmm(15);

pub const GENERAL_ARGUMENTS: [Reg; 6] = [Reg::RDI, Reg::RSI, Reg::RDX, Reg::RCX, Reg::R8, Reg::R9];
/// Where the stub that profiles types takes the object and the cells. It destroys no others.
pub const TYPE_COUNTING: [Reg; 2] = [Reg::R11, Reg::R10];
pub const VECTOR_ARGUMENTS: u8 = 8;
/// The offset from `rbp` of the first argument on the stack.
pub const STACK_ARGUMENTS: i32 = 16;

pub const ALLOCATABLE: RegSet =
    RegSet::ALL.without(RegSet::of(&[Reg::RSP, Reg::RBP, THREAD, VECTOR_SCRATCH]));
/// What a runtime function leaves alone. A Java method leaves nothing.
pub const NATIVE_PRESERVED: [Reg; 5] = [Reg::RBX, Reg::R12, Reg::R13, Reg::R14, Reg::R15];
pub const NATIVE_CLOBBERS: RegSet = ALLOCATABLE.without(RegSet::of(&NATIVE_PRESERVED));

#[inline]
pub const fn result(class: RegClass) -> Reg {
    match class {
        RegClass::General => Reg::RAX,
        RegClass::Vector => Reg::xmm(0),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentPlace {
    Register(Reg),
    /// The index of an 8-byte stack word.
    Stack(u16),
}

/// Hands out the places of a call's arguments, in order.
#[derive(Clone, Copy, Debug, Default)]
pub struct ArgumentPlaces {
    general: usize,
    vector: u8,
    stack: u16,
}

impl ArgumentPlaces {
    #[inline]
    pub fn next(&mut self, class: RegClass) -> ArgumentPlace {
        match class {
            RegClass::General if self.general < GENERAL_ARGUMENTS.len() => {
                self.general += 1;
                ArgumentPlace::Register(GENERAL_ARGUMENTS[self.general - 1])
            }
            RegClass::Vector if self.vector < VECTOR_ARGUMENTS => {
                self.vector += 1;
                ArgumentPlace::Register(Reg::xmm(self.vector - 1))
            }
            _ => {
                self.stack += 1;
                ArgumentPlace::Stack(self.stack - 1)
            }
        }
    }

    pub fn stack_words(&self) -> usize {
        self.stack.into()
    }
}
