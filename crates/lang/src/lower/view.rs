//! The built-in methods of views. A `ViewRef` or a `ViewMut` is a reference to a window on a buffer.

use lanework_ir::{Access, BinaryOp, CompareOp, Value};

use super::builtin::{Call, Family};
use super::layout::{Axis, Form};
use super::memory::{Part, Span, Window};
use super::value::{Place, Val};
use super::{Flow, Lowering};

pub(super) const FAMILY: Family = Family {
    names: &[
        "shape",
        "view",
        "view_mut",
        "row",
        "row_mut",
        "column",
        "transpose",
        "permute",
        "slice",
        "step_by",
        "reverse",
    ],
    changing: &[],
    lower: |this, call| match is_view(call) {
        true => {
            let arguments = this.arguments(call)?;
            this.view_method(call, &call.receiver, &arguments).map(Some)
        }
        false => Ok(None),
    },
};

pub(super) fn is_view(call: &Call) -> bool {
    ["View", "ViewRef", "ViewMut"]
        .iter()
        .any(|name| call.is_on(name))
}

impl Lowering<'_> {
    fn view_method(&mut self, call: &Call, view: &Place, arguments: &[Val]) -> Flow<Val> {
        let mut part = match view {
            Place::Memory(part) => part.clone(),
            Place::Choice(choice) => {
                return self.in_each(choice, &mut |this, option| {
                    this.view_method(call, option, arguments)
                });
            }
            _ => return Err(self.unsupported("a view that is no buffer")),
        };
        let mut window = part
            .window
            .take()
            .unwrap_or_else(|| self.whole_window(&part));
        match (call.name.trim_end_matches("_mut"), arguments) {
            ("shape", []) => {
                return Ok(Val::Array(
                    window
                        .spans
                        .iter()
                        .map(|span| Val::Scalar(span.length))
                        .collect(),
                ));
            }
            ("view" | "row", _) => {}
            ("transpose" | "column", _) => window.spans.reverse(),
            ("permute", [Val::Array(axes)]) => {
                let axes = axes
                    .iter()
                    .map(|axis| self.axis_number(axis, &window))
                    .collect::<Flow<Vec<_>>>()?;
                if !(0..axes.len()).all(|axis| axes.contains(&axis)) {
                    return Err(self.refuse(
                        &format!("the order {axes:?} names an axis twice"),
                        "name each axis once",
                    ));
                }
                window.spans = axes.iter().map(|&axis| window.spans[axis]).collect();
            }
            (_, [axis, rest @ ..]) => {
                let axis = self.axis_number(axis, &window)?;
                let span = window.spans[axis];
                let (start, length, step) = self.kept_indices(span.length, rest)?;
                self.move_start(&mut window, span, start);
                let step = span.step.map(|old| self.times(old, step));
                window.spans[axis] = Span {
                    length,
                    step,
                    ..span
                };
            }
            _ => return Err(self.unsupported("this method")),
        }
        part.window = Some(window);
        if let ("row" | "row_mut" | "column", &[Val::Scalar(index)]) = (call.name, arguments) {
            let access = if call.result.contains("::ViewMut<") {
                Access::Write
            } else {
                Access::Read
            };
            part = self.index_part(part, index, access);
        }
        if let Some(Window { spans, .. }) = &mut part.window {
            let has_several = spans.len() > 1;
            (0..)
                .zip(spans)
                .for_each(|(number, span)| span.number = has_several.then_some(number));
        }
        Ok(Val::Ref(Place::Memory(part)))
    }

    /// The first index that `reverse`, `slice` or `step_by` keeps, their number, and the step between them.
    fn kept_indices(&mut self, length: Value, arguments: &[Val]) -> Flow<(Value, Value, Value)> {
        let [zero, one, back] = [0, 1, u64::MAX].map(|number| self.b.constant(number));
        match arguments {
            [] => Ok((self.minus(length, one), length, back)),
            [Val::Range(range)] => self
                .checked_cut(range, length)
                .map(|cut| (cut.start, cut.length, one)),
            &[Val::Scalar(step)] => {
                self.expect_positive(step, "step != 0");
                Ok((zero, self.pieces(length, step), step))
            }
            _ => Err(self.unsupported("this range")),
        }
    }

    /// Faults with a message if a `u64` is zero.
    pub(super) fn expect_positive(&mut self, number: Value, message: &str) {
        let zero = self.b.constant(0_u64);
        let is_positive = self.compare(CompareOp::Ne, number, zero);
        self.assert(is_positive, message);
    }

    /// `length.div_ceil(size)`
    pub(super) fn pieces(&mut self, length: Value, size: Value) -> Value {
        let (whole, spare) = (
            self.binary(BinaryOp::Div, length, size),
            self.binary(BinaryOp::Rem, length, size),
        );
        let one = self.b.constant(1_u64);
        let more = self.binary(BinaryOp::Min, spare, one);
        self.plus(whole, more)
    }

    /// The window that shows all of a buffer.
    fn whole_window(&mut self, part: &Part) -> Window {
        let [zero, one] = [0_u64, 1].map(|number| self.b.constant(number));
        let (mut node, mut spans) = (&part.node, Vec::new());
        while let Form::Axis(Axis {
            inner,
            length: Some(_),
            number,
            ..
        }) = &node.form
        {
            let (along, length) = (spans.len(), self.node_length(node));
            spans.push(Span {
                along,
                length,
                step: Some(one),
                number: *number,
            });
            node = inner;
        }
        Window {
            starts: spans.iter().map(|_| zero).collect(),
            spans,
        }
    }

    fn axis_number(&mut self, axis: &Val, window: &Window) -> Flow<usize> {
        let (axis, rank) = (self.scalar(axis.clone())?, window.spans.len());
        match self.constant(axis).map(|axis| axis.bits()) {
            Some(axis) if axis < rank as u64 => Ok(axis as usize),
            Some(axis) => Err(self.refuse(
                &format!("this view has no axis {axis}"),
                &format!("its axes are numbered below {rank}"),
            )),
            None => Err(self.refuse(
                "the number of this axis is not constant",
                "branch around the code for each axis",
            )),
        }
    }
}
