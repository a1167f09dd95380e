//! What the verifier takes and refuses.

use lanework_ir::VerifyErrorKind::{self, *};
use lanework_ir::{
    Access, Builder, CauseData, Kernel, Layout, Location, MAX_DEPTH, Op, Scalar, Values, parse,
    verify, verify_any,
};

/// A kernel with some declarations and values at hand, then `body`, whose lines end in `;`.
fn kernel(level: &str, body: &str) -> Kernel {
    let private = if level == "run" { "shared" } else { "private" };
    let text = format!(
        r#"lanework-ir 1
        kernel "k" rank 1 level {level}
        buffer m0 "input" u32 rank 1 contiguous read
        buffer m1 "output" f32 rank 2 strided write
        shared m2 "bytes" u8 [4]
        {private} m3 "mine" u32 [4]
        shared m4 "ours" u32 [4]
        local l0 "sum" f32
        cause c0 division_by_zero
        body {{
            i: u64 = const 0
            n: u32 = const 1
            x: f32 = const 1.0
            t: bool = const true
            {}
        }}"#,
        body.replace(';', "\n")
    );
    parse(&text).unwrap_or_else(|error| panic!("{error} in {body}"))
}

fn declaring(header: &str, declarations: &str) -> Kernel {
    parse(&format!(
        "lanework-ir 1\nkernel \"k\" {header}\n{declarations}\nbody {{}}"
    ))
    .unwrap()
}

fn refusal(kernel: Kernel) -> Option<VerifyErrorKind> {
    verify(kernel).err().map(|error| error.kind())
}

#[test]
fn sound_control_flow_passes() {
    for body in [
        "block b0 { ; if t { ; break b0 ; } else { ; break b0 ; } ; }",
        "block b0 { ; r: f32 = if t { ; break b0 ; } else { ; break b0 ; } ; set l0, r ; }",
        "block b0 { ; r: f32 = if t { ; break b0 ; yield x } else { yield x } ; }",
        "block b0 { ; block b1 { ; loop { ; break b0 ; } do {} ; } ; }",
        "r: f32 = loop n (c: u32) { ; h: u32 = add c, c ; yield t, x } do { yield h } ; set l0, r",
    ] {
        assert_eq!(verify(kernel("item", body)).err(), None, "{body}");
    }
}

#[test]
fn mistakes_are_refused_in_source_and_after_passes() {
    let cases = [
        (Type, "r: u32 = add n"),
        (Type, "r: u32 = add n, n, n"),
        (Type, "r: u32 = add n, i"),
        (Type, "r: u64 = add n, n"),
        (Type, "add n, n"),
        (Type, "r: bool = add t, t"),
        (Type, "r: f32 = shl x, x"),
        (Type, "r: u32 = sqrt n"),
        (Type, "r: u32 = abs n"),
        (Type, "r: u32 = mul_add n, n, n"),
        (Type, "r: u32 = lt n, n"),
        (Type, "r: u32 = select n, n, n"),
        (Type, "r: bool = cast n"),
        (Type, "r: f32 = cast t"),
        (Type, "r: u64 = bitcast n"),
        (Type, "r: u8 = bitcast t"),
        (Type, "r: u32x0 = const 0"),
        (Type, "r: u32x3 = const 0"),
        (Type, "r: u32x128 = const 0"),
        (Type, "r: u32 = param p0"),
        (Type, "r: u64 = global 1"),
        (Type, "r: u64 = dim m1, 2"),
        (Type, "r: u32 = load m0, n"),
        (Type, "r: f32 = load m0, i"),
        (Type, "r: f32 = load m1, i"),
        (Type, "store m1, i, i, n"),
        (Type, "r: u8 = atomic_load m2, i"),
        (Type, "r: f32 = atomic_xor m1, i, i, x"),
        (Type, "r: u32 = atomic_compare_exchange m4, i, n"),
        (Type, "check_index c0, i, n"),
        (Type, "assert c0, n"),
        (Type, "set l0, n"),
        (Type, "r: u32 = get l0"),
        (Type, "barrier i"),
        (Type, "yield i"),
        (Type, "if n {} else {}"),
        (Type, "if t (p: u32) {} else {}"),
        (Type, "r: u32 = if t { yield n } else {}"),
        (Type, "r: u32 = if t { yield n } else { yield x }"),
        (Type, "r: u32 = block b0 { yield n }"),
        (Type, "loop {} do {}"),
        (Type, "loop n { yield t } do { yield n }"),
        (Type, "loop n (c: u32) { yield t } do { yield x }"),
        (Type, "r: u32 = loop { yield t } do {}"),
        (Memory, "store m0, i, n"),
        (Memory, "r: u32 = atomic_load m0, i"),
        (Memory, "r: u32 = atomic_add m3, i, n"),
        (Scope, "if t { ; y: f32 = neg x ; } else {} ; set l0, y"),
        (Scope, "if t { ; y: f32 = neg x ; } else { ; set l0, y ; }"),
        (
            Scope,
            "r: f32 = if t { ; y: f32 = neg x ; yield y } else { yield y }",
        ),
        (
            Scope,
            "loop x (c: f32) { yield t } do { yield c } ; set l0, c",
        ),
        (Scope, "block b0 { ; y: f32 = neg x ; } ; set l0, y"),
        (Structure, "break b0"),
        (Structure, "block b0 {} ; block b1 { ; break b0 ; }"),
        (Structure, "block b0 { ; break b0 ; barrier ; }"),
        (Level, "items {}"),
    ];
    for (kind, body) in cases {
        let kernel = kernel("item", body);
        assert_eq!(
            verify_any(&kernel).err().map(|error| error.kind()),
            Some(kind),
            "{body}"
        );
        assert_eq!(refusal(kernel), Some(kind), "{body}");
    }
}

#[test]
fn only_passes_make_unchecked_operations_and_vectors() {
    for (level, body) in [
        ("item", "r: u32 = read m0, i"),
        ("item", "write m3, i, n, t"),
        ("item", "r: u32 = update_add m3, i, n"),
        ("item", "r: u32 = div_unchecked n, n"),
        ("item", "r: u64 = stride m1, 0"),
        ("item", "r: u32x4 = const 0"),
        ("item", "fault c0, i, i, i"),
        ("group", ""),
        ("run", ""),
    ] {
        let kernel = kernel(level, body);
        assert_eq!(verify_any(&kernel), Ok(()), "{body}");
        assert_eq!(refusal(kernel), Some(Level), "{body}");
    }
}

#[test]
fn mistakes_of_passes_are_refused() {
    let cases = [
        (Level, "group", "barrier"),
        (Structure, "group", "items { ; items {} ; }"),
        (
            Structure,
            "group",
            "block b0 { ; items { ; break b0 ; } ; }",
        ),
        (Level, "run", "r: u32 = load m0, i"),
        (Level, "run", "r: u64 = global 0"),
        (Level, "run", "r: f32 = exp x"),
        (Level, "run", "r: u32 = div n, n"),
        (Level, "run", "r: u64 = stride m0, 0"),
        (Level, "run", "r: u32 = update_add m4, i, n"),
        (Level, "run", "r: u32x2 = const 0"),
        (Level, "run", "assert c0, t"),
        (Memory, "run", "write m0, i, v"),
        (Type, "run", "r: u32x8 = read m0, i, m"),
        (Type, "run", "write m4, i, v, t"),
        (Type, "run", "r: u32x4 = gather m0, i, v, m"),
        (Type, "run", "r: u32x4 = select t, v, v"),
        (Type, "run", "r: u32 = extract 4, v"),
        (Type, "run", "r: u32x4 = insert 0, v, x"),
        (Type, "run", "r: f32x4 = iota"),
        (Type, "run", "r: u32x4 = splat x"),
        (Type, "run", "r: bool = any v"),
        (Type, "run", "fault c0, i, i"),
    ];
    for (kind, level, body) in cases {
        let kernel = kernel(
            level,
            &format!("v: u32x4 = iota ; m: boolx4 = const true ; {body}"),
        );
        assert_eq!(
            verify_any(&kernel).err().map(|error| error.kind()),
            Some(kind),
            "{body}"
        );
    }
    for memory in [r#"private m0 "a" u8 [1]"#, r#"shared m0 "a" bool [1]"#] {
        assert_eq!(
            verify_any(&declaring("rank 1 level run", memory))
                .unwrap_err()
                .kind(),
            Level
        );
    }
}

#[test]
fn declarations_keep_to_their_limits() {
    for (kind, header) in [
        (Some(Declaration), "rank 0 level item"),
        (None, "rank 3 level item group [1, 2, 3]"),
        (Some(Declaration), "rank 4 level item"),
        (Some(Declaration), "rank 2 level item group [4]"),
        (Some(Declaration), "rank 2 level item group [4, 0]"),
        (
            Some(Limit),
            "rank 3 level item group [4294967295, 4294967295, 4294967295]",
        ),
    ] {
        assert_eq!(refusal(declaring(header, "")), kind, "{header}");
    }
    for (kind, memories) in [
        (Some(Limit), r#"buffer m0 "a" u8 rank 0 strided read"#),
        (None, r#"buffer m0 "a" u8 rank 8 strided read"#),
        (Some(Limit), r#"buffer m0 "a" u8 rank 9 strided read"#),
        (Some(Limit), r#"shared m0 "a" u8 []"#),
        (None, r#"shared m0 "a" u8 [0, 4]"#),
        (
            Some(Limit),
            r#"shared m0 "a" u8 [0, 4294967296, 4294967296]"#,
        ),
        (Some(Limit), r#"shared m0 "a" u64 [18446744073709551615]"#),
        (None, r#"private m0 "a" u32 [16384]"#),
        (
            Some(Limit),
            "private m0 \"a\" u32 [16384]\nprivate m1 \"b\" u8 [1]",
        ),
    ] {
        assert_eq!(
            refusal(declaring("rank 1 level item", memories)),
            kind,
            "{memories}"
        );
    }
}

#[test]
fn handles_of_another_kernel_are_refused() {
    let mut other = Builder::new("other", 1);
    let memory = other.buffer("x", Scalar::U8, 1, Layout::Strided, Access::Write);
    let (param, local) = (other.scalar("p", Scalar::U8), other.local("l", Scalar::U8));
    let (label, cause) = (other.label(), other.cause(CauseData::DivisionByZero));
    let span = other.intern(Location::new("other.rs", 1, 1));
    let [_, _, value] = [0_u8; 3].map(|x| other.constant(x));
    let region = other.region(|_| Values::new());
    let uses: [&dyn Fn(&mut Builder); 9] = [
        &|b| _ = b.dim(memory, 0),
        &|b| _ = b.load(memory, &[]),
        &|b| _ = b.param(param),
        &|b| _ = b.get(local),
        &|b| b.statement(Op::Break(label), &[]),
        &|b| b.statement(Op::Assert(cause), &[]),
        &|b| _ = b.cast(value, Scalar::U8),
        &|b| {
            b.set_span(span);
            b.statement(Op::Barrier, &[]);
        },
        &|b| {
            let label = b.label();
            b.inst(Op::Block(label), &[], &[], &[region]);
        },
    ];
    for (case, build) in uses.into_iter().enumerate() {
        let mut b = Builder::new("k", 1);
        build(&mut b);
        assert_eq!(refusal(b.finish()), Some(Handle), "case {case}");
    }
}

#[test]
fn regions_and_labels_have_one_owner() {
    for case in 0..3 {
        let mut b = Builder::new("k", 1);
        let condition = b.constant(true);
        let (region, body) = (b.region(|_| Values::new()), b.kernel().body());
        b.inst(
            Op::If,
            &[condition],
            &[],
            [&[region, region][..], &[region, body], &[region]][case],
        );
        assert_eq!(refusal(b.finish()), Some(Structure), "case {case}");
    }
    assert_eq!(
        refusal(kernel("item", "block b0 {} ; block b0 {}")),
        Some(Structure)
    );
}

#[test]
fn a_region_left_open_is_refused() {
    let mut b = Builder::new("k", 1);
    b.open(&[]);
    b.statement(Op::Barrier, &[]);
    assert_eq!(refusal(b.finish()), Some(Structure));
}

#[test]
fn depth_is_limited_and_never_overflows_the_stack() {
    let nested = |depth| {
        kernel(
            "item",
            &("if t { ;".repeat(depth) + &"} else {} ;".repeat(depth)),
        )
    };
    assert_eq!(refusal(nested(MAX_DEPTH)), None);
    assert_eq!(refusal(nested(MAX_DEPTH + 1)), Some(Limit));
    let deep = nested(20_000);
    assert_eq!(verify_any(&deep), Ok(()));
    assert_eq!(deep.to_string().matches("else").count(), 20_000);
}

#[test]
fn an_error_gives_the_place() {
    let error = verify(kernel("item", r#"r: u32 = add n, x @ "src/k.rs":7:9"#)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "kernel `k` is not valid at src/k.rs:7:9\n  `add` must be (u32, u32) -> (u32), but is (u32, f32) -> (u32)"
    );
}

#[test]
fn only_clones_share_an_id() {
    let [first, second] = [(); 2].map(|()| verify(kernel("item", "")).unwrap());
    assert_eq!(first.id(), first.clone().id());
    assert_ne!(first.id(), second.id());
}
