//! The one departure from Rust: `as` to and from a type parameter, as in `2.0 as F`.

use proc_macro2::{Span, TokenStream};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, ItemFn, Type, parse_quote_spanned};

use crate::probe::{is_literal, is_primitive};
use crate::signature::bare;

/// The function as Rust takes it, with a call for each cast that may involve a type parameter.
pub(crate) fn plain_copy(root: &TokenStream, function: &ItemFn) -> ItemFn {
    let mut plain = function.clone();
    let mut casts = GenericCasts::of(root, function);
    casts.visit_block_mut(&mut plain.block);
    plain
}

/// Knows which casts of a function become calls.
pub(crate) struct GenericCasts<'a> {
    root: &'a TokenStream,
    parameters: Vec<Ident>,
}

impl<'a> GenericCasts<'a> {
    pub(crate) fn of(root: &'a TokenStream, function: &ItemFn) -> Self {
        let parameters = function.sig.generics.type_params();
        let parameters = parameters
            // A `const fn` could not make the call.
            .filter(|_| function.sig.constness.is_none())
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
