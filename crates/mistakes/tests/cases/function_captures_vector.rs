use lanework_lang::Function;
use lanework_lang::prelude::*;

fn map<R, C>(_: Function<(f32,), R, C>) {}

fn main() {
    let table = vec![1.0_f32];
    map(function!(|x| x * table[0])); // here
}
