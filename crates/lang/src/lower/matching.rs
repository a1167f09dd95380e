//! `match`, `if let` and `let … else`.
//!
//! They match a place, not a copy of it. A `match` with few arms is a chain of branches. One with many first finds
//! the index of its arm, and then bisects, so that its depth grows with the logarithm.

use lanework_ir::{Access, BinaryOp, CompareOp, Value};

use super::builtin::Class;
use super::limits::MAX_ALTERNATIVES;
use super::pattern::{Cases, access_of, alternatives};
use super::value::{Place, Val};
use super::{Flow, Lowering, Stop};
use crate::tree::{Arm, Expr, ExprKind, Pattern, PatternKind, Taken};

/// The most arms of a chain.
const CHAIN: usize = 8;

/// What a `match` looks at.
struct Scrutinee {
    /// Variables are bound from here.
    place: Place,
    /// The place, or a number that was loaded from it once.
    tested: Place,
}

impl Lowering<'_> {
    /// The place that patterns are matched against, with its indices checked.
    fn scrutinee(&mut self, expr: &Expr, access: Access) -> Flow<Place> {
        if access == Access::Read && !super::place::is_place(expr) {
            return self.expr(expr).map(Place::fixed);
        }
        let place = self.place(expr, access)?;
        Ok(self.located(expr.at, |this| this.checked(place, access)))
    }

    pub(super) fn let_be(
        &mut self,
        pattern: &Pattern,
        value: &Expr,
        otherwise: Option<&Expr>,
    ) -> Flow<()> {
        if is_variable(pattern) || names_shared(pattern, value) && otherwise.is_none() {
            let value = self.value_for(pattern, value)?;
            return self.bind(pattern, value);
        }
        let place = self.scrutinee(value, access_of([pattern]))?;
        if let Some(otherwise) = otherwise {
            let matches = self.test(pattern, &place, &Cases::new())?;
            self.branch(matches, |_| Ok(Val::UNIT), |this| this.expr(otherwise))?;
        }
        self.bind_place(pattern, &place)
    }

    /// The value of a `let`. Shared memory takes the name of its variable.
    fn value_for(&mut self, pattern: &Pattern, value: &Expr) -> Flow<Val> {
        match (&pattern.kind, &value.kind) {
            (&PatternKind::Bind { name, .. }, &ExprKind::Shared { element, is_slice }) => {
                self.shared(element, is_slice, name)
            }
            (PatternKind::Parts { parts, rest: None }, ExprKind::Record(values)) => {
                let each = parts
                    .iter()
                    .zip(*values)
                    .map(|(part, value)| self.value_for(part, value));
                each.collect::<Flow<_>>().map(Val::Record)
            }
            _ => self.expr(value),
        }
    }

    /// The `let` of a condition, which gives whether it matched.
    pub(super) fn if_let(&mut self, pattern: &Pattern, value: &Expr) -> Flow<Val> {
        let place = self.scrutinee(value, access_of([pattern]))?;
        let matches = self.test(pattern, &place, &Cases::new())?;
        // The variables are used outside the region that sets them.
        self.declare(pattern);
        let set = |this: &mut Self| {
            this.initialise(pattern, &place, &Cases::new())
                .map(|()| Val::UNIT)
        };
        self.branch(matches, set, |_| Ok(Val::UNIT))?;
        Ok(Val::Scalar(matches))
    }

    pub(super) fn choose(&mut self, value: &Expr, arms: &[Arm]) -> Flow<Val> {
        let place = self.scrutinee(value, access_of(arms.iter().map(|arm| &arm.pattern)))?;
        // rustc lets no guard change what a pattern tests.
        let tests = |arm: &Arm| {
            !matches!(
                arm.pattern.kind,
                PatternKind::Anything | PatternKind::Bind { inner: None, .. }
            )
        };
        let tested = match self.peek(&place) {
            Class::Scalar(_) if arms.iter().any(tests) => Place::fixed(self.load(&place)?),
            _ => place.clone(),
        };
        let scrutinee = Scrutinee { place, tested };
        match arms.len() {
            ..=CHAIN => self.chain(&scrutinee, arms),
            _ => self.table_of_arms(&scrutinee, arms),
        }
    }

    fn chain(&mut self, scrutinee: &Scrutinee, arms: &[Arm]) -> Flow<Val> {
        let (arm, rest) = arms.split_first().ok_or(Stop::Unreachable)?;
        // The arms cover every value, so the last needs no test.
        if rest.is_empty() && arm.guard.is_none() {
            return self.arm(scrutinee, arm);
        }
        let admits = self.admits(scrutinee, arm)?;
        self.branch(
            admits,
            |this| this.arm(scrutinee, arm),
            |this| this.chain(scrutinee, rest),
        )
    }

    fn table_of_arms(&mut self, scrutinee: &Scrutinee, arms: &[Arm]) -> Flow<Val> {
        let none = self.b.constant(arms.len() as u32);
        let (mut chosen, mut candidates) = (none, Vec::new());
        for arm in arms {
            let admits = match arm.guard {
                None => self.admits(scrutinee, arm)?,
                Some(_) => {
                    let undecided = self.compare(CompareOp::Eq, chosen, none);
                    self.both(undecided, |this| this.admits(scrutinee, arm))?
                }
            };
            if self.truth(admits) != Some(false) {
                let index = self.b.constant(candidates.len() as u32);
                let offer = self.select(admits, index, none);
                chosen = self.binary(BinaryOp::Min, chosen, offer);
                candidates.push(arm);
            }
        }
        self.switch(chosen, candidates.len(), &mut |this, index| {
            this.arm(scrutinee, candidates[index])
        })
    }

    fn arm(&mut self, scrutinee: &Scrutinee, arm: &Arm) -> Flow<Val> {
        if arm.guard.is_none() {
            self.bind_place(&arm.pattern, &scrutinee.place)?;
        }
        self.expr(&arm.body)
    }

    /// Whether an arm is taken. A guard is tried for each way in which the pattern matches, and its variables are set.
    fn admits(&mut self, scrutinee: &Scrutinee, arm: &Arm) -> Flow<Value> {
        let pattern = &arm.pattern;
        let Some(guard) = arm.guard else {
            return self.test(pattern, &scrutinee.tested, &Cases::new());
        };
        let Some(alternatives) = alternatives(pattern) else {
            let problem =
                format!("this guarded pattern can match in more than {MAX_ALTERNATIVES} ways");
            let remedy = "test the condition inside the arm";
            return Err(self.located(pattern.at, |this| this.refuse(&problem, remedy)));
        };
        self.declare(pattern);
        let mut admits = self.b.constant(false);
        for cases in &alternatives {
            let attempt = |this: &mut Self| {
                let matches = this.test(pattern, &scrutinee.tested, cases)?;
                let holds = this.both(matches, |this| {
                    this.initialise(pattern, &scrutinee.place, cases)?;
                    this.scalar_expr(guard)
                });
                holds.map(Val::Scalar)
            };
            let outcome = self.branch(admits, |_| Ok(Val::Scalar(admits)), attempt)?;
            admits = self.scalar(outcome)?;
        }
        Ok(admits)
    }

    /// `first && second`
    pub(super) fn both(
        &mut self,
        first: Value,
        second: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let fails = |this: &mut Self| Ok(Val::Scalar(this.b.constant(false)));
        let outcome = self.branch(first, |this| second(this).map(Val::Scalar), fails)?;
        self.scalar(outcome)
    }
}

fn is_variable(pattern: &Pattern) -> bool {
    matches!(
        pattern.kind,
        PatternKind::Bind {
            taken: Taken::ByValue,
            inner: None,
            ..
        }
    )
}

/// Whether a `let` has the form `let (a, b) = (shared!(..), ..)`.
fn names_shared(pattern: &Pattern, value: &Expr) -> bool {
    let is_shared = |value: &Expr| matches!(value.kind, ExprKind::Shared { .. });
    matches!(pattern.kind, PatternKind::Parts { .. })
        && matches!(value.kind, ExprKind::Record(values) if values.iter().any(is_shared))
}
