//! Runs the items of a group subgroup by subgroup, and works out what they exchange.
//!
//! Steps follow the order of the source, and a lane also stops at the end of each trip of a loop. So the lanes that
//! wait at the lowest step are on one path and one trip, and no other lane can still join them.

use std::ops::Range;

use lanework_client::Result;
use lanework_ir::{Const, GroupOp, SubgroupOp};

use super::{Launch, Parked, Stop};
use crate::failure::Failure;
use crate::machine::Pause;
use crate::nans::is_nan;
use crate::program::{Exchange, Reg, Step};

impl Launch<'_> {
    /// Runs the first `count` parked items from a step up to their next meeting or their end.
    pub(super) fn round(&mut self, count: usize, from: usize) -> Result<Stop> {
        let mut stops = Vec::with_capacity(count);
        let size = if self.program.has_subgroups {
            self.subgroup_size as usize
        } else {
            1
        };
        for first in (0..count).step_by(size) {
            for item in first..first + size {
                stops.push(self.resume_item(item, from)?);
            }
            self.run_subgroup(first..first + size, &mut stops[first..])?;
        }
        assert!(
            stops.iter().all(|&stop| stop == stops[0]),
            "a group decides as one about each branch that leads to a meeting"
        );
        Ok(stops[0])
    }

    pub(super) fn exchange_in_group(
        &mut self,
        step: usize,
        op: GroupOp,
        exchange: Exchange,
    ) -> Result<()> {
        let brought = |item: &Parked| item.brought(exchange).0;
        let values: Vec<Const> = self.parked.iter().map(brought).collect();
        let (_, n) = self.parked[0].brought(exchange);
        let results = op.eval(&values, n, self.subgroup_size);
        for (item, result) in self.parked.iter_mut().zip(results) {
            item.registers[exchange.to as usize] = result.bits();
        }
        self.watch_exchange(step, exchange, 0..self.parked.len())
    }

    /// Goes on until no lane waits for another.
    fn run_subgroup(&mut self, items: Range<usize>, stops: &mut [Stop]) -> Result<()> {
        let waits_at = |&(step, pause): &Stop| (pause == Pause::Subgroup).then_some(step);
        while let Some(step) = stops.iter().filter_map(waits_at).min() {
            if let Step::Subgroup(op, exchange) = self.program.steps[step] {
                let takes_part = stops.iter().map(|stop| stop.0 == step);
                exchange_in_subgroup(&mut self.parked[items.clone()], takes_part, op, exchange);
                let lanes = items
                    .clone()
                    .filter(|item| stops[item - items.start].0 == step);
                self.watch_exchange(step, exchange, lanes)?;
            }
            for (item, stop) in items.clone().zip(&mut *stops) {
                if stop.0 == step {
                    *stop = self.resume_item(item, step + 1)?;
                }
            }
        }
        Ok(())
    }

    /// Fails if NaNs are looked for, and some parked items have just got one out of their numbers.
    fn watch_exchange(
        &mut self,
        step: usize,
        Exchange { ty, to, x, .. }: Exchange,
        mut items: impl Iterator<Item = usize> + Clone,
    ) -> Result<()> {
        let holds_nan = |item: usize, register: Reg| {
            is_nan(Const::from_bits(
                ty,
                self.parked[item].registers[register as usize],
            ))
        };
        if !self.program.finds_nans || items.clone().any(|item| holds_nan(item, x)) {
            return Ok(());
        }
        let Some(item) = items.find(|&item| holds_nan(item, to)) else {
            return Ok(());
        };
        self.swap_with(item);
        let inst = self.program.origins[step];
        let failure = Failure::Nan {
            op: self.kernel[inst].op,
            operands: Vec::new(),
        };
        Err(failure.into_error(self.kernel, inst, &self.item()[..self.kernel.rank()]))
    }

    fn resume_item(&mut self, item: usize, from: usize) -> Result<Stop> {
        self.swap_with(item);
        self.memories.clock.pass_to(item);
        let stop = self.resume(from)?;
        self.swap_with(item);
        Ok(stop)
    }
}

fn exchange_in_subgroup(
    lanes: &mut [Parked],
    takes_part: impl Iterator<Item = bool>,
    op: SubgroupOp,
    exchange: Exchange,
) {
    let brought = |(lane, takes_part): (&Parked, bool)| takes_part.then(|| lane.brought(exchange));
    let values: Vec<_> = lanes.iter().zip(takes_part).map(brought).collect();
    for (lane, result) in lanes.iter_mut().zip(op.eval(&values)) {
        if let Some(result) = result {
            lane.registers[exchange.to as usize] = result.bits();
        }
    }
}

impl Parked {
    fn brought(&self, Exchange { ty, x, n, .. }: Exchange) -> (Const, u64) {
        let [x, n] = [x, n].map(|register| self.registers[register as usize]);
        (Const::from_bits(ty, x), n)
    }
}
