//! Faults: what is reported, and what becomes of the buffers.
//!
//! Of several faults a device may report any, so in most tests a single item faults.

use lanework_client::Fault;
use lanework_ir::{Access, CauseData};

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(read_just_past_the_end),
    case!(write_before_the_start),
    case!(wild_index_in_any_lane).needs(&[Need::I64]),
    case!(each_axis_is_checked),
    case!(index_wraps_in_the_middle_of_a_group),
    case!(unused_read_still_faults),
    case!(read_of_an_empty_buffer),
    case!(fault_late_in_a_loop),
    case!(fault_ends_an_endless_loop).needs(&[Need::I64]),
    case!(fault_between_barriers),
    case!(private_array_is_checked),
    case!(atomic_is_checked),
    case!(division).needs(&[Need::I64]),
    case!(division_by_a_uniform_zero),
    case!(assertion),
    case!(whatever_else_panics_in_rust).needs(&[Need::I64]),
    case!(first_fault_of_an_item_is_reported).needs(&[Need::I64]),
    case!(one_of_many_faults_is_reported),
    case!(nothing_is_written_out_of_bounds),
    case!(spoiled_buffers_and_their_recovery),
    case!(sync_reports_a_fault),
];

/// The fault that a buffer reads as.
#[track_caller]
pub(super) fn fault_of<T: Element, const D: usize>(buffer: &Buffer<T, D>) -> Fault {
    match buffer.to_vec().map(drop) {
        Err(Error::Fault(fault)) => fault,
        other => panic!("expected a fault, but got {other:?}"),
    }
}

/// Asserts who faulted, and that the line of this file that the fault names holds `snippet`.
#[track_caller]
fn blames(fault: &Fault, kernel: &str, item: &[usize], snippet: &str) {
    assert_eq!(fault.kernel(), kernel, "{fault}");
    assert!(
        fault
            .item()
            .iter()
            .map(|&at| at as usize)
            .eq(item.iter().copied()),
        "not item {item:?}: {fault}"
    );
    assert_eq!(&*fault.location().file, file!(), "{fault}");
    points_at(include_str!("faults.rs"), fault.location().line, snippet);
}

#[track_caller]
pub(super) fn out_of_bounds(
    fault: &Fault,
    name: &str,
    access: Access,
    index: usize,
    length: usize,
) {
    assert!(
        matches!(fault.cause(), CauseData::OutOfBounds { name: n, access: a, .. } if n == name && *a == access),
        "not a {access:?} of `{name}`: {fault}"
    );
    assert_eq!(
        (fault.index(), fault.length()),
        (Some(index as u64), Some(length as u64)),
        "{fault}"
    );
}

#[kernel]
fn next(at: Item, out: &mut [u32], x: &[u32]) {
    out[at] = x[at.index() + 1];
}

fn read_just_past_the_end(device: &Device) -> Result<()> {
    for length in [1, 16, 64, 77, 256] {
        let mut out = device.zeros::<u32>(length)?;
        next(&mut out, &device.zeros::<u32>(length)?).launch(length)?;
        let fault = fault_of(&out);
        blames(&fault, "next", &[length - 1], "x[at.index() + 1]");
        out_of_bounds(&fault, "x", Access::Read, length, length);
    }
    Ok(())
}

fn write_before_the_start(device: &Device) -> Result<()> {
    #[kernel]
    fn previous(at: Item, out: &mut [u8]) {
        out[(at.index() as i32 - 1) as usize] = 1;
    }
    let mut out = device.zeros::<u8>(200)?;
    previous(&mut out).launch(128)?;
    let fault = fault_of(&out);
    blames(&fault, "previous", &[0], "as usize] = 1");
    out_of_bounds(&fault, "out", Access::Write, usize::MAX, 200);
    Ok(())
}

fn wild_index_in_any_lane(device: &Device) -> Result<()> {
    #[device]
    fn look_up(table: &[u32], index: usize) -> u32 {
        table[index]
    }
    #[kernel]
    fn gather(at: Item, out: &mut [u32], x: &[u32], from: &[usize]) {
        ballast(at.index(), at.extent());
        out[at] = look_up(x, from[at]);
    }
    let x = device.zeros::<u32>(10)?;
    // The low 32 bits of some, and the byte offsets of others, are within bounds.
    for (item, index) in [
        (0, 10),
        (7, 1 << 32),
        (31, 1 << 62),
        (64, 1 << 63),
        (69, usize::MAX),
    ] {
        let mut from = [9; 70];
        from[item] = index;
        let mut out = device.zeros::<u32>(70)?;
        gather(&mut out, &x, &device.upload(&from)?).launch(70)?;
        let fault = fault_of(&out);
        blames(&fault, "gather", &[item], "table[index]");
        assert_eq!(
            (fault.index(), fault.length()),
            (Some(index as u64), Some(10)),
            "{fault}"
        );
    }
    Ok(())
}

fn each_axis_is_checked(device: &Device) -> Result<()> {
    #[kernel]
    fn nudge(at: Item<2>, image: &mut View<f32, 2>, down: usize, right: usize) {
        let [row, column] = at.index();
        let off = (row == 3 && column == 18) as usize;
        image[[row + off * down, column + off * right]] = 1.0;
    }
    // One step to the right is still within the allocation.
    for (down, right, axis, index, length) in [(2, 0, 0, 5, 5), (0, 1, 1, 19, 19)] {
        let mut image = device.zeros::<f32>([5, 19])?;
        nudge(&mut image, down, right)
            .group([2, 8])
            .launch([5, 19])?;
        let fault = fault_of(&image);
        blames(&fault, "nudge", &[3, 18], "image[[row + off");
        out_of_bounds(&fault, "image", Access::Write, index, length);
        assert!(
            matches!(fault.cause(), CauseData::OutOfBounds { axis: Some(a), .. } if *a == axis),
            "{fault}"
        );
    }
    Ok(())
}

/// The first and the last item of the group are within bounds.
fn index_wraps_in_the_middle_of_a_group(device: &Device) -> Result<()> {
    #[kernel]
    fn wrapped(at: Item, out: &mut [u32], x: &[u32], start: u8) {
        out[at] = x[(at.index() as u8).wrapping_add(start) as usize];
    }
    let mut out = device.zeros::<u32>(64)?;
    wrapped(&mut out, &device.zeros::<u32>(255)?, 250).launch(64)?;
    let fault = fault_of(&out);
    blames(&fault, "wrapped", &[5], "wrapping_add(start)");
    out_of_bounds(&fault, "x", Access::Read, 255, 255);
    Ok(())
}

fn unused_read_still_faults(device: &Device) -> Result<()> {
    #[kernel]
    fn peek(at: Item, out: &mut [u32], x: &[u32]) {
        let _unused = x[at];
        out[at] = 1;
    }
    let mut out = device.zeros::<u32>(20)?;
    peek(&mut out, &device.zeros::<u32>(19)?).launch(20)?;
    blames(&fault_of(&out), "peek", &[19], "let _unused");
    Ok(())
}

fn read_of_an_empty_buffer(device: &Device) -> Result<()> {
    #[kernel]
    fn clamped(at: Item, out: &mut [u32], x: &[u32]) {
        if at.index() == 41 {
            out[at] = x[at.index().min(x.len().wrapping_sub(1))];
        }
    }
    let mut out = device.zeros::<u32>(50)?;
    clamped(&mut out, &device.zeros::<u32>(0)?).launch(50)?;
    let fault = fault_of(&out);
    blames(&fault, "clamped", &[41], ".min(x.len()");
    out_of_bounds(&fault, "x", Access::Read, 41, 0);
    Ok(())
}

fn fault_late_in_a_loop(device: &Device) -> Result<()> {
    #[kernel]
    fn window(at: Item, out: &mut [u32], x: &[u32], width: usize, stop: usize) {
        for k in 0..width {
            if k == stop {
                break;
            }
            out[at] += x[at.index() + k];
        }
    }
    let (mut out, x) = (device.zeros::<u32>(64)?, device.filled(68, 1)?);
    // The loop's range goes out of bounds, but the loop does not.
    window(&mut out, &x, 1000, 5).launch(64)?;
    same("sums", &out.to_vec()?, [5; 64]);
    window(&mut out, &x, 6, 1000).launch(64)?;
    let fault = fault_of(&out);
    blames(&fault, "window", &[63], "x[at.index() + k]");
    out_of_bounds(&fault, "x", Access::Read, 68, 68);
    Ok(())
}

fn fault_ends_an_endless_loop(device: &Device) -> Result<()> {
    #[kernel]
    fn search(at: Item, out: &mut [usize], x: &[u32]) {
        let mut j = at.index();
        while x[j] != 1 {
            j += 1;
        }
        out[at] = j;
    }
    let mut x = [0; 30];
    x[22] = 1;
    let mut out = device.zeros::<usize>(24)?;
    search(&mut out, &device.upload(&x)?).launch(24)?;
    let fault = fault_of(&out);
    blames(&fault, "search", &[23], "while x[j] != 1");
    out_of_bounds(&fault, "x", Access::Read, 30, 30);
    Ok(())
}

fn fault_between_barriers(device: &Device) -> Result<()> {
    #[kernel(group = 24)]
    fn shift(at: Item, out: &mut [u32]) {
        let slots = shared!([u32; 25]);
        for round in 0..at.group() + 1 {
            at.barrier();
            slots[at.local() + round] = 1;
            at.barrier();
        }
        out[at] = slots[at.local()];
    }
    let mut out = device.zeros::<u32>(72)?;
    shift(&mut out).launch(72)?;
    let fault = fault_of(&out);
    blames(&fault, "shift", &[71], "slots[at.local() + round]");
    out_of_bounds(&fault, "slots", Access::Write, 25, 25);
    Ok(())
}

fn private_array_is_checked(device: &Device) -> Result<()> {
    #[kernel]
    fn pick(at: Item, out: &mut [u32]) {
        let primes = [2, 3, 5, 7];
        out[at] = primes[at.index() / 8];
    }
    let mut out = device.zeros::<u32>(33)?;
    pick(&mut out).launch(33)?;
    let fault = fault_of(&out);
    blames(&fault, "pick", &[32], "primes[at.index() / 8]");
    assert_eq!(
        (fault.index(), fault.length()),
        (Some(4), Some(4)),
        "{fault}"
    );
    Ok(())
}

fn atomic_is_checked(device: &Device) -> Result<()> {
    #[kernel]
    fn tally(at: Item, counts: &mut [Atomic<u32>]) {
        counts[at.index() / 10].fetch_add(1);
    }
    let mut counts = device.zeros::<u32>(4)?;
    tally(&mut counts).launch(41)?;
    let fault = fault_of(&counts);
    blames(&fault, "tally", &[40], "fetch_add(1)");
    out_of_bounds(&fault, "counts", Access::Write, 4, 4);
    Ok(())
}

fn division(device: &Device) -> Result<()> {
    #[kernel]
    fn divide(at: Item, x: &mut [i32], y: &[i32], form: u32) {
        match form {
            0 => x[at] /= y[at],
            1 => x[at] %= y[at],
            2 => x[at] = ((x[at] >> 24) as i8 / y[at] as i8) as i32,
            _ => x[at] = (((x[at] as i64) << 32) % y[at] as i64) as i32,
        }
    }
    for (form, snippet) in (0..).zip(["/= y[at]", "%= y[at]", "/ y[at] as i8", "% y[at] as i64"]) {
        for (divisor, cause) in [
            (0, CauseData::DivisionByZero),
            (-1, CauseData::DivisionOverflow),
        ] {
            let mut y = [3; 45];
            y[37] = divisor;
            let mut x = device.filled(45, i32::MIN)?;
            divide(&mut x, &device.upload(&y)?, form).launch(45)?;
            let fault = fault_of(&x);
            blames(&fault, "divide", &[37], snippet);
            assert_eq!((fault.cause(), fault.index()), (&cause, None), "{fault}");
        }
    }
    Ok(())
}

fn division_by_a_uniform_zero(device: &Device) -> Result<()> {
    #[kernel]
    fn share(at: Item, out: &mut [u32], parts: u32, who: usize) {
        if at.index() == who {
            let _unused = 7 / parts;
        }
        out[at] = 1;
    }
    let mut out = device.zeros::<u32>(50)?;
    // The item that would divide is in a group, but beyond the range.
    share(&mut out, 0, 50).group(64).launch(50)?;
    same("marks", &out.to_vec()?, [1; 50]);
    share(&mut out, 0, 21).group(64).launch(50)?;
    let fault = fault_of(&out);
    blames(&fault, "share", &[21], "7 / parts");
    assert_eq!(fault.cause(), &CauseData::DivisionByZero);
    Ok(())
}

fn assertion(device: &Device) -> Result<()> {
    #[kernel]
    fn positive(at: Item<3>, x: &mut View<f32, 3>) {
        assert!(x[at] > 0.0, "weights must be positive");
        x[at] = 2.0;
    }
    let mut weights = [1.0; 3 * 4 * 9];
    let mut x = device.upload_shaped([3, 4, 9], &weights)?;
    positive(&mut x).group([2, 3, 4]).launch([3, 4, 9])?;
    same("weights", &x.to_vec()?, [2.0; 108]);
    weights[2 * 36 + 9 + 6] = f32::NAN;
    x.write(&weights)?;
    positive(&mut x).group([2, 3, 4]).launch([3, 4, 9])?;
    let fault = fault_of(&x);
    blames(&fault, "positive", &[2, 1, 6], "assert!(x[at] > 0.0");
    assert_eq!(
        fault.cause(),
        &CauseData::Assertion("weights must be positive".into())
    );
    Ok(())
}

fn whatever_else_panics_in_rust(device: &Device) -> Result<()> {
    #[kernel]
    fn misuse(at: Item, out: &mut [usize], form: u32) {
        let zero_in_one = at.index() ^ 29;
        match form {
            0 => out[at] = out[at].clamp(1, zero_in_one),
            1 => out[at] = 7usize.div_ceil(zero_in_one),
            2 => {
                for n in (0..3).step_by(zero_in_one) {
                    out[at] += n;
                }
            }
            _ if zero_in_one == 0 => unreachable!(),
            _ => {}
        }
    }
    for (form, snippet) in (0..).zip([".clamp(1", ".div_ceil(", ".step_by(", "unreachable!"]) {
        let mut out = device.zeros::<usize>(40)?;
        misuse(&mut out, form).launch(40)?;
        blames(&fault_of(&out), "misuse", &[29], snippet);
    }
    Ok(())
}

fn first_fault_of_an_item_is_reported(device: &Device) -> Result<()> {
    #[kernel]
    fn twice(at: Item, out: &mut [usize]) {
        let share = 100 / (63 - at.index());
        out[at] = share;
    }
    let mut out = device.zeros::<usize>(63)?;
    twice(&mut out).launch(64)?;
    let fault = fault_of(&out);
    blames(&fault, "twice", &[63], "let share = 100");
    Ok(())
}

fn one_of_many_faults_is_reported(device: &Device) -> Result<()> {
    let mut out = device.zeros::<u32>(3000)?;
    next(&mut out, &device.zeros::<u32>(100)?).launch(3000)?;
    let fault = fault_of(&out);
    let item = fault.item()[0] as usize;
    assert!((99..3000).contains(&item), "{fault}");
    out_of_bounds(&fault, "x", Access::Read, item + 1, 100);
    Ok(())
}

fn nothing_is_written_out_of_bounds(device: &Device) -> Result<()> {
    #[kernel]
    fn flood(at: Item, out: &mut [u32]) {
        out[at] = 0;
    }
    let before = device.filled(21, UNTOUCHED)?;
    let mut out = device.zeros::<u32>(21)?;
    let after = device.filled(21, UNTOUCHED)?;
    flood(&mut out).launch(5000)?;
    assert_eq!(fault_of(&out).length(), Some(21));
    same("the buffer before", &before.to_vec()?, [UNTOUCHED; 21]);
    same("the buffer after", &after.to_vec()?, [UNTOUCHED; 21]);
    Ok(())
}

fn spoiled_buffers_and_their_recovery(device: &Device) -> Result<()> {
    let x = device.upload(&[1, 2, 3, 4])?;
    let mut spoiled = device.zeros::<u32>(4)?;
    next(&mut spoiled, &x).launch(4)?;
    let (mut computed, mut copied) = (device.zeros::<u32>(4)?, device.zeros::<u32>(4)?);
    next(&mut computed, &spoiled).launch(3)?;
    copied.copy_from(&computed)?;

    let fault = fault_of(&spoiled);
    spoiled.slice(0, 1..)?.fill(0)?;
    next(&mut spoiled, &x).launch(3)?;
    for buffer in [&spoiled, &computed, &copied, &spoiled.slice(0, ..1)?] {
        assert_eq!(fault_of(buffer), fault);
    }
    same("the input", &x.to_vec()?, [1, 2, 3, 4]);

    spoiled.fill(9)?;
    computed.write(&[8, 7, 6, 5])?;
    copied.copy_from(&x)?;
    next(&mut spoiled, &computed).launch(3)?;
    same("after a fill and a write", &spoiled.to_vec()?, [7, 6, 5, 9]);
    same("after a copy", &copied.to_vec()?, [1, 2, 3, 4]);
    Ok(())
}

fn sync_reports_a_fault(device: &Device) -> Result<()> {
    let x = device.zeros::<u32>(4)?;
    next(&mut device.zeros::<u32>(4)?, &x).launch(4)?;
    match device.sync() {
        Err(Error::Fault(fault)) => blames(&fault, "next", &[3], "x[at.index() + 1]"),
        other => panic!("expected a fault, but got {other:?}"),
    }
    next(&mut device.zeros::<u32>(3)?, &x).launch(3)?;
    device.sync()
}
