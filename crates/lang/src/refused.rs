//! Kernels that must not compile, since a name in them is not what it seems.

macro_rules! example {
    ($mode:literal, $definition:literal) => {
        concat!(
            "```",
            $mode,
            "\n",
            "use lanework_lang::prelude::*;
            mod defaults {
                pub const STEP: f32 = 1.0;
            }
            use defaults::*;
            ",
            $definition,
            "
            #[kernel]
            fn subject(at: Item, x: &mut [f32]) {
                assert!(x.len() > [0_u8; 2].len());
                let first = &x[0];
                x[at] = match at.index() { other => first.sqrt() + STEP, _ => 0.0 };
            }
            fn main() {}",
            "\n```"
        )
    };
}

/// This one does compile. Each of the others adds one definition to it.
///
#[doc = example!("", "")]
///
/// A constant that is spelt as a variable, in a pattern:
///
#[doc = example!("compile_fail", "const other: usize = 1;")]
///
/// A macro with the name of a known one:
///
#[doc = example!("compile_fail", "macro_rules! assert { ($test:expr) => {}; }")]
///
/// A trait's method that Rust would pick over the built-in one:
///
#[doc = example!("compile_fail", "trait Mine { fn sqrt(&self) -> f32 { 1.0 } } impl Mine for f32 {}")]
#[doc = example!("compile_fail", "trait Mine { fn len(&self) -> usize { 1 } } impl Mine for [u8; 2] {}")]
///
/// A function without `#[device]`:
///
#[doc = example!("compile_fail", "fn two() -> f32 { 2.0 } #[device] fn four() -> f32 { two() + two() }")]
///
/// An operator of the user's:
///
#[doc = example!("compile_fail", 
    "struct Mine; const STEP: Mine = Mine;
     impl std::ops::Add<Mine> for f32 { type Output = f32; fn add(self, _: Mine) -> f32 { 1.0 } }"
)]
///
/// A method of a type parameter, from a trait of the user's:
///
#[doc = example!("compile_fail", 
    "trait Mine { fn sqrt(self) -> Self; } #[device] fn root<T: Mine>(x: T) -> T { x.sqrt() }"
)]
struct Examples;

/// A field of another type is cloned only if it says so.
///
/// ```
/// #[derive(lanework_lang::ToDevice)]
/// struct Run(#[to_device(clone)] std::time::Duration);
/// ```
/// ```compile_fail,E0277
/// #[derive(lanework_lang::ToDevice)]
/// struct Run(std::time::Duration);
/// ```
struct Derives;
