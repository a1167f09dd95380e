//! The primitive of quantised tensors.

mod data;
mod layout;
mod ops;
mod scheme;
mod stored;

use std::fmt;

use burn_backend::quantization::QuantScheme;
use burn_backend::{DType, QTensorPrimitive, Shape, TensorData, TensorMetadata};
use lanework::array::{Array, Dynamic};
use lanework::{Device, Result};

use self::data::Form;
use self::layout::Layout;
use self::scheme::{blocks, scale_type};
use self::stored::{Stored, greatest_sizes};

/// What a quantised tensor of [`Lanework`](crate::Lanework) holds: values of 8, 4 or 2 bits, packed whatever the scheme's store,
/// and their scales. They are unpacked by the kernel that needs them.
///
/// A block is a run of elements in row-major order, as in `burn-ndarray` and in Burn's calibration. Slicing, flipping, permuting and
/// expanding copy nothing and change no element. Where elements of different blocks must come to share a scale, as when such a
/// view is read as data, they are rounded again to the greatest that they had. A result that is no whole number of blocks has one scale.
#[derive(Clone)]
pub struct LaneworkQTensor {
    stored: Stored,
    layout: Layout,
    /// That of the elements which the layout shows.
    scheme: QuantScheme,
    form: Form,
}

pub(crate) fn supports(scheme: QuantScheme) -> bool {
    scheme::check(&scheme).is_ok()
}

impl LaneworkQTensor {
    fn new(stored: Stored, layout: Layout, form: Form) -> Self {
        Self {
            scheme: scheme::fitted(&stored.scheme, layout.size()),
            stored,
            layout,
            form,
        }
    }

    fn upload(device: &Device, data: &TensorData) -> Result<Self> {
        let layout = Layout::dense(&data.shape)?;
        let (stored, form) = data::upload(device, data, layout.size())?;
        Ok(Self::new(stored, layout, form))
    }

    /// With these scales, or else with those that the greatest element of each block needs.
    fn quantised(
        x: &Array<Dynamic>,
        scheme: &QuantScheme,
        scales: Option<&Array<Dynamic>>,
    ) -> Result<Self> {
        let layout = Layout::dense(x.shape()?)?;
        scheme::check_size(scheme, layout.size())?;
        let [count, length] = blocks(scheme, layout.size());
        let x = x.reshape([count, length])?.cast::<f32>();
        let scales = match scales {
            Some(scales) if scales.len()? == count => scales.reshape([count, 1])?.cast(),
            Some(scales) => {
                let (shape, found) = (&layout.shape, scales.len()?);
                let reason = format!("the shape {shape:?} takes {count} scales, not {found}");
                return Err(scheme::refusal(scheme, reason, "give one for each block"));
            }
            None => {
                let (least, greatest) = scheme.value.range();
                greatest_sizes(&x)? / ((greatest - least) / 2.0)
            }
        };
        let scales = scheme::rounded_scales(scheme.param, &scales)?;
        let stored = Stored::quantised(*scheme, &x, &scales.cast_to(scale_type(scheme.param)))?;
        Ok(Self::new(stored, layout, Form::Plain))
    }

    fn elements(&self) -> Result<Array<f32>> {
        self.stored.elements(&self.layout)
    }

    fn viewed(self, view: impl FnOnce(&Layout) -> Result<Layout>) -> Result<Self> {
        Ok(Self::new(self.stored, view(&self.layout)?, self.form))
    }

    fn picked(&self, places: &Array<u32>) -> Result<Self> {
        let layout = Layout::dense(places.shape()?)?;
        Ok(Self::new(self.stored.picked(places)?, layout, self.form))
    }

    /// The tensor with just its own elements stored, in row-major order.
    fn compacted(self) -> Result<Self> {
        if self.layout.is_contiguous() && self.layout.size() == self.stored.size {
            return Ok(self);
        }
        self.picked(&self.layout.places(self.stored.device()?)?)
    }

    fn reshaped(self, shape: &[usize]) -> Result<Self> {
        match self.layout.reshaped(shape)? {
            Some(layout) => self.viewed(|_| Ok(layout)),
            None => self.compacted()?.viewed(|_| Layout::dense(shape)),
        }
    }

    fn read(self) -> Result<impl Future<Output = Result<TensorData>> + Send> {
        let this = self.compacted()?;
        let (bytes, shape) = (data::read(&this.stored, this.form)?, this.shape());
        let dtype = this.dtype();
        Ok(async move { Ok(TensorData::from_bytes_vec(bytes.await?, shape, dtype)) })
    }
}

impl QTensorPrimitive for LaneworkQTensor {
    fn scheme(&self) -> &QuantScheme {
        &self.scheme
    }
}

impl TensorMetadata for LaneworkQTensor {
    fn dtype(&self) -> DType {
        DType::QFloat(self.scheme)
    }

    fn shape(&self) -> Shape {
        self.layout.shape[..].into()
    }

    fn rank(&self) -> usize {
        self.layout.shape.len()
    }
}

/// It shows no elements, and so runs nothing.
impl fmt::Debug for LaneworkQTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LaneworkQTensor")
            .field("shape", &self.layout.shape)
            .field("scheme", &self.scheme)
            .finish_non_exhaustive()
    }
}
