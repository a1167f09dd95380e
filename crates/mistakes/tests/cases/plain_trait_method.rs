use lanework_lang::prelude::*;

trait Halve {
    fn halved(self) -> Self;
}

impl Halve for f32 {
    fn halved(self) -> f32 {
        self / 2.0
    }
}

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    x[at] = x[at].halved(); // here
}

fn main() {}
