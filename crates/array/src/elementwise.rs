//! Operations on each element, with NumPy's broadcasting.

mod functions;

use lanework_client::{Device, Element, Error, Result};
use lanework_ir::{BinaryOp, CompareOp, Const, Op, Scalar, UnaryOp};
use lanework_lang::Launch;

use self::functions::{Class, Formula, Pair};
use crate::axes::broadcast;
use crate::kind::{unfit, widened};
use crate::lazy::{Function, Node, Step, Stub};
use crate::{Array, Dynamic, FloatKind, Kind, Operand};

/// Declares methods of one array. Each gives what a method of the dynamic array makes of its name and an argument.
macro_rules! of_one {
    ($($(#[$doc:meta])* $name:ident -> $kind:ty = $how:ident($what:expr);)*) => {$(
        $(#[$doc])*
        pub fn $name(&self) -> Array<$kind> {
            self.dynamic().$how(stringify!($name), $what).retyped()
        }
    )*};
}

/// Does so for methods with an [`Operand`].
macro_rules! of_two {
    ($($(#[$doc:meta])* $name:ident -> $kind:ty = $how:ident($what:expr);)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, other: impl Operand<T>) -> Array<$kind> {
            let this = self.dynamic();
            this.$how(stringify!($name), $what, &other.beside(this)).retyped()
        }
    )*};
}

impl<T: Kind> Array<T> {
    of_one! {
        /// The absolute values.
        abs -> T = unary(UnaryOp::Abs);
    }

    of_two! {
        /// Where the elements are equal.
        eq -> bool = compare(CompareOp::Eq);
        /// Where they differ.
        ne -> bool = compare(CompareOp::Ne);
        /// Where this array's are less.
        lt -> bool = compare(CompareOp::Lt);
        /// Where they are less or equal.
        le -> bool = compare(CompareOp::Le);
        /// Where they are greater.
        gt -> bool = compare(CompareOp::Gt);
        /// Where they are greater or equal.
        ge -> bool = compare(CompareOp::Ge);
        /// The lesser of each pair, or NaN if either is.
        minimum -> T = extreme(Pair::Minimum);
        /// The greater of each pair, or NaN if either is.
        maximum -> T = extreme(Pair::Maximum);
    }

    /// Each integer to a power, which wraps. A negative power is that of `1 / x`, and so a fault for 0.
    pub fn pow(&self, exponent: impl Operand<T>) -> Self {
        let this = self.dynamic();
        Array::or_error(this.raised(&exponent.beside(this))).retyped()
    }

    /// Each element, but at least `low` and then at most `high`.
    pub fn clamp(&self, low: impl Operand<T>, high: impl Operand<T>) -> Self {
        self.maximum(low).minimum(high)
    }

    /// This array's elements where a condition holds, and the other's elsewhere.
    pub fn select(&self, condition: &Array<bool>, otherwise: impl Operand<T>) -> Self {
        let (this, otherwise) = (self.dynamic(), otherwise.beside(self.dynamic()));
        let selected = this.check_alike("select", &otherwise).and_then(|()| {
            let operands = [condition.dynamic(), this, &otherwise];
            step("select", Step::Op(Op::Select), this.element()?, &operands)
        });
        Array::or_error(selected).retyped()
    }

    /// Each element `as` another type. A `bool` is 0 or 1, and any number but 0 is `true`.
    pub fn cast<U: Element>(&self) -> Array<U> {
        self.cast_to(U::SCALAR).retyped()
    }

    /// [`Array::cast`], to a type that is known only at run time.
    pub fn cast_to(&self, element: Scalar) -> Array<Dynamic> {
        Array::or_error(self.dynamic().converted(element))
    }

    /// The bits of each number as another type of the same size.
    pub fn cast_bits(&self, element: Scalar) -> Array<Dynamic> {
        Array::or_error(self.element().and_then(|own| {
            if own.bytes() == element.bytes() && ![own, element].contains(&Scalar::Bool) {
                return self.dynamic().with_bits_as(element);
            }
            let reason = format!("the bits of `{own}` cannot be read as `{element}`");
            let remedy = "give it two number types of one size";
            Err(Error::operation("`cast_bits`", reason, remedy))
        }))
    }
}

impl<T: FloatKind> Array<T> {
    of_one! {
        /// The square roots.
        sqrt -> T = unary(UnaryOp::Sqrt);
        /// The cube roots.
        cbrt -> T = unary(UnaryOp::Cbrt);
        /// `eˣ`
        exp -> T = unary(UnaryOp::Exp);
        /// `2ˣ`
        exp2 -> T = unary(UnaryOp::Exp2);
        /// `eˣ − 1`
        exp_m1 -> T = unary(UnaryOp::ExpM1);
        /// The natural logarithms.
        ln -> T = unary(UnaryOp::Ln);
        /// `ln(1 + x)`
        ln_1p -> T = unary(UnaryOp::Ln1p);
        /// The logarithms to base 2.
        log2 -> T = unary(UnaryOp::Log2);
        /// The logarithms to base 10.
        log10 -> T = unary(UnaryOp::Log10);
        /// The sines.
        sin -> T = unary(UnaryOp::Sin);
        /// The cosines.
        cos -> T = unary(UnaryOp::Cos);
        /// The tangents.
        tan -> T = unary(UnaryOp::Tan);
        /// The inverse sines.
        asin -> T = unary(UnaryOp::Asin);
        /// The inverse cosines.
        acos -> T = unary(UnaryOp::Acos);
        /// The inverse tangents.
        atan -> T = unary(UnaryOp::Atan);
        /// The hyperbolic sines.
        sinh -> T = unary(UnaryOp::Sinh);
        /// The hyperbolic cosines.
        cosh -> T = unary(UnaryOp::Cosh);
        /// The hyperbolic tangents.
        tanh -> T = unary(UnaryOp::Tanh);
        /// The inverse hyperbolic sines.
        asinh -> T = unary(UnaryOp::Asinh);
        /// The inverse hyperbolic cosines.
        acosh -> T = unary(UnaryOp::Acosh);
        /// The inverse hyperbolic tangents.
        atanh -> T = unary(UnaryOp::Atanh);
        /// The error function.
        erf -> T = unary(UnaryOp::Erf);
        /// Rounded down.
        floor -> T = unary(UnaryOp::Floor);
        /// Rounded up.
        ceil -> T = unary(UnaryOp::Ceil);
        /// Rounded towards zero.
        trunc -> T = unary(UnaryOp::Trunc);
        /// Rounded to the nearest whole number, and from a half to the even one.
        round_ties_even -> T = unary(UnaryOp::RoundTiesEven);
        /// Rounded to the nearest whole number, and from a half away from zero.
        round -> T = formula(Formula::Round);
        /// `1 / (1 + e⁻ˣ)`
        sigmoid -> T = formula(Formula::Sigmoid);
        /// Zero in place of what is negative.
        relu -> T = formula(Formula::Relu);
        /// `x · Φ(x)`, with the normal distribution's own `Φ`.
        gelu -> T = formula(Formula::Gelu);
        /// Where an element is NaN.
        is_nan -> bool = class(Class::Nan);
        /// Where an element is neither infinite nor NaN.
        is_finite -> bool = class(Class::Finite);
    }

    of_two! {
        /// Each element to a power.
        powf -> T = binary(BinaryOp::Pow);
        /// The angle of each point whose `y` is this array's and whose `x` is the other's.
        atan2 -> T = binary(BinaryOp::Atan2);
        /// `sqrt(x² + y²)`
        hypot -> T = binary(BinaryOp::Hypot);
    }
}

impl Array<Dynamic> {
    pub(crate) fn unary(&self, name: &str, op: UnaryOp) -> Self {
        Self::or_error(self.element().and_then(|element| match op.takes(element) {
            true => step(name, Step::Op(Op::Unary(op)), element, &[self]),
            false if op == UnaryOp::Abs && element.is_unsigned() => Ok(self.clone()),
            false => Err(unfit(name, element)),
        }))
    }

    pub(crate) fn binary(&self, name: &str, op: BinaryOp, other: &Self) -> Self {
        Self::or_error(
            self.check_alike(name, other)
                .and_then(|()| match self.element()? {
                    element if op.takes(element) => {
                        step(name, Step::Op(Op::Binary(op)), element, &[self, other])
                    }
                    element => Err(unfit(name, element)),
                }),
        )
    }

    /// A step that calls device code: see [`Function`]. Its launch is made with a [`Stub`] for the result and for each operand.
    pub(crate) fn call(launch: Launch<'_>, operands: &[&Self]) -> Result<Self> {
        let function = Function::new(launch, operands[0].device()?)?;
        let types = Vec::from_iter(function.types());
        for (operand, &element) in operands.iter().zip(&types[1..]) {
            operand.check_element(function.name(), element)?;
        }
        let result = step(
            function.name(),
            Step::Call(function.clone()),
            types[0],
            operands,
        )?;
        if function.has_arrays() {
            result.eval()
        } else {
            Ok(result)
        }
    }

    /// The same bits as another type of the same size.
    pub(crate) fn with_bits_as(&self, element: Scalar) -> Result<Self> {
        match self.element()? == element {
            true => Ok(self.clone()),
            false => step("bitcast", Step::Op(Op::Bitcast), element, &[self]),
        }
    }

    /// The type in which this array's floats are computed.
    pub(crate) fn float_type(&self, operation: &str) -> Result<Scalar> {
        match self.element()? {
            element if element.is_float() => Ok(widened(element)),
            element => Err(unfit(operation, element)),
        }
    }

    fn compare(&self, name: &str, op: CompareOp, other: &Self) -> Self {
        let compared = || {
            step(
                name,
                Step::Op(Op::Compare(op)),
                Scalar::Bool,
                &[self, other],
            )
        };
        Self::or_error(self.check_alike(name, other).and_then(|()| compared()))
    }

    fn converted(&self, to: Scalar) -> Result<Self> {
        match (self.element()?, to) {
            (from, _) if from == to => Ok(self.clone()),
            (from, Scalar::Bool) => {
                let differs = self.compare("cast", CompareOp::Ne, &self.number(Const::zero(from)));
                // A GPU may compare a NaN in any way.
                Ok(if from.is_float() {
                    differs.binary("cast", BinaryOp::Or, self.is_nan().dynamic())
                } else {
                    differs
                })
            }
            (Scalar::Bool, _) if to.is_float() => self.converted(Scalar::U32)?.converted(to),
            _ => step("cast", Step::Op(Op::Cast), to, &[self]),
        }
    }

    fn formula(&self, name: &str, formula: Formula) -> Self {
        Self::or_error(self.float_type(name).and_then(|wide| {
            let result = &mut Stub;
            let launch =
                for_wide_float!(wide, F => functions::formula::<F>(result, &Stub, formula));
            Self::call(launch, &[&self.cast_to(wide)])?.converted(self.element()?)
        }))
    }

    fn class(&self, name: &str, class: Class) -> Self {
        Self::or_error(self.float_type(name).and_then(|wide| {
            let result = &mut Stub;
            let launch = for_wide_float!(wide, F => functions::class::<F>(result, &Stub, class));
            Self::call(launch, &[&self.cast_to(wide)])
        }))
    }

    fn raised(&self, exponent: &Self) -> Result<Self> {
        const NAME: &str = "pow";
        self.check_alike(NAME, exponent)?;
        let (element, result) = (self.element()?, &mut Stub);
        if !element.is_int() {
            return Err(unfit(NAME, element));
        }
        let wide = widened(element);
        let launch = for_wide_integer!(wide, I => functions::pow::<I>(result, &Stub, &Stub));
        Self::call(launch, &[&self.cast_to(wide), &exponent.cast_to(wide)])?.converted(element)
    }

    fn extreme(&self, name: &str, pair: Pair, other: &Self) -> Self {
        let Ok(wide) = self.float_type(name) else {
            let op = if pair == Pair::Minimum {
                BinaryOp::Min
            } else {
                BinaryOp::Max
            };
            return self.binary(name, op, other);
        };
        Self::or_error(self.check_alike(name, other).and_then(|()| {
            broadcast(name, self.shape()?, other.shape()?)?;
            let result = &mut Stub;
            let launch =
                for_wide_float!(wide, F => functions::extreme::<F>(result, &Stub, &Stub, pair));
            Self::call(launch, &[&self.cast_to(wide), &other.cast_to(wide)])?
                .converted(self.element()?)
        }))
    }
}

fn step(
    name: &str,
    step: Step,
    element: Scalar,
    operands: &[&Array<Dynamic>],
) -> Result<Array<Dynamic>> {
    let first = operands[0].node()?;
    let device: &Device = &first.device;
    let (mut shape, mut nodes) = (Vec::new(), Vec::new());
    for operand in operands {
        let node = operand.node()?;
        first.check_device(name, node)?;
        shape = broadcast(name, &shape, &node.shape)?;
        nodes.push(node.clone());
    }
    Ok(Array::new(Ok(Node::lazy(
        device, element, shape, step, nodes,
    )?)))
}
