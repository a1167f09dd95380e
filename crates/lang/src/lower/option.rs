//! The built-in methods of `Option` and `Result`, `?`, and the functions of `mem`.

use std::rc::Rc;

use lanework_ir::{Access, BinaryOp, Scalar, UnaryOp, Value};

use super::builtin::{Call, Class, Family};
use super::nominal::{OPTION, RESULT};
use super::value::{Enum, Place, Val};
use super::{Flow, Lowering, Stop};
use crate::tree::{Expr, ExprKind, Label};

#[rustfmt::skip]
pub(super) const FAMILY: Family = Family {
    names: &[
        "is_some", "is_none", "is_some_and", "is_none_or", "unwrap", "expect", "unwrap_or", "unwrap_or_else",
        "unwrap_or_default", "map", "map_or", "map_or_else", "and", "and_then", "or", "or_else", "xor", "filter",
        "zip", "flatten", "copied", "cloned", "as_ref", "as_mut", "take", "replace", "get_or_insert", "ok_or",
        "is_ok", "is_err", "ok", "then", "then_some", "insert", "get_or_insert_with", "mem::swap", "mem::replace",
        "mem::take",
    ],
    changing: CHANGING,
    lower: |this, call| this.option_call(call),
};

const CHANGING: &[&str] = &[
    "as_mut",
    "take",
    "replace",
    "insert",
    "get_or_insert",
    "get_or_insert_with",
];

/// An `Option` or a `Result`, as whether it is `Some` or `Ok`, and what it then holds.
struct Maybe {
    is_some: Value,
    /// It is missing if the value is never `Some`.
    inner: Option<Val>,
}

impl Lowering<'_> {
    /// `Some(payload)` or `None`.
    pub(super) fn option(&mut self, is_some: Value, payload: Val) -> Val {
        let mut value = Enum::new(OPTION, self.cast(is_some, Scalar::U32));
        value.payloads[1] = Some(Val::Record(vec![payload]));
        Val::Enum(Rc::new(value))
    }

    pub(super) fn some(&mut self, payload: Val) -> Val {
        self.variant(OPTION, 1, vec![payload])
    }

    pub(super) fn none(&mut self) -> Val {
        let tag = self.b.constant(0_u32);
        self.enum_value(OPTION, tag)
    }

    /// `value?`
    pub(super) fn question(&mut self, value: &Expr, exit: Label) -> Flow<Val> {
        let Val::Enum(value) = self.expr(value)? else {
            return Err(self.unsupported("this `?`"));
        };
        let (mut failure, good) = (Enum::clone(&value), usize::from(value.outline == OPTION));
        failure.payloads[good] = None;
        let maybe = self.maybe(&Val::Enum(value))?;
        self.either(
            maybe,
            |_, inner| Ok(inner),
            |this| this.leave(exit, Val::Enum(Rc::new(failure))),
        )
    }

    fn maybe(&mut self, value: &Val) -> Flow<Maybe> {
        let Val::Enum(value) = value else {
            return Err(self.unsupported("this method"));
        };
        let good = usize::from(value.outline == OPTION);
        let inner =
            (value.payloads[good].as_ref()).and_then(|payload| payload.parts()?.first().cloned());
        let is_some = match inner {
            Some(_) => self.is_variant(value.tag, good),
            None => self.b.constant(false),
        };
        Ok(Maybe { is_some, inner })
    }

    fn either(
        &mut self,
        maybe: Maybe,
        some: impl FnOnce(&mut Self, Val) -> Flow<Val>,
        none: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        let some = |this: &mut Self| some(this, maybe.inner.ok_or(Stop::Unreachable)?);
        self.branch(maybe.is_some, some, none)
    }

    fn call_once(&mut self, callee: &Val, arguments: Vec<Val>) -> Flow<Val> {
        let callable = self.callable(callee.clone())?;
        self.apply(&callable, arguments)
    }

    fn option_call(&mut self, call: &Call) -> Flow<Option<Val>> {
        let of_both = ["unwrap", "expect", "unwrap_or", "unwrap_or_default"].contains(&call.name);
        let of_result = ["is_ok", "is_err", "ok"].contains(&call.name);
        let of_bool = call.name.starts_with("then");
        match self.peek(&call.receiver) {
            _ if call.name.starts_with("mem::") => self.exchange(call).map(Some),
            Class::Scalar(Scalar::Bool) if of_bool => self.then(call).map(Some),
            Class::Enum(outline) if outline == RESULT && (of_both || of_result) => {
                self.option_method(call)
            }
            Class::Enum(outline) if outline == OPTION && !of_bool && !of_result => {
                match call.name {
                    name if name == "as_ref" || CHANGING.contains(&name) => {
                        self.option_in_place(call).map(Some)
                    }
                    _ => self.option_method(call),
                }
            }
            _ => Ok(None),
        }
    }

    /// The functions of `mem`.
    fn exchange(&mut self, call: &Call) -> Flow<Val> {
        let place = &call.receiver;
        let other = match (self.arguments(call)?.pop(), self.peek(place)) {
            (Some(other), _) => other,
            (None, Class::Scalar(scalar)) => Val::Scalar(self.b.bits(scalar, 0)),
            (None, Class::Enum(outline)) if outline == OPTION => self.none(),
            (None, _) => {
                let remedy = "write `mem::replace(.., Default::default())`";
                return Err(self.refuse("this default is no number or `Option`", remedy));
            }
        };
        // The receiver is behind all references, and these functions follow only one.
        if call.owner.contains("<&") {
            return Err(self.unsupported("exchanging references"));
        }
        let old = self.load(place)?;
        match other {
            Val::Ref(other) if call.name == "mem::swap" => {
                let new = self.load(&other)?;
                self.store(place, new)?;
                self.store(&other, old).map(|()| Val::UNIT)
            }
            new => self.store(place, new).map(|()| old),
        }
    }

    fn then(&mut self, call: &Call) -> Flow<Val> {
        let holds = self.scalar(Val::Ref(call.receiver.clone()))?;
        let argument = self.arguments(call)?.remove(0);
        if call.name == "then_some" {
            return Ok(self.option(holds, argument));
        }
        let some = |this: &mut Self| {
            let inner = this.call_once(&argument, Vec::new())?;
            Ok(this.some(inner))
        };
        self.branch(holds, some, |this| Ok(this.none()))
    }

    fn option_in_place(&mut self, call: &Call) -> Flow<Val> {
        let place = self.checked(call.receiver.clone(), super::builtin::access_of(call.name));
        let argument = self.arguments(call)?.pop();
        let insert = |this: &mut Self| {
            let new = match argument.clone() {
                Some(make) if call.name.ends_with("_with") => {
                    let inner = this.call_once(&make, Vec::new())?;
                    this.some(inner)
                }
                Some(inner) => this.some(inner),
                None => this.none(),
            };
            this.store(&place, new).map(|()| Val::UNIT)
        };
        match call.name {
            "take" | "replace" => {
                let old = self.load(&place)?;
                return insert(self).map(|_| old);
            }
            "insert" => drop(insert(self)?),
            _ => {}
        }
        let tag = self.tag(&place)?;
        let is_some = self.is_variant(tag, 1);
        if call.name.starts_with("get_or") {
            self.branch(is_some, |_| Ok(Val::UNIT), insert)?;
        }
        let Some(payload) = self.payload(&place, 1)? else {
            return Ok(self.none());
        };
        let inner = Val::Ref(self.field(&payload, "0", Access::Read)?);
        Ok(if argument.is_some() {
            inner
        } else {
            self.option(is_some, inner)
        })
    }

    fn option_method(&mut self, call: &Call) -> Flow<Option<Val>> {
        let value = self.load(&call.receiver)?;
        let maybe = self.maybe(&value)?;
        if let "unwrap" | "expect" = call.name {
            let message = match call.written.first().map(|message| &message.kind) {
                Some(ExprKind::Text(text)) => text,
                _ => "there is a value to unwrap",
            };
            self.assert(maybe.is_some, message);
            return maybe.inner.map(Some).ok_or(Stop::Unreachable);
        }
        let (arguments, is_some) = (self.arguments(call)?, maybe.is_some);
        let none = |this: &mut Self| Ok(this.none());
        let same = |_: &mut Self, inner| Ok(inner);
        let result = match (call.name, &arguments[..]) {
            ("is_some" | "is_ok", []) => Ok(Val::Scalar(is_some)),
            ("is_none" | "is_err", []) => Ok(Val::Scalar(self.unary(UnaryOp::Not, is_some))),
            ("is_some_and" | "is_none_or", [test]) => self.either(
                maybe,
                |this, inner| this.call_once(test, vec![inner]),
                |this| Ok(Val::Scalar(this.b.constant(call.name == "is_none_or"))),
            ),
            ("unwrap_or", [other]) => self.either(maybe, same, |_| Ok(other.clone())),
            ("unwrap_or_else", [other]) => {
                self.either(maybe, same, |this| this.call_once(other, Vec::new()))
            }
            ("unwrap_or_default", []) => match call.result_scalar() {
                Some(scalar) => {
                    self.either(maybe, same, |this| Ok(Val::Scalar(this.b.bits(scalar, 0))))
                }
                None => Err(self.refuse(
                    "this default is no number",
                    "write `unwrap_or(Default::default())`",
                )),
            },
            ("map", [change]) => {
                let some = |this: &mut Self, inner| {
                    let changed = this.call_once(change, vec![inner])?;
                    Ok(this.some(changed))
                };
                self.either(maybe, some, none)
            }
            ("map_or" | "map_or_else", [other, change]) => self.either(
                maybe,
                |this, inner| this.call_once(change, vec![inner]),
                |this| match call.name {
                    "map_or" => Ok(other.clone()),
                    _ => this.call_once(other, Vec::new()),
                },
            ),
            ("and", [other]) => self.either(maybe, |_, _| Ok(other.clone()), none),
            ("and_then", [next]) => {
                self.either(maybe, |this, inner| this.call_once(next, vec![inner]), none)
            }
            ("or", [other]) => self.either(maybe, |_, _| Ok(value), |_| Ok(other.clone())),
            ("or_else", [other]) => self.either(
                maybe,
                |_, _| Ok(value),
                |this| this.call_once(other, Vec::new()),
            ),
            ("xor", [other]) => {
                let second = self.maybe(other)?;
                let first = |this: &mut Self, _| this.branch(second.is_some, none, |_| Ok(value));
                self.either(maybe, first, |_| Ok(other.clone()))
            }
            ("filter", [test]) => {
                let some = |this: &mut Self, inner: Val| {
                    let keeps =
                        this.call_once(test, vec![Val::Ref(Place::fixed(inner.clone()))])?;
                    let keeps = this.scalar(keeps)?;
                    Ok(this.option(keeps, inner))
                };
                self.either(maybe, some, none)
            }
            ("zip", [other]) => {
                let other = self.maybe(other)?;
                let both = self.binary(BinaryOp::And, is_some, other.is_some);
                Ok(match maybe.inner.zip(other.inner) {
                    Some((first, second)) => self.option(both, Val::Record(vec![first, second])),
                    None => self.none(),
                })
            }
            ("flatten", []) => self.either(maybe, same, none),
            ("copied" | "cloned", []) => {
                let some = |this: &mut Self, inner| {
                    let Val::Ref(place) = inner else {
                        return Err(this.unsupported("this method"));
                    };
                    let inner = this.load(&place)?;
                    if call.name == "cloned" {
                        this.expect_cloneable(&inner)?;
                    }
                    Ok(this.some(inner))
                };
                self.either(maybe, some, none)
            }
            ("ok", []) => self.either(maybe, |this, inner| Ok(this.some(inner)), none),
            ("ok_or", [error]) => self.either(
                maybe,
                |this, inner| Ok(this.variant(RESULT, 0, vec![inner])),
                |this| Ok(this.variant(RESULT, 1, vec![error.clone()])),
            ),
            _ => return Ok(None),
        };
        result.map(Some)
    }
}
