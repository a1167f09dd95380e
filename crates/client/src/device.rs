//! The handle to a runtime.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};

use lanework_ir::Scalar;

use crate::allocation::Allocation;
use crate::geometry::Geometry;
use crate::runtime::{Runtime, Status, Storage, block_on};
use crate::tables::Uploaded;
use crate::{Buffer, Data, DeviceInfo, Error, RawBuffer, Result, Shape};

/// Where buffers live and kernels run. Clones are cheap, are the same device, and compare equal.
///
/// ```
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let ones = device.filled([2, 3], 1.0_f32)?;
/// let primes = device.upload(&[2_u32, 3, 5])?;
/// assert_eq!((ones.shape(), primes.to_vec()?), ([2, 3], vec![2, 3, 5]));
/// assert_eq!(primes.device(), &device);
/// # Ok::<(), lanework_client::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    /// Dropped before the runtime that made them.
    tables: Uploaded,
    runtime: Box<dyn Runtime>,
    info: DeviceInfo,
    /// The launches that are unfinished, or whose failure nobody has been told of.
    open: Mutex<Vec<Status>>,
    /// Held through a profile.
    profile: Mutex<()>,
}

impl Device {
    /// A new device. It shares no buffers with any other, even of the same runtime.
    pub fn new(runtime: impl Runtime) -> Self {
        Self(Arc::new(Inner {
            tables: Uploaded::default(),
            info: runtime.info(),
            runtime: Box::new(runtime),
            open: Mutex::default(),
            profile: Mutex::default(),
        }))
    }

    /// What the device is, and what it allows.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// A buffer with `value` in every element.
    pub fn filled<T: Data, const D: usize>(
        &self,
        shape: impl Shape<D>,
        value: T,
    ) -> Result<Buffer<T, D>> {
        let mut is_zero = true;
        T::put(&value, &mut |scalar| is_zero &= scalar.bits() == 0);
        if is_zero {
            return self.zeros(shape);
        }
        let mut buffer = self.to_overwrite(shape)?;
        buffer.fill(value)?;
        Ok(buffer)
    }

    /// A buffer with a copy of `data`.
    pub fn upload<T: Data>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.upload_shaped(data.len(), data)
    }

    /// A buffer of a shape, with a copy of `data` in row-major order.
    pub fn upload_shaped<T: Data, const D: usize>(
        &self,
        shape: impl Shape<D>,
        data: &[T],
    ) -> Result<Buffer<T, D>> {
        let mut buffer = self.to_overwrite(shape)?;
        buffer.write(data)?;
        Ok(buffer)
    }

    /// A buffer that the host is about to write whole. Planes are zeroed, since an enum's variant may leave some unused.
    fn to_overwrite<T: Data, const D: usize>(&self, shape: impl Shape<D>) -> Result<Buffer<T, D>> {
        match T::plain() {
            Some(_) => self.unwritten(shape),
            None => self.zeros(shape),
        }
    }

    /// An untyped buffer of zeros.
    pub fn zeros_raw(&self, element: Scalar, shape: &[usize]) -> Result<RawBuffer> {
        self.allocate(element, shape, |bytes| self.runtime().allocate(bytes))
    }

    /// An untyped buffer whose elements are to be written before they are read: see [`Zeros::unwritten`].
    pub fn unwritten_raw(&self, element: Scalar, shape: &[usize]) -> Result<RawBuffer> {
        self.allocate(element, shape, |bytes| {
            self.runtime().allocate_unwritten(bytes)
        })
    }

    fn allocate(
        &self,
        element: Scalar,
        shape: &[usize],
        storage: impl FnOnce(usize) -> Result<Arc<dyn Storage>>,
    ) -> Result<RawBuffer> {
        self.info().check_element(element)?;
        let limit = self.info().limits.buffer_bytes;
        let bytes = shape.iter().fold(element.bytes(), |bytes, &length| {
            bytes.saturating_mul(length)
        });
        if bytes as u64 > limit || bytes == usize::MAX {
            return Err(Error::AllocationTooLarge {
                element,
                shape: shape.into(),
                limit,
            });
        }
        let geometry = Geometry::row_major(shape, 0)?;
        let allocation = Allocation::new(self.clone(), storage(bytes)?, geometry.len);
        Ok(RawBuffer {
            allocation: Arc::new(allocation),
            element,
            geometry,
        })
    }

    /// Waits for all work so far, from any thread. It fails with the first failed launch that no read and no earlier
    /// `sync` has reported; the buffers that a launch spoiled stay so.
    pub fn sync(&self) -> Result<()> {
        block_on(self.sync_async())
    }

    /// [`Device::sync`] as a future, for the work before this call.
    pub fn sync_async(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let open = {
            let mut open = self.open();
            prune(&mut open);
            open.clone()
        };
        let fence = self.runtime().fence();
        self.runtime().flush();
        let device = self.clone();
        async move {
            let mut result = Ok(());
            for status in &open {
                result = result.and(status.wait().await);
            }
            result = result.and(fence.wait().await);
            // Only now, so that a future that is dropped halfway loses no failure.
            open.iter().for_each(|status| status.set_reported(true));
            drop(device);
            result
        }
    }

    pub(crate) fn runtime(&self) -> &dyn Runtime {
        &*self.0.runtime
    }

    pub(crate) fn tables(&self) -> &Uploaded {
        &self.0.tables
    }

    /// The right to take a profile, unless one is being taken.
    pub(crate) fn claim_profile(&self) -> Option<MutexGuard<'_, ()>> {
        match self.0.profile.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// Keeps a launch for `sync` to wait for and report.
    pub(crate) fn track(&self, status: &Status) {
        if status.has_succeeded() {
            return;
        }
        status.set_reported(false);
        let mut open = self.open();
        if open.len() == open.capacity() {
            prune(&mut open);
            // Room for as many again keeps pruning rare.
            let kept = open.len();
            open.reserve(kept);
        }
        if !(status.has_failed() && open.iter().any(|known| known.is(status))) {
            open.push(status.clone());
        }
    }

    pub(crate) fn check_owns(
        &self,
        buffer: &RawBuffer,
        what: impl FnOnce() -> String,
    ) -> Result<()> {
        self.check_same(buffer.device(), what)
    }

    #[doc(hidden)]
    pub fn check_same(&self, other: &Self, what: impl FnOnce() -> String) -> Result<()> {
        if other == self {
            return Ok(());
        }
        Err(Error::WrongDevice {
            what: what(),
            expected: self.info().runtime.clone(),
            found: other.info().runtime.clone(),
        })
    }

    fn open(&self) -> MutexGuard<'_, Vec<Status>> {
        self.0.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Gives a [`Device`] its `zeros` and `unwritten`. The rank belongs to the trait so that `device.zeros::<f32>([2, 3])`
/// need not name it.
///
/// ```
/// # mod lanework { pub use lanework_lang::*; }
/// use lanework::prelude::*;
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// assert_eq!(device.zeros::<u8>([2, 2])?.to_vec()?, [0; 4]);
/// # Ok::<(), lanework_client::Error>(())
/// ```
pub trait Zeros<const D: usize>: sealed::Sealed {
    /// A buffer of zeros. For an enum that is its first variant.
    fn zeros<T: Data>(&self, shape: impl Shape<D>) -> Result<Buffer<T, D>>;

    /// A buffer whose elements are to be written before they are read, such as a kernel's output. Reading one earlier
    /// is safe: the checker reports it, and other devices give some value.
    fn unwritten<T: Data>(&self, shape: impl Shape<D>) -> Result<Buffer<T, D>>;
}

impl<const D: usize> Zeros<D> for Device {
    fn zeros<T: Data>(&self, shape: impl Shape<D>) -> Result<Buffer<T, D>> {
        Buffer::allocate(self, shape.dims(), Self::zeros_raw)
    }

    fn unwritten<T: Data>(&self, shape: impl Shape<D>) -> Result<Buffer<T, D>> {
        Buffer::allocate(self, shape.dims(), Self::unwritten_raw)
    }
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for super::Device {}
}

/// Drops the launches that `sync` will never report. Of the failures that no buffer remembers, it can report only
/// the first.
fn prune(open: &mut Vec<Status>) {
    let mut has_orphan = false;
    open.retain(|status| {
        if status.has_succeeded() || status.is_reported() {
            return false;
        }
        let is_orphan = status.has_failed() && status.is_only_handle();
        !(is_orphan && std::mem::replace(&mut has_orphan, true))
    });
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.info().runtime).finish()
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.info(), f)
    }
}
