//! Catches a closure that owns a value which lowering has only lent to it.
//!
//! Without `move`, rustc decides by types whether a closure borrows a variable, takes its value, or borrows through
//! it. Lowering always borrows. That differs only if other code sets the variable before the closure uses it, which
//! rustc forbids for a real borrow. So such a store raises a flag, and the closure faults where it meets one. In all
//! other code the flags are constant, and the optimizer removes them.

use std::collections::HashMap;
use std::rc::{Rc, Weak};

use lanework_ir::{Access, CauseData, Local, Op, Scalar};

use super::Lowering;
use super::layout::{Form, Node};
use super::value::{Place, Val};

/// The smallest thing that a store changes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Unit {
    Local(Local),
    /// The number of a leaf of a memory's type.
    Leaf(usize),
}

/// What one closure borrows: for each unit, its variable and a flag that holds until other code sets it.
pub(super) struct Loan(HashMap<Unit, (&'static str, Local)>);

/// The loans of all closures.
#[derive(Default)]
pub(super) struct Loans {
    made: Vec<Weak<Loan>>,
    /// Those whose closures are being called.
    pub(super) running: Vec<Rc<Loan>>,
}

impl Lowering<'_> {
    /// Lends variables, given with their names, to a new closure.
    pub(super) fn lend(&mut self, variables: &[(&'static str, Place)]) -> Rc<Loan> {
        let mut flags = HashMap::new();
        for (name, place) in variables.iter().filter(|(_, place)| !is_copy(place)) {
            let mut units = Vec::new();
            add_units(place, &mut units);
            for unit in units {
                let (flag, holds) = (self.b.local(*name, Scalar::Bool), self.b.constant(true));
                self.b.set(flag, holds);
                flags.insert(unit, (*name, flag));
            }
        }
        let loan = Rc::new(Loan(flags));
        self.loans.made.retain(|loan| loan.strong_count() > 0);
        self.loans.made.push(Rc::downgrade(&loan));
        loan
    }

    /// Comes before each load and store of a unit.
    pub(super) fn touch(&mut self, unit: Option<Unit>, access: Access) {
        for loan in self.loans.made.iter().filter_map(Weak::upgrade) {
            let Some(&(name, flag)) = unit.and_then(|unit| loan.0.get(&unit)) else {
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
