//! The codes and the scales of a quantised tensor, on a device.

use burn_backend::quantization::QuantScheme;
use lanework::array::{Array, Dynamic, Keep};
use lanework::{Device, Result};

use super::layout::Layout;
use super::scheme::{self, block, blocks};

/// Elements in one row. Each is its code's number times its block's scale.
#[derive(Clone, Debug)]
pub(super) struct Stored {
    pub(super) scheme: QuantScheme,
    pub(super) size: usize,
    /// An `i8` for each code of 8 bits. Smaller ones fill `u32`s from the low bits up.
    pub(super) codes: Array<Dynamic>,
    /// Floats along one axis.
    pub(super) scales: Array<Dynamic>,
    numbers: Option<Array<f32>>,
}

impl Stored {
    pub(super) fn new(
        scheme: QuantScheme,
        size: usize,
        codes: &Array<Dynamic>,
        scales: &Array<Dynamic>,
    ) -> Result<Self> {
        Ok(Self {
            scheme,
            size,
            codes: codes.eval()?,
            scales: scales.reshape(scales.len()?)?.eval()?,
            numbers: scheme::numbers(codes.device()?, scheme.value)?,
        })
    }

    /// Of a code for each element.
    pub(super) fn packed(
        scheme: QuantScheme,
        codes: &Array<i32>,
        scales: &Array<Dynamic>,
    ) -> Result<Self> {
        let (device, size, bits) = (codes.device()?, codes.len()?, scheme.size_bits_value());
        let codes = codes.cast::<i8>().reshape(size)?;
        if bits == 8 {
            return Self::new(scheme, size, &codes.into_dynamic(), scales);
        }
        let in_word = 32 / bits;
        let words = size.div_ceil(in_word);
        let codes = match words * in_word - size {
            0 => codes,
            spare => Array::concatenate(&[codes, Array::zeros(device, spare)?], 0)?,
        };
        let fields = codes.reshape([words, in_word])?.cast::<u32>() & ((1 << bits) - 1);
        let shifts = Array::<u32>::arange(device, in_word)? * bits as u32;
        Self::new(
            scheme,
            size,
            &(fields << shifts).sum(1)?.into_dynamic(),
            scales,
        )
    }

    /// Of `[blocks, elements]` floats, and the `[blocks, 1]` scales.
    pub(super) fn quantised(
        scheme: QuantScheme,
        x: &Array<f32>,
        scales: &Array<Dynamic>,
    ) -> Result<Self> {
        let scales = scales.eval()?;
        let divisors = scales.cast::<f32>();
        let steps = x / divisors.select(&divisors.ne(0.0), 1.0);
        Self::packed(scheme, &scheme::encoded(scheme.value, &steps)?, &scales)
    }

    pub(super) fn device(&self) -> Result<&Device> {
        self.codes.device()
    }

    pub(super) fn to(&self, device: &Device) -> Result<Self> {
        let (codes, scales) = (self.codes.to(device)?, self.scales.to(device)?);
        Self::new(self.scheme, self.size, &codes, &scales)
    }

    /// The elements that a layout shows. They are a chain, which unpacks each where it is needed.
    pub(super) fn elements(&self, layout: &Layout) -> Result<Array<f32>> {
        let places = layout.places(self.device()?)?;
        let codes = match self.bits() {
            // A view is read a vector at a time.
            8 if layout.size() > 0 => {
                let raw = self.codes.raw()?;
                let offset = raw.offset() + layout.offset;
                Array::from_raw(raw.view(&layout.shape, &layout.strides, offset)?)?.cast()
            }
            _ => self.codes_at(&places),
        };
        Ok(self.decoded(&codes) * self.scales_at(&places)?)
    }

    /// The elements at some places. A block takes the greatest scale that its elements had, so they stay as they are if they all had one.
    pub(super) fn picked(&self, places: &Array<u32>) -> Result<Self> {
        let size = places.len()?;
        let (scheme, codes) = (scheme::fitted(&self.scheme, size), self.codes_at(places));
        if block(&self.scheme).is_none() {
            return Self::packed(scheme, &codes, &self.scales);
        }
        let (had, shape) = (self.scales_at(places)?, blocks(&scheme, size));
        let x = (self.decoded(&codes) * &had).reshape(shape)?;
        let scales = greatest_sizes(&had.reshape(shape)?)?;
        Self::quantised(scheme, &x, &scales.cast_to(self.scales.element()?))
    }

    /// With their sign bits extended.
    pub(super) fn codes_at(&self, places: &Array<u32>) -> Array<i32> {
        let bits = self.bits();
        if bits == 8 {
            return self.codes.look_up(places).cast();
        }
        let in_word = 32 / bits;
        let words = self.codes.look_up(&(places >> in_word.ilog2()));
        let above = (!places & (in_word - 1)) * bits;
        (words.cast::<u32>() << above).cast::<i32>() >> (32 - bits) as i32
    }

    fn scales_at(&self, places: &Array<u32>) -> Result<Array<f32>> {
        let scales = match block(&self.scheme).map(|block| block as u32) {
            None => self.scales.reshape([])?,
            Some(block) if block.is_power_of_two() => {
                self.scales.look_up(&(places >> block.ilog2()))
            }
            Some(block) => self.scales.look_up(&(places / block)),
        };
        Ok(scales.cast())
    }

    fn decoded(&self, codes: &Array<i32>) -> Array<f32> {
        match &self.numbers {
            Some(numbers) => numbers.look_up(&(codes.cast::<u32>() & ((1 << self.bits()) - 1))),
            None => codes.cast(),
        }
    }

    fn bits(&self) -> u32 {
        self.scheme.size_bits_value() as u32
    }
}

/// The greatest absolute value in each row of a matrix, as a column.
pub(super) fn greatest_sizes(x: &Array<f32>) -> Result<Array<f32>> {
    match *x.shape()? {
        [rows, 0] => Array::zeros(x.device()?, [rows, 1]),
        _ => x.abs().max(Keep(1)),
    }
}
