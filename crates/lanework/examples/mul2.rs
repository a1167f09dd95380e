//! Doubles a matrix of ones. `LANEWORK_DEVICE` chooses where.

use lanework::prelude::*;

#[kernel]
fn mul2(at: Item<2>, a: &mut View<f64, 2>) {
    a[at] *= 2.0;
}

fn main() -> lanework::Result<()> {
    let device = lanework::device()?;
    println!("device: {device}");

    let mut a = device.filled([1024, 1024], 1.0)?;
    mul2(&mut a).group([1, 64]).launch([1024, 1024])?;

    assert!(a.to_vec()?.iter().all(|&x| x == 2.0));
    println!("all {} elements are 2", a.len());
    Ok(())
}
