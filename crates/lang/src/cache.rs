//! Lowering each specialisation of a kernel once.

use std::any::TypeId;
use std::sync::OnceLock;

use lanework_client::Result;
use lanework_ir::Verified;

/// One kernel's specialisations, each with its IR or its refusal: a list that only grows, and is read
/// without a lock.
#[derive(Debug, Default)]
pub struct Cache(OnceLock<Box<Entry>>);

#[derive(Debug)]
struct Entry {
    key: TypeId,
    kernel: Result<Verified>,
    rest: Cache,
}

impl Cache {
    /// An empty cache.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub(crate) fn get_or_lower(
        &self,
        key: TypeId,
        lower: &dyn Fn() -> Result<Verified>,
    ) -> Result<Verified> {
        let mut cache = self;
        loop {
            let entry = cache.0.get_or_init(|| {
                Box::new(Entry {
                    key,
                    kernel: lower(),
                    rest: Self::new(),
                })
            });
            if entry.key == key {
                return entry.kernel.clone();
            }
            cache = &entry.rest;
        }
    }
}
