//! A buffer with several axes, as a kernel sees it.

mod part;

use std::ops::{Index, IndexMut};

pub use self::part::{ViewIter, ViewMut, ViewRef};
use crate::Item;

/// A buffer of `D` axes with any strides, as a kernel sees it. Index it with a `[usize; D]` or an [`Item`];
/// each axis is checked.
///
/// ```
/// # mod lanework { pub use lanework_lang::*; }
/// use lanework::prelude::*;
///
/// #[device]
/// fn last(image: &View<u8, 2>) -> u8 {
///     let [rows, cols] = image.shape();
///     image[[rows - 1, cols - 1]]
/// }
///
/// assert_eq!(last(&View::from_fn([2, 3], |[row, col]| (10 * row + col) as u8)), 12);
/// ```
#[derive(Debug)]
pub struct View<T, const D: usize> {
    elements: Vec<T>,
    shape: [usize; D],
}

impl<T, const D: usize> View<T, D> {
    /// A view on the host, for calling a `#[device]` function as plain Rust.
    pub fn from_fn(shape: [usize; D], mut element: impl FnMut([usize; D]) -> T) -> Self {
        let count = shape
            .iter()
            .fold(1, |count: usize, &length| count.saturating_mul(length));
        let elements = (0..count).map(|mut offset| {
            let mut index = [0; D];
            for (index, length) in index.iter_mut().zip(shape).rev() {
                (offset, *index) = (offset / length, offset % length);
            }
            element(index)
        });
        Self {
            elements: elements.collect(),
            shape,
        }
    }

    /// The length of each axis.
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    /// An element, whose index a kernel does not check.
    ///
    /// # Safety
    ///
    /// The index is within the shape.
    pub unsafe fn get_unchecked(&self, index: [usize; D]) -> &T {
        &self[index]
    }

    /// [`View::get_unchecked`], to change the element.
    ///
    /// # Safety
    ///
    /// The index is within the shape.
    pub unsafe fn get_unchecked_mut(&mut self, index: [usize; D]) -> &mut T {
        &mut self[index]
    }

    #[track_caller]
    fn offset(&self, index: [usize; D]) -> usize {
        let shape = self.shape;
        let axes = || index.into_iter().zip(shape);
        assert!(
            axes().all(|(index, length)| index < length),
            "index {index:?} is out of bounds for shape {shape:?}"
        );
        axes().fold(0, |offset, (index, length)| offset * length + index)
    }
}

impl<T, const D: usize> Index<[usize; D]> for View<T, D> {
    type Output = T;

    fn index(&self, index: [usize; D]) -> &T {
        &self.elements[self.offset(index)]
    }
}

impl<T, const D: usize> IndexMut<[usize; D]> for View<T, D> {
    fn index_mut(&mut self, index: [usize; D]) -> &mut T {
        let offset = self.offset(index);
        &mut self.elements[offset]
    }
}

impl<T, const D: usize> Index<Item<D>> for View<T, D> {
    type Output = T;

    fn index(&self, at: Item<D>) -> &T {
        &self[at.index]
    }
}

impl<T, const D: usize> IndexMut<Item<D>> for View<T, D> {
    fn index_mut(&mut self, at: Item<D>) -> &mut T {
        &mut self[at.index]
    }
}
