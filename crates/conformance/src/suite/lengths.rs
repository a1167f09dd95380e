//! Shared memory that is sized at launch.

use lanework_lang::Data;

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(each_launch_gives_a_length),
    case!(arrays_have_their_own_lengths),
    case!(structs_and_sub_slices),
    case!(the_length_bounds_each_index),
    case!(lengths_are_checked_before_a_launch),
];

/// Reverses each row, which starts with what the tile held.
#[kernel(group = 32)]
fn reverse(at: Item, x: &mut [u32]) {
    let tile = shared!([u32]);
    let start = at.group() * tile.len();
    for k in (at.local()..tile.len()).step_by(32) {
        tile[k] += x[start + k];
    }
    at.barrier();
    for k in (at.local()..tile.len()).step_by(32) {
        x[start + k] = tile[tile.len() - 1 - k];
    }
}

fn each_launch_gives_a_length(device: &Device) -> Result<()> {
    let most = device.info().limits.shared_bytes.min(32 << 10) as usize / 4 - 64;
    for length in [0, 1, 33, 64, 100, 101, most] {
        let data = words(1, 3 * length);
        let mut x = device.upload(&data)?;
        let launch = reverse(&mut x).shared_len("tile", length);
        launch.prepare()?;
        launch.launch_groups(3)?;
        let rows = data.chunks(length.max(1));
        same(
            length,
            &x.to_vec()?,
            rows.flat_map(|row| row.iter().rev().copied()),
        );
    }
    Ok(())
}

fn arrays_have_their_own_lengths(device: &Device) -> Result<()> {
    #[device]
    fn total(rows: &[[u8; 2]]) -> u32 {
        let mut sum = 0;
        for row in rows {
            sum += (row[0] + row[1]) as u32;
        }
        sum
    }
    #[kernel(group = 16)]
    fn tally(at: Item, out: &mut [u32]) {
        let (bins, pairs) = (shared!([Atomic<u32>]), shared!([[u8; 2]]));
        let me = at.local();
        bins[me % bins.len()].fetch_add(1);
        if me < pairs.len() {
            pairs[me] = [me as u8, 1];
        }
        at.barrier();
        out[at] = 1000 * bins[0].load() + total(pairs);
    }
    let mut out = device.zeros::<u32>(32)?;
    tally(&mut out)
        .shared_len("pairs", 4)
        .shared_len("bins", 5)
        .launch(32)?;
    same("tallies", &out.to_vec()?, [4010; 32]);
    Ok(())
}

fn structs_and_sub_slices(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Data)]
    struct Entry {
        weight: u8,
        ends: [u32; 2],
    }
    #[kernel(group = 16)]
    fn weigh(at: Item, out: &mut [u32]) {
        let (entries, me) = (shared!([Entry]), at.local());
        if me < entries.len() {
            entries[me] = Entry {
                weight: me as u8,
                ends: [1, 3],
            };
        }
        at.barrier();
        let all_but_first = entries[1..].iter();
        out[at] = all_but_first
            .map(|entry| entry.weight as u32 * entry.ends[1])
            .sum();
    }
    for (length, want) in [(5, 30), (70, 360)] {
        let mut out = device.zeros::<u32>(16)?;
        weigh(&mut out).shared_len("entries", length).launch(16)?;
        same("sums", &out.to_vec()?, [want; 16]);
    }
    Ok(())
}

fn the_length_bounds_each_index(device: &Device) -> Result<()> {
    #[kernel(group = 16)]
    fn spill(at: Item, out: &mut [u32]) {
        let tile = shared!([u32]);
        tile[at.local()] = 1;
        out[at] = 1;
    }
    let mut out = device.zeros::<u32>(16)?;
    spill(&mut out).shared_len("tile", 15).launch(16)?;
    let error = out.to_vec().unwrap_err().to_string();
    assert!(
        error.ends_with("item [15]: index 15, but `tile` has 15 elements"),
        "{error}"
    );
    Ok(())
}

fn lengths_are_checked_before_a_launch(device: &Device) -> Result<()> {
    let (mut x, limit) = (
        device.filled(4, UNTOUCHED)?,
        device.info().limits.shared_bytes,
    );
    let missing = reverse(&mut x).launch_groups(1);
    assert!(
        matches!(&missing, Err(Error::NoSharedLength { name, .. }) if name == "tile"),
        "{missing:?}"
    );
    let unknown = reverse(&mut x).shared_len("tiles", 4).launch_groups(1);
    assert!(
        matches!(&unknown, Err(Error::UnknownSharedLength { known, .. }) if known == &["tile"]),
        "{unknown:?}"
    );
    for (length, wanted) in [(limit as usize / 4 + 1, limit + 4), (usize::MAX, u64::MAX)] {
        match reverse(&mut x).shared_len("tile", length).launch_groups(1) {
            Err(Error::SharedTooLarge {
                bytes, limit: told, ..
            }) => assert_eq!((bytes, told), (wanted, limit)),
            other => panic!("{other:?}"),
        }
    }
    same("the buffer", &x.to_vec()?, [UNTOUCHED; 4]);
    Ok(())
}
