//! What the operations that come in kinds may hold: the queries, and the kinds of arithmetic and of atomics.

/// Declares an enum whose variants have names in the text form.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[$name] = &[$(Self::$variant),*];

            /// The name in the text form.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}

pub(crate) use named;

named! {
    /// A fact about an item's place in the launch, as a `u64`.
    Query {
        /// The item's index in the range.
        Global = "global",
        /// The item's index in its group.
        Local = "local",
        /// The group's index.
        Group = "group",
        /// The number of items in a group.
        GroupSize = "group_size",
        /// The number of groups: the extent over the group size, rounded up.
        GroupCount = "group_count",
        /// The number of items in the range.
        Extent = "extent",
    }
}

named! {
    /// An operation on one value, whose result has the same type.
    UnaryOp {
        /// Negation, which wraps for integers and flips the sign bit of floats.
        Neg = "neg",
        /// Flips every bit of an integer or `bool`.
        Not = "not",
        /// The magnitude of a signed integer, which wraps, or of a float.
        Abs = "abs",
        /// The number of one bits of an integer.
        CountOnes = "count_ones",
        /// The number of zero bits above an integer's highest one.
        LeadingZeros = "leading_zeros",
        /// The number of zero bits below an integer's lowest one.
        TrailingZeros = "trailing_zeros",
        /// A float's square root, correctly rounded.
        Sqrt = "sqrt",
        /// Rounds a float down.
        Floor = "floor",
        /// Rounds a float up.
        Ceil = "ceil",
        /// Rounds a float towards zero.
        Trunc = "trunc",
        /// Rounds a float to the nearest whole number, and to the even one of two.
        RoundTiesEven = "round_ties_even",
        /// `e` to the power of a float.
        Exp = "exp",
        /// 2 to the power of a float.
        Exp2 = "exp2",
        /// `exp(x) - 1`, which keeps its precision near zero.
        ExpM1 = "exp_m1",
        /// A float's natural logarithm.
        Ln = "ln",
        /// A float's logarithm to base 2.
        Log2 = "log2",
        /// A float's logarithm to base 10.
        Log10 = "log10",
        /// `ln(1 + x)`, which keeps its precision near zero.
        Ln1p = "ln_1p",
        /// A float's cube root.
        Cbrt = "cbrt",
        /// The sine of an angle in radians.
        Sin = "sin",
        /// The cosine of an angle in radians.
        Cos = "cos",
        /// The tangent of an angle in radians.
        Tan = "tan",
        /// The inverse sine, from −π/2 to π/2.
        Asin = "asin",
        /// The inverse cosine, from 0 to π.
        Acos = "acos",
        /// The inverse tangent, from −π/2 to π/2.
        Atan = "atan",
        /// The hyperbolic sine.
        Sinh = "sinh",
        /// The hyperbolic cosine.
        Cosh = "cosh",
        /// The hyperbolic tangent.
        Tanh = "tanh",
        /// The inverse hyperbolic sine.
        Asinh = "asinh",
        /// The inverse hyperbolic cosine.
        Acosh = "acosh",
        /// The inverse hyperbolic tangent.
        Atanh = "atanh",
        /// The error function.
        Erf = "erf",
        /// `1 - erf(x)`, which keeps its precision for large `x`.
        Erfc = "erfc",
        /// The gamma function.
        Gamma = "gamma",
    }
}

named! {
    /// An operation on two values of one type, whose result has that type. Integers wrap.
    BinaryOp {
        /// The sum of numbers.
        Add = "add",
        /// The difference of numbers.
        Sub = "sub",
        /// The product of numbers.
        Mul = "mul",
        /// The quotient of numbers. For integers, a zero divisor and `MIN / -1` are faults.
        Div = "div",
        /// The remainder, with the dividend's sign. For integers it faults where [`BinaryOp::Div`] does.
        Rem = "rem",
        /// The quotient of integers, undefined if [`BinaryOp::Div`] would fault in any lane.
        #[doc(hidden)]
        DivUnchecked = "div_unchecked",
        /// The remainder of integers, undefined if [`BinaryOp::Rem`] would fault in any lane.
        #[doc(hidden)]
        RemUnchecked = "rem_unchecked",
        /// Bitwise and, of integers or `bool`s.
        And = "and",
        /// Bitwise or, of integers or `bool`s.
        Or = "or",
        /// Bitwise exclusive or, of integers or `bool`s.
        Xor = "xor",
        /// Shifts an integer left, by the count modulo its width.
        Shl = "shl",
        /// Shifts an integer right, by the count modulo its width; a signed one keeps its sign.
        Shr = "shr",
        /// The lesser number. Floats skip a NaN, and −0 is less than +0.
        Min = "min",
        /// The greater number. Floats skip a NaN, and +0 is greater than −0.
        Max = "max",
        /// The first float to the power of the second.
        Pow = "pow",
        /// The angle, from −π to π, of the point whose `y` is the first float and whose `x` is the second.
        Atan2 = "atan2",
        /// `sqrt(x² + y²)` of floats, without overflow or underflow on the way.
        Hypot = "hypot",
    }
}

named! {
    /// A comparison.
    CompareOp {
        /// `==`
        Eq = "eq",
        /// `!=`
        Ne = "ne",
        /// `<`
        Lt = "lt",
        /// `<=`
        Le = "le",
        /// `>`
        Gt = "gt",
        /// `>=`
        Ge = "ge",
    }
}

named! {
    /// An indivisible update of a 32- or 64-bit element, with relaxed ordering. Floats have all
    /// but the bitwise ones.
    AtomicOp {
        /// Changes nothing, and takes no operand.
        Load = "load",
        /// Stores the operand.
        Swap = "swap",
        /// Stores the second operand if the element has the bits of the first.
        CompareExchange = "compare_exchange",
        /// Adds the operand.
        Add = "add",
        /// Keeps the lesser.
        Min = "min",
        /// Keeps the greater.
        Max = "max",
        /// Bitwise and.
        And = "and",
        /// Bitwise or.
        Or = "or",
        /// Bitwise exclusive or.
        Xor = "xor",
    }
}

impl AtomicOp {
    /// The number of operands after the element's place.
    pub const fn operands(self) -> usize {
        match self {
            Self::Load => 0,
            Self::CompareExchange => 2,
            _ => 1,
        }
    }

    /// The operation that makes the new element from the old one and the operand, where there is one.
    pub const fn combiner(self) -> Option<BinaryOp> {
        match self {
            Self::Load | Self::Swap | Self::CompareExchange => None,
            Self::Add => Some(BinaryOp::Add),
            Self::Min => Some(BinaryOp::Min),
            Self::Max => Some(BinaryOp::Max),
            Self::And => Some(BinaryOp::And),
            Self::Or => Some(BinaryOp::Or),
            Self::Xor => Some(BinaryOp::Xor),
        }
    }
}
