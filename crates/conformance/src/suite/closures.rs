//! Closures, and functions that are passed by name.

use lanework_lang::Data;

use super::faults::fault_of;
use super::oracle::{per_index, per_value};
use super::structs::mix;
use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    per_value!(captures_by_reference_and_by_move),
    per_value!(closure_that_changes_a_variable),
    per_value!(closure_with_state_of_its_own),
    per_value!(return_leaves_only_the_closure),
    per_index!(closures_passed_to_helpers),
    per_value!(closures_returned_and_stored),
    per_value!(functions_passed_by_name),
    per_value!(variable_set_again_after_a_capture),
    per_value!(borrowed_variable_set_on_other_paths),
    per_value!(inner_closures_name_other_fields),
    case!(taken_variable_set_again_is_a_fault),
];

#[device]
fn repeat(count: u32, mut act: impl FnMut(u32)) {
    for step in 0..count {
        act(step);
    }
}

#[device]
fn twice<F: Fn(u32) -> u32>(change: F, x: u32) -> u32 {
    change(change(x))
}

#[device]
fn captures_by_reference_and_by_move(x: u32, k: u32) -> u32 {
    let (mut factor, table) = (k, [3, 1, 4, 1]);
    let before = move |value: u32| value % 100 * factor;
    factor += 2;
    let after = |value: u32| value % 100 * factor + table[value as usize % 4];
    mix(before(x), after(x))
}

#[device]
fn closure_that_changes_a_variable(x: u32, k: u32) -> u32 {
    let (mut hash, mut counts) = (k, [0_u32; 3]);
    let mut add = |word: u32| {
        hash = mix(hash, word);
        counts[word as usize % 3] += 1;
    };
    add(x);
    repeat(x % 4, &mut add);
    repeat(2, |outer| repeat(k, |inner| add(outer + inner)));
    mix(hash, counts[0] + 100 * counts[2])
}

#[device]
fn closure_with_state_of_its_own(x: u32, k: u32) -> u32 {
    let mut count = k;
    let mut next = move || {
        count += 1;
        count
    };
    let mut hash = next();
    let mut copy = next;
    for _ in 0..x % 5 {
        hash = mix(hash, next());
    }
    mix(mix(hash, copy()), count)
}

#[device]
fn return_leaves_only_the_closure(x: u32, k: u32) -> u32 {
    let root = |square| {
        for root in 0..5 {
            if root * root == square {
                return root;
            }
        }
        k
    };
    if x == 3 {
        return 1000;
    }
    10 * root(x) + root(k)
}

#[device]
fn count_where(x: &[u32], test: &impl Fn(&u32) -> bool) -> u32 {
    let mut count = 0;
    for word in x {
        count += test(word) as u32;
    }
    count
}

#[device]
fn closures_passed_to_helpers(i: usize, x: &[u32], k: usize) -> u32 {
    let rank = count_where(x, &|word| word.count_ones() < x[i].count_ones());
    twice(
        |value| twice(|inner| inner.rotate_left(k as u32), value) ^ rank,
        x[i],
    )
}

#[device]
fn scaler(factor: u32) -> impl Fn(u32) -> u32 {
    move |value| value.wrapping_mul(factor)
}

#[device]
struct Mapped<F> {
    start: u32,
    change: F,
}

#[device]
impl<F: Fn(u32) -> u32> Mapped<F> {
    fn then(self, next: impl Fn(u32) -> u32) -> Mapped<impl Fn(u32) -> u32> {
        Mapped {
            start: self.start,
            change: move |value| next((self.change)(value)),
        }
    }

    fn run(&self) -> u32 {
        (self.change)(self.start)
    }
}

#[device]
fn closures_returned_and_stored(x: u32, k: u32) -> u32 {
    let change = if x.is_multiple_of(2) {
        scaler(k)
    } else {
        scaler(x)
    };
    Mapped { start: x, change }
        .then(|value| value.swap_halves())
        .then(scaler(3))
        .run()
}

#[device]
trait Halves {
    fn swap_halves(self) -> Self;
}

#[device]
impl Halves for u32 {
    fn swap_halves(self) -> Self {
        self.rotate_left(16)
    }
}

#[device]
fn combine(with: impl Fn(u32, u32) -> u32, x: u32, k: u32) -> u32 {
    with(x, k)
}

#[device]
#[allow(
    clippy::unnecessary_map_on_constructor,
    reason = "these methods are what is tested"
)]
fn functions_passed_by_name(x: u32, k: u32) -> u32 {
    let own = Some(x).map(u32::swap_halves).map_or(0, Halves::swap_halves);
    combine(mix, combine(u32::max, own, k), twice(u32::count_ones, x))
}

#[device]
fn variable_set_again_after_a_capture(x: u32, k: u32) -> u32 {
    let mut chosen = &x;
    let read = || *chosen;
    let count = || chosen.count_ones();
    chosen = &k;
    mix(read() ^ count(), *chosen)
}

#[derive(Data)]
struct Tally {
    total: u32,
    other: u32,
    counts: [u32; 3],
}

#[device]
impl Tally {
    fn new(total: u32) -> Self {
        let (other, counts) = (0, [0; 3]);
        Self {
            total,
            other,
            counts,
        }
    }

    fn into_count(self, at: u32) -> u32 {
        self.counts[at as usize % 3]
    }
}

#[device]
fn borrowed_variable_set_on_other_paths(x: u32, k: u32) -> u32 {
    let mut tally = Tally::new(k);
    let mut add = |word: u32| tally.total = mix(tally.total, word);
    for round in 0..5 {
        tally.other += round;
        if x % 7 == round {
            tally.total = round;
            break;
        }
        add(round);
    }
    let mut count = || tally.counts[x as usize % 3] += 1;
    if x % 3 == 1 {
        tally.counts = [4, 5, 6];
    } else {
        count();
    }
    mix(mix(tally.total, tally.other), tally.into_count(x))
}

#[device]
fn inner_closures_name_other_fields(x: u32, k: u32) -> u32 {
    let mut all = (Tally::new(k), (x % 9, 0_u32));
    let mut add = |rounds: u32| {
        all.0.total += (0..rounds).map(|round| round * all.1.0).sum::<u32>();
        all.0.total ^= twice(move |value| value + all.1.0, 1);
    };
    all.0.other += 1;
    all.1.1 += 2;
    add(x % 5);
    let change = |other: &mut u32| *other += all.0.total.count_ones();
    all.0.other *= 3;
    change(&mut all.0.other);
    mix(mix(all.0.total, all.0.other), all.1.1)
}

/// Lowering cannot tell these closures from ones that borrow, so they must not run on the new value.
#[allow(unused_assignments, reason = "the new values must not be read")]
fn taken_variable_set_again_is_a_fault(device: &Device) -> Result<()> {
    #[kernel]
    fn taken(at: Item, out: &mut [u32], way: u32) {
        let (mut range, mut tally) = (0..3_u32, Tally::new(0));
        let mut sides = (&way, 0_u32);
        tally.counts[at.index()] = 3;
        let (sum, count) = (|| range.sum::<u32>(), || tally.into_count(way / 8));
        let ones = || sides.0.count_ones();
        let mut inner = 0..2_u32;
        let make = || || inner.sum::<u32>();
        match way {
            0 => range = 0..10,
            1 => tally = Tally::new(1),
            2 => sides.0 = &0,
            4 => inner = 0..9,
            _ => sides.1 = 1,
        }
        out[at] = sum() + count() + ones() + make()() + sides.1;
    }
    let mut out = device.zeros::<u32>(1)?;
    taken(&mut out, 3).launch(1)?;
    assert_eq!(out.to_vec()?, [3 + 3 + 2 + 1 + 1]);
    for (way, name) in [
        (0, "`range`"),
        (1, "`tally`"),
        (2, "`sides`"),
        (4, "`inner`"),
    ] {
        let mut out = device.zeros::<u32>(1)?;
        taken(&mut out, way).launch(1)?;
        let fault = fault_of(&out).to_string();
        assert!(fault.contains(name) && fault.contains("`move`"), "{fault}");
    }
    Ok(())
}
