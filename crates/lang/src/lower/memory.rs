//! Places in memory: reaching their elements and fields, and loading and storing them.

use std::rc::Rc;

use lanework_client::Kind;
use lanework_ir::{Access, CauseData, CompareOp, Memory, Op, Scalar, Value, Values};

use super::builtin::Class;
use super::layout::{Axis, Form, Node};
use super::limits::MAX_ARRAY;
use super::loans::Unit;
use super::value::{Enum, Nominal, Place, Val};
use super::{Flow, Lowering, Stop};

/// A memory, or something within it: a row, an element, a field.
#[derive(Clone)]
pub(super) struct Part {
    pub(super) node: Rc<Node>,
    /// An index for each axis on the way to the node.
    indices: Values,
    /// How many of the indices have been checked. A load or a store checks the others.
    checked: usize,
    /// The elements that it shows, if not all.
    pub(super) window: Option<Window>,
    /// Whether it stays as it is while anything refers to it.
    pub(super) is_frozen: bool,
    /// For the copy of an array in registers, the number of loops that make it anew.
    pub(super) remade_by: usize,
}

/// Some of the elements along the next axes of a part: a sub-slice, or a rearranged view.
#[derive(Clone)]
pub(super) struct Window {
    /// The index of the first element along each of those axes.
    pub(super) starts: Values,
    pub(super) spans: Vec<Span>,
}

/// An axis of a window.
#[derive(Clone, Copy)]
pub(super) struct Span {
    /// Which of the starts it moves.
    pub(super) along: usize,
    pub(super) length: Value,
    /// It wraps, so that it can go backwards. A slice has none.
    pub(super) step: Option<Value>,
    /// Its number in a fault.
    pub(super) number: Option<u8>,
}

impl Part {
    pub(super) fn whole(node: Rc<Node>, is_frozen: bool) -> Self {
        Self {
            node,
            indices: Values::new(),
            checked: 0,
            window: None,
            is_frozen,
            remade_by: 0,
        }
    }

    /// The part with each of its scalars replaced, in order.
    pub(super) fn map(&self, replace: &mut dyn FnMut(Value) -> Value) -> Self {
        let mut new = self.clone();
        let mut scalars: Vec<_> = new.indices.iter_mut().collect();
        if let Some(Window { starts, spans }) = &mut new.window {
            scalars.extend(starts);
            scalars.extend(
                spans
                    .iter_mut()
                    .flat_map(|span| std::iter::once(&mut span.length).chain(&mut span.step)),
            );
        }
        scalars
            .into_iter()
            .for_each(|scalar| *scalar = replace(*scalar));
        new
    }

    /// Whether two parts differ only in their scalars.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let form = |part: &Self| {
            let spans = part.window.iter().flat_map(|window| &window.spans);
            (
                part.node.id,
                spans
                    .map(|span| (span.along, span.step.is_some()))
                    .collect::<Vec<_>>(),
            )
        };
        form(self) == form(other)
    }

    pub(super) fn class(&self) -> Class {
        match &self.node.kind {
            Kind::Scalar(scalar) => Class::Scalar(*scalar),
            Kind::Array(..) => Class::Memory,
            Kind::Struct(_) => Class::Struct,
            Kind::Enum(variants) => Class::Enum(variants[0].1.outline),
            Kind::Tuple(_) => Class::Other,
        }
    }

    pub(super) fn nominal(&self) -> Option<Nominal> {
        match &self.node.kind {
            Kind::Struct(record) => Some(Nominal::Declared(record.outline)),
            _ => None,
        }
    }

    /// The tag of an enum.
    pub(super) fn tag(&self) -> Option<Place> {
        match &self.node.form {
            Form::Variants(tag, _) => Some(Place::Memory(self.at(tag))),
            _ => None,
        }
    }

    /// The fields of a variant of an enum, if it can hold that.
    pub(super) fn payload(&self, variant: usize) -> Option<Place> {
        match &self.node.form {
            Form::Variants(_, payloads) if !matches!(payloads[variant].form, Form::Missing(_)) => {
                Some(Place::Memory(self.at(&payloads[variant])))
            }
            _ => None,
        }
    }

    /// The axis that comes next.
    pub(super) fn axis(&self) -> Option<&Axis> {
        match &self.node.form {
            Form::Axis(axis) => Some(axis),
            _ => None,
        }
    }

    fn at(&self, node: &Rc<Node>) -> Self {
        Self {
            node: node.clone(),
            window: None,
            ..self.clone()
        }
    }

    /// What is at an index along the next axis.
    fn inside(mut self, index: Value) -> Self {
        if let Some(axis) = self.axis() {
            self.node = axis.inner.clone();
            self.indices.push(index);
        }
        self
    }
}

impl Lowering<'_> {
    /// The memory of a scalar, and its indices there.
    pub(super) fn address(&mut self, part: &Part) -> Flow<(Memory, Values)> {
        let Form::Leaf(leaf) = &part.node.form else {
            return Err(Stop::Unreachable);
        };
        let Some(plane) = &leaf.plane else {
            return Ok((leaf.memory, part.indices.clone()));
        };
        let (outer, inner) = part
            .indices
            .split_at(part.indices.len() - plane.strides.len());
        let mut first = self.b.constant(plane.first);
        for (&index, &stride) in inner.iter().zip(&plane.strides) {
            let stride = self.b.constant(stride);
            let further = self.times(index, stride);
            first = self.plus(first, further);
        }
        Ok((
            leaf.memory,
            std::iter::once(first)
                .chain(outer.iter().copied())
                .collect(),
        ))
    }

    /// The length of the next axis.
    pub(super) fn part_length(&mut self, part: &Part) -> Value {
        match &part.window {
            Some(window) => window.spans[0].length,
            None => self.node_length(&part.node),
        }
    }

    pub(super) fn node_length(&mut self, node: &Node) -> Value {
        match (&node.form, &node.kind) {
            (
                &Form::Axis(Axis {
                    length: Some((memory, axis)),
                    ..
                }),
                _,
            ) => self.dim(memory, axis),
            (_, Kind::Array(_, length)) => self.b.constant(*length),
            _ => self.b.constant(0_u64),
        }
    }

    /// What is at an index along the next axis. A load or a store may be left to check it.
    pub(super) fn index_part(&mut self, part: Part, index: Value, access: Access) -> Part {
        let (name, axis) = match (&part.window, part.axis()) {
            (Some(window), _) => (format!("{}[..]", part.node.name), window.spans[0].number),
            (None, Some(axis)) if !axis.is_checked_later => (part.node.name.clone(), axis.number),
            _ => return part.inside(index),
        };
        let part = self.check(part, access);
        let length = self.part_length(&part);
        let [known_index, known_length] =
            [index, length].map(|value| self.constant(value).map(|known| known.bits()));
        if known_index.is_none() || known_index >= known_length {
            self.check_index(index, length, CauseData::OutOfBounds { name, axis, access });
        }
        self.part_within(part, index)
    }

    /// What is at an index that is in bounds, of a part whose indices are checked.
    pub(super) fn part_within(&mut self, mut part: Part, index: Value) -> Part {
        if let Some(mut window) = part.window.take() {
            let span = window.spans.remove(0);
            self.move_start(&mut window, span, index);
            match window.spans.is_empty() {
                true => part = window.starts.into_iter().fold(part, Part::inside),
                false => part.window = Some(window),
            }
        } else {
            part = part.inside(index);
        }
        part.checked = part.indices.len();
        part
    }

    /// Makes a window start at an index along one of its axes.
    pub(super) fn move_start(&mut self, window: &mut Window, span: Span, index: Value) {
        let distance = span.step.map_or(index, |step| self.times(index, step));
        let mut start = self.plus(window.starts[span.along], distance);
        // What is in a window is in its memory too.
        let kernel = self.b.kernel();
        if kernel
            .def(index)
            .is_some_and(|def| kernel[def].op == Op::Unchecked)
            && start != index
        {
            start = self.b.value(Op::Unchecked, &[start], Scalar::U64);
        }
        window.starts[span.along] = start;
    }

    /// Checks the indices that have not been.
    pub(super) fn check(&mut self, mut part: Part, access: Access) -> Part {
        if let Some(memory) = part.node.grid() {
            for (axis, &index) in part.indices.iter().enumerate().skip(part.checked) {
                let cause = CauseData::out_of_bounds(&self.b.kernel()[memory], axis, access);
                let length = self.dim(memory, axis);
                self.check_index(index, length, cause);
            }
        }
        part.checked = part.indices.len();
        part
    }

    pub(super) fn check_index(&mut self, index: Value, length: Value, cause: CauseData) {
        let cause = self.b.cause(cause);
        self.b.statement(Op::CheckIndex(cause), &[index, length]);
    }

    /// The length of an axis, which is a constant for an array.
    fn dim(&mut self, memory: Memory, axis: usize) -> Value {
        let data = &self.b.kernel()[memory];
        match data.shape.get(axis) {
            Some(&length) if axis > 0 || data.length.is_none() => self.b.constant(length),
            _ => self.b.dim(memory, axis as u8),
        }
    }

    /// The place of each field, or of each element.
    pub(super) fn parts_in_memory(&mut self, part: &Part, access: Access) -> Flow<Vec<Place>> {
        match &part.node.form {
            Form::Fields(fields) => {
                return Ok(fields
                    .iter()
                    .map(|field| Place::Memory(part.at(field)))
                    .collect());
            }
            Form::Axis(_) => {}
            _ => return Err(Stop::Unreachable),
        }
        let (part, length) = (self.check(part.clone(), access), self.part_length(part));
        let remedy = "index it, or iterate over it";
        match self.constant(length).map(|length| length.bits()) {
            None => Err(self.refuse("a slice is used as a whole", remedy)),
            Some(length) if length > MAX_ARRAY as u64 => {
                Err(self.refuse("this array is too long to be used as a whole", remedy))
            }
            Some(length) => {
                let element = |index| {
                    let index = self.b.constant(index);
                    Place::Memory(self.part_within(part.clone(), index))
                };
                Ok((0..length).map(element).collect())
            }
        }
    }

    pub(super) fn load_part(&mut self, part: &Part) -> Flow<Val> {
        if let Some(large) = self.load_large(part)? {
            return Ok(large);
        }
        match &part.node.kind {
            &Kind::Scalar(scalar) => {
                self.touch(Some(Unit::Leaf(part.node.id)), Access::Read);
                let (memory, indices) = self.address(part)?;
                let word = self.b.load(memory, &indices);
                Ok(Val::Scalar(self.out_of_word(word, scalar)))
            }
            Kind::Enum(variants) => {
                let tag = self.tag(&Place::Memory(part.clone()))?;
                let mut value = Enum::new(variants[0].1.outline, tag);
                for (variant, loaded) in value.payloads.iter_mut().enumerate() {
                    *loaded = part
                        .payload(variant)
                        .map(|payload| self.load(&payload))
                        .transpose()?;
                }
                Ok(Val::Enum(Rc::new(value)))
            }
            kind => {
                let places = self.parts_in_memory(part, Access::Read)?;
                let parts = self.load_each(&places)?;
                Ok(match (kind, part.nominal()) {
                    (Kind::Array(..), _) => Val::Array(parts),
                    (_, Some(nominal)) => Val::Struct(nominal, parts),
                    _ => Val::Record(parts),
                })
            }
        }
    }

    pub(super) fn store_part(&mut self, part: &Part, value: Val) -> Flow<()> {
        match (&part.node.form, self.as_repeat(value)) {
            (Form::Missing(site), value) => self.plan_variant(site.as_ref(), &value),
            (_, Val::Scalar(value)) => {
                self.touch(Some(Unit::Leaf(part.node.id)), Access::Write);
                let (memory, indices) = self.address(part)?;
                let word = self.in_word(value, self.b.kernel()[memory].element);
                self.b.store(memory, &indices, word);
                Ok(())
            }
            (Form::Variants(tag, payloads), Val::Enum(value)) => {
                self.store_part(&part.at(tag), Val::Scalar(value.tag))?;
                // Every scalar is written, so that reading the whole value meets nothing unwritten.
                payloads
                    .iter()
                    .zip(&value.payloads)
                    .try_for_each(|(node, payload)| match payload {
                        Some(payload) => self.store_part(&part.at(node), payload.clone()),
                        None if matches!(node.form, Form::Missing(_)) => Ok(()),
                        None => {
                            let zeros = self.zeros_of(&node.kind);
                            self.store_part(&part.at(node), zeros)
                        }
                    })
            }
            (_, value @ (Val::Repeat(..) | Val::Large(_))) => {
                let to = Place::Memory(self.check(part.clone(), Access::Write));
                self.copy_elements(&to, &Place::fixed(value))
            }
            (_, Val::Record(parts) | Val::Struct(_, parts) | Val::Array(parts)) => {
                let places = self.parts_in_memory(part, Access::Write)?;
                (places.iter().zip(parts)).try_for_each(|(place, part)| self.store(place, part))
            }
            _ => Err(self.unsupported("this assignment")),
        }
    }

    /// The scalar whose bits a word holds.
    fn out_of_word(&mut self, word: Value, scalar: Scalar) -> Value {
        match scalar {
            _ if self.scalar_of(word) == scalar => word,
            Scalar::Bool => {
                let zero = self.integer_like(word, 0);
                self.compare(CompareOp::Ne, word, zero)
            }
            _ if scalar.is_float() => {
                let bits = self.cast(word, lanework_client::planes::word(scalar));
                self.compute(Op::Bitcast, &[bits], scalar)
            }
            _ => self.cast(word, scalar),
        }
    }

    fn in_word(&mut self, value: Value, word: Scalar) -> Value {
        match self.scalar_of(value) {
            scalar if scalar != word && scalar.is_float() => self.unsigned(value),
            _ => self.cast(value, word),
        }
    }
}
