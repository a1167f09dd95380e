//! Unary and binary operations. Cranelift names them alike for scalars and vectors.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, Signature, types};
use lanework_ir::{BinaryOp, Const, Op, Scalar, Type, UnaryOp, Value};

use super::{Emitter, Parts, Unsupported, is_native, part_type};

type Unary<'a> = fn(&mut Emitter<'a>, clif::Value) -> clif::Value;
type Binary<'a> = fn(&mut Emitter<'a>, clif::Value, clif::Value) -> clif::Value;

impl<'a> Emitter<'a> {
    pub(super) fn unary(&mut self, op: UnaryOp, x: Value) -> Result<Parts, Unsupported> {
        let ty = self.native_type(Op::Unary(op), x)?;
        let float = ty.scalar().is_float();
        let emit: Unary<'a> = match op {
            UnaryOp::Neg if float => |e, x| e.ins().fneg(x),
            UnaryOp::Neg => |e, x| e.ins().ineg(x),
            UnaryOp::Not if ty == Scalar::Bool.into() => Self::not,
            UnaryOp::Not => |e, x| e.ins().bnot(x),
            UnaryOp::Abs if float => |e, x| e.ins().fabs(x),
            UnaryOp::Abs => |e, x| e.ins().iabs(x),
            UnaryOp::CountOnes => |e, x| e.ins().popcnt(x),
            UnaryOp::LeadingZeros => |e, x| e.ins().clz(x),
            UnaryOp::TrailingZeros => |e, x| e.ins().ctz(x),
            UnaryOp::Sqrt => |e, x| e.ins().sqrt(x),
            UnaryOp::Floor => |e, x| e.ins().floor(x),
            UnaryOp::Ceil => |e, x| e.ins().ceil(x),
            UnaryOp::Trunc => |e, x| e.ins().trunc(x),
            UnaryOp::RoundTiesEven => |e, x| e.ins().nearest(x),
            _ => return Err(Unsupported),
        };
        Ok(self.map([x], |e, [x]| {
            let result = emit(e, x);
            e.wrap(result, ty)
        }))
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        x: Value,
        y: Value,
    ) -> Result<Parts, Unsupported> {
        use BinaryOp::*;
        let ty = self.native_type(Op::Binary(op), x)?;
        let (float, signed) = (ty.scalar().is_float(), ty.scalar().is_signed());
        let emit: Binary<'a> = match op {
            Add if float => |e, x, y| e.ins().fadd(x, y),
            Sub if float => |e, x, y| e.ins().fsub(x, y),
            Mul if float => |e, x, y| e.ins().fmul(x, y),
            Div if float => |e, x, y| e.ins().fdiv(x, y),
            Rem if float => Self::remainder,
            Min | Max if float => return Ok(self.extreme(op, x, y)),
            Add => |e, x, y| e.ins().iadd(x, y),
            Sub => |e, x, y| e.ins().isub(x, y),
            Mul => |e, x, y| e.ins().imul(x, y),
            // These trap on the operands for which the IR leaves them undefined, and are never moved.
            DivUnchecked if signed => |e, x, y| e.ins().sdiv(x, y),
            DivUnchecked => |e, x, y| e.ins().udiv(x, y),
            RemUnchecked if signed => |e, x, y| e.ins().srem(x, y),
            RemUnchecked => |e, x, y| e.ins().urem(x, y),
            And => |e, x, y| e.ins().band(x, y),
            Or => |e, x, y| e.ins().bor(x, y),
            Xor => |e, x, y| e.ins().bxor(x, y),
            Shl => return Ok(self.shift(x, y, |e, x, y| e.ins().ishl(x, y))),
            Shr if signed => return Ok(self.shift(x, y, |e, x, y| e.ins().sshr(x, y))),
            Shr => return Ok(self.shift(x, y, |e, x, y| e.ins().ushr(x, y))),
            Min if signed => |e, x, y| e.ins().smin(x, y),
            Min => |e, x, y| e.ins().umin(x, y),
            Max if signed => |e, x, y| e.ins().smax(x, y),
            Max => |e, x, y| e.ins().umax(x, y),
            _ => return Err(Unsupported),
        };
        Ok(self.map([x, y], |e, [x, y]| {
            let result = emit(e, x, y);
            if matches!(op, Add | Sub | Mul) {
                e.wrap(result, ty)
            } else {
                result
            }
        }))
    }

    /// Negates a scalar `bool`, in the form that Cranelift folds into the comparison that made it.
    pub(super) fn not(&mut self, x: clif::Value) -> clif::Value {
        self.ins().icmp_imm_u(IntCC::Equal, x, 0)
    }

    /// The type of an operation's argument, if the operation can be done on it.
    fn native_type(&self, op: Op, x: Value) -> Result<Type, Unsupported> {
        let ty = self.kernel.ty(x);
        let native = !ty.is_vector() || is_native(op, ty.scalar(), ty.scalar());
        native.then_some(ty).ok_or(Unsupported)
    }

    /// Extends the lanes of a narrow integer vector again from their low bits.
    pub(super) fn wrap(&mut self, part: clif::Value, ty: Type) -> clif::Value {
        let scalar = ty.scalar();
        if !ty.is_vector() || !scalar.is_int() || scalar.bits() >= 32 {
            part
        } else if scalar.is_signed() {
            let spare = self.ins().iconst(types::I32, i64::from(32 - scalar.bits()));
            let high = self.ins().ishl(part, spare);
            self.ins().sshr(high, spare)
        } else {
            let ones = self.constant(ty, Const::from_bits(scalar, u64::MAX));
            self.ins().band(part, ones)
        }
    }

    /// Cranelift shifts all lanes by one count. The optimizer cannot ask for just that, so counts that differ
    /// are dealt with here.
    fn shift(&mut self, x: Value, count: Value, emit: Binary<'a>) -> Parts {
        let ty = self.kernel.ty(x);
        if !ty.is_vector() {
            return self.map([x, count], |e, [x, count]| emit(e, x, count));
        }
        if matches!(self.def(count), Some((Op::Const(_) | Op::Splat, _))) {
            let count = self.extract(count, 0);
            let count = self
                .ins()
                .band_imm_u(count, i64::from(ty.scalar().bits() - 1));
            return self.map([x], |e, [x]| {
                let result = emit(e, x, count);
                e.wrap(result, ty)
            });
        }
        let mut parts = self.values[x].clone();
        for lane in 0..ty.lanes() {
            let (x, count) = (self.extract(x, lane), self.extract(count, lane));
            let result = emit(self, x, count);
            self.insert(&mut parts, ty, lane, result);
        }
        parts
    }

    /// `Min` or `Max` of floats. Cranelift's own give a NaN for a NaN.
    fn extreme(&mut self, op: BinaryOp, x: Value, y: Value) -> Parts {
        let (ty, is_min) = (self.kernel.ty(x), op == BinaryOp::Min);
        // `x` if it wins outright, else `y`: so `y` for a NaN on either side, and for two zeros.
        let winner = |e: &mut Self, [x, y]: [clif::Value; 2]| {
            let (low, high) = if is_min { (x, y) } else { (y, x) };
            let wins = e.ins().fcmp(FloatCC::LessThan, low, high);
            e.choose(wins, x, y)
        };
        for pair in [[x, y], [y, x]] {
            // Against a constant that is neither a NaN nor the zero that loses, that is all.
            if let Some(bound) = self.known(pair[1]).map(number)
                && !bound.is_nan()
                && (bound != 0.0 || bound.is_sign_negative() == is_min)
            {
                return self.map(pair, winner);
            }
        }
        self.map([x, y], |e, [x, y]| {
            let skip = e.ins().fcmp(FloatCC::Unordered, y, y);
            let y = e.choose(skip, x, y);
            if !ty.is_vector() {
                let skip = e.ins().fcmp(FloatCC::Unordered, x, x);
                let x = e.choose(skip, y, x);
                return if is_min {
                    e.ins().fmin(x, y)
                } else {
                    e.ins().fmax(x, y)
                };
            }
            // Equal numbers differ at most in the sign of a zero, which merging their bits settles.
            let first = winner(e, [x, y]);
            let tie = e.ins().fcmp(FloatCC::Equal, x, y);
            let tie = e.retype(tie, part_type(ty));
            if is_min {
                let sign = e.ins().band(tie, x);
                e.ins().bor(first, sign)
            } else {
                let clear = e.ins().band_not(tie, x);
                e.ins().band_not(first, clear)
            }
        })
    }

    /// `Rem` of scalar floats, for which no CPU has an instruction.
    fn remainder(&mut self, x: clif::Value, y: clif::Value) -> clif::Value {
        extern "C" fn single(x: f32, y: f32) -> f32 {
            x % y
        }
        extern "C" fn double(x: f64, y: f64) -> f64 {
            x % y
        }
        let ty = self.cursor.func.dfg.value_type(x);
        let function = if ty == types::F32 {
            single as *const ()
        } else {
            double as *const ()
        };
        let mut signature = Signature::new(self.isa.default_call_conv());
        signature.params = vec![AbiParam::new(ty); 2];
        signature.returns = vec![AbiParam::new(ty)];
        let signature = self.cursor.func.import_signature(signature);
        let function = self
            .ins()
            .iconst(types::I64, function.expose_provenance() as i64);
        let call = self.ins().call_indirect(signature, function, &[x, y]);
        self.cursor.func.dfg.first_result(call)
    }
}

/// The value of a constant float.
fn number(constant: Const) -> f64 {
    match constant.scalar() {
        Scalar::F32 => f32::from_bits(constant.bits() as u32).into(),
        _ => f64::from_bits(constant.bits()),
    }
}
