//! Patterns: whether a value matches one, and the variables that it binds.

use lanework_ir::{Access, BinaryOp, CompareOp, Const, Scalar, Value};

use super::value::{Place, Val};
use super::{Flow, Lowering};
use crate::tree::{Bound, Pattern, PatternKind, Variable};

/// What is done with each variable of a pattern: its handle, its name, whether it is `mut`, and its value.
type Binder<'a, L> = &'a mut dyn FnMut(&mut L, Variable, &'static str, Access, Val) -> Flow<()>;

impl Lowering<'_> {
    /// Binds the variables of a pattern that matches.
    pub(super) fn bind(&mut self, pattern: &Pattern, value: Val) -> Flow<()> {
        self.for_each_variable(
            pattern,
            value,
            &mut |this, variable, name, access, value| {
                let place = this.hold(value, name, access)?;
                this.frame.define(variable, name, place);
                Ok(())
            },
        )
    }

    /// Declares the variables of a pattern, to be set later.
    pub(super) fn declare(&mut self, pattern: &Pattern) -> Flow<()> {
        match pattern.kind {
            PatternKind::Bind {
                variable,
                name,
                inner,
                ..
            } => {
                self.frame
                    .define(variable, name, Place::late(name, pattern.at));
                inner.map_or(Ok(()), |inner| self.declare(inner))
            }
            PatternKind::Deref(inner) => self.declare(inner),
            PatternKind::Parts { parts, .. } => {
                parts.iter().try_for_each(|part| self.declare(part))
            }
            _ => Ok(()),
        }
    }

    /// Sets the variables that [`Lowering::declare`] has declared.
    pub(super) fn initialise(&mut self, pattern: &Pattern, value: Val) -> Flow<()> {
        self.for_each_variable(pattern, value, &mut |this, variable, _, _, value| {
            let place = this.frame.variables.get(&variable).cloned();
            place.map_or(Ok(()), |place| this.store(&place, value))
        })
    }

    fn for_each_variable(&mut self, pattern: &Pattern, value: Val, bind: Binder<Self>) -> Flow<()> {
        self.located(pattern.at, |this| match pattern.kind {
            PatternKind::Bind {
                variable,
                name,
                mutable,
                inner,
            } => {
                if let Some(inner) = inner {
                    this.for_each_variable(inner, value.clone(), bind)?;
                }
                bind(
                    this,
                    variable,
                    name,
                    if mutable { Access::Write } else { Access::Read },
                    value,
                )
            }
            PatternKind::Deref(inner) => {
                let value = this.dereferenced(value)?;
                this.for_each_variable(inner, value, bind)
            }
            PatternKind::Parts { parts, rest } => {
                let values = this
                    .matched_parts(&value, parts.len(), rest)?
                    .unwrap_or_default();
                parts.iter().zip(values).try_for_each(|(part, value)| {
                    // In the editions before 2024, `mut` under a reference copies the value.
                    let copies = matches!(
                        part.kind,
                        PatternKind::Bind { mutable: true, .. } | PatternKind::Deref(_)
                    );
                    let value = match value {
                        Matched::Borrowed(place) if copies => this.load(&place)?,
                        other => other.into_value(),
                    };
                    this.for_each_variable(part, value, bind)
                })
            }
            _ => Ok(()),
        })
    }

    /// Whether a value matches a pattern.
    pub(super) fn test(&mut self, pattern: &Pattern, value: &Val) -> Flow<Value> {
        self.located(pattern.at, |this| match &pattern.kind {
            PatternKind::Anything | PatternKind::Bind { inner: None, .. } => {
                Ok(this.b.constant(true))
            }
            PatternKind::Bind {
                inner: Some(inner), ..
            } => this.test(inner, value),
            PatternKind::Deref(inner) => {
                let value = this.dereferenced(value.clone())?;
                this.test(inner, &value)
            }
            PatternKind::Equal(bound) => this.test_bound(CompareOp::Eq, value, bound),
            PatternKind::Range { start, end, closed } => {
                let below = if *closed {
                    CompareOp::Le
                } else {
                    CompareOp::Lt
                };
                let ends = [(CompareOp::Ge, start), (below, end)];
                let ends = ends
                    .into_iter()
                    .filter_map(|(op, bound)| Some((op, bound.as_ref()?)));
                let tests = ends
                    .map(|(op, bound)| this.test_bound(op, value, bound))
                    .collect::<Flow<_>>()?;
                Ok(this.combine(BinaryOp::And, tests))
            }
            PatternKind::Any(cases) => {
                let tests = cases
                    .iter()
                    .map(|case| this.test(case, value))
                    .collect::<Flow<_>>()?;
                Ok(this.combine(BinaryOp::Or, tests))
            }
            PatternKind::Parts { parts, rest } => {
                let Some(values) = this.matched_parts(value, parts.len(), *rest)? else {
                    return Ok(this.b.constant(false));
                };
                let tests = parts
                    .iter()
                    .zip(values)
                    .map(|(part, value)| this.test(part, &value.into_value()));
                let tests = tests.collect::<Flow<_>>()?;
                Ok(this.combine(BinaryOp::And, tests))
            }
        })
    }

    fn test_bound(&mut self, op: CompareOp, value: &Val, bound: &Bound) -> Flow<Value> {
        match *bound {
            Bound::Constant(fact) => {
                let bound = self.constant_fact(fact)?;
                self.compare_values(op, value.clone(), bound)
            }
            Bound::Literal(text) => {
                let value = self.scalar(value.clone())?;
                let bound = parse(text, self.scalar_of(value))
                    .ok_or_else(|| self.unsupported("this literal"))?;
                let bound = self.b.constant(bound);
                Ok(self.compare(op, value, bound))
            }
        }
    }

    fn dereferenced(&mut self, value: Val) -> Flow<Val> {
        match value {
            Val::Ref(place) => self.load(&place),
            _ => Err(self.unsupported("this pattern")),
        }
    }

    /// The parts of a value that `count` patterns stand for, with a `..` before the pattern `rest`. There
    /// are none if the value has another length.
    fn matched_parts(
        &mut self,
        value: &Val,
        count: usize,
        rest: Option<usize>,
    ) -> Flow<Option<Vec<Matched>>> {
        let mut parts: Vec<_> = match value {
            Val::Record(parts) | Val::Array(parts) => {
                parts.iter().cloned().map(Matched::Moved).collect()
            }
            Val::Ref(place) => {
                let place = self.behind_references(place.clone())?;
                self.parts(&place, Access::Read)?
                    .into_iter()
                    .map(Matched::Borrowed)
                    .collect()
            }
            _ => return Err(self.unsupported("this pattern")),
        };
        if let (Some(rest), Some(skipped)) = (rest, parts.len().checked_sub(count)) {
            parts.drain(rest..rest + skipped);
        }
        Ok((parts.len() == count).then_some(parts))
    }
}

/// A part of a matched value. The parts of what is behind a reference are bound as references.
enum Matched {
    Moved(Val),
    Borrowed(Place),
}

impl Matched {
    fn into_value(self) -> Val {
        match self {
            Self::Moved(value) => value,
            Self::Borrowed(place) => Val::Ref(place),
        }
    }
}

fn parse(text: &str, scalar: Scalar) -> Option<Const> {
    match scalar {
        Scalar::F32 => text.parse::<f32>().ok().map(Const::from),
        Scalar::F64 => text.parse::<f64>().ok().map(Const::from),
        _ => text
            .parse::<i128>()
            .ok()
            .map(|number| Const::from_bits(scalar, number as u64)),
    }
}
