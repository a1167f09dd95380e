//! Making vectors and taking them apart.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData, types};
use lanework_ir::{BinaryOp, Const, Op, Scalar, Type, Value};
use smallvec::smallvec;

use super::{Emitter, Parts, part_count, part_type};

/// Deep enough for `base + (iota * stride) as u64`.
const INDEX_DEPTH: u32 = 4;

impl Emitter<'_> {
    /// One part of a constant.
    pub(super) fn constant(&mut self, ty: Type, value: Const) -> clif::Value {
        let (part, bits) = (part_type(ty), value.bits());
        match value.scalar() {
            Scalar::Bool if ty.is_vector() => self.vector(part, |_| bits.wrapping_neg()),
            scalar if ty.is_vector() && scalar.is_signed() => {
                self.vector(part, |_| value.to_int() as u64)
            }
            _ if ty.is_vector() => self.vector(part, |_| bits),
            Scalar::F32 => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            Scalar::F64 => self.ins().f64const(Ieee64::with_bits(bits)),
            _ => self.ins().iconst(part, bits as i64),
        }
    }

    /// A constant part, given the bits of each lane.
    fn vector(&mut self, ty: clif::Type, lane: impl Fn(u64) -> u64) -> clif::Value {
        let bytes = |index: u32| {
            lane(index.into())
                .to_le_bytes()
                .into_iter()
                .take(ty.lane_type().bytes() as usize)
        };
        let data = (0..ty.lane_count()).flat_map(bytes).collect();
        let constant = self.cursor.func.dfg.constants.insert(data);
        self.ins().vconst(ty, constant)
    }

    pub(super) fn iota(&mut self, ty: Type) -> Parts {
        let part = part_type(ty);
        let firsts = (0..ty.lanes().into()).step_by(part.lane_count() as usize);
        firsts
            .map(|first: u64| self.vector(part, |lane| first + lane))
            .collect()
    }

    pub(super) fn splat(&mut self, x: Value, ty: Type) -> Parts {
        let part = match self.known(x) {
            Some(value) => self.constant(ty, value),
            None => {
                let lane = self.lane_from(ty.scalar(), self.one(x));
                self.ins().splat(part_type(ty), lane)
            }
        };
        smallvec![part; part_count(ty)]
    }

    /// One lane, as a scalar. A lane that was a scalar before does not pass through a vector register, so a
    /// chain of operations that go lane by lane stays scalar.
    pub(super) fn extract(&mut self, mut vector: Value, lane: u16) -> clif::Value {
        let ty = self.kernel.ty(vector);
        loop {
            match self.def(vector) {
                Some((Op::Const(value), _)) => return self.constant(ty.scalar().into(), value),
                Some((Op::Splat, &[x])) => return self.one(x),
                Some((Op::Insert(at), &[_, x])) if at == lane => return self.one(x),
                Some((Op::Insert(_), &[rest, _])) => vector = rest,
                _ => break,
            }
        }
        if let Some(x) = self.recompute(vector, lane, INDEX_DEPTH) {
            return x;
        }
        let (part, index) = place(ty, lane);
        let part = self.values[vector][part];
        if ty.scalar() == Scalar::Bool {
            // The lanes of a part share this one move out of its register.
            let bits = self.ins().vhigh_bits(types::I32, part);
            let bit = self.ins().band_imm_u(bits, 1 << index);
            return self.ins().icmp_imm_u(IntCC::NotEqual, bit, 0);
        }
        let x = self.ins().extractlane(part, index);
        self.resize(x, ty.scalar(), part_type(ty.scalar().into()))
    }

    /// Works out one lane of a vector of indices from the scalars that it was made of, in up to `depth` steps.
    /// Cranelift folds that into an address, where it would not see through the vector.
    fn recompute(&mut self, vector: Value, lane: u16, depth: u32) -> Option<clif::Value> {
        let scalar = Some(self.kernel.ty(vector).scalar()).filter(|scalar| scalar.is_int())?;
        let (ty, depth) = (part_type(scalar.into()), depth.checked_sub(1)?);
        Some(match self.def(vector)? {
            (Op::Iota, _) => self.ins().iconst(ty, i64::from(lane)),
            (Op::Const(_) | Op::Splat, _) => self.extract(vector, lane),
            (Op::Cast, &[x]) => {
                let number = self.recompute(x, lane, depth)?;
                self.resize(number, self.kernel.ty(x).scalar(), ty)
            }
            (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Mul)), &[x, y]) => {
                let (x, y) = (
                    self.recompute(x, lane, depth)?,
                    self.recompute(y, lane, depth)?,
                );
                if op == BinaryOp::Add {
                    self.ins().iadd(x, y)
                } else {
                    self.ins().imul(x, y)
                }
            }
            _ => return None,
        })
    }

    /// Replaces one lane with a scalar.
    pub(super) fn insert(&mut self, parts: &mut Parts, ty: Type, lane: u16, x: clif::Value) {
        let (part, index) = place(ty, lane);
        let x = self.lane_from(ty.scalar(), x);
        parts[part] = self.ins().insertlane(parts[part], x, index);
    }

    /// An operation that only moves lanes. Each part takes its words from one other part after another.
    pub(super) fn moved(&mut self, op: Op, vectors: &[Value]) -> Parts {
        let ty = self.kernel.ty(vectors[0]);
        let parts: Parts = (vectors.iter().flat_map(|&x| self.values[x].clone())).collect();
        let words = part_type(ty).lane_type().bytes() as usize / 4;
        let source = |word: usize| {
            let lane = op.source_lane(word / words, ty.lanes().into(), vectors.len());
            lane.expect("the operation moves lanes") * words + word % words
        };
        let moved = |part: usize| {
            let sources = [0, 1, 2, 3].map(|word| source(4 * part + word));
            let mut wanted = sources.map(|word| word / 4).to_vec();
            wanted.sort_unstable();
            wanted.dedup();
            let (mut so_far, mut places) = (parts[wanted[0]], sources.map(|word| word as u8 % 4));
            if let [_] = wanted[..] {
                return match places {
                    [0, 1, 2, 3] => so_far,
                    _ => self.shuffle(so_far, so_far, places, part_type(ty)),
                };
            }
            for &next in &wanted[1..] {
                let picks = [0, 1, 2, 3].map(|word| match sources[word] / 4 == next {
                    true => 4 + (sources[word] % 4) as u8,
                    false => places[word],
                });
                so_far = self.shuffle(so_far, parts[next], picks, part_type(ty));
                places = [0, 1, 2, 3];
            }
            so_far
        };
        (0..part_count(ty)).map(moved).collect()
    }

    /// A scalar, as a lane holds it.
    fn lane_from(&mut self, scalar: Scalar, x: clif::Value) -> clif::Value {
        match scalar {
            Scalar::Bool => self.ins().bmask(types::I32, x),
            _ if scalar.bits() < 32 => self.resize(x, scalar, types::I32),
            _ => x,
        }
    }

    pub(super) fn any(&mut self, mask: Value) -> clif::Value {
        let merged = self.merge(self.values[mask].clone(), |e, x, y| e.ins().bor(x, y));
        self.test_lanes(merged, IntCC::NotEqual, 0)
            .unwrap_or_else(|| self.ins().vany_true(merged))
    }

    pub(super) fn all(&mut self, mask: Value) -> clif::Value {
        let merged = self.merge(self.values[mask].clone(), |e, x, y| e.ins().band(x, y));
        self.test_lanes(merged, IntCC::Equal, 0b1111)
            .unwrap_or_else(|| self.ins().vall_true(merged))
    }

    /// Compares the four lanes of a part, as bits, on x86. There one instruction gives the bits, and unlike
    /// `vany_true` the comparison can be negated for free.
    fn test_lanes(&mut self, mask: clif::Value, test: IntCC, against: i64) -> Option<clif::Value> {
        (self.isa.name() == "x64").then(|| {
            let bits = self.ins().vhigh_bits(types::I32, mask);
            self.ins().icmp_imm_u(test, bits, against)
        })
    }

    pub(super) fn mask_bits(&mut self, mask: Value) -> clif::Value {
        let mut first = 0;
        let pieces = self.map([mask], |e, [part]| {
            let bits = e.ins().vhigh_bits(types::I32, part);
            let bits = e.ins().uextend(types::I64, bits);
            first += 4;
            e.ins().ishl_imm_u(bits, first - 4)
        });
        self.merge(pieces, |e, x, y| e.ins().bor(x, y))
    }

    /// Joins a power of two of parts into one, as a tree.
    fn merge(
        &mut self,
        mut parts: Parts,
        join: fn(&mut Self, clif::Value, clif::Value) -> clif::Value,
    ) -> clif::Value {
        while parts.len() > 1 {
            parts = parts
                .chunks(2)
                .map(|pair| join(self, pair[0], pair[1]))
                .collect();
        }
        parts[0]
    }

    /// The low halves of 64-bit lanes, in half as many parts.
    pub(super) fn low_halves(&mut self, parts: &[clif::Value]) -> Parts {
        parts
            .chunks(2)
            .map(|pair| self.shuffle(pair[0], pair[1], [0, 2, 4, 6], types::I32X4))
            .collect()
    }

    /// Picks four of the eight 32-bit words of two parts.
    pub(super) fn shuffle(
        &mut self,
        x: clif::Value,
        y: clif::Value,
        words: [u8; 4],
        ty: clif::Type,
    ) -> clif::Value {
        let bytes = words
            .into_iter()
            .flat_map(|word| 4 * word..4 * word + 4)
            .collect();
        let bytes = self.cursor.func.dfg.immediates.push(bytes);
        let [x, y] = [x, y].map(|part| self.retype(part, types::I8X16));
        let picked = self.ins().shuffle(x, y, bytes);
        self.retype(picked, ty)
    }

    /// The same bits as another type.
    pub(super) fn retype(&mut self, x: clif::Value, ty: clif::Type) -> clif::Value {
        if self.cursor.func.dfg.value_type(x) == ty {
            return x;
        }
        self.ins().bitcast(
            ty,
            MemFlagsData::new().with_endianness(Endianness::Little),
            x,
        )
    }
}

/// The part that holds a lane, and the lane's index there.
fn place(ty: Type, lane: u16) -> (usize, u8) {
    let lanes = part_type(ty).lane_count() as u16;
    ((lane / lanes).into(), (lane % lanes) as u8)
}
