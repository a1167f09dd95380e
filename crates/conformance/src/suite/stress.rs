//! Long runs, which must give right answers in flat memory. The suite holds a short form of each, and
//! `cargo xtask stress` runs the long one while it watches the memory.

use std::sync::Barrier;

use crate::harness::*;

/// A run that goes on for many rounds, in [`Stress::STAGES`] equal stages.
#[derive(Clone, Copy, Debug)]
pub struct Stress {
    /// What a round is, in the plural.
    pub name: &'static str,
    /// The number of rounds in the long form.
    pub rounds: u32,
    run: fn(&Device, &mut Stages<'_>) -> Result<()>,
}

impl Stress {
    /// The number of stages in a run.
    pub const STAGES: u32 = 10;

    /// Every kind of run.
    pub const ALL: [Self; 4] = [THREADS, DROPS, FAULTS, UNREAD_FAULTS];

    /// Runs at least so many rounds, and calls `after_stage` after each stage.
    ///
    /// # Panics
    ///
    /// At a wrong answer.
    pub fn run(&self, device: &Device, rounds: u32, mut after_stage: impl FnMut()) -> Result<()> {
        let mut stages = Stages {
            length: rounds.div_ceil(Self::STAGES),
            after_stage: &mut after_stage,
        };
        (self.run)(device, &mut stages)
    }
}

const THREADS: Stress = Stress {
    name: "rounds on each of 16 threads",
    rounds: 1000,
    run: threads,
};

const DROPS: Stress = Stress {
    name: "launches with buffers dropped in flight",
    rounds: 100_000,
    run: drops,
};

const FAULTS: Stress = Stress {
    name: "faults in a row",
    rounds: 1000,
    run: faults,
};

const UNREAD_FAULTS: Stress = Stress {
    name: "faults that nobody reads",
    rounds: 10_000,
    run: unread_faults,
};

pub(super) const TESTS: &[Test] = &[
    Test::new(module_path!(), "threads", |device| {
        THREADS.run(device, 20, || ())
    })
    .large(),
    Test::new(module_path!(), "drops", |device| {
        DROPS.run(device, 1500, || ())
    })
    .large(),
    Test::new(module_path!(), "faults", |device| {
        FAULTS.run(device, 60, || ())
    })
    .large(),
    Test::new(module_path!(), "unread_faults", |device| {
        UNREAD_FAULTS.run(device, 600, || ())
    })
    .large(),
];

struct Stages<'a> {
    length: u32,
    after_stage: &'a mut dyn FnMut(),
}

impl Stages<'_> {
    /// Does each stage, which it gives the numbers of its rounds.
    fn each(&mut self, mut stage: impl FnMut(std::ops::Range<u32>) -> Result<()>) -> Result<()> {
        for first in (0..Stress::STAGES).map(|number| number * self.length) {
            stage(first..first + self.length)?;
            (self.after_stage)();
        }
        Ok(())
    }

    fn each_round(&mut self, mut round: impl FnMut(u32) -> Result<()>) -> Result<()> {
        self.each(|mut rounds| rounds.try_for_each(&mut round))
    }
}

#[device]
fn mixed(x: u32, y: u32) -> u32 {
    x.wrapping_mul(0x0100_0193).rotate_left(3) ^ y
}

#[kernel(group = 64)]
fn mix(at: Item, out: &mut [u32], x: &[u32], y: &[u32]) {
    out[at] = mixed(x[at], y[at.index() % y.len()]);
}

#[kernel(group = 64)]
fn mirror_and_count(at: Item, x: &mut [u32], counts: &mut [Atomic<u32>], who: u32) {
    let tile = shared!([u32; 64]);
    tile[at.local()] = x[at];
    at.barrier();
    x[at] = tile[63 - at.local()];
    counts[who as usize].fetch_add(1);
}

#[kernel(group = 64)]
fn stumble(at: Item, out: &mut [u32], x: &[u32], who: u32, by: u32) {
    let i = at.index();
    out[i] = x[if i as u32 == who { i + by as usize } else { i }];
}

/// All threads read one buffer and write another, besides their own. Their faults reach no other thread.
fn threads(device: &Device, stages: &mut Stages<'_>) -> Result<()> {
    const ITEMS: usize = 2048;
    let common = words(21, ITEMS);
    let (input, counts) = (device.upload(&common)?, device.zeros::<u32>(16)?);
    let round = |thread: u32, round: u32| {
        let key = round * 16 + thread;
        let mut out = device.unwritten::<u32>(ITEMS)?;
        mix(&mut out, &input, &device.upload(&[key])?).launch(ITEMS)?;
        mirror_and_count(&mut out, &mut counts.slice(0, ..)?, thread).launch(ITEMS)?;
        let want = (0..ITEMS).map(|i| mixed(common[i ^ 63], key));
        same(format_args!("thread {thread}"), &out.to_vec()?, want);
        if (round + thread).is_multiple_of(8) {
            let who = key % ITEMS as u32;
            stumble(&mut out, &input, who, ITEMS as u32).launch(ITEMS)?;
            blames(out.to_vec().map(drop), who, ITEMS as u32);
        }
        Ok(())
    };
    stages.each(|rounds| {
        let start = Barrier::new(16);
        on_threads(16, |thread| {
            start.wait();
            rounds.clone().try_for_each(|number| round(thread, number))
        })?;
        same("counts", &counts.to_vec()?, [rounds.end * ITEMS as u32; 16]);
        Ok(())
    })
}

/// A chain of launches that the host never waits for, so that every one of them counts in the last result.
fn drops(device: &Device, stages: &mut Stages<'_>) -> Result<()> {
    let mut want = words(22, 100);
    let mut state = device.upload(&want)?;
    stages.each_round(|round| {
        // The sizes vary, and near ones might share a pool's buffers.
        let keys: Vec<u32> = (round..=round + round % 7 * 40).collect();
        let mut next = device.unwritten::<u32>(100)?;
        mix(&mut next, &state, &device.upload(&keys)?).launch(100)?;
        state = next;
        for (x, &key) in want.iter_mut().zip(keys.iter().cycle()) {
            *x = mixed(*x, key);
        }
        Ok(())
    })?;
    same("the last state", &state.to_vec()?, want);
    Ok(())
}

/// Each fault has its own item and index, and is found by a read, by a read of what follows from it, or by `sync`.
fn faults(device: &Device, stages: &mut Stages<'_>) -> Result<()> {
    let x = words(23, 500);
    let (input, mut out) = (device.upload(&x)?, device.zeros::<u32>(500)?);
    stages.each_round(|round| {
        let (who, by) = (round * 37 % 500, 500 + round);
        out.fill(0)?;
        stumble(&mut out, &input, who, by).launch(500)?;
        let found = match round % 3 {
            0 => out.to_vec().map(drop),
            1 => device.sync(),
            _ => {
                let mut later = device.zeros::<u32>(500)?;
                mix(&mut later, &out, &input).launch(500)?;
                later.to_vec().map(drop)
            }
        };
        blames(found, who, by);
        Ok(())
    })?;
    out.fill(0)?;
    stumble(&mut out, &input, 7, 0).launch(500)?;
    same("a launch after the faults", &out.to_vec()?, x);
    device.sync()
}

fn unread_faults(device: &Device, stages: &mut Stages<'_>) -> Result<()> {
    let input = device.zeros::<u32>(64)?;
    stages.each_round(|round| stumble(&mut device.zeros(64)?, &input, 5, 64 + round).launch(64))?;
    blames(device.sync(), 5, 64);
    device.sync()
}

/// Asserts that an item of `stumble` has read so far past its own element.
#[track_caller]
fn blames(result: Result<()>, who: u32, by: u32) {
    let Err(Error::Fault(fault)) = result else {
        panic!("expected a fault in item {who}, but got {result:?}")
    };
    let want = (&[u64::from(who)][..], Some(u64::from(who + by)));
    assert_eq!((fault.item(), fault.index()), want, "{fault}");
}
