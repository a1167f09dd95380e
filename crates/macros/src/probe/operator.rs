//! Operators and indices, which may be built in or a `#[device] impl`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::visit::Visit;
use syn::{BinOp, Expr, Result, UnOp};

use super::{Both, Walk, node, optional};
use crate::signature::unsupported;

impl Walk<'_> {
    pub(super) fn unary(&mut self, unary: &syn::ExprUnary, span: Span) -> Result<Both> {
        let (Both { probe, tree }, op) = (self.expr(&unary.expr)?, &unary.op);
        let name = match op {
            UnOp::Deref(_) => {
                return Ok(Both {
                    probe: quote!(#op #probe),
                    tree: quote!(Deref(&#tree)),
                });
            }
            UnOp::Neg(_) => format_ident!("Neg"),
            UnOp::Not(_) => format_ident!("Not"),
            _ => return Err(unsupported(op, "this operator")),
        };
        let tree = quote!(Unary(__t::UnaryOp::#name, &#tree));
        if self.is_plain(&unary.expr) {
            return Ok(Both {
                probe: quote!(#op #probe),
                tree,
            });
        }
        let slot = self.slot(span);
        let tree = self.overloadable(&[name], quote!(#slot, #slot), tree, span);
        Ok(Both {
            probe: quote!(#op #slot.is(#probe)),
            tree,
        })
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary, span: Span) -> Result<Both> {
        let op = &binary.op;
        let operator = operator(op).ok_or_else(|| unsupported(op, "this operator"))?;
        let plain = [&binary.left, &binary.right].map(|operand| self.is_plain(operand));
        let Both {
            probe: mut left_probe,
            tree: left,
        } = self.expr(&binary.left)?;
        let Both {
            probe: mut right_probe,
            tree: right,
        } = self.expr(&binary.right)?;
        let (Operator::Arithmetic(name)
        | Operator::Update(name)
        | Operator::Comparison(name)
        | Operator::Lazy(name)) = operator;
        let bit = if ["And", "Or", "Xor"].contains(&name) {
            "Bit"
        } else {
            ""
        };
        let overload = match operator {
            _ if plain == [true; 2] && !matches!(operator, Operator::Update(_)) => None,
            Operator::Arithmetic(_) => Some(format_ident!("{bit}{name}")),
            // A type parameter with the bound `Float` is plain, and yet its operators are a trait's.
            Operator::Update(_)
                if plain == [true; 2] && !may_act(&binary.left) && !may_act(&binary.right) =>
            {
                None
            }
            Operator::Update(_) => Some(format_ident!("{bit}{name}Assign")),
            Operator::Comparison("Eq" | "Ne") => Some(format_ident!("PartialEq")),
            _ => None,
        };
        let slots = overload
            .as_ref()
            .map(|_| [self.slot(span), self.slot(span)]);
        let mut types = TokenStream::new();
        if let Some([first, second]) = &slots {
            let is_comparison = matches!(operator, Operator::Comparison(_));
            left_probe = match operator {
                Operator::Arithmetic(_) => quote!(#first.is(#left_probe)),
                _ => quote!(*#first.place(&#left_probe)),
            };
            (right_probe, types) = match is_comparison {
                true => (
                    quote!(*#second.place(&#right_probe)),
                    quote!(#first.peel().peel(), #second.peel().peel()),
                ),
                false => (quote!(#second.is(#right_probe)), quote!(#first, #second)),
            };
        }
        let (root, name) = (self.root, Ident::new(name, Span::call_site()));
        let tree = match operator {
            Operator::Arithmetic(_) => quote!(Binary(__t::BinaryOp::#name, &#left, &#right)),
            Operator::Comparison(_) => quote!(Compare(__t::CompareOp::#name, &#left, &#right)),
            Operator::Lazy(_) => quote!(#name(&#left, &#right)),
            Operator::Update(_) => {
                // Rust evaluates the right side first only if both sides are known to be primitives.
                let order = (may_act(&binary.left) || may_act(&binary.right)).then(|| {
                    self.fact(
                        "flag",
                        quote!(#root::Operands((), #types).are_primitive()),
                        span,
                    )
                });
                let order = optional(order);
                quote!(Update { op: __t::BinaryOp::#name, place: &#left, value: &#right, value_first: #order })
            }
        };
        let tree = match overload {
            Some(name) if plain != [true; 2] => self.overloadable(&[name], types, tree, span),
            _ => tree,
        };
        Ok(Both {
            probe: quote!(#left_probe #op #right_probe),
            tree,
        })
    }

    pub(super) fn index(&mut self, index: &syn::ExprIndex, span: Span) -> Result<Both> {
        let is_plain = self.is_plain(&index.expr) && self.is_plain(&index.index);
        let Both {
            probe: base_probe,
            tree: base,
        } = self.expr(&index.expr)?;
        let Both { probe, tree } = self.expr(&index.index)?;
        let (tree, brackets) = (quote!(Index(&#base, &#tree)), index.bracket_token.span);
        if is_plain {
            return Ok(Both {
                probe: quote_spanned!(brackets=> #base_probe[#probe]),
                tree,
            });
        }
        let [container, key] = [(); 2].map(|()| self.slot(span));
        let names = [format_ident!("Index"), format_ident!("IndexMut")];
        Ok(Both {
            probe: quote_spanned!(brackets=> (*#container.place(&#base_probe))[#key.is(#probe)]),
            tree: self.overloadable(&names, quote!(#container.peel().peel(), #key), tree, span),
        })
    }

    /// The tree of an operator with the code of each of some traits, for the two types in `slots`.
    fn overloadable(
        &mut self,
        traits: &[Ident],
        slots: TokenStream,
        kind: TokenStream,
        span: Span,
    ) -> TokenStream {
        let root = self.root;
        let facts = traits.iter().map(|name| {
            self.fact(
                "overload",
                quote!(#root::Operands(#root::op::#name, #slots).overload()),
                span,
            )
        });
        let facts: Vec<_> = facts.collect();
        let (read, write, inner) = (facts.first(), facts.last(), node(span, kind));
        quote!(Overloadable(#read, #write, &#inner))
    }
}

/// Whether an operator is `+=` or its like.
pub(super) fn is_update(op: &BinOp) -> bool {
    matches!(operator(op), Some(Operator::Update(_)))
}

/// A binary operator, with its name in the tree.
#[derive(Clone, Copy)]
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

/// Whether evaluating an expression might change something or jump.
fn may_act(expr: &Expr) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            match expr {
                Expr::Binary(binary) if is_update(&binary.op) => self.0 = true,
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
