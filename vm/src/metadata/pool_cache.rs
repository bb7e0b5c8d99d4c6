//! What the entries of a constant pool have resolved to.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{ClassRef, FieldRef, MethodRef};
use crate::heap::Root;
use crate::memory::{METADATA, Meta, MetaCell};

bitflags::bitflags! {
    /// The instructions for which a member has passed all its checks, initialization included.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Use: u32 {
        const GET_FIELD = 1;
        const PUT_FIELD = 1 << 1;
        const GET_STATIC = 1 << 2;
        const PUT_STATIC = 1 << 3;
        const VIRTUAL = 1 << 4;
        const SPECIAL = 1 << 5;
        const STATIC = 1 << 6;
        const INTERFACE = 1 << 7;
    }
}

/// A linked `invokedynamic` or signature-polymorphic call.
#[repr(C)]
pub struct CallSite {
    /// The static method to call, or a method-handle linker.
    pub adapter: MethodRef,
    /// An argument to pass after the others.
    pub appendix: Option<Root>,
    /// Which `invokedynamic` this is, as `method slot << 16 | bci`: several may share an entry.
    pub position: u32,
    pub next: MetaCell<CallSite>,
}

/// What one entry stands for.
#[derive(Clone, Copy)]
pub enum Resolved {
    Class(ClassRef),
    Field(FieldRef),
    Method(MethodRef),
    /// A string, a method type or handle, or a dynamic constant (boxed, if primitive).
    Object(Root),
    /// The first of a list.
    Site(Meta<CallSite>),
    /// The error that every attempt to resolve it throws.
    Failure(Root),
}

const USES_SHIFT: u32 = 32;
const TAG_SHIFT: u32 = 56;

/// One word for each pool entry: an address, the [`Use`] bits, and which [`Resolved`] it is.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct PoolCache(&'static [AtomicU64]);

impl PoolCache {
    pub fn new(count: u16) -> Self {
        Self(METADATA.cells(count.into()))
    }

    #[inline]
    fn word(self, index: u16) -> u64 {
        self.0
            .get(usize::from(index))
            .map_or(0, |word| word.load(Ordering::Acquire))
    }

    #[inline]
    pub fn get(self, index: u16) -> Option<Resolved> {
        let word = self.word(index);
        let address = word as u32;
        // SAFETY: `fill` stored each address with the tag of its type.
        unsafe {
            match word >> TAG_SHIFT {
                1 => Meta::from_address(address).map(Resolved::Class),
                2 => Meta::from_address(address).map(Resolved::Field),
                3 => Meta::from_address(address).map(Resolved::Method),
                4 => Root::from_address(address).map(Resolved::Object),
                5 => Meta::from_address(address).map(Resolved::Site),
                6 => Root::from_address(address).map(Resolved::Failure),
                _ => None,
            }
        }
    }

    /// Records a resolution unless another thread was first, and returns the one that stands.
    pub fn fill(self, index: u16, resolved: Resolved) -> Resolved {
        let (tag, address) = match resolved {
            Resolved::Class(class) => (1, class.address()),
            Resolved::Field(field) => (2, field.address()),
            Resolved::Method(method) => (3, method.address()),
            Resolved::Object(root) => (4, root.address()),
            Resolved::Site(site) => (5, site.address()),
            Resolved::Failure(root) => (6, root.address()),
        };
        if let Some(cell) = self.0.get(usize::from(index)) {
            let word = tag << TAG_SHIFT | u64::from(address);
            let _ = cell.compare_exchange(0, word, Ordering::AcqRel, Ordering::Acquire);
        }
        self.get(index).unwrap_or(resolved)
    }

    /// Lets the interpreter use a resolved member this way with no further check.
    pub fn allow(self, index: u16, usage: Use) {
        let is_for_methods = usage.bits() >= Use::VIRTUAL.bits();
        match self.get(index) {
            Some(Resolved::Field(_)) if !is_for_methods => {}
            Some(Resolved::Method(_)) if is_for_methods => {}
            _ => return,
        }
        let bits = u64::from(usage.bits()) << USES_SHIFT;
        self.0[usize::from(index)].fetch_or(bits, Ordering::Release);
    }

    /// Undoes every [`PoolCache::allow`] of an entry.
    pub fn disallow(self, index: u16) {
        self.0[usize::from(index)].fetch_and(
            !(u64::from(Use::all().bits()) << USES_SHIFT),
            Ordering::Release,
        );
    }

    #[inline]
    fn allowed<T>(self, index: u16, usage: Use) -> Option<Meta<T>> {
        let word = self.word(index);
        if (word >> USES_SHIFT) as u32 & usage.bits() == 0 {
            return None;
        }
        // SAFETY: `allow` sets field uses only on fields, and method uses only on methods.
        unsafe { Some(Meta::from_address(word as u32).unwrap_unchecked()) }
    }

    #[inline]
    pub fn field(self, index: u16, usage: Use) -> Option<FieldRef> {
        assert!(usage.bits() < Use::VIRTUAL.bits());
        self.allowed(index, usage)
    }

    #[inline]
    pub fn method(self, index: u16, usage: Use) -> Option<MethodRef> {
        assert!(usage.bits() >= Use::VIRTUAL.bits());
        self.allowed(index, usage)
    }

    #[inline]
    pub fn class(self, index: u16) -> Option<ClassRef> {
        match self.get(index) {
            Some(Resolved::Class(class)) => Some(class),
            _ => None,
        }
    }
}
