use lanework_lang::prelude::*;

fn square(x: f32) -> f32 {
    x * x
}

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    x[at] = square(x[at]); // here
}

fn main() {}
