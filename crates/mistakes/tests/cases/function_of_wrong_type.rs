use lanework_lang::Function;
use lanework_lang::prelude::*;

#[device]
fn half(x: u32) -> u32 {
    x / 2
}

fn map<R, C>(_: Function<(f32,), R, C>) {}

fn main() {
    map(function!(half)); // here
}
