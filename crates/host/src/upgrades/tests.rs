use lanework_ir::{Builder, verify};
use lanework_opt::{Lowered, Specialisation, Target};

use super::*;
use crate::compiler::{Source, Tier};
use crate::{Abi, Backend, Code, Dump, Effort};

struct Idle;

// SAFETY: it makes no code.
unsafe impl Backend for Idle {
    fn name(&self) -> &'static str {
        "idle"
    }

    fn description(&self) -> String {
        String::new()
    }

    fn target(&self) -> Target {
        Target::new(128, 16, |_| true)
    }

    fn fingerprint(&self) -> String {
        String::new()
    }

    fn compile(
        &self,
        _: &Lowered,
        _: &Abi,
        _: Effort,
        _: Option<&Dump>,
    ) -> Result<Vec<u8>, String> {
        Err("idle".into())
    }

    unsafe fn link(&self, _: &[u8]) -> Result<Box<dyn Code>, String> {
        Err("idle".into())
    }
}

/// A queue that only the test serves, and kernels that are named for their numbers.
fn unserved(favours: u32, kernels: usize) -> (Arc<Upgrades>, Vec<Arc<Routine>>) {
    let upgrades = Upgrades::new(Arc::new(Compiler {
        stopgap: Some(Tier::stopgap(Arc::new(Idle))),
        best: Tier::full(Arc::new(Idle)),
        disk: None,
        dump: None,
        recorder: Default::default(),
    }));
    upgrades.favours.store(favours, Relaxed);
    upgrades.queue().is_served = true;
    let routine = |number: usize| {
        let kernel = verify(Builder::new(number.to_string(), 1).finish()).unwrap();
        let source = Source::new(&kernel, Specialisation::new(vec![1], Vec::new()));
        Arc::new(Routine::new(source, &[1]))
    };
    (upgrades, (0..kernels).map(routine).collect())
}

fn drain(upgrades: &Upgrades) -> Vec<usize> {
    let number = |job: Job| job.routine.upgrade().unwrap().source.kernel.name().parse();
    let jobs = std::iter::from_fn(|| upgrades.next());
    let numbers = jobs.map(|job| number(job).unwrap()).collect();
    upgrades.queue().is_served = true;
    numbers
}

fn nanos(count: u64) -> Duration {
    Duration::from_nanos(count)
}

#[test]
fn of_a_flood_that_runs_once_only_the_favoured_are_upgraded() {
    let (upgrades, routines) = unserved(3, 200);
    for routine in &routines {
        upgrades.note(routine, nanos(1000));
    }
    let mut upgraded = drain(&upgrades);
    upgraded.sort_unstable();
    assert_eq!(upgraded, [0, 1, 2]);

    upgrades.note(&routines[150], nanos(PRICE / 2));
    assert_eq!(drain(&upgrades), []);
    for _ in 0..3 {
        upgrades.note(&routines[150], nanos(PRICE / 2));
    }
    assert_eq!(drain(&upgrades), [150]);
}

#[test]
fn a_favoured_kernel_waits_unless_it_is_hot() {
    let (upgrades, routines) = unserved(1, 1);
    let start = Instant::now();
    upgrades.note(&routines[0], nanos(1));
    assert!(upgrades.queue().jobs[0].due >= start + PAUSE);
    upgrades.note(&routines[0], nanos(FAVOURED_PRICE));
    let queue = upgrades.queue();
    assert!(queue.jobs.len() == 1 && queue.jobs[0].due <= Instant::now());
}

#[test]
fn the_hottest_go_first_and_the_coldest_must_ask_again() {
    let (upgrades, routines) = unserved(0, MAX_WAITING + 2);
    for (number, routine) in (0..).zip(&routines) {
        upgrades.note(routine, nanos(PRICE + number));
    }
    assert!(drain(&upgrades).into_iter().eq((2..MAX_WAITING + 2).rev()));
    upgrades.note(&routines[0], nanos(1));
    upgrades.note(&routines[1], nanos(PRICE));
    assert_eq!(drain(&upgrades), [1]);
}
