//! Fields.

use jitra_bytecode::{Attributes, BasicType, Text, access};

use super::{ClassRef, Hint, Hints, Identity, Traits};
use crate::memory::Meta;

pub type FieldRef = Meta<Field>;

/// A field of a class file, or one that the VM added.
#[repr(C, align(8))]
pub struct Field {
    pub class: ClassRef,
    /// From the start of an instance, or of the class's mirror for a static field.
    pub offset: u32,
    pub access: u16,
    pub basic_type: BasicType,
    pub(crate) hints: Hints,
    /// Its place in `class.fields`.
    pub slot: u16,
    /// Non-zero if the VM added it. Java code cannot see such a field.
    pub injected: u16,
    pub identity: Identity,
    /// Where its attributes lie in the class file.
    pub(crate) attributes_offset: u32,
}

impl Field {
    #[inline]
    pub fn name(&self) -> Text<'static> {
        self.identity.name()
    }

    #[inline]
    pub fn descriptor(&self) -> Text<'static> {
        self.identity.descriptor()
    }

    pub fn attributes(&self) -> Attributes<'static> {
        Attributes::at(self.class.pool.bytes(), self.attributes_offset)
    }

    #[inline]
    pub fn has(&self, flags: u16) -> bool {
        self.access & flags != 0
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.has(access::STATIC)
    }

    pub fn has_hint(&self, hint: Hint) -> bool {
        self.hints.has(hint, &self.class, || self.attributes())
    }

    /// Whether it is final and reflection cannot change it.
    pub fn is_trusted_final(&self) -> bool {
        self.has(access::FINAL)
            && (self.is_static() || self.class.is(Traits::HIDDEN | Traits::RECORD))
    }
}

/// Something that names a field.
pub trait FieldOffset: Copy {
    fn offset(self) -> usize;
}

impl FieldOffset for FieldRef {
    fn offset(self) -> usize {
        self.offset as usize
    }
}
