//! The number types, for generic code.

mod float;

use lanework_client::{Element, Outlined, bf16, f16};
use lanework_ir::{BinaryOp, Const, Op, Scalar, eval};

pub use self::float::Float;

/// An integer or a float. Other crates cannot name it, which seals [`Float`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not known to be a number of device code",
    note = "give a type parameter the bound `Float`"
)]
pub trait Number: Element {
    /// The value of a constant of this type.
    #[doc(hidden)]
    fn of_const(value: Const) -> Self;
}

/// An integer.
pub trait Integer: Number {
    /// The unsigned integer of its width.
    type Unsigned;
}

macro_rules! integers {
    ($($integer:ty => $unsigned:ty),*) => {$(
        impl Number for $integer {
            fn of_const(value: Const) -> Self {
                value.bits() as Self
            }
        }

        impl Integer for $integer {
            type Unsigned = $unsigned;
        }
    )*};
}

integers!(u8 => u8, u16 => u16, u32 => u32, u64 => u64, usize => usize);
integers!(i8 => u8, i16 => u16, i32 => u32, i64 => u64, isize => usize);

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Number for $float {
            fn of_const(value: Const) -> Self {
                Self::from_bits(value.bits() as _)
            }
        }
    )*};
}

floats!(f16, bf16, f32, f64);

/// What `as` makes a number of. `Form`, which rustc infers, keeps the implementations apart.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be cast to a number",
    note = "give a type parameter the bound `Float`"
)]
pub trait Castable<Form> {
    /// The number that it stands for.
    fn number(self) -> Const;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Castable<Scalar> for T {
    fn number(self) -> Const {
        match self.to_const() {
            flag if T::SCALAR == Scalar::Bool => flag.bits().into(),
            number => number,
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Outlined> Castable<()> for T {
    fn number(self) -> Const {
        T::OUTLINE.variants[T::variant(&self)].discriminant.into()
    }
}

/// `value as To`, where a type parameter keeps Rust from taking that.
pub fn cast<To: Number, Form>((value,): (impl Castable<Form>,)) -> To {
    To::of_const(
        eval(Op::Cast, &[value.number()], To::SCALAR).expect("any number casts to any other"),
    )
}

/// An operation that cannot fault, as a device does it.
pub(crate) fn apply<T: Number>(op: BinaryOp, x: T, y: T) -> T {
    let result = eval(Op::Binary(op), &[x.to_const(), y.to_const()], T::SCALAR);
    T::of_const(result.expect("the operation cannot fault"))
}
