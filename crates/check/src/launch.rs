//! Walks the groups and items of a launch, in the way that the kernel's level asks for.

mod report;
mod subgroups;

use lanework_client::runtime::Dispatch;
use lanework_client::{Arg, Result};
use lanework_ir::{Kernel, Level, MAX_CPU_SUBGROUP_SIZE, MAX_RANK, Op, Query, subgroup_size};

use crate::failure::Failure;
use crate::machine::{self, Pause};
use crate::memory::Memories;
use crate::program::{self, Program, RUN_LENGTH, RUN_START, Step};

/// An index or a length for each axis. Axes beyond the kernel's rank have one item.
type Point = [u64; MAX_RANK];

/// The lengths that runs have in turn, as far as their rows allow.
const RUN_LENGTHS: [u64; 7] = [3, 1, 2, 9, 1, 4, 37];

/// The length of the runs that groups belong to, for a kernel that runs group by group.
const PLAIN_RUN_LENGTH: u64 = 2;

pub(crate) struct Launch<'a> {
    kernel: &'a Kernel,
    program: &'a Program,
    memories: Memories<'a>,
    registers: Vec<u64>,
    group: Point,
    extent: Point,
    subgroup_size: u32,
    /// The state of each item of a group, while another runs.
    parked: Vec<Parked>,
}

#[derive(Clone)]
struct Parked {
    registers: Vec<u64>,
    private: Vec<u8>,
}

impl<'a> Launch<'a> {
    pub(crate) fn new(
        kernel: &'a Kernel,
        program: &'a Program,
        memories: Memories<'a>,
        dispatch: &Dispatch<'_>,
    ) -> Self {
        let mut registers = program.registers.clone();
        let (mut group, mut extent) = ([1; MAX_RANK], [1; MAX_RANK]);
        for axis in 0..kernel.rank() {
            (group[axis], extent[axis]) = (dispatch.group()[axis].into(), dispatch.extent()[axis]);
            registers[program::query(Query::GroupSize, axis)] = group[axis];
            registers[program::query(Query::GroupCount, axis)] = extent[axis].div_ceil(group[axis]);
            registers[program::query(Query::Extent, axis)] = extent[axis];
        }
        let subgroup_size = subgroup_size(dispatch.group(), MAX_CPU_SUBGROUP_SIZE);
        for &(register, op) in &program.inputs {
            registers[register as usize] = match op {
                Op::Dim(memory, axis) => memories.axis(memory, axis).0,
                Op::Stride(memory, axis) => memories.axis(memory, axis).1 as u64,
                Op::SubgroupSize => subgroup_size.into(),
                Op::Param(param)
                    if let Arg::Scalar(value) = dispatch.args()[param.as_u32() as usize] =>
                {
                    value.bits()
                }
                _ => unreachable!("the device checked each argument's kind"),
            };
        }
        Self {
            kernel,
            program,
            memories,
            registers,
            group,
            extent,
            subgroup_size,
            parked: Vec::new(),
        }
    }

    /// Runs every item, or up to the first failure.
    pub(crate) fn run(mut self) -> Result<()> {
        let groups = self.groups();
        let run_group = match self.kernel.level() {
            Level::Item if self.program.has_meetings || self.program.has_subgroups => {
                Self::items_in_turns
            }
            Level::Item => Self::items_one_by_one,
            Level::Group => Self::group_as_one,
            _ => return self.runs(groups),
        };
        // The clock takes memory for each group.
        let is_timed = self.memories.finds_races();
        for group in points(groups) {
            let last = self.kernel.rank() - 1;
            let start = group[last] - group[last] % PLAIN_RUN_LENGTH;
            self.registers[RUN_START as usize] = start;
            self.registers[RUN_LENGTH as usize] = PLAIN_RUN_LENGTH.min(groups[last] - start);
            self.memories.shared.fill(0);
            if is_timed {
                self.memories.clock.start_group();
            }
            run_group(&mut self, group)?;
        }
        Ok(())
    }

    fn items_one_by_one(&mut self, group: Point) -> Result<()> {
        for (item, local) in self.items_of(group).enumerate() {
            self.memories.clock.pass_to(item);
            self.start_item(group, local);
            self.resume(0)?;
        }
        Ok(())
    }

    /// Each item runs up to a meeting or the end.
    fn items_in_turns(&mut self, group: Point) -> Result<()> {
        self.make_room(self.registers.len());
        let run = RUN_START as usize..=RUN_LENGTH as usize;
        let (of_run, mut count) = (self.registers[run.clone()].to_vec(), 0);
        for (item, local) in self.items_of(group).enumerate() {
            self.swap_with(item);
            self.registers[run.clone()].copy_from_slice(&of_run);
            self.start_item(group, local);
            self.swap_with(item);
            count += 1;
        }
        let mut from = 0;
        while let (step, Pause::Meeting) = self.round(count, from)? {
            from = self.meet(step)?;
        }
        Ok(())
    }

    /// Does what the parked items have met for, and gives the step at which they go on.
    fn meet(&mut self, step: usize) -> Result<usize> {
        Ok(match self.program.steps[step] {
            Step::Decide { condition, target }
                if self.parked[0].registers[condition as usize] == 0 =>
            {
                target
            }
            Step::Barrier => {
                self.memories.clock.start_phase();
                step + 1
            }
            Step::Group(op, exchange) => {
                self.exchange_in_group(step, op, exchange)?;
                self.memories.clock.start_phase();
                step + 1
            }
            _ => step + 1,
        })
    }

    /// Values do not outlive their `items`, so the items share the registers, but for those of the locals. Lanes that
    /// wait for each other get copies.
    fn group_as_one(&mut self, group: Point) -> Result<()> {
        let locals = self.program.locals.clone();
        let has_subgroups = self.program.has_subgroups;
        self.make_room(if has_subgroups {
            self.registers.len()
        } else {
            locals.end
        });
        for parked in &mut self.parked {
            parked.registers.fill(0);
            parked.private.fill(0);
        }
        let mut from = 0;
        loop {
            self.place(group, [0; MAX_RANK]);
            let (step, Pause::Items { target }) = self.resume(from)? else {
                return Ok(());
            };
            for (item, local) in self.items_of(group).enumerate() {
                let swap = |this: &mut Self| {
                    let parked = &mut this.parked[item];
                    this.registers[locals.clone()]
                        .swap_with_slice(&mut parked.registers[locals.clone()]);
                    std::mem::swap(&mut this.memories.private, &mut parked.private);
                };
                swap(self);
                self.place(group, local);
                if has_subgroups {
                    let copy = &mut self.parked[item].registers;
                    copy[..locals.start].copy_from_slice(&self.registers[..locals.start]);
                    copy[locals.end..].copy_from_slice(&self.registers[locals.end..]);
                } else {
                    self.resume(step + 1)?;
                }
                swap(self);
            }
            if has_subgroups {
                self.round(self.parked.len(), step + 1)?;
            }
            from = target;
        }
    }

    fn runs(&mut self, groups: Point) -> Result<()> {
        let last = self.kernel.rank() - 1;
        let mut rows = groups;
        rows[last] = 1;
        let mut runs = 0;
        for mut first in points(rows) {
            while first[last] < groups[last] {
                let length = RUN_LENGTHS[runs % RUN_LENGTHS.len()].min(groups[last] - first[last]);
                // Never zero, and never what the run before had.
                self.memories.shared.fill(0xa5 + (runs % 64) as u8);
                self.registers[RUN_LENGTH as usize] = length;
                self.place(first, [0; MAX_RANK]);
                self.resume(0)?;
                first[last] += length;
                runs += 1;
            }
        }
        Ok(())
    }

    /// The number of groups along each axis.
    fn groups(&self) -> Point {
        std::array::from_fn(|axis| self.extent[axis].div_ceil(self.group[axis]))
    }

    /// The local indices of a group's items that are within the range.
    fn items_of(&self, group: Point) -> impl Iterator<Item = Point> + use<> {
        points(std::array::from_fn(|axis| {
            self.group[axis].min(self.extent[axis] - group[axis] * self.group[axis])
        }))
    }

    /// Makes room to park each item of a group, with its first `registers` registers.
    fn make_room(&mut self, registers: usize) {
        if self.parked.is_empty() {
            let parked = Parked {
                registers: self.registers[..registers].to_vec(),
                private: self.memories.private.clone(),
            };
            self.parked = vec![parked; self.group.iter().product::<u64>() as usize];
        }
    }

    fn swap_with(&mut self, item: usize) {
        std::mem::swap(&mut self.registers, &mut self.parked[item].registers);
        std::mem::swap(&mut self.memories.private, &mut self.parked[item].private);
    }

    fn start_item(&mut self, group: Point, local: Point) {
        self.registers[self.program.locals.clone()].fill(0);
        self.memories.private.fill(0);
        self.place(group, local);
    }

    /// Sets the answers to the queries about the item at hand.
    fn place(&mut self, group: Point, local: Point) {
        for axis in 0..self.kernel.rank() {
            self.registers[program::query(Query::Group, axis)] = group[axis];
            self.registers[program::query(Query::Local, axis)] = local[axis];
            self.registers[program::query(Query::Global, axis)] =
                group[axis] * self.group[axis] + local[axis];
        }
    }

    /// The index in the range of the item at hand.
    fn item(&self) -> Point {
        std::array::from_fn(|axis| self.registers[program::query(Query::Global, axis)])
    }

    fn resume(&mut self, from: usize) -> Result<Stop> {
        match machine::run(
            &self.program.steps,
            from,
            &mut self.registers,
            &mut self.memories,
        ) {
            (step, Ok(pause)) => Ok((step, pause)),
            (step, Err(Failure::Touch(mistake))) => Err(self.report(step, mistake)),
            (step, Err(failure)) => {
                let item = &self.item()[..self.kernel.rank()];
                Err(failure.into_error(self.kernel, self.program.origins[step], item))
            }
        }
    }
}

/// The step that the machine stopped at, and why.
type Stop = (usize, Pause);

/// Every point of a box that is not empty, in row-major order.
fn points(shape: Point) -> impl Iterator<Item = Point> {
    std::iter::successors(Some([0; MAX_RANK]), move |&point: &Point| {
        let mut next = point;
        for axis in (0..MAX_RANK).rev() {
            next[axis] += 1;
            if next[axis] < shape[axis] {
                return Some(next);
            }
            next[axis] = 0;
        }
        None
    })
}
