//! Kernels as passes leave them.

use std::sync::mpsc;

use lanework_check::runtime_with;
use lanework_client::{Arg, Device, Error, RawLaunch, Result};
use lanework_ir::{Kernel, verify};

use crate::kernel;

const BUFFER: &str = r#"buffer m0 "x" i32 rank 1 strided write"#;

/// Runs a body at some level over `items` items in groups of 4. It sees the constants `zero` and `one`, and as `m0`
/// the middle of a larger allocation, which holds `data`.
fn run(
    level: &str,
    declarations: &str,
    body: &str,
    items: usize,
    data: &[i32],
) -> Result<Vec<i32>> {
    let source = verify(kernel(&format!("rank 1 level item ; {BUFFER} ; body {{}}"))).unwrap();
    let after = kernel(&format!(
        "rank 1 level {level} ; {BUFFER} ; {declarations} ; body {{ zero: u64 = const 0 ; one: u64 = const 1 ; {body} ; }}"
    ));
    let device = Device::new(runtime_with(move |_, _| Ok(after.clone())));
    let mut x = device
        .upload(&[&[0; 8], data, &[0; 8]].concat())?
        .slice(0, 8..8 + data.len())?;
    RawLaunch::new(&source, [Arg::Write(x.raw_mut())])
        .group(&[4])
        .launch(&[items])?;
    x.to_vec()
}

#[track_caller]
fn assert_bug(result: Result<Vec<i32>>, words: &str) {
    assert!(
        matches!(&result, Err(Error::Compile { reason, .. }) if reason.contains(words)),
        "{result:?}"
    );
}

#[test]
fn a_group_runs_once_and_its_items_keep_their_own() {
    let declarations =
        r#"private m1 "kept" i32 [2, 3] ; shared m2 "count" i32 [1] ; local l0 "index" u64"#;
    let body = "
        last: u64 = const 5 ; step: i32 = const 100 ; before: i32 = update_add m2, zero, step
        items {
            i: u64 = global 0 ; x: i32 = load m0, i ; old: i32 = update_add m1, last, x
            a: u64 = get l0 ; b: u64 = add a, i ; set l0, b
        }
        count: i32 = read m2, zero
        items { two: u64 = const 2 ; kept: i32 = load m1, one, two ; r: i32 = add kept, count ; j: u64 = get l0 ; store m0, j, r ; }";
    assert_eq!(
        run("group", declarations, body, 6, &[1, 2, 3, 4, 5, 6, 7]),
        Ok(vec![101, 102, 103, 104, 105, 106, 7])
    );
    assert_bug(
        run("group", "", "i: u64 = local 0", 1, &[]),
        "outside `items`",
    );
    assert_bug(
        run("group", declarations, "x: i32 = read m1, zero", 1, &[]),
        "outside `items`",
    );
}

#[test]
fn runs_vary_in_length_and_cover_each_group_once() {
    let body = "
        first: u64 = group 0 ; length: u64 = run_length ; end: u64 = add first, length ; mark: i32 = cast length
        loop first (g: u64) { more: bool = lt g, end ; yield more } do {
            old: i32 = update_add m0, g, mark ; next: u64 = add g, one ; yield next
        }";
    assert_eq!(
        run("run", "", body, 29, &[0; 9]),
        Ok(vec![3, 3, 3, 1, 2, 2, 2, 2, 0])
    );
}

#[test]
fn scratch_starts_as_garbage_in_every_run() {
    let body = "g: u64 = group 0 ; x: i32 = read m1, zero ; write m0, g, x ; clear: i32 = const 0 ; write m1, zero, clear";
    let seen = run("run", r#"shared m1 "scratch" i32 [1]"#, body, 16, &[0; 4]).unwrap();
    assert!(
        seen[0] != 0 && seen[3] != 0 && seen[0] != seen[3],
        "{seen:?}"
    );
}

#[test]
fn vectors_work_lane_by_lane() {
    let start = "
        v: i32x4 = read m0, zero ; n: i32x4 = iota ; twos: i32x4 = const 2 ; low: boolx4 = lt n, twos
        two: u64 = const 2 ; back: i32x4 = neg n ; three: u64 = const 3 ; every: boolx4 = const true";
    let cases = [
        ("r: i32x4 = add v, n", [10, 21, 32, 43]),
        ("r: i32x4 = select low, v, n", [10, 20, 2, 3]),
        ("f: f64x4 = cast v ; g: f64x4 = mul_add f, f, f ; r: i32x4 = cast g", [110, 420, 930, 1640]),
        ("u: u32x4 = bitcast back ; b: u8x4 = cast u ; r: i32x4 = cast b", [0, 255, 254, 253]),
        ("x: i32 = extract 2, v ; r: i32x4 = insert 0, n, x", [30, 1, 2, 3]),
        ("b: u64 = mask_bits low ; x: i32 = cast b ; r: i32x4 = splat x", [3; 4]),
        ("b: bool = any low ; x: i32 = cast b ; r: i32x4 = splat x", [1; 4]),
        ("b: bool = all low ; x: i32 = cast b ; r: i32x4 = splat x", [0; 4]),
        ("r: i32x4 = read m0, two, low", [30, 40, 0, 0]),
        ("before: u64 = neg two ; high: boolx4 = not low ; r: i32x4 = read m0, before, high", [0, 0, 10, 20]),
        ("write m0, two, n, low ; r: i32x4 = read m0, zero", [10, 20, 0, 1]),
        ("r: i32x4 = gather m0, three, back, every", [40, 30, 20, 10]),
        ("wide: u64x4 = cast back ; r: i32x4 = gather m0, one, wide, low", [20, 10, 0, 0]),
        ("half: i32x4 = div_unchecked n, twos ; scatter m0, one, half, v, every ; r: i32x4 = read m0, zero", [10, 20, 40, 40]),
        (
            "r: i32x4 = loop zero, v (k: u64, c: i32x4) { more: bool = lt k, one ; yield more, c } do {
                x: i32 = extract 0, c ; d: i32x4 = insert 3, n, x ; yield one, d
            }",
            [0, 1, 2, 10],
        ),
    ];
    for (body, expected) in cases {
        let result = run(
            "run",
            "",
            &format!("{start} ; {body} ; write m0, zero, r"),
            1,
            &[10, 20, 30, 40],
        );
        assert_eq!(result, Ok(expected.to_vec()), "{body}");
    }
}

#[test]
fn what_is_undefined_is_an_error() {
    let declarations =
        r#"shared m1 "empty" i32 [0] ; shared m2 "pair" i32 [2] ; shared m3 "next" i32 [8]"#;
    for (body, words) in [
        ("v: i32x4 = read m0, one", "offset 4 of `x`"),
        (
            "before: u64 = neg one ; x: i32 = const 1 ; write m0, before, x",
            "offset -1 of `x`",
        ),
        ("x: i32 = read m1, zero", "offset 0 of `empty`"),
        ("v: i32x4 = iota ; write m2, zero, v", "offset 2 of `pair`"),
        (
            "v: i32x4 = iota ; m: boolx4 = const true ; r: i32x4 = gather m0, one, v, m",
            "offset 4 of `x`",
        ),
        (
            "v: i32x4 = iota ; r: i32x4 = rem_unchecked v, v",
            "has no answer",
        ),
        ("x: i32 = load m0, zero", "is not valid"),
    ] {
        assert_bug(run("run", declarations, body, 1, &[0; 4]), words);
    }
    assert_bug(
        run("item", r#"scalar p1 "extra" u8"#, "", 1, &[]),
        "its parameters",
    );
}

#[test]
fn a_fault_instruction_names_its_own_item() {
    let body = "nine: u64 = const 9 ; fault c0, nine, zero, one ; v: i32x4 = read m0, nine";
    let Err(Error::Fault(fault)) = run("run", r#"cause c0 out_of_bounds "x" read"#, body, 4, &[])
    else {
        panic!("it must fault")
    };
    assert_eq!(
        (fault.item(), fault.index(), fault.length()),
        (&[1][..], Some(9), Some(0))
    );
}

#[test]
fn a_kernel_is_transformed_once_for_each_specialisation() -> Result<()> {
    let source = verify(kernel(&format!("rank 1 level item ; {BUFFER} ; body {{}}"))).unwrap();
    let (asked, seen) = mpsc::channel();
    let device = Device::new(runtime_with(move |source, spec| {
        asked
            .send((spec.group[0], spec.unit_strides.len()))
            .unwrap();
        Ok(Kernel::clone(source))
    }));
    for (group, step) in [(4, 1), (4, 1), (8, 1), (4, 2), (8, 1)] {
        let mut x = device.filled(8, 0)?.step_by(0, step)?;
        RawLaunch::new(&source, [Arg::Write(x.raw_mut())])
            .group(&[group])
            .launch(&[1])?;
    }
    assert_eq!(
        seen.try_iter().collect::<Vec<_>>(),
        [(4, 1), (8, 1), (4, 0)]
    );
    Ok(())
}
