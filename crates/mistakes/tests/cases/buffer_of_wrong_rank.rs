use lanework_client::Buffer;
use lanework_lang::prelude::*;

#[kernel]
fn scale(at: Item, y: &mut [f32], x: &[f32]) {
    y[at] = 2.0 * x[at];
}

fn subject(mut y: Buffer<f32, 2>, x: Buffer<f32>) {
    let _ = scale(&mut y, &x); // here
}

fn main() {}
