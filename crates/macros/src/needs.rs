//! What generic device code needs of its type parameters beyond their bounds.
//!
//! The bound `T: Add` says nothing of where the code of `+` is. So a twin also asks for `T: Overload<Add, T>`, which
//! numbers have and `#[device] impl Add` gives.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{
    GenericArgument, Generics, Path, PathArguments, Type, TypeParamBound, WherePredicate,
    parse_quote,
};

/// Whether a trait is that of an arithmetic operator.
pub(crate) fn is_arithmetic(name: &str) -> bool {
    const BINARY: &[&str] = &[
        "Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr",
    ];
    BINARY.contains(&name.strip_suffix("Assign").unwrap_or(name)) || ["Neg", "Not"].contains(&name)
}

/// The first type among a trait's generic arguments.
pub(crate) fn right_operand(path: &Path) -> Option<&Type> {
    match &path.segments.last()?.arguments {
        PathArguments::AngleBracketed(list)
            if let Some(GenericArgument::Type(ty)) = list.args.first() =>
        {
            Some(ty)
        }
        _ => None,
    }
}

/// What goes with a bound on the type `ty`.
pub(crate) fn of_bound(
    root: &TokenStream,
    ty: &Type,
    bound: &TypeParamBound,
) -> Option<TypeParamBound> {
    let TypeParamBound::Trait(bound) = bound else {
        return None;
    };
    let (name, right) = (
        &bound.path.segments.last()?.ident,
        right_operand(&bound.path).unwrap_or(ty),
    );
    if name == "Default" {
        return Some(parse_quote!(#root::Data));
    }
    // Numbers have no `Overload` for references.
    let by_value = ![ty, right]
        .iter()
        .any(|ty| matches!(ty, Type::Reference(_)));
    (is_arithmetic(&name.to_string()) && by_value)
        .then(|| parse_quote!(#root::Overload<#root::op::#name, #right>))
}

/// Adds to `generics` what goes with the bounds of `bounded`.
pub(crate) fn add(root: &TokenStream, generics: &mut Generics, bounded: &Generics) {
    let inline = bounded.type_params().map(|parameter| {
        let name = &parameter.ident;
        (parse_quote!(#name), &parameter.bounds)
    });
    let predicates = bounded
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates);
    let apart = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(each) if each.lifetimes.is_none() => {
            Some((each.bounded_ty.clone(), &each.bounds))
        }
        _ => None,
    });
    for (ty, bounds) in inline.chain(apart) {
        for need in bounds.iter().filter_map(|bound| of_bound(root, &ty, bound)) {
            let predicate = quote!(#ty: #need);
            generics
                .make_where_clause()
                .predicates
                .push(parse_quote!(#predicate));
        }
    }
}
