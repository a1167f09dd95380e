//! `#[device] trait`: a twin beside each function, and a macro with the trait's name.
//!
//! The macro tells a path to such a trait from any other, and gives an `impl` the names of all the trait's functions.

use std::sync::atomic::{AtomicUsize, Ordering};

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{GenericParam, ItemTrait, Signature, TraitItem, Type, Visibility, parse_quote};

use crate::signature::{self, Source, has_impl_trait, mentions};
use crate::twin::{self, Owner};
use crate::{generic_casts, needs};

pub(crate) fn expand(root: &TokenStream, mut definition: ItemTrait) -> TokenStream {
    let companion = companion(&definition);
    let (name, (_, arguments, _)) = (&definition.ident, definition.generics.split_for_impl());
    let (owner, mut twins) = (Owner::Trait(quote!(#name #arguments)), Vec::new());
    let this: Type = parse_quote!(Self);
    let mut needed: Vec<_> = (definition.supertraits.iter())
        .filter_map(|bound| needs::of_bound(root, &this, bound))
        .collect();
    for item in &mut definition.items {
        match item {
            TraitItem::Fn(function) => {
                let source = Source {
                    sig: &function.sig,
                    block: function.default.as_ref(),
                    outer: Some(&definition.generics),
                    is_in_trait: true,
                };
                let (attributes, twin) = (
                    twin::attributes(&function.attrs),
                    twin::of(root, &source, &owner),
                );
                twins.push(quote!(#attributes #twin));
                function.default = source
                    .block
                    .map(|_| generic_casts::plain_block(root, &source));
            }
            // Generic code can then read the constant.
            TraitItem::Const(constant) if mentions(constant.ty.to_token_stream(), "Self") => {
                needed.push(parse_quote!(#root::Data));
            }
            _ => {}
        }
    }
    definition.supertraits.extend(needed);
    let attributes = twin::attributes(&[]);
    definition.items.push(TraitItem::Verbatim(quote! {
        #(#twins)*

        #attributes
        fn __lanework_shadow(_: &str) -> ::core::option::Option<#root::Shadow>
        where
            Self: ::core::marker::Sized,
        {
            ::core::option::Option::None
        }
    }));
    let lints = signature::no_misleading_lints();
    quote!(#lints #definition #companion)
}

fn companion(definition: &ItemTrait) -> TokenStream {
    // Exported macros share one namespace, at the root of their crate.
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let (visibility, name) = (&definition.vis, &definition.ident);
    let unique = format_ident!(
        "__lanework_{}_{}",
        name.unraw(),
        COUNT.fetch_add(1, Ordering::Relaxed)
    );
    let functions = definition.items.iter().filter_map(|item| match item {
        TraitItem::Fn(function) => Some(&function.sig),
        _ => None,
    });
    let (generic, simple): (Vec<_>, Vec<_>) = functions.partition(|sig| is_generic(sig));
    let [generic, simple] = [generic, simple].map(|all| all.into_iter().map(|sig| &sig.ident));
    let export = matches!(visibility, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    let attributes = twin::attributes(&[]);
    quote! {
        #attributes
        #export
        macro_rules! #unique {
            (choose { $($of_trait:tt)* } { $($other:tt)* }) => { $($of_trait)* };
            (functions { $($callback:tt)* } $($first:tt)*) => {
                $($callback)*! { $($first)*; [#(#simple)*] [#(#generic)*] }
            };
        }

        #attributes
        #visibility use #unique as #name;
    }
}

/// Whether a function's path needs generic arguments to be a value.
fn is_generic(sig: &Signature) -> bool {
    let named = (sig.generics.params.iter())
        .any(|parameter| !matches!(parameter, GenericParam::Lifetime(_)));
    named || has_impl_trait(&sig.inputs)
}
