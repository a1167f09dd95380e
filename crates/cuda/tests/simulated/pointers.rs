//! Lending buffers to a library, which here copies on the stream.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use lanework_client::{Buffer, Device, Error, Result, Zeros};
use lanework_cuda::{Queue, with_pointers};

use crate::simulation::{current_context, function, set};
use crate::{add, fails, open};

crate::tests![
    call_is_ordered_with_launches,
    memory_outlasts_the_call,
    call_may_use_the_device,
    spoiled_buffer_gives_its_error,
    failed_call_spoils_its_outputs,
    unfit_buffers_are_refused,
];

fn queue_copy(queue: &Queue, to: *mut c_void, from: *const c_void, bytes: usize) {
    type Copy = extern "C" fn(*mut c_void, *const c_void, usize, *mut c_void) -> c_int;
    assert_eq!(current_context(), queue.context().addr());
    // SAFETY: this is the function's type, and the simulation checks the rest.
    let copy = unsafe { function::<Copy>("cuMemcpyDtoDAsync_v2") };
    assert_eq!(copy(to, from, bytes, queue.stream()), 0);
}

/// Gives the GPU's ordinal.
fn copy(to: &mut Buffer<u32>, from: &Buffer<u32>) -> Result<usize> {
    with_pointers([from.raw()], [to.raw_mut()], |queue, [source], [target]| {
        queue_copy(queue, target, source, from.len() * 4);
        Ok(queue.ordinal())
    })
}

fn call_is_ordered_with_launches() -> Result<()> {
    let device = open()?;
    let (mut x, mut y) = (device.upload(&[1, 2, 3, 4])?, device.zeros::<u32>(4)?);
    add(&mut x, 10).launch(4)?;
    assert_eq!(copy(&mut y.slice(0, 1..3)?, &x.slice(0, 2..)?)?, 2);
    add(&mut y, 100).launch(4)?;
    assert_eq!(y.to_vec()?, [100, 113, 114, 100]);
    assert_eq!(current_context(), 0);
    Ok(())
}

fn memory_outlasts_the_call() -> Result<()> {
    set("free MiB", 64);
    let device = open()?;
    let (x, mut y) = (device.filled(10 << 20, 7u32)?, device.zeros::<u32>(2)?);
    with_pointers([x.raw()], [y.raw_mut()], |queue, [from], [to]| {
        // The runtime has nothing in flight when the copy is queued.
        device.sync()?;
        queue_copy(queue, to, from, 8);
        Ok(())
    })?;
    drop(x);
    // This needs the memory of `x` to be freed.
    device.filled(14 << 20, 9u32)?;
    assert_eq!(y.to_vec()?, [7, 7]);
    Ok(())
}

fn call_may_use_the_device() -> Result<()> {
    let device = open()?;
    let mut x = device.upload(&[1u32, 2])?;
    let (view, empty) = (x.slice(0, ..)?, device.zeros::<u32>(0)?);
    let seen = with_pointers([empty.raw()], [x.raw_mut()], |queue, _, [x]| {
        let mut scratch = device.upload(&[5, 6])?;
        add(&mut scratch, 1).launch(2)?;
        with_pointers([scratch.raw()], [], |_, [scratch], []| {
            queue_copy(queue, x, scratch, 8);
            Ok(())
        })?;
        Ok(view.to_vec()?)
    })?;
    assert_eq!(seen, [6, 7]);
    Ok(())
}

fn spoiled_buffer_gives_its_error() -> Result<()> {
    let device = open()?;
    let (mut x, mut y) = (device.upload(&[1, 2])?, device.upload(&[3, 4])?);
    add(&mut x, 1).launch(3)?;
    assert!(matches!(copy(&mut y, &x), Err(Error::Fault(_))));
    assert!(matches!(copy(&mut x, &y), Err(Error::Fault(_))));
    assert_eq!(y.to_vec()?, [3, 4]);
    Ok(())
}

fn failed_call_spoils_its_outputs() -> Result<()> {
    let device = open()?;
    let (x, mut y) = (device.upload(&[1, 2])?, device.upload(&[3, 4])?);
    let result = with_pointers([x.raw()], [y.raw_mut()], |_, _, _| Err("status 13".into()));
    fails::<()>(result, "status 13");
    fails(y.to_vec(), "status 13");
    y.fill(0)?;

    let panicked = catch_unwind(AssertUnwindSafe(|| {
        with_pointers::<(), _, _>([], [y.raw_mut()], |_, _, _| panic!("as it should"))
    }));
    assert!(panicked.is_err() && current_context() == 0);
    fails(y.to_vec(), "panicked");
    y.fill(0)?;
    copy(&mut y, &x)?;
    assert_eq!(y.to_vec()?, [1, 2]);
    Ok(())
}

fn unfit_buffers_are_refused() -> Result<()> {
    let device = open()?;
    let (x, mut y) = (device.upload(&[1, 2])?, device.upload(&[3, 4])?);
    let (view, elsewhere) = (y.slice(0, ..)?, open()?.upload(&[5, 6])?);
    let on_the_host = Device::new(lanework_check::runtime()?).upload(&[7, 8])?;
    fails(copy(&mut y, &x.reverse(0)?), "input 0 must be contiguous");
    fails(copy(&mut y, &view), "shares its allocation with input 0");
    fails(copy(&mut y, &elsewhere), "input 0 is on another device");
    fails(
        copy(&mut y, &on_the_host),
        "does not support CUDA's pointers",
    );
    assert_eq!(y.to_vec()?, [3, 4]);
    Ok(())
}
