use lanework_lang::prelude::*;

struct Point {
    x: f32,
}

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    let point = Point { x: 1.0 }; // here
    x[at] = point.x;
}

fn main() {}
