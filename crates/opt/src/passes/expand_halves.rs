//! Makes `f16` and `bf16` into `u16` in memory and `f32` in arithmetic.
//!
//! ```text
//! x: f16 = load a, i           bits: u16 = load a, i;  x = unpack bits
//! y = mul x, x            →    y = round (mul x, x)
//! z = add y, x                 z = add y, x
//! store a, i, z                store a, i, (round and pack z)
//! ```
//!
//! Each value is made in two forms, and the one that nothing uses is dead code. So a value that is only moved is never
//! converted, and one between two operations is never packed.

mod convert;

use std::collections::HashMap;

use lanework_ir::BinaryOp::{And, Max, Min, Rem, Xor};
use lanework_ir::UnaryOp::{Abs, Ceil, Floor, Neg, RoundTiesEven, Trunc};
use lanework_ir::{Inst, Kernel, Op, Scalar, Type, Value, Values};

use self::convert::{Format, Half};
use crate::emit::{Emit, Inspect};
pub(crate) use crate::maths::Floats;
use crate::passes::remove_dead_code::remove_dead_code;
use crate::rewrite::{Rewriter, Rule};

/// Needs a kernel without breaks or locals. If the device `converts_f16`, a rounding to `f16` is left as casts.
pub(crate) fn expand_halves(kernel: &Kernel, floats: Floats, converts_f16: bool) -> Kernel {
    let mut values = (0..kernel.value_count() as u32).map(Value::from_u32);
    let memories = || kernel.memories().filter(|(_, data)| data.element.is_half());
    if !values.any(|value| kernel.ty(value).scalar().is_half()) && memories().next().is_none() {
        return kernel.clone();
    }
    let rule = Expand {
        floats,
        converts_f16,
        packed: HashMap::new(),
    };
    let mut r = Rewriter::new(kernel, rule);
    for (memory, _) in memories() {
        r.b.memory_mut(memory).element = Scalar::U16;
    }
    remove_dead_code(&r.run())
}

/// An old 16-bit float is bound to its [`Half::wide`].
struct Expand {
    floats: Floats,
    converts_f16: bool,
    /// The [`Half::packed`] of each old 16-bit float.
    packed: HashMap<Value, Value>,
}

impl Rule for Expand {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let (old, data) = (r.old, &r.old[inst]);
        let mut values = data.args.iter().chain(&data.results);
        match data.op {
            Op::If => r.expand_if(inst),
            Op::Loop => r.expand_loop(inst),
            _ if !values.any(|&value| r.format(value).is_some()) => r.copy(inst),
            op if op.memory().is_some() || matches!(op, Op::Param(_) | Op::Bitcast) => {
                r.move_bits(inst)
            }
            op => match data.results[..] {
                [result] if let Some(half) = r.without_arithmetic(op, &data.args, result) => {
                    r.bind_half(result, half)
                }
                [result] if op == Op::Cast && old.ty(result).scalar() == Scalar::F64 => {
                    let (x, floats) = (data.args[0], r.rule.floats);
                    let (format, half) = (r.format(x).expect("it is a half"), r.half(x));
                    let double = format.to_double(&mut r.b, half, floats);
                    r.bind(result, double);
                }
                _ => r.in_singles(inst),
            },
        }
    }
}

impl Rewriter<'_, Expand> {
    fn format(&self, old: Value) -> Option<Format> {
        Format::of(self.old.ty(old).scalar())
    }

    fn half(&self, old: Value) -> Half {
        Half {
            wide: self.get(old),
            packed: self.rule.packed[&old],
        }
    }

    fn bind_half(&mut self, old: Value, half: Half) {
        self.bind(old, half.wide);
        self.rule.packed.insert(old, half.packed);
    }

    /// Binds values of any type. `complete` makes a 16-bit float from what stands for it in `new`.
    fn bind_each(
        &mut self,
        old: &[Value],
        new: &[Value],
        complete: impl Fn(&mut Self, Format, Value) -> Half,
    ) {
        for (&old, &new) in old.iter().zip(new) {
            match self.format(old) {
                Some(format) => {
                    let half = complete(self, format, new);
                    self.bind_half(old, half);
                }
                None => self.bind(old, new),
            }
        }
    }

    /// The types of some old values, with `scalar` for a 16-bit float.
    fn types_with(&self, old: &[Value], scalar: Scalar) -> Vec<Type> {
        let ty = |&value: &Value| {
            self.format(value)
                .map_or(self.old.ty(value), |_| scalar.into())
        };
        old.iter().map(ty).collect()
    }

    /// Both forms of a result come out of an `if`.
    fn expand_if(&mut self, inst: Inst) {
        let (old, data) = (self.old, &self.old[inst]);
        let arm = |region| {
            move |r: &mut Self| {
                let mut yields = r.inline(region);
                let packed = old[region].yields.iter();
                yields.extend(packed.filter_map(|value| r.rule.packed.get(value).copied()));
                yields
            }
        };
        let [then, otherwise] = old.arms(inst).map(arm);
        let new = self.branch(self.get(data.args[0]), then, otherwise);
        self.bind_all(&data.results, &new);
        let halves = data.results.iter().copied();
        let halves = halves.filter(|&result| old.ty(result).scalar().is_half());
        let packed = new[data.results.len()..].iter().copied();
        self.rule.packed.extend(halves.zip(packed));
    }

    /// A loop carries only the wide form, so a sum is packed once, after it.
    fn expand_loop(&mut self, inst: Inst) {
        let (old, data) = (self.old, &self.old[inst]);
        let [head, body] = old.arms(inst);
        let pack = |r: &mut Self, format: Format, wide| format.pack(&mut r.b, wide);
        let enter = |r: &mut Self, carried: &[Value]| {
            r.bind_each(&old[head].params, carried, pack);
            (r.inline(head), ())
        };
        let results = self.looped(&self.get_all(&data.args), enter, |r, ()| r.inline(body));
        self.bind_each(&data.results, &results, pack);
    }

    /// An operation that takes and gives 16-bit floats as their bits.
    fn move_bits(&mut self, inst: Inst) {
        let data = &self.old[inst];
        let packed = |&arg: &Value| self.rule.packed.get(&arg).copied().unwrap_or(self.get(arg));
        let args: Values = data.args.iter().map(packed).collect();
        let types = self.types_with(&data.results, Scalar::U16);
        let results = self.b.inst(data.op, &args, &types, &[]);
        self.bind_each(&data.results, &results, |r, format, packed| {
            format.unpack(&mut r.b, packed)
        });
    }

    /// The 16-bit float that an operation gives, if that takes no arithmetic in `f32`.
    fn without_arithmetic(&mut self, op: Op, args: &[Value], result: Value) -> Option<Half> {
        let format = self.format(result)?;
        Some(match (op, args) {
            (Op::Const(constant), _) => {
                let packed = self.b.bits(Scalar::U16, constant.bits());
                format.unpack(&mut self.b, packed)
            }
            (Op::Select, &[condition, x, y]) => {
                let (condition, x, y) = (self.get(condition), self.half(x), self.half(y));
                Half {
                    wide: self.b.select(condition, x.wide, y.wide),
                    packed: self.b.select(condition, x.packed, y.packed),
                }
            }
            (Op::Unary(op @ (Neg | Abs)), &[x]) => {
                let x = self.half(x);
                let (op, mask) = match op {
                    Neg => (Xor, 0x8000_0000),
                    _ => (And, 0x7fff_ffff),
                };
                Half {
                    wide: self.b.by(op, x.wide, mask),
                    packed: self.b.by(op, x.packed, mask >> 16),
                }
            }
            (Op::Cast, &[x]) if self.format(x) == Some(format) => self.half(x),
            (Op::Cast, &[x]) => {
                let number = self.single(x);
                self.nearest(format, number)
            }
            _ => return None,
        })
    }

    fn nearest(&mut self, format: Format, x: Value) -> Half {
        let is_f16 = Format::of(Scalar::F16) == Some(format);
        if !(self.rule.converts_f16 && is_f16 && self.b.ty(x).scalar() == Scalar::F32) {
            return format.nearest(&mut self.b, x, self.rule.floats);
        }
        let half = self.b.cast(x, Scalar::F16);
        let single = self.b.cast(half, Scalar::F32);
        Half {
            wide: self.b.bitcast(single, Scalar::I32),
            packed: self.b.bitcast(half, Scalar::U16),
        }
    }

    /// An old 16-bit float as an `f32`, and any other value as it is.
    fn single(&mut self, old: Value) -> Value {
        match self.format(old) {
            Some(_) => self.b.bitcast(self.get(old), Scalar::F32),
            None => self.get(old),
        }
    }

    /// Does an operation in `f32`, and rounds what it gives.
    fn in_singles(&mut self, inst: Inst) {
        let data = &self.old[inst];
        let args: Values = data.args.iter().map(|&arg| self.single(arg)).collect();
        let types = self.types_with(&data.results, Scalar::F32);
        let results = self.b.inst(data.op, &args, &types, &[]);
        let is_exact = matches!(
            data.op,
            Op::Unary(Floor | Ceil | Trunc | RoundTiesEven) | Op::Binary(Min | Max | Rem)
        );
        self.bind_each(&data.results, &results, |r, format, single| {
            if !is_exact {
                return r.nearest(format, single);
            }
            let wide = r.b.bitcast(single, Scalar::I32);
            format.pack(&mut r.b, wide)
        });
    }
}
