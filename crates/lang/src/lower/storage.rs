//! Making places, and moving values in and out of them.

use std::rc::Rc;

use lanework_ir::{Access, BinaryOp, CauseData, CompareOp, Memory, Op, Scalar, Value};

use super::growth::Site;
use super::value::{Cell, Nominal, Part, Place, Val};
use super::{Flow, Lowering, Stop, Table};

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
        let never_changes =
            matches!(&value, Val::Struct(Nominal::Closure(code), _) if !code.has_state());
        if (access == Access::Read && is_cheap) || never_changes {
            return Ok(Place::fixed(value));
        }
        let place = self.allocate(&value, &self.site(name))?;
        self.store(&place, value)?;
        Ok(place)
    }

    pub(super) fn allocate(&mut self, like: &Val, site: &Site) -> Flow<Place> {
        let mut each = |parts: &[Val], site: &dyn Fn(usize) -> Site| {
            let parts = parts.iter().enumerate();
            (parts.map(|(index, part)| self.allocate(part, &site(index))))
                .collect::<Flow<Rc<[_]>>>()
        };
        match like {
            Val::Record(parts) => {
                each(parts, &|index| site.part(format_args!(".{index}"))).map(Place::Record)
            }
            Val::Struct(nominal, parts) => {
                let field = |index: usize| match nominal {
                    Nominal::Declared(outline)
                        if let Some(name) = outline.variants[0].fields.get(index) =>
                    {
                        site.part(format_args!(".{name}"))
                    }
                    _ => site.part(format_args!(".{index}")),
                };
                Ok(Place::Struct(nominal.clone(), each(parts, &field)?))
            }
            Val::Array(elements) => self.allocate_array(like, elements, site),
            Val::Enum(like) => self.allocate_enum(like, site),
            Val::Ref(_) => Ok(self.allocate_pointer(site)),
            _ => Ok(Place::Cell(Rc::new(self.cell(like, &site.name)))),
        }
    }

    fn allocate_array(&mut self, like: &Val, elements: &[Val], site: &Site) -> Flow<Place> {
        if let Some((shape, element)) = like.grid()
            && (self.plan.addressed.contains(&site.at) || like.scalars().len() > LOCAL_ARRAY)
        {
            return Ok(Place::whole(self.b.private(
                &site.name,
                self.scalar_of(element),
                &shape,
            )));
        }
        let elements = elements.iter().enumerate();
        let places = elements
            .map(|(index, element)| self.allocate(element, &site.part(format_args!("[{index}]"))));
        Ok(Place::Array(site.at, places.collect::<Flow<_>>()?))
    }

    pub(super) fn cell(&mut self, like: &Val, name: &str) -> Cell {
        let scalars = like.scalars().into_iter();
        let locals = scalars.map(|scalar| self.b.local(name, self.scalar_of(scalar)));
        Cell {
            locals: locals.collect(),
            first: like.clone(),
        }
    }

    pub(super) fn load_cell(&mut self, cell: &Cell) -> Val {
        (cell.first).with_scalars(cell.locals.iter().map(|&local| self.b.get(local)))
    }

    pub(super) fn store_cell(&mut self, cell: &Cell, value: &Val) -> Flow<()> {
        if !cell.first.is_like(value) {
            return Err(self.unlike());
        }
        (cell.locals.iter().zip(value.scalars()))
            .for_each(|(&local, scalar)| self.b.set(local, scalar));
        Ok(())
    }

    pub(super) fn load(&mut self, place: &Place) -> Flow<Val> {
        match place.settled() {
            Place::Fixed(value) => Ok(Val::clone(value)),
            Place::Cell(cell) => Ok(self.load_cell(cell)),
            Place::Record(parts) => self.load_each(parts).map(Val::Record),
            Place::Struct(nominal, parts) => {
                Ok(Val::Struct(nominal.clone(), self.load_each(parts)?))
            }
            Place::Array(_, parts) => self.load_each(parts).map(Val::Array),
            Place::Enum(place) => self.load_enum(place),
            Place::Pointer(pointer) => self.load_pointer(pointer),
            Place::Choice(choice) => self.in_each(choice, &mut Self::load),
            Place::Memory(part) if self.is_element(part) => {
                Ok(Val::Scalar(self.b.load(part.memory, &part.indices)))
            }
            Place::Memory(part) => {
                let elements = self.elements(part, Access::Read)?;
                self.load_each(&elements).map(Val::Array)
            }
            // Rust reads no variable before it is set, so no path that is lowered leads here.
            Place::Late(_) => Err(Stop::Unreachable),
        }
    }

    fn load_each(&mut self, places: &[Place]) -> Flow<Vec<Val>> {
        places.iter().map(|place| self.load(place)).collect()
    }

    pub(super) fn store(&mut self, place: &Place, value: Val) -> Flow<()> {
        match (place.settled(), value) {
            (Place::Late(late), value) => self.settle(late, value),
            (Place::Cell(cell), value) => self.store_cell(cell, &value),
            (Place::Struct(nominal, _), Val::Struct(other, _)) if !nominal.is(&other) => {
                Err(self.unlike())
            }
            (
                Place::Record(places) | Place::Struct(_, places) | Place::Array(_, places),
                Val::Record(parts) | Val::Struct(_, parts) | Val::Array(parts),
            ) => places
                .iter()
                .zip(parts)
                .try_for_each(|(place, part)| self.store(place, part)),
            (Place::Enum(place), Val::Enum(value)) => self.store_enum(place, &value),
            (Place::Pointer(pointer), value) => self.store_pointer(pointer, value),
            (Place::Choice(choice), value) => {
                let mut store = |this: &mut Self, option: &Place| {
                    this.store(option, value.clone()).map(|()| Val::UNIT)
                };
                self.in_each(choice, &mut store).map(drop)
            }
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
        let Some(length) = self.fixed_length(part.memory, part.indices.len()) else {
            return Err(self.refuse(
                "a buffer is used as a whole",
                "index it, one element at a time",
            ));
        };
        if length > super::limits::MAX_ARRAY as u64 {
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
        match self.fixed_length(memory, axis) {
            Some(length) => self.b.constant(length),
            None => self.b.dim(memory, axis as u8),
        }
    }

    /// The length of an axis, unless the launch gives it.
    fn fixed_length(&self, memory: Memory, axis: usize) -> Option<u64> {
        let data = &self.b.kernel()[memory];
        (data.shape.get(axis).copied()).filter(|_| axis > 0 || data.length.is_none())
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
}
