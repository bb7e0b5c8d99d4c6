//! The card table, which remembers where old objects may refer to young ones.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Object;
use crate::memory::layout::{
    CARD_SHIFT, CARD_STARTS, CARD_TABLE, PINNED, REFERENCE_SHIFT, free_part,
};
use crate::memory::map_fixed;
use crate::os::PAGE;

const CARD: usize = 1 << CARD_SHIFT;
pub const DIRTY: u8 = 1;

/// Where the two tables would have the entry of address zero.
static TABLE: AtomicUsize = AtomicUsize::new(0);
static STARTS: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub fn table() -> usize {
    TABLE.load(Relaxed)
}

#[inline]
fn starts() -> usize {
    STARTS.load(Relaxed)
}

/// Maps the tables for every address from the pinned space up to `heap_end`.
pub(crate) fn reserve(heap_end: usize) -> io::Result<()> {
    TABLE.store(free_part(CARD_TABLE).start, Relaxed);
    STARTS.store(free_part(CARD_STARTS).start, Relaxed);
    let cards = PINNED.start >> CARD_SHIFT..(heap_end >> CARD_SHIFT).next_multiple_of(PAGE) + PAGE;
    map_fixed(table() + cards.start..table() + cards.end)?;
    map_fixed(starts() + cards.start * 4..starts() + cards.end * 4)
}

#[inline]
fn card_of(address: usize) -> *mut u8 {
    (table() + (address >> CARD_SHIFT)) as *mut u8
}

/// The write barrier, for the slot at `address`.
#[inline]
pub(crate) fn mark(address: usize) {
    // SAFETY: the table covers every address that an object can have.
    unsafe { card_of(address).write_volatile(DIRTY) }
}

pub(crate) fn mark_range(range: Range<usize>) {
    fill(range, DIRTY);
}

pub(crate) fn clear(range: Range<usize>) {
    fill(range, 0);
}

fn fill(range: Range<usize>, value: u8) {
    let count = range.end.div_ceil(CARD) - range.start / CARD;
    // SAFETY: as in `mark`.
    unsafe { card_of(range.start).write_bytes(value, count) }
}

/// Cleans the cards of `space`, and adds the addresses that dirty ones covered to `runs`.
/// Only while the world is stopped.
pub(crate) fn take_dirty(space: Range<usize>, longest: usize, runs: &mut Vec<Range<usize>>) {
    let words = space.len().div_ceil(CARD * 8);
    // SAFETY: spaces start at a multiple of 8 cards, the table has a spare page at its end, and no
    // other thread runs.
    let table =
        unsafe { std::slice::from_raw_parts_mut(card_of(space.start).cast::<u64>(), words) };
    for (index, word) in table.iter_mut().enumerate().filter(|(_, word)| **word != 0) {
        let cards = std::mem::take(word).to_le_bytes();
        for card in (0..8).filter(|&card| cards[card] != 0) {
            let start = space.start + (index * 8 + card) * CARD;
            let end = (start + CARD).min(space.end);
            match runs.last_mut() {
                Some(run) if run.end == start && run.len() < longest => run.end = end,
                _ if start < end => runs.push(start..end),
                _ => {}
            }
        }
    }
}

/// Records a new old or pinned object, so that the cards that it covers can be scanned.
#[inline]
pub(crate) fn record_object(object: Range<usize>) {
    for card in object.start.div_ceil(CARD)..object.end.div_ceil(CARD) {
        let start = (object.start >> REFERENCE_SHIFT) as u32;
        // SAFETY: as in `mark`. No other object covers the first byte of this card.
        unsafe { (starts() as *mut u32).add(card).write(start) }
    }
}

/// The addresses at which `record_object` keeps its records of `space`.
pub fn starts_of(space: &Range<usize>) -> Range<usize> {
    starts() + space.start / CARD * 4..starts() + space.end.div_ceil(CARD) * 4
}

/// The old or pinned objects that overlap `range`, which starts at a card and is in use.
pub(crate) fn objects_in(range: Range<usize>) -> impl Iterator<Item = Object> {
    let mut next = range.end;
    if !range.is_empty() {
        // SAFETY: as in `mark`.
        let start = unsafe { (starts() as *const u32).add(range.start / CARD).read() };
        next = (start as usize) << REFERENCE_SHIFT;
    }
    std::iter::from_fn(move || {
        // SAFETY: these spaces have no gaps, so one object starts where another ends.
        let object = (next < range.end).then(|| unsafe { Object::at(next) })?;
        next += object.size();
        Some(object)
    })
}
