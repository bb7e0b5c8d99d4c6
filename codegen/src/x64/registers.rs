//! Physical registers and sets of them.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use iced_x86::Register;

/// A register: 0 to 15 are the general ones in encoding order, 16 to 31 the vector ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegClass {
    General,
    Vector,
}

/// How much of a register an instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Byte,
    Word,
    Dword,
    Qword,
    Xmm,
    Ymm,
    Zmm,
    /// The mask register of that number.
    Mask,
}

impl Reg {
    pub const COUNT: usize = 32;
    pub const RAX: Self = Self(0);
    pub const RCX: Self = Self(1);
    pub const RDX: Self = Self(2);
    pub const RBX: Self = Self(3);
    pub const RSP: Self = Self(4);
    pub const RBP: Self = Self(5);
    pub const RSI: Self = Self(6);
    pub const RDI: Self = Self(7);
    pub const R8: Self = Self(8);
    pub const R9: Self = Self(9);
    pub const R10: Self = Self(10);
    pub const R11: Self = Self(11);
    pub const R12: Self = Self(12);
    pub const R13: Self = Self(13);
    pub const R14: Self = Self(14);
    pub const R15: Self = Self(15);

    pub const fn general(number: u8) -> Self {
        Self(number)
    }

    #[inline]
    pub const fn xmm(number: u8) -> Self {
        Self(16 + number)
    }

    /// A dense index over both classes.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The number within the register's class.
    #[inline]
    pub const fn number(self) -> usize {
        self.index() % 16
    }

    #[inline]
    pub const fn class(self) -> RegClass {
        if self.0 < 16 {
            RegClass::General
        } else {
            RegClass::Vector
        }
    }

    pub(crate) fn sized(self, size: Size) -> Register {
        let number = self.number() as u32;
        match size {
            // `ah` to `bh` lie between `bl` and `spl` in the encoder's numbering.
            Size::Byte if number >= 4 => Register::SPL + (number - 4),
            Size::Byte => Register::AL + number,
            Size::Word => Register::AX + number,
            Size::Dword => Register::EAX + number,
            Size::Qword => Register::RAX + number,
            Size::Xmm => Register::XMM0 + number,
            Size::Ymm => Register::YMM0 + number,
            Size::Zmm => Register::ZMM0 + number,
            Size::Mask => Register::K0 + number,
        }
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMED: [&str; 8] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];
        match (self.class(), NAMED.get(self.number())) {
            (RegClass::General, Some(name)) => f.write_str(name),
            (RegClass::General, None) => write!(f, "r{}", self.number()),
            (RegClass::Vector, _) => write!(f, "xmm{}", self.number()),
        }
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(u32);

impl RegSet {
    pub const EMPTY: Self = Self(0);
    pub const ALL: Self = Self(u32::MAX);

    pub const fn of(registers: &[Reg]) -> Self {
        let mut bits = 0;
        let mut next = 0;
        while next < registers.len() {
            bits |= 1 << registers[next].0;
            next += 1;
        }
        Self(bits)
    }

    pub const fn of_class(class: RegClass) -> Self {
        match class {
            RegClass::General => Self(0xffff),
            RegClass::Vector => Self(0xffff_0000),
        }
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub const fn contains(self, register: Reg) -> bool {
        self.0 >> register.0 & 1 != 0
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn insert(&mut self, register: Reg) {
        self.0 |= 1 << register.0;
    }

    pub fn remove(&mut self, register: Reg) {
        self.0 &= !(1 << register.0);
    }

    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))
    }

    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || self.first().inspect(|&register| self.remove(register)))
    }
}

impl BitOr for RegSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for RegSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for RegSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for RegSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.without(other)
    }
}

impl FromIterator<Reg> for RegSet {
    fn from_iter<I: IntoIterator<Item = Reg>>(registers: I) -> Self {
        Self(
            registers
                .into_iter()
                .fold(0, |bits, register| bits | 1 << register.0),
        )
    }
}
