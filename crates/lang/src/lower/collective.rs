//! The methods by which the items of a subgroup or of a group work together.

use lanework_ir::{
    BinaryOp, CauseData, Combiner, CompareOp, Fold, GroupOp, Op, Piece, Query, Route, Scalar,
    Style, SubgroupOp, Value,
};

use super::builtin::{Call, Class, Family};
use super::value::Val;
use super::{Flow, Lowering};
use crate::collective::with_folds;

macro_rules! names {
    ($($combiner:ident, $bound:tt, $what:literal, $start:literal: $($name:ident)*;)*) => {
        &[
            "subgroup_size", "subgroup_lane", "subgroup_index", "subgroup_count", "subgroup_shuffle",
            "subgroup_shuffle_xor", "subgroup_shuffle_up", "subgroup_shuffle_down", "subgroup_broadcast",
            "subgroup_first", "subgroup_ballot", "subgroup_all", "subgroup_any", "group_broadcast", "group_all",
            "group_any", $($(stringify!($name),)*)*
        ]
    };
}

pub(super) const FAMILY: Family = Family {
    names: with_folds!(names),
    changing: &[],
    lower: |this, call| match this.peek(&call.receiver) {
        Class::Item => this.collective(call).map(Some),
        _ => Ok(None),
    },
};

impl Lowering<'_> {
    fn collective(&mut self, call: &Call) -> Flow<Val> {
        let mut arguments = self.arguments(call)?.into_iter();
        let Some(x) = arguments.next() else {
            return Ok(Val::Scalar(self.subgroup_query(call.name)));
        };
        let n = arguments.next().map(|n| self.scalar(n)).transpose()?;
        let shuffle = |route| Op::Subgroup(SubgroupOp::Shuffle(route));
        let first = Op::Subgroup(SubgroupOp::First);
        let op = match (call.name, n) {
            ("subgroup_shuffle", _) => shuffle(Route::Index),
            ("subgroup_shuffle_xor", _) => shuffle(Route::Xor),
            ("subgroup_shuffle_up", _) => shuffle(Route::Up),
            ("subgroup_shuffle_down", _) => shuffle(Route::Down),
            ("subgroup_first", _) => first,
            ("subgroup_broadcast", _) => {
                let taken = x.map(&mut |x| self.among_items(shuffle(Route::Index), x, n));
                return Ok(taken.map(&mut |x| self.among_items(first, x, None)));
            }
            ("subgroup_ballot", _) => {
                let (holds, ballot) = (self.scalar(x)?, Op::Subgroup(SubgroupOp::Ballot));
                return Ok(Val::Scalar(self.b.value(ballot, &[holds], Scalar::U32)));
            }
            (_, Some(item)) => {
                self.check_item(item);
                if x.scalars().is_empty() {
                    self.b.statement(Op::Barrier, &[]);
                }
                Op::Group(GroupOp::Broadcast)
            }
            (name, None) => {
                let number = self.scalar(x.clone())?;
                fold_named(name, self.scalar_of(number))
                    .ok_or_else(|| self.unsupported("this method"))?
            }
        };
        Ok(x.map(&mut |x| self.among_items(op, x, n)))
    }

    /// An operation whose result has the type of `x`.
    fn among_items(&mut self, op: Op, x: Value, n: Option<Value>) -> Value {
        let scalar = self.scalar_of(x);
        let passed = if scalar.is_half() {
            Scalar::F32
        } else {
            scalar
        };
        let args: Vec<Value> = [self.cast(x, passed)].into_iter().chain(n).collect();
        let result = self.b.value(op, &args, passed);
        self.cast(result, scalar)
    }

    /// Subgroups lie within the rows of a group, so all follows from their size.
    fn subgroup_query(&mut self, name: &str) -> Value {
        let size = self.b.value(Op::SubgroupSize, &[], Scalar::U64);
        let (mut local, mut shape) = (self.query(Query::Local), self.query(Query::GroupSize));
        let last = local.len() - 1;
        match name {
            "subgroup_size" => return size,
            "subgroup_lane" => return self.b.binary(BinaryOp::Rem, local[last], size),
            _ => {}
        }
        for axes in [&mut local, &mut shape] {
            axes[last] = self.b.binary(BinaryOp::Div, axes[last], size);
        }
        if name == "subgroup_count" {
            return self.volume(&shape);
        }
        (1..=last).fold(local[0], |rows, axis| {
            let before = self.b.binary(BinaryOp::Mul, rows, shape[axis]);
            self.b.binary(BinaryOp::Add, before, local[axis])
        })
    }

    fn volume(&mut self, lengths: &[Value]) -> Value {
        let times = |so_far, &length| self.b.binary(BinaryOp::Mul, so_far, length);
        lengths[1..].iter().fold(lengths[0], times)
    }

    /// Faults unless the group has an item with this number.
    fn check_item(&mut self, item: Value) {
        let shape = self.query(Query::GroupSize);
        let items = self.volume(&shape);
        let exists = self.compare(CompareOp::Lt, item, items);
        let pieces = ["broadcast from item ", " of a group of "].map(|text| {
            [
                Piece::Text(text.into()),
                Piece::Value(Scalar::U64, Style::default()),
            ]
        });
        let cause = self
            .b
            .cause(CauseData::Formatted(pieces.into_iter().flatten().collect()));
        self.b.statement(Op::Assert(cause), &[exists, item, items]);
    }
}

/// The reduction, scan or vote with a name such as `group_inclusive_sum`.
fn fold_named(name: &str, scalar: Scalar) -> Option<Op> {
    let (scope, rest) = name.split_once('_')?;
    let (fold, combiner) = rest.split_once('_').unwrap_or(("reduce", rest));
    let combiner = match (combiner, scalar) {
        ("all" | "min", Scalar::Bool) => "and",
        ("any" | "max", Scalar::Bool) => "or",
        _ => combiner,
    };
    let fold = *Fold::ALL.iter().find(|one| one.name() == fold)?;
    let combiner = *Combiner::ALL.iter().find(|one| one.name() == combiner)?;
    Some(match scope {
        "group" => Op::Group(GroupOp::Fold(fold, combiner)),
        _ => Op::Subgroup(SubgroupOp::Fold(fold, combiner)),
    })
}
