//! Arrays that are too long for a scalar of the IR for each element. They are filled and copied by loops.

use std::rc::Rc;

use lanework_client::{Kind, Outline, Record};
use lanework_ir::{Access, Const, Value};

use super::growth::Site;
use super::iterate::Unroll;
use super::layout::scalar_count;
use super::memory::Part;
use super::storage::{LOCAL_ARRAY, SMALL_ARRAY};
use super::value::{Nominal, Place, Val};
use super::{Flow, Lowering, Stop};
use crate::probe::Datum;

/// The most scalars of an array in memory that is loaded into registers.
const LOADED_ARRAY: u64 = 64;

/// The most elements that `array::map` and `array::from_fn` make without a loop.
const MADE_ARRAY: u64 = 32;

impl Lowering<'_> {
    /// `[element; length]`
    pub(super) fn repeated(&mut self, element: Val, length: usize) -> Flow<Val> {
        let kind = self.kind_of(&element);
        let each = kind
            .as_ref()
            .map_or(element.scalars().len(), |kind| scalar_count(kind) as usize);
        match length.saturating_mul(each.max(1)) {
            ..=LOCAL_ARRAY => Ok(Val::Array(vec![element; length])),
            _ if kind.is_some() => Ok(Val::Repeat(Rc::new(element), length)),
            _ => Err(self.not_for_memory()),
        }
    }

    /// A long array of one value as a [`Val::Repeat`], and any other value as it is.
    pub(super) fn as_repeat(&self, value: Val) -> Val {
        if let Val::Array(elements) = &value
            && elements.len() > 1
            && value.scalars().len() > SMALL_ARRAY
            && (elements.windows(2))
                .all(|pair| pair[0].is_like(&pair[1]) && pair[0].scalars() == pair[1].scalars())
        {
            return Val::Repeat(Rc::new(elements[0].clone()), elements.len());
        }
        value
    }

    /// The value of a kind whose scalars are all zero.
    pub(super) fn zeros_of(&mut self, kind: &Kind) -> Val {
        self.of_kind(kind, &String::new, &mut |this, _, kind| match kind {
            Kind::Scalar(scalar) => Some(Val::Scalar(this.b.bits(*scalar, 0))),
            Kind::Array(element, length) if *length > 1 => {
                Some(Val::Repeat(Rc::new(this.zeros_of(element)), *length))
            }
            _ => None,
        })
    }

    /// The value of a constant, whose long arrays are tables.
    pub(super) fn datum(&mut self, datum: &Datum) -> Val {
        let mut rest = &datum.scalars[..];
        self.of_kind(&datum.kind, &String::new, &mut |this, _, kind| {
            let count = scalar_count(kind) as usize;
            let value = match kind {
                Kind::Scalar(_) => Val::Scalar(this.b.constant(rest[0])),
                Kind::Array(element, length) if count > LOCAL_ARRAY => {
                    let (all, each) = (&rest[..count], count / length);
                    if all[each..] == all[..count - each] {
                        let (kind, scalars) = (Kind::clone(element), all[..each].to_vec());
                        Val::Repeat(Rc::new(this.datum(&Datum { kind, scalars })), *length)
                    } else {
                        Val::Large(Place::Memory(this.declare_table(kind, all)))
                    }
                }
                _ => return None,
            };
            rest = &rest[count..];
            Some(value)
        })
    }

    /// The table of a constant array in registers, if it is worth one.
    pub(super) fn table_of(&mut self, array: &Val) -> Option<Part> {
        let scalars = array.scalars();
        if scalars.len() <= SMALL_ARRAY || is_large(array) || !is_uniform(array) {
            return None;
        }
        let scalars = scalars.iter().map(|&scalar| self.constant(scalar));
        let (scalars, kind) = (
            scalars.collect::<Option<Vec<Const>>>()?,
            self.kind_of(array)?,
        );
        Some(self.declare_table(&kind, &scalars))
    }

    /// The value of a long array in memory: the array itself if it never changes, and otherwise a copy.
    pub(super) fn load_large(&mut self, part: &Part) -> Flow<Option<Val>> {
        let kind = &part.node.kind;
        if part.window.is_some()
            || !matches!(kind, Kind::Array(..))
            || scalar_count(kind) <= LOADED_ARRAY
        {
            return Ok(None);
        }
        let from = Place::Memory(self.check(part.clone(), Access::Read));
        if part.is_frozen {
            return Ok(Some(Val::Large(from)));
        }
        let copy = self.declare_private(&self.site(&part.node.name), kind)?;
        self.copy_elements(&Place::Memory(copy.clone()), &from)?;
        Ok(Some(frozen(copy)))
    }

    /// A copy in memory of an array that never changes.
    pub(super) fn spill(&mut self, array: &Val) -> Flow<Part> {
        if let Some(table) = self.table_of(array) {
            return Ok(table);
        }
        let kind = self.kind_of(array).ok_or_else(|| self.not_for_memory())?;
        let mut copy = self.declare_private(&self.site("an array"), &kind)?;
        self.store_part(&copy, array.clone())?;
        if !array
            .scalars()
            .iter()
            .all(|&scalar| self.constant(scalar).is_some())
        {
            copy.remade_by = self.loops.len();
        }
        Ok(copy)
    }

    /// Copies the elements of an array or a slice to another of its length. The indices of both are checked.
    pub(super) fn copy_elements(&mut self, to: &Place, from: &Place) -> Flow<()> {
        let length = self.length(to)?;
        self.for_each_index(length, self.unroll_for(&[to, from]), &mut |this, index| {
            let to = this.element_within(to.clone(), index, Access::Write)?;
            let from = this.element_within(from.clone(), index, Access::Read)?;
            this.copy(&to, &from)
        })
    }

    /// Copies between places that do not overlap, with no copy of a long array in between.
    fn copy(&mut self, to: &Place, from: &Place) -> Flow<()> {
        if let (Place::Memory(part), Place::Memory(_)) = (to, from)
            && scalar_count(&part.node.kind) > LOADED_ARRAY
        {
            match part.node.kind {
                Kind::Array(..) => return self.copy_elements(to, from),
                Kind::Tuple(_) | Kind::Struct(_) => {
                    let (to, from) = (
                        self.parts(to, Access::Write)?,
                        self.parts(from, Access::Read)?,
                    );
                    return to
                        .iter()
                        .zip(&from)
                        .try_for_each(|(to, from)| self.copy(to, from));
                }
                _ => {}
            }
        }
        let value = self.load(from)?;
        self.store(to, value)
    }

    /// The array of what `make` gives for each index, in order.
    pub(super) fn make_array(
        &mut self,
        length: u64,
        make: &mut dyn FnMut(&mut Self, Value) -> Flow<Val>,
    ) -> Flow<Val> {
        if length <= MADE_ARRAY {
            let element = |index| {
                let index = self.b.constant(index);
                make(self, index)
            };
            return (0..length)
                .map(element)
                .collect::<Flow<_>>()
                .map(Val::Array);
        }
        let (site, count, mut array) = (self.site("an array"), self.b.constant(length), None);
        self.for_each_index(count, Unroll::Never, &mut |this, index| {
            let element = make(this, index)?;
            let kind = this
                .kind_of(&element)
                .ok_or_else(|| this.not_for_memory())?;
            let all = this.declare_private(&site, &Kind::Array(Box::new(kind), length as usize))?;
            let place = this.part_within(array.insert(all).clone(), index);
            this.store_part(&place, element)
        })?;
        array.map(frozen).ok_or(Stop::Unreachable)
    }

    /// Notes that an array in private memory needs room for another variant.
    pub(super) fn plan_variant(&mut self, site: Option<&Site>, payload: &Val) -> Flow<()> {
        let site = site.ok_or(Stop::Unreachable)?;
        match self.kind_of(payload) {
            Some(kind) => _ = self.plan.variants.entry(site.clone()).or_insert(kind),
            None if self.plan.in_registers.insert(site.at) => {}
            None => return Err(self.not_for_memory()),
        }
        Ok(())
    }

    /// The kind of a value that memory can hold. The variants that an enum cannot be have no fields.
    pub(super) fn kind_of(&self, value: &Val) -> Option<Kind> {
        let each = |parts: &[Val]| {
            parts
                .iter()
                .map(|part| self.kind_of(part))
                .collect::<Option<Vec<_>>>()
        };
        let record = |outline: &'static Outline, variant: usize, parts: &[Val]| {
            let variant = &outline.variants[variant];
            let fields = variant.fields.iter().copied().zip(each(parts)?).collect();
            Some(Record {
                name: variant.name,
                outline,
                fields,
            })
        };
        Some(match value {
            Val::Scalar(value) => Kind::Scalar(self.scalar_of(*value)),
            Val::Record(parts) => Kind::Tuple(each(parts)?),
            Val::Struct(Nominal::Declared(outline), parts) => {
                Kind::Struct(record(outline, 0, parts)?)
            }
            Val::Enum(value) => {
                let variants = value.payloads.iter().enumerate().map(|(at, payload)| {
                    let parts = payload.as_ref().and_then(Val::parts).unwrap_or_default();
                    Some((
                        value.outline.variants[at].discriminant,
                        record(value.outline, at, parts)?,
                    ))
                });
                Kind::Enum(variants.collect::<Option<_>>()?)
            }
            Val::Array(elements) => {
                Kind::Array(Box::new(self.kind_of(elements.first()?)?), elements.len())
            }
            Val::Repeat(element, length) => Kind::Array(Box::new(self.kind_of(element)?), *length),
            Val::Large(place) => self.kind_at(place)?,
            _ => return None,
        })
    }

    fn kind_at(&self, place: &Place) -> Option<Kind> {
        match place {
            Place::Memory(part) => Some(part.node.kind.clone()),
            Place::Fixed(value) => self.kind_of(value),
            Place::Choice(choice) => self.kind_at(&choice.options[0]),
            _ => None,
        }
    }

    /// Refuses a kind in which a struct or an enum may have a `Clone` that is written by hand.
    pub(super) fn expect_cloneable_kind(&self, kind: &Kind) -> Flow<()> {
        let record = |record: &Record| {
            self.expect_derived(record.outline, "Clone")?;
            (record.fields.iter()).try_for_each(|(_, kind)| self.expect_cloneable_kind(kind))
        };
        match kind {
            Kind::Scalar(_) => Ok(()),
            Kind::Tuple(parts) => parts
                .iter()
                .try_for_each(|part| self.expect_cloneable_kind(part)),
            Kind::Array(element, _) => self.expect_cloneable_kind(element),
            Kind::Struct(fields) => record(fields),
            Kind::Enum(variants) => variants.iter().try_for_each(|(_, variant)| record(variant)),
        }
    }

    pub(super) fn not_for_memory(&self) -> Stop {
        self.refuse(
            "this array needs an address, but holds references, closures or iterators",
            "keep indices in it instead",
        )
    }
}

/// Whether a value is or holds a long array.
pub(super) fn is_large(value: &Val) -> bool {
    match value {
        Val::Repeat(..) | Val::Large(_) => true,
        Val::Enum(value) => value.payloads.iter().flatten().any(is_large),
        _ => value
            .parts()
            .is_some_and(|parts| parts.iter().any(is_large)),
    }
}

/// Whether the elements of each array in a value are alike.
fn is_uniform(value: &Val) -> bool {
    match value {
        Val::Array(elements) => elements
            .iter()
            .all(|element| element.is_like(&elements[0]) && is_uniform(element)),
        Val::Enum(value) => value.payloads.iter().flatten().all(is_uniform),
        _ => value.parts().unwrap_or_default().iter().all(is_uniform),
    }
}

fn frozen(mut part: Part) -> Val {
    part.is_frozen = true;
    Val::Large(Place::Memory(part))
}
