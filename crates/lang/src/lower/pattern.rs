//! Patterns: whether a place matches one, and the variables that it binds.

use lanework_ir::{Access, BinaryOp, CompareOp, Const, Scalar, Value};

use super::builtin::Class;
use super::limits::MAX_ALTERNATIVES;
use super::value::{Nominal, Place, Val};
use super::{Flow, Lowering, Stop};
use crate::tree::{Bound, Pattern, PatternKind, Taken};

/// The case to take of some of a pattern's `|`s. The others take the first that matches.
pub(super) type Cases<'a> = Vec<(&'a Pattern, &'a Pattern)>;

/// Some patterns, each with the place that it stands for.
type Pairs<'a> = Vec<(&'a Pattern, Place)>;

/// How the variables of a pattern get their values.
#[derive(Clone, Copy)]
struct Binding<'a> {
    cases: &'a Cases<'a>,
    /// Whether they are declared already.
    declared: bool,
    /// Whether the walk has passed through a reference without a `&`, so that they are references.
    borrows: bool,
}

impl Lowering<'_> {
    /// Binds the variables of a pattern that matches a value.
    pub(super) fn bind(&mut self, pattern: &Pattern, value: Val) -> Flow<()> {
        if let PatternKind::Bind {
            taken: Taken::ByValue,
            inner: None,
            ..
        } = pattern.kind
        {
            return self.located(pattern.at, |this| this.set_variable(pattern, value, false));
        }
        let place = match access_of([pattern]) {
            Access::Read => Place::fixed(value),
            access => self.hold(value, "a temporary", access)?,
        };
        self.bind_place(pattern, &place)
    }

    /// Binds the variables of a pattern that matches a place whose indices are checked.
    pub(super) fn bind_place(&mut self, pattern: &Pattern, place: &Place) -> Flow<()> {
        let declared = has(pattern, &|part| {
            matches!(part.kind, PatternKind::Any(_)) && binds(part)
        });
        if declared {
            self.declare(pattern);
        }
        let cases = &Cases::new();
        self.variables(
            pattern,
            place,
            Binding {
                cases,
                declared,
                borrows: false,
            },
        )
    }

    /// Declares the variables of a pattern, to be set later.
    pub(super) fn declare(&mut self, pattern: &Pattern) {
        if let PatternKind::Bind { variable, name, .. } = pattern.kind {
            let site = self.located(pattern.at, |this| this.site(name));
            self.frame.define(variable, name, site.late());
        }
        children(pattern)
            .into_iter()
            .for_each(|child| self.declare(child));
    }

    /// Sets the variables that [`Lowering::declare`] has declared.
    pub(super) fn initialise(
        &mut self,
        pattern: &Pattern,
        place: &Place,
        cases: &Cases,
    ) -> Flow<()> {
        self.variables(
            pattern,
            place,
            Binding {
                cases,
                declared: true,
                borrows: false,
            },
        )
    }

    fn set_variable(&mut self, pattern: &Pattern, value: Val, declared: bool) -> Flow<()> {
        let PatternKind::Bind {
            variable,
            name,
            mutable,
            ..
        } = pattern.kind
        else {
            return Ok(());
        };
        if declared && let Some(place) = self.frame.variables.get(&variable).cloned() {
            return self.store(&place, value);
        }
        let place = self.hold(
            value,
            name,
            if mutable { Access::Write } else { Access::Read },
        )?;
        self.frame.define(variable, name, place);
        Ok(())
    }

    fn variables(&mut self, pattern: &Pattern, place: &Place, mut how: Binding) -> Flow<()> {
        if !binds(pattern) {
            return Ok(());
        }
        self.located(pattern.at, |this| match pattern.kind {
            PatternKind::Bind {
                mutable,
                taken,
                inner,
                ..
            } => {
                inner.map_or(Ok(()), |inner| this.variables(inner, place, how))?;
                // In the editions before 2024, `mut` under a reference copies the value.
                let value = match taken != Taken::ByValue || (how.borrows && !mutable) {
                    true => Val::Ref(place.settled().clone()),
                    false => this.load(place)?,
                };
                this.set_variable(pattern, value, how.declared)
            }
            PatternKind::Deref(inner) => {
                let place = this.dereferenced(place)?;
                this.variables(
                    inner,
                    &place,
                    Binding {
                        borrows: false,
                        ..how
                    },
                )
            }
            PatternKind::Any(all) => match case_of(pattern, how.cases) {
                Some(case) => this.variables(case, place, how),
                None => this.first_case(all, place, how).map(drop),
            },
            _ => {
                how.borrows |= this.peek(place) == Class::Reference;
                let place = this.behind_references(place.clone())?;
                let pairs = this.pairs(pattern, &place)?.ok_or(Stop::Unreachable)?;
                (pairs.iter()).try_for_each(|(part, place)| this.variables(part, place, how))
            }
        })
    }

    /// Sets the variables from the first case that matches. One does.
    fn first_case(&mut self, all: &[Pattern], place: &Place, how: Binding) -> Flow<Val> {
        let (front, back) = match all {
            [only] => return self.variables(only, place, how).map(|()| Val::UNIT),
            _ => all.split_at(all.len() / 2),
        };
        let in_front = self.test_any(front, place, how.cases)?;
        self.branch(
            in_front,
            |this| this.first_case(front, place, how),
            |this| this.first_case(back, place, how),
        )
    }

    /// Whether a place matches a pattern.
    pub(super) fn test(&mut self, pattern: &Pattern, place: &Place, cases: &Cases) -> Flow<Value> {
        if !may_fail(pattern) {
            return Ok(self.b.constant(true));
        }
        self.located(pattern.at, |this| match &pattern.kind {
            PatternKind::Bind {
                inner: Some(inner), ..
            } => this.test(inner, place, cases),
            PatternKind::Deref(inner) => {
                let place = this.dereferenced(place)?;
                this.test(inner, &place, cases)
            }
            PatternKind::Equal(bound) => this.test_bound(CompareOp::Eq, place, bound),
            PatternKind::Range { start, end, closed } => {
                let below = if *closed {
                    CompareOp::Le
                } else {
                    CompareOp::Lt
                };
                let mut tests = Vec::new();
                for (op, bound) in [(CompareOp::Ge, start), (below, end)] {
                    if let Some(bound) = bound {
                        tests.push(this.test_bound(op, place, bound)?);
                    }
                }
                Ok(this.combine(BinaryOp::And, tests))
            }
            PatternKind::Any(all) => match case_of(pattern, cases) {
                Some(case) => this.test(case, place, cases),
                None => this.test_any(all, place, cases),
            },
            _ => {
                let place = this.behind_references(place.clone())?;
                this.test_parts(pattern, &place, cases)
            }
        })
    }

    fn test_any(&mut self, all: &[Pattern], place: &Place, cases: &Cases) -> Flow<Value> {
        let tests = all.iter().map(|case| self.test(case, place, cases));
        let tests = tests.collect::<Flow<_>>()?;
        Ok(self.combine(BinaryOp::Or, tests))
    }

    fn test_parts(&mut self, pattern: &Pattern, place: &Place, cases: &Cases) -> Flow<Value> {
        match pattern.kind {
            PatternKind::Parts { parts, rest }
                if matches!(self.peek(place), Class::Array | Class::Memory) =>
            {
                let fits = self.fits_patterns(place, parts.len(), rest.is_some())?;
                self.both(fits, |this| this.test_pairs(pattern, place, cases))
            }
            _ => self.test_pairs(pattern, place, cases),
        }
    }

    fn test_pairs(&mut self, pattern: &Pattern, place: &Place, cases: &Cases) -> Flow<Value> {
        let Some(pairs) = self.pairs(pattern, place)? else {
            return Ok(self.b.constant(false));
        };
        let parts = |this: &mut Self| {
            let tests = pairs
                .iter()
                .map(|(part, place)| this.test(part, place, cases));
            let tests = tests.collect::<Flow<_>>()?;
            Ok(this.combine(BinaryOp::And, tests))
        };
        let (PatternKind::Named(name, _), Class::Enum(outline)) = (&pattern.kind, self.peek(place))
        else {
            return parts(self);
        };
        let (tag, variant) = (self.tag(place)?, self.variant_named(outline, name)?);
        let is_variant = self.is_variant(tag, variant);
        // The payload of another variant means nothing, and its references lead nowhere.
        match pairs.iter().any(|(part, _)| may_fail(part)) {
            true => self.both(is_variant, parts),
            false => Ok(is_variant),
        }
    }

    fn test_bound(&mut self, op: CompareOp, place: &Place, bound: &Bound) -> Flow<Value> {
        let value = Val::Ref(place.clone());
        match *bound {
            Bound::Constant(fact) => {
                let bound = self.constant_fact(fact)?;
                self.compare_parts(op, value, bound, None)
            }
            Bound::Literal(text) => {
                let value = self.scalar(value)?;
                let bound = parse(text, self.scalar_of(value))
                    .ok_or_else(|| self.unsupported("this literal"))?;
                let bound = self.b.constant(bound);
                Ok(self.compare(op, value, bound))
            }
        }
    }

    fn dereferenced(&mut self, place: &Place) -> Flow<Place> {
        match self.load(place)? {
            Val::Ref(place) => Ok(place),
            _ => Err(self.unsupported("this pattern")),
        }
    }

    /// The patterns inside that of a tuple, an array, a struct or a variant. There are none if it cannot match.
    fn pairs<'p>(&mut self, pattern: &'p Pattern, place: &Place) -> Flow<Option<Pairs<'p>>> {
        let inner = match pattern.kind {
            PatternKind::Named(_, inner) => inner,
            _ => pattern,
        };
        if let (PatternKind::Parts { parts, rest }, Class::Array | Class::Memory) =
            (&inner.kind, self.peek(place))
        {
            let elements = self.matched_elements(place, parts.len(), *rest)?;
            return Ok(Some(parts.iter().zip(elements).collect()));
        }
        let (mut names, mut place) = (&[][..], place.clone());
        if let Some(Nominal::Declared(outline)) = self.nominal(&place) {
            names = outline.variants[0].fields;
        } else if let (PatternKind::Named(name, _), Class::Enum(outline)) =
            (&pattern.kind, self.peek(&place))
        {
            let variant = self.variant_named(outline, name)?;
            let Some(payload) = self.payload(&place, variant)? else {
                return Ok(None);
            };
            (names, place) = (outline.variants[variant].fields, payload);
        }
        let mut places = self.parts(&place, Access::Read)?;
        match inner.kind {
            PatternKind::Fields(fields) => {
                let pair = |(name, part): &'p (&str, Pattern)| {
                    let place = places.get(names.iter().position(|field| field == name)?)?;
                    Some((part, place.clone()))
                };
                let pairs: Option<_> = fields.iter().map(pair).collect();
                pairs
                    .map(Some)
                    .ok_or_else(|| self.unsupported("this pattern"))
            }
            PatternKind::Parts { parts, rest } => {
                if let (Some(rest), Some(skipped)) = (rest, places.len().checked_sub(parts.len())) {
                    places.drain(rest..rest + skipped);
                }
                Ok((places.len() == parts.len()).then(|| parts.iter().zip(places).collect()))
            }
            _ => Err(self.unsupported("this pattern")),
        }
    }
}

/// How some patterns use the place that they match.
pub(super) fn access_of<'a>(patterns: impl IntoIterator<Item = &'a Pattern>) -> Access {
    let changes = |part: &Pattern| {
        matches!(
            part.kind,
            PatternKind::Bind {
                taken: Taken::Borrowed(Access::Write),
                ..
            }
        )
    };
    match patterns.into_iter().any(|pattern| has(pattern, &changes)) {
        true => Access::Write,
        false => Access::Read,
    }
}

/// Each way in which a pattern can match, in the order that Rust tries them, unless there are too many.
pub(super) fn alternatives(pattern: &Pattern) -> Option<Vec<Cases<'_>>> {
    let mut ways = Vec::new();
    match pattern.kind {
        // No value matches two different literals.
        PatternKind::Any(all)
            if !all
                .iter()
                .all(|case| matches!(case.kind, PatternKind::Equal(_))) =>
        {
            for case in all {
                ways.extend(
                    alternatives(case)?
                        .into_iter()
                        .map(|way| [vec![(pattern, case)], way].concat()),
                );
            }
        }
        _ => {
            ways.push(Cases::new());
            for child in children(pattern) {
                let next = alternatives(child)?;
                if ways.len() * next.len() > MAX_ALTERNATIVES {
                    return None;
                }
                let pairs = ways
                    .iter()
                    .flat_map(|way| next.iter().map(move |rest| [&way[..], rest].concat()));
                ways = pairs.collect();
            }
        }
    }
    (ways.len() <= MAX_ALTERNATIVES).then_some(ways)
}

fn case_of<'a>(any: &Pattern, cases: &Cases<'a>) -> Option<&'a Pattern> {
    let taken = cases.iter().find(|(other, _)| std::ptr::eq(*other, any));
    taken.map(|&(_, case)| case)
}

fn children(pattern: &Pattern) -> Vec<&Pattern> {
    match pattern.kind {
        PatternKind::Bind {
            inner: Some(inner), ..
        }
        | PatternKind::Deref(inner)
        | PatternKind::Named(_, inner) => {
            vec![inner]
        }
        PatternKind::Any(parts) | PatternKind::Parts { parts, .. } => parts.iter().collect(),
        PatternKind::Fields(fields) => fields.iter().map(|(_, part)| part).collect(),
        _ => Vec::new(),
    }
}

/// Whether a pattern or one inside it passes a test.
fn has(pattern: &Pattern, test: &dyn Fn(&Pattern) -> bool) -> bool {
    test(pattern) || children(pattern).into_iter().any(|child| has(child, test))
}

fn binds(pattern: &Pattern) -> bool {
    has(pattern, &|part| {
        matches!(part.kind, PatternKind::Bind { .. })
    })
}

fn may_fail(pattern: &Pattern) -> bool {
    !matches!(
        pattern.kind,
        PatternKind::Anything | PatternKind::Bind { inner: None, .. }
    )
}

fn parse(text: &str, scalar: Scalar) -> Option<Const> {
    match scalar {
        Scalar::F32 => text.parse::<f32>().ok().map(Const::from),
        Scalar::F64 => text.parse::<f64>().ok().map(Const::from),
        _ => text
            .parse::<i128>()
            .ok()
            .map(|number| Const::from_bits(scalar, number as u64)),
    }
}
