//! Raw access to objects.
//!
//! An [`Object`] always points to a well-formed object, and an offset given to it always lies
//! within that object. Verified bytecode, checked indices and the field tables guarantee the
//! latter. Java threads may race on fields, so each access is one volatile machine access.

use std::fmt::Debug;
use std::hash::Hash;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use jitra_bytecode::BasicType;

use super::{
    CLASS_OFFSET, ELEMENTS_OFFSET, LENGTH_OFFSET, MIRRORED_OFFSET, array_size, cards, mark,
};
use crate::known::InjectedField;
use crate::memory::Meta;
use crate::memory::layout::REFERENCE_SHIFT;
use crate::metadata::{ClassRef, FieldOffset, Shape};

/// A Java primitive, or its bits.
pub trait Primitive: Copy + Default + 'static {
    const TYPE: BasicType;
}

macro_rules! primitives {
    ($($rust:ty: $java:ident),*) => {
        $(impl Primitive for $rust {
            const TYPE: BasicType = BasicType::$java;
        })*
    };
}
primitives!(u8: Byte, i8: Byte, u16: Char, i16: Short, i32: Int, u32: Int);
primitives!(i64: Long, u64: Long, f32: Float, f64: Double);

/// The address of an object. It goes stale at its thread's next safepoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Object(NonZeroUsize);

impl Object {
    /// # Safety
    /// `address` must be zero, or where an object lies or is about to be written.
    #[inline]
    pub unsafe fn from_address(address: usize) -> Option<Self> {
        NonZeroUsize::new(address).map(Self)
    }

    /// # Safety
    /// As for [`Object::from_address`], and not zero.
    #[inline]
    pub unsafe fn at(address: usize) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { NonZeroUsize::new_unchecked(address) })
    }

    /// A class's mirror, which never goes stale.
    #[inline]
    pub fn mirror(class: ClassRef) -> Self {
        // SAFETY: every class gets its mirror as it is made.
        unsafe { Self::at(class.mirror as usize) }
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0.get()
    }

    /// A reference as an interpreter slot holds it.
    #[inline]
    pub fn bits(object: Option<Self>) -> u64 {
        object.map_or(0, Self::address) as u64
    }

    #[inline]
    pub fn compress(object: Option<Self>) -> u32 {
        (Self::bits(object) >> REFERENCE_SHIFT) as u32
    }

    #[inline]
    pub fn get<T: Primitive>(self, offset: usize) -> T {
        // SAFETY: see the module's invariant.
        unsafe { ((self.address() + offset) as *const T).read_volatile() }
    }

    #[inline]
    pub fn set<T: Primitive>(self, offset: usize, value: T) {
        // SAFETY: see the module's invariant.
        unsafe { ((self.address() + offset) as *mut T).write_volatile(value) }
    }

    /// Reads a value of any type, as an interpreter slot holds it.
    #[inline]
    pub fn load(self, offset: usize, basic_type: BasicType) -> u64 {
        match basic_type {
            BasicType::Reference => Self::bits(self.slot(offset).load()),
            BasicType::Int | BasicType::Float => self.get::<u32>(offset).into(),
            BasicType::Long | BasicType::Double => self.get(offset),
            BasicType::Boolean | BasicType::Byte => self.get::<i8>(offset) as u64,
            BasicType::Char => self.get::<u16>(offset).into(),
            BasicType::Short => self.get::<i16>(offset) as u64,
        }
    }

    /// Writes the contents of an interpreter slot, which must be of this type.
    #[inline]
    pub fn store(self, offset: usize, basic_type: BasicType, bits: u64) {
        match basic_type {
            BasicType::Reference => {
                self.set(offset, (bits >> REFERENCE_SHIFT) as u32);
                cards::mark(self.address() + offset);
            }
            BasicType::Int | BasicType::Float => self.set(offset, bits as u32),
            BasicType::Long | BasicType::Double => self.set(offset, bits),
            BasicType::Boolean => self.set(offset, bits as u8 & 1),
            BasicType::Byte => self.set(offset, bits as u8),
            BasicType::Char | BasicType::Short => self.set(offset, bits as u16),
        }
    }

    /// The metadata that the VM has [injected](Object::inject), if any.
    #[inline]
    pub fn injected<T>(self, field: &InjectedField<T>) -> Option<Meta<T>> {
        // SAFETY: only `inject` writes the field.
        unsafe { Meta::from_address(self.get(field.0.offset())) }
    }

    pub fn inject<T>(self, field: &InjectedField<T>, value: Meta<T>) {
        self.set(field.0.offset(), value.address());
    }

    /// The reference field at `offset`.
    #[inline]
    pub fn slot(self, offset: usize) -> Slot {
        Slot(self.address() + offset)
    }

    #[inline]
    pub fn mark(self) -> &'static AtomicU32 {
        // SAFETY: every object starts with its mark word.
        unsafe { AtomicU32::from_ptr(self.address() as *mut u32) }
    }

    #[inline]
    pub(crate) fn header(self) -> &'static AtomicU64 {
        // SAFETY: every object starts with an aligned header.
        unsafe { AtomicU64::from_ptr(self.address() as *mut u64) }
    }

    #[inline]
    pub fn class(self) -> ClassRef {
        // SAFETY: outside a collection, the class word holds a class.
        unsafe { ClassRef::from_address(self.get(CLASS_OFFSET)).unwrap_unchecked() }
    }

    /// The class that this `java.lang.Class` stands for.
    #[inline]
    pub fn mirrored(self) -> ClassRef {
        assert_eq!(self.class().shape, Shape::Mirror);
        // SAFETY: it is a mirror, and only `mirror::allocate` makes those.
        unsafe { ClassRef::from_address(self.get(MIRRORED_OFFSET)).unwrap_unchecked() }
    }

    /// An array's length.
    #[inline]
    pub fn length(self) -> usize {
        self.get::<u32>(LENGTH_OFFSET) as usize
    }

    #[inline]
    pub fn size(self) -> usize {
        self.size_as(self.class())
    }

    /// Its size by a header that it had, and that another thread may have replaced since.
    #[inline]
    pub(crate) fn size_with(self, header: u64) -> usize {
        // SAFETY: the upper half of a header that is not forwarded is a class.
        self.size_as(unsafe { ClassRef::from_address((header >> 32) as u32).unwrap_unchecked() })
    }

    #[inline]
    pub(crate) fn prefetch(self) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction, and it cannot fault.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(self.address() as *const i8) };
    }

    #[inline]
    fn size_as(self, class: ClassRef) -> usize {
        match class.shape {
            Shape::ReferenceArray | Shape::PrimitiveArray => array_size(class, self.length()),
            Shape::Mirror => self.mirrored().mirror_size as usize,
            _ => class.instance_size as usize,
        }
    }

    /// The identity hash. `fresh` supplies random bits if the object has none yet.
    pub fn hash(self, fresh: impl FnOnce() -> u32) -> u32 {
        let known = self.mark().load(Ordering::Relaxed) >> mark::HASH_SHIFT;
        if known != 0 {
            return known;
        }
        let hash = (fresh() >> mark::HASH_SHIFT).max(1);
        let install =
            |old: u32| (old >> mark::HASH_SHIFT == 0).then_some(old | hash << mark::HASH_SHIFT);
        match self
            .mark()
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, install)
        {
            Ok(_) => hash,
            Err(raced) => raced >> mark::HASH_SHIFT,
        }
    }

    /// Visits each reference slot whose address lies in `within`, referents included.
    #[inline(always)]
    pub(crate) fn visit_slots(self, within: Range<usize>, mut visit: impl FnMut(Slot)) {
        let class = self.class();
        if class.shape == Shape::ReferenceArray {
            let first = self.address() + ELEMENTS_OFFSET;
            let end = (first + self.length() * 4).min(within.end);
            (first.max(within.start)..end)
                .step_by(4)
                .map(Slot)
                .for_each(visit);
            return;
        }
        let mut visit_all = |offsets: &[u32]| {
            for &offset in offsets {
                let slot = self.slot(offset as usize);
                if within.contains(&slot.0) {
                    visit(slot);
                }
            }
        };
        visit_all(class.reference_offsets.get());
        if class.shape == Shape::Mirror {
            visit_all(self.mirrored().static_reference_offsets);
        }
    }

    /// Lends a primitive array's contents as `T`s. `visit` cannot reach the thread, so it cannot
    /// cause a collection.
    pub fn with_elements<T: Primitive, R>(self, visit: impl FnOnce(&mut [T]) -> R + Send) -> R {
        let class = self.class();
        assert_eq!(class.shape, Shape::PrimitiveArray);
        let count = (self.length() << class.element_shift) / size_of::<T>();
        let start = (self.address() + ELEMENTS_OFFSET) as *mut T;
        // SAFETY: the elements span these bytes, are aligned to 8, and stay put meanwhile.
        visit(unsafe { std::slice::from_raw_parts_mut(start, count) })
    }

    /// Copies elements between arrays of one element size, or within one, with no type check.
    pub fn copy_elements(self, from: usize, target: Object, to: usize, count: usize) {
        assert!(from + count <= self.length() && to + count <= target.length());
        let shift = target.class().element_shift;
        assert_eq!(shift, self.class().element_shift);
        let source = self.address() + ELEMENTS_OFFSET + (from << shift);
        let destination = target.address() + ELEMENTS_OFFSET + (to << shift);
        // SAFETY: both ranges were checked. `memmove` moves aligned elements whole on x86-64.
        unsafe { std::ptr::copy(source as *const u8, destination as *mut u8, count << shift) };
        if target.class().shape == Shape::ReferenceArray {
            cards::mark_range(destination..destination + (count << shift));
        }
    }
}

/// The address of a compressed reference within an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub(crate) usize);

impl Slot {
    #[inline]
    fn cell(self) -> &'static AtomicU32 {
        // SAFETY: a slot lies within an object.
        unsafe { AtomicU32::from_ptr(self.0 as *mut u32) }
    }

    #[inline]
    fn decompress(reference: u32) -> Option<Object> {
        NonZeroUsize::new((reference as usize) << REFERENCE_SHIFT).map(Object)
    }

    #[inline]
    pub fn load(self) -> Option<Object> {
        Self::decompress(self.cell().load(Ordering::Acquire))
    }

    #[inline]
    pub fn store(self, value: Option<Object>) {
        self.store_unmarked(value);
        cards::mark(self.0);
    }

    /// A store with no barrier, for the collector.
    #[inline]
    pub(crate) fn store_unmarked(self, value: Option<Object>) {
        self.cell()
            .store(Object::compress(value), Ordering::Release);
    }

    /// Stores `new` if the slot holds `expected`, and returns what it held.
    pub fn exchange(self, expected: Option<Object>, new: Option<Object>) -> Option<Object> {
        let (expected, new) = (Object::compress(expected), Object::compress(new));
        let old = self
            .cell()
            .compare_exchange(expected, new, Ordering::SeqCst, Ordering::SeqCst);
        cards::mark(self.0);
        Self::decompress(old.unwrap_or_else(|old| old))
    }
}
