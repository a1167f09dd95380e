//! `#[device] impl`, for a type itself, for an operator and for a `#[device]` trait.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Error, ImplItem, ItemImpl, Path, PathArguments, Result, Type, parse_quote};

use crate::signature::{self, Source, bare, instead};
use crate::twin::{self, Owner};
use crate::{generic_casts, needs, probe};

pub(crate) fn expand(root: &TokenStream, block: ItemImpl) -> Result<TokenStream> {
    let mut plain = block.clone();
    for item in &mut plain.items {
        if let ImplItem::Fn(function) = item {
            function.block =
                generic_casts::plain_block(root, &Source::in_impl(function, &block.generics));
        }
    }
    let lints = signature::no_misleading_lints();
    let Some((path, _)) = &block.trait_ else {
        plain.items.push(twins(root, &block, &Owner::Inherent));
        return Ok(quote!(#lints #plain));
    };
    let name = path
        .segments
        .last()
        .map(|last| last.ident.to_string())
        .unwrap_or_default();
    match name.as_str() {
        "Index" | "IndexMut" | "PartialEq" | "From" => {}
        name if needs::is_arithmetic(name) => {}
        // A default is computed on the host.
        "Default" => return Ok(quote!(#lints #plain)),
        "Clone" | "Copy" | "Eq" | "PartialOrd" | "Ord" | "Debug" | "Hash" => {
            return Err(instead(
                path,
                &format!("a `{name}` that is written by hand"),
                "derive it",
            ));
        }
        _ => return of_trait(root, &block, path, plain),
    }
    let overload = overload(root, &block, path, &name).unwrap_or_else(Error::into_compile_error);
    Ok(quote!(#lints #plain #overload))
}

fn twins(root: &TokenStream, block: &ItemImpl, owner: &Owner) -> ImplItem {
    let twins = block.items.iter().filter_map(|item| {
        let ImplItem::Fn(function) = item else {
            return None;
        };
        let twin = twin::of(root, &Source::in_impl(function, &block.generics), owner);
        let (attributes, visibility) = (twin::attributes(&function.attrs), &function.vis);
        Some(quote!(#attributes #visibility #twin))
    });
    ImplItem::Verbatim(twins.collect())
}

/// The `impl` of a trait that should be a `#[device]` one.
fn of_trait(
    root: &TokenStream,
    block: &ItemImpl,
    path: &Path,
    plain: ItemImpl,
) -> Result<TokenStream> {
    let ty = &block.self_ty;
    if let Type::Reference(reference) = bare(ty) {
        let remedy =
            "implement it for the type behind the reference, with methods that take `&self`";
        return Err(instead(
            reference,
            "a trait's `impl` for a reference",
            remedy,
        ));
    }
    let is_blanket = (block.generics.type_params())
        .any(|parameter| parameter.ident == ty.to_token_stream().to_string());
    let is_generic =
        !block.generics.params.is_empty() || ty.to_token_stream().to_string().contains("'_");
    let no_lints = signature::no_lints();
    let (shadow, apart) = match (is_blanket, is_generic) {
        (true, _) => (quote!(#root::Shadow::Perhaps), None),
        (_, true) => (
            quote!(__LaneworkTrait!(functions { #root::shadow } __lanework_name)),
            None,
        ),
        // Inside the `impl` its trait is in scope, even in a module.
        _ => (
            quote!(__lanework_shadow(__lanework_name)),
            Some(quote! {
                #no_lints
                fn __lanework_shadow(__lanework_name: &str) -> #root::Shadow {
                    __LaneworkTrait!(functions { #root::shadow } __lanework_name for #ty)
                }
            }),
        ),
    };
    let (mut whole, attributes) = (plain.clone(), twin::attributes(&[]));
    needs::add(root, &mut whole.generics, &block.generics);
    whole
        .items
        .push(twins(root, block, &Owner::Trait(path.to_token_stream())));
    whole.items.push(ImplItem::Verbatim(quote! {
        #attributes
        fn __lanework_shadow(__lanework_name: &str) -> ::core::option::Option<#root::Shadow> {
            ::core::option::Option::Some(#shadow)
        }
    }));
    let mut import = path.clone();
    import
        .segments
        .iter_mut()
        .for_each(|segment| segment.arguments = PathArguments::None);
    let message = "this trait is not known to device code: put `#[device]` on its definition, \
                   or move these functions to a `#[device] impl` of the type itself";
    let error = Error::new_spanned(&import, message).into_compile_error();
    let lints = signature::no_misleading_lints();
    Ok(quote! {
        const _: () = {
            #no_lints
            use #root::no_device_trait as __LaneworkTrait;
            const _: () = {
                #no_lints
                use #import as __LaneworkTrait;
                const _: () = {
                    __LaneworkTrait! { choose { #lints #whole #apart } { #plain #error } }
                };
            };
        };
    })
}

/// The code of an operator, as an `impl` of `Overload`.
fn overload(root: &TokenStream, block: &ItemImpl, path: &Path, name: &str) -> Result<TokenStream> {
    let mut functions = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(function) => Some(function),
        _ => None,
    });
    // rustc reports a missing function.
    let Some(mut function) = functions.next().cloned() else {
        return Ok(TokenStream::new());
    };
    if let Some(second) = functions.next() {
        return Err(instead(
            &second.sig.ident,
            "a second function of an operator",
            "keep only `eq`",
        ));
    }
    let (ty, op) = (
        &block.self_ty,
        format_ident!("{name}", span = Span::call_site()),
    );
    let right = needs::right_operand(path).unwrap_or(ty);
    let mut output = Output(match name {
        "IndexMut" => parse_quote!(::core::ops::Index<#right>),
        _ => path.clone(),
    });
    output.visit_impl_item_fn_mut(&mut function);
    let trace = probe::trace(root, &Source::in_impl(&function, &block.generics))?;
    let mut generics = block.generics.clone();
    needs::add(root, &mut generics, &block.generics);
    let (bounds, attributes) = (&generics.where_clause, twin::attributes(&[]));
    Ok(quote! {
        #attributes
        impl #generics #root::Overload<#root::op::#op, #right> for #ty #bounds {
            fn trace() -> ::core::option::Option<#root::Traced> {
                ::core::option::Option::Some({ #trace })
            }
        }
    })
}

/// Says which trait `Self::Output` belongs to, for code that moves out of that trait's `impl`.
struct Output(Path);

impl VisitMut for Output {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if ty.to_token_stream().to_string().replace(' ', "") == "Self::Output" {
            let owner = &self.0;
            *ty = parse_quote!(<Self as #owner>::Output);
        }
    }
}
