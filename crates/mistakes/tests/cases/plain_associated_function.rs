use lanework_lang::prelude::*;

#[derive(Clone, Copy, Data)]
struct Point {
    x: f32,
}

impl Point {
    fn origin() -> Self {
        Self { x: 0.0 }
    }
}

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    x[at] = Point::origin().x; // here
}

fn main() {}
