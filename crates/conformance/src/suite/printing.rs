//! What kernels print, and the messages of their assertions.

use std::fmt::Write;

use lanework_client::capture_output;
use lanework_ir::CauseData;
use lanework_lang::Data;

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(formats_are_rusts),
    case!(wide_values_are_whole).needs(&[Need::I64, Need::F64]),
    case!(values_of_any_type_can_be_debugged),
    case!(output_comes_item_by_item),
    case!(output_is_capped),
    case!(output_before_a_fault_is_shown),
    case!(assertions_show_values),
    case!(assertions_show_wide_values).needs(&[Need::I64, Need::F64]),
    case!(messages_are_made_only_on_failure),
    case!(debug_assertions_follow_the_build),
];

/// Declares a kernel that prints some lines, and a function that gives them as Rust formats them.
macro_rules! lines {
    ($(let $name:pat_param = $value:expr;)* for $x:ident: $ty:ty; $(($($line:tt)*))*) => {
        #[kernel]
        fn on_device(at: Item, all: &[$ty]) {
            let $x = all[at];
            $(let $name = $value;)*
            $(println!($($line)*);)*
        }
        fn on_host(all: &[$ty]) -> String {
            let mut text = String::new();
            for &$x in all {
                $(let $name = $value;)*
                $(writeln!(text, $($line)*).unwrap();)*
            }
            text
        }
    };
}

fn stdout(launch: impl FnOnce() -> Result<()>) -> Result<String> {
    let (result, output) = capture_output(launch);
    assert_eq!(output.stderr, "");
    result.map(|()| output.stdout)
}

fn message(result: Result<Vec<u32>>) -> String {
    match &result {
        Err(Error::Fault(fault)) if let CauseData::Assertion(text) = fault.cause() => text.clone(),
        other => panic!("no assertion has failed: {other:?}"),
    }
}

fn formats_are_rusts(device: &Device) -> Result<()> {
    const LIMIT: u16 = 9;
    lines! {
        let half = x as f32 / 2.0;
        let width = (x & 7) as usize;
        let r#type = x as i8;
        for x: i32;
        ()
        ("plain {{text}}, é")
        ("{x} {half} {half:?} {type} {LIMIT} {}", x > 0)
        ("{0:>6}|{0:<+6}|{0:*^9}|{1:08.3}|{1:e}|{0:#010x}|{2:b}|{2:#X}", x, half, x as u8)
        ("{:width$}|{half:1$.p$}|{:.*}|", x, width, half, p = width / 2)
        ("{0} {0:?} {0:e} {0:x}", lanework_lang::prelude::f16::from_f32(half / 7.0))
        ("{:>6} {:?} {name:.2} {:}<4}", "ab", "a\n", 1, name = "xyz")
    }
    let all = [0, -3, 1000, 77];
    let buffer = device.upload(&all)?;
    assert_eq!(stdout(|| on_device(&buffer).launch(4))?, on_host(&all));
    Ok(())
}

fn wide_values_are_whole(device: &Device) -> Result<()> {
    lines! {
        for x: u64;
        ("{x} {} {:?}", x as i64, f64::from_bits(x))
    }
    let all = [u64::MAX, 0x3ff0_0000_0000_3c01, 1 << 32];
    let buffer = device.upload(&all)?;
    assert_eq!(stdout(|| on_device(&buffer).launch(3))?, on_host(&all));
    Ok(())
}

fn values_of_any_type_can_be_debugged(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, Data)]
    struct Point {
        x: f32,
        tags: [u8; 2],
    }
    #[derive(Clone, Copy, Debug, Data)]
    enum Hit {
        Miss,
        Edge(u32, Option<bool>),
        Face { at: Point },
    }
    lines! {
        let point = Point { x: n as f32, tags: [n as u8, 2] };
        let side = if n > 1 { Some(n > 4) } else { None };
        let hit = match n % 3 { 0 => Hit::Miss, 1 => Hit::Edge(n, side), _ => Hit::Face { at: point } };
        for n: u32;
        ("{point:?} {hit:?}, {side:?} {:?}", ((), (n,), &[n; 3]))
        ("{hit:5.1?} {:02x?}", [n + 9, 3])
        ("{:#?}", (hit, [n; 0]))
    }
    let all = [0, 1, 2, 4, 7];
    let buffer = device.upload(&all)?;
    assert_eq!(stdout(|| on_device(&buffer).launch(5))?, on_host(&all));
    Ok(())
}

fn output_comes_item_by_item(device: &Device) -> Result<()> {
    #[kernel(group = [2, 8])]
    fn count(at: Item<2>) {
        let [row, col] = at.index();
        print!("{row},{col}:");
        at.barrier();
        for k in 0..(row + col) % 4 {
            print!(" {k}");
        }
        println!();
        if col == 9 {
            eprint!("row {row}");
            eprintln!(".");
        }
    }
    let (result, output) = capture_output(|| count().on(device).launch([4, 16]));
    let line =
        |[row, col]: [usize; 2]| format!("{row},{col}:{}\n", &" 0 1 2"[..(row + col) % 4 * 2]);
    assert_eq!(output.stdout, grid([4, 16]).map(line).collect::<String>());
    assert_eq!(output.stderr, "row 0.\nrow 1.\nrow 2.\nrow 3.\n");
    result
}

fn output_is_capped(device: &Device) -> Result<()> {
    #[kernel]
    fn chatter(at: Item, out: &mut [u32]) {
        for k in 0..50_u32 {
            println!("{} {k}{:.0?}", at.index() as u32, [false; 36]);
        }
        out[at] = 1;
    }
    let mut out = device.zeros::<u32>(200)?;
    let (result, output) = capture_output(|| chatter(&mut out).launch(200));
    result?;
    same("what was written", &out.to_vec()?, [1; 200]);
    let mut counts = [0; 200];
    for line in output.stdout.lines() {
        let (item, k) = line.split_once('[').unwrap().0.split_once(' ').unwrap();
        let count = &mut counts[item.parse::<usize>().unwrap()];
        assert_eq!(k.parse(), Ok(*count), "an item's output has no gaps");
        *count += 1;
    }
    // Each line takes 160 bytes.
    assert_eq!(counts.iter().sum::<u32>(), 6553);
    assert!(
        output
            .stderr
            .starts_with("kernel `chatter` dropped 3447 messages"),
        "{}",
        output.stderr
    );
    Ok(())
}

fn output_before_a_fault_is_shown(device: &Device) -> Result<()> {
    #[kernel]
    fn stumble(at: Item, out: &mut [u32]) {
        if at.index() == 70 {
            println!("before");
            out[out.len()] = 1;
            println!("after");
        }
    }
    let mut out = device.zeros::<u32>(100)?;
    assert_eq!(stdout(|| stumble(&mut out).launch(100))?, "before\n");
    assert_eq!(
        stdout(|| stumble(&mut out).launch(100))?,
        "",
        "the buffer is spoiled"
    );
    assert!(matches!(out.to_vec(), Err(Error::Fault(fault)) if fault.item() == [70]));
    Ok(())
}

fn assertions_show_values(device: &Device) -> Result<()> {
    #[kernel]
    fn fail(at: Item, out: &mut [u32], x: &[i32], case: u32) {
        let (value, scale) = (x[at], 0.5_f32);
        match case {
            0 => assert!(
                value >= 0,
                "{value} is negative: {:.2}",
                value as f32 * scale
            ),
            1 => assert_eq!(x[at].max(-9), x[at].abs()),
            2 => assert_ne!((value < 0, value as i8), (true, -7), "scale {scale}"),
            3 if value < 0 => panic!("item {:#x} has {:?}", at.index(), Some(value)),
            4 => assert!(value != -7, "{:?}", [value; 18]),
            5 if value < 0 => unreachable!("{{{value}}}"),
            _ => {}
        }
        out[at] = 1;
    }
    let mut x = vec![3; 100];
    x[77] = -7;
    let x = device.upload(&x)?;
    let long = format!("[{}_, _]", "-7, ".repeat(16));
    let messages = [
        "-7 is negative: -3.50",
        "x[at].max(-9) == x[at].abs() (left: -7, right: 7)",
        "scale 0.5 (left: (true, -7), right: (true, -7))",
        "item 0x4d has Some(-7)",
        &long,
        "{-7}",
    ];
    for (case, want) in (0..).zip(messages) {
        let mut out = device.zeros::<u32>(100)?;
        fail(&mut out, &x, case).launch(100)?;
        assert_eq!(message(out.to_vec()), want);
    }
    Ok(())
}

fn assertions_show_wide_values(device: &Device) -> Result<()> {
    #[kernel(group = [2, 16])]
    fn fail(at: Item<2>, out: &mut [u32], big: i64) {
        let [row, col] = at.index();
        let (far, tiny) = (big + col as i64, 1.0 / (big as f64));
        for trip in 0..4 {
            at.barrier();
            assert!((row, col, trip) != (3, 21, 2), "{far} {tiny:e} {trip}");
        }
        out[row * 32 + col] = 1;
    }
    let mut out = device.zeros::<u32>(128)?;
    fail(&mut out, -1 << 40).launch([4, 32])?;
    assert_eq!(
        message(out.to_vec()),
        "-1099511627755 -9.094947017729282e-13 2"
    );
    Ok(())
}

fn messages_are_made_only_on_failure(device: &Device) -> Result<()> {
    #[kernel]
    fn fine(at: Item, out: &mut [u32]) {
        let mut made = 0;
        assert!(out[at] == 0, "{} {}", out[out.len()], {
            made += 1;
            made
        });
        assert_eq!(
            {
                made += 10;
                made
            },
            10,
            "{}",
            1 / out[at]
        );
        out[at] = made;
    }
    let mut out = device.zeros::<u32>(40)?;
    fine(&mut out).launch(40)?;
    same("counts", &out.to_vec()?, [10; 40]);
    Ok(())
}

fn debug_assertions_follow_the_build(device: &Device) -> Result<()> {
    #[kernel]
    fn doubt(at: Item, out: &mut [u32]) {
        debug_assert!(out[at] == 0);
        debug_assert_ne!(out[at], 1);
        debug_assert_eq!(out[at], 2);
    }
    let mut out = device.zeros::<u32>(1)?;
    doubt(&mut out).launch(1)?;
    match cfg!(debug_assertions) {
        true => assert_eq!(message(out.to_vec()), "out[at] == 2 (left: 0, right: 2)"),
        false => assert_eq!(out.to_vec()?, [0]),
    }
    Ok(())
}
