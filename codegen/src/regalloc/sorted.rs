//! A map from positions that is cheap while it is small, and logarithmic when it is not.

use std::borrow::Cow;
use std::collections::BTreeMap;

/// Beyond this, inserting into a list would move too much.
const LONGEST_LIST: usize = 128;

pub(super) enum Sorted<'a, T: Copy> {
    List(Cow<'a, [(u32, T)]>),
    Tree(BTreeMap<u32, T>),
}

impl<T: Copy> Default for Sorted<'_, T> {
    fn default() -> Self {
        Self::List(Cow::default())
    }
}

impl<'a, T: Copy> From<&'a [(u32, T)]> for Sorted<'a, T> {
    fn from(sorted: &'a [(u32, T)]) -> Self {
        match sorted.len() {
            ..=LONGEST_LIST => Self::List(sorted.into()),
            _ => Self::Tree(sorted.iter().copied().collect()),
        }
    }
}

fn place<T>(list: &[(u32, T)], key: u32) -> usize {
    list.partition_point(|entry| entry.0 < key)
}

impl<T: Copy> Sorted<'_, T> {
    pub fn len(&self) -> usize {
        match self {
            Self::List(list) => list.len(),
            Self::Tree(tree) => tree.len(),
        }
    }

    /// The entries from `key` on, in order.
    pub fn onward(&self, key: u32) -> impl Iterator<Item = (u32, T)> {
        let (mut list, mut tree) = match self {
            Self::List(list) => (list[place(list, key)..].iter(), None),
            Self::Tree(tree) => ([].iter(), Some(tree.range(key..))),
        };
        std::iter::from_fn(move || match &mut tree {
            Some(tree) => tree.next().map(|(&key, &value)| (key, value)),
            None => list.next().copied(),
        })
    }

    pub fn first_from(&self, key: u32) -> Option<(u32, T)> {
        self.onward(key).next()
    }

    pub fn insert(&mut self, key: u32, value: T) {
        match self {
            Self::List(list) => {
                let at = place(list, key);
                list.to_mut().insert(at, (key, value));
                if list.len() > LONGEST_LIST {
                    *self = Self::Tree(list.iter().copied().collect());
                }
            }
            Self::Tree(tree) => drop(tree.insert(key, value)),
        }
    }

    /// Removes an entry that is there.
    pub fn remove(&mut self, key: u32) {
        match self {
            Self::List(list) => {
                let at = place(list, key);
                list.to_mut().remove(at);
            }
            Self::Tree(tree) => drop(tree.remove(&key)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_its_order_as_it_outgrows_a_list() {
        let mut sorted = Sorted::default();
        for count in 0..3 * LONGEST_LIST as u32 {
            let key = count * 37 % 1009;
            sorted.insert(2000, 0);
            sorted.insert(key, count);
            sorted.remove(2000);
            assert_eq!(sorted.first_from(key), Some((key, count)));
            assert_eq!(sorted.len(), count as usize + 1);
            assert!(sorted.onward(0).is_sorted());
        }
    }
}
