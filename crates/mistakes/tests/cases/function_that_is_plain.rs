use lanework_lang::Function;
use lanework_lang::prelude::*;

fn square(x: f32) -> f32 {
    x * x
}

fn map<R, C>(_: Function<(f32,), R, C>) {}

fn main() {
    map(function!(square)); // here
}
