//! Which values are sure to hold no type of the user's, by their syntax alone.
//!
//! An operator on those cannot be overloaded, so its probe needs no slots, which are most of what rustc spends on
//! one. A wrong guess cannot change a result: lowering refuses an operator on a struct that has no code.

use syn::{Expr, GenericArgument, Ident, PathArguments, Type};

use super::{Walk, bare, is_primitive};

/// Built-in methods that give what is plain if their receiver and arguments are.
#[rustfmt::skip]
const METHODS: &[&str] = &[
    "index", "local", "group", "group_size", "group_count", "extent", "len", "shape", "rev", "step_by", "min", "max",
    "abs", "sqrt", "exp", "ln", "mul_add", "floor", "to_bits", "wrapping_add", "wrapping_sub", "wrapping_mul",
];

impl Walk<'_> {
    pub(super) fn is_plain(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Lit(_) | Expr::Cast(_) => true,
            Expr::Path(path) => match (path.path.get_ident(), path.path.segments.first()) {
                (Some(name), _) => self.scope.is_plain(name),
                (_, first) => first.is_some_and(|first| is_primitive(&first.ident)),
            },
            Expr::Unary(unary) => self.is_plain(&unary.expr),
            Expr::Reference(reference) => self.is_plain(&reference.expr),
            Expr::Field(field) => self.is_plain(&field.base),
            Expr::Repeat(repeat) => self.is_plain(&repeat.expr),
            Expr::Binary(binary) => self.is_plain(&binary.right) && self.is_plain(&binary.left),
            Expr::Index(index) => self.is_plain(&index.expr) && self.is_plain(&index.index),
            Expr::Range(range) => range
                .start
                .iter()
                .chain(&range.end)
                .all(|end| self.is_plain(end)),
            Expr::Tuple(tuple) => tuple.elems.iter().all(|part| self.is_plain(part)),
            Expr::Array(array) => array.elems.iter().any(|element| self.is_plain(element)),
            Expr::MethodCall(call) => {
                METHODS.iter().any(|name| call.method == name)
                    && call
                        .args
                        .iter()
                        .chain([&*call.receiver])
                        .all(|part| self.is_plain(part))
            }
            Expr::Macro(call) if call.mac.path.is_ident("shared") => call
                .mac
                .parse_body()
                .is_ok_and(|ty| self.is_plain_type(&ty)),
            _ => false,
        }
    }

    pub(super) fn is_plain_type(&self, ty: &Type) -> bool {
        match crate::signature::bare(ty) {
            Type::Reference(reference) => self.is_plain_type(&reference.elem),
            Type::Slice(slice) => self.is_plain_type(&slice.elem),
            Type::Array(array) => self.is_plain_type(&array.elem),
            Type::Tuple(tuple) => tuple.elems.iter().all(|part| self.is_plain_type(part)),
            Type::Path(path) if path.qself.is_none() && path.path.segments.len() == 1 => {
                let only = &path.path.segments[0];
                let is = |names: &[&str]| names.iter().any(|name| only.ident == name);
                match &only.arguments {
                    PathArguments::AngleBracketed(list) if is(&["View", "Atomic"]) => {
                        matches!(list.args.first(), Some(GenericArgument::Type(ty)) if self.is_plain_type(ty))
                    }
                    _ => {
                        is_primitive(&only.ident)
                            || is(&["bool", "Item"])
                            || self.is_float(&only.ident)
                    }
                }
            }
            _ => false,
        }
    }

    /// Whether a name is that of a type parameter with the bound `Float`.
    fn is_float(&self, name: &Ident) -> bool {
        let named = self
            .source
            .type_parameters()
            .filter(|parameter| parameter.ident == *name);
        (named.flat_map(|parameter| &parameter.bounds))
            .any(|bound| matches!(bound, syn::TypeParamBound::Trait(bound) if bound.path.is_ident("Float")))
    }
}
