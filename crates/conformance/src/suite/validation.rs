//! What is refused with a typed error before anything runs.

use lanework_client::{Arg, RawLaunch};
use lanework_ir::{Builder, Scalar, verify};

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(wrong_arguments),
    case!(wrong_ranks),
    case!(wrong_device),
    case!(slice_with_gaps),
    case!(output_that_aliases),
    case!(wrong_groups),
    case!(partial_group_of_a_cooperating_kernel),
    case!(too_large),
    case!(largest_group_and_shared_memory)
        .large()
        .needs(&[Need::I64]),
    case!(wrong_transfers),
    case!(barrier_under_a_divergent_condition),
    case!(barrier_after_a_divergent_return),
    case!(barrier_in_a_divergent_loop),
    case!(barrier_under_a_condition_that_became_divergent),
];

macro_rules! refused {
    ($result:expr, $variant:ident) => {{
        let result = $result;
        assert!(
            matches!(result, Err(Error::$variant { .. })),
            "expected {}, but got {result:?}",
            stringify!($variant)
        );
    }};
}

#[kernel]
fn scale(at: Item, out: &mut [u32], x: &[u32], by: u32) {
    out[at] = x[at] * by;
}

#[kernel(group = 8)]
fn wait(at: Item, out: &mut [u32]) {
    at.barrier();
    if at.index() < out.len() {
        out[at] = 1;
    }
}

/// An output and an input for `scale`.
fn pair(device: &Device) -> Result<(Buffer<u32>, Buffer<u32>)> {
    Ok((device.filled(12, UNTOUCHED)?, device.filled(12, 1)?))
}

#[track_caller]
fn nothing_ran(out: &Buffer<u32>) -> Result<()> {
    same("the output", &out.to_vec()?, vec![UNTOUCHED; out.len()]);
    out.device().sync()
}

fn wrong_arguments(device: &Device) -> Result<()> {
    let (mut out, x) = pair(device)?;
    let kernel = scale(&mut out, &x, 2).kernel()?;
    let (floats, two) = (device.zeros::<f32>(12)?, || Arg::Scalar(2u32.into()));
    let mut launch = |rest: Vec<Arg<'_>>| {
        let mut args: Vec<Arg<'_>> = rest;
        args.insert(0, Arg::Write(out.raw_mut()));
        RawLaunch::new(&kernel, args).launch(&[12])
    };
    refused!(launch(vec![Arg::Read(x.raw())]), ArgumentCount);
    refused!(
        launch(vec![Arg::Read(x.raw()), two(), two()]),
        ArgumentCount
    );
    refused!(launch(vec![two(), two()]), WrongKind);
    refused!(
        launch(vec![Arg::Read(x.raw()), Arg::Read(x.raw())]),
        WrongKind
    );
    refused!(launch(vec![Arg::Read(floats.raw()), two()]), WrongElement);
    refused!(
        launch(vec![Arg::Read(x.raw()), Arg::Scalar(2i32.into())]),
        WrongElement
    );
    let read_only = [Arg::Read(out.raw()), Arg::Read(x.raw()), two()];
    refused!(
        RawLaunch::new(&kernel, read_only).launch(&[12]),
        NotWritable
    );
    nothing_ran(&out)
}

fn wrong_ranks(device: &Device) -> Result<()> {
    let (mut out, x) = pair(device)?;
    let kernel = scale(&mut out, &x, 2).kernel()?;
    let matrix = x.reshape([3, 4])?;
    let cases: [(_, &[u32], &[usize]); 3] = [
        (matrix.raw(), &[4], &[12]),
        (x.raw(), &[2, 2], &[12]),
        (x.raw(), &[4], &[3, 4]),
    ];
    for (x, group, range) in cases {
        let args = [
            Arg::Write(out.raw_mut()),
            Arg::Read(x),
            Arg::Scalar(2u32.into()),
        ];
        refused!(
            RawLaunch::new(&kernel, args).group(group).launch(range),
            WrongRank
        );
    }
    nothing_ran(&out)
}

fn wrong_device(device: &Device) -> Result<()> {
    let (mut out, _) = pair(device)?;
    let (_, foreign) = pair(&Device::new(lanework_check::runtime()?))?;
    refused!(scale(&mut out, &foreign, 2).launch(12), WrongDevice);
    refused!(out.copy_from(&foreign), WrongDevice);

    let idle = verify(Builder::new("idle", 1).finish()).expect("an empty kernel is valid");
    refused!(RawLaunch::new(&idle, []).launch(&[1]), NoDevice);
    refused!(
        RawLaunch::new(&idle, []).on(device).launch_over_output(),
        NoOutput
    );
    RawLaunch::new(&idle, []).on(device).launch(&[100])?;
    nothing_ran(&out)
}

fn slice_with_gaps(device: &Device) -> Result<()> {
    let (mut out, x) = pair(device)?;
    refused!(
        scale(&mut out, &x.step_by(0, 2)?, 2).launch(6),
        NotContiguous
    );
    refused!(scale(&mut out.reverse(0)?, &x, 2).launch(12), NotContiguous);
    nothing_ran(&out)
}

fn output_that_aliases(device: &Device) -> Result<()> {
    #[kernel]
    fn both(at: Item, a: &mut View<u32, 1>, b: &mut View<u32, 1>) {
        a[at] = 1;
        b[at] = 2;
    }
    let (mut out, mut other) = pair(device)?;
    let mut again = out.slice(0, ..)?;
    refused!(scale(&mut out, &again, 2).launch(12), Aliased);
    refused!(both(&mut out, &mut again).launch(12), Aliased);
    let mut repeated: Buffer<u32> = out.raw().view(&[12], &[0], 0)?.try_into()?;
    refused!(both(&mut repeated, &mut other).launch(12), OverlapsItself);
    nothing_ran(&out)
}

fn wrong_groups(device: &Device) -> Result<()> {
    let (mut out, x) = pair(device)?;
    let limit = device.info().limits.group_items as usize;
    refused!(scale(&mut out, &x, 2).group(0).launch(12), EmptyGroup);
    refused!(
        scale(&mut out, &x, 2).group(limit + 1).launch(12),
        GroupTooLarge
    );
    refused!(
        scale(&mut out, &x, 2).group((1 << 32) + 4).launch(12),
        GroupTooLarge
    );
    refused!(wait(&mut out).group(4).launch(8), WrongGroup);
    nothing_ran(&out)
}

fn partial_group_of_a_cooperating_kernel(device: &Device) -> Result<()> {
    let (mut out, _) = pair(device)?;
    let result = wait(&mut out).launch(12);
    refused!(result.clone(), PartialGroup);
    assert!(result.is_err_and(|error| error.to_string().contains("launch_groups")));
    nothing_ran(&out)?;
    wait(&mut out).launch_groups(2)?;
    same("marks", &out.to_vec()?, [1; 12]);
    Ok(())
}

fn too_large(device: &Device) -> Result<()> {
    let (mut out, x) = pair(device)?;
    let limits = &device.info().limits;
    refused!(scale(&mut out, &x, 2).launch(usize::MAX), RangeTooLarge);
    refused!(
        wait(&mut out).launch_groups(usize::MAX / 4 + 1),
        RangeTooLarge
    );
    refused!(
        device.zeros::<u8>(limits.buffer_bytes as usize + 1),
        AllocationTooLarge
    );
    refused!(device.zeros::<f32>([1 << 32, 1 << 32]), AllocationTooLarge);

    let mut b = Builder::new("greedy", 1);
    b.shared("array", Scalar::U8, &[limits.shared_bytes + 1]);
    let greedy = verify(b.finish()).expect("only a device limits shared memory");
    refused!(
        RawLaunch::new(&greedy, []).on(device).launch(&[1]),
        SharedTooLarge
    );
    nothing_ran(&out)
}

/// What is just within the limits runs.
fn largest_group_and_shared_memory(device: &Device) -> Result<()> {
    use lanework_ir::{Access, BinaryOp, Layout, Query};

    let limits = &device.info().limits;
    let (items, slots) = (limits.group_items, limits.shared_bytes / 8);
    let mut b = Builder::new("at_the_limits", 1);
    let out = b.buffer("out", Scalar::U64, 1, Layout::Contiguous, Access::Write);
    let array = b.shared("array", Scalar::U64, &[slots]);
    let (item, me) = (b.query(Query::Global, 0), b.query(Query::Local, 0));
    let (last, first) = (b.constant(slots - 1), b.constant(slots - u64::from(items)));
    let (to, from) = (
        b.binary(BinaryOp::Sub, last, me),
        b.binary(BinaryOp::Add, first, me),
    );
    b.store(array, &[to], item);
    b.statement(lanework_ir::Op::Barrier, &[]);
    let seen = b.load(array, &[from]);
    b.store(out, &[item], seen);
    let kernel = verify(b.finish()).expect("the kernel is valid source IR");

    let size = items as usize;
    let mut out = device.zeros::<usize>(2 * size)?;
    RawLaunch::new(&kernel, [Arg::Write(out.raw_mut())])
        .group(&[items])
        .launch_groups(&[2])?;
    same(
        "reversed",
        &out.to_vec()?,
        grid([2, size]).map(|[group, me]| (group + 1) * size - 1 - me),
    );
    Ok(())
}

fn wrong_transfers(device: &Device) -> Result<()> {
    let (mut out, x) = pair(device)?;
    refused!(out.write(&[1; 11]), WrongLength);
    refused!(device.upload_shaped([2, 3], &[1u8; 7]), WrongLength);
    refused!(out.copy_from(&x.slice(0, 1..)?), WrongShape);
    refused!(out.raw_mut().fill(1.0f32.into()), WrongElement);
    refused!(out.slice(0, 5..13), InvalidView);
    refused!(out.raw().view(&[4], &[-1], 2), InvalidView);
    nothing_ran(&out)
}

/// Asserts that a launch is refused, and names two lines of this file.
#[track_caller]
fn names_barrier_and_condition(result: Result<()>, condition: &str) {
    let Err(Error::Refused { reason, .. }) = &result else {
        panic!("expected a refusal, but got {result:?}");
    };
    let places = reason.split(concat!(file!(), ":")).skip(1);
    let lines: Vec<u32> = places
        .filter_map(|place| place.split(':').next()?.parse().ok())
        .collect();
    assert_eq!(lines.len(), 2, "{reason}");
    for (line, snippet) in lines.into_iter().zip(["at.barrier()", condition]) {
        points_at(include_str!("validation.rs"), line, snippet);
    }
}

fn barrier_under_a_divergent_condition(device: &Device) -> Result<()> {
    #[kernel(group = 4)]
    fn some_wait(at: Item, out: &mut [u32], x: &[u32]) {
        out[at] = 1;
        if x[at] > 0 {
            at.barrier();
        }
    }
    let (mut out, x) = pair(device)?;
    names_barrier_and_condition(some_wait(&mut out, &x).prepare(), "if x[at] > 0");
    names_barrier_and_condition(some_wait(&mut out, &x).launch(12), "if x[at] > 0");
    nothing_ran(&out)
}

fn barrier_after_a_divergent_return(device: &Device) -> Result<()> {
    #[kernel(group = 8)]
    fn some_leave(at: Item, out: &mut [u32]) {
        if at.index() >= out.len() {
            return;
        }
        at.barrier();
        out[at] = 1;
    }
    let (mut out, _) = pair(device)?;
    names_barrier_and_condition(
        some_leave(&mut out).launch_groups(2),
        "at.index() >= out.len()",
    );
    nothing_ran(&out)
}

fn barrier_in_a_divergent_loop(device: &Device) -> Result<()> {
    #[kernel(group = 4)]
    fn some_repeat(at: Item, out: &mut [u32]) {
        for round in 0..4 {
            at.barrier();
            if round == at.local() {
                break;
            }
        }
        out[at] = 1;
    }
    let (mut out, _) = pair(device)?;
    names_barrier_and_condition(some_repeat(&mut out).launch(12), "round == at.local()");
    nothing_ran(&out)
}

fn barrier_under_a_condition_that_became_divergent(device: &Device) -> Result<()> {
    #[kernel(group = 4)]
    fn some_change(at: Item, out: &mut [u32]) {
        let mut chosen = false;
        for _ in 0..2 {
            if chosen {
                at.barrier();
            }
            if at.local() == 2 {
                chosen = true;
            }
        }
        out[at] = 1;
    }
    let (mut out, _) = pair(device)?;
    refused!(some_change(&mut out).launch(12), Refused);
    nothing_ran(&out)
}
