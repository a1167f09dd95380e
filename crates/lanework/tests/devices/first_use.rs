//! Threads that all open the device and compile their first kernels at once, which a process does only one time.

use std::process::Command;
use std::sync::Barrier;
use std::{env, thread};

use lanework::prelude::*;
use lanework::{Launch, Result};

use crate::assert_has;

#[kernel]
fn affine<const SHIFT: u32>(at: Item, x: &mut [u32]) {
    x[at] = 2 * x[at] + SHIFT;
}

/// The test below runs this one again.
#[test]
fn eight_threads_start_together() {
    type Kernel = for<'a> fn(&'a mut Buffer<u32>) -> Launch<'a>;
    let own: [Kernel; 8] = [
        |x| affine::<10>(x),
        |x| affine::<11>(x),
        |x| affine::<12>(x),
        |x| affine::<13>(x),
        |x| affine::<14>(x),
        |x| affine::<15>(x),
        |x| affine::<16>(x),
        |x| affine::<17>(x),
    ];
    let run = |kernel: Kernel| -> Result<Vec<u32>> {
        let mut x = lanework::device()?.upload(&[0, 1, 2])?;
        kernel(&mut x).launch(3)?;
        x.to_vec()
    };
    let start = &Barrier::new(own.len());
    thread::scope(|scope| {
        for (shift, kernel) in (10..).zip(own) {
            scope.spawn(move || {
                start.wait();
                let mut jobs = [(kernel, shift), (|x| affine::<1>(x), 1)];
                jobs.rotate_left(shift as usize % 2);
                for (kernel, shift) in jobs {
                    assert_eq!(run(kernel), Ok(vec![shift, 2 + shift, 4 + shift]));
                }
            });
        }
    });
}

#[test]
fn twenty_fresh_processes_on_each_device() {
    for (name, _) in lanework::devices().working() {
        for _ in 0..20 {
            let output = Command::new(env::current_exe().unwrap())
                .arg("eight_threads_start_together")
                .env("LANEWORK_DEVICE", name)
                .env("LANEWORK_CACHE", "off")
                .output()
                .unwrap();
            let printed = String::from_utf8_lossy(&output.stdout);
            assert!(output.status.success(), "{name}: {output:?}");
            assert_has(&printed, " 1 passed");
        }
    }
}
