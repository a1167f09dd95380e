use lanework_lang::prelude::*;

#[kernel]
fn subject(at: Item, x: &[f32]) {
    x[at] = 1.0; // here
}

fn main() {}
