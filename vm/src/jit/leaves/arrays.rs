//! Copying, comparing, searching and hashing arrays, strings' bytes above all.
//!
//! The library checks the ranges that it passes. One that a race has spoilt is cut to the array.

use memchr::arch::all::packedpair::Pair;
use memchr::arch::x86_64::sse2::packedpair::Finder;
use memchr::{memchr, memmem};

use super::int;
use crate::known::release;
use crate::object::{ELEMENTS_OFFSET, Object, cards};

/// # Safety
/// Both ranges must lie within the elements of reference arrays.
pub unsafe extern "C" fn copy_references(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: the caller's promise. `memmove` moves aligned elements whole on x86-64.
    unsafe { to.copy_from(from, bytes) };
    cards::mark_range(to as usize..to as usize + bytes);
}

/// # Safety
/// The array's elements must be at least as large as `T`, and the view must end with the leaf.
pub unsafe fn elements<'a, T>(array: Object) -> &'a mut [T] {
    // SAFETY: the caller's promise. Nothing moves during a leaf.
    unsafe {
        std::slice::from_raw_parts_mut(
            (array.address() + ELEMENTS_OFFSET) as *mut T,
            array.length(),
        )
    }
}

fn bytes<'a>(array: Object) -> &'a [u8] {
    // SAFETY: an array has at least as many bytes as elements, and none moves during a leaf.
    unsafe {
        std::slice::from_raw_parts(
            (array.address() + ELEMENTS_OFFSET) as *const u8,
            array.length(),
        )
    }
}

pub fn part<'a>(array: Object, from: i32, to: i32) -> &'a [u8] {
    let all = bytes(array);
    all.get(from as usize..all.len().min(to.max(0) as usize))
        .unwrap_or_default()
}

/// The caller has checked the range.
pub fn block<const SIZE: usize>(buffer: Object, from: i32) -> [u8; SIZE] {
    *part(buffer, from, i32::MAX)
        .first_chunk()
        .unwrap_or(&[0; SIZE])
}

/// Callers work through a buffer, since the library lets source and target lie in one array.
pub fn put(target: Object, at: usize, bytes: &[u8]) {
    target.with_elements(|all: &mut [u8]| {
        if let Some(place) = all.get_mut(at..at + bytes.len()) {
            place.copy_from_slice(bytes);
        }
    });
}

/// The length of the common start of two runs of bytes.
#[inline]
fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    const WORD: usize = 8;
    /// Most differences come within so many bytes, and most runs end.
    const NEAR: usize = 4 * WORD;
    let length = left.len().min(right.len());
    let Some(last) = length.checked_sub(WORD) else {
        return left.iter().zip(right).take_while(|(a, b)| a == b).count();
    };
    let mut at = 0;
    loop {
        // The last word overlaps the one before.
        at = at.min(last);
        let word = |bytes: &[u8]| {
            bytes[at..]
                .first_chunk()
                .map_or(0, |&word| u64::from_le_bytes(word))
        };
        let difference = word(left) ^ word(right);
        if difference != 0 || at == last {
            return at + difference.trailing_zeros() as usize / 8;
        }
        at += WORD;
        if at == NEAR {
            at += equal_blocks(&left[at..], &right[at..]);
        }
    }
}

/// How many bytes lie in the equal blocks at the start of two runs.
#[inline(never)]
fn equal_blocks(left: &[u8], right: &[u8]) -> usize {
    fn in_blocks<const SIZE: usize>(left: &[u8], right: &[u8]) -> usize {
        let [left, right] = [left, right].map(|bytes| bytes.as_chunks::<SIZE>().0);
        SIZE * left.iter().zip(right).take_while(|(a, b)| a == b).count()
    }
    // Long blocks go to the C library, which has the processor's widest vectors.
    let length = in_blocks::<512>(left, right);
    length + in_blocks::<32>(&left[length..], &right[length..])
}

pub extern "C" fn equals(left: Object, right: Object) -> u64 {
    (bytes(left) == bytes(right)).into()
}

pub extern "C" fn compare_latin1(left: Object, right: Object) -> u64 {
    let (left, right) = (bytes(left), bytes(right));
    let same = common_prefix(left, right);
    int(match (left.get(same), right.get(same)) {
        (Some(&a), Some(&b)) => i32::from(a) - i32::from(b),
        _ => left.len() as i32 - right.len() as i32,
    })
}

/// The hash of eight characters, summed in pairs within one register.
fn hash_of_word(word: u64) -> u32 {
    const BYTES: u64 = 0x00ff_00ff_00ff_00ff;
    const PAIRS: u64 = 0x0000_ffff_0000_ffff;
    let pairs = (word & BYTES) * 31 + (word >> 8 & BYTES);
    let halves = (pairs & PAIRS) * 31_u64.pow(2) + (pairs >> 16 & PAIRS);
    let first = (halves as u32).wrapping_mul(31_u32.pow(4));
    first.wrapping_add((halves >> 32) as u32)
}

pub extern "C" fn hash_latin1(value: Object) -> u64 {
    // Each word is hashed on its own, so only one multiplication a word waits for the last.
    let append = |hash: u32, &word: &[u8; 8]| {
        let earlier = hash.wrapping_mul(31_u32.wrapping_pow(8));
        earlier.wrapping_add(hash_of_word(u64::from_le_bytes(word)))
    };
    let extend = |hash: u32, &byte: &u8| hash.wrapping_mul(31).wrapping_add(byte.into());
    let (words, rest) = bytes(value).as_chunks();
    let hash = words.iter().fold(0, append);
    rest.iter().fold(hash, extend).into()
}

fn found_at(from: i32, offset: Option<usize>) -> u64 {
    int(offset.map_or(-1, |offset| from + offset as i32))
}

pub extern "C" fn index_of_char(value: Object, character: i32, from: i32, to: i32) -> u64 {
    let wanted = u8::try_from(character).ok();
    found_at(
        from,
        wanted.and_then(|byte| memchr(byte, part(value, from, to))),
    )
}

/// Where `text` starts in `within`, at a multiple of `step`.
fn search(within: &[u8], text: &[u8], step: usize) -> Option<usize> {
    /// Up to here, preparing a cleverer search takes longer than searching.
    const SHORT: usize = 1024;
    if within.len() > SHORT && step == 1 {
        return memmem::find(within, text);
    }
    // It tests the first and the last letter at sixteen places at once.
    let last = text.len().saturating_sub(step).min(u8::MAX.into()) as u8;
    let finder = Pair::with_indices(text, 0, last).and_then(|pair| Finder::with_pair(text, pair));
    let mut at = 0;
    while let Some(rest) = within.get(at..).filter(|rest| rest.len() >= text.len()) {
        match finder {
            Some(finder) if rest.len() >= finder.min_haystack_len() => {
                at += finder.find_prefilter(rest)?
            }
            None if let Some(&only) = text.first() => at += memchr(only, rest)?,
            _ => {}
        }
        if at % step == 0 && common_prefix(&within[at..], text) == text.len() {
            return Some(at);
        }
        at += 1;
    }
    None
}

/// `SIZE` is that of a character, in which the lengths and the index count.
pub extern "C" fn index_of_text<const SIZE: i32>(
    value: Object,
    length: i32,
    text: Object,
    text_length: i32,
    from: i32,
) -> u64 {
    let [start, end, text_end] =
        [from, length, text_length].map(|index| index.saturating_mul(SIZE));
    let found = search(
        part(value, start, end),
        part(text, 0, text_end),
        SIZE as usize,
    );
    found_at(from, found.map(|offset| offset / SIZE as usize))
}

pub extern "C" fn has_negatives(value: Object, from: i32, length: i32) -> u64 {
    (!part(value, from, from.saturating_add(length)).is_ascii()).into()
}

pub extern "C" fn count_positives(value: Object, from: i32, length: i32) -> u64 {
    let bytes = part(value, from, from.saturating_add(length));
    let blocks = bytes.as_chunks::<32>().0.iter();
    let whole = 32 * blocks.take_while(|block| block.is_ascii()).count();
    let rest = bytes[whole..].iter().take_while(|byte| byte.is_ascii());
    (whole + rest.count()) as u64
}

/// The index of the first element that differs, or -1: the complement of the count left unchecked.
///
/// # Safety
/// Each base and offset must name `length` elements, as for `Unsafe`.
pub unsafe extern "C" fn mismatch(
    left: usize,
    left_offset: usize,
    right: usize,
    right_offset: usize,
    length: i32,
    shift: i32,
) -> u64 {
    let size = (length.max(0) as usize) << shift;
    if size == 0 {
        return int(-1);
    }
    // SAFETY: the caller's promise.
    let [left, right] = [left + left_offset, right + right_offset]
        .map(|start| unsafe { std::slice::from_raw_parts(start as *const u8, size) });
    found_at(
        0,
        Some(common_prefix(left, right))
            .filter(|&same| same < size)
            .map(|same| same >> shift),
    )
}

/// # Safety
/// Each base and offset must name `size` bytes that hold no references, as for `Unsafe`.
pub unsafe extern "C" fn copy_memory(
    _unsafe: Object,
    source: usize,
    from: usize,
    target: usize,
    to: usize,
    size: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        (target.wrapping_add(to) as *mut u8).copy_from(source.wrapping_add(from) as *const u8, size)
    };
}

/// The same number of elements of a `char[]` and of a `byte[]`.
fn chars_and_bytes<'a>(
    chars: (Object, i32),
    bytes: (Object, i32),
    count: i32,
) -> (&'a mut [u16], &'a mut [u8]) {
    // SAFETY: they are two arrays, of these types.
    let (all_chars, all_bytes) = unsafe { (elements(chars.0), elements(bytes.0)) };
    let chars: &mut [u16] = all_chars.get_mut(chars.1 as usize..).unwrap_or_default();
    let bytes: &mut [u8] = all_bytes.get_mut(bytes.1 as usize..).unwrap_or_default();
    let count = chars.len().min(bytes.len()).min(count.max(0) as usize);
    (&mut chars[..count], &mut bytes[..count])
}

pub extern "C" fn inflate(source: Object, from: i32, target: Object, to: i32, count: i32) {
    let (chars, bytes) = chars_and_bytes((target, to), (source, from), count);
    chars
        .iter_mut()
        .zip(bytes)
        .for_each(|(char, byte)| *char = (*byte).into());
}

/// Copies the first chars that are at most `limit`, which is all ones. Returns how many.
fn narrow((chars, bytes): (&mut [u16], &mut [u8]), limit: u16) -> usize {
    const BLOCK: usize = 16;
    let fits = |block: &&[u16; BLOCK]| block.iter().fold(0, |all, char| all | char) <= limit;
    let whole = BLOCK * chars.as_chunks().0.iter().take_while(fits).count();
    let count = whole
        + chars[whole..]
            .iter()
            .take_while(|&&char| char <= limit)
            .count();
    bytes
        .iter_mut()
        .zip(&chars[..count])
        .for_each(|(byte, &char)| *byte = char as u8);
    count
}

/// Gives the count if all the chars are Latin-1, and else what this library's own method would.
pub extern "C" fn compress(source: Object, from: i32, target: Object, to: i32, count: i32) -> u64 {
    let copied = narrow(chars_and_bytes((source, from), (target, to), count), 0xff);
    if copied == count.max(0) as usize {
        int(count)
    } else if release::compress_finds_wide_char() {
        copied as u64
    } else {
        0
    }
}

pub extern "C" fn encode_ascii(
    source: Object,
    from: i32,
    target: Object,
    to: i32,
    count: i32,
) -> u64 {
    narrow(chars_and_bytes((source, from), (target, to), count), 0x7f) as u64
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_search_finds_the_first_aligned_match() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let step = random.usize(1..=2);
            let lengths = [random.usize(..200), random.usize(..6)];
            let [within, text] =
                lengths.map(|length| Vec::from_iter((0..length * step).map(|_| random.u8(..3))));
            let mut starts = (0..=within.len()).step_by(step);
            let first = starts.find(|&at| within[at..].starts_with(&text));
            assert_eq!(super::search(&within, &text, step), first);
        }
    }

    #[test]
    fn a_common_prefix_ends_at_the_first_difference_or_the_shorter_end() {
        for length in (0..80).chain([600, 1100]) {
            let left = vec![7; length];
            assert_eq!(super::common_prefix(&left, &[7; 1200]), length);
            for changed in 0..length {
                let mut right = left.clone();
                right[changed..].fill(9);
                assert_eq!(super::common_prefix(&left, &right), changed);
            }
        }
    }
}
