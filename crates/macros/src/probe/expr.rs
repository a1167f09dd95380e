//! Expressions that compute: constants, operators, places and aggregates.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::visit::Visit;
use syn::{BinOp, Expr, Lit, Member, RangeLimits, Result, Stmt, UnOp};

use super::{Both, Walk, bare, generated, is_literal, node, start};
use crate::signature::{instead, unsupported};

impl Walk<'_> {
    /// Any expression. Its probe is in parentheses, so that it can stand anywhere.
    pub(super) fn expr(&mut self, expr: &Expr) -> Result<Both> {
        let expr = bare(expr);
        let span = start(expr);
        let Both { probe, tree } = self.expr_kind(expr, span)?;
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
                _ => Err(unsupported(expr, "text")),
            },
            Expr::Unary(_) if is_literal(expr) => Ok(self.constant(expr, span)),
            Expr::Const(_) => Ok(self.constant(expr, span)),
            Expr::Path(path) => {
                let name = path.path.get_ident().filter(|_| path.qself.is_none());
                Ok(match name.and_then(|name| self.scope.variable(name)) {
                    Some(variable) => Both {
                        probe: quote!(#expr),
                        tree: quote!(Variable(#variable)),
                    },
                    None => self.constant(expr, span),
                })
            }
            Expr::Unary(unary) => self.unary(unary),
            Expr::Binary(binary) => self.binary(binary, span),
            Expr::Assign(assign) => self.assign(assign),
            Expr::Cast(cast) => self.cast(cast, span),
            Expr::Reference(_) | Expr::Index(_) | Expr::Field(_) => self.place(expr),
            Expr::Tuple(_) | Expr::Array(_) | Expr::Repeat(_) | Expr::Range(_) => {
                self.aggregate(expr, span)
            }
            Expr::Call(call) => self.call(call, span),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Macro(call) => self.macro_call(&call.mac, span),
            Expr::Closure(_) => Err(instead(expr, "a closure", "write a `#[device]` function")),
            Expr::Struct(_) => Err(instead(expr, "a struct", "use a tuple")),
            Expr::Unsafe(_) => Err(unsupported(expr, "`unsafe`")),
            Expr::Try(_) => Err(unsupported(expr, "`?`")),
            _ => self.control(expr, span),
        }
    }

    fn constant(&mut self, constant: impl quote::ToTokens, span: Span) -> Both {
        let Both { probe, tree } = self.hoist(constant, span);
        Both {
            probe,
            tree: quote!(Constant(#tree)),
        }
    }

    fn unary(&mut self, unary: &syn::ExprUnary) -> Result<Both> {
        let Both { probe, tree } = self.expr(&unary.expr)?;
        let op = &unary.op;
        let tree = match op {
            UnOp::Deref(_) => quote!(Deref(&#tree)),
            UnOp::Neg(_) => quote!(Unary(__t::UnaryOp::Neg, &#tree)),
            UnOp::Not(_) => quote!(Unary(__t::UnaryOp::Not, &#tree)),
            _ => return Err(unsupported(op, "this operator")),
        };
        Ok(Both {
            probe: quote!(#op #probe),
            tree,
        })
    }

    fn binary(&mut self, binary: &syn::ExprBinary, span: Span) -> Result<Both> {
        let Both {
            probe: mut left_probe,
            tree: left,
        } = self.expr(&binary.left)?;
        let Both {
            probe: mut right_probe,
            tree: right,
        } = self.expr(&binary.right)?;
        let op = &binary.op;
        let name = |name| Ident::new(name, Span::call_site());
        let tree = match operator(op) {
            Some(Operator::Arithmetic(op)) => {
                let op = name(op);
                quote!(Binary(__t::BinaryOp::#op, &#left, &#right))
            }
            Some(Operator::Comparison(op)) => {
                let op = name(op);
                quote!(Compare(__t::CompareOp::#op, &#left, &#right))
            }
            Some(Operator::Lazy(op)) => {
                let op = name(op);
                quote!(#op(&#left, &#right))
            }
            Some(Operator::Update(op)) => {
                // Rust evaluates the right side first only if both sides are known to be primitives.
                let order = (may_act(&binary.left) || may_act(&binary.right)).then(|| {
                    let (root, slots) = (self.root, [self.slot(span), self.slot(span)]);
                    let [place, value] = &slots;
                    left_probe = quote!(*#place.place(&#left_probe));
                    right_probe = quote!(#value.is(#right_probe));
                    let known = quote!({ use #root::Overloaded as _; #root::Operands(#place, #value).are_primitive() });
                    self.fact("constant", known, span)
                });
                let (op, order) = (name(op), super::optional(order));
                quote!(Update { op: __t::BinaryOp::#op, place: &#left, value: &#right, value_first: #order })
            }
            None => return Err(unsupported(op, "this operator")),
        };
        Ok(Both {
            probe: quote!(#left_probe #op #right_probe),
            tree,
        })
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

    fn place(&mut self, expr: &Expr) -> Result<Both> {
        match expr {
            Expr::Reference(reference) => {
                let Both { probe, tree } = self.expr(&reference.expr)?;
                let mutability = &reference.mutability;
                let access = mutability.map_or(quote!(Read), |_| quote!(Write));
                Ok(Both {
                    probe: quote!(&#mutability #probe),
                    tree: quote!(Borrow(__t::Access::#access, &#tree)),
                })
            }
            Expr::Index(index) => {
                if let Expr::Range(range) = bare(&index.index) {
                    return Err(instead(
                        range,
                        "a sub-slice",
                        "pass the slice and an offset",
                    ));
                }
                let Both {
                    probe: base_probe,
                    tree: base,
                } = self.expr(&index.expr)?;
                let Both { probe, tree } = self.expr(&index.index)?;
                Ok(Both {
                    probe: quote_spanned!(index.bracket_token.span=> #base_probe[#probe]),
                    tree: quote!(Index(&#base, &#tree)),
                })
            }
            Expr::Field(syn::ExprField {
                base,
                member: Member::Unnamed(field),
                ..
            }) => {
                let (Both { probe, tree }, number) = (self.expr(base)?, field.index as usize);
                Ok(Both {
                    probe: quote!(#probe.#field),
                    tree: quote!(Field(&#tree, #number)),
                })
            }
            _ => Err(instead(expr, "a named field", "use a tuple")),
        }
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
                let fact = self.fact("length", quote!(#slot), span);
                Ok(Both {
                    probe: quote!(#slot.is([#probe; #length])),
                    tree: quote!(Repeat(&#tree, #fact)),
                })
            }
            Expr::Range(syn::ExprRange {
                start: Some(from),
                limits,
                end: Some(to),
                ..
            }) => {
                let Both {
                    probe: start_probe,
                    tree: start,
                } = self.expr(from)?;
                let Both {
                    probe: end_probe,
                    tree: end,
                } = self.expr(to)?;
                let closed = matches!(limits, RangeLimits::Closed(_));
                Ok(Both {
                    probe: quote!(#start_probe #limits #end_probe),
                    tree: quote!(Range { start: &#start, end: &#end, closed: #closed }),
                })
            }
            _ => Err(instead(expr, "an open range", "give both of its ends")),
        }
    }
}

/// A binary operator, with its name in the tree.
enum Operator {
    Arithmetic(&'static str),
    Update(&'static str),
    Comparison(&'static str),
    Lazy(&'static str),
}

fn operator(op: &BinOp) -> Option<Operator> {
    use Operator::{Arithmetic, Comparison, Lazy, Update};
    Some(match op {
        BinOp::Add(_) => Arithmetic("Add"),
        BinOp::Sub(_) => Arithmetic("Sub"),
        BinOp::Mul(_) => Arithmetic("Mul"),
        BinOp::Div(_) => Arithmetic("Div"),
        BinOp::Rem(_) => Arithmetic("Rem"),
        BinOp::BitAnd(_) => Arithmetic("And"),
        BinOp::BitOr(_) => Arithmetic("Or"),
        BinOp::BitXor(_) => Arithmetic("Xor"),
        BinOp::Shl(_) => Arithmetic("Shl"),
        BinOp::Shr(_) => Arithmetic("Shr"),
        BinOp::AddAssign(_) => Update("Add"),
        BinOp::SubAssign(_) => Update("Sub"),
        BinOp::MulAssign(_) => Update("Mul"),
        BinOp::DivAssign(_) => Update("Div"),
        BinOp::RemAssign(_) => Update("Rem"),
        BinOp::BitAndAssign(_) => Update("And"),
        BinOp::BitOrAssign(_) => Update("Or"),
        BinOp::BitXorAssign(_) => Update("Xor"),
        BinOp::ShlAssign(_) => Update("Shl"),
        BinOp::ShrAssign(_) => Update("Shr"),
        BinOp::Eq(_) => Comparison("Eq"),
        BinOp::Ne(_) => Comparison("Ne"),
        BinOp::Lt(_) => Comparison("Lt"),
        BinOp::Le(_) => Comparison("Le"),
        BinOp::Gt(_) => Comparison("Gt"),
        BinOp::Ge(_) => Comparison("Ge"),
        BinOp::And(_) => Lazy("And"),
        BinOp::Or(_) => Lazy("Or"),
        _ => return None,
    })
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

/// Whether evaluating an expression might change something or jump.
fn may_act(expr: &Expr) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            match expr {
                Expr::Binary(binary)
                    if matches!(operator(&binary.op), Some(Operator::Update(_))) =>
                {
                    self.0 = true
                }
                Expr::Binary(_)
                | Expr::Unary(_)
                | Expr::Cast(_)
                | Expr::Index(_)
                | Expr::Field(_)
                | Expr::Array(_)
                | Expr::Group(_)
                | Expr::Paren(_) => syn::visit::visit_expr(self, expr),
                Expr::Lit(_) | Expr::Path(_) => {}
                _ => self.0 = true,
            }
        }
    }
    let mut finder = Finder(false);
    finder.visit_expr(expr);
    finder.0
}
