//! Calls from C to a method handle.

use std::collections::BTreeMap;

use jitra_bytecode::BasicType;
use parking_lot::Mutex;

use super::{ARGUMENT_REGISTERS, Place, RESULT_REGISTERS, buffer_words, types_of};
use crate::jni::c_call::{self, Registers};
use crate::jni::invocation;
use crate::jni::types::{Reference, running, value_of_word};
use crate::known;
use crate::link::polymorphic;
use crate::memory::Mapping;
use crate::object::{GLOBALS, Handle};
use crate::os::fatal;
use crate::runtime::{call_selected, faults};
use crate::thread::{Thread, Value, registry};
use crate::throw::{OUT_OF_MEMORY, Result};

/// The functions that C may call, by address.
static STUBS: Mutex<BTreeMap<usize, (Mapping, Box<Plan>)>> = Mutex::new(BTreeMap::new());

struct Plan {
    /// The word of a global reference to the method handle.
    target: usize,
    arguments: Vec<(Place, BasicType)>,
    results: Vec<Place>,
}

/// Makes a C function that calls `target`, and gives its address.
pub fn prepare(thread: &Thread, target: Handle, convention: Handle) -> Result<i64> {
    let part = |object: Handle, field| object.required(thread, field);
    let arguments = part(convention, &known::UPCALL_ARGUMENTS)?;
    let arguments = Place::all(thread, arguments, &ARGUMENT_REGISTERS)?;
    let results = part(convention, &known::UPCALL_RESULTS)?;
    let (types, _) = types_of(thread, part(target, &known::HANDLE_TYPE)?)?;
    let mut plan = Box::new(Plan {
        target: 0,
        arguments: arguments.into_iter().zip(types).collect(),
        results: Place::all(thread, results, &RESULT_REGISTERS)?,
    });
    let code = Mapping::executable(&c_call::entry_code(receive, &raw const *plan))
        .map_err(|cause| OUT_OF_MEMORY.with(format_args!("cannot make an upcall stub: {cause}")))?;
    plan.target = GLOBALS.add(target).word() as usize;
    let address = code.range().start;
    STUBS.lock().insert(address, (code, plan));
    Ok(address as i64)
}

/// Says whether there was a function at the address.
pub fn release(address: i64) -> bool {
    let stub = STUBS.lock().remove(&(address as usize));
    stub.map(|(_, plan)| GLOBALS.delete(plan.target as *mut u64))
        .is_some()
}

/// Detaches a thread of C's own when that ends.
struct Attachment;

impl Drop for Attachment {
    fn drop(&mut self) {
        invocation::detach();
    }
}

extern "C" fn receive(plan: &Plan, registers: &mut Registers, stack: *const u64) {
    thread_local! {
        static ATTACHMENT: Attachment = const { Attachment };
    }
    let thread = registry::current().unwrap_or_else(|| {
        let Some(thread) = invocation::attach_thread(None, None, true) else {
            fatal(format_args!("cannot attach the thread of an upcall"));
        };
        ATTACHMENT.with(|_| ());
        thread
    });
    running(thread, |thread| {
        // The library has caught what the target threw. Anything else cannot unwind C's frames.
        if let Err(throw) = thread.scope(|| run(thread, plan, registers, stack)) {
            fatal(format_args!("an upcall failed: {}", throw.describe(thread)));
        }
    });
}

fn run(thread: &Thread, plan: &Plan, registers: &mut Registers, stack: *const u64) -> Result<()> {
    let target = Reference(plan.target as *mut u64).get()?;
    let mut buffer = [0_u64; 4];
    let mut values = vec![Value::from(target)];
    for &(place, basic_type) in &plan.arguments {
        let word = match place {
            // SAFETY: the C caller answers for having passed what the signature says.
            Place::StackWord(word) => unsafe { stack.add(word).read() },
            Place::ResultBuffer => buffer.as_mut_ptr() as u64,
            _ => place.register(registers).map_or(0, |register| *register),
        };
        values.push(value_of_word(basic_type, word));
    }
    let entry = polymorphic::handle_entry(target.object()).ok_or_else(faults::null_pointer)?;
    let result = call_selected(thread, entry, &values)?;
    if plan.results.len() == 1 {
        buffer[0] = result.bits();
    }
    for (place, word) in buffer_words(&plan.results) {
        place
            .register(registers)
            .into_iter()
            .for_each(|register| *register = buffer[word]);
    }
    Ok(())
}
