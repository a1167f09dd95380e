//! Kernels that each need one thing which a device may lack. It runs them right, or refuses them.

use lanework_ir::{Access, BinaryOp, Builder, Const, Layout, Query, Scalar, verify};

use crate::harness::*;
use crate::raw::{Data, Input, Job};

pub(super) const TESTS: &[Test] = &[
    case!(f64_only_inside_a_kernel).needs(&[Need::F64]),
    case!(i64_only_inside_a_kernel).needs(&[Need::I64]),
    case!(atomics_of_64_bits_only_in_shared_memory).needs(&[Need::I64, Need::Atomics64]),
    case!(shared_array_of_96_kibibytes).needs(&[Need::SharedBytes(96 << 10)]),
    case!(twelve_buffers).needs(&[Need::Buffers(12)]),
    case!(more_scalars_than_fit_in_256_bytes),
];

/// Launches, and asserts that an error left the output as it was.
fn launch_or_refuse(
    device: &Device,
    length: usize,
    launch: impl FnOnce(&mut Buffer<u32>) -> Result<()>,
) -> Result<Vec<u32>> {
    let mut out = device.filled(length, UNTOUCHED)?;
    let launched = launch(&mut out);
    let out = out.to_vec()?;
    launched.inspect_err(|_| same("after the refusal", &out, vec![UNTOUCHED; length]))?;
    Ok(out)
}

fn f64_only_inside_a_kernel(device: &Device) -> Result<()> {
    #[kernel]
    fn scale(at: Item, out: &mut [u32], x: u32) {
        out[at] = ((x + at.index() as u32) as f64 * 0.75) as u32;
    }
    let out = launch_or_refuse(device, 9, |out| scale(out, 1 << 31).launch(9))?;
    same("products", &out, (0..9).map(|i| (3 << 29) + i * 3 / 4));
    Ok(())
}

fn i64_only_inside_a_kernel(device: &Device) -> Result<()> {
    #[device]
    fn high_half(x: u32, i: u32) -> u32 {
        ((x as u64 * (x - i) as u64) >> 32) as u32
    }
    #[kernel]
    fn multiply(at: Item, out: &mut [u32], x: u32) {
        out[at] = high_half(x, at.index() as u32);
    }
    let out = launch_or_refuse(device, 9, |out| multiply(out, u32::MAX).launch(9))?;
    same("products", &out, (0..9).map(|i| high_half(u32::MAX, i)));
    Ok(())
}

fn atomics_of_64_bits_only_in_shared_memory(device: &Device) -> Result<()> {
    #[kernel(group = 20)]
    fn carries(at: Item, out: &mut [u32], x: u32) {
        let sum = shared!([Atomic<u64>; 1]);
        sum[0].fetch_add(x as u64);
        at.barrier();
        out[at] = (sum[0].load() >> 32) as u32;
    }
    let out = launch_or_refuse(device, 40, |out| carries(out, u32::MAX).launch(40))?;
    same("carries", &out, [19; 40]);
    Ok(())
}

fn shared_array_of_96_kibibytes(device: &Device) -> Result<()> {
    #[kernel(group = 8)]
    fn reverse(at: Item, out: &mut [u32]) {
        let slots = shared!([u32; 24_576]);
        slots[24_575 - at.local() * 3000] = at.local() as u32;
        at.barrier();
        out[at] = slots[3575 + at.local() * 3000];
    }
    let out = launch_or_refuse(device, 8, |out| reverse(out).launch(8))?;
    same("reversed", &out, (0..8).rev());
    Ok(())
}

fn twelve_buffers(device: &Device) -> Result<()> {
    hash_of_arguments(device, 11, 0)
}

fn more_scalars_than_fit_in_256_bytes(device: &Device) -> Result<()> {
    hash_of_arguments(device, 1, 70)
}

/// A kernel with an output, and so many inputs and scalars, each of which counts in its own way.
fn hash_of_arguments(device: &Device, inputs: usize, scalars: usize) -> Result<()> {
    let words = words(16, inputs + scalars);
    let mut b = Builder::new("hash", 1);
    let out = b.buffer("out", Scalar::U32, 1, Layout::Contiguous, Access::Write);
    let mut args = vec![Input::Write(Data::zeros(Scalar::U32, &[1]))];
    let (item, factor, mut hash) = (
        b.query(Query::Global, 0),
        b.constant(31u32),
        b.constant(0u32),
    );
    for (n, &word) in words.iter().enumerate() {
        let value = if n < inputs {
            args.push(Input::Read(Data::new(Scalar::U32, &[1], [word.into()])));
            let input = b.buffer(
                format!("x{n}"),
                Scalar::U32,
                1,
                Layout::Contiguous,
                Access::Read,
            );
            b.load(input, &[item])
        } else {
            args.push(Input::Scalar(word.into()));
            let param = b.scalar(format!("x{n}"), Scalar::U32);
            b.param(param)
        };
        let scaled = b.binary(BinaryOp::Mul, hash, factor);
        hash = b.binary(BinaryOp::Add, scaled, value);
    }
    b.store(out, &[item], hash);
    let job = Job {
        kernel: verify(b.finish()).expect("the kernel is valid source IR"),
        args,
        range: vec![1],
        group: None,
    };
    let mix = |hash: u32, &word| hash.wrapping_mul(31).wrapping_add(word);
    assert_eq!(
        job.run(device)?[0].values(),
        [Const::from(words.iter().fold(0, mix))]
    );
    Ok(())
}
