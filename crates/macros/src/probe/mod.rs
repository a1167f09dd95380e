//! One walk over a function that makes both its probe and its tree.
//!
//! The probe must be typed exactly as the plain copy is. It differs in two ways: constants are hoisted
//! into variables, whose values can be read once rustc has inferred their types, and slots are wrapped
//! around the expressions whose types the tree needs.

mod call;
mod control;
mod expr;
mod macros;
mod pattern;
mod scope;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ItemFn, Result, ReturnType, UnOp};

use crate::generic_casts::GenericCasts;
use crate::signature;
pub(crate) use macros::rewrite_arguments;
use pattern::Refutable;
use scope::Scope;

/// The statements of a block that gives a function's `Traced`.
pub(crate) fn trace(root: &TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let mut walk = Walk {
        root,
        casts: GenericCasts::of(root, function),
        scope: Scope::new(),
        items: Vec::new(),
        before: Vec::new(),
        facts: Vec::new(),
        witnesses: Vec::new(),
    };
    let (mut slots, mut lets, mut patterns) = (Vec::new(), Vec::new(), Vec::new());
    for (place, parameter) in signature::parameters(&function.sig).enumerate() {
        let Both { probe, tree } = walk.pattern(&parameter.pat, Refutable::No)?;
        let (slot, ty) = (hidden("parameter", place, Span::call_site()), &parameter.ty);
        slots.push(quote!(let #slot = #root::Slot::<#ty>::new();));
        lets.push(quote!(let #probe = #slot.get();));
        patterns.push(tree);
    }
    let Both { probe, tree } = walk.body(&function.block)?;
    let Walk {
        items,
        before,
        facts,
        witnesses,
        scope,
        ..
    } = walk;
    let (name, result) = (
        function.sig.ident.unraw().to_string(),
        result_type(function),
    );
    let (exit, table) = (scope.function_exit(), table());
    let result_slot = hidden("result", 0, Span::call_site());
    // The signature's types stand outside the block, where the body's items cannot shadow them.
    Ok(quote! {
        #(#slots)*
        let #result_slot = #root::Slot::<#result>::new();
        {
            #(#items)*
            #(#before)*
            // What is unreachable is type-checked, but not borrow-checked.
            '__lanework_probe: {
                break '__lanework_probe;
                use #root::rivals::*;
                #(#lets)*
                #result_slot.is('__lanework_function: #probe);
                #(#witnesses)*
            }
            let mut #table = #root::Facts::default();
            #(#facts)*
            #table.of(const {
                use #root::tree as __t;
                const __LANEWORK_TREE: &__t::Function = &__t::Function {
                    name: #name,
                    parameters: &[#(#patterns),*],
                    exit: #exit,
                    body: #tree,
                };
                __LANEWORK_TREE
            })
        }
    })
}

/// A function's result type.
pub(crate) fn result_type(function: &ItemFn) -> TokenStream {
    match &function.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    }
}

/// Whether this is a literal under signs and parentheses, through which a cast gives it its type.
pub(crate) fn is_literal(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) => true,
        Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)) && is_literal(&unary.expr),
        _ => false,
    }
}

/// Whether this names one of the number types of device code.
pub(crate) fn is_primitive(name: &Ident) -> bool {
    const NAMES: &[&str] = &[
        "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize", "f32", "f64",
    ];
    NAMES.iter().any(|primitive| name == primitive)
}

/// A piece of a function in both forms.
struct Both {
    probe: TokenStream,
    tree: TokenStream,
}

struct Walk<'a> {
    root: &'a TokenStream,
    casts: GenericCasts<'a>,
    scope: Scope,
    /// The items of the function's outermost block.
    items: Vec<TokenStream>,
    /// The hoisted constants and the slots.
    before: Vec<TokenStream>,
    /// A statement for each fact, which adds it to the table.
    facts: Vec<TokenStream>,
    /// Statements that compile only if a name means what the tree takes it to mean.
    witnesses: Vec<TokenStream>,
}

impl Walk<'_> {
    /// Declares a slot.
    fn slot(&mut self, span: Span) -> Ident {
        let (root, slot) = (self.root, hidden("slot", self.before.len(), span));
        let root = respanned(root, generated(span));
        self.before
            .push(quote_spanned!(generated(span)=> let #slot = #root::Slot::new();));
        slot
    }

    /// Records the fact that a method of `Facts` makes of `arguments`, and gives its handle.
    fn fact(&mut self, method: &str, arguments: TokenStream, span: Span) -> TokenStream {
        let (index, table, span) = (self.facts.len(), table(), generated(span));
        let method = Ident::new(method, span);
        self.facts
            .push(quote_spanned!(span=> #table.#method(#arguments);));
        quote!(__t::Fact(#index))
    }

    /// Hoists a constant. The probe is its variable, and the tree is the handle of its value.
    fn hoist(&mut self, constant: impl ToTokens, span: Span) -> Both {
        let variable = hidden("constant", self.before.len(), span);
        self.before.push(quote!(let #variable = #constant;));
        let tree = self.fact("constant", quote!(#variable), span);
        Both {
            probe: quote!(#variable),
            tree,
        }
    }
}

/// A variable that the user's code cannot name, whose errors point at `span`.
fn hidden(kind: &str, number: usize, span: Span) -> Ident {
    format_ident!("__lanework_{kind}_{number}", span = generated(span))
}

fn generated(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// A path whose errors point at `span`.
fn respanned(path: &TokenStream, span: Span) -> TokenStream {
    let respan = |mut token: proc_macro2::TokenTree| {
        token.set_span(span);
        token
    };
    path.clone().into_iter().map(respan).collect()
}

fn table() -> Ident {
    hidden("facts", 0, Span::call_site())
}

/// The tree of an expression.
fn node(span: Span, kind: TokenStream) -> TokenStream {
    let at = at(span);
    quote!(__t::Expr { at: #at, kind: __t::ExprKind::#kind })
}

/// The tree of a place in the source.
fn at(span: Span) -> TokenStream {
    let (file, line, column) = if proc_macro::is_available() {
        let span = span.unwrap();
        (span.file(), span.line() as u32, span.column() as u32)
    } else {
        Default::default()
    };
    quote!(__t::At { file: #file, line: #line, column: #column })
}

/// The tree of an `Option`.
fn optional(tree: Option<TokenStream>) -> TokenStream {
    match tree {
        Some(tree) => quote!(::core::option::Option::Some(#tree)),
        None => quote!(::core::option::Option::None),
    }
}

/// An expression without the parentheses, visible or not, around it.
fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => bare(&group.expr),
        Expr::Paren(paren) => bare(&paren.expr),
        _ => expr,
    }
}

/// The span of an expression's first token.
fn start(expr: &Expr) -> Span {
    match expr {
        Expr::Assign(assign) => start(&assign.left),
        Expr::Binary(binary) => start(&binary.left),
        Expr::Block(block) if block.label.is_none() => block.block.brace_token.span.open(),
        Expr::Call(call) => start(&call.func),
        Expr::Cast(cast) => start(&cast.expr),
        Expr::Field(field) => start(&field.base),
        Expr::Group(group) => start(&group.expr),
        Expr::If(branch) => branch.if_token.span,
        Expr::Index(index) => start(&index.expr),
        Expr::MethodCall(call) => start(&call.receiver),
        Expr::Paren(paren) => paren.paren_token.span.open(),
        _ => expr.span(),
    }
}

/// Whether a name is written as a type's or a constant's is.
fn is_capitalised(name: &Ident) -> bool {
    let name = name.unraw().to_string();
    name.trim_start_matches('_').starts_with(char::is_uppercase)
}
