use lanework_lang::prelude::*;

#[kernel]
fn subject(at: Item, x: &mut [f32]) {
    #[cfg(test)] // here
    let _unused = 1;
    x[at] = 0.0;
}

fn main() {}
