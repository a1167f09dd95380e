//! Calls by a path, and calls of values.
//!
//! The probe makes the real call, with a slot around the function. Afterwards it calls that function and its twin with
//! the same blank arguments, which gives the twin the function's generic arguments.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprPath, Index, Path, PathArguments, Result};

use super::method::Form;
use super::{
    Both, Walk, bare, generated, hidden, is_capitalised, is_primitive, node, respanned, start,
};
use crate::signature::instead;
use crate::twin;

/// Traits and types whose functions can only be built in.
const STANDARD_OWNERS: &[&str] = &[
    "Float",
    "Ord",
    "PartialOrd",
    "PartialEq",
    "Clone",
    "Iterator",
    "IntoIterator",
    "Option",
    "Result",
];

/// Free functions that may be built in.
const STANDARD_FUNCTIONS: &[&str] = &["from_fn", "swap", "replace", "take", "min", "max", "zip"];

/// The slots of a call.
struct Slots {
    function: Ident,
    result: Ident,
    tracer: Ident,
}

impl Walk<'_> {
    pub(super) fn call(&mut self, call: &syn::ExprCall, span: Span) -> Result<Both> {
        let callee = match bare(&call.func) {
            Expr::Path(path) if !self.is_variable(path) => path,
            callee => {
                let Both { probe, tree } = self.expr(callee)?;
                let (probes, trees) = self.arguments(&call.args)?;
                return Ok(Both {
                    probe: quote!(#probe(#(#probes),*)),
                    tree: quote!(Apply(&#tree, &[#(#trees),*])),
                });
            }
        };
        let name = last_name(&callee.path);
        let owner = callee.path.segments.iter().rev().nth(1);
        if owner.is_some_and(|owner| ["Box", "Rc", "Arc"].iter().any(|name| owner.ident == name)) {
            return Err(instead(
                callee,
                "allocating",
                "keep the value in a variable, an array or a buffer",
            ));
        }
        if is_capitalised(name) {
            return self.tuple_struct(call, callee, span);
        }
        if is_associated(callee) && name == "default" && call.args.is_empty() {
            return Ok(self.named_constant(call, span));
        }
        let (probes, trees) = self.arguments(&call.args)?;
        if let ([probe], [tree]) = (&probes[..], &trees[..])
            && is_associated(callee)
            && name == "from"
        {
            let [to, from] = [(); 2].map(|()| self.slot(span));
            let fact = self.conversion(&to, &from, span);
            return Ok(Both {
                probe: quote!(#to.is(#callee(#from.is(#probe)))),
                tree: quote!(Convert(&#tree, #fact)),
            });
        }
        let Both { probe, tree } = self.function(callee, Some(probes.len()), span);
        Ok(Both {
            probe: quote!(#probe(#(#probes),*)),
            tree: quote!(Call(#tree, &[#(#trees),*])),
        })
    }

    /// The probes and the trees of a call's arguments.
    fn arguments<'e>(
        &mut self,
        arguments: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<(Vec<TokenStream>, Vec<TokenStream>)> {
        let each = arguments
            .into_iter()
            .map(|argument| self.argument(argument));
        each.map(|both| both.map(|both| (both.probe, both.tree)))
            .collect()
    }

    /// An argument, which may be the path of a function.
    pub(super) fn argument(&mut self, argument: &Expr) -> Result<Both> {
        match bare(argument) {
            Expr::Path(path)
                if !self.is_variable(path) && !is_capitalised(last_name(&path.path)) =>
            {
                self.note_capture(path);
                let span = start(argument);
                let Both { probe, tree } = self.function(path, None, span);
                Ok(Both {
                    probe,
                    tree: node(span, quote!(Function(#tree))),
                })
            }
            _ => self.expr(argument),
        }
    }

    /// The fact of a `from` or an `into`.
    pub(super) fn conversion(&mut self, to: &Ident, from: &Ident, span: Span) -> TokenStream {
        let root = self.root;
        let overload = quote!(#root::Operands(#root::op::From, #to, #from).overload());
        self.fact("conversion", quote!(#to, #from, #overload), span)
    }

    /// The path of a function that takes `arity` arguments, if that is known. The tree is the handle of its fact.
    fn function(&mut self, callee: &ExprPath, arity: Option<usize>, span: Span) -> Both {
        let span = generated(span);
        let (function, [result, tracer]) =
            (self.slot(span), [(); 2].map(|()| self.late_slot(span)));
        let (root, arguments) = (respanned(self.root, span), hidden("blanks", 0, span));
        let blanks = match arity {
            Some(arity) => {
                let (blanks, places) = (
                    vec![quote!(#root::never()); arity],
                    (0..arity).map(Index::from),
                );
                quote_spanned! {span=>
                    let #arguments = (#(#blanks,)*);
                    #result.is(#function.get()(#(#arguments.#places),*));
                }
            }
            None => quote_spanned!(span=> let #arguments = #function.arguments(#result);),
        };
        let probe = quote_spanned!(span=> #function.is(#callee));
        let slots = Slots {
            function,
            result,
            tracer,
        };
        let tree = match is_associated(callee) {
            true => self.associated(callee, &slots, blanks, span),
            false => self.free(callee, &slots, blanks, span),
        };
        Both { probe, tree }
    }

    fn free(
        &mut self,
        callee: &ExprPath,
        slots: &Slots,
        blanks: TokenStream,
        span: Span,
    ) -> TokenStream {
        let (root, arguments, owner) = (
            respanned(self.root, span),
            hidden("blanks", 0, span),
            self.late_slot(span),
        );
        let (
            Slots {
                function,
                result,
                tracer,
            },
            name,
        ) = (slots, last_name(&callee.path));
        let mut path = callee.path.clone();
        let last = path.segments.last_mut();
        let turbofish =
            last.map(|last| std::mem::replace(&mut last.arguments, PathArguments::None));
        let (absent, turbofish) = match STANDARD_FUNCTIONS.iter().any(|known| name == known) {
            true => (quote!(#root::Standard), None),
            false if turbofish.as_ref().is_none_or(PathArguments::is_none) => {
                (quote!(#root::Plain), None)
            }
            false => (
                quote_spanned!(span=> <#root::Plain as #root::DeviceFunction>::Owner),
                turbofish,
            ),
        };
        // The `use` brings in the twin's struct if there is one, and leaves the outer alias if not.
        let witness = quote_spanned! {span=> {
            type __LaneworkOwner = #absent;
            {
                use #path as __LaneworkOwner;
                #owner.is(#root::Slot::<__LaneworkOwner>::new());
                #blanks
                __LaneworkOwner::__device #turbofish(#arguments).gives(#result).caught(#tracer);
            }
        };};
        self.ledger.witness(self.as_safe_as_here(witness));
        self.fact("free", quote!(#function, #result, #tracer, #owner), span)
    }

    fn associated(
        &mut self,
        callee: &ExprPath,
        slots: &Slots,
        blanks: TokenStream,
        span: Span,
    ) -> TokenStream {
        let (root, arguments) = (respanned(self.root, span), hidden("blanks", 0, span));
        let (
            Slots {
                function,
                result,
                tracer,
            },
            name,
        ) = (slots, last_name(&callee.path));
        let turbofish = callee
            .path
            .segments
            .last()
            .and_then(|last| match &last.arguments {
                PathArguments::AngleBracketed(list) => Some(list),
                _ => None,
            });
        let twin = twin::name(name, generated(name.span()));
        let on_slot =
            |slot| quote_spanned!(span=> (*#slot.changing()).#twin #turbofish(#arguments));
        let mut on_trait = callee.clone();
        if let Some(last) = on_trait.path.segments.last_mut() {
            last.ident = twin.clone();
        }
        let on_trait = quote_spanned!(span=> #on_trait(#root::never(), #arguments));

        let owners: Vec<_> = callee.path.segments.iter().rev().skip(1).rev().collect();
        let (colons, names) = (
            callee.path.leading_colon,
            owners.iter().map(|owner| &owner.ident),
        );
        let is_type = |name: &Ident| {
            name == "Self"
                || is_primitive(name)
                || self
                    .source
                    .type_parameters()
                    .any(|each| each.ident == *name)
        };
        let call = match (&callee.qself, owners.last()) {
            (_, Some(owner)) if STANDARD_OWNERS.iter().any(|known| owner.ident == known) => {
                quote!(#root::Standard::__device(#arguments))
            }
            (Some(syn::QSelf { ty, .. }), None) => on_slot(quote!(#root::Slot::<#ty>::new())),
            (Some(_), _) => on_trait,
            _ if names.clone().any(is_type) => {
                on_slot(quote!(#root::Slot::<#colons #(#owners)::*>::new()))
            }
            // Only a `#[device]` trait has a macro of its name, which hides the outer one.
            _ => {
                let on_type = on_slot(quote!(#colons #(#owners)::*::__lanework_slot()));
                quote_spanned! {span=> ({
                    use #root::no_device_trait as __LaneworkOwner;
                    {
                        use #colons #(#names)::* as __LaneworkOwner;
                        (__LaneworkOwner!(choose { #on_trait } { #on_type }))
                    }
                })}
            }
        };
        let witness = quote_spanned!(span=> #blanks #call.gives(#result).caught(#tracer););
        self.namesake(
            &Form {
                name,
                turbofish,
                arity: None,
                has_closure: false,
            },
            witness,
        );
        self.fact("associated", quote!(#function, #result, #tracer), span)
    }
}

pub(super) fn last_name(path: &Path) -> &Ident {
    &path.segments.last().expect("a path has a segment").ident
}

/// Whether a path leads through a type or a trait.
fn is_associated(callee: &ExprPath) -> bool {
    let owner = callee
        .path
        .segments
        .iter()
        .rev()
        .nth(1)
        .map(|owner| &owner.ident);
    callee.qself.is_some()
        || owner.is_some_and(|owner| is_capitalised(owner) || is_primitive(owner))
}
