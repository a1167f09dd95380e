//! Puts what the checker has found in the user's terms: items, indices and lines.

use lanework_client::{Error, RaceScope, Touch};
use lanework_ir::Space;

use super::{Launch, Point, points};
use crate::failure::Mistake;
use crate::program::Place;

impl Launch<'_> {
    /// The error when the item at hand makes a mistake at a step.
    pub(super) fn report(&self, step: usize, mistake: Mistake) -> Error {
        let (_, place, memory) = self.program.steps[step].touch().expect("it touches memory");
        let value = |&register: &u32| self.registers[register as usize];
        let mut index: Vec<u64> = match place {
            Place::Indices(indices) => indices.iter().map(value).collect(),
            Place::Offset { base, lane, .. } => vec![value(base).wrapping_add(value(lane))],
        };
        let field = (self.memories.fields(memory))
            .and_then(|fields| fields.into_iter().nth(index.remove(0) as usize));
        let field = field.unwrap_or_default();
        let (kernel, memory) = (self.kernel.name(), &self.kernel[memory]);
        let touch = self.touch(step, self.item());
        let Mistake::Race { earlier } = mistake else {
            return Error::unwritten_read(kernel, &memory.name, index, field, touch);
        };
        let author = self.memories.clock.author(earlier);
        let group = (points(self.groups()).nth(author.group)).expect("the group has run");
        let local = (self.items_of(group).nth(author.item)).expect("the item has run");
        let item = std::array::from_fn(|axis| group[axis] * self.group[axis] + local[axis]);
        let is_here = |axis: usize| self.item()[axis] / self.group[axis] == group[axis];
        let scope = match memory.space {
            Space::Shared => RaceScope::Shared,
            _ if (0..self.kernel.rank()).all(is_here) => RaceScope::WithinGroup,
            _ => RaceScope::BetweenGroups,
        };
        let touches = [self.touch(author.step, item), touch];
        Error::race(kernel, &memory.name, index, field, scope, touches)
    }

    fn touch(&self, step: usize, item: Point) -> Touch {
        let (deed, ..) = self.program.steps[step].touch().expect("it touches memory");
        let location = &self.kernel[self.kernel[self.program.origins[step]].span];
        Touch::new(deed.into(), &item[..self.kernel.rank()], location.clone())
    }
}
