//! What expressions give, and where it is kept.

use std::cell::OnceCell;
use std::rc::Rc;

use lanework_ir::{Local, Memory, Value, Values};

use crate::tree::At;

/// A value of the user's program.
#[derive(Clone)]
pub(super) enum Val {
    Scalar(Value),
    /// A tuple.
    Record(Vec<Val>),
    Array(Vec<Val>),
    /// A reference, whose indices have been checked. One to a slice or a `View` is to a whole memory.
    Ref(Place),
    Item,
    Range(Box<Range>),
}

/// A range, with the adaptors that were called on it.
#[derive(Clone)]
pub(super) struct Range {
    pub(super) start: Value,
    pub(super) end: Value,
    pub(super) closed: bool,
    pub(super) adaptors: Vec<Adaptor>,
}

#[derive(Clone, Copy)]
pub(super) enum Adaptor {
    Rev,
    /// The step is a `u64` that is not zero.
    StepBy(Value),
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
    Memory(Part),
    Late(Rc<Late>),
}

/// Locals that hold the scalars of a value that is no aggregate.
pub(super) struct Cell {
    /// What was stored first. All that is stored is [like](Val::is_like) it.
    pub(super) first: Val,
    pub(super) locals: Vec<Local>,
}

/// An element of a memory or, with fewer indices than it has axes, an array within it.
#[derive(Clone)]
pub(super) struct Part {
    pub(super) memory: Memory,
    pub(super) indices: Values,
    /// How many of the indices have been checked. A load or a store checks them all by itself.
    pub(super) checked: usize,
}

/// A place that is made by the first store to it, which tells its type.
pub(super) struct Late {
    pub(super) name: &'static str,
    pub(super) at: At,
    pub(super) place: OnceCell<Place>,
}

impl Val {
    pub(super) const UNIT: Self = Self::Record(Vec::new());

    /// The value with each of its scalars replaced, in order.
    pub(super) fn map(&self, replace: &mut dyn FnMut(Value) -> Value) -> Self {
        match self {
            Self::Scalar(value) => Self::Scalar(replace(*value)),
            Self::Record(parts) => {
                Self::Record(parts.iter().map(|part| part.map(replace)).collect())
            }
            Self::Array(parts) => Self::Array(parts.iter().map(|part| part.map(replace)).collect()),
            Self::Ref(Place::Fixed(value)) => Self::Ref(Place::fixed(value.map(replace))),
            Self::Ref(Place::Memory(part)) => {
                let indices = part.indices.iter().map(|&index| replace(index)).collect();
                Self::Ref(Place::Memory(Part { indices, ..*part }))
            }
            Self::Ref(_) | Self::Item => self.clone(),
            Self::Range(range) => {
                let (start, end) = (replace(range.start), replace(range.end));
                let adaptors = range.adaptors.iter().map(|adaptor| match *adaptor {
                    Adaptor::Rev => Adaptor::Rev,
                    Adaptor::StepBy(step) => Adaptor::StepBy(replace(step)),
                });
                Self::Range(Box::new(Range {
                    start,
                    end,
                    closed: range.closed,
                    adaptors: adaptors.collect(),
                }))
            }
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

    /// Whether two values of one Rust type differ only in their scalars, so that a kernel can choose between
    /// them as it runs. References to different variables or buffers do not.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Record(these), Self::Record(those))
            | (Self::Array(these), Self::Array(those)) => {
                these.len() == those.len()
                    && these
                        .iter()
                        .zip(those)
                        .all(|(this, that)| this.is_like(that))
            }
            (Self::Ref(this), Self::Ref(that)) => this.is_like(that),
            (Self::Scalar(_), Self::Scalar(_))
            | (Self::Item, Self::Item)
            | (Self::Range(_), Self::Range(_)) => true,
            _ => false,
        }
    }

    /// The length of each axis of a scalar or of nested arrays of scalars, and one of the scalars.
    pub(super) fn grid(&self) -> Option<(Vec<u64>, Value)> {
        match self {
            Self::Scalar(value) => Some((Vec::new(), *value)),
            Self::Array(elements) => {
                let (mut shape, value) = elements.first()?.grid()?;
                shape.insert(0, elements.len() as u64);
                Some((shape, value))
            }
            _ => None,
        }
    }
}

impl Place {
    pub(super) fn fixed(value: Val) -> Self {
        Self::Fixed(Rc::new(value))
    }

    pub(super) fn whole(memory: Memory) -> Self {
        Self::Memory(Part {
            memory,
            indices: Values::new(),
            checked: 0,
        })
    }

    pub(super) fn late(name: &'static str, at: At) -> Self {
        Self::Late(Rc::new(Late {
            name,
            at,
            place: OnceCell::new(),
        }))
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
            (Self::Record(this), Self::Record(that))
            | (Self::Array(_, this), Self::Array(_, that)) => Rc::ptr_eq(this, that),
            (Self::Memory(this), Self::Memory(that)) => {
                this.memory == that.memory && this.indices.len() == that.indices.len()
            }
            _ => false,
        }
    }
}
