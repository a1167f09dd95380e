//! Mistakes around subgroups, group operations, shared memory that is sized at launch, and unchecked indices.

use lanework::RaceScope::Shared;
use lanework::TouchKind::{Read, Write};
use lanework::prelude::*;
use lanework::{Error, Result};

use crate::{assert_at, assert_race, checker};

fn numbers() -> Result<Buffer<u32>> {
    checker().upload(&[1, 2, 3, 4])
}

#[test]
fn a_subgroup_operation_in_place_of_a_barrier() -> Result<()> {
    #[kernel(group = 4)]
    fn planted(at: Item, x: &mut [u32]) {
        let tile = shared!([u32; 4]);
        tile[at.local()] = x[at];
        let total = at.subgroup_sum(x[at]);
        x[at] = total + tile[3 - at.local()];
    }
    #[kernel(group = 4)]
    fn mended(at: Item, x: &mut [u32]) {
        let tile = shared!([u32; 4]);
        tile[at.local()] = x[at];
        let total = at.group_sum(x[at]);
        x[at] = total + tile[3 - at.local()];
    }
    let mut x = numbers()?;
    mended(&mut x).launch(4)?;
    assert_eq!(x.to_vec()?, [14, 13, 12, 11]);
    planted(&mut x).launch(4)?;
    let touches = [(Write, [3], "= x[at]"), (Read, [0], "total + tile")];
    assert_race(x.to_vec(), "tile[3]", Shared, touches);
    Ok(())
}

/// The item that writes is also the first to have read.
#[test]
fn a_leader_that_updates_what_its_lanes_have_read() -> Result<()> {
    #[kernel(group = 4)]
    fn planted(at: Item, x: &mut [u32]) {
        let next = shared!(u32);
        let start = *next;
        x[at] = start + at.subgroup_exclusive_sum(x[at]);
        if at.local() == 0 {
            *next = 10;
        }
    }
    #[kernel(group = 4)]
    fn mended(at: Item, x: &mut [u32]) {
        let next = shared!(u32);
        let start = at.subgroup_first(if at.local() == 0 { *next } else { 0 });
        x[at] = start + at.subgroup_exclusive_sum(x[at]);
        if at.local() == 0 {
            *next = 10;
        }
    }
    let mut x = numbers()?;
    mended(&mut x).launch(4)?;
    assert_eq!(x.to_vec()?, [0, 1, 3, 6]);
    planted(&mut x).launch(4)?;
    let touches = [(Read, [3], "let start"), (Write, [0], "*next = 10")];
    assert_race(x.to_vec(), "next[0]", Shared, touches);
    Ok(())
}

#[test]
fn a_tile_that_is_sized_too_small_at_launch() -> Result<()> {
    #[kernel(group = 4)]
    fn rotate(at: Item, x: &mut [u32]) {
        let tile = shared!([u32]);
        tile[at.local() % tile.len()] = x[at];
        at.barrier();
        x[at] = tile[(at.local() + 1) % tile.len()];
    }
    let mut x = numbers()?;
    rotate(&mut x).shared_len("tile", 4).launch(4)?;
    assert_eq!(x.to_vec()?, [2, 3, 4, 1]);
    rotate(&mut x).shared_len("tile", 3).launch(4)?;
    let touches = [(Write, [0], "= x[at]"), (Write, [3], "= x[at]")];
    assert_race(x.to_vec(), "tile[0]", Shared, touches);
    Ok(())
}

#[test]
fn an_unchecked_index_that_is_out_of_bounds() -> Result<()> {
    #[kernel]
    fn shift(at: Item, out: &mut [u32], x: &[u32]) {
        // SAFETY: only the checker runs this, and it checks the index all the same.
        out[at] = unsafe { *x.get_unchecked(at.index() + 1) };
    }
    let x = numbers()?;
    let mut out = x.device().zeros::<u32>(4)?;
    shift(&mut out, &x).launch(3)?;
    assert_eq!(out.to_vec()?, [2, 3, 4, 0]);
    shift(&mut out, &x).launch(4)?;
    let Err(Error::Fault(fault)) = out.to_vec() else {
        panic!("it must fault")
    };
    assert_eq!((fault.item(), fault.index()), (&[3][..], Some(4)));
    assert_at(fault.location(), "get_unchecked");
    Ok(())
}
