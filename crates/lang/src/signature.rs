//! A kernel's parameters, read off their types.

use lanework_client::{Data, Kind, Shape};
use lanework_ir::{Access, Const, Layout};

use crate::launch::group_shape;
use crate::probe::{Datum, Slot, Stored};
use crate::{Item, View};

/// Collects what a kernel over `D` axes declares.
#[derive(Debug)]
pub struct Signature<const D: usize> {
    group: Option<[u32; D]>,
    fast_math: bool,
    parameters: Vec<(&'static str, Parameter)>,
    /// The scalars of the `#[comptime]` arguments that are yet to be declared.
    constants: Vec<Const>,
}

/// What a kernel declares.
#[derive(Debug)]
pub(crate) struct Declared {
    pub(crate) rank: usize,
    pub(crate) group: Option<Vec<u32>>,
    pub(crate) fast_math: bool,
    /// Those after the item, with their names.
    pub(crate) parameters: Vec<(&'static str, Parameter)>,
}

#[derive(Debug)]
pub(crate) enum Parameter {
    Data(Kind),
    /// A `#[comptime]` parameter, with its value.
    Constant(Datum),
    Buffer {
        element: Kind,
        rank: usize,
        layout: Layout,
        access: Access,
    },
}

impl<const D: usize> Signature<D> {
    pub(crate) fn new(constants: Vec<Const>) -> Self {
        Self {
            group: None,
            fast_math: false,
            parameters: Vec::new(),
            constants,
        }
    }

    /// Compiles only if the first parameter is our [`Item`].
    pub fn item(&self, _: Slot<Item<D>>) {}

    /// Opts in to fast maths.
    pub fn fast_math(&mut self) {
        self.fast_math = true;
    }

    /// Fixes the group shape.
    pub fn group(&mut self, shape: impl Shape<D>) {
        self.group = Some(group_shape(shape));
    }

    /// Declares a parameter that is passed by value.
    pub fn data<T: Data>(&mut self, name: &'static str) {
        self.parameters.push((name, Parameter::Data(T::kind())));
    }

    /// Declares a parameter whose value is compiled in.
    pub fn constant<T: Data>(&mut self, name: &'static str) {
        let mut count = 0;
        T::put_zeros(&mut |_| count += 1);
        let (kind, scalars) = (T::kind(), self.constants.drain(..count).collect());
        self.parameters
            .push((name, Parameter::Constant(Datum { kind, scalars })));
    }

    /// Declares a buffer that is only read.
    pub fn read<M: Memory<Form> + ?Sized, Form>(&mut self, name: &'static str) {
        self.buffer::<M, Form>(name, Access::Read);
    }

    /// Declares a buffer that may be written.
    pub fn write<M: Memory<Form> + ?Sized, Form>(&mut self, name: &'static str) {
        self.buffer::<M, Form>(name, Access::Write);
    }

    fn buffer<M: Memory<Form> + ?Sized, Form>(&mut self, name: &'static str, access: Access) {
        let (element, rank, layout) = (M::ELEMENT(), M::RANK, M::LAYOUT);
        self.parameters.push((
            name,
            Parameter::Buffer {
                element,
                rank,
                layout,
                access,
            },
        ));
    }

    pub(crate) fn finish(self) -> Declared {
        Declared {
            rank: D,
            group: self.group.map(Vec::from),
            fast_math: self.fast_math,
            parameters: self.parameters,
        }
    }
}

/// What a kernel sees a buffer as.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a reference to `{Self}`",
    note = "pass a buffer as a slice or a `View` of atomics or of `Data`, which a struct or an enum can derive"
)]
pub trait Memory<Form> {
    /// The type of its elements.
    const ELEMENT: fn() -> Kind;
    /// The number of its axes.
    const RANK: usize;
    /// Which buffers it takes.
    const LAYOUT: Layout;
}

impl<T: Stored<Form>, Form> Memory<Form> for [T] {
    const ELEMENT: fn() -> Kind = T::kind;
    const RANK: usize = 1;
    const LAYOUT: Layout = Layout::Contiguous;
}

impl<T: Stored<Form>, Form, const D: usize> Memory<Form> for View<T, D> {
    const ELEMENT: fn() -> Kind = T::kind;
    const RANK: usize = D;
    const LAYOUT: Layout = Layout::Strided;
}
