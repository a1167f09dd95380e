//! What must not be mistaken for something else: the code of a similar kernel, or the memory of another buffer.

use lanework_client::{Arg, RawLaunch};
use lanework_ir::{Access, Builder, Layout, Query, Scalar, verify};

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(kernels_that_differ_only_in_a_helper),
    case!(types_of_one_name_get_their_own_code),
    case!(kernel_built_where_a_dropped_one_was),
    case!(one_kernel_at_several_groups_and_strides),
    case!(overlapping_views_as_inputs),
    case!(buffers_dropped_behind_a_slow_kernel).large(),
];

fn kernels_that_differ_only_in_a_helper(device: &Device) -> Result<()> {
    // The two kernels have one name, one path and one place in the source.
    macro_rules! with_a_helper_that_adds {
        ($amount:literal) => {{
            #[device]
            fn helper(x: u32) -> u32 {
                x + $amount
            }
            #[kernel]
            fn apply(at: Item, x: &mut [u32]) {
                x[at] = helper(x[at]);
            }
            let mut x = device.filled(3, 10)?;
            apply(&mut x).launch(3)?;
            x.to_vec()?
        }};
    }
    same("the first", &with_a_helper_that_adds!(1), [11; 3]);
    same("the second", &with_a_helper_that_adds!(2), [12; 3]);
    Ok(())
}

fn types_of_one_name_get_their_own_code(device: &Device) -> Result<()> {
    trait Setting: 'static {
        const VALUE: u32;
    }
    #[kernel]
    fn fill<S: Setting>(at: Item, out: &mut [u32]) {
        out[at] = S::VALUE;
    }
    let mut out = device.zeros::<u32>(3)?;
    {
        struct Chosen;
        impl Setting for Chosen {
            const VALUE: u32 = 100;
        }
        fill::<Chosen>(&mut out).launch(3)?;
    }
    {
        struct Chosen;
        impl Setting for Chosen {
            const VALUE: u32 = 300;
        }
        fill::<Chosen>(&mut out).launch(2)?;
    }
    same("values", &out.to_vec()?, [300, 300, 100]);
    Ok(())
}

/// The constants are equal as floats, or differ in one bit.
fn kernel_built_where_a_dropped_one_was(device: &Device) -> Result<()> {
    let mut out = device.zeros::<u32>(3)?;
    for value in [0.0, -0.0, 1.0, 1.0f32.next_up()] {
        let mut b = Builder::new("fill", 1);
        let memory = b.buffer("out", Scalar::U32, 1, Layout::Contiguous, Access::Write);
        let (item, float) = (b.query(Query::Global, 0), b.constant(value));
        let bits = b.value(lanework_ir::Op::Bitcast, &[float], Scalar::U32);
        b.store(memory, &[item], bits);
        let kernel = verify(b.finish()).expect("the kernel is valid source IR");
        RawLaunch::new(&kernel, [Arg::Write(out.raw_mut())]).launch(&[3])?;
        same("bits", &out.to_vec()?, [value.to_bits(); 3]);
    }
    Ok(())
}

fn one_kernel_at_several_groups_and_strides(device: &Device) -> Result<()> {
    #[kernel]
    fn tag(at: Item, out: &mut [u32], x: &View<u32, 1>) {
        out[at] = x[at] * 100 + at.local() as u32;
    }
    let x = device.upload(&(0..80).collect::<Vec<u32>>())?;
    let mut out = device.zeros::<u32>(40)?;
    for (group, step) in [(8, 1), (8, 2), (32, 2), (8, 1), (32, 1)] {
        let view = x.step_by(0, step)?;
        tag(&mut out, &view).group(group).launch(40)?;
        let want = (0..40).map(|i| (i * step * 100 + i % group) as u32);
        same(format_args!("{group} by {step}"), &out.to_vec()?, want);
    }
    Ok(())
}

fn overlapping_views_as_inputs(device: &Device) -> Result<()> {
    #[kernel]
    fn combine(at: Item, out: &mut [u32], x: &[u8], next: &[u8], back: &View<u8, 1>) {
        out[at] = x[at] as u32 + 100 * next[at] as u32 + 10_000 * back[at] as u32;
    }
    let x = device.upload(&(0..50).collect::<Vec<u8>>())?;
    let mut out = device.zeros::<u32>(49)?;
    combine(&mut out, &x, &x.slice(0, 1..)?, &x.reverse(0)?).launch(49)?;
    let want = (0..49).map(|i| i + 100 * (i + 1) + 10_000 * (49 - i));
    same("sums", &out.to_vec()?, want);
    Ok(())
}

/// An input, the source of a copy and an output are dropped while work on them waits in the queue.
fn buffers_dropped_behind_a_slow_kernel(device: &Device) -> Result<()> {
    #[kernel]
    fn churn(at: Item, x: &mut [u32], rounds: u32) {
        for _ in 0..rounds {
            x[at] = x[at].wrapping_mul(x[at]) ^ 5;
        }
    }
    #[kernel]
    fn copy(at: Item, to: &mut [u32], from: &[u32]) {
        to[at] = from[at];
    }
    let sevens = || device.filled(1000, 7u32);
    let (mut by_kernel, mut by_copy) = (device.zeros(1000)?, device.zeros(1000)?);
    // Compiling would give the slow kernel time to end.
    copy(&mut by_kernel, &by_copy).prepare()?;
    churn(&mut sevens()?, 5000).launch(1000)?;
    copy(&mut by_kernel, &sevens()?).launch(1000)?;
    by_copy.copy_from(&sevens()?)?;
    copy(&mut device.zeros(1000)?, &sevens()?).launch(1000)?;
    on_threads(4, |_| {
        let new = [device.upload(&[9u32; 1000])?, device.filled(1000, 9)?];
        for buffer in new {
            same("a new buffer", &buffer.to_vec()?, [9; 1000]);
        }
        Ok(())
    })?;
    same("the kernel's copy", &by_kernel.to_vec()?, [7; 1000]);
    same("the device's copy", &by_copy.to_vec()?, [7; 1000]);
    Ok(())
}
