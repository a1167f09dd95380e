//! Pins that the CPU pipeline makes vector code of four workloads, with no gather or scatter.

use std::collections::BTreeMap;

use lanework::ir::{Kernel, Op, Verified};
use lanework::{Buffer, Element};
use lanework_opt::{Specialisation, Target, lower};
use lanework_workloads::kernels;

#[test]
fn saxpy() {
    let source = kernels::saxpy(&mut buffer(), &buffer(), 0.5, 0).kernel();
    assert_widened(&source.unwrap(), 0);
}

#[test]
fn mandelbrot() {
    let source = kernels::mandelbrot(&mut buffer(), 0, 0).kernel();
    // The three operations of `ci` depend on the row alone.
    assert_widened(&source.unwrap(), 3);
}

#[test]
fn reduce() {
    let source = kernels::reduce(&mut buffer(), &buffer(), 0).kernel();
    assert_widened(&source.unwrap(), 0);
}

#[test]
fn matmul_tiled() {
    let source = kernels::matmul_tiled(&mut buffer(), &buffer(), &buffer(), 0).kernel();
    assert_widened(&source.unwrap(), 0);
}

/// A kernel's IR does not depend on its arguments.
fn buffer<T: Element>() -> Buffer<T> {
    lanework::device_named("check")
        .unwrap()
        .upload(&[])
        .unwrap()
}

/// Every float operation of the source that differs between lanes must come out on full vectors. At most
/// `uniform` of them are the same for a whole row of items, and may stay scalar.
fn assert_widened(source: &Verified, uniform: usize) {
    let spec = Specialisation::new(source.group().unwrap().to_vec(), Vec::new());
    for (bits, registers) in [(128, 16), (256, 16), (512, 32)] {
        let lowered = lower(source, &spec, &Target::new(bits, registers, |_| true)).unwrap();
        let kernel = lowered.kernel();
        for inst in kernel.walk(kernel.body()) {
            let op = kernel[inst].op;
            assert!(
                !matches!(op, Op::Gather(_) | Op::Scatter(_)),
                "{op:?} at {bits} bits in\n{kernel}"
            );
        }
        let widths = float_widths(kernel);
        let (wide, narrow): (Vec<_>, Vec<_>) =
            widths.iter().partition(|&(_, &width)| width >= bits);
        assert!(
            !wide.is_empty() && narrow.len() <= uniform,
            "narrower than {bits} bits: {narrow:?} in\n{kernel}"
        );
    }
}

/// The most bits that each float operation, told by its place in the source, is done on.
fn float_widths(kernel: &Kernel) -> BTreeMap<String, u32> {
    let mut widths = BTreeMap::new();
    for inst in kernel.walk(kernel.body()).map(|inst| &kernel[inst]) {
        if let Op::Binary(op) = inst.op
            && let ty = kernel.ty(inst.results[0])
            && ty.scalar().is_float()
        {
            let width = widths
                .entry(format!("{} at {}", op.name(), kernel[inst.span]))
                .or_default();
            *width = u32::max(*width, u32::from(ty.lanes()) * ty.scalar().bits());
        }
    }
    widths
}
