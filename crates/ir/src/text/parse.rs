//! Reading the text form: the header and the declarations.

use super::scan::{Result, Scanner};
use super::{MAGIC, VERSION, body};
use crate::{Access, Builder, CauseData, Format, Kernel, Layout, Level, Piece, Scalar, Stream};

/// Reads the text form, which a [`Kernel`]'s `Display` writes. It checks the syntax and that every name is
/// declared; [`verify`](crate::verify) checks the rest.
///
/// ```
/// # mod lanework { pub use lanework_ir as ir; }
/// let text = r#"lanework-ir 1
/// kernel "count" rank 1 level item
/// buffer m0 "x" u64 rank 1 contiguous write
/// body {
///   v0: u64 = global 0
///   store m0, v0, v0
/// }
/// "#;
/// assert_eq!(lanework::ir::parse(text)?.to_string(), text);
/// # Ok::<(), lanework_ir::ParseError>(())
/// ```
pub fn parse(text: &str) -> std::result::Result<Kernel, ParseError> {
    let mut s = Scanner::new(text);
    let mut b = header(&mut s)?;
    while !s.eat_keyword("body") {
        declaration(&mut s, &mut b)?;
        s.end_of_line()?;
    }
    let kernel = body::parse(&mut s, b)?;
    match s.is_done() {
        true => Ok(kernel),
        false => Err(s.expected("nothing after the body")),
    }
}

/// Why a text is not a kernel.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct ParseError {
    pub(super) line: usize,
    pub(super) column: usize,
    pub(super) message: String,
}

impl ParseError {
    /// The line, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column, in characters from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }
}

const ACCESSES: &[(&str, Access)] = &[("read", Access::Read), ("write", Access::Write)];

fn header(s: &mut Scanner) -> Result<Builder> {
    s.keyword(MAGIC)?;
    let at = *s;
    let version: u32 = s.number("a version")?;
    if version != VERSION {
        return Err(at.error(format!(
            "the text is of version {version}, but this Lanework reads version {VERSION}"
        )));
    }
    s.end_of_line()?;
    s.keyword("kernel")?;
    let mut b = Builder::new(s.string()?, rank(s)?);
    s.keyword("level")?;
    b.set_level(s.choice(&[
        ("item", Level::Item),
        ("group", Level::Group),
        ("run", Level::Run),
    ])?);
    if s.eat_keyword("group") {
        b.set_group(&s.shape()?);
    }
    if s.eat_keyword("fast_math") {
        b.allow_fast_math();
    }
    s.end_of_line()?;
    Ok(b)
}

fn declaration(s: &mut Scanner, b: &mut Builder) -> Result<()> {
    let kernel = b.kernel();
    let (params, memories) = (kernel.params.len(), kernel.memories.len());
    if s.eat_keyword("scalar") {
        s.keyword(&format!("p{params}"))?;
        b.scalar(s.string()?, scalar(s)?);
    } else if s.eat_keyword("buffer") {
        s.keyword(&format!("m{memories}"))?;
        let (name, element, rank) = (s.string()?, scalar(s)?, rank(s)?);
        let layout = s.choice(&[
            ("contiguous", Layout::Contiguous),
            ("strided", Layout::Strided),
        ])?;
        b.buffer(name, element, rank, layout, s.choice(ACCESSES)?);
    } else if s.eat_keyword("shared") {
        s.keyword(&format!("m{memories}"))?;
        let memory = b.shared(s.string()?, scalar(s)?, &s.shape()?);
        if s.eat_keyword("times") {
            b.size_at_launch(memory, s.string()?);
        }
    } else if s.eat_keyword("message") {
        s.keyword(&kernel.messages.next_key().to_string())?;
        let stream = s.choice(&[("stdout", Stream::Stdout), ("stderr", Stream::Stderr)])?;
        b.message(stream, format(s)?);
    } else if s.eat_keyword("private") {
        s.keyword(&format!("m{memories}"))?;
        b.private(s.string()?, scalar(s)?, &s.shape()?);
    } else if s.eat_keyword("local") {
        s.keyword(&format!("l{}", kernel.locals.len()))?;
        b.local(s.string()?, scalar(s)?);
    } else if s.eat_keyword("cause") {
        let next = kernel.causes.next_key();
        s.keyword(&next.to_string())?;
        let at = *s;
        let handle = b.cause(cause(s)?);
        if handle != next {
            return Err(at.error(format!("this cause is already declared as `{handle}`")));
        }
    } else {
        return Err(s.expected("a declaration or `body`"));
    }
    Ok(())
}

fn cause(s: &mut Scanner) -> Result<CauseData> {
    if s.eat_keyword("out_of_bounds") {
        let (name, access) = (s.string()?, s.choice(ACCESSES)?);
        let axis = s
            .eat_keyword("axis")
            .then(|| s.number("an axis"))
            .transpose()?;
        Ok(CauseData::OutOfBounds { name, axis, access })
    } else if s.eat_keyword("division_by_zero") {
        Ok(CauseData::DivisionByZero)
    } else if s.eat_keyword("division_overflow") {
        Ok(CauseData::DivisionOverflow)
    } else if s.eat_keyword("assertion") {
        Ok(CauseData::Assertion(s.string()?))
    } else if s.eat_keyword("formatted") {
        Ok(CauseData::Formatted(format(s)?))
    } else {
        Err(s.expected("a cause, such as `division_by_zero`"))
    }
}

/// Takes the pieces up to the end of the line.
fn format(s: &mut Scanner) -> Result<Format> {
    std::iter::from_fn(|| (!s.at('\n') && !s.is_done()).then(|| piece(s))).collect()
}

fn piece(s: &mut Scanner) -> Result<Piece> {
    if s.at('"') {
        return Ok(Piece::Text(s.string()?));
    }
    if s.eat_keyword("when") {
        return Ok(Piece::When(s.number("a number of pieces")?));
    }
    let scalar = s.word("a string, a scalar type or `when`", scalar_named)?;
    s.sign(':')?;
    let at = *s;
    let style = s.string()?.parse();
    let style = style.map_err(|rest| at.error(format!("{rest:?} means nothing in a style")))?;
    Ok(Piece::Value(scalar, style))
}

fn rank(s: &mut Scanner) -> Result<usize> {
    s.keyword("rank")?;
    s.number("a number of axes")
}

fn scalar(s: &mut Scanner) -> Result<Scalar> {
    s.word("a scalar type", scalar_named)
}

pub(super) fn scalar_named(word: &str) -> Option<Scalar> {
    Scalar::ALL
        .iter()
        .copied()
        .find(|scalar| scalar.name() == word)
}
