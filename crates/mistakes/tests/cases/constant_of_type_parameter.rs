use lanework_lang::prelude::*;

trait Zero {
    const ZERO: Self;
}

#[device]
fn zero<T: Zero>() -> T {
    T::ZERO // here
}

fn main() {}
