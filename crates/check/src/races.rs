//! Finds data races.
//!
//! Two touches of an element are ordered if one item made both, or if they are of one group and a barrier lies
//! between them. That does not depend on the order in which the interpreter runs the items. So each element remembers
//! just enough touches of each kind that one of them races with a later touch whenever any does.

use lanework_client::TouchKind;
use lanework_ir::AtomicOp;

/// How a step touches an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Deed {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Deed {
    /// A compare-exchange counts as a write even when it fails, since in another order it might not.
    pub(crate) fn of(op: AtomicOp) -> Self {
        match op {
            AtomicOp::Load => Self::AtomicRead,
            _ => Self::AtomicWrite,
        }
    }

    pub(crate) fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    fn conflicts_with(self, other: Self) -> bool {
        let is_atomic = |deed| matches!(deed, Self::AtomicRead | Self::AtomicWrite);
        (self.writes() || other.writes()) && !(is_atomic(self) && is_atomic(other))
    }
}

impl From<Deed> for TouchKind {
    fn from(deed: Deed) -> Self {
        match deed {
            Deed::Read => Self::Read,
            Deed::Write => Self::Write,
            Deed::AtomicRead => Self::AtomicRead,
            Deed::AtomicWrite => Self::AtomicWrite,
        }
    }
}

/// A touch: the number of its turn, and below that its step. Zero is no touch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stamp(u64);

/// Numbers the turns of a launch. A *phase* is what a group does between two barriers, and each item has one *turn*
/// in it.
pub(crate) struct Clock {
    step_bits: u32,
    /// The turns in a phase.
    items: u64,
    /// The stamps at which the group, the phase and the turn at hand start.
    group: Stamp,
    phase: Stamp,
    turn: Stamp,
    /// Where each group so far has started.
    groups: Vec<Stamp>,
}

/// Who made a touch.
pub(crate) struct Author {
    /// The group's place in the order of running.
    pub(crate) group: usize,
    /// The item's place in its group.
    pub(crate) item: usize,
    pub(crate) step: usize,
}

impl Clock {
    pub(crate) fn new(steps: usize, items: u64) -> Self {
        Self {
            step_bits: steps.next_power_of_two().ilog2(),
            items,
            group: Stamp(0),
            phase: Stamp(0),
            turn: Stamp(0),
            groups: Vec::new(),
        }
    }

    pub(crate) fn start_group(&mut self) {
        self.start_phase();
        self.group = self.phase;
        self.groups.push(self.group);
    }

    pub(crate) fn start_phase(&mut self) {
        let length = self.items << self.step_bits;
        let end = (self.phase.0.checked_add(2 * length)).expect("turns would last for years");
        self.phase = Stamp(end - length);
    }

    /// Starts or resumes an item's turn.
    pub(crate) fn pass_to(&mut self, item: usize) {
        self.turn = Stamp(self.phase.0 + ((item as u64) << self.step_bits));
    }

    pub(crate) fn author(&self, stamp: Stamp) -> Author {
        Author {
            group: self.groups.partition_point(|&start| start <= stamp) - 1,
            item: ((stamp.0 >> self.step_bits) % self.items) as usize,
            step: (stamp.0 % (1 << self.step_bits)) as usize,
        }
    }

    fn is_this_turn(&self, stamp: Stamp) -> bool {
        (stamp.0 ^ self.turn.0) >> self.step_bits == 0
    }
}

/// What has been done to the elements of one memory.
pub(crate) struct Shadow {
    /// Whether each group has a memory of its own.
    is_shared: bool,
    /// For each deed, those of the kernel's that conflict with it.
    rivals: [Vec<Deed>; 4],
    /// For each deed and element, a touch by an earlier group, or else the first of the latest phase.
    firsts: [Stamps; 4],
    /// A touch by another item in that phase, since the first one's turn goes on after a meeting that is no barrier.
    seconds: [Stamps; 4],
}

impl Shadow {
    /// The shadow of a memory to which a kernel does these deeds, unless they cannot race.
    pub(crate) fn new(deeds: &[Deed], is_shared: bool) -> Option<Box<Self>> {
        let mut rivals = <[Vec<Deed>; 4]>::default();
        for &deed in deeds {
            let others = deeds.iter().filter(|other| other.conflicts_with(deed));
            rivals[deed as usize] = others.copied().collect();
        }
        rivals.iter().any(|of_one| !of_one.is_empty()).then(|| {
            Box::new(Self {
                is_shared,
                rivals,
                firsts: Default::default(),
                seconds: Default::default(),
            })
        })
    }

    /// Notes a touch by the item at hand. The error is an earlier touch that it races with.
    pub(crate) fn touch(
        &mut self,
        element: usize,
        deed: Deed,
        step: usize,
        clock: &Clock,
    ) -> Result<(), Stamp> {
        let since = if self.is_shared {
            Stamp(0)
        } else {
            clock.group
        };
        let is_over = |stamp| stamp == Stamp(0) || (since..clock.phase).contains(&stamp);
        for &rival in &self.rivals[deed as usize] {
            for stamps in [&self.firsts, &self.seconds] {
                let stamp = stamps[rival as usize].get(element);
                if !is_over(stamp) && !clock.is_this_turn(stamp) {
                    return Err(stamp);
                }
            }
        }
        let now = Stamp(clock.turn.0 | step as u64);
        let first = self.firsts[deed as usize].get_mut(element);
        if is_over(*first) {
            *first = now;
        } else if *first >= clock.phase && !clock.is_this_turn(*first) {
            *self.seconds[deed as usize].get_mut(element) = now;
        }
        Ok(())
    }
}

/// The elements in a page of [`Stamps`].
const PAGE: usize = 512;

/// A stamp for each element. Only the pages that are touched take memory.
#[derive(Default)]
struct Stamps(Vec<Option<Box<[Stamp; PAGE]>>>);

impl Stamps {
    fn get(&self, element: usize) -> Stamp {
        match self.0.get(element / PAGE) {
            Some(Some(page)) => page[element % PAGE],
            _ => Stamp(0),
        }
    }

    fn get_mut(&mut self, element: usize) -> &mut Stamp {
        if self.0.len() <= element / PAGE {
            self.0.resize(element / PAGE + 1, None);
        }
        let page = self.0[element / PAGE].get_or_insert_with(|| Box::new([Stamp(0); PAGE]));
        &mut page[element % PAGE]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEEDS: [Deed; 4] = [Deed::Read, Deed::Write, Deed::AtomicRead, Deed::AtomicWrite];

    /// Every history of four touches by three items, with nothing, a barrier or a new group before each, against
    /// the definition of a race.
    #[test]
    fn a_shadow_finds_exactly_the_races() {
        for (history, is_shared) in (0..36_usize.pow(4) / 3).flat_map(|n| [(n, false), (n, true)]) {
            let mut shadow = Shadow::new(&DEEDS, is_shared).unwrap();
            let mut clock = Clock::new(4, 3);
            clock.start_group();
            let (mut group, mut phase, mut past) = (0, 0, Vec::new());
            for step in 0..4 {
                let choice = history / 36_usize.pow(3 - step as u32) % 36;
                let (deed, item) = (DEEDS[choice % 4], choice / 4 % 3);
                match choice / 12 {
                    0 => {}
                    1 => {
                        clock.start_phase();
                        phase += 1;
                    }
                    _ => {
                        clock.start_group();
                        group += 1;
                    }
                }
                clock.pass_to(item);
                let races = |&(its_group, its_phase, its_item, its_deed): &_| {
                    let is_unordered = match its_group == group {
                        true => its_phase == phase && its_item != item,
                        false => !is_shared,
                    };
                    is_unordered && deed.conflicts_with(its_deed)
                };
                let Err(stamp) = shadow.touch(7, deed, step, &clock) else {
                    assert!(!past.iter().any(races), "history {history}");
                    past.push((group, phase, item, deed));
                    continue;
                };
                let author = clock.author(stamp);
                let earlier = &past[author.step];
                assert!(races(earlier), "history {history}");
                assert_eq!((author.group, author.item), (earlier.0, earlier.2));
                break;
            }
        }
    }
}
