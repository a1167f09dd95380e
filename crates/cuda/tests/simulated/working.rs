//! Transfers, launches, contexts and threads.

use std::ffi::c_int;
use std::fmt::Debug;
use std::time::Duration;
use std::{fs, thread};

use lanework_client::{Device, Element, Result, Zeros};
use lanework_cuda::adapters;
use lanework_lang::{Atomic, Item, kernel};

use crate::simulation::{current_context, folder, function, get, set, set_variable};
use crate::{add, open, passes};

crate::tests![
    fills_stay_within_their_ranges,
    commands_do_not_wait_for_the_gpu,
    threads_share_two_gpus,
    callers_context_stays_current,
    everything_is_given_back,
    launches_are_timed_by_events,
    binaries_are_kept_on_disk,
    atomic_sums_keep_subnormals,
    some_of_the_suite_passes,
];

fn fills_stay_within_their_ranges() -> Result<()> {
    fn check<T: Element + PartialEq + Debug>(device: &Device, old: T, new: T) -> Result<()> {
        for length in [0, 1, 2, 3, 8, 1000, 100_001] {
            let all = device.filled(length + 4, old)?;
            all.slice(0, 1..=length)?.fill(new)?;
            let expected = [vec![old], vec![new; length], vec![old; 3]].concat();
            assert!(all.to_vec()? == expected, "{length} of {new:?}");
        }
        Ok(())
    }
    let device = open()?;
    check(&device, 1u8, 0xfe)?;
    check(&device, 1u16, 0x1234)?;
    check(&device, 1u32, 0x1234_5678)?;
    check(&device, u64::MAX, 0x0123_4567_89ab_cdef)?;
    check(&device, 1.5f64, 0.0)
}

fn commands_do_not_wait_for_the_gpu() -> Result<()> {
    let device = open()?;
    set("hold", 1);
    let mut x = device.upload(&[1, 2, 3])?;
    add(&mut x, 10).launch(3)?;
    let mut y = device.zeros::<u32>(3)?;
    y.copy_from(&x)?;
    drop(x);
    let other = device.upload(&[7, 8, 9])?;
    set("hold", 0);
    assert_eq!([y.to_vec()?, other.to_vec()?], [[11, 12, 13], [7, 8, 9]]);
    Ok(())
}

fn threads_share_two_gpus() -> Result<()> {
    let open = |n: usize| adapters()?[n].open().map(Device::new);
    let devices = [open(0)?, open(1)?];
    let work = |n: u32| {
        let mut x = devices[n as usize % 2].filled(100, n)?;
        (0..50).try_for_each(|_| add(&mut x, n).launch(100))?;
        Ok(x)
    };
    let results: Vec<Result<_>> = thread::scope(|scope| {
        let threads: Vec<_> = (0..6).map(|n| scope.spawn(move || work(n))).collect();
        let threads = threads.into_iter();
        threads.map(|thread| thread.join().unwrap()).collect()
    });
    for (n, x) in (0..).zip(results) {
        assert_eq!(x?.to_vec()?, [51 * n; 100]);
    }
    Ok(())
}

fn callers_context_stays_current() -> Result<()> {
    adapters()?;
    let mut theirs = 0;
    // SAFETY: these are the functions' types.
    unsafe {
        function::<extern "C" fn(&mut usize, c_int) -> c_int>("cuDevicePrimaryCtxRetain")(
            &mut theirs,
            0,
        );
        function::<extern "C" fn(usize) -> c_int>("cuCtxPushCurrent_v2")(theirs);
    }
    let mut x = open()?.upload(&[1, 2])?;
    add(&mut x, 5).launch(2)?;
    assert_eq!(x.to_vec()?, [6, 7]);
    drop(x);
    assert!(theirs != 0 && current_context() == theirs);
    Ok(())
}

fn everything_is_given_back() -> Result<()> {
    let device = open()?;
    let mut x = device.upload(&[1, 2])?;
    device.profile(|| add(&mut x, 5).launch(2))?.0?;
    add(&mut x, 5).launch(2)?;
    assert!(get("objects") > 4);
    drop((device, x));
    assert_eq!((get("objects"), current_context()), (0, 0));
    Ok(())
}

fn launches_are_timed_by_events() -> Result<()> {
    let device = open()?;
    let mut x = device.upload(&[1, 2])?;
    let (launched, profile) =
        device.profile(|| (0..3).try_for_each(|_| add(&mut x, 1).launch(2)))?;
    launched?;
    let times = profile.launches().iter().map(|launch| launch.time);
    assert!(times.eq([Duration::from_micros(1500); 3]));
    Ok(())
}

fn binaries_are_kept_on_disk() -> Result<()> {
    let cache = folder().join("cache");
    set_variable("LANEWORK_CACHE", &cache);
    // Another GPU needs another binary.
    for (gpu, compilations) in [(0, 1), (0, 1), (1, 2), (1, 2)] {
        let mut x = Device::new(adapters()?[gpu].open()?).upload(&[1, 2])?;
        add(&mut x, 5).launch(2)?;
        assert_eq!(x.to_vec()?, [6, 7]);
        assert_eq!(get("nvrtcCompileProgram calls"), compilations);
    }
    assert!(fs::exists(cache).is_ok_and(|exists| exists));
    Ok(())
}

/// CUDA's own atomic addition flushes them.
fn atomic_sums_keep_subnormals() -> Result<()> {
    #[kernel]
    fn accumulate(at: Item, sums: &[Atomic<f32>], terms: &[f32]) {
        sums[at].fetch_add(terms[at]);
    }
    let (least, normal) = (f32::from_bits(1), f32::MIN_POSITIVE);
    let (sums, terms) = (
        [0.0, least, normal + least, least],
        [least, normal, -normal, 1.0],
    );
    let device = open()?;
    let mut buffer = device.upload(&sums)?;
    accumulate(&mut buffer, &device.upload(&terms)?).launch(4)?;
    assert_eq!(buffer.to_vec()?, [least, normal + least, least, 1.0]);
    Ok(())
}

fn some_of_the_suite_passes() -> Result<()> {
    let suite = lanework_conformance::tests();
    for name in [
        "limits::shared_array_of_96_kibibytes",
        "limits::more_scalars_than_fit_in_256_bytes",
        "limits::atomics_of_64_bits_only_in_shared_memory",
    ] {
        let test = suite.iter().find(|test| test.name() == name);
        passes(test.expect("the suite has it"));
    }
    Ok(())
}
