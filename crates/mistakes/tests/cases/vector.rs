use lanework_lang::prelude::*;

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    let _all = vec![x[at]; 4]; // here
}

fn main() {}
