//! Source IR.

use lanework_client::{Arg, Buffer, Device, Element, Error, RawLaunch, Result};
use lanework_ir::{CauseData, MAX_DEPTH, Scalar, Verified, verify};

fn device() -> Device {
    Device::new(lanework_check::interpreter())
}

fn kernel(text: &str) -> Verified {
    verify(crate::kernel(text)).unwrap()
}

/// Runs a body in groups of 4, with an item for each element. It sees the buffer `m0`, its index `i`, its element
/// `x`, and the constants `zero` and `one`.
fn run<T: Element>(declarations: &str, body: &str, data: &[T]) -> Result<Vec<T>> {
    let ty = T::SCALAR;
    let kernel = kernel(&format!(
        r#"rank 1 level item group [4]
        buffer m0 "x" {ty} rank 1 contiguous write ; {declarations}
        body {{
            i: u64 = global 0 ; zero: u64 = const 0 ; one: u64 = const 1 ; x: {ty} = load m0, i
            {body}
        }}"#
    ));
    let mut x = device().upload(data)?;
    RawLaunch::new(&kernel, [Arg::Write(x.raw_mut())]).launch(&[data.len()])?;
    x.to_vec()
}

#[test]
fn a_million_elements_are_scaled() -> Result<()> {
    let kernel = kernel(
        r#"rank 2 level item
        buffer m0 "a" f64 rank 2 strided write ; scalar p1 "by" f64
        body {
            r: u64 = global 0 ; c: u64 = global 1 ; by: f64 = param p1
            old: f64 = load m0, r, c ; new: f64 = mul old, by ; store m0, r, c, new
        }"#,
    );
    let mut a = device().filled([1024, 1024], 1.0_f64)?;
    RawLaunch::new(
        &kernel,
        [Arg::Write(a.raw_mut()), Arg::Scalar(2.0_f64.into())],
    )
    .launch_over_output()?;
    assert!(a.to_vec()?.iter().all(|&x| x == 2.0));
    Ok(())
}

#[test]
fn queries_are_answered_in_groups_that_stick_out() -> Result<()> {
    let (extent, group, device) = ([3, 5, 7], [2, 3, 4], device());
    type Answer = fn(usize, usize, usize) -> usize;
    let queries: [(&str, Answer); 6] = [
        ("global", |i, _, _| i),
        ("local", |i, size, _| i % size),
        ("group", |i, size, _| i / size),
        ("group_size", |_, size, _| size),
        ("group_count", |_, size, extent| extent.div_ceil(size)),
        ("extent", |_, _, extent| extent),
    ];
    for (query, answer) in queries {
        for axis in 0..3 {
            let kernel = kernel(&format!(
                r#"rank 3 level item group {group:?}
                buffer m0 "out" u64 rank 3 contiguous write
                body {{
                    a: u64 = global 0 ; b: u64 = global 1 ; c: u64 = global 2 ; q: u64 = {query} {axis}
                    old: u64 = atomic_add m0, a, b, c, q
                }}"#
            ));
            let mut out = device.filled(extent, 0_usize)?;
            RawLaunch::new(&kernel, [Arg::Write(out.raw_mut())]).launch(&extent)?;
            let expected = (0..105)
                .map(|n| answer([n / 35, n / 7 % 5, n % 7][axis], group[axis], extent[axis]));
            assert_eq!(
                out.to_vec()?,
                expected.collect::<Vec<_>>(),
                "{query} {axis}"
            );
        }
    }
    Ok(())
}

#[test]
fn views_are_read_by_their_strides() -> Result<()> {
    let kernel = kernel(
        r#"rank 2 level item
        buffer m0 "from" i16 rank 2 strided read ; buffer m1 "to" i16 rank 2 contiguous write
        body { r: u64 = global 0 ; c: u64 = global 1 ; x: i16 = load m0, r, c ; store m1, r, c, x ; }"#,
    );
    let device = device();
    let from: Buffer<i16, 2> = device.upload_shaped([2, 3], &[1, 2, 3, -4, -5, -6])?;
    let (from, mut to) = (
        from.slice(1, 1..)?.reverse(0)?.permute([1, 0])?,
        device.filled([2, 2], 0_i16)?,
    );
    RawLaunch::new(&kernel, [Arg::Read(from.raw()), Arg::Write(to.raw_mut())])
        .launch_over_output()?;
    assert_eq!(to.to_vec()?, [-5, 2, -6, 3]);
    Ok(())
}

#[test]
fn a_loop_may_swap_what_it_carries() {
    let fibonacci = "
        r: u64 = loop zero, zero, one (n: u64, b: u64, a: u64) { more: bool = lt n, x ; yield more, b } do {
            next: u64 = add n, one ; sum: u64 = add a, b ; yield next, sum, b
        }
        store m0, i, r";
    assert_eq!(
        run("", fibonacci, &[0_u64, 1, 2, 10, 50]),
        Ok(vec![0, 1, 1, 55, 12_586_269_025])
    );
}

#[test]
fn a_break_leaves_every_loop_within_its_block() {
    let body = "
        block b0 {
            loop { t: bool = const true ; yield t } do {
                block b1 {
                    n: u64 = get l0 ; next: u64 = add n, one ; set l0, next
                    done: bool = eq n, x
                    if done { set l0, n ; break b0 ; } else { break b1 ; }
                    store m0, zero, one
                }
            }
            set l0, zero
        }
        r: u64 = get l0 ; twice: u64 = add r, r ; store m0, i, twice";
    assert_eq!(
        run(r#"local l0 "n" u64"#, body, &[5_u64, 0, 3]),
        Ok(vec![10, 0, 6])
    );
}

#[test]
fn items_see_each_others_writes_after_a_barrier_and_keep_their_own() {
    // Every array and local is added to, so it shows if one does not start at zero.
    let declarations =
        r#"shared m1 "ours" u64 [1] ; private m2 "mine" u64 [2, 2] ; local l0 "kept" u64"#;
    let body = "
        before: u64 = atomic_add m1, zero, x
        a: u64 = load m2, one, one ; b: u64 = add a, x ; store m2, one, one, b
        c: u64 = get l0 ; d: u64 = add c, i ; set l0, d
        barrier
        sum: u64 = load m1, zero ; mine: u64 = load m2, one, one ; kept: u64 = get l0
        others: u64 = sub sum, mine ; r: u64 = add others, kept ; store m0, i, r";
    let data = [100_u64, 200, 300, 400, 10, 20, 30, 40];
    assert_eq!(
        run(declarations, body, &data),
        Ok(vec![900, 801, 702, 603, 94, 85, 76, 67])
    );
    let alone = body
        .replace("barrier", "")
        .replace("sub sum, mine", "add mine, mine");
    assert_eq!(
        run(declarations, &alone, &data),
        Ok(vec![200, 401, 602, 803, 24, 45, 66, 87])
    );
}

#[test]
fn a_barrier_under_an_items_own_condition_is_refused() {
    let error = run(
        "",
        "first: bool = eq i, zero ; if first { barrier ; } else {}",
        &[0_u8; 4],
    )
    .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("only some items of a group may reach the barrier"),
        "{error}"
    );
}

#[test]
fn a_group_decides_as_its_first_item_does_about_a_barrier() {
    // Only the first item finds the flag clear.
    let start = "flag: u64 = atomic_load m1, zero ; old: u64 = atomic_swap m1, zero, one
        first: bool = eq flag, zero ; later: bool = not first";
    let waits = "barrier ; store m0, i, one";
    for (body, passed) in [
        (format!("if first {{ {waits} ; }} else {{}}"), [1; 4]),
        (format!("if later {{ {waits} ; }} else {{}}"), [0; 4]),
        (
            format!("block b0 {{ if later {{ break b0 ; }} else {{}} ; {waits} ; }}"),
            [1; 4],
        ),
        (
            format!(
                "block b0 {{
                    loop first (again: bool) {{ yield again ; }} do {{
                        if first {{ break b0 ; }} else {{}} ; no: bool = const false ; yield no
                    }}
                    {waits}
                }}"
            ),
            [0; 4],
        ),
        (
            "if first { store m0, i, one ; } else {} ; barrier".into(),
            [1, 0, 0, 0],
        ),
    ] {
        let body = format!("{start} ; {body}");
        let result = run(r#"shared m1 "flag" u64 [1]"#, &body, &[0_u64; 4]);
        assert_eq!(result, Ok(passed.to_vec()), "{body}");
    }
}

#[test]
fn atomics_give_the_old_element_and_leave_the_new() {
    let cases = [
        ("load", -6),
        ("swap", 3),
        ("add", -3),
        ("min", -6),
        ("max", 3),
        ("and", 2),
        ("or", -5),
        ("xor", -7),
    ];
    let operands = |op| if op == "load" { "" } else { ", y" };
    let cases = cases
        .map(|(op, new)| (format!("{op} m1, zero{}", operands(op)), new))
        .into_iter()
        .chain([
            ("compare_exchange m1, zero, x, y".into(), 3),
            ("compare_exchange m1, zero, y, y".into(), -6),
        ]);
    for (atomic, new) in cases {
        let body = format!(
            "y: i32 = const 3 ; store m1, zero, x ; old: i32 = atomic_{atomic} ; new: i32 = load m1, zero
            first: bool = eq i, zero ; r: i32 = select first, old, new ; store m0, i, r"
        );
        assert_eq!(
            run(r#"shared m1 "a" i32 [1]"#, &body, &[-6; 4]),
            Ok(vec![-6, new, new, new]),
            "{atomic}"
        );
    }
}

#[test]
fn a_fault_names_its_place_item_and_cause() {
    let cases = [
        (
            "j: u64 = cast x ; y: i8 = load m0, j",
            3,
            "read out of bounds",
            "index 3, but `x` has 3 elements",
        ),
        (
            "j: u64 = cast x ; store m1, zero, j, x",
            2,
            "wrote out of bounds",
            "index 2, but `a` has 2 elements along axis 1",
        ),
        (
            "j: u64 = cast x ; n: u64 = dim m1, 0 ; check_index c1, j, n",
            5,
            "read out of bounds",
            "index 5, but `t` has 5 elements",
        ),
        ("y: i8 = rem x, x", 0, "divided by zero", "the divisor is 0"),
        (
            "m: i8 = const -1 ; y: i8 = div x, m",
            i8::MIN,
            "overflowed in a division",
            "the least integer was divided by -1",
        ),
        (
            "j: u64 = cast x ; ok: bool = eq j, one ; assert c0, ok",
            7,
            "failed an assertion",
            "x == 1",
        ),
    ];
    let declarations = r#"private m1 "a" i8 [5, 2] ; cause c0 assertion "x == 1" ; cause c1 out_of_bounds "t" read"#;
    for (body, bad, deed, detail) in cases {
        let error = run(
            declarations,
            &format!(r#"{body} @ "k.rs":7:9"#),
            &[1, 1, bad],
        )
        .unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("kernel `k` {deed} at k.rs:7:9\n  item [2]: {detail}")
        );
    }
}

#[test]
fn a_fault_ends_a_loop_that_holds_a_barrier() {
    let body = "loop { t: bool = const true ; yield t } do { barrier ; y: u8 = div x, x ; }";
    let Err(Error::Fault(fault)) = run("", body, &[1_u8, 1, 0, 1]) else {
        panic!("it must fault")
    };
    assert_eq!(
        (fault.item(), fault.cause()),
        (&[2][..], &CauseData::DivisionByZero)
    );
}

#[test]
fn maths_functions_are_expanded() {
    let body = "e: f32 = exp x ; l: f32 = ln e ; r: f32 = erf l ; store m0, i, r";
    assert_eq!(
        run("", body, &[0.0_f32, f32::INFINITY, -20.0]),
        Ok(vec![0.0, 1.0, -1.0])
    );
}

#[test]
fn any_byte_but_zero_is_true() -> Result<()> {
    let kernel = kernel(
        r#"rank 1 level item ; buffer m0 "x" bool rank 1 contiguous write
        body { i: u64 = global 0 ; x: bool = load m0, i ; y: bool = not x ; store m0, i, y ; }"#,
    );
    let mut x = device().zeros_raw(Scalar::Bool, &[3])?;
    x.write_bytes(&[0, 1, 2])?;
    RawLaunch::new(&kernel, [Arg::Write(&mut x)]).launch(&[3])?;
    assert_eq!(x.to_bytes()?, [1, 0, 0]);
    Ok(())
}

#[test]
fn the_deepest_kernel_runs() {
    let (open, close) = (
        "if x { ;".repeat(MAX_DEPTH),
        "} else {} ;".repeat(MAX_DEPTH),
    );
    let body = format!("{open} y: bool = not x ; store m0, i, y ; {close}");
    assert_eq!(run("", &body, &[true, false]), Ok(vec![false, false]));
}
