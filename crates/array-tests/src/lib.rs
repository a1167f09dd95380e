//! Runs the examples in the manual's pages on arrays. The other tests are in `tests/array`.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/arrays.md")]
mod arrays {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/algorithms.md")]
mod algorithms {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/linear-algebra.md")]
mod linear_algebra {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/layers.md")]
mod layers {}
