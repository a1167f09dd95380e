//! Messages: their text against Rust's own, their text form, and what the verifier asks of them.

use lanework_ir::{Const, Format, Piece, Style, VerifyErrorKind, parse, verify, verify_trusted};

fn render(style: &str, value: impl Into<Const>, stars: &[u64]) -> String {
    let (value, style): (Const, Style) = (value.into(), style.parse().unwrap());
    assert_eq!(style.to_string().parse(), Ok(style));
    let format = Format::from_iter([Piece::Value(value.scalar(), style)]);
    format.render(&[stars, &[value.bits()]].concat())
}

macro_rules! as_in_rust {
    ($values:expr; $($style:literal)*) => {
        for value in $values {
            $(assert_eq!(render($style, value, &[]), format!(concat!("{:", $style, "}"), value), $style);)*
        }
    };
}

#[test]
fn values_are_written_as_rust_writes_them() {
    macro_rules! integers {
        ($($values:expr),*) => {$(
            as_in_rust!($values; "" "?" "x" "X" "#x" "#010b" "o" "#o" "x?" "#X?" "e" ".1E" "+" "+07" "7" "<7" "é^8"
                "0>9" "<07" ".3" "#?" "+#9x" "-5");
        )*};
    }
    integers!(
        [0_u8, 200],
        [i8::MIN, -1],
        [-300_i16],
        [i32::MAX, -1200],
        [u64::MAX],
        [i64::MIN]
    );
    macro_rules! floats {
        ($($float:ident),*) => {$(
            as_in_rust!([0.0, -0.0, 1.0, -2.5, 0.1, 1e-20, 3e30, $float::NAN, $float::NEG_INFINITY];
                "" "?" ".0" ".3" "9.2?" "+" "+010.1" "e" "12.2E" "*<12" "^9" "x?" "#?" "08");
        )*};
    }
    floats!(f32, f64);
    as_in_rust!([false, true]; "" "?" "7" ">7" "-^8" ".2" "07" "+");
}

#[test]
fn widths_and_precisions_can_be_values() {
    assert_eq!(render("*<*.*", 1.5_f32, &[7, 2]), "1.50***");
    assert_eq!(render("*", 1_u8, &[u64::MAX]).len(), 65535);
    assert!(render(".*e", 1.0_f64, &[u64::MAX]).ends_with("0e0"));
}

const TEXT: &str = r##"lanework-ir 1
kernel "talk" rank 1 level item
shared m0 "tile" f32 [1, 4] times "rows"
cause c0 formatted "lane " u64:"#x"
message t0 stderr when 2 "Some " u64:">4" "\n"
body {
  v0: u64 = subgroup_size
  v1: u64 = subgroup_shuffle_up v0, v0
  v2: u64 = group_exclusive_max v1
  v3: bool = lt v1, v2
  print t0, v3, v2
  assert c0, v3, v1
}
"##;

#[test]
fn the_text_form_reads_back() {
    let kernel = verify(parse(TEXT).unwrap()).unwrap();
    assert_eq!(kernel.to_string(), TEXT);
    assert_eq!(kernel.lengths(), ["rows"]);
    let format = &kernel[lanework_ir::Message::from_u32(0)].format;
    assert_eq!(
        [format.render(&[1, 7]), format.render(&[0, 7])],
        ["Some    7\n", "\n"]
    );
    let error = parse(&TEXT.replace("#x", "#y")).unwrap_err();
    assert_eq!((error.line(), error.column()), (4, 32));
}

#[test]
fn values_must_fit_their_holes() {
    for (right, wrong) in [
        ("t0, v3, v2", "t0, v3"),
        ("t0, v3, v2", "t0, v2, v2"),
        ("c0, v3, v1", "c0, v3"),
    ] {
        let kernel = parse(&TEXT.replace(right, wrong)).unwrap();
        assert_eq!(verify(kernel).unwrap_err().kind(), VerifyErrorKind::Type);
    }
    let many = parse(&TEXT.replace(r##" u64:"#x""##, &r#" u64:"""#.repeat(17))).unwrap();
    assert_eq!(verify(many).unwrap_err().kind(), VerifyErrorKind::Limit);
}

#[test]
fn only_an_unsafe_function_lets_an_unchecked_index_pass() {
    let kernel = parse(&TEXT.replace("group_exclusive_max", "unchecked")).unwrap();
    let error = verify(kernel.clone()).unwrap_err();
    assert!(error.message().contains("verify_trusted"), "{error}");
    // SAFETY: nothing is indexed, and the kernel is not launched.
    let trusted = unsafe { verify_trusted(kernel) }.unwrap();
    assert!(verify(lanework_ir::Kernel::clone(&trusted)).is_err());
}
