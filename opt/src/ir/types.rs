//! The types of temps and vars, and the widths of values in memory.

use strum::{Display, EnumString};

/// The type of a temp or a var.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Type {
    /// No value.
    Void,
    /// 32 bits. Class ids are `Int`s too.
    Int,
    /// 64 bits. Raw addresses are `Long`s too.
    Long,
    Float,
    Double,
    /// A reference to an object, or null. Whether a register holds it compressed is the back end's
    /// business.
    Ref,
    /// 16, 32 or 64 bytes, whose lanes each operation names.
    Vector,
    /// Evidence that a check has passed. It needs no register.
    Proof,
}

impl Type {
    pub fn is_integer(self) -> bool {
        matches!(self, Type::Int | Type::Long)
    }

    pub fn is_floating(self) -> bool {
        matches!(self, Type::Float | Type::Double)
    }

    /// Whether a temp of this type exists at run time.
    pub fn is_value(self) -> bool {
        !matches!(self, Type::Void | Type::Proof)
    }

    /// How many interpreter slots a value takes.
    pub fn slots(self) -> usize {
        match self {
            Type::Void | Type::Proof => 0,
            Type::Long | Type::Double => 2,
            _ => 1,
        }
    }
}

/// How a value lies in memory, or in one lane of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Width {
    /// A `byte`.
    I8,
    /// A `boolean`, or a byte read without its sign.
    U8,
    /// A `short`.
    I16,
    /// A `char`.
    U16,
    I32,
    I64,
    F32,
    F64,
    /// A compressed reference.
    Ref,
}

impl Width {
    /// The width of a field or an element whose descriptor starts with `letter`.
    pub fn of_descriptor(letter: u8) -> Width {
        match letter {
            b'B' => Width::I8,
            b'Z' => Width::U8,
            b'S' => Width::I16,
            b'C' => Width::U16,
            b'I' => Width::I32,
            b'J' => Width::I64,
            b'F' => Width::F32,
            b'D' => Width::F64,
            _ => Width::Ref,
        }
    }

    pub fn bytes(self) -> u8 {
        match self {
            Width::I8 | Width::U8 => 1,
            Width::I16 | Width::U16 => 2,
            Width::I32 | Width::F32 | Width::Ref => 4,
            Width::I64 | Width::F64 => 8,
        }
    }

    /// The width of a whole value of a type.
    pub fn of_type(ty: Type) -> Width {
        match ty {
            Type::Long => Width::I64,
            Type::Float => Width::F32,
            Type::Double => Width::F64,
            Type::Ref => Width::Ref,
            _ => Width::I32,
        }
    }

    /// The type of a loaded value.
    pub fn ty(self) -> Type {
        match self {
            Width::I64 => Type::Long,
            Width::F32 => Type::Float,
            Width::F64 => Type::Double,
            Width::Ref => Type::Ref,
            _ => Type::Int,
        }
    }
}
