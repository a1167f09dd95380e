//! Calls of functions, methods and operators: which code Rust would run, and inlining it.

use std::cell::OnceCell;
use std::hash::{DefaultHasher, Hash, Hasher};

use lanework_ir::{Access, CompareOp, UnaryOp};

use super::builtin::{Call, Class, access_of, scalar_named};
use super::limits::MAX_CALL_DEPTH;
use super::value::{Place, Val};
use super::{Flow, Frame, Lowering, Stop};
use crate::probe::{Callee, Conversion, Known, Shadow, Syntax, Target, Traced};
use crate::tree::{Expr, ExprKind, Fact, Function, Taken};

impl Lowering<'_> {
    pub(super) fn callee(&self, fact: Fact) -> Flow<Callee> {
        match self.fact(fact)? {
            Known::Callee(callee) => Ok(callee),
            _ => Err(self.unsupported("this call")),
        }
    }

    /// A call of a function by its path. The path of the real function tells whether the twin is its own.
    pub(super) fn call(&mut self, callee: Callee, mut arguments: Vec<Val>) -> Flow<Val> {
        let (path, of_trait) = (callee.path, callee.path.starts_with('<'));
        match ((callee.target)(), callee.syntax) {
            (Target::Function(traced), Syntax::Free(twin)) if without_generics(path) == twin => {
                return self.inline(traced, arguments);
            }
            (Target::Function(traced), Syntax::Associated) => {
                return self.inline(traced, arguments);
            }
            (Target::OfTrait(traced, _), _) if of_trait => return self.inline(traced, arguments),
            (Target::PlainImpl(ty), _) if of_trait => return Err(self.plain_impl(ty)),
            _ => {}
        }
        let bare = without_generics(path);
        let segments = if matches!(callee.syntax, Syntax::Free(_)) {
            2
        } else {
            1
        };
        let start = bare.rmatch_indices("::").nth(segments - 1);
        let first = if arguments.is_empty() {
            Val::UNIT
        } else {
            arguments.remove(0)
        };
        let call = Call {
            name: &bare[start.map_or(0, |(at, _)| at + 2)..],
            receiver: self.behind_references(Place::fixed(first))?,
            written: &[],
            owner: path,
            result: callee.result,
            arguments: OnceCell::from(arguments),
            number: OnceCell::new(),
        };
        if !is_standard(path) {
            let remedy = "add `#[device]` to it or to its `impl`, or rename it if it hides a function that has it";
            return Err(self.refuse(&format!("`{path}` is not a `#[device]` function"), remedy));
        }
        let result = self.built_in(&call)?;
        result.ok_or_else(|| self.unsupported(&format!("`{path}`")))
    }

    pub(super) fn method(
        &mut self,
        name: &str,
        callee: Fact,
        receiver: &Expr,
        arguments: &[Expr],
    ) -> Flow<Val> {
        let callee = self.callee(callee)?;
        // A bound's method is the trait's, whatever else the type has.
        let on_parameter = matches!(callee.syntax, Syntax::Method { on_parameter: true });
        let (traced, shadow) = match (callee.target)() {
            Target::Function(traced) => (Some(traced), Shadow::No),
            Target::OfTrait(traced, _) if on_parameter => (Some(traced), Shadow::No),
            Target::OfTrait(traced, shadow) => (Some(traced), shadow),
            Target::PlainImpl(ty) => return Err(self.plain_impl(ty)),
            Target::BuiltIn => (None, Shadow::Yes),
        };
        let taken = traced.as_ref().map(|traced| traced.function.receiver);
        let access = match taken {
            None => access_of(name),
            Some(Some(Taken::Borrowed(access))) => access,
            Some(_) => Access::Read,
        };
        let place = match traced {
            None if !super::place::is_place(receiver) => {
                self.temporary_receiver(receiver, access)?
            }
            _ => self.referent(receiver, access)?,
        };
        let is_number = matches!(self.peek(&place), Class::Scalar(_));
        let call = Call {
            name,
            receiver: place,
            written: arguments,
            owner: callee.path,
            result: callee.result,
            arguments: OnceCell::new(),
            number: OnceCell::new(),
        };
        // A number's own methods take it by value, so they win over a trait's that do the same.
        let by_value = taken == Some(Some(Taken::ByValue));
        if (traced.is_none() || (shadow != Shadow::No && is_number && by_value))
            && let Some(result) = self.built_in(&call)?
        {
            return Ok(result);
        }
        let Some(traced) = traced else {
            return Err(self.refuse(
                &format!("the method `{name}` is not built in for `{}`", callee.path),
                "put `#[device]` on the `impl` and the trait that define it",
            ));
        };
        let is_free = is_number && (by_value || !crate::probe::is_built_in(name));
        if shadow == Shadow::Yes || (shadow == Shadow::Perhaps && !is_free) {
            let has = if shadow == Shadow::Yes {
                "has"
            } else {
                "may have"
            };
            return Err(self.refuse(
                &format!("`{}` {has} a method `{name}` of its own, which hides the trait's", callee.path),
                &format!("call the trait's as `Trait::{name}(..)`, or put `#[device]` on the type's own `impl`"),
            ));
        }
        let mut values = vec![match (by_value, call.number.get()) {
            (true, Some(&number)) => Val::Scalar(number),
            (true, None) => self.load(&call.receiver)?,
            (false, _) => Val::Ref(self.checked(call.receiver.clone(), access)),
        }];
        values.extend(self.arguments(&call)?);
        self.inline(traced, values)
    }

    /// The place of a built-in method's receiver that names none. An iterator's constants stay known.
    fn temporary_receiver(&mut self, receiver: &Expr, access: Access) -> Flow<Place> {
        let place = match self.expr(receiver)? {
            value @ (Val::Ref(_) | Val::Range(_) | Val::Iter(_)) => Place::fixed(value),
            value => self.located(receiver.at, |this| this.hold(value, "a temporary", access))?,
        };
        self.behind_references(place)
    }

    fn plain_impl(&self, ty: &str) -> Stop {
        self.refuse(
            &format!("this trait's `impl` for `{ty}` is not device code"),
            "put `#[device]` on it",
        )
    }

    /// The code of an operator, if it is the user's.
    pub(super) fn overload(&self, fact: Fact) -> Flow<Option<Traced>> {
        match self.fact(fact)? {
            Known::Overload(trace) => Ok(trace()),
            _ => Err(self.unsupported("this operator")),
        }
    }

    /// An operator of the user's, other than an index.
    pub(super) fn overloaded(&mut self, traced: Traced, operator: &Expr) -> Flow<Val> {
        let arguments = match operator.kind {
            ExprKind::Unary(_, x) => vec![self.expr(x)?],
            ExprKind::Binary(_, x, y) => vec![self.expr(x)?, self.expr(y)?],
            ExprKind::Update { place, value, .. } => {
                vec![self.borrow(place, Access::Write)?, self.expr(value)?]
            }
            ExprKind::Compare(_, x, y) => vec![
                self.borrow_referent(x, Access::Read)?,
                self.borrow_referent(y, Access::Read)?,
            ],
            _ => return Err(self.unsupported("this operator")),
        };
        match (self.inline(traced, arguments)?, &operator.kind) {
            (Val::Scalar(equal), ExprKind::Compare(CompareOp::Ne, ..)) => {
                Ok(Val::Scalar(self.unary(UnaryOp::Not, equal)))
            }
            (result, _) => Ok(result),
        }
    }

    /// The place that an `Index` or an `IndexMut` of the user's gives.
    pub(super) fn overloaded_index(
        &mut self,
        traced: Traced,
        [base, index]: [&Expr; 2],
        access: Access,
    ) -> Flow<Place> {
        let arguments = vec![self.borrow_referent(base, access)?, self.expr(index)?];
        match self.inline(traced, arguments)? {
            Val::Ref(place) => Ok(place),
            _ => Err(self.unsupported("this index")),
        }
    }

    fn borrow_referent(&mut self, expr: &Expr, access: Access) -> Flow<Val> {
        let place = self.referent(expr, access)?;
        Ok(Val::Ref(self.checked(place, access)))
    }

    /// `from` and `into`.
    pub(super) fn convert(&mut self, value: &Expr, fact: Fact) -> Flow<Val> {
        let Known::Conversion(Conversion { from, to, overload }) = self.fact(fact)? else {
            return Err(self.unsupported("this conversion"));
        };
        match (self.expr(value)?, overload(), scalar_named(to)) {
            (value, Some(traced), _) => self.inline(traced, vec![value]),
            (value, ..) if from == to => Ok(value),
            (Val::Scalar(x), _, Some(to)) => Ok(Val::Scalar(self.cast(x, to))),
            _ => Err(self.refuse(
                &format!("the conversion from `{from}` to `{to}` is not device code"),
                "put `#[device]` on an `impl` of `From`, or write a `#[device]` function",
            )),
        }
    }

    /// Lowers a function's body in a frame of its own.
    pub(super) fn inline(&mut self, traced: Traced, arguments: Vec<Val>) -> Flow<Val> {
        let (function, mut callers) = (traced.function, self.frame.callers.clone());
        if callers.contains(&traced.identity) {
            return Err(self.refuse(
                &format!("`{}` calls itself", function.name),
                "device code has no recursion: write a loop",
            ));
        }
        callers.push(traced.identity);
        let frame = self.frame_for(traced, callers);
        self.enter(frame, function, arguments)
    }

    /// An empty frame for a call from here.
    pub(super) fn frame_for(&self, traced: Traced, callers: Vec<&'static str>) -> Frame {
        let mut path = DefaultHasher::new();
        (self.frame.path, self.at, traced.identity).hash(&mut path);
        Frame {
            callers,
            path: path.finish(),
            depth: self.frame.depth + 1,
            ..Frame::new(traced)
        }
    }

    pub(super) fn enter(
        &mut self,
        frame: Frame,
        function: &Function,
        arguments: Vec<Val>,
    ) -> Flow<Val> {
        if frame.depth > MAX_CALL_DEPTH {
            let problem = format!("calls are nested more than {MAX_CALL_DEPTH} deep");
            return Err(self.refuse(&problem, "use fewer layers of helpers"));
        }
        let caller = std::mem::replace(&mut self.frame, frame);
        let result = self.labelled(function.exit, |this| {
            for (pattern, argument) in function.parameters.iter().zip(arguments) {
                this.bind(pattern, argument)?;
            }
            this.expr(&function.body)
        });
        self.frame = caller;
        result
    }
}

/// A function's path without the generic arguments at its end.
fn without_generics(path: &str) -> &str {
    let mut depth = 0;
    for (at, character) in path.char_indices().rev() {
        match character {
            '>' if !path[..at].ends_with('-') => depth += 1,
            '<' => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            return if character == '<' { &path[..at] } else { path };
        }
    }
    path
}

/// Whether the function with this path is declared by the standard library or by this crate.
fn is_standard(path: &str) -> bool {
    let declarer = match path.starts_with('<') {
        true => without_generics(path).rsplit(" as ").next(),
        false => Some(path),
    };
    let first = declarer.and_then(|path| path.split("::").next());
    first.is_some_and(|first| {
        ["core", "std", "half", "lanework_lang"].contains(&first) || scalar_named(first).is_some()
    })
}
