//! Unchecked indices that are within bounds.

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(every_kind_of_memory_is_reached),
    case!(a_failed_guard_is_the_fault),
];

fn every_kind_of_memory_is_reached(device: &Device) -> Result<()> {
    #[kernel(group = 16)]
    fn mix(at: Item, out: &mut [u32], counts: &[Atomic<u32>], order: &[u32], x: &View<u32, 2>) {
        let (tile, me) = (shared!([u32; 16]), at.local());
        let mut own = [1, 2, 3, 4];
        // SAFETY: the test makes `order` and `out` as long as the range, and each index is less than its length.
        unsafe {
            let k = *order.get_unchecked(at.index()) as usize;
            *tile.get_unchecked_mut(me) = *x.get_unchecked([k % 4, k / 4]);
            *own.get_unchecked_mut(k % 4) += 10;
            counts.get_unchecked(k % 2).fetch_add(1);
            at.barrier();
            *out.get_unchecked_mut(at.index()) = tile.get_unchecked(15 - me) + own.get_unchecked(1);
        }
    }
    let (order, x): (Vec<u32>, _) = ((0..32).map(|i| i * 5 % 32).collect(), words(1, 32));
    let (mut out, mut counts) = (device.zeros::<u32>(32)?, device.zeros::<u32>(2)?);
    let view = device.upload_shaped([8, 4], &x)?.permute([1, 0])?;
    mix(&mut out, &mut counts, &device.upload(&order)?, &view).launch(32)?;
    let own = |i: usize| if order[i] % 4 == 1 { 12 } else { 2 };
    let want = (0..32).map(|i| x[order[i ^ 15] as usize].wrapping_add(own(i)));
    same("elements", &out.to_vec()?, want);
    same("counts", &counts.to_vec()?, [16, 16]);
    Ok(())
}

/// On a GPU the item runs on after its fault, and must not follow the index.
fn a_failed_guard_is_the_fault(device: &Device) -> Result<()> {
    #[kernel]
    fn guarded(at: Item, out: &mut [u32], order: &[u32], x: &[u32]) {
        let k = order[at] as usize;
        assert!(k < x.len());
        // SAFETY: the index has just been tested.
        out[at] = unsafe { *x.get_unchecked(k) };
    }
    let (mut out, x) = (device.zeros::<u32>(3)?, device.zeros::<u32>(2)?);
    guarded(&mut out, &device.upload(&[1, 1 << 29, 0])?, &x).launch(3)?;
    assert!(
        matches!(out.to_vec(), Err(Error::Fault(fault)) if fault.item() == [1] && fault.index().is_none())
    );
    Ok(())
}
