//! The variables and labels in scope.
//!
//! Under `macro_rules!` hygiene, two names that are spelt alike can differ, and a macro cannot tell. So
//! where there is a choice, the tree holds a constant expression of the user's own tokens, and rustc chooses.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Error, Lifetime, Result};

use super::optional;

pub(super) struct Scope {
    variables: Vec<(Ident, u32)>,
    variable_count: u32,
    /// The function, and then the loops and labelled blocks around the walk.
    targets: Vec<Target>,
    /// For each label of the tree, whether something jumps to it.
    used: Vec<bool>,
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

    /// Brings a variable into scope, and gives its handle.
    pub(super) fn declare(&mut self, name: &Ident) -> TokenStream {
        let number = self.variable_count;
        self.variable_count += 1;
        self.variables.push((name.clone(), number));
        quote!(__t::Variable(#number))
    }

    /// The handle of the variable that a name stands for, if there is one.
    pub(super) fn variable(&self, name: &Ident) -> Option<TokenStream> {
        let alike = self
            .variables
            .iter()
            .filter(|(other, _)| other.unraw() == name.unraw());
        let (names, numbers): (Vec<_>, Vec<_>) = alike.cloned().unzip();
        match numbers[..] {
            [] => None,
            [number] => Some(quote!(__t::Variable(#number))),
            _ => Some(quote!(__t::Variable(const { #(let #names = #numbers;)* #name }))),
        }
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
        self.used[0] = true;
        quote!(__t::Label(0))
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
