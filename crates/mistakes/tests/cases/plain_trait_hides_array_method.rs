use lanework_lang::prelude::*;

trait Norm {
    fn len(&self) -> usize;
}

impl Norm for [f32; 2] {
    fn len(&self) -> usize {
        1
    }
}

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    x[at] = [1.0_f32; 2].len() as f32; // here
}

fn main() {}
