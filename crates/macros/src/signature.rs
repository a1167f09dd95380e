//! What kernels and helpers have in common: which functions are taken, and their parameters.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Block, Error, Expr, FnArg, Generics, Ident, ImplItemFn, Item, ItemFn, Pat,
    ReceiverKind, Result, ReturnType, Signature, Type, TypeParam, parse_quote,
};

use crate::generic_casts::FloatLiterals;

/// A function of device code.
pub(crate) struct Source<'a> {
    pub(crate) sig: &'a Signature,
    /// A trait's function may have none.
    pub(crate) block: Option<&'a Block>,
    /// The generic parameters of the `impl` or the trait around it.
    pub(crate) outer: Option<&'a Generics>,
    pub(crate) is_in_trait: bool,
}

/// A parameter, which may be `self`.
pub(crate) struct Parameter {
    pub(crate) pattern: Pat,
    pub(crate) ty: Type,
}

impl<'a> Source<'a> {
    pub(crate) fn free(function: &'a ItemFn) -> Self {
        Self {
            sig: &function.sig,
            block: Some(&function.block),
            outer: None,
            is_in_trait: false,
        }
    }

    pub(crate) fn in_impl(function: &'a ImplItemFn, outer: &'a Generics) -> Self {
        Self {
            sig: &function.sig,
            block: Some(&function.block),
            outer: Some(outer),
            is_in_trait: false,
        }
    }

    /// The type parameters in scope.
    pub(crate) fn type_parameters(&self) -> impl Iterator<Item = &'a TypeParam> + use<'a> {
        (self.outer.into_iter().chain([&self.sig.generics])).flat_map(Generics::type_params)
    }
}

/// Parses the item under an attribute, whose option `float` may name a type parameter.
pub(crate) fn item(tokens: TokenStream, float: Option<Ident>) -> Result<Item> {
    let mut item = syn::parse2(tokens)?;
    VisibleGroups.visit_item_mut(&mut item);
    if let Some(float) = float {
        FloatLiterals(float).visit_item_mut(&mut item);
    }
    Ok(item)
}

/// Refuses a function that belongs to an `impl`, as far as its signature shows that.
pub(crate) fn expect_free(source: &Source, remedy: &str) -> Result<()> {
    match source.sig.receiver().is_some() || mentions(source.sig.to_token_stream(), "Self") {
        true => Err(Error::new_spanned(
            &source.sig.ident,
            format!("this is no free function: {remedy}"),
        )),
        false => Ok(()),
    }
}

/// Refuses the signatures and attributes that device code cannot have.
pub(crate) fn check(source: &Source) -> Result<()> {
    let signature = source.sig;
    if let Some(token) = &signature.asyncness {
        return Err(instead(token, "an `async` function", "leave out `async`"));
    }
    if let Some(abi) = &signature.abi {
        return Err(instead(abi, "an `extern` function", "leave out `extern`"));
    }
    if let ReturnType::Type(_, ty) = &signature.output
        && let Type::Never(never) = bare(ty)
    {
        return Err(instead(never, "the result type `!`", "leave it out"));
    }
    let mut finder = Finder(Ok(()));
    finder.visit_signature(signature);
    source
        .block
        .into_iter()
        .for_each(|block| finder.visit_block(block));
    finder.0
}

/// The parameters of a function.
pub(crate) fn parameters(signature: &Signature) -> Vec<Parameter> {
    let parameter = |input: &FnArg| match input {
        FnArg::Typed(typed) => Parameter {
            pattern: (*typed.pat).clone(),
            ty: (*typed.ty).clone(),
        },
        FnArg::Receiver(receiver) => Parameter {
            pattern: Pat::Ident(syn::PatIdent {
                attrs: Vec::new(),
                by_ref: None,
                mutability: receiver.mutability,
                ident: receiver.self_token.into(),
                subpat: None,
            }),
            ty: match &receiver.kind {
                ReceiverKind::Reference(_, lifetime, mutability) => {
                    parse_quote!(&#lifetime #mutability Self)
                }
                ReceiverKind::Typed(_, ty) => (**ty).clone(),
                _ => parse_quote!(Self),
            },
        },
    };
    signature.inputs.iter().map(parameter).collect()
}

/// Whether some types hold an `impl Trait`.
pub(crate) fn has_impl_trait(types: &impl ToTokens) -> bool {
    mentions(types.to_token_stream(), "impl")
}

/// Whether a word is among some tokens.
pub(crate) fn mentions(tokens: TokenStream, word: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(name) => name == word,
        TokenTree::Group(group) => mentions(group.stream(), word),
        _ => false,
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
            missing_debug_implementations, non_local_definitions, missing_copy_implementations, clippy::all,
            clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}

/// Silences, in the plain copy, the lints whose advice device code cannot follow. `erf` is also the name of
/// an unstable method of the floats, and the macros add bounds of their own in a `where` clause.
pub(crate) fn no_misleading_lints() -> TokenStream {
    quote! {
        #[allow(
            unstable_name_collisions, clippy::too_many_arguments, clippy::needless_range_loop,
            clippy::manual_memcpy, clippy::manual_swap, clippy::manual_range_contains,
            clippy::manual_slice_fill, clippy::explicit_counter_loop, clippy::manual_checked_ops,
            clippy::multiple_bound_locations
        )]
    }
}

/// The error for something that device code cannot hold.
pub(crate) fn unsupported(tokens: impl ToTokens, what: &str) -> Error {
    instead(tokens, what, "the language reference lists what is")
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

/// Finds the first attribute that could change what code means, or a type whose code is chosen at run time.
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
            "allow", "expect", "warn", "deny", "forbid", "doc", "rustfmt", "clippy", "unroll",
        ];
        let first = attribute.path().segments.first();
        if !first.is_some_and(|first| INERT.iter().any(|name| first.ident == name)) {
            let remedy = "put it on a whole function, or test a `const` with `if`";
            self.found(instead(attribute, "this attribute", remedy));
        }
    }

    fn visit_type_fn_ptr(&mut self, ty: &syn::TypeFnPtr) {
        self.found(instead(ty, "a function pointer", "use `impl Fn`"));
    }

    fn visit_type_trait_object(&mut self, ty: &syn::TypeTraitObject) {
        self.found(instead(
            ty,
            "`dyn`",
            "use `impl Trait`, or an enum with a variant for each type",
        ));
    }
}
