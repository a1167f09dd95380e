//! `#[device]`: the plain function, and its *twin*.
//!
//! The twin has the function's parameters, and a result whose type can give the tree. A probe calls the
//! twin, so rustc does the coercions and picks the generic arguments. It lives on an empty struct with the
//! function's name, which `use` therefore carries along.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ItemFn, Result};

use crate::{generic_casts, probe, signature};

pub(crate) fn expand(root: &TokenStream, options: TokenStream, item: TokenStream) -> TokenStream {
    let function = match signature::function("device", item.clone()) {
        Ok(function) => function,
        Err(error) => return item.into_iter().chain(error.into_compile_error()).collect(),
    };
    let plain = generic_casts::plain_copy(root, &function);
    let twin = match signature::check(&function) {
        Ok(()) => twin(root, &options, &function),
        Err(error) => error.into_compile_error(),
    };
    let lints = signature::no_misleading_lints();
    quote!(#lints #plain #twin)
}

fn twin(root: &TokenStream, options: &TokenStream, function: &ItemFn) -> TokenStream {
    // A refused body still gets a twin, or each caller would add an error of its own.
    let trace = no_options(options).and_then(|()| probe::trace(root, function));
    let trace = trace.unwrap_or_else(Error::into_compile_error);
    let (visibility, name) = (&function.vis, &function.sig.ident);
    let generics = &function.sig.generics;
    let bounds = &generics.where_clause;
    let types = signature::parameters(&function.sig).map(|parameter| &parameter.ty);
    let result = probe::result_type(function);
    let no_lints = signature::no_lints();
    quote! {
        #[doc(hidden)]
        #no_lints
        #visibility struct #name {}

        #no_lints
        impl #name {
            #[doc(hidden)]
            #visibility fn __device #generics(#(_: #types),*)
                -> #root::Call<#result, impl #root::Tracer> #bounds
            {
                #root::Call::new(|| -> #root::Traced { #trace })
            }
        }
    }
}

fn no_options(options: &TokenStream) -> Result<()> {
    if options.is_empty() {
        return Ok(());
    }
    Err(Error::new_spanned(options, "`#[device]` takes no options"))
}
