use lanework_lang::prelude::*;

#[kernel(threads = 64)] // here
fn subject(at: Item, x: &mut [f32]) {
    x[at] = 0.0;
}

fn main() {}
