use lanework_lang::prelude::*;

#[device]
fn call(f: fn() -> f32) -> f32 { // here
    f()
}

fn main() {}
