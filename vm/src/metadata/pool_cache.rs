//! What the entries of a constant pool have resolved to.

use std::sync::atomic::{AtomicU32, Ordering};

use jitra_bytecode::Instruction;

use super::{ClassRef, FieldRef, MethodRef, Root};
use crate::memory::{METADATA, Meta, MetaCell, Realm, Span, layout};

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
    /// A string, a method type or handle, or a dynamic constant that is a reference.
    Object(Root),
    /// A dynamic constant that is primitive.
    Boxed(Root),
    /// The first of a list.
    Site(Meta<CallSite>),
    /// The error that every attempt to resolve it throws.
    Failure(Root),
}

// A word is an address above six bits: two for the sort, and four for a member's uses or for
// which other thing it is.
const FIELD: u32 = 1 << 4;
const METHOD: u32 = 1 << 5;
const USES: u32 = 0xf;
const LOW_BITS: u32 = FIELD | METHOD | USES;
const CLASS: u32 = 1;
const SITE: u32 = 2;
const OBJECT: u32 = 3;
const BOXED: u32 = 4;
const FAILURE: u32 = 5;
const _: () = assert!(
    layout::METADATA.end <= 1 << 29 && layout::PINNED.end - layout::PINNED.start <= 1 << 28
);

impl Use {
    /// The pool index that a field instruction names, and its use.
    pub fn of_field(instruction: &Instruction) -> Option<(u16, Self)> {
        match *instruction {
            Instruction::GetField(index) => Some((index, Self::GET_FIELD)),
            Instruction::PutField(index) => Some((index, Self::PUT_FIELD)),
            Instruction::GetStatic(index) => Some((index, Self::GET_STATIC)),
            Instruction::PutStatic(index) => Some((index, Self::PUT_STATIC)),
            _ => None,
        }
    }

    #[inline]
    pub fn is_of_static_field(self) -> bool {
        self.intersects(Self::GET_STATIC | Self::PUT_STATIC)
    }

    pub fn is_store(self) -> bool {
        self.intersects(Self::PUT_FIELD | Self::PUT_STATIC)
    }

    /// The bits that the word of a member has once it is allowed this use.
    const fn in_word(self) -> u32 {
        match self.bits() {
            of_field @ ..=USES => FIELD | of_field,
            of_method => METHOD | of_method >> 4,
        }
    }
}

/// Metadata is aligned to 8 and roots to 4, which leaves the low bits free.
fn pack<T>(pointer: Meta<T>) -> u32 {
    pointer.address() << 3
}

fn pack_root(root: Root) -> u32 {
    (root.address() - layout::PINNED.start as u32) << 4
}

/// # Safety
/// The word must have been packed from a `Meta<T>`.
#[inline]
unsafe fn unpack<T>(word: u32) -> Meta<T> {
    // SAFETY: the caller's promise.
    unsafe { Meta::from_address((word & !LOW_BITS) >> 3).unwrap_unchecked() }
}

/// One word for each pool entry: an address, the [`Use`] bits, and which [`Resolved`] it is.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct PoolCache(Span<AtomicU32>);

impl PoolCache {
    pub fn new(count: u16, realm: Option<Realm>) -> Self {
        Self(Span::of(METADATA.of(realm).cells(count.into())))
    }

    #[inline]
    fn word(self, index: u16) -> u32 {
        let cell = self.0.get().get(usize::from(index));
        cell.map_or(0, |word| word.load(Ordering::Acquire))
    }

    #[inline]
    pub fn get(self, index: u16) -> Option<Resolved> {
        let word = self.word(index);
        let root = ((word & !LOW_BITS) >> 4) + layout::PINNED.start as u32;
        // SAFETY: `fill` stored each address with the bits of its type.
        unsafe {
            match word & LOW_BITS {
                0 => None,
                CLASS => Some(Resolved::Class(unpack(word))),
                SITE => Some(Resolved::Site(unpack(word))),
                OBJECT => Root::from_address(root).map(Resolved::Object),
                BOXED => Root::from_address(root).map(Resolved::Boxed),
                FAILURE => Root::from_address(root).map(Resolved::Failure),
                METHOD.. => Some(Resolved::Method(unpack(word))),
                _ => Some(Resolved::Field(unpack(word))),
            }
        }
    }

    /// Records a resolution unless another thread was first, and returns the one that stands.
    pub fn fill(self, index: u16, resolved: Resolved) -> Resolved {
        let word = match resolved {
            Resolved::Class(class) => pack(class) | CLASS,
            Resolved::Field(field) => pack(field) | FIELD,
            Resolved::Method(method) => pack(method) | METHOD,
            Resolved::Site(site) => pack(site) | SITE,
            Resolved::Object(root) => pack_root(root) | OBJECT,
            Resolved::Boxed(root) => pack_root(root) | BOXED,
            Resolved::Failure(root) => pack_root(root) | FAILURE,
        };
        if let Some(cell) = self.0.get().get(usize::from(index)) {
            let _ = cell.compare_exchange(0, word, Ordering::AcqRel, Ordering::Acquire);
        }
        self.get(index).unwrap_or(resolved)
    }

    /// Lets the interpreter use a resolved member this way with no further check.
    pub fn allow(self, index: u16, usage: Use) {
        let (word, bits) = (self.word(index), usage.in_word());
        // Writing only what is new leaves an image's pages shared.
        if word & bits == bits & !USES {
            self.0.get()[usize::from(index)].fetch_or(bits, Ordering::Release);
        }
    }

    /// Undoes every [`PoolCache::allow`] of a member.
    pub fn disallow(self, index: u16) {
        assert!(self.word(index) & (FIELD | METHOD) != 0);
        self.0.get()[usize::from(index)].fetch_and(!USES, Ordering::Release);
    }

    #[inline]
    fn allowed<T>(self, index: u16, usage: Use) -> Option<Meta<T>> {
        let (word, bits) = (self.word(index), usage.in_word());
        // SAFETY: the bits say that the word is a field's or a method's, as the callers expect.
        (word & bits == bits).then(|| unsafe { unpack(word) })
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
