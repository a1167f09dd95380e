//! How faults surface, spread and end.

use lanework_client::{Error, Fault, Zeros};
use lanework_ir::{Access, CauseData, Location};

use crate::assert_err;
use crate::mock::{Mock, devices, fault, run};

#[test]
fn a_fault_spoils_what_was_written_and_what_comes_from_it() {
    for device in devices() {
        let [input, mut a, mut b, mut c, mut apart] =
            [(); 5].map(|()| device.zeros::<u8>(2).unwrap());
        run("faults", &mut a, &[&input]).unwrap();
        run("adds", &mut b, &[&input, &a]).unwrap();
        c.copy_from(&b).unwrap();
        run("adds", &mut apart, &[&input]).unwrap();
        run("adds", &mut a, &[&input]).unwrap();
        for spoiled in [&a, &a, &b, &c, &a.slice(0, 1..).unwrap()] {
            assert_eq!(spoiled.to_vec(), Err(fault()));
        }
        assert_eq!(
            (input.to_vec(), apart.to_vec()),
            (Ok(vec![0, 0]), Ok(vec![1, 1]))
        );
    }
}

#[test]
fn only_replacing_every_element_ends_the_error() {
    for device in devices() {
        let good = device.upload(&[4u8, 5]).unwrap();
        let spoiled = || {
            let mut buffer = device.zeros::<u8>(2).unwrap();
            run("faults", &mut buffer, &[]).unwrap();
            let mut half = buffer.slice(0, ..1).unwrap();
            half.write(&[1]).unwrap();
            half.fill(1).unwrap();
            half.copy_from(&good.slice(0, 1..).unwrap()).unwrap();
            assert_eq!(half.to_vec(), Err(fault()));
            buffer
        };
        let (mut a, b, mut c) = (spoiled(), spoiled(), spoiled());
        a.write(&[1, 2]).unwrap();
        b.reverse(0).unwrap().fill(3).unwrap();
        c.copy_from(&good).unwrap();
        run("adds", &mut c, &[]).unwrap();
        assert_eq!(
            [a, b, c].map(|buffer| buffer.to_vec().unwrap()),
            [[1, 2], [3, 3], [5, 6]]
        );
    }
}

#[test]
fn sync_reports_what_nobody_has_been_told() {
    for device in devices() {
        let mut a = device.zeros::<u8>(1).unwrap();
        run("faults", &mut a, &[]).unwrap();
        drop(device.sync_async());
        assert_eq!((device.sync(), device.sync()), (Err(fault()), Ok(())));
        assert_eq!(a.to_vec(), Err(fault()));

        run("adds", &mut a, &[]).unwrap();
        assert_eq!(
            device.sync(),
            Err(fault()),
            "a launch on spoiled data fails too"
        );

        a.fill(0).unwrap();
        run("faults", &mut a, &[]).unwrap();
        assert_eq!((a.to_vec(), device.sync()), (Err(fault()), Ok(())));

        for _ in 0..100 {
            run("faults", &mut device.zeros(1).unwrap(), &[]).unwrap();
        }
        assert_eq!((device.sync(), device.sync()), (Err(fault()), Ok(())));
    }
}

#[test]
fn a_refusal_is_returned_at_once_and_spoils_nothing() {
    for device in devices() {
        let mut a = device.upload(&[9u8]).unwrap();
        assert_err!(run("refused", &mut a, &[]), Error::Refused { .. });
        assert_eq!((a.to_vec(), device.sync()), (Ok(vec![9]), Ok(())));
        run("faults", &mut a, &[]).unwrap();
        assert_eq!(device.sync(), Err(fault()));
        assert_err!(run("refused", &mut a, &[]), Error::Refused { .. });
    }
}

#[test]
fn work_that_a_runtime_drops_is_an_error_and_no_hang() {
    let mock = Mock::queued();
    let mut a = mock.device().zeros::<u8>(1).unwrap();
    run("adds", &mut a, &[]).unwrap();
    mock.lose_queue();
    assert_err!(a.device().sync(), Error::DeviceLost { .. });
    assert_err!(a.to_vec(), Error::DeviceLost { .. });
}

#[test]
fn a_fault_says_where_and_why() {
    let text = |cause| {
        Error::from(Fault::new(
            "blur",
            Location::new("src/blur.rs", 14, 17),
            &[0, 511],
            cause,
            9,
            8,
        ))
        .to_string()
    };
    let bounds = |axis, access| CauseData::OutOfBounds {
        name: "pixels".into(),
        axis,
        access,
    };
    assert_eq!(
        text(bounds(None, Access::Read)),
        "kernel `blur` read out of bounds at src/blur.rs:14:17\n  item [0, 511]: index 9, but `pixels` has 8 elements"
    );
    assert_eq!(
        text(bounds(Some(1), Access::Write)),
        "kernel `blur` wrote out of bounds at src/blur.rs:14:17\n  item [0, 511]: index 9, but `pixels` has 8 elements along axis 1"
    );
    assert_eq!(
        text(CauseData::Assertion("n > 0".into())),
        "kernel `blur` failed an assertion at src/blur.rs:14:17\n  item [0, 511]: n > 0"
    );
}
