//! Accesses whose lanes lie close together but not in order: plain vectors, and moves between lanes.
//!
//! ```text
//! x[3 * i]                          →    unzip 0, of the three vectors from x[3 * i] on
//! y[2 * i] = a;  y[2 * i + 1] = b   →    y[2 * i..] = zip 0, a, b;  y[2 * i + lanes..] = zip 1, a, b
//! x[n - i],  part[me ^ 1]           →    a vector, permuted
//! ```

use std::collections::BTreeMap;

use lanework_ir::{BinaryOp, Inst, Kernel, Memory, Op, Region, Route, Space, Type, Value, Values};

use super::Widener;
use crate::VectorOp;
use crate::analysis::shapes::{Shape, is_aligned};
use crate::emit::{Emit, Inspect};
use crate::lanes::EmitLanes;

/// The greatest stride for which reading what lies between the lanes is quicker than a gather.
pub(super) const MAX_SHUFFLED: u64 = 4;

/// The same for accesses that fill each other's gaps.
const MAX_ZIPPED: u64 = 8;

/// The most instructions between such accesses.
const MAX_DISTANCE: usize = 200;

/// An offset as one or two values and a constant, all added up. In a view the constant is part of the last index.
fn split(kernel: &Kernel, offset: Value) -> ((Value, Option<Value>), i64) {
    let (sum, outer) = without_constant(kernel, offset);
    match kernel.made_by(sum) {
        Some((Op::Binary(BinaryOp::Add), &[row, column])) => {
            let (column, inner) = without_constant(kernel, column);
            ((row, Some(column)), outer.wrapping_add(inner))
        }
        _ => ((sum, None), outer),
    }
}

/// A value and a constant that is added to it.
fn without_constant(kernel: &Kernel, offset: Value) -> (Value, i64) {
    match kernel.made_by(offset) {
        Some((Op::Binary(BinaryOp::Add), &[x, y])) if let Some(y) = kernel.constant(y) => {
            (x, y.bits() as i64)
        }
        _ => (offset, 0),
    }
}

/// The accesses in order, if their places follow each other.
fn dense(found: BTreeMap<i64, Inst>) -> Option<Vec<Inst>> {
    let span = found
        .last_key_value()?
        .0
        .checked_sub(*found.first_key_value()?.0)?;
    (span == found.len() as i64 - 1).then(|| found.into_values().collect())
}

/// An offset that is `index ^ bits`, where the index starts at a multiple of the lanes and the bits are fewer.
pub(super) fn flipped(kernel: &Kernel, offset: Value, lanes: u16) -> Option<(Value, u32)> {
    match kernel.made_by(cast_from(kernel, offset))? {
        (Op::Binary(BinaryOp::Xor), &[index, bits]) if is_aligned(kernel, index, lanes) => {
            let bits = kernel.constant(bits)?.bits();
            (bits < lanes.into()).then_some((index, bits as u32))
        }
        _ => None,
    }
}

/// The integer that one is widened from, or that one itself.
fn cast_from(kernel: &Kernel, value: Value) -> Value {
    match kernel.made_by(value) {
        Some((Op::Cast, &[x])) if kernel.ty(x).scalar().is_int() => x,
        _ => value,
    }
}

impl Widener<'_> {
    /// Reads or writes the vector at `base`, whose lanes belong to the items whose numbers differ in some bits.
    pub(super) fn access_flipped(&mut self, inst: Inst, base: Value, bits: u32) -> Values {
        let data = &self.old[inst];
        let flip = |r: &mut Self, vector| r.b.permute(vector, Route::Xor, bits);
        let mut args = Values::from_slice(&[base]);
        if let Some(&value) = data.args.get(1) {
            let vector = self.vector(value);
            args.push(flip(self, vector));
        }
        args.extend(self.rule.mask.map(|mask| flip(self, mask)));
        let types: Vec<Type> = data
            .results
            .iter()
            .map(|&result| self.wide(result))
            .collect();
        let results = self.b.inst(data.op, &args, &types, &[]);
        results.iter().map(|&vector| flip(self, vector)).collect()
    }

    /// Reads every lane, and nothing before the first element or after the last.
    pub(super) fn read_strided(&mut self, memory: Memory, mut base: Value, stride: i64) -> Value {
        let (lanes, count) = (u64::from(self.rule.lanes), stride.unsigned_abs());
        let (ty, span) = (
            Type::new(self.old[memory].element, self.rule.lanes),
            count * (lanes - 1),
        );
        if stride < 0 {
            base = self.b.by(BinaryOp::Sub, base, span);
        }
        let read = |part: u64| {
            let (start, latest) = (part * lanes, span + 1 - lanes);
            let offset = self.b.by(BinaryOp::Add, base, start.min(latest));
            let vector = self.b.value(Op::Read(memory), &[offset], ty);
            match start.saturating_sub(latest) {
                0 => vector,
                overlap => self.b.permute(vector, Route::Down, overlap as u32),
            }
        };
        let parts: Values = (0..count).map(read).collect();
        let vector = self.b.unzip(&parts, 0);
        match stride < 0 {
            true => self.b.permute(vector, Route::Xor, lanes as u32 - 1),
            false => vector,
        }
    }

    /// Reads the active lanes and nothing else, if the target's masked reads do that sooner than a gather.
    pub(super) fn read_strided_masked(
        &mut self,
        memory: Memory,
        base: Value,
        stride: i64,
    ) -> Option<Value> {
        let (mask, lanes) = (self.rule.mask?, self.rule.lanes);
        let (op, ty) = (Op::Read(memory), Type::new(self.old[memory].element, lanes));
        (self.masks_quickly(op) && (2..=MAX_SHUFFLED as i64).contains(&stride)).then_some(())?;
        let mut masks = vec![self.b.bits(self.b.ty(mask), 0); stride as usize];
        masks[0] = mask;
        let read = |part: u16| {
            let offset = self.b.by(BinaryOp::Add, base, u64::from(part * lanes));
            let wanted = self.b.value(Op::Zip(part), &masks, self.b.ty(mask));
            self.b.value(op, &[offset, wanted], ty)
        };
        let parts: Values = (0..stride as u16).map(read).collect();
        Some(self.b.unzip(&parts, 0))
    }

    /// Whether the target does a read or a write of neighbours under a mask in one step.
    pub(super) fn masks_quickly(&self, op: Op) -> bool {
        let memory = op.memory().expect("it is an access");
        let ty = Type::new(self.old[memory].element, self.rule.lanes);
        let is_native = (self.rule.target.native)(VectorOp {
            op,
            from: ty,
            to: ty,
            by_constant: false,
        });
        // Most CPUs mask smaller elements one by one.
        is_native && ty.scalar().bits() >= 32
    }

    /// The mask, if any, of one of the vectors that so many accesses fill together.
    fn zipped_mask(&mut self, accesses: usize, part: u16) -> Option<Value> {
        let mask = self.rule.mask?;
        Some(
            self.b
                .value(Op::Zip(part), &vec![mask; accesses], self.b.ty(mask)),
        )
    }

    /// Finds the strided reads, and writes, in an `items` that fill a stretch of memory together.
    pub(super) fn plan_zips(&mut self, body: Region) {
        let old = self.old;
        self.rule.zips.clear();
        self.rule.unzips.clear();
        let inner = old
            .walk(body)
            .flat_map(|inst| old[inst].regions.iter().copied());
        for region in std::iter::once(body)
            .chain(inner)
            .filter(|_| !self.rule.thrifty)
        {
            let insts = &old[region].insts;
            for start in 0..insts.len() {
                if !self.rule.unzips.contains_key(&insts[start])
                    && let Some(reads) = self.fellow_reads(&insts[start..])
                {
                    self.rule.unzips.extend(reads.into_iter().zip(0..));
                }
                if !self.rule.zips.contains_key(&insts[start])
                    && let Some(writes) = self.fellow_writes(&insts[start..])
                {
                    let is_member = |inst: &&Inst| writes.contains(inst);
                    let last = *insts[start..]
                        .iter()
                        .rfind(is_member)
                        .expect("the first is one");
                    for &write in &writes {
                        let done_here = if write == last {
                            writes.clone()
                        } else {
                            Vec::new()
                        };
                        self.rule.zips.insert(write, done_here);
                    }
                }
            }
        }
    }

    /// The memory and the stride of an access, if a few like it could fill a stretch of memory.
    fn small_stride(&self, inst: Inst) -> Option<(Memory, usize)> {
        let data = &self.old[inst];
        let (memory, Shape::Strided(stride @ 2..)) = (data.op.memory()?, self.shape(data.args[0]))
        else {
            return None;
        };
        (stride as u64 <= MAX_ZIPPED && self.old[memory].space != Space::Private)
            .then_some((memory, stride as usize))
    }

    /// The first instruction and the reads after it that fill its gaps, in the order of their offsets. Each may read
    /// the elements of all, since no check stands between them.
    fn fellow_reads(&self, insts: &[Inst]) -> Option<Vec<Inst>> {
        let (old, first) = (self.old, &self.old[insts[0]]);
        let (_, stride) = self
            .small_stride(insts[0])
            .filter(|_| matches!(first.op, Op::Read(_)))?;
        let (base, mut found) = (split(old, first.args[0]).0, BTreeMap::new());
        for &inst in insts.iter().take(MAX_DISTANCE) {
            match old[inst].op {
                Op::CheckIndex(_) | Op::Assert(_) | Op::If | Op::Loop => return None,
                op if op == first.op
                    && let (from, place) = split(old, old[inst].args[0])
                    && from == base =>
                {
                    found.entry(place).or_insert(inst);
                }
                _ => {}
            }
            if found.len() == stride {
                return dense(found);
            }
        }
        None
    }

    /// The first instruction and the writes after it that fill its gaps, in the order of their offsets. All can wait
    /// for the last, since nothing between may touch the same element of the same item.
    fn fellow_writes(&self, insts: &[Inst]) -> Option<Vec<Inst>> {
        let (old, first) = (self.old, &self.old[insts[0]]);
        let (memory, stride) = self
            .small_stride(insts[0])
            .filter(|_| matches!(first.op, Op::Write(_)))?;
        let (base, mut found) = (split(old, first.args[0]).0, BTreeMap::new());
        let touches = |inst: Inst| old[inst].op.memory() == Some(memory);
        for &inst in insts.iter().take(MAX_DISTANCE) {
            if !touches(inst) {
                (!old.within(inst).any(touches)).then_some(())?;
                continue;
            }
            let (from, place) = split(old, old[inst].args[0]);
            (from == base && !found.contains_key(&place)).then_some(())?;
            match old[inst].op {
                Op::Write(_) if !self.rule.zips.contains_key(&inst) => {
                    _ = found.insert(place, inst)
                }
                Op::Read(_) => {}
                _ => return None,
            }
            if found.len() == stride {
                return dense(found);
            }
        }
        None
    }

    /// Reads the stretch that a read fills with its neighbours, and takes its share.
    pub(super) fn read_unzipped(&mut self, memory: Memory, offset: Value, place: u16) -> Value {
        let stride = self.shape(offset).stride().expect("the read has a stride");
        let (lanes, ty) = (
            self.rule.lanes,
            Type::new(self.old[memory].element, self.rule.lanes),
        );
        let read = |part: i64| {
            let distance = part * i64::from(lanes) - i64::from(place);
            let offset = self.b.by(BinaryOp::Add, self.get(offset), distance as u64);
            let mut args = Values::from_slice(&[offset]);
            args.extend(self.zipped_mask(stride as usize, part as u16));
            self.b.value(Op::Read(memory), &args, ty)
        };
        let parts: Values = (0..stride).map(read).collect();
        self.b.unzip(&parts, place)
    }

    /// Does the writes that waited for this one.
    pub(super) fn write_zipped(&mut self, memory: Memory, writes: &[Inst]) {
        let vectors: Values = writes
            .iter()
            .map(|&write| self.vector(self.old[write].args[1]))
            .collect();
        for part in 0..writes.len() as u16 {
            let base = self.get(self.old[writes[0]].args[0]);
            let offset = self
                .b
                .by(BinaryOp::Add, base, u64::from(part * self.rule.lanes));
            let vector = self.b.value(Op::Zip(part), &vectors, self.b.ty(vectors[0]));
            let mut args = Values::from_slice(&[offset, vector]);
            args.extend(self.zipped_mask(writes.len(), part));
            self.b.statement(Op::Write(memory), &args);
        }
    }
}
