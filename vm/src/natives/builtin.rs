//! Adapts typed Rust functions to frames and slots.

use crate::metadata::ClassRef;
use crate::object::{Handle, Object};
use crate::runtime::faults;
use crate::thread::{Frame, Thread, Value};
use crate::throw::{INTERNAL_ERROR, Result, UNSUPPORTED_OPERATION};

pub type Builtin = fn(&Thread, Frame) -> Result<u64>;
/// Classes, each with its methods' names and built-ins.
pub type Table = &'static [(&'static str, &'static [(&'static [&'static str], Builtin)])];

/// Defines a module's `NATIVES`.
macro_rules! natives {
    ($($class:literal { $($($name:literal)|+ => $function:expr,)* })*) => {
        pub(super) const NATIVES: super::Table = &[$(($class, &[$(
            (&[$($name),+], |thread, frame| super::builtin::Function::call($function, thread, frame)),
        )*]),)*];
    };
}

/// For a method that has nothing to do here, or whose answer is zero, false or null.
pub fn nothing(_: &Thread) {}

/// For a method whose feature Jitra lacks.
pub fn unsupported(thread: &Thread) -> Result<()> {
    let method = thread.native_frame().method();
    Err(UNSUPPORTED_OPERATION.with(format_args!(
        "Jitra does not support {}.{}",
        method.class,
        method.name()
    )))
}

/// A parameter type. `Handle` and `ClassRef` throw on null.
pub trait Argument: Sized {
    const SLOTS: usize = 1;
    fn read(frame: Frame, slot: usize) -> Result<Self>;
}

/// The running native method's argument at this position, for one whose parameters vary.
pub fn argument<T: Argument>(thread: &Thread, position: usize) -> Result<T> {
    let frame = thread.native_frame();
    let parameter = frame.method().arguments().nth(position);
    T::read(frame, parameter.ok_or_else(|| INTERNAL_ERROR.bare())?.0)
}

/// The same, counting from the end.
pub fn last_argument<T: Argument>(thread: &Thread, position: usize) -> Result<T> {
    let count = thread.native_frame().method().arguments().count();
    argument(thread, count - 1 - position)
}

/// A parameter of one slot that the built-in has no use for.
pub struct Unused;

/// A last parameter of any type, as a slot.
pub struct Bits(pub u64);

macro_rules! plain_arguments {
    ($($type:ty, $slots:literal: $convert:expr;)*) => {
        $(impl Argument for $type {
            const SLOTS: usize = $slots;

            fn read(frame: Frame, slot: usize) -> Result<Self> {
                Ok($convert(frame.local(slot)))
            }
        })*
    };
}

plain_arguments! {
    Unused, 1: |_| Unused;
    Bits, 1: Bits;
    bool, 1: |bits| bits as u8 != 0;
    i32, 1: |bits| bits as i32;
    i64, 2: |bits| bits as i64;
    f64, 2: f64::from_bits;
}

impl Argument for Option<Handle> {
    fn read(frame: Frame, slot: usize) -> Result<Self> {
        Ok(frame.local_handle(slot))
    }
}

impl Argument for Handle {
    fn read(frame: Frame, slot: usize) -> Result<Self> {
        frame.local_handle(slot).ok_or_else(faults::null_pointer)
    }
}

impl Argument for ClassRef {
    fn read(frame: Frame, slot: usize) -> Result<Self> {
        Handle::read(frame, slot).map(Handle::mirrored)
    }
}

/// A result type. `None` is null.
pub trait Output {
    fn into_slot(self) -> Result<u64>;
}

macro_rules! value_outputs {
    ($($type:ty),*) => {
        $(impl Output for $type {
            fn into_slot(self) -> Result<u64> {
                Ok(Value::from(self).bits())
            }
        })*
    };
}

value_outputs!((), bool, i32, i64, f64, Handle, Value);

impl Output for ClassRef {
    fn into_slot(self) -> Result<u64> {
        Ok(Object::bits(Some(Object::mirror(self))))
    }
}

impl<T: Output> Output for Option<T> {
    fn into_slot(self) -> Result<u64> {
        self.map_or(Ok(0), T::into_slot)
    }
}

impl<T: Output> Output for Result<T> {
    fn into_slot(self) -> Result<u64> {
        self?.into_slot()
    }
}

/// A function of the thread and the first arguments, a receiver included.
pub trait Function<Arguments> {
    fn call(self, thread: &Thread, frame: Frame) -> Result<u64>;
}

impl<Native: FnOnce(&Thread) -> R, R: Output> Function<()> for Native {
    fn call(self, thread: &Thread, _: Frame) -> Result<u64> {
        self(thread).into_slot()
    }
}

macro_rules! functions {
    () => {};
    ($first:ident $($rest:ident)*) => {
        functions!(@with $first $($rest)*);
        functions!($($rest)*);
    };
    (@with $($argument:ident)*) => {
        impl<Native, R: Output, $($argument: Argument),*> Function<($($argument,)*)> for Native
        where
            Native: FnOnce(&Thread, $($argument),*) -> R,
        {
            #[inline]
            fn call(self, thread: &Thread, frame: Frame) -> Result<u64> {
                let mut next = 0;
                let mut take = |slots: usize| {
                    next += slots;
                    next - slots
                };
                self(thread, $($argument::read(frame, take($argument::SLOTS))?),*).into_slot()
            }
        }
    };
}

functions!(A B C D E F);
