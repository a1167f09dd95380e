//! What the macros refuse by syntax alone. What takes types to refuse is tested in `lanework-lang`.

use proc_macro2::TokenStream;
use quote::quote;

use crate::{device, kernel, to_device};

#[track_caller]
fn assert_error(expansion: TokenStream, message: &str) {
    let text = expansion.to_string();
    let errors: Vec<_> = text.split("compile_error").skip(1).collect();
    assert!(
        matches!(errors[..], [only] if only.contains(message)),
        "wanted `{message}` in {text}"
    );
}

#[test]
fn bodies() {
    let cases = [
        (quote!(let s = "text";), "text is not supported"),
        (quote!(vec![1];), "`vec!` is not supported"),
        (
            quote!(println!("{} {}", 1);),
            "more holes than there are arguments",
        ),
        (quote!(println!("{a.b}");), "which is no variable"),
        (quote!(println!("{");), "a brace without its partner"),
        (quote!(println!("{:p}", &1);), "prints an address"),
        (quote!(println!(concat!("a"));), "write a string literal"),
        (quote!(mine::assert!(x);), "this macro"),
        (quote!(#[cfg(test)] let x = 1;), "this attribute"),
        (
            quote!(match x {
                #[cfg(test)]
                1 => {}
                _ => {}
            }),
            "this attribute",
        ),
        (
            quote!(if x {
                const N: u8 = 1;
            }),
            "an item here",
        ),
        (
            quote!(
                fn inner() {}
            ),
            "an item here",
        ),
        (
            quote!(let x = { 3_000_000_000 } as u64;),
            "give it a suffix",
        ),
        (quote!(break;), "no such loop"),
    ];
    for (body, message) in cases {
        let function = quote!(fn f(at: Item) { #body });
        assert_error(
            device::expand(&quote!(root), quote!(), function.clone()),
            message,
        );
        assert_error(kernel::expand(&quote!(root), quote!(), function), message);
    }
}

#[test]
fn kernel_signatures() {
    let cases = [
        (quote!(), "struct S;", "goes on a free function"),
        (quote!(), "fn f() {}", "first parameter is an `Item`"),
        (
            quote!(),
            "fn f(x: &[f32]) {}",
            "first parameter is an `Item`",
        ),
        (quote!(), "fn f(at: Item) -> u8 { 1 }", "returns nothing"),
        (
            quote!(),
            "fn f(at: Item, x: &f32) {}",
            "only to slices and `View`s",
        ),
        (
            quote!(),
            "fn f(at: Item, x: impl Float) {}",
            "name a type parameter",
        ),
        (quote!(), "fn f(&self, at: Item) {}", "no free function"),
        (quote!(), "async fn f(at: Item) {}", "an `async` function"),
        (quote!(size = 1), "fn f(at: Item) {}", "expected one `group"),
        (
            quote!(group = 1, group = 2),
            "fn f(at: Item) {}",
            "expected one `group",
        ),
    ];
    for (options, item, message) in cases {
        assert_error(
            kernel::expand(&quote!(root), options, item.parse().unwrap()),
            message,
        );
    }
}

#[test]
fn derives() {
    let cases = [
        ("union U { a: u8 }", "a union cannot"),
        ("struct S(#[to_device(skip)] u8);", "the only form"),
        ("struct S { #[to_device] a: u8 }", "the only form"),
        ("#[to_device(clone)] struct S;", "goes on a field"),
        ("enum E { #[to_device(clone)] A(u8) }", "goes on a field"),
    ];
    for (item, message) in cases {
        let expansion = to_device::expand(&quote!(root), item.parse().unwrap());
        assert_error(expansion, message);
    }
}
