//! `jdk.internal.misc.Unsafe`'s access to fields, elements and native memory.

use std::sync::atomic::{Ordering, fence};

use super::builtin::{Bits, Unused, nothing, unsupported};
use super::raw_memory::Location;
use crate::heap::strings;
use crate::metadata::{ClassRef, FieldRef, MethodRef};
use crate::object::{ELEMENTS_OFFSET, Handle, Primitive};
use crate::reflect::field_of;
use crate::thread::{Thread, stack, stop_the_world};
use crate::throw::{ILLEGAL_ARGUMENT, INTERNAL_ERROR, Result, Throw};
use crate::{link, os};

// Every load on x86-64 is already ordered as a volatile one must be.
natives! {
    "jdk/internal/misc/Unsafe" {
        "registerNatives" | "loadFence" | "storeFence" => nothing,
        "fullFence" => |_: &Thread| fence(Ordering::SeqCst),

        "getBoolean" | "getBooleanVolatile" => |_: &Thread, _: Unused, at: Location| {
            at.get::<u8>() != 0
        },
        "getByte" | "getByteVolatile" => get::<i8>,
        "getChar" | "getCharVolatile" => get::<u16>,
        "getShort" | "getShortVolatile" => get::<i16>,
        "getInt" | "getIntVolatile" | "getFloat" | "getFloatVolatile" => get::<i32>,
        "getLong" | "getLongVolatile" | "getDouble" | "getDoubleVolatile" => get::<i64>,
        "getReference" | "getReferenceVolatile" => get_reference,

        "putBoolean" | "putByte" => put::<1, false>,
        "putChar" | "putShort" => put::<2, false>,
        "putInt" | "putFloat" => put::<4, false>,
        "putLong" | "putDouble" => put::<8, false>,
        "putReference" => put_reference::<false>,
        "putBooleanVolatile" | "putByteVolatile" => put::<1, true>,
        "putCharVolatile" | "putShortVolatile" => put::<2, true>,
        "putIntVolatile" | "putFloatVolatile" => put::<4, true>,
        "putLongVolatile" | "putDoubleVolatile" => put::<8, true>,
        "putReferenceVolatile" => put_reference::<true>,

        "compareAndExchangeInt" => |_: &Thread, _: Unused, at: Location, old, new| {
            at.exchange_int(old, new)
        },
        "compareAndExchangeLong" => |_: &Thread, _: Unused, at: Location, old, new| {
            at.exchange_long(old, new)
        },
        "compareAndExchangeReference" => exchange_reference,
        "compareAndSetInt" => |_: &Thread, _: Unused, at: Location, old, new| {
            at.exchange_int(old, new) == old
        },
        "compareAndSetLong" => |_: &Thread, _: Unused, at: Location, old, new| {
            at.exchange_long(old, new) == old
        },
        "compareAndSetReference" => |thread: &Thread, _: Unused, at, old, new| {
            exchange_reference(thread, Unused, at, old, new).map(|was| Handle::is_same(was, old))
        },

        "allocateMemory0" => |_: &Thread, _: Unused, size| Location::reallocate(0, size),
        "reallocateMemory0" => |_: &Thread, _: Unused, old, size| Location::reallocate(old, size),
        "freeMemory0" => |_: &Thread, _: Unused, address| Location::free(address),
        "setMemory0" => |_: &Thread, _: Unused, at: Location, count: i64, value: i32| {
            at.fill(count as usize, value as u8);
        },
        "copyMemory0" => |_: &Thread, _: Unused, from: Location, to, count: i64| {
            from.copy_to(to, count as usize, 1);
        },
        "copySwapMemory0" => |_: &Thread, _: Unused, from: Location, to, count: i64, size: i64| {
            from.copy_to(to, count as usize, size as usize);
        },

        "objectFieldOffset0" => field_offset::<false>,
        "staticFieldOffset0" => field_offset::<true>,
        "objectFieldOffset1" => named_field_offset,
        "staticFieldBase0" => |thread: &Thread, _: Unused, field| {
            checked_field(thread, field, true).map(|field| field.class)
        },
        "arrayBaseOffset0" => |_: &Thread, _: Unused, class| {
            element_size(class).map(|_| ELEMENTS_OFFSET as i32)
        },
        "arrayIndexScale0" => |_: &Thread, _: Unused, class| element_size(class),
        "shouldBeInitialized0" => |_: &Thread, _: Unused, class: ClassRef| !class.is_initialized(),
        "ensureClassInitialized0" => |thread: &Thread, _: Unused, class| {
            link::initialize(thread, class)
        },
        "throwException" => |thread: &Thread, _: Unused, exception| -> Result<()> {
            Err(Throw::object(thread, exception))
        },
        "getUncompressedObject" => unsupported,
        "writeback0" | "writebackPreSync0" | "writebackPostSync0" => unsupported,
        "getLoadAverage0" => load_average,
    }
    "jdk/internal/misc/ScopedMemoryAccess" {
        "registerNatives" => nothing,
        "closeScope0" => close_scope,
    }
}

fn get<T: Primitive + Into<i64>>(_: &Thread, _: Unused, at: Location) -> i64 {
    at.get::<T>().into()
}

fn put<const SIZE: usize, const IS_VOLATILE: bool>(
    _: &Thread,
    _: Unused,
    at: Location,
    Bits(bits): Bits,
) {
    match SIZE {
        1 => at.set(bits as u8),
        2 => at.set(bits as u16),
        4 => at.set(bits as u32),
        _ => at.set(bits),
    }
    if IS_VOLATILE {
        fence(Ordering::SeqCst);
    }
}

fn get_reference(thread: &Thread, _: Unused, at: Location) -> Result<Option<Handle>> {
    Ok(at.slot()?.load().map(|object| thread.handle(object)))
}

fn put_reference<const IS_VOLATILE: bool>(
    _: &Thread,
    _: Unused,
    at: Location,
    value: Option<Handle>,
) -> Result<()> {
    at.slot()?.store(value.map(Handle::object));
    if IS_VOLATILE {
        fence(Ordering::SeqCst);
    }
    Ok(())
}

fn exchange_reference(
    thread: &Thread,
    _: Unused,
    at: Location,
    old: Option<Handle>,
    new: Option<Handle>,
) -> Result<Option<Handle>> {
    let found = at
        .slot()?
        .exchange(old.map(Handle::object), new.map(Handle::object));
    Ok(found.map(|object| thread.handle(object)))
}

fn checked_field(thread: &Thread, field: Handle, is_static: bool) -> Result<FieldRef> {
    Some(field_of(thread, field))
        .filter(|field| field.is_static() == is_static)
        .ok_or_else(|| ILLEGAL_ARGUMENT.bare())
}

fn field_offset<const IS_STATIC: bool>(thread: &Thread, _: Unused, field: Handle) -> Result<i64> {
    checked_field(thread, field, IS_STATIC).map(|field| field.offset.into())
}

fn named_field_offset(_: &Thread, _: Unused, class: ClassRef, name: Handle) -> Result<i64> {
    let field = class.declared_field(jitra_bytecode::Text(&strings::encode(name)));
    field
        .map(|field| field.offset.into())
        .ok_or_else(|| INTERNAL_ERROR.with(strings::to_rust(name)))
}

fn element_size(class: ClassRef) -> Result<i32> {
    class
        .is_array()
        .then_some(1 << class.element_shift)
        .ok_or_else(|| ILLEGAL_ARGUMENT.with("not an array class"))
}

fn load_average(_: &Thread, _: Unused, averages: Handle, count: i32) -> i32 {
    averages.with_elements(|averages: &mut [f64]| {
        let count = averages.len().min(count as usize);
        os::load_averages(&mut averages[..count])
    })
}

/// Waits until each thread has been seen outside a scoped access. The scope is marked already, so
/// any later access to it fails.
fn close_scope(thread: &Thread, this: Handle) -> bool {
    let class = this.class();
    let is_access =
        |method: MethodRef| method.class == class && method.name().0.ends_with(b"Internal");
    let mut busy: Option<Vec<u32>> = None;
    loop {
        let is_busy = |other: &&&Thread| {
            busy.as_ref().is_none_or(|ids| ids.contains(&other.id))
                && stack::find(other, is_access).is_some()
        };
        let still: Vec<u32> = stop_the_world(thread, |threads| {
            threads
                .iter()
                .filter(is_busy)
                .map(|other| other.id)
                .collect()
        });
        if still.is_empty() {
            return true;
        }
        busy = Some(still);
        thread.blocking(std::thread::yield_now);
    }
}
