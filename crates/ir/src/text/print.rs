//! Writing the text form. It takes any kernel, so that one which the verifier refuses can be looked at.

use std::fmt::{self, Display, Formatter, Write};

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{MAGIC, VERSION};
use crate::{
    Access, CauseData, Const, Format, Inst, Kernel, Layout, Level, Location, MAX_DEPTH, Memory, Op,
    ParamData, Piece, Region, Scalar, Space, Stream, Value,
};

/// The text form, which [`parse`](crate::parse) reads. The alternate form, `{:#}`, leaves out source locations.
impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        declarations(self, f)?;
        let mut printer = Printer {
            kernel: self,
            f,
            numbers: SecondaryMap::new(),
            next: 0,
            seen: EntitySet::new(),
            location: None,
        };
        printer.body()
    }
}

/// The value as Rust writes it, without its type. Floats read back to the same bits: a NaN is `nan:` and its bits.
impl Display for Const {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let bits = self.bits();
        let single = match self.scalar().is_half() {
            true => crate::halves::single(*self),
            false => f32::from_bits(bits as u32),
        };
        let double = f64::from_bits(bits);
        match self.scalar() {
            Scalar::Bool => write!(f, "{}", bits != 0),
            Scalar::F16 | Scalar::BF16 | Scalar::F32 if !single.is_nan() => write!(f, "{single:?}"),
            Scalar::F64 if !double.is_nan() => write!(f, "{double:?}"),
            float if float.is_float() => write!(f, "nan:{bits:#x}"),
            _ => write!(f, "{}", self.to_int()),
        }
    }
}

fn declarations(kernel: &Kernel, f: &mut Formatter<'_>) -> fmt::Result {
    let level = match kernel.level {
        Level::Item => "item",
        Level::Group => "group",
        Level::Run => "run",
    };
    writeln!(f, "{MAGIC} {VERSION}")?;
    write!(
        f,
        "kernel {} rank {} level {level}",
        Quoted(&kernel.name),
        kernel.rank
    )?;
    if let Some(group) = kernel.group() {
        write!(f, " group {group:?}")?;
    }
    if kernel.fast_math {
        f.write_str(" fast_math")?;
    }
    writeln!(f)?;
    // Parameters and memories are numbered by the order of their declarations, and a buffer is both.
    let mut memories = kernel.memories.keys().peekable();
    for (param, data) in kernel.params() {
        match data {
            ParamData::Scalar { name, scalar } => {
                writeln!(f, "scalar {param} {} {scalar}", Quoted(name))?
            }
            ParamData::Buffer(buffer) => {
                while let Some(next) = memories.next_if(|next| next <= buffer) {
                    memory(kernel, next, f)?;
                }
            }
        }
    }
    memories.try_for_each(|next| memory(kernel, next, f))?;
    for (local, data) in kernel.locals() {
        writeln!(f, "local {local} {} {}", Quoted(&data.name), data.scalar)?;
    }
    for (cause, data) in kernel.causes.iter() {
        write!(f, "cause {cause} ")?;
        match data {
            CauseData::OutOfBounds { name, axis, access } => {
                write!(f, "out_of_bounds {} {}", Quoted(name), access_name(*access))?;
                axis.map_or(Ok(()), |axis| write!(f, " axis {axis}"))?;
            }
            CauseData::DivisionByZero => f.write_str("division_by_zero")?,
            CauseData::DivisionOverflow => f.write_str("division_overflow")?,
            CauseData::Assertion(message) => write!(f, "assertion {}", Quoted(message))?,
            CauseData::Formatted(format) => pieces("formatted", format, f)?,
        }
        writeln!(f)?;
    }
    for (message, data) in kernel.messages.iter() {
        write!(f, "message {message} ")?;
        let stream = match data.stream {
            Stream::Stdout => "stdout",
            Stream::Stderr => "stderr",
        };
        pieces(stream, &data.format, f)?;
        writeln!(f)?;
    }
    Ok(())
}

fn pieces(word: &str, format: &Format, f: &mut Formatter<'_>) -> fmt::Result {
    f.write_str(word)?;
    format.pieces().iter().try_for_each(|piece| match piece {
        Piece::Text(text) => write!(f, " {}", Quoted(text)),
        Piece::Value(scalar, style) => write!(f, " {scalar}:{}", Quoted(&style.to_string())),
        Piece::When(count) => write!(f, " when {count}"),
    })
}

fn memory(kernel: &Kernel, memory: Memory, f: &mut Formatter<'_>) -> fmt::Result {
    let data = &kernel[memory];
    let (name, element) = (Quoted(&data.name), data.element);
    match data.space {
        Space::Buffer(layout, access) => {
            let layout = match layout {
                Layout::Contiguous => "contiguous",
                Layout::Strided => "strided",
            };
            writeln!(
                f,
                "buffer {memory} {name} {element} rank {} {layout} {}",
                data.rank,
                access_name(access)
            )
        }
        Space::Shared => {
            write!(f, "shared {memory} {name} {element} {:?}", data.shape)?;
            match &data.length {
                Some(length) => writeln!(f, " times {}", Quoted(length)),
                None => writeln!(f),
            }
        }
        Space::Private => writeln!(f, "private {memory} {name} {element} {:?}", data.shape),
    }
}

fn access_name(access: Access) -> &'static str {
    match access {
        Access::Read => "read",
        Access::Write => "write",
    }
}

struct Printer<'a, 'f> {
    kernel: &'a Kernel,
    f: &'a mut Formatter<'f>,
    /// Values are numbered as they first appear.
    numbers: SecondaryMap<Value, Option<u32>>,
    next: u32,
    seen: EntitySet<Region>,
    /// The last location that was written.
    location: Option<&'a Location>,
}

/// What is left to write.
enum Step {
    Open(Region, &'static str),
    Inst(Inst),
    Close(Region),
    EndOfLine,
}

impl<'a> Printer<'a, '_> {
    fn body(&mut self) -> fmt::Result {
        let kernel = self.kernel;
        let mut steps = vec![Step::EndOfLine, Step::Open(kernel.body, "body")];
        let mut depth = 0;
        while let Some(step) = steps.pop() {
            match step {
                Step::Open(region, word) => {
                    self.f.write_str(word)?;
                    let Some(data) = kernel
                        .regions
                        .get(region)
                        .filter(|_| self.seen.insert(region))
                    else {
                        write!(self.f, " ?{region}")?;
                        continue;
                    };
                    if !data.params.is_empty() {
                        self.f.write_str(" (")?;
                        self.definitions(&data.params)?;
                        self.f.write_str(")")?;
                    }
                    if data.insts.is_empty() && data.yields.is_empty() {
                        self.f.write_str(" {}")?;
                        continue;
                    }
                    self.f.write_str(" {\n")?;
                    depth += 1;
                    steps.push(Step::Close(region));
                    steps.extend(data.insts.iter().rev().map(|&inst| Step::Inst(inst)));
                }
                Step::Inst(inst) => {
                    self.indent(depth)?;
                    self.inst(inst)?;
                    steps.push(Step::EndOfLine);
                    self.push_regions(inst, &mut steps);
                }
                Step::Close(region) => {
                    if !kernel[region].yields.is_empty() {
                        self.indent(depth)?;
                        self.f.write_str("yield")?;
                        self.uses(" ", &kernel[region].yields)?;
                        writeln!(self.f)?;
                    }
                    depth -= 1;
                    self.indent(depth)?;
                    self.f.write_str("}")?;
                }
                Step::EndOfLine => writeln!(self.f)?,
            }
        }
        Ok(())
    }

    fn push_regions(&self, inst: Inst, steps: &mut Vec<Step>) {
        let data = &self.kernel[inst];
        for (place, &region) in data.regions.iter().enumerate().rev() {
            let word = match (data.op, place) {
                (_, 0) => "",
                (Op::If, _) => " else",
                _ => " do",
            };
            steps.push(Step::Open(region, word));
        }
    }

    fn inst(&mut self, inst: Inst) -> fmt::Result {
        let data = &self.kernel[inst];
        if !data.results.is_empty() {
            self.definitions(&data.results)?;
            self.f.write_str(" = ")?;
        }
        self.f.write_str(&data.op.name())?;
        let immediates = immediates(data.op);
        if let Some(immediates) = &immediates {
            write!(self.f, " {immediates}")?;
        }
        self.uses(if immediates.is_some() { ", " } else { " " }, &data.args)?;
        match self.kernel.spans.get(data.span) {
            Some(location) if !self.f.alternate() => self.location(location),
            _ => Ok(()),
        }
    }

    fn definitions(&mut self, values: &[Value]) -> fmt::Result {
        for (place, &value) in values.iter().enumerate() {
            self.f.write_str(if place == 0 { "" } else { ", " })?;
            self.value(value)?;
            write!(self.f, ": {}", self.kernel.ty(value))?;
        }
        Ok(())
    }

    fn uses(&mut self, before: &str, values: &[Value]) -> fmt::Result {
        for (place, &value) in values.iter().enumerate() {
            self.f.write_str(if place == 0 { before } else { ", " })?;
            self.value(value)?;
        }
        Ok(())
    }

    fn value(&mut self, value: Value) -> fmt::Result {
        if !self.kernel.values.is_valid(value) {
            return write!(self.f, "?{value}");
        }
        let number = *self.numbers[value].get_or_insert_with(|| {
            self.next += 1;
            self.next - 1
        });
        write!(self.f, "v{number}")
    }

    fn indent(&mut self, depth: usize) -> fmt::Result {
        write!(self.f, "{:1$}", "", 2 * depth.min(MAX_DEPTH))
    }

    /// Writes a location where it changes, and its file where that does.
    fn location(&mut self, location: &'a Location) -> fmt::Result {
        let unknown = Location::default();
        let last = self.location.replace(location).unwrap_or(&unknown);
        if location == last {
            return Ok(());
        }
        self.f.write_str(" @ ")?;
        if location.file != last.file {
            write!(self.f, "{}:", Quoted(&location.file))?;
        }
        write!(self.f, "{}:{}", location.line, location.column)
    }
}

/// What an operation holds besides its name.
fn immediates(op: Op) -> Option<String> {
    Some(match op {
        Op::Const(value) => value.to_string(),
        Op::Param(param) => param.to_string(),
        Op::Dim(memory, axis) | Op::Stride(memory, axis) => format!("{memory}, {axis}"),
        Op::Query(_, axis) => axis.to_string(),
        Op::CheckIndex(cause) | Op::Assert(cause) | Op::Fault(cause) => cause.to_string(),
        Op::Get(local) | Op::Set(local) => local.to_string(),
        Op::Block(label) | Op::Break(label) => label.to_string(),
        Op::Extract(lane) | Op::Insert(lane) | Op::Permute(_, lane) => lane.to_string(),
        Op::Unzip(number) | Op::Zip(number) => number.to_string(),
        Op::Prefetch(memory) => memory.to_string(),
        Op::Print(message) => message.to_string(),
        _ => op.memory()?.to_string(),
    })
}

/// A string in quotes. The escapes are our own, since those of `Debug` change with Rust's version of Unicode.
struct Quoted<'a>(&'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for c in self.0.chars() {
            match c {
                '"' | '\\' => write!(f, "\\{c}")?,
                '\n' => f.write_str("\\n")?,
                c if c.is_control() => write!(f, "{}", c.escape_unicode())?,
                c => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}
