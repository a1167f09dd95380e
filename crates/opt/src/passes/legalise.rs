//! Does lane by lane what the target cannot do on vectors.
//!
//! ```text
//! q = div_unchecked.u32x4 x, y    →    q = insert 0, …, div_unchecked (extract 0, x), (extract 0, y);  …
//! write out, i, v, mask           →    if all mask { write out, i, v }
//!                                      else { for lane in mask { write out, i + lane, v[lane] } }
//! ```

mod division;

use lanework_ir::{
    BinaryOp, Builder, CompareOp, Inst, Kernel, Memory, Op, Scalar, Space, Type, Value, Values,
};

use crate::emit::{Emit, Inspect};
use crate::lanes::{EmitLanes, Spills};
use crate::rewrite::{Rewriter, Rule, rewrite};
use crate::{Target, VectorOp};

pub(crate) fn legalise(kernel: &Kernel, target: &Target) -> Kernel {
    rewrite(
        kernel,
        Legalise {
            target: *target,
            spills: Spills::default(),
        },
    )
}

struct Legalise {
    target: Target,
    spills: Spills,
}

/// A masked access to vectors.
struct Access {
    memory: Memory,
    ty: Type,
    base: Value,
    /// Of a gather or a scatter.
    offsets: Option<Value>,
    /// Of a write or a scatter.
    value: Option<Value>,
    mask: Value,
}

impl Rule for Legalise {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let (old, data) = (r.old, &r.old[inst]);
        let args = r.get_all(&data.args);
        let result = data.results.first().map(|&result| old.ty(result));
        if let Op::Binary(op @ (BinaryOp::DivUnchecked | BinaryOp::RemUnchecked)) = data.op
            && let Some(new) = division::divide(&mut r.b, &r.rule.target, op, args[0], args[1])
        {
            return r.bind(data.results[0], new);
        }
        let by_constant = data
            .args
            .last()
            .is_some_and(|&arg| old.constant(arg).is_some());
        let native = r.rule.target.native;
        let lacks = |from: Type, to: Type| {
            to.is_vector()
                && !native(VectorOp {
                    op: data.op,
                    from,
                    to,
                    by_constant,
                })
        };
        let results = match (data.op, result) {
            (Op::Unary(_) | Op::Binary(_) | Op::MulAdd | Op::Compare(_) | Op::Cast, Some(ty))
                if lacks(r.b.ty(args[0]), ty) =>
            {
                Values::from_slice(&[r.b.assemble(ty, |b, lane| {
                    let args: Values = args.iter().map(|&arg| b.extract(arg, lane)).collect();
                    b.value(data.op, &args, ty.scalar())
                })])
            }
            _ => {
                match Access::of(&r.b, data.op, &args).filter(|access| lacks(access.ty, access.ty))
                {
                    Some(access) if let Some(fits) = access.fits_scratch(&mut r.b) => r.branch(
                        fits,
                        |r| access.blended(&mut r.b),
                        |r| access.some_lanes(&mut r.b, &mut r.rule.spills),
                    ),
                    Some(access) => {
                        let all = r.b.all(access.mask);
                        r.branch(
                            all,
                            |r| access.every_lane(&mut r.b),
                            |r| access.some_lanes(&mut r.b, &mut r.rule.spills),
                        )
                    }
                    None => return r.copy(inst),
                }
            }
        };
        r.bind_all(&data.results, &results);
    }
}

impl Access {
    fn of(b: &Builder, op: Op, args: &[Value]) -> Option<Self> {
        let (base, offsets, value, mask) = match (op, args) {
            (Op::Read(_), &[base, mask]) => (base, None, None, mask),
            (Op::Write(_), &[base, value, mask]) => (base, None, Some(value), mask),
            (Op::Gather(_), &[base, offsets, mask]) => (base, Some(offsets), None, mask),
            (Op::Scatter(_), &[base, offsets, value, mask]) => {
                (base, Some(offsets), Some(value), mask)
            }
            _ => return None,
        };
        let memory = op.memory()?;
        Some(Self {
            memory,
            ty: b.ty(mask).with_scalar(b.kernel()[memory].element),
            base,
            offsets,
            value,
            mask,
        })
    }

    /// The element at an offset from the base.
    fn element(&self, b: &mut Builder, offset: Value) -> Value {
        let offset = b.cast(offset, Scalar::U64);
        b.add(self.base, offset)
    }

    /// Whether all the lanes of a plain vector lie within an array, where no other thread can see them change.
    fn fits_scratch(&self, b: &mut Builder) -> Option<Value> {
        let array = &b.kernel()[self.memory];
        (array.space == Space::Shared && self.offsets.is_none()).then_some(())?;
        let latest = array.elements().checked_sub(self.ty.lanes().into())?;
        Some(b.versus(CompareOp::Le, self.base, latest))
    }

    fn blended(&self, b: &mut Builder) -> Values {
        let there = b.value(Op::Read(self.memory), &[self.base], self.ty);
        let Some(value) = self.value else {
            let zero = b.bits(self.ty, 0);
            return Values::from_slice(&[b.select(self.mask, there, zero)]);
        };
        let value = b.select(self.mask, value, there);
        b.inst(Op::Write(self.memory), &[self.base, value], &[], &[])
    }

    fn every_lane(&self, b: &mut Builder) -> Values {
        let element = |b: &mut Builder, offsets, lane| {
            let offset = b.extract(offsets, lane);
            self.element(b, offset)
        };
        match (self.offsets, self.value) {
            (None, None) => b.inst(Op::Read(self.memory), &[self.base], &[self.ty], &[]),
            (None, Some(value)) => b.inst(Op::Write(self.memory), &[self.base, value], &[], &[]),
            (Some(offsets), None) => Values::from_slice(&[b.assemble(self.ty, |b, lane| {
                let element = element(b, offsets, lane);
                b.value(Op::Read(self.memory), &[element], self.ty.scalar())
            })]),
            (Some(offsets), Some(value)) => {
                for lane in 0..self.ty.lanes() {
                    let args = [element(b, offsets, lane), b.extract(value, lane)];
                    b.statement(Op::Write(self.memory), &args);
                }
                Values::new()
            }
        }
    }

    fn some_lanes(&self, b: &mut Builder, spills: &mut Spills) -> Values {
        let offsets = self.offsets.map(|offsets| spills.spill(b, 0, offsets));
        let vector = self.value.unwrap_or_else(|| b.bits(self.ty, 0));
        let vector = spills.spill(b, 1, vector);
        b.for_each_lane(self.mask, |b, lane| {
            let offset = offsets.map_or(lane, |offsets| offsets.lane(b, lane));
            let element = self.element(b, offset);
            if self.value.is_some() {
                let x = vector.lane(b, lane);
                b.statement(Op::Write(self.memory), &[element, x]);
            } else {
                let x = b.value(Op::Read(self.memory), &[element], self.ty.scalar());
                vector.set_lane(b, lane, x);
            }
        });
        self.value
            .is_none()
            .then(|| vector.vector(b))
            .into_iter()
            .collect()
    }
}
