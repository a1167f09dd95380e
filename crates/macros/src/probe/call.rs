//! Calls of `#[device]` functions and of built-in methods.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Error, Expr, ExprPath, PathArguments, Result};

use super::{Both, Walk, bare, generated, hidden, is_capitalised, is_primitive, respanned};
use crate::signature::{instead, unsupported};

/// The built-in methods, by family. A family is the marker type that says which receivers have its
/// methods, and each name in upper camel case is a variant of the tree's enum of that family.
const METHODS: &[(&str, &[&str])] = &[
    ("Number", &["abs", "min", "max", "clamp", "from"]),
    (
        "Float",
        &[
            "sqrt",
            "exp",
            "ln",
            "erf",
            "mul_add",
            "recip",
            "floor",
            "ceil",
            "trunc",
            "round",
            "round_ties_even",
            "copysign",
            "is_nan",
            "is_finite",
            "is_infinite",
        ],
    ),
    ("Bits", &["to_bits", "from_bits"]),
    (
        "Integer",
        &[
            "wrapping_add",
            "wrapping_sub",
            "wrapping_mul",
            "wrapping_div",
            "wrapping_rem",
            "wrapping_neg",
            "wrapping_abs",
            "wrapping_shl",
            "wrapping_shr",
            "saturating_add",
            "saturating_sub",
            "abs_diff",
            "div_ceil",
            "is_multiple_of",
            "count_ones",
            "count_zeros",
            "leading_zeros",
            "trailing_zeros",
            "rotate_left",
            "rotate_right",
        ],
    ),
    ("Slice", &["len", "is_empty"]),
    ("View", &["shape"]),
    (
        "Item",
        &[
            "index",
            "local",
            "group",
            "group_size",
            "group_count",
            "extent",
            "barrier",
        ],
    ),
    (
        "Atomic",
        &[
            "load",
            "store",
            "swap",
            "fetch_add",
            "fetch_sub",
            "fetch_min",
            "fetch_max",
            "fetch_and",
            "fetch_or",
            "fetch_xor",
        ],
    ),
    ("Range", &["rev", "step_by"]),
];

impl Walk<'_> {
    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> Result<Both> {
        let (name, turbofish) = (&call.method, &call.turbofish);
        let Both { probe, tree } = self.expr(&call.receiver)?;
        let slot = self.slot(name.span());
        let method = self.built_in(name, &quote!(#slot))?;
        let (probes, trees) = self.exprs(&call.args)?;
        Ok(Both {
            probe: quote!((*#slot.place(&#probe)).#name #turbofish(#(#probes),*)),
            tree: quote!(Method(#method, &#tree, &[#(#trees),*])),
        })
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall, span: Span) -> Result<Both> {
        let Expr::Path(callee) = bare(&call.func) else {
            return Err(instead(
                &call.func,
                "this call",
                "call a `#[device]` function by its name",
            ));
        };
        let mut segments = callee
            .path
            .segments
            .iter()
            .rev()
            .map(|segment| &segment.ident);
        let (name, owner) = (segments.next(), segments.next());
        if name.is_some_and(is_capitalised) {
            return Err(instead(callee, "a struct or an enum", "use a tuple"));
        }
        let on_type = owner.is_some_and(|owner| is_capitalised(owner) || is_primitive(owner));
        match name {
            Some(name) if on_type || callee.qself.is_some() => {
                self.associated_call(call, callee, name)
            }
            _ => self.helper_call(call, callee, span),
        }
    }

    /// A call such as `f32::from_bits(x)`.
    fn associated_call(
        &mut self,
        call: &syn::ExprCall,
        callee: &ExprPath,
        name: &Ident,
    ) -> Result<Both> {
        let (root, span) = (self.root, generated(name.span()));
        let owners: Vec<_> = callee.path.segments.iter().rev().skip(1).rev().collect();
        let colons = callee.path.leading_colon;
        let owner = match &callee.qself {
            None if owners.last().is_none_or(|owner| owner.ident != "Float") => {
                quote!(#colons #(#owners)::*)
            }
            Some(syn::QSelf { ty, .. }) if owners.is_empty() => quote!(#ty),
            _ => {
                return Err(instead(
                    callee,
                    "a call through a trait",
                    "call the method on the value",
                ));
            }
        };
        let owner = quote_spanned!(span=> #root::Slot::<#owner>::new());
        let method = self.built_in(name, &owner)?;
        let (probes, trees) = self.exprs(&call.args)?;
        let Some((first, rest)) = trees.split_first() else {
            return Err(unsupported(call, "this call"));
        };
        let tree = match name == "from" {
            true => {
                let to = self.fact("scalar", owner, span);
                quote!(Cast(&#first, #to))
            }
            false => quote!(Method(#method, &#first, &[#(#rest),*])),
        };
        Ok(Both {
            probe: quote!(#callee(#(#probes),*)),
            tree,
        })
    }

    /// The tree of a built-in method, with a witness that the type in the slot `receiver` has it.
    fn built_in(&mut self, name: &Ident, receiver: &TokenStream) -> Result<TokenStream> {
        let has_it = |(_, names): &&(_, &[&str])| names.iter().any(|other| name == other);
        let Some((family, _)) = METHODS.iter().find(has_it) else {
            let message = format!(
                "`{name}` is not a method of device code: write it as a `#[device]` function"
            );
            return Err(Error::new(name.span(), message));
        };
        let (root, span) = (self.root, generated(name.span()));
        let (methods, family) = (format_ident!("{family}Method"), format_ident!("{family}"));
        self.witnesses
            .push(quote_spanned!(span=> #receiver.has::<#root::tree::#methods, _>();));
        let variant = format_ident!("{}", upper_camel_case(&name.to_string()));
        Ok(quote!(__t::Method::#family(__t::#methods::#variant)))
    }

    /// A call of a free function, which becomes one of its twin.
    fn helper_call(&mut self, call: &syn::ExprCall, callee: &ExprPath, span: Span) -> Result<Both> {
        let span = generated(span);
        let root = respanned(self.root, span);
        let mut path = callee.path.clone();
        let last = path.segments.last_mut();
        let turbofish =
            last.map(|last| std::mem::replace(&mut last.arguments, PathArguments::None));
        let (probes, trees) = self.exprs(&call.args)?;
        let [plain, owner, tracer] = [(); 3].map(|()| self.slot(span));
        let fact = self.fact("callee", quote!(#plain, #owner, #tracer), span);
        let twin = hidden("twin", 0, span);
        let blanks: Vec<_> = (0..probes.len())
            .map(|place| hidden("argument", place, span))
            .collect();
        // The `use` brings in the twin's struct if there is one, and leaves the outer alias if not. Calling
        // both functions with the same blanks gives the plain one its generic arguments, and so a name.
        let twin = quote_spanned! {span=> {
            type __LaneworkOwner = <#root::Plain as #root::DeviceFunction>::Owner;
            {
                use #path as __LaneworkOwner;
                #owner.is(#root::Slot::<__LaneworkOwner>::new());
                #(let #blanks = #root::Slot::new().get();)*
                let #twin = __LaneworkOwner::__device #turbofish;
                #root::agree(#plain.is(#callee)(#(#blanks),*), #twin(#(#blanks),*));
                #twin
            }
        }};
        Ok(Both {
            probe: quote_spanned!(span=> #tracer.call((#twin)(#(#probes),*))),
            tree: quote!(Call(#fact, &[#(#trees),*])),
        })
    }
}

fn upper_camel_case(name: &str) -> String {
    let words = name.split('_').filter_map(|word| word.split_at_checked(1));
    words
        .map(|(first, rest)| first.to_uppercase() + rest)
        .collect()
}
