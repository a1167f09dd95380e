//! The *twin* of a function: it takes the function's arguments as a tuple, and the type of its result can give the tree.
//!
//! A probe calls the twin as it calls the function, so rustc picks the `impl` and the generic arguments. The twin of
//! `f` in an `impl` or a trait is the method `__device_f`, which takes a `&self` that it ignores.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Error, parse_quote};

use crate::signature::{self, Source, has_impl_trait};
use crate::{needs, probe};

/// Where a function stands.
pub(crate) enum Owner {
    Free,
    Inherent,
    /// In a trait or an `impl` of it, with the trait's path.
    Trait(TokenStream),
}

/// The name of the twin of a function in an `impl` or a trait.
pub(crate) fn name(function: &Ident, span: Span) -> Ident {
    format_ident!("__device_{}", function.unraw(), span = span)
}

/// The twin of a function, without a visibility.
pub(crate) fn of(root: &TokenStream, source: &Source, owner: &Owner) -> TokenStream {
    let (sig, arguments) = (source.sig, probe::arguments());
    let mut generics = sig.generics.clone();
    needs::add(root, &mut generics, &sig.generics);
    if let (Owner::Inherent, Some(outer)) = (owner, source.outer) {
        needs::add(root, &mut generics, outer);
    }
    if source.is_in_trait {
        // The trait can then still be used as `dyn`.
        generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(Self: ::core::marker::Sized));
    }
    // A refused body still gets a twin, or each caller would add an error of its own.
    let trace = source
        .block
        .map(|_| probe::trace(root, source).unwrap_or_else(Error::into_compile_error));
    let (text, own_name) = (
        sig.ident.unraw().to_string(),
        name(&sig.ident, Span::call_site()),
    );
    let target = match owner {
        Owner::Trait(path) => {
            let traced = probe::optional(trace.map(|trace| quote!({ #trace })));
            quote!(#root::Target::of_trait::<Self>(#traced, <Self as #path>::__lanework_shadow(#text)))
        }
        _ => quote!(#root::Target::Function({ #trace })),
    };
    let (name, receiver, rivals) = match owner {
        Owner::Free => (quote!(__device), None, None),
        Owner::Inherent => (
            quote!(#own_name),
            Some(quote!(&self,)),
            Some(quote!(Self, Self)),
        ),
        Owner::Trait(_) => (quote!(#own_name), Some(quote!(&self,)), None),
    };
    let result = match probe::result_type(sig) {
        result if has_impl_trait(&result) => quote!(#root::Anything),
        result => quote!(#root::Slot<#result>),
    };
    let types = signature::parameters(sig)
        .into_iter()
        .map(|parameter| parameter.ty);
    let (slots, bounds) = (probe::unnamed_types(root, sig), &generics.where_clause);
    quote! {
        fn #name #generics(#receiver #arguments: (#(#types,)*))
            -> #root::Twin<#result, impl #root::Tracer, #rivals> #bounds
        {
            #slots
            #root::Twin::new(move || #target)
        }
    }
}

/// The attributes of the twin of a function with these.
pub(crate) fn attributes(of_function: &[Attribute]) -> TokenStream {
    let conditions = of_function
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"));
    let no_lints = signature::no_lints();
    quote!(#(#conditions)* #[doc(hidden)] #no_lints)
}
