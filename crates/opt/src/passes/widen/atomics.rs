//! Atomics, lane by lane. A group runs on one thread, so those on shared memory are plain updates.

use lanework_ir::{
    AtomicOp, Builder, Combiner, Fold, Memory, Op, Scalar, Space, Type, Value, Values,
};

use super::Widener;
use super::memory::Address;
use crate::emit::Emit;
use crate::exchange::or_neutral;
use crate::lanes::{EmitLanes, Spilled};
use crate::passes::expand_float_atomics::same_bits;

impl Widener<'_> {
    /// Updates an element for each active lane, with old operands, and gives what the elements held.
    pub(super) fn update(
        &mut self,
        op: AtomicOp,
        memory: Memory,
        address: Address,
        operands: &[Value],
    ) -> Value {
        let shared = self.old[memory].space == Space::Shared;
        let element = self.old[memory].element;
        let combiner =
            (Combiner::ALL.iter().copied()).find(|one| Some(one.binary()) == op.combiner());
        match (address, combiner) {
            (Address::Strided { base, stride }, _)
                if self.rule.lanes == 1 || (stride == 0 && op == AtomicOp::Load) =>
            {
                let operands = self.get_all(operands);
                update_one(&mut self.b, op, memory, base, &operands)
            }
            (Address::Strided { stride: 1, .. }, _) if shared => {
                let operands: Values = operands.iter().map(|&x| self.vector(x)).collect();
                let before = self.read(memory, address);
                if let Some(after) = updated(&mut self.b, op, before, &operands) {
                    self.write_vector(memory, address, after);
                }
                before
            }
            // One update does for all lanes, and each sees those before it.
            (Address::Strided { base, stride: 0 }, Some(combiner)) if element.is_int() => {
                let x = self.vector(operands[0]);
                let (lanes, x) = (
                    self.subgroup_lanes(),
                    or_neutral(&mut self.b, combiner, x, self.rule.mask),
                );
                let [total, earlier] = [Fold::Reduce, Fold::Exclusive].map(|fold| {
                    lanes.fold(&mut self.b, (fold, combiner), x, |b, x, route, n| {
                        b.permute(x, route, n)
                    })
                });
                let total = self.b.extract(total, 0);
                let before = update_one(&mut self.b, op, memory, base, &[total]);
                let before = self.b.splat(before, self.rule.lanes);
                self.b.binary(combiner.binary(), before, earlier)
            }
            _ => self.update_each_lane(op, memory, address, operands),
        }
    }

    fn update_each_lane(
        &mut self,
        op: AtomicOp,
        memory: Memory,
        address: Address,
        operands: &[Value],
    ) -> Value {
        let [base, offsets] = self.spread(address);
        let nothing = (self.b).bits(Type::new(self.old[memory].element, self.rule.lanes), 0);
        let results = self.rule.spills.spill(&mut self.b, 1, nothing);
        let offsets = self.rule.spills.spill(&mut self.b, 2, offsets);
        let spill = |(&old, slot)| match self.shape(old).is_uniform() {
            true => Err(self.get(old)),
            false => {
                let vector = self.vector(old);
                Ok(self.rule.spills.spill(&mut self.b, slot, vector))
            }
        };
        let operands: Vec<Result<Spilled, Value>> = operands.iter().zip(3..).map(spill).collect();
        let one = |b: &mut Builder, lane| {
            let of_lane = |operand: &Result<Spilled, _>| {
                operand.map_or_else(|all| all, |each| each.lane(b, lane))
            };
            let args: Values = operands.iter().map(of_lane).collect();
            let offset = offsets.lane(b, lane);
            let offset = b.cast(offset, Scalar::U64);
            let offset = b.add(base, offset);
            let before = update_one(b, op, memory, offset, &args);
            results.set_lane(b, lane, before);
        };
        match self.rule.mask {
            Some(mask) => self.b.for_each_lane(mask, one),
            None => {
                let lanes = self.b.constant(u64::from(self.rule.lanes));
                self.count(lanes, 1, |r, lane| one(&mut r.b, lane));
            }
        }
        results.vector(&mut self.b)
    }
}

fn update_one(
    b: &mut Builder,
    op: AtomicOp,
    memory: Memory,
    offset: Value,
    operands: &[Value],
) -> Value {
    let data = &b.kernel()[memory];
    let element = data.element;
    if data.space != Space::Shared {
        return b.value(
            Op::Update(op, memory),
            &[&[offset], operands].concat(),
            element,
        );
    }
    let before = b.value(Op::Read(memory), &[offset], element);
    if let Some(after) = updated(b, op, before, operands) {
        b.statement(Op::Write(memory), &[offset, after]);
    }
    before
}

/// What an update leaves in an element, unless it only reads.
fn updated(b: &mut Builder, op: AtomicOp, before: Value, operands: &[Value]) -> Option<Value> {
    match (op.combiner(), operands) {
        (Some(combiner), &[operand]) => Some(b.binary(combiner, before, operand)),
        (_, &[expected, new]) => {
            let matches = same_bits(b, before, expected);
            Some(b.select(matches, new, before))
        }
        _ => operands.first().copied(),
    }
}
