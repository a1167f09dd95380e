use lanework_lang::prelude::*;

#[kernel]
fn subject(at: Item, x: &mut [f32], f: impl Fn(f32) -> f32) { // here
    x[at] = f(x[at]);
}

fn main() {}
