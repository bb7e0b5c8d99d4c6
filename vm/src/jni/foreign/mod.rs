//! Calls to and from C through `java.lang.foreign.Linker`.
//!
//! The library works out which register or stack word each value takes. The VM reads that plan
//! once, and follows it on each call.

pub mod downcall;
pub mod upcall;

use jitra_bytecode::BasicType;

use super::c_call::Registers;
use crate::known;
use crate::object::Handle;
use crate::thread::Thread;
use crate::throw::{Result, UNSUPPORTED_OPERATION};

// The sorts of storage.
const INTEGER: u8 = 0;
const VECTOR: u8 = 1;
const STACK: u8 = 3;
const PLACEHOLDER: u8 = 4;

// The processor's numbers for registers, in the order of `Registers::integers`.
const ARGUMENT_REGISTERS: [usize; 6] = [7, 6, 2, 1, 8, 9];
const RESULT_REGISTERS: [usize; 2] = [RAX, 2];
const RAX: usize = 0;

/// Where one value goes.
#[derive(Clone, Copy)]
enum Place {
    Integer(usize),
    Float(usize),
    FloatCount,
    StackWord(usize),
    Function,
    /// The memory through which a result in two registers passes.
    ResultBuffer,
    /// The memory that takes `errno` after the call.
    Errno,
    /// The value is an offset into the array before it.
    Offset,
}

impl Place {
    /// The places that an array of `VMStorage`s names.
    fn all(thread: &Thread, storages: Handle, registers: &[usize]) -> Result<Vec<Self>> {
        let place = |storage: Option<Handle>| {
            let Some(storage) = storage else {
                return Some(Self::Offset);
            };
            let index = storage.get::<u32>(&known::STORAGE_INDEX) as usize;
            match storage.get(&known::STORAGE_SORT) {
                INTEGER => match registers.iter().position(|&number| number == index) {
                    Some(position) => Some(Self::Integer(position)),
                    None => (index == RAX).then_some(Self::FloatCount),
                },
                VECTOR => Some(Self::Float(index)),
                STACK => Some(Self::StackWord(index / 8)),
                PLACEHOLDER => [Self::Function, Self::ResultBuffer, Self::Errno]
                    .get(index)
                    .copied(),
                _ => None,
            }
        };
        let places: Option<_> = storages.elements(thread).map(place).collect();
        places.ok_or_else(|| {
            UNSUPPORTED_OPERATION
                .with("Jitra does not support foreign calls that use x87 registers")
        })
    }

    fn register(self, registers: &mut Registers) -> Option<&mut u64> {
        match self {
            Self::Integer(position) => registers.integers.get_mut(position),
            Self::Float(position) => registers.floats.get_mut(position),
            Self::FloatCount => Some(&mut registers.float_count),
            _ => None,
        }
    }
}

/// Each place of a result, with the word of the result buffer that it takes.
fn buffer_words(results: &[Place]) -> impl Iterator<Item = (Place, usize)> {
    results.iter().scan(0, |next, &place| {
        let word = *next;
        *next += if matches!(place, Place::Float(_)) {
            2
        } else {
            1
        };
        Some((place, word))
    })
}

/// The types of a `MethodType`'s parameters and result.
fn types_of(thread: &Thread, method_type: Handle) -> Result<(Vec<BasicType>, BasicType)> {
    let part = |field| method_type.required(thread, field);
    let parameters = part(&known::TYPE_PARAMETERS)?.elements(thread).flatten();
    let basic_type = |mirror: Handle| mirror.mirrored().basic_type;
    Ok((
        parameters.map(basic_type).collect(),
        basic_type(part(&known::TYPE_RESULT)?),
    ))
}
