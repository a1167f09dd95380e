//! How one value is written: what follows the colon in one of Rust's format strings.

use std::fmt;
use std::str::FromStr;

use crate::{Const, Scalar};

/// How a value is written. Its text is that of Rust's format strings, such as `>8.3`, `#010x` or `?`, with a `*` for
/// a width or a precision that is a value of the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Style {
    fill: char,
    align: Option<char>,
    plus: bool,
    alternate: bool,
    zeros: bool,
    width: Option<Count>,
    precision: Option<Count>,
    /// One of [`NOTATIONS`].
    notation: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Count {
    Fixed(u16),
    Star,
}

const NOTATIONS: &[&str] = &["", "?", "x", "X", "x?", "X?", "o", "b", "e", "E"];

impl Style {
    /// Whether it is one of `Debug`'s.
    pub fn is_debug(self) -> bool {
        self.notation.ends_with('?')
    }

    /// Whether it has the flag `#`.
    pub fn is_alternate(self) -> bool {
        self.alternate
    }

    /// The number of values that it takes for its width and precision, in that order.
    pub fn stars(self) -> usize {
        let is_star = |&count: &Option<Count>| count == Some(Count::Star);
        [self.width, self.precision]
            .into_iter()
            .filter(is_star)
            .count()
    }

    /// A text as `Display` writes it: cut to the precision, and filled up to the width.
    pub fn fit(self, text: &str) -> String {
        let most = fixed(self.precision).unwrap_or(usize::MAX);
        self.pad(&text.chars().take(most).collect::<String>(), '<')
    }

    pub(super) fn with_stars(mut self, next: &mut impl FnMut() -> u64) -> Self {
        for count in [&mut self.width, &mut self.precision] {
            if *count == Some(Count::Star) {
                *count = Some(Count::Fixed(next().try_into().unwrap_or(u16::MAX)));
            }
        }
        self
    }

    pub(super) fn render(self, value: Const) -> String {
        // Rust's own formatting does all but the fill, which cannot be chosen at run time.
        let width = fixed(self.width).unwrap_or(0);
        let zeros = if self.zeros { width } else { 0 };
        // A precision that leaves no room for an exponent makes Rust panic.
        let precision = fixed(self.precision).map(|digits| digits.min(usize::from(u16::MAX) - 1));
        macro_rules! flagged {
            ($x:expr, $($notation:literal),*) => {
                match (self.notation, self.plus, self.alternate, precision) {
                    $(
                        ($notation, false, false, None) => flagged!(@ $x, "", "", $notation),
                        ($notation, true, false, None) => flagged!(@ $x, "+", "", $notation),
                        ($notation, false, true, None) => flagged!(@ $x, "#", "", $notation),
                        ($notation, true, true, None) => flagged!(@ $x, "+#", "", $notation),
                        ($notation, false, false, Some(n)) => flagged!(@ $x, "", ".2$", $notation, n),
                        ($notation, true, false, Some(n)) => flagged!(@ $x, "+", ".2$", $notation, n),
                        ($notation, false, true, Some(n)) => flagged!(@ $x, "#", ".2$", $notation, n),
                        ($notation, true, true, Some(n)) => flagged!(@ $x, "+#", ".2$", $notation, n),
                    )*
                    _ => $x.to_string(),
                }
            };
            (@ $x:expr, $flags:literal, $precision:literal, $notation:literal $(, $digits:expr)?) => {
                format!(concat!("{0:", $flags, "01$", $precision, $notation, "}"), $x, zeros $(, $digits)?)
            };
        }
        let (scalar, bits) = (value.scalar(), value.bits());
        let text = match scalar {
            Scalar::Bool => return self.fit(if bits == 0 { "false" } else { "true" }),
            Scalar::F64 => flagged!(f64::from_bits(bits), "", "?", "x?", "X?", "e", "E"),
            Scalar::F32 => flagged!(f32::from_bits(bits as u32), "", "?", "x?", "X?", "e", "E"),
            _ if matches!(self.notation, "" | "?" | "e" | "E") => {
                flagged!(value.to_int(), "", "?", "e", "E")
            }
            _ => flagged!(bits, "x", "X", "x?", "X?", "o", "b"),
        };
        self.pad(&text, '>')
    }

    /// Fills a text up to the width.
    fn pad(self, text: &str, usual: char) -> String {
        let spare = fixed(self.width)
            .unwrap_or(0)
            .saturating_sub(text.chars().count());
        let before = match self.align.unwrap_or(usual) {
            '<' => 0,
            '^' => spare / 2,
            _ => spare,
        };
        let fill = |count| std::iter::repeat_n(self.fill, count);
        let all = fill(before).chain(text.chars()).chain(fill(spare - before));
        all.collect()
    }
}

fn fixed(count: Option<Count>) -> Option<usize> {
    match count? {
        Count::Fixed(count) => Some(count.into()),
        Count::Star => None,
    }
}

/// That of `{}`.
impl Default for Style {
    fn default() -> Self {
        "".parse().expect("a style can be empty")
    }
}

/// The error is the part of the text that means nothing.
impl FromStr for Style {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut chars = text.chars();
        let (fill, align, mut rest) = match (chars.next(), chars.next()) {
            (Some(fill), Some(align @ ('<' | '^' | '>'))) => (fill, Some(align), chars.as_str()),
            (Some(align @ ('<' | '^' | '>')), _) => (' ', Some(align), &text[1..]),
            _ => (' ', None, text),
        };
        let plus = !eat(&mut rest, '-') && eat(&mut rest, '+');
        let [alternate, zeros] = ['#', '0'].map(|flag| eat(&mut rest, flag));
        let width = count(&mut rest)?;
        let precision = match eat(&mut rest, '.') {
            true => count(&mut rest)?,
            false => None,
        };
        let notation = NOTATIONS.iter().copied().find(|&known| known == rest);
        Ok(Self {
            fill,
            align,
            plus,
            alternate,
            zeros,
            width,
            precision,
            notation: notation.ok_or(rest)?,
        })
    }
}

fn eat(rest: &mut &str, sign: char) -> bool {
    rest.strip_prefix(sign).map(|after| *rest = after).is_some()
}

fn count(rest: &mut &str) -> Result<Option<Count>, String> {
    if eat(rest, '*') {
        return Ok(Some(Count::Star));
    }
    let end = rest.find(|c: char| !c.is_ascii_digit());
    let digits;
    (digits, *rest) = rest.split_at(end.unwrap_or(rest.len()));
    match digits.parse() {
        Ok(count) => Ok(Some(Count::Fixed(count))),
        Err(_) if digits.is_empty() => Ok(None),
        Err(_) => Err(digits.into()),
    }
}

impl fmt::Display for Style {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.fill, self.align) {
            (' ', Some(align)) => write!(f, "{align}")?,
            (fill, Some(align)) => write!(f, "{fill}{align}")?,
            (_, None) => {}
        }
        for (is_set, flag) in [(self.plus, "+"), (self.alternate, "#"), (self.zeros, "0")] {
            f.write_str(if is_set { flag } else { "" })?;
        }
        for (before, count) in [("", self.width), (".", self.precision)] {
            match count {
                Some(Count::Fixed(count)) => write!(f, "{before}{count}")?,
                Some(Count::Star) => write!(f, "{before}*")?,
                None => {}
            }
        }
        f.write_str(self.notation)
    }
}
