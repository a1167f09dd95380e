use lanework_lang::prelude::*;

trait Area {
    fn area(&self) -> f32;
}

#[device]
impl Area for f32 { // here
    fn area(&self) -> f32 {
        *self
    }
}

fn main() {}
