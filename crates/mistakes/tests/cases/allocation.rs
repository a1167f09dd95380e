use lanework_lang::prelude::*;

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    x[at] = *Box::new(1.0); // here
}

fn main() {}
