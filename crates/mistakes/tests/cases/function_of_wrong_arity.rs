use lanework_lang::Function;
use lanework_lang::prelude::*;

fn map<R, C>(_: Function<(f32,), R, C>) {}

fn main() {
    map(function!(|x, y| x + y)); // here
}
