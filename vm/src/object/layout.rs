//! Where the parts of an object lie.

use jitra_bytecode::BasicType;

use crate::metadata::ClassRef;

pub const CLASS_OFFSET: usize = 4;
pub const HEADER_SIZE: usize = 8;
pub const LENGTH_OFFSET: usize = 8;
pub const ELEMENTS_OFFSET: usize = 16;
/// Where a mirror names its class.
pub const MIRRORED_OFFSET: usize = HEADER_SIZE;
/// Where a mirror's static fields start. It is fixed because classes load before `Class` does.
pub const STATICS_OFFSET: usize = 128;
/// The bits of the mark word, the first half of the header.
pub mod mark {
    pub const LOCK_MASK: u32 = 3;
    pub const UNLOCKED: u32 = 0;
    /// The object is on its owner's lock stack.
    pub const LOCKED: u32 = 1;
    /// The object has a monitor in the table.
    pub const INFLATED: u32 = 2;
    /// The object has been copied, and the class word refers to the copy.
    pub const FORWARDED: u32 = 3;
    pub const AGE_SHIFT: u32 = 2;
    pub const AGE_MASK: u32 = 15 << AGE_SHIFT;
    /// The identity hash fills the rest, and is zero until first asked for.
    pub const HASH_SHIFT: u32 = 7;
}

/// The size of a field or an element.
pub fn size_of_type(basic_type: BasicType) -> usize {
    match basic_type {
        BasicType::Boolean | BasicType::Byte => 1,
        BasicType::Char | BasicType::Short => 2,
        BasicType::Int | BasicType::Float | BasicType::Reference => 4,
        BasicType::Long | BasicType::Double => 8,
    }
}

/// The padding is always zero, so that compiled code can compare whole words.
pub fn array_size(class: ClassRef, length: usize) -> usize {
    (ELEMENTS_OFFSET + (length << class.element_shift)).next_multiple_of(8)
}
