//! Which launches get 32-bit indices, and what the GPU pipeline leaves of checks.

use lanework_ir::{Op, Scalar, parse, verify};
use lanework_opt::{GpuKernel, GpuPlan, Indexing, Input, Specialisation, plan_for_gpu};

fn plan(declarations: &str, body: &str) -> GpuPlan {
    let text = format!(
        "lanework-ir 1\nkernel \"k\" rank 1 level item\n{declarations}\nbody {{\n{body}\n}}\n"
    );
    let kernel = verify(parse(&text).unwrap()).unwrap();
    plan_for_gpu(&kernel, &Specialisation::new(vec![64], Vec::new())).unwrap()
}

/// `out[i] = out[i * n - 1]`
fn strided() -> GpuPlan {
    plan(
        "buffer m0 \"out\" u32 rank 1 contiguous write\nscalar p1 \"n\" u64",
        "i: u64 = global 0
         n: u64 = param p1
         one: u64 = const 1
         row: u64 = mul i, n
         at: u64 = sub row, one
         x: u32 = load m0, at
         store m0, i, x",
    )
}

/// `for j in (i..n).step_by(64) { out[j] = 0 }`, where `j` may wrap.
fn stepping() -> GpuPlan {
    plan(
        "buffer m0 \"out\" u32 rank 1 contiguous write\nscalar p1 \"n\" u64",
        "i: u64 = global 0
         n: u64 = param p1
         loop i (j: u64) {
           more: bool = lt j, n
           yield more
         } do {
           zero: u32 = const 0
           store m0, j, zero
           step: u64 = const 64
           next: u64 = add j, step
           yield next
         }",
    )
}

fn indexing(plan: &GpuPlan, items: u64, n: u64) -> Indexing {
    plan.indexing(&|input| match input {
        Input::Scalar(_) => n,
        Input::Extent(_) => items,
        _ => 1000,
    })
}

fn has_64_bits(lowered: &GpuKernel) -> bool {
    let kernel = lowered.kernel();
    let mut values = kernel
        .walk(kernel.body())
        .flat_map(|inst| &kernel[inst].results);
    values.any(|&value| kernel.ty(value).scalar() == Scalar::U64)
}

#[test]
fn only_the_wide_version_has_64_bits() {
    for plan in [strided(), stepping()] {
        assert!(!has_64_bits(&plan.lower(Indexing::Narrow)));
        assert!(has_64_bits(&plan.lower(Indexing::Wide)));
    }
}

#[test]
fn a_product_is_narrow_until_it_might_pass_31_bits() {
    let plan = strided();
    assert_eq!(indexing(&plan, 64, i32::MAX as u64 / 63), Indexing::Narrow);
    assert_eq!(
        indexing(&plan, 64, i32::MAX as u64 / 63 + 1),
        Indexing::Wide
    );
    assert_eq!(indexing(&plan, 1 << 32, 0), Indexing::Wide);
    assert_eq!(indexing(&plan, 64, u64::MAX), Indexing::Wide);
}

#[test]
fn a_counter_is_narrow_until_its_last_step_might_pass_31_bits() {
    let plan = stepping();
    assert_eq!(indexing(&plan, 64, 1001), Indexing::Narrow);
    assert_eq!(indexing(&plan, 64, (1 << 31) - 64), Indexing::Narrow);
    assert_eq!(indexing(&plan, 64, (1 << 31) - 63), Indexing::Wide);
}

#[test]
fn proven_checks_leave_no_fault_record() {
    let plan = plan(
        "buffer m0 \"out\" u32 rank 1 contiguous write",
        "i: u64 = global 0
         n: u64 = dim m0, 0
         inside: bool = lt i, n
         if inside {
           x: u32 = load m0, i
           twice: u32 = add x, x
           store m0, i, twice
         } else {}",
    );
    let lowered = plan.lower(Indexing::Narrow);
    let kernel = lowered.kernel();
    assert_eq!(lowered.fault_record(), None);
    assert!(
        kernel
            .walk(kernel.body())
            .all(|inst| kernel[inst].op != Op::Select)
    );
    assert!(strided().lower(Indexing::Narrow).fault_record().is_some());
}

#[test]
fn a_length_that_is_not_zero_proves_only_the_first_index() {
    for (test, index, is_proven) in [
        ("ne n, zero", "zero", true),
        ("ne zero, n", "zero", true),
        ("ne n, zero", "one", false),
        ("ne n, one", "zero", false),
        ("eq n, zero", "zero", false),
    ] {
        let plan = plan(
            "buffer m0 \"out\" u64 rank 1 contiguous write",
            &format!(
                "n: u64 = dim m0, 0
                 zero: u64 = const 0
                 one: u64 = const 1
                 holds: bool = {test}
                 if holds {{
                   store m0, {index}, n
                 }} else {{}}"
            ),
        );
        let record = plan.lower(Indexing::Narrow).fault_record();
        assert_eq!(record.is_none(), is_proven, "{test}, index {index}");
    }
}

#[test]
fn a_launch_needs_no_checks_until_an_index_might_reach_the_end() {
    let plan = stepping();
    assert_eq!(indexing(&plan, 64, 1000), Indexing::Proven);
    assert_eq!(indexing(&plan, 64, 1001), Indexing::Narrow);
    assert_eq!(plan.lower(Indexing::Proven).fault_record(), None);
    // The first item's index is `0 - 1`.
    assert_eq!(indexing(&strided(), 64, 1), Indexing::Narrow);
}

#[test]
fn a_launch_needs_no_checks_until_a_division_might_fail() {
    let plan = plan(
        "buffer m0 \"out\" i64 rank 1 contiguous write\nscalar p1 \"n\" i64",
        "i: u64 = global 0
         n: i64 = param p1
         x: i64 = load m0, i
         q: i64 = div x, n
         store m0, i, q",
    );
    assert_eq!(indexing(&plan, 1000, 3), Indexing::Proven);
    for (items, n) in [(1001, 3), (1000, 0), (1000, -1i64)] {
        assert_ne!(indexing(&plan, items, n as u64), Indexing::Proven);
    }
}

#[test]
fn a_stencil_needs_no_checks_if_it_leaves_out_just_its_edges() {
    // `if i != 0 && i != n { out[before] = out[after] }`
    let plan = plan(
        "buffer m0 \"out\" u32 rank 1 contiguous write\nscalar p1 \"n\" u64",
        "i: u64 = global 0
         n: u64 = param p1
         zero: u64 = const 0
         one: u64 = const 1
         before: u64 = sub i, one
         after: u64 = add i, one
         is_first: bool = eq i, zero
         is_last: bool = eq i, n
         is_edge: bool = or is_first, is_last
         if is_edge {} else {
           x: u32 = load m0, after
           store m0, before, x
         }",
    );
    assert_eq!(indexing(&plan, 1000, 999), Indexing::Proven);
    assert_eq!(indexing(&plan, 1000, 998), Indexing::Narrow);
    assert_eq!(indexing(&plan, 1000, 1000), Indexing::Narrow);
    assert_eq!(indexing(&plan, 1001, 1000), Indexing::Narrow);
}
