//! Values as Rust code passes them to Java, and gets them back.

use std::fmt::Debug;

use jitra_bytecode::Kind;

use super::Thread;
use crate::object::{Handle, Object};
use crate::throw::{NULL_POINTER, Result};

/// An argument or a result.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Void,
    /// The bits of a primitive, as an interpreter slot holds them.
    Bits(Kind, u64),
    Reference(Option<Handle>),
}

impl Value {
    /// Takes over what an interpreter slot holds.
    ///
    /// # Safety
    /// If `kind` is a reference, `bits` must be null or a current address.
    pub unsafe fn from_slot(thread: &Thread, kind: Option<Kind>, bits: u64) -> Self {
        match kind {
            None => Self::Void,
            Some(Kind::Reference) => {
                // SAFETY: the caller's promise.
                let object = unsafe { Object::from_address(bits as usize) };
                Self::Reference(object.map(|object| thread.handle(object)))
            }
            Some(kind) => Self::Bits(kind, bits),
        }
    }

    /// Reads a field or an element.
    pub fn load(
        thread: &Thread,
        holder: Handle,
        offset: usize,
        basic_type: jitra_bytecode::BasicType,
    ) -> Self {
        let bits = holder.object().load(offset, basic_type);
        // SAFETY: a reference was just read from the heap.
        unsafe { Self::from_slot(thread, Some(basic_type.kind()), bits) }
    }

    /// What an interpreter slot would hold. A reference goes stale at the next safepoint.
    #[inline]
    pub fn bits(self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Bits(_, bits) => bits,
            Self::Reference(handle) => Object::bits(handle.map(Handle::object)),
        }
    }

    pub fn reference(self) -> Option<Handle> {
        match self {
            Self::Reference(handle) => handle,
            _ => None,
        }
    }

    /// A reference that must not be null.
    pub fn handle(self) -> Result<Handle> {
        self.reference().ok_or_else(|| NULL_POINTER.bare())
    }

    pub fn int(self) -> i32 {
        self.bits() as i32
    }
}

macro_rules! conversions {
    ($($source:ty: $value:pat => $result:expr,)*) => {
        $(impl From<$source> for Value {
            #[inline]
            fn from($value: $source) -> Self {
                $result
            }
        })*
    };
}

conversions! {
    (): () => Self::Void,
    bool: value => Self::Bits(Kind::Int, value.into()),
    i32: value => Self::Bits(Kind::Int, value as u64),
    i64: value => Self::Bits(Kind::Long, value as u64),
    f32: value => Self::Bits(Kind::Float, value.to_bits().into()),
    f64: value => Self::Bits(Kind::Double, value.to_bits()),
    Handle: value => Self::Reference(Some(value)),
    Option<Handle>: value => Self::Reference(value),
}
