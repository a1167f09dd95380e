use lanework_lang::prelude::*;

struct Point;

#[device]
impl Clone for Point { // here
    fn clone(&self) -> Self {
        Point
    }
}

fn main() {}
