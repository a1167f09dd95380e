//! What rustc inferred about a function.

use std::any::type_name;
use std::rc::Rc;

use lanework_client::Element;
use lanework_ir::Scalar;

use super::{Data, Datum, Shared, Slot, Tracer};
use crate::tree::{Fact, Function};

/// One specialisation of a function.
#[derive(Clone, Debug)]
pub struct Traced {
    pub(crate) function: &'static Function,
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
pub(crate) enum Known {
    Constant(Datum),
    Scalar(Scalar),
    Length(usize),
    Shared(Scalar, Vec<u64>),
    Callee(Callee),
}

/// The function that a call names.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Callee {
    /// Its path, with its generic arguments.
    pub(crate) path: &'static str,
    /// The path of the twin that the same name led to.
    twin: &'static str,
    pub(crate) trace: fn() -> Traced,
}

impl Callee {
    /// Whether the twin is the function's own. A plain function can shadow a `#[device]` function and leave
    /// its twin in sight, since that is a type.
    pub(crate) fn is_device_function(self) -> bool {
        let arguments = self.path.strip_prefix(self.twin);
        arguments.is_some_and(|arguments| arguments.is_empty() || arguments.starts_with('<'))
    }
}

impl Facts {
    /// Adds a constant's value.
    pub fn constant<T: Data<Form>, Form>(&mut self, value: T) {
        self.0.push(Known::Constant(Datum::of(&value)));
    }

    /// Adds the type that a cast gives.
    pub fn scalar<T: Element>(&mut self, _: Slot<T>) {
        self.0.push(Known::Scalar(T::SCALAR));
    }

    /// Adds the length of an array.
    pub fn length<T, const N: usize>(&mut self, _: Slot<[T; N]>) {
        self.0.push(Known::Length(N));
    }

    /// Adds the type of a shared array.
    pub fn shared<T: Shared<Form>, Form>(&mut self, _: Slot<T>) {
        let mut shape = Vec::new();
        self.0.push(Known::Shared(T::describe(&mut shape), shape));
    }

    /// Adds the function of a call.
    pub fn callee<F, Twin, T: Tracer>(&mut self, _: Slot<F>, _: Slot<Slot<Twin>>, _: Slot<T>) {
        let (path, twin) = (type_name::<F>(), type_name::<Twin>());
        self.0.push(Known::Callee(Callee {
            path,
            twin,
            trace: T::trace,
        }));
    }

    /// Pairs the facts with their function.
    pub fn of(self, function: &'static Function) -> Traced {
        Traced {
            function,
            facts: self.0.into(),
        }
    }
}
