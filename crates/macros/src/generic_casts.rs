//! The one departure from Rust: `as` to and from a type parameter, as in `2.0 as F`.

use proc_macro2::{Span, TokenStream};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, Lit, Type, parse_quote_spanned};

use crate::probe::{is_literal, is_primitive};
use crate::signature::{Source, bare};

/// A function's body as Rust takes it: with a call for each cast that may involve a type parameter, and
/// without `#[unroll]`.
pub(crate) fn plain_block(root: &TokenStream, source: &Source) -> Block {
    let mut plain = source
        .block
        .expect("only a function with a body is copied")
        .clone();
    GenericCasts::of(root, source).visit_block_mut(&mut plain);
    plain
}

/// Writes `as F` after each float literal without a suffix or a cast, for the option `float = F`.
pub(crate) struct FloatLiterals(pub(crate) Ident);

impl VisitMut for FloatLiterals {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Lit(syn::ExprLit {
                lit: Lit::Float(literal),
                ..
            }) if literal.suffix().is_empty() => {
                let float = &self.0;
                *expr = parse_quote_spanned!(literal.span()=> #literal as #float);
            }
            Expr::Cast(cast) if is_literal(&cast.expr) => {}
            Expr::Const(_) => {}
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_item_const_mut(&mut self, _: &mut syn::ItemConst) {}

    fn visit_impl_item_const_mut(&mut self, _: &mut syn::ImplItemConst) {}

    fn visit_pat_mut(&mut self, pattern: &mut syn::Pat) {
        if let syn::Pat::Guard(guarded) = pattern {
            self.visit_expr_mut(&mut guarded.guard);
        }
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        crate::probe::rewrite_arguments(mac, self);
    }
}

/// Knows which casts of a function become calls.
pub(crate) struct GenericCasts<'a> {
    root: &'a TokenStream,
    parameters: Vec<Ident>,
}

impl<'a> GenericCasts<'a> {
    pub(crate) fn of(root: &'a TokenStream, source: &Source) -> Self {
        let parameters = source.type_parameters();
        let parameters = parameters
            // A `const fn` could not make the call.
            .filter(|_| source.sig.constness.is_none())
            .map(|parameter| parameter.ident.clone())
            .collect();
        Self { root, parameters }
    }

    /// Whether the cast is to a type parameter, or could be from one.
    pub(crate) fn rewrites(&self, cast: &syn::ExprCast) -> bool {
        let Type::Path(ty) = bare(&cast.ty) else {
            return false;
        };
        ty.path.get_ident().is_some_and(|name| {
            let from_parameter = !self.parameters.is_empty() && !is_literal(&cast.expr);
            self.parameters.contains(name) || (from_parameter && is_primitive(name))
        })
    }
}

impl VisitMut for GenericCasts<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        // Constant expressions can make no such call.
        match expr {
            Expr::Const(_) => {}
            Expr::Repeat(repeat) => self.visit_expr_mut(&mut repeat.expr),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        if let Expr::ForLoop(repetition) = expr {
            repetition
                .attrs
                .retain(|attribute| !attribute.path().is_ident("unroll"));
        }
        if let Expr::Cast(cast) = expr
            && self.rewrites(cast)
        {
            let (root, ty, operand) = (self.root, &cast.ty, &cast.expr);
            let span = Span::mixed_site().located_at(cast.as_token.span());
            // In a tuple, the parentheses that the cast needed are not reported as needless.
            *expr = parse_quote_spanned!(span=> #root::cast::<#ty, _>((#operand,)));
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_type_mut(&mut self, _: &mut Type) {}

    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        crate::probe::rewrite_arguments(mac, self);
    }
}
