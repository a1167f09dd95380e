//! `usize` has 64 bits, also where a device does its arithmetic in 32 as long as that is enough.

use lanework_ir::Access;

use super::faults::{fault_of, out_of_bounds};
use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(small_values),
    case!(values_grow_from_launch_to_launch).needs(&[Need::I64]),
    case!(counter_grows_in_a_loop).needs(&[Need::I64]),
    case!(small_negative_values),
    case!(negative_values_grow_from_launch_to_launch).needs(&[Need::I64]),
    case!(u32_past_two_to_the_31_as_an_index),
    case!(fault_one_before_the_start),
    case!(fault_with_an_index_past_two_to_the_32).needs(&[Need::I64]),
    case!(view_longer_than_two_to_the_32).needs(&[Need::I64]),
];

/// Takes both halves of a value into account.
#[device]
fn folded(x: usize) -> u32 {
    x as u32 ^ ((x >> 32) as u32).wrapping_mul(0x0100_0193)
}

#[device]
fn unsigned_results(i: usize, base: usize, scale: usize) -> [u32; 6] {
    let x = base.wrapping_add(i.wrapping_mul(scale));
    [
        folded(x),
        folded(x / 7),
        folded(x % (i + 3)),
        folded((x >> 3).max(i)),
        (x < 1000) as u32 + 2 * (x > base) as u32 + 4 * ((x as isize) < 0) as u32,
        (x as f32).to_bits(),
    ]
}

/// Launches one kernel for each base and scale in turn.
fn unsigned(device: &Device, launches: &[(usize, usize)]) -> Result<()> {
    #[kernel]
    fn tabulate(at: Item, out: &mut View<u32, 2>, base: usize, scale: usize) {
        let results = unsigned_results(at.index(), base, scale);
        for n in 0..6 {
            out[[at.index(), n]] = results[n];
        }
    }
    let mut out = device.zeros::<u32>([40, 6])?;
    for &(base, scale) in launches {
        tabulate(&mut out, base, scale).launch(40)?;
        let want = (0..40).flat_map(|i| unsigned_results(i, base, scale));
        same(format_args!("{base} + i * {scale}"), &out.to_vec()?, want);
    }
    Ok(())
}

fn small_values(device: &Device) -> Result<()> {
    unsigned(device, &[(0, 0), (990, 1), (1 << 30, 1 << 20)])
}

fn values_grow_from_launch_to_launch(device: &Device) -> Result<()> {
    for power in [31, 32, 63] {
        let edge = 1 << power;
        // The greatest value is just below the edge, on it, and beyond it.
        let launches = [
            (5, 3),
            (edge - 40, 1),
            (edge - 39, 1),
            (edge, 1),
            (0, edge / 32),
            (5, 3),
        ];
        unsigned(device, &launches)?;
    }
    unsigned(device, &[(usize::MAX - 20, 1), (20, usize::MAX)])
}

fn counter_grows_in_a_loop(device: &Device) -> Result<()> {
    #[device]
    fn walk(from: usize, to: usize, step: usize) -> u32 {
        let (mut at, mut sum, mut trips) = (from, 0usize, 0);
        while at < to {
            sum = sum.wrapping_add(at);
            at += step;
            trips += 1;
        }
        folded(at) ^ folded(sum).rotate_left(7) ^ trips
    }
    #[kernel]
    fn walk_all(at: Item, out: &mut [u32], to: usize, step: usize) {
        out[at] = walk(at.index(), to, step);
    }
    let mut out = device.zeros::<u32>(20)?;
    // In some, only the counter's last value or the sum is large.
    for (to, step) in [
        (100, 7),
        (1 << 30, 1 << 25),
        ((1 << 31) - 1, 1 << 30),
        ((1 << 32) - 1, 1 << 30),
        (1 << 63, 1 << 61),
        (100, 7),
    ] {
        walk_all(&mut out, to, step).launch(20)?;
        let want = (0..20).map(|i| walk(i, to, step));
        same(format_args!("to {to} by {step}"), &out.to_vec()?, want);
    }
    Ok(())
}

#[device]
fn signed_results(i: usize, base: isize) -> [u32; 6] {
    let x = base.wrapping_sub(3 * i as isize);
    [
        folded(x as usize),
        folded((x / 4) as usize),
        folded((x % 7) as usize),
        folded((x >> 2).min(5) as usize),
        (x < 0) as u32 + 2 * ((x as usize) < i) as u32 + 4 * (x >= -20) as u32,
        (x as f32).to_bits(),
    ]
}

fn signed(device: &Device, bases: &[isize]) -> Result<()> {
    #[kernel]
    fn tabulate(at: Item, out: &mut View<u32, 2>, base: isize) {
        let results = signed_results(at.index(), base);
        for n in 0..6 {
            out[[at.index(), n]] = results[n];
        }
    }
    let mut out = device.zeros::<u32>([40, 6])?;
    for &base in bases {
        tabulate(&mut out, base).launch(40)?;
        let want = (0..40).flat_map(|i| signed_results(i, base));
        same(format_args!("{base} - 3 * i"), &out.to_vec()?, want);
    }
    Ok(())
}

fn small_negative_values(device: &Device) -> Result<()> {
    signed(device, &[50, -1, -1 << 30])
}

fn negative_values_grow_from_launch_to_launch(device: &Device) -> Result<()> {
    let near = |power: u32| [(-1 << power) + 117, (-1 << power) + 116, -1 << power];
    signed(
        device,
        &[
            [50, 1 << 31, isize::MAX],
            near(31),
            near(32),
            near(63),
            [-1; 3],
        ]
        .concat(),
    )
}

fn u32_past_two_to_the_31_as_an_index(device: &Device) -> Result<()> {
    #[kernel]
    fn gather(at: Item, out: &mut [u32], x: &[u32], from: &[u32], least: usize) {
        let index = from[at] as usize;
        out[at] = if index >= least {
            x[index]
        } else {
            folded(index / 2)
        };
    }
    let (x, mut out) = (device.filled(4, 9)?, device.zeros::<u32>(3)?);
    gather(&mut out, &x, &device.upload(&[1, 2, 3])?, 3).launch(3)?;
    same("small indices", &out.to_vec()?, [0, 1, 9]);
    for index in [1 << 31, u32::MAX] {
        out.fill(0)?;
        gather(&mut out, &x, &device.upload(&[1, index, 3])?, 3).launch(3)?;
        out_of_bounds(&fault_of(&out), "x", Access::Read, index as usize, 4);
    }
    Ok(())
}

fn fault_one_before_the_start(device: &Device) -> Result<()> {
    #[kernel]
    fn previous(at: Item, out: &mut [u32], x: &[u32]) {
        out[at] = x[at.index() - 1];
    }
    let mut out = device.zeros::<u32>(70)?;
    previous(&mut out, &device.zeros::<u32>(70)?).launch(70)?;
    let fault = fault_of(&out);
    assert_eq!(fault.item(), [0], "{fault}");
    out_of_bounds(&fault, "x", Access::Read, usize::MAX, 70);
    Ok(())
}

fn fault_with_an_index_past_two_to_the_32(device: &Device) -> Result<()> {
    #[kernel]
    fn strided(at: Item, out: &mut [u32], x: &[u32], stride: usize) {
        out[at] = x[at.index() / 16 * stride + 1];
    }
    let (x, mut out) = (device.filled(9, 4)?, device.zeros::<u32>(17)?);
    strided(&mut out, &x, 7).launch(17)?;
    same("within bounds", &out.to_vec()?, [4; 17]);
    // The low 32 bits of all but the first are within bounds.
    for stride in [1 << 31, 1 << 32, (5 << 32) + 2, 1 << 63] {
        out.fill(0)?;
        strided(&mut out, &x, stride).launch(17)?;
        let fault = fault_of(&out);
        assert_eq!(fault.item(), [16], "{fault}");
        out_of_bounds(&fault, "x", Access::Read, stride + 1, 9);
    }
    Ok(())
}

fn view_longer_than_two_to_the_32(device: &Device) -> Result<()> {
    #[kernel]
    fn from_the_end(at: Item, out: &mut [u32], x: &View<u32, 1>, back: usize) {
        let index = x.shape()[0] - back + at.index();
        out[at] = x[[index]] ^ folded(index);
    }
    let (one, mut out) = (device.upload(&[6u32])?, device.zeros::<u32>(5)?);
    for length in [9, (1 << 32) + 2, 1 << 47] {
        let x: Buffer<u32> = one.raw().view(&[length], &[0], 0)?.try_into()?;
        out.fill(0)?;
        from_the_end(&mut out, &x, 5).launch(5)?;
        let want = (length - 5..length).map(|index| 6 ^ folded(index));
        same(format_args!("length {length}"), &out.to_vec()?, want);
        from_the_end(&mut out, &x, 4).launch(5)?;
        out_of_bounds(&fault_of(&out), "x", Access::Read, length, length);
    }
    Ok(())
}
