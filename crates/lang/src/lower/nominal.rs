//! Structs and enums: making them, and reaching their fields.
//!
//! The types of fields are never declared to lowering. An enum therefore has a payload only for the variants that it
//! may hold, and gains others where values meet.

use std::cmp::Ordering;
use std::rc::Rc;

use lanework_client::{Kind, Outline, Outlined, Record};
use lanework_ir::{Access, CompareOp, Scalar, Value};

use super::builtin::Class;
use super::value::{Enum, Nominal, Place, Val};
use super::{Flow, Lowering};
use crate::probe::Known;
use crate::tree::{Expr, Fact};

pub(super) const OPTION: &Outline = <Option<()>>::OUTLINE;
pub(super) const RESULT: &Outline = <Result<(), ()>>::OUTLINE;
pub(super) const ORDERING: &Outline = Ordering::OUTLINE;

/// Gives the next scalar of a value, from its name and its kind. It may also give a larger part whole.
type Scalars<'a, L> = &'a mut dyn FnMut(&mut L, &dyn Fn() -> String, &Kind) -> Option<Val>;

impl Lowering<'_> {
    /// A struct or a variant, whose fields are evaluated as written.
    pub(super) fn construct(
        &mut self,
        outline: Fact,
        name: &str,
        written: &[(&str, Expr)],
        base: Option<&Expr>,
    ) -> Flow<Val> {
        let outline = match self.fact(outline)? {
            Known::Outline(outline, false) => outline,
            _ => {
                let problem = format!("dropping a `{name}` runs code");
                return Err(
                    self.refuse(&problem, "device code has no `Drop`: call a method instead")
                );
            }
        };
        let index = self.variant_named(outline, name)?;
        let mut values = Vec::new();
        for (field, expr) in written {
            values.push((field, Some(self.expr(expr)?)));
        }
        let base = base
            .map(|base| self.place(base, Access::Read))
            .transpose()?;
        let mut fields = Vec::new();
        for field in outline.variants[index].fields {
            let given = values.iter_mut().find(|(name, _)| *name == field);
            fields.push(match (given.and_then(|(_, value)| value.take()), &base) {
                (Some(value), _) => value,
                (None, Some(base)) => {
                    let place = self.field(base, field, Access::Read)?;
                    self.load(&place)?
                }
                (None, None) => return Err(self.renamed(outline, name)),
            });
        }
        Ok(self.variant(outline, index, fields))
    }

    /// The index of a variant, which is 0 for a struct.
    pub(super) fn variant_named(&self, outline: &Outline, name: &str) -> Flow<usize> {
        let mut variants = outline.variants.iter();
        let index = variants.position(|variant| !outline.is_enum || variant.name == name);
        index.ok_or_else(|| self.renamed(outline, name))
    }

    fn renamed(&self, outline: &Outline, name: &str) -> super::Stop {
        let problem = format!(
            "`{name}` is another name for a variant of `{}`",
            outline.name
        );
        self.refuse(&problem, "write the variant's own name")
    }

    /// A struct, or one variant of an enum.
    pub(super) fn variant(
        &mut self,
        outline: &'static Outline,
        index: usize,
        fields: Vec<Val>,
    ) -> Val {
        if !outline.is_enum {
            return Val::Struct(Nominal::Declared(outline), fields);
        }
        let mut value = Enum::new(outline, self.b.constant(index as u32));
        value.payloads[index] = Some(Val::Record(fields));
        Val::Enum(Rc::new(value))
    }

    /// The variant without fields whose index is the `u32` `tag`.
    pub(super) fn enum_value(&mut self, outline: &'static Outline, tag: Value) -> Val {
        Val::Enum(Rc::new(Enum::new(outline, tag)))
    }

    pub(super) fn constant_fact(&mut self, fact: Fact) -> Flow<Val> {
        match self.fact(fact)? {
            Known::Constant(datum) => Ok(self.datum(&datum)),
            Known::Variant(outline, index) if outline.variants[index].fields.is_empty() => {
                Ok(self.variant(outline, index, Vec::new()))
            }
            Known::Variant(outline, _) => Err(self.refuse(
                &format!(
                    "this constant of type `{}` cannot pass to a device",
                    outline.name
                ),
                "put `#[derive(Data)]` on its type, and give type parameters the bound `Data`",
            )),
            _ => Err(self.unsupported("this constant")),
        }
    }

    /// A value of a kind, from its scalars in order.
    pub(super) fn of_kind(
        &mut self,
        kind: &Kind,
        name: &dyn Fn() -> String,
        next: Scalars<Self>,
    ) -> Val {
        if let Some(value) = next(self, name, kind) {
            return value;
        }
        match kind {
            Kind::Scalar(_) => unreachable!("every scalar is given"),
            Kind::Tuple(parts) => Val::Record(
                (parts.iter().enumerate())
                    .map(|(index, part)| {
                        self.of_kind(part, &|| format!("{}.{index}", name()), next)
                    })
                    .collect(),
            ),
            Kind::Array(element, length) => Val::Array(
                (0..*length)
                    .map(|index| self.of_kind(element, &|| format!("{}[{index}]", name()), next))
                    .collect(),
            ),
            Kind::Struct(record) => Val::Struct(
                Nominal::Declared(record.outline),
                self.of_record(record, name, next),
            ),
            Kind::Enum(variants) => {
                let tag = self.of_kind(&Kind::Scalar(Scalar::U32), name, next);
                let (outline, tag) = (variants[0].1.outline, tag.scalars()[0]);
                let payloads =
                    variants
                        .iter()
                        .zip(outline.variants)
                        .map(|((_, record), variant)| {
                            let name = || format!("{}.{}", name(), record.name);
                            let is_there = record.fields.len() == variant.fields.len();
                            is_there.then(|| Val::Record(self.of_record(record, &name, next)))
                        });
                let payloads = payloads.collect();
                Val::Enum(Rc::new(Enum {
                    outline,
                    tag,
                    payloads,
                }))
            }
        }
    }

    fn of_record(
        &mut self,
        record: &Record,
        name: &dyn Fn() -> String,
        next: Scalars<Self>,
    ) -> Vec<Val> {
        (record.fields.iter())
            .map(|(field, kind)| self.of_kind(kind, &|| format!("{}.{field}", name()), next))
            .collect()
    }

    /// Which struct or closure a place holds, if any.
    pub(super) fn nominal(&self, place: &Place) -> Option<Nominal> {
        match place.settled() {
            Place::Struct(nominal, _) => Some(nominal.clone()),
            Place::Fixed(value) => match &**value {
                Val::Struct(nominal, _) => Some(nominal.clone()),
                _ => None,
            },
            Place::Memory(part) => part.nominal(),
            Place::Choice(choice) => self.nominal(&choice.options[0]),
            _ => None,
        }
    }

    /// The place of a field of a struct or a tuple.
    pub(super) fn field(&mut self, place: &Place, name: &str, access: Access) -> Flow<Place> {
        if self.peek(place) == Class::Iterator
            && let Val::Range(range) = self.load(place)?
            && let Some(end) = if name == "start" {
                range.start
            } else {
                range.end
            }
        {
            return match access {
                Access::Read => Ok(Place::fixed(Val::Scalar(end))),
                Access::Write => {
                    Err(self.refuse("one end of a range is changed", "assign a whole range"))
                }
            };
        }
        let index = match self.nominal(place) {
            Some(Nominal::Declared(outline)) => {
                (outline.variants[0].fields.iter()).position(|field| *field == name)
            }
            _ => name.parse().ok(),
        };
        let field = match (index, place.settled()) {
            (None, _) => None,
            (Some(index), Place::Fixed(value)) => {
                (value.parts().and_then(|parts| parts.get(index).cloned())).map(Place::fixed)
            }
            (Some(index), place) => self.parts(place, access)?.into_iter().nth(index),
        };
        field.ok_or_else(|| {
            let problem = format!("the field `{name}` is not known to device code");
            self.refuse(
                &problem,
                "device code follows no `Deref`: name the field that holds it",
            )
        })
    }

    /// The index of the variant that the place of an enum holds, as a `u32`.
    pub(super) fn tag(&mut self, place: &Place) -> Flow<Value> {
        let tag = match place.settled() {
            Place::Enum(place) => Val::Ref(place.tag.clone()),
            Place::Memory(part) if let Some(tag) = part.tag() => Val::Ref(tag),
            Place::Fixed(value) if let Val::Enum(value) = &**value => Val::Scalar(value.tag),
            Place::Choice(choice) => self.in_each(choice, &mut |this, option| {
                this.tag(option).map(Val::Scalar)
            })?,
            _ => return Err(self.unsupported("this pattern")),
        };
        self.scalar(tag)
    }

    /// The fields of a variant, as a tuple. There are none if the place cannot hold that variant.
    pub(super) fn payload(&mut self, place: &Place, variant: usize) -> Flow<Option<Place>> {
        match place.settled() {
            Place::Memory(part) => Ok(part.payload(variant)),
            Place::Enum(place) => Ok(self.if_set(&place.payloads[variant])),
            Place::Fixed(value) if let Val::Enum(value) = &**value => {
                Ok(value.payloads[variant].clone().map(Place::fixed))
            }
            Place::Choice(choice) => {
                let payloads = choice
                    .options
                    .iter()
                    .map(|option| self.payload(option, variant));
                let payloads = payloads.collect::<Flow<Vec<_>>>()?;
                // An option that cannot hold the variant is never the one chosen, so any other stands in.
                Ok(payloads.iter().flatten().next().map(|any| {
                    let options = payloads
                        .iter()
                        .map(|payload| payload.as_ref().unwrap_or(any));
                    Place::choice(choice.index, options.cloned().collect())
                }))
            }
            _ => Err(self.unsupported("this pattern")),
        }
    }

    /// Whether a tag is that of a variant.
    pub(super) fn is_variant(&mut self, tag: Value, variant: usize) -> Value {
        let variant = self.b.constant(variant as u32);
        self.compare(CompareOp::Eq, tag, variant)
    }

    /// An enum's discriminant, in 32 bits if every one fits.
    pub(super) fn discriminant(&mut self, value: &Enum) -> Value {
        let all = (value.outline.variants.iter()).map(|variant| variant.discriminant);
        if all.clone().eq(0..all.len() as i64) {
            return value.tag;
        }
        let is_narrow = all.clone().all(|each| i32::try_from(each).is_ok());
        let scalar = if is_narrow { Scalar::I32 } else { Scalar::I64 };
        let mut chosen = self.b.bits(scalar, 0);
        for (variant, discriminant) in all.enumerate() {
            let this = self.b.bits(scalar, discriminant as u64);
            let is_this = self.is_variant(value.tag, variant);
            chosen = self.select(is_this, this, chosen);
        }
        chosen
    }

    /// `x.clone()`, which is a copy where all its types derive the trait.
    pub(super) fn clone_of(&mut self, value: &Expr, result: Fact) -> Flow<Val> {
        let place = self.referent(value, Access::Read)?;
        if matches!(self.fact(result)?, Known::TypeName(name) if name.starts_with('&')) {
            return Err(self.refuse(
                "this clones a reference",
                "copy it, or dereference it first",
            ));
        }
        let value = self.load(&place)?;
        self.expect_cloneable(&value).map(|()| value)
    }

    pub(super) fn expect_cloneable(&self, value: &Val) -> Flow<()> {
        match value {
            Val::Struct(Nominal::Declared(outline), _) => self.expect_derived(outline, "Clone")?,
            Val::Enum(value) => {
                self.expect_derived(value.outline, "Clone")?;
                let mut payloads = value.payloads.iter().flatten();
                payloads.try_for_each(|payload| self.expect_cloneable(payload))?;
            }
            Val::Repeat(..) | Val::Large(_) if let Some(kind) = self.kind_of(value) => {
                self.expect_cloneable_kind(&kind)?
            }
            Val::Iter(iter) if iter.shares_state() => {
                let problem =
                    "this clones an iterator whose closure changes what it has taken with `move`";
                return Err(self.refuse(problem, "make the iterator twice"));
            }
            _ => {}
        }
        let mut parts = value.parts().into_iter().flatten();
        parts.try_for_each(|part| self.expect_cloneable(part))
    }

    /// Refuses a type whose `impl` of a standard trait may be written by hand.
    pub(super) fn expect_derived(&self, outline: &Outline, name: &str) -> Flow<()> {
        if outline.derives.contains(&name) {
            return Ok(());
        }
        Err(self.refuse(
            &format!("`{}` is not known to derive `{name}`", outline.name),
            &format!("derive `{name}` in one list with `Data` or below `#[device]`, or call a `#[device]` method"),
        ))
    }
}
