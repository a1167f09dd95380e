use lanework_lang::prelude::*;

#[device]
fn call(f: &dyn Fn() -> f32) -> f32 { // here
    f()
}

fn main() {}
