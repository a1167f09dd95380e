//! Pins what a few kernels become.

use expect_test::expect_file;
use lanework_client::{Buffer, Device, Element};
use lanework_ir::Verified;
use lanework_lang::{Atomic, Item, kernel, shared};
use lanework_opt::{GpuKernel, Indexing, Specialisation, plan_for_gpu};
use lanework_wgpu::shader::{Options, translate};
use libtest_mimic::{Failed, Trial};
use naga::valid::Capabilities;

use crate::spirv::{POOR, RICH};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::test(
            "snapshots::a_proven_check_leaves_no_code",
            a_proven_check_leaves_no_code,
        ),
        Trial::test(
            "snapshots::a_check_that_can_fail_is_recorded",
            a_check_that_can_fail_is_recorded,
        ),
        Trial::test(
            "snapshots::only_wide_indices_have_64_bits",
            only_wide_indices_have_64_bits,
        ),
        Trial::test(
            "snapshots::floats_are_added_natively_or_by_a_loop",
            floats_are_added_natively_or_by_a_loop,
        ),
        Trial::test(
            "snapshots::barriers_order_buffers_only_between_uses",
            barriers_order_buffers_only_between_uses,
        ),
        Trial::test(
            "snapshots::a_group_keeps_its_shape_if_it_fits",
            a_group_keeps_its_shape_if_it_fits,
        ),
    ]
}

/// A small kernel.
pub fn sample() -> Result<GpuKernel, Failed> {
    lower(
        &saxpy(&mut buffer()?, &buffer()?, 2.0).kernel()?,
        Indexing::Narrow,
    )
}

#[kernel(group = 64)]
fn saxpy(at: Item, y: &mut [f32], x: &[f32], a: f32) {
    let i = at.index();
    if i < y.len() && i < x.len() {
        y[i] += a * x[i];
    }
}

#[kernel(group = 64)]
fn number(at: Item, out: &mut [u32]) {
    out[at.index()] = at.index() as u32;
}

#[kernel(group = 64)]
fn total(at: Item, sum: &mut [Atomic<f32>], x: &[f32]) {
    let part = shared!([f32; 64]);
    let (i, me) = (at.index(), at.local());
    part[me] = if i < x.len() { x[i] } else { 0.0 };
    at.barrier();
    if me == 0 && !sum.is_empty() {
        let mut all = 0.0;
        for k in 0..64 {
            all += part[k];
        }
        sum[0].fetch_add(all);
    }
}

#[kernel(group = 64)]
fn mirror(at: Item, x: &mut [u32]) {
    at.barrier();
    let other = x[63 - at.local()];
    at.barrier();
    x[at.local()] = other;
}

#[kernel(group = [2, 4, 8])]
fn cube(at: Item<3>, out: &mut [u32]) {
    let [z, y, x] = at.index();
    out[(z * 4 + y) * 8 + x] = 1;
}

fn a_proven_check_leaves_no_code() -> Result<(), Failed> {
    let kernel = sample()?;
    assert_eq!(kernel.fault_record(), None);
    expect_file!["snapshots/saxpy.wgsl"].assert_eq(&translate(&kernel, &RICH)?.wgsl()?);
    Ok(())
}

fn a_check_that_can_fail_is_recorded() -> Result<(), Failed> {
    let kernel = lower(&number(&mut buffer()?).kernel()?, Indexing::Narrow)?;
    assert!(kernel.fault_record().is_some());
    expect_file!["snapshots/number.wgsl"].assert_eq(&translate(&kernel, &POOR)?.wgsl()?);
    Ok(())
}

fn only_wide_indices_have_64_bits() -> Result<(), Failed> {
    let sources = [
        saxpy(&mut buffer()?, &buffer()?, 2.0).kernel()?,
        number(&mut buffer()?).kernel()?,
        total(&mut buffer()?, &buffer()?).kernel()?,
    ];
    for source in sources {
        for (indexing, is_wide) in [(Indexing::Narrow, false), (Indexing::Wide, true)] {
            let shader = translate(&lower(&source, indexing)?, &RICH)?;
            let text = shader.wgsl()?;
            assert_eq!(
                text.contains("u64") || text.contains("i64"),
                is_wide,
                "{text}"
            );
            assert_eq!(
                shader.needs.contains(Capabilities::SHADER_INT64),
                is_wide,
                "{text}"
            );
        }
    }
    Ok(())
}

fn floats_are_added_natively_or_by_a_loop() -> Result<(), Failed> {
    let kernel = lower(
        &total(&mut buffer()?, &buffer()?).kernel()?,
        Indexing::Narrow,
    )?;
    let (native, looped) = (translate(&kernel, &RICH)?, translate(&kernel, &POOR)?);
    assert_eq!(
        native.needs,
        Capabilities::IMMEDIATES | Capabilities::SHADER_FLOAT32_ATOMIC
    );
    assert!(native.wgsl()?.contains("atomicAdd("));
    assert_eq!(looped.needs, Capabilities::empty());
    expect_file!["snapshots/total.wgsl"].assert_eq(&looped.wgsl()?);
    Ok(())
}

fn barriers_order_buffers_only_between_uses() -> Result<(), Failed> {
    let text = translate(
        &lower(&mirror(&mut buffer()?).kernel()?, Indexing::Narrow)?,
        &RICH,
    )?
    .wgsl()?;
    let barriers: Vec<&str> = text
        .lines()
        .map(str::trim)
        .filter(|line| line.ends_with("Barrier();"))
        .collect();
    assert_eq!(
        barriers,
        [
            "workgroupBarrier();",
            "storageBarrier();",
            "workgroupBarrier();"
        ]
    );
    Ok(())
}

fn a_group_keeps_its_shape_if_it_fits() -> Result<(), Failed> {
    let kernel = lower(&cube(&mut buffer()?).kernel()?, Indexing::Narrow)?;
    let size = |workgroup_size| {
        let options = Options {
            workgroup_size,
            ..RICH
        };
        translate(&kernel, &options).map(|shader| shader.module.entry_points[0].workgroup_size)
    };
    assert_eq!(size([8, 4, 2])?, [8, 4, 2]);
    assert_eq!(size([64, 64, 1])?, [64, 1, 1]);
    assert!(size([32, 32, 1]).is_err_and(|problem| problem.contains("[32, 32, 1]")));
    Ok(())
}

/// An argument for a kernel that is never launched.
fn buffer<T: Element>() -> Result<Buffer<T, 1>, Failed> {
    Ok(Device::new(lanework_check::runtime()?).upload(&[])?)
}

fn lower(source: &Verified, indexing: Indexing) -> Result<GpuKernel, Failed> {
    let group = source.group().ok_or("the kernel fixes no group")?;
    Ok(plan_for_gpu(source, &Specialisation::new(group.to_vec(), Vec::new()))?.lower(indexing))
}
