//! References that survive collection.

use std::cell::{Cell, RefCell};
use std::fmt::Debug;
use std::ptr::NonNull;

use jitra_bytecode::BasicType;

use super::{ELEMENTS_OFFSET, Object, Primitive, Visitor};
use crate::metadata::{ClassRef, FieldOffset, Shape};

/// A non-null reference, held in a word that the collector updates. It is also JNI's `jobject`.
///
/// A local handle lasts until the enclosing `Thread::scope` or native call ends. Handles are
/// used only while their thread is running, never inside `Thread::blocking`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handle(NonNull<Option<Object>>);

impl Handle {
    /// The handle for a word, unless that is missing or holds null.
    ///
    /// # Safety
    /// A word must hold a reference and be a root for as long as the handle is used.
    #[inline]
    pub unsafe fn from_word(word: *mut u64) -> Option<Self> {
        let word = NonNull::new(word.cast::<Option<Object>>())?;
        // SAFETY: the caller's promise.
        unsafe { word.read() }.map(|_| Self(word))
    }

    pub fn word(self) -> *mut u64 {
        self.0.as_ptr().cast()
    }

    /// Where the object is now.
    #[inline]
    pub fn object(self) -> Object {
        // SAFETY: a handle's word is a live root.
        unsafe { self.0.read() }.expect("a handle outlived its scope")
    }

    #[inline]
    pub fn class(self) -> ClassRef {
        self.object().class()
    }

    /// The class that this `java.lang.Class` stands for.
    pub fn mirrored(self) -> ClassRef {
        self.object().mirrored()
    }

    pub fn is_instance_of(self, class: ClassRef) -> bool {
        self.class().is_subtype_of(class)
    }

    pub fn is_same(left: Option<Handle>, right: Option<Handle>) -> bool {
        left.map(Handle::object) == right.map(Handle::object)
    }

    pub fn get<T: Primitive>(self, field: impl FieldOffset) -> T {
        self.object().get(field.offset())
    }

    pub fn set<T: Primitive>(self, field: impl FieldOffset, value: T) {
        self.object().set(field.offset(), value);
    }

    pub fn set_reference(self, field: impl FieldOffset, value: impl Into<Option<Handle>>) {
        self.object()
            .slot(field.offset())
            .store(value.into().map(Handle::object));
    }

    /// An array's length.
    pub fn length(self) -> usize {
        assert!(self.class().is_array());
        self.object().length()
    }

    pub(crate) fn element_offset(self, index: usize) -> usize {
        assert!(self.class().shape == Shape::ReferenceArray && index < self.length());
        ELEMENTS_OFFSET + index * 4
    }

    /// Stores into a reference array. The value must suit the array's type.
    pub fn set_element(self, index: usize, value: impl Into<Option<Handle>>) {
        let slot = self.object().slot(self.element_offset(index));
        slot.store(value.into().map(Handle::object));
    }

    /// The type of an array's elements.
    pub fn element_type(self) -> Option<BasicType> {
        self.class().element.map(|element| element.basic_type)
    }

    /// See [`Object::with_elements`].
    pub fn with_elements<T: Primitive, R>(self, visit: impl FnOnce(&mut [T]) -> R + Send) -> R {
        self.object().with_elements(visit)
    }

    pub fn to_vec<T: Primitive>(self) -> Vec<T> {
        self.with_elements(|elements: &mut [T]| elements.to_vec())
    }
}

const CHUNK: usize = 256;

/// A thread's stack of local handles. Chunks are kept, so words never move or dangle.
#[derive(Default)]
pub struct LocalHandles {
    chunks: RefCell<Vec<&'static [Cell<Option<Object>>; CHUNK]>>,
    count: Cell<usize>,
}

impl LocalHandles {
    #[inline]
    pub fn push(&self, object: Object) -> Handle {
        let index = self.count.get();
        self.count.set(index + 1);
        let mut chunks = self.chunks.borrow_mut();
        if index / CHUNK == chunks.len() {
            chunks.push(Box::leak(Box::new([const { Cell::new(None) }; CHUNK])));
        }
        let word = &chunks[index / CHUNK][index % CHUNK];
        word.set(Some(object));
        Handle(NonNull::from(word).cast())
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.count.get()
    }

    /// Drops all but the first `count` handles.
    #[inline]
    pub fn truncate(&self, count: usize) {
        self.count.set(count);
    }

    /// Drops one handle if it is among the latest, as JNI loops do, but none of the first `floor`.
    pub fn release(&self, handle: Handle, floor: usize) {
        let chunks = self.chunks.borrow();
        let word = |index: usize| &chunks[index / CHUNK][index % CHUNK];
        let mut recent = (floor..self.count()).rev().take(CHUNK).map(word);
        if let Some(word) = recent.find(|word| word.as_ptr() == handle.0.as_ptr()) {
            word.set(None);
        }
        while self.count() > floor && word(self.count() - 1).get().is_none() {
            self.truncate(self.count() - 1);
        }
    }

    pub fn visit(&self, visit: &mut Visitor) {
        for word in self
            .chunks
            .borrow()
            .iter()
            .copied()
            .flatten()
            .take(self.count())
        {
            word.set(word.get().map(&mut *visit));
        }
    }
}
