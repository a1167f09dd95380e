//! What a device lacks is refused before anything runs.

use std::sync::Arc;

use lanework_client::runtime::{Dispatch, Status, Storage};
use lanework_client::{Arg, Device, DeviceInfo, Error, RawLaunch, Result, Runtime, Zeros};
use lanework_ir::{Access, Layout, Query, Scalar};

use crate::assert_err;
use crate::mock::{Mock, kernel};

/// A mock without 64-bit types, which binds two buffers.
struct Narrow(Mock);

// SAFETY: the mock does all the work.
unsafe impl Runtime for Narrow {
    fn info(&self) -> DeviceInfo {
        let mut info = self.0.info();
        info.name = "Pocket GPU".into();
        info.types.retain(|scalar| scalar.bits() < 64);
        info.limits.buffer_arguments = 2;
        info
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        self.0.allocate(bytes)
    }

    fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Status> {
        self.0.launch(dispatch)
    }
}

fn narrow() -> (Mock, Device) {
    let mock = Mock::default();
    (mock.clone(), Device::new(Narrow(mock)))
}

#[test]
fn a_buffer_of_a_missing_type_is_refused() {
    let (_, device) = narrow();
    assert_eq!(
        device.upload(&[1f64]).unwrap_err().to_string(),
        "`mock` on Pocket GPU does not support `f64`, which a buffer needs\n  use `f32` (`to_as::<f32>(&device)` converts buffers), or run on the CPU with LANEWORK_DEVICE=cpu"
    );
    assert_err!(device.zeros::<usize>(0), Error::Unsupported { .. });
    assert_err!(device.filled(1, 1i64), Error::Unsupported { .. });
    device.zeros::<u8>(1).unwrap();
}

#[test]
fn a_kernel_with_f64_inside_is_refused_but_not_one_with_indices() {
    let (mock, device) = narrow();
    let casting_to = |scalar| {
        kernel("casts", 1, |b| {
            let index = b.query(Query::Global, 0);
            b.cast(index, scalar);
        })
    };
    let wide = casting_to(Scalar::F64);
    let launch = || RawLaunch::new(&wide, []).on(&device);
    for result in [
        launch().prepare(),
        launch().launch(&[0]),
        launch().launch(&[1]),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(
            message.contains("`f64`, which kernel `casts` needs"),
            "{message}"
        );
    }
    assert_eq!(mock.take_launches(), []);

    let leftover = kernel("leftover", 1, |b| _ = b.constant(2_f64));
    for plain in [casting_to(Scalar::F32), leftover] {
        RawLaunch::new(&plain, []).on(&device).launch(&[1]).unwrap();
        assert_eq!(mock.take_launches().len(), 1);
    }
}

#[test]
fn too_many_buffers_are_refused() {
    let (_, device) = narrow();
    let buffer = device.zeros_raw(Scalar::U8, &[1]).unwrap();
    let launch = |count| {
        let kernel = kernel("many", 1, |b| {
            for _ in 0..count {
                b.buffer("x", Scalar::U8, 1, Layout::Strided, Access::Read);
            }
        });
        RawLaunch::new(&kernel, (0..count).map(|_| Arg::Read(&buffer))).launch(&[1])
    };
    launch(2).unwrap();
    assert_err!(
        launch(3),
        Error::TooManyBuffers {
            found: 3,
            limit: 2,
            ..
        }
    );
}
