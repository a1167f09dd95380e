//! What a launch allocates.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use lanework::array::tune::{Tunable, Tuner};
use lanework::prelude::*;
use lanework::{CpuOptions, Result};

use crate::child::COMPILING;

thread_local! {
    static COUNT: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        COUNT.set(COUNT.get() + 1);
        // SAFETY: the caller vouches for the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller vouches for the same.
        unsafe { System.dealloc(block, layout) }
    }
}

#[kernel(group = 64)]
fn saxpy(at: Item, y: &mut [f32], x: &[f32], #[comptime] a: f32) {
    y[at] += a * x[at];
}

#[kernel(group = [4, 16])]
fn mirror(at: Item<2>, a: &mut View<f32, 2>, rounds: u32) {
    let tile = shared!([[f32; 16]; 4]);
    let [row, column] = at.local();
    for _ in 0..rounds {
        tile[row][column] = a[at];
        at.barrier();
        a[at] = tile[row][15 - column];
        at.barrier();
    }
}

#[test]
fn a_launch_and_its_wait_allocate_nothing() -> Result<()> {
    for name in COMPILING {
        let device = CpuOptions::new().no_cache().threads(2).open_named(name)?;
        for rows in [4, 1024] {
            let (x, mut y) = (device.zeros(rows * 64)?, device.zeros(rows * 64)?);
            let mut a = device.zeros([rows, 64])?;
            saxpy(&mut y, &x, 2.0).prepare()?;
            mirror(&mut a, 3).prepare()?;
            // A thread gets its scratch with its first group, and a single group is surely this thread's.
            saxpy(&mut y, &x, 2.0).launch(1)?;
            mirror(&mut a, 3).launch([4, 16])?;
            let before = COUNT.get();
            for _ in 0..100 {
                saxpy(&mut y, &x, 2.0).launch_over_output()?;
                mirror(&mut a, 3).launch_over_output()?;
                device.sync()?;
            }
            assert_eq!(COUNT.get() - before, 0, "{rows} rows on {name}");
        }
    }
    Ok(())
}

#[test]
fn a_tuned_choice_is_found_without_allocating() -> Result<()> {
    let mut y = lanework::device_named("check")?.zeros::<f32>(64)?;
    let mut run = || Tunable::new("nothing", &[[4, 16], [8, 8]]).run(64, &mut y, |_, _| Ok(()));
    let tuner = Tuner::in_memory();
    tuner.tune(&mut run).0?;
    tuner.apply(&mut run)?;
    let before = COUNT.get();
    tuner.apply(run)?;
    assert_eq!((COUNT.get() - before, tuner.choices().len()), (0, 1));
    Ok(())
}
