use lanework_lang::prelude::*;

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    x[at] = x[at].sqr(); // here
}

fn main() {}
