//! The block loops of `java.util.Base64`, which take whole groups and leave padding to the library.

use base64_simd::{Base64, Out, STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::arrays::{part, put};
use super::int;
use crate::object::Object;

/// Small enough that a line break or padding wastes little.
const DECODED_AT_ONCE: [usize; 3] = [1024, 64, 4];

fn alphabet(is_url: u8) -> &'static Base64 {
    if is_url != 0 {
        &URL_SAFE_NO_PAD
    } else {
        &STANDARD_NO_PAD
    }
}

pub extern "C" fn encode(
    _: Object,
    source: Object,
    from: i32,
    to: i32,
    target: Object,
    at: i32,
    is_url: u8,
) {
    let mut buffer = [0; 1024];
    for (index, start) in (from..to).step_by(768).enumerate() {
        let chunk = part(source, start, to.min(start.saturating_add(768)));
        let text = alphabet(is_url).encode(chunk, Out::from_slice(&mut buffer));
        put(target, at as usize + 1024 * index, text);
    }
}

/// Stops before the first group that has another character. Returns how many bytes it wrote.
pub extern "C" fn decode(
    _: Object,
    source: Object,
    from: i32,
    to: i32,
    target: Object,
    at: i32,
    is_url: u8,
) -> u64 {
    let (mut buffer, mut read) = ([0; 768], 0);
    for size in DECODED_AT_ONCE {
        while let Some(chunk) = part(source, from, to).get(read..read + size)
            && let Ok(bytes) = alphabet(is_url).decode(chunk, Out::from_slice(&mut buffer))
        {
            put(target, at as usize + read / 4 * 3, bytes);
            read += size;
        }
    }
    int((read / 4 * 3) as i32)
}
