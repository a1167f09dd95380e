//! Device code as a value, which [`function!`](crate::function!) makes.
//!
//! The macro writes its closure down as a function of two tuples: the arguments, and the variables that it captures. One of
//! the kernels here calls that function on an element, and a library copies the kernel's body into its own.

use std::fmt;

use lanework_client::{AsBuffer, AsBufferMut, Element, RawBuffer, Result};
use lanework_ir::Layout;

use crate::probe::{Slot, Tracer, Twin, never};
use crate::{Data, Item, Launch, device, kernel};

/// Device code that takes the tuple `A` and gives an `R`, with the values `C` that it has captured.
/// [`function!`](crate::function!) makes one, and an array's `map` and `zip` take it.
pub struct Function<A, R, C = ()> {
    captured: C,
    launch: Launcher<A, R, C>,
}

/// A closure that stands for one of these takes its parameters' types from where the [`Function`] goes.
type Launcher<A, R, C> = fn(Slot<A>, Slot<R>, C) -> Launch<'static>;

impl<A, R, C> Function<A, R, C> {
    /// A launch of `result[at] = f(x[at], …)`, with a [`Stub`] for each of those slices.
    #[doc(hidden)]
    pub fn __launch(self) -> Launch<'static> {
        (self.launch)(Slot::new(), Slot::new(), self.captured)
    }
}

impl<A, R, C: Copy> Clone for Function<A, R, C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A, R, C: Copy> Copy for Function<A, R, C> {}

impl<A, R, C> fmt::Debug for Function<A, R, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function").finish_non_exhaustive()
    }
}

/// Makes a [`Function`].
pub fn function<A, R, C>(captured: C, launch: Launcher<A, R, C>) -> Function<A, R, C> {
    Function { captured, launch }
}

/// A copy of a variable that a [`Function`] captures.
pub fn capture<T: Data + Copy>(variable: &T) -> T {
    *variable
}

/// Catches the result of the plain copy.
pub fn plain<R>(_: Slot<R>, _: impl Fn() -> R) {}

/// What is passed for a slice whose elements come from other code.
#[derive(Debug)]
pub struct Stub;

impl<T> AsBuffer<T, 1> for Stub {
    fn __lend(&self, _: Layout) -> Result<&[RawBuffer]> {
        Ok(&[])
    }
}

impl<T> AsBufferMut<T, 1> for Stub {
    fn __lend_mut(&mut self, _: Layout) -> Result<&mut [RawBuffer]> {
        Ok(&mut [])
    }
}

/// Stands for the function that `T` traces.
#[expect(clippy::extra_unused_type_parameters, reason = "the twin uses it")]
fn traced<T, A, C, R>(_: A, _: C) -> R {
    never()
}

#[expect(non_camel_case_types, reason = "it holds the twin of the function")]
struct traced {}

impl traced {
    fn __device<T: Tracer, A, C, R>(_: (A, C)) -> Twin<Slot<R>, T> {
        never()
    }
}

/// The arguments of a [`Function`].
#[diagnostic::on_unimplemented(
    message = "`function!` cannot take the arguments `{Self}`",
    note = "it takes one, two or three, each a number or a `bool`"
)]
pub trait Elements: Sized {
    /// The launch of the kernel for so many.
    fn launch<T: Tracer + 'static, C: Data + Copy, R: Element>(
        arguments: Slot<Self>,
        result: Slot<R>,
        captured: C,
        tracer: T,
    ) -> Launch<'static>;
}

/// A function, and a tuple of its arguments.
#[device]
pub trait Call {
    /// What the function gives.
    type Output;

    /// Calls the function with them.
    fn result(self) -> Self::Output;
}

/// Calls a function with the parts of a tuple.
#[device]
pub fn spread<A, F, R>(arguments: A, function: F) -> R
where
    (F, A): Call<Output = R>,
{
    (function, arguments).result()
}

macro_rules! arities {
    ($($kernel:ident($($x:ident: $X:ident),*);)*) => {$(
        #[kernel]
        fn $kernel<T: Tracer, C: Data + Copy, R: Element, $($X: Element),*>(
            at: Item,
            result: &mut [R],
            $($x: &[$X],)*
            captured: C,
        ) {
            result[at] = traced::<T, _, _, _>(($($x[at],)*), captured);
        }

        impl<$($X: Element),*> Elements for ($($X,)*) {
            fn launch<T: Tracer + 'static, C: Data + Copy, R: Element>(
                _: Slot<Self>,
                _: Slot<R>,
                captured: C,
                _: T,
            ) -> Launch<'static> {
                // A stub has no bytes to leak.
                let (result, $($x),*) = (Box::leak(Box::new(Stub)), $({ let $x = &Stub; $x }),*);
                $kernel::<T, C, R, $($X),*>(result, $($x,)* captured)
            }
        }

        #[device]
        impl<F: Fn($($X),*) -> R, R, $($X),*> Call for (F, ($($X,)*)) {
            type Output = R;

            fn result(self) -> R {
                let (function, ($($x,)*)) = self;
                function($($x),*)
            }
        }
    )*};
}

arities! {
    map(x: X);
    zip(x: X, y: Y);
    zip3(x: X, y: Y, z: Z);
}
