//! Converting floats on the way.

use lanework_client::{Buffer, Device, Error, RawBuffer, Result, Widest};
use lanework_ir::Scalar;
use lanework_lang::prelude::*;

use crate::host;
use crate::remote::Remote;

#[derive(Debug, ToDevice)]
struct Layer<F: Float> {
    weights: Buffer<F, 2>,
    scale: (F, f64),
    counts: Buffer<u32>,
    untyped: RawBuffer,
}

#[derive(Debug, ToDevice)]
struct Network<F: Float> {
    layers: Vec<Layer<F>>,
    statistics: Option<Buffer<f64>>,
}

fn network(device: &Device) -> Network<f64> {
    let layer = Layer {
        weights: device.upload_shaped([1, 2], &[0.1, 0.2]).unwrap(),
        scale: (0.3, 0.4),
        counts: device.upload(&[u32::MAX]).unwrap(),
        untyped: device.upload(&[0.5f64]).unwrap().into_raw(),
    };
    Network {
        layers: vec![layer],
        statistics: None,
    }
}

#[test]
fn nothing_is_narrowed_unasked() {
    let (host, device) = (host(), Remote::new().1);
    let doubles = host.upload(&[0.1f64]).unwrap();
    let mut named = network(&host);
    named.statistics = Some(doubles.to(&host).unwrap());
    for error in [
        doubles.to(&device).unwrap_err(),
        doubles.raw().to(&device).unwrap_err(),
        doubles.to_as::<f64>(&device).unwrap_err(),
        network(&host).to(&device).unwrap_err(),
        named.to_as::<f32>(&device).unwrap_err(),
    ] {
        let text = error.to_string();
        assert!(matches!(error, Error::Unsupported { .. }));
        assert!(
            ["`remote`", "`f64`", "to_as"]
                .iter()
                .all(|word| text.contains(word)),
            "{text}"
        );
    }
}

#[test]
fn floats_are_converted_as_by_as() {
    let (host, device) = (host(), Remote::new().1);
    let values = [
        0.1,
        -0.0,
        1e300,
        -1e-300,
        1e-40,
        16_777_217.0,
        f64::INFINITY,
    ];
    let view = host.upload(&values).unwrap().reverse(0).unwrap();
    let singles = view.to_as::<f32>(&device).unwrap().reverse(0).unwrap();
    let doubles = singles.to_as::<f64>(&host).unwrap();
    for (at, value) in values.into_iter().enumerate() {
        let value = value as f32;
        assert_eq!(singles.read(at..).unwrap()[0].to_bits(), value.to_bits());
        assert_eq!(
            doubles.read(at..).unwrap()[0].to_bits(),
            f64::from(value).to_bits()
        );
    }
}

#[test]
fn a_struct_changes_its_parameter_and_its_untyped_buffers() {
    fn shrink<F: Float>(network: &Network<F>, device: &Device) -> Result<Network<f32>> {
        network
            .to(network.layers[0].weights.device())?
            .to_as::<f32>(device)
    }
    fn load<F: Float>(network: &Network<f64>, device: &Device) -> Result<Network<F>> {
        network.to_as::<F>(device)
    }

    let (network, device) = (network(&host()), Remote::new().1);
    for moved in [shrink(&network, &device), load(&network, &device)] {
        let layer = &moved.unwrap().layers[0];
        assert_eq!(layer.weights.to_vec().unwrap(), [0.1f32, 0.2]);
        assert_eq!(layer.scale, (0.3f32, 0.4f64));
        assert_eq!(layer.counts.to_vec().unwrap(), [u32::MAX]);
        assert_eq!(layer.untyped.to_bytes().unwrap(), 0.5f32.to_ne_bytes());
    }
}

#[test]
fn the_widest_float_is_the_device_s() {
    let (host, device) = (host(), Remote::new().1);
    let Widest::F32(narrow) = network(&host).to_widest(&device).unwrap() else {
        panic!("the device has no `f64`")
    };
    let Widest::F64(wide) = narrow.to_widest(&host).unwrap() else {
        panic!("the host has `f64`")
    };
    assert_eq!(
        wide.layers[0].weights.read(..1).unwrap(),
        [f64::from(0.1f32)]
    );

    let untyped = vec![
        host.upload(&[1.0f32]).unwrap().into_raw(),
        host.upload(&[1.0f64]).unwrap().into_raw(),
        host.upload(&[1i64]).unwrap().into_raw(),
    ];
    for (to, float) in [(&host, Scalar::F64), (&device, Scalar::F32)] {
        let moved = untyped.to_widest(to).unwrap().into_inner();
        let elements: Vec<_> = moved.iter().map(RawBuffer::element).collect();
        assert_eq!(elements, [float, float, Scalar::I64]);
    }
}
