//! Entries that spare compiled code the trip through the interpreter.

use std::sync::atomic::Ordering::Relaxed;

use jitra_codegen::stubs::{self, Linker};
use jitra_codegen::x64::abi::ArgumentPlace;

use super::leaves::{self, Effect};
use super::machine::MACHINE;
use super::passing::arguments;
use super::{cache, events};
use crate::known;
use crate::metadata::profile::bump;
use crate::metadata::{Body, FieldOffset, Hint, MethodRef};

/// Gives a method a better entry at its first call from compiled code, if there is one.
#[inline]
pub(super) fn improve(method: MethodRef) {
    if method.body != Body::Bytecode
        && bump(&method.counters.invocations) == 1
        && let Some(entry) = better_entry(method)
    {
        method.entry.store(entry, Relaxed);
    }
}

#[cold]
fn better_entry(method: MethodRef) -> Option<u32> {
    let (start, references) = match method.body {
        Body::Native => return leaves::find(method).map(|(index, _)| MACHINE.stubs.leaf(index)),
        Body::InvokeBasic => (
            *arguments(method).first()?,
            vec![known::HANDLE_FORM.offset(), known::FORM_ENTRY.offset()],
        ),
        Body::LinkToDirect => (arguments(method).pop()?, Vec::new()),
        _ => return None,
    };
    let ArgumentPlace::Register(start) = start.place else {
        return None;
    };
    let linker = Linker {
        start,
        references,
        method: known::MEMBER_METHOD.0.offset(),
        has_receiver: method.name() != "linkToStatic",
    };
    let code = stubs::linker(&MACHINE, &linker);
    cache::place(&code)
        .inspect(|&entry| events::name_for_perf(entry, code.size(), format_args!("{method}")))
}

/// The entry that compiled callers use instead of any code for the method's bytecode. That is
/// only interpreted, when the entry's attempt fails.
pub(super) fn replacement(method: MethodRef) -> Option<u32> {
    let is_candidate = method.body == Body::Bytecode && method.has_hint(Hint::IntrinsicCandidate);
    let (index, effect) = is_candidate.then(|| leaves::find(method))??;
    (effect == Effect::Attempt).then(|| MACHINE.stubs.leaf(index))
}
