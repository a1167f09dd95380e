use lanework_lang::prelude::*;

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    fn zero() -> f32 { // here
        0.0
    }
    x[at] = zero();
}

fn main() {}
