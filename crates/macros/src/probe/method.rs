//! Method calls.
//!
//! The probe makes the real call, with slots around the receiver, the arguments and the result. Afterwards, in a block
//! for each name, it calls the twin on the type behind the receiver's references. Two traits are declared there:
//!
//! - The *fallback* has a twin for every type, which takes `&mut self` and is therefore tried after a real one. It
//!   compiles only for what is built in.
//! - The *rival* has the real name. Where a plain trait's method could win over an inherent or a built-in one, calling
//!   the name is then ambiguous.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{
    AngleBracketedGenericArguments, Expr, GenericArgument, Lit, Result, parse_quote_spanned,
};

use super::call::last_name;
use super::pattern::is_camel_case;
use super::{Both, Walk, bare, generated, hidden, node, respanned, start};
use crate::twin;

/// Names that traits of the standard library give to numbers, references or all types. A rival would clash with those.
#[rustfmt::skip]
const STANDARD: &[&str] = &[
    "min", "max", "clamp", "cmp", "partial_cmp", "eq", "ne", "lt", "le", "gt", "ge", "into_iter", "as_ref", "as_mut",
    "borrow", "to_owned", "to_string", "try_into", "fmt", "hash", "deref", "add", "sub", "mul", "div", "rem", "neg",
    "not", "bitand", "bitor", "bitxor", "shl", "shr",
];

/// What the fallback and the rival of a call look like.
pub(super) struct Form<'a> {
    pub(super) name: &'a Ident,
    pub(super) turbofish: Option<&'a AngleBracketedGenericArguments>,
    /// The number of arguments after the receiver, in method syntax.
    pub(super) arity: Option<usize>,
    /// Whether an argument is a closure that is written out.
    pub(super) has_closure: bool,
}

impl Walk<'_> {
    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> Result<Both> {
        let (name, turbofish) = (&call.method, &call.turbofish);
        let (span, text) = (generated(name.span()), name.unraw().to_string());
        let Both { probe, tree } = self.expr(&call.receiver)?;
        let [receiver, result] = [(); 2].map(|()| self.slot(span));
        match (text.as_str(), call.args.len()) {
            ("clone", 0) => {
                let fact = self.fact("type_name", quote!(#result), span);
                let probe = quote!(#result.is((*#receiver.place(&#probe)).#name()));
                return Ok(Both {
                    probe,
                    tree: quote!(Clone(&#tree, #fact)),
                });
            }
            ("into", 0) => {
                let fact = self.conversion(&result, &receiver, span);
                let probe = quote!(#result.is(#receiver.is(#probe).#name()));
                return Ok(Both {
                    probe,
                    tree: quote!(Convert(&#tree, #fact)),
                });
            }
            // Safe code has no way to the built-in ones, whatever method of that name Rust would call.
            ("get_unchecked" | "get_unchecked_mut", _) if !self.is_unsafe => {
                let message = format!(
                    "`{text}` needs an `unsafe` block in device code; or index with `[..]`, which is checked"
                );
                return Err(syn::Error::new(name.span(), message));
            }
            _ => {}
        }
        let (mut probes, mut trees, mut stand_ins) = (Vec::new(), Vec::new(), Vec::new());
        let arguments: Vec<_> = call
            .args
            .iter()
            .map(|argument| as_closure(name, argument))
            .collect();
        for argument in &arguments {
            let (Both { probe, tree }, stand_in) = self.method_argument(argument)?;
            probes.push(probe);
            trees.push(tree);
            stand_ins.push(stand_in);
        }
        let has_closure = arguments.iter().any(is_closure);
        let form = Form {
            name,
            turbofish: turbofish.as_ref(),
            arity: Some(probes.len()),
            has_closure,
        };
        let (tracer, owner) = (self.late_slot(span), quote!(#receiver.peel().peel()));
        self.method_witness(&form, &owner, &stand_ins, [&result, &tracer]);
        let on_parameter = self.is_parameter(&owner);
        let callee = self.fact(
            "method",
            quote!(#owner, #result, #tracer, #on_parameter),
            span,
        );
        Ok(Both {
            // The tuple keeps a coercion of the result outside its slot.
            probe: quote!((#result.is((*#receiver.place(&#probe)).#name #turbofish(#(#probes),*)),).0),
            tree: quote!(Method { name: #text, callee: #callee, receiver: &#tree, arguments: &[#(#trees),*] }),
        })
    }

    /// An argument, and an expression of its type. A slot around a closure would hide its signature from rustc.
    fn method_argument(&mut self, argument: &Expr) -> Result<(Both, TokenStream)> {
        let span = start(argument);
        match bare(argument) {
            Expr::Closure(closure) => {
                let (Both { probe, tree }, stand_in) = self.closure(closure, span)?;
                Ok((
                    Both {
                        probe,
                        tree: node(span, tree),
                    },
                    stand_in,
                ))
            }
            Expr::Reference(reference) if is_closure(argument) => {
                let (Both { probe, tree }, stand_in) = self.method_argument(&reference.expr)?;
                let mutability = reference.mutability;
                let access = mutability.map_or(quote!(Read), |_| quote!(Write));
                let tree = node(span, quote!(Borrow(__t::Access::#access, &#tree)));
                Ok((
                    Both {
                        probe: quote!(&#mutability #probe),
                        tree,
                    },
                    quote!(&#mutability #stand_in),
                ))
            }
            Expr::Lit(syn::ExprLit {
                lit: Lit::Str(text),
                ..
            }) => Ok((
                Both {
                    probe: quote!(#text),
                    tree: node(span, quote!(Text(#text))),
                },
                quote!(#text),
            )),
            _ => {
                let (Both { probe, tree }, slot) = (self.argument(argument)?, self.slot(span));
                Ok((
                    Both {
                        probe: quote_spanned!(span=> #slot.is(#probe)),
                        tree,
                    },
                    quote!(#slot.get()),
                ))
            }
        }
    }

    fn method_witness(
        &mut self,
        form: &Form,
        owner: &TokenStream,
        stand_ins: &[TokenStream],
        [result, tracer]: [&Ident; 2],
    ) {
        let (
            Form {
                name, turbofish, ..
            },
            span,
        ) = (form, generated(form.name.span()));
        let (root, twin) = (respanned(self.root, span), twin::name(name, span));
        let [by_value, borrowed] = [0, 1].map(|number| hidden("rivalled", number, span));
        // The real result may hold the type of the real closure.
        let gives = (!form.has_closure).then(|| quote_spanned!(span=> .gives(#result)));
        let rivalled = match name.to_string().as_str() {
            _ if turbofish.is_some() => vec![],
            "min" | "max" | "clamp" => {
                vec![quote!(#borrowed.if_float().reference_or(__LaneworkAlone))]
            }
            name if STANDARD.contains(&name) => vec![],
            _ => vec![
                quote!(#by_value.value_or(__LaneworkAlone)),
                quote!(#borrowed.reference_or(__LaneworkAlone)),
                quote!(#borrowed.mutable_array_or(__LaneworkAlone)),
            ],
        };
        let rivals = rivalled.into_iter().map(|receiver| match form.has_closure {
            true => quote!(#receiver.#name(#(#stand_ins),*);),
            false => quote!(#result.is(#receiver.#name(#(#stand_ins),*));),
        });
        let witness = quote_spanned! {span=>
            let (#by_value, #borrowed) =
                (*#owner.changing()).#twin #turbofish((#root::never(), #(#stand_ins,)*)) #gives.caught(#tracer);
            #(#rivals)*
        };
        self.namesake(form, witness);
    }

    /// Adds a witness to the block with the fallback and the rival of its call.
    pub(super) fn namesake(&mut self, form: &Form, witness: TokenStream) {
        let (generics, witness) = (self.fallback_generics(form), self.as_safe_as_here(witness));
        let key = format!(
            "{} {generics} {:?} {} {}",
            form.name,
            form.arity,
            form.has_closure,
            form.turbofish.is_some()
        );
        self.ledger
            .witness_with(key, traits(self.root, form, &generics), witness);
    }

    /// Generic parameters that fit a call's generic arguments, if it is built in.
    fn fallback_generics(&self, form: &Form) -> TokenStream {
        let arguments = form
            .turbofish
            .iter()
            .flat_map(|list| &list.args)
            .enumerate();
        let parameters = arguments.map(|(place, argument)| {
            let (name, text) = (
                format_ident!("__LaneworkArgument{place}"),
                argument.to_token_stream().to_string(),
            );
            let is_capitals = text
                .chars()
                .all(|each| each.is_uppercase() || each.is_numeric() || each == '_');
            let is_type = text == "_"
                || self
                    .source
                    .type_parameters()
                    .any(|parameter| parameter.ident == text);
            match matches!(argument, GenericArgument::Const(_)) || (is_capitals && !is_type) {
                true => quote!(const #name: usize),
                false => quote!(#name),
            }
        });
        quote!(#(#parameters),*)
    }

    /// An expression for whether the type in a slot is a type parameter.
    fn is_parameter(&self, slot: &TokenStream) -> TokenStream {
        let (root, parameters) = (self.root, &self.type_parameters);
        quote!(#(#root::Operands((), #slot, #parameters).are_same() ||)* false)
    }
}

fn traits(root: &TokenStream, form: &Form, generics: &TokenStream) -> TokenStream {
    let (name, twin) = (form.name, twin::name(form.name, Span::call_site()));
    let (text, sized) = (name.unraw().to_string(), quote!(::core::marker::Sized));
    let each = vec![quote!(impl #sized); form.arity.unwrap_or(0)];
    let arguments = form
        .arity
        .map_or(quote!(impl #sized), |_| quote!(((), #(#each,)*)));
    let built_in = quote!(#root::BuiltIn<__LANEWORK_NAMED, __Form>);
    let (parameter, result) = if form.has_closure {
        (quote!(), quote!(()))
    } else {
        (quote!(__R), quote!(__R))
    };
    let rival = form.arity.map(|_| {
        quote! {
            trait RenameYourMethodOrMakeItsTraitDeviceCode<#parameter>: #sized {
                fn #name(self, #(_: #each),*) -> #result { #root::never() }
            }
            impl<__T, #parameter> RenameYourMethodOrMakeItsTraitDeviceCode<#parameter> for __T {}
            struct __LaneworkAlone;
            impl __LaneworkAlone {
                fn #name<#parameter>(self, #(_: #each),*) -> #result { #root::never() }
            }
        }
    });
    // A call with generic arguments has no rival, so it is built in only where no trait's method could win.
    let may_be_built_in =
        form.arity.is_none() || form.turbofish.is_none() || matches!(&*text, "sum" | "product");
    quote! {
        const __LANEWORK_NAMED: bool = #may_be_built_in && #root::is_built_in(#text);
        trait DeviceMethod<__Form> {
            fn #twin<#generics>(&mut self, _: #arguments)
                -> #root::Twin<#root::Anything, #root::NoTwin, <Self as #built_in>::ByValue, <Self as #built_in>::Borrowed>
            where
                Self: #built_in,
            {
                #root::never()
            }
        }
        impl<__T: ?#sized, __Form> DeviceMethod<__Form> for __T {}
        #rival
    }
}

/// An argument of a method, with a closure for the path of a constructor. Only the method tells that from a constant.
fn as_closure(method: &Ident, argument: &Expr) -> Expr {
    match bare(argument) {
        Expr::Path(path)
            if (method == "map" && is_camel_case(last_name(&path.path)))
                || path.path.is_ident("Some") =>
        {
            let value = hidden("value", 0, start(argument));
            parse_quote_spanned!(start(argument)=> |#value| #path(#value))
        }
        _ => argument.clone(),
    }
}

/// Whether an expression is a closure, or a reference to one, that is written out.
fn is_closure(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Closure(_) => true,
        Expr::Reference(reference) => is_closure(&reference.expr),
        _ => false,
    }
}
