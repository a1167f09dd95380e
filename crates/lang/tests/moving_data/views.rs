//! Strided views and ranges: what comes out, and what it costs.

use lanework_client::{Device, Error, RawBuffer, Result, ToDevice, Zeros};
use lanework_ir::{Const, Scalar};

use crate::remote::Remote;
use crate::{host, spoil};

const SHAPE: [usize; 5] = [3, 4, 5, 2, 6];

const VIEWS: [fn(&RawBuffer) -> Result<RawBuffer>; 7] = [
    |all| all.reshape(&[120, 6])?.slice(1, 2..3),
    |all| all.reshape(&[24, 30])?.permute(&[1, 0]),
    |all| all.reshape(&[720])?.reverse(0),
    |all| all.reshape(&[60, 12])?.slice(1, 1..8)?.reverse(0),
    |all| all.permute(&[4, 2, 0, 3, 1]),
    |all| all.reverse(1)?.step_by(2, 2)?.slice(4, 1..)?.reverse(4),
    |all| all.slice(2, 1..3)?.slice(0, 2..),
];

/// Bytes that make NaNs, subnormals, and `bool`s other than 0 and 1.
fn noise(count: usize, seed: usize) -> Vec<u8> {
    let byte = |at: usize| [0xff, 0, 0x7f, at as u8, (at / 7) as u8][(at * at + at / 3) % 5];
    (seed..seed + count).map(byte).collect()
}

/// All that is seen while a view is read, written, filled and copied.
fn exercise(device: &Device, element: Scalar, view: usize) -> Result<Vec<Vec<u8>>> {
    let size = element.bytes();
    let mut all = device.zeros_raw(element, &SHAPE)?;
    all.write_bytes(&noise(all.len() * size, 0))?;
    let mut view = VIEWS[view](&all)?;
    let mut seen = vec![view.to_bytes()?, view.read_bytes(7..view.len() - 5)?];
    let copy = view.to(device)?;
    view.write_bytes(&noise(view.len() * size, 11))?;
    seen.push(all.to_bytes()?);
    view.fill(Const::from_bits(element, 0x0102_0304_0506_0701))?;
    seen.push(all.to_bytes()?);
    view.copy_from(&copy.reverse(0)?)?;
    seen.push(all.to_bytes()?);
    view.write_bytes_at(3, &noise((view.len() - 8) * size, 23))?;
    seen.push(all.to_bytes()?);
    Ok(seen)
}

#[test]
fn views_give_the_same_bytes_with_a_kernel_and_without() {
    for refuses_kernels in [false, true] {
        let (remote, device) = Remote::new();
        remote.state().refuses_kernels = refuses_kernels;
        for element in [Scalar::Bool, Scalar::I16, Scalar::F32, Scalar::I64] {
            for view in 0..VIEWS.len() {
                let [got, want] = [&device, &host()].map(|on| exercise(on, element, view).unwrap());
                assert!(got == want, "view {view} of {element}");
            }
        }
        assert_eq!(remote.state().allocations, 0);
    }
}

#[test]
fn a_column_or_a_transpose_takes_two_calls_at_most() {
    let (remote, device) = Remote::new();
    let all = device.zeros::<i64>([100, 10]).unwrap();
    for mut view in [all.slice(1, 3..4).unwrap(), all.permute([1, 0]).unwrap()] {
        let data = Vec::from_iter(0..view.len() as i64);
        let other = device.upload_shaped(view.shape(), &data).unwrap();
        assert_eq!(remote.cost(|| view.write(&data)).1, 2);
        assert_eq!(remote.cost(|| view.fill(7)).1, 2);
        assert_eq!(remote.cost(|| view.copy_from(&other)).1, 1);
        let (values, calls, bytes) = remote.cost(|| view.to_vec());
        assert!(calls <= 2);
        assert_eq!((bytes, values), (data.len() * 8, data));
    }
}

#[test]
fn every_range_is_read_and_written_alone() {
    let (remote, device) = Remote::new();
    let numbers = Vec::from_iter(0..24u16);
    let all = device.upload_shaped([2, 3, 4], &numbers).unwrap();
    for mut view in [all.slice(0, ..).unwrap(), all.permute([2, 0, 1]).unwrap()] {
        for (start, end) in (0..=24).flat_map(|end| (0..=end).map(move |start| (start, end))) {
            view.write(&numbers).unwrap();
            let (values, _, bytes) = remote.cost(|| view.read(start..end));
            assert_eq!((&*values, bytes), (&numbers[start..end], 2 * (end - start)));

            let mut want = numbers.clone();
            want[start..end].iter_mut().for_each(|value| *value += 100);
            view.write_at(start, &want[start..end]).unwrap();
            assert_eq!(view.to_vec().unwrap(), want);
        }
    }
}

#[test]
fn a_range_that_does_not_exist_is_refused() {
    let mut buffer = Remote::new().1.upload(&[1, 2, 3]).unwrap();
    let (two, one) = (2, 1);
    for result in [
        buffer.read(..4).map(drop),
        buffer.read(4..).map(drop),
        buffer.read(two..one).map(drop),
        buffer.read(..=usize::MAX).map(drop),
        buffer.write_at(2, &[0, 0]),
        buffer.write_at(4, &[]),
        buffer.write_at(usize::MAX, &[0]),
    ] {
        assert!(matches!(result, Err(Error::OutOfRange { len: 3, .. })));
    }
    let half_an_element = buffer.raw_mut().write_bytes_at(0, &[0; 6]);
    assert!(matches!(half_an_element, Err(Error::WrongLength { .. })));
    let mut repeated = buffer.raw().view(&[3], &[0], 0).unwrap();
    let overlap = repeated.write_bytes_at(0, &[0; 4]);
    assert!(matches!(overlap, Err(Error::OverlapsItself { .. })));
    assert_eq!(buffer.to_vec().unwrap(), [1, 2, 3]);
}

#[test]
fn a_kernel_spreads_and_ends_an_error_as_any_copy_does() {
    let device = Remote::new().1;
    let [mut bad, other] = [(); 2].map(|()| device.zeros::<f32>(100).unwrap());
    let error = spoil(&mut bad);
    let mut every_other = bad.step_by(0, 2).unwrap();
    every_other.fill(1.0).unwrap();
    assert_eq!(every_other.to_vec(), Err(error.clone()));
    other.reverse(0).unwrap().copy_from(&bad).unwrap();
    assert_eq!(other.to_vec(), Err(error));

    bad.reverse(0).unwrap().write(&[2.0; 100]).unwrap();
    other.reverse(0).unwrap().copy_from(&bad).unwrap();
    assert_eq!(other.to_vec().unwrap(), [2.0; 100]);
}
