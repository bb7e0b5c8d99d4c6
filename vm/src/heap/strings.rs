//! Java strings, and the table of interned ones.

use std::hash::BuildHasher;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use jitra_bytecode::{BasicType, Text};
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{new_array, new_instance, new_primitives};
use crate::known;
use crate::memory::saved;
use crate::metadata::FieldOffset;
use crate::object::{Handle, Object, RootCell, array_of, primitive_array};
use crate::thread::Thread;
use crate::throw::Result;

const LATIN1: u8 = 0;
const UTF16: u8 = 1;
const FIRST_CAPACITY: usize = 4096;

pub fn from_units(thread: &Thread, units: &[u16]) -> Result<Handle> {
    if units.iter().all(|&unit| unit < 256) {
        let bytes: Vec<u8> = units.iter().map(|&unit| unit as u8).collect();
        return from_bytes(thread, &bytes, LATIN1);
    }
    let bytes: Vec<u8> = units.iter().flat_map(|unit| unit.to_le_bytes()).collect();
    from_bytes(thread, &bytes, UTF16)
}

pub fn from_text(thread: &Thread, text: Text) -> Result<Handle> {
    if text.0.is_ascii() {
        return from_bytes(thread, text.0, LATIN1);
    }
    from_units(thread, &text.units().collect::<Vec<_>>())
}

pub fn new(thread: &Thread, text: &str) -> Result<Handle> {
    from_units(thread, &text.encode_utf16().collect::<Vec<_>>())
}

fn from_bytes(thread: &Thread, bytes: &[u8], coder: u8) -> Result<Handle> {
    let value = new_primitives(thread, bytes)?;
    let string = new_instance(thread, known::STRING.loaded())?;
    string.set_reference(&known::STRING_VALUE, value);
    string.set(&known::STRING_CODER, coder);
    Ok(string)
}

/// Lends a string's coder and bytes. `visit` cannot reach the thread, so nothing moves.
fn with_contents<R>(string: Handle, visit: impl FnOnce(u8, &[u8]) -> R + Send) -> R {
    let coder = string.get(&known::STRING_CODER);
    match string.object().slot(known::STRING_VALUE.offset()).load() {
        Some(value) => value.with_elements(move |bytes: &mut [u8]| visit(coder, bytes)),
        None => visit(coder, &[]),
    }
}

pub fn length(string: Handle) -> usize {
    with_contents(string, |coder, bytes| bytes.len() >> coder)
}

pub fn units(string: Handle) -> Vec<u16> {
    with_contents(string, |coder, bytes| match coder {
        LATIN1 => bytes.iter().map(|&byte| byte.into()).collect(),
        _ => bytes
            .as_chunks()
            .0
            .iter()
            .map(|&pair| u16::from_le_bytes(pair))
            .collect(),
    })
}

/// The string in modified UTF-8.
pub fn encode(string: Handle) -> Vec<u8> {
    let is_plain = |coder, bytes: &[u8]| coder == LATIN1 && bytes.is_ascii() && !bytes.contains(&0);
    let plain = with_contents(string, |coder, bytes| {
        is_plain(coder, bytes).then(|| bytes.to_vec())
    });
    plain.unwrap_or_else(|| Text::encode(units(string)))
}

/// A class or package name in modified UTF-8, with slashes for dots.
pub fn internal_name(string: Handle) -> Vec<u8> {
    let bytes = encode(string).into_iter();
    bytes
        .map(|byte| if byte == b'.' { b'/' } else { byte })
        .collect()
}

pub fn to_rust(string: Handle) -> String {
    String::from_utf16_lossy(&units(string))
}

// The table is two parallel Java arrays, probed linearly. A slot with a hash and no string has lost
// that string to the collector, and stays taken until the table is rebuilt.
saved! {
    static STRINGS: RootCell;
    static HASHES: RootCell;
    /// The slots that have a hash.
    static TAKEN: AtomicU32;
}
/// Never held across a safepoint.
static INTERNING: Mutex<()> = Mutex::new(());

/// The array of interned strings, whose entries a full collection treats as weak.
pub(super) fn interned_table() -> Option<Object> {
    STRINGS.object()
}

pub fn intern_text(thread: &Thread, text: Text) -> Result<Handle> {
    let contents = (LATIN1, text.0);
    let known = text.0.is_ascii().then(|| {
        let _interning = INTERNING.lock();
        search(thread, contents).ok()
    });
    known
        .flatten()
        .map_or_else(|| intern(thread, from_text(thread, text)?), Ok)
}

fn hash_of(contents: (u8, &[u8])) -> u32 {
    FxBuildHasher.hash_one(contents) as u32 | 1 << 31
}

/// The interned string, or else the index for it if the table has room. The table must be locked.
fn search(thread: &Thread, contents: (u8, &[u8])) -> std::result::Result<Handle, Option<usize>> {
    let hash = hash_of(contents);
    let is_wanted = |known| with_contents(known, |coder, bytes| (coder, bytes) == contents);
    let (strings, hashes) = STRINGS.get(thread).zip(HASHES.get(thread)).ok_or(None)?;
    for index in probe(hash, strings.length()) {
        match hashes.with_elements(|hashes: &mut [u32]| hashes[index]) {
            0 => return Err((TAKEN.load(Relaxed) as usize * 2 < strings.length()).then_some(index)),
            other if other != hash => {}
            _ if let Some(known) = strings
                .element(thread, index)
                .filter(|&known| is_wanted(known)) =>
            {
                return Ok(known);
            }
            _ => {}
        }
    }
    Err(None)
}

pub fn intern(thread: &Thread, string: Handle) -> Result<Handle> {
    let (coder, bytes) = with_contents(string, |coder, bytes| {
        (coder, SmallVec::<[u8; 64]>::from_slice(bytes))
    });
    let contents = (coder, &bytes[..]);
    let hash = hash_of(contents);
    loop {
        let interning = INTERNING.lock();
        match search(thread, contents) {
            Ok(known) => return Ok(known),
            Err(Some(index))
                if let Some((strings, hashes)) = STRINGS.get(thread).zip(HASHES.get(thread)) =>
            {
                hashes.with_elements(|hashes| hashes[index] = hash);
                strings.set_element(index, string);
                TAKEN.fetch_add(1, Relaxed);
                return Ok(string);
            }
            Err(_) => {
                // Allocation may collect, or run Java code that interns.
                drop(interning);
                thread.scope(|| rebuild(thread))?;
            }
        }
    }
}

fn probe(hash: u32, capacity: usize) -> impl Iterator<Item = usize> {
    (0..capacity).map(move |step| (hash as usize + step) & (capacity - 1))
}

fn rebuild(thread: &Thread) -> Result<()> {
    let old = STRINGS.get(thread);
    // Handles to the strings must not outlast the count, or the allocations could free none of them.
    let live = thread.scope(|| old.map_or(0, |old| old.elements(thread).flatten().count()));
    let capacity = (live * 3).next_power_of_two().max(FIRST_CAPACITY);
    let strings = new_array(thread, array_of(known::STRING.loaded()), capacity)?;
    let hashes = new_array(thread, primitive_array(BasicType::Int), capacity)?;

    let _interning = INTERNING.lock();
    if !Handle::is_same(old, STRINGS.get(thread)) {
        return Ok(());
    }
    TAKEN.store(0, Relaxed);
    let mut new_hashes = vec![0; capacity];
    if let Some((old, old_hashes)) = old.zip(HASHES.get(thread)) {
        for (string, hash) in old.elements(thread).zip(old_hashes.to_vec::<u32>()) {
            let free = probe(hash, capacity).find(|&index| new_hashes[index] == 0);
            if let Some((string, index)) = string.zip(free) {
                new_hashes[index] = hash;
                strings.set_element(index, string);
                TAKEN.fetch_add(1, Relaxed);
            }
        }
    }
    hashes.with_elements(|hashes| hashes.copy_from_slice(&new_hashes));
    STRINGS.set(strings);
    HASHES.set(hashes);
    Ok(())
}
