//! What rustc inferred about a function.

use std::any::type_name;
use std::rc::Rc;

use lanework_client::{Data, Element, Kind, Outline, Outlined};
use lanework_ir::{Const, Scalar};

use super::{Shared, Slot, Target, Tracer};
use crate::tree::{Fact, Function};

/// One specialisation of a function.
#[derive(Clone, Debug)]
pub struct Traced {
    pub(crate) function: &'static Function,
    /// Differs between functions and between specialisations.
    pub(crate) identity: &'static str,
    facts: Rc<[Known]>,
}

impl Traced {
    pub(crate) fn fact(&self, Fact(index): Fact) -> Option<Known> {
        self.facts.get(index).cloned()
    }
}

/// Collects facts, in the order of their handles.
#[derive(Debug, Default)]
pub struct Facts(Vec<Known>);

/// What a [`Fact`] stands for.
#[derive(Clone, Debug)]
pub enum Known {
    Constant(Rc<Datum>),
    /// A constant of which only the variant is known.
    Variant(&'static Outline, usize),
    Flag(bool),
    Scalar(Scalar),
    TypeName(&'static str),
    Length(usize),
    Shared(Kind),
    /// A struct or an enum, and whether dropping it runs code.
    Outline(&'static Outline, bool),
    Callee(Callee),
    Overload(fn() -> Option<Traced>),
    Conversion(Conversion),
}

/// A value from the host.
#[derive(Debug)]
pub struct Datum {
    pub(crate) kind: Kind,
    pub(crate) scalars: Vec<Const>,
}

impl Datum {
    pub(crate) fn of<T: Data>(value: &T) -> Self {
        let (kind, mut scalars) = (T::kind(), Vec::new());
        T::put(value, &mut |scalar| scalars.push(scalar));
        Self { kind, scalars }
    }
}

/// The function that a call names.
#[derive(Clone, Copy, Debug)]
pub struct Callee {
    pub(crate) syntax: Syntax,
    /// The function's path with its generic arguments, or the type of a method's receiver.
    pub(crate) path: &'static str,
    /// The name of the result's type.
    pub(crate) result: &'static str,
    pub(crate) target: fn() -> Target,
}

/// How a call names its function.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Syntax {
    /// `f(..)`, with the path of the struct that holds the twin.
    Free(&'static str),
    /// `T::f(..)`
    Associated,
    /// `x.f(..)`, and whether the type of `x` is a parameter.
    Method { on_parameter: bool },
}

/// A `from` or an `into`.
#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    pub(crate) from: &'static str,
    pub(crate) to: &'static str,
    pub(crate) overload: fn() -> Option<Traced>,
}

/// The value of a path.
#[derive(Debug)]
pub struct Hoisted<T>(pub T);

impl<T: Data> Hoisted<T> {
    /// All of the value.
    pub fn known(self) -> Known {
        Known::Constant(Rc::new(Datum::of(&self.0)))
    }
}

/// The answer for a value that cannot pass to a device.
pub trait NotData<T> {
    /// Its variant, which is all of one without fields.
    fn known(self) -> Known
    where
        T: Unit;
}

impl<T> NotData<T> for Hoisted<T> {
    fn known(self) -> Known
    where
        T: Unit,
    {
        self.0.variant()
    }
}

/// A type that may have values without fields.
#[diagnostic::on_unimplemented(
    message = "a constant of type `{Self}` cannot be used in device code",
    note = "put `#[derive(Data)]` on a struct or an enum, and give a type parameter the bound `Data`"
)]
pub trait Unit {
    /// The fact of its variant.
    fn variant(&self) -> Known;
}

#[diagnostic::do_not_recommend]
impl<T: Outlined> Unit for T {
    fn variant(&self) -> Known {
        Known::Variant(T::OUTLINE, <T as Outlined>::variant(self))
    }
}

impl Facts {
    /// Adds a constant's value.
    pub fn constant<T: Data>(&mut self, value: T) {
        self.0.push(Hoisted(value).known());
    }

    /// Adds what is known of a [`Hoisted`] value.
    pub fn path(&mut self, known: Known) {
        self.0.push(known);
    }

    /// Adds the answer to a question about types.
    pub fn flag(&mut self, flag: bool) {
        self.0.push(Known::Flag(flag));
    }

    /// Adds the type that a cast gives.
    pub fn scalar<T: Element>(&mut self, _: Slot<T>) {
        self.0.push(Known::Scalar(T::SCALAR));
    }

    /// Adds the name of a type.
    pub fn type_name<T>(&mut self, _: Slot<T>) {
        self.0.push(Known::TypeName(type_name::<T>()));
    }

    /// Adds the length of an array.
    pub fn length<T, const N: usize>(&mut self, _: Slot<[T; N]>) {
        self.0.push(Known::Length(N));
    }

    /// Adds the type of a shared array.
    pub fn shared<T: Shared<Form>, Form>(&mut self, _: Slot<T>) {
        self.0.push(Known::Shared(T::kind()));
    }

    /// Adds a struct or an enum.
    pub fn outline<T: Outlined>(&mut self, _: Slot<T>) {
        let drops = std::mem::needs_drop::<T>();
        self.0.push(Known::Outline(T::OUTLINE, drops));
    }

    /// Adds the code of an operator.
    pub fn overload(&mut self, overload: fn() -> Option<Traced>) {
        self.0.push(Known::Overload(overload));
    }

    /// Adds a conversion.
    pub fn conversion<To, From>(
        &mut self,
        _: Slot<To>,
        _: Slot<From>,
        overload: fn() -> Option<Traced>,
    ) {
        let (from, to) = (type_name::<From>(), type_name::<To>());
        let conversion = Conversion { from, to, overload };
        self.0.push(Known::Conversion(conversion));
    }

    /// Adds a free function, with the struct of its name.
    pub fn free<F, R, T: Tracer, Twin>(
        &mut self,
        _: Slot<F>,
        _: Slot<R>,
        _: Slot<T>,
        _: Slot<Slot<Twin>>,
    ) {
        self.callee::<F, R, T>(Syntax::Free(type_name::<Twin>()));
    }

    /// Adds a function of a type or a trait.
    pub fn associated<F, R, T: Tracer>(&mut self, _: Slot<F>, _: Slot<R>, _: Slot<T>) {
        self.callee::<F, R, T>(Syntax::Associated);
    }

    /// Adds a method of `Receiver`.
    pub fn method<Receiver: ?Sized, R, T: Tracer>(
        &mut self,
        _: Slot<Receiver>,
        _: Slot<R>,
        _: Slot<T>,
        on_parameter: bool,
    ) {
        self.callee::<Receiver, R, T>(Syntax::Method { on_parameter });
    }

    fn callee<Path: ?Sized, R, T: Tracer>(&mut self, syntax: Syntax) {
        self.0.push(Known::Callee(Callee {
            syntax,
            path: type_name::<Path>(),
            result: type_name::<R>(),
            target: T::trace,
        }));
    }

    /// Pairs the facts with their function. The closure is there for its type, which belongs to one specialisation.
    pub fn of<Identity: Fn()>(self, function: &'static Function, _: Identity) -> Traced {
        Traced {
            function,
            identity: type_name::<Identity>(),
            facts: self.0.into(),
        }
    }
}
