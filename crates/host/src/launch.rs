//! One launch, from its arguments to its status.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use lanework_client::runtime::{Deed, Dispatch, HostMemory, Recorder, Status};
use lanework_client::{Arg, Error};
use lanework_ir::ParamData;
use smallvec::{SmallVec, smallvec};

use crate::faults::Report;
use crate::grid::Grid;
use crate::image::Program;
use crate::pace::TINY_LAUNCH;
use crate::pool::{CALLER, Pool};
use crate::routine::Routine;
use crate::upgrades::Upgrades;
use crate::{Abi, scratch};

/// How long a thread runs in a stopgap before it looks for better code.
const STINT: Duration = Duration::from_micros(250);

pub(crate) struct Launch<'a> {
    routine: &'a Arc<Routine>,
    /// What it starts on.
    program: &'a Program,
    upgrades: &'a Arc<Upgrades>,
    args: SmallVec<[u64; 64]>,
    grid: Grid,
    items: u64,
    /// What the first thread to fail found: a fault, or no room for scratch.
    failure: OnceLock<Result<(&'a Program, Box<Report>), Error>>,
    /// What each thread has done, if a profile is being taken.
    shifts: Option<Mutex<Vec<Shift>>>,
}

/// One thread's work in one tier, from its first group to its last.
struct Shift {
    thread: Thread,
    tier: &'static str,
    groups: u64,
    when: Range<Instant>,
}

impl<'a> Launch<'a> {
    /// # Safety
    ///
    /// The routine is that of the dispatch's kernel, group and strides, the program is one of the routine's, and the
    /// dispatch's buffers may be used for as long as the launch lives.
    pub(crate) unsafe fn new(
        dispatch: &Dispatch<'_>,
        routine: &'a Arc<Routine>,
        program: &'a Program,
        upgrades: &'a Arc<Upgrades>,
    ) -> Self {
        Self {
            routine,
            program,
            upgrades,
            args: args(&routine.source.abi, dispatch),
            grid: Grid::of(dispatch),
            items: dispatch.extent().iter().product(),
            failure: OnceLock::new(),
            shifts: None,
        }
    }

    /// Runs the launch to its end.
    pub(crate) fn run(&mut self, pool: &Pool, recorder: &Recorder) -> Status {
        if recorder.is_on() {
            self.run_recorded(pool, recorder);
        } else {
            self.share_out(pool);
        }
        match self.failure.take() {
            None => Status::done(),
            Some(Ok((program, report))) => Status::failed(program.faults.decode(*report)),
            Some(Err(error)) => Status::failed(error),
        }
    }

    fn run_recorded(&mut self, pool: &Pool, recorder: &Recorder) {
        self.shifts = Some(Mutex::new(Vec::with_capacity(pool.threads())));
        let start = Instant::now();
        self.share_out(pool);
        let when = start..Instant::now();
        let (kernel, mut last_tier) = (self.routine.source.kernel.name(), self.program.tier);
        let shifts = self.shifts.take().unwrap_or_default().into_inner();
        for shift in shifts.unwrap_or_else(PoisonError::into_inner) {
            if shift.tier != self.program.tier {
                last_tier = shift.tier;
            }
            let deed = Deed::Groups(shift.groups);
            recorder.note(deed, kernel, shift.tier, &shift.thread, shift.when);
        }
        recorder.note(Deed::Launch, kernel, last_tier, &thread::current(), when);
    }

    fn share_out(&self, pool: &Pool) {
        let (groups, pace) = (self.grid.groups(), &self.routine.pace);
        if groups == 1 || pace.is_surely_tiny(self.items) {
            let _ = self.chunk(0..groups);
            return;
        }
        let mut done = 0;
        if pace.is_likely_tiny(groups) {
            // Other arguments may make it long, so the clock is watched, and soonest at the start.
            let (start, mut time) = (Instant::now(), Duration::ZERO);
            for end in [groups.div_ceil(16), groups.div_ceil(4), groups] {
                if done < end && time < TINY_LAUNCH {
                    if self.chunk(done..end).is_break() {
                        return;
                    }
                    (done, time) = (end, start.elapsed());
                }
            }
            pace.note(done, time);
            if done == groups {
                return;
            }
        }
        // The caller's chunks tell the pace, without the time that it takes to wake the others and to wait for them.
        let (own_groups, own_time) = (AtomicU64::new(0), AtomicU64::new(0));
        let grain = pace.grain(groups - done, pool.threads());
        pool.run(groups - done, grain, &|thread, tasks| {
            let chunk = done + tasks.start..done + tasks.end;
            if thread != CALLER {
                return self.chunk(chunk);
            }
            let start = Instant::now();
            self.chunk(chunk)?;
            own_time.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
            own_groups.fetch_add(tasks.end - tasks.start, Relaxed);
            ControlFlow::Continue(())
        });
        let own_time = Duration::from_nanos(own_time.into_inner());
        pace.note(own_groups.into_inner(), own_time);
    }

    /// Runs some groups in the best code there is. A stopgap gets them in stints, so that better code can take over.
    fn chunk(&self, mut groups: Range<u64>) -> ControlFlow<()> {
        let mut stint = None;
        while !groups.is_empty() {
            if let Some(settled) = self.routine.successor(self.program) {
                return self.call(settled, groups);
            }
            let length = stint.get_or_insert_with(|| self.first_stint());
            let end = groups.end.min(groups.start.saturating_add(*length));
            let start = Instant::now();
            self.call(self.program, groups.start..end)?;
            let time = start.elapsed();
            self.upgrades.note(self.routine, time);
            groups.start = end;
            *length = match time < STINT {
                true => length.saturating_mul(2),
                false => length.div_ceil(2),
            };
        }
        ControlFlow::Continue(())
    }

    fn first_stint(&self) -> u64 {
        match self.routine.pace.is_surely_tiny(self.items) {
            true => u64::MAX,
            false => self.routine.pace.groups_in(STINT).unwrap_or(0).max(1),
        }
    }

    fn call(&self, program: &'a Program, groups: Range<u64>) -> ControlFlow<()> {
        let count = groups.end - groups.start;
        let run_all = |scratch| {
            self.grid.runs(groups).try_for_each(|run| {
                let (args, mut report) = (self.args.as_ptr(), Report::default());
                // SAFETY: the four arguments are as `Entry` asks, the run lies within the range, and the launch's maker
                // vouches for the buffers.
                match unsafe { (program.entry)(args, scratch, run.as_ptr(), report.as_mut_ptr()) } {
                    0 => Ok(()),
                    _ => Err(Box::new(report)),
                }
            })
        };
        let recorded = self.shifts.as_ref().map(|shifts| (shifts, Instant::now()));
        let ending = scratch::with(program.scratch_bytes, run_all);
        if let Some((shifts, start)) = recorded {
            extend_shift(shifts, program.tier, count, start..Instant::now());
        }
        let failure = match ending {
            Ok(Ok(())) => return ControlFlow::Continue(()),
            Ok(Err(report)) => Ok((program, report)),
            Err(no_scratch) => Err(no_scratch),
        };
        self.failure.get_or_init(|| failure);
        ControlFlow::Break(())
    }
}

fn extend_shift(shifts: &Mutex<Vec<Shift>>, tier: &'static str, groups: u64, when: Range<Instant>) {
    let thread = thread::current();
    let mut shifts = shifts.lock().unwrap_or_else(PoisonError::into_inner);
    let is_mine = |shift: &&mut Shift| shift.thread.id() == thread.id() && shift.tier == tier;
    match shifts.iter_mut().find(is_mine) {
        Some(shift) => (shift.groups, shift.when.end) = (shift.groups + groups, when.end),
        None => shifts.push(Shift {
            thread,
            tier,
            groups,
            when,
        }),
    }
}

fn args(abi: &Abi, dispatch: &Dispatch<'_>) -> SmallVec<[u64; 64]> {
    let mut words = smallvec![0; abi.words()];
    for (axis, &items) in (0..).zip(dispatch.extent()) {
        words[abi.extent(axis)] = items;
    }
    for ((param, data), arg) in dispatch.kernel().params().zip(dispatch.args()) {
        if let Arg::Scalar(value) = arg {
            words[abi.param(param)] = value.bits();
        }
        if let (&ParamData::Buffer(memory), Some(buffer)) = (data, arg.buffer()) {
            let storage =
                HostMemory::of(&**buffer.storage()).expect("the buffers are this runtime's");
            let first = storage
                .as_ptr()
                .wrapping_add(buffer.offset() * buffer.element().bytes());
            words[abi.pointer(memory)] = first.expose_provenance() as u64;
            for (axis, (&length, &stride)) in (0..).zip(buffer.shape().iter().zip(buffer.strides()))
            {
                words[abi.dim(memory, axis)] = length as u64;
                words[abi.stride(memory, axis)] = stride as u64;
            }
        }
    }
    words
}
