//! Reading, writing, filling and copying buffers.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use lanework_ir::{Access, Const};

use crate::allocation::{History, Locks};
use crate::runtime::{Sink, Status, block_on, memory_limit};
use crate::{Element, Error, RawBuffer, Result, UnwrittenRead};

/// Data is in row-major order and the host's byte order. Replacing every element of an allocation ends the error
/// that a failed launch left in it.
impl RawBuffer {
    /// The bytes of the elements, once the work before this call is done.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        block_on(self.to_bytes_async())
    }

    /// [`RawBuffer::to_bytes`] as a future. Work after this call does not change what it gives.
    pub fn to_bytes_async(&self) -> impl Future<Output = Result<Vec<u8>>> + Send + use<> {
        self.fetch()
    }

    /// Replaces the elements with these bytes.
    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let expected = self.len().saturating_mul(self.element.bytes());
        if bytes.len() != expected {
            return Err(Error::WrongLength {
                expected,
                found: bytes.len(),
                unit: "bytes",
            });
        }
        let mut rest = bytes;
        self.overwrite(bytes, |run| {
            let part;
            (part, rest) = rest.split_at(run.len());
            // SAFETY: `overwrite` gives runs within the allocation, whose lock it holds alone.
            unsafe { self.storage().write(run.start, part) }
        })
    }

    /// Gives every element a value of the buffer's type.
    pub fn fill(&mut self, value: Const) -> Result<()> {
        let (expected, found) = (self.element, value.scalar());
        if found != expected {
            return Err(Error::WrongElement {
                what: "the value to fill with".into(),
                expected,
                found,
            });
        }
        let (size, word) = (expected.bytes(), value.bits().to_ne_bytes());
        let element = if cfg!(target_endian = "little") {
            &word[..size]
        } else {
            &word[word.len() - size..]
        };
        // SAFETY: `overwrite` gives runs of whole elements within the allocation, whose lock it holds alone.
        self.overwrite(element, |run| unsafe { self.storage().fill(run, element) })
    }

    /// Copies the elements of a buffer of the same device, type and shape, in another allocation. If a failed
    /// launch has spoiled the source, this buffer is spoiled too.
    pub fn copy_from(&mut self, source: &RawBuffer) -> Result<()> {
        let (to, from) = (
            || "the target of the copy".to_owned(),
            || "the source of the copy".to_owned(),
        );
        self.device().check_owns(source, from)?;
        source.check_element(self.element, from)?;
        if source.shape() != self.shape() {
            return Err(Error::WrongShape {
                what: from(),
                expected: self.shape().into(),
                found: source.shape().into(),
            });
        }
        if self.aliases(source) {
            return Err(Error::Aliased {
                written: to(),
                other: from(),
            });
        }
        self.check_distinct(to)?;
        if self.is_empty() && !self.is_whole() {
            return Ok(());
        }

        let mut locks = Locks::take([
            (&*self.allocation, Access::Write),
            (&*source.allocation, Access::Read),
        ]);
        let launches = match self.try_kernel(source) {
            Some(launches) => launches,
            // SAFETY: the buffers were checked above, and both are locked.
            None => unsafe { self.copy_runs(source) }?,
        };
        if self.is_whole() {
            locks.clear_written();
        }
        let mut history = locks.history();
        history.merge(&launches);
        locks.set_written(&history);
        drop(locks);
        history.throttle(self.device());
        Ok(())
    }

    /// Waits for the launches that the elements come from, and reports the first failure.
    pub(crate) fn wait(&self) -> Result<()> {
        let history = self.allocation.lock_read().clone();
        self.device().runtime().flush();
        block_on(history.wait())
    }

    /// Starts to read the elements' bytes as values of `T`, which is their type or `u8`.
    pub(crate) fn fetch<T: Element>(&self) -> impl Future<Output = Result<Vec<T>>> + Send + use<T> {
        let slot = Arc::new(Mutex::new(None));
        let (history, status) = {
            let lock = self.allocation.lock_read();
            let mut history = lock.clone();
            let status = if history.failure().is_some() {
                Status::done()
            } else {
                // SAFETY: the lock keeps writers away.
                let gathered = unsafe { self.gather(&mut history) };
                let source = gathered.as_ref().unwrap_or(self);
                let span = source.in_bytes(source.geometry.span());
                let sink = source.sink(slot.clone());
                match sink.and_then(|sink| source.check_written().map(|()| sink)) {
                    // SAFETY: the span lies within the allocation, which is locked or known to nobody else.
                    Ok(sink) => unsafe { source.storage().read(span, sink) },
                    Err(error) => Status::failed(error),
                }
            };
            (history, status)
        };
        self.device().runtime().flush();
        // The future keeps the allocation, and so the runtime that works for it.
        let allocation = self.allocation.clone();
        async move {
            history.wait().await?;
            status.wait().await?;
            drop(allocation);
            let values = slot.lock().unwrap_or_else(PoisonError::into_inner).take();
            values.ok_or_else(|| Error::device_lost("its runtime finished a read without the data"))
        }
    }

    /// Refuses to give the host an element that the runtime knows was never written.
    fn check_written(&self) -> Result<()> {
        let mut runs = self.byte_runs(self.geometry.dense_axes);
        let Some(byte) = self.storage().first_unwritten(&mut runs) else {
            return Ok(());
        };
        let (offset, fields) = (
            byte / self.element.bytes(),
            self.fields().unwrap_or_default(),
        );
        let in_a_plane = self.allocation.capacity / fields.len().max(1);
        Err(Error::Unwritten(Box::new(UnwrittenRead::OnHost {
            offset: offset % in_a_plane,
            field: fields.get(offset / in_a_plane).cloned().unwrap_or_default(),
        })))
    }

    /// A copy on the device without the gaps, if a read would otherwise transfer any and one can be made cheaply.
    ///
    /// # Safety
    ///
    /// The allocation is locked.
    unsafe fn gather(&self, history: &mut History) -> Option<Self> {
        if self.geometry.span().len() <= self.len() || self.is_in_host_memory() {
            return None;
        }
        let copy = self.device().zeros_raw(self.element, self.shape()).ok()?;
        let launches = if self.wants_kernel(self.geometry.dense_axes) {
            copy.copy_by_kernel(self)
        } else {
            // SAFETY: the copy is new and fits this buffer, which the caller has locked.
            unsafe { copy.copy_runs(self) }
        };
        history.merge(&launches.ok()?);
        Some(copy)
    }

    /// Copies with a kernel, if that is better than a call for each run and the runtime takes it.
    fn try_kernel(&self, source: &Self) -> Option<History> {
        let dense_axes = self.geometry.dense_axes.min(source.geometry.dense_axes);
        self.wants_kernel(dense_axes)
            .then(|| self.copy_by_kernel(source).ok())?
    }

    /// Copies with a call for each run, and so with no launches.
    ///
    /// # Safety
    ///
    /// The source has this buffer's device, type and shape and another allocation. Both are locked, this one to write.
    unsafe fn copy_runs(&self, source: &Self) -> Result<History> {
        let dense_axes = self.geometry.dense_axes.min(source.geometry.dense_axes);
        for (run, from) in self.byte_runs(dense_axes).zip(source.byte_runs(dense_axes)) {
            // SAFETY: each run lies within its allocation, and the caller vouches for the rest.
            unsafe { self.storage().copy(run.start, &**source.storage(), from) }?;
        }
        Ok(History::default())
    }

    /// What picks the elements out of the bytes of their span, and leaves them in `slot`.
    fn sink<T: Element>(&self, slot: Arc<Mutex<Option<Vec<T>>>>) -> Result<Sink> {
        let (size, geometry) = (self.element.bytes(), self.geometry.clone());
        // A view that repeats elements can be far larger than its allocation.
        let bytes = self.len().saturating_mul(size);
        let mut values = Vec::new();
        if bytes as u64 > memory_limit()
            || values.try_reserve_exact(bytes / T::SCALAR.bytes()).is_err()
        {
            return Err(Error::out_of_memory(bytes as u64));
        }
        Ok(Box::new(move |span| {
            let first = geometry.span().start;
            for run in geometry.runs(geometry.dense_axes) {
                T::decode_into(
                    &span[(run.start - first) * size..(run.end - first) * size],
                    &mut values,
                );
            }
            *slot.lock().unwrap_or_else(PoisonError::into_inner) = Some(values);
        }))
    }

    /// Replaces the elements with `bytes`, which hold all of them or one for all. Unless a kernel does that, it calls
    /// `write` with the bytes of each run of elements in order, under the allocation's lock.
    fn overwrite(&self, bytes: &[u8], write: impl FnMut(Range<usize>) -> Result<()>) -> Result<()> {
        self.check_distinct(|| "the buffer".into())?;
        let dense_axes = self.geometry.dense_axes;
        let staged = self.wants_kernel(dense_axes).then(|| self.stage(bytes));
        let mut history = self.allocation.lock_write();
        let launches = match &staged {
            Some(Ok(staged)) => self.try_kernel(staged),
            _ => None,
        };
        if launches.is_none() {
            self.byte_runs(dense_axes).try_for_each(write)?;
        }
        if self.is_whole() {
            *history = History::default();
        }
        if let Some(launches) = launches {
            history.merge(&launches);
            history.throttle(self.device());
        }
        Ok(())
    }

    /// A new buffer of this shape with `bytes`, which hold all of its elements or one for all.
    fn stage(&self, bytes: &[u8]) -> Result<Self> {
        let count = bytes.len() / self.element.bytes();
        let mut staged = self.device().zeros_raw(self.element, &[count])?;
        staged.write_bytes(bytes)?;
        match count {
            1 => staged.view(self.shape(), &vec![0; self.shape().len()], 0),
            _ => staged.reshape(self.shape()),
        }
    }

    /// Whether a view that does not overlap itself shows all of its allocation.
    fn is_whole(&self) -> bool {
        self.len() == self.allocation.capacity
    }

    fn byte_runs(&self, dense_axes: usize) -> impl Iterator<Item = Range<usize>> {
        self.geometry.runs(dense_axes).map(|run| self.in_bytes(run))
    }

    fn in_bytes(&self, elements: Range<usize>) -> Range<usize> {
        elements.start * self.element.bytes()..elements.end * self.element.bytes()
    }
}
