//! `#[kernel]`: a function of buffers that gives a `Launch`, with the plain copy inside it.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{
    Error, Expr, FnArg, GenericArgument, Ident, Item, ItemFn, Pat, PathArguments, Result,
    ReturnType, Type, Visibility, parse_quote,
};

use crate::signature::{self, Source, bare, has_impl_trait, instead};
use crate::{generic_casts, needs, probe};

pub(crate) fn expand(root: &TokenStream, options: TokenStream, item: TokenStream) -> TokenStream {
    let expansion = Options::parse(options).and_then(|options| {
        match signature::item(item, options.float.clone())? {
            Item::Fn(function) => launcher(root, &options, function),
            other => Err(Error::new_spanned(
                other,
                "`#[kernel]` goes on a free function: use `#[device]` here",
            )),
        }
    });
    expansion.unwrap_or_else(Error::into_compile_error)
}

fn launcher(root: &TokenStream, options: &Options, mut function: ItemFn) -> Result<TokenStream> {
    let comptime = take_comptime(&mut function);
    let (function, source) = (&function, Source::free(&function));
    signature::expect_free(
        &source,
        "write a free kernel that takes the value as an argument",
    )?;
    let fast_math = options
        .fast_math
        .then(|| quote!(__lanework_signature.fast_math();));
    let group = (options.group.as_ref()).map(|shape| quote!(__lanework_signature.group(#shape);));
    if let ReturnType::Type(_, ty) = &function.sig.output
        && !matches!(bare(ty), Type::Tuple(tuple) if tuple.elems.is_empty())
    {
        let message = "a kernel returns nothing: write the result to a `&mut` parameter";
        return Err(Error::new_spanned(ty, message));
    }
    let inputs = signature::parameters(&function.sig);
    let mut inputs = inputs.iter();
    let (item, rank) = item(function, inputs.next())?;
    let parameters = inputs
        .enumerate()
        .map(|(place, input)| Parameter::new(root, place, input, comptime[place + 1]));
    let parameters = parameters.collect::<Result<Vec<_>>>()?;

    let mut generics = function.sig.generics.clone();
    needs::add(root, &mut generics, &function.sig.generics);
    for parameter in function.sig.generics.type_params() {
        // Lowered kernels are cached by `TypeId`.
        let name = &parameter.ident;
        match generics
            .type_params_mut()
            .find(|other| other.ident == *name)
        {
            Some(bounded) if !bounded.bounds.is_empty() => {
                bounded.bounds.push(parse_quote!('static))
            }
            _ => generics
                .make_where_clause()
                .predicates
                .push(parse_quote!(#name: 'static)),
        }
    }
    let lifetime = if parameters.iter().any(|parameter| parameter.borrows) {
        generics.params.insert(0, parse_quote!('launch));
        quote!('launch)
    } else {
        quote!('static)
    };
    let bounds = &generics.where_clause;

    let mut plain = function.clone();
    *plain.block = generic_casts::plain_block(root, &source);
    let attributes = std::mem::take(&mut plain.attrs)
        .into_iter()
        .map(|mut attribute| {
            attribute.style = syn::AttrStyle::Outer;
            attribute
        });
    plain.vis = Visibility::Inherited;
    plain.sig.ident = Ident::new("__lanework_plain", function.sig.ident.span());

    // A refused body leaves the signature standing, or each caller would add an error of its own.
    let trace = probe::trace(root, &source).unwrap_or_else(Error::into_compile_error);
    let (visibility, safety, name) = (&function.vis, &function.sig.safety, &function.sig.ident);
    let inputs = parameters.iter().map(|parameter| &parameter.input);
    let declarations = parameters.iter().map(|parameter| &parameter.declaration);
    let passes = parameters.iter().map(|parameter| &parameter.pass);
    let (no_lints, count, arguments) = (signature::no_lints(), parameters.len(), arguments());
    let (lints, text) = (signature::no_misleading_lints(), name.unraw().to_string());
    Ok(quote! {
        #lints
        #(#attributes)*
        #visibility #safety fn #name #generics(#(#inputs),*) -> #root::Launch<#lifetime, #rank> #bounds {
            #[allow(dead_code)]
            #plain

            static __LANEWORK_CACHE: #root::Cache = #root::Cache::new();
            #no_lints
            let #arguments = {
                let mut #arguments = #root::Arguments::with_capacity(#count);
                #(#passes)*
                #arguments
            };
            #no_lints
            return #root::launch(#text, &__LANEWORK_CACHE, #arguments, || {
                let declare: fn(&mut #root::Signature<#rank>) = |__lanework_signature| {
                    __lanework_signature.item(#root::Slot::<#item>::new());
                    #group
                    #fast_math
                    #(#declarations)*
                };
                (declare, { #trace })
            });
        }
    })
}

/// What stands in the parentheses of `#[kernel(..)]`.
#[derive(Default)]
struct Options {
    group: Option<Expr>,
    float: Option<Ident>,
    fast_math: bool,
}

impl Options {
    fn parse(tokens: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|option| {
            if option.path.is_ident("group") && options.group.is_none() {
                options.group = Some(option.value()?.parse()?);
            } else if option.path.is_ident("float") && options.float.is_none() {
                options.float = Some(option.value()?.parse()?);
            } else if option.path.is_ident("fast_math") && !options.fast_math {
                options.fast_math = true;
            } else {
                return Err(option.error(
                    "expected one `group = 256` or `group = [16, 16]`, `float = F` or `fast_math`",
                ));
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}

/// Removes `#[comptime]` from the parameters, and says of each whether it had it.
fn take_comptime(function: &mut ItemFn) -> Vec<bool> {
    let take = |input: &mut FnArg| {
        let FnArg::Typed(typed) = input else {
            return false;
        };
        let count = typed.attrs.len();
        typed
            .attrs
            .retain(|attribute| !attribute.path().is_ident("comptime"));
        typed.attrs.len() < count
    };
    function.sig.inputs.iter_mut().map(take).collect()
}

/// The type of the first parameter, and its rank.
fn item<'a>(
    function: &ItemFn,
    first: Option<&'a signature::Parameter>,
) -> Result<(&'a Type, TokenStream)> {
    const MESSAGE: &str = "a kernel's first parameter is an `Item`, `Item<2>` or `Item<3>`";
    let first = first.ok_or_else(|| Error::new_spanned(&function.sig.ident, MESSAGE))?;
    match arguments_of(&first.ty, "Item").as_deref() {
        Some([]) => Ok((&first.ty, quote!(1))),
        Some([rank]) => Ok((&first.ty, quote!(#rank))),
        _ => Err(Error::new_spanned(&first.ty, MESSAGE)),
    }
}

/// A parameter after the item.
struct Parameter {
    /// As the host sees it.
    input: TokenStream,
    /// The statement that adds its value to the launch.
    pass: TokenStream,
    /// The statement that declares it in the IR.
    declaration: TokenStream,
    borrows: bool,
}

impl Parameter {
    fn new(
        root: &TokenStream,
        place: usize,
        input: &signature::Parameter,
        comptime: bool,
    ) -> Result<Self> {
        let name = match &input.pattern {
            Pat::Ident(binding) => binding.ident.clone(),
            _ => format_ident!("argument_{}", place + 1, span = Span::mixed_site()),
        };
        let (text, ty, arguments) = (name.unraw().to_string(), &input.ty, arguments());
        let span = Span::call_site().located_at(ty.span());
        if has_impl_trait(ty) {
            return Err(instead(
                ty,
                "`impl Trait` in a kernel's signature",
                "name a type parameter",
            ));
        }
        let Type::Reference(reference) = bare(ty) else {
            let how = Ident::new(if comptime { "constant" } else { "data" }, span);
            return Ok(Self {
                input: quote!(#name: #ty),
                pass: quote_spanned!(span=> #arguments.#how(&#name);),
                declaration: quote_spanned!(span=> __lanework_signature.#how::<#ty>(#text);),
                borrows: false,
            });
        };
        if comptime {
            return Err(instead(
                ty,
                "a `#[comptime]` buffer",
                "pass an array by value, or leave out `#[comptime]`",
            ));
        }
        let memory = &reference.elem;
        let (element, rank, layout) = match (bare(memory), arguments_of(memory, "View").as_deref())
        {
            (Type::Slice(slice), _) => (&*slice.elem, quote!(1), quote!(Contiguous)),
            (_, Some([GenericArgument::Type(element), rank])) => {
                (element, quote!(#rank), quote!(Strided))
            }
            _ => {
                let message = "a kernel takes references only to slices and `View`s: \
                               pass a buffer as `&[T]` or `&View<T, D>`, and anything else by value";
                return Err(Error::new_spanned(ty, message));
            }
        };
        let (element, is_atomic) = match arguments_of(element, "Atomic").as_deref() {
            Some([GenericArgument::Type(inner)]) => (inner, true),
            _ => (element, false),
        };
        let (mutability, access, lender) = match is_atomic || reference.mutability.is_some() {
            true => (quote!(mut), quote!(write), quote!(AsBufferMut)),
            false => (quote!(), quote!(read), quote!(AsBuffer)),
        };
        let adder = if is_atomic { &quote!(update) } else { &access };
        Ok(Self {
            input: quote!(#name: &'launch #mutability impl #root::#lender<#element, #rank>),
            pass: quote!(#arguments.#adder::<#element, #rank>(#name, #root::Layout::#layout);),
            declaration: quote_spanned!(span=> __lanework_signature.#access::<#memory, _>(#text);),
            borrows: true,
        })
    }
}

/// The generic arguments of a type, if it is called `name`.
fn arguments_of<'a>(ty: &'a Type, name: &str) -> Option<Vec<&'a GenericArgument>> {
    let Type::Path(path) = bare(ty) else {
        return None;
    };
    let last = path
        .path
        .segments
        .last()
        .filter(|last| last.ident == name)?;
    match &last.arguments {
        PathArguments::None => Some(Vec::new()),
        PathArguments::AngleBracketed(list) => Some(list.args.iter().collect()),
        PathArguments::Parenthesized(_) => None,
    }
}

/// The variable that collects a launch's arguments.
fn arguments() -> Ident {
    Ident::new("__lanework_arguments", Span::mixed_site())
}
