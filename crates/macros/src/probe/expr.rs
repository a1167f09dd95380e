//! Expressions that compute: constants, casts, places and aggregates.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprPath, Lit, RangeLimits, Result, Stmt};

use super::{Both, Walk, bare, end, generated, is_literal, node, spanning, start};
use crate::outline::member_name;
use crate::signature::instead;

impl Walk<'_> {
    /// Any expression. Its probe is in parentheses, so that it can stand anywhere.
    pub(super) fn expr(&mut self, expr: &Expr) -> Result<Both> {
        let expr = bare(expr);
        let span = start(expr);
        let Both { probe, tree } = self.expr_kind(expr, span)?;
        let probe = spanning(probe, span, end(expr));
        Ok(Both {
            probe: quote_spanned!(span=> (#probe)),
            tree: node(span, tree),
        })
    }

    /// The probes and the trees of some expressions.
    pub(super) fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<(Vec<TokenStream>, Vec<TokenStream>)> {
        let each = exprs.into_iter().map(|expr| self.expr(expr));
        each.map(|both| both.map(|both| (both.probe, both.tree)))
            .collect()
    }

    fn expr_kind(&mut self, expr: &Expr, span: Span) -> Result<Both> {
        match expr {
            Expr::Lit(literal) => match literal.lit {
                Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_) => {
                    Ok(self.constant(expr, span))
                }
                _ => Err(instead(
                    expr,
                    "text",
                    "use numbers, or a byte such as `b'a'`",
                )),
            },
            Expr::Unary(_) if is_literal(expr) => Ok(self.constant(expr, span)),
            Expr::Const(_) => Ok(self.named_constant(expr, span)),
            Expr::Path(path) => {
                let name = path.path.get_ident().filter(|_| path.qself.is_none());
                Ok(match name.and_then(|name| self.scope.variable(name)) {
                    Some(Both { probe, tree }) => Both {
                        probe,
                        tree: quote!(Variable(#tree)),
                    },
                    None => {
                        self.note_capture(path);
                        self.named_constant(expr, span)
                    }
                })
            }
            Expr::Unary(unary) => self.unary(unary, span),
            Expr::Binary(binary) => self.binary(binary, span),
            Expr::Assign(assign) => self.assign(assign),
            Expr::Cast(cast) => self.cast(cast, span),
            Expr::Index(index) => self.index(index, span),
            Expr::Reference(reference) => {
                let Both { probe, tree } = self.expr(&reference.expr)?;
                let mutability = &reference.mutability;
                let access = mutability.map_or(quote!(Read), |_| quote!(Write));
                Ok(Both {
                    probe: quote!(&#mutability #probe),
                    tree: quote!(Borrow(__t::Access::#access, &#tree)),
                })
            }
            Expr::Field(syn::ExprField { base, member, .. }) => {
                let (Both { probe, tree }, name) = (self.expr(base)?, member_name(member));
                Ok(Both {
                    probe: quote!(#probe.#member),
                    tree: quote!(Field(&#tree, #name)),
                })
            }
            Expr::Tuple(_) | Expr::Array(_) | Expr::Repeat(_) | Expr::Range(_) => {
                self.aggregate(expr, span)
            }
            Expr::Call(call) => self.call(call, span),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Macro(call) if super::call::last_name(&call.mac.path) == "matches" => {
                self.matches(&call.mac, span)
            }
            Expr::Macro(call) => self.macro_call(&call.mac, span),
            Expr::Closure(closure) => Ok(self.closure(closure, span)?.0),
            Expr::Struct(record) => self.record(record, span),
            _ => self.control(expr, span),
        }
    }

    /// A literal, perhaps with a sign or a cast.
    fn constant(&mut self, literal: impl quote::ToTokens, span: Span) -> Both {
        let variable = self.hoisted(literal, span);
        let fact = self.fact("constant", quote!(#variable), span);
        Both {
            probe: quote!(#variable),
            tree: quote!(Constant(#fact)),
        }
    }

    /// A value of any type that the host computes.
    pub(super) fn named_constant(&mut self, constant: impl quote::ToTokens, span: Span) -> Both {
        let Both { probe, tree } = self.hoist(constant, span);
        Both {
            probe,
            tree: quote!(Constant(#tree)),
        }
    }

    pub(super) fn is_variable(&self, path: &ExprPath) -> bool {
        let name = path.path.get_ident().filter(|_| path.qself.is_none());
        name.is_some_and(|name| self.scope.has(name))
    }

    fn assign(&mut self, assign: &syn::ExprAssign) -> Result<Both> {
        let Both {
            probe: left_probe,
            tree: left,
        } = self.assignee(&assign.left)?;
        let Both {
            probe: right_probe,
            tree: right,
        } = self.expr(&assign.right)?;
        Ok(Both {
            probe: quote!(#left_probe = #right_probe),
            tree: quote!(Assign(&#left, &#right)),
        })
    }

    /// The left of `=`, which may take a value apart.
    fn assignee(&mut self, expr: &Expr) -> Result<Both> {
        let parts = match bare(expr) {
            Expr::Infer(_) => {
                return Ok(Both {
                    probe: quote!(_),
                    tree: quote!(__t::Assignee::Nothing),
                });
            }
            Expr::Tuple(tuple) => &tuple.elems,
            Expr::Array(array) => &array.elems,
            Expr::Struct(_) | Expr::Call(_) | Expr::Range(_) => {
                return Err(instead(
                    expr,
                    "this on the left of `=`",
                    "take the value apart with `let`",
                ));
            }
            _ => {
                let Both { probe, tree } = self.expr(expr)?;
                return Ok(Both {
                    probe,
                    tree: quote!(__t::Assignee::Place(#tree)),
                });
            }
        };
        let parts = parts
            .iter()
            .map(|part| self.assignee(part).map(|both| (both.probe, both.tree)));
        let (probes, trees): (Vec<_>, Vec<_>) = parts.collect::<Result<_>>()?;
        let probe = match bare(expr) {
            Expr::Tuple(_) => quote!((#(#probes,)*)),
            _ => quote!([#(#probes),*]),
        };
        Ok(Both {
            probe,
            tree: quote!(__t::Assignee::Parts(&[#(#trees),*])),
        })
    }

    fn cast(&mut self, cast: &syn::ExprCast, span: Span) -> Result<Both> {
        if let syn::Type::Path(to) = crate::signature::bare(&cast.ty)
            && ["u128", "i128", "char"]
                .iter()
                .any(|name| to.path.is_ident(name))
        {
            return Err(instead(to, "this type", "use integers of up to 64 bits"));
        }
        let (root, ty, generic) = (self.root, &cast.ty, self.casts.rewrites(cast));
        if !generic && is_literal(&cast.expr) && !matches!(**ty, syn::Type::Infer(_)) {
            // The cast gives the literal its type, so they stay together.
            return Ok(self.constant(cast, span));
        }
        if !generic && let Some(literal) = final_literal(&cast.expr) {
            return Err(instead(
                literal,
                "casting this literal",
                "give it a suffix, as in `1u32`",
            ));
        }
        let Both { probe, tree } = self.expr(&cast.expr)?;
        let (slot, span) = (self.slot(span), generated(cast.as_token.span));
        let probe = match generic {
            true => quote_spanned!(span=> #slot.is(#root::cast::<#ty, _>((#probe,)))),
            false => quote_spanned!(span=> #slot.is(#probe as #ty)),
        };
        let to = self.fact("scalar", quote!(#slot), span);
        Ok(Both {
            probe,
            tree: quote!(Cast(&#tree, #to)),
        })
    }

    fn aggregate(&mut self, expr: &Expr, span: Span) -> Result<Both> {
        match expr {
            Expr::Tuple(tuple) => {
                let (probes, trees) = self.exprs(&tuple.elems)?;
                Ok(Both {
                    probe: quote!((#(#probes,)*)),
                    tree: quote!(Record(&[#(#trees),*])),
                })
            }
            Expr::Array(array) => {
                let (probes, trees) = self.exprs(&array.elems)?;
                Ok(Both {
                    probe: quote!([#(#probes),*]),
                    tree: quote!(Array(&[#(#trees),*])),
                })
            }
            Expr::Repeat(repeat) => {
                let Both { probe, tree } = self.expr(&repeat.expr)?;
                let (slot, length) = (self.slot(span), &repeat.len);
                let (root, fact) = (self.root, self.fact("length", quote!(#slot), span));
                Ok(Both {
                    probe: quote!(#slot.is(#root::repeat(#probe, #root::Slot::<[(); #length]>::new()))),
                    tree: quote!(Repeat(&#tree, #fact)),
                })
            }
            Expr::Range(syn::ExprRange {
                start, limits, end, ..
            }) => {
                let (start_probe, start) = self.optional_expr(start.as_deref())?;
                let (end_probe, end) = self.optional_expr(end.as_deref())?;
                let closed = matches!(limits, RangeLimits::Closed(_));
                Ok(Both {
                    probe: quote!(#start_probe #limits #end_probe),
                    tree: quote!(Range { start: #start, end: #end, closed: #closed }),
                })
            }
            _ => self.control(expr, span),
        }
    }
}

/// The literal without a suffix that gives an expression its value. A cast around it would decide its type,
/// which it cannot do for a hoisted one.
fn final_literal(expr: &Expr) -> Option<&Lit> {
    match bare(expr) {
        Expr::Lit(literal) => {
            let is_number = matches!(literal.lit, Lit::Int(_) | Lit::Float(_));
            (is_number && literal.lit.suffix().is_empty()).then_some(&literal.lit)
        }
        Expr::Unary(unary) => final_literal(&unary.expr),
        Expr::Block(block) => match block.block.stmts.last()? {
            Stmt::Expr(tail, None) => final_literal(tail),
            _ => None,
        },
        _ => None,
    }
}
