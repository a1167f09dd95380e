use lanework_lang::prelude::*;

#[derive(Clone, Copy, Data)]
struct Point {
    x: f32,
}

impl std::ops::Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x }
    }
}

#[device]
fn twice<T: std::ops::Add<Output = T> + Copy>(x: T) -> T {
    x + x
}

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    x[at] = twice(Point { x: 1.0 }).x; // here
}

fn main() {}
