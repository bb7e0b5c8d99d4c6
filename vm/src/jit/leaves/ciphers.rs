//! AES and the hash of its GCM mode, with the processor's instructions for them.

use std::arch::x86_64::*;

use ghash::GHash;
use ghash::universal_hash::{KeyInit, UniversalHash};

use super::arrays::{block, part, put};
use crate::known;
use crate::metadata::FieldOffset;
use crate::object::Object;

const BLOCK: usize = 16;

#[target_feature(enable = "sse2")]
fn vector(bits: u128) -> __m128i {
    _mm_set_epi64x((bits >> 64) as i64, bits as i64)
}

/// The library keeps a round's key as four big-endian words.
#[target_feature(enable = "ssse3")]
fn round_key(words: &[u8; BLOCK]) -> __m128i {
    let order = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
    _mm_shuffle_epi8(vector(u128::from_le_bytes(*words)), order)
}

/// A decrypting cipher has the key of its last round first.
#[target_feature(enable = "aes,sse4.1")]
pub extern "C" fn aes<const DECRYPTS: bool>(
    cipher: Object,
    source: Object,
    from: i32,
    target: Object,
    to: i32,
) {
    let keys = cipher.slot(known::AES_KEYS.offset()).load();
    let input = vector(u128::from_le_bytes(block(source, from)));
    let transform = |keys: &mut [u8]| {
        let (first, middle, last) = match (keys.as_chunks().0, DECRYPTS) {
            ([last, first, middle @ ..], true) | ([first, middle @ .., last], false) => {
                (first, middle, last)
            }
            _ => return input,
        };
        let mut state = _mm_xor_si128(input, round_key(first));
        for key in middle {
            state = match DECRYPTS {
                true => _mm_aesdec_si128(state, round_key(key)),
                false => _mm_aesenc_si128(state, round_key(key)),
            };
        }
        match DECRYPTS {
            true => _mm_aesdeclast_si128(state, round_key(last)),
            false => _mm_aesenclast_si128(state, round_key(last)),
        }
    };
    let output = keys.map_or(input, |keys| keys.with_elements(transform));
    let halves = [
        _mm_extract_epi64::<0>(output),
        _mm_extract_epi64::<1>(output),
    ];
    put(
        target,
        to as usize,
        halves.map(i64::to_le_bytes).as_flattened(),
    );
}

/// The first two words of a `long[]`, the more significant first.
fn number(words: Object) -> u128 {
    words.with_elements(|words: &mut [u64]| u128::from(words[0]) << 64 | u128::from(words[1]))
}

pub extern "C" fn ghash(data: Object, from: i32, count: i32, state: Object, key: Object) {
    let end = from.saturating_add(count.saturating_mul(BLOCK as i32));
    let Some((first, rest)) = part(data, from, end).as_chunks::<BLOCK>().0.split_first() else {
        return;
    };
    let mut hasher = GHash::new(&number(key).to_be_bytes().into());
    // A step adds its block to the state, so a hasher that starts at zero can be handed both.
    let resumed = u128::from_be_bytes(*first) ^ number(state);
    hasher.update(&[resumed.to_be_bytes().into()]);
    hasher.update_padded(rest.as_flattened());
    let hash = u128::from_be_bytes(hasher.finalize().into());
    state.with_elements(|words| words[..2].copy_from_slice(&[(hash >> 64) as u64, hash as u64]));
}
