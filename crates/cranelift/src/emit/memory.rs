//! Reads, writes and atomic updates.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, types};
use lanework_ir::{AtomicOp, BinaryOp, Memory, Op, Scalar, Space, Type, Value};

use super::{Emitter, Parts, Unsupported, part_count, part_type};

/// The flags of an access to elements. It is aligned only to one element, and stays where it stands.
const ELEMENTS: MemFlagsData = MemFlagsData::new().with_notrap();

/// The flags of a load of the entry's arguments, which are there all along and never change.
const ARGUMENTS: MemFlagsData = MemFlagsData::trusted().with_readonly().with_can_move();

impl Emitter<'_> {
    /// A scalar in the low bytes of a word of `args` or `run`.
    pub(super) fn word(&mut self, words: clif::Value, index: usize, ty: Type) -> clif::Value {
        let address = self.ins().iadd_imm_u(words, 8 * index as i64);
        self.ins().load(part_type(ty), ARGUMENTS, address, 0)
    }

    pub(super) fn read(&mut self, memory: Memory, offset: Value, ty: Type) -> Parts {
        let ((address, first), part) = (self.address(memory, offset), part_type(ty));
        let scalar = ty.scalar();
        let offsets = (first..)
            .step_by(scalar.bytes() * part.lane_count() as usize)
            .take(part_count(ty));
        let read = |offset: i32| match scalar {
            Scalar::I8 | Scalar::U8 if ty.is_vector() => {
                let word = self.ins().load(types::I32, ELEMENTS, address, offset);
                let bytes = self.ins().scalar_to_vector(types::I32X4, word);
                let bytes = self.retype(bytes, types::I8X16);
                let [halves, _] = self.widen(bytes, scalar);
                self.widen(halves, scalar)[0]
            }
            Scalar::I16 if ty.is_vector() => self.ins().sload16x4(ELEMENTS, address, offset),
            Scalar::U16 if ty.is_vector() => self.ins().uload16x4(ELEMENTS, address, offset),
            _ => self.ins().load(part, ELEMENTS, address, offset),
        };
        offsets.map(read).collect()
    }

    pub(super) fn write(&mut self, memory: Memory, offset: Value, value: Value) {
        let (address, first) = self.address(memory, offset);
        for (part, offset) in self.pack(value).into_iter().zip((first..).step_by(16)) {
            self.ins().store(ELEMENTS, part, address, offset);
        }
    }

    /// A value as it lies in memory: whole parts, or one scalar.
    fn pack(&mut self, value: Value) -> Parts {
        let (ty, mut parts) = (self.kernel.ty(value), self.values[value].clone());
        let scalar = ty.scalar();
        if !ty.is_vector() || scalar.bits() >= 32 {
            return parts;
        }
        // Narrowing saturates, but every lane is in range.
        for _ in 0..(32 / scalar.bits()).ilog2() {
            let narrow = |pair: &[clif::Value]| {
                let (low, high) = (pair[0], pair[pair.len() - 1]);
                if scalar.is_signed() {
                    self.ins().snarrow(low, high)
                } else {
                    self.ins().unarrow(low, high)
                }
            };
            parts = parts.chunks(2).map(narrow).collect();
        }
        let words = match usize::from(ty.lanes()) * scalar.bytes() {
            4 => types::I32X4,
            8 => types::I64X2,
            _ => return parts,
        };
        let words = self.retype(parts[0], words);
        parts[0] = self.ins().extractlane(words, 0);
        parts
    }

    pub(super) fn update(
        &mut self,
        op: AtomicOp,
        memory: Memory,
        offset: Value,
        operands: &[Value],
    ) -> Result<clif::Value, Unsupported> {
        let (scalar, (address, rest)) = (self.kernel[memory].element, self.address(memory, offset));
        let address = self.ins().iadd_imm_s(address, i64::from(rest));
        let (ty, flags) = (part_type(scalar.into()), MemFlagsData::trusted());
        let bits: Parts = operands
            .iter()
            .map(|&operand| self.retype(self.one(operand), ty.as_int()))
            .collect();
        let old = match (op, &*bits) {
            (AtomicOp::Load, []) => self.ins().atomic_load(ty.as_int(), flags, address),
            (AtomicOp::CompareExchange, &[expected, new]) => {
                self.ins().atomic_cas(flags, address, expected, new)
            }
            (AtomicOp::Add, [_]) if scalar.is_float() => {
                self.add_float(address, self.one(operands[0]), ty)
            }
            (_, &[operand]) => {
                let op = match op {
                    AtomicOp::Swap => AtomicRmwOp::Xchg,
                    AtomicOp::Add => AtomicRmwOp::Add,
                    AtomicOp::Min if scalar.is_signed() => AtomicRmwOp::Smin,
                    AtomicOp::Min => AtomicRmwOp::Umin,
                    AtomicOp::Max if scalar.is_signed() => AtomicRmwOp::Smax,
                    AtomicOp::Max => AtomicRmwOp::Umax,
                    AtomicOp::And => AtomicRmwOp::And,
                    AtomicOp::Or => AtomicRmwOp::Or,
                    AtomicOp::Xor => AtomicRmwOp::Xor,
                    _ => return Err(Unsupported),
                };
                self.ins()
                    .atomic_rmw(ty.as_int(), flags, op, address, operand)
            }
            _ => return Err(Unsupported),
        };
        Ok(self.retype(old, ty))
    }

    /// Adds to a float at once, and gives the bits that it had. Bits are compared, so that a NaN ends the loop.
    fn add_float(
        &mut self,
        address: clif::Value,
        operand: clif::Value,
        ty: clif::Type,
    ) -> clif::Value {
        let (flags, attempt, after) = (MemFlagsData::trusted(), self.block(), self.block());
        let first = self.ins().atomic_load(ty.as_int(), flags, address);
        self.ins().jump(attempt, &[first.into()]);

        self.cursor.insert_block(attempt);
        let expected = self
            .cursor
            .func
            .dfg
            .append_block_param(attempt, ty.as_int());
        let old = self.retype(expected, ty);
        let sum = self.ins().fadd(old, operand);
        let sum = self.retype(sum, ty.as_int());
        let found = self.ins().atomic_cas(flags, address, expected, sum);
        let done = self.ins().icmp(IntCC::Equal, found, expected);
        self.ins().brif(done, after, &[], attempt, &[found.into()]);

        self.cursor.insert_block(after);
        found
    }

    /// The place of an element, as an address and a small number of bytes beyond it. Neighbouring accesses
    /// then share one register.
    fn address(&mut self, memory: Memory, mut offset: Value) -> (clif::Value, i32) {
        let data = &self.kernel[memory];
        let mut rest = 0;
        if let Some((Op::Binary(BinaryOp::Add), &[x, y])) = self.def(offset)
            && let Some(step) = self
                .known(y)
                .and_then(|step| i16::try_from(step.bits() as i64).ok())
        {
            (offset, rest) = (x, i32::from(step) * data.element.bytes() as i32);
        }
        let start = match data.space {
            Space::Buffer(..) => self.word(self.args, self.abi.pointer(memory), Scalar::U64.into()),
            _ => {
                let (scratch, offset) = (self.scratch, self.abi.scratch_offset(memory));
                self.ins().iadd_imm_u(scratch, offset as i64)
            }
        };
        let offset = self.one(offset);
        let bytes = self
            .ins()
            .ishl_imm_u(offset, i64::from(data.element.bytes().ilog2()));
        (self.ins().iadd(start, bytes), rest)
    }
}
