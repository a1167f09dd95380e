//! What kernels and helpers have in common: which functions are taken, and their parameters.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Error, Expr, FnArg, Item, ItemFn, PatType, Result, ReturnType, Safety, Signature,
    Type,
};

/// Parses the function under `#[attribute]`.
pub(crate) fn function(attribute: &str, item: TokenStream) -> Result<ItemFn> {
    match syn::parse2(item)? {
        Item::Fn(mut function) => {
            VisibleGroups.visit_item_fn_mut(&mut function);
            Ok(function)
        }
        other => Err(Error::new_spanned(
            other,
            format!("`#[{attribute}]` goes on a free function"),
        )),
    }
}

/// Refuses the signatures and attributes that device code cannot have.
pub(crate) fn check(function: &ItemFn) -> Result<()> {
    let signature = &function.sig;
    if let Some(token) = &signature.asyncness {
        return Err(unsupported(token, "an `async` function"));
    }
    if let Safety::Unsafe(token) = &signature.safety {
        return Err(unsupported(token, "an `unsafe` function"));
    }
    if let Some(abi) = &signature.abi {
        return Err(unsupported(abi, "an `extern` function"));
    }
    if let Some(receiver) = signature.receiver() {
        return Err(instead(receiver, "a method", "write a free function"));
    }
    if let ReturnType::Type(_, ty) = &signature.output
        && let Type::Never(never) = bare(ty)
    {
        return Err(instead(never, "the result type `!`", "leave it out"));
    }
    let mut finder = Finder(Ok(()));
    finder.visit_signature(signature);
    finder.visit_block(&function.block);
    finder.0
}

/// The parameters of a function that [`check`] has passed.
pub(crate) fn parameters(signature: &Signature) -> impl Iterator<Item = &PatType> {
    signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(parameter) => Some(parameter),
        FnArg::Receiver(_) => None,
    })
}

/// A type without the parentheses, visible or not, around it.
pub(crate) fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        _ => ty,
    }
}

/// Silences lints in generated code. The plain copy reports those that are the user's.
pub(crate) fn no_lints() -> TokenStream {
    quote! {
        #[allow(
            warnings, unused, nonstandard_style, overflowing_literals, unused_qualifications,
            unused_results, unreachable_pub, trivial_numeric_casts, let_underscore_drop,
            missing_debug_implementations, missing_copy_implementations, clippy::all,
            clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}

/// Silences, in the plain copy, the lints whose advice device code cannot follow. `erf` is also the name of
/// an unstable method of the floats.
pub(crate) fn no_misleading_lints() -> TokenStream {
    quote! {
        #[allow(
            unstable_name_collisions, clippy::too_many_arguments, clippy::needless_range_loop,
            clippy::manual_memcpy, clippy::manual_swap, clippy::manual_range_contains,
            clippy::manual_slice_fill, clippy::explicit_counter_loop, clippy::manual_checked_ops
        )]
    }
}

/// The error for something that device code cannot hold.
pub(crate) fn unsupported(tokens: impl ToTokens, what: &str) -> Error {
    Error::new_spanned(tokens, format!("{what} is not supported in device code"))
}

/// [`unsupported`], with a remedy.
pub(crate) fn instead(tokens: impl ToTokens, what: &str, remedy: &str) -> Error {
    Error::new_spanned(
        tokens,
        format!("{what} is not supported in device code: {remedy}"),
    )
}

/// Puts parentheses around what a `macro_rules!` passed as one expression. rustc forgets its invisible
/// delimiters in a procedural macro's output, and would read `$sum * 2` as `a + b * 2`.
struct VisibleGroups;

impl VisitMut for VisibleGroups {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Group(group) = expr
            && !matches!(*group.expr, Expr::Lit(_) | Expr::Path(_) | Expr::Block(_))
        {
            let inner = &group.expr;
            *expr = syn::parse_quote!((#inner));
        }
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        crate::probe::rewrite_arguments(mac, self);
    }
}

/// Finds the first attribute that could change what code means, or `impl Trait`.
struct Finder(Result<()>);

impl Finder {
    fn found(&mut self, error: Error) {
        if self.0.is_ok() {
            self.0 = Err(error);
        }
    }
}

impl Visit<'_> for Finder {
    fn visit_attribute(&mut self, attribute: &Attribute) {
        const INERT: &[&str] = &[
            "allow", "expect", "warn", "deny", "forbid", "doc", "rustfmt", "clippy",
        ];
        let first = attribute.path().segments.first();
        if !first.is_some_and(|first| INERT.iter().any(|name| first.ident == name)) {
            let remedy = "put it on a whole function, or test a `const` with `if`";
            self.found(instead(attribute, "this attribute", remedy));
        }
    }

    fn visit_type_impl_trait(&mut self, ty: &syn::TypeImplTrait) {
        self.found(instead(ty, "`impl Trait`", "name a type parameter"));
    }
}
