use lanework_lang::prelude::*;

enum Side {
    Left,
}

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    let side = Side::Left; // here
    x[at] = side as u32 as f32;
}

fn main() {}
