//! Many short lists in two allocations.

use std::marker::PhantomData;
use std::ops::Index;

use crate::ir::Id;

/// A list of values for each key, in the order in which they were given.
pub struct Groups<K, V> {
    starts: Vec<u32>,
    values: Vec<V>,
    key: PhantomData<K>,
}

impl<K: Id, V: Copy> Groups<K, V> {
    /// Groups `pairs`, whose keys are all below `keys`.
    pub fn new(keys: usize, pairs: &[(K, V)]) -> Self {
        let mut starts = vec![0; keys + 1];
        for (key, _) in pairs {
            starts[key.index()] += 1;
        }
        for key in 0..keys {
            starts[key + 1] += starts[key];
        }
        let mut values: Vec<V> = pairs.iter().map(|&(_, value)| value).collect();
        for &(key, value) in pairs.iter().rev() {
            starts[key.index()] -= 1;
            values[starts[key.index()] as usize] = value;
        }
        Groups {
            starts,
            values,
            key: PhantomData,
        }
    }
}

impl<K: Id, V> Index<K> for Groups<K, V> {
    type Output = [V];

    fn index(&self, key: K) -> &[V] {
        &self.values[self.starts[key.index()] as usize..self.starts[key.index() + 1] as usize]
    }
}
