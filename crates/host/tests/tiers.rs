//! Tiers and the disk cache, with two backends whose "machine code" calls a Rust closure.

use std::fmt::Debug;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{ptr, thread};

use lanework_client::{Arg, Device, Error, RawLaunch};
use lanework_host::{Abi, Backend, CachePlace, Code, Dump, Effort, Entry, Host, Options};
use lanework_ir::{Builder, MAX_RANK, Scalar, Verified, verify};
use lanework_opt::{Lowered, Target};
use tempfile::TempDir;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

const QUICK: u8 = 1;
const BEST: u8 = 2;

/// Stands in for a kernel: it gets the tier, the first group and the number of groups. Its address is the only argument.
type Script<'a> = &'a (dyn Fn(u8, u64, u64) + Sync);

struct Linked<const TIER: u8>;

impl<const TIER: u8> Code for Linked<TIER> {
    fn entry(&self) -> Entry {
        unsafe extern "C" fn entry<const TIER: u8>(
            args: *const u64,
            _: *mut u8,
            run: *const u64,
            _: *mut u64,
        ) -> u32 {
            // SAFETY: the pointers are as `Entry` says, and each test's script outlives its launch.
            unsafe {
                let script: Script<'_> =
                    *ptr::with_exposed_provenance(*args.add(MAX_RANK) as usize);
                script(TIER, *run, *run.add(Abi::RUN_LENGTH));
            }
            0
        }
        entry::<TIER>
    }
}

/// A backend that does a `deed` for each compilation.
struct Mock {
    tier: u8,
    cpu: &'static str,
    deed: Box<dyn Fn() -> Result<(), String> + Send + Sync>,
    compiles: AtomicUsize,
}

// SAFETY: the scripts touch no memory of a launch.
unsafe impl Backend for Mock {
    fn name(&self) -> &'static str {
        if self.tier == QUICK { "quick" } else { "best" }
    }

    fn description(&self) -> String {
        "a mock".into()
    }

    fn target(&self) -> Target {
        Target::new(128, 16, |_| true)
    }

    fn fingerprint(&self) -> String {
        self.cpu.into()
    }

    fn compile(
        &self,
        _: &Lowered,
        _: &Abi,
        _: Effort,
        _: Option<&Dump>,
    ) -> Result<Vec<u8>, String> {
        self.compiles.fetch_add(1, SeqCst);
        (self.deed)().map(|()| vec![self.tier])
    }

    unsafe fn link(&self, object: &[u8]) -> Result<Box<dyn Code>, String> {
        assert_eq!(object, [self.tier]);
        Ok(match self.tier {
            QUICK => Box::new(Linked::<QUICK>),
            _ => Box::new(Linked::<BEST>),
        })
    }
}

impl Mock {
    fn new(tier: u8, deed: impl Fn() -> Result<(), String> + Send + Sync + 'static) -> Self {
        Self {
            tier,
            cpu: "one",
            deed: Box::new(deed),
            compiles: AtomicUsize::new(0),
        }
    }

    fn working(tier: u8) -> Self {
        Self::new(tier, || Ok(()))
    }

    fn failing(tier: u8) -> Self {
        Self::new(tier, move || Err(format!("tier {tier} is broken")))
    }
}

struct Rig {
    device: Device,
    backends: [Arc<Mock>; 2],
    kernel: Verified,
}

impl Rig {
    fn new(quick: Mock, best: Mock, cache: Option<&Path>) -> Self {
        let options = Options {
            threads: Some(2),
            cache: Some(cache.map_or(CachePlace::Nowhere, |at| CachePlace::Under(at.into()))),
            cache_bytes: Some(1 << 20),
        };
        let backends = [quick, best].map(Arc::new);
        let [quick, best] = backends.clone();
        let mut b = Builder::new("k", 1);
        b.scalar("script", Scalar::U64);
        b.while_loop(&[], |b, _| b.constant(false), |_, _| Default::default());
        Self {
            device: Device::new(Host::tiered(quick, best, &options).unwrap()),
            backends,
            kernel: verify(b.finish()).unwrap(),
        }
    }

    fn call<'a>(&self, script: &'a Script<'a>) -> RawLaunch<'a> {
        let address = Arg::Scalar(ptr::from_ref(script).expose_provenance().into());
        let launch = RawLaunch::new(&self.kernel, [address]);
        launch.on(&self.device).group(&[1])
    }

    /// Launches one group.
    fn tier(&self) -> Result<u8, Error> {
        let seen = AtomicU8::new(0);
        let script: Script<'_> = &|tier, _, _| seen.store(tier, SeqCst);
        self.call(&script).launch(&[1])?;
        Ok(seen.into_inner())
    }

    fn prepare(&self) -> Result<(), Error> {
        let script: Script<'_> = &|_, _, _| unreachable!("nothing runs");
        self.call(&script).prepare()
    }

    fn compiles(&self) -> [usize; 2] {
        (self.backends.each_ref()).map(|mock| mock.compiles.load(SeqCst))
    }
}

/// A backend whose compilation lasts until the sender is dropped.
fn held(tier: u8) -> (Mock, mpsc::Sender<()>) {
    let (sender, receiver) = mpsc::channel::<()>();
    let receiver = Mutex::new(receiver);
    let wait = move || {
        let _ = receiver.lock().unwrap().recv();
        Ok(())
    };
    (Mock::new(tier, wait), sender)
}

#[test]
fn launches_do_not_wait_for_the_best_code_and_get_it_unasked() {
    let (best, hold) = held(BEST);
    let rig = Rig::new(Mock::working(QUICK), best, None);
    assert_eq!(rig.tier(), Ok(QUICK));
    while rig.compiles() != [1, 1] {
        thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(rig.tier(), Ok(QUICK));
    drop(hold);
    rig.prepare().unwrap();
    assert_eq!((rig.tier(), rig.compiles()), (Ok(BEST), [1, 1]));
}

#[test]
fn the_best_code_takes_over_within_a_launch() {
    let rig = Rig::new(Mock::working(QUICK), Mock::working(BEST), None);
    let tiers: Vec<_> = (0..100_000).map(|_| AtomicU8::new(0)).collect();
    let script: Script<'_> = &|tier, first, count| {
        for group in first..first + count {
            assert_eq!(tiers[group as usize].swap(tier, SeqCst), 0);
            if tier == QUICK {
                thread::sleep(Duration::from_millis(1));
            }
        }
    };
    let launch = || rig.call(&script).launch(&[tiers.len()]).unwrap();
    let ((), profile) = rig.device.profile(launch).unwrap();
    let tiers: Vec<_> = tiers.iter().map(|tier| tier.load(SeqCst)).collect();
    assert!(!tiers.contains(&0) && tiers.contains(&QUICK) && tiers.contains(&BEST));
    assert_eq!(profile.launches()[0].tier, "best");
}

#[test]
fn a_prepared_kernel_needs_no_stopgap() {
    let rig = Rig::new(Mock::working(QUICK), Mock::working(BEST), None);
    rig.prepare().unwrap();
    assert_eq!((rig.tier(), rig.compiles()), (Ok(BEST), [0, 1]));
}

/// Sends on the fields of each warning.
struct Warnings(mpsc::Sender<String>);

impl Subscriber for Warnings {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        *metadata.level() == tracing::Level::WARN
    }

    fn event(&self, event: &Event<'_>) {
        let mut text = String::new();
        event.record(&mut |_: &tracing::field::Field, value: &dyn Debug| {
            text += &format!("{value:?} ");
        });
        self.0.send(text).unwrap();
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn a_failure_of_the_upper_tier_leaves_the_lower_and_one_warning() {
    // While there is only one subscriber, `tracing` lets any thread that has none switch a warning off for all.
    let _second = tracing::Dispatch::new(Warnings(mpsc::channel().0));
    let panicking = Mock::new(BEST, || panic!("a bug in a compiler"));
    for (best, reason) in [(Mock::failing(BEST), "is broken"), (panicking, "panicked")] {
        let rig = Rig::new(Mock::working(QUICK), best, None);
        let (sender, warnings) = mpsc::channel();
        tracing::subscriber::with_default(Warnings(sender), || {
            assert_eq!(rig.tier(), Ok(QUICK));
            let warning = warnings.recv().unwrap();
            assert!(warning.contains(reason), "{warning}");
            assert_eq!((rig.prepare(), rig.tier()), (Ok(()), Ok(QUICK)));
        });
        assert_eq!((rig.compiles(), warnings.try_iter().count()), ([1, 1], 0));
    }
}

#[test]
fn a_launch_fails_only_if_both_tiers_do() {
    let rig = Rig::new(Mock::failing(QUICK), Mock::working(BEST), None);
    assert_eq!(rig.tier(), Ok(BEST));
    let rig = Rig::new(Mock::failing(QUICK), Mock::failing(BEST), None);
    assert!(matches!(rig.tier(), Err(Error::Compile { .. })));
    assert!(matches!(rig.prepare(), Err(Error::Compile { .. })));
}

#[test]
fn the_disk_serves_each_tier_and_only_to_the_same_cpu() {
    let folder = TempDir::new().unwrap();
    let cache = Some(folder.path());
    for compiles in [1, 0] {
        let rig = Rig::new(Mock::working(QUICK), Mock::failing(BEST), cache);
        assert_eq!((rig.tier(), rig.compiles()[0]), (Ok(QUICK), compiles));
    }
    let rig = Rig::new(Mock::working(QUICK), Mock::working(BEST), cache);
    rig.prepare().unwrap();

    let rig = Rig::new(Mock::working(QUICK), Mock::working(BEST), cache);
    assert_eq!((rig.tier(), rig.prepare()), (Ok(BEST), Ok(())));
    assert_eq!(rig.compiles(), [0, 0]);

    let other = |tier| Mock {
        cpu: "another",
        ..Mock::working(tier)
    };
    let rig = Rig::new(other(QUICK), other(BEST), cache);
    assert_eq!((rig.tier(), rig.prepare()), (Ok(QUICK), Ok(())));
    assert_eq!(rig.compiles(), [1, 1]);
}
