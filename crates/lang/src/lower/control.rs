//! Branches, loops and jumps.

use lanework_ir::{Op, Region, Type, Value, Values};

use super::value::{Place, Val};
use super::{Flow, Lowering, Stop};
use crate::tree::{Arm, Expr, Head, Label, Loop, Pattern};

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

    /// The `let` of a condition, which gives whether it matched.
    pub(super) fn if_let(&mut self, pattern: &Pattern, value: &Expr) -> Flow<Val> {
        let value = self.expr(value)?;
        let matches = self.test(pattern, &value)?;
        if self.truth(matches) != Some(false) {
            // In a chain the variables are used outside the region that binds them.
            self.declare(pattern)?;
            self.initialise(pattern, value)?;
        }
        Ok(Val::Scalar(matches))
    }

    pub(super) fn choose(&mut self, value: &Expr, arms: &[Arm]) -> Flow<Val> {
        let value = self.expr(value)?;
        self.arms(&value, arms)
    }

    fn arms(&mut self, value: &Val, arms: &[Arm]) -> Flow<Val> {
        let Some((
            Arm {
                pattern,
                guard,
                body,
            },
            rest,
        )) = arms.split_first()
        else {
            return Err(Stop::Unreachable);
        };
        let bound = |this: &mut Self, expr| {
            this.bind(pattern, value.clone())?;
            this.expr(expr)
        };
        // The arms cover every value, so the last needs no test.
        if rest.is_empty() && guard.is_none() {
            return bound(self, body);
        }
        let mut matches = self.test(pattern, value)?;
        if let Some(guard) = guard {
            let holds = self.branch(
                matches,
                |this| bound(this, guard),
                |this| Ok(Val::Scalar(this.b.constant(false))),
            )?;
            matches = self.scalar(holds)?;
        }
        self.branch(
            matches,
            |this| bound(this, body),
            |this| this.arms(value, rest),
        )
    }

    /// Runs one of two arms, and gives its value.
    pub(super) fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Flow<Val>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        match self.truth(condition) {
            Some(true) => return then(self),
            Some(false) => return otherwise(self),
            None => {}
        }
        // The first region stays open while the second is built, since what it yields can depend on that.
        self.b.open(&[]);
        let first = refusal(then(self))?;
        self.b.open(&[]);
        let second = refusal(otherwise(self))?;
        self.join(condition, first, second)
    }

    /// Closes the two regions of a branch.
    fn join(&mut self, condition: Value, first: Flow<Val>, second: Flow<Val>) -> Flow<Val> {
        if let (Ok(first), Ok(second)) = (&first, &second) {
            self.expect_alike(first, second)?;
        }
        let like = first.as_ref().or(second.as_ref()).ok();
        let types = self.b.types(&like.map(Val::scalars).unwrap_or_default());
        let second_region = self.close_arm(&second, &types);
        let first_region = self.close_arm(&first, &types);
        let results = self
            .b
            .inst(Op::If, &[condition], &types, &[first_region, second_region]);
        like.map(|like| like.with_scalars(results))
            .ok_or(Stop::Unreachable)
    }

    fn close_arm(&mut self, outcome: &Flow<Val>, types: &[Type]) -> Region {
        let yields = match outcome {
            Ok(value) => value.scalars(),
            Err(Stop::Jumped) => Values::new(),
            Err(_) => types.iter().map(|&ty| self.b.bits(ty, 0)).collect(),
        };
        self.b.close(&yields)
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
        let (block, result) = (self.b.label(), Place::late("result", self.at));
        self.frame.labels.insert(label, (block, result.clone()));
        self.b.open(&[]);
        if let Ok(value) = refusal(body(self))? {
            self.store(&result, value)?;
        }
        self.frame.labels.remove(&label);
        let region = self.b.close(&[]);
        self.b.inst(Op::Block(block), &[], &[], &[region]);
        self.load(&result)
    }

    pub(super) fn jump(&mut self, label: Label, value: Option<&Expr>) -> Flow<Val> {
        let value = self.optional_expr(value)?;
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
                    this.iterate(source, &mut |this, element| {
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
        self.b.open(&[]);
        let condition = refusal(condition(self))?;
        let is_reached = condition.is_ok();
        let head = self.close_arm(
            &condition.map(Val::Scalar),
            &[lanework_ir::Scalar::Bool.into()],
        );
        self.b.open(&[]);
        if is_reached {
            drop(refusal(body(self))?);
        }
        let body = self.b.close(&[]);
        self.b.inst(Op::Loop, &[], &[], &[head, body]);
        if is_reached {
            Ok(Val::UNIT)
        } else {
            Err(Stop::Unreachable)
        }
    }
}

/// Separates a refusal, which ends the lowering, from the outcomes that end only a region.
fn refusal<T>(outcome: Flow<T>) -> Flow<Flow<T>> {
    match outcome {
        Err(Stop::Refused(reason)) => Err(Stop::Refused(reason)),
        other => Ok(other),
    }
}
