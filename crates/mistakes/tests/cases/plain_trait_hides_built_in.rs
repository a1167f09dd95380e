use lanework_lang::prelude::*;

trait Rough {
    fn sqrt(&self) -> f32;
}

impl Rough for f32 {
    fn sqrt(&self) -> f32 {
        1.0
    }
}

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    let first = &x[0];
    x[at] = first.sqrt(); // here
}

fn main() {}
