//! Races in shared memory.

use lanework::RaceScope::Shared;
use lanework::TouchKind::{AtomicRead, AtomicWrite, Read, Write};
use lanework::prelude::*;
use lanework::{Launch, Result};

use crate::{assert_race, checker};

/// Runs two groups of four items on the numbers 1 to 8.
fn run(kernel: for<'a> fn(&'a mut Buffer<u32>) -> Launch<'a, 1>) -> Result<Vec<u32>> {
    let mut x = checker().upload(&[1, 2, 3, 4, 5, 6, 7, 8])?;
    kernel(&mut x).launch_groups(2)?;
    x.to_vec()
}

#[test]
fn no_barrier_after_filling_a_tile() {
    #[kernel(group = 4)]
    fn planted(at: Item, x: &mut [u32]) {
        let tile = shared!([u32; 4]);
        tile[at.local()] = x[at];
        x[at] = tile[3 - at.local()];
    }
    #[kernel(group = 4)]
    fn mended(at: Item, x: &mut [u32]) {
        let tile = shared!([u32; 4]);
        tile[at.local()] = x[at];
        at.barrier();
        x[at] = tile[3 - at.local()];
    }
    let touches = [(Read, [1], "= tile[3"), (Write, [2], "= x[at]")];
    assert_race(run(planted), "tile[2]", Shared, touches);
    assert_eq!(run(mended), Ok(vec![4, 3, 2, 1, 8, 7, 6, 5]));
}

#[test]
fn a_race_that_the_order_of_running_hides() {
    #[kernel(group = 4)]
    fn planted(at: Item, x: &mut [u32]) {
        let leader = shared!(u32);
        if at.local() == 0 {
            *leader = x[at];
        }
        x[at] = *leader;
    }
    #[kernel(group = 4)]
    fn mended(at: Item, x: &mut [u32]) {
        let leader = shared!(u32);
        if at.local() == 0 {
            *leader = x[at];
        }
        at.barrier();
        x[at] = *leader;
    }
    let touches = [(Write, [0], "*leader = x"), (Read, [1], "= *leader")];
    assert_race(run(planted), "leader[0]", Shared, touches);
    assert_eq!(run(mended), Ok(vec![1, 1, 1, 1, 5, 5, 5, 5]));
}

#[test]
fn no_barrier_between_the_steps_of_a_reduction() {
    #[kernel(group = 4)]
    fn planted(at: Item, x: &mut [u32]) {
        let part = shared!([u32; 4]);
        let me = at.local();
        part[me] = x[at];
        at.barrier();
        for step in [2, 1] {
            if me < step {
                part[me] += part[me + step];
            }
        }
        at.barrier();
        x[at] = part[0];
    }
    #[kernel(group = 4)]
    fn mended(at: Item, x: &mut [u32]) {
        let part = shared!([u32; 4]);
        let me = at.local();
        part[me] = x[at];
        at.barrier();
        for step in [2, 1] {
            if me < step {
                part[me] += part[me + step];
            }
            at.barrier();
        }
        x[at] = part[0];
    }
    let touches = [(Read, [0], "+= part"), (Write, [1], "+= part")];
    assert_race(run(planted), "part[1]", Shared, touches);
    assert_eq!(run(mended), Ok(vec![10, 10, 10, 10, 26, 26, 26, 26]));
}

#[test]
fn no_barrier_before_a_tile_is_filled_again() {
    #[kernel(group = 4)]
    fn planted(at: Item, x: &mut [u32]) {
        let tile = shared!([u32; 4]);
        for _ in 0..2 {
            tile[at.local()] = x[at];
            at.barrier();
            x[at] = tile[(at.local() + 1) % 4];
        }
    }
    #[kernel(group = 4)]
    fn mended(at: Item, x: &mut [u32]) {
        let tile = shared!([u32; 4]);
        for _ in 0..2 {
            tile[at.local()] = x[at];
            at.barrier();
            x[at] = tile[(at.local() + 1) % 4];
            at.barrier();
        }
    }
    let touches = [(Read, [3], "= tile["), (Write, [0], "= x[at]")];
    assert_race(run(planted), "tile[0]", Shared, touches);
    assert_eq!(run(mended), Ok(vec![3, 4, 1, 2, 7, 8, 5, 6]));
}

#[test]
fn a_scan_in_place() {
    #[kernel(group = 4)]
    fn planted(at: Item, x: &mut [u32]) {
        let sums = shared!([u32; 4]);
        sums[at.local()] = x[at];
        for step in [1, 2] {
            at.barrier();
            if at.local() >= step {
                let before = sums[at.local() - step];
                sums[at.local()] += before;
            }
        }
        x[at] = sums[at.local()];
    }
    #[kernel(group = 4)]
    fn mended(at: Item, x: &mut [u32]) {
        let (sums, me) = (shared!([u32; 4]), at.local());
        sums[me] = x[at];
        for step in [1, 2] {
            at.barrier();
            let before = if me >= step { sums[me - step] } else { 0 };
            at.barrier();
            sums[me] += before;
        }
        x[at] = sums[me];
    }
    let touches = [(Write, [1], "+= before"), (Read, [2], "let before")];
    assert_race(run(planted), "sums[1]", Shared, touches);
    assert_eq!(run(mended), Ok(vec![1, 3, 6, 10, 5, 11, 18, 26]));
}

#[test]
fn a_counter_that_is_not_atomic() {
    #[kernel(group = 4)]
    fn planted(at: Item, x: &mut [u32]) {
        let count = shared!(u32);
        if x[at] > 5 {
            *count += 1;
        }
        at.barrier();
        x[at] = *count;
    }
    #[kernel(group = 4)]
    fn mended(at: Item, x: &mut [u32]) {
        let count = shared!(Atomic<u32>);
        if x[at] > 5 {
            count.fetch_add(1);
        }
        at.barrier();
        x[at] = count.load();
    }
    let touches = [(Write, [5], "*count += 1"), (Read, [6], "*count += 1")];
    assert_race(run(planted), "count[0]", Shared, touches);
    assert_eq!(run(mended), Ok(vec![0, 0, 0, 0, 3, 3, 3, 3]));
}

#[test]
fn a_barrier_that_only_some_groups_pass() {
    #[kernel(group = 4)]
    fn planted(at: Item, x: &mut [u32]) {
        let tile = shared!([u32; 4]);
        tile[at.local()] = x[at];
        if at.group() == 0 {
            at.barrier();
        }
        x[at] = tile[at.local() ^ 1];
    }
    #[kernel(group = 4)]
    fn mended(at: Item, x: &mut [u32]) {
        let tile = shared!([u32; 4]);
        tile[at.local()] = x[at];
        if at.group() < at.group_count() {
            at.barrier();
        }
        x[at] = tile[at.local() ^ 1];
    }
    let touches = [(Write, [5], "= x[at]"), (Read, [4], "= tile[")];
    assert_race(run(planted), "tile[1]", Shared, touches);
    assert_eq!(run(mended), Ok(vec![2, 1, 4, 3, 6, 5, 8, 7]));
}

#[test]
fn a_helper_that_is_called_twice_with_one_tile() {
    #[device]
    fn rotate(at: Item, tile: &mut [u32; 4], value: u32) -> u32 {
        tile[at.local()] = value;
        at.barrier();
        tile[(at.local() + 3) % 4]
    }
    #[kernel(group = 4)]
    fn planted(at: Item, x: &mut [u32]) {
        let scratch = shared!([u32; 4]);
        let once = rotate(at, scratch, x[at]);
        x[at] = rotate(at, scratch, once);
    }
    #[kernel(group = 4)]
    fn mended(at: Item, x: &mut [u32]) {
        let scratch = shared!([u32; 4]);
        let once = rotate(at, scratch, x[at]);
        at.barrier();
        x[at] = rotate(at, scratch, once);
    }
    let touches = [(Write, [0], "= value"), (Read, [1], "+ 3) % 4]")];
    assert_race(run(planted), "scratch[0]", Shared, touches);
    assert_eq!(run(mended), Ok(vec![3, 4, 1, 2, 7, 8, 5, 6]));
}

#[test]
fn no_barrier_in_a_transpose() -> Result<()> {
    #[kernel(group = [2, 2])]
    fn planted(at: Item<2>, x: &mut View<u8, 2>) {
        let tile = shared!([[u8; 3]; 2]);
        let [row, col] = at.local();
        tile[row][col] = x[at];
        x[at] = tile[col][row];
    }
    #[kernel(group = [2, 2])]
    fn mended(at: Item<2>, x: &mut View<u8, 2>) {
        let tile = shared!([[u8; 3]; 2]);
        let [row, col] = at.local();
        tile[row][col] = x[at];
        at.barrier();
        x[at] = tile[col][row];
    }
    let mut x = checker().upload_shaped([2, 2], &[1, 2, 3, 4])?;
    mended(&mut x).launch([2, 2])?;
    assert_eq!(x.to_vec()?, [1, 3, 2, 4]);
    planted(&mut x).launch([2, 2])?;
    let touches = [(Read, [0, 1], "= tile["), (Write, [1, 0], "= x[at]")];
    assert_race(x.to_vec(), "tile[1, 0]", Shared, touches);
    Ok(())
}

/// The language keeps atomic memory apart, but a framework's IR can touch one element in both ways.
#[test]
fn plain_accesses_beside_atomic_ones() {
    let run = |first: &str, between: &str, second: &str| {
        let text = format!(
            r#"lanework-ir 1
            kernel "k" rank 1 level item group [2]
            shared m0 "sum" u64 [1]
            body {{
                me: u64 = local 0 ; zero: u64 = const 0 ; leads: bool = eq me, zero
                if leads {{ ; {first} @ "k.rs":1:1 ; }} else {{}} ; {between}
                if leads {{}} else {{ ; {second} @ "k.rs":2:1 ; }}
            }}"#
        );
        let kernel = lanework::ir::parse(&text.replace(';', "\n")).unwrap();
        let (kernel, device) = (lanework::ir::verify(kernel).unwrap(), checker());
        let launch = lanework::RawLaunch::new(&kernel, []).on(&device);
        launch.launch(&[2]).and_then(|()| device.sync())
    };
    let touches = [
        (Read, "x: u64 = load m0, zero"),
        (Write, "store m0, zero, me"),
        (AtomicRead, "x: u64 = atomic_load m0, zero"),
        (AtomicWrite, "x: u64 = atomic_add m0, zero, me"),
    ];
    for (one, first) in touches {
        for (other, second) in touches {
            let second = second.replace("x:", "y:");
            let found = run(first, "", &second).err().map(|error| match error {
                lanework::Error::Race(race) => {
                    (race.touches).map(|touch| (touch.kind, touch.item[0], touch.location.line))
                }
                other => panic!("{other}"),
            });
            let races = matches!(
                (one, other),
                (Write, _) | (_, Write) | (Read, AtomicWrite) | (AtomicWrite, Read)
            );
            assert_eq!(found, races.then_some([(one, 0, 1), (other, 1, 2)]));
            assert_eq!(run(first, "barrier", &second), Ok(()));
        }
    }
}
