//! The pools of buffers and of staging.

use lanework_client::{Error, Result, Zeros};
use lanework_wgpu::Restrictions;

use crate::{add, open, open_with};

crate::tests![
    dropped_buffer_is_reused_and_zeroed,
    idle_buffers_have_a_cap,
    idle_buffers_give_way_to_new_ones,
    staging_is_reused,
    no_memory_is_an_error_that_passes,
];

const MIB: u64 = 1 << 20;

/// The `u32`s in a mebibyte.
const WORDS: usize = 1 << 18;

fn with_memory(bytes: u64) -> Restrictions {
    Restrictions {
        memory: Some(bytes),
        ..Restrictions::default()
    }
}

fn dropped_buffer_is_reused_and_zeroed() -> Result<()> {
    let (device, inside) = open()?;
    drop(device.filled(WORDS, 9u32)?);
    device.sync()?;
    let idle = inside.idle_bytes()[0];
    let again = device.zeros::<u32>(WORDS)?;
    assert_eq!(inside.idle_bytes()[0], idle - MIB);
    assert_eq!(again.to_vec()?, vec![0; WORDS]);
    Ok(())
}

fn idle_buffers_have_a_cap() -> Result<()> {
    let (device, inside) = open_with(with_memory(32 * MIB))?;
    let buffers = (0..24).map(|_| device.zeros::<u32>(WORDS));
    drop(buffers.collect::<Result<Vec<_>>>()?);
    device.sync()?;
    assert_eq!(inside.idle_bytes()[0], 8 * MIB);
    Ok(())
}

fn idle_buffers_give_way_to_new_ones() -> Result<()> {
    let (device, inside) = open_with(with_memory(32 * MIB))?;
    drop(device.zeros::<u32>(7 * WORDS)?);
    device.sync()?;
    assert!(inside.idle_bytes()[0] >= 7 * MIB);
    let large = device.zeros::<u32>(28 * WORDS)?;
    assert_eq!(inside.idle_bytes()[0], 0);
    assert_eq!(large.read(28 * WORDS - 2..)?, [0, 0]);
    Ok(())
}

fn staging_is_reused() -> Result<()> {
    let (device, inside) = open()?;
    let mut x = device.zeros::<u32>(WORDS)?;
    for round in 0..40 {
        let data = vec![round; WORDS];
        x.write(&data)?;
        assert_eq!(x.to_vec()?, data);
    }
    // A flight gives its staging back just after it hands over its reads, so the next may have taken another.
    let [_, uploads, downloads] = inside.idle_bytes();
    assert!(uploads <= 4 * MIB, "{uploads} bytes of uploads");
    assert!(downloads <= 4 * MIB, "{downloads} bytes of downloads");
    Ok(())
}

fn no_memory_is_an_error_that_passes() -> Result<()> {
    let (device, _) = open_with(with_memory(8 * MIB))?;
    let first = device.zeros::<u32>(6 * WORDS)?;
    let error = device.zeros::<u32>(4 * WORDS).expect_err("no room");
    assert!(matches!(error, Error::OutOfMemory { bytes, .. } if bytes == 4 * MIB));
    assert!(error.to_string().contains("8388608 bytes"), "{error}");
    drop(first);
    let mut second = device.zeros::<u32>(4 * WORDS)?;
    add(&mut second, 1).launch_over_output()?;
    assert_eq!(second.read(..2)?, [1, 1]);
    Ok(())
}
