//! Expressions that make a struct or a variant of an enum.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{ExprPath, Path, Result};

use super::call::last_name;
use super::{Both, Walk, generated};
use crate::outline::member_name;

impl Walk<'_> {
    /// `Point { x, ..origin }`
    pub(super) fn record(&mut self, record: &syn::ExprStruct, span: Span) -> Result<Both> {
        let (probes, trees) = self.exprs(record.fields.iter().map(|field| &field.expr))?;
        let (base_probe, base) = self.optional_expr(record.rest.as_deref())?;
        let (path, members) = (
            &record.path,
            record.fields.iter().map(|field| &field.member),
        );
        let (names, dots) = (members.clone().map(member_name), record.dot2_token);
        let probe = quote!(#path { #(#members: #probes,)* #dots #base_probe });
        Ok(self.construct(path, probe, quote!(#((#names, #trees)),*), base, span))
    }

    /// `Some(x)`
    pub(super) fn tuple_struct(
        &mut self,
        call: &syn::ExprCall,
        callee: &ExprPath,
        span: Span,
    ) -> Result<Both> {
        let (probes, trees) = self.exprs(&call.args)?;
        let (path, names) = (
            &callee.path,
            (0..trees.len()).map(|place| place.to_string()),
        );
        let slot = self.slot(span);
        // A function whose name has a capital is no pattern.
        self.ledger
            .witness(quote!(if let #path { .. } = #slot.get() {};));
        let probe = quote!(#slot.is(#callee(#(#probes),*)));
        Ok(self.construct(
            path,
            probe,
            quote!(#((#names, #trees)),*),
            super::optional(None),
            span,
        ))
    }

    fn construct(
        &mut self,
        path: &Path,
        probe: TokenStream,
        fields: TokenStream,
        base: TokenStream,
        span: Span,
    ) -> Both {
        let (slot, name) = (self.slot(span), last_name(path).unraw().to_string());
        let outline = self.fact("outline", quote!(#slot), span);
        Both {
            probe: quote_spanned!(generated(span)=> #slot.is(#probe)),
            tree: quote!(Construct { outline: #outline, name: #name, fields: &[#fields], base: #base }),
        }
    }
}
