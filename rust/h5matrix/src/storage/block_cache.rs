//! A cache of bounded size for what was read or parsed from a file.

use std::hash::Hash;
use std::sync::Mutex;

use foldhash::{HashMap, HashMapExt};

use crate::error::Result;
use crate::storage::mutex::lock;

/// Two generations: when the young one is full it becomes the old one, and what was not used since is dropped.
pub(crate) struct BlockCache<K, V> {
    generations: Mutex<Generations<K, V>>,
    capacity: usize,
}

struct Generations<K, V> {
    young: HashMap<K, (V, usize)>,
    old: HashMap<K, (V, usize)>,
    young_bytes: usize,
    /// How often the cache was cleared. A value that was loading during a clear may be stale, so it is not kept.
    clearings: u64,
}

impl<K: Eq + Hash, V: Clone> BlockCache<K, V> {
    pub(crate) fn new(capacity: usize) -> Self {
        let generations = Generations { young: HashMap::new(), old: HashMap::new(), young_bytes: 0, clearings: 0 };
        Self { generations: Mutex::new(generations), capacity }
    }

    pub(crate) fn contains(&self, key: &K) -> bool {
        let generations = lock(&self.generations);
        generations.young.contains_key(key) || generations.old.contains_key(key)
    }

    pub(crate) fn remove(&self, key: &K) {
        let mut generations = lock(&self.generations);
        generations.young.remove(key);
        generations.old.remove(key);
    }

    pub(crate) fn clear(&self) {
        let mut generations = lock(&self.generations);
        let clearings = generations.clearings + 1;
        *generations = Generations { young: HashMap::new(), old: HashMap::new(), young_bytes: 0, clearings };
    }

    /// `load` gives the value and its size. It runs without the lock, so that slow reads block no one else.
    pub(crate) fn get_or_load(&self, key: K, load: impl FnOnce() -> Result<(V, usize)>) -> Result<V> {
        let (aged, clearings) = {
            let mut generations = lock(&self.generations);
            if let Some((value, _)) = generations.young.get(&key) {
                return Ok(value.clone());
            }
            (generations.old.remove(&key), generations.clearings)
        };
        let (value, size) = aged.map_or_else(load, Ok)?;
        self.insert(key, (value.clone(), size), clearings);
        Ok(value)
    }

    /// Keeps a value of some size, unless the cache was cleared since it had this count of `clearings`.
    pub(crate) fn insert(&self, key: K, entry: (V, usize), clearings: u64) {
        let mut generations = lock(&self.generations);
        if generations.clearings == clearings {
            self.add(&mut generations, key, entry);
        }
    }

    fn add(&self, generations: &mut Generations<K, V>, key: K, (value, size): (V, usize)) {
        if generations.young_bytes + size > self.capacity / 2 {
            std::mem::swap(&mut generations.young, &mut generations.old);
            generations.young.clear();
            generations.young_bytes = 0;
        }
        generations.young_bytes += size + size_of::<(K, V, usize)>();
        generations.young.insert(key, (value, size));
    }

    pub(crate) fn clearings(&self) -> u64 {
        lock(&self.generations).clearings
    }

    pub(crate) fn get(&self, key: &K) -> Option<V> {
        let mut generations = lock(&self.generations);
        if let Some((value, _)) = generations.young.get(key) {
            return Some(value.clone());
        }
        let (key, (value, size)) = generations.old.remove_entry(key)?;
        self.add(&mut generations, key, (value.clone(), size));
        Some(value)
    }
}

#[test]
fn a_value_that_was_loading_during_a_clear_is_not_kept() {
    let cache = BlockCache::new(1000);
    let overtaken = || {
        cache.clear();
        Ok(("old", 1))
    };
    assert_eq!(cache.get_or_load(1, overtaken).unwrap(), "old");
    assert_eq!(cache.get_or_load(1, || Ok(("new", 1))).unwrap(), "new");
    assert_eq!(cache.get_or_load(1, || Ok(("newer", 1))).unwrap(), "new");
}
