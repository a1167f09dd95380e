//! Device code that another crate uses.

#![forbid(unsafe_code)]

use lanework_lang::prelude::*;

/// A point on a line, with a private field.
#[derive(Clone, Copy, Data, Debug, PartialEq)]
pub struct Position(i32);

#[device]
impl Position {
    /// The point at a distance from the origin.
    pub fn new(distance: i32) -> Self {
        Self(distance)
    }

    fn distance(self) -> i32 {
        self.0.abs()
    }
}

#[device]
impl std::ops::Add<i32> for Position {
    type Output = Self;

    fn add(self, step: i32) -> Self {
        Self(self.0 + step)
    }
}

/// Traits.
pub mod measure {
    use super::*;

    /// What has a size.
    #[device]
    pub trait Size {
        /// The size.
        fn size(&self) -> i32;

        /// Twice the size.
        fn double(&self) -> i32 {
            2 * self.size()
        }
    }

    #[device]
    impl Size for Position {
        fn size(&self) -> i32 {
            self.distance()
        }
    }

    /// The greater of two sizes, doubled.
    #[device]
    pub fn span(first: &impl Size, second: &impl Size) -> i32 {
        first.double().max(second.double())
    }
}
