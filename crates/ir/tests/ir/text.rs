//! The text form.

use lanework_ir::{
    AtomicOp, BinaryOp, Builder, CompareOp, Const, Kernel, Layout, Op, Query, Scalar, UnaryOp,
    parse, verify, verify_any,
};

const SAMPLES: [&str; 3] = [
    include_str!("samples/item.lw"),
    include_str!("samples/group.lw"),
    include_str!("samples/run.lw"),
];

fn ops(kernel: &Kernel) -> Vec<Op> {
    kernel
        .walk(kernel.body())
        .map(|inst| kernel[inst].op)
        .collect()
}

/// The same numbers on every run.
fn random() -> impl FnMut() -> u64 {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    move || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state
    }
}

#[test]
fn every_level_round_trips() {
    for sample in SAMPLES {
        let kernel = parse(sample).unwrap();
        verify_any(&kernel).unwrap();
        assert_eq!(kernel.to_string(), sample.replace("\r\n", "\n"));
    }
}

#[test]
fn names_and_locations_are_read() {
    let kernel = verify(parse(SAMPLES[0]).unwrap()).unwrap();
    assert_eq!(kernel.name(), "a \"name\"\\\n\u{7}é");
    let places: Vec<_> = kernel
        .walk(kernel.body())
        .take(4)
        .map(|inst| kernel[kernel[inst].span].to_string())
        .collect();
    assert_eq!(
        places,
        [
            "an unknown place",
            "src/a.rs:3:9",
            "src/a.rs:3:9",
            "src/a.rs:4:1"
        ]
    );
    assert!(!format!("{:#}", *kernel).contains('@'));
}

#[test]
fn every_named_operation_round_trips() {
    let mut b = Builder::new("k", 1);
    let memory = b.shared("s", Scalar::U32, &[1]);
    let all = (UnaryOp::ALL.iter().map(|&op| Op::Unary(op)))
        .chain(BinaryOp::ALL.iter().map(|&op| Op::Binary(op)))
        .chain(CompareOp::ALL.iter().map(|&op| Op::Compare(op)))
        .chain(Query::ALL.iter().map(|&query| Op::Query(query, 2)))
        .chain(
            AtomicOp::ALL
                .iter()
                .flat_map(|&op| [Op::Atomic(op, memory), Op::Update(op, memory)]),
        );
    all.for_each(|op| b.statement(op, &[]));
    let kernel = b.finish();
    assert_eq!(ops(&parse(&kernel.to_string()).unwrap()), ops(&kernel));
}

#[test]
fn constants_keep_their_bits() {
    let (mut b, mut random) = (Builder::new("k", 1), random());
    for &scalar in Scalar::ALL {
        let edges = (0..64).flat_map(|shift| [1 << shift, u64::MAX << shift, u64::MAX >> shift]);
        for bits in edges.chain((0..500).map(|_| random())).chain([0]) {
            b.constant(Const::from_bits(scalar, bits));
        }
    }
    let kernel = b.finish();
    assert_eq!(ops(&parse(&kernel.to_string()).unwrap()), ops(&kernel));
}

#[test]
fn values_are_numbered_densely() {
    let mut b = Builder::new("k", 1);
    b.region(|b| [b.constant(1_u8)].into_iter().collect());
    b.constant(2_u8);
    assert!(
        b.finish()
            .to_string()
            .ends_with("body {\n  v0: u8 = const 2\n}\n")
    );
    let named = SAMPLES[1].replace("v3", "element").replace("v0", "v99");
    assert_eq!(
        parse(&named).unwrap().to_string(),
        parse(SAMPLES[1]).unwrap().to_string()
    );
}

#[test]
fn editors_habits_are_tolerated() {
    for sample in SAMPLES {
        let lines: String = sample
            .lines()
            .map(|line| format!("{}\t// é }}\r\n\r\n", line.replace("  ", "\t")))
            .collect();
        let plain = parse(sample).unwrap().to_string();
        for text in [
            &format!("\u{feff}// note\r\n{lines}"),
            &plain.replace('\n', "\r\n"),
            plain.trim_end(),
        ] {
            assert_eq!(parse(text).unwrap().to_string(), plain);
        }
    }
}

#[test]
fn errors_give_the_line_and_column() {
    let cases = [
        (
            "lanework-ir 1",
            "",
            "line 2, column 1: expected `lanework-ir`, found `kernel`",
        ),
        (
            "ir 1",
            "ir 2",
            "line 1, column 13: the text is of version 2, but this Lanework reads version 1",
        ),
        (
            "\"k\"",
            "\"k",
            "line 2, column 8: this string does not end on its line",
        ),
        (
            "\"k\"",
            "\"é\\q\"",
            r#"line 2, column 10: the escapes are `\"`, `\\`, `\n` and `\u{...}`"#,
        ),
        (
            "shared m1",
            "shared m2",
            "line 4, column 8: expected `m1`, found `m2`",
        ),
        (
            "division_overflow",
            "division_by_zero",
            "line 6, column 10: this cause is already declared as `c0`",
        ),
        (
            "run_length",
            "frob",
            "line 10, column 13: expected an operation or `}`, found `frob`",
        ),
        (
            "stride m0",
            "stride m7",
            "line 11, column 20: expected a memory of this kernel, found `m7`",
        ),
        (
            "v4: i32x8",
            "v3: i32x8",
            "line 12, column 3: `v3` is defined twice",
        ),
        (
            "-3",
            "2147483648",
            "line 13, column 21: expected a constant of type i32, found `2147483648`",
        ),
        (
            "i32x8 = const -3",
            "f32 = const 1e39",
            "line 13, column 19: expected a constant of type f32, found `1e39`",
        ),
        (
            "ne v4, v5",
            "ne v4, v6",
            "line 14, column 23: expected a value that is defined above, found `v6`",
        ),
        (
            " else {}",
            "",
            "line 25, column 4: expected `else`, found the end of the line",
        ),
        (
            "m0, v3\n}\n",
            "m0, v3\n",
            "line 34, column 1: expected an operation or `}`, found the end of the text",
        ),
        (
            "m0, v3\n}\n",
            "m0, v3\n}\n}",
            "line 35, column 1: expected nothing after the body, found `}`",
        ),
    ];
    let sample = SAMPLES[2].replace("\r\n", "\n");
    for (from, to, expected) in cases {
        assert_eq!(
            parse(&sample.replacen(from, to, 1))
                .unwrap_err()
                .to_string(),
            expected
        );
    }
}

#[test]
fn damaged_text_is_refused_or_round_trips() {
    let (mut random, mut parsed, mut refused) = (random(), 0, 0);
    let mut below = |count: usize| (random() % count as u64) as usize;
    for sample in SAMPLES {
        let words: Vec<&str> = sample.split_inclusive([' ', '\n']).collect();
        let lines: Vec<&str> = sample.split_inclusive('\n').collect();
        let chars: Vec<&str> = sample.split_inclusive(|_| true).collect();
        for pieces in [&words, &lines, &chars].into_iter().cycle().take(3000) {
            let mut damaged = pieces.clone();
            let (here, there) = (below(pieces.len()), below(pieces.len()));
            match below(5) {
                0 => damaged.truncate(here),
                1 => damaged[here] = "",
                2 => damaged.swap(here, there),
                3 => damaged.insert(here, pieces[there]),
                _ => damaged[here] = pieces[there],
            }
            let text = damaged.concat();
            match parse(&text) {
                Ok(kernel) => {
                    let again = parse(&kernel.to_string()).unwrap();
                    assert_eq!(again.to_string(), kernel.to_string());
                    assert_eq!(verify_any(&again), verify_any(&kernel));
                    assert_eq!(verify(again).err(), verify(kernel).err());
                    parsed += 1;
                }
                Err(error) => {
                    assert!(
                        error.line() <= text.lines().count() + 1,
                        "{error} in {text}"
                    );
                    refused += 1;
                }
            }
        }
    }
    assert!(
        parsed > 500 && refused > 500,
        "{parsed} parsed and {refused} refused"
    );
}

#[test]
fn an_invalid_kernel_can_be_printed() {
    let mut other = Builder::new("other", 1);
    let memory = other.buffer(
        "x",
        Scalar::U8,
        1,
        Layout::Strided,
        lanework_ir::Access::Write,
    );
    let value = other.constant(1_u8);
    let mut b = Builder::new("k", 1);
    let (label, body) = (b.label(), b.close(&[]));
    b.statement(Op::Store(memory), &[value]);
    b.inst(Op::Block(label), &[], &[], &[body]);
    assert!(
        b.finish()
            .to_string()
            .ends_with("  store m0, ?v0\n  block b0 ?region0\n}\n")
    );
}

#[test]
fn the_manuals_example_is_valid() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/ir.md");
    let manual = std::fs::read_to_string(path).unwrap();
    let example = manual
        .split("```")
        .find_map(|block| block.strip_prefix("text"))
        .unwrap();
    assert_eq!(verify(parse(example).unwrap()).unwrap().name(), "row_sums");
}
