use lanework_lang::prelude::*;

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    let _name = "particle"; // here
    x[at] = 0.0;
}

fn main() {}
