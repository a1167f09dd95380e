use lanework_lang::prelude::*;

#[device]
fn square(x: f32) -> f32 {
    x * x
}

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    x[at] = square(at.index()); // here
}

fn main() {}
