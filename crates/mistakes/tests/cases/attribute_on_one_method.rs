use lanework_lang::prelude::*;

#[derive(Clone, Copy, Data)]
struct Point {
    x: f32,
}

impl Point {
    #[device]
    fn length(self) -> f32 { // here
        self.x
    }
}

fn main() {}
