//! A bounded cache that computes each value once, even when several threads ask together.

use indexmap::IndexMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub struct Memo<K, V> {
    capacity: usize,
    slots: Mutex<IndexMap<K, Arc<OnceLock<V>>>>,
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, slots: Mutex::default() }
    }

    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let slot = {
            let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
            if slots.len() >= self.capacity && !slots.contains_key(&key) {
                slots.drain(..self.capacity.div_ceil(2));
            }
            slots.entry(key).or_default().clone()
        };
        slot.get_or_init(compute).clone()
    }
}

impl<K: Hash + Eq, V: Clone, E: Clone> Memo<K, Result<V, E>> {
    /// Like [`Self::get`], but an error is forgotten, so that a retry can succeed.
    pub fn try_get(&self, key: K, compute: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        self.get(key, compute).inspect_err(|_| {
            let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
            slots.retain(|_, slot| !slot.get().is_some_and(Result::is_err));
        })
    }
}
