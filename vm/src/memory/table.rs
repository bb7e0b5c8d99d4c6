//! A hash table that lies wholly in the metadata region.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering};

use jitra_bytecode::Text;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::{METADATA, Meta, MetaCell};

/// Serializes insertions into all tables. Look-ups take no lock.
static WRITER: Mutex<()> = Mutex::new(());

type Slots<T> = &'static [MetaCell<(Text<'static>, T)>];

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
        let entry = probe(*self.slots.get()?, name).get()?.get();
        // The slot may have been free, and been taken for another name since.
        (entry.0 == name).then_some(&entry.1)
    }

    /// Adds an entry unless the name has one, and returns the name's value.
    pub fn insert(&self, name: Text<'static>, value: T) -> &'static T {
        let _writer = WRITER.lock();
        if let Some(known) = self.get(name) {
            return known;
        }
        let count = self.count.fetch_add(1, Ordering::Relaxed) as usize + 1;
        let mut slots = self.slots.get().map_or(&[][..], |slots| *slots);
        if count * 2 > slots.len() {
            let old = slots;
            slots = METADATA.cells((count * 4).next_power_of_two());
            for entry in old.iter().filter_map(MetaCell::get) {
                probe(slots, entry.0).set(entry);
            }
            self.slots.set(METADATA.put(slots));
        }
        let entry = METADATA.put((name, value));
        probe(slots, name).set(entry);
        &entry.get().1
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static (Text<'static>, T)> + use<T> {
        let slots = self.slots.get().map_or(&[][..], |slots| *slots);
        slots.iter().filter_map(MetaCell::get).map(Meta::get)
    }
}

/// The slot that holds `name`, or the free one where it belongs.
fn probe<T>(slots: Slots<T>, name: Text) -> &'static MetaCell<(Text<'static>, T)> {
    let mut index = FxBuildHasher.hash_one(name) as usize;
    loop {
        let slot = &slots[index & (slots.len() - 1)];
        if slot.get().is_none_or(|entry| entry.0 == name) {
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
            table.insert(name(number), number);
        }
        assert_eq!(*table.insert(name(7), 0), 7);
        assert!((0..1000).all(|number| table.get(name(number)) == Some(&number)));
        assert_eq!(table.get(name(1000)), None);
        assert_eq!(table.iter().count(), 1000);
    }
}
