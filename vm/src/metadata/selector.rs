//! The cache that answers interface calls and hard subtype tests.
//!
//! Interface tables built at link time would make every class pay for calls that few ever get.
//! Instead each class has a direct-mapped table that is filled on demand and doubles on a
//! collision, so that a hit takes one probe.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::memory::{Condemned, METADATA, Realm, saved};

/// Past this many entries, a collision replaces the older one.
const MAX_ENTRIES: usize = 1024;

static WRITER: Mutex<()> = Mutex::new(());
saved! {
    static SELECTORS: AtomicU32;
}
/// One entry that never matches, which all classes share until their first miss.
static EMPTY: LazyLock<u32> = LazyLock::new(|| METADATA.cells::<AtomicU64>(2).as_ptr() as u32);

/// A new selector. Consecutive ones, such as those of one interface, do not collide.
pub fn next_selector() -> u32 {
    SELECTORS.fetch_add(8, Ordering::Relaxed)
}

/// The address of a table: a word with the mask of byte offsets, then `value << 32 | key` words.
#[repr(transparent)]
pub struct SelectorCache(AtomicU32);

impl Default for SelectorCache {
    fn default() -> Self {
        Self(AtomicU32::new(*EMPTY))
    }
}

impl SelectorCache {
    #[inline]
    fn entries(&self) -> &'static [AtomicU64] {
        let table = self.0.load(Ordering::Acquire) as usize as *const AtomicU64;
        // SAFETY: the cell always names a whole table, which lasts as long as its class.
        unsafe {
            let mask = (*table).load(Ordering::Relaxed) as usize;
            std::slice::from_raw_parts(table.add(1), mask / 8 + 1)
        }
    }

    #[inline]
    pub(super) fn get(&self, selector: u32, key: u32) -> Option<u32> {
        let entry = slot(self.entries(), selector).load(Ordering::Acquire);
        (entry as u32 == key).then_some((entry >> 32) as u32)
    }

    /// The cache is `realm`'s.
    pub(super) fn put(&self, realm: Option<Realm>, selector: u32, key: u32, value: u32) {
        let _writer = WRITER.lock();
        let old = self.entries();
        let occupant = slot(old, selector).load(Ordering::Relaxed) as u32;
        let collides = occupant != 0 && occupant != key;
        if old.len() == 1 || collides && old.len() < MAX_ENTRIES {
            let length = (old.len() * 2).max(8);
            let table = METADATA.of(realm).cells::<AtomicU64>(length + 1);
            table[0].store((length as u64 - 1) * 8, Ordering::Relaxed);
            // The old entries come back as they miss.
            self.0.store(table.as_ptr() as u32, Ordering::Release);
        }
        let entry = u64::from(value) << 32 | u64::from(key);
        slot(self.entries(), selector).store(entry, Ordering::Release);
    }

    /// Drops the answers about classes and methods whose addresses others may get.
    pub fn forget(&self, dead: &Condemned) {
        for entry in self.entries() {
            if dead.holds_address(entry.load(Ordering::Relaxed) as u32) {
                entry.store(0, Ordering::Relaxed);
            }
        }
    }
}

#[inline]
fn slot(entries: &[AtomicU64], selector: u32) -> &AtomicU64 {
    &entries[(selector as usize / 8) & (entries.len() - 1)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colliding_selectors_end_up_side_by_side() {
        let cache = SelectorCache::default();
        let selectors = [0, 8 * 8, 64 * 8];
        for (key, selector) in (1..).zip(selectors).cycle().take(30) {
            if cache.get(selector, key).is_none() {
                cache.put(None, selector, key, key + 10);
            }
        }
        for (key, selector) in (1..).zip(selectors) {
            assert_eq!(cache.get(selector, key), Some(key + 10));
        }
        assert_eq!(SelectorCache::default().get(0, 1), None);
    }
}
