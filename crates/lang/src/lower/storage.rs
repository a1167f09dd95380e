//! Making places, and moving values in and out of them.

use std::rc::Rc;

use lanework_ir::Access;

use super::closure::Code;
use super::growth::Site;
use super::large::is_large;
use super::layout::scalar_count;
use super::loans::unit_of;
use super::value::{Cell, Nominal, Place, Val};
use super::{Flow, Lowering, Stop};

/// The most scalars of an array that is handled one scalar at a time, by selects or by stores.
pub(super) const SMALL_ARRAY: usize = 16;

/// The most scalars of an array that starts as locals.
pub(super) const LOCAL_ARRAY: usize = 256;

impl Lowering<'_> {
    /// A new place that holds a value, for the variable or the temporary that is being lowered.
    pub(super) fn hold(&mut self, value: Val, name: &str, access: Access) -> Flow<Place> {
        let scalars = value.scalars();
        let is_cheap = scalars.len() <= SMALL_ARRAY
            || is_large(&value)
            || matches!(value, Val::Iter(_))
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
            Val::Struct(Nominal::Closure(code), _) if matches!(&**code, Code::Closure { loan, .. } if loan.is_outlived_by(site.loops)) => {
                Err(self.refuse(
                    "a closure without `move` is kept beyond the round of the loop that makes it",
                    "make the closure outside the loop, or write `move` if it takes its variables",
                ))
            }
            Val::Struct(nominal, parts) => {
                let field = |index: usize| match nominal {
                    Nominal::Declared(outline)
                        if let Some(name) = outline.variants[0].fields.get(index) =>
                    {
                        site.part(format_args!(".{name}"))
                    }
                    Nominal::Declared(_) => site.part(format_args!(".{index}")),
                    Nominal::Closure(_) => site.part(format_args!(".{index}")).captured(),
                };
                Ok(Place::Struct(nominal.clone(), each(parts, &field)?))
            }
            Val::Array(_) | Val::Repeat(..) | Val::Large(_) => self.allocate_array(like, site),
            Val::Enum(like) => self.allocate_enum(like, site),
            Val::Ref(_) => Ok(self.allocate_pointer(site)),
            _ => Ok(Place::Cell(Rc::new(self.cell(like, &site.name)))),
        }
    }

    fn allocate_array(&mut self, like: &Val, site: &Site) -> Flow<Place> {
        let is_addressed = self.plan.addressed.contains(&site.at) || like.parts().is_none();
        if let Some(kind) = self.kind_of(like)
            && (is_addressed || scalar_count(&kind) > LOCAL_ARRAY as u64)
            && !self.plan.in_registers.contains(&site.at)
        {
            return self.declare_private(site, &kind).map(Place::Memory);
        }
        let elements = like
            .parts()
            .ok_or_else(|| self.not_for_memory())?
            .iter()
            .enumerate();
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
        self.touch(unit_of(place), Access::Read);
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
            Place::Memory(part) => self.load_part(part),
            // Rust reads no variable before it is set, so no path that is lowered leads here.
            Place::Late(_) => Err(Stop::Unreachable),
        }
    }

    pub(super) fn load_each(&mut self, places: &[Place]) -> Flow<Vec<Val>> {
        places.iter().map(|place| self.load(place)).collect()
    }

    pub(super) fn store(&mut self, place: &Place, value: Val) -> Flow<()> {
        self.touch(unit_of(place), Access::Write);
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
            (Place::Memory(part), value) => self.store_part(part, value),
            (place @ Place::Array(..), value) => self.copy_elements(place, &Place::fixed(value)),
            _ => Err(self.unsupported("this assignment")),
        }
    }
}
