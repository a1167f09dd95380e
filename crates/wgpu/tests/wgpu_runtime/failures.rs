//! Limits of the device, and its loss.

use lanework_client::{Error, Result, Zeros};
use lanework_lang::{Item, kernel};
use lanework_wgpu::Restrictions;

use crate::{add, open, open_with};

crate::tests![
    buffer_past_the_binding_limit,
    too_many_buffers,
    f64_on_a_device_without_it,
    lost_device_is_a_lasting_error,
    device_lost_with_work_queued,
];

fn buffer_past_the_binding_limit() -> Result<()> {
    let (device, _) = open()?;
    let most = device.info().limits.buffer_bytes;
    let error = device
        .zeros::<u8>(most as usize + 1)
        .expect_err("too large");
    assert!(matches!(error, Error::AllocationTooLarge { limit, .. } if limit == most));
    Ok(())
}

fn too_many_buffers() -> Result<()> {
    #[kernel]
    fn sum(at: Item, out: &mut [u32], x: &[u32], y: &[u32]) {
        out[at] = x[at] + y[at];
    }
    let (device, _) = open_with(Restrictions {
        buffer_arguments: Some(2),
        ..Restrictions::default()
    })?;
    let (mut out, x, y) = (device.zeros(1)?, device.zeros(1)?, device.zeros(1)?);
    let error = sum(&mut out, &x, &y).launch(1).expect_err("too many");
    assert!(matches!(
        error,
        Error::TooManyBuffers {
            found: 3,
            limit: 2,
            ..
        }
    ));
    Ok(())
}

fn f64_on_a_device_without_it() -> Result<()> {
    #[kernel]
    fn third(at: Item, x: &mut [f32]) {
        x[at] = (x[at] as f64 / 3.0) as f32;
    }
    let (device, _) = open_with(Restrictions {
        no_f64: true,
        ..Restrictions::default()
    })?;
    let mut x = device.upload(&[3.0])?;
    let error = third(&mut x).launch(1).expect_err("no f64");
    assert!(matches!(error, Error::Unsupported { .. }));
    let text = error.to_string();
    assert!(
        text.contains(&device.info().name) && text.contains("`f32`"),
        "{text}"
    );
    assert_eq!(text.lines().count(), 2, "{text}");
    assert_eq!(x.to_vec()?, [3.0]);
    Ok(())
}

fn lost_device_is_a_lasting_error() -> Result<()> {
    let (device, inside) = open()?;
    let mut x = device.upload(&[1u32, 2, 3])?;
    add(&mut x, 1).launch(3)?;
    device.sync()?;
    inside.raw().destroy();
    for _ in 0..2 {
        let outcomes = [
            add(&mut x, 1).launch(3),
            x.to_vec().map(drop),
            x.write(&[4, 5, 6]).and_then(|()| x.to_vec().map(drop)),
            device.zeros::<u32>(1).map(drop),
            device.sync(),
        ];
        for outcome in outcomes {
            assert!(
                matches!(outcome, Err(Error::DeviceLost { .. })),
                "{outcome:?}"
            );
        }
    }
    let (fresh, _) = open()?;
    assert_eq!(fresh.upload(&[8u32])?.to_vec()?, [8]);
    Ok(())
}

fn device_lost_with_work_queued() -> Result<()> {
    let (device, inside) = open()?;
    let mut x = device.zeros::<u32>(1 << 18)?;
    for _ in 0..200 {
        add(&mut x, 1).launch_over_output()?;
    }
    inside.raw().destroy();
    let read = x.to_vec().map(drop);
    assert!(matches!(read, Err(Error::DeviceLost { .. })), "{read:?}");
    Ok(())
}
