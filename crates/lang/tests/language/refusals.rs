//! What compiles, and is refused at the first launch.

use lanework_client::Error;
use lanework_lang::Launch;
use lanework_lang::prelude::*;

use crate::device;

/// Asserts that a launch is refused with a message, at the line of this file that ends in `// here: {tag}`.
#[track_caller]
fn assert_refused(launch: Launch, message: &str, tag: &str) {
    let error = launch.launch(1).unwrap_err();
    let mark = format!("// here: {tag}");
    let line = 1 + include_str!("refusals.rs")
        .lines()
        .position(|line| line.ends_with(&mark))
        .unwrap();
    let text = error.to_string();
    assert!(matches!(error, Error::Refused { .. }), "{text}");
    assert!(
        text.contains(message) && text.contains(&format!("refusals.rs:{line}:")),
        "{text}"
    );
}

#[test]
fn recursion() {
    #[device]
    fn is_even(n: u32) -> bool {
        n == 0 || is_odd(n - 1)
    }

    #[device]
    fn is_odd(n: u32) -> bool {
        n != 0 && is_even(n - 1) // here: recursion
    }

    #[device]
    fn factorial(n: u32) -> u32 {
        if n == 0 { 1 } else { n * factorial(n - 1) } // here: factorial
    }

    #[kernel]
    fn parity(at: Item, x: &mut [u32]) {
        x[at] = is_even(x[at]) as u32;
    }

    #[kernel]
    fn product(at: Item, x: &mut [u32]) {
        x[at] = factorial(x[at]);
    }

    let mut x = device().filled(1, 3).unwrap();
    assert_refused(parity(&mut x), "`is_even` calls itself", "recursion");
    assert_refused(product(&mut x), "factorial` calls itself", "factorial");
}

mod helpers {
    #[lanework_lang::device]
    pub fn twice(x: u32) -> u32 {
        2 * x
    }
}

mod user {
    use lanework_lang::prelude::*;

    pub use super::helpers::*;

    fn twice(x: u32) -> u32 {
        3 * x
    }

    #[kernel]
    pub fn double(at: Item, x: &mut [u32]) {
        x[at] = twice(x[at]); // here: shadow
    }
}

#[test]
fn a_plain_function_that_shadows_a_helper() {
    assert_eq!(helpers::twice(1), 2);
    let mut x = device().filled(1, 3).unwrap();
    assert_refused(
        user::double(&mut x),
        "user::twice` is not a `#[device]` function",
        "shadow",
    );
}

#[test]
fn a_trait_method_with_a_built_in_name() {
    trait Magnitude {
        fn abs(self) -> Self;
    }

    impl Magnitude for u32 {
        fn abs(self) -> Self {
            7
        }
    }

    #[kernel]
    fn magnitude(at: Item, x: &mut [u32]) {
        x[at] = x[at].abs(); // here: method
    }

    assert_refused(
        magnitude(&mut device().filled(1, 3).unwrap()),
        "not built in",
        "method",
    );
}

#[test]
fn an_array_too_long_for_an_item() {
    #[kernel]
    fn huge(at: Item, x: &mut [u32]) {
        let mut table = [x[at]; 100_000]; // here: huge
        table[x[at] as usize] = 0;
        x[at] = table[at];
    }

    assert_refused(
        huge(&mut device().filled(1, 3).unwrap()),
        "too long",
        "huge",
    );
}

/// Makes a test of a kernel over `x: &mut [u32]` with some items, which is refused at the line with the test's name.
macro_rules! refused {
    ($(fn $name:ident($x:ident, $message:literal) { $($item:item)* } $body:block)*) => {$(
        #[test]
        fn $name() {
            $(#[allow(dead_code, reason = "some items are there to be hidden")] $item)*

            #[kernel]
            fn subject(_: Item, $x: &mut [u32]) $body

            assert_refused(subject(&mut device().filled(2, 3).unwrap()), $message, stringify!($name));
        }
    )*};
}

#[derive(Clone, Copy, Data)]
struct Word(u32);

refused! {
    fn an_inherent_method_that_hides_a_traits(x, "method `get` of its own") {
        #[derive(Data)] struct Own(u32);
        impl Own { fn get(self) -> u32 { 1 } }
        #[device] trait Get { fn get(self) -> u32; }
        #[device] impl Get for Own { fn get(self) -> u32 { self.0 } }
    } {
        x[0] = Own(x[1]).get(); // here: an_inherent_method_that_hides_a_traits
    }

    fn an_inherent_method_that_hides_a_default(x, "method `get` of its own") {
        #[derive(Data)] struct Own<T>(T);
        impl<T> Own<T> { fn get(&self) -> u32 { 1 } }
        #[device] trait Get { fn get(&self) -> u32 { 2 } }
        #[device] impl<T> Get for Own<T> {}
    } {
        x[0] = Own(x[1]).get(); // here: an_inherent_method_that_hides_a_default
    }

    fn an_inherent_method_that_hides_a_blanket_impl(x, "may have a method `get`") {
        #[derive(Data)] struct Own;
        impl Own { fn get(&self) -> u32 { 1 } }
        #[device] trait Get { fn get(&self) -> u32 { 2 } }
        #[device] impl<T> Get for T {}
    } {
        x[0] = Own.get(); // here: an_inherent_method_that_hides_a_blanket_impl
    }

    fn an_inherent_function_that_hides_a_traits(x, "Own::make` is not a `#[device]` function") {
        struct Own;
        impl Own { fn make() -> u32 { 1 } }
        #[device] trait Make { fn make() -> u32 { 2 } }
        #[device] impl Make for Own {}
    } {
        x[0] = Own::make(); // here: an_inherent_function_that_hides_a_traits
    }

    fn a_plain_impl_of_a_device_trait(x, "is not device code") {
        #[device] trait Get { fn get(&self) -> u32 { 2 } }
        impl Get for Word { fn get(&self) -> u32 { self.0 } }
    } {
        x[0] = Word(1).get(); // here: a_plain_impl_of_a_device_trait
    }

    fn a_closure_kept_beyond_its_round(x, "beyond the round") {} {
        let mut kept = None;
        for round in 0..x[1] {
            let mut range = 0..1;
            range = range.start..round;
            if round == 1 {
                kept = Some(|| range.sum::<u32>()); // here: a_closure_kept_beyond_its_round
            }
        }
        if let Some(sum) = kept {
            x[0] = sum();
        }
    }

    fn a_closure_made_twice_for_one_variable(x, "different closures") {} {
        let (mut kept, mut range) = (None, 0..x[1]);
        x[1] = range.end;
        for end in [3, 5] {
            range = 0..end;
            kept = Some(|| range.sum::<u32>()); // here: a_closure_made_twice_for_one_variable
        }
        if let Some(sum) = kept {
            x[0] = sum();
        }
    }

    fn a_plain_operator(x, "this operator is not device code") {
        #[derive(Data)] struct Own(u32);
        impl std::ops::Add<u32> for Own { type Output = u32; fn add(self, other: u32) -> u32 { self.0 + other } }
    } {
        x[0] = Own(1) + 2; // here: a_plain_operator
    }

    fn a_plain_index(x, "this index is not device code") {
        #[derive(Data)] struct Own(u32, u32);
        impl std::ops::Index<usize> for Own { type Output = u32; fn index(&self, _: usize) -> &u32 { &self.1 } }
    } {
        x[0] = Own(1, 2)[0]; // here: a_plain_index
    }

    fn a_plain_equality(x, "not known to derive `PartialEq`") {
        #[derive(Data)] struct Own(u32);
        impl PartialEq for Own { fn eq(&self, _: &Self) -> bool { true } }
    } {
        x[0] = (Some(Own(1)) == Some(Own(2))) as u32; // here: a_plain_equality
    }

    fn a_plain_clone(x, "not known to derive `Clone`") {
        #[derive(Data)] struct Own(u32);
        impl Clone for Own { fn clone(&self) -> Self { Self(self.0 + 1) } }
    } {
        x[0] = Own(1).clone().0; // here: a_plain_clone
    }

    fn a_plain_conversion(x, "conversion from") {
        #[derive(Data)] struct Own(u32);
        impl From<u32> for Own { fn from(value: u32) -> Self { Self(value + 1) } }
    } {
        x[0] = Own::from(1).0; // here: a_plain_conversion
    }

    fn a_destructor(x, "has no `Drop`") {
        #[device] struct Guard<'a>(&'a mut u32);
        impl Drop for Guard<'_> { fn drop(&mut self) { *self.0 = 0; } }
    } {
        let _guard = Guard(&mut x[0]); // here: a_destructor
    }

    fn a_field_behind_deref(x, "follows no `Deref`") {
        #[derive(Data)] struct Inner { value: u32 }
        #[derive(Data)] struct Outer(Inner);
        impl std::ops::Deref for Outer { type Target = Inner; fn deref(&self) -> &Inner { &self.0 } }
    } {
        x[0] = Outer(Inner { value: 1 }).value; // here: a_field_behind_deref
    }

    fn a_reference_that_moves_between_rounds(x, "for its next round") {} {
        let (first, second) = (&mut 1, &mut 2);
        let mut target = &mut *first;
        for _ in 0..x[1] {
            *target += 1;
            target = &mut *second; // here: a_reference_that_moves_between_rounds
        }
        x[0] = *first;
    }

    fn recursion_through_a_method(x, "calls itself") {
        #[derive(Data)] struct Own(u32);
        #[device] impl Own {
            fn down(self) -> u32 {
                if self.0 == 0 { 0 } else { Self(self.0 - 1).down() } // here: recursion_through_a_method
            }
        }
    } {
        x[0] = Own(x[1]).down();
    }
}
