//! The IR of slices, iterators and arrays, and what is refused of them.

use lanework_client::{Device, Error};
use lanework_ir::{BinaryOp, Kernel, Op, Space, Verified};
use lanework_lang::Launch;
use lanework_lang::prelude::*;

fn device() -> Device {
    Device::new(lanework_check::runtime().unwrap())
}

fn ops(kernel: &Kernel) -> Vec<Op> {
    (kernel.walk(kernel.body()).map(|inst| kernel[inst].op)).collect()
}

fn count(kernel: &Kernel, wanted: impl Fn(Op) -> bool) -> usize {
    ops(kernel).into_iter().filter(|&op| wanted(op)).count()
}

fn has_private_memory(kernel: &Kernel) -> bool {
    (kernel.memories()).any(|(_, memory)| memory.space == Space::Private)
}

#[test]
fn a_chain_is_the_loop_that_is_written_by_hand() {
    #[kernel]
    fn chained(at: Item, out: &mut [f32], x: &[f32], y: &[f32]) {
        let pairs = x.iter().zip(y).enumerate();
        out[at] = pairs.map(|(i, (x, y))| x * y * i as f32).sum();
    }

    #[kernel]
    fn by_hand(at: Item, out: &mut [f32], x: &[f32], y: &[f32]) {
        let (mut sum, mut i) = (-0.0, 0);
        while (i < x.len()) & (i < y.len()) {
            sum += x[i] * y[i] * i as f32;
            i += 1;
        }
        out[at] = sum;
    }

    let work = |kernel: Verified| {
        let is_work = |op: &Op| !matches!(op, Op::Const(_) | Op::Get(_) | Op::Set(_));
        let names = ops(&kernel).into_iter().filter(is_work).map(Op::name);
        let mut names: Vec<_> = names.collect();
        names.sort();
        names
    };
    let (x, mut out) = (device().zeros(1).unwrap(), device().zeros(1).unwrap());
    let mut chained = work(chained(&mut out, &x, &x).kernel().unwrap());
    let by_hand = work(by_hand(&mut out, &x, &x).kernel().unwrap());
    // The three counters share a local, and their equal sums become one later.
    let first_add = chained.iter().position(|name| name == "add").unwrap();
    chained.drain(first_add..first_add + 2);
    assert_eq!(chained, by_hand);
}

#[test]
fn a_field_is_one_load_and_one_store() {
    #[derive(Data)]
    struct Particle {
        place: [f32; 3],
        kind: Option<u32>,
    }

    #[kernel]
    fn lift(at: Item, particles: &mut [Particle]) {
        particles[at].place[1] += 1.0;
    }

    let kernel = lift(&mut device().zeros(1).unwrap()).kernel().unwrap();
    assert_eq!(kernel.memories().len(), 1);
    assert_eq!(count(&kernel, |op| op.memory().is_some()), 2);
}

#[test]
fn short_arrays_stay_in_registers() {
    #[kernel]
    fn short(at: Item, out: &mut [f32], x: &[f32]) {
        let mut a = [0.0; 4];
        a.copy_from_slice(&x[at.index()..][..4]);
        a[1..].iter_mut().for_each(|a| *a *= 2.0);
        let mut long = [0.0; 40];
        #[unroll]
        for i in 0..40 {
            long[i] = a[i % 4];
        }
        out[at] = a
            .iter()
            .zip(a.map(|a| a + long[39]))
            .map(|(a, b)| a * b)
            .sum();
    }

    let (x, mut out) = (device().zeros(1).unwrap(), device().zeros(1).unwrap());
    let kernel = short(&mut out, &x).kernel().unwrap();
    assert_eq!(count(&kernel, |op| op == Op::Loop), 0);
    assert!(!has_private_memory(&kernel));
}

#[test]
fn long_arrays_take_few_instructions() {
    static TABLE: [u16; 50_000] = {
        let mut table = [1; 50_000];
        table[49_999] = 7;
        table
    };

    #[kernel(group = 1)]
    fn long(at: Item, out: &mut [u32]) {
        let tile = shared!([u32; 100_000]);
        *tile = [out[at]; 100_000];
        let mut own = [2; 5000];
        own[at.index()] = TABLE[49_999 - at.index()];
        let copy = own;
        own.fill(0);
        out[at] = tile[99_999] + u32::from(copy[0] + copy[4999] + own[0]);
    }

    let mut out = device().filled(1, 30).unwrap();
    assert!(ops(&long(&mut out).kernel().unwrap()).len() < 200);
    long(&mut out).launch(1).unwrap();
    assert_eq!(out.to_vec().unwrap(), [39]);
}

#[test]
fn a_table_follows_a_kernel_without_buffers_to_its_device() {
    const ODD: [u32; 20] = [
        1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31, 33, 35, 37, 38,
    ];

    #[kernel]
    fn all_odd(at: Item) {
        assert!(ODD[at.index()] % 2 == 1);
    }

    assert!(matches!(all_odd().launch(1), Err(Error::NoDevice { .. })));
    let (first, second) = (device(), device());
    all_odd().on(&first).on(&second).launch(19).unwrap();
    second.sync().unwrap();
    all_odd()
        .into_raw()
        .unwrap()
        .on(&first)
        .launch(&[20])
        .unwrap();
    assert!(matches!(first.sync(), Err(Error::Fault(fault)) if fault.item() == [19]));
}

#[test]
fn the_longest_unrolled_loop_may_leave_early() {
    #[kernel]
    fn longest(at: Item, x: &mut [u32]) {
        #[unroll]
        for i in 0..4096 {
            if x[at] == i {
                break;
            }
            x[at] ^= 1;
        }
    }

    let kernel = longest(&mut device().zeros(1).unwrap()).kernel().unwrap();
    assert_eq!(count(&kernel, |op| op == Op::Binary(BinaryOp::Xor)), 4096);
}

/// Asserts that a launch is refused with a message, at the line of this file that holds `snippet`.
#[track_caller]
fn assert_refused(launch: Launch, message: &str, snippet: &str) {
    let text = launch.launch(1).unwrap_err().to_string();
    let line = 1 + include_str!("sequences.rs")
        .lines()
        .position(|line| line.contains(snippet))
        .unwrap();
    assert!(
        text.contains(message) && text.contains(&format!("sequences.rs:{line}:")),
        "{text}"
    );
}

#[test]
fn what_is_refused() {
    #[kernel]
    fn wrong(at: Item, x: &mut [u32], #[comptime] case: u32) {
        let (n, fixed) = (x[at], [x[at]; 3]);
        match case {
            0 => {
                #[unroll] // varying
                for _ in 0..n {}
            }
            1 => {
                #[unroll]
                for _ in 0..100 {
                    #[unroll] // inner
                    for _ in 0..100 {}
                }
            }
            2 => {
                #[unroll] // every
                for _ in 0..=u64::MAX {}
            }
            3 => x[at] = (0..n).map(|i| x[i as usize]).skip(1).rev().sum(),
            4 => for _borrowed in &mut (0..n) {},
            5 => {
                let mut kept = &fixed[..];
                for i in 0..n as usize {
                    kept = &fixed[i..];
                }
                x[at] = kept[0];
            }
            _ => {
                let mut huge = [n; 100_000];
                huge[at.index()] = 1;
                x[at] = huge[0];
            }
        }
    }

    let mut x = device().zeros(1).unwrap();
    let cases = [
        ("is not constant", "// varying"),
        (
            "10000 copies of this loop's body, but the limit is 4096",
            "// inner",
        ),
        ("the limit is 4096", "// every"),
        ("call `map` after them", ".skip(1).rev()"),
        ("a borrowed iterator", "for _borrowed"),
        ("declare the array `mut`", "kept = &fixed[i..]"),
        (
            "with `huge`, its arrays take 400000 bytes, but the limit is 65536",
            "let mut huge",
        ),
    ];
    for (case, (message, snippet)) in (0..).zip(cases) {
        assert_refused(wrong(&mut x, case), message, snippet);
    }
}

#[test]
fn an_axis_of_a_view_is_a_constant_that_it_has() {
    #[kernel]
    fn turn(at: Item, x: &mut View<u32, 2>, #[comptime] case: u32) {
        match case {
            0 => _ = x.view().reverse(at.index()),
            1 => _ = x.view().step_by(2, 1),
            _ => _ = x.view().permute([1, 1]),
        }
    }

    let mut x = device().zeros([1, 1]).unwrap();
    assert_refused(turn(&mut x, 0), "is not constant", "reverse(at.index())");
    assert_refused(turn(&mut x, 1), "has no axis 2", "step_by(2, 1)");
    assert_refused(turn(&mut x, 2), "names an axis twice", "permute([1, 1])");
}
