//! `f16` and `bf16` in kernels, against the `half` crate. The `opcodes` module has each operation on edge cases.

use half::{bf16, f16};
use lanework_client::ToDevice;

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(values_of_every_size_convert_both_ways),
    case!(each_operation_is_rounded),
    case!(conversions_round_to_nearest),
    case!(conversions_of_f64).needs(&[Need::F64]),
    case!(buffers_change_their_float_type),
];

fn values_of_every_size_convert_both_ways(device: &Device) -> Result<()> {
    #[kernel]
    fn convert(at: Item, wide: &mut View<f32, 2>, short: &mut [f16], brain: &mut [bf16]) {
        let i = at.index();
        (wide[[0, i]], wide[[1, i]]) = (short[i].to_f32(), f32::from(brain[i]));
        // The next `f32`s reach every rounding case: below a tie, on one and above.
        short[i] = f16::from_f32(f32::from_bits(
            wide[[0, i]].to_bits() + 0xfff + i as u32 % 3,
        ));
        brain[i] = bf16::from_f32(f32::from_bits(
            wide[[1, i]].to_bits() + 0x7fff + i as u32 % 3,
        ));
    }
    // Every exponent, with both parities of the last bit.
    let patterns = || (0..=u16::MAX).step_by(17);
    let short: Vec<f16> = patterns().map(f16::from_bits).collect();
    let brain: Vec<bf16> = patterns().map(bf16::from_bits).collect();
    let mut wide = device.zeros::<f32>([2, short.len()])?;
    let (mut new_short, mut new_brain) = (device.upload(&short)?, device.upload(&brain)?);
    convert(&mut wide, &mut new_short, &mut new_brain).launch(short.len())?;

    let (short, brain) = (
        short.into_iter().map(f32::from),
        brain.into_iter().map(f32::from),
    );
    same(
        "as f32",
        &wide.to_vec()?,
        short.clone().chain(brain.clone()),
    );
    let beyond = |by: u32| move |(x, i): (f32, u32)| f32::from_bits(x.to_bits() + by + i % 3);
    same(
        "f16",
        &new_short.to_vec()?,
        short.zip(0..).map(beyond(0xfff)).map(f16::from_f32),
    );
    same(
        "bf16",
        &new_brain.to_vec()?,
        brain.zip(0..).map(beyond(0x7fff)).map(bf16::from_f32),
    );
    Ok(())
}

/// Values pass through an argument, shared and private memory, a loop and a branch.
fn each_operation_is_rounded(device: &Device) -> Result<()> {
    #[device]
    fn mix<F: Float>(x: F, y: F, scale: F, i: usize) -> F {
        let mut recent = [0.25 as F; 4];
        let mut sum = x;
        for step in 0..i % 7 {
            sum += y * scale;
            recent[(i + step) % 4] = if sum > y { sum - x } else { -sum };
        }
        sum * recent[i % 4] + i as F
    }
    #[kernel(group = 8)]
    fn mix_neighbours<F: Float>(at: Item, x: &mut [F], scale: F) {
        let tile = shared!([F; 8]);
        tile[at.local()] = x[at];
        at.barrier();
        x[at] = mix(x[at], tile[7 - at.local()], scale, at.index());
    }
    fn check<F: Float + Element>(device: &Device, round: fn(f32) -> F) -> Result<()> {
        let x: Vec<F> = words(16, 40)
            .iter()
            .map(|&word| round(word as i32 as f32 / 3e8))
            .collect();
        let mut out = device.upload(&x)?;
        mix_neighbours(&mut out, round(0.37)).launch(40)?;
        same(
            F::SCALAR,
            &out.to_vec()?,
            (0..40).map(|i| mix(x[i], x[i ^ 7], round(0.37), i)),
        );
        Ok(())
    }
    check(device, f16::from_f32)?;
    check(device, bf16::from_f32)
}

fn conversions_round_to_nearest(device: &Device) -> Result<()> {
    #[device]
    fn from_int<F: Float>(n: i32) -> F {
        n as F
    }
    #[device]
    fn to_unsigned<F: Float>(x: F) -> u32 {
        x as u32
    }
    #[kernel]
    fn results(at: Item, out: &mut [f32], x: bf16, n: i32, negative: f16) {
        let all = [
            (x * bf16::from_f32(1.5)).to_f32(),
            (bf16::from_f32(1.007_812_5) * bf16::from_f32(1.5)).to_f32(),
            from_int::<bf16>(n).to_f32(),
            from_int::<bf16>(259).to_f32(),
            to_unsigned(negative) as f32,
            to_unsigned(f16::from_f32(-2.0)) as f32,
            (f16::MAX + f16::from(16_u8)).to_f32(),
            f16::from_bits(negative.to_bits() >> 15).to_f32(),
        ];
        out[at] = all[at.index()];
    }
    let mut out = device.zeros::<f32>(8)?;
    results(
        &mut out,
        bf16::from_f32(1.007_812_5),
        259,
        f16::from_f32(-2.0),
    )
    .launch(8)?;
    let want = [
        1.515_625,
        1.515_625,
        260.0,
        260.0,
        0.0,
        0.0,
        f32::INFINITY,
        1.0 / 16_777_216.0,
    ];
    same("results", &out.to_vec()?, want);
    Ok(())
}

fn conversions_of_f64(device: &Device) -> Result<()> {
    #[kernel]
    fn round(at: Item, x: &mut [f64]) {
        x[at] = f16::from_f64(x[at]).to_f64();
    }
    // Rounding to `f32` first would make the second a tie too.
    let tie: f64 = 1.0 + 1.0 / 2048.0;
    let mut x = device.upload(&[tie, tie.next_up(), -1e10])?;
    round(&mut x).launch(3)?;
    same(
        "results",
        &x.to_vec()?,
        [1.0, 1.0 + 1.0 / 1024.0, f64::NEG_INFINITY],
    );
    Ok(())
}

fn buffers_change_their_float_type(device: &Device) -> Result<()> {
    let x = [0.1_f32, -3.3, 1e6];
    let short = device.upload(&x)?.to_as::<f16>(device)?;
    same("f16", &short.to_vec()?, x.map(f16::from_f32));
    let want = x.map(|x| bf16::from_f32(f16::from_f32(x).to_f32()));
    same("bf16", &short.to_as::<bf16>(device)?.to_vec()?, want);
    Ok(())
}
