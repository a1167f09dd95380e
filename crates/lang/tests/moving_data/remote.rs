//! A runtime without `f64` whose memory is not addressable. It counts what it is asked, and interprets kernels.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use lanework_client::runtime::{Completer, Dispatch, Sink, Status, Storage};
use lanework_client::{Arg, Device, DeviceInfo, Error, RawBuffer, RawLaunch, Result, Runtime};
use lanework_ir::Scalar;

#[derive(Clone, Default)]
pub struct Remote(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    /// Reads, writes, copies and launches.
    pub calls: usize,
    pub bytes_read: usize,
    pub allocations: usize,
    pub most_allocations: usize,
    pub refuses_kernels: bool,
    /// If it is there, fences wait in it for the test to finish them.
    pub fences: Option<Vec<Completer>>,
}

impl Remote {
    pub fn new() -> (Self, Device) {
        let remote = Self::default();
        (remote.clone(), Device::new(remote))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// What some work gives, its calls, and the bytes that it reads.
    pub fn cost<T>(&self, work: impl FnOnce() -> Result<T>) -> (T, usize, usize) {
        self.state().calls = 0;
        self.state().bytes_read = 0;
        let value = work().unwrap();
        let state = self.state();
        (value, state.calls, state.bytes_read)
    }
}

// SAFETY: it touches only vectors of its own.
unsafe impl Runtime for Remote {
    fn info(&self) -> DeviceInfo {
        let mut info = DeviceInfo::new("remote", "far away");
        info.types.retain(|&scalar| scalar != Scalar::F64);
        info
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        let mut state = self.state();
        state.allocations += 1;
        state.most_allocations = state.most_allocations.max(state.allocations);
        Ok(Arc::new(Cells(self.clone(), Mutex::new(vec![0; bytes]))))
    }

    fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Status> {
        if self.state().refuses_kernels {
            return Err(Error::refused(dispatch.kernel().name(), "it is told to"));
        }
        self.state().calls += 1;
        let host = crate::host();
        let buffers = || dispatch.args().iter().filter_map(Arg::buffer);
        let copy = |buffer: &RawBuffer| {
            let bytes = bytes(&**buffer.storage());
            let count = bytes.len() / buffer.element().bytes();
            let mut whole = host.zeros_raw(buffer.element(), &[count])?;
            whole.write_bytes(&bytes)?;
            let view = whole.view(buffer.shape(), buffer.strides(), buffer.offset())?;
            Ok((whole, view))
        };
        let mut copies = buffers().map(copy).collect::<Result<Vec<_>>>()?;
        let range: Vec<_> = dispatch.extent().iter().map(|&n| n as usize).collect();
        let args = copies.iter_mut().map(|(_, view)| Arg::Write(view));
        RawLaunch::new(dispatch.kernel(), args).launch(&range)?;
        for (buffer, (whole, _)) in buffers().zip(copies) {
            match whole.to_bytes() {
                Ok(new) => *bytes(&**buffer.storage()) = new,
                Err(fault) => return Ok(Status::failed(fault)),
            }
        }
        Ok(Status::done())
    }

    fn fence(&self) -> Status {
        let (status, completer) = Status::queued();
        match &mut self.state().fences {
            Some(fences) => fences.push(completer),
            None => completer.finish(Ok(())),
        }
        status
    }
}

struct Cells(Remote, Mutex<Vec<u8>>);

fn bytes(storage: &dyn Storage) -> MutexGuard<'_, Vec<u8>> {
    let cells: &Cells = (storage as &dyn Any).downcast_ref().unwrap();
    cells.1.lock().unwrap()
}

// SAFETY: every access is checked.
unsafe impl Storage for Cells {
    unsafe fn read(&self, range: Range<usize>, sink: Sink) -> Status {
        self.0.state().calls += 1;
        self.0.state().bytes_read += range.len();
        sink(&bytes(self)[range]);
        Status::done()
    }

    unsafe fn write(&self, offset: usize, data: &[u8]) -> Result<()> {
        self.0.state().calls += 1;
        bytes(self)[offset..][..data.len()].copy_from_slice(data);
        Ok(())
    }

    unsafe fn copy(&self, offset: usize, source: &dyn Storage, range: Range<usize>) -> Result<()> {
        // SAFETY: every access is checked.
        unsafe { self.write(offset, &bytes(source)[range]) }
    }
}

impl Drop for Cells {
    fn drop(&mut self) {
        self.0.state().allocations -= 1;
    }
}
