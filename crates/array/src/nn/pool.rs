//! Pooling over the last two axes, and its gradients.

mod kernels;

use lanework_client::{Buffer, Device, Element, Error, Result};
use lanework_lang::prelude::*;

use self::kernels::{cell, find_greatest, pool, spread_evenly, spread_to_greatest};
use super::window::{Span, Window, Windows};
use crate::kind::{unfit, widened};
use crate::lazy::Fused;
use crate::lines::{check_countable, is_cpu, typed};
use crate::monoid::{BuiltIn, Combiner};
use crate::{Array, Dynamic, FloatKind, Kind};

impl<T: Kind> Array<T> {
    /// The greatest element in each window over the last two axes, or NaN if it holds one.
    ///
    /// ```
    /// # mod lanework { pub use lanework_array as array; }
    /// use lanework::array::{Array, Window};
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let image = Array::<f32>::arange(&device, [2, 4])?;
    /// assert_eq!(image.max_pool2d(Window::new([2, 2]))?.to_vec()?, [5.0, 7.0]);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn max_pool2d(&self, window: Window) -> Result<Self> {
        let windows = window.over("max_pool2d", self.shape()?)?;
        let greatest = windows.pooled(self.dynamic(), Combiner::Max)?;
        Ok(greatest.cast_to(self.element()?).retyped())
    }

    /// [`Array::max_pool2d`], and the index `row * width + column` of each result in its plane. That is the window's first NaN, or
    /// else its first greatest element, and 0 if it is empty.
    pub fn max_pool2d_with_indices(&self, window: Window) -> Result<(Self, Array<u32>)> {
        let (greatest, indices) = greatest_and_indices(self.dynamic(), window)?;
        Ok((greatest.retyped(), indices.retyped()))
    }
}

impl<T: FloatKind> Array<T> {
    /// The mean of each window over the last two axes. Padding counts as zeros, unless the window says otherwise.
    pub fn mean_pool2d(&self, window: Window) -> Result<Self> {
        self.dynamic().float_type("mean_pool2d")?;
        let windows = window.over("mean_pool2d", self.shape()?)?;
        let sums = windows.pooled(self.dynamic(), Combiner::Sum)?;
        Ok(windows.divided(&sums)?.cast_to(self.element()?).retyped())
    }

    /// From the gradient of the result of [`Array::max_pool2d_with_indices`], that of its input, whose last two axes have this `size`.
    /// The indices may have any integer type. One that lies outside its window is passed over.
    pub fn max_pool2d_gradient<I: Kind>(
        &self,
        indices: &Array<I>,
        size: [usize; 2],
        window: Window,
    ) -> Result<Self> {
        max_gradient(self.dynamic(), indices.dynamic(), size, window).map(Array::retyped)
    }

    /// From the gradient of the result of [`Array::mean_pool2d`], that of its input, whose last two axes have this `size`.
    pub fn mean_pool2d_gradient(&self, size: [usize; 2], window: Window) -> Result<Self> {
        mean_gradient(self.dynamic(), size, window).map(Array::retyped)
    }
}

fn greatest_and_indices(
    array: &Array<Dynamic>,
    window: Window,
) -> Result<(Array<Dynamic>, Array<Dynamic>)> {
    const NAME: &str = "max_pool2d_with_indices";
    let (windows, element) = (window.over(NAME, array.shape()?)?, array.element()?);
    check_countable(NAME, windows.lengths[0] * windows.lengths[1])?;
    let (range, shape) = (windows.dims(windows.counts), windows.result_shape());
    let mut indices = array.device()?.unwritten(range)?;
    let greatest = for_wide!(widened(element), T => {
        let (x, mut greatest) = (windows.fused::<T>(array)?, array.device()?.unwritten(range)?);
        x.bind(find_greatest(&mut greatest, &mut indices, &x, windows.ordered_spans()))?
            .group(group(array.device()?, range))
            .launch(&range)?;
        shaped(greatest, &shape)?
    });
    Ok((greatest.cast_to(element), shaped(indices, &shape)?))
}

fn max_gradient(
    gradient: &Array<Dynamic>,
    indices: &Array<Dynamic>,
    size: [usize; 2],
    window: Window,
) -> Result<Array<Dynamic>> {
    const NAME: &str = "max_pool2d_gradient";
    let (wide, windows) = (
        gradient.float_type(NAME)?,
        Windows::behind(NAME, gradient, size, window)?,
    );
    gradient.node()?.check_device(NAME, indices.node()?)?;
    check_countable(NAME, size[0] * size[1])?;
    if !indices.element()?.is_int() {
        return Err(unfit(NAME, indices.element()?));
    }
    if indices.shape()? != gradient.shape()? {
        let rule = "there must be an index for each element of the gradient";
        return Err(Error::shapes(
            NAME,
            gradient.shape()?,
            indices.shape()?,
            rule,
        ));
    }
    let (x, range) = (windows.fused::<u32>(indices)?, windows.cells());
    let planes = gradient.cast_to(wide).reshape(x.shape())?;
    let result = for_wide_float!(wide, F => {
        let mut result = gradient.device()?.unwritten(windows.dims(size))?;
        let planes = typed::<F, 3>(planes.raw()?)?;
        x.bind(spread_to_greatest(&mut result, &planes, &x, windows.ordered_spans()))?
            .group(group(gradient.device()?, range))
            .launch(&range)?;
        shaped(result, &[&windows.planes[..], &size].concat())?
    });
    Ok(result.cast_to(gradient.element()?))
}

fn mean_gradient(
    gradient: &Array<Dynamic>,
    size: [usize; 2],
    window: Window,
) -> Result<Array<Dynamic>> {
    const NAME: &str = "mean_pool2d_gradient";
    let (wide, windows) = (
        gradient.float_type(NAME)?,
        Windows::behind(NAME, gradient, size, window)?,
    );
    let (shares, range) = (windows.divided(&gradient.cast_to(wide))?, windows.cells());
    let result = for_wide_float!(wide, F => {
        let x = windows.fused::<F>(&shares)?;
        let mut result = gradient.device()?.unwritten(windows.dims(size))?;
        x.bind(spread_evenly(&mut result, &x, windows.ordered_spans()))?
            .group(group(gradient.device()?, range))
            .launch(&range)?;
        shaped(result, &[&windows.planes[..], &size].concat())?
    });
    Ok(result.cast_to(gradient.element()?))
}

impl Windows {
    /// Those over planes of a size, whose results must have the shape of a gradient.
    fn behind(
        name: &str,
        gradient: &Array<Dynamic>,
        size: [usize; 2],
        window: Window,
    ) -> Result<Self> {
        let shape = gradient.shape()?;
        let windows = window.over(
            name,
            &[&shape[..shape.len().saturating_sub(2)], &size].concat(),
        )?;
        if windows.result_shape() != shape {
            let rule = "the gradient must have the shape of the pooling's result";
            return Err(Error::shapes(name, shape, &windows.result_shape(), rule));
        }
        Ok(windows)
    }

    fn pooled(&self, array: &Array<Dynamic>, combiner: Combiner) -> Result<Array<Dynamic>> {
        let range = self.dims(self.counts);
        for_wide!(widened(array.element()?), T => {
            let (x, mut result) = (self.fused::<T>(array)?, array.device()?.unwritten(range)?);
            x.bind(pool(&mut result, &x, self.ordered_spans(), BuiltIn::new(combiner)))?
                .group(group(array.device()?, range))
                .launch(&range)?;
            shaped(result, &self.result_shape())
        })
    }

    /// A number for each window, divided by the number of elements that the window counts.
    fn divided(&self, sums: &Array<Dynamic>) -> Result<Array<Dynamic>> {
        let along = |axis: usize, shape: &[usize]| {
            let divisors = self.divisors(axis);
            match (divisors.clone().min(), divisors.clone().max()) {
                (Some(least), Some(most)) if least == most => Ok(sums.number(most as f64)),
                _ => super::table(sums, shape, divisors.map(|divisor| divisor as f64)),
            }
        };
        let [rows, columns] = self.counts;
        Ok(sums / (along(0, &[rows, 1])? * along(1, &[columns])?))
    }

    /// The shape in which a kernel sees planes of a size.
    fn dims(&self, size: [usize; 2]) -> [usize; 3] {
        let [rows, columns] = self.order().map(|axis| size[axis]);
        [self.planes.iter().product(), rows, columns]
    }

    fn ordered_spans(&self) -> [Span; 2] {
        self.order().map(|axis| self.spans[axis])
    }

    /// The range of a gradient's kernel.
    fn cells(&self) -> [usize; 3] {
        let [planes, height, width] = self.dims(self.lengths);
        [
            planes,
            height,
            width.div_ceil(cell(self.ordered_spans()[1])),
        ]
    }

    fn fused<T: Element>(&self, array: &Array<Dynamic>) -> Result<Fused<T, 3>> {
        let planes = Vec::from_iter(0..self.planes.len());
        let [rows, columns] = self.order().map(|axis| [planes.len() + axis]);
        Fused::new(array, [&planes, &rows, &columns])
    }
}

/// Each group shape is compiled by itself, so there are few.
fn group(device: &Device, range: [usize; 3]) -> &'static [u32] {
    match range {
        [_, 1, _] => &[4, 1, 64],
        // A CPU tests the bounds once for a row of groups, and a small plane is too little work for that.
        _ if is_cpu(device) => &[4, 16, 16],
        _ => &[1, 16, 16],
    }
}

fn shaped<T: Element>(buffer: Buffer<T, 3>, shape: &[usize]) -> Result<Array<Dynamic>> {
    buffer.into_raw().reshape(shape).map(Array::of)
}
