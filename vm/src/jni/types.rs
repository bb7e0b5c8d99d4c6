//! JNI's types, and the transition from C into the VM.

use std::ffi::{CStr, c_char};

use jitra_bytecode::{BasicType, Text};

use crate::metadata::{ClassRef, FieldRef, MethodRef};
use crate::object::{Handle, Object};
use crate::runtime::faults;
use crate::thread::{Thread, Value};
use crate::throw::{OUT_OF_MEMORY, Result};

/// `JNIEnv *`.
pub type Env = &'static Thread;

/// `jobject`: null, or the address of a root.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Reference(pub *mut u64);

impl Reference {
    /// Only within [`enter`].
    pub fn optional(self) -> Option<Handle> {
        // SAFETY: the C caller's promise.
        unsafe { Handle::from_word(self.0) }
    }

    pub fn get(self) -> Result<Handle> {
        self.optional().ok_or_else(faults::null_pointer)
    }

    pub fn class(self) -> Result<ClassRef> {
        self.get().map(Handle::mirrored)
    }
}

/// `jmethodID` or `jfieldID`: the address of the metadata.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Id(usize);

impl Id {
    pub fn method(self) -> Result<MethodRef> {
        // SAFETY: the C caller's promise.
        unsafe { MethodRef::from_address(self.0 as u32) }.ok_or_else(faults::null_pointer)
    }

    pub fn field(self) -> Result<FieldRef> {
        // SAFETY: the C caller's promise.
        unsafe { FieldRef::from_address(self.0 as u32) }.ok_or_else(faults::null_pointer)
    }
}

/// Null, or a C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CText(pub *const c_char);

impl CText {
    pub fn optional<'a>(self) -> Option<Text<'a>> {
        // SAFETY: the C caller's promise.
        (!self.0.is_null()).then(|| Text(unsafe { CStr::from_ptr(self.0) }.to_bytes()))
    }

    pub fn get<'a>(self) -> Result<Text<'a>> {
        self.optional().ok_or_else(faults::null_pointer)
    }
}

/// Null, or C memory with room for what the function's other arguments say.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Buffer<T>(pub *mut T);

impl<T: Copy> Buffer<T> {
    pub fn slice<'a>(self, length: usize) -> &'a mut [T] {
        if self.0.is_null() {
            return &mut [];
        }
        // SAFETY: the C caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.0, length) }
    }

    /// Fills an optional out-parameter.
    pub fn put(self, value: T) {
        self.slice(1).fill(value);
    }

    /// A copy in C's heap, as an address.
    pub fn allocate(values: &[T]) -> Result<i64> {
        // SAFETY: `malloc` has no precondition.
        let buffer = Self(unsafe { libc::malloc(size_of_val(values).max(1)) }.cast());
        if buffer.0.is_null() {
            return Err(OUT_OF_MEMORY.with("no native memory for a JNI copy"));
        }
        buffer.slice(values.len()).copy_from_slice(values);
        Ok(buffer.0 as i64)
    }

    pub fn free(self) {
        // SAFETY: the C caller's promise that it came from `allocate`.
        unsafe { libc::free(self.0.cast()) }
    }
}

/// A type that JNI functions take or return.
pub trait CType: Copy {
    const TYPE: BasicType;
    /// From a slot, while the thread is running.
    fn from_slot(thread: &Thread, bits: u64) -> Self;
    fn to_slot(self) -> u64;
}

/// `jboolean`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Boolean(pub u8);

macro_rules! c_types {
    ($($type:ty, $java:ident: $from:expr, $to:expr;)*) => {
        $(impl CType for $type {
            const TYPE: BasicType = BasicType::$java;

            fn from_slot(_: &Thread, bits: u64) -> Self {
                $from(bits)
            }

            fn to_slot(self) -> u64 {
                $to(self)
            }
        })*
    };
}

c_types! {
    (), Int: |_| (), |()| 0;
    Boolean, Boolean: |bits| Boolean(bits as u8), |Boolean(value)| u64::from(value != 0);
    i8, Byte: |bits| bits as i8, |value| value as u64;
    u16, Char: |bits| bits as u16, u64::from;
    i16, Short: |bits| bits as i16, |value| value as u64;
    i32, Int: |bits| bits as i32, |value| value as u64;
    i64, Long: |bits| bits as i64, |value| value as u64;
    f32, Float: |bits| f32::from_bits(bits as u32), |value: f32| value.to_bits().into();
    f64, Double: f64::from_bits, f64::to_bits;
}

impl CType for Reference {
    const TYPE: BasicType = BasicType::Reference;

    fn from_slot(thread: &Thread, bits: u64) -> Self {
        // SAFETY: the slot has just been produced as a reference.
        let object = unsafe { Object::from_address(bits as usize) };
        Self(object.map_or(std::ptr::null_mut(), |object| thread.handle(object).word()))
    }

    fn to_slot(self) -> u64 {
        Value::from(self.optional()).bits()
    }
}

/// What C passed or returned in a 64-bit word, of which only the type's own bits count.
pub fn value_of_word(basic_type: BasicType, word: u64) -> Value {
    match basic_type {
        BasicType::Reference => Reference(word as *mut u64).optional().into(),
        BasicType::Boolean => (word as u8 != 0).into(),
        BasicType::Byte => i32::from(word as i8).into(),
        BasicType::Char => i32::from(word as u16).into(),
        BasicType::Short => i32::from(word as i16).into(),
        _ => Value::Bits(basic_type.kind(), word),
    }
}

pub fn is_floating(basic_type: BasicType) -> bool {
    matches!(basic_type, BasicType::Float | BasicType::Double)
}

/// Runs `work` as a running thread, with no regard for a pending exception.
#[inline]
pub fn running<R>(env: Env, work: impl FnOnce(&Thread) -> R) -> R {
    env.become_running();
    let result = work(env);
    env.become_safe();
    result
}

/// Runs a JNI function. If it throws, the exception is left pending and the result is zero.
#[inline]
pub fn enter<T: CType, V: Into<Value>>(env: Env, work: impl FnOnce(&Thread) -> Result<V>) -> T {
    running(env, |thread| {
        let bits = thread.scope(|| {
            // Java code must not start with an exception pending, and C must not lose it.
            let earlier = thread.take_exception();
            let outcome = work(thread).map_err(|throw| throw.raise(thread));
            thread
                .exception
                .set(thread.exception.get().or(earlier.map(Handle::object)));
            outcome.map_or(0, |value| value.into().bits())
        });
        T::from_slot(thread, bits)
    })
}

/// [`enter`] for a function that returns 0 or, having thrown, -1.
pub fn status(env: Env, work: impl FnOnce(&Thread) -> Result<()>) -> i32 {
    enter::<i32, _>(env, |thread| work(thread).map(|()| 1)) - 1
}
