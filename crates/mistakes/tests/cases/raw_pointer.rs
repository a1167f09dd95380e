use lanework_lang::prelude::*;

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    let _pointer = &raw const x[at]; // here
}

fn main() {}
