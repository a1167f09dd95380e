//! `eval` against Rust's own operators, on every pair of some awkward values.

use lanework_ir::{BinaryOp as B, CompareOp as C, Const, Op, Scalar, UnaryOp as U, eval};

fn is_nan(x: Const) -> bool {
    x.to_string().starts_with("nan")
}

#[track_caller]
fn check<T: Into<Const> + Copy, R: Into<Const>>(op: Op, args: &[T], expected: R) {
    let args: Vec<Const> = args.iter().map(|&arg| arg.into()).collect();
    let expected = expected.into();
    let got = eval(op, &args, expected.scalar());
    let both_nan = is_nan(expected) && got.is_some_and(is_nan);
    assert!(
        both_nan || got == Some(expected),
        "{op:?} of {args:?} is {got:?}, not {expected:?}"
    );
}

fn comparisons<T: Into<Const> + Copy + PartialOrd>(x: T, y: T) {
    let table = [
        (C::Eq, x == y),
        (C::Ne, x != y),
        (C::Lt, x < y),
        (C::Le, x <= y),
        (C::Gt, x > y),
        (C::Ge, x >= y),
    ];
    for (op, expected) in table {
        check(Op::Compare(op), &[x, y], expected);
    }
}

macro_rules! casts {
    ($x:expr) => { casts!($x => i8, i16, i32, i64, u8, u16, u32, u64, f32, f64) };
    ($x:expr => $($to:ty),*) => { $(check(Op::Cast, &[$x], $x as $to);)* };
}

macro_rules! integers {
    ($($name:ident: $t:ty;)*) => {$(
        #[test]
        fn $name() {
            // The last two round differently if they go to `f32` by way of `f64`.
            let wide = [0, 1, 2, 7, 8, 31, 32, 63, 64, 65, -1, -2, -7, 0x5a5a_a5a5_1234_8765, (1 << 60) + (1 << 36) + 1, i64::MIN + (1 << 39) + 1];
            let values = [&wide.map(|x: i64| x as $t)[..], &[<$t>::MIN, <$t>::MIN + 1, <$t>::MAX]].concat();
            for &x in &values {
                casts!(x);
                let scalar = Const::from(x).scalar();
                for (op, expected) in [
                    (U::Neg, x.wrapping_neg()),
                    (U::Not, !x),
                    (U::CountOnes, x.count_ones() as $t),
                    (U::LeadingZeros, x.leading_zeros() as $t),
                    (U::TrailingZeros, x.trailing_zeros() as $t),
                ] {
                    check(Op::Unary(op), &[x], expected);
                }
                if scalar.is_signed() {
                    check(Op::Unary(U::Abs), &[x], x.abs_diff(0) as $t);
                }
                for &y in &values {
                    comparisons(x, y);
                    for (op, expected) in [
                        (B::Add, Some(x.wrapping_add(y))),
                        (B::Sub, Some(x.wrapping_sub(y))),
                        (B::Mul, Some(x.wrapping_mul(y))),
                        (B::Div, x.checked_div(y)),
                        (B::Rem, x.checked_rem(y)),
                        (B::DivUnchecked, x.checked_div(y)),
                        (B::RemUnchecked, x.checked_rem(y)),
                        (B::And, Some(x & y)),
                        (B::Or, Some(x | y)),
                        (B::Xor, Some(x ^ y)),
                        (B::Shl, Some(x.wrapping_shl(y as u32))),
                        (B::Shr, Some(x.wrapping_shr(y as u32))),
                        (B::Min, Some(x.min(y))),
                        (B::Max, Some(x.max(y))),
                    ] {
                        let got = eval(Op::Binary(op), &[x.into(), y.into()], scalar);
                        assert_eq!(got, expected.map(Const::from), "{op:?} of {x} and {y}");
                    }
                }
            }
        }
    )*};
}

integers! {
    i8_is_rust: i8;
    i16_is_rust: i16;
    i32_is_rust: i32;
    i64_is_rust: i64;
    u8_is_rust: u8;
    u16_is_rust: u16;
    u32_is_rust: u32;
    u64_is_rust: u64;
}

macro_rules! floats {
    ($($name:ident: $t:ident;)*) => {$(
        #[test]
        fn $name() {
            let positive = [
                0.0, 0.1, 0.5, 1.0, 1.5, 2.5, 127.9, 256.0, 7e4, 3e9, 1e19, 1e20, 1.0 + $t::EPSILON,
                $t::from_bits(1), $t::MIN_POSITIVE, $t::MAX, $t::INFINITY, $t::NAN,
            ];
            let values = [positive, positive.map(|x| -x)].concat();
            for &x in &values {
                casts!(x);
                check(Op::Bitcast, &[x], x.to_bits());
                check(Op::Bitcast, &[x.to_bits()], x);
                for (op, expected) in [
                    (U::Neg, -x),
                    (U::Abs, x.abs()),
                    (U::Sqrt, x.sqrt()),
                    (U::Floor, x.floor()),
                    (U::Ceil, x.ceil()),
                    (U::Trunc, x.trunc()),
                    (U::RoundTiesEven, x.round_ties_even()),
                ] {
                    check(Op::Unary(op), &[x], expected);
                }
                for &y in &values {
                    comparisons(x, y);
                    for (op, expected) in [(B::Add, x + y), (B::Sub, x - y), (B::Mul, x * y), (B::Div, x / y), (B::Rem, x % y)] {
                        check(Op::Binary(op), &[x, y], expected);
                    }
                    // Equal numbers differ at most in the sign of zero.
                    let (min, max) = match x == y {
                        true => ($t::from_bits(x.to_bits() | y.to_bits()), $t::from_bits(x.to_bits() & y.to_bits())),
                        false => (x.min(y), x.max(y)),
                    };
                    check(Op::Binary(B::Min), &[x, y], min);
                    check(Op::Binary(B::Max), &[x, y], max);
                    check(Op::MulAdd, &[x, y, -(x * y)], x.mul_add(y, -(x * y)));
                }
            }
            let signalling = $t::from_bits($t::INFINITY.to_bits() | 1);
            check(Op::Binary(B::Min), &[signalling, 1.0], 1.0 as $t);
            check(Op::Binary(B::Max), &[1.0, signalling], 1.0 as $t);
        }
    )*};
}

floats! {
    f32_is_rust: f32;
    f64_is_rust: f64;
}

#[test]
fn bool_is_rust() {
    for x in [false, true] {
        casts!(x => i8, i16, i32, i64, u8, u16, u32, u64);
        check(Op::Unary(U::Not), &[x], !x);
        check(
            Op::Select,
            &[Const::from(x), 1_u8.into(), 2_u8.into()],
            if x { 1_u8 } else { 2 },
        );
        for y in [false, true] {
            comparisons(x, y);
            for (op, expected) in [(B::And, x & y), (B::Or, x | y), (B::Xor, x ^ y)] {
                check(Op::Binary(op), &[x, y], expected);
            }
        }
    }
}

#[test]
fn what_has_no_value_here_is_none() {
    let (float, int, truth) = (Const::from(1.0_f32), Const::from(1_u32), Const::from(true));
    let cases: &[(Op, &[Const], Scalar)] = &[
        (Op::Unary(U::Exp), &[float], Scalar::F32),
        (Op::Unary(U::Ln), &[float], Scalar::F32),
        (Op::Unary(U::Erf), &[float], Scalar::F32),
        (Op::Unary(U::Sqrt), &[int], Scalar::U32),
        (Op::Binary(B::Add), &[int], Scalar::U32),
        (Op::Binary(B::Add), &[int, float], Scalar::U32),
        (Op::Binary(B::Add), &[truth, truth], Scalar::Bool),
        (Op::Cast, &[int], Scalar::Bool),
        (Op::Cast, &[truth], Scalar::F32),
        (Op::Bitcast, &[int], Scalar::U64),
        (Op::Barrier, &[], Scalar::U32),
    ];
    for &(op, args, to) in cases {
        assert_eq!(eval(op, args, to), None, "{op:?} of {args:?}");
    }
}
