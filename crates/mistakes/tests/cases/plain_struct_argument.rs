use lanework_lang::prelude::*;

struct Settings {
    step: f32,
}

#[kernel]
fn subject(at: Item, x: &mut [f32], settings: Settings) { // here
    x[at] += settings.step;
}

fn main() {}
