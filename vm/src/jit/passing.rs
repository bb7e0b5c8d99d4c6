//! Where each argument of a method lies, for the interpreter and for compiled code.

use jitra_bytecode::{BasicType, Kind};
use jitra_codegen::x64::Reg;
use jitra_codegen::x64::RegClass;
use jitra_codegen::x64::abi::{self, ArgumentPlace, ArgumentPlaces};

use crate::memory::METADATA;
use crate::metadata::MethodRef;

#[derive(Clone, Copy)]
pub(super) struct Argument {
    pub slot: u16,
    pub kind: Kind,
    pub place: ArgumentPlace,
}

/// Worked out at a method's first call from or to compiled code.
pub struct Passing(&'static [Argument]);

fn class_of(kind: Kind) -> RegClass {
    match kind {
        Kind::Float | Kind::Double => RegClass::Vector,
        _ => RegClass::General,
    }
}

#[inline]
pub(super) fn arguments(method: MethodRef) -> &'static [Argument] {
    method
        .counters
        .passing
        .get()
        .map_or_else(|| work_out(method), |known| known.0)
}

#[cold]
fn work_out(method: MethodRef) -> &'static [Argument] {
    let mut places = ArgumentPlaces::default();
    let argument = |(slot, basic_type): (usize, BasicType)| {
        let kind = basic_type.kind();
        Argument {
            slot: slot as u16,
            kind,
            place: places.next(class_of(kind)),
        }
    };
    let all: Vec<_> = method.arguments().map(argument).collect();
    method
        .counters
        .passing
        .fill(METADATA.put(Passing(METADATA.copy(&all))))
        .0
}

/// A slot's bits as compiled code holds them, where the upper half of an `int` is zero.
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
