use lanework_lang::prelude::*;

#[kernel]
fn subject(at: Item, x: &[f32]) -> f32 { // here
    x[at]
}

fn main() {}
