//! Ranges, groups, and what an item knows of its place.

use lanework_ir::{Access, Builder, Const, Layout, Query, Scalar, verify};

use crate::allowances::terms;
use crate::harness::*;
use crate::raw::{Data, Input, Job};

pub(super) const TESTS: &[Test] = &[
    case!(doubling_a_matrix),
    case!(sums_of_groups),
    case!(queries_in_one_dimension).needs(&[Need::I64]),
    case!(queries_in_two_dimensions).needs(&[Need::I64]),
    case!(queries_in_three_dimensions).needs(&[Need::I64]),
    case!(item_methods).needs(&[Need::I64]),
    case!(each_item_runs_once_in_one_dimension),
    case!(each_item_runs_once_in_two_dimensions),
    case!(each_item_runs_once_in_three_dimensions),
    case!(whole_groups_stick_out_of_the_data),
    case!(empty_ranges),
    case!(prepared_launch_runs_nothing),
    case!(launches_keep_their_order),
    case!(more_than_65535_groups).large(),
    case!(groups_past_65535_know_their_place).large(),
    case!(kernel_launched_from_several_threads),
];

#[kernel]
fn mul2(at: Item<2>, a: &mut View<f32, 2>) {
    a[at] *= 2.0;
}

#[kernel(group = 256)]
fn group_sums(at: Item, x: &[f32], sums: &mut [f32]) {
    let part = shared!([f32; 256]);
    let (i, me) = (at.index(), at.local());
    part[me] = if i < x.len() { x[i] } else { 0.0 };
    at.barrier();
    let mut step = 128;
    while step > 0 {
        if me < step {
            part[me] += part[me + step];
        }
        at.barrier();
        step /= 2;
    }
    if me == 0 {
        sums[at.group()] = part[0];
    }
}

fn doubling_a_matrix(device: &Device) -> Result<()> {
    let mut a = device.filled([19, 70], 1.0)?;
    mul2(&mut a).launch([19, 70])?;
    same("doubled", &a.to_vec()?, [2.0; 19 * 70]);
    Ok(())
}

fn sums_of_groups(device: &Device) -> Result<()> {
    let x = terms(device.info(), 14, 600);
    let mut sums = device.zeros::<f32>(3)?;
    group_sums(&device.upload(&x)?, &mut sums).launch_groups(3)?;
    let want = x.chunks(256).map(|chunk| {
        let mut part = chunk.to_vec();
        part.resize(256, 0.0);
        for step in (0..8).rev().map(|power| 1 << power) {
            (0..step).for_each(|me| part[me] += part[me + step]);
        }
        part[0]
    });
    same("sums", &sums.to_vec()?, want);
    Ok(())
}

fn queries_in_one_dimension(device: &Device) -> Result<()> {
    queries(
        device,
        &[([5], [1]), ([50], [7]), ([3], [64]), ([131], [64])],
    )
}

fn queries_in_two_dimensions(device: &Device) -> Result<()> {
    queries(
        device,
        &[
            ([5, 21], [2, 16]),
            ([7, 7], [3, 2]),
            ([19, 2], [16, 1]),
            ([2, 40], [1, 33]),
        ],
    )
}

fn queries_in_three_dimensions(device: &Device) -> Result<()> {
    queries(
        device,
        &[
            ([3, 4, 7], [2, 3, 5]),
            ([5, 3, 2], [4, 1, 1]),
            ([2, 3, 17], [1, 2, 8]),
        ],
    )
}

/// Each item writes the answer to every query, for each of some ranges and group shapes.
fn queries<const D: usize>(device: &Device, launches: &[([usize; D], [usize; D])]) -> Result<()> {
    let mut b = Builder::new("queries", D);
    let out = b.buffer("out", Scalar::U64, D + 1, Layout::Contiguous, Access::Write);
    let item: Vec<_> = (0..D as u8)
        .map(|axis| b.query(Query::Global, axis))
        .collect();
    let questions: Vec<_> = grid([Query::ALL.len(), D])
        .map(|[n, axis]| (Query::ALL[n], axis))
        .collect();
    for (row, &(query, axis)) in questions.iter().enumerate() {
        let (row, answer) = (b.constant(row), b.query(query, axis as u8));
        b.store(out, &[&[row], &item[..]].concat(), answer);
    }
    let kernel = verify(b.finish()).expect("the kernel is valid source IR");

    for &(range, group) in launches {
        let shape = [&[questions.len()], &range[..]].concat();
        let job = Job {
            kernel: kernel.clone(),
            args: vec![Input::Write(Data::zeros(Scalar::U64, &shape))],
            range: range.to_vec(),
            group: Some(group.map(|size| size as u32).to_vec()),
        };
        let answers = job.run(device)?;
        let mut answers = answers[0].values().iter();
        for &(query, axis) in &questions {
            for item in grid(range) {
                let want = match query {
                    Query::Global => item[axis],
                    Query::Local => item[axis] % group[axis],
                    Query::Group => item[axis] / group[axis],
                    Query::GroupSize => group[axis],
                    Query::GroupCount => range[axis].div_ceil(group[axis]),
                    Query::Extent => range[axis],
                    _ => panic!("the test does not know {query:?}"),
                };
                assert_eq!(
                    answers.next(),
                    Some(&Const::from(want)),
                    "{query:?} on axis {axis} of item {item:?}, in {range:?} with groups of {group:?}"
                );
            }
        }
    }
    Ok(())
}

fn item_methods(device: &Device) -> Result<()> {
    #[kernel]
    fn describe(at: Item<2>, out: &mut View<usize, 3>) {
        let [row, column] = at.index();
        let facts = [
            at.local(),
            at.group(),
            at.group_size(),
            at.group_count(),
            at.extent(),
        ];
        for n in 0..5 {
            out[[row, column, n]] = facts[n][0] * 100 + facts[n][1];
        }
    }
    let mut out = device.zeros::<usize>([5, 9, 5])?;
    describe(&mut out).group([2, 7]).launch([5, 9])?;
    let want =
        grid([5, 9]).flat_map(|[y, x]| [y % 2 * 100 + x % 7, y / 2 * 100 + x / 7, 207, 302, 509]);
    same("facts", &out.to_vec()?, want);
    Ok(())
}

#[kernel]
fn count_1d(at: Item, counts: &mut [u32]) {
    counts[at] += 1;
}

#[kernel]
fn count_2d(at: Item<2>, counts: &mut View<u32, 2>) {
    counts[at] += 1;
}

#[kernel]
fn count_3d(at: Item<3>, counts: &mut View<u32, 3>) {
    counts[at] += 1;
}

/// 1 for each element of `shape` that is within `range`, and 0 for the others.
fn within<const D: usize>(shape: [usize; D], range: [usize; D]) -> impl Iterator<Item = u32> {
    grid(shape).map(move |at| u32::from((0..D).all(|axis| at[axis] < range[axis])))
}

fn each_item_runs_once_in_one_dimension(device: &Device) -> Result<()> {
    for range in [1, 2, 3, 7, 8, 15, 17, 31, 63, 64, 65, 129, 255, 257, 1031] {
        let mut counts = device.zeros::<u32>(range + 70)?;
        count_1d(&mut counts).launch(range)?;
        count_1d(&mut counts).group(24).launch(range)?;
        let want = within([range + 70], [range]).map(|once| 2 * once);
        same(format_args!("range {range}"), &counts.to_vec()?, want);
    }
    Ok(())
}

fn each_item_runs_once_in_two_dimensions(device: &Device) -> Result<()> {
    for range in [[1, 1], [1, 67], [67, 1], [9, 33], [16, 16]] {
        let shape = range.map(|extent| extent + 3);
        let mut counts = device.zeros::<u32>(shape)?;
        count_2d(&mut counts).launch(range)?;
        count_2d(&mut counts).group([4, 6]).launch(range)?;
        count_2d(&mut counts).group([8, 16]).launch(range)?;
        same(
            format_args!("range {range:?}"),
            &counts.to_vec()?,
            within(shape, range).map(|once| 3 * once),
        );
    }
    Ok(())
}

fn each_item_runs_once_in_three_dimensions(device: &Device) -> Result<()> {
    for range in [[1, 1, 1], [13, 1, 1], [3, 5, 19]] {
        let shape = range.map(|extent| extent + 2);
        let mut counts = device.zeros::<u32>(shape)?;
        count_3d(&mut counts).launch(range)?;
        count_3d(&mut counts).group([2, 4, 4]).launch(range)?;
        same(
            format_args!("range {range:?}"),
            &counts.to_vec()?,
            within(shape, range).map(|once| 2 * once),
        );
    }
    Ok(())
}

fn whole_groups_stick_out_of_the_data(device: &Device) -> Result<()> {
    let mut counts = device.zeros::<u32>([9, 20])?;
    count_2d(&mut counts).group([4, 6]).launch_groups([2, 3])?;
    same("counts", &counts.to_vec()?, within([9, 20], [8, 18]));
    Ok(())
}

fn empty_ranges(device: &Device) -> Result<()> {
    let (mut line, mut plane) = (device.filled(5, 7u32)?, device.filled([5, 5], 7u32)?);
    count_1d(&mut line).launch(0)?;
    count_1d(&mut line).group(8).launch_groups(0)?;
    count_2d(&mut plane).launch([5, 0])?;
    count_2d(&mut plane).launch([0, 5])?;
    same("line", &line.to_vec()?, [7; 5]);
    same("plane", &plane.to_vec()?, [7; 25]);
    let mut sums = device.filled(1, 3.0f32)?;
    group_sums(&device.zeros::<f32>(0)?, &mut sums).launch(0)?;
    same("sums", &sums.to_vec()?, [3.0]);
    Ok(())
}

fn prepared_launch_runs_nothing(device: &Device) -> Result<()> {
    let mut counts = device.zeros::<u32>(9)?;
    count_1d(&mut counts).prepare()?;
    same("after preparing", &counts.to_vec()?, [0; 9]);
    count_1d(&mut counts).launch_over_output()?;
    same("after launching", &counts.to_vec()?, [1; 9]);
    Ok(())
}

fn launches_keep_their_order(device: &Device) -> Result<()> {
    #[kernel]
    fn step(at: Item, to: &mut [u32], from: &[u32], round: u32) {
        to[at] = from[from.len() - 1 - at.index()].wrapping_mul(3) ^ round;
    }
    let mut want = words(15, 100);
    let (mut a, mut b) = (device.upload(&want)?, device.zeros::<u32>(100)?);
    for round in 0..12 {
        step(&mut b, &a, round).launch(100)?;
        std::mem::swap(&mut a, &mut b);
        want = want
            .iter()
            .rev()
            .map(|x| x.wrapping_mul(3) ^ round)
            .collect();
    }
    same("last step", &a.to_vec()?, want);
    Ok(())
}

fn more_than_65535_groups(device: &Device) -> Result<()> {
    let range = 2 * 65_536 + 1;
    let mut counts = device.zeros::<u32>(range)?;
    count_1d(&mut counts).group(2).launch(range)?;
    same("one axis", &counts.to_vec()?, (0..range).map(|_| 1));
    for shape in [[1, 1, 65_600], [65_600, 1, 1]] {
        let mut counts = device.zeros::<u32>(shape)?;
        count_3d(&mut counts)
            .group([1, 1, 1])
            .launch_groups(shape)?;
        same(
            format_args!("{shape:?}"),
            &counts.to_vec()?,
            (0..65_600).map(|_| 1),
        );
    }
    Ok(())
}

fn groups_past_65535_know_their_place(device: &Device) -> Result<()> {
    #[kernel(group = [1, 2, 1])]
    fn place(at: Item<3>, out: &mut View<u32, 3>, axis: usize) {
        let facts = at.group()[axis] + 3 * at.index()[axis] + 7 * at.group_count()[axis];
        out[at] += facts as u32;
    }
    for (axis, size) in [1, 2, 1].into_iter().enumerate() {
        let mut shape = [1, 1, 2];
        shape[axis] = 65_537 * size + 1;
        let mut out = device.zeros::<u32>(shape)?;
        place(&mut out, axis).launch(shape)?;
        let want = grid(shape).map(|at| (at[axis] / size + 3 * at[axis] + 7 * 65_538) as u32);
        same(format_args!("axis {axis}"), &out.to_vec()?, want);
    }
    Ok(())
}

fn kernel_launched_from_several_threads(device: &Device) -> Result<()> {
    #[kernel]
    fn affine<const SHIFT: u32>(at: Item, x: &mut [u32]) {
        x[at] = 2 * x[at] + SHIFT;
    }
    let start = std::sync::Barrier::new(8);
    let work = |thread: u32| -> Result<()> {
        start.wait();
        let mut x = device.upload(&(thread..thread + 150).collect::<Vec<u32>>())?;
        affine::<1>(&mut x).launch(150)?;
        match thread % 3 {
            0 => affine::<0>(&mut x).launch(150)?,
            1 => affine::<10>(&mut x).launch(150)?,
            _ => affine::<20>(&mut x).launch(150)?,
        }
        let want = (thread..thread + 150).map(|x| 4 * x + 2 + thread % 3 * 10);
        same(format_args!("thread {thread}"), &x.to_vec()?, want);
        Ok(())
    };
    on_threads(8, work)
}
