//! Roots that belong to no thread.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{ELEMENTS_OFFSET, Handle, LENGTH_OFFSET, Object, Slot, array_size, pinned};
use crate::known;
use crate::memory::{Condemned, Realm};
use crate::metadata::Root;

/// Is given each root's object once, and returns where that lies now.
pub type Visitor<'a> = dyn FnMut(Object) -> Object + 'a;

/// The slots left in each realm's latest array of roots.
static FREE: Mutex<FxHashMap<Option<Realm>, Range<usize>>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
const ROOTS_IN_ARRAY: usize = 252;
/// Many realms hold one small class.
const ROOTS_IN_REALMS_ARRAY: usize = 28;

pub fn forget_roots(dead: &Condemned) {
    FREE.lock()
        .retain(|realm, _| realm.is_none_or(|realm| !dead.includes(realm)));
}

impl Root {
    pub fn new(value: impl Into<Option<Handle>>) -> Self {
        Self::within(None, value)
    }

    /// A root that counts only while `realm` is alive, and goes with it.
    pub fn within(realm: Option<Realm>, value: impl Into<Option<Handle>>) -> Self {
        let mut all = FREE.lock();
        let free = all.entry(realm).or_default();
        if Range::is_empty(free) {
            let count = realm.map_or(ROOTS_IN_ARRAY, |_| ROOTS_IN_REALMS_ARRAY);
            let class = known::OBJECT.loaded().array.get().expect("made at boot");
            let array = pinned::allocate(Some(class), array_size(class, count), realm);
            array.set(LENGTH_OFFSET, count as u32);
            let first = array.address() + ELEMENTS_OFFSET;
            *free = first..first + count * 4;
        }
        // SAFETY: it is a slot of a pinned array, which no other root has.
        let root = unsafe { Self::from_address(free.start as u32) }.expect("it is above zero");
        free.start += 4;
        root.set(value);
        root
    }

    #[inline]
    pub fn slot(self) -> Slot {
        Slot(self.address() as usize)
    }

    pub fn set(self, value: impl Into<Option<Handle>>) {
        self.slot().store(value.into().map(Handle::object));
    }
}

/// A root that is made when it is first set, which only one thread may do.
#[repr(transparent)]
pub struct RootCell(AtomicU32);
// SAFETY: zero means that there is no root yet.
unsafe impl crate::memory::Cell for RootCell {}

impl RootCell {
    pub fn root(&self) -> Option<Root> {
        // SAFETY: only the address of a root is ever stored.
        unsafe { Root::from_address(self.0.load(Ordering::Acquire)) }
    }

    pub fn object(&self) -> Option<Object> {
        self.root()?.slot().load()
    }

    pub fn root_or_new(&self) -> Root {
        let root = self.root().unwrap_or_else(|| Root::new(None));
        self.0.store(root.address(), Ordering::Release);
        root
    }

    pub fn set(&self, value: Handle) {
        self.root_or_new().set(value);
    }
}

pub static GLOBALS: GlobalHandles = GlobalHandles::new();
/// These do not keep their objects alive, and come to hold null.
pub static WEAK_GLOBALS: GlobalHandles = GlobalHandles::new();

/// Handles that last until they are deleted, from any thread.
pub struct GlobalHandles(Mutex<Words>);

/// The addresses of leaked words.
struct Words {
    used: rustc_hash::FxHashSet<usize>,
    free: Vec<usize>,
}

impl GlobalHandles {
    const fn new() -> Self {
        let used = rustc_hash::FxHashSet::with_hasher(rustc_hash::FxBuildHasher);
        Self(Mutex::new(Words {
            used,
            free: Vec::new(),
        }))
    }

    pub fn add(&self, value: Handle) -> Handle {
        let mut words = self.0.lock();
        let word = words
            .free
            .pop()
            .unwrap_or_else(|| Box::into_raw(Box::new(0_u64)) as usize);
        words.used.insert(word);
        // SAFETY: the word is leaked, and is a root from now on.
        unsafe {
            (word as *mut Object).write(value.object());
            Handle::from_word(word as *mut u64).expect("the word was just filled")
        }
    }

    /// Ignores a word that is not one of these.
    pub fn delete(&self, word: *mut u64) {
        let mut words = self.0.lock();
        if words.used.remove(&(word as usize)) {
            words.free.push(word as usize);
        }
    }

    pub fn contains(&self, word: *mut u64) -> bool {
        self.0.lock().used.contains(&(word as usize))
    }

    /// Replaces each object with what `update` returns.
    pub(crate) fn update(&self, mut update: impl FnMut(Object) -> Option<Object>) {
        for &word in &self.0.lock().used {
            // SAFETY: the word is leaked, and the world is stopped.
            let word = unsafe { &mut *(word as *mut Option<Object>) };
            *word = word.and_then(&mut update);
        }
    }
}
