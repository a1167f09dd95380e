//! Launches that are long enough for groups to run at the same time.

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(masked_stores_spare_the_elements_of_other_groups).large(),
    case!(counters_lose_no_update).large(),
    case!(groups_do_not_share_their_arrays)
        .large()
        .may_need(&[Need::I64]),
    case!(one_fault_among_many_groups)
        .large()
        .needs(&[Need::I64]),
];

/// A store that loads, blends and stores a whole vector would undo the updates of the other group.
fn masked_stores_spare_the_elements_of_other_groups(device: &Device) -> Result<()> {
    #[kernel(group = 64)]
    fn take_turns(at: Item, counts: &mut [u16], rounds: usize) {
        let me = at.local();
        for round in 0..rounds {
            if me % at.group_count() == at.group() {
                counts[round % 2 * 64 + me] += 1;
            }
        }
    }
    let mut counts = device.zeros::<u16>(128)?;
    for _ in 0..3 {
        take_turns(&mut counts, 1000).launch_groups(16)?;
    }
    same("counts", &counts.to_vec()?, [1500; 128]);
    Ok(())
}

fn counters_lose_no_update(device: &Device) -> Result<()> {
    #[kernel]
    fn count(at: Item, counts: &mut [Atomic<u32>]) {
        let ticket = counts[0].fetch_add(1);
        counts[1].fetch_xor(ticket);
        counts[2 + at.index() % 3].fetch_add(2);
    }
    let mut counts = device.zeros::<u32>(5)?;
    count(&mut counts).launch(300_003)?;
    let all_tickets = (0..300_003).fold(0, |so_far, ticket| so_far ^ ticket);
    same(
        "counts",
        &counts.to_vec()?,
        [300_003, all_tickets, 200_002, 200_002, 200_002],
    );
    Ok(())
}

fn groups_do_not_share_their_arrays(device: &Device) -> Result<()> {
    #[kernel(group = 32)]
    fn look_for_strangers(at: Item, strangers: &mut [Atomic<u32>]) {
        let slots = shared!([usize; 32]);
        let (me, mut own) = (at.local(), [0; 2]);
        own[me & 1] = at.group();
        slots[me] += at.group();
        at.barrier();
        if slots[31 - me] != at.group() || own[0] + own[1] != at.group() {
            strangers[0].fetch_add(1);
        } else if me == 0 {
            strangers[1].fetch_add(1);
        }
    }
    let mut counts = device.zeros::<u32>(2)?;
    look_for_strangers(&mut counts).launch_groups(5000)?;
    same(
        "strangers, and groups that ran",
        &counts.to_vec()?,
        [0, 5000],
    );
    Ok(())
}

fn one_fault_among_many_groups(device: &Device) -> Result<()> {
    #[kernel]
    fn reciprocals(at: Item, out: &mut [usize], pole: usize) {
        out[at] = 1000 / (at.index() ^ pole);
    }
    let mut out = device.zeros::<usize>(200_000)?;
    for pole in [0, 123_457, 199_999] {
        out.fill(0)?;
        reciprocals(&mut out, pole).launch_over_output()?;
        match out.to_vec().map(drop) {
            Err(Error::Fault(fault)) => assert_eq!(fault.item(), [pole as u64]),
            other => panic!("expected a fault in item {pole}, but got {other:?}"),
        }
    }
    Ok(())
}
