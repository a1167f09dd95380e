//! The macros that device code knows: `shared!`, the assertions, the panics, and those that print.

use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{Expr, Macro, Result, Token, Type, parse_quote_spanned};

use super::format::Message;
use super::{Both, Walk, generated, hidden, node, optional};
use crate::signature::{instead, unsupported};

#[rustfmt::skip]
const KNOWN: &[&str] = &[
    "shared", "assert", "assert_eq", "assert_ne", "debug_assert", "debug_assert_eq", "debug_assert_ne", "panic",
    "unreachable", "print", "println", "eprint", "eprintln",
];

/// Lets a visitor change the expressions of a macro that takes some, or the type of a `shared!`.
pub(crate) fn rewrite_arguments(mac: &mut Macro, visitor: &mut impl VisitMut) {
    if KNOWN.contains(&name(mac).as_str())
        && name(mac) != "shared"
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

impl Walk<'_> {
    pub(super) fn macro_call(&mut self, mac: &Macro, span: Span) -> Result<Both> {
        let name = name(mac);
        if !KNOWN.contains(&name.as_str()) {
            let remedy = "only `shared!`, `matches!`, the assertions, `panic!`, `unreachable!` and those that print, such as `println!`, are";
            return Err(instead(&mac.path, &format!("`{name}!`"), remedy));
        }
        self.witness(mac, &name)?;
        if name == "shared" {
            return self.shared(mac, span);
        }
        let arguments = macro_arguments(mac)?;
        let arguments: Vec<_> = arguments.iter().collect();
        let plain = name.trim_start_matches("debug_");
        let both = match (plain, &arguments[..]) {
            ("panic", rest) => self.panic(&message(rest, "explicit panic")?)?,
            ("unreachable", rest) => self.panic(&message(rest, "entered unreachable code")?)?,
            ("assert", [test, rest @ ..]) => {
                self.assertion(test, &message(rest, &source(test))?)?
            }
            ("assert_eq" | "assert_ne", [left, right, rest @ ..]) => {
                let op = if plain == "assert_eq" { "==" } else { "!=" };
                let text = format!("{} {op} {}", source(left), source(right));
                self.comparison([left, right], op, message(rest, &text)?, span)?
            }
            ("assert" | "assert_eq" | "assert_ne", _) => {
                return Err(syn::Error::new_spanned(
                    mac,
                    "this assertion lacks an argument",
                ));
            }
            (_, rest) => self.print(plain, message(rest, "")?)?,
        };
        Ok(if plain == name {
            both
        } else {
            self.in_debug_builds(both, span)
        })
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
            "assert" | "debug_assert" => quote!(true),
            "print" | "eprint" => quote!(""),
            _ if name.contains("assert") => quote!(0, 0),
            _ => quote!(),
        };
        // A macro from a glob import is ambiguous with any other of its name in a scope around.
        self.ledger
            .witness(quote!({ use #root::macros::*; #path!(#arguments); };));
        Ok(())
    }

    fn shared(&mut self, mac: &Macro, span: Span) -> Result<Both> {
        let (root, span) = (self.root, generated(span));
        let (ty, is_slice) = match mac.parse_body()? {
            Type::Slice(slice) => (*slice.elem, true),
            whole => (whole, false),
        };
        let slot = self.slot(span);
        let fact = self.fact("shared", quote!(#slot), span);
        let mut probe = quote_spanned!(span=> &mut #slot.is(#root::Slot::<#ty>::new().get()));
        if is_slice {
            probe = quote_spanned!(span=> ::core::slice::from_mut(#probe));
        }
        Ok(Both {
            probe,
            tree: quote!(Shared { element: #fact, is_slice: #is_slice }),
        })
    }

    fn print(&mut self, name: &str, mut message: Message) -> Result<Both> {
        if name.ends_with("ln") {
            message.push_text("\n");
        }
        let stream = if name.starts_with('e') {
            quote!(Stderr)
        } else {
            quote!(Stdout)
        };
        let Both { probe, tree } = self.message(&message)?;
        Ok(Both {
            probe: quote!({ #probe }),
            tree: quote!(Print(__t::Stream::#stream, #tree)),
        })
    }

    fn panic(&mut self, message: &Message) -> Result<Both> {
        let (Both { probe, tree }, never) = (self.message(message)?, optional(None));
        Ok(Both {
            probe: quote!({ #probe loop {} }),
            tree: quote!(Assert(#never, #tree)),
        })
    }

    fn assertion(&mut self, test: &Expr, message: &Message) -> Result<Both> {
        let Both {
            probe: test_probe,
            tree: test,
        } = self.expr(test)?;
        let (Both { probe, tree }, test) = (self.message(message)?, optional(Some(quote!(&#test))));
        Ok(Both {
            probe: quote!(if #test_probe {} else { #probe }),
            tree: quote!(Assert(#test, #tree)),
        })
    }

    /// As in Rust, each operand is borrowed once, and the comparison may be a user's.
    fn comparison(
        &mut self,
        operands: [&Expr; 2],
        op: &str,
        mut message: Message,
        span: Span,
    ) -> Result<Both> {
        let (names, depth) = (
            [0, 1].map(|side| hidden("operand", side, span)),
            self.scope.depth(),
        );
        let (mut probes, mut statements) = (Vec::new(), Vec::new());
        for ((operand, name), label) in operands
            .into_iter()
            .zip(&names)
            .zip([" (left: ", ", right: "])
        {
            let syn::Stmt::Local(local) = parse_quote_spanned!(span=> let #name = &(#operand);)
            else {
                unreachable!("a `let` is a local");
            };
            let Both { probe, tree } = self.local(&local)?;
            probes.push(probe);
            statements.push(tree);
            message.push_text(label);
            message.push_operand(parse_quote_spanned!(span=> #name));
        }
        message.push_text(")");
        let [left, right] = names;
        let test = match op {
            "==" => parse_quote_spanned!(span=> *#left == *#right),
            _ => parse_quote_spanned!(span=> *#left != *#right),
        };
        let Both { probe, tree } = self.assertion(&test, &message)?;
        self.scope.forget_after(depth);
        let tail = node(span, tree);
        let tail = optional(Some(quote!(&#tail)));
        Ok(Both {
            probe: quote!({ #(#probes)* #probe }),
            tree: quote!(Block(&[#(#statements),*], #tail)),
        })
    }

    /// An assertion that counts where the user's crate has debug assertions.
    fn in_debug_builds(&mut self, assertion: Both, span: Span) -> Both {
        let is_debug = self
            .hoist(quote!(::core::cfg!(debug_assertions)), span)
            .tree;
        let [is_debug, then] =
            [quote!(Constant(#is_debug)), assertion.tree].map(|kind| node(span, kind));
        let otherwise = optional(None);
        Both {
            probe: assertion.probe,
            tree: quote!(If(&#is_debug, &#then, #otherwise)),
        }
    }
}

fn name(mac: &Macro) -> String {
    let last = mac.path.segments.last();
    last.map(|last| last.ident.to_string()).unwrap_or_default()
}

/// The message that some arguments make, or a default if there are none.
fn message(arguments: &[&Expr], default: &str) -> Result<Message> {
    match arguments {
        [] => Ok(Message::text(default)),
        [format, rest @ ..] => Message::parse(format, rest),
    }
}

/// An expression as text, spaced as people write it.
fn source(expr: &Expr) -> String {
    spaced(expr.to_token_stream())
}

fn spaced(tokens: TokenStream) -> String {
    let (mut text, mut follows_operand, mut is_tight) = (String::new(), false, true);
    let mut tokens = tokens.into_iter();
    while let Some(token) = tokens.next() {
        let (mut word, mut is_operand) = (token.to_string(), true);
        let (mut tight_before, mut tight_after) = (false, false);
        match token {
            TokenTree::Group(group) => {
                let inside = spaced(group.stream());
                (word, tight_before) = match group.delimiter() {
                    Delimiter::Parenthesis => (format!("({inside})"), follows_operand),
                    Delimiter::Bracket => (format!("[{inside}]"), follows_operand),
                    Delimiter::Brace => (format!("{{ {inside} }}"), false),
                    Delimiter::None => (inside, false),
                };
            }
            TokenTree::Punct(mut sign) => {
                while sign.spacing() == Spacing::Joint
                    && let Some(next) = tokens.next()
                {
                    word.push_str(&next.to_string());
                    let TokenTree::Punct(next) = next else { break };
                    sign = next;
                }
                (tight_before, tight_after) = match word.as_str() {
                    "." | "::" | ".." | "..=" => (true, true),
                    "," | ";" | ":" | "?" => (true, false),
                    "!" => (follows_operand, true),
                    "-" | "*" | "&" => (false, !follows_operand),
                    _ => (false, false),
                };
                is_operand = word == "?";
            }
            _ => is_operand = !["if", "in", "match", "mut"].contains(&word.as_str()),
        }
        text.push_str(if is_tight || tight_before { "" } else { " " });
        text.push_str(&word);
        (follows_operand, is_tight) = (is_operand, tight_after);
    }
    text
}
