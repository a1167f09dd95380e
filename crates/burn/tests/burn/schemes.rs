//! Each scheme of quantisation, and its bytes. `burn-ndarray` has only 8-bit integers, and mixes up the blocks of a tensor whose
//! elements have moved, so most references here are plain.

use burn_backend::ops::QTensorOps;
use burn_backend::quantization::{QuantLevel, QuantParam, QuantScheme, QuantStore, QuantValue};
use burn_backend::{QTensorPrimitive, Slice, bf16, f16, read_sync};
use lanework_burn::LaneworkQTensor;

use crate::quantised::{floats_of, scheme, with_scales};
use crate::support::*;

tests!(
    each_value_is_the_nearest,
    scales_have_their_type,
    bytes_are_those_of_ndarray,
    bytes_come_back,
    views_change_no_element,
    moved_elements_take_the_greatest_scale,
    empty_tensors,
    mistakes_are_refused
);

type B = Lanework;

const INTEGERS: [QuantValue; 6] = [
    QuantValue::Q8F,
    QuantValue::Q8S,
    QuantValue::Q4F,
    QuantValue::Q4S,
    QuantValue::Q2F,
    QuantValue::Q2S,
];

fn packed(value: QuantValue, block: &[u8]) -> QuantScheme {
    scheme(value, block).with_store(QuantStore::PackedU32(0))
}

fn dynamic(on: &Target, x: &Input, scheme: QuantScheme) -> LaneworkQTensor {
    B::quantize_dynamic(on.tensor(x, DType::F32), &scheme)
}

fn given(on: &Target, x: &Input, scheme: QuantScheme, scales: &[f64]) -> LaneworkQTensor {
    let scales = on.tensor(&input(&[scales.len()], scales), DType::F32);
    with_scales::<B>(on.tensor(x, DType::F32), scheme, scales)
}

fn elements(x: LaneworkQTensor) -> Vec<f64> {
    numbers(&read(floats_of::<B>(x)))
}

fn data(x: LaneworkQTensor) -> TensorData {
    read_sync(B::q_into_data(x)).unwrap()
}

/// The sizes that a float value can have, in the order of their codes.
fn sizes(value: QuantValue) -> Vec<f64> {
    let half = |bits: u16| f16::from_bits(bits).to_f64();
    match value {
        QuantValue::E5M2 => (0..0x7C).map(|code| half(code << 8)).collect(),
        QuantValue::E4M3 => (0..0x7F).map(|code| half(code << 7) * 256.0).collect(),
        _ => vec![0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0],
    }
}

fn each_value_is_the_nearest(on: &Target) {
    let (x, scales) = (floats(&[3, 7]), [0.25, 1.0 / 128.0, 1.0]);
    for value in INTEGERS {
        let (least, greatest) = value.range();
        let nearest = |(k, x): (usize, &f64)| {
            let steps = (x / scales[k / 7]).round();
            steps.clamp(least.into(), greatest.into()) * scales[k / 7]
        };
        let want = Vec::from_iter(x.values.iter().enumerate().map(nearest));
        let got = given(on, &x, packed(value, &[7]), &scales);
        assert_eq!(elements(got), want, "{value:?}");
    }
    for value in [QuantValue::E5M2, QuantValue::E4M3, QuantValue::E2M1] {
        let sizes = sizes(value);
        let mut cases = vec![(1e9, sizes[sizes.len() - 1])];
        for (code, pair) in sizes.windows(2).enumerate() {
            let between = |part: f64| pair[0] + (pair[1] - pair[0]) * part;
            cases.extend([(between(0.25), pair[0]), (-between(0.75), -pair[1])]);
            cases.push((between(0.5), pair[code % 2]));
        }
        let (x, want): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
        let got = given(on, &input(&[x.len()], &x), packed(value, &[]), &[1.0]);
        assert_eq!(elements(got), want, "{value:?}");
    }
}

fn scales_have_their_type(on: &Target) {
    for (param, scale) in [
        (QuantParam::F32, 0.3),
        (QuantParam::F16, f16::from_f32(0.3).to_f32()),
        (QuantParam::BF16, bf16::from_f32(0.3).to_f32()),
        (QuantParam::UE4M3, 0.3125),
        (QuantParam::UE8M0, 0.5),
    ] {
        let scheme = scheme(QuantValue::Q8S, &[]).with_param(param);
        let x = given(on, &input(&[2], &[30.0, -3.0]), scheme, &[0.3]);
        let codes = [30.0, -3.0].map(|x: f32| (x / scale).round());
        let want = TensorData::quantized(codes.map(|x| x as i8).into(), [2], scheme, &[scale]);
        assert_eq!(data(x.clone()), want);
        assert_eq!(elements(x), codes.map(|code| f64::from(code * scale)));
    }
}

fn bytes_are_those_of_ndarray(on: &Target) {
    let (x, scales) = (floats(&[3, 6]), input(&[3], &[0.25, 0.5, 1.0 / 64.0]));
    let scheme = scheme(QuantValue::Q8S, &[2, 3]);
    let theirs = |x: &Input| NdArray::float_from_data(x.data(DType::F32), &Default::default());
    let want = with_scales::<NdArray>(theirs(&x), scheme, theirs(&scales));
    let floats = read_sync(NdArray::float_into_data(floats_of::<NdArray>(want.clone())));
    let want = read_sync(NdArray::q_into_data(want)).unwrap();
    assert_eq!(data(given(on, &x, scheme, &scales.values)), want);
    let loaded = B::q_from_data(want, &on.device);
    assert_eq!(elements(loaded), numbers(&floats.unwrap()));

    // Burn's own reader finds the codes of smaller values.
    let x = input(
        &[19],
        &Vec::from_iter((0..19).map(|k| f64::from(k % 4 - 2))),
    );
    for value in [QuantValue::Q4F, QuantValue::Q2F] {
        for scheme in [packed(value, &[]), self::scheme(value, &[])] {
            assert_eq!(numbers(&data(given(on, &x, scheme, &[1.0]))), x.values);
        }
    }
}

fn bytes_come_back(on: &Target) {
    let (half, halves) = (0.5_f32.to_le_bytes(), [0, 0x38, 0, 0x40]);
    let short = |scheme: QuantScheme| scheme.with_param(QuantParam::F16);
    let pairs = packed(QuantValue::E2M1, &[]).with_store(QuantStore::PackedNative(0));
    let check = |scheme, codes: &[u8], scales: &[u8], want: &[f64]| {
        let (bytes, dtype) = ([codes, scales].concat(), DType::QFloat(scheme));
        let given = TensorData::from_bytes_vec(bytes, [want.len()], dtype);
        let x = B::q_from_data(given.clone(), &on.device);
        assert_eq!(elements(x.clone()), want, "{scheme:?}");
        let elsewhere = LaneworkDevice::named("check").unwrap();
        let x = B::q_to_device(x, &elsewhere);
        assert_eq!(B::q_device(&x), elsewhere);
        assert_eq!(data(B::q_to_device(x, &on.device)), given);
    };
    let want = [0.5, -1.0, 0.0];
    check(packed(QuantValue::Q8F, &[]), &[1, 0xFE, 0], &half, &want);
    check(packed(QuantValue::Q8F, &[]), &[1, 0xFE, 0, 0], &half, &want);
    check(scheme(QuantValue::Q2F, &[]), &[1, 0xFE, 0], &half, &want);
    check(packed(QuantValue::Q4S, &[]), &[0xE1, 0, 0, 0], &half, &want);
    check(
        packed(QuantValue::Q2F, &[]),
        &[0b1001, 0, 0, 0],
        &half,
        &want,
    );
    check(
        scheme(QuantValue::E4M3, &[]),
        &[0x38, 0xC0, 0],
        &half,
        &want,
    );
    check(pairs, &[0xC2, 0], &half, &want);
    let blocks = short(packed(QuantValue::Q4S, &[2]));
    check(
        blocks,
        &[0xE1, 0x73, 0, 0],
        &halves,
        &[0.5, -1.0, 6.0, 14.0],
    );
}

/// `[4, 6]` in blocks of 3, each of which has its own scale, and those scales.
fn uneven(on: &Target, value: QuantValue) -> (LaneworkQTensor, Vec<f64>) {
    let scales = Vec::from_iter((0..8).map(|block| f64::from(block * 5 % 8 + 1) / 16.0));
    let x = given(on, &floats(&[4, 6]), packed(value, &[3]), &scales);
    (x, scales)
}

fn views_change_no_element(on: &Target) {
    for value in [QuantValue::Q8S, QuantValue::Q4F] {
        let (x, _) = uneven(on, value);
        let floats = floats_of::<B>(x.clone());
        macro_rules! both {
            ($x:ident, $floats:ident: $($quantised:ident $float:ident($($argument:expr),*)),*) => {$(
                let $x = B::$quantised($x, $($argument),*);
                let $floats = B::$float($floats, $($argument),*);
                assert_eq!(read(floats_of::<B>($x.clone())), read($floats.clone()));
            )*};
        }
        both!(x, floats:
            q_slice float_slice(&[Slice::from(1..)]),
            q_reshape float_reshape([2, 9].into()),
            q_transpose float_transpose(),
            q_reshape float_reshape([9, 1, 2].into()),
            q_expand float_expand([2, 9, 3, 2].into()),
            q_flip float_flip(&[1, 3]),
            q_slice float_slice(&[Slice::index(1), Slice::new(1, Some(8), -3)]),
            q_permute float_permute(&[3, 1, 0, 2])
        );
    }
}

fn moved_elements_take_the_greatest_scale(on: &Target) {
    let (x, scales) = uneven(on, QuantValue::Q4S);
    let all = elements(x.clone());
    let check = |moved: LaneworkQTensor, places: &[usize], block: usize| {
        let dtype = moved.dtype();
        let data = data(moved);
        assert_eq!(data.dtype, dtype);
        let mut want = Vec::new();
        for places in places.chunks(block) {
            let scale = (places.iter().map(|place| scales[place / 3])).fold(0.0, f64::max);
            want.extend(places.iter().map(|&k| (all[k] / scale).round() * scale));
        }
        assert_eq!(elements(B::q_from_data(data, &on.device)), want);
    };
    let turned = Vec::from_iter((0..24).map(|k| k % 4 * 6 + k / 4));
    check(B::q_transpose(x.clone()), &turned, 3);
    check(
        B::q_reshape(B::q_transpose(x.clone()), [24].into()),
        &turned,
        3,
    );
    let picks = |shape: &[usize], values: &[f64]| on.tensor(&input(shape, values), DType::I32);
    let row = B::q_select(x.clone(), 0, picks(&[1], &[2.0]));
    assert_eq!(elements(row.clone()), all[12..18]);
    check(row, &[12, 13, 14, 15, 16, 17], 3);

    // These are no whole number of blocks.
    let column = B::q_gather(1, x.clone(), picks(&[4, 1], &[5.0, 0.0, 1.0, 3.0]));
    check(column, &[5, 6, 13, 21], 4);
    let corner = B::q_slice(x.clone(), &[Slice::from(..1), Slice::from(2..4)]);
    check(corner.clone(), &[2, 3], 2);
    let flat = B::q_reshape(x.clone(), [1, 24].into());
    for result in [B::q_topk(x, 1, 1), B::q_cat(vec![flat, corner], 1)] {
        assert_eq!(result.scheme().level, QuantLevel::Tensor);
    }
}

fn empty_tensors(on: &Target) {
    for scheme in [packed(QuantValue::Q8S, &[]), packed(QuantValue::Q4S, &[4])] {
        let x = B::q_transpose(dynamic(on, &floats(&[0, 4]), scheme));
        let x = B::q_from_data(data(x), &on.device);
        assert_eq!(read(floats_of::<B>(x)).shape, [4, 0].into());
        let none = on.tensor(&indices(&[0], 1), DType::I32);
        let x = B::q_select(dynamic(on, &floats(&[2, 4]), scheme), 0, none);
        assert_eq!(data(x).shape, [0, 4].into());
    }
}

fn mistakes_are_refused(on: &Target) {
    let (x, plain) = (floats(&[2, 3]), scheme(QuantValue::Q4S, &[]));
    assert!(on.has(DType::QFloat(plain)));
    for scheme in [
        plain.with_store(QuantStore::PackedU32(1)),
        plain.with_store(QuantStore::PackedNative(0)),
        plain.with_value(QuantValue::E2M1),
        plain.with_level(QuantLevel::block([0])),
    ] {
        assert!(!on.has(DType::QFloat(scheme)));
        assert_panics(|| dynamic(on, &x, scheme), &[&format!("{scheme:?}")]);
    }
    let blocks = |size| scheme(QuantValue::Q8S, &[size]);
    assert_panics(|| dynamic(on, &x, blocks(4)), &["not evenly divisible"]);
    assert_panics(|| given(on, &x, blocks(3), &[1.0]), &["2 scales, not 1"]);

    let load = |data| B::q_from_data(data, &on.device);
    let codes = |codes: &[i8]| TensorData::quantized(codes.into(), [codes.len()], plain, &[1.0]);
    assert_panics(|| load(x.data(DType::F32)), &["F32"]);
    assert_panics(|| load(codes(&[-8, 8])), &["the value 8", "4 bits"]);
    let mut short = codes(&[1, 2]);
    short.shape = [9].into();
    assert_panics(|| load(short), &["13 bytes", "has 6"]);

    let x = dynamic(on, &x, plain);
    assert_panics(|| B::q_reshape(x.clone(), [5].into()), &["reshape", "[5]"]);
    assert_panics(|| B::q_expand(x.clone(), [2, 6].into()), &["broadcast"]);
    assert_panics(|| B::q_expand(x.clone(), [1 << 30, 2, 3].into()), &["2³²"]);
    assert_panics(|| B::q_permute(x.clone(), &[1, 1]), &["each axis once"]);
    assert_panics(|| B::q_swap_dims(x.clone(), 0, 2), &["no axis 2"]);
    assert_panics(|| B::q_flip(x.clone(), &[2]), &["no axis 2"]);
    let stray = B::q_select(x, 0, on.tensor(&input(&[1], &[2.0]), DType::I32));
    let error = read_sync(B::q_into_data(stray)).unwrap_err().to_string();
    assert!(error.contains("the index 2 is out of range"), "{error}");
}
