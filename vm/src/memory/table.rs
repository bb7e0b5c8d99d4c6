//! A hash table that lies wholly in the metadata region.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering};

use jitra_bytecode::Text;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::{METADATA, Meta, MetaCell, Realm};

/// Serializes insertions into all tables. Look-ups take no lock.
static WRITER: Mutex<()> = Mutex::new(());

/// The hash lets a search pass other entries without touching their pages.
struct Slot<T: 'static> {
    hash: AtomicU32,
    entry: MetaCell<(Text<'static>, T)>,
}
// SAFETY: as its fields.
unsafe impl<T> super::Cell for Slot<T> {}

type Slots<T> = &'static [Slot<T>];

impl<T> Slot<T> {
    fn fill(&self, hash: u32, entry: Meta<(Text<'static>, T)>) {
        self.hash.store(hash, Ordering::Relaxed);
        self.entry.set(entry);
    }
}

fn hash(name: Text) -> u32 {
    FxBuildHasher.hash_one(name) as u32
}

/// Maps names to values by open addressing. Entries are never removed.
pub struct NameTable<T: 'static> {
    slots: MetaCell<Slots<T>>,
    count: AtomicU32,
}

impl<T> Default for NameTable<T> {
    fn default() -> Self {
        Self {
            slots: MetaCell::empty(),
            count: AtomicU32::new(0),
        }
    }
}

impl<T> NameTable<T> {
    pub fn get(&self, name: Text) -> Option<&'static T> {
        let entry = probe(*self.slots.get()?, hash(name), name)
            .entry
            .get()?
            .get();
        // The slot may have been free, and been taken for another name since.
        (entry.0 == name).then_some(&entry.1)
    }

    /// Adds an entry unless the name has one, and returns the name's value. The table is `realm`'s.
    pub fn insert(&self, realm: Option<Realm>, name: Text<'static>, value: T) -> &'static T {
        let arena = METADATA.of(realm);
        let _writer = WRITER.lock();
        if let Some(known) = self.get(name) {
            return known;
        }
        let count = self.count.fetch_add(1, Ordering::Relaxed) as usize + 1;
        let mut slots = self.slots.get().map_or(&[][..], |slots| *slots);
        if count * 4 > slots.len() * 3 {
            let old = slots;
            slots = arena.cells((count * 2).next_power_of_two());
            for (slot, entry) in old
                .iter()
                .filter_map(|slot| Some((slot, slot.entry.get()?)))
            {
                let hash = slot.hash.load(Ordering::Relaxed);
                probe(slots, hash, entry.0).fill(hash, entry);
            }
            self.slots.set(arena.put(slots));
        }
        let entry = arena.put((name, value));
        probe(slots, hash(name), name).fill(hash(name), entry);
        &entry.get().1
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static (Text<'static>, T)> + use<T> {
        let slots = self.slots.get().map_or(&[][..], |slots| *slots);
        slots
            .iter()
            .filter_map(|slot| slot.entry.get())
            .map(Meta::get)
    }
}

/// The slot that holds `name`, or the free one where it belongs.
fn probe<T>(slots: Slots<T>, hash: u32, name: Text) -> &'static Slot<T> {
    let mut index = hash as usize;
    loop {
        let slot = &slots[index & (slots.len() - 1)];
        let is_wanted = |entry: Meta<(Text<'static>, T)>| {
            slot.hash.load(Ordering::Relaxed) == hash && entry.0 == name
        };
        if slot.entry.get().is_none_or(is_wanted) {
            return slot;
        }
        index = index.wrapping_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_survive_growth_and_the_first_one_wins() {
        let table = NameTable::default();
        let name = |number: usize| Text(METADATA.copy(number.to_string().as_bytes()));
        for number in 0..1000 {
            table.insert(None, name(number), number);
        }
        assert_eq!(*table.insert(None, name(7), 0), 7);
        assert!((0..1000).all(|number| table.get(name(number)) == Some(&number)));
        assert_eq!(table.get(name(1000)), None);
        assert_eq!(table.iter().count(), 1000);
    }
}
