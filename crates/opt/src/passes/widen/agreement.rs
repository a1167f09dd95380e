//! Tells, with scalar tests where it can, that a condition is the same in all lanes.
//!
//! ```text
//! i < n in every lane, for i of stride 1    →    i + 15 < n
//! i < n in no lane                          →    i >= n
//! ```

use lanework_ir::{BinaryOp, CompareOp, Op, UnaryOp, Value};

use super::Widener;
use crate::analysis::shapes::Shape;
use crate::emit::{Emit, Inspect};
use crate::lanes::EmitLanes;

/// How deeply a condition is taken apart.
const MAX_DEPTH: u32 = 6;

impl Widener<'_> {
    /// A scalar that holds only if an old condition is `wanted` in every lane.
    pub(super) fn surely_all(&mut self, condition: Value, wanted: bool) -> Value {
        self.agree(condition, wanted, MAX_DEPTH)
    }

    /// The two sides of an old condition that is the `And` of a uniform one and another.
    pub(super) fn uniform_part(&self, condition: Value) -> Option<[Value; 2]> {
        match self.old.made_by(condition)? {
            (Op::Binary(BinaryOp::And), &[x, y] | &[y, x]) if self.shape(x).is_uniform() => {
                Some([x, y])
            }
            _ => None,
        }
    }

    fn agree(&mut self, condition: Value, wanted: bool, depth: u32) -> Value {
        let value = self.get(condition);
        let parts = self.old.made_by(condition).filter(|_| depth > 0);
        match (self.shape(condition), parts) {
            (Shape::Varying, _)
                if wanted && let Some([uniform, rest]) = self.uniform_part(condition) =>
            {
                let rest = self.agree(rest, true, depth.saturating_sub(1));
                self.b.and(self.get(uniform), rest)
            }
            (Shape::Varying, _) if wanted => self.b.all(value),
            (Shape::Varying, _) => {
                let some = self.b.any(value);
                self.b.not(some)
            }
            (Shape::Likely(_), Some((Op::Unary(UnaryOp::Not), &[x]))) => {
                self.agree(x, !wanted, depth - 1)
            }
            (
                Shape::Likely(_),
                Some((Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[x, y])),
            ) => {
                let [x, y] = [x, y].map(|part| self.agree(part, wanted, depth - 1));
                let needs_both = (op == BinaryOp::And) == wanted;
                self.b.binary(
                    if needs_both {
                        BinaryOp::And
                    } else {
                        BinaryOp::Or
                    },
                    x,
                    y,
                )
            }
            (Shape::Likely(_), Some((Op::Compare(CompareOp::Lt), &[x, y])))
                if self.old.ty(x).scalar().is_int() =>
            {
                // The gap between the two changes steadily, so the end at which it is worst decides.
                let worst_is_last = (self.span(x) > self.span(y)) == wanted;
                let [left, right] = [x, y].map(|side| {
                    if worst_is_last {
                        self.last(side)
                    } else {
                        self.get(side)
                    }
                });
                let test = self.b.compare(
                    if wanted { CompareOp::Lt } else { CompareOp::Ge },
                    left,
                    right,
                );
                [x, y].into_iter().fold(test, |so_far, side| {
                    let unwrapped = self.unwrapped(side);
                    let so_far = self.b.and(so_far, unwrapped);
                    self.and_regular(so_far, side)
                })
            }
            _ => {
                let first = if wanted { value } else { self.b.not(value) };
                self.and_regular(first, condition)
            }
        }
    }
}
