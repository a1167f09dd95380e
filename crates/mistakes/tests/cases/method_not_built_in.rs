use lanework_lang::prelude::*;

#[kernel]
fn subject(_: Item, x: &[f32]) {
    let _all = x.to_vec(); // here
}

fn main() {}
