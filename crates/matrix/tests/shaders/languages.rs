//! Runs naga's Metal and HLSL writers. No compiler of either language sees the text.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use lanework_ir::{AtomicOp, Kernel, Memory, Op, Scalar, Space, Value};
use lanework_opt::GpuKernel;
use lanework_wgpu::shader::{Options, Shader, translate};

use crate::spirv::{POOR, RICH};

pub static METAL: Language = Language::new("metal", Shader::msl, RICH, metal_refusal);
pub static HLSL: Language = Language::new(
    "hlsl",
    Shader::hlsl,
    Options {
        f32_atomics: false,
        ..RICH
    },
    hlsl_refusal,
);

pub struct Language {
    pub name: &'static str,
    write: fn(&Shader) -> Result<String, String>,
    /// The most that a device with this language offers.
    best: Options,
    /// The error that is due for a kernel, which is worked out from its IR alone.
    refusal: fn(&Kernel) -> Option<String>,
    written: AtomicUsize,
    refused: AtomicUsize,
}

impl Language {
    const fn new(
        name: &'static str,
        write: fn(&Shader) -> Result<String, String>,
        best: Options,
        refusal: fn(&Kernel) -> Option<String>,
    ) -> Self {
        Self {
            name,
            write,
            best,
            refusal,
            written: AtomicUsize::new(0),
            refused: AtomicUsize::new(0),
        }
    }

    pub fn check(&self, kernel: &GpuKernel) -> Result<(), String> {
        let due = (self.refusal)(kernel.kernel());
        for options in [self.best, POOR] {
            let found = (self.write)(&translate(kernel, &options)?).err();
            if found != due {
                return Err(format!("the error is {found:?}, but should be {due:?}"));
            }
        }
        let count = if due.is_some() {
            &self.refused
        } else {
            &self.written
        };
        count.fetch_add(1, Relaxed);
        Ok(())
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (written, refused) = (self.written.load(Relaxed), self.refused.load(Relaxed));
        write!(
            f,
            "{}: {written} kernels written, {refused} refused for a type that it lacks",
            self.name
        )
    }
}

/// Metal has no `f64`. Its only 64-bit atomics are a buffer's minimum and maximum, which give no result.
fn metal_refusal(kernel: &Kernel) -> Option<String> {
    let insts = || kernel.walk(kernel.body()).map(|inst| &kernel[inst]);
    let is_used = |value: Value| {
        insts().any(|inst| {
            inst.args.contains(&value)
                || inst
                    .regions
                    .iter()
                    .any(|&region| kernel[region].yields.contains(&value))
        })
    };
    let is_long_atomic = |memory: Memory| {
        kernel[memory].element.bits() == 64
            && insts().any(|inst| matches!(inst.op, Op::Update(_, other) if other == memory))
    };
    let has_atomics = insts().any(|inst| match inst.op {
        Op::Update(AtomicOp::Min | AtomicOp::Max, memory)
            if kernel[memory].space != Space::Shared && !is_used(inst.results[0]) =>
        {
            false
        }
        op => op.memory().is_some_and(is_long_atomic),
    });
    let lacks = [
        (has_f64(kernel), "FLOAT64"),
        (has_atomics, "SHADER_INT64_ATOMIC_ALL_OPS"),
    ];
    let lacks: Vec<&str> = lacks
        .into_iter()
        .filter_map(|(has, name)| has.then_some(name))
        .collect();
    (!lacks.is_empty()).then(|| format!("Metal lacks {}", lacks.join(" and ")))
}

/// wgpu has no `f64` on DX12.
fn hlsl_refusal(kernel: &Kernel) -> Option<String> {
    has_f64(kernel).then(|| "HLSL lacks FLOAT64".into())
}

fn has_f64(kernel: &Kernel) -> bool {
    let mut values = kernel
        .walk(kernel.body())
        .flat_map(|inst| &kernel[inst].results);
    values.any(|&value| kernel.ty(value).scalar() == Scalar::F64)
}
