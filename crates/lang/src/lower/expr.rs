//! Expressions, statements and calls.

use lanework_ir::{Access, BinaryOp, CauseData, Op, Value};

use super::value::{Part, Place, Range, Val};
use super::{Flow, Lowering, Stop};
use crate::probe::{Datum, Known};
use crate::tree::{Assignee, Expr, ExprKind, Fact, Pattern, PatternKind, Statement};

/// The most scalars in an array that is used as one value.
pub(super) const MAX_ARRAY: usize = 1 << 16;

/// The most calls inside one another.
const MAX_CALL_DEPTH: usize = 64;

impl Lowering<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Flow<Val> {
        self.located(expr.at, |this| match expr.kind {
            ExprKind::Constant(fact) => this.constant_fact(fact),
            ExprKind::Variable(_)
            | ExprKind::Deref(_)
            | ExprKind::Index(..)
            | ExprKind::Field(..) => this.read(expr),
            ExprKind::Borrow(access, place) => this.borrow(place, access),
            ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Compare(..)
            | ExprKind::Cast(..) => this.operator(&expr.kind).map(Val::Scalar),
            ExprKind::And(left, right) => this.lazy(left, right, false),
            ExprKind::Or(left, right) => this.lazy(left, right, true),
            ExprKind::Assign(assignee, value) => this.assign(assignee, value),
            ExprKind::Update {
                op,
                place,
                value,
                value_first,
            } => this.update(op, place, value, value_first),
            ExprKind::Record(parts) => this.exprs(parts).map(Val::Record),
            ExprKind::Array(elements) => this.exprs(elements).map(Val::Array),
            ExprKind::Repeat(element, length) => this.repeat(element, length),
            ExprKind::Range { start, end, closed } => this.range(start, end, closed),
            ExprKind::Shared(fact) => this.shared(fact, "shared"),
            ExprKind::Call(callee, arguments) => this.call(callee, arguments),
            ExprKind::Method(method, receiver, arguments) => {
                this.method(method, receiver, arguments)
            }
            ExprKind::Block(statements, tail) => this.block(statements, tail),
            ExprKind::Labelled(label, block) => this.labelled(label, |this| this.expr(block)),
            ExprKind::If(condition, then, otherwise) => this.if_else(condition, then, otherwise),
            ExprKind::Let(pattern, value) => this.if_let(pattern, value),
            ExprKind::Match(value, arms) => this.choose(value, arms),
            ExprKind::Loop(repetition) => this.repetition(repetition),
            ExprKind::Jump(label, value) => this.jump(label, value),
            ExprKind::Assert(condition, message) => this.assertion(condition, message),
        })
    }

    pub(super) fn exprs(&mut self, exprs: &[Expr]) -> Flow<Vec<Val>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn optional_expr(&mut self, expr: Option<&Expr>) -> Flow<Val> {
        expr.map_or(Ok(Val::UNIT), |expr| self.expr(expr))
    }

    /// An expression that gives a scalar, or a reference to one.
    pub(super) fn scalar_expr(&mut self, expr: &Expr) -> Flow<Value> {
        let value = self.expr(expr)?;
        self.scalar(value)
    }

    pub(super) fn scalar(&mut self, value: Val) -> Flow<Value> {
        match self.without_references(value)? {
            Val::Scalar(value) => Ok(value),
            _ => Err(self.unsupported("this operation on what is no number or `bool`")),
        }
    }

    pub(super) fn constant_fact(&mut self, fact: Fact) -> Flow<Val> {
        match self.fact(fact)? {
            Known::Constant(datum) => Ok(self.datum(&datum)),
            _ => Err(self.unsupported("this constant")),
        }
    }

    fn datum(&mut self, datum: &Datum) -> Val {
        match datum {
            Datum::Scalar(value) => Val::Scalar(self.b.constant(*value)),
            Datum::Record(parts) => {
                Val::Record(parts.iter().map(|part| self.datum(part)).collect())
            }
            Datum::Array(parts) => Val::Array(parts.iter().map(|part| self.datum(part)).collect()),
        }
    }

    fn read(&mut self, expr: &Expr) -> Flow<Val> {
        let place = self.place(expr, Access::Read)?;
        self.load(&place)
    }

    fn borrow(&mut self, expr: &Expr, access: Access) -> Flow<Val> {
        let place = self.place(expr, access)?;
        Ok(Val::Ref(
            self.located(expr.at, |this| this.checked(place, access)),
        ))
    }

    fn operator(&mut self, kind: &ExprKind) -> Flow<Value> {
        match *kind {
            ExprKind::Unary(op, x) => {
                let x = self.scalar_expr(x)?;
                Ok(self.unary(op, x))
            }
            ExprKind::Binary(op, x, y) => {
                let (x, y) = (self.expr(x)?, self.expr(y)?);
                let (x, y) = (self.scalar(x)?, self.scalar(y)?);
                Ok(self.binary(op, x, y))
            }
            ExprKind::Compare(op, x, y) => {
                let (x, y) = (self.expr(x)?, self.expr(y)?);
                self.compare_values(op, x, y)
            }
            ExprKind::Cast(x, to) => match (self.expr(x)?, self.fact(to)?) {
                (Val::Scalar(x), Known::Scalar(to)) => Ok(self.cast(x, to)),
                _ => Err(self.unsupported("this conversion")),
            },
            _ => Err(self.unsupported("this operator")),
        }
    }

    fn assign(&mut self, assignee: &Assignee, value: &Expr) -> Flow<Val> {
        let value = self.expr(value)?;
        self.assign_value(assignee, value).map(|()| Val::UNIT)
    }

    fn assign_value(&mut self, assignee: &Assignee, value: Val) -> Flow<()> {
        match (assignee, value) {
            (Assignee::Nothing, _) => Ok(()),
            (Assignee::Place(expr), value) => {
                let place = self.place(expr, Access::Write)?;
                self.located(expr.at, |this| this.store(&place, value))
            }
            (Assignee::Parts(assignees), Val::Record(parts) | Val::Array(parts)) => assignees
                .iter()
                .zip(parts)
                .try_for_each(|(assignee, part)| self.assign_value(assignee, part)),
            _ => Err(self.unsupported("this assignment")),
        }
    }

    fn update(
        &mut self,
        op: BinaryOp,
        place: &Expr,
        value: &Expr,
        value_first: Option<Fact>,
    ) -> Flow<Val> {
        let value_first = value_first.map(|fact| self.fact(fact)).transpose()?;
        let (place, value) = match value_first {
            Some(Known::Constant(Datum::Scalar(flag))) if flag.bits() == 0 => {
                let place = self.place(place, Access::Write)?;
                (self.checked(place, Access::Write), self.scalar_expr(value)?)
            }
            _ => {
                let value = self.scalar_expr(value)?;
                (self.place(place, Access::Write)?, value)
            }
        };
        let old = self.load(&place)?;
        let old = self.scalar(old)?;
        let new = self.binary(op, old, value);
        self.store(&place, Val::Scalar(new)).map(|()| Val::UNIT)
    }

    fn repeat(&mut self, element: &Expr, length: Fact) -> Flow<Val> {
        let element = self.expr(element)?;
        match self.fact(length)? {
            Known::Length(length)
                if length.saturating_mul(element.scalars().len().max(1)) <= MAX_ARRAY =>
            {
                Ok(Val::Array(vec![element; length]))
            }
            _ => Err(self.refuse("this array is too long for one item", "keep it in a buffer")),
        }
    }

    fn range(&mut self, start: &Expr, end: &Expr, closed: bool) -> Flow<Val> {
        let (start, end) = (self.scalar_expr(start)?, self.scalar_expr(end)?);
        Ok(Val::Range(Box::new(Range {
            start,
            end,
            closed,
            adaptors: Vec::new(),
        })))
    }

    fn shared(&mut self, fact: Fact, name: &str) -> Flow<Val> {
        let Known::Shared(element, shape) = self.fact(fact)? else {
            return Err(self.unsupported("this type of shared memory"));
        };
        if !shape.is_empty() {
            return Ok(Val::Ref(Place::whole(self.b.shared(name, element, &shape))));
        }
        let memory = self.b.shared(name, element, &[1]);
        let indices = [self.b.constant(0_u64)].into_iter().collect();
        Ok(Val::Ref(Place::Memory(Part {
            memory,
            indices,
            checked: 1,
        })))
    }

    fn call(&mut self, callee: Fact, arguments: &[Expr]) -> Flow<Val> {
        let Known::Callee(callee) = self.fact(callee)? else {
            return Err(self.unsupported("this call"));
        };
        let path = callee.path;
        if !callee.is_device_function() {
            let remedy =
                "add `#[device]` to it, or rename it: it shadows a function that has the attribute";
            return Err(self.refuse(&format!("`{path}` is not a `#[device]` function"), remedy));
        }
        if self.calls.contains(&path) {
            return Err(self.refuse(
                &format!("`{path}` calls itself"),
                "device code has no recursion: write a loop",
            ));
        }
        if self.calls.len() >= MAX_CALL_DEPTH {
            let problem = format!("calls are nested more than {MAX_CALL_DEPTH} deep");
            return Err(self.refuse(&problem, "use fewer layers of helpers"));
        }
        let arguments = self.exprs(arguments)?;
        self.calls.push(path);
        let result = self.inline((callee.trace)(), arguments);
        self.calls.pop();
        result
    }

    fn block(&mut self, statements: &[Statement], tail: Option<&Expr>) -> Flow<Val> {
        for statement in statements {
            match statement {
                Statement::Expr(expr) => drop(self.expr(expr)?),
                Statement::Let {
                    pattern,
                    value: None,
                    ..
                } => self.declare(pattern)?,
                Statement::Let {
                    pattern,
                    value: Some(value),
                    otherwise,
                } => self.let_be(pattern, value, *otherwise)?,
            }
        }
        self.optional_expr(tail)
    }

    fn let_be(&mut self, pattern: &Pattern, value: &Expr, otherwise: Option<&Expr>) -> Flow<()> {
        let value = match (&pattern.kind, &value.kind) {
            // `let _ = x[i]` checks the index, and reads nothing.
            (PatternKind::Anything, _) => return self.borrow(value, Access::Read).map(drop),
            (PatternKind::Bind { name, .. }, &ExprKind::Shared(fact)) => self.shared(fact, name)?,
            _ => self.expr(value)?,
        };
        if let Some(otherwise) = otherwise {
            let matches = self.test(pattern, &value)?;
            self.branch(matches, |_| Ok(Val::UNIT), |this| this.expr(otherwise))?;
        }
        self.bind(pattern, value)
    }

    fn assertion(&mut self, condition: Option<&Expr>, message: &str) -> Flow<Val> {
        let Some(condition) = condition else {
            let never = self.b.constant(false);
            self.assert(never, message);
            return Err(Stop::Unreachable);
        };
        let holds = self.scalar_expr(condition)?;
        self.assert(holds, message);
        Ok(Val::UNIT)
    }

    /// Faults with a message unless a condition holds.
    pub(super) fn assert(&mut self, holds: Value, message: &str) {
        if self.truth(holds) != Some(true) {
            let cause = self.b.cause(CauseData::Assertion(message.to_owned()));
            self.b.statement(Op::Assert(cause), &[holds]);
        }
    }
}
