//! A runtime whose memory is not addressable, and which can queue its work as a GPU does.
//!
//! It ignores a kernel's body. A launch sets each byte of the first output's allocation to one more than the byte of
//! the first input's, or of its own if there is no input. A kernel named `faults` faults, and `refused` is refused.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use lanework_client::runtime::{Dispatch, Sink, Status, Storage};
use lanework_client::{Arg, Buffer, Device, DeviceInfo, Error, Fault, RawLaunch, Result, Runtime};
use lanework_ir::{Access, Builder, CauseData, Layout, Location, Scalar, Verified, verify};

type Task = Box<dyn FnOnce() + Send>;

#[derive(Clone, Default)]
pub struct Mock(Arc<State>);

#[derive(Default)]
struct State {
    /// Takes the tasks that wait for a flush. Without it tasks run at once.
    executor: Option<mpsc::Sender<Task>>,
    waiting: Mutex<Vec<Task>>,
    /// The group and the extent of each launch.
    launches: Mutex<Vec<(Vec<u32>, Vec<u64>)>>,
    /// The extent of the last launch that was prepared.
    prepared: Mutex<Vec<u64>>,
}

impl Mock {
    pub fn queued() -> Self {
        let (executor, tasks) = mpsc::channel::<Task>();
        thread::spawn(move || tasks.into_iter().for_each(|task| task()));
        Self(Arc::new(State {
            executor: Some(executor),
            ..State::default()
        }))
    }

    pub fn device(&self) -> Device {
        Device::new(self.clone())
    }

    pub fn take_launches(&self) -> Vec<(Vec<u32>, Vec<u64>)> {
        std::mem::take(&mut self.0.launches.lock().unwrap())
    }

    pub fn prepared_extent(&self) -> Vec<u64> {
        self.0.prepared.lock().unwrap().clone()
    }

    pub fn lose_queue(&self) {
        self.0.waiting.lock().unwrap().clear();
    }

    fn submit(&self, task: impl FnOnce() -> Result<()> + Send + 'static) -> Status {
        if self.0.executor.is_none() {
            return task().map_or_else(Status::failed, |()| Status::done());
        }
        let (status, completer) = Status::queued();
        self.0
            .waiting
            .lock()
            .unwrap()
            .push(Box::new(move || completer.finish(task())));
        status
    }
}

/// A device that works at once, and one that queues.
pub fn devices() -> [Device; 2] {
    [Mock::default().device(), Mock::queued().device()]
}

// SAFETY: the mock touches only vectors of its own.
unsafe impl Runtime for Mock {
    fn info(&self) -> DeviceInfo {
        DeviceInfo::new("mock", "a mock")
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        Ok(Arc::new(Cells {
            mock: self.clone(),
            bytes: Arc::new(Mutex::new(vec![0; bytes])),
        }))
    }

    fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Status> {
        self.prepare(dispatch)?;
        self.0
            .launches
            .lock()
            .unwrap()
            .push((dispatch.group().into(), dispatch.extent().into()));
        let first = |written| {
            let arg = dispatch
                .args()
                .iter()
                .find(|arg| arg.buffer().is_some() && matches!(arg, Arg::Write(_)) == written);
            Some(bytes_of(&**arg?.buffer()?.storage()))
        };
        let (output, input, faults) = (
            first(true),
            first(false),
            dispatch.kernel().name() == "faults",
        );
        Ok(self.submit(move || {
            if let Some(output) = output {
                let old = input.as_ref().unwrap_or(&output).lock().unwrap().clone();
                // Gives a race, if the client allowed one, its chance.
                thread::yield_now();
                output
                    .lock()
                    .unwrap()
                    .iter_mut()
                    .zip(old)
                    .for_each(|(new, old)| *new = old.wrapping_add(1));
            }
            if faults { Err(fault()) } else { Ok(()) }
        }))
    }

    fn prepare(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        *self.0.prepared.lock().unwrap() = dispatch.extent().into();
        match dispatch.kernel().name() {
            "refused" => Err(Error::refused("refused", "it says so")),
            _ => Ok(()),
        }
    }

    fn flush(&self) {
        if let Some(executor) = &self.0.executor {
            self.0
                .waiting
                .lock()
                .unwrap()
                .drain(..)
                .for_each(|task| executor.send(task).unwrap());
        }
    }

    fn fence(&self) -> Status {
        self.submit(|| Ok(()))
    }
}

struct Cells {
    mock: Mock,
    bytes: Arc<Mutex<Vec<u8>>>,
}

fn bytes_of(storage: &dyn Storage) -> Arc<Mutex<Vec<u8>>> {
    (storage as &dyn Any)
        .downcast_ref::<Cells>()
        .unwrap()
        .bytes
        .clone()
}

impl Cells {
    fn submit(&self, task: impl FnOnce(&Mutex<Vec<u8>>) + Send + 'static) -> Status {
        let bytes = self.bytes.clone();
        self.mock.submit(move || {
            task(&bytes);
            Ok(())
        })
    }
}

// SAFETY: every access is checked.
unsafe impl Storage for Cells {
    unsafe fn read(&self, range: Range<usize>, sink: Sink) -> Status {
        self.submit(move |bytes| {
            // Nothing promises a sink any alignment.
            let shifted = [&[0], &bytes.lock().unwrap()[range]].concat();
            sink(&shifted[1..]);
        })
    }

    unsafe fn write(&self, offset: usize, data: &[u8]) -> Result<()> {
        let data = data.to_vec();
        let _ = self.submit(move |bytes| {
            bytes.lock().unwrap()[offset..][..data.len()].copy_from_slice(&data)
        });
        Ok(())
    }

    unsafe fn copy(&self, offset: usize, source: &dyn Storage, range: Range<usize>) -> Result<()> {
        let source = bytes_of(source);
        let _ = self.submit(move |bytes| {
            let data = source.lock().unwrap()[range].to_vec();
            bytes.lock().unwrap()[offset..][..data.len()].copy_from_slice(&data);
        });
        Ok(())
    }
}

pub fn fault() -> Error {
    Fault::new(
        "faults",
        Location::new("k.rs", 1, 2),
        &[0],
        CauseData::DivisionByZero,
        0,
        0,
    )
    .into()
}

/// A kernel with an empty body.
pub fn kernel(name: &str, rank: usize, declare: impl FnOnce(&mut Builder)) -> Verified {
    let mut builder = Builder::new(name, rank);
    declare(&mut builder);
    verify(builder.finish()).unwrap()
}

/// Launches a kernel with one output and some inputs.
pub fn run(name: &str, output: &mut Buffer<u8>, inputs: &[&Buffer<u8>]) -> Result<()> {
    let kernel = kernel(name, 1, |b| {
        b.buffer("output", Scalar::U8, 1, Layout::Strided, Access::Write);
        inputs
            .iter()
            .for_each(|_| _ = b.buffer("input", Scalar::U8, 1, Layout::Strided, Access::Read));
    });
    let inputs = inputs.iter().map(|input| Arg::Read(input.raw()));
    RawLaunch::new(
        &kernel,
        [Arg::Write(output.raw_mut())].into_iter().chain(inputs),
    )
    .launch(&[1])
}
