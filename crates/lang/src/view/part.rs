//! Parts of a view, and views with their axes rearranged.

use std::ops::{Bound, Index, IndexMut, RangeBounds};

use crate::{Item, View};

/// Some of the elements of a [`View`], to be read: a row, a rectangle, a transpose. Making one copies nothing.
///
/// Its indices are checked against its own shape. In a kernel, the numbers of axes that its methods take are constants.
///
/// ```
/// # mod lanework { pub use lanework_lang::*; }
/// use lanework::ViewRef;
/// use lanework::prelude::*;
///
/// #[device]
/// fn dot(a: ViewRef<f32, 1>, b: ViewRef<f32, 1>) -> f32 {
///     a.iter().zip(b.iter()).map(|(a, b)| a * b).sum()
/// }
///
/// #[kernel]
/// fn multiply(at: Item<2>, c: &mut View<f32, 2>, a: &View<f32, 2>, b: &View<f32, 2>) {
///     let [row, col] = at.index();
///     c[at] = dot(a.row(row), b.view().column(col));
/// }
///
/// let a = View::from_fn([2, 2], |[row, col]| (2 * row + col) as f32);
/// assert_eq!(dot(a.row(1), a.view().column(1)), 11.0);
/// ```
#[derive(Debug)]
pub struct ViewRef<'a, T, const D: usize> {
    elements: &'a [T],
    axes: Axes<D>,
}

/// Some of the elements of a [`View`], to be written. It has the methods of [`ViewRef`].
#[derive(Debug)]
pub struct ViewMut<'a, T, const D: usize> {
    elements: &'a mut [T],
    axes: Axes<D>,
}

/// Where the elements are. Steps wrap, so that they can go backwards.
#[derive(Clone, Copy, Debug)]
struct Axes<const D: usize> {
    first: usize,
    shape: [usize; D],
    steps: [usize; D],
}

impl<const D: usize> Axes<D> {
    fn row_major(shape: [usize; D]) -> Self {
        let step = |axis: usize| {
            shape[axis + 1..]
                .iter()
                .fold(1, |step: usize, &length| step.wrapping_mul(length))
        };
        Self {
            first: 0,
            shape,
            steps: std::array::from_fn(step),
        }
    }

    /// Keeps `length` indices along an axis, `step` apart from `start` on.
    fn along(mut self, axis: usize, start: usize, length: usize, step: usize) -> Self {
        self.first = self
            .first
            .wrapping_add(start.wrapping_mul(self.steps[axis]));
        self.shape[axis] = length;
        self.steps[axis] = self.steps[axis].wrapping_mul(step);
        self
    }

    #[track_caller]
    fn at(self, axis: usize, index: usize) -> Self {
        let length = self.shape[axis];
        assert!(
            index < length,
            "index {index} is out of bounds for axis {axis} of length {length}"
        );
        self.along(axis, index, 1, 1)
    }

    /// The axes with these numbers.
    fn only<const E: usize>(self, axes: [usize; E]) -> Axes<E> {
        Axes {
            first: self.first,
            shape: axes.map(|axis| self.shape[axis]),
            steps: axes.map(|axis| self.steps[axis]),
        }
    }

    #[track_caller]
    fn offset(mut self, index: [usize; D]) -> usize {
        for (axis, index) in index.into_iter().enumerate() {
            self = self.at(axis, index);
        }
        self.first
    }
}

impl<T, const D: usize> View<T, D> {
    /// All the elements, as a view that can be cut and rearranged.
    pub fn view(&self) -> ViewRef<'_, T, D> {
        ViewRef {
            axes: Axes::row_major(self.shape()),
            elements: &self.elements,
        }
    }

    /// [`View::view`], to be written.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, D> {
        ViewMut {
            axes: Axes::row_major(self.shape()),
            elements: &mut self.elements,
        }
    }
}

impl<T, const D: usize> ViewMut<'_, T, D> {
    /// The same elements, to be read.
    pub fn view(&self) -> ViewRef<'_, T, D> {
        ViewRef {
            elements: self.elements,
            axes: self.axes,
        }
    }

    /// The same elements, without giving up this view.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, D> {
        ViewMut {
            elements: self.elements,
            axes: self.axes,
        }
    }
}

macro_rules! views {
    ($($view:ident)*) => {$(
        impl<'a, T, const D: usize> $view<'a, T, D> {
            /// The length of each axis.
            pub fn shape(&self) -> [usize; D] {
                self.axes.shape
            }

            /// A range of the indices along an axis. It is a fault, or on the host a panic, unless the range fits.
            #[track_caller]
            pub fn slice(self, axis: usize, range: impl RangeBounds<usize>) -> Self {
                let ends: (Bound<usize>, _) = (range.start_bound().cloned(), range.end_bound().cloned());
                let length = vec![(); self.axes.shape[axis]][ends].len();
                let start = match ends.0 {
                    Bound::Included(start) => start,
                    Bound::Excluded(start) => start + 1,
                    Bound::Unbounded => 0,
                };
                self.with(|axes| axes.along(axis, start, length, 1))
            }

            /// Every `step`th index along an axis, from the first on. A step of 0 is a fault.
            #[track_caller]
            pub fn step_by(self, axis: usize, step: usize) -> Self {
                assert!(step != 0);
                self.with(|axes| axes.along(axis, 0, axes.shape[axis].div_ceil(step), step))
            }

            /// An axis in reverse order.
            pub fn reverse(self, axis: usize) -> Self {
                let length = self.axes.shape[axis];
                self.with(|axes| axes.along(axis, length.wrapping_sub(1), length, usize::MAX))
            }

            /// The view whose axis `n` is this one's axis `axes[n]`.
            #[track_caller]
            pub fn permute(self, axes: [usize; D]) -> Self {
                assert!((0..D).all(|axis| axes.contains(&axis)), "the order {axes:?} must name each axis once");
                self.with(|old| old.only(axes))
            }

            fn with<const E: usize>(self, change: impl FnOnce(Axes<D>) -> Axes<E>) -> $view<'a, T, E> {
                $view { elements: self.elements, axes: change(self.axes) }
            }
        }

        impl<'a, T> $view<'a, T, 2> {
            /// The elements with this index along the second axis.
            pub fn column(self, index: usize) -> $view<'a, T, 1> {
                self.with(|axes| axes.at(1, index).only([0]))
            }

            /// The view whose rows are this one's columns.
            pub fn transpose(self) -> Self {
                self.permute([1, 0])
            }
        }

        impl<T, const D: usize> Index<[usize; D]> for $view<'_, T, D> {
            type Output = T;

            fn index(&self, index: [usize; D]) -> &T {
                &self.elements[self.axes.offset(index)]
            }
        }

        impl<T, const D: usize> Index<Item<D>> for $view<'_, T, D> {
            type Output = T;

            fn index(&self, at: Item<D>) -> &T {
                &self[at.index]
            }
        }

        impl<T> Index<usize> for $view<'_, T, 1> {
            type Output = T;

            fn index(&self, index: usize) -> &T {
                &self[[index]]
            }
        }
    )*};
}

views!(ViewRef ViewMut);

macro_rules! rows {
    ($($rank:literal => $less:literal)*) => {$(
        impl<T> View<T, $rank> {
            /// The elements with this index along the first axis.
            pub fn row(&self, index: usize) -> ViewRef<'_, T, $less> {
                self.view().row(index)
            }

            /// The elements with this index along the first axis, to be written.
            pub fn row_mut(&mut self, index: usize) -> ViewMut<'_, T, $less> {
                self.view_mut().row(index)
            }
        }

        rows!(@of ViewRef $rank $less);
        rows!(@of ViewMut $rank $less);
    )*};
    (@of $view:ident $rank:literal $less:literal) => {
        impl<'a, T> $view<'a, T, $rank> {
            /// The elements with this index along the first axis.
            pub fn row(self, index: usize) -> $view<'a, T, $less> {
                self.with(|axes| axes.at(0, index).only(std::array::from_fn(|axis| axis + 1)))
            }
        }
    };
}

rows!(2 => 1 3 => 2 4 => 3 5 => 4 6 => 5 7 => 6 8 => 7);

impl<'a, T> ViewRef<'a, T, 1> {
    /// The elements in order.
    pub fn iter(self) -> ViewIter<'a, T> {
        ViewIter {
            indices: 0..self.axes.shape[0],
            view: self,
        }
    }
}

/// The elements of a [`ViewRef`] with one axis.
#[derive(Debug)]
pub struct ViewIter<'a, T> {
    view: ViewRef<'a, T, 1>,
    indices: std::ops::Range<usize>,
}

impl<'a, T> Iterator for ViewIter<'a, T> {
    type Item = &'a T;

    fn next(&mut self) -> Option<&'a T> {
        Some(&self.view.elements[self.view.axes.offset([self.indices.next()?])])
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indices.size_hint()
    }
}

impl<T> DoubleEndedIterator for ViewIter<'_, T> {
    fn next_back(&mut self) -> Option<Self::Item> {
        Some(&self.view.elements[self.view.axes.offset([self.indices.next_back()?])])
    }
}

impl<T> ExactSizeIterator for ViewIter<'_, T> {}

impl<T, const D: usize> Clone for ViewRef<'_, T, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const D: usize> Copy for ViewRef<'_, T, D> {}

impl<T, const D: usize> IndexMut<[usize; D]> for ViewMut<'_, T, D> {
    fn index_mut(&mut self, index: [usize; D]) -> &mut T {
        &mut self.elements[self.axes.offset(index)]
    }
}

impl<T, const D: usize> IndexMut<Item<D>> for ViewMut<'_, T, D> {
    fn index_mut(&mut self, at: Item<D>) -> &mut T {
        &mut self[at.index]
    }
}

impl<T> IndexMut<usize> for ViewMut<'_, T, 1> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self[[index]]
    }
}
