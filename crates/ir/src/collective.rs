//! What the items of a subgroup or of a group work out together.

mod meaning;

use crate::op::named;
use crate::{BinaryOp, Const, Scalar};

/// The most lanes in a subgroup on any device, so that a ballot fits in a `u32`.
pub const MAX_SUBGROUP_SIZE: u32 = 32;

/// The most lanes in a subgroup on every CPU runtime, whatever the width of the machine's vectors.
pub const MAX_CPU_SUBGROUP_SIZE: u32 = 16;

/// The number of lanes in each subgroup of a group, on a device that has up to `most`: the greatest power of two that
/// divides the group's last axis, except that 2 becomes 1, since no vector has two lanes.
///
/// ```
/// # mod lanework { pub use lanework_ir as ir; }
/// use lanework::ir::subgroup_size;
///
/// assert_eq!(subgroup_size(&[256], 16), 16);
/// assert_eq!(subgroup_size(&[16, 24], 16), 8);
/// assert_eq!(subgroup_size(&[50], 16), 1);
/// ```
pub fn subgroup_size(group: &[u32], most: u32) -> u32 {
    let row = group.last().copied().unwrap_or(1);
    let most = most.clamp(1, MAX_SUBGROUP_SIZE);
    match 1 << row.trailing_zeros().min(most.ilog2()) {
        2 => 1,
        size => size,
    }
}

/// What the items of a subgroup work out together. Each variant lists its arguments in brackets.
///
/// The items of a group are numbered row by row. Item `n` is *lane* `n % size` of subgroup `n / size`, for the size
/// that [`subgroup_size`] gives.
///
/// The lanes that *take part* are those that get to the operation together: they have chosen the same arm of each
/// [`If`](crate::Op::If) around it, are on the same trip of each [`Loop`](crate::Op::Loop) around it, and have not
/// left a block around it. Lanes that part ways are together again where the `if`, the loop or the block ends. The
/// operation orders no memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SubgroupOp {
    /// `[x]`: combines the values of the lanes that take part.
    Fold(Fold, Combiner),
    /// `[x, n]`: the `x` of the lane that the `u64` `n` leads to, or the item's own if there is no such lane or it
    /// does not take part.
    Shuffle(Route),
    /// `[x]`: the `x` of the lowest lane that takes part.
    First,
    /// `[condition]`: a `u32` whose bit `n` is set if lane `n` takes part and its condition holds.
    Ballot,
}

/// What all the items of a group work out together. Each variant lists its arguments in brackets.
///
/// It is a [`Barrier`](crate::Op::Barrier) too: every item must reach it, and sees afterwards what the others wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GroupOp {
    /// `[x]`: combines the values of the items, which are numbered row by row.
    Fold(Fold, Combiner),
    /// `[x, n]`: the `x` of the item whose number is the `u64` `n`, or of the last if there is none. A kernel is
    /// refused if `n` might differ between items.
    Broadcast,
}

/// What the lanes of one of a GPU's own subgroups do, all together. Such a subgroup holds one or more of the kernel's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NativeOp {
    /// `[]`: the item's lane, as a `u32`.
    Lane,
    /// `[x, lane]`: the `x` of a lane that exists. All three are `u32`.
    Shuffle,
    /// `[condition, word]`: the conditions of the lanes from `32 × word` on, as the bits of a `u32`.
    Ballot,
    /// `[condition]`: whether it holds in some lane.
    Any,
    /// `[x]`: as [`SubgroupOp::Fold`], for numbers of 32 bits.
    Fold(Fold, Combiner),
}

named! {
    /// Whose values an item gets combined. Floats are combined in the order of [`SubgroupOp::eval`] and
    /// [`GroupOp::eval`] on a CPU, and in any order on a GPU.
    Fold {
        /// Those of all.
        Reduce = "reduce",
        /// Its own, and those of the items before it.
        Inclusive = "inclusive",
        /// [`Combiner::start`], and those of the items before it.
        Exclusive = "exclusive",
    }
}

named! {
    /// How values are combined.
    Combiner {
        /// [`BinaryOp::Add`]
        Sum = "sum",
        /// [`BinaryOp::Mul`]
        Product = "product",
        /// [`BinaryOp::Min`]
        Min = "min",
        /// [`BinaryOp::Max`]
        Max = "max",
        /// [`BinaryOp::And`], which on `bool` is a vote of all.
        And = "and",
        /// [`BinaryOp::Or`], which on `bool` is a vote of any.
        Or = "or",
        /// [`BinaryOp::Xor`]
        Xor = "xor",
    }
}

named! {
    /// Which lane a lane takes from, given a number `n`. Nothing wraps around.
    Route {
        /// `n`
        Index = "index",
        /// `lane ^ n`
        Xor = "xor",
        /// `lane - n`
        Up = "up",
        /// `lane + n`
        Down = "down",
    }
}

impl SubgroupOp {
    /// Every operation.
    pub fn all() -> impl Iterator<Item = Self> {
        let folds = folds().map(|(fold, combiner)| Self::Fold(fold, combiner));
        let shuffles = Route::ALL.iter().copied().map(Self::Shuffle);
        folds.chain(shuffles).chain([Self::First, Self::Ballot])
    }

    /// The name in the text form.
    pub fn name(self) -> String {
        match self {
            Self::Fold(fold, combiner) => format!("subgroup_{}_{}", fold.name(), combiner.name()),
            Self::Shuffle(route) => format!("subgroup_shuffle_{}", route.name()),
            Self::First => "subgroup_first".into(),
            Self::Ballot => "subgroup_ballot".into(),
        }
    }

    /// Whether its first argument may have a type. Floats of 16 bits go as `f32`, between casts.
    pub fn takes(self, scalar: Scalar) -> bool {
        match self {
            Self::Fold(_, combiner) => combiner.takes(scalar),
            Self::Shuffle(_) | Self::First => !scalar.is_half(),
            Self::Ballot => scalar == Scalar::Bool,
        }
    }
}

impl GroupOp {
    /// Every operation.
    pub fn all() -> impl Iterator<Item = Self> {
        let folds = folds().map(|(fold, combiner)| Self::Fold(fold, combiner));
        folds.chain([Self::Broadcast])
    }

    /// The name in the text form.
    pub fn name(self) -> String {
        match self {
            Self::Fold(fold, combiner) => format!("group_{}_{}", fold.name(), combiner.name()),
            Self::Broadcast => "group_broadcast".into(),
        }
    }

    /// Whether its first argument may have a type. Floats of 16 bits go as `f32`, between casts.
    pub fn takes(self, scalar: Scalar) -> bool {
        match self {
            Self::Fold(_, combiner) => combiner.takes(scalar),
            Self::Broadcast => !scalar.is_half(),
        }
    }
}

impl NativeOp {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let folds = folds().map(|(fold, combiner)| Self::Fold(fold, combiner));
        folds.chain([Self::Lane, Self::Shuffle, Self::Ballot, Self::Any])
    }

    pub(crate) fn name(self) -> String {
        match self {
            Self::Lane => "native_lane".into(),
            Self::Shuffle => "native_shuffle".into(),
            Self::Ballot => "native_ballot".into(),
            Self::Any => "native_any".into(),
            Self::Fold(fold, combiner) => format!("native_{}_{}", fold.name(), combiner.name()),
        }
    }
}

impl Combiner {
    /// The operation on two values.
    pub const fn binary(self) -> BinaryOp {
        match self {
            Self::Sum => BinaryOp::Add,
            Self::Product => BinaryOp::Mul,
            Self::Min => BinaryOp::Min,
            Self::Max => BinaryOp::Max,
            Self::And => BinaryOp::And,
            Self::Or => BinaryOp::Or,
            Self::Xor => BinaryOp::Xor,
        }
    }

    /// What an exclusive scan starts from: 0, 1, the type's greatest or least value (an infinity for floats), or all
    /// ones.
    pub fn start(self, scalar: Scalar) -> Const {
        let (least, greatest) = scalar.range();
        let (float, int) = match self {
            Self::Sum | Self::Or | Self::Xor => (0.0, 0),
            Self::Product => (1.0, 1),
            Self::Min => (f64::INFINITY, greatest),
            Self::Max => (f64::NEG_INFINITY, least),
            Self::And => (0.0, -1),
        };
        match scalar {
            Scalar::F32 => Const::from(float as f32),
            Scalar::F64 => Const::from(float),
            _ => Const::from_bits(scalar, int as u64),
        }
    }

    /// The value that changes no other, and so stands in for a lane that does not take part. It is
    /// [`Combiner::start`], but −0 for a sum of floats and a NaN for their least and greatest.
    pub fn neutral(self, scalar: Scalar) -> Const {
        match (self, scalar) {
            (Self::Sum, Scalar::F32) => Const::from(-0.0_f32),
            (Self::Sum, Scalar::F64) => Const::from(-0.0_f64),
            (Self::Min | Self::Max, Scalar::F32) => Const::from(f32::NAN),
            (Self::Min | Self::Max, Scalar::F64) => Const::from(f64::NAN),
            _ => self.start(scalar),
        }
    }

    fn takes(self, scalar: Scalar) -> bool {
        self.binary().takes(scalar) && !scalar.is_half()
    }
}

impl Route {
    /// The lane that `lane` takes from, among `size`: itself, if the route leads to none.
    pub fn source(self, lane: usize, n: u64, size: usize) -> usize {
        let source = match self {
            Self::Index => Some(n),
            Self::Xor => Some(lane as u64 ^ n),
            Self::Up => (lane as u64).checked_sub(n),
            Self::Down => (lane as u64).checked_add(n),
        };
        source
            .filter(|&source| source < size as u64)
            .map_or(lane, |source| source as usize)
    }
}

fn folds() -> impl Iterator<Item = (Fold, Combiner)> {
    let with_each = |&fold: &Fold| Combiner::ALL.iter().map(move |&combiner| (fold, combiner));
    Fold::ALL.iter().flat_map(with_each)
}
