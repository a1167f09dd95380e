//! The user's device code, on each element.

use lanework_client::Element;
use lanework_lang::Function;

use crate::Array;

/// The user's own element-wise operations. [`function!`](lanework_lang::function!) makes their argument from a closure or a
/// `#[device]` function, which runs in one kernel with the operations around it.
///
/// ```
/// # mod lanework { pub use {lanework_array as array, lanework_lang::*}; }
/// use lanework::array::Array;
/// use lanework::prelude::*;
///
/// #[device]
/// fn square<F: Float>(x: F) -> F {
///     x * x
/// }
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let a = Array::upload(&device, 3, &[1.0_f32, 2.0, 3.0])?;
/// assert_eq!(a.map(function!(square)).sum(..)?.item()?, 14.0);
/// let limit = 5.0;
/// assert_eq!(a.map(function!(|x| square(x) < limit)).to_vec()?, [true, true, false]);
/// # Ok::<(), lanework_client::Error>(())
/// ```
impl<T: Element> Array<T> {
    /// A function of each element.
    pub fn map<R: Element, C>(&self, function: Function<(T,), R, C>) -> Array<R> {
        Array::or_error(Array::call(function.__launch(), &[self.dynamic()])).retyped()
    }

    /// A function of each pair of elements, with broadcasting.
    pub fn zip<U: Element, R: Element, C>(
        &self,
        other: &Array<U>,
        function: Function<(T, U), R, C>,
    ) -> Array<R> {
        let operands = [self.dynamic(), other.dynamic()];
        Array::or_error(Array::call(function.__launch(), &operands)).retyped()
    }

    /// [`Array::zip`], for three arrays.
    pub fn zip3<U: Element, V: Element, R: Element, C>(
        &self,
        second: &Array<U>,
        third: &Array<V>,
        function: Function<(T, U, V), R, C>,
    ) -> Array<R> {
        let operands = [self.dynamic(), second.dynamic(), third.dynamic()];
        Array::or_error(Array::call(function.__launch(), &operands)).retyped()
    }
}
