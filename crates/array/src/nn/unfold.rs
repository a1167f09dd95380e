//! The elements of each window, side by side.

use lanework_client::Result;

use super::window::Window;
use crate::axes::count;
use crate::{Array, Dynamic, Kind};

impl<T: Kind> Array<T> {
    /// The windows over the last two axes, as `[.., height, width, rows, columns]`: for each place in a window, its element in each
    /// of the rows and columns of windows. Padding is zeros, and without any nothing is copied.
    pub fn windows2d(&self, window: Window) -> Result<Self> {
        unfolded(self.dynamic(), window).map(Array::retyped)
    }
}

fn unfolded(array: &Array<Dynamic>, window: Window) -> Result<Array<Dynamic>> {
    let windows = window.over("windows2d", array.shape()?)?;
    let (planes, spans) = (&windows.planes[..], windows.spans);
    let shape = [planes, &spans.map(|span| span.size), &windows.counts].concat();
    if count(&shape)? == 0 {
        return Array::zeros_of(array.device()?, shape, array.element()?);
    }
    let inside = [0, 1].map(|i| spans[i].padding..spans[i].padding + windows.lengths[i]);
    let last = |i: usize| (windows.counts[i] - 1) * spans[i].stride;
    let size = [0, 1].map(|i| inside[i].end.max(last(i) + spans[i].reach()));
    let mut padded = array.clone();
    if size != windows.lengths {
        padded = Array::zeros_of(array.device()?, [planes, &size].concat(), array.element()?)?;
        let block = planes.iter().map(|&length| 0..length).chain(inside);
        padded.assign(&Vec::from_iter(block), array)?;
    }
    let raw = padded.raw()?;
    let (outer, inner) = raw.strides().split_at(planes.len());
    // A step that is never taken may be too long to count.
    let step = |i: usize, steps: usize| inner[i] * steps.min(size[i]) as isize;
    let within = [0, 1].map(|i| step(i, spans[i].dilation));
    let between = [0, 1].map(|i| step(i, spans[i].stride));
    raw.view(&shape, &[outer, &within, &between].concat(), raw.offset())
        .map(Array::of)
}
