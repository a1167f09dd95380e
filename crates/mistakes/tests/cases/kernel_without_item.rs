use lanework_lang::prelude::*;

#[kernel]
fn subject(x: &mut [f32]) { // here
    x[0] = 1.0;
}

fn main() {}
