//! Lowering each specialisation of a kernel once.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use lanework_client::Result;
use lanework_ir::Const;

use crate::lower::Source;

/// One kernel's sets of generic arguments: a list that only grows, and is read without a lock.
#[derive(Debug, Default)]
pub struct Cache(OnceLock<Box<Entry>>);

#[derive(Debug)]
struct Entry {
    key: TypeId,
    /// The kernel, if it has no `#[comptime]` arguments.
    only: Lowered,
    /// Otherwise, the kernel for each set of their values.
    by_value: Mutex<HashMap<Vec<Const>, Arc<Lowered>>>,
    rest: Cache,
}

/// IR or a refusal.
type Lowered = OnceLock<Result<Source>>;

impl Cache {
    /// An empty cache.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub(crate) fn get_or_lower(
        &self,
        key: TypeId,
        constants: &[Const],
        lower: &dyn Fn() -> Result<Source>,
    ) -> Result<Source> {
        let entry = self.entry(key);
        if constants.is_empty() {
            return entry.only.get_or_init(lower).clone();
        }
        let mut by_value = entry
            .by_value
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let known = by_value.get(constants).cloned();
        let lowered =
            known.unwrap_or_else(|| by_value.entry(constants.to_vec()).or_default().clone());
        drop(by_value);
        lowered.get_or_init(lower).clone()
    }

    fn entry(&self, key: TypeId) -> &Entry {
        let mut cache = self;
        loop {
            let entry = cache.0.get_or_init(|| {
                Box::new(Entry {
                    key,
                    only: Lowered::new(),
                    by_value: Mutex::default(),
                    rest: Self::new(),
                })
            });
            if entry.key == key {
                return entry;
            }
            cache = &entry.rest;
        }
    }
}
