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

#[doc = include_str!("kernel.md")]
#[proc_macro_attribute]
pub fn facade_kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    kernel::expand(&quote!(::lanework::__private), options.into(), item.into()).into()
}

#[doc = include_str!("device.md")]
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
