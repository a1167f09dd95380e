//! Translates a lowered kernel to Cranelift's IR, one instruction at a time.
//!
//! A scalar is one Cranelift value of its own width, and a `bool` is a byte that is 0 or 1. A vector is a list
//! of 128-bit *parts*. Their lanes have at least 32 bits: narrower integers are kept extended as their type
//! says, and a mask's lanes are all ones or all zeros. So `u8x8`, `f32x8` and `boolx8` are two parts each,
//! and `f64x8` is four.

mod arithmetic;
mod cast;
mod control;
mod lanes;
mod memory;
mod select;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self as clif, AbiParam, Function, InstBuilder, Signature, types};
use cranelift_codegen::isa::TargetIsa;
use cranelift_entity::SecondaryMap;
use lanework_host::Abi;
use lanework_ir::{BinaryOp, Const, InstData, Kernel, Op, Query, Scalar, Type, UnaryOp, Value};
use smallvec::{SmallVec, smallvec};

/// The function that runs a kernel, with the signature of an [`Entry`](lanework_host::Entry).
pub(crate) fn function(
    kernel: &Kernel,
    abi: &Abi,
    isa: &dyn TargetIsa,
) -> Result<Function, String> {
    let mut function = Function::new();
    function.signature = Signature::new(isa.default_call_conv());
    function.signature.params = vec![AbiParam::new(types::I64); 4];
    function.signature.returns = vec![AbiParam::new(types::I32)];

    let mut cursor = FuncCursor::new(&mut function);
    let entry = cursor.func.dfg.make_block();
    cursor.insert_block(entry);
    let [args, scratch, run, fault] =
        [types::I64; 4].map(|ty| cursor.func.dfg.append_block_param(entry, ty));
    let values = SecondaryMap::new();
    let mut emitter = Emitter {
        kernel,
        abi,
        isa,
        cursor,
        values,
        args,
        scratch,
        run,
        fault,
    };
    emitter.body()?;
    Ok(function)
}

/// Whether [`function`] takes an operation on vectors, given the types of its first argument and its result.
pub(crate) fn is_native(op: Op, from: Scalar, to: Scalar) -> bool {
    use BinaryOp::{Div, DivUnchecked, Rem, RemUnchecked};
    use UnaryOp::{CountOnes, LeadingZeros, TrailingZeros};
    match op {
        Op::Unary(op) => !matches!(op, CountOnes | LeadingZeros | TrailingZeros),
        Op::Binary(Div) => from.is_float(),
        Op::Binary(op) => !matches!(op, Rem | DivUnchecked | RemUnchecked),
        Op::MulAdd | Op::Compare(_) => true,
        Op::Cast => cast::is_native(from, to),
        _ => false,
    }
}

/// The Cranelift values that hold one value of the kernel, or several.
type Parts = SmallVec<[clif::Value; 4]>;

/// An operation that no lowered kernel holds.
struct Unsupported;

struct Emitter<'a> {
    kernel: &'a Kernel,
    abi: &'a Abi,
    isa: &'a dyn TargetIsa,
    cursor: FuncCursor<'a>,
    values: SecondaryMap<Value, Parts>,
    // The entry's arguments.
    args: clif::Value,
    scratch: clif::Value,
    run: clif::Value,
    fault: clif::Value,
}

impl<'a> Emitter<'a> {
    /// Translates an instruction that is no control flow.
    fn plain(&mut self, inst: &InstData) -> Result<(), Unsupported> {
        if let (Op::Write(memory), &[offset, value]) = (inst.op, &*inst.args) {
            self.write(memory, offset, value);
            return Ok(());
        }
        // Cranelift has no instruction for it.
        if let Op::Prefetch(_) = inst.op {
            return Ok(());
        }
        let &[result] = &*inst.results else {
            return Err(Unsupported);
        };
        let (abi, ty) = (self.abi, self.kernel.ty(result));
        let argument = |e: &mut Self, word| smallvec![e.word(e.args, word, ty)];
        self.values[result] = match (inst.op, &*inst.args) {
            (Op::Const(value), []) => smallvec![self.constant(ty, value); part_count(ty)],
            (Op::Param(param), []) => argument(self, abi.param(param)),
            (Op::Dim(buffer, axis), []) => argument(self, abi.dim(buffer, axis)),
            (Op::Stride(buffer, axis), []) => argument(self, abi.stride(buffer, axis)),
            (Op::Query(Query::Extent, axis), []) => argument(self, abi.extent(axis)),
            (Op::Query(Query::Group, axis), []) => smallvec![self.word(self.run, axis.into(), ty)],
            (Op::RunLength, []) => smallvec![self.word(self.run, Abi::RUN_LENGTH, ty)],
            (Op::Unary(op), &[x]) => self.unary(op, x)?,
            (Op::Binary(op), &[x, y]) => self.binary(op, x, y)?,
            (Op::MulAdd, &[x, y, z]) => self.map([x, y, z], |e, [x, y, z]| e.ins().fma(x, y, z)),
            (Op::Compare(op), &[x, y]) => self.compare(op, x, y)?,
            (Op::Select, &[condition, x, y]) => self.select(condition, x, y)?,
            (Op::Cast, &[x]) => self.cast(x, ty)?,
            (Op::Bitcast, &[x]) => self.bitcast(x, ty),
            (Op::Read(memory), &[offset]) => self.read(memory, offset, ty),
            (Op::Update(op, memory), &[offset, ref operands @ ..]) => {
                smallvec![self.update(op, memory, offset, operands)?]
            }
            (Op::Splat, &[x]) => self.splat(x, ty),
            (Op::Iota, []) => self.iota(ty),
            (Op::Extract(lane), &[vector]) => smallvec![self.extract(vector, lane)],
            (Op::Insert(lane), &[vector, x]) => {
                let mut parts = self.values[vector].clone();
                self.insert(&mut parts, ty, lane, self.one(x));
                parts
            }
            (Op::Permute(..) | Op::Unzip(_) | Op::Zip(_), vectors) => self.moved(inst.op, vectors),
            (Op::Join, vectors) => (vectors.iter().flat_map(|&x| self.values[x].clone())).collect(),
            (Op::Any, &[mask]) => smallvec![self.any(mask)],
            (Op::All, &[mask]) => smallvec![self.all(mask)],
            (Op::MaskBits, &[mask]) => smallvec![self.mask_bits(mask)],
            _ => return Err(Unsupported),
        };
        Ok(())
    }

    fn ins(&mut self) -> impl InstBuilder<'_> {
        self.cursor.ins()
    }

    /// The Cranelift value of a scalar.
    fn one(&self, scalar: Value) -> clif::Value {
        self.values[scalar][0]
    }

    /// Makes one part from each set of matching parts of some values.
    fn map<const N: usize>(
        &mut self,
        values: [Value; N],
        mut each: impl FnMut(&mut Self, [clif::Value; N]) -> clif::Value,
    ) -> Parts {
        (0..self.values[values[0]].len())
            .map(|part| each(self, values.map(|value| self.values[value][part])))
            .collect()
    }

    /// The operation that makes a value, and its arguments.
    fn def(&self, value: Value) -> Option<(Op, &'a [Value])> {
        let inst = &self.kernel[self.kernel.def(value)?];
        Some((inst.op, &inst.args))
    }

    /// The constant that is in every lane of a value.
    fn known(&self, value: Value) -> Option<Const> {
        match self.def(value)? {
            (Op::Const(constant), _) => Some(constant),
            (Op::Splat, &[x]) => self.known(x),
            _ => None,
        }
    }
}

/// The Cranelift type of each part of a value.
fn part_type(ty: Type) -> clif::Type {
    match (ty.is_vector(), ty.scalar()) {
        (false, Scalar::F32) => types::F32,
        (false, Scalar::F64) => types::F64,
        (false, scalar) => clif::Type::int_with_byte_size(scalar.bytes() as u16)
            .expect("a scalar has 1 to 8 bytes"),
        (true, Scalar::F32) => types::F32X4,
        (true, Scalar::F64) => types::F64X2,
        (true, Scalar::I64 | Scalar::U64) => types::I64X2,
        (true, _) => types::I32X4,
    }
}

fn part_count(ty: Type) -> usize {
    usize::from(ty.lanes()) / part_type(ty).lane_count() as usize
}

/// Whether a part holds two lanes of a type rather than four.
fn is_wide(scalar: Scalar) -> bool {
    scalar.bits() == 64
}
