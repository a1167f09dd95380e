//! A map whose entries last until the end of their scope.

use std::collections::HashMap;
use std::hash::Hash;

/// A map that forgets, at [`Scoped::leave`], what was inserted since the matching [`Scoped::enter`].
pub(crate) struct Scoped<K, V> {
    entries: HashMap<K, V>,
    /// Each inserted key, with what it held before.
    undo: Vec<(K, Option<V>)>,
    marks: Vec<usize>,
}

impl<K, V> Default for Scoped<K, V> {
    fn default() -> Self {
        Self {
            entries: HashMap::new(),
            undo: Vec::new(),
            marks: Vec::new(),
        }
    }
}

impl<K: Clone + Eq + Hash, V: Copy> Scoped<K, V> {
    pub(crate) fn get(&self, key: &K) -> Option<V> {
        self.entries.get(key).copied()
    }

    pub(crate) fn insert(&mut self, key: K, value: V) {
        let before = self.entries.insert(key.clone(), value);
        self.undo.push((key, before));
    }

    pub(crate) fn enter(&mut self) {
        self.marks.push(self.undo.len());
    }

    pub(crate) fn leave(&mut self) {
        let mark = self.marks.pop().expect("a scope was entered");
        for (key, before) in self.undo.drain(mark..).rev() {
            match before {
                Some(value) => self.entries.insert(key, value),
                None => self.entries.remove(&key),
            };
        }
    }
}
