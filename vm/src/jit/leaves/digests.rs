//! Hash functions and checksums, with the processor's instructions for them.

use std::arch::x86_64::{_mm_crc32_u8, _mm_crc32_u64};

use super::arrays::{block, elements, part};
use crate::object::Object;

/// The `state` array of a digest, which is the only such field that its class declares.
fn state<'a, T, const WORDS: usize>(digest: Object) -> &'a mut [T; WORDS] {
    let field = digest
        .class()
        .ancestry()
        .find_map(|class| class.declared_field("state".into()));
    let array = field.and_then(|field| digest.slot(field.offset as usize).load());
    // SAFETY: each caller names the type of its own digest's array.
    let words = array.and_then(|array| unsafe { elements(array) }.first_chunk_mut());
    words.expect("a digest has its state")
}

pub extern "C" fn sha1(digest: Object, buffer: Object, from: i32) {
    sha1::compress(state(digest), &[block::<64>(buffer, from).into()]);
}

pub extern "C" fn sha256(digest: Object, buffer: Object, from: i32) {
    sha2::compress256(state(digest), &[block::<64>(buffer, from).into()]);
}

pub extern "C" fn sha512(digest: Object, buffer: Object, from: i32) {
    sha2::compress512(state(digest), &[block::<128>(buffer, from).into()]);
}

pub extern "C" fn crc32c(crc: u32, buffer: Object, from: i32, to: i32) -> u64 {
    let (words, rest) = part(buffer, from, to).as_chunks();
    // SAFETY: SSE4.2 is part of x86-64-v2, which all compiled code needs.
    unsafe {
        let crc = words.iter().fold(crc.into(), |crc, &word| {
            _mm_crc32_u64(crc, u64::from_le_bytes(word))
        });
        rest.iter()
            .fold(crc as u32, |crc, &byte| _mm_crc32_u8(crc, byte))
            .into()
    }
}

fn extend_crc32(crc: u32, bytes: &[u8]) -> u64 {
    let mut hasher = crc32fast::Hasher::new_with_initial(crc);
    hasher.update(bytes);
    hasher.finalize().into()
}

pub extern "C" fn crc32(crc: u32, buffer: Object, from: i32, length: i32) -> u64 {
    extend_crc32(crc, part(buffer, from, from.saturating_add(length)))
}

pub extern "C" fn crc32_byte(crc: u32, byte: i32) -> u64 {
    extend_crc32(crc, &[byte as u8])
}

pub extern "C" fn adler32(sums: u32, buffer: Object, from: i32, length: i32) -> u64 {
    let mut hasher = simd_adler32::Adler32::from_checksum(sums);
    hasher.write(part(buffer, from, from.saturating_add(length)));
    hasher.finish().into()
}
