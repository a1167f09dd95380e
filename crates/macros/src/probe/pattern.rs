//! Patterns.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Lit, Pat, Path, RangeLimits, Result, Token, UnOp};

use super::call::last_name;
use super::{Both, Walk, at, bare, is_capitalised, optional};
use crate::outline::member_name;
use crate::signature::{instead, unsupported};

/// Whether a pattern may fail to match, so that a name in it may be a constant.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Refutable {
    Yes,
    No,
}

impl Walk<'_> {
    /// A pattern, whose variables come into scope.
    pub(super) fn pattern(&mut self, pattern: &Pat, refutable: Refutable) -> Result<Both> {
        let unchanged = |tree| Both {
            probe: quote!(#pattern),
            tree,
        };
        let Both { probe, tree } = match pattern {
            Pat::Wild(_) => unchanged(quote!(Anything)),
            Pat::Ident(name) => self.name(name, refutable)?,
            Pat::Lit(literal) => {
                let value = literal_bound(&literal.lit, "")?;
                unchanged(quote!(Equal(#value)))
            }
            Pat::Path(path) if path.qself.is_none() && is_camel_case(last_name(&path.path)) => {
                unit(&path.path)
            }
            Pat::Path(path) => {
                let fact = self.hoist(path, path.span()).tree;
                unchanged(quote!(Equal(__t::Bound::Constant(#fact))))
            }
            Pat::Range(range) => {
                let start = optional(
                    range
                        .start
                        .as_deref()
                        .map(|end| self.bound(end))
                        .transpose()?,
                );
                let end = optional(
                    range
                        .end
                        .as_deref()
                        .map(|end| self.bound(end))
                        .transpose()?,
                );
                let closed = matches!(range.limits, RangeLimits::Closed(_));
                unchanged(quote!(Range { start: #start, end: #end, closed: #closed }))
            }
            Pat::Type(typed) => {
                self.binds_plain = self.is_plain_type(&typed.ty);
                let (Both { probe, tree }, ty) = (self.pattern(&typed.pat, refutable)?, &typed.ty);
                return Ok(Both {
                    probe: quote!(#probe: #ty),
                    tree,
                });
            }
            Pat::Paren(paren) => {
                let Both { probe, tree } = self.pattern(&paren.pat, refutable)?;
                return Ok(Both {
                    probe: quote!((#probe)),
                    tree,
                });
            }
            Pat::Reference(reference) => {
                let Both { probe, tree } = self.pattern(&reference.pat, refutable)?;
                let mutability = reference.mutability;
                Both {
                    probe: quote!(&#mutability (#probe)),
                    tree: quote!(Deref(&#tree)),
                }
            }
            Pat::Or(choice) => self.alternatives(choice, refutable)?,
            Pat::Tuple(tuple) => {
                let Both { probe, tree } = self.parts(&tuple.elems, refutable)?;
                Both {
                    probe: quote!((#probe)),
                    tree,
                }
            }
            Pat::Slice(slice) => {
                let Both { probe, tree } = self.parts(&slice.elems, refutable)?;
                Both {
                    probe: quote!([#probe]),
                    tree,
                }
            }
            Pat::TupleStruct(syn::PatTupleStruct { path, elems, .. }) => {
                let Both { probe, tree } = self.parts(elems, refutable)?;
                Both {
                    probe: quote!(#path(#probe)),
                    tree: named(path, tree),
                }
            }
            Pat::Struct(record) => self.fields(record, refutable)?,
            Pat::Rest(_) => {
                return Err(instead(
                    pattern,
                    "a name for `..`",
                    "take a sub-slice, as in `&x[1..]`",
                ));
            }
            _ => return Err(unsupported(pattern, "this pattern")),
        };
        let at = at(pattern.span());
        Ok(Both {
            probe,
            tree: quote!(__t::Pattern { at: #at, kind: __t::PatternKind::#tree }),
        })
    }

    /// A name is a constant if one is in scope, and a macro can only guess that from its spelling. Either
    /// wrong guess fails to compile: a hoisted variable is not found, and `name @ _` cannot be a constant.
    fn name(&mut self, pattern: &syn::PatIdent, refutable: Refutable) -> Result<Both> {
        let syn::PatIdent {
            by_ref,
            mutability,
            ident,
            subpat,
            ..
        } = pattern;
        if refutable == Refutable::Yes
            && is_capitalised(ident)
            && mutability.is_none()
            && subpat.is_none()
            && by_ref.is_none()
        {
            if is_camel_case(ident) {
                return Ok(unit(&ident.clone().into()));
            }
            let fact = self.hoist(ident, ident.span()).tree;
            return Ok(Both {
                probe: quote!(#ident),
                tree: quote!(Equal(__t::Bound::Constant(#fact))),
            });
        }
        let (probe, inner) = match subpat {
            Some((_, inner)) => {
                let Both { probe, tree } = self.pattern(inner, refutable)?;
                (probe, Some(quote!(&#tree)))
            }
            None => (quote!(_), None),
        };
        let earlier = self.rebinds.then(|| self.scope.variable(ident)).flatten();
        let Both {
            probe: own_name,
            tree: variable,
        } = earlier.unwrap_or_else(|| self.scope.declare(ident, self.binds_plain));
        let taken = match (by_ref, mutability) {
            (None, _) => quote!(ByValue),
            (_, None) => quote!(Borrowed(__t::Access::Read)),
            _ => quote!(Borrowed(__t::Access::Write)),
        };
        let (name, inner) = (ident.unraw().to_string(), optional(inner));
        let mutable = mutability.is_some() && by_ref.is_none();
        Ok(Both {
            probe: quote!(#by_ref #mutability #own_name @ #probe),
            tree: quote!(Bind {
                variable: #variable, name: #name, mutable: #mutable, taken: __t::Taken::#taken, inner: #inner,
            }),
        })
    }

    fn alternatives(&mut self, choice: &syn::PatOr, refutable: Refutable) -> Result<Both> {
        let (rebinds, mut probes, mut trees) = (self.rebinds, Vec::new(), Vec::new());
        for case in &choice.cases {
            let Both { probe, tree } = self.pattern(case, refutable)?;
            probes.push(probe);
            trees.push(tree);
            self.rebinds = true;
        }
        self.rebinds = rebinds;
        Ok(Both {
            probe: quote!((#(#probes)|*)),
            tree: quote!(Any(&[#(#trees),*])),
        })
    }

    fn fields(&mut self, record: &syn::PatStruct, refutable: Refutable) -> Result<Both> {
        let (mut probes, mut trees) = (Vec::new(), Vec::new());
        for syn::FieldPat { member, pat, .. } in &record.fields {
            let (Both { probe, tree }, name) = (self.pattern(pat, refutable)?, member_name(member));
            probes.push(quote!(#member: #probe));
            trees.push(quote!((#name, #tree)));
        }
        let (path, rest) = (&record.path, &record.rest);
        Ok(Both {
            probe: quote!(#path { #(#probes,)* #rest }),
            tree: named(path, quote!(Fields(&[#(#trees),*]))),
        })
    }

    fn parts(&mut self, parts: &Punctuated<Pat, Token![,]>, refutable: Refutable) -> Result<Both> {
        let (mut probes, mut trees, mut rest) = (Vec::new(), Vec::new(), None);
        for part in parts {
            if let Pat::Rest(_) = part {
                rest = Some(trees.len().to_token_stream());
                probes.push(quote!(..));
            } else {
                let Both { probe, tree } = self.pattern(part, refutable)?;
                probes.push(probe);
                trees.push(tree);
            }
        }
        let rest = optional(rest);
        Ok(Both {
            probe: quote!(#(#probes,)*),
            tree: quote!(Parts { parts: &[#(#trees),*], rest: #rest }),
        })
    }

    fn bound(&mut self, end: &Expr) -> Result<TokenStream> {
        match bare(end) {
            Expr::Lit(literal) => literal_bound(&literal.lit, ""),
            Expr::Unary(syn::ExprUnary {
                op: UnOp::Neg(_),
                expr,
                ..
            }) => match bare(expr) {
                Expr::Lit(literal) => literal_bound(&literal.lit, "-"),
                _ => Err(unsupported(end, "this pattern")),
            },
            _ => {
                let fact = self.hoist(end, end.span()).tree;
                Ok(quote!(__t::Bound::Constant(#fact)))
            }
        }
    }
}

/// A struct or a variant without fields. With braces it compiles only if it is no constant.
fn unit(path: &Path) -> Both {
    Both {
        probe: quote!(#path { .. }),
        tree: named(path, quote!(Fields(&[]))),
    }
}

fn named(path: &Path, fields: TokenStream) -> TokenStream {
    let (name, at) = (last_name(path).unraw().to_string(), at(path.span()));
    quote!(Named(#name, &__t::Pattern { at: #at, kind: __t::PatternKind::#fields }))
}

/// Whether a name is written as a variant's is, and not as a constant's.
pub(super) fn is_camel_case(name: &Ident) -> bool {
    is_capitalised(name) && name.unraw().to_string().contains(char::is_lowercase)
}

/// A literal in a pattern, which takes the type of the value that it is matched against.
fn literal_bound(literal: &Lit, sign: &str) -> Result<TokenStream> {
    let text = match literal {
        Lit::Int(int) => int.base10_digits().to_owned(),
        Lit::Float(float) => float.base10_digits().to_owned(),
        Lit::Byte(byte) => byte.value().to_string(),
        Lit::Bool(flag) => u8::from(flag.value).to_string(),
        _ => {
            return Err(instead(
                literal,
                "text",
                "use numbers, or a byte such as `b'a'`",
            ));
        }
    };
    let text = format!("{sign}{text}");
    Ok(quote!(__t::Bound::Literal(#text)))
}
