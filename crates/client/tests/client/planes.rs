//! Buffers of what is more than one scalar.

use lanework_client::{Error, ToDevice, Zeros};

use crate::assert_err;
use crate::mock::devices;

type Mixed = (f32, [u8; 3], Option<(i64, bool)>, i16);

fn mixed(count: usize) -> Vec<Mixed> {
    let one = |n: usize| {
        let some = (!n.is_multiple_of(3)).then_some((-(n as i64) << 33, n % 2 == 1));
        (n as f32 / 4.0, [n as u8, 7, !(n as u8)], some, -(n as i16))
    };
    (0..count).map(one).collect()
}

#[test]
fn values_come_back_whole_and_in_ranges() {
    for device in devices() {
        let mut want = mixed(12);
        let mut buffer = device.upload_shaped([3, 4], &want).unwrap();
        assert_eq!((buffer.shape(), buffer.len()), ([3, 4], 12));
        assert_eq!(buffer.to_vec().unwrap(), want);
        assert_eq!(buffer.read(3..9).unwrap(), want[3..9]);
        assert_eq!(buffer.read(5..5).unwrap(), []);
        want[6..9].copy_from_slice(&mixed(3));
        buffer.write_at(6, &mixed(3)).unwrap();
        assert_eq!(buffer.to_vec().unwrap(), want);
        assert_err!(buffer.read(..13), Error::OutOfRange { len: 12, .. });
        assert_err!(buffer.write_at(10, &mixed(3)), Error::OutOfRange { .. });
        assert_err!(
            buffer.write(&mixed(3)),
            Error::WrongLength { expected: 12, .. }
        );
    }
}

#[test]
fn views_show_the_same_elements_of_every_plane() {
    for device in devices() {
        let mut want = mixed(12);
        let buffer = device.upload_shaped([3, 4], &want).unwrap();
        let mut turned = buffer.permute([1, 0]).unwrap().reverse(0).unwrap();
        assert_eq!(
            turned.read(2..7).unwrap(),
            [11, 2, 6, 10, 1].map(|at| want[at])
        );
        turned.write_at(2, &mixed(2)).unwrap();
        [want[11], want[2]] = [want[0], want[1]];
        buffer.slice(1, ..1).unwrap().fill(want[5]).unwrap();
        [want[0], want[4], want[8]] = [want[5]; 3];
        assert_eq!(buffer.reshape(12).unwrap().to_vec().unwrap(), want);
        assert_err!(buffer.slice(2, ..), Error::InvalidView { .. });
        assert_err!(turned.reshape(12), Error::InvalidView { .. });

        let mut copy = device.zeros::<Mixed>([3, 4]).unwrap();
        copy.copy_from(&buffer.reverse(0).unwrap()).unwrap();
        assert_eq!(copy.read(..4).unwrap(), want[8..]);
        assert_err!(copy.copy_from(&turned), Error::WrongShape { .. });
    }
}

#[test]
fn zeros_are_the_first_variant_and_nothing_has_a_length() {
    for device in devices() {
        let zeros = device.zeros::<Option<f32>>(2).unwrap();
        assert_eq!(zeros.to_vec().unwrap(), [None, None]);
        assert_eq!(device.filled(3, ()).unwrap().to_vec().unwrap(), [(); 3]);
        assert_eq!(device.upload(&mixed(0)).unwrap().to_vec().unwrap(), []);
    }
}

#[test]
fn a_move_converts_the_floats_among_other_fields() {
    for (from, to) in devices().into_iter().zip(devices()) {
        let buffer = from
            .upload(&[(1_u32, [0.1_f64, 2.0], Some(0.5_f32))])
            .unwrap();
        assert_eq!(buffer.to(&to).unwrap().to_vec(), buffer.to_vec());
        let single = buffer.to_as::<f32>(&to).unwrap();
        assert_eq!(single.to_vec().unwrap(), [(1, [0.1_f32, 2.0], Some(0.5))]);
    }
}
