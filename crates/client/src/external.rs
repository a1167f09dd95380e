//! Work on buffers that is done outside Lanework, in the order of their runtime's queue.

use lanework_ir::Access;

use crate::allocation::Locks;
use crate::runtime::Status;
use crate::{Error, RawBuffer, Result};

/// Checks buffers as a launch would, waits for the launches that they come from, and then calls `work`. If that fails or
/// panics, the written buffers are spoiled.
///
/// No lock is held meanwhile, so `work` may use the device. It must therefore reach the memory only through the queue.
pub fn work_on<T>(
    read: &[&RawBuffer],
    written: &[&RawBuffer],
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    validate(read, written)?;
    // Foreign code checks no index, and may hand results to the host, so it never sees what a failed launch has left.
    read.iter().chain(written).try_for_each(|b| b.wait())?;
    let mut ending = Ending {
        read,
        written,
        failure: Some(Error::operation(
            "work outside Lanework",
            "it panicked",
            "write the whole buffer again",
        )),
    };
    let result = work();
    ending.failure = result.as_ref().err().cloned();
    result
}

fn validate(read: &[&RawBuffer], written: &[&RawBuffer]) -> Result<()> {
    let all = || written.iter().chain(read).enumerate();
    let name = |at: usize| match at.checked_sub(written.len()) {
        Some(at) => format!("input {at}"),
        None => format!("output {at}"),
    };
    let device = all().next().map(|(_, first)| first.device());
    for (at, buffer) in all() {
        device.map_or(Ok(()), |device| device.check_owns(buffer, || name(at)))?;
        if !buffer.is_contiguous() {
            return Err(Error::NotContiguous {
                what: name(at),
                shape: buffer.shape().into(),
                strides: buffer.strides().into(),
            });
        }
        let mut earlier = written.iter().take(at);
        if let Some(output) = earlier.position(|output| output.aliases(buffer)) {
            return Err(Error::Aliased {
                written: name(output),
                other: name(at),
            });
        }
    }
    Ok(())
}

/// Notes in the written buffers how the work ended.
struct Ending<'a> {
    read: &'a [&'a RawBuffer],
    written: &'a [&'a RawBuffer],
    failure: Option<Error>,
}

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        let read = self.read.iter().map(|b| (&*b.allocation, Access::Read));
        let written = self.written.iter().map(|b| (&*b.allocation, Access::Write));
        let mut locks = Locks::take(read.chain(written));
        // Other threads may have launched on views of the buffers meanwhile.
        let mut history = locks.history();
        if let Some(failure) = self.failure.take() {
            history.push(&Status::failed(failure));
        }
        locks.set_written(&history);
    }
}
