use lanework_lang::prelude::*;

#[derive(Data)]
struct Body {
    trail: Vec<f32>, // here
}

fn main() {}
