//! Places that grow with what is stored in them: enums gain payloads, and references gain targets.
//!
//! A read sees what was stored by the code before it. In a loop it must also see what the code after it stores. A
//! payload that comes too late goes into the [`Plan`](super::Plan), and the kernel is lowered again.

use std::cell::{self, OnceCell, RefCell};
use std::rc::Rc;

use lanework_ir::{Local, Region, Scalar};

use super::builtin::Class;
use super::large::is_large;
use super::value::{Cell, Enum, Place, Val};
use super::{Flow, Lowering, Stop};
use crate::tree::At;

/// Where a variable, a temporary or a part of one is declared. It is the same in each attempt at a kernel.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub(super) name: String,
    pub(super) at: At,
    /// The path of the frame.
    calls: u64,
    /// The number of loops around it.
    pub(super) loops: usize,
    /// Whether it is in a closure's state, which an iterator may take beyond the round that made it.
    is_captured: bool,
}

/// The place of an enum.
pub(super) struct EnumPlace {
    pub(super) outline: &'static lanework_client::Outline,
    pub(super) tag: Place,
    /// A late place for each variant.
    pub(super) payloads: Vec<Place>,
}

/// The place of a reference.
pub(super) struct Pointer {
    site: Site,
    /// The index of the target that was stored last.
    pub(super) which: Local,
    targets: RefCell<Vec<Cell>>,
    read: Read,
}

/// A place that is made by the first store to it, which tells its type.
pub(super) struct Late {
    site: Site,
    pub(super) place: OnceCell<Place>,
    read: Read,
}

/// The loop in which a place was last read: the outermost that began after its declaration.
type Read = cell::Cell<Option<usize>>;

/// The form of a value, with the types of its scalars, which belong to an earlier attempt.
pub(super) struct Template(Val, Vec<Scalar>);

impl Site {
    /// The site of a part, whose name goes on from this one's.
    pub(super) fn part(&self, suffix: std::fmt::Arguments) -> Self {
        self.renamed(&format!("{}{suffix}", self.name))
    }

    pub(super) fn renamed(&self, name: &str) -> Self {
        let name = name.to_owned();
        Self { name, ..*self }
    }

    pub(super) fn captured(mut self) -> Self {
        self.is_captured = true;
        self
    }

    pub(super) fn late(self) -> Place {
        Place::Late(Rc::new(Late {
            site: self,
            place: OnceCell::new(),
            read: Read::default(),
        }))
    }
}

impl Lowering<'_> {
    /// The site of what is being declared.
    pub(super) fn site(&self, name: &str) -> Site {
        Site {
            name: name.to_owned(),
            at: self.at,
            calls: self.frame.path,
            loops: self.loops.len(),
            is_captured: false,
        }
    }

    /// The loop that a read from here is in.
    fn loop_within(&self, site: &Site) -> Option<usize> {
        self.loops.get(site.loops).copied()
    }

    /// Whether a store from here can reach a read that is lowered already.
    fn comes_round(&self, site: &Site, read: &Read) -> bool {
        read.get().is_some() && read.get() == self.loop_within(site)
    }

    pub(super) fn allocate_enum(&mut self, like: &Enum, site: &Site) -> Flow<Place> {
        let mut payloads = Vec::new();
        for variant in like.outline.variants {
            let site = site.part(format_args!(".{}", variant.name));
            let planned = match self.plan.payloads.get(&site) {
                Some(Template(form, scalars)) => {
                    Some(form.with_scalars(scalars.iter().map(|&scalar| self.b.bits(scalar, 0))))
                }
                None => variant.fields.is_empty().then_some(Val::UNIT),
            };
            let payload = site.late();
            planned.map_or(Ok(()), |zeros| self.store(&payload, zeros))?;
            payloads.push(payload);
        }
        let (outline, tag) = (like.outline, self.allocate(&Val::Scalar(like.tag), site)?);
        Ok(Place::Enum(Rc::new(EnumPlace {
            outline,
            tag,
            payloads,
        })))
    }

    pub(super) fn load_enum(&mut self, place: &EnumPlace) -> Flow<Val> {
        let mut value = Enum::new(place.outline, self.scalar(Val::Ref(place.tag.clone()))?);
        for (loaded, payload) in value.payloads.iter_mut().zip(&place.payloads) {
            *loaded = self
                .if_set(payload)
                .map(|payload| self.load(&payload))
                .transpose()?;
        }
        Ok(Val::Enum(Rc::new(value)))
    }

    pub(super) fn store_enum(&mut self, place: &EnumPlace, value: &Enum) -> Flow<()> {
        for (place, payload) in place.payloads.iter().zip(value.payloads.clone()) {
            payload.map_or(Ok(()), |payload| self.store(place, payload))?;
        }
        self.store(&place.tag, Val::Scalar(value.tag))
    }

    /// What a late place has become, if anything.
    pub(super) fn if_set(&self, place: &Place) -> Option<Place> {
        let Place::Late(late) = place.settled() else {
            return Some(place.settled().clone());
        };
        late.read.set(self.loop_within(&late.site));
        None
    }

    /// The first store to a late place.
    pub(super) fn settle(&mut self, late: &Late, value: Val) -> Flow<()> {
        if self.comes_round(&late.site, &late.read) {
            let form = match is_large(&value).then(|| self.kind_of(&value)).flatten() {
                Some(kind) => self.zeros_of(&kind),
                None => value.clone(),
            };
            if !self.outlives_attempt(&form) {
                return Err(self.moving_reference());
            }
            let scalars = form
                .scalars()
                .into_iter()
                .map(|scalar| self.scalar_of(scalar));
            let template = Template(form.clone(), scalars.collect());
            self.plan.payloads.insert(late.site.clone(), template);
        }
        let before = self.b.kernel().locals().len();
        let place = self.allocate(&value, &late.site)?;
        self.store(late.place.get_or_init(|| place), value)?;
        if late.site.loops > 0 && !late.site.is_captured {
            let made = before..self.b.kernel().locals().len();
            let made = made.map(|index| (late.site.loops, Local::from_u32(index as u32)));
            self.late_locals.extend(made);
        }
        Ok(())
    }

    /// Starts a region of the innermost loop by clearing the late places that were declared in that loop.
    ///
    /// Only some paths set such a place. On the others it would keep its value from the round before, which nothing uses. But
    /// passes cannot tell that, so the loop would carry it, and a GPU would need 64 bits for an `Option<usize>`.
    pub(super) fn clear_late_locals(&mut self, region: Region) {
        let loops = self.loops.len();
        let locals = self.late_locals.extract_if(.., |&mut (of, _)| of >= loops);
        self.b.prepend(region, |b| {
            for (_, local) in locals {
                let zero = b.bits(b.kernel()[local].scalar, 0);
                b.set(local, zero);
            }
        });
    }

    /// Whether all that a value refers to is there in the next attempt too.
    fn outlives_attempt(&self, value: &Val) -> bool {
        match value {
            Val::Enum(value) => {
                (value.payloads.iter().flatten()).all(|part| self.outlives_attempt(part))
            }
            Val::Ref(Place::Fixed(value)) => self.outlives_attempt(value),
            Val::Ref(Place::Memory(part)) => part.node.id < self.memories.parameters,
            Val::Ref(_) | Val::Large(_) | Val::Iter(_) => false,
            _ => (value.parts().into_iter().flatten()).all(|part| self.outlives_attempt(part)),
        }
    }

    pub(super) fn allocate_pointer(&mut self, site: &Site) -> Place {
        Place::Pointer(Rc::new(Pointer {
            site: site.clone(),
            which: self.b.local(&site.name, Scalar::U32),
            targets: RefCell::default(),
            read: Read::default(),
        }))
    }

    pub(super) fn load_pointer(&mut self, pointer: &Pointer) -> Flow<Val> {
        pointer.read.set(self.loop_within(&pointer.site));
        let mut options = Vec::new();
        for target in pointer.targets.borrow().iter() {
            if let Val::Ref(place) = self.load_cell(target) {
                options.push(place);
            }
        }
        match options.len() {
            0 | 1 => options.pop().map(Val::Ref).ok_or(Stop::Unreachable),
            _ => Ok(Val::Ref(Place::choice(self.b.get(pointer.which), options))),
        }
    }

    pub(super) fn store_pointer(&mut self, pointer: &Pointer, value: Val) -> Flow<()> {
        let value = match value {
            Val::Ref(Place::Choice(choice)) => {
                let mut store = |this: &mut Self, option: &Place| {
                    this.store_pointer(pointer, Val::Ref(option.clone()))
                        .map(|()| Val::UNIT)
                };
                return self.in_each(&choice, &mut store).map(drop);
            }
            // A whole slice takes the form of a part, so that one target can be either.
            Val::Ref(place)
                if self.plan.moving.contains(&pointer.site) && self.is_whole_slice(&place) =>
            {
                let (start, length) = (self.b.constant(0_u64), self.length(&place)?);
                Val::Ref(self.window_of(place, start, length)?)
            }
            value => value,
        };
        if is_remade(&value, pointer.site.loops) {
            return Err(self.refuse(
                "a part of an array in registers is kept beyond the round of the loop that takes it",
                "declare the array `mut`, which lets it live in memory, or keep the range instead",
            ));
        }
        let mut targets = pointer.targets.borrow_mut();
        let known = targets
            .iter()
            .position(|target| target.first.is_like(&value));
        if known.is_none() {
            if self.comes_round(&pointer.site, &pointer.read) {
                self.plan.moving.insert(pointer.site.clone());
                return Err(self.moving_reference());
            }
            targets.push(self.cell(&value, &pointer.site.name));
        }
        let index = known.unwrap_or(targets.len() - 1);
        let which = self.b.constant(index as u32);
        self.b.set(pointer.which, which);
        self.store_cell(&targets[index], &value)
    }

    fn is_whole_slice(&self, place: &Place) -> bool {
        match place {
            Place::Memory(part) if part.window.is_some() => false,
            _ => matches!(self.peek(place), Class::Array | Class::Memory),
        }
    }

    fn moving_reference(&self) -> Stop {
        self.refuse(
            "a loop makes a reference point into another variable or buffer for its next round",
            "keep an index or a flag across rounds, and choose the reference inside the loop",
        )
    }
}

/// Whether a value refers to a copy that is made anew by a loop inside so many others.
fn is_remade(value: &Val, loops: usize) -> bool {
    match value {
        Val::Ref(Place::Memory(part)) => part.remade_by > loops,
        Val::Ref(Place::Fixed(value)) => is_remade(value, loops),
        Val::Enum(value) => (value.payloads.iter().flatten()).any(|part| is_remade(part, loops)),
        _ => (value.parts().into_iter().flatten()).any(|part| is_remade(part, loops)),
    }
}
