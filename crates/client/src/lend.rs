//! What can be passed for a kernel's slice or `View`.

use std::ops::{Deref, DerefMut};

use lanework_ir::Layout;

use crate::{Buffer, Data, RawBuffer, Result};

/// What a kernel can read as elements of `T` along `D` axes: a [`Buffer`], an array, or a pointer to either.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a buffer of `{T}` with rank {D}",
    label = "expected a `Buffer<{T}, {D}>` or an `Array<{T}>`"
)]
pub trait AsBuffer<T, const D: usize> {
    #[doc(hidden)]
    fn __lend(&self, layout: Layout) -> Result<&[RawBuffer]>;
}

/// What a kernel can write so.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a writable buffer of `{T}` with rank {D}",
    label = "expected a `Buffer<{T}, {D}>` or an `Array<{T}>`"
)]
pub trait AsBufferMut<T, const D: usize> {
    #[doc(hidden)]
    fn __lend_mut(&mut self, layout: Layout) -> Result<&mut [RawBuffer]>;
}

impl<T: Data, const D: usize> AsBuffer<T, D> for Buffer<T, D> {
    fn __lend(&self, _: Layout) -> Result<&[RawBuffer]> {
        Ok(&self.parts)
    }
}

impl<T: Data, const D: usize> AsBufferMut<T, D> for Buffer<T, D> {
    fn __lend_mut(&mut self, _: Layout) -> Result<&mut [RawBuffer]> {
        Ok(&mut self.parts)
    }
}

#[diagnostic::do_not_recommend]
impl<T, const D: usize, P: Deref<Target: AsBuffer<T, D>>> AsBuffer<T, D> for P {
    fn __lend(&self, layout: Layout) -> Result<&[RawBuffer]> {
        P::Target::__lend(self, layout)
    }
}

#[diagnostic::do_not_recommend]
impl<T, const D: usize, P: DerefMut<Target: AsBufferMut<T, D>>> AsBufferMut<T, D> for P {
    fn __lend_mut(&mut self, layout: Layout) -> Result<&mut [RawBuffer]> {
        P::Target::__lend_mut(self, layout)
    }
}
