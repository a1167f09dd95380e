//! Constants, arithmetic and casts.
//!
//! Signed overflow is undefined in Metal and HLSL. naga makes `i32` wrap in both; `i64` is computed as `u64` here.

use lanework_ir::{BinaryOp, CompareOp, Const, Scalar, UnaryOp};
use naga::{BinaryOperator, Expression, Literal, MathFunction, UnaryOperator};

use super::body::{Body, Expr};

/// The unsigned integer that is as wide as a type.
pub(super) fn unsigned(scalar: Scalar) -> Scalar {
    if scalar.bits() == 64 {
        Scalar::U64
    } else {
        Scalar::U32
    }
}

impl Body {
    pub(super) fn constant(&mut self, constant: Const) -> Expr {
        let (scalar, bits) = (constant.scalar(), constant.bits());
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        self.scalar(scalar);
        let literal = match scalar {
            Scalar::Bool => Literal::Bool(bits != 0),
            Scalar::I32 => Literal::I32(bits as i32),
            Scalar::U32 => Literal::U32(bits as u32),
            Scalar::I64 => Literal::I64(bits as i64),
            Scalar::U64 => Literal::U64(bits),
            Scalar::F32 if single.is_finite() => Literal::F32(single),
            Scalar::F64 if double.is_finite() => Literal::F64(double),
            // naga has no literal for a NaN or an infinity, and WGSL refuses a constant expression that gives one.
            _ => {
                let variable = self.scalar_variable("bits", unsigned(scalar));
                let bits = self.constant(Const::from_bits(unsigned(scalar), bits));
                self.store(variable, bits);
                let bits = self.load(variable);
                return self.bitcast(bits, unsigned(scalar), scalar);
            }
        };
        self.literal(literal)
    }

    /// The bits of an expression, if it is an integer literal.
    pub(super) fn known(&self, x: Expr) -> Option<u64> {
        match self.function.expressions[x] {
            Expression::Literal(Literal::I32(value)) => Some(value.cast_unsigned().into()),
            Expression::Literal(Literal::U32(value)) => Some(value.into()),
            Expression::Literal(Literal::I64(value)) => Some(value.cast_unsigned()),
            Expression::Literal(Literal::U64(value)) => Some(value),
            _ => None,
        }
    }

    /// `None` for an operation that the optimizer should have expanded.
    pub(super) fn unary(&mut self, op: UnaryOp, scalar: Scalar, x: Expr) -> Option<Expr> {
        let function = match op {
            UnaryOp::Not if scalar == Scalar::Bool => return Some(self.not(x)),
            UnaryOp::Not => return Some(self.prefix(UnaryOperator::BitwiseNot, x)),
            UnaryOp::Neg if scalar.is_int() => {
                let zero = self.constant(Const::zero(scalar));
                return self.binary(BinaryOp::Sub, scalar, zero, x);
            }
            UnaryOp::Abs if scalar == Scalar::I64 => {
                let negated = self.unary(UnaryOp::Neg, scalar, x)?;
                return self.binary(BinaryOp::Max, scalar, x, negated);
            }
            UnaryOp::Neg => return Some(self.prefix(UnaryOperator::Negate, x)),
            UnaryOp::CountOnes => return self.count(MathFunction::CountOneBits, scalar, x),
            UnaryOp::LeadingZeros => return self.count(MathFunction::CountLeadingZeros, scalar, x),
            UnaryOp::TrailingZeros => {
                return self.count(MathFunction::CountTrailingZeros, scalar, x);
            }
            UnaryOp::Abs => MathFunction::Abs,
            UnaryOp::Sqrt => MathFunction::Sqrt,
            UnaryOp::Floor => MathFunction::Floor,
            UnaryOp::Ceil => MathFunction::Ceil,
            UnaryOp::Trunc => MathFunction::Trunc,
            UnaryOp::RoundTiesEven => MathFunction::Round,
            UnaryOp::Exp if scalar == Scalar::F32 => MathFunction::Exp,
            UnaryOp::Ln if scalar == Scalar::F32 => MathFunction::Log,
            _ => return None,
        };
        Some(self.call(function, &[x]))
    }

    /// `None` for an operation that the optimizer should have expanded.
    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        scalar: Scalar,
        x: Expr,
        y: Expr,
    ) -> Option<Expr> {
        let (operator, y) = match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl
                if scalar == Scalar::I64 =>
            {
                let [x, y] = [x, y].map(|operand| self.bitcast(operand, scalar, Scalar::U64));
                let bits = self.binary(op, Scalar::U64, x, y)?;
                return Some(self.bitcast(bits, Scalar::U64, scalar));
            }
            BinaryOp::Add => (BinaryOperator::Add, y),
            BinaryOp::Sub => (BinaryOperator::Subtract, y),
            BinaryOp::Mul => (BinaryOperator::Multiply, y),
            BinaryOp::Div if scalar.is_float() => (BinaryOperator::Divide, y),
            BinaryOp::DivUnchecked => (BinaryOperator::Divide, self.divisor(scalar, y)),
            BinaryOp::RemUnchecked if scalar.is_unsigned() => {
                (BinaryOperator::Modulo, self.divisor(scalar, y))
            }
            BinaryOp::And if scalar == Scalar::Bool => (BinaryOperator::LogicalAnd, y),
            BinaryOp::Or if scalar == Scalar::Bool => (BinaryOperator::LogicalOr, y),
            BinaryOp::Xor if scalar == Scalar::Bool => (BinaryOperator::NotEqual, y),
            BinaryOp::And => (BinaryOperator::And, y),
            BinaryOp::Or => (BinaryOperator::InclusiveOr, y),
            BinaryOp::Xor => (BinaryOperator::ExclusiveOr, y),
            BinaryOp::Shl => (BinaryOperator::ShiftLeft, self.shift_count(scalar, y)),
            BinaryOp::Shr => (BinaryOperator::ShiftRight, self.shift_count(scalar, y)),
            BinaryOp::Min if scalar.is_int() => return Some(self.call(MathFunction::Min, &[x, y])),
            BinaryOp::Max if scalar.is_int() => return Some(self.call(MathFunction::Max, &[x, y])),
            _ => return None,
        };
        Some(self.infix(operator, x, y))
    }

    /// `None` for a comparison that the optimizer should have expanded.
    pub(super) fn compare(
        &mut self,
        op: CompareOp,
        scalar: Scalar,
        x: Expr,
        y: Expr,
    ) -> Option<Expr> {
        let operator = match op {
            CompareOp::Eq => BinaryOperator::Equal,
            // In SPIR-V, naga's `!=` is false for a NaN.
            CompareOp::Ne if scalar.is_float() => {
                let equal = self.infix(BinaryOperator::Equal, x, y);
                return Some(self.not(equal));
            }
            CompareOp::Ne => BinaryOperator::NotEqual,
            _ if scalar == Scalar::Bool => return None,
            CompareOp::Lt => BinaryOperator::Less,
            CompareOp::Le => BinaryOperator::LessEqual,
            CompareOp::Gt => BinaryOperator::Greater,
            CompareOp::Ge => BinaryOperator::GreaterEqual,
            _ => return None,
        };
        Some(self.infix(operator, x, y))
    }

    pub(super) fn cast(&mut self, x: Expr, from: Scalar, to: Scalar) -> Expr {
        if !(from.is_int() && to.is_int()) {
            return self.convert(x, from, to);
        }
        // The size changes first, since naga's SPIR-V extends by the target's sign and Rust by the source's.
        let resized = match (from.is_signed(), to.bits()) {
            (true, 64) => Scalar::I64,
            (true, _) => Scalar::I32,
            (false, _) => unsigned(to),
        };
        let x = self.convert(x, from, resized);
        self.bitcast(x, resized, to)
    }

    pub(super) fn bitcast(&mut self, x: Expr, from: Scalar, to: Scalar) -> Expr {
        if from == to {
            return x;
        }
        if let Some(bits) = self.known(x).filter(|_| to.is_int()) {
            return self.constant(Const::from_bits(to, bits));
        }
        let ty = self.scalar_ty(to);
        self.emit(Expression::Bitcast { expr: x, ty })
    }

    pub(super) fn infix(&mut self, op: BinaryOperator, left: Expr, right: Expr) -> Expr {
        self.emit(Expression::Binary { op, left, right })
    }

    pub(super) fn call(&mut self, fun: MathFunction, args: &[Expr]) -> Expr {
        let [arg1, arg2, arg3] = [1, 2, 3].map(|at| args.get(at).copied());
        self.emit(Expression::Math {
            fun,
            arg: args[0],
            arg1,
            arg2,
            arg3,
        })
    }

    fn prefix(&mut self, op: UnaryOperator, expr: Expr) -> Expr {
        self.emit(Expression::Unary { op, expr })
    }

    fn not(&mut self, x: Expr) -> Expr {
        self.prefix(UnaryOperator::LogicalNot, x)
    }

    fn convert(&mut self, x: Expr, from: Scalar, to: Scalar) -> Expr {
        if from == to {
            return x;
        }
        let target = self.scalar(to);
        self.emit(Expression::As { expr: x, target })
    }

    /// Counts bits as a `u32`, for which every language has the same functions.
    fn count(&mut self, function: MathFunction, scalar: Scalar, x: Expr) -> Option<Expr> {
        (scalar.bits() == 32).then(|| {
            let bits = self.bitcast(x, scalar, Scalar::U32);
            let count = self.call(function, &[bits]);
            self.bitcast(count, Scalar::U32, scalar)
        })
    }

    /// naga refuses a literal zero, although a division by it is never reached.
    fn divisor(&mut self, scalar: Scalar, y: Expr) -> Expr {
        if self.known(y) == Some(0) {
            self.constant(Const::from_bits(scalar, 1))
        } else {
            y
        }
    }

    fn shift_count(&mut self, scalar: Scalar, count: Expr) -> Expr {
        match self.known(count) {
            Some(count) => self.literal(Literal::U32(count as u32 % scalar.bits())),
            None => self.cast(count, scalar, Scalar::U32),
        }
    }
}
