//! JNI's local, global and weak references.

use super::types::{Boolean, CType, Env, Reference, enter, running};
use crate::object::{GLOBALS, Handle, WEAK_GLOBALS};

// The values of `jobjectRefType`.
const INVALID: i32 = 0;
const LOCAL: i32 = 1;
const GLOBAL: i32 = 2;
const WEAK_GLOBAL: i32 = 3;

/// Local references have no limit but memory.
pub extern "C" fn ensure_local_capacity(_: Env, capacity: i32) -> i32 {
    if capacity < 0 { -1 } else { 0 }
}

pub extern "C" fn push_local_frame(env: Env, capacity: i32) -> i32 {
    if capacity >= 0 {
        env.jni_frames.borrow_mut().push(env.handles.count());
    }
    ensure_local_capacity(env, capacity)
}

pub extern "C" fn pop_local_frame(env: Env, result: Reference) -> Reference {
    running(env, |thread| {
        let bits = result.to_slot();
        if let Some(count) = thread.jni_frames.borrow_mut().pop() {
            thread.handles.truncate(count);
        }
        Reference::from_slot(thread, bits)
    })
}

pub extern "C" fn new_local(env: Env, object: Reference) -> Reference {
    enter(env, |_| Ok(object.optional()))
}

pub extern "C" fn delete_local(env: Env, object: Reference) {
    running(env, |thread| {
        let floor = thread.jni_frames.borrow().last().copied().unwrap_or(0);
        if let Some(handle) = object.optional() {
            thread.handles.release(handle, floor);
        }
    });
}

pub extern "C" fn new_global<const IS_WEAK: bool>(env: Env, object: Reference) -> Reference {
    let handles = if IS_WEAK { &WEAK_GLOBALS } else { &GLOBALS };
    running(env, |_| {
        Reference(
            object
                .optional()
                .map_or(std::ptr::null_mut(), |object| handles.add(object).word()),
        )
    })
}

pub extern "C" fn delete_global<const IS_WEAK: bool>(env: Env, object: Reference) {
    let handles = if IS_WEAK { &WEAK_GLOBALS } else { &GLOBALS };
    running(env, |_| handles.delete(object.0));
}

pub extern "C" fn is_same_object(env: Env, left: Reference, right: Reference) -> Boolean {
    enter(env, |_| {
        Ok(Handle::is_same(left.optional(), right.optional()))
    })
}

pub extern "C" fn reference_type(_: Env, object: Reference) -> i32 {
    match object.0 {
        word if word.is_null() => INVALID,
        word if GLOBALS.contains(word) => GLOBAL,
        word if WEAK_GLOBALS.contains(word) => WEAK_GLOBAL,
        _ => LOCAL,
    }
}
