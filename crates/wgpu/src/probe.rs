//! Finds out a software driver that ends long loops early, and says nothing.

use std::sync::{Arc, mpsc};

use lanework_client::runtime::Storage;
use lanework_client::{Error, Result};
use lanework_gpu::Argument;
use lanework_ir::{Access, BinaryOp, Builder, CompareOp, Kernel, Layout, Query, Scalar, verify};
use lanework_opt::Specialisation;
use smallvec::smallvec;

use crate::storage::GpuMemory;
use crate::{Adapter, Call, NAME, Plan, Wgpu};

/// Old versions of lavapipe stop at 65,535.
const ITERATIONS: u32 = 100_000;

const MULTIPLIER: u32 = 1_664_525;

pub(crate) fn check_loops(runtime: &Wgpu, adapter: &Adapter) -> Result<()> {
    let plan = Plan::new(
        &verify(kernel())?,
        &Specialisation::new(vec![1], Vec::new()),
    )?;
    let memory = GpuMemory::zeroed(runtime.stream(), 4)?;
    let args = smallvec![
        Argument::slice(memory.buffer(), 0, &[1]),
        Argument::Scalar(ITERATIONS.into())
    ];
    // The kernel cannot fault here, and the loss of the device is found below.
    drop(runtime.run(&Arc::new(plan), &Call { args, extent: &[1] }, None)?);
    let (sender, receiver) = mpsc::channel();
    // SAFETY: the range is the whole allocation, which nothing else uses.
    drop(unsafe {
        memory.read(
            0..4,
            Box::new(move |bytes| drop(sender.send(bytes.to_vec()))),
        )
    });
    runtime.stream().finish();
    runtime.stream().queue().gpu.check()?;

    let expected = (0..ITERATIONS).fold(0, |state: u32, i| state.wrapping_mul(MULTIPLIER) ^ i);
    match receiver.try_recv() {
        Ok(bytes) if bytes == expected.to_le_bytes() => Ok(()),
        Ok(_) => Err(Error::unavailable(
            NAME,
            format!("{adapter} cuts long loops short, and so gives wrong answers"),
            "install a newer Mesa, such as conda-forge's `mesa-lavapipe`, and name its `lvp_icd` file in VK_ICD_FILENAMES",
        )),
        Err(_) => Err(Error::out_of_memory(4)),
    }
}

/// A loop whose result no compiler can know without running it.
fn kernel() -> Kernel {
    let mut b = Builder::new("lanework_probe", 1);
    let out = b.buffer("out", Scalar::U32, 1, Layout::Contiguous, Access::Write);
    let count = b.scalar("count", Scalar::U32);
    let count = b.param(count);
    let [zero, one, multiplier] = [0, 1, MULTIPLIER].map(|value| b.constant(value));
    let last = b.while_loop(
        &[zero, zero],
        |b, carried| b.compare(CompareOp::Lt, carried[0], count),
        |b, carried| {
            let product = b.binary(BinaryOp::Mul, carried[1], multiplier);
            let count = b.binary(BinaryOp::Add, carried[0], one);
            [count, b.binary(BinaryOp::Xor, product, carried[0])].into()
        },
    );
    let item = b.query(Query::Global, 0);
    b.store(out, &[item], last[1]);
    b.finish()
}
