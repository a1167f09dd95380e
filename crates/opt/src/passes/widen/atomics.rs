//! Atomics, lane by lane. A group runs on one thread, so those on shared memory are plain updates.

use lanework_ir::{AtomicOp, Builder, Memory, Op, Scalar, Space, Type, Value, Values};

use super::Widener;
use super::memory::Address;
use crate::emit::Emit;
use crate::lanes::EmitLanes;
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
        let operands: Values = operands
            .iter()
            .map(|&operand| self.vector(operand))
            .collect();
        match address {
            Address::Strided { base, stride }
                if self.rule.lanes == 1 || (stride == 0 && op == AtomicOp::Load) =>
            {
                update_one(&mut self.b, op, memory, base, &operands)
            }
            Address::Strided { stride: 1, .. } if shared => {
                let before = self.read(memory, address);
                if let Some(after) = updated(&mut self.b, op, before, &operands) {
                    self.write_vector(memory, address, after);
                }
                before
            }
            _ => self.update_each_lane(op, memory, address, &operands),
        }
    }

    fn update_each_lane(
        &mut self,
        op: AtomicOp,
        memory: Memory,
        address: Address,
        operands: &[Value],
    ) -> Value {
        let ([base, offsets], mask) = (self.spread(address), self.active());
        let nothing = self
            .b
            .bits(Type::new(self.old[memory].element, self.rule.lanes), 0);
        let vectors = [nothing, offsets]
            .into_iter()
            .chain(operands.iter().copied());
        let spilled: Vec<_> = vectors
            .zip(1..)
            .map(|(vector, slot)| self.rule.spills.spill(&mut self.b, slot, vector))
            .collect();
        self.b.for_each_lane(mask, |b, lane| {
            let args: Values = spilled[1..]
                .iter()
                .map(|vector| vector.lane(b, lane))
                .collect();
            let offset = b.cast(args[0], Scalar::U64);
            let offset = b.add(base, offset);
            let before = update_one(b, op, memory, offset, &args[1..]);
            spilled[0].set_lane(b, lane, before);
        });
        spilled[0].vector(&mut self.b)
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
