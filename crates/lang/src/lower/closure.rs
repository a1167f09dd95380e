//! Closures. One is a struct with a field for each variable that it captures, and is inlined where it is called.

use std::rc::Rc;

use lanework_ir::Access;

use super::loans::Loan;
use super::value::{Nominal, Place, Val};
use super::{Flow, Lowering};
use crate::probe::{Callee, Traced};
use crate::tree::{self, At, Expr};

/// What calling a value runs.
pub(super) enum Code {
    Closure {
        tree: &'static tree::Closure,
        /// The function around it, whose facts it shares.
        traced: Traced,
        /// The functions that were being inlined where it was made.
        callers: Vec<&'static str>,
        loan: Rc<Loan>,
    },
    /// A function, and where it is named. A built-in one faults there.
    Function(Callee, At),
}

/// A closure or a function that is ready to be called any number of times.
pub(super) struct Callable {
    code: Rc<Code>,
    captures: Vec<Place>,
}

impl Code {
    /// Whether a call may change the closure itself.
    pub(super) fn has_state(&self) -> bool {
        match self {
            Self::Closure { tree, .. } => {
                tree.moves && tree.captures.iter().any(|capture| capture.changes)
            }
            Self::Function(..) => false,
        }
    }

    /// Whether both are the same piece of source. Different ones can have one type as function pointers.
    pub(super) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Closure { tree, loan, .. },
                Self::Closure {
                    tree: that,
                    loan: its,
                    ..
                },
            ) => std::ptr::eq(*tree, *that) && loan.is_like(its),
            (Self::Function(this, _), Self::Function(that, _)) => this.path == that.path,
            _ => false,
        }
    }
}

impl Lowering<'_> {
    pub(super) fn closure(&mut self, tree: &'static tree::Closure) -> Flow<Val> {
        let (mut captures, mut lent) = (Vec::new(), Vec::new());
        for capture in tree.captures {
            let place = self.frame.variables.get(&capture.variable);
            let place = match place.map(|place| place.settled().clone()) {
                // The body names another variable that is spelt alike.
                None | Some(Place::Late(_)) => {
                    captures.push(Val::UNIT);
                    continue;
                }
                Some(place) => place,
            };
            let units = self.named_units(capture, &place);
            captures.push(if tree.moves {
                self.load_for_closure(&place)?
            } else if stays(capture, &place) {
                // Rust may have moved or reborrowed the value, and then the variable can be set again.
                Val::Ref(Place::fixed(self.load_for_closure(&place)?))
            } else {
                lent.extend(units.into_iter().map(|unit| (capture.name, unit)));
                Val::Ref(place)
            });
        }
        let code = Code::Closure {
            tree,
            traced: self.frame.traced.clone(),
            callers: self.frame.callers.clone(),
            loan: self.lend(lent),
        };
        Ok(Val::Struct(Nominal::Closure(Rc::new(code)), captures))
    }

    /// Makes ready a closure, a function, or a reference to one.
    pub(super) fn callable(&mut self, value: Val) -> Flow<Callable> {
        let mut place = self.behind_references(Place::fixed(value))?;
        let Some(Nominal::Closure(code)) = self.nominal(&place) else {
            return Err(self.unsupported("calling this value"));
        };
        if code.has_state() && matches!(place, Place::Fixed(_)) {
            let value = self.load(&place)?;
            place = self.hold(value, "a closure", Access::Write)?;
        }
        let captures = self.parts(&place, Access::Write)?;
        Ok(Callable { code, captures })
    }

    pub(super) fn apply(&mut self, callable: &Callable, arguments: Vec<Val>) -> Flow<Val> {
        let (tree, loan, mut frame) = match &*callable.code {
            Code::Function(callee, at) => {
                return self.located(*at, |this| this.call(*callee, arguments));
            }
            Code::Closure {
                tree,
                traced,
                callers,
                loan,
            } => (*tree, loan, self.frame_for(traced.clone(), callers.clone())),
        };
        for (capture, place) in tree.captures.iter().zip(&callable.captures) {
            let place = match tree.moves {
                true => place.clone(),
                false => match self.load(place)? {
                    Val::Ref(place) => place,
                    _ => continue,
                },
            };
            frame.define(capture.variable, capture.name, place);
        }
        self.loans.running.push(loan.clone());
        let result = self.enter(frame, &tree.function, arguments);
        self.loans.running.pop();
        result
    }

    /// `callee(arguments)`, where the callee is a value.
    pub(super) fn apply_expr(&mut self, callee: &Expr, arguments: &[Expr]) -> Flow<Val> {
        let callee = self.borrow(callee, Access::Write)?;
        let (callable, arguments) = (self.callable(callee)?, self.exprs(arguments)?);
        self.apply(&callable, arguments)
    }
}

/// Whether a closure leaves a small variable as it is.
fn stays(capture: &tree::Capture, place: &Place) -> bool {
    match place {
        Place::Pointer(_) => !capture.replaces,
        _ => !capture.changes && is_small(place),
    }
}

/// Whether a place is a few locals.
fn is_small(place: &Place) -> bool {
    match place.settled() {
        Place::Cell(_) | Place::Pointer(_) | Place::Late(_) => true,
        Place::Record(parts) | Place::Struct(_, parts) => parts.iter().all(is_small),
        Place::Enum(place) => place.payloads.iter().all(is_small),
        _ => false,
    }
}
