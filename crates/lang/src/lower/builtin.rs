//! Built-in methods and functions: how a call finds the code that lowers it.
//!
//! The macros know none of their names. rustc has typed the real call, and each [`Family`] that lists the name looks
//! at the receiver and takes the call or leaves it. To add some, write a family in a file of its own and list it in
//! [`FAMILIES`]. A receiver of a new type also needs [`BuiltIn`](crate::probe::BuiltIn).

use std::cell::OnceCell;

use lanework_client::Outline;
use lanework_ir::{Access, Scalar, Value};

use super::value::{Place, Val};
use super::{Flow, Lowering};
use crate::tree::Expr;

/// All that is built in. A name may be in several families, which are asked in this order.
pub(crate) const FAMILIES: &[Family] = &[
    super::numbers::FAMILY,
    super::methods::FAMILY,
    super::option::FAMILY,
    super::view::FAMILY,
    super::slice::FAMILY,
    super::iterate::ADAPTORS,
    super::iterate::CONSUMERS,
    super::collective::FAMILY,
    super::unchecked::FAMILY,
];

/// Some built-in methods and functions.
pub(crate) struct Family {
    /// A free function goes by its module and its name, as in `mem::swap`.
    pub(crate) names: &'static [&'static str],
    /// Those of the names that change their receiver.
    pub(super) changing: &'static [&'static str],
    /// Gives `None` unless the standard library or this crate has the method for this very receiver: any other is
    /// some trait's. It must then have changed nothing.
    pub(super) lower: fn(&mut Lowering<'_>, &Call<'_>) -> Flow<Option<Val>>,
}

/// A call of what may be built in.
pub(super) struct Call<'a> {
    pub(super) name: &'a str,
    /// The receiver behind all references, with indices that may be unchecked. For a function, it is the first
    /// argument or `()`.
    pub(super) receiver: Place,
    /// The other arguments as written, unless they are evaluated already.
    pub(super) written: &'a [Expr],
    /// The name of the receiver's type, or the function's path.
    pub(super) owner: &'a str,
    /// The name of the result's type.
    pub(super) result: &'a str,
    pub(super) arguments: OnceCell<Vec<Val>>,
    pub(super) number: OnceCell<Value>,
}

/// What a place holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    Scalar(Scalar),
    Item,
    /// An array that is in no memory.
    Array,
    /// A slice, a view, or an array in memory.
    Memory,
    Enum(&'static Outline),
    Struct,
    Reference,
    /// A range or an iterator.
    Iterator,
    Other,
}

impl Call<'_> {
    /// Whether the receiver is of this crate's type with this name.
    pub(super) fn is_on(&self, name: &str) -> bool {
        let path = self.owner.split('<').next().unwrap_or_default();
        path.starts_with("lanework_lang::") && path.split("::").any(|segment| segment == name)
    }

    /// The type of the result, if that is a number or a `bool`.
    pub(super) fn result_scalar(&self) -> Option<Scalar> {
        scalar_named(self.result)
    }

    /// The length of the result, if that is an array.
    pub(super) fn result_length(&self) -> Option<usize> {
        let (_, length) = self.result.strip_suffix(']')?.rsplit_once("; ")?;
        length.parse().ok()
    }
}

/// The scalar of the Rust type with this name.
pub(super) fn scalar_named(name: &str) -> Option<Scalar> {
    let name = match name {
        "usize" => "u64",
        "isize" => "i64",
        _ if name.starts_with("half::") => name.rsplit("::").next()?,
        _ => name,
    };
    let mut scalars = Scalar::ALL.iter().copied();
    scalars.find(|scalar| scalar.name() == name)
}

/// How a built-in method of this name uses its receiver.
pub(super) fn access_of(name: &str) -> Access {
    let changes = |family: &Family| family.changing.contains(&name);
    match FAMILIES.iter().any(changes) {
        true => Access::Write,
        false => Access::Read,
    }
}

impl Lowering<'_> {
    /// Lowers a call, if it is built in.
    pub(super) fn built_in(&mut self, call: &Call) -> Flow<Option<Val>> {
        for family in FAMILIES {
            if family.names.contains(&call.name)
                && let Some(result) = (family.lower)(self, call)?
            {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }

    /// The arguments after the receiver, which are evaluated once.
    pub(super) fn arguments(&mut self, call: &Call) -> Flow<Vec<Val>> {
        if let Some(arguments) = call.arguments.get() {
            return Ok(arguments.clone());
        }
        let arguments = self.exprs(call.written)?;
        Ok(call.arguments.get_or_init(|| arguments).clone())
    }

    /// The receiver and the arguments of a method that takes only numbers, if the receiver is a number or a `bool`.
    pub(super) fn number_operands(&mut self, call: &Call) -> Flow<Option<Vec<Value>>> {
        if !matches!(self.peek(&call.receiver), Class::Scalar(_)) || call.is_on("Atomic") {
            return Ok(None);
        }
        let receiver = match call.number.get() {
            Some(&receiver) => receiver,
            None => self.scalar(Val::Ref(call.receiver.clone()))?,
        };
        let mut operands = vec![*call.number.get_or_init(|| receiver)];
        for argument in self.arguments(call)? {
            // `Ord`'s methods on references give a reference.
            if matches!(argument, Val::Ref(_)) && call.result.starts_with('&') {
                let problem = "this method is called on references";
                return Err(self.refuse(problem, "dereference them with `*`"));
            }
            operands.push(self.scalar(argument)?);
        }
        Ok(Some(operands))
    }

    /// What a place holds. Nothing is loaded.
    pub(super) fn peek(&self, place: &Place) -> Class {
        match place.settled() {
            Place::Fixed(value) => self.class_of(value),
            Place::Cell(cell) => self.class_of(&cell.first),
            Place::Struct(..) => Class::Struct,
            Place::Enum(place) => Class::Enum(place.outline),
            Place::Array(..) => Class::Array,
            Place::Pointer(_) => Class::Reference,
            Place::Choice(choice) => self.peek(&choice.options[0]),
            Place::Memory(part) => part.class(),
            Place::Record(_) | Place::Late(_) => Class::Other,
        }
    }

    fn class_of(&self, value: &Val) -> Class {
        match value {
            Val::Scalar(value) => Class::Scalar(self.scalar_of(*value)),
            Val::Item => Class::Item,
            Val::Array(_) | Val::Repeat(..) => Class::Array,
            Val::Range(_) | Val::Iter(_) => Class::Iterator,
            Val::Enum(value) => Class::Enum(value.outline),
            Val::Struct(..) => Class::Struct,
            Val::Ref(_) => Class::Reference,
            _ => Class::Other,
        }
    }
}
