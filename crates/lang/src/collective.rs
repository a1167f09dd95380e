//! What the items of a subgroup or of a group work out together.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul};

use lanework_client::{Data, Element};
use lanework_ir::{Combiner, Op, Scalar, eval};

use crate::Item;

/// # Subgroups
///
/// A *subgroup* is a run of neighbouring items along a group's last axis, which exchange values without memory or a
/// barrier. Its items are its *lanes*. An operation works on the lanes that reach it together: those that took the same
/// branches, and are on the same trip of each loop. In plain Rust an item is alone in its subgroup and its group.
///
/// ```
/// # mod lanework { pub use lanework_lang::*; }
/// use lanework::prelude::*;
///
/// /// Gathers the positive numbers, with one atomic addition for each subgroup.
/// #[kernel(group = 64)]
/// fn positives(at: Item, out: &mut [f32], count: &[Atomic<u32>], x: &[f32]) {
///     if x[at] > 0.0 {
///         let (before, all) = (at.subgroup_exclusive_sum(1), at.subgroup_sum(1));
///         let start = if before == 0 { count[0].fetch_add(all) } else { 0 };
///         out[(at.subgroup_first(start) + before) as usize] = x[at];
///     }
/// }
/// ```
impl<const D: usize> Item<D> {
    /// The number of lanes in a subgroup: a power of two that divides the group's last axis.
    /// [`DeviceInfo::subgroup_size`](lanework_client::DeviceInfo::subgroup_size) gives it on the host.
    pub fn subgroup_size(self) -> usize {
        1
    }

    /// The item's place in its subgroup.
    pub fn subgroup_lane(self) -> usize {
        0
    }

    /// The subgroup's place in its group, row by row.
    pub fn subgroup_index(self) -> usize {
        0
    }

    /// The number of subgroups in a group.
    pub fn subgroup_count(self) -> usize {
        1
    }

    /// The `x` of a lane, or the item's own if that lane does not exist or is not here.
    pub fn subgroup_shuffle<T: Data>(self, x: T, lane: usize) -> T {
        alone(x, lane)
    }

    /// [`Item::subgroup_shuffle`] from the lane `self.subgroup_lane() ^ mask`.
    pub fn subgroup_shuffle_xor<T: Data>(self, x: T, mask: usize) -> T {
        alone(x, mask)
    }

    /// [`Item::subgroup_shuffle`] from the lane that is `distance` below the item's.
    pub fn subgroup_shuffle_up<T: Data>(self, x: T, distance: usize) -> T {
        alone(x, distance)
    }

    /// [`Item::subgroup_shuffle`] from the lane that is `distance` above the item's.
    pub fn subgroup_shuffle_down<T: Data>(self, x: T, distance: usize) -> T {
        alone(x, distance)
    }

    /// One lane's `x` for all: what [`Item::subgroup_shuffle`] gives the lowest lane that is here.
    pub fn subgroup_broadcast<T: Data>(self, x: T, lane: usize) -> T {
        alone(x, lane)
    }

    /// The `x` of the lowest lane that is here.
    pub fn subgroup_first<T: Data>(self, x: T) -> T {
        x
    }

    /// A bit for each lane, which is set if the lane is here and its condition holds.
    pub fn subgroup_ballot(self, condition: bool) -> u32 {
        condition.into()
    }

    /// Whether a condition holds in every lane that is here.
    pub fn subgroup_all(self, condition: bool) -> bool {
        condition
    }

    /// Whether a condition holds in some lane that is here.
    pub fn subgroup_any(self, condition: bool) -> bool {
        condition
    }

    /// The `x` of one item of the group, whose items count row by row. It is a [barrier](Item::barrier) too, and all
    /// items must name the same one.
    ///
    /// # Panics
    ///
    /// If the group has no such item. In a kernel that is a fault.
    pub fn group_broadcast<T: Data>(self, x: T, item: usize) -> T {
        assert!(item == 0, "broadcast from item {item} of a group of 1");
        x
    }

    /// Whether a condition holds in every item of the group. It is a [barrier](Item::barrier) too.
    pub fn group_all(self, condition: bool) -> bool {
        condition
    }

    /// Whether a condition holds in some item of the group. It is a [barrier](Item::barrier) too.
    pub fn group_any(self, condition: bool) -> bool {
        condition
    }
}

/// Calls a macro with the methods that reduce and scan, by how they combine values.
macro_rules! with_folds {
    ($then:ident) => {
        $then! {
            Sum, [Add<Output = T>], "sum", "0":
                subgroup_sum subgroup_inclusive_sum subgroup_exclusive_sum
                group_sum group_inclusive_sum group_exclusive_sum;
            Product, [Mul<Output = T>], "product", "1":
                subgroup_product subgroup_inclusive_product subgroup_exclusive_product
                group_product group_inclusive_product group_exclusive_product;
            Min, [PartialOrd], "least", "the type's greatest value, or infinity":
                subgroup_min subgroup_inclusive_min subgroup_exclusive_min
                group_min group_inclusive_min group_exclusive_min;
            Max, [PartialOrd], "greatest", "the type's least value, or minus infinity":
                subgroup_max subgroup_inclusive_max subgroup_exclusive_max
                group_max group_inclusive_max group_exclusive_max;
            And, [BitAnd<Output = T>], "bitwise and", "all ones":
                subgroup_and subgroup_inclusive_and subgroup_exclusive_and
                group_and group_inclusive_and group_exclusive_and;
            Or, [BitOr<Output = T>], "bitwise or", "0":
                subgroup_or subgroup_inclusive_or subgroup_exclusive_or
                group_or group_inclusive_or group_exclusive_or;
            Xor, [BitXor<Output = T>], "bitwise exclusive or", "0":
                subgroup_xor subgroup_inclusive_xor subgroup_exclusive_xor
                group_xor group_inclusive_xor group_exclusive_xor;
        }
    };
}
pub(crate) use with_folds;

macro_rules! methods {
    ($($combiner:ident, $bound:tt, $what:literal, $start:literal: $a:ident $b:ident $c:ident $d:ident $e:ident $f:ident;)*) => {
        /// # Reductions and scans
        ///
        /// Integers wrap, and the least and the greatest skip a NaN. Every CPU runtime combines floats in one order, and a
        /// GPU in any. Those of a group are [barriers](Item::barrier) too.
        impl<const D: usize> Item<D> {
            $(
                methods!($combiner, $bound, $what, $start, "the subgroup's lanes that are here": $a $b $c);
                methods!($combiner, $bound, $what, $start, "the group's items": $d $e $f);
            )*
        }
    };
    ($combiner:ident, [$($bound:tt)*], $what:literal, $start:literal, $whose:literal:
        $reduce:ident $inclusive:ident $exclusive:ident) => {
        #[doc = concat!("The ", $what, " of `x` over ", $whose, ".")]
        pub fn $reduce<T: Element + $($bound)*>(self, x: T) -> T {
            x
        }

        #[doc = concat!("The ", $what, " of `x` over ", $whose, ", up to and with this one.")]
        pub fn $inclusive<T: Element + $($bound)*>(self, x: T) -> T {
            x
        }

        #[doc = concat!("The ", $what, " of `x` over ", $whose, ", before this one. The first gets ", $start, ".")]
        pub fn $exclusive<T: Element + $($bound)*>(self, x: T) -> T {
            alone(start(Combiner::$combiner), x)
        }
    };
}

with_folds!(methods);

/// What an item gets that has no others, whatever else it passes.
fn alone<T>(result: T, _: impl Sized) -> T {
    result
}

fn start<T: Element>(combiner: Combiner) -> T {
    let mut start = combiner.start(T::SCALAR);
    if T::SCALAR.is_half() {
        let single = combiner.start(Scalar::F32);
        start = eval(Op::Cast, &[single], T::SCALAR).expect("floats can be cast");
    }
    T::take(&mut || start.bits())
}
