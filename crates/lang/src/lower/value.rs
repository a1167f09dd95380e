//! What expressions give, and where it is kept.

use std::rc::Rc;

use lanework_client::Outline;
use lanework_ir::{Local, Value, Values};

use super::closure::Code;
use super::growth::{EnumPlace, Late, Pointer};
use super::iterate::Iter;
use super::memory::Part;
use crate::tree::At;

/// A value of the user's program.
#[derive(Clone)]
pub(super) enum Val {
    Scalar(Value),
    /// A tuple.
    Record(Vec<Val>),
    /// A struct with its fields in the order of their declarations, or a closure with what it captures.
    Struct(Nominal, Vec<Val>),
    Enum(Rc<Enum>),
    Array(Vec<Val>),
    /// A long array of one value, and its length.
    Repeat(Rc<Val>, usize),
    /// A long array, at a place that stays as it is.
    Large(Place),
    /// A reference or a view, whose indices have been checked.
    Ref(Place),
    Item,
    Range(Box<Range>),
    Iter(Box<Iter>),
}

/// The type of a [`Val::Struct`].
#[derive(Clone)]
pub(super) enum Nominal {
    Declared(&'static Outline),
    Closure(Rc<Code>),
}

/// The value of an enum.
#[derive(Clone)]
pub(super) struct Enum {
    pub(super) outline: &'static Outline,
    /// The index of the variant, as a `u32`.
    pub(super) tag: Value,
    /// A tuple of fields for each variant that it may be. Only that of the tag means anything.
    pub(super) payloads: Vec<Option<Val>>,
}

/// A range, which may lack either end.
#[derive(Clone)]
pub(super) struct Range {
    pub(super) start: Option<Value>,
    pub(super) end: Option<Value>,
    pub(super) closed: bool,
}

/// Where a value is kept.
#[derive(Clone)]
pub(super) enum Place {
    /// Nowhere, since it never changes.
    Fixed(Rc<Val>),
    Cell(Rc<Cell>),
    /// A place for each field.
    Record(Rc<[Place]>),
    /// A place for each element of an array, in the variable that is declared at this point of the source.
    Array(At, Rc<[Place]>),
    Struct(Nominal, Rc<[Place]>),
    Enum(Rc<EnumPlace>),
    Pointer(Rc<Pointer>),
    Choice(Rc<Choice>),
    Memory(Part),
    Late(Rc<Late>),
}

/// Locals that hold the scalars of a value that is no aggregate.
pub(super) struct Cell {
    /// What was stored first. All that is stored is [like](Val::is_like) it.
    pub(super) first: Val,
    pub(super) locals: Vec<Local>,
}

/// One of several places, whose indices have been checked.
pub(super) struct Choice {
    /// Which one, as a `u32`.
    pub(super) index: Value,
    /// There is at least one.
    pub(super) options: Vec<Place>,
}

impl Nominal {
    /// Whether the values of one Rust type have the same code.
    pub(super) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Declared(this), Self::Declared(that)) => this.name == that.name,
            (Self::Closure(this), Self::Closure(that)) => this.is(that),
            _ => false,
        }
    }
}

impl Enum {
    /// A value that can only be a variant without fields.
    pub(super) fn new(outline: &'static Outline, tag: Value) -> Self {
        let payloads =
            (outline.variants.iter()).map(|variant| variant.fields.is_empty().then_some(Val::UNIT));
        Self {
            outline,
            tag,
            payloads: payloads.collect(),
        }
    }
}

impl Val {
    pub(super) const UNIT: Self = Self::Record(Vec::new());

    /// The fields of a tuple or a struct, or the elements of an array.
    pub(super) fn parts(&self) -> Option<&[Self]> {
        match self {
            Self::Record(parts) | Self::Struct(_, parts) | Self::Array(parts) => Some(parts),
            _ => None,
        }
    }

    /// A tuple, a struct or an array like this one, with other parts.
    pub(super) fn with_parts(&self, parts: Vec<Self>) -> Self {
        match self {
            Self::Struct(nominal, _) => Self::Struct(nominal.clone(), parts),
            Self::Array(_) => Self::Array(parts),
            _ => Self::Record(parts),
        }
    }

    /// Whether two values of one Rust type have parts that correspond.
    pub(super) fn is_built_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Struct(this, _), Self::Struct(that, _)) if !this.is(that) => false,
            _ => (self.parts().zip(other.parts()))
                .is_some_and(|(these, those)| these.len() == those.len()),
        }
    }

    /// The value with each of its scalars replaced, in order.
    pub(super) fn map(&self, replace: &mut dyn FnMut(Value) -> Value) -> Self {
        match self {
            Self::Scalar(value) => Self::Scalar(replace(*value)),
            Self::Record(parts) | Self::Struct(_, parts) | Self::Array(parts) => {
                self.with_parts(parts.iter().map(|part| part.map(replace)).collect())
            }
            Self::Enum(value) => Self::Enum(Rc::new(Enum {
                outline: value.outline,
                tag: replace(value.tag),
                payloads: (value.payloads.iter())
                    .map(|payload| Some(payload.as_ref()?.map(replace)))
                    .collect(),
            })),
            Self::Ref(place) => Self::Ref(place.map(replace)),
            Self::Repeat(element, length) => Self::Repeat(Rc::new(element.map(replace)), *length),
            Self::Large(place) => Self::Large(place.map(replace)),
            Self::Iter(iter) => Self::Iter(Box::new(iter.map(replace))),
            Self::Item => Self::Item,
            Self::Range(range) => Self::Range(Box::new(Range {
                start: range.start.map(&mut *replace),
                end: range.end.map(replace),
                closed: range.closed,
            })),
        }
    }

    /// All of the value that is known only when the kernel runs.
    pub(super) fn scalars(&self) -> Values {
        let mut scalars = Values::new();
        self.map(&mut |value| {
            scalars.push(value);
            value
        });
        scalars
    }

    /// The value with other scalars.
    pub(super) fn with_scalars(&self, scalars: impl IntoIterator<Item = Value>) -> Self {
        let mut scalars = scalars.into_iter();
        self.map(&mut |old| scalars.next().unwrap_or(old))
    }

    /// Whether two values of one Rust type differ only in their scalars, so that the same locals can hold
    /// either. References to different variables or buffers do not.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            _ if let (Some(these), Some(those)) = (self.parts(), other.parts()) => {
                self.is_built_like(other)
                    && these
                        .iter()
                        .zip(those)
                        .all(|(this, that)| this.is_like(that))
            }
            (Self::Enum(this), Self::Enum(that)) => {
                (this.payloads.iter().zip(&that.payloads)).all(|pair| match pair {
                    (Some(this), Some(that)) => this.is_like(that),
                    (this, that) => this.is_none() && that.is_none(),
                })
            }
            (Self::Ref(this), Self::Ref(that)) | (Self::Large(this), Self::Large(that)) => {
                this.is_like(that)
            }
            (Self::Repeat(this, these), Self::Repeat(that, those)) => {
                these == those && this.is_like(that)
            }
            (Self::Iter(this), Self::Iter(that)) => this.is_like(that),
            (Self::Scalar(_), Self::Scalar(_))
            | (Self::Item, Self::Item)
            | (Self::Range(_), Self::Range(_)) => true,
            _ => false,
        }
    }
}

impl Place {
    pub(super) fn fixed(value: Val) -> Self {
        match value {
            Val::Large(place) => place,
            value => Self::Fixed(Rc::new(value)),
        }
    }

    pub(super) fn choice(index: Value, options: Vec<Self>) -> Self {
        Self::Choice(Rc::new(Choice { index, options }))
    }

    /// The place with each scalar replaced that a reference to it holds, in order.
    pub(super) fn map(&self, replace: &mut dyn FnMut(Value) -> Value) -> Self {
        match self {
            Self::Fixed(value) => Self::fixed(value.map(replace)),
            Self::Memory(part) => Self::Memory(part.map(replace)),
            Self::Choice(choice) => Self::choice(
                replace(choice.index),
                choice
                    .options
                    .iter()
                    .map(|option| option.map(replace))
                    .collect(),
            ),
            _ => self.clone(),
        }
    }

    /// The place itself, or what a late one has become.
    pub(super) fn settled(&self) -> &Self {
        match self {
            Self::Late(late) => late.place.get().unwrap_or(self),
            _ => self,
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Fixed(this), Self::Fixed(that)) => this.is_like(that),
            (Self::Cell(this), Self::Cell(that)) => Rc::ptr_eq(this, that),
            (Self::Enum(this), Self::Enum(that)) => Rc::ptr_eq(this, that),
            (Self::Pointer(this), Self::Pointer(that)) => Rc::ptr_eq(this, that),
            (Self::Choice(this), Self::Choice(that)) => {
                this.options.len() == that.options.len()
                    && (this.options.iter().zip(&that.options))
                        .all(|(this, that)| this.is_like(that))
            }
            (Self::Record(this), Self::Record(that))
            | (Self::Struct(_, this), Self::Struct(_, that))
            | (Self::Array(_, this), Self::Array(_, that)) => Rc::ptr_eq(this, that),
            (Self::Memory(this), Self::Memory(that)) => this.is_like(that),
            _ => false,
        }
    }
}
