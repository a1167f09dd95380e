//! One walk over a function that makes both its probe and its tree.
//!
//! The probe must be typed exactly as the plain copy is. It differs in two ways: constants are hoisted
//! into variables, whose values can be read once rustc has inferred their types, and slots are wrapped
//! around the expressions whose types the tree needs.

mod call;
mod closure;
mod control;
mod expr;
mod format;
mod ledger;
mod macros;
mod method;
mod nominal;
mod operator;
mod pattern;
mod plain;
mod scope;
mod tokens;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{
    Expr, Index, PathArguments, Result, ReturnType, Safety, Signature, Type, TypeParamBound, UnOp,
};

use crate::generic_casts::GenericCasts;
use crate::signature::{self, Source, has_impl_trait};
use ledger::Ledger;
pub(crate) use macros::rewrite_arguments;
use pattern::Refutable;
use scope::Scope;
pub(crate) use tokens::optional;
use tokens::{
    at, bare, end, generated, hidden, is_capitalised, node, respanned, spanning, start, table,
};

/// The statements of a block that gives a function's `Traced`. The slots of [`unnamed_types`] must be in scope.
pub(crate) fn trace(root: &TokenStream, source: &Source) -> Result<TokenStream> {
    trace_after(root, source, TokenStream::new())
}

/// [`trace`], for a function whose signature leaves out types. Slots in scope have those of its parameters and of its result.
pub(crate) fn trace_with_slots(
    root: &TokenStream,
    source: &Source,
    parameters: &[&Ident],
    result: &Ident,
) -> Result<TokenStream> {
    let own = |kind, place| hidden(kind, place, Span::call_site());
    let own_parameters = (0..parameters.len()).map(|place| own("parameter", place));
    let own_result = own("result", 0);
    let ties = quote!(#(let _ = [#parameters, #own_parameters];)* let _ = [#result, #own_result];);
    trace_after(root, source, ties)
}

/// The names in a function that can only be variables from around it, if it stands for a closure.
pub(crate) fn captures(root: &TokenStream, source: &Source) -> Result<Vec<Ident>> {
    let mut walk = Walk::new(root, source);
    walk.captures = Some(Vec::new());
    for parameter in signature::parameters(source.sig) {
        walk.pattern(&parameter.pattern, Refutable::No)?;
    }
    source.block.map(|block| walk.body(block)).transpose()?;
    Ok(walk.captures.unwrap_or_default())
}

/// [`trace`], with statements between the slots of the signature and the probe.
fn trace_after(root: &TokenStream, source: &Source, ties: TokenStream) -> Result<TokenStream> {
    signature::check(source)?;
    let (sig, parameters) = (source.sig, signature::parameters(source.sig));
    let mut walk = Walk::new(root, source);
    let (mut slots, mut lets, mut patterns) = (Vec::new(), Vec::new(), Vec::new());
    for (place, parameter) in parameters.iter().enumerate() {
        let (slot, ty) = (hidden("parameter", place, Span::call_site()), &parameter.ty);
        walk.binds_plain = walk.is_plain_type(ty);
        let Both { probe, tree } = walk.pattern(&parameter.pattern, Refutable::No)?;
        match has_impl_trait(ty) {
            true => walk.type_parameters.push(quote!(#slot.peel())),
            false => slots.push(quote!(let #slot = #root::Slot::<#ty>::new();)),
        }
        lets.push(quote!(let #probe = #slot.get();));
        patterns.push(tree);
    }
    let Both { probe, tree } =
        walk.body(source.block.expect("only a function with a body is traced"))?;
    let (result_slot, result) = (hidden("result", 0, Span::call_site()), result_type(sig));
    let result = if has_impl_trait(&result) {
        quote!(_)
    } else {
        result
    };
    let body = with_signature(sig, quote!('__lanework_function: #probe));
    let body = walk.as_safe_as_here(quote!(#result_slot.is(#body);));
    let Walk {
        items,
        ledger,
        scope,
        ..
    } = walk;
    let [before, witnesses, facts] = ledger.finish(root);
    let (name, receiver) = (sig.ident.unraw().to_string(), optional(receiver(sig)));
    let (exit, table) = (scope.function_exit(), table());
    // The signature's types stand outside the block, where the body's items cannot shadow them.
    Ok(quote! {
        #(#slots)*
        let #result_slot = #root::Slot::<#result>::new();
        #ties
        {
            use #root::otherwise::*;
            #(#items)*
            #before
            // What is unreachable is type-checked, but not borrow-checked.
            '__lanework_probe: {
                break '__lanework_probe;
                #(#lets)*
                #body
                #witnesses
            }
            let mut #table = #root::Facts::default();
            #facts
            #table.of(const {
                use #root::tree as __t;
                const __LANEWORK_TREE: &__t::Function = &__t::Function {
                    name: #name,
                    receiver: #receiver,
                    parameters: &[#(#patterns),*],
                    exit: #exit,
                    body: #tree,
                };
                __LANEWORK_TREE
            }, || ())
        }
    })
}

/// The name of a twin's tuple of arguments.
pub(crate) fn arguments() -> Ident {
    hidden("arguments", 0, Span::call_site())
}

/// The slots of the parameters with `impl Trait`, whose types only a twin's [`arguments`] can give.
pub(crate) fn unnamed_types(root: &TokenStream, sig: &Signature) -> TokenStream {
    let (parameters, arguments) = (
        signature::parameters(sig).into_iter().enumerate(),
        arguments(),
    );
    let slots = parameters
        .filter(|(_, parameter)| has_impl_trait(&parameter.ty))
        .map(|(place, _)| {
            let (slot, place) = (
                hidden("parameter", place, Span::call_site()),
                Index::from(place),
            );
            quote!(let #slot = #root::Slot::of(&#arguments.#place);)
        });
    slots.collect()
}

/// A function's result type.
pub(crate) fn result_type(sig: &Signature) -> TokenStream {
    match &sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    }
}

/// The body of a function, where a closure that it returns as `impl Fn` takes its signature from that.
fn with_signature(sig: &Signature, body: TokenStream) -> TokenStream {
    if let ReturnType::Type(_, ty) = &sig.output
        && let Type::ImplTrait(opaque) = signature::bare(ty)
        && let Some(TypeParamBound::Trait(bound)) = opaque.bounds.first()
        && let Some(last) = bound.path.segments.last()
        && let PathArguments::Parenthesized(list) = &last.arguments
        && !has_impl_trait(list)
    {
        let (kind, types) = (&last.ident, list.inputs.iter().map(|input| &input.ty));
        let names: Vec<_> = (0..list.inputs.len())
            .map(|place| format_ident!("__A{place}"))
            .collect();
        let result = match &list.output {
            ReturnType::Default => quote!(()),
            ReturnType::Type(_, ty) => ty.to_token_stream(),
        };
        // A reference keeps its place in the bound, where it stands for any lifetime.
        let (mut generics, mut inputs, mut given) = (Vec::new(), Vec::new(), Vec::new());
        for (ty, name) in types.zip(&names) {
            let (generic, input, ty) = match ty {
                Type::Reference(syn::TypeReference {
                    mutability, elem, ..
                }) => (
                    quote!(#name: ?::core::marker::Sized),
                    quote!(&#mutability #name),
                    &**elem,
                ),
                _ => (quote!(#name), quote!(#name), ty),
            };
            generics.push(generic);
            inputs.push(input);
            given.push(ty);
        }
        return quote! {{
            fn __lanework_closure<#(#generics,)* __R, __F: #kind(#(#inputs),*) -> __R>(it: __F) -> __F { it }
            __lanework_closure::<#(#given,)* #result, _>(#body)
        }};
    }
    body
}

/// The tree of how a function takes `self`.
fn receiver(sig: &Signature) -> Option<TokenStream> {
    sig.receiver()?;
    Some(match signature::bare(&signature::parameters(sig)[0].ty) {
        Type::Reference(reference) if reference.mutability.is_some() => {
            quote!(__t::Taken::Borrowed(__t::Access::Write))
        }
        Type::Reference(_) => quote!(__t::Taken::Borrowed(__t::Access::Read)),
        _ => quote!(__t::Taken::ByValue),
    })
}

/// Whether this is a literal under signs and parentheses, through which a cast gives it its type.
pub(crate) fn is_literal(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) => true,
        Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)) && is_literal(&unary.expr),
        _ => false,
    }
}

/// Whether this names one of the number types of device code.
pub(crate) fn is_primitive(name: &Ident) -> bool {
    const NAMES: &[&str] = &[
        "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize", "f16", "bf16",
        "f32", "f64",
    ];
    NAMES.iter().any(|primitive| name == primitive)
}

/// A piece of a function in both forms.
struct Both {
    probe: TokenStream,
    tree: TokenStream,
}

struct Walk<'a> {
    root: &'a TokenStream,
    source: &'a Source<'a>,
    casts: GenericCasts<'a>,
    scope: Scope,
    /// The items of the function's outermost block.
    items: Vec<TokenStream>,
    ledger: Ledger,
    /// A slot for each type parameter.
    type_parameters: Vec<TokenStream>,
    /// Whether the variables of the next pattern are sure to hold no type of the user's.
    binds_plain: bool,
    /// Whether the walk is in a later case of a `|`, whose variables the first has declared.
    rebinds: bool,
    is_unsafe: bool,
    /// Collects for [`captures`].
    captures: Option<Vec<Ident>>,
}

impl<'a> Walk<'a> {
    fn new(root: &'a TokenStream, source: &'a Source<'a>) -> Self {
        let named = source
            .type_parameters()
            .map(|parameter| parameter.ident.to_token_stream());
        let parameters = named.chain(source.is_in_trait.then(|| quote!(Self)));
        Self {
            root,
            source,
            casts: GenericCasts::of(root, source),
            scope: Scope::new(),
            items: Vec::new(),
            ledger: Ledger::default(),
            type_parameters: parameters
                .map(|name| quote!(#root::Slot::<#name>::new()))
                .collect(),
            binds_plain: false,
            rebinds: false,
            is_unsafe: matches!(source.sig.safety, Safety::Unsafe(_)),
            captures: None,
        }
    }

    /// Notes a path that names no variable of the function, if it may name one from around it.
    fn note_capture(&mut self, path: &syn::ExprPath) {
        if let Some(captures) = &mut self.captures
            && let Some(name) = path.path.get_ident().filter(|_| path.qself.is_none())
            && !is_capitalised(name)
            && !captures.contains(name)
        {
            captures.push(name.clone());
        }
    }

    /// Statements that stand elsewhere, and may do what the code here may.
    fn as_safe_as_here(&self, statements: TokenStream) -> TokenStream {
        match self.is_unsafe {
            true => quote!(unsafe { #statements };),
            false => statements,
        }
    }

    /// Hoists a constant of any type. The tree is the handle of its value.
    fn hoist(&mut self, constant: impl ToTokens, span: Span) -> Both {
        let (variable, span) = (self.hoisted(constant, span), generated(span));
        let root = respanned(self.root, span);
        let tree = self.fact(
            "path",
            quote_spanned!(span=> #root::Hoisted(#variable).known()),
            span,
        );
        Both {
            probe: quote_spanned!(span=> #root::again(&#variable)),
            tree,
        }
    }
}
