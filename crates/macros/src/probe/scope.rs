//! The variables and labels in scope.
//!
//! Under `macro_rules!` hygiene, two names that are spelt alike can differ, and a macro cannot tell. So
//! where there is a choice, the tree holds a constant expression of the user's own tokens, and rustc chooses.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Error, Lifetime, Result};

use super::{Both, hidden, optional};

pub(super) struct Scope {
    variables: Vec<Declared>,
    /// The closures around the walk, the outermost first.
    closures: Vec<Closure>,
    variable_count: u32,
    /// The function, and then the loops and labelled blocks around the walk.
    targets: Vec<Target>,
    /// For each label of the tree, whether something jumps to it.
    used: Vec<bool>,
}

struct Declared {
    name: Ident,
    number: u32,
    /// Whether it is sure to hold no type of the user's.
    is_plain: bool,
}

struct Closure {
    /// The number of the first variable that is its own.
    first_variable: u32,
    exit: usize,
    /// The name and the number of each variable from around it that it may name.
    captures: Vec<(String, u32)>,
}

/// Which way a jump leaves its target.
#[derive(Clone, Copy)]
pub(super) enum Jump {
    Break,
    Continue,
}

/// What a `break` can leave. It has two labels in the tree, one for each [`Jump`].
struct Target {
    name: Option<Lifetime>,
    is_loop: bool,
    first_label: usize,
}

impl Scope {
    pub(super) fn new() -> Self {
        let mut scope = Self {
            variables: Vec::new(),
            closures: Vec::new(),
            variable_count: 0,
            targets: Vec::new(),
            used: Vec::new(),
        };
        scope.enter_block(None);
        scope
    }

    /// The number of variables in scope, for [`Scope::forget_after`].
    pub(super) fn depth(&self) -> usize {
        self.variables.len()
    }

    pub(super) fn forget_after(&mut self, depth: usize) {
        self.variables.truncate(depth);
    }

    /// Brings a variable into scope. Gives its name in the probe, and its handle.
    pub(super) fn declare(&mut self, name: &Ident, is_plain: bool) -> Both {
        let (number, own_name) = (self.variable_count, in_probe(name));
        self.variable_count += 1;
        self.variables.push(Declared {
            name: name.clone(),
            number,
            is_plain,
        });
        Both {
            probe: quote!(#own_name),
            tree: quote!(__t::Variable(#number)),
        }
    }

    fn alike<'a>(&'a self, name: &Ident) -> impl Iterator<Item = &'a Declared> + use<'a> {
        let name = name.unraw();
        self.variables
            .iter()
            .filter(move |other| other.name.unraw() == name)
    }

    pub(super) fn has(&self, name: &Ident) -> bool {
        self.alike(name).next().is_some()
    }

    pub(super) fn is_plain(&self, name: &Ident) -> bool {
        self.has(name) && self.alike(name).all(|variable| variable.is_plain)
    }

    /// The variable that a name stands for, if there is one.
    pub(super) fn variable(&mut self, name: &Ident) -> Option<Both> {
        let alike = self
            .alike(name)
            .map(|other| (in_probe(&other.name), other.number));
        let (names, numbers): (Vec<_>, Vec<_>) = alike.unzip();
        for closure in &mut self.closures {
            for &number in numbers
                .iter()
                .filter(|&&number| number < closure.first_variable)
            {
                if closure.captures.iter().all(|&(_, other)| other != number) {
                    closure.captures.push((name.unraw().to_string(), number));
                }
            }
        }
        let name = in_probe(name);
        let tree = match numbers[..] {
            [] => return None,
            [number] => quote!(__t::Variable(#number)),
            _ => quote!(__t::Variable(const { #(let #names = #numbers;)* #name })),
        };
        Some(Both {
            probe: quote!(#name),
            tree,
        })
    }

    pub(super) fn enter_closure(&mut self) {
        let (first_variable, exit) = (self.variable_count, self.used.len());
        self.closures.push(Closure {
            first_variable,
            exit,
            captures: Vec::new(),
        });
        self.enter_block(None);
    }

    /// Leaves the innermost closure. Gives the label of its `return`s, and what it captures.
    pub(super) fn leave_closure(&mut self) -> (TokenStream, Vec<(String, u32)>) {
        let [exit, _] = self.leave();
        (
            exit,
            self.closures
                .pop()
                .map(|closure| closure.captures)
                .unwrap_or_default(),
        )
    }

    pub(super) fn enter_block(&mut self, name: Option<&Lifetime>) {
        self.enter(name, false);
    }

    pub(super) fn enter_loop(&mut self, name: Option<&Lifetime>) {
        self.enter(name, true);
    }

    fn enter(&mut self, name: Option<&Lifetime>, is_loop: bool) {
        let (name, first_label) = (name.cloned(), self.used.len());
        self.targets.push(Target {
            name,
            is_loop,
            first_label,
        });
        self.used.extend([false; 2]);
    }

    /// Leaves the innermost target, and gives the labels of its `break` and its `continue`, if it has any.
    pub(super) fn leave(&mut self) -> [TokenStream; 2] {
        let first = self.targets.pop().map_or(0, |target| target.first_label);
        [self.if_used(first), self.if_used(first + 1)]
    }

    /// The label of the function's `return`s, if it has any.
    pub(super) fn function_exit(&self) -> TokenStream {
        self.if_used(0)
    }

    fn if_used(&self, label: usize) -> TokenStream {
        optional(self.used[label].then(|| quote!(__t::Label(#label))))
    }

    /// The label that a `return` jumps to.
    pub(super) fn jump_out(&mut self) -> TokenStream {
        let label = self.closures.last().map_or(0, |closure| closure.exit);
        self.used[label] = true;
        quote!(__t::Label(#label))
    }

    /// The label that a `break` or a `continue` jumps to.
    pub(super) fn jump(
        &mut self,
        jump: Jump,
        name: Option<&Lifetime>,
        span: Span,
    ) -> Result<TokenStream> {
        let innermost_first = self.targets.iter().rev();
        let candidates: Vec<_> = match name {
            Some(name) => innermost_first
                .filter(|target| target.name.as_ref() == Some(name))
                .collect(),
            None => innermost_first
                .filter(|target| target.is_loop)
                .take(1)
                .collect(),
        };
        let mut choice = quote!(break #name;);
        let mut label = None;
        for target in &candidates {
            let (own_name, own) = (&target.name, target.first_label + jump as usize);
            choice = quote!(#own_name: { #choice } break '__lanework_choice #own;);
            self.used[own] = true;
            label = Some(own);
        }
        match label {
            None => Err(Error::new(
                span,
                "there is no such loop or label around this",
            )),
            Some(label) if candidates.len() == 1 => Ok(quote!(__t::Label(#label))),
            Some(_) => Ok(quote!(__t::Label(const { '__lanework_choice: { #choice } }))),
        }
    }
}

/// A variable's name in the probe, where `let self` would be no Rust.
fn in_probe(name: &Ident) -> Ident {
    match name == "self" {
        true => hidden("self", 0, name.span()),
        false => name.clone(),
    }
}
