//! The device `cpu` with its real compilers, and its threads.

use std::time::Duration;
use std::{process, thread};

use lanework::prelude::*;
use lanework::{CpuOptions, Error};
use tempfile::TempDir;

use crate::child::{self, BEST_TIER, child, printed, wish};

/// Has scratch, a loop, a maths function and a subgroup operation, which each tier lowers in its own way.
#[kernel(group = 64)]
fn stir(at: Item, x: &mut [f32], rounds: u32) {
    let part = shared!([f32; 64]);
    let mut value = at.index() as f32;
    for _ in 0..rounds {
        part[at.local()] = value.sin();
        at.barrier();
        value = part[63 - at.local()] * 3.0 + at.subgroup_sum(value) * 0.01;
        at.barrier();
    }
    x[at] = value;
}

/// Launches `stir`, and gives the tier and the bits.
fn stirred(device: &Device, groups: usize) -> (String, Vec<u32>) {
    let mut x = device.zeros::<f32>(64 * groups).unwrap();
    let launch = || stir(&mut x, 20).launch_over_output().unwrap();
    let ((), profile) = device.profile(launch).unwrap();
    let bits = x.to_vec().unwrap().into_iter().map(f32::to_bits);
    (profile.launches()[0].tier.clone(), bits.collect())
}

#[test]
fn the_bits_stay_the_same_while_the_best_tier_takes_over() {
    let device = CpuOptions::new().no_cache().open().unwrap();
    assert_eq!(stirred(&device, 1).0, "stopgap");
    let (mut tier, first) = stirred(&device, 500);
    while tier != BEST_TIER {
        let bits;
        (tier, bits) = stirred(&device, 500);
        assert!(bits == first, "on {tier}");
    }
    assert!(stirred(&device, 500).1 == first);
    let interpreter = lanework::device_named("interpreter").unwrap();
    assert_eq!(stirred(&interpreter, 2).1, first[..128]);
}

/// The test below runs this one again.
#[test]
fn a_program_that_ends_soon() {
    assert!(!stirred(&child::device(), 2000).1.contains(&0));
    thread::sleep(Duration::from_millis(wish("PAUSE", 0).into()));
    if wish("FROM_THREAD", 0) == 1 {
        thread::spawn(|| process::exit(0)).join().unwrap();
    }
}

#[test]
fn a_process_may_end_at_any_point_of_an_upgrade() {
    for step in 0..16 {
        let home = TempDir::new().unwrap();
        let mut command = child("tiers::a_program_that_ends_soon", "cpu", home.path());
        command.env("PAUSE", (step * step).to_string());
        command.env("FROM_THREAD", (step % 2).to_string());
        command.env("LANEWORK_CACHE", if step % 4 < 2 { "off" } else { "" });
        printed(&mut command);
    }
}

#[test]
fn options_set_the_threads_and_refuse_what_means_nothing() {
    let options = CpuOptions::new().no_cache();
    let [one, five] = [1, 5].map(|count| options.clone().threads(count).open().unwrap());
    assert!(five.info().description.ends_with(", 5 threads"));
    assert!(stirred(&one, 100).1 == stirred(&five, 100).1);
    for count in [0, 1025] {
        let opened = options.clone().threads(count).open();
        assert!(matches!(opened, Err(Error::Setting { .. })));
    }
    for name in ["", "gpu", "check", "abacus"] {
        let opened = options.open_named(name);
        assert!(matches!(opened, Err(Error::UnknownDevice { .. })), "{name}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_threads_follow_the_affinity() {
    use std::os::unix::process::CommandExt;

    let home = TempDir::new().unwrap();
    let mut command = child("process::the_process_has_one_device", "cpu", home.path());
    // SAFETY: a set of zeros is empty, and the closure makes only system calls.
    unsafe {
        command.pre_exec(|| {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
            match libc::sched_setaffinity(0, size_of_val(&set), &set) {
                0 => Ok(()),
                _ => Err(std::io::Error::last_os_error()),
            }
        })
    };
    crate::assert_has(&printed(&mut command), ", 1 thread\n");
}
