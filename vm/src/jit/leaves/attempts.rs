//! The usual cases of methods that may also collect or throw.
//!
//! An attempt that cannot finish changes nothing, and its stub passes the call on to the runtime.

use jitra_bytecode::access;

use super::current_thread;
use crate::metadata::{Shape, Traits};
use crate::object::Object;
use crate::runtime::arrays;
use crate::thread::Thread;
use crate::{heap, known};

/// Comes back in two registers.
#[repr(C)]
pub struct Attempt {
    result: u64,
    has_finished: u64,
}

fn attempt(work: impl FnOnce(&Thread) -> Option<u64>) -> Attempt {
    let result = work(current_thread());
    Attempt {
        result: result.unwrap_or_default(),
        has_finished: result.is_some().into(),
    }
}

pub fn making(make: impl FnOnce(&Thread) -> Option<Object>) -> Attempt {
    attempt(|thread| make(thread).map(|object| Object::bits(Some(object))))
}

pub extern "C" fn clone(original: Object) -> Attempt {
    let class = original.class();
    let is_plain = || class.shape == Shape::Instance && known::CLONEABLE.includes(class);
    making(|thread| (class.is_array() || is_plain()).then(|| heap::try_clone(thread, original))?)
}

pub extern "C" fn allocate_instance(_unsafe: Object, mirror: Option<Object>) -> Attempt {
    making(|thread| {
        let class = mirror?.mirrored();
        let is_plain = class.shape == Shape::Instance
            && !class.has(access::ABSTRACT | access::INTERFACE)
            && !class.is(Traits::FINALIZABLE);
        (is_plain && class.is_initialized())
            .then(|| heap::try_allocate(thread, class, class.instance_size as usize))?
    })
}

pub extern "C" fn array_length(array: Option<Object>) -> Attempt {
    attempt(|_| {
        array
            .filter(|array| array.class().is_array())
            .map(|array| array.length() as u64)
    })
}

pub extern "C" fn new_array(element: Option<Object>, length: i32) -> Attempt {
    making(|thread| heap::try_allocate_array(thread, element?.mirrored().array.get()?, length))
}

pub extern "C" fn copy_array(
    source: Option<Object>,
    from: i32,
    target: Option<Object>,
    to: i32,
    count: i32,
) -> Attempt {
    // A copy that fails part of the way stores the same elements again.
    attempt(|_| {
        arrays::copy(source?, from, target?, to, count)
            .ok()
            .map(|()| 0)
    })
}

pub extern "C" fn is_assignable_from(mirror: Object, other: Option<Object>) -> Attempt {
    attempt(|_| Some(other?.mirrored().is_subtype_of(mirror.mirrored()).into()))
}
