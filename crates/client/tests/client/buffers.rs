//! Making, reading and viewing buffers.

use std::fmt::Debug;

use lanework_client::runtime::HostMemory;
use lanework_client::{Buffer, Device, Element, Error, Limits, Zeros};
use lanework_ir::{MAX_EXTENT, Scalar};

use crate::assert_err;
use crate::mock::{Mock, devices};

fn counting(device: &Device) -> Buffer<i16, 2> {
    device
        .upload_shaped([3, 4], &Vec::from_iter(0..12))
        .unwrap()
}

#[test]
fn every_element_type_comes_back() {
    fn check<T: Element + PartialEq + Debug + Default>(values: [T; 2]) {
        for device in devices() {
            assert_eq!(device.upload(&values).unwrap().to_vec().unwrap(), values);
            assert_eq!(
                device.filled(5000, values[1]).unwrap().to_vec().unwrap(),
                [values[1]; 5000]
            );
            assert_eq!(
                device.zeros::<T>([2, 1]).unwrap().to_vec().unwrap(),
                [T::default(); 2]
            );
        }
    }
    macro_rules! check_extremes {
        ($($rust:ty)*) => {$(check([<$rust>::MIN, <$rust>::MAX]);)*};
    }
    check([false, true]);
    check_extremes!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64);
    assert!(
        Mock::default()
            .device()
            .filled(1, -0.0f32)
            .unwrap()
            .to_vec()
            .unwrap()[0]
            .is_sign_negative()
    );
}

#[test]
fn any_byte_but_zero_is_true() {
    let mut flags = Mock::default().device().zeros::<bool>(4).unwrap();
    flags.raw_mut().write_bytes(&[0, 1, 2, 255]).unwrap();
    assert_eq!(
        flags
            .to_vec()
            .unwrap()
            .into_iter()
            .map(u8::from)
            .collect::<Vec<_>>(),
        [0, 1, 1, 1]
    );
}

#[test]
fn empty_buffers_and_those_of_no_axes_work() {
    for device in devices() {
        let mut empty = device.filled([3, 0], 1u32).unwrap();
        empty.write(&[]).unwrap();
        empty.copy_from(&device.zeros([3, 0]).unwrap()).unwrap();
        let view = empty
            .permute([1, 0])
            .unwrap()
            .reverse(0)
            .unwrap()
            .step_by(0, 2)
            .unwrap()
            .slice(1, 1..)
            .unwrap();
        assert_eq!((view.shape(), view.to_vec().unwrap()), ([0, 2], vec![]));
        assert_eq!(
            counting(&device).slice(0, 3..).unwrap().to_vec().unwrap(),
            []
        );
        assert_eq!(device.filled([], 7u8).unwrap().to_vec().unwrap(), [7]);
    }
}

#[test]
fn views_read_in_their_own_order() {
    for device in devices() {
        let all = counting(&device);
        let read = |view: Result<Buffer<i16, 2>, Error>| view.unwrap().to_vec().unwrap();
        assert_eq!(
            read(all.permute([1, 0])),
            [0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11]
        );
        assert_eq!(read(all.slice(1, 1..=2)), [1, 2, 5, 6, 9, 10]);
        assert_eq!(
            read(all.reverse(0).unwrap().step_by(1, 3)),
            [8, 11, 4, 7, 0, 3]
        );
        assert_eq!(
            read(all.reverse(1).unwrap().step_by(0, usize::MAX)),
            [3, 2, 1, 0]
        );
        assert_eq!(
            read(
                all.slice(0, 1..)
                    .unwrap()
                    .reshape([4, 2])
                    .unwrap()
                    .slice(1, ..1)
            ),
            [4, 6, 8, 10]
        );
        assert_eq!(
            read(all.raw().view(&[2, 2], &[0, 5], 1).unwrap().try_into()),
            [1, 6, 1, 6]
        );
        assert_eq!(
            read(
                all.raw()
                    .view(&[2, 1], &[1, isize::MIN], 3)
                    .unwrap()
                    .try_into()
            ),
            [3, 4]
        );
    }
}

#[test]
fn writes_through_a_view_touch_only_its_elements() {
    for device in devices() {
        let all = counting(&device);
        all.slice(1, ..1).unwrap().fill(-1).unwrap();
        all.slice(1, 3..)
            .unwrap()
            .reverse(0)
            .unwrap()
            .write(&[30, 20, 10])
            .unwrap();
        assert_eq!(
            all.to_vec().unwrap(),
            [-1, 1, 2, 10, -1, 5, 6, 20, -1, 9, 10, 30]
        );
        let corner = counting(&device)
            .permute([1, 0])
            .unwrap()
            .slice(0, ..3)
            .unwrap()
            .slice(1, 1..)
            .unwrap();
        all.slice(1, 1..3).unwrap().copy_from(&corner).unwrap();
        assert_eq!(
            all.to_vec().unwrap(),
            [-1, 4, 8, 10, -1, 5, 9, 20, -1, 6, 10, 30]
        );
    }
}

#[test]
fn a_view_that_does_not_exist_is_refused() {
    let all = counting(&Mock::default().device());
    let (two, one) = (2, 1);
    for view in [
        all.permute([0, 0]),
        all.permute([0, 2]),
        all.slice(2, ..),
        all.slice(0, ..4),
        all.slice(0, two..one),
        all.slice(0, ..=usize::MAX),
        all.step_by(0, 0),
        all.reverse(2),
        all.reshape([5, 2]),
        all.reverse(1).unwrap().reshape([4, 3]),
    ] {
        assert_err!(view, Error::InvalidView { .. });
    }
    let raw = all.raw();
    for view in [
        raw.view(&[13], &[1], 0),
        raw.view(&[2], &[-1], 0),
        raw.view(&[1], &[1], usize::MAX),
        raw.view(&[3], &[isize::MIN], 0),
        raw.view(&[2], &[], 0),
    ] {
        assert_err!(view, Error::InvalidView { .. });
    }
    assert_err!(
        raw.view(&[usize::MAX, 2], &[0, 0], 0),
        Error::ShapeTooLarge { .. }
    );
    assert_err!(
        raw.view(&[MAX_EXTENT as usize], &[0], 0)
            .unwrap()
            .to_bytes(),
        Error::OutOfMemory { .. }
    );
}

#[test]
fn a_transfer_that_does_not_fit_is_refused() {
    let [device, other] = devices();
    let mut all = counting(&device);
    assert_err!(
        all.write(&[1]),
        Error::WrongLength {
            expected: 12,
            found: 1,
            ..
        }
    );
    assert_err!(
        device.upload_shaped([2, 2], &[1u8]),
        Error::WrongLength { .. }
    );
    assert_err!(
        all.raw_mut().write_bytes(&[0; 12]),
        Error::WrongLength { expected: 24, .. }
    );
    assert_err!(all.raw_mut().fill(1u16.into()), Error::WrongElement { .. });
    assert_err!(all.copy_from(&counting(&other)), Error::WrongDevice { .. });
    assert_err!(
        all.copy_from(&device.zeros([4, 3]).unwrap()),
        Error::WrongShape { .. }
    );
    assert_err!(
        all.raw_mut()
            .copy_from(&device.zeros_raw(Scalar::U8, &[3, 4]).unwrap()),
        Error::WrongElement { .. }
    );
    assert_err!(
        all.reverse(0).unwrap().copy_from(&all),
        Error::Aliased { .. }
    );
    assert_err!(
        all.raw().view(&[2], &[0], 0).unwrap().fill(1i16.into()),
        Error::OverlapsItself { .. }
    );
    assert_eq!(all.to_vec().unwrap(), Vec::from_iter(0..12));
}

#[test]
fn only_a_buffer_of_one_element_has_an_item() {
    let device = Mock::default().device();
    assert_eq!(device.upload(&[7_u32]).unwrap().item().unwrap(), 7);
    assert_err!(counting(&device).item(), Error::Shapes { .. });
    let empty = device.upload::<u32>(&[]).unwrap();
    assert_err!(empty.item(), Error::Shapes { .. });
}

#[test]
fn a_typed_buffer_holds_only_its_type() {
    let device = Mock::default().device();
    let bytes = || device.zeros_raw(Scalar::U8, &[3]).unwrap();
    assert_err!(
        Buffer::<bool>::try_from(bytes()),
        Error::WrongElement { .. }
    );
    assert_err!(Buffer::<u8, 2>::try_from(bytes()), Error::WrongRank { .. });
    let mut swapped = counting(&device);
    *swapped.raw_mut() = bytes();
    assert_err!(swapped.to_vec(), Error::WrongElement { .. });
    assert_err!(swapped.write(&[1, 2, 3]), Error::WrongElement { .. });
}

#[test]
fn a_buffer_that_is_too_large_is_refused() {
    let device = Mock::default().device();
    let limit = device.info().limits.buffer_bytes as usize;
    for shape in [
        [limit / 4 + 1, 1],
        [usize::MAX, 1],
        [1 << 31, 1 << 31],
        [1 << 32, 1 << 32],
    ] {
        assert_err!(device.zeros::<f32>(shape), Error::AllocationTooLarge { .. });
    }
    assert_err!(
        device.zeros::<f32>([0, usize::MAX]),
        Error::ShapeTooLarge { .. }
    );
}

#[test]
fn host_memory_is_aligned_and_limited_in_total() {
    for bytes in [0, 1, 100, 5 << 20] {
        let memory = HostMemory::zeroed(bytes).unwrap();
        assert_eq!((memory.as_ptr().addr() % 64, memory.bytes()), (0, bytes));
    }
    assert_err!(HostMemory::zeroed(usize::MAX), Error::OutOfMemory { .. });
    // Untouched blocks take no pages, so the system would grant any number of them.
    let tenth = Limits::cpu().buffer_bytes as usize / 10;
    let blocks: Vec<_> = (0..11)
        .map_while(|_| HostMemory::zeroed(tenth).ok())
        .collect();
    assert!(blocks.len() < 11);
    drop(blocks);
    HostMemory::zeroed(1 << 20).unwrap();
}

#[test]
fn reused_host_memory_is_zeroed_where_that_is_promised() {
    for bytes in [200_003, (3 << 20) + 5] {
        for _ in 0..3 {
            let memory = HostMemory::zeroed(bytes).unwrap();
            // SAFETY: the memory has this many bytes, and nothing else uses it.
            let contents = unsafe { std::slice::from_raw_parts_mut(memory.as_ptr(), bytes) };
            assert!(contents.iter().all(|&byte| byte == 0));
            contents.fill(0xff);
        }
    }
}

#[test]
fn large_host_memories_start_at_different_places_in_a_page() {
    for bytes in [1 << 18, 1 << 22] {
        let memories: Vec<_> = (0..8).map(|_| HostMemory::zeroed(bytes).unwrap()).collect();
        let places = memories.iter().map(|memory| memory.as_ptr().addr() % 4096);
        let places: std::collections::HashSet<_> = places.collect();
        assert!(places.len() > 1 && places.iter().all(|place| place % 64 == 0));
    }
}
