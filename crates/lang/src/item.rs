//! An item's place in a launch.

use std::ops::{Index, IndexMut};

/// One execution of a kernel, in a launch over `D` axes. It is every kernel's first parameter.
///
/// Its methods give a `usize` for one axis, and a `[usize; D]` for two or three. Neighbouring items differ
/// along the last axis. `x[at]` is short for `x[at.index()]`.
///
/// ```
/// # mod lanework { pub use lanework_lang::*; }
/// use lanework::prelude::*;
///
/// #[kernel]
/// fn transpose(at: Item<2>, to: &mut View<f32, 2>, from: &View<f32, 2>) {
///     let [row, col] = at.index();
///     to[at] = from[[col, row]];
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item<const D: usize = 1> {
    pub(crate) index: [usize; D],
    extent: [usize; D],
}

impl<const D: usize> Item<D> {
    /// An item in a group of its own, for calling a `#[device]` function as plain Rust.
    pub fn alone(index: [usize; D], extent: [usize; D]) -> Self {
        Self { index, extent }
    }

    /// Waits until every item of the group is here. What they wrote before is then seen.
    ///
    /// A kernel is refused if only some items of a group might reach a barrier.
    pub fn barrier(self) {}
}

macro_rules! queries {
    ($($rank:literal => $axes:ty, $of:expr;)*) => {$(
        impl Item<$rank> {
            /// The item's index in the range.
            pub fn index(self) -> $axes {
                $of(self.index)
            }

            /// The item's index in its group.
            pub fn local(self) -> $axes {
                $of([0; $rank])
            }

            /// The group's index.
            pub fn group(self) -> $axes {
                $of(self.index)
            }

            /// The number of items in a group.
            pub fn group_size(self) -> $axes {
                $of([1; $rank])
            }

            /// The number of groups: the extent over the group size, rounded up.
            pub fn group_count(self) -> $axes {
                $of(self.extent)
            }

            /// The number of items in the range.
            pub fn extent(self) -> $axes {
                $of(self.extent)
            }
        }
    )*};
}

queries! {
    1 => usize, |[only]: [usize; 1]| only;
    2 => [usize; 2], std::convert::identity;
    3 => [usize; 3], std::convert::identity;
}

impl<T> Index<Item> for [T] {
    type Output = T;

    fn index(&self, at: Item) -> &T {
        &self[at.index()]
    }
}

impl<T> IndexMut<Item> for [T] {
    fn index_mut(&mut self, at: Item) -> &mut T {
        &mut self[at.index()]
    }
}
