//! `#[derive(ToDevice)]`.
//!
//! A conversion of floats changes a type's parameters. So each parameter `T` gets a twin, with the same bounds, and the
//! type with `T` is moved into the type with the twin. Plain `to` is the case in which the two are equal.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Error, Fields, GenericParam, Member, Result, Type};

pub(crate) fn expand(root: &TokenStream, item: TokenStream) -> TokenStream {
    let expansion = syn::parse2(item).and_then(|input| derive(root, &input, Holder::Buffers));
    expansion.unwrap_or_else(Error::into_compile_error)
}

/// What a type that is moved holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holder {
    /// Anything, buffers included.
    Buffers,
    /// Only scalars, so that a buffer can hold it.
    Data,
}

/// A struct, or a variant of an enum.
struct Form<'a> {
    path: TokenStream,
    fields: Vec<Field<'a>>,
}

struct Field<'a> {
    member: Member,
    ty: &'a Type,
    is_cloned: bool,
}

pub(crate) fn derive(
    root: &TokenStream,
    input: &DeriveInput,
    holder: Holder,
) -> Result<TokenStream> {
    let forms = forms(input)?;
    let fields = || forms.iter().flat_map(|form| &form.fields);
    let params = || input.generics.type_params().map(|param| &param.ident);

    // A parameter cannot change if a field of it is cloned, or takes an associated type from it.
    let is_fixed = |param: &Ident| {
        fields().any(|field| {
            let ty = field.ty.to_token_stream();
            (field.is_cloned && mentions(&ty, param)) || projects(&ty, param)
        })
    };
    let changing: Vec<_> = params().filter(|param| !is_fixed(param)).collect();
    let twins: Vec<_> = changing.iter().map(|param| twin(param)).collect();

    let mut bounds = declared_bounds(input);
    for bound in bounds.clone() {
        if changing.iter().any(|param| mentions(&bound, param)) {
            bounds.push(renamed(bound, &changing));
        }
    }
    for &Field { ty, is_cloned, .. } in fields() {
        let tokens = ty.to_token_stream();
        if params().any(|param| is_fixed(param) && mentions(&tokens, param)) {
            let target = renamed(tokens, &changing);
            bounds.push(match is_cloned {
                true => quote!(#ty: ::core::clone::Clone),
                false => quote!(#ty: #root::Transfer<#target>),
            });
        }
    }

    let name = &input.ident;
    let declared: Vec<_> = input.generics.params.iter().map(declaration).collect();
    let arguments = input.generics.split_for_impl().1.into_token_stream();
    let target = renamed(arguments.clone(), &changing);
    let arms = forms.iter().map(|form| arm(root, form));
    let (value, to) = (local("value"), local("to"));
    let new_floats = (holder == Holder::Data).then(|| {
        let (types, floats) = (fields().map(|field| field.ty), local("floats"));
        let targets = fields().map(|field| renamed(field.ty.to_token_stream(), &changing));
        quote! {
            fn new_floats(#floats: &mut ::std::vec::Vec<#root::Scalar>) {
                #(<#types as #root::Transfer<#targets>>::new_floats(#floats);)*
            }
        }
    });
    Ok(quote! {
        #[automatically_derived]
        impl<#(#declared,)* #(#twins),*> #root::Transfer<#name #target> for #name #arguments
        where
            #(#bounds,)*
            #(#changing: #root::Transfer<#twins>,)*
        {
            fn transfer(#value: &Self, #to: &#root::Destination<'_>) -> #root::Result<#name #target> {
                match *#value { #(#arms)* }
            }

            #new_floats
        }

        #[automatically_derived]
        impl<#(#declared,)* #(#twins,)* __Float> #root::WithFloats<__Float> for #name #arguments
        where
            #(#bounds,)*
            #(#changing: #root::WithFloats<__Float, Converted = #twins>,)*
        {
            type Converted = #name #target;
        }
    })
}

fn forms(input: &DeriveInput) -> Result<Vec<Form<'_>>> {
    let name = &input.ident;
    refuse_attribute(&input.attrs)?;
    match &input.data {
        Data::Struct(data) => Ok(vec![form(quote!(#name), &data.fields)?]),
        Data::Enum(data) => (data.variants.iter())
            .map(|variant| {
                refuse_attribute(&variant.attrs)?;
                let case = &variant.ident;
                form(quote!(#name::#case), &variant.fields)
            })
            .collect(),
        Data::Union(data) => Err(Error::new_spanned(
            data.union_token,
            "a union cannot derive `ToDevice`: use an enum",
        )),
    }
}

fn form(path: TokenStream, fields: &Fields) -> Result<Form<'_>> {
    let fields = fields.iter().zip(fields.members()).map(|(field, member)| {
        let mut is_cloned = false;
        for attribute in ours(&field.attrs) {
            if !(attribute.parse_args::<Ident>()).is_ok_and(|word| word == "clone") {
                let message = "the only form of this attribute is `#[to_device(clone)]`";
                return Err(Error::new_spanned(attribute, message));
            }
            is_cloned = true;
        }
        Ok(Field {
            member,
            ty: &field.ty,
            is_cloned,
        })
    });
    let fields = fields.collect::<Result<_>>()?;
    Ok(Form { path, fields })
}

fn ours(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    (attributes.iter()).filter(|attribute| attribute.path().is_ident("to_device"))
}

fn refuse_attribute(attributes: &[Attribute]) -> Result<()> {
    match ours(attributes).next() {
        Some(found) => Err(Error::new_spanned(
            found,
            "`#[to_device(clone)]` goes on a field",
        )),
        None => Ok(()),
    }
}

/// The arm of a `match` that moves one form. An error in it points at the field's type.
fn arm(root: &TokenStream, Form { path, fields }: &Form<'_>) -> TokenStream {
    let members: Vec<_> = fields.iter().map(|field| &field.member).collect();
    let names: Vec<_> = (fields.iter().enumerate())
        .map(|(number, field)| {
            let span = Span::mixed_site().located_at(field.ty.span());
            Ident::new(&format!("__field{number}"), span)
        })
        .collect();
    let to = local("to");
    let values = fields.iter().zip(&names).map(|(field, name)| {
        let ty = field.ty;
        match field.is_cloned {
            true => quote_spanned!(ty.span()=> <#ty as ::core::clone::Clone>::clone(#name)),
            false => quote!(<#ty as #root::Transfer<_>>::transfer(#name, #to)?),
        }
    });
    quote! {
        #path { #(#members: ref #names),* } => ::core::result::Result::Ok(#path { #(#members: #values),* }),
    }
}

/// A parameter without its bounds and its default.
fn declaration(param: &GenericParam) -> TokenStream {
    match param {
        GenericParam::Lifetime(param) => param.lifetime.to_token_stream(),
        GenericParam::Type(param) => param.ident.to_token_stream(),
        GenericParam::Const(param) => {
            let (name, ty) = (&param.ident, &param.ty);
            quote!(const #name: #ty)
        }
    }
}

/// The type's own bounds, as predicates of a `where` clause.
fn declared_bounds(input: &DeriveInput) -> Vec<TokenStream> {
    let generics = &input.generics;
    let lifetimes = (generics.lifetimes())
        .filter(|param| !param.bounds.is_empty())
        .map(|param| {
            (
                param.lifetime.to_token_stream(),
                param.bounds.to_token_stream(),
            )
        });
    let types = (generics.type_params())
        .filter(|param| !param.bounds.is_empty())
        .map(|param| {
            (
                param.ident.to_token_stream(),
                param.bounds.to_token_stream(),
            )
        });
    let clause = generics.where_clause.iter();
    (lifetimes.chain(types))
        .map(|(name, bounds)| quote!(#name: #bounds))
        .chain(clause.flat_map(|clause| clause.predicates.iter().map(ToTokens::to_token_stream)))
        .collect()
}

fn local(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

fn twin(param: &Ident) -> Ident {
    format_ident!("__New{param}", span = Span::call_site())
}

fn renamed(tokens: TokenStream, params: &[&Ident]) -> TokenStream {
    let rename = |token| match token {
        TokenTree::Ident(name) if params.contains(&&name) => twin(&name).into(),
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), renamed(group.stream(), params)).into()
        }
        other => other,
    };
    tokens.into_iter().map::<TokenTree, _>(rename).collect()
}

fn mentions(tokens: &TokenStream, param: &Ident) -> bool {
    occurs(tokens, param, |_| true)
}

/// Whether there is a `T::Name` or a `<T as Trait>::Name`.
fn projects(tokens: &TokenStream, param: &Ident) -> bool {
    occurs(tokens, param, |next| match next {
        Some(TokenTree::Punct(mark)) => mark.as_char() == ':',
        Some(TokenTree::Ident(word)) => word == "as",
        _ => false,
    })
}

/// Whether a name occurs before a token that passes a test.
fn occurs(tokens: &TokenStream, name: &Ident, test: fn(Option<&TokenTree>) -> bool) -> bool {
    let tokens: Vec<_> = tokens.clone().into_iter().collect();
    tokens.iter().enumerate().any(|(at, token)| match token {
        TokenTree::Ident(found) => found == name && test(tokens.get(at + 1)),
        TokenTree::Group(group) => occurs(&group.stream(), name, test),
        _ => false,
    })
}
