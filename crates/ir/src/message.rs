//! Text with values in it, which a kernel prints or fails with.

mod style;

pub use style::Style;

use crate::{Const, Scalar};

/// The most values in the message of an assertion.
pub const MAX_ASSERTION_VALUES: usize = 16;

/// Text with holes. An instruction that names it has an argument for each of its [`Format::holes`].
///
/// ```
/// # mod lanework { pub use lanework_ir as ir; }
/// use lanework::ir::{Format, Piece, Scalar};
///
/// let hole = Piece::Value(Scalar::U8, "#06x".parse().unwrap());
/// let format = Format::from_iter([Piece::Text("x = ".into()), hole]);
/// assert_eq!(format.render(&[200]), "x = 0x00c8");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Format(Vec<Piece>);

/// A part of a [`Format`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Piece {
    /// Text as it is.
    Text(String),
    /// A hole for a value, after a `u64` one for each `*` in the style. Floats of 16 bits go as `f32`.
    Value(Scalar, Style),
    /// A hole for a `bool`. Unless it holds, this many of the pieces that follow are left out.
    When(u32),
}

/// What an [`Op::Print`](crate::Op::Print) prints.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MessageData {
    /// Where it goes.
    pub stream: Stream,
    /// The text.
    pub format: Format,
}

/// Where printed text goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stream {
    /// The standard output.
    Stdout,
    /// The standard error.
    Stderr,
}

impl Format {
    /// The pieces, in order.
    pub fn pieces(&self) -> &[Piece] {
        &self.0
    }

    /// The type of each value that it takes.
    pub fn holes(&self) -> impl Iterator<Item = Scalar> + '_ {
        self.0.iter().flat_map(|piece| {
            let (counts, own) = match *piece {
                Piece::Text(_) => (0, None),
                Piece::Value(scalar, style) => (style.stars(), Some(scalar)),
                Piece::When(_) => (0, Some(Scalar::Bool)),
            };
            std::iter::repeat_n(Scalar::U64, counts).chain(own)
        })
    }

    /// The text, given the bits of each value. Those that are missing are zero.
    pub fn render(&self, values: &[u64]) -> String {
        let mut values = values.iter().copied();
        let mut next = || values.next().unwrap_or(0);
        let (mut text, mut hidden) = (String::new(), 0_u32);
        for piece in &self.0 {
            let is_shown = hidden == 0;
            hidden = hidden.saturating_sub(1);
            match *piece {
                Piece::Text(ref part) if is_shown => text.push_str(part),
                Piece::Text(_) => {}
                Piece::Value(scalar, style) => {
                    let style = style.with_stars(&mut next);
                    let value = Const::from_bits(scalar, next());
                    if is_shown {
                        text.push_str(&style.render(value));
                    }
                }
                Piece::When(count) if next() & 1 == 0 => hidden = hidden.max(count),
                Piece::When(_) => {}
            }
        }
        text
    }
}

impl FromIterator<Piece> for Format {
    fn from_iter<I: IntoIterator<Item = Piece>>(pieces: I) -> Self {
        Self(pieces.into_iter().collect())
    }
}
