//! A kernel's parameters, read off their types.

use lanework_client::Shape;
use lanework_ir::{Access, Layout, Scalar};

use crate::launch::group_shape;
use crate::probe::{Data, Datum, Slot, Stored};
use crate::{Item, View};

/// Collects what a kernel over `D` axes declares.
#[derive(Debug, Default)]
pub struct Signature<const D: usize> {
    group: Option<[u32; D]>,
    parameters: Vec<(&'static str, Parameter)>,
}

/// What a kernel declares.
#[derive(Debug)]
pub(crate) struct Declared {
    pub(crate) rank: usize,
    pub(crate) group: Option<Vec<u32>>,
    /// Those after the item, with their names.
    pub(crate) parameters: Vec<(&'static str, Parameter)>,
}

#[derive(Debug)]
pub(crate) enum Parameter {
    /// A value of the same type as this one.
    Data(Datum),
    Buffer {
        element: Scalar,
        rank: usize,
        layout: Layout,
        access: Access,
    },
}

impl<const D: usize> Signature<D> {
    /// Compiles only if the first parameter is our [`Item`].
    pub fn item(&self, _: Slot<Item<D>>) {}

    /// Fixes the group shape.
    pub fn group(&mut self, shape: impl Shape<D>) {
        self.group = Some(group_shape(shape));
    }

    /// Declares a parameter that is passed by value.
    pub fn data<T: Data<Form>, Form>(&mut self, name: &'static str) {
        self.parameters.push((name, Parameter::Data(T::zero())));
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
        let (element, rank, layout) = (M::ELEMENT, M::RANK, M::LAYOUT);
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
            parameters: self.parameters,
        }
    }
}

/// What a kernel sees a buffer as.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a reference to `{Self}`",
    note = "pass a buffer as a slice or a `View` of numbers, `bool`s or atomics"
)]
pub trait Memory<Form> {
    /// The type of its elements.
    const ELEMENT: Scalar;
    /// The number of its axes.
    const RANK: usize;
    /// Which buffers it takes.
    const LAYOUT: Layout;
}

impl<T: Stored<Form>, Form> Memory<Form> for [T] {
    const ELEMENT: Scalar = T::ELEMENT;
    const RANK: usize = 1;
    const LAYOUT: Layout = Layout::Contiguous;
}

impl<T: Stored<Form>, Form, const D: usize> Memory<Form> for View<T, D> {
    const ELEMENT: Scalar = T::ELEMENT;
    const RANK: usize = D;
    const LAYOUT: Layout = Layout::Strided;
}
