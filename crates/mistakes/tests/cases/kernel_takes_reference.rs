use lanework_lang::prelude::*;

#[kernel]
fn subject(at: Item, x: &mut [f32], step: &f32) { // here
    x[at] += step;
}

fn main() {}
