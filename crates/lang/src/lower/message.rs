//! What kernels print, and the messages of their assertions.

use lanework_client::{Outline, Variant};
use lanework_ir::{
    CauseData, Format, MAX_ASSERTION_VALUES, Op, Piece, Scalar, Stream, Style, UnaryOp, Value,
};

use super::value::{Enum, Nominal, Val};
use super::{Flow, Lowering, Stop};
use crate::tree::{Expr, ExprKind, Hole, Message, Segment};

/// A message so far.
#[derive(Clone)]
struct Text {
    pieces: Vec<Piece>,
    values: Vec<Value>,
    /// The most values that it can take. Any more are shown as `_`.
    room: usize,
    /// The number of pieces that more text must not be added to.
    sealed: usize,
}

/// How a value is shown.
#[derive(Clone, Copy)]
struct Manner<'a> {
    style: Style,
    /// The width and the precision, where they are values.
    stars: &'a [Value],
    /// How deep it lies in other values.
    depth: usize,
}

impl Lowering<'_> {
    pub(super) fn print(&mut self, stream: Stream, message: &Message) -> Flow<Val> {
        let text = self.text(message, usize::MAX)?;
        let message = self.b.message(stream, Format::from_iter(text.pieces));
        self.b.statement(Op::Print(message), &text.values);
        Ok(Val::UNIT)
    }

    /// An assertion, or without a condition a panic.
    pub(super) fn assertion(&mut self, condition: Option<&Expr>, message: &Message) -> Flow<Val> {
        let holds = match condition {
            Some(condition) => self.scalar_expr(condition)?,
            None => self.b.constant(false),
        };
        match self.truth(holds) {
            Some(true) => Ok(Val::UNIT),
            Some(false) => self.fail_unless(holds, message).and(Err(Stop::Unreachable)),
            // A plain check is quicker than a branch, and tells the optimizer that the condition holds.
            None if message.arguments.iter().all(is_inert) => self.fail_unless(holds, message),
            None => {
                let fails = self.unary(UnaryOp::Not, holds);
                self.branch(
                    fails,
                    |this| this.assertion(None, message),
                    |_| Ok(Val::UNIT),
                )
            }
        }
    }

    fn fail_unless(&mut self, holds: Value, message: &Message) -> Flow<Val> {
        let Text {
            pieces, mut values, ..
        } = self.text(message, MAX_ASSERTION_VALUES)?;
        let cause = CauseData::Formatted(Format::from_iter(pieces));
        let cause = self.b.cause(if values.is_empty() {
            cause.with_values(&[])
        } else {
            cause
        });
        values.insert(0, holds);
        self.b.statement(Op::Assert(cause), &values);
        Ok(Val::UNIT)
    }

    fn text(&mut self, message: &Message, room: usize) -> Flow<Text> {
        let mut arguments = Vec::new();
        for argument in message.arguments {
            arguments.push(match argument.kind {
                ExprKind::Text(_) => Val::UNIT,
                _ => self.expr(argument)?,
            });
        }
        let mut text = Text {
            pieces: Vec::new(),
            values: Vec::new(),
            room,
            sealed: 0,
        };
        for segment in message.segments {
            let (hole, is_optional) = match segment {
                Segment::Text(part) => {
                    text.write(part);
                    continue;
                }
                Segment::Value(hole) => (hole, false),
                Segment::Operand(hole) => (hole, true),
            };
            let (before, written) = (text.clone(), &message.arguments[hole.argument]);
            match self.located(written.at, |this| {
                this.fill_hole(&mut text, hole, written, &arguments)
            }) {
                Err(Stop::Refused(_)) if is_optional => {
                    text = before;
                    text.write("_");
                }
                other => other?,
            }
        }
        Ok(text)
    }

    fn fill_hole(
        &mut self,
        text: &mut Text,
        hole: &Hole,
        written: &Expr,
        arguments: &[Val],
    ) -> Flow<()> {
        let style: Style = hole
            .style
            .parse()
            .map_err(|_| self.unsupported("this way of formatting"))?;
        let stars = hole
            .stars
            .iter()
            .map(|&star| self.scalar(arguments[star].clone()));
        let stars = stars.collect::<Flow<Vec<_>>>()?;
        match written.kind {
            ExprKind::Text(_) if !stars.is_empty() => Err(self.refuse(
                "the width or the precision of this text is a value",
                "write it as a number",
            )),
            ExprKind::Text(part) => {
                text.write(&if style.is_debug() {
                    format!("{part:?}")
                } else {
                    style.fit(part)
                });
                Ok(())
            }
            _ => self.show(
                text,
                arguments[hole.argument].clone(),
                Manner {
                    style,
                    stars: &stars,
                    depth: 0,
                },
            ),
        }
    }

    fn show(&mut self, text: &mut Text, value: Val, manner: Manner) -> Flow<()> {
        let unnamed = |parts: &[Val]| {
            parts
                .iter()
                .map(|part| ("", part.clone()))
                .collect::<Vec<_>>()
        };
        match self.without_references(value)? {
            Val::Scalar(mut value) => {
                if self.scalar_of(value).is_half() {
                    let shows_bits = manner.style.to_string().ends_with(['x', 'X', 'o', 'b']);
                    value = match shows_bits {
                        true => self.b.bitcast(value, Scalar::U16),
                        false => self.cast(value, Scalar::F32),
                    };
                }
                let values = [manner.stars, &[value]].concat();
                if !text.take(Piece::Value(self.scalar_of(value), manner.style), &values) {
                    text.write("_");
                }
                Ok(())
            }
            _ if !manner.style.is_debug() => Err(self.refuse(
                "device code can display only numbers, `bool`s and string literals",
                "print the fields, or use `{:?}`",
            )),
            Val::Record(parts) if parts.is_empty() => {
                text.write(&manner.style.fit("()"));
                Ok(())
            }
            Val::Record(parts) => {
                let is_single = parts.len() == 1 && !manner.style.is_alternate();
                self.show_list(
                    text,
                    ["(", if is_single { ",)" } else { ")" }],
                    unnamed(&parts),
                    manner,
                )
            }
            Val::Array(elements) => self.show_list(text, ["[", "]"], unnamed(&elements), manner),
            Val::Struct(Nominal::Declared(outline), fields) => {
                self.show_variant(text, (outline, &outline.variants[0]), &fields, manner)
            }
            Val::Enum(value) => self.show_enum(text, &value, manner),
            _ => Err(self.refuse(
                "device code cannot print this value",
                "print the numbers in it",
            )),
        }
    }

    /// Each variant is in the message, and is left out unless the tag is its own.
    fn show_enum(&mut self, text: &mut Text, value: &Enum, manner: Manner) -> Flow<()> {
        let before = text.clone();
        let variants = value
            .outline
            .variants
            .iter()
            .zip(&value.payloads)
            .enumerate();
        for (index, (variant, payload)) in variants {
            let is_this = self.is_variant(value.tag, index);
            let Some(fields) = payload.as_ref().and_then(Val::parts) else {
                continue;
            };
            if self.truth(is_this) == Some(false) {
                continue;
            }
            let test = text.pieces.len();
            if !text.take(Piece::When(0), &[is_this]) {
                *text = before;
                text.write("_");
                break;
            }
            self.show_variant(text, (value.outline, variant), fields, manner)?;
            text.sealed = text.pieces.len();
            text.pieces[test] = Piece::When((text.sealed - test - 1) as u32);
        }
        Ok(())
    }

    fn show_variant(
        &mut self,
        text: &mut Text,
        (outline, variant): (&Outline, &Variant),
        fields: &[Val],
        manner: Manner,
    ) -> Flow<()> {
        self.expect_derived(outline, "Debug")?;
        text.write(variant.name);
        let is_named = variant.fields.first().is_some_and(|&name| name != "0");
        let names = variant
            .fields
            .iter()
            .map(|&name| if is_named { name } else { "" });
        let brackets = match (fields.is_empty(), is_named, manner.style.is_alternate()) {
            (true, ..) => return Ok(()),
            (_, false, _) => ["(", ")"],
            (_, true, false) => [" { ", " }"],
            (_, true, true) => [" {", "}"],
        };
        self.show_list(
            text,
            brackets,
            names.zip(fields.iter().cloned()).collect(),
            manner,
        )
    }

    /// Values between brackets, each with its name if it has one.
    fn show_list(
        &mut self,
        text: &mut Text,
        [open, close]: [&str; 2],
        entries: Vec<(&str, Val)>,
        manner: Manner,
    ) -> Flow<()> {
        let is_tall = manner.style.is_alternate() && !entries.is_empty();
        let line = |depth: usize| format!("\n{}", "    ".repeat(depth));
        let inner = Manner {
            depth: manner.depth + 1,
            ..manner
        };
        text.write(open);
        for (place, (name, value)) in entries.into_iter().enumerate() {
            match is_tall {
                true => text.write(&line(inner.depth)),
                false if place > 0 => text.write(", "),
                false => {}
            }
            if !name.is_empty() {
                text.write(&format!("{name}: "));
            }
            self.show(text, value, inner)?;
            text.write(if is_tall { "," } else { "" });
        }
        if is_tall {
            text.write(&line(manner.depth));
        }
        text.write(close);
        Ok(())
    }
}

impl Text {
    fn write(&mut self, part: &str) {
        match self.pieces[self.sealed..].last_mut() {
            Some(Piece::Text(last)) => last.push_str(part),
            _ if part.is_empty() => {}
            _ => self.pieces.push(Piece::Text(part.into())),
        }
    }

    /// Adds a piece with holes, if there is room for their values.
    fn take(&mut self, piece: Piece, values: &[Value]) -> bool {
        let fits = self.values.len() + values.len() <= self.room;
        if fits {
            self.pieces.push(piece);
            self.values.extend(values);
        }
        fits
    }
}

/// Whether evaluating an expression can neither fault nor change anything.
fn is_inert(expr: &Expr) -> bool {
    match expr.kind {
        ExprKind::Constant(_) | ExprKind::Text(_) | ExprKind::Variable(_) => true,
        ExprKind::Borrow(_, inner) | ExprKind::Field(inner, _) => is_inert(inner),
        _ => false,
    }
}
