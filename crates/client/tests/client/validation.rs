//! What a launch is checked for, and the groups that it gets.

use lanework_client::{Arg, Error, RawBuffer, RawLaunch, Zeros};
use lanework_ir::{Access, Layout, MAX_EXTENT, Op, Scalar, Verified};

use crate::assert_err;
use crate::mock::{Mock, kernel};

fn scale() -> Verified {
    kernel("scale", 1, |b| {
        b.buffer("y", Scalar::F32, 1, Layout::Strided, Access::Write);
        b.buffer("x", Scalar::F32, 1, Layout::Contiguous, Access::Read);
        b.scalar("by", Scalar::F32);
    })
}

fn plain(rank: usize) -> Verified {
    kernel("plain", rank, |_| {})
}

fn cooperating(rank: usize) -> Verified {
    kernel("together", rank, |b| b.statement(Op::Barrier, &[]))
}

#[test]
fn wrong_arguments_are_refused_before_anything_runs() {
    let (mock, kernel) = (Mock::default(), scale());
    let device = mock.device();
    let floats = || device.zeros_raw(Scalar::F32, &[8]).unwrap();
    let launch = |args: Vec<Arg<'_>>| RawLaunch::new(&kernel, args).launch(&[8]);
    let by = || Arg::Scalar(2f32.into());
    let with =
        |mut y: RawBuffer, x: &RawBuffer| launch(vec![Arg::Write(&mut y), Arg::Read(x), by()]);
    let (x, mut y) = (floats(), floats());

    assert_err!(
        launch(vec![by()]),
        Error::ArgumentCount {
            expected: 3,
            found: 1,
            ..
        }
    );
    assert_err!(
        launch(vec![by(), by(), by()]),
        Error::WrongKind {
            expected: "buffer",
            ..
        }
    );
    assert_err!(
        launch(vec![Arg::Write(&mut y), Arg::Read(&x), Arg::Read(&x)]),
        Error::WrongKind {
            expected: "scalar",
            ..
        }
    );
    assert_err!(
        launch(vec![
            Arg::Write(&mut y),
            Arg::Read(&x),
            Arg::Scalar(2f64.into())
        ]),
        Error::WrongElement {
            found: Scalar::F64,
            ..
        }
    );
    assert_err!(
        launch(vec![Arg::Read(&y), Arg::Read(&x), by()]),
        Error::NotWritable { .. }
    );
    assert_err!(
        with(floats(), &x.reshape(&[2, 4]).unwrap()),
        Error::WrongRank {
            expected: 1,
            found: 2,
            ..
        }
    );
    assert_err!(
        with(floats(), &x.step_by(0, 2).unwrap()),
        Error::NotContiguous { .. }
    );
    assert_err!(with(x.reverse(0).unwrap(), &x), Error::Aliased { .. });
    assert_err!(
        with(y.view(&[8], &[0], 0).unwrap(), &x),
        Error::OverlapsItself { .. }
    );
    assert_err!(
        with(mock.device().zeros_raw(Scalar::F32, &[8]).unwrap(), &x),
        Error::WrongDevice { .. }
    );
    let elsewhere =
        RawLaunch::new(&kernel, [Arg::Write(&mut y), Arg::Read(&x), by()]).on(&mock.device());
    assert_err!(elsewhere.launch(&[8]), Error::WrongDevice { .. });
    assert_eq!(
        format!(
            "{:?}",
            with(floats(), &device.zeros_raw(Scalar::I32, &[8]).unwrap()).unwrap_err()
        ),
        "argument `x` of kernel `scale` must hold `f32`, but holds `i32`\n  convert it first: nothing is converted unasked"
    );
    assert_eq!(mock.take_launches(), []);

    with(y.reverse(0).unwrap(), &x.slice(0, 2..).unwrap()).unwrap();
    assert_eq!(mock.take_launches().len(), 1);
}

#[test]
fn overlap_is_found_in_any_order_of_axes() {
    let kernel = kernel("k", 1, |b| {
        _ = b.buffer("y", Scalar::U8, 2, Layout::Strided, Access::Write)
    });
    let all = Mock::default()
        .device()
        .zeros_raw(Scalar::U8, &[64])
        .unwrap();
    let steps = || -5..=5isize;
    for (row, column) in steps().flat_map(|row| steps().map(move |column| (row, column))) {
        let mut places: Vec<_> = (0..6).map(|at| at / 3 * row + at % 3 * column).collect();
        places.sort_unstable();
        places.dedup();
        let mut view = all.view(&[2, 3], &[row, column], 32).unwrap();
        let result = RawLaunch::new(&kernel, [Arg::Write(&mut view)]).launch(&[1]);
        if places.len() < 6 {
            assert_err!(result, Error::OverlapsItself { .. });
        } else if row.abs() > 2 * column.abs() || column.abs() > row.abs() {
            result.unwrap();
        }
    }
}

#[test]
fn wrong_groups_and_ranges_are_refused() {
    let mock = Mock::default();
    let on = |kernel: &Verified| RawLaunch::new(kernel, []).on(&mock.device());
    let fixed = kernel("fixed", 1, |b| b.set_group(&[32]));
    let most = MAX_EXTENT as usize;

    assert_err!(
        RawLaunch::new(&fixed, []).launch(&[1]),
        Error::NoDevice { .. }
    );
    assert_err!(on(&fixed).launch_over_output(), Error::NoOutput { .. });
    assert_err!(
        on(&fixed).group(&[64]).launch(&[64]),
        Error::WrongGroup { .. }
    );
    assert_err!(
        on(&plain(2)).group(&[4, 0]).launch(&[0, 0]),
        Error::EmptyGroup { .. }
    );
    assert_err!(
        on(&plain(2)).group(&[32, 33]).launch(&[1, 1]),
        Error::GroupTooLarge { limit: 1024, .. }
    );
    assert_err!(
        on(&plain(3)).group(&[1 << 31; 3]).prepare(),
        Error::GroupTooLarge { .. }
    );
    assert_err!(
        on(&plain(2)).group(&[4]).launch(&[4, 4]),
        Error::WrongRank { .. }
    );
    assert_err!(on(&plain(2)).launch(&[]), Error::WrongRank { .. });
    assert_err!(
        on(&plain(2)).launch_groups(&[1; 4]),
        Error::WrongRank { .. }
    );
    assert_err!(on(&fixed).launch(&[most + 1]), Error::RangeTooLarge { .. });
    assert_err!(
        on(&fixed).launch_groups(&[1 << 59]),
        Error::RangeTooLarge { .. }
    );
    assert_err!(
        on(&plain(3)).launch(&[most; 3]),
        Error::RangeTooLarge { .. }
    );
    let partial = on(&cooperating(1)).group(&[64]).launch(&[100]);
    assert!(
        partial
            .as_ref()
            .unwrap_err()
            .to_string()
            .contains("`launch_groups`")
    );
    assert_err!(partial, Error::PartialGroup { .. });
    let greedy = kernel("greedy", 1, |b| {
        (0..3).for_each(|_| _ = b.shared("part", Scalar::F32, &[100_000]))
    });
    assert_err!(
        on(&greedy).launch(&[1]),
        Error::SharedTooLarge {
            bytes: 1_200_000,
            ..
        }
    );
    assert_eq!(mock.take_launches(), []);

    on(&fixed).group(&[32]).launch(&[most]).unwrap();
    on(&fixed).launch_groups(&[3]).unwrap();
    assert_eq!(
        mock.take_launches(),
        [(vec![32], vec![MAX_EXTENT]), (vec![32], vec![96])]
    );
}

#[test]
fn an_empty_range_runs_nothing() {
    let mock = Mock::default();
    let on = |kernel: &Verified| RawLaunch::new(kernel, []).on(&mock.device());
    on(&plain(1)).launch(&[0]).unwrap();
    on(&plain(2)).launch_groups(&[5, 0]).unwrap();
    on(&cooperating(2)).group(&[4, 4]).launch(&[0, 5]).unwrap();
    assert_eq!(mock.take_launches(), []);
}

#[test]
fn the_output_gives_the_range() {
    let mock = Mock::default();
    let device = mock.device();
    let (x, mut y) = (
        device.zeros::<u8>(3).unwrap(),
        device.zeros::<u8>([5, 7]).unwrap(),
    );
    let mut launch = |rank| {
        let kernel = kernel("k", rank, |b| {
            b.buffer("x", Scalar::U8, 1, Layout::Contiguous, Access::Read);
            b.buffer("y", Scalar::U8, 2, Layout::Strided, Access::Write);
        });
        RawLaunch::new(&kernel, [Arg::Read(x.raw()), Arg::Write(y.raw_mut())]).launch_over_output()
    };
    assert_err!(launch(1), Error::WrongRank { .. });
    launch(2).unwrap();
    assert_eq!(mock.take_launches()[0].1, [5, 7]);
}

#[test]
fn default_groups_are_few_and_divide_the_range_where_items_cooperate() {
    let mock = Mock::default();
    let device = mock.device();
    let lengths = [1, 2, 3, 12, 100, 1024, 16_385];
    let launch_all = |kernel: fn(usize) -> Verified| {
        for (n, m) in lengths.into_iter().flat_map(|n| lengths.map(|m| (n, m))) {
            for range in [&[n][..], &[n, m], &[m, 6, n]] {
                RawLaunch::new(&kernel(range.len()), [])
                    .on(&device)
                    .launch(range)
                    .unwrap();
            }
        }
        mock.take_launches()
    };
    let shapes: std::collections::BTreeSet<_> = launch_all(plain)
        .into_iter()
        .map(|(group, _)| group)
        .collect();
    assert!(shapes.len() <= 12, "{shapes:?}");
    for (group, extent) in launch_all(cooperating) {
        assert!(
            group
                .iter()
                .zip(&extent)
                .all(|(&group, extent)| extent % u64::from(group) == 0)
        );
        match extent[..] {
            [1024] => assert_eq!(group, [256]),
            [1024, 1024] => assert_eq!(group, [16, 16]),
            _ => {}
        }
    }
}

#[test]
fn a_launch_is_prepared_for_the_range_of_its_output_if_that_can_run() {
    let mock = Mock::default();
    let device = mock.device();
    for (cooperates, length, extent) in [
        (false, 1000, 1000),
        (false, 0, 64),
        (true, 1024, 1024),
        (true, 1000, 64),
    ] {
        let kernel = kernel("prepared", 1, |b| {
            b.buffer("out", Scalar::U8, 1, Layout::Contiguous, Access::Write);
            if cooperates {
                b.statement(Op::Barrier, &[]);
            }
        });
        let mut out = device.zeros_raw(Scalar::U8, &[length]).unwrap();
        let launch = RawLaunch::new(&kernel, [Arg::Write(&mut out)]);
        launch.group(&[64]).prepare().unwrap();
        assert_eq!(mock.prepared_extent(), [extent]);
    }
}
