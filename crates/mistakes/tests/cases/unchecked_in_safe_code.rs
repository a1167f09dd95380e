use lanework_lang::prelude::*;

#[kernel]
fn first(at: Item, x: &mut [u32]) {
    x[at] = *x.get_unchecked(9); // here
}

fn main() {}
