//! Subgroup and group operations as kernels use them.

use half::f16;
use lanework_ir::CauseData;

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(items_know_their_subgroups),
    case!(positives_are_gathered),
    case!(each_subgroup_sums_a_row),
    case!(lanes_meet_on_each_trip),
    case!(shuffles_find_the_greatest),
    case!(votes_end_a_loop),
    case!(groups_scan_and_broadcast),
    case!(group_operations_are_barriers),
    case!(generic_code_reduces),
    case!(a_fault_stops_the_lanes_that_wait_for_it),
    case!(group_operations_need_every_item),
];

fn size_in(device: &Device, group: &[u32]) -> usize {
    device.info().subgroup_size(group) as usize
}

fn items_know_their_subgroups(device: &Device) -> Result<()> {
    #[kernel]
    fn places(at: Item<3>, out: &mut View<u32, 3>) {
        let (size, lane) = (at.subgroup_size(), at.subgroup_lane());
        let first = at.subgroup_first(at.local()[2]);
        assert_eq!(first + lane, at.local()[2]);
        out[at] = (size | lane << 6 | at.subgroup_index() << 12 | at.subgroup_count() << 20) as u32;
    }
    for group in [[2, 2, 32], [1, 3, 12], [2, 1, 7]] {
        let size = size_in(device, &group.map(|items| items as u32));
        assert!(device.info().subgroup_sizes.contains(&(size as u32)));
        let range = group.map(|items| 2 * items);
        let mut out = device.zeros::<u32>(range)?;
        places(&mut out).group(group).launch(range)?;
        let count = group.iter().product::<usize>() / size;
        let want = grid(range).map(|index| {
            let item = (0..3).fold(0, |item, axis| {
                item * group[axis] + index[axis] % group[axis]
            });
            (size | (item % size) << 6 | (item / size) << 12 | count << 20) as u32
        });
        same("places", &out.to_vec()?, want);
    }
    let mut out = device.zeros::<u32>([1, 1, 20])?;
    let partial = places(&mut out).group([1, 1, 16]).launch([1, 1, 20]);
    assert!(
        matches!(partial, Err(Error::PartialGroup { .. })),
        "{partial:?}"
    );
    Ok(())
}

fn positives_are_gathered(device: &Device) -> Result<()> {
    #[kernel(group = 64)]
    fn positives(at: Item, out: &mut [i32], count: &[Atomic<u32>], x: &[i32]) {
        if at.index() < x.len() && x[at] > 0 {
            let ballot = at.subgroup_ballot(true);
            let before = (ballot & ((1 << at.subgroup_lane()) - 1)).count_ones();
            assert_eq!(before, at.subgroup_exclusive_sum(1));
            let start = if before == 0 {
                count[0].fetch_add(ballot.count_ones())
            } else {
                0
            };
            out[(at.subgroup_first(start) + before) as usize] = x[at];
        }
    }
    let x: Vec<i32> = words(1, 300).into_iter().map(|word| word as i32).collect();
    let (mut out, mut count) = (device.zeros::<i32>(300)?, device.zeros::<u32>(1)?);
    positives(&mut out, &mut count, &device.upload(&x)?).launch_groups(5)?;
    let mut got = out.to_vec()?;
    got.truncate(count.to_vec()?[0] as usize);
    let mut want: Vec<i32> = x.into_iter().filter(|&x| x > 0).collect();
    got.sort_unstable();
    want.sort_unstable();
    same("positives", &got, want);
    Ok(())
}

fn each_subgroup_sums_a_row(device: &Device) -> Result<()> {
    #[kernel(group = 32)]
    fn rows(at: Item, sums: &mut [u32], starts: &[u32], x: &[u32]) {
        let row = at.index() / at.subgroup_size();
        if row >= sums.len() {
            return;
        }
        let (mut k, mut sum) = (starts[row] as usize + at.subgroup_lane(), 0);
        while k < starts[row + 1] as usize {
            sum += x[k];
            k += at.subgroup_size();
        }
        sum = at.subgroup_sum(sum);
        if at.subgroup_lane() == 0 {
            sums[row] = sum;
        }
    }
    let (starts, x) = ([0, 0, 1, 17, 50, 150], words(2, 150));
    let mut sums = device.filled(5, UNTOUCHED)?;
    rows(&mut sums, &device.upload(&starts)?, &device.upload(&x)?).launch_groups(5)?;
    let sum = |ends: &[u32]| {
        x[ends[0] as usize..ends[1] as usize]
            .iter()
            .fold(0, |a: u32, &b| a.wrapping_add(b))
    };
    same("sums", &sums.to_vec()?, starts.windows(2).map(sum));
    Ok(())
}

fn lanes_meet_on_each_trip(device: &Device) -> Result<()> {
    #[kernel(group = 32)]
    fn wander(at: Item, out: &mut [u32], x: &[u32]) {
        let (bits, mut seen) = (x[at], 0);
        'outer: for round in 0..2 + (bits & 1) {
            for step in 0..(bits >> 1) % 5 {
                match (bits >> (4 + 8 * round + 2 * step)) & 3 {
                    0 => continue,
                    1 if step == 2 => {
                        seen = seen * 31 + at.subgroup_ballot(true);
                        continue 'outer;
                    }
                    2 if step == 3 => break 'outer,
                    _ => seen = seen * 31 + at.subgroup_ballot(true),
                }
            }
            seen = seen * 31 + at.subgroup_ballot(true);
        }
        out[at] = seen * 31 + at.subgroup_ballot(true);
    }
    let (x, size) = (words(3, 96), size_in(device, &[32]));
    // Where an item votes: the round, the step, and which vote it is.
    let path = |bits: u32| {
        let mut votes = Vec::new();
        'outer: for round in 0..2 + (bits & 1) {
            for step in 0..(bits >> 1) % 5 {
                match (bits >> (4 + 8 * round + 2 * step)) & 3 {
                    0 => {}
                    1 if step == 2 => {
                        votes.push((round, step, 0));
                        continue 'outer;
                    }
                    2 if step == 3 => break 'outer,
                    _ => votes.push((round, step, 1)),
                }
            }
            votes.push((round, 0, 2));
        }
        votes.push((0, 0, 3));
        votes
    };
    let want = (0..x.len()).map(|i| {
        let lanes = x[i / size * size..][..size].iter().rev();
        let ballot = |vote| {
            lanes.clone().fold(0, |bits, &other| {
                bits << 1 | u32::from(path(other).contains(&vote))
            })
        };
        path(x[i]).into_iter().fold(0, |seen: u32, vote| {
            seen.wrapping_mul(31).wrapping_add(ballot(vote))
        })
    });
    let mut out = device.zeros::<u32>(96)?;
    wander(&mut out, &device.upload(&x)?).launch(96)?;
    same("ballots", &out.to_vec()?, want);
    Ok(())
}

fn shuffles_find_the_greatest(device: &Device) -> Result<()> {
    #[kernel(group = 32)]
    fn greatest(at: Item, places: &mut [u32], neighbours: &mut [u32], x: &[u32]) {
        let (mut best, mut distance) = ((x[at], at.index() as u32), at.subgroup_size() / 2);
        while distance > 0 {
            let other = at.subgroup_shuffle_down(best, distance);
            if other.0 > best.0 {
                best = other;
            }
            distance /= 2;
        }
        places[at] = at.subgroup_broadcast(best, 0).1;
        let i = at.index() as u32;
        let (up, across) = (at.subgroup_shuffle_up(i, 1), at.subgroup_shuffle_xor(i, 2));
        neighbours[at] = up | across << 8 | at.subgroup_shuffle(i, 3) << 16;
    }
    let (x, size) = (words(4, 64), size_in(device, &[32]));
    let (mut places, mut neighbours) = (device.zeros::<u32>(64)?, device.zeros::<u32>(64)?);
    greatest(&mut places, &mut neighbours, &device.upload(&x)?).launch(64)?;
    let first = |i: usize| i / size * size;
    let place = |i| {
        (first(i)..first(i) + size)
            .max_by_key(|&other| x[other])
            .unwrap() as u32
    };
    same("places", &places.to_vec()?, (0..64).map(place));
    // An item that names a lane which does not exist gets its own value.
    let from = |i: usize, other: usize| if first(other) == first(i) { other } else { i };
    let around = |i: usize| {
        (from(i, i.saturating_sub(1)) | from(i, i ^ 2) << 8 | from(i, first(i) + 3) << 16) as u32
    };
    same("neighbours", &neighbours.to_vec()?, (0..64).map(around));
    Ok(())
}

fn votes_end_a_loop(device: &Device) -> Result<()> {
    #[kernel(group = 32)]
    fn halve(at: Item, out: &mut [u32], x: &[u32]) {
        let (mut left, mut trips) = (x[at], 0);
        while at.subgroup_any(left > 0) {
            left /= 2;
            trips += 1;
        }
        left = x[at];
        while !at.group_all(left == 0) {
            left /= 2;
            trips += 100;
        }
        out[at] = trips;
    }
    let x: Vec<u32> = words(5, 64)
        .into_iter()
        .map(|word| word >> (word % 16 + 16))
        .collect();
    let mut out = device.zeros::<u32>(64)?;
    halve(&mut out, &device.upload(&x)?).launch(64)?;
    let bits = |i: usize, size: usize| {
        32 - x[i / size * size..][..size]
            .iter()
            .max()
            .unwrap()
            .leading_zeros()
    };
    let want = (0..64).map(|i| bits(i, size_in(device, &[32])) + 100 * bits(i, 32));
    same("trips", &out.to_vec()?, want);
    Ok(())
}

fn groups_scan_and_broadcast(device: &Device) -> Result<()> {
    #[kernel]
    fn running(at: Item<2>, sums: &mut View<u32, 3>, x: &View<u32, 3>) {
        let ([row, col], mut carry) = (at.index(), 0);
        for plane in 0..x.shape()[0] {
            let through = carry + at.group_inclusive_sum(x[[plane, row, col]]);
            sums[[plane, row, col]] = through;
            carry = at.group_broadcast(through, at.group_size()[0] * at.group_size()[1] - 1);
        }
    }
    for [rows, cols] in [[4, 32], [5, 12], [3, 5]] {
        let x = words(6, 3 * rows * cols);
        let mut sums = device.zeros::<u32>([3, rows, cols])?;
        running(&mut sums, &device.upload_shaped([3, rows, cols], &x)?)
            .group([rows, cols])
            .launch_groups([1, 1])?;
        let want = x.iter().scan(0, |sum: &mut u32, &x| {
            *sum = sum.wrapping_add(x);
            Some(*sum)
        });
        same("sums", &sums.to_vec()?, want);
    }
    Ok(())
}

fn group_operations_are_barriers(device: &Device) -> Result<()> {
    #[kernel(group = 48)]
    fn mirrored(at: Item, out: &mut [u32]) {
        let (tile, me) = (shared!([u32; 48]), at.local());
        tile[me] = at.index() as u32;
        let greatest = at.group_max(at.index() as u32);
        out[at] = greatest - tile[47 - me];
    }
    let mut out = device.zeros::<u32>(96)?;
    mirrored(&mut out).launch(96)?;
    same("distances", &out.to_vec()?, (0..96).map(|i| i % 48));
    Ok(())
}

fn generic_code_reduces(device: &Device) -> Result<()> {
    #[device]
    fn share<F: Float>(at: Item, x: F) -> F {
        at.subgroup_exclusive_max(x).max(x) / at.group_sum(x)
    }
    #[kernel(group = 32)]
    fn shares<F: Float>(at: Item, x: &mut [F]) {
        x[at] = share(at, x[at]);
    }
    let mut x = device.filled(64, 2.0_f32)?;
    shares(&mut x).launch(64)?;
    same("shares", &x.to_vec()?, [1.0 / 32.0; 64]);
    let mut x = device.filled(64, f16::from_f32(2.0))?;
    shares(&mut x).launch(64)?;
    same(
        "shares of halves",
        &x.to_vec()?,
        [f16::from_f32(1.0 / 32.0); 64],
    );
    assert_eq!(share(Item::alone([0], [1]), f16::from_f32(-3.0)), f16::ONE);
    Ok(())
}

fn a_fault_stops_the_lanes_that_wait_for_it(device: &Device) -> Result<()> {
    #[kernel(group = 32)]
    fn follow(at: Item, out: &mut [u32], steps: &[u32], x: &[u32]) {
        let (mut left, mut place) = (4_u32, at.index());
        while at.subgroup_shuffle(left, 3) != 0 {
            left -= steps[place];
            place += if at.index() == 35 { 1000 } else { 0 };
        }
        // Only an item that had gone on without lane 3 could fault here.
        out[at] = x[at.subgroup_shuffle(left, 3) as usize];
    }
    let mut steps = vec![1; 64];
    // Item 0 leaves the loop only with lane 3, if there is one.
    steps[0] = u32::from(size_in(device, &[32]) < 4);
    let (mut out, x) = (device.zeros::<u32>(64)?, device.zeros::<u32>(1)?);
    follow(&mut out, &device.upload(&steps)?, &x).launch(64)?;
    let Err(Error::Fault(fault)) = out.to_vec() else {
        panic!("no fault")
    };
    assert_eq!((fault.item(), fault.index()), (&[35][..], Some(1035)));
    Ok(())
}

fn group_operations_need_every_item(device: &Device) -> Result<()> {
    #[kernel(group = 32)]
    fn some(at: Item, out: &mut [u32]) {
        if at.subgroup_any(out[at] > 0) {
            out[at] = at.group_sum(1);
        }
    }
    #[kernel(group = 32)]
    fn each_its_own(at: Item, out: &mut [u32]) {
        out[at] = at.group_broadcast(2, at.local());
    }
    #[kernel(group = 32)]
    fn from(at: Item, out: &mut [u32], item: usize) {
        out[at] = at.group_broadcast(3, item);
    }
    let mut out = device.zeros::<u32>(32)?;
    let refusals = [
        (some(&mut out).launch(32), "group_sum(1)"),
        (each_its_own(&mut out).launch(32), "group_broadcast(2"),
    ];
    for (result, snippet) in refusals {
        let Err(Error::Refused { reason, .. }) = result else {
            panic!("{result:?}")
        };
        let line = reason
            .split("subgroups.rs:")
            .nth(1)
            .and_then(|rest| rest.split(':').next());
        points_at(
            include_str!("subgroups.rs"),
            line.unwrap().parse().unwrap(),
            snippet,
        );
    }
    from(&mut out, 32).launch(32)?;
    let Err(Error::Fault(fault)) = out.to_vec() else {
        panic!("no fault")
    };
    assert_eq!(
        fault.cause(),
        &CauseData::Assertion("broadcast from item 32 of a group of 32".into())
    );
    Ok(())
}
