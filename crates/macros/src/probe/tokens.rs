//! Names, spans and scraps of trees, which all parts of the walk make.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::Expr;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

/// A variable that the user's code cannot name, whose errors point at `span`.
pub(super) fn hidden(kind: &str, number: usize, span: Span) -> Ident {
    format_ident!("__lanework_{kind}_{number}", span = generated(span))
}

pub(super) fn generated(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// A path whose errors point at `span`.
pub(super) fn respanned(path: &TokenStream, span: Span) -> TokenStream {
    let respan = |mut token: proc_macro2::TokenTree| {
        token.set_span(span);
        token
    };
    path.clone().into_iter().map(respan).collect()
}

pub(super) fn table() -> Ident {
    hidden("facts", 0, Span::call_site())
}

/// The tree of an expression.
pub(super) fn node(span: Span, kind: TokenStream) -> TokenStream {
    let at = at(span);
    quote!(__t::Expr { at: #at, kind: __t::ExprKind::#kind })
}

/// The tree of a place in the source.
pub(super) fn at(span: Span) -> TokenStream {
    let (file, line, column) = if proc_macro::is_available() {
        let span = span.unwrap();
        (span.file(), span.line() as u32, span.column() as u32)
    } else {
        Default::default()
    };
    quote!(__t::At { file: #file, line: #line, column: #column })
}

/// The tree of an `Option`.
pub(crate) fn optional(tree: Option<TokenStream>) -> TokenStream {
    match tree {
        Some(tree) => quote!(::core::option::Option::Some(#tree)),
        None => quote!(::core::option::Option::None),
    }
}

/// An expression without the parentheses, visible or not, around it.
pub(super) fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => bare(&group.expr),
        Expr::Paren(paren) => bare(&paren.expr),
        _ => expr,
    }
}

/// The span of an expression's first token.
pub(super) fn start(expr: &Expr) -> Span {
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

/// The span of an expression's last token, or of its first where that makes no difference.
pub(super) fn end(expr: &Expr) -> Span {
    match expr {
        Expr::Binary(binary) => end(&binary.right),
        Expr::Call(call) => call.paren_token.span.close(),
        Expr::Field(field) => field.member.span(),
        Expr::Index(index) => index.bracket_token.span.close(),
        Expr::MethodCall(call) => call.paren_token.span.close(),
        Expr::Paren(paren) => paren.paren_token.span.close(),
        Expr::Reference(reference) => end(&reference.expr),
        Expr::Struct(record) => record.brace_token.span.close(),
        Expr::Tuple(tuple) => tuple.paren_token.span.close(),
        Expr::Unary(unary) => end(&unary.expr),
        _ => start(expr),
    }
}

/// A probe that stands where the user's expression does. rustc then reports a type error in it at that
/// place, and only once if it says the same of the plain copy. Names keep their spans, which decide what they mean.
pub(super) fn spanning(probe: TokenStream, start: Span, end: Span) -> TokenStream {
    let mut tokens: Vec<_> = probe.into_iter().collect();
    let last = tokens.len().saturating_sub(1);
    for (place, span) in [(last, end), (0, start)] {
        match tokens.get_mut(place) {
            Some(proc_macro2::TokenTree::Ident(_)) | None => {}
            Some(token) => token.set_span(span),
        }
    }
    tokens.into_iter().collect()
}

/// Whether a name is written as a type's or a constant's is.
pub(super) fn is_capitalised(name: &Ident) -> bool {
    let name = name.unraw().to_string();
    name.trim_start_matches('_').starts_with(char::is_uppercase)
}
