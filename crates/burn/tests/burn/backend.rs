//! Devices, types, reads and the way to Lanework's arrays.

use burn_backend::{Device, DeviceId, read_sync};
use burn_tensor::{Bool, Int, Tensor, Transaction};
use lanework::array::Array;

use crate::support::*;

tests!(
    ids_round_trip,
    types_are_the_devices,
    tensors_change_devices,
    a_read_starts_at_its_call,
    transactions_keep_their_order,
    a_stray_index_is_an_error_of_the_read,
    arrays_pass_both_ways,
    gradients_are_not_tracked,
    hints_about_memory_change_nothing,
);

type B = Lanework;

fn ids_round_trip(on: &Target) {
    let other = LaneworkDevice::named("interpreter").unwrap();
    assert_ne!(other.to_id(), on.device.to_id());
    for device in [on.device, other] {
        let id = device.to_id();
        assert_eq!(LaneworkDevice::from_id(id), device);
        assert_eq!(LaneworkDevice::from(device.lanework().clone()), device);
        assert!(usize::from(id.index_id) < B::device_count(id.type_id));
    }
    assert_eq!(B::name(&other), "lanework<check>");
    assert!(LaneworkDevice::named("abacus").is_err());
    assert_panics(
        || LaneworkDevice::from_id(DeviceId::new(9, 0)),
        &["no device"],
    );
}

fn types_are_the_devices(on: &Target) {
    let info = on.device.lanework().info();
    let count = [FLOATS, INTS, BOOL]
        .concat()
        .into_iter()
        .filter(|&dtype| on.has(dtype))
        .count();
    assert_eq!(count, info.types.len());
    assert_eq!(
        B::dtype_usage(&on.device, DType::Flex32),
        B::dtype_usage(&on.device, DType::F32)
    );
    assert!(B::dtype_usage(&on.device, BoolStore::U32.into()).is_empty());
}

fn tensors_change_devices(on: &Target) {
    let (x, other) = (floats(WHOLE), LaneworkDevice::named("interpreter").unwrap());
    let here = x.lay_out(&on.device, DType::F32, Layout::Sliced);
    let there = B::float_to_device(here.clone(), &other);
    assert_eq!(B::float_device(&there), other);
    assert_eq!(read(there.clone()), x.data(DType::F32));
    assert_panics(|| B::float_add(here, there), &["another device"]);
}

fn a_read_starts_at_its_call(on: &Target) {
    let x = floats(WHOLE);
    let (negated, mut reading) = (B::float_neg(on.tensor(&x, DType::F32)), None);
    assert_eq!(
        on.kernels(|| reading = Some(B::float_into_data(negated))),
        ["elementwise"]
    );
    let data = std::thread::spawn(|| read_sync(reading.unwrap()).unwrap());
    assert_eq!(data.join().unwrap(), x.map(|x| -x).data(DType::F32));
}

fn transactions_keep_their_order(on: &Target) {
    fn run<B: Backend>(device: &B::Device) -> Vec<TensorData> {
        let x = Tensor::<B, 1>::from_floats([1.5, -2.0], device);
        let (whole, mask): (Tensor<B, 1, Int>, Tensor<B, 1, Bool>) =
            (x.clone().int(), x.clone().lower_elem(0));
        Transaction::default()
            .register(mask)
            .register(x.clone())
            .register(whole)
            .register(-x)
            .execute()
    }
    assert_eq!(run::<B>(&on.device), run::<NdArray>(&Default::default()));
}

fn a_stray_index_is_an_error_of_the_read(on: &Target) {
    let x = on.tensor(&floats(&[3]), DType::F32);
    let stray = || B::float_select(x.clone(), 0, on.tensor(&input(&[1], &[3.0]), DType::I32));
    let error = read_sync(B::float_into_data(B::float_neg(stray()))).unwrap_err();
    assert!(error.to_string().contains("index 3 "), "{error}");
    drop(stray());
    let error = B::sync(&on.device).unwrap_err();
    assert!(error.to_string().contains("index 3 "), "{error}");
    B::sync(&on.device).unwrap();
}

fn arrays_pass_both_ways(on: &Target) {
    let array = Array::upload(on.device.lanework(), 2, &[1_i32, 2]).unwrap();
    let doubled = B::int_mul_scalar(array.clone().try_into().unwrap(), 2.into());
    assert_eq!(
        doubled
            .into_array()
            .typed::<i32>()
            .unwrap()
            .to_vec()
            .unwrap(),
        [2, 4]
    );
    let unfit = &array + Array::zeros(on.device.lanework(), 3).unwrap();
    assert!(LaneworkTensor::try_from(unfit).is_err());
}

fn gradients_are_not_tracked(on: &Target) {
    let same = op!(|x| {
        assert!(!B::ad_enabled(&B::float_device(&x)));
        let x = B::float_set_require_grad(x, true);
        assert!(!B::float_is_require_grad(&x));
        B::float_detach(x)
    });
    on.cover(&same, F32, &[floats(WHOLE)]);
}

fn hints_about_memory_change_nothing(on: &Target) {
    let mut data = floats(WHOLE).data(DType::F32);
    B::staging(std::iter::once(&mut data), &on.device);
    let upload = |data| B::float_from_data(data, &on.device);
    let x = B::memory_persistent_allocations(&on.device, data.clone(), upload);
    B::memory_cleanup(&on.device);
    assert_eq!(read(x), data);
}
