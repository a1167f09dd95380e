//! Operations on lanes, with the meaning that `lanework_ir::eval` gives them.
//!
//! No operation carries a fast-math or no-wrap flag, and no poison reaches a result.

use lanework_ir::{BinaryOp, CompareOp, Const, Op, Scalar, Type, UnaryOp};

use super::builder::{Builder, Value};

/// The dialect's `fcmp` predicates. All but the last two are false for a NaN.
#[derive(Clone, Copy)]
enum FloatTest {
    Eq = 1,
    Gt = 2,
    Ge = 3,
    Lt = 4,
    Le = 5,
    Ne = 13,
    Unordered = 14,
}

impl<'c> Builder<'c> {
    /// `None` for an operation that lowering removes.
    pub(super) fn unary(&self, op: UnaryOp, x: Value<'c>, ty: Type) -> Option<Value<'c>> {
        let float = ty.scalar().is_float();
        let call = |name| self.intrinsic(name, &[x], ty);
        // The flag would make the result poison for zero, or for the least integer.
        let call_total = |name| self.intrinsic(name, &[x, self.constant(false, 1)], ty);
        Some(match op {
            UnaryOp::Neg if float => self.plain("llvm.fneg", &[x], ty),
            UnaryOp::Neg => self.plain("llvm.sub", &[self.zero(ty), x], ty),
            UnaryOp::Not => self.plain("llvm.xor", &[x, self.bits(u64::MAX, ty)], ty),
            UnaryOp::Abs if float => call("llvm.fabs"),
            UnaryOp::Abs if ty.scalar().is_signed() => call_total("llvm.abs"),
            UnaryOp::CountOnes => call("llvm.ctpop"),
            UnaryOp::LeadingZeros => call_total("llvm.ctlz"),
            UnaryOp::TrailingZeros => call_total("llvm.cttz"),
            UnaryOp::Sqrt => call("llvm.sqrt"),
            UnaryOp::Floor => call("llvm.floor"),
            UnaryOp::Ceil => call("llvm.ceil"),
            UnaryOp::Trunc => call("llvm.trunc"),
            UnaryOp::RoundTiesEven => call("llvm.roundeven"),
            _ => return None,
        })
    }

    /// `None` for an operation that lowering removes. `known` has the arguments that are constants.
    pub(super) fn binary(
        &self,
        op: BinaryOp,
        [x, y]: [Value<'c>; 2],
        known: [Option<Const>; 2],
        ty: Type,
    ) -> Option<Value<'c>> {
        let plain = |name| self.plain(name, &[x, y], ty);
        if ty.scalar().is_float() {
            return Some(match op {
                BinaryOp::Add => plain("llvm.fadd"),
                BinaryOp::Sub => plain("llvm.fsub"),
                BinaryOp::Mul => plain("llvm.fmul"),
                BinaryOp::Div => plain("llvm.fdiv"),
                BinaryOp::Rem => plain("llvm.frem"),
                BinaryOp::Min | BinaryOp::Max => match known {
                    [Some(_), None] => self.float_extreme(op, [y, x], known[0], ty),
                    _ => self.float_extreme(op, [x, y], known[1], ty),
                },
                _ => return None,
            });
        }
        let by_sign = |signed, unsigned| match ty.scalar().is_signed() {
            true => signed,
            false => unsigned,
        };
        let shift = |name| {
            let mask = self.bits(u64::from(ty.scalar().bits() - 1), ty);
            self.plain(name, &[x, self.plain("llvm.and", &[y, mask], ty)], ty)
        };
        Some(match op {
            BinaryOp::Add => plain("llvm.add"),
            BinaryOp::Sub => plain("llvm.sub"),
            BinaryOp::Mul => plain("llvm.mul"),
            BinaryOp::DivUnchecked => plain(by_sign("llvm.sdiv", "llvm.udiv")),
            BinaryOp::RemUnchecked => plain(by_sign("llvm.srem", "llvm.urem")),
            BinaryOp::And => plain("llvm.and"),
            BinaryOp::Or => plain("llvm.or"),
            BinaryOp::Xor => plain("llvm.xor"),
            BinaryOp::Shl => shift("llvm.shl"),
            BinaryOp::Shr => shift(by_sign("llvm.ashr", "llvm.lshr")),
            BinaryOp::Min => self.intrinsic(by_sign("llvm.smin", "llvm.umin"), &[x, y], ty),
            BinaryOp::Max => self.intrinsic(by_sign("llvm.smax", "llvm.umax"), &[x, y], ty),
            _ => return None,
        })
    }

    /// Compares two values of type `ty`.
    pub(super) fn compare(
        &self,
        op: CompareOp,
        [x, y]: [Value<'c>; 2],
        ty: Type,
    ) -> Option<Value<'c>> {
        // The numbers are the dialect's signed and unsigned `icmp` predicates.
        let (float, signed, unsigned) = match op {
            CompareOp::Eq => (FloatTest::Eq, 0, 0),
            CompareOp::Ne => (FloatTest::Ne, 1, 1),
            CompareOp::Lt => (FloatTest::Lt, 2, 6),
            CompareOp::Le => (FloatTest::Le, 3, 7),
            CompareOp::Gt => (FloatTest::Gt, 4, 8),
            CompareOp::Ge => (FloatTest::Ge, 5, 9),
            _ => return None,
        };
        Some(match ty.scalar() {
            scalar if scalar.is_float() => self.test_floats(float, x, y, ty),
            scalar if scalar.is_signed() => self.test("llvm.icmp", signed, x, y, ty),
            _ => self.test("llvm.icmp", unsigned, x, y, ty),
        })
    }

    /// Rust's `as`.
    pub(super) fn cast(&self, x: Value<'c>, from: Type, to: Type) -> Value<'c> {
        let (source, target) = (from.scalar(), to.scalar());
        let name = match (source.is_float(), target.is_float()) {
            (true, false) => return self.float_to_int(x, from, to),
            (false, true) if source.is_signed() => "llvm.sitofp",
            (false, true) => "llvm.uitofp",
            _ if source.bits() == target.bits() => return x,
            (true, true) if source.bits() < target.bits() => "llvm.fpext",
            (true, true) => "llvm.fptrunc",
            _ if source.bits() > target.bits() => "llvm.trunc",
            _ if source.is_signed() => "llvm.sext",
            _ => "llvm.zext",
        };
        self.plain(name, &[x], to)
    }

    pub(super) fn splat(&self, x: Value<'c>, ty: Type) -> Value<'c> {
        let first = self.insert(self.zero(ty), x, 0, ty);
        let mask = ("mask", self.array_attribute(&vec![0; ty.lanes().into()]));
        self.value("llvm.shufflevector", &[first, first], &[mask], self.ty(ty))
    }

    /// An operation that only moves lanes. Each argument in turn adds the lanes that come from it.
    pub(super) fn shuffle(&self, op: Op, args: &[Value<'c>], ty: Type) -> Option<Value<'c>> {
        let lanes = usize::from(ty.lanes());
        let sources: Vec<_> = (0..lanes)
            .map(|lane| op.source_lane(lane, lanes, args.len()))
            .collect::<Option<_>>()?;
        let add = |so_far, (number, &vector): (usize, &Value<'c>)| {
            let pick = |(lane, &source): (usize, &usize)| match source / lanes == number {
                true => (lanes + source % lanes) as i32,
                false => lane as i32,
            };
            let picks: Vec<_> = sources.iter().enumerate().map(pick).collect();
            let mask = [("mask", self.array_attribute(&picks))];
            self.value("llvm.shufflevector", &[so_far, vector], &mask, self.ty(ty))
        };
        Some(args.iter().enumerate().fold(args[0], add))
    }

    /// Lays a power of two of vectors end to end.
    pub(super) fn join(&self, vectors: &[Value<'c>], ty: Type) -> Value<'c> {
        if let [only] = *vectors {
            return only;
        }
        let (low, high) = vectors.split_at(vectors.len() / 2);
        let halves =
            [low, high].map(|half| self.join(half, Type::new(ty.scalar(), ty.lanes() / 2)));
        let mask = [(
            "mask",
            self.array_attribute(&Vec::from_iter(0..ty.lanes().into())),
        )];
        self.value("llvm.shufflevector", &halves, &mask, self.ty(ty))
    }

    pub(super) fn iota(&self, ty: Type) -> Value<'c> {
        let lanes: Vec<u16> = (0..ty.lanes()).collect();
        self.literal(&format!("dense<{lanes:?}> : {}", self.ty(ty)), self.ty(ty))
    }

    pub(super) fn extract(&self, vector: Value<'c>, lane: u16, ty: Type) -> Value<'c> {
        let lane = self.constant(u32::from(lane), 1);
        self.plain("llvm.extractelement", &[vector, lane], ty)
    }

    pub(super) fn insert(&self, vector: Value<'c>, x: Value<'c>, lane: u16, ty: Type) -> Value<'c> {
        let lane = self.constant(u32::from(lane), 1);
        self.plain("llvm.insertelement", &[vector, x, lane], ty)
    }

    /// A mask of `lanes` lanes as the low bits of a `u64`.
    pub(super) fn mask_bits(&self, mask: Value<'c>, lanes: u16) -> Value<'c> {
        let bits = self.value("llvm.bitcast", &[mask], &[], self.int_type(lanes.into()));
        match lanes {
            64 => bits,
            _ => self.plain("llvm.zext", &[bits], Scalar::U64.into()),
        }
    }

    /// Appends an operation that has no attributes.
    pub(super) fn plain(&self, name: &str, operands: &[Value<'c>], result: Type) -> Value<'c> {
        self.value(name, operands, &[], self.ty(result))
    }

    /// `Min` or `Max` of floats, where `y` may be a known constant.
    ///
    /// LLVM's intrinsics for these differ over signalling NaNs and zeros by version and target, and are no
    /// shorter than this. A comparison and a choice become one instruction.
    fn float_extreme(
        &self,
        op: BinaryOp,
        [x, y]: [Value<'c>; 2],
        known: Option<Const>,
        ty: Type,
    ) -> Value<'c> {
        let (test, merge, winning_zero) = match op {
            BinaryOp::Min => (FloatTest::Lt, "llvm.or", -0.0_f64),
            _ => (FloatTest::Gt, "llvm.and", 0.0),
        };
        // This is `y` if the two are equal or one is NaN.
        let chosen = self.select(self.test_floats(test, x, y, ty), x, y, ty);
        let always_right = |y: f64| y.abs() > 0.0 || y.to_bits() == winning_zero.to_bits();
        if known.map(to_f64).is_some_and(always_right) {
            return chosen;
        }
        // Equal floats differ at most in the sign of a zero.
        let int = ty.with_scalar(match ty.scalar() {
            Scalar::F32 => Scalar::U32,
            _ => Scalar::U64,
        });
        let both = [x, y].map(|value| self.plain("llvm.bitcast", &[value], int));
        let merged = self.plain("llvm.bitcast", &[self.plain(merge, &both, int)], ty);
        let equal = self.test_floats(FloatTest::Eq, x, y, ty);
        let ordered = self.select(equal, merged, chosen, ty);
        let skipped = self.test_floats(FloatTest::Unordered, y, y, ty);
        self.select(skipped, x, ordered, ty)
    }

    /// Saturates by choices, since LLVM's saturating intrinsics take vectors apart on x86.
    fn float_to_int(&self, x: Value<'c>, from: Type, to: Type) -> Value<'c> {
        let (least, greatest) = to.scalar().range();
        // Each bound is zero or a power of two, so it is exact.
        let bound = |int: i128| match from.scalar() {
            Scalar::F32 => self.constant(int as f32, from.lanes()),
            _ => self.constant(int as f64, from.lanes()),
        };
        let signed = to.scalar().is_signed();
        let exact = self.plain(if signed { "llvm.fptosi" } else { "llvm.fptoui" }, &[x], to);
        let high = self.test_floats(FloatTest::Ge, x, bound(greatest + 1), from);
        let capped = self.select(high, self.bits(greatest as u64, to), exact, to);
        let above = self.test_floats(FloatTest::Gt, x, bound(least), from);
        let clamped = self.select(above, capped, self.bits(least as u64, to), to);
        if !signed {
            return clamped;
        }
        let nan = self.test_floats(FloatTest::Unordered, x, x, from);
        self.select(nan, self.zero(to), clamped, to)
    }

    fn select(&self, condition: Value<'c>, x: Value<'c>, y: Value<'c>, ty: Type) -> Value<'c> {
        self.plain("llvm.select", &[condition, x, y], ty)
    }

    fn test_floats(&self, test: FloatTest, x: Value<'c>, y: Value<'c>, ty: Type) -> Value<'c> {
        self.test("llvm.fcmp", test as i64, x, y, ty)
    }

    fn test(&self, name: &str, predicate: i64, x: Value<'c>, y: Value<'c>, ty: Type) -> Value<'c> {
        let predicate = ("predicate", self.int_attribute(64, predicate));
        let mask = self.ty(ty.with_scalar(Scalar::Bool));
        self.value(name, &[x, y], &[predicate], mask)
    }

    fn bits(&self, bits: u64, ty: Type) -> Value<'c> {
        self.constant(Const::from_bits(ty.scalar(), bits), ty.lanes())
    }
}

fn to_f64(float: Const) -> f64 {
    match float.scalar() {
        Scalar::F32 => f32::from_bits(float.bits() as u32).into(),
        _ => f64::from_bits(float.bits()),
    }
}
