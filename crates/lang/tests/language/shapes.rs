//! The IR that lowering makes.

use lanework_ir::{BinaryOp, Kernel, Op, Space};
use lanework_lang::prelude::*;

use crate::device;

fn count(kernel: &Kernel, wanted: impl Fn(Op) -> bool) -> usize {
    kernel
        .walk(kernel.body())
        .filter(|&inst| wanted(kernel[inst].op))
        .count()
}

fn arrays(kernel: &Kernel, space: Space) -> Vec<(&str, &[u64])> {
    let arrays = kernel
        .memories()
        .filter(|(_, memory)| memory.space == space);
    arrays
        .map(|(_, memory)| (&*memory.name, &*memory.shape))
        .collect()
}

#[kernel]
fn mul2(at: Item<2>, a: &mut View<f32, 2>) {
    a[at] *= 2.0;
}

#[kernel(group = 256)]
fn group_sums(at: Item, x: &[f32], sums: &mut [f32]) {
    let part = shared!([f32; 256]);
    let (i, me) = (at.index(), at.local());
    part[me] = if i < x.len() { x[i] } else { 0.0 };
    at.barrier();
    let mut step = 128;
    while step > 0 {
        if me < step {
            part[me] += part[me + step];
        }
        at.barrier();
        step /= 2;
    }
    if me == 0 {
        sums[at.group()] = part[0];
    }
}

#[test]
fn an_update_is_one_load_and_one_store_at_its_line() {
    let mut a = device().filled([3, 5], 1.0).unwrap();
    let kernel = mul2(&mut a).kernel().unwrap();
    assert_eq!(count(&kernel, |op| op.memory().is_some()), 2);
    assert_eq!(
        count(&kernel, |op| matches!(
            op,
            Op::CheckIndex(_) | Op::Block(_) | Op::Set(_)
        )),
        0
    );
    let store = kernel.walk(kernel.body()).last().unwrap();
    let at = &kernel[kernel[store].span];
    let line = include_str!("shapes.rs")
        .lines()
        .nth(at.line as usize - 1)
        .unwrap();
    assert_eq!(
        (&*at.file, &line[at.column as usize - 1..]),
        (file!(), "a[at] *= 2.0;")
    );
    mul2(&mut a).launch([3, 5]).unwrap();
    assert_eq!(a.to_vec().unwrap(), [2.0; 15]);
}

#[test]
fn shared_memory_has_the_name_of_its_variable() {
    let device = device();
    let (x, mut sums) = (
        device.filled(300, 1.0).unwrap(),
        device.filled(2, 0.0).unwrap(),
    );
    let kernel = group_sums(&x, &mut sums).kernel().unwrap();
    assert_eq!(arrays(&kernel, Space::Shared), [("part", &[256][..])]);
    assert_eq!(kernel.group(), Some(&[256][..]));
    group_sums(&x, &mut sums).launch_groups(2).unwrap();
    assert_eq!(sums.to_vec().unwrap(), [256.0, 44.0]);
}

#[test]
fn only_arrays_that_need_an_address_are_in_memory() {
    const SQUARES: [u32; 20] = {
        let (mut squares, mut i) = ([0; 20], 0);
        while i < 20 {
            squares[i] = (i * i) as u32;
            i += 1;
        }
        squares
    };

    #[kernel(group = [2, 2])]
    fn mixed(at: Item<2>, out: &mut [u32]) {
        let tile = shared!([[Atomic<u32>; 3]; 2]);
        let [row, col] = at.local();
        let (mut fixed, mut moving, small) = ([1, 2], [[0; 40]; 2], [5, 6]);
        fixed[2 - 1] += small[col];
        moving[row][col] = SQUARES[row + 3] + SQUARES[col];
        tile[row][col].store(fixed[1] + moving[row][col]);
        out[2 * row + col] = tile[row][col].load();
    }

    let mut out = device().filled(4, 0).unwrap();
    let kernel = mixed(&mut out).kernel().unwrap();
    assert_eq!(arrays(&kernel, Space::Shared), [("tile", &[2, 3][..])]);
    assert_eq!(arrays(&kernel, Space::Private), [("moving", &[2, 40][..])]);
    mixed(&mut out).launch_groups([1, 1]).unwrap();
    assert_eq!(out.to_vec().unwrap(), [16, 18, 23, 25]);
}

#[test]
fn a_stepped_counter_is_a_plain_addition() {
    #[kernel]
    fn strided(at: Item, x: &mut [u32]) {
        for i in (at.index()..x.len()).step_by(at.extent()) {
            x[i] = 1;
        }
    }

    let mut x = device().filled(10, 0).unwrap();
    let kernel = strided(&mut x).kernel().unwrap();
    assert_eq!(count(&kernel, |op| op == Op::Binary(BinaryOp::Add)), 1);
    assert_eq!(
        count(&kernel, |op| matches!(
            op,
            Op::Select | Op::Block(_) | Op::If
        )),
        0
    );
}

#[test]
fn each_specialisation_is_lowered_once() {
    /// Fills a buffer.
    #[kernel]
    pub fn fill<F: Float, const N: usize>(at: Item, x: &mut [F]) {
        x[at] = N as F;
    }

    let device = device();
    let (mut single, mut double) = (
        device.filled(1, 0.0_f32).unwrap(),
        device.filled(1, 0.0_f64).unwrap(),
    );
    let mut ids = || {
        let one = fill::<_, 1>(&mut single).kernel();
        let two = fill::<_, 2>(&mut single).kernel();
        [one, two, fill::<_, 1>(&mut double).kernel()].map(|kernel| kernel.unwrap().id())
    };
    let first = ids();
    assert_eq!(first, ids());
    assert!(first[0] != first[1] && first[0] != first[2]);
}
