//! Atomics on buffers and on shared memory.

use lanework_ir::{Access, AtomicOp, Builder, Const, Layout, Op, Query, Scalar, verify};

use super::native;
use crate::allowances::allows_operation;
use crate::harness::*;
use crate::raw::{Data, Input, Job, agree};
use crate::{ballast, edges};

pub(super) const TESTS: &[Test] = &[
    case!(each_operation_on_32_bits),
    case!(each_operation_on_64_bit_integers).needs(&[Need::I64, Need::Atomics64]),
    case!(each_operation_on_f64).needs(&[Need::F64, Need::Atomics64]),
    case!(methods_under_contention),
    case!(exchanges_under_contention),
    case!(exchange_compares_bits),
    case!(float_extremes_under_contention),
    case!(tickets_are_unique),
    case!(tickets_in_shared_memory),
    case!(swaps_lose_nothing),
    case!(histogram_through_shared_memory),
    case!(only_active_items_count),
    case!(load_sees_an_earlier_update),
    case!(contended_float_sum).large(),
];

fn each_operation_on_32_bits(device: &Device) -> Result<()> {
    [Scalar::I32, Scalar::U32, Scalar::F32]
        .into_iter()
        .try_for_each(|scalar| each_operation(device, scalar))
}

fn each_operation_on_f64(device: &Device) -> Result<()> {
    each_operation(device, Scalar::F64)
}

fn each_operation_on_64_bit_integers(device: &Device) -> Result<()> {
    [Scalar::I64, Scalar::U64]
        .into_iter()
        .try_for_each(|scalar| each_operation(device, scalar))
}

/// Each item has a cell of its own in a buffer and in shared memory, and notes it before and after.
fn each_operation(device: &Device, scalar: Scalar) -> Result<()> {
    let mut ops = AtomicOp::ALL.to_vec();
    ops.retain(|op| op.combiner().is_none_or(|combiner| combiner.takes(scalar)));
    let edges = &edges::of(scalar)[..8];
    let operands: Vec<[Const; 3]> = grid([8, 8])
        .map(|[i, j]| [edges[i], edges[j], edges[7 - j]])
        .collect();

    let mut b = Builder::new("each_operation", 1);
    let (item, me) = (b.query(Query::Global, 0), b.query(Query::Local, 0));
    let [x, y, z] = ["x", "y", "z"].map(|name| {
        let buffer = b.buffer(name, scalar, 1, Layout::Contiguous, Access::Read);
        b.load(buffer, &[item])
    });
    let cells = b.buffer("cells", scalar, 1, Layout::Contiguous, Access::Write);
    let notes = b.buffer("notes", scalar, 2, Layout::Contiguous, Access::Write);
    let shared = b.shared("shared", scalar, &[32]);
    ballast::add(&mut b);
    let mut rows = 0usize;
    for &op in &ops {
        for (memory, index) in [(cells, item), (shared, me)] {
            b.store(memory, &[index], x);
            let before = b.atomic(op, memory, &[index], &[y, z][..op.operands()]);
            for note in [before, b.load(memory, &[index])] {
                let row = b.constant(rows);
                b.store(notes, &[row, item], note);
                rows += 1;
            }
        }
    }
    let inputs =
        (0..3).map(|n| Input::Read(Data::new(scalar, &[64], operands.iter().map(|fed| fed[n]))));
    let outputs = [&[64][..], &[rows, 64]].map(|shape| Input::Write(Data::zeros(scalar, shape)));
    let job = Job {
        kernel: verify(b.finish()).expect("the kernel is valid source IR"),
        args: inputs.chain(outputs).collect(),
        range: vec![64],
        group: Some(vec![32]),
    };

    let notes = &job.run(device)?[1];
    for ([op, space, after, item], &got) in grid([ops.len(), 2, 2, 64]).zip(notes.values()) {
        let (op, [x, y, z]) = (ops[op], operands[item]);
        let rust = |op, args| native::result(op, args, scalar).expect("it cannot fault");
        let combiner = op.combiner().filter(|_| after == 1).map(Op::Binary);
        let want = match (op, combiner) {
            _ if after == 0 => x,
            (_, Some(combiner)) => rust(combiner, [x, y, z]),
            (AtomicOp::Swap, _) => y,
            (AtomicOp::CompareExchange, _) if x == y => z,
            _ => x,
        };
        let (space, what) = (
            ["a buffer", "shared memory"][space],
            ["gave", "left"][after],
        );
        assert!(
            agree(got, want)
                || combiner.is_some_and(|op| allows_operation(
                    device.info(),
                    op,
                    [x, y, z],
                    got,
                    &rust
                )),
            "{op:?} of {x}, {y}, {z} in {space} {what} {got}, not {want}"
        );
    }
    Ok(())
}

fn methods_under_contention(device: &Device) -> Result<()> {
    #[kernel]
    fn combine(at: Item, cells: &mut [Atomic<u32>], signed: &mut [Atomic<i32>], x: &[u32]) {
        let x = x[at];
        cells[0].fetch_add(x);
        cells[1].fetch_sub(3);
        cells[2].fetch_min(x);
        cells[3].fetch_max(x);
        cells[4].fetch_and(x | !0x110);
        cells[5].fetch_or(x & 0x1001);
        cells[6].fetch_xor(x);
        cells[7].store(77);
        signed[0].fetch_min(x as i32);
        signed[1].fetch_max(x as i32);
    }
    let x = words(11, 333);
    let start = 0x8000_0ff0;
    let (mut cells, mut signed) = (device.filled(8, start)?, device.zeros::<i32>(2)?);
    combine(&mut cells, &mut signed, &device.upload(&x)?)
        .group(16)
        .launch(333)?;
    let fold = |step: fn(u32, u32) -> u32| x.iter().copied().fold(start, step);
    let want = [
        fold(u32::wrapping_add),
        start - 999,
        fold(u32::min),
        fold(u32::max),
        start & !0x110,
        start | 0x1001,
        fold(|a, b| a ^ b),
        77,
    ];
    same("unsigned", &cells.to_vec()?, want);
    let want = [i32::min, i32::max].map(|step| x.iter().map(|&x| x as i32).fold(0, step));
    same("signed", &signed.to_vec()?, want);
    Ok(())
}

fn exchanges_under_contention(device: &Device) -> Result<()> {
    #[device]
    fn multiply(cell: &Atomic<u32>, factor: u32) {
        let mut old = cell.load();
        while let Err(seen) = cell.compare_exchange(old, old.wrapping_mul(factor)) {
            old = seen;
        }
    }
    #[kernel(group = 32)]
    fn products(at: Item, cells: &mut [Atomic<u32>], sum: &mut [Atomic<f32>], x: &[u32]) {
        let part = shared!([Atomic<u32>; 1]);
        // Just one item of the group finds it at zero.
        if part[0].compare_exchange(0, 1).is_ok() {
            cells[2].fetch_add(1);
        }
        multiply(&cells[0], x[at] | 1);
        multiply(&part[0], x[at] | 1);
        at.barrier();
        if at.local() == 0 {
            multiply(&cells[1], part[0].load());
        }
        let mut old = sum[0].fetch_add(0.5);
        while let Err(seen) = sum[0].compare_exchange(old, old + 2.0) {
            old = seen;
        }
    }
    let x = words(14, 320);
    let (mut cells, mut sum) = (device.filled(3, 1u32)?, device.zeros::<f32>(1)?);
    products(&mut cells, &mut sum, &device.upload(&x)?).launch(320)?;
    let product = x.iter().map(|x| x | 1).fold(1, u32::wrapping_mul);
    same("cells", &cells.to_vec()?, [product, product, 11]);
    same("sum", &sum.to_vec()?, [800.0]);
    Ok(())
}

fn exchange_compares_bits(device: &Device) -> Result<()> {
    #[device]
    fn exchange(cell: &Atomic<f32>, expected: f32) -> f32 {
        match cell.compare_exchange(expected, 7.0) {
            Ok(_) => cell.load(),
            Err(found) => found,
        }
    }
    #[kernel]
    fn each(at: Item, out: &mut [f32], cells: &mut [Atomic<f32>], expected: &[f32]) {
        out[at] = exchange(&cells[at], expected[at]);
    }
    let (held, expected) = ([f32::NAN, -0.0, 1.5, 1.5], [f32::NAN, 0.0, 1.5, 2.5]);
    let (mut out, mut cells) = (device.zeros::<f32>(4)?, device.upload(&held)?);
    each(&mut out, &mut cells, &device.upload(&expected)?).launch(4)?;
    let want = [7.0, -0.0, 7.0, 1.5];
    same("results", &out.to_vec()?, want);
    let plain = [0, 1, 2, 3].map(|at| exchange(&Atomic::new(held[at]), expected[at]));
    same("results on the host", &plain, want);
    Ok(())
}

fn float_extremes_under_contention(device: &Device) -> Result<()> {
    #[kernel(group = 32)]
    fn extremes(at: Item, cells: &mut [Atomic<f32>], x: &[f32]) {
        let most = shared!([Atomic<f32>; 1]);
        cells[0].fetch_min(x[at]);
        cells[1].fetch_max(x[at]);
        cells[2].fetch_min(0f32.copysign(x[at]));
        most[0].fetch_max(x[at]);
        at.barrier();
        cells[3].fetch_max(most[0].load());
    }
    let number = |word: &u32| {
        if word.is_multiple_of(5) {
            f32::NAN
        } else {
            *word as i32 as f32
        }
    };
    let x: Vec<f32> = words(15, 320).iter().map(number).collect();
    let mut cells = device.filled(4, f32::NAN)?;
    extremes(&mut cells, &device.upload(&x)?).launch(320)?;
    let [least, most] = [f32::min, f32::max].map(|step| x.iter().copied().fold(0.0, step));
    same("extremes", &cells.to_vec()?, [least, most, -0.0, most]);
    Ok(())
}

fn tickets_are_unique(device: &Device) -> Result<()> {
    #[kernel]
    fn draw(at: Item, tickets: &mut [u32], next: &mut [Atomic<u32>]) {
        tickets[at] = next[0].fetch_add(1);
    }
    let (mut tickets, mut next) = (device.zeros::<u32>(1001)?, device.zeros::<u32>(1)?);
    draw(&mut tickets, &mut next).launch(1001)?;
    let mut tickets = tickets.to_vec()?;
    tickets.sort_unstable();
    same("tickets", &tickets, 0..1001);
    same("counter", &next.to_vec()?, [1001]);
    Ok(())
}

fn tickets_in_shared_memory(device: &Device) -> Result<()> {
    #[kernel(group = 50)]
    fn compact(at: Item, kept: &mut View<u32, 2>) {
        let next = shared!([Atomic<u32>; 1]);
        if at.local() % 5 < 2 {
            kept[[at.group(), next[0].fetch_add(1) as usize]] = at.index() as u32;
        }
    }
    let mut kept = device.zeros::<u32>([3, 20])?;
    compact(&mut kept).launch(150)?;
    let mut kept = kept.to_vec()?;
    kept.chunks_mut(20).for_each(<[u32]>::sort_unstable);
    same("kept items", &kept, (0..150).filter(|i| i % 5 < 2));
    Ok(())
}

fn swaps_lose_nothing(device: &Device) -> Result<()> {
    #[kernel]
    fn trade(at: Item, got: &mut [u32], cell: &mut [Atomic<u32>]) {
        got[at] = cell[0].swap(at.index() as u32 + 1);
    }
    let (mut got, mut cell) = (device.zeros::<u32>(300)?, device.zeros::<u32>(1)?);
    trade(&mut got, &mut cell).launch(300)?;
    let mut all = [got.to_vec()?, cell.to_vec()?].concat();
    all.sort_unstable();
    same("values", &all, 0..=300);
    Ok(())
}

fn histogram_through_shared_memory(device: &Device) -> Result<()> {
    #[kernel(group = 32)]
    fn histogram(at: Item, counts: &mut [Atomic<u32>], x: &[u8]) {
        let bins = shared!([Atomic<u32>; 32]);
        for i in (at.index()..x.len()).step_by(at.extent()) {
            bins[x[i] as usize].fetch_add(1);
        }
        at.barrier();
        counts[at.local()].fetch_add(bins[at.local()].load());
    }
    // Many neighbours fall into the same bin.
    let x: Vec<u8> = words(12, 1003)
        .iter()
        .map(|word| (word & (word >> 8) & 31) as u8)
        .collect();
    let mut counts = device.zeros::<u32>(32)?;
    histogram(&mut counts, &device.upload(&x)?).launch_groups(3)?;
    let want = (0..32).map(|bin| x.iter().filter(|&&x| x == bin).count() as u32);
    same("counts", &counts.to_vec()?, want);
    Ok(())
}

fn only_active_items_count(device: &Device) -> Result<()> {
    #[kernel]
    fn count(at: Item, counts: &mut [Atomic<u32>]) {
        let i = at.index();
        counts[0].fetch_add(1);
        for _ in 0..i % 4 {
            counts[1].fetch_add(1);
        }
        if i < counts.len() {
            counts[i].fetch_add(1000);
        }
    }
    let mut counts = device.zeros::<u32>(3)?;
    count(&mut counts).group(64).launch(101)?;
    same("counts", &counts.to_vec()?, [1101, 1150, 1000]);
    Ok(())
}

fn load_sees_an_earlier_update(device: &Device) -> Result<()> {
    #[kernel]
    fn steps(at: Item, out: &mut [u32], cells: &mut [Atomic<u32>]) {
        let i = at.index();
        let first = cells[i].load();
        while cells[i].load() < i as u32 % 4 + 5 {
            cells[i].fetch_add(1);
        }
        out[i] = cells[i].load() - first;
    }
    let (mut out, mut cells) = (device.zeros::<u32>(37)?, device.filled(37, 5u32)?);
    steps(&mut out, &mut cells).launch(37)?;
    same("steps", &out.to_vec()?, (0..37).map(|i| i % 4));
    Ok(())
}

fn contended_float_sum(device: &Device) -> Result<()> {
    let mut b = Builder::new("count", 1);
    let sum = b.buffer("sum", Scalar::F32, 1, Layout::Contiguous, Access::Write);
    let (first, one) = (b.constant(0usize), b.constant(1f32));
    b.atomic(AtomicOp::Add, sum, &[first], &[one]);
    let job = Job {
        kernel: verify(b.finish()).expect("the kernel is valid source IR"),
        args: vec![Input::Write(Data::zeros(Scalar::F32, &[1]))],
        range: vec![300_000],
        group: None,
    };
    // Every partial sum is exact, so the order does not count.
    assert_eq!(job.run(device)?[0].values(), [300_000f32.into()]);
    Ok(())
}
