//! Calls from Java to C.

use jitra_bytecode::BasicType;
use smallvec::{SmallVec, smallvec};

use super::{ARGUMENT_REGISTERS, Place, RESULT_REGISTERS, buffer_words, types_of};
use crate::jni::c_call::{self, Registers};
use crate::jni::types::value_of_word;
use crate::known;
use crate::object::Handle;
use crate::runtime::faults;
use crate::thread::{Thread, Value};
use crate::throw::Result;

/// How to call the functions of one signature. A `NativeEntryPoint` holds its address.
struct Plan {
    arguments: Vec<Place>,
    results: Vec<Place>,
    result_type: BasicType,
    stack_words: usize,
    /// A critical function may be given arrays, so the collector waits for it.
    is_critical: bool,
}

pub fn prepare(
    thread: &Thread,
    method_type: Handle,
    [arguments, results]: [Handle; 2],
    is_critical: bool,
) -> Result<i64> {
    let arguments = Place::all(thread, arguments, &ARGUMENT_REGISTERS)?;
    let stack_end = |place: &Place| match place {
        Place::StackWord(word) => word + 1,
        _ => 0,
    };
    let plan = Plan {
        stack_words: arguments.iter().map(stack_end).max().unwrap_or(0),
        arguments,
        results: Place::all(thread, results, &RESULT_REGISTERS)?,
        result_type: types_of(thread, method_type)?.1,
        is_critical,
    };
    Ok(Box::into_raw(Box::new(plan)) as i64)
}

pub fn release(plan: i64) {
    // SAFETY: the library gives back what `prepare` gave, once nothing can reach it.
    drop(unsafe { Box::from_raw(plan as *mut Plan) });
}

/// `MethodHandle.linkToNative`, whose last argument is a `NativeEntryPoint`.
pub fn call(thread: &Thread) -> Result<Value> {
    let frame = thread.native_frame();
    let method = frame.method();
    let entry = frame.local_handle(usize::from(method.argument_slots) - 1);
    let plan: u64 = entry
        .ok_or_else(faults::null_pointer)?
        .get(&known::ENTRY_PLAN);
    // SAFETY: it came from `prepare`, and the frame keeps its owner alive.
    let plan = unsafe { &*(plan as *const Plan) };

    let mut registers = Registers::default();
    let mut stack: SmallVec<[u64; 8]> = smallvec![0; plan.stack_words];
    let (mut function, mut buffer, mut errno) = (0, 0, 0);
    let mut values = method.arguments().map(|(slot, _)| frame.local(slot));
    let mut places = plan.arguments.iter().peekable();
    while let (Some(&place), Some(mut bits)) = (places.next(), values.next()) {
        if places
            .next_if(|next| matches!(next, Place::Offset))
            .is_some()
        {
            bits = bits.wrapping_add(values.next().unwrap_or(0));
        }
        match place {
            Place::StackWord(word) => stack[word] = bits,
            Place::Function => function = bits as usize,
            Place::ResultBuffer => buffer = bits,
            Place::Errno => errno = bits,
            _ => place
                .register(&mut registers)
                .into_iter()
                .for_each(|register| *register = bits),
        }
    }

    // SAFETY: the Java caller answers for the function and its signature, and the library has
    // made room for `errno`.
    let mut run = || unsafe {
        c_call::call(function, &mut registers, stack.as_ptr(), stack.len());
        if errno != 0 {
            (errno as *mut i32).write_unaligned(*libc::__errno_location());
        }
    };
    if plan.is_critical {
        run();
    } else {
        thread.blocking(run);
    }

    let mut read = |place: Place| {
        place
            .register(&mut registers)
            .map_or(0, |register| *register)
    };
    if let &[place] = &plan.results[..] {
        return Ok(value_of_word(plan.result_type, read(place)));
    }
    for (place, word) in buffer_words(&plan.results) {
        // SAFETY: the library has sized the buffer for these results.
        unsafe { (buffer as *mut u64).add(word).write_unaligned(read(place)) };
    }
    Ok(Value::Void)
}
