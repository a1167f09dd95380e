//! Sums, scans, element-wise chains and sorting, beside loops that are written by hand with Rayon.

mod peers;

use std::hint::black_box;
use std::iter::zip;

use fastrand::Rng;
use lanework::Device;
use lanework::array::{Array, Order};
use lanework_workloads::JobResult as Result;
use lanework_workloads::harness::{timed, turn};
use rayon::slice::ParallelSliceMut;

use crate::case::{Case, Peer, Turn, turn_of};

const LENGTH: usize = 1 << 24;

pub const CASES: &[Case] = &[
    Case {
        name: "sum",
        ours: our_sum,
        peer: their_sum,
    },
    Case {
        name: "scan",
        ours: our_scan,
        peer: their_scan,
    },
    Case {
        name: "fused",
        ours: our_chain,
        peer: their_chain,
    },
    Case {
        name: "sort",
        ours: our_sort,
        peer: their_sort,
    },
];

fn floats(seed: u64) -> Vec<f32> {
    let mut rng = Rng::with_seed(seed);
    Vec::from_iter((0..LENGTH).map(|_| rng.f32()))
}

fn words() -> Vec<u32> {
    let mut rng = Rng::with_seed(4);
    Vec::from_iter((0..LENGTH).map(|_| rng.u32(..)))
}

/// Verifies what some work on a device gives, and then has it make a new result in each launch.
fn our_turn<T: lanework::Element + lanework::array::Kind>(
    device: &Device,
    work: impl Fn() -> lanework::Result<Array<T>> + 'static,
    verify: impl FnOnce(&[T]) -> Result<()>,
) -> Result<Turn> {
    verify(&work()?.to_vec()?)?;
    let device = device.clone();
    Ok(turn_of(move || {
        work()?.eval()?;
        Ok(device.sync()?)
    }))
}

fn peer(what: &str, turn: Turn) -> Result<Peer> {
    let description = format!("Rayon, {what}, {} threads", rayon::current_num_threads());
    Ok(Peer { description, turn })
}

fn verify_close(got: &[f32], want: impl ExactSizeIterator<Item = f64>) -> Result<()> {
    if got.len() != want.len() {
        return Err(format!("there are {} results, not {}", got.len(), want.len()).into());
    }
    for (index, (&got, want)) in zip(got, want).enumerate() {
        let is_close = (f64::from(got) - want).abs() <= 1e-5 * (1.0 + want.abs());
        if !is_close {
            return Err(format!("element {index} is {got}, not {want}").into());
        }
    }
    Ok(())
}

fn verify_sum(x: &[f32], got: &[f32]) -> Result<()> {
    verify_close(got, [x.iter().copied().map(f64::from).sum()].into_iter())
}

fn our_sum(device: &Device) -> Result<Turn> {
    let x = floats(1);
    let array = Array::upload(device, LENGTH, &x)?;
    our_turn(device, move || array.sum(..), |got| verify_sum(&x, got))
}

fn their_sum() -> Result<Peer> {
    let x = peers::aligned(&floats(1));
    verify_sum(&x, &[peers::sum(&x)])?;
    let turn = turn_of(move || {
        black_box(peers::sum(black_box(&x)));
        Ok(())
    });
    peer("64 running sums", turn)
}

fn verify_scan(x: &[f32], got: &[f32]) -> Result<()> {
    let mut sum = 0.0;
    let through = |&x: &f32| {
        sum += f64::from(x);
        sum
    };
    verify_close(got, x.iter().map(through))
}

fn our_scan(device: &Device) -> Result<Turn> {
    let x = floats(1);
    let array = Array::upload(device, LENGTH, &x)?;
    our_turn(device, move || array.cumsum(0), |got| verify_scan(&x, got))
}

fn their_scan() -> Result<Peer> {
    let x = peers::aligned(&floats(1));
    let mut result = peers::aligned(&x);
    peers::scan(&mut result, &x);
    verify_scan(&x, &result)?;
    let turn = turn_of(move || {
        peers::scan(black_box(&mut result), &x);
        Ok(())
    });
    peer("two passes into a kept result", turn)
}

fn verify_chain(inputs: &[Vec<f32>; 3], got: &[f32]) -> Result<()> {
    let want = |index: usize| {
        let [a, b, c] = inputs.each_ref().map(|x| f64::from(x[index]));
        ((a * 2.0 + b) * c - a).abs()
    };
    verify_close(got, (0..LENGTH).map(want))
}

fn our_chain(device: &Device) -> Result<Turn> {
    let inputs = [1, 2, 3].map(floats);
    let [a, b, c] = inputs.each_ref().map(|x| Array::upload(device, LENGTH, x));
    let (a, b, c) = (a?, b?, c?);
    let work = move || Ok(((&a * 2.0 + &b) * &c - &a).abs());
    our_turn(device, work, |got| verify_chain(&inputs, got))
}

fn their_chain() -> Result<Peer> {
    let inputs = [1, 2, 3].map(floats);
    let [a, b, c] = inputs.each_ref().map(|x| peers::aligned(x));
    let mut result = peers::aligned(&a);
    peers::chain(&mut result, &a, &b, &c);
    verify_chain(&inputs, &result)?;
    let turn = turn_of(move || {
        peers::chain(black_box(&mut result), &a, &b, &c);
        Ok(())
    });
    peer("one loop into a kept result", turn)
}

fn verify_sort(mut x: Vec<u32>, got: &[u32]) -> Result<()> {
    x.sort_unstable();
    match x == got {
        true => Ok(()),
        false => Err("the result is not the sorted input".into()),
    }
}

fn our_sort(device: &Device) -> Result<Turn> {
    let x = words();
    let array = Array::upload(device, LENGTH, &x)?;
    let work = move || array.sort(0, Order::Ascending);
    our_turn(device, work, |got| verify_sort(x, got))
}

fn their_sort() -> Result<Peer> {
    let x = words();
    let mut copy = peers::aligned(&x);
    copy.par_sort_unstable();
    verify_sort(x.clone(), &copy)?;
    let turn = Box::new(move || {
        let mut ms = 0.0;
        let mut sort = || {
            copy.copy_from_slice(&x);
            (_, ms) = timed(|| {
                copy.par_sort_unstable();
                Ok(())
            })?;
            Ok(())
        };
        turn(&mut sort, 1)?;
        Ok(ms)
    });
    peer("`par_sort_unstable` in place", turn)
}
