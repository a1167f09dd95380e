//! Moving buffers, and what holds them, between devices.

use half::{bf16, f16};
use lanework_ir::{Op, Scalar, eval};

use crate::{Device, Element, RawBuffer, Result};

/// A buffer, or something that holds buffers, which can be copied to a device.
///
/// `#[derive(ToDevice)]` implements it for a struct or an enum. Tuples, arrays, `Vec`, `Box`, `Option` and maps have it
/// if their contents do, and numbers and strings are cloned.
///
/// Each buffer gets a new row-major allocation of its own, even on the device where it already is. So views that shared
/// an allocation no longer do. The methods wait for the work on the source, and a spoiled buffer gives its error.
///
/// ```
/// # mod lanework { pub use {lanework_client::*, lanework_lang::prelude}; }
/// use lanework::Buffer;
/// use lanework::prelude::*;
///
/// #[derive(ToDevice)]
/// struct Layer<F: Float> {
///     weights: Buffer<F>,
///     bias: Option<Buffer<F>>,
/// }
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// # let other = lanework_client::Device::new(lanework_check::runtime()?);
/// let layer = Layer { weights: device.upload(&[0.5_f64])?, bias: None };
/// let moved: Layer<f32> = layer.to_as::<f32>(&other)?;
/// assert_eq!((moved.weights.device(), moved.weights.to_vec()?), (&other, vec![0.5]));
/// # Ok::<(), lanework_client::Error>(())
/// ```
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

/// An [`Element`] that is a float: `f16`, `bf16`, `f32` or `f64`.
pub trait FloatElement: Element {
    #[doc(hidden)]
    fn __from_f64(value: f64) -> Self;
}

impl FloatElement for f16 {
    fn __from_f64(value: f64) -> Self {
        Self::from_bits(nearest_half(value, Scalar::F16))
    }
}

impl FloatElement for bf16 {
    fn __from_f64(value: f64) -> Self {
        Self::from_bits(nearest_half(value, Scalar::BF16))
    }
}

/// Rounds once, as a kernel does. `half`'s own `from_f64` can miss by a place beside a tie.
fn nearest_half(value: f64, to: Scalar) -> u16 {
    let nearest = eval(Op::Cast, &[value.into()], to);
    nearest.expect("any float casts to any other").bits() as u16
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

    /// Adds the type that each float among the scalars of a [`Data`](crate::Data) takes on.
    fn new_floats(_: &mut Vec<Scalar>) {}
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
            (element, Some(float)) if element.is_float() => float,
            (element, _) => element,
        };
        let mut copy = device.zeros_raw(element, self.shape())?;
        match self.element {
            Scalar::F16 if element != self.element => copy.write_floats::<f16>(self)?,
            Scalar::BF16 if element != self.element => copy.write_floats::<bf16>(self)?,
            Scalar::F32 if element != self.element => copy.write_floats::<f32>(self)?,
            Scalar::F64 if element != self.element => copy.write_floats::<f64>(self)?,
            _ if self.device() == device => {
                self.wait()?;
                copy.copy_from(self)?;
            }
            _ => copy.write_bytes(&self.to_bytes()?)?,
        }
        Ok(copy)
    }

    /// Converts on the host, which has every type and rounds alike for every device.
    fn write_floats<T: Element + Into<f64>>(&mut self, source: &Self) -> Result<()> {
        let values: Vec<T> = crate::runtime::block_on(source.fetch())?;
        let values = values.into_iter().map(T::into);
        match self.element {
            Scalar::F16 => self.write_rounded::<f16>(values),
            Scalar::BF16 => self.write_rounded::<bf16>(values),
            Scalar::F32 => self.write_rounded::<f32>(values),
            _ => self.write_rounded::<f64>(values),
        }
    }

    fn write_rounded<U: FloatElement>(&mut self, values: impl Iterator<Item = f64>) -> Result<()> {
        let values: Vec<U> = values.map(U::__from_f64).collect();
        self.write_bytes(&U::encode_slice(&values))
    }
}
