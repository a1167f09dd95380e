//! Expressions and statements.

use std::rc::Rc;

use lanework_ir::{Access, BinaryOp, CauseData, Op, Value};

use super::builtin::Class;
use super::closure::Code;
use super::value::{Nominal, Place, Range, Val};
use super::{Flow, Lowering};
use crate::probe::Known;
use crate::tree::{Assignee, Expr, ExprKind, Fact, Statement};

impl Lowering<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Flow<Val> {
        self.located(expr.at, |this| this.deeper(|this| this.evaluate(expr)))
    }

    fn evaluate(&mut self, expr: &Expr) -> Flow<Val> {
        match expr.kind {
            ExprKind::Constant(fact) => self.constant_fact(fact),
            ExprKind::Text(_) => Err(self.unsupported("text")),
            ExprKind::Variable(_)
            | ExprKind::Deref(_)
            | ExprKind::Index(..)
            | ExprKind::Field(..) => self.read(expr),
            ExprKind::Overloadable(..) if super::place::is_place(expr) => self.read(expr),
            ExprKind::Overloadable(fact, _, operator) => match self.overload(fact)? {
                Some(traced) => self.overloaded(traced, operator),
                None => self.evaluate(operator),
            },
            ExprKind::Borrow(access, place) => self.borrow(place, access),
            ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Compare(..)
            | ExprKind::Cast(..) => self.operator(&expr.kind).map(Val::Scalar),
            ExprKind::Convert(value, fact) => self.convert(value, fact),
            ExprKind::Clone(value, result) => self.clone_of(value, result),
            ExprKind::Try(value, exit) => self.question(value, exit),
            ExprKind::And(left, right) => self.lazy(left, right, false),
            ExprKind::Or(left, right) => self.lazy(left, right, true),
            ExprKind::Assign(assignee, value) => self.assign(assignee, value),
            ExprKind::Update {
                op,
                place,
                value,
                value_first,
            } => self.update(op, place, value, value_first),
            ExprKind::Record(parts) => self.exprs(parts).map(Val::Record),
            ExprKind::Construct {
                outline,
                name,
                fields,
                base,
            } => self.construct(outline, name, fields, base),
            ExprKind::Array(elements) => self.exprs(elements).map(Val::Array),
            ExprKind::Repeat(element, length) => self.repeat(element, length),
            ExprKind::Range { start, end, closed } => self.range(start, end, closed),
            ExprKind::Shared { element, is_slice } => self.shared(element, is_slice, "shared"),
            ExprKind::Call(callee, arguments) => {
                let arguments = self.exprs(arguments)?;
                self.call(self.callee(callee)?, arguments)
            }
            ExprKind::Method {
                name,
                callee,
                receiver,
                arguments,
            } => self.method(name, callee, receiver, arguments),
            ExprKind::Function(callee) => {
                let code = Rc::new(Code::Function(self.callee(callee)?, self.at));
                Ok(Val::Struct(Nominal::Closure(code), Vec::new()))
            }
            ExprKind::Closure(closure) => self.closure(closure),
            ExprKind::Apply(callee, arguments) => self.apply_expr(callee, arguments),
            ExprKind::Block(statements, tail) => self.block(statements, tail),
            ExprKind::Labelled(label, block) => self.labelled(label, |this| this.expr(block)),
            ExprKind::If(condition, then, otherwise) => self.if_else(condition, then, otherwise),
            ExprKind::Let(pattern, value) => self.if_let(pattern, value),
            ExprKind::Match(value, arms) => self.choose(value, arms),
            ExprKind::Loop(repetition) => self.repetition(repetition),
            ExprKind::Jump(label, value) => self.jump(label, value),
            ExprKind::Assert(condition, message) => self.assertion(condition, message),
            ExprKind::Print(stream, message) => self.print(stream, message),
        }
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
            _ => Err(self.refuse(
                "this operator is not device code",
                "put `#[device]` on its `impl`, and name its trait among the bounds of a type parameter",
            )),
        }
    }

    fn read(&mut self, expr: &Expr) -> Flow<Val> {
        let place = self.place(expr, Access::Read)?;
        self.load(&place)
    }

    pub(super) fn borrow(&mut self, expr: &Expr, access: Access) -> Flow<Val> {
        let place = self.place(expr, access)?;
        Ok(Val::Ref(
            self.located(expr.at, |this| this.checked(place, access)),
        ))
    }

    /// One side of a comparison. A slice or an array in memory is compared where it is.
    fn compared(&mut self, expr: &Expr) -> Flow<Val> {
        if !super::place::is_place(expr) {
            return self.expr(expr);
        }
        let place = self.place(expr, Access::Read)?;
        self.located(expr.at, |this| match this.peek(&place) {
            Class::Array | Class::Memory => Ok(Val::Ref(this.checked(place, Access::Read))),
            _ => this.load(&place),
        })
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
                let (x, y) = (self.compared(x)?, self.compared(y)?);
                self.compare_values(op, x, y)
            }
            ExprKind::Cast(x, to) => match (self.expr(x)?, self.fact(to)?) {
                (Val::Scalar(x), Known::Scalar(to)) => Ok(self.cast(x, to)),
                (Val::Enum(x), Known::Scalar(to)) => {
                    let discriminant = self.discriminant(&x);
                    Ok(self.cast(discriminant, to))
                }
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
            Some(Known::Flag(false)) => {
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
            Known::Length(length) => self.repeated(element, length),
            _ => Err(self.unsupported("this array")),
        }
    }

    fn range(&mut self, start: Option<&Expr>, end: Option<&Expr>, closed: bool) -> Flow<Val> {
        let mut bound = |expr: Option<&Expr>| expr.map(|expr| self.scalar_expr(expr)).transpose();
        let (start, end) = (bound(start)?, bound(end)?);
        Ok(Val::Range(Box::new(Range { start, end, closed })))
    }

    pub(super) fn shared(&mut self, fact: Fact, is_slice: bool, name: &str) -> Flow<Val> {
        let Known::Shared(kind) = self.fact(fact)? else {
            return Err(self.unsupported("this type of shared memory"));
        };
        Ok(Val::Ref(Place::Memory(match is_slice {
            true => self.declare_shared_slice(name, &kind),
            false => self.declare_shared(name, &kind),
        })))
    }

    fn block(&mut self, statements: &[Statement], tail: Option<&Expr>) -> Flow<Val> {
        for statement in statements {
            match statement {
                Statement::Expr(expr) => drop(self.expr(expr)?),
                Statement::Let {
                    pattern,
                    value: None,
                    ..
                } => self.declare(pattern),
                Statement::Let {
                    pattern,
                    value: Some(value),
                    otherwise,
                } => self.let_be(pattern, value, *otherwise)?,
            }
        }
        self.optional_expr(tail)
    }

    /// Faults with a message unless a condition holds.
    pub(super) fn assert(&mut self, holds: Value, message: &str) {
        if self.truth(holds) != Some(true) {
            let cause = self.b.cause(CauseData::Assertion(message.to_owned()));
            self.b.statement(Op::Assert(cause), &[holds]);
        }
    }
}
