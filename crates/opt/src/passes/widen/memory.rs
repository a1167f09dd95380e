//! Reads and writes: plain vectors where the offsets allow, and gathers and scatters as the last resort.

use lanework_ir::{BinaryOp, Inst, Memory, Op, Scalar, Space, Type, Value, Values};

use super::Widener;
use super::shuffles::{MAX_SHUFFLED, flipped};
use crate::analysis::shapes::{MAX_STRIDE, Shape};
use crate::emit::Emit;
use crate::lanes::EmitLanes;

/// The element of each lane.
#[derive(Clone, Copy)]
pub(super) enum Address {
    /// `base + lane × stride`
    Strided { base: Value, stride: i64 },
    /// `base + offsets[lane]`
    Scattered { base: Value, offsets: Value },
}

impl Widener<'_> {
    pub(super) fn access(&mut self, inst: Inst, memory: Memory) {
        let data = &self.old[inst];
        let offset = data.args[0];
        let is_plain =
            !matches!(data.op, Op::Update(..)) && self.old[memory].space != Space::Private;
        if let Some(writes) = self
            .rule
            .zips
            .get(&inst)
            .filter(|_| self.rule.mask.is_none() || self.masks_quickly(data.op))
        {
            return self.write_zipped(memory, &writes.clone());
        }
        if let Some(&place) = self
            .rule
            .unzips
            .get(&inst)
            .filter(|_| self.rule.mask.is_none() || self.masks_quickly(data.op))
        {
            let vector = self.read_unzipped(memory, offset, place);
            return self.bind(data.results[0], vector);
        }
        if let Some((index, bits)) = flipped(self.old, offset, self.rule.lanes).filter(|_| is_plain)
        {
            let base = self.b.cast(self.get(index), Scalar::U64);
            let results = self.access_flipped(inst, base, bits);
            return self.bind_all(&data.results, &results);
        }
        let strided = |r: &mut Self| match r.strided_address(memory, offset) {
            Address::Strided { stride: -1, .. } if is_plain => {
                let base = r.last(offset);
                r.access_flipped(inst, base, u32::from(r.rule.lanes) - 1)
            }
            address => {
                if let Address::Strided { stride: 1, .. } = address {
                    r.prefetch(memory, offset);
                }
                r.access_at(inst, memory, address)
            }
        };
        let scattered = |r: &mut Self| {
            let address = r.scattered_address(memory, offset);
            r.access_at(inst, memory, address)
        };
        let results = match (self.shape(offset), self.regular(offset)) {
            (Shape::Varying, _) => scattered(self),
            (_, Some(regular)) => self.branch(regular, strided, scattered),
            _ => strided(self),
        };
        self.bind_all(&data.results, &results);
    }

    fn strided_address(&mut self, memory: Memory, offset: Value) -> Address {
        let (base, stride) = (
            self.get(offset),
            self.shape(offset)
                .stride()
                .expect("the offset does not vary"),
        );
        if self.old[memory].space != Space::Private {
            return Address::Strided { base, stride };
        }
        let (slots, slot) = (self.rule.place.slots, self.slot());
        let row = self.b.by(BinaryOp::Mul, base, slots);
        Address::Strided {
            base: self.b.add(row, slot),
            stride: stride.wrapping_mul(slots as i64).wrapping_add(1),
        }
    }

    fn scattered_address(&mut self, memory: Memory, offset: Value) -> Address {
        let (mut base, mut offsets) = (self.b.constant(0u64), self.vector(offset));
        let scratch = &self.b.kernel()[memory];
        // Active lanes are in bounds, so the offsets in a small memory are small, and twice as many fit in a register.
        let is_small = match scratch.space {
            Space::Shared => i32::try_from(scratch.elements()).is_ok(),
            _ => self.rule.small_buffers,
        };
        if is_small {
            offsets = self.b.cast(offsets, Scalar::I32);
        }
        if self.old[memory].space == Space::Private {
            let (rows, lanes) = (
                self.b.by(BinaryOp::Mul, offsets, self.rule.place.slots),
                self.b.ramp(self.b.ty(offsets), 1),
            );
            (base, offsets) = (self.slot(), self.b.add(rows, lanes));
        }
        Address::Scattered { base, offsets }
    }

    fn access_at(&mut self, inst: Inst, memory: Memory, address: Address) -> Values {
        let data = &self.old[inst];
        let result = match data.op {
            Op::Read(_) => self.read(memory, address),
            Op::Update(op, _) => self.update(op, memory, address, &data.args[1..]),
            _ => {
                self.write(memory, address, data.args[1]);
                return Values::new();
            }
        };
        let wanted = self.shape(data.results[0]) == Shape::Varying;
        Values::from_slice(&[if wanted && !self.b.ty(result).is_vector() {
            self.b.splat(result, self.rule.lanes)
        } else {
            result
        }])
    }

    /// Gives a scalar if all lanes read one element.
    pub(super) fn read(&mut self, memory: Memory, address: Address) -> Value {
        let ty = Type::new(self.old[memory].element, self.rule.lanes);
        match address {
            Address::Strided { base, stride } if stride == 0 || !ty.is_vector() => {
                self.b.value(Op::Read(memory), &[base], ty.scalar())
            }
            Address::Strided { base, stride: 1 } => {
                self.b.value(Op::Read(memory), &self.with_mask(&[base]), ty)
            }
            Address::Strided { base, stride }
                if stride.unsigned_abs() <= MAX_SHUFFLED && self.rule.mask.is_none() =>
            {
                self.read_strided(memory, base, stride)
            }
            Address::Strided { base, stride }
                if let Some(vector) = self.read_strided_masked(memory, base, stride) =>
            {
                vector
            }
            _ => {
                let ([base, offsets], mask) = (self.spread(address), self.active());
                self.b.value(Op::Gather(memory), &[base, offsets, mask], ty)
            }
        }
    }

    fn write(&mut self, memory: Memory, address: Address, old: Value) {
        match address {
            // Items that write different values to one element race, so any active one may win.
            Address::Strided { base, stride } if stride == 0 || self.rule.lanes == 1 => {
                let value = match (self.shape(old), self.rule.mask) {
                    (Shape::Uniform, _) => self.get(old),
                    (_, Some(mask)) => {
                        let lane = self.b.first_lane(mask);
                        self.lane_of(old, lane)
                    }
                    (_, None) => {
                        let vector = self.vector(old);
                        self.b.extract(vector, 0)
                    }
                };
                self.b.statement(Op::Write(memory), &[base, value]);
            }
            _ => {
                let vector = self.vector(old);
                self.write_vector(memory, address, vector);
            }
        }
    }

    pub(super) fn write_vector(&mut self, memory: Memory, address: Address, vector: Value) {
        if let Address::Strided { base, stride: 1 } = address {
            return self
                .b
                .statement(Op::Write(memory), &self.with_mask(&[base, vector]));
        }
        let ([base, offsets], mask) = (self.spread(address), self.active());
        self.b
            .statement(Op::Scatter(memory), &[base, offsets, vector, mask]);
    }

    fn with_mask(&self, args: &[Value]) -> Values {
        args.iter().copied().chain(self.rule.mask).collect()
    }

    /// An address as a base and a vector of offsets.
    pub(super) fn spread(&mut self, address: Address) -> [Value; 2] {
        match address {
            Address::Scattered { base, offsets } => [base, offsets],
            Address::Strided { base, stride } => {
                let scalar = if stride.unsigned_abs() <= MAX_STRIDE {
                    Scalar::I32
                } else {
                    Scalar::U64
                };
                [
                    base,
                    self.b.ramp(Type::new(scalar, self.rule.lanes), stride),
                ]
            }
        }
    }
}
