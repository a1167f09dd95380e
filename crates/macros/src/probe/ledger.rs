//! The slots, witnesses and facts of a probe, which stand apart from its code.
//!
//! rustc looks at every type that is yet to be inferred after each expression, so its time would grow with the square
//! of a function's length if all slots were declared at the start. A long run of statements therefore declares its own,
//! and passes them out together through one slot.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use super::{Walk, generated, hidden, respanned};

/// The number of slots from which a run of statements keeps its own.
const RUN: usize = 48;

#[derive(Default)]
pub(super) struct Ledger {
    /// The hoisted constants, and the slots of runs.
    before: Vec<TokenStream>,
    /// The slots that the code fills.
    slots: Vec<Ident>,
    /// The slots that witnesses fill.
    late_slots: Vec<Ident>,
    witnesses: Vec<Witness>,
    /// Statements that add the facts to the table, in order.
    facts: Vec<TokenStream>,
    fact_count: usize,
    name_count: usize,
}

/// Statements that lead to a twin, or compile only if a name means what the tree takes it to mean.
struct Witness {
    /// Witnesses with one key need the same items.
    key: String,
    items: TokenStream,
    statements: TokenStream,
}

/// How long a ledger's lists were where a run began.
#[derive(Clone, Copy)]
pub(super) struct Mark([usize; 4]);

impl Ledger {
    pub(super) fn mark(&self) -> Mark {
        Mark([
            self.slots.len(),
            self.late_slots.len(),
            self.witnesses.len(),
            self.facts.len(),
        ])
    }

    /// Ends a run if it is long enough, and gives the statements to put before it.
    pub(super) fn end_run(&mut self, root: &TokenStream, mark: Mark) -> Option<TokenStream> {
        let Mark([slots, late_slots, witnesses, facts]) = mark;
        if self.slots.len() - slots < RUN {
            return None;
        }
        let (slots, late_slots) = (
            self.slots.split_off(slots),
            self.late_slots.split_off(late_slots),
        );
        let (witnesses, facts) = (
            blocks(self.witnesses.split_off(witnesses)),
            self.facts.split_off(facts),
        );
        let [(declare, recall), (declare_late, recall_late)] = [slots, late_slots].map(|slots| {
            let (run, all) = (self.name("run", Span::call_site()), tuple(&slots));
            self.before.push(quote!(let #run = #root::Slot::new();));
            let declarations = declarations(root, &slots);
            (
                quote!(#declarations #run.is(#all);),
                quote!(let #all = #run.contents();),
            )
        });
        self.witness(quote!(#recall #declare_late #witnesses));
        self.facts
            .push(quote!({ #recall #recall_late #(#facts)* };));
        Some(declare)
    }

    /// The statements to put before the probe, those to end it with, and those that add the facts.
    pub(super) fn finish(self, root: &TokenStream) -> [TokenStream; 3] {
        let Self {
            before,
            slots,
            late_slots,
            witnesses,
            facts,
            ..
        } = self;
        let slots = declarations(root, &[slots, late_slots].concat());
        [
            quote!(#(#before)* #slots),
            blocks(witnesses),
            quote!(#(#facts)*),
        ]
    }

    pub(super) fn witness(&mut self, statements: TokenStream) {
        self.witness_with(String::new(), TokenStream::new(), quote!({ #statements };));
    }

    /// Adds a witness that needs some items in scope.
    pub(super) fn witness_with(
        &mut self,
        key: String,
        items: TokenStream,
        statements: TokenStream,
    ) {
        self.witnesses.push(Witness {
            key,
            items,
            statements,
        });
    }

    fn name(&mut self, kind: &str, span: Span) -> Ident {
        self.name_count += 1;
        hidden(kind, self.name_count, span)
    }
}

impl Walk<'_> {
    /// Declares a slot for the code to fill.
    pub(super) fn slot(&mut self, span: Span) -> Ident {
        let slot = self.ledger.name("slot", span);
        self.ledger.slots.push(slot.clone());
        slot
    }

    /// Declares a slot for a witness to fill.
    pub(super) fn late_slot(&mut self, span: Span) -> Ident {
        let slot = self.ledger.name("slot", span);
        self.ledger.late_slots.push(slot.clone());
        slot
    }

    /// Records the fact that a method of `Facts` makes of `arguments`, and gives its handle.
    pub(super) fn fact(&mut self, method: &str, arguments: TokenStream, span: Span) -> TokenStream {
        let (index, table, span) = (self.ledger.fact_count, super::table(), generated(span));
        let method = Ident::new(method, span);
        self.ledger
            .facts
            .push(quote_spanned!(span=> #table.#method(#arguments);));
        self.ledger.fact_count += 1;
        quote!(__t::Fact(#index))
    }

    /// Moves an expression to a variable before the probe.
    pub(super) fn hoisted(&mut self, constant: impl quote::ToTokens, span: Span) -> Ident {
        let variable = self.ledger.name("constant", span);
        self.ledger.before.push(quote!(let #variable = #constant;));
        variable
    }
}

fn declarations(root: &TokenStream, slots: &[Ident]) -> TokenStream {
    let each = slots.iter().map(|slot| {
        let root = respanned(root, slot.span());
        quote_spanned!(slot.span()=> let #slot = #root::Slot::new();)
    });
    each.collect()
}

/// Names in nested tuples that are short enough to have a `Default`.
fn tuple(names: &[Ident]) -> TokenStream {
    if names.len() <= 12 {
        return quote!((#(#names,)*));
    }
    let parts = names.chunks(names.len().div_ceil(12).max(12)).map(tuple);
    quote!((#(#parts,)*))
}

/// A block for each key, with its items once.
fn blocks(witnesses: Vec<Witness>) -> TokenStream {
    let mut merged: Vec<Witness> = Vec::new();
    for witness in witnesses {
        match merged.iter_mut().find(|other| other.key == witness.key) {
            Some(other) => other.statements.extend(witness.statements),
            None => merged.push(witness),
        }
    }
    let blocks = merged.iter().map(
        |Witness {
             items, statements, ..
         }| quote!({ #items #statements };),
    );
    blocks.collect()
}
