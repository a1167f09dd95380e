//! Elements that are smaller than a word, which a device may have to pack.

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(neighbours_in_slices_at_each_offset),
    case!(neighbours_in_strided_views),
    case!(neighbours_in_shared_memory),
    case!(transfers_at_each_offset),
];

fn neighbours_in_slices_at_each_offset(device: &Device) -> Result<()> {
    #[kernel(group = 7)]
    fn update(at: Item, bytes: &mut [u8], halves: &mut [i16], flags: &mut [bool]) {
        ballast(at.index(), at.extent());
        bytes[at] += at.index() as u8;
        halves[at] -= 300 * bytes[at] as i16;
        flags[at] = !flags[at] || at.index() % 3 == 0;
    }
    for (start, length) in [(0, 1), (1, 1), (1, 61), (2, 63), (3, 64), (7, 2)] {
        let (bytes, halves) = (device.filled(71, 250u8)?, device.filled(71, -1i16)?);
        let flags = device.filled(71, true)?;
        let within = start..start + length;
        update(
            &mut bytes.slice(0, within.clone())?,
            &mut halves.slice(0, within.clone())?,
            &mut flags.slice(0, within.clone())?,
        )
        .launch(length)?;
        let items = || (0..71).map(|at| within.contains(&at).then(|| at - start));
        let byte = |i: usize| 250u8.wrapping_add(i as u8);
        let half = |i| (-1 - 300 * i32::from(byte(i))) as i16;
        let what = format!("{within:?}");
        same(
            &what,
            &bytes.to_vec()?,
            items().map(|i| i.map_or(250, byte)),
        );
        same(
            &what,
            &halves.to_vec()?,
            items().map(|i| i.map_or(-1, half)),
        );
        same(
            &what,
            &flags.to_vec()?,
            items().map(|i| i.is_none_or(|i| i % 3 == 0)),
        );
    }
    Ok(())
}

fn neighbours_in_strided_views(device: &Device) -> Result<()> {
    #[kernel(group = [3, 2])]
    fn widen(at: Item<2>, halves: &mut View<u16, 2>, bytes: &mut View<i8, 2>) {
        halves[at] = bytes[at] as u16;
        bytes[at] = -bytes[at];
    }
    /// Turned and mirrored, in rows of an odd length.
    fn window<T: Element>(all: &Buffer<T, 2>) -> Result<Buffer<T, 2>> {
        all.slice(0, 1..)?
            .slice(1, 2..9)?
            .reverse(1)?
            .permute([1, 0])
    }
    let numbers: Vec<i8> = (-30..36).collect();
    let (halves, bytes) = (
        device.filled([6, 11], 0xabcd)?,
        device.upload_shaped([6, 11], &numbers)?,
    );
    widen(&mut window(&halves)?, &mut window(&bytes)?).launch_over_output()?;
    let cells = || {
        grid([6, 11])
            .zip(&numbers)
            .map(|([y, x], &n)| (y >= 1 && (2..9).contains(&x), n))
    };
    let want = cells().map(|(inside, n)| if inside { n as u16 } else { 0xabcd });
    same("halves", &halves.to_vec()?, want);
    same(
        "bytes",
        &bytes.to_vec()?,
        cells().map(|(inside, n)| if inside { -n } else { n }),
    );
    Ok(())
}

fn neighbours_in_shared_memory(device: &Device) -> Result<()> {
    #[kernel(group = 37)]
    fn mirror(at: Item, out: &mut [i32]) {
        let (bytes, halves, flags) = (shared!([i8; 37]), shared!([u16; 37]), shared!([bool; 37]));
        let (me, other) = (at.local(), 36 - at.local());
        bytes[me] = (7 * me) as i8;
        halves[me] = (2000 * me) as u16;
        flags[me] = me % 3 != 1;
        at.barrier();
        if flags[other] {
            out[at] = bytes[other] as i32 + 256 * halves[other] as i32;
        }
    }
    let mut out = device.zeros::<i32>(74)?;
    mirror(&mut out).launch(74)?;
    let want = grid([2, 37]).map(|[_, me]| match 36 - me {
        other if other % 3 == 1 => 0,
        other => i32::from((7 * other) as i8) + 256 * i32::from((2000 * other) as u16),
    });
    same("sums", &out.to_vec()?, want);
    Ok(())
}

fn transfers_at_each_offset(device: &Device) -> Result<()> {
    let numbers: Vec<u8> = (100..120).collect();
    let source = device.upload(&numbers)?;
    let mut want = [0u8; 19];
    let all = device.upload(&want)?;
    for (round, [start, length]) in (1..).zip(grid([5, 11])) {
        let (within, from) = (start..start + length, usize::from(round % 7));
        let mut part = all.slice(0, within.clone())?;
        let mut bytes = numbers[from..from + length].to_vec();
        match round % 3 {
            0 => part.write(&bytes)?,
            1 => part.copy_from(&source.slice(0, from..from + length)?)?,
            _ => {
                bytes.fill(round);
                part.fill(round)?;
            }
        }
        want[within.clone()].copy_from_slice(&bytes);
        same(format_args!("{within:?}"), &part.to_vec()?, bytes);
        same(format_args!("around {within:?}"), &all.to_vec()?, want);
    }
    Ok(())
}
