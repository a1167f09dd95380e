//! A quantised tensor as bytes: its codes in row-major order, and then its scales.

use burn_backend::quantization::{QuantParam, QuantScheme, QuantStore};
use burn_backend::{DType, TensorData};
use lanework::array::{Array, Dynamic};
use lanework::ir::Scalar;
use lanework::{Device, Error, Result, bf16, f16};

use super::scheme::{self, blocks, scale_type};
use super::stored::Stored;

/// Burn has two ways to lay out the bytes, and only their number tells which it took.
#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    /// As `TensorData::quantized` makes them: scales of `f32`, right after the codes.
    Plain,
    /// As its GPU backends do: scales of the scheme's type, after a whole number of words.
    Aligned,
}

impl Form {
    fn start_of_scales(self, scheme: &QuantScheme, size: usize) -> usize {
        match self {
            Self::Plain => code_bytes(scheme, size),
            Self::Aligned => code_bytes(scheme, size).next_multiple_of(4),
        }
    }

    fn scale_type(self, scheme: &QuantScheme) -> Scalar {
        match (self, scheme.param) {
            (Self::Aligned, QuantParam::F16 | QuantParam::BF16) => scale_type(scheme.param),
            _ => Scalar::F32,
        }
    }

    fn bytes(self, scheme: &QuantScheme, size: usize) -> usize {
        let scales = blocks(scheme, size)[0] * self.scale_type(scheme).bytes();
        self.start_of_scales(scheme, size) + scales
    }
}

pub(super) fn upload(device: &Device, data: &TensorData, size: usize) -> Result<(Stored, Form)> {
    let (DType::QFloat(scheme), bytes) = (data.dtype, data.as_bytes()) else {
        let reason = format!("the data has the type {:?}", data.dtype);
        let remedy = "give it quantised data";
        return Err(Error::operation("`q_from_data`", reason, remedy));
    };
    scheme::check_size(&scheme, size)?;
    let fits = |form: &Form| form.bytes(&scheme, size) == bytes.len();
    let Some(form) = [Form::Plain, Form::Aligned].into_iter().find(fits) else {
        let (expected, found) = (Form::Plain.bytes(&scheme, size), bytes.len());
        let reason = format!("{size} elements take {expected} bytes, but the data has {found}");
        return Err(scheme::refusal(
            &scheme,
            reason,
            "check its shape and store",
        ));
    };
    let scales = &bytes[form.start_of_scales(&scheme, size)..];
    let scales = array(device, form.scale_type(&scheme), scales)?;
    let (codes, bits) = (
        &bytes[..code_bytes(&scheme, size)],
        scheme.size_bits_value(),
    );
    let stored = if bits == 8 {
        Stored::new(scheme, size, &array(device, Scalar::I8, codes)?, &scales)?
    } else if scheme.store == QuantStore::Native {
        let mut codes_in_order = codes.iter().map(|code| code.cast_signed());
        if let Some(code) = codes_in_order.find(|code| !matches!(code >> (bits - 1), 0 | -1)) {
            let reason = format!("the value {code} does not fit {bits} bits");
            return Err(scheme::refusal(&scheme, reason, "choose larger values"));
        }
        Stored::packed(scheme, &array(device, Scalar::I8, codes)?.cast(), &scales)?
    } else {
        let mut words = codes.to_vec();
        words.resize(codes.len().next_multiple_of(4), 0);
        Stored::new(scheme, size, &array(device, Scalar::U32, &words)?, &scales)?
    };
    Ok((stored, form))
}

/// Starts to read the bytes.
pub(super) fn read(
    stored: &Stored,
    form: Form,
) -> Result<impl Future<Output = Result<Vec<u8>>> + Send + use<>> {
    let (scheme, size) = (stored.scheme, stored.size);
    let codes = match scheme.store {
        QuantStore::Native if scheme.size_bits_value() < 8 => {
            let places = Array::arange(stored.device()?, size)?;
            stored.codes_at(&places).cast_to(Scalar::I8)
        }
        _ => stored.codes.clone(),
    };
    let codes = codes.raw()?.to_bytes_async();
    let scales = stored.scales.cast::<f32>().to_vec_async();
    Ok(async move {
        let mut bytes = codes.await?;
        bytes.resize(form.start_of_scales(&scheme, size), 0);
        for scale in scales.await? {
            match form.scale_type(&scheme) {
                Scalar::F16 => bytes.extend(f16::from_f32(scale).to_le_bytes()),
                Scalar::BF16 => bytes.extend(bf16::from_f32(scale).to_le_bytes()),
                _ => bytes.extend(scale.to_le_bytes()),
            }
        }
        Ok(bytes)
    })
}

/// A native store has a byte for each code, however small.
fn code_bytes(scheme: &QuantScheme, size: usize) -> usize {
    match (scheme.store, scheme.size_bits_value()) {
        (QuantStore::Native, _) | (_, 8) => size,
        _ => size.div_ceil(scheme.num_quants()) * scheme.size_bits_stored() / 8,
    }
}

fn array(device: &Device, element: Scalar, bytes: &[u8]) -> Result<Array<Dynamic>> {
    let mut buffer = device.unwritten_raw(element, &[bytes.len() / element.bytes()])?;
    buffer.write_bytes(bytes)?;
    Array::from_raw(buffer)
}
