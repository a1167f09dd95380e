//! Takes the liberties that `fast_math` allows.
//!
//! ```text
//! s = add (mul x, y), z        s = mul_add x, y, z
//! q = div x, scale        →    q = mul x, (div 1, scale)
//! m = max x, y                 m = select (gt x, y), x, y
//! p = pow x, 2                 p = mul x, x
//! ```
//!
//! It runs before the maths functions are expanded, whose roundings must stay as they are.

use std::collections::HashMap;

use cranelift_entity::SecondaryMap;
use lanework_ir::BinaryOp::{Add, Div, Max, Min, Mul, Pow, Sub};
use lanework_ir::{CompareOp, Inst, Kernel, Op, Region, Scalar, UnaryOp, Value, eval};

use crate::analysis::shapes::{Shapes, across_group};
use crate::emit::Inspect;
use crate::passes::remove_dead_code::remove_dead_code;
use crate::rewrite::{Rewriter, Rule, rewrite};

/// The greatest whole exponent that becomes products.
const MAX_EXPONENT: f64 = 8.0;

/// Needs a kernel without breaks, locals or 16-bit floats. Products are fused only if the device `has_fma`.
pub(crate) fn relax_floats(kernel: &Kernel, has_fma: bool) -> Kernel {
    if !kernel.allows_fast_math() {
        return kernel.clone();
    }
    let mut relax = Relax {
        has_fma,
        shapes: across_group(kernel),
        uses: SecondaryMap::new(),
        reciprocals: HashMap::new(),
    };
    relax.survey(kernel, kernel.body(), 0);
    remove_dead_code(&rewrite(kernel, relax))
}

struct Relax {
    has_fma: bool,
    shapes: Shapes,
    uses: SecondaryMap<Value, Uses>,
    /// The reciprocals of old divisors that were worked out before the loops that divide by them.
    reciprocals: HashMap<Value, Value>,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    /// The number of loops around the value's definition.
    depth: u32,
    all: u32,
    as_divisor: u32,
    /// Whether a loop divides by it that it is defined outside of.
    divides_in_loop: bool,
}

impl Relax {
    fn survey(&mut self, kernel: &Kernel, region: Region, depth: u32) {
        for &param in &kernel[region].params {
            self.uses[param].depth = depth;
        }
        for &inst in &kernel[region].insts {
            let data = &kernel[inst];
            for &inner in &data.regions {
                self.survey(kernel, inner, depth + u32::from(data.op == Op::Loop));
            }
            for operand in kernel.operands(inst) {
                self.uses[operand].all += 1;
            }
            for &result in &data.results {
                self.uses[result].depth = depth;
            }
            if data.op == Op::Binary(Div) && kernel.ty(data.args[1]).scalar().is_float() {
                let uses = &mut self.uses[data.args[1]];
                uses.as_divisor += 1;
                uses.divides_in_loop |= uses.depth < depth;
            }
        }
    }
}

impl Rule for Relax {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let data = &r.old[inst];
        match r.relaxed(data.op, &data.args) {
            Some(value) => r.bind(data.results[0], value),
            None => r.copy(inst),
        }
        for &result in &data.results {
            if r.rule.uses[result].divides_in_loop {
                let reciprocal = r.reciprocal(r.get(result));
                r.rule.reciprocals.insert(result, reciprocal);
            }
        }
    }
}

impl Rewriter<'_, Relax> {
    /// A faster form of an operation on old values.
    fn relaxed(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        let (Op::Binary(op), &[x, y]) = (op, args) else {
            return None;
        };
        if !self.old.ty(x).scalar().is_float() {
            return None;
        }
        match op {
            Add => self.fused(x, y, None).or_else(|| self.fused(y, x, None)),
            Sub => self
                .fused(x, y, Some(2))
                .or_else(|| self.fused(y, x, Some(0))),
            Div if self.is_worth_inverting(x, y) => {
                let known = self.rule.reciprocals.get(&y).copied();
                let reciprocal = known.unwrap_or_else(|| self.reciprocal(self.get(y)));
                Some(self.b.binary(Mul, self.get(x), reciprocal))
            }
            Min | Max => {
                let (x, y) = (self.get(x), self.get(y));
                let (low, high) = if op == Min { (x, y) } else { (y, x) };
                let wins = self.b.compare(CompareOp::Lt, low, high);
                Some(self.b.select(wins, x, y))
            }
            Pow => self.power(self.get(x), self.number(y)?),
            _ => None,
        }
    }

    /// `product + addend` as one operation, with one of its three arguments `negated`.
    fn fused(&mut self, product: Value, addend: Value, negated: Option<usize>) -> Option<Value> {
        // The new value is asked, since a quotient may have become a product.
        let Some((Op::Binary(Mul), &[x, y])) = self.b.kernel().made_by(self.get(product)) else {
            return None;
        };
        if !self.rule.has_fma || self.rule.uses[product].all > 1 {
            return None;
        }
        let mut args = [x, y, self.get(addend)];
        if let Some(place) = negated {
            args[place] = self.b.unary(UnaryOp::Neg, args[place]);
        }
        Some(self.b.mul_add(args[0], args[1], args[2]))
    }

    /// Whether one reciprocal of `y` would serve several divisions.
    fn is_worth_inverting(&self, x: Value, y: Value) -> bool {
        if let Some(divisor) = self.number(y) {
            return match self.old.ty(y).scalar() {
                Scalar::F32 => (divisor as f32).recip().is_normal(),
                _ => divisor.recip().is_normal(),
            };
        }
        let Relax { uses, shapes, .. } = &self.rule;
        uses[y].as_divisor > 1
            || uses[y].divides_in_loop
            || shapes[y].is_uniform() && !shapes[x].is_uniform()
    }

    /// `x` to a power that is ±½ or small and whole.
    fn power(&mut self, x: Value, exponent: f64) -> Option<Value> {
        let size = exponent.abs();
        let power = if size == 0.5 {
            self.b.unary(UnaryOp::Sqrt, x)
        } else if size.fract() == 0.0 && (1.0..=MAX_EXPONENT).contains(&size) {
            let count = size as u32;
            (0..count.ilog2()).rev().fold(x, |power, bit| {
                let square = self.b.binary(Mul, power, power);
                if count >> bit & 1 == 0 {
                    square
                } else {
                    self.b.binary(Mul, square, x)
                }
            })
        } else {
            return None;
        };
        Some(if exponent < 0.0 {
            self.reciprocal(power)
        } else {
            power
        })
    }

    fn reciprocal(&mut self, x: Value) -> Value {
        let one = self.b.constant(1.0_f32);
        let one = self.b.cast(one, self.b.ty(x).scalar());
        self.b.binary(Div, one, x)
    }

    /// The value of an old constant.
    fn number(&self, old: Value) -> Option<f64> {
        let double = eval(Op::Cast, &[self.old.constant(old)?], Scalar::F64)?;
        Some(f64::from_bits(double.bits()))
    }
}
