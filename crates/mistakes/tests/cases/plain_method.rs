use lanework_lang::prelude::*;

#[derive(Clone, Copy, Data)]
struct Point {
    x: f32,
}

impl Point {
    fn length(self) -> f32 {
        self.x
    }
}

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    x[at] = Point { x: 1.0 }.length(); // here
}

fn main() {}
