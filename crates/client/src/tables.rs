//! A kernel's large constant arrays, which it reads from buffers that the launch adds.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use lanework_ir::Scalar;

use crate::allocation::Allocation;
use crate::geometry::Geometry;
use crate::planes::store_bits;
use crate::runtime::Storage;
use crate::{Device, RawBuffer, Result};

/// The contents of a buffer that never changes. A device gets them once.
#[derive(Debug)]
pub struct Table {
    id: u64,
    element: Scalar,
    bytes: Vec<u8>,
}

/// The tables that a device holds. A buffer would keep the device alive, which its storage does not.
#[derive(Default)]
pub(crate) struct Uploaded(Mutex<HashMap<u64, Arc<dyn Storage>>>);

impl Table {
    /// A table of elements with these bits.
    pub fn new(element: Scalar, bits: &[u64]) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let mut bytes = vec![0; bits.len() * element.bytes()];
        for (to, &bits) in bytes.chunks_exact_mut(element.bytes()).zip(bits) {
            store_bits(to, bits);
        }
        Self {
            id: NEXT.fetch_add(1, Ordering::Relaxed),
            element,
            bytes,
        }
    }

    pub(crate) fn on(&self, device: &Device) -> Result<RawBuffer> {
        let length = self.bytes.len() / self.element.bytes();
        let mut uploaded = (device.tables().0.lock()).unwrap_or_else(PoisonError::into_inner);
        let storage = match uploaded.entry(self.id) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(unknown) => {
                let mut buffer = device.zeros_raw(self.element, &[length])?;
                buffer.write_bytes(&self.bytes)?;
                unknown.insert(buffer.storage().clone()).clone()
            }
        };
        Ok(RawBuffer {
            allocation: Arc::new(Allocation::new(device.clone(), storage, length)),
            element: self.element,
            geometry: Geometry::row_major(&[length], 0)?,
        })
    }
}
