use lanework_lang::prelude::*;

#[derive(Clone, Copy, Data)]
struct Point {
    x: f32,
}

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    let value;
    Point { x: value } = Point { x: 1.0 }; // here
    x[at] = value;
}

fn main() {}
