//! What follows a fault, on a device that cannot stop an item where it stands.
//!
//! A device that gets these wrong mostly hangs.

use std::sync::mpsc;

use lanework_ir::{Access, CauseData};

use super::faults::{fault_of, out_of_bounds};
use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(fault_before_a_barrier),
    case!(fault_ends_an_endless_loop_that_holds_a_barrier),
    case!(fault_ends_a_loop_whose_barrier_is_conditional),
    case!(faulted_item_skips_an_endless_loop),
    case!(group_waits_for_what_the_faulted_item_should_have_written),
    case!(items_loop_on_what_the_faulted_item_should_have_written),
    case!(inner_loop_waits_for_what_the_last_round_should_have_written),
    case!(barrier_condition_comes_from_a_loop_that_the_faulted_item_left),
    case!(consequences_in_the_item_are_not_reported),
    case!(consequences_in_the_group_are_not_reported),
    case!(consequences_in_later_launches_are_not_reported),
    case!(faulted_item_writes_nothing_more),
    case!(each_kind_of_empty_buffer),
    case!(one_fault_among_many_launches),
];

/// Asserts that a buffer reads as the fault of an item that read just past the end of `x`.
#[track_caller]
fn read_past_the_end<T: Element>(out: &Buffer<T>, item: usize, length: usize) {
    let fault = fault_of(out);
    assert_eq!(fault.item(), [item as u64], "{fault}");
    out_of_bounds(&fault, "x", Access::Read, length, length);
}

/// Launches two groups of 24 with an `x` of four ones, once for each of some items that are to fault.
fn with_each_victim(
    device: &Device,
    launch: impl Fn(&mut Buffer<u32>, &Buffer<u32>, usize) -> Result<()>,
) -> Result<()> {
    let x = device.filled(4, 1)?;
    for victim in [0, 13, 47] {
        let mut out = device.zeros::<u32>(48)?;
        launch(&mut out, &x, victim)?;
        read_past_the_end(&out, victim, 4);
    }
    Ok(())
}

/// An index into four elements that is out of bounds if a condition holds.
#[device]
fn beyond_if(condition: bool) -> usize {
    3 + condition as usize
}

fn fault_before_a_barrier(device: &Device) -> Result<()> {
    #[kernel(group = 24)]
    fn mirror(at: Item, out: &mut [u32], x: &[u32], victim: usize) {
        let slots = shared!([u32; 24]);
        slots[at.local()] = x[beyond_if(at.index() == victim)];
        at.barrier();
        out[at] = slots[23 - at.local()];
    }
    with_each_victim(device, |out, x, victim| mirror(out, x, victim).launch(48))
}

fn fault_ends_an_endless_loop_that_holds_a_barrier(device: &Device) -> Result<()> {
    #[kernel(group = 24)]
    fn spin(at: Item, out: &mut [u32], x: &[u32], victim: usize) {
        let mut round = 0u32;
        while at.group() == victim / 24 {
            at.barrier();
            out[at] += x[beyond_if(at.index() == victim && round == 5)];
            round += 1;
        }
    }
    with_each_victim(device, |out, x, victim| spin(out, x, victim).launch(48))
}

fn fault_ends_a_loop_whose_barrier_is_conditional(device: &Device) -> Result<()> {
    #[kernel(group = 24)]
    fn spin(at: Item, out: &mut [u32], x: &[u32], victim: usize) {
        let mut round = 0u32;
        while at.group() == victim / 24 {
            out[at] += x[beyond_if(at.index() == victim && round == 4)];
            if round.is_multiple_of(3) {
                for _ in 0..x.len() {
                    at.barrier();
                }
            }
            round += 1;
        }
    }
    with_each_victim(device, |out, x, victim| spin(out, x, victim).launch(48))
}

fn faulted_item_skips_an_endless_loop(device: &Device) -> Result<()> {
    #[kernel(group = 24)]
    fn count(at: Item, out: &mut [u32], x: &[u32], victim: usize) {
        let is_victim = at.index() == victim;
        let mut n = 2 * x[beyond_if(is_victim)] + is_victim as u32;
        // An odd number never gets to zero.
        while n != 0 {
            n = n.wrapping_mul(n).wrapping_mul(2) + (n & 1);
        }
        out[at] = n;
    }
    with_each_victim(device, |out, x, victim| count(out, x, victim).launch(48))
}

fn group_waits_for_what_the_faulted_item_should_have_written(device: &Device) -> Result<()> {
    #[kernel(group = 24)]
    #[allow(
        clippy::while_immutable_condition,
        reason = "other items write shared memory"
    )]
    fn wait(at: Item, out: &mut [u32], x: &[u32], victim: usize) {
        let done = shared!([u32; 1]);
        if at.local() == victim % 24 {
            done[0] = x[beyond_if(at.index() == victim)];
        }
        at.barrier();
        while done[0] == 0 {
            at.barrier();
        }
        out[at] = 1;
    }
    with_each_victim(device, |out, x, victim| wait(out, x, victim).launch(48))
}

fn items_loop_on_what_the_faulted_item_should_have_written(device: &Device) -> Result<()> {
    #[kernel(group = 24)]
    fn stride(at: Item, out: &mut [u32], x: &[u32], victim: usize) {
        let step = shared!([u32; 1]);
        if at.local() == victim % 24 {
            step[0] = x[beyond_if(at.index() == victim)];
        }
        at.barrier();
        let (mut n, mut hash) = (at.local() as u32, 1u32);
        while n < 30 {
            n += step[0];
            hash = hash.wrapping_mul(3) ^ n;
        }
        out[at] = hash;
    }
    with_each_victim(device, |out, x, victim| stride(out, x, victim).launch(48))
}

/// The loop that would not end stands before the statement that faults.
fn inner_loop_waits_for_what_the_last_round_should_have_written(device: &Device) -> Result<()> {
    #[kernel(group = 24)]
    #[allow(
        clippy::while_immutable_condition,
        reason = "other items write shared memory"
    )]
    fn relay(at: Item, out: &mut [u32], x: &[u32], victim: usize) {
        let finished = shared!([u32; 1]);
        for round in 0..x.len() as u32 {
            while finished[0] != round {
                at.barrier();
            }
            at.barrier();
            if at.local() == victim % 24 {
                finished[0] += x[beyond_if(at.index() == victim && round == 1)];
            }
            at.barrier();
        }
        out[at] = 1;
    }
    with_each_victim(device, |out, x, victim| relay(out, x, victim).launch(48))
}

fn barrier_condition_comes_from_a_loop_that_the_faulted_item_left(device: &Device) -> Result<()> {
    #[kernel(group = 24)]
    fn rounds(at: Item, out: &mut [u32], x: &[u32], victim: usize) {
        let own = x[beyond_if(at.index() == victim)];
        let mut total = 0;
        for n in 0..x.len() {
            total += x[n];
        }
        if total == 4 {
            at.barrier();
        }
        for _ in 0..total {
            at.barrier();
        }
        out[at] = own;
    }
    with_each_victim(device, |out, x, victim| rounds(out, x, victim).launch(48))
}

fn consequences_in_the_item_are_not_reported(device: &Device) -> Result<()> {
    #[kernel(group = 24)]
    fn chain(at: Item, out: &mut [u32], x: &[u32], victim: usize) {
        let is_spared = (at.index() != victim) as u32;
        let one = x[beyond_if(is_spared == 0)] * is_spared;
        for _ in 0..x.len() {
            out[at] += 10 / one + x[one.wrapping_sub(1) as usize];
        }
        assert!(one == 1);
    }
    with_each_victim(device, |out, x, victim| chain(out, x, victim).launch(48))
}

fn consequences_in_the_group_are_not_reported(device: &Device) -> Result<()> {
    #[kernel(group = 24)]
    fn divide(at: Item, out: &mut [u32], x: &[u32], victim: usize) {
        let divisor = shared!([u32; 1]);
        if at.local() == victim % 24 {
            divisor[0] = x[beyond_if(at.index() == victim)];
        }
        at.barrier();
        out[at] = 10 / divisor[0];
    }
    with_each_victim(device, |out, x, victim| divide(out, x, victim).launch(48))
}

#[kernel]
fn copy(at: Item, out: &mut [u32], x: &[u32]) {
    out[at] = x[at];
}

fn consequences_in_later_launches_are_not_reported(device: &Device) -> Result<()> {
    #[kernel]
    fn invert(at: Item, out: &mut [u32], divisors: &[u32]) {
        out[at] = 10 / divisors[at];
    }
    let (mut divisors, mut out) = (device.zeros::<u32>(30)?, device.zeros::<u32>(30)?);
    copy(&mut divisors, &device.filled(29, 1)?).launch(30)?;
    invert(&mut out, &divisors).launch(30)?;
    read_past_the_end(&out, 29, 29);
    Ok(())
}

/// The bytes in the allocation of a buffer that reads as an error.
fn remains<T: Element>(buffer: &Buffer<T>) -> Result<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    let sink = move |bytes: &[u8]| drop(sender.send(bytes.to_vec()));
    let range = 0..buffer.len() * T::SCALAR.bytes();
    // SAFETY: the allocation holds the buffer's elements, and nothing else uses the device during a test.
    let _status = unsafe { buffer.raw().storage().read(range, Box::new(sink)) };
    buffer.device().sync()?;
    Ok(receiver.recv().expect("the storage can be read"))
}

fn faulted_item_writes_nothing_more(device: &Device) -> Result<()> {
    #[kernel(group = 24)]
    fn scribble(
        at: Item,
        out: &mut [u32],
        bytes: &mut [u8],
        counts: &mut [Atomic<u32>],
        x: &[u32],
    ) {
        ballast(at.index(), at.extent());
        let slots = shared!([u32; 24]);
        out[at] = x[beyond_if(at.index() == 13)] | 0x100;
        slots[at.local()] = 1;
        counts[at].fetch_add(1);
        at.barrier();
        bytes[at] = 1;
        if at.index() == 14 {
            counts[13].fetch_add(slots[13]);
        }
    }
    let (mut out, mut counts) = (device.zeros::<u32>(48)?, device.zeros::<u32>(48)?);
    let mut bytes = device.zeros::<u8>(48)?;
    scribble(&mut out, &mut bytes, &mut counts, &device.filled(4, 1)?).launch(48)?;
    read_past_the_end(&out, 13, 4);
    same("its word", &remains(&out)?[52..56], [0; 4]);
    same("its counter", &remains(&counts)?[52..56], [0; 4]);
    same("its byte", &remains(&bytes)?[13..14], [0]);
    Ok(())
}

fn each_kind_of_empty_buffer(device: &Device) -> Result<()> {
    #[kernel]
    fn touch(
        _at: Item,
        out: &mut [u32],
        x: &[u8],
        plane: &View<u32, 2>,
        cells: &mut [Atomic<u32>],
        form: u32,
    ) {
        out[0] = match form {
            0 => x[0] as u32,
            1 => plane[[2, 0]],
            _ => cells[0].fetch_add(1),
        };
    }
    let (bytes, words) = (device.zeros::<u8>(7)?, device.zeros::<u32>([3, 5])?);
    // Buffers of their own, and views of nothing at the very end of an allocation.
    let inputs = [
        (device.zeros::<u8>(0)?, device.zeros::<u32>([3, 0])?),
        (bytes.slice(0, 7..)?, words.slice(1, 5..)?),
    ];
    for (x, plane) in &inputs {
        let names = [
            ("x", Access::Read),
            ("plane", Access::Read),
            ("cells", Access::Write),
        ];
        for (form, (name, access)) in (0..).zip(names) {
            let (mut out, mut cells) = (device.zeros::<u32>(1)?, device.zeros::<u32>(0)?);
            touch(&mut out, x, plane, &mut cells, form).launch(1)?;
            out_of_bounds(&fault_of(&out), name, access, 0, 0);
        }
    }
    Ok(())
}

/// Nothing is read until all are queued, so a device may run them in one batch.
fn one_fault_among_many_launches(device: &Device) -> Result<()> {
    #[kernel]
    fn number(at: Item, out: &mut [u32], launch: u32, victim: u32) {
        assert!(launch != victim || at.index() != 3, "the victim");
        out[at] = launch;
    }
    for victim in [0, 170, 299, 300] {
        let mut outputs = Vec::new();
        for launch in 0..300 {
            let mut out = device.zeros::<u32>(5)?;
            number(&mut out, launch, victim).launch(5)?;
            outputs.push(out);
        }
        let synced = device.sync();
        assert_eq!(synced.is_err(), victim < 300, "{synced:?}");
        for (launch, out) in (0..).zip(&outputs) {
            if launch == victim {
                let fault = fault_of(out);
                assert_eq!(fault.item(), [3], "{fault}");
                assert_eq!(fault.cause(), &CauseData::Assertion("the victim".into()));
            } else {
                same(format_args!("launch {launch}"), &out.to_vec()?, [launch; 5]);
            }
        }
    }
    Ok(())
}
