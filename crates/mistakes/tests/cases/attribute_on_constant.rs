use lanework_lang::prelude::*;

#[device]
const STEP: f32 = 1.0; // here

fn main() {}
