//! Short lists of handles. They wrap `SmallVec`, so that its version is no part of the API.

use std::ops::{Deref, DerefMut};
use std::{fmt, slice};

use smallvec::SmallVec;

use crate::Value;

/// A short list of values.
pub type Values = List<Value>;

/// A list that allocates only when it is long. It has the methods of a slice.
///
/// ```
/// # mod lanework { pub use lanework_ir as ir; }
/// use lanework::ir::List;
///
/// let mut list = List::from([1, 2]);
/// list.push(3);
/// assert_eq!(list[..], [1, 2, 3]);
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct List<T: Copy>(SmallVec<[T; 4]>);

/// The elements of a [`List`], by value.
#[derive(Clone, Debug)]
pub struct ListIter<T: Copy>(smallvec::IntoIter<[T; 4]>);

impl<T: Copy> List<T> {
    /// An empty one.
    pub fn new() -> Self {
        Self(SmallVec::new())
    }

    /// A copy of a slice.
    pub fn from_slice(elements: &[T]) -> Self {
        Self(SmallVec::from_slice(elements))
    }

    /// Adds an element at the end.
    pub fn push(&mut self, element: T) {
        self.0.push(element);
    }

    /// Takes the last element away.
    pub fn pop(&mut self) -> Option<T> {
        self.0.pop()
    }

    /// Adds an element before the one at an index, or at the end. It panics if the list is shorter.
    pub fn insert(&mut self, index: usize, element: T) {
        self.0.insert(index, element);
    }

    /// Keeps at most so many elements.
    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    /// Adds the elements of a slice at the end.
    pub fn extend_from_slice(&mut self, elements: &[T]) {
        self.0.extend_from_slice(elements);
    }
}

impl<T: Copy> Default for List<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Copy> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Copy> DerefMut for List<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T: Copy> From<&[T]> for List<T> {
    fn from(elements: &[T]) -> Self {
        Self::from_slice(elements)
    }
}

impl<T: Copy, const N: usize> From<[T; N]> for List<T> {
    fn from(elements: [T; N]) -> Self {
        Self::from_slice(&elements)
    }
}

impl<T: Copy> From<Vec<T>> for List<T> {
    fn from(elements: Vec<T>) -> Self {
        Self(elements.into())
    }
}

impl<T: Copy> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self(elements.into_iter().collect())
    }
}

impl<T: Copy> Extend<T> for List<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, elements: I) {
        self.0.extend(elements);
    }
}

impl<T: Copy> IntoIterator for List<T> {
    type Item = T;
    type IntoIter = ListIter<T>;

    fn into_iter(self) -> ListIter<T> {
        ListIter(self.0.into_iter())
    }
}

impl<'a, T: Copy> IntoIterator for &'a List<T> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T: Copy> IntoIterator for &'a mut List<T> {
    type Item = &'a mut T;
    type IntoIter = slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<T: Copy + fmt::Debug> fmt::Debug for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: Copy> Iterator for ListIter<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<T: Copy> DoubleEndedIterator for ListIter<T> {
    fn next_back(&mut self) -> Option<T> {
        self.0.next_back()
    }
}

impl<T: Copy> ExactSizeIterator for ListIter<T> {}
