//! Blocks, statements, branches, loops and jumps.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{BinOp, Block, Expr, Item, Macro, Pat, Result, Stmt, Token, parse_quote_spanned};

use super::scope::Jump;
use super::{Both, Refutable, Walk, generated, hidden, node, optional, start};
use crate::signature::{instead, unsupported};

impl Walk<'_> {
    /// A function's outermost block. Its items are set aside, since hoisted constants must see them.
    pub(super) fn body(&mut self, block: &Block) -> Result<Both> {
        let mut rest = block.clone();
        rest.stmts.retain(|statement| match statement {
            Stmt::Item(item @ (Item::Const(_) | Item::Use(_) | Item::Type(_))) => {
                self.items.push(quote!(#item));
                false
            }
            _ => true,
        });
        self.block(&rest)
    }

    /// The expressions that steer, and the refusal of all that are unknown.
    pub(super) fn control(&mut self, expr: &Expr, span: Span) -> Result<Both> {
        match expr {
            Expr::Block(block) => {
                let label = &block.label;
                self.scope
                    .enter_block(label.as_ref().map(|label| &label.name));
                let Both { probe, tree } = self.block(&block.block)?;
                let [exit, _] = self.scope.leave();
                Ok(Both {
                    probe: quote!(#label #probe),
                    tree: quote!(Labelled(#exit, &#tree)),
                })
            }
            Expr::If(branch) => self.branch(branch),
            Expr::Match(choice) => self.choice(choice),
            Expr::Loop(_) | Expr::While(_) | Expr::ForLoop(_) => self.repetition(expr),
            Expr::Break(jump) => {
                let (probe, tree) = self.optional_expr(jump.expr.as_deref())?;
                let name = &jump.label;
                let label = self.scope.jump(Jump::Break, name.as_ref(), span)?;
                Ok(Both {
                    probe: quote!(break #name #probe),
                    tree: quote!(Jump(#label, #tree)),
                })
            }
            Expr::Continue(jump) => {
                let (name, nothing) = (&jump.label, optional(None));
                let label = self.scope.jump(Jump::Continue, name.as_ref(), span)?;
                Ok(Both {
                    probe: quote!(continue #name),
                    tree: quote!(Jump(#label, #nothing)),
                })
            }
            Expr::Return(jump) => {
                let (probe, tree) = self.optional_expr(jump.expr.as_deref())?;
                let label = self.scope.jump_out();
                Ok(Both {
                    probe: quote!(break '__lanework_function #probe),
                    tree: quote!(Jump(#label, #tree)),
                })
            }
            Expr::Try(question) => {
                let Both { probe, tree } = self.expr(&question.expr)?;
                let (label, span) = (
                    self.scope.jump_out(),
                    generated(question.question_token.span),
                );
                let (root, part) = (super::respanned(self.root, span), hidden("part", 0, span));
                let leave = quote!(break '__lanework_function);
                Ok(Both {
                    probe: quote_spanned! {span=> match #root::branch(#probe) {
                        ::core::result::Result::Ok(#part) => #part,
                        ::core::result::Result::Err(#part) => #leave #root::residual(#part),
                    }},
                    tree: quote!(Try(&#tree, #label)),
                })
            }
            Expr::Unsafe(block) => {
                let was_unsafe = std::mem::replace(&mut self.is_unsafe, true);
                let Both { probe, tree } = self.block(&block.block)?;
                self.is_unsafe = was_unsafe;
                let no_label = optional(None);
                Ok(Both {
                    probe: quote!(unsafe #probe),
                    tree: quote!(Labelled(#no_label, &#tree)),
                })
            }
            Expr::Async(_) | Expr::Await(_) => {
                Err(instead(expr, "`async` code", "await on the host"))
            }
            Expr::RawAddr(_) => Err(instead(
                expr,
                "a raw pointer",
                "use a reference or an index",
            )),
            _ => Err(unsupported(expr, "this expression")),
        }
    }

    /// `matches!`, as the `match` that it stands for.
    pub(super) fn matches(&mut self, mac: &Macro, span: Span) -> Result<Both> {
        let choice = mac.parse_body_with(|input: ParseStream| {
            let (value, _): (Expr, Token![,]) = (input.parse()?, input.parse()?);
            let pattern = Pat::parse_multi_with_leading_vert(input)?;
            let token: Option<Token![if]> = input.parse()?;
            let guard: Option<Expr> = token.map(|_| input.parse()).transpose()?;
            input.parse::<Option<Token![,]>>()?;
            Ok(parse_quote_spanned!(span=> match (#value) { #pattern #token #guard => true, _ => false }))
        })?;
        // A macro from a glob import is ambiguous with any other of its name in a scope around.
        let (root, path) = (self.root, &mac.path);
        match path.segments.first() {
            _ if path.get_ident().is_some() => self
                .ledger
                .witness(quote!({ use #root::macros::*; #path!(0, _); };)),
            Some(first) if first.ident == "std" || first.ident == "core" => {}
            _ => return Err(instead(path, "this macro", "write a `match`")),
        }
        self.choice(&choice)
    }

    pub(super) fn optional_expr(
        &mut self,
        expr: Option<&Expr>,
    ) -> Result<(Option<TokenStream>, TokenStream)> {
        let both = expr.map(|expr| self.expr(expr)).transpose()?;
        let (probe, tree) = both
            .map(|Both { probe, tree }| (probe, quote!(&#tree)))
            .unzip();
        Ok((probe, optional(tree)))
    }

    fn block(&mut self, block: &Block) -> Result<Both> {
        let depth = self.scope.depth();
        let (mut probes, mut trees, mut tail) = (Vec::new(), Vec::new(), None);
        let (mut run, mut first) = (self.ledger.mark(), 0);
        for (place, statement) in block.stmts.iter().enumerate() {
            if let Some(slots) = self.ledger.end_run(self.root, run) {
                probes.insert(first, slots);
                (run, first) = (self.ledger.mark(), probes.len());
            }
            let (Both { probe, tree }, semicolon) = match statement {
                Stmt::Local(local) => {
                    let Both { probe, tree } = self.local(local)?;
                    probes.push(probe);
                    trees.push(tree);
                    continue;
                }
                Stmt::Expr(expr, semicolon) => (self.expr(expr)?, semicolon),
                Stmt::Macro(call) => {
                    let expr = syn::ExprMacro {
                        attrs: Vec::new(),
                        mac: call.mac.clone(),
                    };
                    (self.expr(&Expr::Macro(expr))?, &call.semi_token)
                }
                Stmt::Item(item) => {
                    let remedy = "move it out of the function; \
                                  only `const`, `type` and `use` may stand in the outermost block";
                    return Err(instead(item, "an item here", remedy));
                }
            };
            if semicolon.is_none() && place + 1 == block.stmts.len() {
                probes.push(probe);
                tail = Some(quote!(&#tree));
            } else {
                probes.push(quote!(#probe;));
                trees.push(quote!(__t::Statement::Expr(#tree)));
            }
        }
        if let Some(slots) = self.ledger.end_run(self.root, run) {
            probes.insert(first, slots);
        }
        self.scope.forget_after(depth);
        let tail = optional(tail);
        Ok(Both {
            probe: quote!({ #(#probes)* }),
            tree: node(
                block.brace_token.span.open(),
                quote!(Block(&[#(#trees),*], #tail)),
            ),
        })
    }

    pub(super) fn local(&mut self, local: &syn::Local) -> Result<Both> {
        let init = local.init.as_ref();
        let (value_probe, value) = self.optional_expr(init.map(|init| &*init.expr))?;
        let otherwise = init.and_then(|init| init.diverge.as_ref());
        let (otherwise_probe, otherwise) =
            self.optional_expr(otherwise.map(|(_, expr)| &**expr))?;
        let refutable = if otherwise_probe.is_some() {
            Refutable::Yes
        } else {
            Refutable::No
        };
        self.binds_plain = init.is_some_and(|init| self.is_plain(&init.expr));
        let Both { probe, tree } = self.pattern(&local.pat, refutable)?;
        let (value_probe, otherwise_probe) = (value_probe.iter(), otherwise_probe.iter());
        Ok(Both {
            probe: quote!(let #probe #(= #value_probe)* #(else { #otherwise_probe })*;),
            tree: quote!(__t::Statement::Let { pattern: #tree, value: #value, otherwise: #otherwise }),
        })
    }

    /// A condition, which may be a chain of `let`s. Their variables stay in scope.
    fn condition(&mut self, expr: &Expr) -> Result<Both> {
        match expr {
            Expr::Let(test) => {
                let Both {
                    probe: value_probe,
                    tree: value,
                } = self.expr(&test.expr)?;
                self.binds_plain = self.is_plain(&test.expr);
                let Both { probe, tree } = self.pattern(&test.pat, Refutable::Yes)?;
                let token = test.let_token;
                Ok(Both {
                    probe: quote!(#token #probe = #value_probe),
                    tree: node(token.span, quote!(Let(&#tree, &#value))),
                })
            }
            Expr::Binary(syn::ExprBinary {
                left,
                op: op @ BinOp::And(_),
                right,
                ..
            }) => {
                let Both {
                    probe: left_probe,
                    tree: left,
                } = self.condition(left)?;
                let Both { probe, tree } = self.condition(right)?;
                Ok(Both {
                    probe: quote!(#left_probe #op #probe),
                    tree: node(start(expr), quote!(And(&#left, &#tree))),
                })
            }
            _ => self.expr(expr),
        }
    }

    fn branch(&mut self, branch: &syn::ExprIf) -> Result<Both> {
        let depth = self.scope.depth();
        let Both {
            probe: test_probe,
            tree: test,
        } = self.condition(&branch.cond)?;
        let Both { probe, tree } = self.block(&branch.then_branch)?;
        self.scope.forget_after(depth);
        let otherwise = branch.else_branch.as_ref().map(|(_, expr)| &**expr);
        let (otherwise_probe, otherwise) = self.optional_expr(otherwise)?;
        let (token, otherwise_probe) = (branch.if_token, otherwise_probe.iter());
        Ok(Both {
            probe: quote!(#token #test_probe #probe #(else { #otherwise_probe })*),
            tree: quote!(If(&#test, &#tree, #otherwise)),
        })
    }

    fn choice(&mut self, choice: &syn::ExprMatch) -> Result<Both> {
        let Both {
            probe: value_probe,
            tree: value,
        } = self.expr(&choice.expr)?;
        let (mut probes, mut trees) = (Vec::new(), Vec::new());
        for arm in &choice.arms {
            let depth = self.scope.depth();
            self.binds_plain = self.is_plain(&choice.expr);
            let (pattern, guard) = match &arm.pat {
                Pat::Guard(guarded) => (&*guarded.pat, Some(&*guarded.guard)),
                pattern => (pattern, None),
            };
            let Both {
                probe: pattern_probe,
                tree: pattern,
            } = self.pattern(pattern, Refutable::Yes)?;
            let guard = guard.map(|guard| self.condition(guard)).transpose()?;
            let (guard_probe, guard) = guard
                .map(|Both { probe, tree }| (probe, quote!(&#tree)))
                .unzip();
            let guard = optional(guard);
            let Both { probe, tree } = self.expr(&arm.body)?;
            self.scope.forget_after(depth);
            let guard_probe = guard_probe.iter();
            probes.push(quote!(#pattern_probe #(if #guard_probe)* => #probe));
            trees.push(quote!(__t::Arm { pattern: #pattern, guard: #guard, body: #tree }));
        }
        let token = choice.match_token;
        Ok(Both {
            probe: quote!(#token #value_probe { #(#probes),* }),
            tree: quote!(Match(&#value, &[#(#trees),*])),
        })
    }

    fn repetition(&mut self, expr: &Expr) -> Result<Both> {
        let depth = self.scope.depth();
        let name = |label: &Option<syn::Label>| label.as_ref().map(|label| label.name.clone());
        let (head_probe, head, body) = match expr {
            Expr::While(syn::ExprWhile {
                label,
                while_token,
                cond,
                body,
                ..
            }) => {
                self.scope.enter_loop(name(label).as_ref());
                let Both { probe, tree } = self.condition(cond)?;
                (
                    quote!(#label #while_token #probe),
                    quote!(While(&#tree)),
                    body,
                )
            }
            Expr::ForLoop(syn::ExprForLoop {
                label,
                pat,
                expr,
                body,
                ..
            }) => {
                let Both {
                    probe: source_probe,
                    tree: source,
                } = self.expr(expr)?;
                self.scope.enter_loop(name(label).as_ref());
                self.binds_plain = self.is_plain(expr);
                let Both { probe, tree } = self.pattern(pat, Refutable::No)?;
                (
                    quote!(#label for #probe in #source_probe),
                    quote!(For(&#tree, &#source)),
                    body,
                )
            }
            Expr::Loop(syn::ExprLoop { label, body, .. }) => {
                self.scope.enter_loop(name(label).as_ref());
                (quote!(#label loop), quote!(Forever), body)
            }
            _ => return Err(syn::Error::new(expr.span(), "expected a loop")),
        };
        let Both { probe, tree } = self.block(body)?;
        let [exit, next] = self.scope.leave();
        let unroll = matches!(expr, Expr::ForLoop(each) if each.attrs.iter().any(|it| it.path().is_ident("unroll")));
        self.scope.forget_after(depth);
        Ok(Both {
            probe: quote!(#head_probe #probe),
            tree: quote!(Loop(&__t::Loop { head: __t::Head::#head, unroll: #unroll, exit: #exit, next: #next, body: #tree })),
        })
    }
}
