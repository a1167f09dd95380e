//! What the lanes of one of the device's subgroups do together.

use lanework_ir::{Combiner, Fold, NativeOp, Scalar};
use naga::valid::Capabilities;
use naga::{CollectiveOperation, Expression, GatherMode, Statement, SubgroupOperation};

use super::body::{Body, Expr};

impl Body {
    /// The result of an operation that takes arguments, if it has a translation.
    pub(super) fn subgroup(&mut self, op: NativeOp, args: &[Expr], to: Scalar) -> Option<Expr> {
        self.need(Capabilities::SUBGROUP);
        let argument = *args.first()?;
        if op == NativeOp::Ballot {
            let result = self.leaf(Expression::SubgroupBallotResult);
            let predicate = Some(argument);
            self.push(Statement::SubgroupBallot { result, predicate });
            return Some(self.emit(Expression::Access {
                base: result,
                index: args[1],
            }));
        }
        let ty = self.scalar_ty(to);
        let result = self.leaf(Expression::SubgroupOperationResult { ty });
        let collective = |op, collective_op| Statement::SubgroupCollectiveOperation {
            op,
            collective_op,
            argument,
            result,
        };
        self.push(match op {
            NativeOp::Shuffle => Statement::SubgroupGather {
                mode: GatherMode::Shuffle(args[1]),
                argument,
                result,
            },
            NativeOp::Any => collective(SubgroupOperation::Any, CollectiveOperation::Reduce),
            NativeOp::Fold(fold, combiner) => collective(operation(combiner)?, extent(fold)?),
            _ => return None,
        });
        Some(result)
    }
}

fn operation(combiner: Combiner) -> Option<SubgroupOperation> {
    Some(match combiner {
        Combiner::Sum => SubgroupOperation::Add,
        Combiner::Product => SubgroupOperation::Mul,
        Combiner::Min => SubgroupOperation::Min,
        Combiner::Max => SubgroupOperation::Max,
        Combiner::And => SubgroupOperation::And,
        Combiner::Or => SubgroupOperation::Or,
        Combiner::Xor => SubgroupOperation::Xor,
        _ => return None,
    })
}

fn extent(fold: Fold) -> Option<CollectiveOperation> {
    Some(match fold {
        Fold::Reduce => CollectiveOperation::Reduce,
        Fold::Inclusive => CollectiveOperation::InclusiveScan,
        Fold::Exclusive => CollectiveOperation::ExclusiveScan,
        _ => return None,
    })
}
