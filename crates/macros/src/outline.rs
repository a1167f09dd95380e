//! The outline of a struct or an enum: its names, its discriminants and what it derives.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Fields, Ident, Member, Result};

/// Implements `Outlined` for a type that derives the traits in `derives`.
pub(crate) fn implement(
    root: &TokenStream,
    input: &DeriveInput,
    derives: &[String],
) -> Result<TokenStream> {
    let name = &input.ident;
    let (variants, arms) = match &input.data {
        Data::Struct(data) => (
            vec![variant(root, name, quote!(0), &data.fields)],
            vec![quote!(_ => 0)],
        ),
        Data::Enum(data) => {
            let (repr, mut first, mut offset) = (repr(&input.attrs), quote!(0), -1_i64);
            let each = data.variants.iter().enumerate().map(|(index, each)| {
                offset += 1;
                if let Some((_, written)) = &each.discriminant {
                    (first, offset) = (quote!(#written), 0);
                }
                let discriminant = quote!((::core::convert::identity::<#repr>(#first) as i64).wrapping_add(#offset));
                let name = &each.ident;
                (variant(root, name, discriminant, &each.fields), quote!(Self::#name { .. } => #index))
            });
            each.unzip()
        }
        Data::Union(data) => {
            let message = "a union is not supported in device code: use an enum";
            return Err(Error::new_spanned(data.union_token, message));
        }
    };
    let (text, is_enum) = (
        name.unraw().to_string(),
        matches!(input.data, Data::Enum(_)),
    );
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    let no_lints = crate::signature::no_lints();
    Ok(quote! {
        #[automatically_derived]
        #no_lints
        impl #generics #root::Outlined for #name #arguments #bounds {
            const OUTLINE: &'static #root::Outline = &#root::Outline {
                name: #text,
                is_enum: #is_enum,
                derives: &[#(#derives),*],
                variants: &[#(#variants),*],
            };

            fn variant(__lanework_value: &Self) -> usize {
                match *__lanework_value { #(#arms),* }
            }
        }
    })
}

/// The traits that some attributes derive.
pub(crate) fn derived(attributes: &[Attribute]) -> Vec<String> {
    let lists = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("derive"));
    let lists = lists.filter_map(|attribute| attribute.meta.require_list().ok());
    lists.flat_map(|list| names(list.tokens.clone())).collect()
}

/// The traits in the list of the derive that is running, on the type `name`.
///
/// rustc does not pass that list, so it is read from the source. Where that fails the answer is empty, and a kernel
/// that compares or clones the type is refused.
pub(crate) fn derived_alongside(name: &Ident) -> Option<Vec<String>> {
    let span = proc_macro::is_available().then(proc_macro::Span::call_site)?;
    let source = std::fs::read_to_string(span.local_file()?).ok()?;
    let line: usize = source
        .split_inclusive('\n')
        .take(span.line() - 1)
        .map(str::len)
        .sum();
    let (column, _) = source[line..].char_indices().nth(span.column() - 1)?;
    let (before, after) = source.split_at(line + column);
    let ((_, front), (back, item)) = (before.rsplit_once("derive(")?, after.split_once(')')?);
    let mut words =
        item.split(|character: char| !character.is_alphanumeric() && !"_$".contains(character));
    words.find(|word| ["struct", "enum"].contains(word))?;
    let written = words.find(|word| !word.is_empty())?;
    let is_here =
        after.starts_with(&span.source_text()?) && (name == written || written.starts_with('$'));
    let list = [front, back].concat();
    (is_here && !list.contains([')', '"', '\''])).then(|| list.parse().ok().map(names))?
}

/// A field's name or its number.
pub(crate) fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(number) => number.index.to_string(),
    }
}

fn names(list: TokenStream) -> Vec<String> {
    let names = list
        .into_iter()
        .filter(|token| matches!(token, TokenTree::Ident(_)));
    names.map(|name| name.to_string()).collect()
}

fn variant(
    root: &TokenStream,
    name: &Ident,
    discriminant: TokenStream,
    fields: &Fields,
) -> TokenStream {
    let (name, fields) = (
        name.unraw().to_string(),
        fields.members().map(|member| member_name(&member)),
    );
    quote!(#root::Variant { name: #name, discriminant: #discriminant, fields: &[#(#fields),*] })
}

/// The type of an enum's discriminants.
fn repr(attributes: &[Attribute]) -> TokenStream {
    let lists = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("repr"));
    let lists = lists.filter_map(|attribute| attribute.meta.require_list().ok());
    let mut tokens = lists.flat_map(|list| list.tokens.clone());
    let integer = tokens.find(
        |token| matches!(token, TokenTree::Ident(name) if name.to_string().starts_with(['u', 'i'])),
    );
    integer.map_or(quote!(isize), |integer| quote!(#integer))
}
