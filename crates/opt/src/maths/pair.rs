//! Arithmetic of nearly twice a float's precision.

use std::ops::{Add, Div, Mul, Neg};

use lanework_ir::UnaryOp;

use super::Num;

/// The unrounded sum of a float and a far smaller one. An infinite `high` makes `low` a NaN.
#[derive(Clone, Copy)]
pub(super) struct Pair<'m> {
    pub high: Num<'m>,
    pub low: Num<'m>,
}

impl<'m> Pair<'m> {
    /// A constant from the tables, for the same function as `beside`.
    pub fn constant(beside: Num<'m>, parts: &[f64]) -> Self {
        let [high, low] = [0, 1].map(|part| beside.constant(parts[part]));
        Self { high, low }
    }

    /// The exact sum.
    pub fn sum(x: Num<'m>, y: Num<'m>) -> Self {
        let (x, y) = (x.fence(), y.fence());
        let high = (x + y).fence();
        let of_y = (high - x).fence();
        let of_x = (high - of_y).fence();
        let low = (x - of_x).fence() + (y - of_y).fence();
        Self { high, low }
    }

    /// The exact sum, where `large` is a multiple of the last place of `small`, as it is if it is no less in size.
    pub fn ordered_sum(large: Num<'m>, small: Num<'m>) -> Self {
        let (large, small) = (large.fence(), small.fence());
        let high = (large + small).fence();
        let low = (small - (high - large).fence()).fence();
        Self { high, low }
    }

    /// The exact product.
    pub fn product(x: Num<'m>, y: Num<'m>) -> Self {
        let high = (x * y).fence();
        if !x.is_relaxed() {
            let low = x.mul_add(y, -high);
            return Self { high, low };
        }
        // The products of half-length pieces are exact, fused or not.
        let [(x_head, x_tail), (y_head, y_tail)] = [x, y].map(|factor| {
            let dropped = factor.format().fraction_bits / 2 + 1;
            let head = (factor.bits() & (u64::MAX << dropped)).float();
            (head, factor.fence() - head)
        });
        let pieces = [
            (x_head, y_head),
            (x_head, y_tail),
            (x_tail, y_head),
            (x_tail, y_tail),
        ];
        let low = pieces
            .into_iter()
            .fold(-high, |sum, (x, y)| x.mul_add(y, sum).fence());
        Self { high, low }
    }

    /// `then` where the condition holds, else `otherwise`.
    pub fn choose(condition: Num<'m>, then: Self, otherwise: Self) -> Self {
        Self {
            high: condition.choose(then.high, otherwise.high),
            low: condition.choose(then.low, otherwise.low),
        }
    }

    /// Adds a number that is no larger than the last place of `high`.
    pub fn nudged(self, small: Num<'m>) -> Self {
        let low = self.low + small;
        Self { low, ..self }
    }

    /// Adds a number that is smaller in size.
    pub fn plus_smaller(self, smaller: Num<'m>) -> Self {
        Self::ordered_sum(self.high, self.low + smaller)
    }

    /// The square root, of zero or more.
    pub fn sqrt(self) -> Self {
        let high = self.high.unary(UnaryOp::Sqrt);
        let rest = (-high).fused(high, self.high) + self.low;
        let low = rest / (high + high).raised(high.format().least_normal);
        Self { high, low }
    }

    pub fn rounded(self) -> Num<'m> {
        self.high + self.low.fence()
    }
}

impl<'m> From<Num<'m>> for Pair<'m> {
    fn from(high: Num<'m>) -> Self {
        let low = high.constant(0.0);
        Self { high, low }
    }
}

impl Neg for Pair<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        let (high, low) = (-self.high, -self.low);
        Self { high, low }
    }
}

impl<'m> Add<Num<'m>> for Pair<'m> {
    type Output = Self;

    fn add(self, other: Num<'m>) -> Self {
        Self::sum(self.high, other).plus_smaller(self.low)
    }
}

impl Add for Pair<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::sum(self.high, other.high).plus_smaller(self.low + other.low)
    }
}

impl<'m> Mul<Num<'m>> for Pair<'m> {
    type Output = Self;

    fn mul(self, other: Num<'m>) -> Self {
        let Self { high, low } = Self::product(self.high, other);
        let low = self.low.mul_add(other, low);
        Self { high, low }
    }
}

impl Mul for Pair<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let Self { high, low } = self * other.high;
        let low = self.high.mul_add(other.low, low);
        Self { high, low }
    }
}

impl Div for Pair<'_> {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let inverse = 1.0 / other.high;
        let high = (self.high * inverse).fence();
        let rest = (-high).fused(other.high, self.high) + self.low;
        let low = (-high).mul_add(other.low, rest) * inverse;
        Self { high, low }
    }
}
