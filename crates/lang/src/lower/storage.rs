//! Making places, and moving values in and out of them.

use std::rc::Rc;

use lanework_ir::{Access, BinaryOp, CauseData, CompareOp, Memory, Op, Scalar, Value};

use super::value::{Cell, Part, Place, Val};
use super::{Flow, Lowering, Stop, Table};
use crate::tree::At;

/// The most scalars of an array that is handled one scalar at a time, by selects or by stores.
pub(super) const SMALL_ARRAY: usize = 16;

/// The most scalars of an array that starts as locals.
const LOCAL_ARRAY: usize = 256;

impl Lowering<'_> {
    /// A new place that holds a value, for the variable or the temporary that is being lowered.
    pub(super) fn hold(&mut self, value: Val, name: &str, access: Access) -> Flow<Place> {
        let scalars = value.scalars();
        let is_cheap = scalars.len() <= SMALL_ARRAY
            || scalars
                .iter()
                .all(|&scalar| self.constant(scalar).is_some());
        if access == Access::Read && is_cheap {
            return Ok(Place::fixed(value));
        }
        let place = self.allocate(&value, name, self.at);
        self.store(&place, value)?;
        Ok(place)
    }

    fn allocate(&mut self, like: &Val, name: &str, at: At) -> Place {
        match like {
            Val::Record(parts) => {
                let parts = parts.iter().enumerate();
                Place::Record(
                    parts
                        .map(|(index, part)| self.allocate(part, &format!("{name}.{index}"), at))
                        .collect(),
                )
            }
            Val::Array(elements) => {
                if let Some((shape, element)) = like.grid()
                    && (self.plan.addressed.contains(&at) || like.scalars().len() > LOCAL_ARRAY)
                {
                    return Place::whole(self.b.private(name, self.scalar_of(element), &shape));
                }
                let elements = elements.iter().enumerate();
                let places = elements.map(|(index, element)| {
                    self.allocate(element, &format!("{name}[{index}]"), at)
                });
                Place::Array(at, places.collect())
            }
            _ => {
                let locals = like
                    .scalars()
                    .into_iter()
                    .map(|scalar| self.b.local(name, self.scalar_of(scalar)));
                Place::Cell(Rc::new(Cell {
                    locals: locals.collect(),
                    first: like.clone(),
                }))
            }
        }
    }

    pub(super) fn load(&mut self, place: &Place) -> Flow<Val> {
        match place.settled() {
            Place::Fixed(value) => Ok(Val::clone(value)),
            Place::Cell(cell) => Ok(cell
                .first
                .with_scalars(cell.locals.iter().map(|&local| self.b.get(local)))),
            Place::Record(parts) => parts
                .iter()
                .map(|part| self.load(part))
                .collect::<Flow<_>>()
                .map(Val::Record),
            Place::Array(_, parts) => parts
                .iter()
                .map(|part| self.load(part))
                .collect::<Flow<_>>()
                .map(Val::Array),
            Place::Memory(part) if self.is_element(part) => {
                Ok(Val::Scalar(self.b.load(part.memory, &part.indices)))
            }
            Place::Memory(part) => {
                let elements = self.elements(part, Access::Read)?;
                elements
                    .iter()
                    .map(|element| self.load(element))
                    .collect::<Flow<_>>()
                    .map(Val::Array)
            }
            // Rust reads no variable before it is set, so no path that is lowered leads here.
            Place::Late(_) => Err(Stop::Unreachable),
        }
    }

    pub(super) fn store(&mut self, place: &Place, value: Val) -> Flow<()> {
        match (place.settled(), value) {
            (Place::Late(late), value) => {
                let place = self.allocate(&value, late.name, late.at);
                self.store(late.place.get_or_init(|| place), value)
            }
            (Place::Cell(cell), value) => {
                self.expect_alike(&cell.first, &value)?;
                cell.locals
                    .iter()
                    .zip(value.scalars())
                    .for_each(|(&local, scalar)| self.b.set(local, scalar));
                Ok(())
            }
            (
                Place::Record(places) | Place::Array(_, places),
                Val::Record(parts) | Val::Array(parts),
            ) => places
                .iter()
                .zip(parts)
                .try_for_each(|(place, part)| self.store(place, part)),
            (Place::Memory(part), Val::Scalar(value)) => {
                self.b.store(part.memory, &part.indices, value);
                Ok(())
            }
            (Place::Memory(part), Val::Array(values)) => self.store_array(part, values),
            _ => Err(self.unsupported("this assignment")),
        }
    }

    fn store_array(&mut self, part: &Part, values: Vec<Val>) -> Flow<()> {
        let scalars: Vec<_> = values.iter().flat_map(Val::scalars).collect();
        if scalars.len() > SMALL_ARRAY && scalars.iter().all(|&scalar| scalar == scalars[0]) {
            let part = self.check(part.clone(), Access::Write);
            self.fill(part.memory, &part.indices, scalars[0]);
            return Ok(());
        }
        let places = self.elements(part, Access::Write)?;
        places
            .iter()
            .zip(values)
            .try_for_each(|(place, value)| self.store(place, value))
    }

    /// Stores one value in every element under `indices`, with a loop for each axis that is left.
    fn fill(&mut self, memory: Memory, indices: &[Value], value: Value) {
        let Some(&length) = self.b.kernel()[memory].shape.get(indices.len()) else {
            return self.b.store(memory, indices, value);
        };
        let [zero, one, length] = [0, 1, length].map(|number| self.b.constant(number));
        let index = self.b.open(&[Scalar::U64.into()])[0];
        let more = self.b.compare(CompareOp::Lt, index, length);
        let head = self.b.close(&[more]);
        self.b.open(&[]);
        self.fill(memory, &[indices, &[index]].concat(), value);
        let next = self.b.binary(BinaryOp::Add, index, one);
        let body = self.b.close(&[next]);
        self.b.inst(Op::Loop, &[zero], &[], &[head, body]);
    }

    /// The place of each element of an array in memory.
    pub(super) fn elements(&mut self, part: &Part, access: Access) -> Flow<Vec<Place>> {
        let Some(&length) = self.b.kernel()[part.memory].shape.get(part.indices.len()) else {
            return Err(self.refuse(
                "a buffer is used as a whole",
                "index it, one element at a time",
            ));
        };
        if length > super::expr::MAX_ARRAY as u64 {
            return Err(self.refuse(
                "this array is too long to be used as a whole",
                "index it, one element at a time",
            ));
        }
        let part = self.check(part.clone(), access);
        let element = |index| {
            let mut element = part.clone();
            element.indices.push(self.b.constant(index));
            element.checked += 1;
            Place::Memory(element)
        };
        Ok((0..length).map(element).collect())
    }

    /// Checks the indices that have not been.
    pub(super) fn check(&mut self, mut part: Part, access: Access) -> Part {
        for (axis, &index) in part.indices.iter().enumerate().skip(part.checked) {
            let cause = CauseData::out_of_bounds(&self.b.kernel()[part.memory], axis, access);
            let length = self.dim(part.memory, axis);
            self.check_index(index, length, cause);
        }
        part.checked = part.indices.len();
        part
    }

    pub(super) fn check_index(&mut self, index: Value, length: Value, cause: CauseData) {
        let cause = self.b.cause(cause);
        self.b.statement(Op::CheckIndex(cause), &[index, length]);
    }

    /// The length of an axis, which is a constant for an array.
    pub(super) fn dim(&mut self, memory: Memory, axis: usize) -> Value {
        match self.b.kernel()[memory].shape.get(axis) {
            Some(&length) => self.b.constant(length),
            None => self.b.dim(memory, axis as u8),
        }
    }

    pub(super) fn is_element(&self, part: &Part) -> bool {
        part.indices.len() >= self.b.kernel()[part.memory].rank
    }

    /// The memory of a large constant array, if the value is one and an earlier attempt has planned it.
    pub(super) fn table(&mut self, value: &Val) -> Option<Memory> {
        let (shape, _) = value.grid()?;
        let elements = value
            .scalars()
            .iter()
            .map(|&scalar| self.constant(scalar))
            .collect::<Option<Vec<_>>>()?;
        let table = Table { shape, elements };
        match self
            .plan
            .tables
            .iter()
            .position(|planned| *planned == table)
        {
            Some(index) => self.tables.get(index).copied(),
            None => {
                self.plan.tables.push(table);
                None
            }
        }
    }

    pub(super) fn fill_tables(&mut self) -> Flow<()> {
        for Table { shape, elements } in self.plan.tables.clone() {
            let scalar = elements
                .first()
                .map_or(Scalar::U8, |element| element.scalar());
            let memory = self.b.private("a constant array", scalar, &shape);
            let mut level: Vec<_> = elements
                .into_iter()
                .map(|element| Val::Scalar(self.b.constant(element)))
                .collect();
            for &length in shape.iter().rev() {
                level = level
                    .chunks(length as usize)
                    .map(|row| Val::Array(row.to_vec()))
                    .collect();
            }
            level
                .into_iter()
                .try_for_each(|whole| self.store(&Place::whole(memory), whole))?;
            self.tables.push(memory);
        }
        Ok(())
    }

    /// Refuses two values that the kernel would have to choose between, and cannot.
    pub(super) fn expect_alike(&self, one: &Val, other: &Val) -> Flow<()> {
        match one.is_like(other) {
            true => Ok(()),
            false => Err(self.refuse(
                "a reference may point to different variables or buffers",
                "choose between the values, or between indices into one array",
            )),
        }
    }
}
