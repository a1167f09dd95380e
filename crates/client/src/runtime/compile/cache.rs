//! Remembers what was compiled.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// A map of bounded size that forgets the entry used longest ago.
pub struct Cache<K, V> {
    capacity: usize,
    state: Mutex<State<K, V>>,
}

struct State<K, V> {
    /// Each with the time of its last use, which no other has.
    entries: HashMap<K, (u64, Arc<OnceLock<V>>)>,
    time: u64,
}

impl<K: Clone + Eq + Hash, V> Cache<K, V> {
    /// An empty one, for this many entries.
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            state: Mutex::new(State {
                entries: HashMap::new(),
                time: 0,
            }),
        }
    }

    /// The cell of a key. Threads that race to fill it wait for one of them, and hold up no other key. It outlives
    /// its eviction for as long as it is held.
    pub fn cell(&self, key: &K) -> Arc<OnceLock<V>> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.time += 1;
        let State { entries, time } = &mut *state;
        if let Some((used, cell)) = entries.get_mut(key) {
            *used = *time;
            return cell.clone();
        }
        let cell = Arc::new(OnceLock::new());
        entries.insert(key.clone(), (*time, cell.clone()));
        if entries.len() > self.capacity {
            let oldest = entries
                .iter()
                .min_by_key(|(_, (used, _))| used)
                .map(|(key, _)| key.clone());
            let evicted = oldest.and_then(|key| entries.remove(&key));
            // Freeing machine code is slow, so it is done outside the lock.
            drop(state);
            drop(evicted);
        }
        cell
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_used_longest_ago_is_forgotten() {
        let cache = Cache::new(2);
        let get = |key: char, value: u32| *cache.cell(&key).get_or_init(|| value);
        assert_eq!([get('a', 1), get('b', 2), get('a', 3)], [1, 2, 1]);
        let held = cache.cell(&'b');
        assert_eq!(
            [get('a', 4), get('c', 5), get('a', 6), get('b', 7)],
            [1, 5, 1, 7]
        );
        assert_eq!(held.get(), Some(&2));
    }
}
