//! `#[device]` on a function, a type, an `impl` or a trait.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::{DeriveInput, Error, Ident, Item, ItemFn, Result};

use crate::signature::{self, Source};
use crate::twin::{self, Owner};
use crate::{generic_casts, impls, outline, traits};

pub(crate) fn expand(root: &TokenStream, options: TokenStream, item: TokenStream) -> TokenStream {
    let expansion = float(options).and_then(|float| match signature::item(item.clone(), float)? {
        Item::Fn(function) => free(root, function),
        Item::Impl(block) => impls::expand(root, block),
        Item::Trait(definition) => Ok(traits::expand(root, definition)),
        Item::Struct(_) | Item::Enum(_) | Item::Union(_) => ty(root, syn::parse2(item.clone())?),
        other => Err(Error::new_spanned(
            other,
            "`#[device]` goes on a function, a struct, an enum, an `impl` or a trait",
        )),
    });
    expansion.unwrap_or_else(|error| item.into_iter().chain(error.into_compile_error()).collect())
}

/// The type parameter in `float = F`.
fn float(options: TokenStream) -> Result<Option<Ident>> {
    let mut float = None;
    let parser = syn::meta::parser(|option| {
        if !option.path.is_ident("float") || float.is_some() {
            return Err(option.error("the only option of `#[device]` is `float = F`"));
        }
        float = Some(option.value()?.parse()?);
        Ok(())
    });
    parser.parse2(options)?;
    Ok(float)
}

/// The twin of a free function lives on an empty struct with the function's name, which `use` therefore carries along.
fn free(root: &TokenStream, function: ItemFn) -> Result<TokenStream> {
    let source = Source::free(&function);
    signature::expect_free(&source, "put `#[device]` on the whole `impl` block")?;
    let (visibility, name) = (&function.vis, &function.sig.ident);
    let (attributes, twin) = (twin::attributes(&[]), twin::of(root, &source, &Owner::Free));
    let plain = ItemFn {
        block: Box::new(generic_casts::plain_block(root, &source)),
        ..function.clone()
    };
    let lints = signature::no_misleading_lints();
    Ok(quote! {
        #lints
        #plain

        #attributes
        #visibility struct #name {}

        #attributes
        impl #name {
            #visibility #twin
        }
    })
}

fn ty(root: &TokenStream, input: DeriveInput) -> Result<TokenStream> {
    let (derives, mut expansion) = (outline::derived(&input.attrs), input.to_token_stream());
    if !derives.iter().any(|name| name == "Data") {
        expansion.extend(outline::implement(root, &input, &derives)?);
    }
    Ok(expansion)
}
