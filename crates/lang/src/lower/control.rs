//! Branches, loops and jumps.

use lanework_ir::{Op, Value};

use super::choice::refusal;
use super::value::Val;
use super::{Flow, Lowering, Stop};
use crate::tree::{Expr, Head, Label, Loop};

impl Lowering<'_> {
    pub(super) fn if_else(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: Option<&Expr>,
    ) -> Flow<Val> {
        let condition = self.scalar_expr(condition)?;
        self.branch(
            condition,
            |this| this.expr(then),
            |this| this.optional_expr(otherwise),
        )
    }

    /// `&&`, or `||`: the right side runs unless the left is `decisive`.
    pub(super) fn lazy(&mut self, left: &Expr, right: &Expr, decisive: bool) -> Flow<Val> {
        let left = self.scalar_expr(left)?;
        let decided = |this: &mut Self| Ok(Val::Scalar(this.b.constant(decisive)));
        match decisive {
            true => self.branch(left, decided, |this| this.expr(right)),
            false => self.branch(left, |this| this.expr(right), decided),
        }
    }

    /// Lowers what jumps may leave, and gives its value or theirs.
    pub(super) fn labelled(
        &mut self,
        label: Option<Label>,
        body: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        let Some(label) = label else {
            return body(self);
        };
        let (block, result) = (self.b.label(), self.site("result").late());
        self.frame.labels.insert(label, (block, result.clone()));
        self.b.open(&[]);
        if let Ok(value) = refusal(self.nested(body))? {
            self.store(&result, value)?;
        }
        self.frame.labels.remove(&label);
        let region = self.b.close(&[]);
        self.b.inst(Op::Block(block), &[], &[], &[region]);
        self.load(&result)
    }

    pub(super) fn jump(&mut self, label: Label, value: Option<&Expr>) -> Flow<Val> {
        let value = self.optional_expr(value)?;
        self.leave(label, value)
    }

    /// Jumps to a label with a value.
    pub(super) fn leave(&mut self, label: Label, value: Val) -> Flow<Val> {
        let (block, result) = self
            .frame
            .labels
            .get(&label)
            .cloned()
            .ok_or_else(|| self.unsupported("this jump"))?;
        self.store(&result, value)?;
        self.b.statement(Op::Break(block), &[]);
        Err(Stop::Jumped)
    }

    pub(super) fn repetition(&mut self, repetition: &Loop) -> Flow<Val> {
        let body =
            |this: &mut Self| this.labelled(repetition.next, |this| this.expr(&repetition.body));
        match repetition.head {
            Head::Forever => self.labelled(repetition.exit, |this| {
                this.repeat_while(|this| Ok(this.b.constant(true)), body)?;
                Err(Stop::Unreachable)
            }),
            Head::While(condition) => self.labelled(repetition.exit, |this| {
                this.repeat_while(|this| this.scalar_expr(condition), body)
            }),
            Head::For(pattern, source) => {
                let source = self.expr(source)?;
                self.labelled(repetition.exit, |this| {
                    this.iterate(source, repetition.unroll, &mut |this, element| {
                        this.bind(pattern, element)?;
                        body(this)
                    })
                })
            }
        }
    }

    /// Adds a loop that carries nothing: what changes is in locals.
    pub(super) fn repeat_while(
        &mut self,
        condition: impl FnOnce(&mut Self) -> Flow<Value>,
        body: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        self.loop_count += 1;
        self.loops.push(self.loop_count);
        self.b.open(&[]);
        let condition = refusal(self.nested(condition))?;
        let is_reached = condition.is_ok();
        let head = self.close_arm(
            &condition.map(Val::Scalar),
            &[lanework_ir::Scalar::Bool.into()],
        );
        self.clear_late_locals(head);
        self.b.open(&[]);
        if is_reached {
            drop(refusal(self.nested(body))?);
        }
        let body = self.b.close(&[]);
        self.clear_late_locals(body);
        self.loops.pop();
        self.b.inst(Op::Loop, &[], &[], &[head, body]);
        if is_reached {
            Ok(Val::UNIT)
        } else {
            Err(Stop::Unreachable)
        }
    }
}
