//! Launches of built IR, with data whose type is known only at run time.

use lanework_client::{Arg, Device, RawBuffer, RawLaunch, Result};
use lanework_ir::{Const, Scalar, Verified};

/// A kernel with all that it needs to run, on any device.
#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) kernel: Verified,
    pub(crate) args: Vec<Input>,
    pub(crate) range: Vec<usize>,
    pub(crate) group: Option<Vec<u32>>,
}

impl Job {
    /// What the buffers that it may write hold afterwards.
    pub(crate) fn run(&self, device: &Device) -> Result<Vec<Data>> {
        let mut buffers = Vec::new();
        for arg in &self.args {
            if let Input::Read(data) | Input::Write(data) = arg {
                buffers.push(data.upload(device)?);
            }
        }
        let mut rest = buffers.iter_mut();
        let mut next = || rest.next().expect("each buffer was uploaded");
        let args = self.args.iter().map(|arg| match arg {
            Input::Scalar(value) => Arg::Scalar(*value),
            Input::Read(_) => Arg::Read(next()),
            Input::Write(_) => Arg::Write(next()),
        });
        let launch = RawLaunch::new(&self.kernel, args);
        match &self.group {
            Some(group) => launch.group(group).launch(&self.range)?,
            None => launch.launch(&self.range)?,
        }
        let inputs = self
            .args
            .iter()
            .filter(|arg| !matches!(arg, Input::Scalar(_)));
        let written = inputs
            .zip(&buffers)
            .filter(|(arg, _)| matches!(arg, Input::Write(_)));
        written.map(|(_, buffer)| Data::download(buffer)).collect()
    }
}

/// An argument.
#[derive(Clone)]
pub(crate) enum Input {
    Scalar(Const),
    Read(Data),
    Write(Data),
}

/// The contents of a buffer.
#[derive(Clone)]
pub(crate) struct Data {
    pub(crate) scalar: Scalar,
    pub(crate) shape: Vec<usize>,
    values: Vec<Const>,
    /// The stride of the last axis on a device.
    pub(crate) step: usize,
}

impl Data {
    pub(crate) fn new(
        scalar: Scalar,
        shape: &[usize],
        values: impl IntoIterator<Item = Const>,
    ) -> Self {
        let (shape, values) = (shape.to_vec(), values.into_iter().collect());
        Self {
            scalar,
            shape,
            values,
            step: 1,
        }
    }

    pub(crate) fn zeros(scalar: Scalar, shape: &[usize]) -> Self {
        Self::new(
            scalar,
            shape,
            vec![Const::zero(scalar); shape.iter().product()],
        )
    }

    /// The same contents, to be uploaded with gaps along the last axis.
    pub(crate) fn with_step(self, step: usize) -> Self {
        Self { step, ..self }
    }

    pub(crate) fn values(&self) -> &[Const] {
        &self.values
    }

    fn upload(&self, device: &Device) -> Result<RawBuffer> {
        let (mut shape, last) = (self.shape.clone(), self.shape.len() - 1);
        shape[last] *= self.step;
        let mut buffer = device
            .zeros_raw(self.scalar, &shape)?
            .step_by(last, self.step)?;
        let mut bytes = Vec::new();
        for value in &self.values {
            bytes.extend_from_slice(&value.bits().to_ne_bytes()[low_bytes(self.scalar)]);
        }
        buffer.write_bytes(&bytes)?;
        Ok(buffer)
    }

    fn download(buffer: &RawBuffer) -> Result<Self> {
        let scalar = buffer.element();
        let decode = |bytes: &[u8]| {
            assert!(
                scalar != Scalar::Bool || bytes[0] < 2,
                "a `bool` was stored as {bytes:?}"
            );
            let mut word = [0; 8];
            word[low_bytes(scalar)].copy_from_slice(bytes);
            Const::from_bits(scalar, u64::from_ne_bytes(word))
        };
        let bytes = buffer.to_bytes()?;
        Ok(Self::new(
            scalar,
            buffer.shape(),
            bytes.chunks(scalar.bytes()).map(decode),
        ))
    }
}

/// Whether two values have the same bits, or are both NaN.
pub(crate) fn agree(x: Const, y: Const) -> bool {
    let is_nan =
        |value: Const| value.scalar().is_float() && crate::allowances::number(value).is_nan();
    x == y || (is_nan(x) && is_nan(y))
}

/// Where an element's bytes lie in those of a `u64`.
fn low_bytes(scalar: Scalar) -> std::ops::Range<usize> {
    if cfg!(target_endian = "little") {
        0..scalar.bytes()
    } else {
        8 - scalar.bytes()..8
    }
}
