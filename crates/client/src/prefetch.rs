//! Uploading the next batch while this one is in use.

use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Scope};
use std::{fmt, io};

use crate::runtime::{Status, block_on};
use crate::{Device, Error, Result};

/// The batches of [`Device::prefetch`], in order.
///
/// Dropping it waits for an upload that has begun, and frees that batch. It does not wait for the source, whose thread
/// ends once it is out of `next`.
#[must_use = "a batch is being uploaded for it"]
pub struct Prefetch<'scope, T> {
    device: SharedDevice,
    /// Asks for one more batch, to be uploaded once the status has finished.
    requests: Sender<Status>,
    batches: Receiver<thread::Result<Result<T>>>,
    no_thread: Option<Error>,
    scope: PhantomData<&'scope ()>,
}

/// Locked through each upload, and emptied when no more are wanted.
type SharedDevice = Arc<Mutex<Option<Device>>>;

impl Device {
    /// An iterator of what `upload` makes of each batch. A thread takes the next batch from the source and uploads it
    /// while this one is in use.
    ///
    /// An upload waits for the work that was queued before the batch in use was handed out. So the device holds two
    /// batches at most, unless the caller keeps more. An error takes its batch's place, and a panic goes on in the caller.
    ///
    /// ```
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let batches = (1..=3).map(|number| vec![number; 4]);
    /// let mut seen = Vec::new();
    /// for batch in device.prefetch(batches, |batch, device| device.upload(&batch)) {
    ///     seen.extend(batch?.read(..1)?);
    /// }
    /// assert_eq!(seen, [1, 2, 3]);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn prefetch<I, T>(
        &self,
        batches: I,
        upload: impl FnMut(I::Item, &Device) -> Result<T> + Send + 'static,
    ) -> Prefetch<'static, T>
    where
        I: IntoIterator<IntoIter: Send + 'static>,
        T: Send + 'static,
    {
        let (prefetch, worker) = Prefetch::new(self);
        let batches = batches.into_iter();
        let spawned = builder().spawn(move || worker.run(batches, upload));
        prefetch.started(spawned.map(drop))
    }

    /// [`Device::prefetch`] on a thread of a scope, for batches that borrow.
    pub fn prefetch_scoped<'scope, I, T>(
        &self,
        scope: &'scope Scope<'scope, '_>,
        batches: I,
        upload: impl FnMut(I::Item, &Device) -> Result<T> + Send + 'scope,
    ) -> Prefetch<'scope, T>
    where
        I: IntoIterator<IntoIter: Send + 'scope>,
        T: Send + 'scope,
    {
        let (prefetch, worker) = Prefetch::new(self);
        let batches = batches.into_iter();
        let spawned = builder().spawn_scoped(scope, move || worker.run(batches, upload));
        prefetch.started(spawned.map(drop))
    }
}

impl<T> Prefetch<'_, T> {
    fn new(device: &Device) -> (Self, Worker<T>) {
        let device = Arc::new(Mutex::new(Some(device.clone())));
        let ((ask, requests), (give, batches)) = (mpsc::channel(), mpsc::channel());
        let worker = Worker {
            device: device.clone(),
            requests,
            batches: give,
        };
        let prefetch = Self {
            device,
            requests: ask,
            batches,
            no_thread: None,
            scope: PhantomData,
        };
        (prefetch, worker)
    }

    fn started(mut self, spawned: io::Result<()>) -> Self {
        match spawned {
            Ok(()) => _ = self.requests.send(Status::done()),
            Err(error) => {
                self.no_thread = lock(&self.device).as_ref().map(|device| {
                    Error::unavailable(
                        &device.info().runtime,
                        format!("no thread could be started to upload batches: {error}"),
                        "raise the limit on threads, or upload in the loop",
                    )
                });
            }
        }
        self
    }
}

impl<T> Iterator for Prefetch<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        if let Some(error) = self.no_thread.take() {
            return Some(Err(error));
        }
        let batch = self.batches.recv().ok()?;
        let batch = batch.unwrap_or_else(|payload| panic::resume_unwind(payload));
        if let Some(device) = &*lock(&self.device) {
            // Queued work keeps the last batch alive, and the host could otherwise run any distance ahead.
            let _ = self.requests.send(device.runtime().fence());
            device.runtime().flush();
        }
        Some(batch)
    }
}

impl<T> FusedIterator for Prefetch<'_, T> {}

impl<T> Drop for Prefetch<'_, T> {
    fn drop(&mut self) {
        lock(&self.device).take();
    }
}

impl<T> fmt::Debug for Prefetch<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prefetch").finish_non_exhaustive()
    }
}

/// The thread's ends of a [`Prefetch`].
struct Worker<T> {
    device: SharedDevice,
    requests: Receiver<Status>,
    batches: Sender<thread::Result<Result<T>>>,
}

impl<T> Worker<T> {
    fn run<B>(
        self,
        mut source: impl Iterator<Item = B>,
        mut upload: impl FnMut(B, &Device) -> Result<T>,
    ) {
        let work = || {
            for earlier_work in &self.requests {
                let Some(batch) = source.next() else { return };
                // A lost device is for the upload to report.
                let _ = block_on(earlier_work.wait());
                let device = lock(&self.device);
                let Some(device) = &*device else { return };
                let batch = upload(batch, device);
                device.runtime().flush();
                let _ = self.batches.send(Ok(batch));
            }
        };
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(work)) {
            let _ = self.batches.send(Err(payload));
        }
    }
}

fn builder() -> thread::Builder {
    thread::Builder::new().name("lanework-prefetch".into())
}

fn lock(device: &SharedDevice) -> MutexGuard<'_, Option<Device>> {
    device.lock().unwrap_or_else(PoisonError::into_inner)
}
