//! The text form of a case: a launch, a line for each argument, and then the kernel's IR.
//!
//! ```text
//! lanework-case 1
//! range 40
//! group 8
//! scalar i32 -3
//! write f32 [4,10] step 2 = 0x3f800000 0x0
//! lanework-ir 1
//! ```
//!
//! A buffer's values repeat until it is full, and floats are written as their bits. `step` is the stride of its last axis.

use std::fmt;
use std::str::FromStr;

use lanework_ir::{Const, Scalar, parse, verify};

use super::Case;
use crate::raw::{Data, Input, Job};

const HEADER: &str = "lanework-case 1";

/// The most elements in a buffer, gaps included.
const MAX_ELEMENTS: usize = 1 << 24;

/// Why a text is no case.
#[derive(Clone, Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct BadCase {
    line: usize,
    message: String,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let job = &self.0;
        writeln!(f, "{HEADER}\nrange {}", joined(&job.range, " "))?;
        if let Some(group) = &job.group {
            writeln!(f, "group {}", joined(group, " "))?;
        }
        for arg in &job.args {
            match arg {
                Input::Scalar(value) => {
                    writeln!(f, "scalar {} {}", value.scalar(), literal(value))?
                }
                Input::Read(data) => writeln!(f, "read {}", buffer_text(data))?,
                Input::Write(data) => writeln!(f, "write {}", buffer_text(data))?,
            }
        }
        write!(f, "{}", *job.kernel)
    }
}

fn joined<T: ToString>(items: impl IntoIterator<Item = T>, between: &str) -> String {
    let words: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    words.join(between)
}

fn literal(value: &Const) -> String {
    match value.scalar().is_float() {
        true => format!("{:#x}", value.bits()),
        false => value.to_int().to_string(),
    }
}

fn buffer_text(data: &Data) -> String {
    let values = data.values();
    let period =
        (1..values.len()).find(|&period| values[period..] == values[..values.len() - period]);
    let once = values[..period.unwrap_or(values.len())].iter().map(literal);
    let (shape, once) = (joined(&data.shape, ","), joined(once, " "));
    format!("{} [{shape}] step {} = {once}", data.scalar, data.step)
}

impl FromStr for Case {
    type Err = BadCase;

    fn from_str(text: &str) -> Result<Self, BadCase> {
        let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
        let at = |index: usize, message: String| BadCase {
            line: index + 1,
            message,
        };
        let is_ir = |line: &&str| line.trim_start().starts_with("lanework-ir");
        let ir = lines.iter().position(is_ir).unwrap_or(lines.len());
        let mut head = lines[..ir].iter().enumerate().filter_map(|(index, line)| {
            let words: Vec<_> = line.split("//").next()?.split_whitespace().collect();
            (!words.is_empty()).then_some((index, words))
        });
        match head.next() {
            Some((_, words)) if words.join(" ") == HEADER => {}
            first => {
                return Err(at(
                    first.map_or(0, |first| first.0),
                    format!("expected `{HEADER}`"),
                ));
            }
        }
        let (mut range, mut group, mut args) = (None, None, Vec::new());
        for (index, words) in head {
            let read = match words[..] {
                ["range", ref sizes @ ..] => numbers(sizes).map(|sizes| range = Some(sizes)),
                ["group", ref sizes @ ..] => numbers(sizes).map(|sizes| group = Some(sizes)),
                _ => argument(&words).map(|arg| args.push(arg)),
            };
            read.map_err(|message| at(index, message))?;
        }
        let range = range.ok_or_else(|| at(ir, "expected a `range` before the IR".into()))?;
        let kernel = parse(&lines[ir..].join("\n"))
            .map_err(|error| at(ir + error.line() - 1, error.message().into()))?;
        let kernel = verify(kernel).map_err(|error| at(ir, error.to_string()))?;
        Ok(Self(Job {
            kernel,
            args,
            range,
            group,
        }))
    }
}

fn number<T: FromStr>(word: &str) -> Result<T, String> {
    word.parse()
        .map_err(|_| format!("expected a number, not `{word}`"))
}

fn numbers<T: FromStr>(words: &[&str]) -> Result<Vec<T>, String> {
    if words.is_empty() {
        return Err("expected a size for each axis".into());
    }
    words.iter().map(|word| number(word)).collect()
}

fn argument(words: &[&str]) -> Result<Input, String> {
    match *words {
        ["scalar", ty, value] => constant(scalar(ty)?, value).map(Input::Scalar),
        [
            access @ ("read" | "write"),
            ty,
            shape,
            "step",
            step,
            "=",
            ref values @ ..,
        ] => {
            let data = buffer(scalar(ty)?, shape, number(step)?, values)?;
            Ok(if access == "read" {
                Input::Read(data)
            } else {
                Input::Write(data)
            })
        }
        _ => Err(
            "expected `scalar TYPE VALUE`, or `read` or `write` and `TYPE [SHAPE] step N = VALUES`"
                .into(),
        ),
    }
}

fn scalar(name: &str) -> Result<Scalar, String> {
    let found = Scalar::ALL.iter().find(|scalar| scalar.name() == name);
    found.copied().ok_or_else(|| format!("`{name}` is no type"))
}

fn constant(scalar: Scalar, word: &str) -> Result<Const, String> {
    let bits = match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => word.parse::<i128>().ok().map(|number| number as u64),
    };
    let value = bits.map(|bits| Const::from_bits(scalar, bits));
    value
        .filter(|value| literal(value) == word)
        .ok_or_else(|| format!("`{word}` is no `{scalar}`: integers are decimal, and floats are their bits, as in 0x3f800000"))
}

fn buffer(scalar: Scalar, shape: &str, step: usize, values: &[&str]) -> Result<Data, String> {
    let axes: Vec<_> = shape.trim_matches(['[', ']']).split(',').collect();
    let shape: Vec<usize> = numbers(&axes)?;
    let spanned = shape
        .iter()
        .fold(step, |count, &axis| count.saturating_mul(axis.max(1)));
    if !(1..=MAX_ELEMENTS).contains(&spanned) {
        return Err(format!(
            "a buffer needs a step of at least 1, and spans at most {MAX_ELEMENTS} elements"
        ));
    }
    let count = shape.iter().product();
    let once = values.iter().map(|word| constant(scalar, word));
    let once: Vec<_> = once.collect::<Result<_, _>>()?;
    if once.len() > count || once.is_empty() && count > 0 {
        return Err(format!("expected from 1 to {count} values"));
    }
    Ok(Data::new(scalar, &shape, once.into_iter().cycle().take(count)).with_step(step))
}
