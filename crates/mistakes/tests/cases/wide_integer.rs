use lanework_lang::prelude::*;

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    x[at] = (at.index() as u128) as f32; // here
}

fn main() {}
