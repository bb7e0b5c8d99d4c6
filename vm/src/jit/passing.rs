//! Where each argument of a method lies, for the interpreter and for compiled code.

use std::sync::atomic::Ordering::Relaxed;

use jitra_bytecode::Kind;
use jitra_codegen::x64::Reg;
use jitra_codegen::x64::RegClass;
use jitra_codegen::x64::abi::{self, ArgumentPlace, ArgumentPlaces};

use crate::metadata::MethodRef;

/// A method's counters cache the kinds of its arguments, in this many bits each, under a one bit.
const KIND_BITS: u32 = 3;
const MOST_CACHED: usize = ((u32::BITS - 1) / KIND_BITS) as usize;

#[derive(Clone, Copy)]
pub(super) struct Argument {
    pub slot: usize,
    pub kind: Kind,
    pub place: ArgumentPlace,
}

fn class_of(kind: Kind) -> RegClass {
    match kind {
        Kind::Float | Kind::Double => RegClass::Vector,
        _ => RegClass::General,
    }
}

#[inline]
pub(super) fn for_each_argument(method: MethodRef, mut visit: impl FnMut(Argument)) {
    let (mut slot, mut places) = (0, ArgumentPlaces::default());
    let mut next = |kind: Kind| {
        let place = places.next(class_of(kind));
        visit(Argument { slot, kind, place });
        slot += kind.slots();
    };
    let mut kinds = method.counters.argument_kinds.load(Relaxed);
    if kinds == 0 {
        return read_kinds(method).into_iter().for_each(next);
    }
    while kinds > 1 {
        next(Kind::ALL[kinds as usize % (1 << KIND_BITS)]);
        kinds >>= KIND_BITS;
    }
}

#[cold]
pub(super) fn read_kinds(method: MethodRef) -> Vec<Kind> {
    let kinds: Vec<_> = method.arguments().map(|(_, ty)| ty.kind()).collect();
    if kinds.len() <= MOST_CACHED {
        let packed = kinds
            .iter()
            .rfold(1, |later, &kind| later << KIND_BITS | kind as u32);
        method.counters.argument_kinds.store(packed, Relaxed);
    }
    kinds
}

pub(super) fn arguments(method: MethodRef) -> Vec<Argument> {
    let mut all = Vec::new();
    for_each_argument(method, |argument| all.push(argument));
    all
}

#[inline]
pub(super) fn to_register(kind: Option<Kind>, bits: u64) -> u64 {
    if kind == Some(Kind::Int) {
        u64::from(bits as u32)
    } else {
        bits
    }
}

#[inline]
pub(super) fn result_register(kind: Kind) -> Reg {
    abi::result(class_of(kind))
}
