//! Windows over the last two axes, and which elements each holds.

use lanework_client::{Error, Result};
use lanework_lang::prelude::*;

use crate::axes::count;

/// The widest padding that a window's loops go through, since a loop of a fixed length is faster.
const NARROW_PADDING: usize = 16;

/// The most steps of such a loop.
const FEW_STEPS: usize = 2 * NARROW_PADDING + 1;

/// The window of a pooling, along the last two axes. Each window is compiled by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    size: [usize; 2],
    stride: [usize; 2],
    padding: [usize; 2],
    dilation: [usize; 2],
    ceil: bool,
    count_padding: bool,
    allow_empty: bool,
}

impl Window {
    /// Windows of a size that lie side by side.
    pub fn new(size: [usize; 2]) -> Self {
        Self {
            size,
            stride: size,
            padding: [0; 2],
            dilation: [1; 2],
            ceil: false,
            count_padding: true,
            allow_empty: false,
        }
    }

    /// Sets how far a window is from the next.
    pub fn stride(self, stride: [usize; 2]) -> Self {
        Self { stride, ..self }
    }

    /// Sets how far windows reach beyond each edge, which is at most half their dilated size.
    pub fn padding(self, padding: [usize; 2]) -> Self {
        Self { padding, ..self }
    }

    /// Sets how far apart the elements of a window are.
    pub fn dilation(self, dilation: [usize; 2]) -> Self {
        Self { dilation, ..self }
    }

    /// Sets whether the number of windows is rounded up, so that the last may reach beyond the padding.
    pub fn ceil(self, ceil: bool) -> Self {
        Self { ceil, ..self }
    }

    /// Sets whether a mean counts the padding as zeros, as it does at first. What lies beyond the padding never counts.
    pub fn count_padding(self, count_padding: bool) -> Self {
        Self {
            count_padding,
            ..self
        }
    }

    /// Allows padding of any width, and with [`Window::ceil`] a last window that starts after the last element. The maximum of
    /// no elements is the least value of the type, and their mean is NaN unless padding counts.
    pub fn allow_empty(self) -> Self {
        Self {
            allow_empty: true,
            ..self
        }
    }

    /// The windows over the last two axes of a shape.
    pub(super) fn over(self, name: &str, shape: &[usize]) -> Result<Windows> {
        let spans = [0, 1].map(|i| Span {
            size: self.size[i],
            stride: self.stride[i],
            padding: self.padding[i],
            dilation: self.dilation[i],
            is_inside: self.padding[i] == 0 && !self.ceil,
        });
        let is_valid = |span: &Span| {
            let gaps = span.size.checked_sub(1);
            let reach = gaps.and_then(|gaps| gaps.checked_mul(span.dilation)?.checked_add(1));
            span.stride > 0
                && span.dilation > 0
                && reach.is_some_and(|reach| self.allow_empty || span.padding <= reach / 2)
        };
        if !spans.iter().all(is_valid) {
            return Err(Error::operation(
                format!("`{name}`"),
                format!("there is no {self:?}"),
                "give it a size, a stride and a dilation of at least 1, and padding of at most half its size",
            ));
        }
        let rule = "the window must fit in the last two axes, with their padding";
        let mistake = || Error::shapes(name, shape, &self.size, rule);
        let (planes, &lengths) = shape.split_last_chunk::<2>().ok_or_else(mistake)?;
        let [rows, columns] = [0, 1].map(|i| self.count(spans[i], lengths[i]));
        let counts = rows.zip(columns).ok_or_else(mistake)?.into();
        let windows = Windows {
            planes: planes.into(),
            spans,
            lengths,
            counts,
            count_padding: self.count_padding,
        };
        count(shape)?;
        count(&windows.result_shape())?;
        Ok(windows)
    }

    /// The number of windows along an axis.
    fn count(self, span: Span, length: usize) -> Option<usize> {
        let padded = length.checked_add(span.padding.checked_mul(2)?)?;
        let spare = if self.ceil { span.stride - 1 } else { 0 };
        let last = padded.checked_add(spare)?.checked_sub(span.reach())? / span.stride;
        let is_dropped =
            !self.allow_empty && self.ceil && last * span.stride >= length + span.padding;
        (length > 0 || self.allow_empty).then_some(last + usize::from(!is_dropped))
    }
}

/// The windows over an array.
pub(super) struct Windows {
    /// The axes before the last two.
    pub(super) planes: Vec<usize>,
    pub(super) spans: [Span; 2],
    /// Those of the last two axes, and the number of windows along each.
    pub(super) lengths: [usize; 2],
    pub(super) counts: [usize; 2],
    count_padding: bool,
}

impl Windows {
    pub(super) fn result_shape(&self) -> Vec<usize> {
        [&self.planes[..], &self.counts].concat()
    }

    /// For each window along an axis, the number of elements that its mean counts.
    pub(super) fn divisors(&self, axis: usize) -> impl Iterator<Item = usize> + Clone + use<> {
        let (span, length) = (self.spans[axis], self.lengths[axis]);
        let (low, high) = match self.count_padding {
            true => (0, length + 2 * span.padding),
            false => (span.padding, length + span.padding),
        };
        (0..self.counts[axis]).map(move |window| {
            let start = window * span.stride;
            span.steps_before(start, high) - span.steps_before(start, low)
        })
    }

    /// The last two axes in the order for a kernel. Planes of one column are taken as rows, which lie in memory alike.
    pub(super) fn order(&self) -> [usize; 2] {
        match (self.lengths[1], self.counts[1]) {
            (1, 1) => [1, 0],
            _ => [0, 1],
        }
    }
}

/// A window along one axis. Its *places* count the padding, and indices do not.
#[derive(Clone, Copy, Data)]
pub(super) struct Span {
    pub(super) size: usize,
    pub(super) stride: usize,
    pub(super) padding: usize,
    pub(super) dilation: usize,
    /// Whether no window reaches beyond the elements.
    is_inside: bool,
}

#[device]
impl Span {
    /// The number of places from its first to its last.
    pub(super) fn reach(self) -> usize {
        (self.size - 1) * self.dilation + 1
    }

    /// How many of the places of the window at `start` come before `end`.
    fn steps_before(self, start: usize, end: usize) -> usize {
        // A GPU cannot tell that `saturating_sub` gives a small number that is never negative.
        let distance = end.saturating_sub(start).min(end);
        self.size.min(distance.div_ceil(self.dilation))
    }

    /// Visits the index of each element that a window holds.
    pub(super) fn each_element(self, window: usize, length: usize, mut visit: impl FnMut(usize)) {
        let (start, end) = (window * self.stride, length + self.padding);
        let (first, last) = if self.padding > NARROW_PADDING {
            (
                self.steps_before(start, self.padding),
                self.steps_before(start, end),
            )
        } else if self.size > FEW_STEPS {
            (0, self.size.min(end))
        } else {
            (0, self.size)
        };
        for step in first..last {
            let place = start + step * self.dilation;
            if self.is_inside | ((place >= self.padding) & (place < end)) {
                visit(place - self.padding);
            }
        }
    }

    /// Visits each of `count` windows that holds the place `strides * stride + rest`, where `rest` is less than the stride.
    pub(super) fn each_window(
        self,
        strides: usize,
        rest: usize,
        count: usize,
        mut visit: impl FnMut(usize),
    ) {
        let most = self.reach().div_ceil(self.stride);
        let (first, last) = if most > FEW_STEPS {
            ((strides + 1).saturating_sub(count), most.min(strides + 1))
        } else {
            (0, most)
        };
        for back in first..last {
            let offset = rest + back * self.stride;
            let is_held = (offset < self.reach()) & offset.is_multiple_of(self.dilation);
            if is_held & (strides >= back) & (strides < count + back) {
                visit(strides - back);
            }
        }
    }
}
