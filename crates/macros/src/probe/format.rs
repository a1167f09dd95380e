//! Format strings, and the arguments that they name.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Error, Expr, Lit, LitStr, Result, parse_quote_spanned};

use super::{Both, Walk, bare};
use crate::signature::instead;

/// Text with holes, and the arguments for them.
#[derive(Default)]
pub(super) struct Message {
    segments: Vec<TokenStream>,
    arguments: Vec<Expr>,
    /// The arguments that are a width or a precision.
    counts: Vec<usize>,
}

/// Finds the argument that a hole names.
struct Names<'a> {
    literal: &'a LitStr,
    arguments: &'a mut Vec<Expr>,
    named: Vec<(String, usize)>,
    /// The argument of the next `{}`.
    next: usize,
}

impl Message {
    pub(super) fn text(text: &str) -> Self {
        let mut message = Self::default();
        message.push_text(text);
        message
    }

    /// A format string and what follows it.
    pub(super) fn parse(format: &Expr, rest: &[&Expr]) -> Result<Self> {
        let Expr::Lit(syn::ExprLit {
            lit: Lit::Str(literal),
            ..
        }) = bare(format)
        else {
            return Err(instead(format, "this message", "write a string literal"));
        };
        let (mut message, mut named) = (Self::default(), Vec::new());
        for (place, &argument) in rest.iter().enumerate() {
            message.arguments.push(match argument {
                Expr::Assign(assign) if let Some(name) = name_of(&assign.left) => {
                    named.push((name, place));
                    (*assign.right).clone()
                }
                _ => argument.clone(),
            });
        }
        let mut names = Names {
            literal,
            arguments: &mut message.arguments,
            named,
            next: 0,
        };
        let text = literal.value();
        let mut rest = text.as_str();
        while let Some(brace) = rest.find(['{', '}']) {
            let (before, after) = (&rest[..brace], &rest[brace + 1..]);
            message.segments.push(quote!(__t::Segment::Text(#before)));
            let sign = &rest[brace..=brace];
            if let Some(after) = after.strip_prefix(sign) {
                message.segments.push(quote!(__t::Segment::Text(#sign)));
                rest = after;
                continue;
            }
            let (name, style, after) =
                split_hole(after).filter(|_| sign == "{").ok_or_else(|| {
                    names.error(
                        "has a brace without its partner: write `{{` or `}}` for a plain one",
                    )
                })?;
            let (style, stars) = names.style(style)?;
            let argument = names.find(name)?;
            message.counts.extend(&stars);
            let hole =
                quote!(__t::Hole { argument: #argument, style: #style, stars: &[#(#stars),*] });
            message.segments.push(quote!(__t::Segment::Value(#hole)));
            rest = after;
        }
        message.push_text(rest);
        Ok(message)
    }

    pub(super) fn push_text(&mut self, text: &str) {
        self.segments.push(quote!(__t::Segment::Text(#text)));
    }

    /// Adds an operand of a comparison, which is shown if it can be.
    pub(super) fn push_operand(&mut self, operand: Expr) {
        let argument = self.arguments.len();
        self.arguments.push(operand);
        let hole = quote!(__t::Hole { argument: #argument, style: "?", stars: &[] });
        self.segments.push(quote!(__t::Segment::Operand(#hole)));
    }
}

impl Walk<'_> {
    /// The probe is statements that use each argument, and the tree is a reference to the message.
    pub(super) fn message(&mut self, message: &Message) -> Result<Both> {
        let (mut probes, mut trees) = (Vec::new(), Vec::new());
        for (place, argument) in message.arguments.iter().enumerate() {
            let span = super::start(argument);
            if let Expr::Lit(syn::ExprLit {
                lit: Lit::Str(text),
                ..
            }) = bare(argument)
            {
                trees.push(super::node(span, quote!(Text(#text))));
                continue;
            }
            let Both { probe, tree } = self.expr(&parse_quote_spanned!(span=> &(#argument)))?;
            probes.push(match message.counts.contains(&place) {
                true => quote!(let _: &usize = #probe;),
                false => quote!(let _ = #probe;),
            });
            trees.push(tree);
        }
        let segments = &message.segments;
        Ok(Both {
            probe: quote!(#(#probes)*),
            tree: quote!(&__t::Message { segments: &[#(#segments),*], arguments: &[#(#trees),*] }),
        })
    }
}

impl Names<'_> {
    fn error(&self, problem: &str) -> Error {
        Error::new(self.literal.span(), format!("this format string {problem}"))
    }

    /// The argument with a name or a number, or the next one. A name that no argument has is a variable's.
    fn find(&mut self, name: &str) -> Result<usize> {
        if let Some(&(_, place)) = self.named.iter().find(|(known, _)| known == name) {
            return Ok(place);
        }
        let place = match name.parse() {
            Ok(place) => place,
            Err(_) if name.is_empty() => {
                self.next += 1;
                self.next - 1
            }
            Err(_) => {
                let spellings = [name, &format!("r#{name}")].map(syn::parse_str::<syn::Path>);
                let parsed = spellings
                    .into_iter()
                    .find_map(|path| path.ok()?.get_ident().cloned());
                let mut variable = parsed.ok_or_else(|| {
                    self.error(&format!(
                        "names `{name}`, which is no variable: pass it as an argument"
                    ))
                })?;
                variable.set_span(self.literal.span());
                self.named.push((name.into(), self.arguments.len()));
                self.arguments.push(syn::parse_quote!(#variable));
                self.arguments.len() - 1
            }
        };
        match place < self.arguments.len() {
            true => Ok(place),
            false => {
                Err(self.error("has more holes than there are arguments: pass one for each `{}`"))
            }
        }
    }

    /// A style with a `*` for each count that is an argument, and those arguments.
    fn style(&mut self, written: &str) -> Result<(String, Vec<usize>)> {
        let (mut style, mut rest) = (String::new(), written);
        let mut keep = |rest: &mut &str, bytes: usize| {
            style.push_str(&rest[..bytes]);
            *rest = &rest[bytes..];
        };
        keep(&mut rest, alignment_length(written));
        let flags = rest.len() - rest.trim_start_matches(['+', '-', '#']).len();
        keep(&mut rest, flags);
        if rest.starts_with('0') && !rest.starts_with("0$") {
            keep(&mut rest, 1);
        }
        let mut stars = Vec::new();
        for (place, part) in rest.splitn(2, '.').enumerate() {
            style.push_str(if place == 0 { "" } else { "." });
            let named = part
                .split_once('$')
                .or_else(|| Some(("", part.strip_prefix('*')?)));
            match named {
                Some((name, after)) => {
                    stars.push(self.find(name)?);
                    style.push_str(&format!("*{after}"));
                }
                None => style.push_str(part),
            }
        }
        if style.ends_with('p') {
            return Err(
                self.error("prints an address, which device code does not have: print the value")
            );
        }
        Ok((style, stars))
    }
}

/// The name and the style of the hole that a text starts in, and what follows its brace.
fn split_hole(text: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = text.split_at(text.find([':', '}'])?);
    let Some(rest) = rest.strip_prefix(':') else {
        return Some((name.trim_end(), "", &rest[1..]));
    };
    // A brace can be the fill.
    let start = alignment_length(rest);
    let end = start + rest[start..].find('}')?;
    Some((name.trim_end(), rest[..end].trim_end(), &rest[end + 1..]))
}

/// The bytes of the fill and the alignment that a style starts with.
fn alignment_length(style: &str) -> usize {
    let signs = style.char_indices().take(2);
    let aligns = signs.filter(|(_, sign)| matches!(sign, '<' | '^' | '>'));
    aligns.last().map_or(0, |(at, _)| at + 1)
}

fn name_of(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Path(path) => Some(path.path.get_ident()?.unraw().to_string()),
        _ => None,
    }
}
