use lanework_lang::prelude::*;

#[kernel]
fn subject(at: Item, x: &mut [f32], #[comptime] table: &[f32]) { // here
    x[at] = table[0];
}

fn main() {}
