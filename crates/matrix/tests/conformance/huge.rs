//! A launch that is too long for the interpreter.

use lanework_client::{Device, Error, Zeros};
use lanework_conformance::Outcome;
use lanework_ir::Scalar;
use lanework_lang::prelude::*;
use libtest_mimic::Failed;

pub fn fault_in_an_item_past_two_to_the_32(device: &Device) -> Result<Outcome, Failed> {
    #[kernel(group = 256)]
    fn last_one(at: Item, out: &mut [u32], last: usize) {
        if at.index() == last {
            out[at] = 1;
        }
    }
    let (mut out, last) = (device.zeros::<u32>(9)?, (1 << 32) + 5);
    let launched = last_one(&mut out, last).launch(last + 1);
    match launched.and_then(|()| out.to_vec()) {
        Err(Error::Fault(fault)) => {
            assert_eq!(fault.item(), [last as u64], "{fault}");
            assert_eq!(
                (fault.index(), fault.length()),
                (Some(last as u64), Some(9))
            );
            Ok(Outcome::Passed)
        }
        Err(error @ Error::Unsupported { .. }) if !device.info().supports(Scalar::U64) => {
            Ok(Outcome::Refused(error))
        }
        other => Err(format!("expected a fault, but got {other:?}").into()),
    }
}
