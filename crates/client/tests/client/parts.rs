//! Ranges, batches and profiles, where work is queued.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use lanework_client::runtime::{Dispatch, Status, Storage};
use lanework_client::{
    Device, DeviceInfo, Error, LaunchTime, Profile, Result, Runtime, ToDevice, Zeros,
};

use crate::assert_err;
use crate::mock::{Mock, devices, fault, run};

#[test]
fn a_partial_write_does_not_end_an_error() {
    for device in devices() {
        let mut buffer = device.zeros::<u8>(4).unwrap();
        run("faults", &mut buffer, &[]).unwrap();
        assert_eq!(buffer.read(1..2), Err(fault()));
        buffer.write_at(0, &[1, 2]).unwrap();
        buffer.write_at(2, &[3, 4]).unwrap();
        assert_eq!(buffer.read(..2), Err(fault()));
        assert_eq!(buffer.read(..0), Err(fault()));
        buffer.write_at(0, &[5, 6, 7, 8]).unwrap();
        run("adds", &mut buffer, &[]).unwrap();
        assert_eq!(buffer.read(1..=2), Ok(vec![7, 8]));
    }
}

#[test]
fn a_move_waits_for_a_queued_fault() {
    let device = Mock::queued().device();
    for to in [&device, &Mock::default().device()] {
        let mut buffer = device.zeros::<u8>(1).unwrap();
        run("faults", &mut buffer, &[]).unwrap();
        assert_eq!(buffer.to(to).unwrap_err(), fault());
    }
}

#[test]
fn batches_go_on_though_nobody_reads_or_syncs() {
    let device = Mock::queued().device();
    let mut last = device.zeros::<u8>(1).unwrap();
    for batch in device.prefetch(0..50u8, |number, device| device.upload(&[number])) {
        run("adds", &mut last, &[&batch.unwrap()]).unwrap();
    }
    assert_eq!(last.to_vec(), Ok(vec![50]));
}

/// A mock that says each launch took a second.
struct Timed(Mock, AtomicBool);

// SAFETY: the mock does the work.
unsafe impl Runtime for Timed {
    fn info(&self) -> DeviceInfo {
        self.0.info()
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        self.0.allocate(bytes)
    }

    fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Status> {
        self.0.launch(dispatch)
    }

    fn start_profile(&self) -> bool {
        self.0.take_launches();
        !self.1.swap(true, Ordering::Relaxed)
    }

    fn finish_profile(&self) -> Profile {
        self.1.store(false, Ordering::Relaxed);
        let time = LaunchTime::new("any", Duration::from_secs(1));
        vec![time; self.0.take_launches().len()].into()
    }
}

#[test]
fn a_profile_ends_whatever_happens_in_it() {
    assert_err!(
        Mock::default().device().profile(|| ()),
        Error::Unsupported { .. }
    );
    let device = Device::new(Timed(Mock::default(), AtomicBool::new(false)));
    let mut buffer = device.zeros::<u8>(1).unwrap();
    assert_eq!(
        device.profile(|| run("faults", &mut buffer, &[])),
        Err(fault())
    );
    let panics = std::panic::AssertUnwindSafe(|| device.profile(|| panic!("in a profile")));
    assert!(std::panic::catch_unwind(panics).is_err());

    buffer.fill(0).unwrap();
    let (inner, profile) = device
        .profile(|| run("adds", &mut buffer, &[]).and(device.profile(|| ())))
        .unwrap();
    assert_err!(inner, Error::Unsupported { .. });
    assert_eq!(profile.launches().len(), 1);
}
