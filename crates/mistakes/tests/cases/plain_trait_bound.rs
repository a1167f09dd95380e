use lanework_lang::prelude::*;

trait Root {
    fn sqrt(self) -> Self;
}

#[device]
fn root<T: Root>(x: T) -> T {
    x.sqrt() // here
}

fn main() {}
