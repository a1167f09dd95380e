//! Expressions that name a place: variables, fields, elements and what references point to.

use lanework_ir::{Access, CauseData, CompareOp, Query, Scalar, Value};

use super::builtin::Class;
use super::value::{Place, Val};
use super::{Flow, Lowering, Stop};
use crate::tree::{Expr, ExprKind};

impl Lowering<'_> {
    /// The place that an expression names, or a temporary that holds its value. Indices into memory may
    /// be left for the load or the store to check.
    pub(super) fn place(&mut self, expr: &Expr, access: Access) -> Flow<Place> {
        self.located(expr.at, |this| match expr.kind {
            ExprKind::Variable(variable) => {
                let place = this.frame.variables.get(&variable);
                // Only a pattern that never matches leaves a variable unbound.
                place
                    .map(|place| place.settled().clone())
                    .ok_or(Stop::Unreachable)
            }
            ExprKind::Deref(reference) => match this.expr(reference)? {
                Val::Ref(place) => Ok(place),
                _ => Err(this.unsupported("this dereference")),
            },
            ExprKind::Field(base, field) => {
                let base = this.referent(base, access)?;
                this.field(&base, field, access)
            }
            ExprKind::Overloadable(read, write, inner)
                if let ExprKind::Index(base, index) = inner.kind =>
            {
                let [read, write] = [this.overload(read)?, this.overload(write)?];
                // Without an `IndexMut` the element is only read, though what it refers to may change.
                match (write.filter(|_| access == Access::Write), read) {
                    (Some(traced), _) => this.overloaded_index(traced, [base, index], access),
                    (None, Some(traced)) => {
                        this.overloaded_index(traced, [base, index], Access::Read)
                    }
                    (None, None) => this.place(inner, access),
                }
            }
            ExprKind::Index(base, index) => {
                let mut base = this.referent(base, access)?;
                if !is_quiet(index) {
                    base = this.checked(base, access);
                }
                if matches!(this.peek(&base), Class::Struct | Class::Enum(_)) {
                    return Err(this.refuse(
                        "this index is not device code",
                        "put `#[device]` on its `impl`",
                    ));
                }
                let indices = match this.expr(index)? {
                    Val::Range(range) => return this.sub_slice(base, &range, access),
                    Val::Item => this.query(Query::Global),
                    index @ (Val::Scalar(_) | Val::Array(_)) => index.scalars().to_vec(),
                    _ => return Err(this.unsupported("this index")),
                };
                indices
                    .into_iter()
                    .try_fold(base, |base, index| this.element(base, index, access))
            }
            _ => match this.expr(expr)? {
                reference @ Val::Ref(_) if access == Access::Read => Ok(Place::fixed(reference)),
                value => this.hold(value, "a temporary", access),
            },
        })
    }

    /// The place of an expression, behind any number of references.
    pub(super) fn referent(&mut self, expr: &Expr, access: Access) -> Flow<Place> {
        let place = self.place(expr, access)?;
        self.behind_references(place)
    }

    pub(super) fn behind_references(&mut self, mut place: Place) -> Flow<Place> {
        while self.peek(&place) == Class::Reference
            && let Val::Ref(referent) = self.load(&place)?
        {
            place = referent;
        }
        Ok(place)
    }

    /// A value, or what it refers to.
    pub(super) fn without_references(&mut self, mut value: Val) -> Flow<Val> {
        while let Val::Ref(place) = value {
            value = self.load(&place)?;
        }
        Ok(value)
    }

    /// The place with all its indices checked.
    pub(super) fn checked(&mut self, place: Place, access: Access) -> Place {
        match place {
            Place::Memory(part) => Place::Memory(self.check(part, access)),
            other => other,
        }
    }

    /// The places of the fields of a tuple or a struct, or of the elements of an array.
    pub(super) fn parts(&mut self, place: &Place, access: Access) -> Flow<Vec<Place>> {
        match place.settled() {
            Place::Record(parts) | Place::Struct(_, parts) | Place::Array(_, parts) => {
                Ok(parts.to_vec())
            }
            Place::Memory(part) => self.parts_in_memory(part, access),
            Place::Fixed(value) if let Some(parts) = value.parts() => {
                Ok(parts.iter().cloned().map(Place::fixed).collect())
            }
            Place::Choice(choice) => {
                let each = choice
                    .options
                    .iter()
                    .map(|option| self.parts(option, access));
                let each = each.collect::<Flow<Vec<_>>>()?;
                if each.iter().any(|parts| parts.len() != each[0].len()) {
                    return Err(self.unsupported("taking apart a slice whose length varies"));
                }
                let options =
                    |index: usize| each.iter().map(|parts| parts[index].clone()).collect();
                Ok((0..each[0].len())
                    .map(|index| Place::choice(choice.index, options(index)))
                    .collect())
            }
            _ => Err(self.unsupported("taking this value apart")),
        }
    }

    /// The length of an array or a slice.
    pub(super) fn length(&mut self, place: &Place) -> Flow<Value> {
        let length = match place {
            Place::Memory(part) => return Ok(self.part_length(part)),
            Place::Fixed(array) if let Val::Repeat(_, length) = **array => length,
            Place::Choice(choice) => {
                let length = self.in_each(choice, &mut |this, option| {
                    this.length(option).map(Val::Scalar)
                })?;
                return self.scalar(length);
            }
            _ => self.parts(place, Access::Read)?.len(),
        };
        Ok(self.b.constant(length))
    }

    /// The element at an index that is known to be in bounds.
    pub(super) fn element_within(
        &mut self,
        base: Place,
        index: Value,
        access: Access,
    ) -> Flow<Place> {
        match self.checked(base, access) {
            Place::Memory(part) => Ok(Place::Memory(self.part_within(part, index))),
            base => self.element(base, index, access),
        }
    }

    pub(super) fn element(&mut self, base: Place, index: Value, access: Access) -> Flow<Place> {
        if let Place::Memory(part) = base {
            return Ok(Place::Memory(self.index_part(part, index, access)));
        }
        if let Place::Fixed(array) = &base
            && let Val::Repeat(element, length) = &**array
        {
            self.check_element(&base, index, *length, access);
            return Ok(Place::fixed(Val::clone(element)));
        }
        if let Place::Choice(choice) = &base {
            let element = self.in_each(choice, &mut |this, option| {
                let element = this.element(option.clone(), index, access)?;
                Ok(Val::Ref(this.checked(element, access)))
            })?;
            let Val::Ref(element) = element else {
                return Err(self.unsupported("this index"));
            };
            return Ok(element);
        }
        let mut elements = self.parts(&base, access)?;
        let known = self.constant(index).map(|index| index.bits());
        if let Some(index) = known.filter(|&index| index < elements.len() as u64) {
            return Ok(elements.swap_remove(index as usize));
        }
        if let Place::Fixed(array) = &base
            && let Some(table) = self.table_of(array)
        {
            return self.element(Place::Memory(table), index, access);
        }
        self.check_element(&base, index, elements.len(), access);
        match (base, elements.first()) {
            (_, first) if first.is_none() || known.is_some() => Err(Stop::Unreachable),
            // Any element will do for now: the kernel is lowered again, with the array in memory.
            (Place::Array(at, _), Some(first)) if self.plan.addressed.insert(at) => {
                Ok(first.clone())
            }
            (Place::Fixed(_), _) => self.select_element(elements, index),
            _ => Ok(Place::choice(self.cast(index, Scalar::U32), elements)),
        }
    }

    /// Checks an index into an array that is in no memory.
    fn check_element(&mut self, array: &Place, index: Value, length: usize, access: Access) {
        let (length, name, axis) = (self.b.constant(length), self.name_of(array), None);
        self.check_index(index, length, CauseData::OutOfBounds { name, axis, access });
    }

    /// The element of an array that never changes, at an index that has been checked.
    fn select_element(&mut self, elements: Vec<Place>, index: Value) -> Flow<Place> {
        let mut chosen = self.load(&elements[0])?;
        for (position, place) in elements.iter().enumerate().skip(1) {
            let element = self.load(place)?;
            if !element.is_like(&chosen) {
                return Ok(Place::choice(self.cast(index, Scalar::U32), elements));
            }
            let position = self.b.constant(position);
            let is_this = self.compare(CompareOp::Eq, index, position);
            let pairs = element.scalars().into_iter().zip(chosen.scalars());
            chosen = element
                .with_scalars(pairs.map(|(this, other)| self.b.select(is_this, this, other)));
        }
        Ok(Place::fixed(chosen))
    }

    /// What a fault calls an array that is in no memory: the first variable that holds it.
    fn name_of(&self, array: &Place) -> String {
        let names = self.frame.names.iter().filter(|(variable, _)| {
            match (
                self.frame.variables.get(variable).map(Place::settled),
                array,
            ) {
                (Some(Place::Fixed(this)), Place::Fixed(that)) => std::rc::Rc::ptr_eq(this, that),
                (Some(Place::Array(this, _)), Place::Array(that, _)) => this == that,
                _ => false,
            }
        });
        names
            .map(|&(_, name)| name)
            .next()
            .unwrap_or("an array")
            .to_owned()
    }
}

/// Whether an expression names a place.
pub(super) fn is_place(expr: &Expr) -> bool {
    match expr.kind {
        ExprKind::Variable(_) | ExprKind::Deref(_) | ExprKind::Index(..) | ExprKind::Field(..) => {
            true
        }
        ExprKind::Overloadable(_, _, inner) => is_place(inner),
        _ => false,
    }
}

/// Whether evaluating an expression surely changes nothing and goes on, faults aside. A check that is put
/// off until after it cannot be told from one before.
pub(super) fn is_quiet(expr: &Expr) -> bool {
    match expr.kind {
        ExprKind::Constant(_) | ExprKind::Variable(_) => true,
        ExprKind::Unary(_, x)
        | ExprKind::Cast(x, _)
        | ExprKind::Field(x, _)
        | ExprKind::Overloadable(_, _, x)
        | ExprKind::Deref(x) => is_quiet(x),
        ExprKind::Binary(_, x, y) | ExprKind::Index(x, y) => is_quiet(x) && is_quiet(y),
        _ => false,
    }
}
