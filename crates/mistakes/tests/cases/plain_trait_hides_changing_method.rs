use lanework_lang::prelude::*;

trait Mirror {
    fn reverse(&mut self);
}

impl Mirror for [u32; 4] {
    fn reverse(&mut self) {}
}

#[kernel]
fn mirrored(at: Item, x: &mut [u32]) {
    let mut digits = [x[at], 1, 2, 3];
    digits.reverse(); // here
    x[at] = digits[0];
}

fn main() {}
