use lanework_lang::Function;
use lanework_lang::prelude::*;

fn map<R, C>(_: Function<(f32,), R, C>) {}

fn main() {
    let mut total = 0.0_f32;
    map(function!(|x| { total += x; total })); // here
}
