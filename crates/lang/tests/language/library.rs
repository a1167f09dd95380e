//! Helpers, types and traits from another crate.

use lanework_lang::prelude::*;
use lanework_test_library::Position;
use lanework_test_library::measure::{self, Size as Measured};

use crate::device;

#[derive(Data)]
struct Square(i32);

#[device]
impl Measured for Square {
    fn size(&self) -> i32 {
        self.0 * self.0
    }
}

#[test]
fn device_code_from_another_crate() {
    #[kernel]
    fn spans(at: Item, x: &mut [i32], start: Position) {
        let moved = start + x[at];
        x[at] = measure::span(&moved, &Square(x[at])) + 100 * Measured::size(&moved);
        x[at] += 10_000 * (moved == Position::new(-3)) as i32;
    }

    let mut x = device().upload(&[1, 2, 3]).unwrap();
    spans(&mut x, Position::new(-5)).launch(3).unwrap();
    assert_eq!(x.to_vec().unwrap(), [408, 10_308, 218]);
}

#[test]
fn a_device_trait_can_be_dyn_on_the_host() {
    let all: [&dyn Measured; 2] = [&Square(3), &Position::new(-2)];
    assert_eq!(all.map(Measured::double), [18, 4]);
}
