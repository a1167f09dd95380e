//! Moving buffers, and what holds them, between devices.

use lanework_ir::Scalar;

use crate::{Device, Element, RawBuffer, Result};

/// A buffer, or something that holds buffers, which can be copied to a device.
///
/// `#[derive(ToDevice)]` implements it for a struct or an enum. Tuples, arrays, `Vec`, `Box`, `Option` and maps have it
/// if their contents do, and numbers and strings are cloned.
///
/// Each buffer gets a new row-major allocation of its own, even on the device where it already is. So views that shared
/// an allocation no longer do. The methods wait for the work on the source, and a spoiled buffer gives its error.
pub trait ToDevice: Transfer<Self> + Sized {
    /// A copy on a device, with the same types. It is an error if the device lacks one.
    fn to(&self, device: &Device) -> Result<Self> {
        let float = None;
        Self::transfer(self, &Destination { device, float })
    }

    /// A copy on a device, with its floats converted to `F` as by `as`. A field whose declaration names its float type
    /// keeps it.
    fn to_as<F: FloatElement>(&self, device: &Device) -> Result<Self::Converted>
    where
        Self: WithFloats<F>,
    {
        let float = Some(F::SCALAR);
        Self::transfer(self, &Destination { device, float })
    }

    /// [`to_as`](Self::to_as) with the widest float that the device has.
    fn to_widest(&self, device: &Device) -> Result<Widest<As<Self, f32>, As<Self, f64>>>
    where
        Self: WithFloats<f32> + WithFloats<f64>,
    {
        if device.info().supports(Scalar::F64) {
            self.to_as::<f64>(device).map(Widest::F64)
        } else {
            self.to_as::<f32>(device).map(Widest::F32)
        }
    }
}

impl<T: Transfer<T>> ToDevice for T {}

/// Names the type that [`ToDevice::to_as`] gives. `#[derive(ToDevice)]` implements it.
pub trait WithFloats<F>: Transfer<Self::Converted> {
    /// This type with `F` for its floats: `Buffer<f32>` for `Buffer<f64>`, and `RawBuffer` for `RawBuffer`.
    type Converted;
}

type As<T, F> = <T as WithFloats<F>>::Converted;

/// What [`ToDevice::to_widest`] gives, whose type depends on the device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Widest<Single, Double> {
    /// The device has no `f64`.
    F32(Single),
    /// The device has `f64`.
    F64(Double),
}

impl<T> Widest<T, T> {
    /// The value, where its type is the same either way, as an untyped buffer's is.
    pub fn into_inner(self) -> T {
        let (Self::F32(value) | Self::F64(value)) = self;
        value
    }
}

/// An [`Element`] that is a float: `f32` or `f64`.
pub trait FloatElement: Element {
    #[doc(hidden)]
    fn __from_f64(value: f64) -> Self;
}

impl FloatElement for f32 {
    fn __from_f64(value: f64) -> Self {
        value as f32
    }
}

impl FloatElement for f64 {
    fn __from_f64(value: f64) -> Self {
        value
    }
}

/// Makes a `Target` of the same structure on a device. Typed floats take the type that `Target` gives them.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be moved to a device",
    label = "this is no buffer, number or string, and does not derive `ToDevice`",
    note = "put `#[derive(ToDevice)]` on the type, or `#[to_device(clone)]` on a field that holds no buffers"
)]
pub trait Transfer<Target> {
    /// The float type that a buffer of these takes on, if it changes.
    const NEW_FLOAT: Option<Scalar> = None;

    fn transfer(value: &Self, to: &Destination<'_>) -> Result<Target>;
}

/// Where a [`Transfer`] goes.
#[doc(hidden)]
#[derive(Debug)]
pub struct Destination<'a> {
    pub(crate) device: &'a Device,
    /// The type that untyped floats take on.
    pub(crate) float: Option<Scalar>,
}

impl RawBuffer {
    /// A row-major copy on a device, in which floats have the type `float` if that is given.
    pub(crate) fn copy_to(&self, device: &Device, float: Option<Scalar>) -> Result<Self> {
        let element = match (self.element, float) {
            (Scalar::F32 | Scalar::F64, Some(float)) => float,
            (element, _) => element,
        };
        let mut copy = device.zeros_raw(element, self.shape())?;
        match (self.element, element) {
            (Scalar::F32, Scalar::F64) => copy.write_converted(self, <f64 as From<f32>>::from)?,
            (Scalar::F64, Scalar::F32) => copy.write_converted(self, f32::__from_f64)?,
            _ if self.device() == device => {
                self.wait()?;
                copy.copy_from(self)?;
            }
            _ => copy.write_bytes(&self.to_bytes()?)?,
        }
        Ok(copy)
    }

    /// Converts on the host, which has both types and rounds alike for every device.
    fn write_converted<T: Element, U: Element>(
        &mut self,
        source: &Self,
        convert: impl Fn(T) -> U,
    ) -> Result<()> {
        let values = crate::runtime::block_on(source.fetch())?;
        let values: Vec<U> = values.into_iter().map(convert).collect();
        self.write_bytes(&U::encode_slice(&values))
    }
}
