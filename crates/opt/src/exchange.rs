//! Subgroup operations as moves between lanes. The same code builds them on a CPU's vectors and on a GPU's scalars.

use lanework_ir::{
    BinaryOp, Builder, Combiner, CompareOp, Const, Fold, Query, Route, Scalar, Value,
};

use crate::emit::Emit;

/// The lanes of a subgroup, all of which run the code that is built.
#[derive(Clone, Copy)]
pub(crate) struct Subgroup {
    pub(crate) size: u32,
    /// The number of each lane, as `u32`.
    pub(crate) lane: Value,
}

impl Subgroup {
    /// The lane that each takes from: itself, where the route leads to none. `n` is a `u32` of at most the size.
    pub(crate) fn source(self, b: &mut Builder, route: Route, n: Value) -> Value {
        let source = match route {
            Route::Xor => b.binary(BinaryOp::Xor, self.lane, n),
            Route::Up => b.binary(BinaryOp::Sub, self.lane, n),
            Route::Down => b.add(self.lane, n),
            _ => n,
        };
        let exists = b.versus(CompareOp::Lt, source, self.size.into());
        b.select(exists, source, self.lane)
    }

    /// A shuffle's `u64` as [`Subgroup::source`] takes it.
    pub(crate) fn clamp(self, b: &mut Builder, n: Value) -> Value {
        let n = b.by(BinaryOp::Min, n, self.size.into());
        b.cast(n, Scalar::U32)
    }

    /// Combines the lanes of `x` in the order of [`SubgroupOp::eval`](lanework_ir::SubgroupOp::eval). `moved` gives each
    /// lane the value of the one that a route and a number lead to.
    pub(crate) fn fold(
        self,
        b: &mut Builder,
        (fold, combiner): (Fold, Combiner),
        mut x: Value,
        mut moved: impl FnMut(&mut Builder, Value, Route, u32) -> Value,
    ) -> Value {
        let distances = (0..self.size.ilog2()).map(|step| 1 << step);
        if fold == Fold::Reduce {
            return distances.rev().fold(x, |x, half| {
                let other = moved(b, x, Route::Xor, half);
                b.binary(combiner.binary(), x, other)
            });
        }
        for distance in distances {
            let earlier = moved(b, x, Route::Up, distance);
            let combined = b.binary(combiner.binary(), earlier, x);
            x = self.starting_at(b, distance, combined, x);
        }
        if fold == Fold::Inclusive {
            return x;
        }
        let start = like(b, x, |scalar| combiner.start(scalar));
        let earlier = moved(b, x, Route::Up, 1);
        let combined = b.binary(combiner.binary(), start, earlier);
        self.starting_at(b, 1, combined, start)
    }

    /// `later` in the lanes from `first` on, and `earlier` in the others.
    fn starting_at(self, b: &mut Builder, first: u32, later: Value, earlier: Value) -> Value {
        let is_earlier = b.versus(CompareOp::Lt, self.lane, first.into());
        b.select(is_earlier, earlier, later)
    }
}

/// `x` in the lanes that are `active`, and in the others what changes no result.
pub(crate) fn or_neutral(
    b: &mut Builder,
    combiner: Combiner,
    x: Value,
    active: Option<Value>,
) -> Value {
    active.map_or(x, |active| {
        let neutral = like(b, x, |scalar| combiner.neutral(scalar));
        b.select(active, x, neutral)
    })
}

/// A constant of the type of `x`.
pub(crate) fn like(b: &mut Builder, x: Value, constant: impl FnOnce(Scalar) -> Const) -> Value {
    let ty = b.ty(x);
    b.bits(ty, constant(ty.scalar()).bits())
}

/// The number in its group of the run of `size` items that an item is in, where `size` divides the last axis.
pub(crate) fn run_in_group(b: &mut Builder, group: &[u32], size: u32) -> Value {
    let zero = b.constant(0u64);
    group.iter().zip(0..).fold(zero, |before, (&length, axis)| {
        let is_last = usize::from(axis) + 1 == group.len();
        let shift = if is_last { size.ilog2() } else { 0 };
        let rows = b.by(BinaryOp::Mul, before, (length >> shift).into());
        let local = b.query(Query::Local, axis);
        let local = b.by(BinaryOp::Shr, local, shift.into());
        b.add(rows, local)
    })
}

/// An item's lane, as a `u64`.
pub(crate) fn lane_in_subgroup(b: &mut Builder, size: u32) -> Value {
    let local = b.query(Query::Local, b.kernel().rank() as u8 - 1);
    b.by(BinaryOp::And, local, (size - 1).into())
}
