//! `#[kernel]`, `#[device]`, `function!` and the derives. Use them through `lanework` or `lanework-lang`.
//!
//! A macro sees no types, so each function is emitted three times:
//!
//! 1. The *plain copy*, as written, for the borrow checker, for lints and to be called as Rust.
//! 2. The *probe*, which is type-checked and never run. Zero-sized slots in it catch what rustc infers.
//! 3. The *tree*: its syntax as constant data, which refers to the *facts* that the probe caught.
//!
//! `lanework-lang` lowers the tree and the facts to IR.

mod data;
mod device;
mod function;
mod generic_casts;
mod impls;
mod kernel;
mod needs;
mod outline;
mod probe;
mod signature;
#[cfg(test)]
mod tests;
mod to_device;
mod traits;
mod twin;

use proc_macro::TokenStream;
use quote::quote;

// A procedural macro has no `$crate`, so there are two sets. `lanework` exports the first, without its prefixes.

/// Makes a function a kernel: calling it with buffers gives a `Launch`.
///
/// The first parameter is an `Item`. `#[kernel(group = 256)]` or `#[kernel(group = [16, 16])]` fixes the
/// group shape. A `#[comptime]` parameter is compiled in, once for each value. `#[kernel(fast_math)]` lets floats
/// be fused, and divided by way of a reciprocal.
///
/// ```
/// # mod lanework { pub use lanework_lang::*; }
/// use lanework::prelude::*;
///
/// #[kernel(group = 2)]
/// fn power(at: Item, x: &mut [u32], #[comptime] exponent: u32) {
///     x[at] = x[at].pow(exponent);
/// }
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let mut x = device.upload(&[1, 2, 3])?;
/// power(&mut x, 2).launch(3)?;
/// assert_eq!(x.to_vec()?, [1, 4, 9]);
/// # Ok::<(), lanework_client::Error>(())
/// ```
#[proc_macro_attribute]
pub fn facade_kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    kernel::expand(&quote!(::lanework::__private), options.into(), item.into()).into()
}

/// Makes a function, an `impl` block or a trait callable from kernels, where it is inlined. It stays plain Rust too.
///
/// On a struct or an enum that cannot derive `Data`, it lets device code make one and take it apart.
///
/// ```
/// # mod lanework { pub use lanework_lang::*; }
/// use lanework::prelude::*;
///
/// #[device]
/// fn steps_to_one(mut n: u32) -> u32 {
///     let mut steps = 0;
///     while n > 1 {
///         n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
///         steps += 1;
///     }
///     steps
/// }
///
/// #[kernel]
/// fn collatz(at: Item, x: &mut [u32]) {
///     x[at] = steps_to_one(x[at]);
/// }
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let mut x = device.upload(&[6, 27])?;
/// collatz(&mut x).launch(2)?;
/// assert_eq!(x.to_vec()?, [6, 27].map(steps_to_one));
/// # Ok::<(), lanework_client::Error>(())
/// ```
#[proc_macro_attribute]
pub fn facade_device(options: TokenStream, item: TokenStream) -> TokenStream {
    device::expand(&quote!(::lanework::__private), options.into(), item.into()).into()
}

/// Implements `ToDevice` for a struct or an enum, by moving each field.
///
/// A field is a buffer, a number, a string, another such type, or a tuple, array, `Vec`, `Box`, `Option` or map of them.
/// `#[to_device(clone)]` on a field of any other type clones it. `to_as` converts the type's parameters and its untyped
/// buffers.
#[proc_macro_derive(FacadeToDevice, attributes(to_device))]
pub fn facade_to_device(item: TokenStream) -> TokenStream {
    to_device::expand(&quote!(::lanework::__private), item.into()).into()
}

/// Implements `Data` and `ToDevice` for a struct or an enum, so that buffers and shared memory can hold it, and kernels
/// can take it by value or as a constant. Each field is `Data` itself.
#[proc_macro_derive(FacadeData)]
pub fn facade_data(item: TokenStream) -> TokenStream {
    data::expand(&quote!(::lanework::__private), item.into()).into()
}

/// Makes a `Function` of a closure, or of the path of a `#[device]` function: `function!(|x| x * scale)`, `function!(square)`.
///
/// The closure is device code. It takes one to three numbers, and copies the variables that it names, which must be `Data`.
#[proc_macro]
pub fn facade_function(input: TokenStream) -> TokenStream {
    function::expand(&quote!(::lanework::__private), input.into()).into()
}

/// `lanework`'s `#[kernel]`, for a crate that depends on `lanework-lang` alone.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    kernel::expand(
        &quote!(::lanework_lang::__private),
        options.into(),
        item.into(),
    )
    .into()
}

/// `lanework`'s `#[device]`, for a crate that depends on `lanework-lang` alone.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    device::expand(
        &quote!(::lanework_lang::__private),
        options.into(),
        item.into(),
    )
    .into()
}

/// `lanework`'s `function!`, for a crate that depends on `lanework-lang` alone.
#[proc_macro]
pub fn function(input: TokenStream) -> TokenStream {
    function::expand(&quote!(::lanework_lang::__private), input.into()).into()
}

/// `lanework`'s `#[derive(ToDevice)]`, for a crate that depends on `lanework-lang` alone.
#[proc_macro_derive(ToDevice, attributes(to_device))]
pub fn to_device(item: TokenStream) -> TokenStream {
    to_device::expand(&quote!(::lanework_lang::__private), item.into()).into()
}

/// `lanework`'s `#[derive(Data)]`, for a crate that depends on `lanework-lang` alone.
#[proc_macro_derive(Data)]
pub fn data(item: TokenStream) -> TokenStream {
    data::expand(&quote!(::lanework_lang::__private), item.into()).into()
}
