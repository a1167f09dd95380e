//! Closures.

use std::collections::{BTreeSet, HashSet};

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{Expr, ExprClosure, Pat, Result};

use super::operator::is_update;
use super::{Both, Refutable, Walk, hidden, optional};
use crate::signature::instead;

impl Walk<'_> {
    /// A closure, and another with its signature and no code.
    pub(super) fn closure(
        &mut self,
        closure: &ExprClosure,
        span: Span,
    ) -> Result<(Both, TokenStream)> {
        if let Some(token) = &closure.asyncness {
            return Err(instead(token, "an `async` closure", "leave out `async`"));
        }
        let depth = self.scope.depth();
        self.scope.enter_closure();
        let (mut inputs, mut lets, mut patterns) = (Vec::new(), Vec::new(), Vec::new());
        let (mut names, mut slots) = (Vec::new(), Vec::new());
        for (place, input) in closure.inputs.iter().enumerate() {
            let (name, slot) = (hidden("input", place, span), self.slot(span));
            let (pattern, ty) = match input {
                Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
                pattern => (pattern, None),
            };
            self.binds_plain = ty.is_some_and(|ty| self.is_plain_type(ty));
            let (Both { probe, tree }, ty) =
                (self.pattern(pattern, Refutable::No)?, ty.into_iter());
            inputs.push(quote!(#name #(: #ty)*));
            lets.push(quote!(let #probe = #slot.is(#name);));
            patterns.push(tree);
            names.push(name);
            slots.push(slot);
        }
        let Both { probe, tree } = self.expr(&closure.body)?;
        let (exit, captured) = self.scope.leave_closure();
        self.scope.forget_after(depth);
        let mut changed = Changed::default();
        changed.visit_expr(&closure.body);
        let captures = captured.into_iter().map(|(name, number)| {
            let changes = changed.all || changed.names.contains(&name);
            let replaces = changed.all || changed.wholes.contains(&name);
            let mut paths = BTreeSet::new();
            add_paths(&mut paths, &name, closure.body.to_token_stream());
            let paths = paths.iter().map(|fields| quote!(&[#(#fields),*]));
            quote! {
                __t::Capture {
                    variable: __t::Variable(#number), name: #name, changes: #changes, replaces: #replaces,
                    paths: &[#(#paths),*],
                }
            }
        });
        let (result, moves, receiver) =
            (self.slot(span), closure.capture.is_some(), optional(None));
        let (lifetimes, capture, output) = (&closure.lifetimes, &closure.capture, &closure.output);
        // The borrow checker does look inside a closure in unreachable code, but not past a `loop {}`.
        let both = Both {
            probe: quote! {
                #lifetimes #capture |#(#inputs),*| #output {
                    loop {}
                    #(#lets)*
                    #result.is('__lanework_function: { #probe })
                }
            },
            tree: quote! {
                Closure(&__t::Closure {
                    function: __t::Function {
                        name: "a closure", receiver: #receiver, parameters: &[#(#patterns),*], exit: #exit, body: #tree,
                    },
                    moves: #moves,
                    captures: &[#(#captures),*],
                })
            },
        };
        let stand_in = quote!(#lifetimes |#(#inputs),*| #output { loop {} #(#slots.is(#names);)* #result.get() });
        Ok((both, stand_in))
    }
}

/// Adds the fields that follow each mention of a variable, such as `a` and `b` of `name.a.b.len()`.
fn add_paths(paths: &mut BTreeSet<Vec<String>>, name: &str, tokens: TokenStream) {
    let tokens = Vec::from_iter(tokens);
    for (at, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) => add_paths(paths, name, group.stream()),
            TokenTree::Ident(ident) if ident.unraw() == name => {
                paths.insert(leading_fields(&tokens[at + 1..]));
            }
            _ => {}
        }
    }
}

fn leading_fields(mut tokens: &[TokenTree]) -> Vec<String> {
    let mut fields = Vec::new();
    while let [TokenTree::Punct(dot), member, rest @ ..] = tokens
        && dot.as_char() == '.'
    {
        let is_method = match rest.first() {
            Some(TokenTree::Group(group)) => group.delimiter() == Delimiter::Parenthesis,
            Some(TokenTree::Punct(next)) => next.as_char() == ':',
            _ => false,
        };
        match member {
            TokenTree::Ident(field) if !is_method => fields.push(field.unraw().to_string()),
            // `x.0.1` has a float for its two numbers.
            TokenTree::Literal(numbers) => {
                fields.extend(numbers.to_string().split('.').map(str::to_owned));
            }
            _ => break,
        }
        tokens = rest;
    }
    fields
}

/// Finds the variables that some code may change, and perhaps more.
#[derive(Default)]
struct Changed {
    names: HashSet<String>,
    /// Those that may get another value as a whole.
    wholes: HashSet<String>,
    all: bool,
}

impl Changed {
    /// Adds the variable that a place is in.
    fn add_place(&mut self, place: &Expr) {
        match super::bare(place) {
            Expr::Field(field) => self.add_place(&field.base),
            Expr::Index(index) => self.add_place(&index.expr),
            Expr::Unary(unary) => self.add_place(&unary.expr),
            Expr::Path(path) => add_names(&mut self.names, path.to_token_stream()),
            _ => {}
        }
    }

    /// Adds a place that is assigned to, or lent out as `&mut`.
    fn add_target(&mut self, place: &Expr) {
        match super::bare(place) {
            Expr::Path(_) | Expr::Tuple(_) | Expr::Array(_) => {
                self.add_wholes(place.to_token_stream())
            }
            _ => self.add_place(place),
        }
    }

    fn add_wholes(&mut self, tokens: TokenStream) {
        add_names(&mut self.names, tokens.clone());
        add_names(&mut self.wholes, tokens);
    }
}

fn add_names(names: &mut HashSet<String>, tokens: TokenStream) {
    for token in tokens {
        match token {
            TokenTree::Ident(name) => drop(names.insert(name.unraw().to_string())),
            TokenTree::Group(group) => add_names(names, group.stream()),
            _ => {}
        }
    }
}

impl Visit<'_> for Changed {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Assign(assign) => self.add_target(&assign.left),
            Expr::Binary(binary) if is_update(&binary.op) => self.add_place(&binary.left),
            Expr::Reference(reference) if reference.mutability.is_some() => {
                self.add_target(&reference.expr)
            }
            Expr::MethodCall(call) => self.add_place(&call.receiver),
            Expr::Call(call) => self.add_place(&call.func),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.all |= pattern.by_ref.is_some() && pattern.mutability.is_some();
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_macro(&mut self, mac: &syn::Macro) {
        self.add_wholes(mac.tokens.clone());
    }
}
