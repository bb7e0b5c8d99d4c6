//! JNI's functions on strings. C always gets a copy.

use jitra_bytecode::Text;

use super::types::{Buffer, CText, Env, Reference, enter};
use crate::heap::strings;
use crate::throw::{Result, STRING_INDEX};

pub extern "C" fn new_string(env: Env, units: Buffer<u16>, length: i32) -> Reference {
    enter(env, |thread| {
        strings::from_units(thread, units.slice(length.max(0) as usize))
    })
}

pub extern "C" fn new_string_utf(env: Env, text: CText) -> Reference {
    enter(env, |thread| {
        text.optional()
            .map(|text| strings::from_text(thread, text))
            .transpose()
    })
}

pub extern "C" fn length(env: Env, string: Reference) -> i32 {
    enter(env, |_| Ok(strings::length(string.get()?) as i32))
}

/// It serves both the function that gives an `int` and the one that gives a `long`.
pub extern "C" fn utf_length(env: Env, string: Reference) -> i64 {
    enter(env, |_| Ok(strings::encode(string.get()?).len() as i64))
}

pub extern "C" fn get_chars(env: Env, string: Reference, is_copy: Buffer<u8>) -> i64 {
    is_copy.put(1);
    enter(env, |_| {
        Buffer::allocate(&[strings::units(string.get()?), vec![0]].concat())
    })
}

pub extern "C" fn get_utf_chars(env: Env, string: Reference, is_copy: Buffer<u8>) -> i64 {
    is_copy.put(1);
    enter(env, |_| {
        Buffer::allocate(&[strings::encode(string.get()?), vec![0]].concat())
    })
}

pub extern "C" fn release_chars(_: Env, _string: Reference, copy: Buffer<u8>) {
    copy.free();
}

fn region(string: Reference, start: i32, length: i32) -> Result<Vec<u16>> {
    let units = strings::units(string.get()?);
    let region = units
        .get(start as usize..)
        .and_then(|rest| rest.get(..length as usize));
    region
        .map(<[u16]>::to_vec)
        .ok_or_else(|| STRING_INDEX.bare())
}

pub extern "C" fn get_region(
    env: Env,
    string: Reference,
    start: i32,
    length: i32,
    target: Buffer<u16>,
) {
    enter(env, |_| {
        region(string, start, length).map(|units| target.slice(units.len()).copy_from_slice(&units))
    })
}

pub extern "C" fn get_utf_region(
    env: Env,
    string: Reference,
    start: i32,
    length: i32,
    target: Buffer<u8>,
) {
    enter(env, |_| {
        let bytes = [Text::encode(region(string, start, length)?), vec![0]].concat();
        target
            .slice(bytes.len())
            .iter_mut()
            .zip(bytes)
            .for_each(|(target, byte)| *target = byte);
        Ok(())
    })
}
