//! `#[derive(Data)]`: a struct or an enum as a list of scalars.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields, Member, Result, parse_quote};

use crate::{outline, to_device};

pub(crate) fn expand(root: &TokenStream, item: TokenStream) -> TokenStream {
    let expansion = syn::parse2(item).and_then(|input| derive(root, &input));
    expansion.unwrap_or_else(Error::into_compile_error)
}

/// The pieces of code for a struct, or a variant of an enum.
struct Form {
    record: TokenStream,
    pattern: TokenStream,
    put: TokenStream,
    put_zeros: TokenStream,
    take: TokenStream,
}

fn derive(root: &TokenStream, input: &DeriveInput) -> Result<TokenStream> {
    if let Some(lifetime) = input.generics.lifetimes().next() {
        let message = "a type that borrows cannot derive `Data`: hold the values themselves";
        return Err(Error::new_spanned(lifetime, message));
    }
    let name = &input.ident;
    let (value, to, from) = (local("value"), local("to"), local("from"));
    let (kind, put, put_zeros, take) = match &input.data {
        Data::Struct(data) => {
            let Form {
                record,
                pattern,
                put,
                put_zeros,
                take,
            } = form(root, quote!(Self), name, &data.fields);
            let put = quote!(let #pattern = *#value; #put);
            (quote!(Struct(#record)), put, put_zeros, take)
        }
        Data::Enum(data) if data.variants.is_empty() => {
            let message = "an enum without variants cannot derive `Data`: it has no values";
            return Err(Error::new_spanned(name, message));
        }
        Data::Enum(data) => enumeration(root, data),
        Data::Union(data) => {
            let message = "a union cannot derive `Data`: use an enum";
            return Err(Error::new_spanned(data.union_token, message));
        }
    };
    let mut generics = input.generics.clone();
    for parameter in input.generics.type_params() {
        let name = &parameter.ident;
        let predicates = &mut generics.make_where_clause().predicates;
        predicates.push(parse_quote!(#name: #root::Data));
    }
    let (declared, arguments, bounds) = generics.split_for_impl();
    let mut derives = outline::derived(&input.attrs);
    derives.extend(outline::derived_alongside(name).unwrap_or_default());
    let outline = outline::implement(root, input, &derives)?;
    let transfer = to_device::derive(root, input, to_device::Holder::Data)?;
    Ok(quote! {
        #[automatically_derived]
        #[allow(unused_variables)]
        impl #declared #root::Data for #name #arguments #bounds {
            fn kind() -> #root::Kind {
                #root::Kind::#kind
            }

            #[inline]
            fn put(#value: &Self, #to: &mut impl ::core::ops::FnMut(#root::Const)) {
                #put
            }

            #[inline]
            fn put_zeros(#to: &mut impl ::core::ops::FnMut(#root::Const)) {
                #put_zeros
            }

            #[inline]
            fn take(#from: &mut impl ::core::ops::FnMut() -> u64) -> Self {
                #take
            }
        }

        #outline
        #transfer
    })
}

/// The bodies of `kind`, `put`, `put_zeros` and `take`.
fn enumeration(
    root: &TokenStream,
    data: &syn::DataEnum,
) -> (TokenStream, TokenStream, TokenStream, TokenStream) {
    let (value, to, from) = (local("value"), local("to"), local("from"));
    let is_castable = (data.variants.iter()).all(|variant| matches!(variant.fields, Fields::Unit));
    let (mut records, mut tags, mut puts, mut zeros) = (vec![], vec![], vec![], vec![]);
    let (mut takes, mut choices) = (vec![], vec![]);
    for (index, variant) in (0_u32..).zip(&data.variants) {
        let name = &variant.ident;
        let Form {
            record,
            pattern,
            put,
            put_zeros,
            take,
        } = form(root, quote!(Self::#name), name, &variant.fields);
        records.push(match is_castable {
            true => quote!((Self::#name as i64, #record)),
            false => quote!((#index as i64, #record)),
        });
        tags.push(quote!(Self::#name { .. } => #index));
        puts.push(quote!(match *#value { #pattern => { #put } _ => { #put_zeros } }));
        zeros.push(put_zeros);
        let taken = local(&format!("variant{index}"));
        takes.push(quote!(let #taken = #take;));
        // Memory that was never written can hold any index.
        choices.push(match index as usize + 1 == data.variants.len() {
            true => quote!(_ => #taken),
            false => quote!(#index => #taken),
        });
    }
    let index = local("index");
    (
        quote!(Enum(::std::vec![#(#records),*])),
        quote! {
            <u32 as #root::Data>::put(&match *#value { #(#tags),* }, #to);
            #(#[allow(unreachable_patterns)] #puts;)*
        },
        quote!(<u32 as #root::Data>::put_zeros(#to); #(#zeros)*),
        quote! {
            let #index = <u32 as #root::Data>::take(#from);
            #(#takes)*
            match #index { #(#choices),* }
        },
    )
}

fn form(root: &TokenStream, path: TokenStream, name: &Ident, fields: &Fields) -> Form {
    let (to, from) = (local("to"), local("from"));
    let members: Vec<_> = fields.members().collect();
    let labels = members.iter().map(|member| match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(number) => number.index.to_string(),
    });
    let names: Vec<_> = (0..members.len())
        .map(|at| local(&format!("field{at}")))
        .collect();
    let types: Vec<_> = (fields.iter().map(|field| &field.ty))
        .map(|ty| quote_spanned!(ty.span()=> <#ty as #root::Data>))
        .collect();
    let name = name.unraw().to_string();
    Form {
        record: quote!(#root::Record { outline: <Self as #root::Outlined>::OUTLINE, name: #name, fields: ::std::vec![#((#labels, #types::kind())),*] }),
        pattern: quote!(#path { #(#members: ref #names),* }),
        put: quote!(#(#types::put(#names, #to);)*),
        put_zeros: quote!(#(#types::put_zeros(#to);)*),
        take: quote!(#path { #(#members: #types::take(#from)),* }),
    }
}

fn local(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}
