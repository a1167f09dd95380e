//! Where a launch takes its range from.

use lanework_client::{Error, Result};
use lanework_lang::prelude::*;

use crate::device;

#[test]
fn atomics_give_no_range() -> Result<()> {
    #[kernel]
    fn count(_: Item, total: &[Atomic<u32>]) {
        total[0].fetch_add(1);
    }

    #[kernel]
    fn mark(at: Item, total: &[Atomic<u32>], marks: &mut [(u32, u8)]) {
        marks[at] = (total[0].fetch_add(1), 1);
    }

    let device = device();
    let (mut total, mut marks) = (device.zeros(1)?, device.zeros(5)?);
    let refused = count(&mut total).launch_over_output();
    assert!(matches!(refused, Err(Error::NoOutput { .. })));
    mark(&mut total, &mut marks).launch_over_output()?;
    assert_eq!(total.to_vec()?, [5]);
    Ok(())
}

#[test]
fn an_index_before_the_range_is_shown_as_negative() -> Result<()> {
    #[kernel]
    fn previous(at: Item, y: &mut [u32], x: &[u32]) {
        y[at] = x[at.index() - 1];
    }

    let device = device();
    let mut y = device.zeros(2)?;
    previous(&mut y, &device.zeros(2)?).launch_over_output()?;
    let error = y.to_vec().unwrap_err().to_string();
    assert!(
        error.ends_with("(that is -1), but `x` has 2 elements"),
        "{error}"
    );
    Ok(())
}
