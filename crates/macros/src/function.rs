//! `function!`: a closure, or the path of a function, as device code.
//!
//! It is traced where it stands, so rustc infers its types from the call around it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprClosure, Item, ItemFn, Pat, Result, ReturnType};

use crate::signature::{self, Source, instead};
use crate::{generic_casts, probe};

pub(crate) fn expand(root: &TokenStream, input: TokenStream) -> TokenStream {
    value(root, input).unwrap_or_else(Error::into_compile_error)
}

fn value(root: &TokenStream, input: TokenStream) -> Result<TokenStream> {
    let mut input: Expr = syn::parse2(input)?;
    while let Expr::Group(group) = input {
        input = *group.expr;
    }
    let (parts, names) = match &input {
        Expr::Path(path) => (Parts::of_path(root, path), Vec::new()),
        Expr::Closure(closure) => {
            let parts = Parts::of_closure(closure)?;
            let alone = parts.function(&quote!(()))?;
            (parts, probe::captures(root, &Source::free(&alone))?)
        }
        other => {
            let message = "`function!` takes a closure, or the path of a `#[device]` function";
            return Err(Error::new_spanned(other, message));
        }
    };
    if let Some(name) = names.iter().find(|name| *name == "self") {
        let remedy = "copy what is needed to a variable first";
        return Err(instead(name, "capturing `self`", remedy));
    }
    // Pairs within pairs hold any number.
    let list = |each: &dyn Fn(&Ident) -> TokenStream| {
        let parts = names.iter().map(each);
        parts.rfold(quote!(()), |rest, part| quote!((#part, #rest)))
    };
    let variables = list(&|name| quote!(#name));
    // rustc then blames a change on the capture, and not on a missing `mut`.
    let changeable = list(&|name| quote!(mut #name));
    let values = list(&|name| quote_spanned!(name.span()=> #root::capture(&#name)));

    let [arguments, result, captured, captures] = ["arguments", "result", "captured", "captures"]
        .map(|name| Ident::new(&format!("__lanework_{name}"), Span::mixed_site()));
    let function = parts.function(&variables)?;
    let source = Source::free(&function);
    let trace = probe::trace_with_slots(root, &source, &[&arguments, &captures], &result)?;
    let block = generic_casts::plain_block(root, &source);
    let (statements, Parts { inputs, output, .. }) = (&block.stmts, &parts);
    let (lints, no_lints) = (signature::no_misleading_lints(), signature::no_lints());
    Ok(quote! {
        #root::function(#values, |#arguments, #result, #captured| {
            let #captures = #root::Slot::of(&#captured);
            #no_lints
            let #changeable = #captured;
            #lints
            #root::plain(#result, || #output {
                let #inputs = #arguments.get();
                #(#statements)*
            });
            #no_lints
            return #root::Elements::launch(#arguments, #result, #captured, move || {
                #root::Target::Function({ #trace })
            });
        })
    })
}

/// The pieces of the function.
struct Parts {
    /// A pattern for the tuple of arguments, with its type.
    inputs: TokenStream,
    output: ReturnType,
    block: TokenStream,
}

impl Parts {
    fn of_path(root: &TokenStream, path: &syn::ExprPath) -> Self {
        let span = Span::mixed_site().located_at(path.span());
        let all = Ident::new("__lanework_all", span);
        Self {
            inputs: quote!(#all: _),
            output: ReturnType::Default,
            block: quote!({ #root::spread(#all, #path) }),
        }
    }

    fn of_closure(closure: &ExprClosure) -> Result<Self> {
        if let Some(token) = &closure.asyncness {
            return Err(instead(token, "an `async` closure", "leave out `async`"));
        }
        let part = |input: &Pat| match input {
            Pat::Type(typed) => (typed.pat.to_token_stream(), typed.ty.to_token_stream()),
            pattern => (quote!(#pattern), quote!(_)),
        };
        let (patterns, types): (Vec<_>, Vec<_>) = closure.inputs.iter().map(part).unzip();
        Ok(Self {
            inputs: quote!((#(#patterns,)*): (#(#types,)*)),
            output: closure.output.clone(),
            block: match &*closure.body {
                Expr::Block(block) if block.label.is_none() => block.block.to_token_stream(),
                body => quote!({ #body }),
            },
        })
    }

    /// The function whose second parameter is this pattern of captured variables.
    fn function(&self, variables: &TokenStream) -> Result<ItemFn> {
        let Self { inputs, block, .. } = self;
        let output = match &self.output {
            ReturnType::Default => quote!(-> _),
            given => quote!(#given),
        };
        let item = quote!(fn function(#inputs, #variables: _) #output #block);
        match signature::item(item, None)? {
            Item::Fn(function) => Ok(function),
            _ => unreachable!("it was written as a function"),
        }
    }
}
