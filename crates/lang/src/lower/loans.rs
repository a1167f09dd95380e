//! Catches a closure that owns a value which lowering has only lent to it.
//!
//! Without `move`, rustc decides by types whether a closure borrows a variable, takes its value, or borrows through
//! it. Lowering always borrows. That differs only if other code sets the variable before the closure uses it, which
//! rustc forbids for a real borrow. So such a store raises a flag, and the closure faults where it meets one. In all
//! other code the flags are constant, and the optimizer removes them.

use std::collections::HashMap;
use std::rc::{Rc, Weak};

use lanework_ir::{Access, CauseData, Local, Op, Scalar};

use super::layout::{Form, Node};
use super::value::{Place, Val};
use super::{Flow, Lowering};
use crate::tree::Capture;

/// The smallest thing that a store changes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Unit {
    Local(Local),
    /// The number of a leaf of a memory's type.
    Leaf(usize),
}

/// What one closure borrows.
pub(super) struct Loan {
    /// For each unit, its variable and a flag that holds until other code sets it.
    flags: HashMap<Unit, (&'static str, Local)>,
    /// The number of loops around the closure.
    loops: usize,
}

impl Loan {
    /// Whether one place can hold a closure with either loan.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.flags == other.flags
    }

    /// Whether a place within so many loops would keep the closure beyond its round, where the flags tell nothing.
    pub(super) fn is_outlived_by(&self, loops: usize) -> bool {
        !self.flags.is_empty() && loops < self.loops
    }
}

/// The loans of all closures.
#[derive(Default)]
pub(super) struct Loans {
    made: Vec<Weak<Loan>>,
    /// Those whose closures are being called.
    pub(super) running: Vec<Rc<Loan>>,
}

impl Lowering<'_> {
    /// The units that a new closure may take from a variable. Naming them is a use by the closures that are running.
    pub(super) fn named_units(&mut self, capture: &Capture, place: &Place) -> Vec<Unit> {
        let mut units = Vec::new();
        for path in capture.paths {
            self.add_units_at(place, path, &mut units);
        }
        for &unit in &units {
            self.touch(Some(unit), Access::Read);
        }
        if is_copy(place) { Vec::new() } else { units }
    }

    fn add_units_at(&mut self, place: &Place, path: &[&str], units: &mut Vec<Unit>) {
        let has_fields = match place.settled() {
            Place::Record(_) | Place::Struct(..) => true,
            Place::Memory(part) => matches!(part.node.form, Form::Fields(_)),
            _ => false,
        };
        match path {
            [name, rest @ ..] if has_fields => {
                // Without the field, the name is another variable's.
                if let Ok(field) = self.field(place, name, Access::Read) {
                    self.add_units_at(&field, rest, units);
                }
            }
            _ => add_units(place, units),
        }
    }

    /// Loads a whole variable for a new closure, which may name only some of it.
    pub(super) fn load_for_closure(&mut self, place: &Place) -> Flow<Val> {
        let running = std::mem::take(&mut self.loans.running);
        let value = self.load(place);
        self.loans.running = running;
        value
    }

    /// Lends units, given with their variables' names, to a new closure.
    pub(super) fn lend(&mut self, units: Vec<(&'static str, Unit)>) -> Rc<Loan> {
        let mut flags = HashMap::new();
        for (name, unit) in units {
            flags.entry(unit).or_insert_with(|| {
                let (flag, holds) = (self.b.local(name, Scalar::Bool), self.b.constant(true));
                self.b.set(flag, holds);
                (name, flag)
            });
        }
        let loops = self.loops.len();
        let loan = Rc::new(Loan { flags, loops });
        self.loans.made.retain(|loan| loan.strong_count() > 0);
        self.loans.made.push(Rc::downgrade(&loan));
        loan
    }

    /// Comes before each load and store of a unit.
    pub(super) fn touch(&mut self, unit: Option<Unit>, access: Access) {
        for loan in self.loans.made.iter().filter_map(Weak::upgrade) {
            let Some(&(name, flag)) = unit.and_then(|unit| loan.flags.get(&unit)) else {
                continue;
            };
            if (self.loans.running.iter()).any(|running| Rc::ptr_eq(running, &loan)) {
                let text = format!(
                    "`{name}` was set again after this closure took it; write `move` on the closure"
                );
                let (cause, holds) = (self.b.cause(CauseData::Assertion(text)), self.b.get(flag));
                self.b.statement(Op::Assert(cause), &[holds]);
            } else if access == Access::Write {
                let holds = self.b.constant(false);
                self.b.set(flag, holds);
            }
        }
    }
}

/// The unit that a place is, if it has no parts.
pub(super) fn unit_of(place: &Place) -> Option<Unit> {
    match place.settled() {
        Place::Cell(cell) => cell.locals.first().copied().map(Unit::Local),
        Place::Pointer(pointer) => Some(Unit::Local(pointer.which)),
        _ => None,
    }
}

fn add_units(place: &Place, units: &mut Vec<Unit>) {
    match place.settled() {
        Place::Record(parts) | Place::Struct(_, parts) | Place::Array(_, parts) => {
            parts.iter().for_each(|part| add_units(part, units));
        }
        // An enum is taken and set only as a whole.
        Place::Enum(place) => add_units(&place.tag, units),
        Place::Memory(part) => add_leaves(&part.node, units),
        place => units.extend(unit_of(place)),
    }
}

fn add_leaves(node: &Node, units: &mut Vec<Unit>) {
    match &node.form {
        Form::Leaf(_) => units.push(Unit::Leaf(node.id)),
        Form::Axis(axis) => add_leaves(&axis.inner, units),
        Form::Fields(fields) => fields.iter().for_each(|field| add_leaves(field, units)),
        Form::Variants(tag, _) => add_leaves(tag, units),
        Form::Missing(_) => {}
    }
}

/// Whether a place surely holds only numbers, which a closure never takes without `move`.
fn is_copy(place: &Place) -> bool {
    match place.settled() {
        Place::Cell(cell) => matches!(cell.first, Val::Scalar(_)),
        Place::Record(parts) | Place::Array(_, parts) => parts.iter().all(is_copy),
        Place::Memory(part) => has_only_numbers(&part.node),
        _ => false,
    }
}

fn has_only_numbers(node: &Node) -> bool {
    match &node.form {
        Form::Axis(axis) => has_only_numbers(&axis.inner),
        form => matches!(form, Form::Leaf(_)),
    }
}
