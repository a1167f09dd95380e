//! The host, with a backend whose "machine code" calls a Rust closure.

use std::collections::HashSet;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::sync::{Arc, Barrier, Mutex};
use std::{ptr, slice, thread};

use lanework_client::{Arg, Device, Error, RawLaunch, Zeros};
use lanework_host::{Abi, Backend, Code, Dump, Effort, Entry, Host, Options};
use lanework_ir::{
    Access, Builder, CauseData, CompareOp, Kernel, Layout, Location, Op, Query, Scalar, Verified,
    verify,
};
use lanework_opt::{Lowered, Target};

/// Stands in for a kernel. Its address is the first argument of each launch.
type Script<'a> = &'a (dyn Fn(Call) -> Option<[u64; Abi::FAULT_WORDS]> + Sync);

static SCRIPT_WORD: AtomicUsize = AtomicUsize::new(0);

struct Call {
    args: *const u64,
    scratch: *mut u8,
    run: [u64; 4],
}

unsafe extern "C" fn entry(
    args: *const u64,
    scratch: *mut u8,
    run: *const u64,
    fault: *mut u64,
) -> u32 {
    // SAFETY: the pointers are as `Entry` says, and each test's script outlives its launch.
    unsafe {
        let script: Script<'_> =
            *ptr::with_exposed_provenance(*args.add(SCRIPT_WORD.load(SeqCst)) as usize);
        let report = script(Call {
            args,
            scratch,
            run: *run.cast(),
        });
        report
            .map(|words| fault.cast::<[u64; Abi::FAULT_WORDS]>().write(words))
            .is_some()
            .into()
    }
}

#[derive(Clone, Default)]
struct Mock {
    compiled: Arc<Mutex<Vec<(Kernel, Abi)>>>,
    /// Each live `Code` holds a clone.
    alive: Arc<()>,
}

struct MockCode(#[expect(dead_code, reason = "it is only counted")] Arc<()>);

impl Code for MockCode {
    fn entry(&self) -> Entry {
        entry
    }
}

// SAFETY: the scripts keep to their launch's memory.
unsafe impl Backend for Mock {
    fn name(&self) -> &'static str {
        "mock"
    }

    fn description(&self) -> String {
        "a mock".into()
    }

    fn target(&self) -> Target {
        Target::new(128, 16, |_| true)
    }

    fn fingerprint(&self) -> String {
        String::new()
    }

    fn compile(
        &self,
        lowered: &Lowered,
        abi: &Abi,
        _: Effort,
        _: Option<&Dump>,
    ) -> Result<Vec<u8>, String> {
        let kernel = lowered.kernel();
        if kernel.name() == "broken" {
            return Err("no such instruction".into());
        }
        SCRIPT_WORD.store(abi.param(kernel.params().next().unwrap().0), SeqCst);
        self.compiled
            .lock()
            .unwrap()
            .push((kernel.clone(), abi.clone()));
        Ok(Vec::new())
    }

    unsafe fn link(&self, _: &[u8]) -> Result<Box<dyn Code>, String> {
        Ok(Box::new(MockCode(self.alive.clone())))
    }
}

impl Mock {
    fn start() -> (Self, Device) {
        let mock = Self::default();
        let host = Host::new(Arc::new(mock.clone()), &Options::without_cache());
        (mock, Device::new(host.unwrap()))
    }

    fn compiles(&self) -> usize {
        self.compiled.lock().unwrap().len()
    }

    fn last(&self) -> (Kernel, Abi) {
        self.compiled.lock().unwrap().last().unwrap().clone()
    }
}

fn kernel(name: &str, rank: usize, fill: impl FnOnce(&mut Builder)) -> Verified {
    let mut builder = Builder::new(name, rank);
    builder.scalar("script", Scalar::U64);
    fill(&mut builder);
    verify(builder.finish()).unwrap()
}

fn address<'a>(script: &'a Script<'a>) -> Arg<'a> {
    Arg::Scalar(ptr::from_ref(script).expose_provenance().into())
}

/// A loop, which makes a launch of any size worth sharing out.
fn add_loop(b: &mut Builder) {
    b.while_loop(&[], |b, _| b.constant(false), |_, _| Default::default());
}

fn each_group_runs_once(device: &Device, kernel: &Verified, group: &[u32], range: &[usize]) {
    let counts: Vec<_> = range
        .iter()
        .zip(group)
        .map(|(items, &group)| items.div_ceil(group as usize))
        .collect();
    let times: Vec<_> = (0..counts.iter().product())
        .map(|_| AtomicU8::new(0))
        .collect();
    let script: Script<'_> = &|Call { run, .. }| {
        let (length, last) = (run[Abi::RUN_LENGTH] as usize, counts.len() - 1);
        assert!(length > 0 && run[last] as usize + length <= counts[last]);
        let first = counts
            .iter()
            .zip(run)
            .fold(0, |first, (count, index)| first * count + index as usize);
        times[first..][..length]
            .iter()
            .for_each(|times| _ = times.fetch_add(1, SeqCst));
        None
    };
    RawLaunch::new(kernel, [address(&script)])
        .on(device)
        .group(group)
        .launch(range)
        .unwrap();
    assert!(
        times.iter().all(|times| times.load(SeqCst) == 1),
        "{range:?} in groups of {group:?}"
    );
}

#[test]
fn runs_cover_the_range_and_stay_in_their_rows() {
    let (_, device) = Mock::start();
    let cases: [(&[u32], &[usize]); 6] = [
        (&[64], &[1]),
        (&[64], &[4_194_305]),
        (&[4, 16], &[1001, 999]),
        (&[1, 1], &[5000, 1]),
        (&[2, 3, 8], &[7, 50, 301]),
        (&[1, 1, 1], &[1, 1, 81_920]),
    ];
    for (group, range) in cases {
        each_group_runs_once(&device, &kernel("flat", range.len(), |_| {}), group, range);
        each_group_runs_once(
            &device,
            &kernel("looping", range.len(), add_loop),
            group,
            range,
        );
    }
}

#[test]
fn racing_threads_compile_once_and_all_finish() {
    let (mock, device) = Mock::start();
    let (kernel, start) = (kernel("k", 2, add_loop), Barrier::new(8));
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                start.wait();
                (1..50)
                    .for_each(|rows| each_group_runs_once(&device, &kernel, &[1, 8], &[rows, 100]));
            });
        }
    });
    assert_eq!(mock.compiles(), 1);
}

#[test]
fn a_tiny_launch_or_a_single_group_stays_on_the_callers_thread() {
    let (_, device) = Mock::start();
    let calls = Mutex::new(Vec::new());
    let script: Script<'_> = &|call| {
        calls
            .lock()
            .unwrap()
            .push((thread::current().id(), call.run[Abi::RUN_LENGTH]));
        None
    };
    let launch = |kernel| {
        RawLaunch::new(&kernel, [address(&script)])
            .on(&device)
            .group(&[64])
    };
    launch(kernel("flat", 1, |_| {}))
        .launch_groups(&[16])
        .unwrap();
    launch(kernel("looping", 1, add_loop))
        .launch_groups(&[1])
        .unwrap();
    let me = thread::current().id();
    assert_eq!(*calls.lock().unwrap(), [(me, 16), (me, 1)]);
}

#[test]
fn arguments_are_where_the_abi_says() {
    let (mock, device) = Mock::start();
    let mut handles = None;
    let kernel = kernel("k", 2, |b| {
        handles = Some((
            b.buffer("x", Scalar::U16, 2, Layout::Strided, Access::Read),
            b.scalar("by", Scalar::I8),
        ));
    });
    let (x, by) = handles.unwrap();
    let all = device
        .upload_shaped([2, 3], &[10u16, 11, 12, 13, 14, 15])
        .unwrap();
    let view = all.reverse(0).unwrap().permute([1, 0]).unwrap();
    let seen = Mutex::new(Vec::new());
    let script: Script<'_> = &|call| {
        let abi = mock.last().1;
        // SAFETY: `args` has this many words.
        let args = unsafe { slice::from_raw_parts(call.args, abi.words()) };
        let words = [
            abi.extent(0),
            abi.extent(1),
            abi.param(by),
            abi.dim(x, 0),
            abi.dim(x, 1),
            abi.stride(x, 0),
            abi.stride(x, 1),
        ];
        // SAFETY: the view is not empty.
        let first: u16 = unsafe { *ptr::with_exposed_provenance(args[abi.pointer(x)] as usize) };
        seen.lock()
            .unwrap()
            .push((words.map(|word| args[word] as i64), first));
        None
    };
    let args = [
        address(&script),
        Arg::Read(view.raw()),
        Arg::Scalar((-1i8).into()),
    ];
    RawLaunch::new(&kernel, args)
        .group(&[8, 8])
        .launch(&[5, 7])
        .unwrap();
    assert_eq!(*seen.lock().unwrap(), [([5, 7, 255, 3, 2, 1, -3], 13)]);
}

#[test]
fn each_group_shape_and_unit_stride_is_compiled_once() {
    let (mock, device) = Mock::start();
    let kernel = kernel("k", 1, |b| {
        _ = b.buffer("x", Scalar::F32, 1, Layout::Strided, Access::Read)
    });
    let all = device.zeros::<f32>(12).unwrap();
    let compiles = [(8, 1), (8, 1), (8, 2), (8, 3), (16, 1), (8, 1)].map(|(group, step)| {
        let view = all.step_by(0, step).unwrap();
        RawLaunch::new(&kernel, [Arg::Scalar(0u64.into()), Arg::Read(view.raw())])
            .group(&[group])
            .prepare()
            .unwrap();
        mock.compiles()
    });
    assert_eq!(compiles, [1, 1, 2, 2, 3, 3]);
}

#[test]
fn old_code_is_freed() {
    let (mock, device) = Mock::start();
    for _ in 0..1100 {
        RawLaunch::new(&kernel("k", 1, |_| {}), [Arg::Scalar(0u64.into())])
            .on(&device)
            .prepare()
            .unwrap();
    }
    assert_eq!(Arc::strong_count(&mock.alive), 2 + 1024);
    drop(device);
    assert_eq!(Arc::strong_count(&mock.alive), 1);
}

#[test]
fn each_thread_has_aligned_scratch_of_its_own() {
    let (mock, device) = Mock::start();
    for length in [3, 100_000, 20] {
        let kernel = kernel("k", 1, |b| {
            let out = b.buffer("out", Scalar::U64, 1, Layout::Contiguous, Access::Write);
            let part = b.shared("part", Scalar::U64, &[length]);
            let (me, zero) = (b.query(Query::Local, 0), b.constant(0u64));
            b.store(part, &[me], me);
            b.statement(Op::Barrier, &[]);
            let any = b.load(out, &[zero]);
            let value = b.load(part, &[any]);
            b.store(out, &[me], value);
            add_loop(b);
        });
        let in_use = Mutex::new(HashSet::new());
        let script: Script<'_> = &|Call { scratch, .. }| {
            assert!(scratch.addr() % 64 == 0 && in_use.lock().unwrap().insert(scratch.addr()));
            // SAFETY: scratch has this many bytes.
            unsafe { scratch.write_bytes(0xff, mock.last().1.scratch_bytes()) };
            in_use.lock().unwrap().remove(&scratch.addr());
            None
        };
        let mut out = device.zeros::<u64>(2).unwrap();
        RawLaunch::new(&kernel, [address(&script), Arg::Write(out.raw_mut())])
            .group(&[2])
            .launch_groups(&[50])
            .unwrap();
        assert!(mock.last().1.scratch_bytes() as u64 >= 8 * length);
        device.sync().unwrap();
    }
}

#[test]
fn a_fault_is_decoded_and_stops_the_launch() {
    let (mock, device) = Mock::start();
    let kernel = kernel("peek", 2, |b| {
        let span = b.intern(Location::new("peek.rs", 3, 9));
        b.set_span(span);
        let limit = b.scalar("limit", Scalar::U64);
        let (index, limit) = (b.query(Query::Global, 1), b.param(limit));
        let cause = b.cause(CauseData::OutOfBounds {
            name: "x".into(),
            axis: None,
            access: Access::Read,
        });
        b.statement(Op::CheckIndex(cause), &[index, limit]);
    });
    let script: Script<'_> = &|call| {
        let lowered = (call.run[..2] == [0, 0]).then(|| mock.last().0)?;
        let fault = lowered
            .walk(lowered.body())
            .find(|&inst| matches!(lowered[inst].op, Op::Fault(_)));
        let mut words = [99; Abi::FAULT_WORDS];
        words[..5].copy_from_slice(&[fault.unwrap().as_u32().into(), 70, 64, 0, 70]);
        Some(words)
    };
    let args = [address(&script), Arg::Scalar(64u64.into())];
    RawLaunch::new(&kernel, args)
        .on(&device)
        .group(&[1, 1])
        .launch(&[1 << 44, 1])
        .unwrap();
    assert_eq!(
        device.sync().unwrap_err().to_string(),
        "kernel `peek` read out of bounds at peek.rs:3:9\n  item [0, 70]: index 70, but `x` has 64 elements"
    );
}

#[test]
fn what_compilation_finds_is_returned_by_the_launch() {
    let (_, device) = Mock::start();
    let divergent = kernel("divergent", 1, |b| {
        let (me, zero) = (b.query(Query::Local, 0), b.constant(0u64));
        let is_first = b.compare(CompareOp::Eq, me, zero);
        b.when(is_first, |b| b.statement(Op::Barrier, &[]));
    });
    let launch = |kernel| {
        RawLaunch::new(&kernel, [Arg::Scalar(0u64.into())])
            .on(&device)
            .launch(&[64])
    };
    assert!(matches!(launch(divergent), Err(Error::Refused { .. })));
    let broken = launch(kernel("broken", 1, |_| {}));
    assert!(
        matches!(broken, Err(Error::Compile { reason, .. }) if reason == "no such instruction")
    );
    device.sync().unwrap();
}
