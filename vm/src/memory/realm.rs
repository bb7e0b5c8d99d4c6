//! Realms: the units in which metadata is given back.
//!
//! A class loader outside the JDK has a realm, and so has each hidden class that may go before its
//! loader. What is allocated for a realm is noted here, and freed all at once when a full
//! collection has not reached it. Everything else stays for good.

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Arena, Meta, layout};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Realm(NonZeroU32);

#[derive(Default)]
struct Holdings {
    /// Each pinned object is a block of its own.
    blocks: Vec<Range<u32>>,
    /// Whether it is so new that nothing can refer to it yet.
    is_held: bool,
}

struct Ledger {
    realms: FxHashMap<Realm, Holdings>,
    latest: u32,
}

/// Never held across a safepoint.
static LEDGER: Mutex<Ledger> = Mutex::new(Ledger {
    realms: FxHashMap::with_hasher(FxBuildHasher),
    latest: 0,
});
static BYTES: AtomicUsize = AtomicUsize::new(0);

/// A new realm, which stays for at least as long as this does.
pub struct FreshRealm(pub Realm);

impl FreshRealm {
    pub fn create() -> Self {
        let Ledger { realms, latest } = &mut *LEDGER.lock();
        let numbers = std::iter::repeat_with(|| {
            *latest = latest.wrapping_add(1);
            NonZeroU32::new(*latest).map(Realm)
        });
        let realm = numbers.flatten().find(|realm| !realms.contains_key(realm));
        let realm = realm.expect("the arenas cannot hold so many");
        realms.entry(realm).or_default().is_held = true;
        Self(realm)
    }
}

impl Drop for FreshRealm {
    fn drop(&mut self) {
        LEDGER.lock().realms.entry(self.0).or_default().is_held = false;
    }
}

fn is_pinned(block: &Range<u32>) -> bool {
    layout::PINNED.contains(&(block.start as usize))
}

impl Realm {
    pub(super) fn note(self, block: Range<usize>) {
        BYTES.fetch_add(block.len(), Relaxed);
        let block = block.start as u32..block.end as u32;
        let mut ledger = LEDGER.lock();
        let blocks = &mut ledger.realms.get_mut(&self).expect("it is alive").blocks;
        // A class's definition takes turns among the arenas.
        let mut recent = blocks.iter_mut().rev().take(4);
        match recent.find(|earlier| earlier.end == block.start && !is_pinned(earlier)) {
            Some(earlier) => earlier.end = block.end,
            None => blocks.push(block),
        }
    }

    /// What all realms hold together.
    pub fn total_bytes() -> usize {
        BYTES.load(Relaxed)
    }

    /// The addresses of each realm's pinned objects, for those that are not held.
    pub fn census() -> FxHashMap<Realm, Vec<usize>> {
        let ledger = LEDGER.lock();
        let free = ledger
            .realms
            .iter()
            .filter(|(_, holdings)| !holdings.is_held);
        let pinned = |holdings: &Holdings| {
            let blocks = holdings.blocks.iter().filter(|block| is_pinned(block));
            blocks.map(|block| block.start as usize).collect()
        };
        free.map(|(&realm, holdings)| (realm, pinned(holdings)))
            .collect()
    }
}

static UNSEEN_USERS: RwLock<()> = RwLock::new(());

/// Keeps every realm while the guard lasts. A compilation holds classes that no root shows.
pub fn keep_realms() -> RwLockReadGuard<'static, ()> {
    UNSEEN_USERS.read()
}

/// While this lasts, nobody [keeps](keep_realms) realms.
pub struct UnloadingPermit {
    _lock: RwLockWriteGuard<'static, ()>,
}

impl UnloadingPermit {
    /// The thread must be safe.
    pub fn wait() -> Self {
        Self {
            _lock: UNSEEN_USERS.write(),
        }
    }

    pub fn if_free() -> Option<Self> {
        UNSEEN_USERS.try_write().map(|_lock| Self { _lock })
    }
}

/// Realms that nothing reaches. Their memory is still intact.
pub struct Condemned {
    realms: FxHashSet<Realm>,
    /// In address order.
    blocks: Vec<Range<u32>>,
}

impl Condemned {
    pub fn new(realms: FxHashSet<Realm>) -> Self {
        let mut ledger = LEDGER.lock();
        let holdings = realms
            .iter()
            .filter_map(|realm| ledger.realms.remove(realm));
        let mut blocks: Vec<_> = holdings.flat_map(|holdings| holdings.blocks).collect();
        blocks.sort_unstable_by_key(|block| block.start);
        Self { realms, blocks }
    }

    pub fn is_empty(&self) -> bool {
        self.realms.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.blocks.iter().map(|block| block.len()).sum()
    }

    pub fn includes(&self, realm: Realm) -> bool {
        self.realms.contains(&realm)
    }

    pub fn holds<T>(&self, item: Meta<T>) -> bool {
        self.holds_address(item.address())
    }

    pub fn holds_address(&self, address: u32) -> bool {
        let after = self.blocks.partition_point(|block| block.start <= address);
        self.blocks[..after]
            .last()
            .is_some_and(|block| block.contains(&address))
    }

    /// Frees the metadata, and returns the pinned objects for the heap to free.
    ///
    /// # Safety
    /// Nothing may point into these realms any more.
    pub unsafe fn free(self) -> Vec<Range<usize>> {
        let mut pinned = Vec::new();
        for block in self.blocks {
            let range = block.start as usize..block.end as usize;
            BYTES.fetch_sub(range.len(), Relaxed);
            if is_pinned(&block) {
                pinned.push(range);
            } else {
                // SAFETY: the caller's promise.
                unsafe { Arena::free(range) };
            }
        }
        pinned
    }
}
