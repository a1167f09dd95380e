use lanework_lang::prelude::*;

#[device]
async fn later() {} // here

fn main() {}
