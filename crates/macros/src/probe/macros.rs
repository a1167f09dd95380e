//! The macros that device code knows: `shared!`, the assertions and the panics.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{Expr, Lit, Macro, Result, Token, Type};

use super::{Both, Walk, bare, generated, node, optional};
use crate::signature::{instead, unsupported};

/// Lets a visitor change the expressions of an assertion, or the type of a `shared!`.
pub(crate) fn rewrite_arguments(mac: &mut Macro, visitor: &mut impl VisitMut) {
    if is_assertion(mac)
        && let Ok(mut arguments) = macro_arguments(mac)
    {
        arguments
            .iter_mut()
            .for_each(|argument| visitor.visit_expr_mut(argument));
        mac.tokens = arguments.into_token_stream();
    } else if name(mac) == "shared"
        && let Ok(mut ty) = mac.parse_body::<Type>()
    {
        visitor.visit_type_mut(&mut ty);
        mac.tokens = ty.into_token_stream();
    }
}

/// The arguments of a macro that takes expressions.
fn macro_arguments(mac: &Macro) -> Result<Punctuated<Expr, Token![,]>> {
    mac.parse_body_with(Punctuated::parse_terminated)
}

/// Whether a macro is `assert!`, `assert_eq!` or `assert_ne!`.
fn is_assertion(mac: &Macro) -> bool {
    matches!(name(mac).as_str(), "assert" | "assert_eq" | "assert_ne")
}

impl Walk<'_> {
    pub(super) fn macro_call(&mut self, mac: &Macro, span: Span) -> Result<Both> {
        let name = name(mac);
        let both = match name.as_str() {
            "shared" => self.shared(mac, span)?,
            "panic" | "unreachable" => {
                let default = if name == "panic" {
                    "explicit panic"
                } else {
                    "entered unreachable code"
                };
                let message = message(macro_arguments(mac)?.first(), default.to_owned())?;
                let never = optional(None);
                Both {
                    probe: quote!(loop {}),
                    tree: quote!(Assert(#never, #message)),
                }
            }
            _ if is_assertion(mac) => self.assertion(mac, &name, span)?,
            _ => {
                let remedy = "only `shared!`, `assert!`, `assert_eq!`, `assert_ne!`, `panic!` and `unreachable!` are";
                return Err(instead(&mac.path, &format!("`{name}!`"), remedy));
            }
        };
        self.witness(mac, &name)?;
        Ok(both)
    }

    /// Makes sure that the macro is the one that its name suggests.
    fn witness(&mut self, mac: &Macro, name: &str) -> Result<()> {
        let (root, path) = (self.root, &mac.path);
        if path.get_ident().is_none() {
            const CRATES: &[&str] = &["std", "core", "lanework", "lanework_lang"];
            let first = path.segments.first();
            return match first.is_some_and(|first| CRATES.iter().any(|name| first.ident == name)) {
                true => Ok(()),
                false => Err(unsupported(path, "this macro")),
            };
        }
        let arguments = match name {
            "shared" => quote!(u8),
            "assert" => quote!(true),
            "assert_eq" | "assert_ne" => quote!(0, 0),
            _ => quote!(),
        };
        // A macro from a glob import is ambiguous with any other of its name in a scope around.
        self.witnesses
            .push(quote!({ use #root::macros::*; #path!(#arguments); };));
        Ok(())
    }

    fn shared(&mut self, mac: &Macro, span: Span) -> Result<Both> {
        let (root, ty, span): (_, Type, _) = (self.root, mac.parse_body()?, generated(span));
        let slot = self.slot(span);
        let fact = self.fact("shared", quote!(#slot), span);
        Ok(Both {
            probe: quote_spanned!(span=> &mut #slot.is(#root::Slot::<#ty>::new().get())),
            tree: quote!(Shared(#fact)),
        })
    }

    fn assertion(&mut self, mac: &Macro, name: &str, span: Span) -> Result<Both> {
        let arguments = macro_arguments(mac)?;
        let arguments: Vec<_> = arguments.iter().collect();
        let (Both { probe, tree }, text, rest) = match (name, &arguments[..]) {
            ("assert", [test, rest @ ..]) => (self.expr(test)?, source(test), rest),
            (_, [left, right, rest @ ..]) => {
                let (op, variant) = match name {
                    "assert_eq" => (quote!(==), quote!(Eq)),
                    _ => (quote!(!=), quote!(Ne)),
                };
                let text = format!("{} {op} {}", source(left), source(right));
                let Both {
                    probe: left_probe,
                    tree: left,
                } = self.expr(left)?;
                let Both { probe, tree } = self.expr(right)?;
                let tree = node(
                    span,
                    quote!(Compare(__t::CompareOp::#variant, &#left, &#tree)),
                );
                (
                    Both {
                        probe: quote!(#left_probe #op #probe),
                        tree,
                    },
                    text,
                    rest,
                )
            }
            _ => {
                return Err(syn::Error::new_spanned(
                    mac,
                    "this assertion lacks an argument",
                ));
            }
        };
        let (test, message) = (
            optional(Some(quote!(&#tree))),
            message(rest.first().copied(), text)?,
        );
        Ok(Both {
            probe: quote!(if #probe {}),
            tree: quote!(Assert(#test, #message)),
        })
    }
}

fn name(mac: &Macro) -> String {
    let last = mac.path.segments.last();
    last.map(|last| last.ident.to_string()).unwrap_or_default()
}

/// A fault's message: the format string as it is written.
fn message(format: Option<&Expr>, default: String) -> Result<TokenStream> {
    match format.map(bare) {
        None => Ok(default.to_token_stream()),
        Some(Expr::Lit(syn::ExprLit {
            lit: Lit::Str(text),
            ..
        })) => Ok(text.to_token_stream()),
        Some(other) => Err(instead(other, "this message", "write a string literal")),
    }
}

/// An expression as text, spaced as rustc prints it.
fn source(expr: &Expr) -> String {
    let tokens = expr.to_token_stream();
    let text = tokens.to_string();
    // Tokens that `syn` has printed are all spaced apart.
    [(" . ", "."), (" :: ", "::"), (" [", "["), ("! ", "!")]
        .iter()
        .fold(text, |text, (spaced, tight)| text.replace(spaced, tight))
}
