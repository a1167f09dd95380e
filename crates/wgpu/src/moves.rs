//! Transfers that wgpu's copies cannot do: those that split a word, and those that repeat a value. They
//! are listed, and a kernel works through the list.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use lanework_client::{Error, Result};
use lanework_ir::{
    Access, BinaryOp, Builder, CompareOp, Kernel, Layout, Query, Scalar, Value, verify,
};
use lanework_opt::Specialisation;

use crate::Plan;

/// The units that an item moves, unless there are very many.
const ITEM_UNITS: u64 = 4;

/// About the most items that share a list, which one dispatch can then run.
const MAX_ITEMS: u64 = 1 << 20;

/// The most groups of a dispatch, which every device allows.
pub(crate) const MAX_GROUPS: u32 = 65_535;

/// What a move counts in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    Byte = 1,
    Word = 4,
}

/// `target[to + i] = source[from + (i & period)]` for each `i` below `count`.
#[derive(Clone, Copy)]
pub(crate) struct Move {
    pub(crate) to: u32,
    pub(crate) from: u32,
    pub(crate) count: u32,
    pub(crate) period: u32,
}

/// Moves between the same two buffers. No two write the same unit, so they can all run at once.
pub(crate) struct Moves {
    pub(crate) target: wgpu::Buffer,
    pub(crate) source: wgpu::Buffer,
    pub(crate) unit: Unit,
    /// By where they start to write.
    list: BTreeMap<u32, Move>,
}

/// The kernel for each unit, which is made when it is first needed.
#[derive(Default)]
pub(crate) struct Mover {
    bytes: OnceLock<Result<Plan>>,
    words: OnceLock<Result<Plan>>,
}

impl Move {
    pub(crate) const BYTES: usize = 16;

    /// A move of `length` bytes, which takes the same `period` bytes again and again if that is given.
    pub(crate) fn new(to: u64, from: u64, length: u64, period: Option<u64>) -> (Unit, Self) {
        let is_aligned = (to | from | length | period.unwrap_or(0)).is_multiple_of(4);
        let unit = if is_aligned { Unit::Word } else { Unit::Byte };
        let units = |bytes: u64| (bytes / unit as u64) as u32;
        let period = period.map_or(u32::MAX, |bytes| units(bytes) - 1);
        (
            unit,
            Self {
                to: units(to),
                from: units(from),
                count: units(length),
                period,
            },
        )
    }
}

impl Moves {
    pub(crate) fn new(target: &wgpu::Buffer, source: &wgpu::Buffer, unit: Unit) -> Self {
        Self {
            target: target.clone(),
            source: source.clone(),
            unit,
            list: BTreeMap::new(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.list.len()
    }

    pub(crate) fn accepts(
        &self,
        target: &wgpu::Buffer,
        source: &wgpu::Buffer,
        unit: Unit,
        new: Move,
    ) -> bool {
        let before = self.list.range(..new.to + new.count).next_back();
        (&self.target, &self.source, self.unit) == (target, source, unit)
            && before.is_none_or(|(_, old)| old.to + old.count <= new.to)
    }

    pub(crate) fn push(&mut self, new: Move) {
        self.list.insert(new.to, new);
    }

    /// The list as the kernel reads it.
    pub(crate) fn append_to(&self, table: &mut Vec<u8>) {
        for each in self.list.values() {
            table.extend_from_slice(
                [each.to, each.from, each.count, each.period]
                    .map(u32::to_le_bytes)
                    .as_flattened(),
            );
        }
    }

    /// Each move gets `1 << shift` items.
    pub(crate) fn shift(&self) -> u32 {
        let units: u64 = self.list.values().map(|each| u64::from(each.count)).sum();
        let items = units.div_ceil(ITEM_UNITS).min(MAX_ITEMS);
        items
            .div_ceil(self.len() as u64)
            .next_power_of_two()
            .ilog2()
    }
}

impl Mover {
    pub(crate) fn plan(&self, unit: Unit) -> Result<&Plan> {
        let (cell, element) = match unit {
            Unit::Byte => (&self.bytes, Scalar::U8),
            Unit::Word => (&self.words, Scalar::U32),
        };
        let plan = cell.get_or_init(|| {
            Plan::new(
                &verify(kernel(element))?,
                &Specialisation::new(vec![64], Vec::new()),
            )
        });
        plan.as_ref().map_err(Error::clone)
    }
}

/// Takes the target, the source, the list and the shift.
fn kernel(element: Scalar) -> Kernel {
    let mut b = Builder::new("lanework_move", 1);
    let target = b.buffer("target", element, 1, Layout::Contiguous, Access::Write);
    let source = b.buffer("source", element, 1, Layout::Contiguous, Access::Read);
    let list = b.buffer("list", Scalar::U32, 1, Layout::Contiguous, Access::Read);
    let shift = b.scalar("shift", Scalar::U32);
    let index = |b: &mut Builder, start: Value, further: Value| {
        let sum = b.binary(BinaryOp::Add, start, further);
        [b.cast(sum, Scalar::U64)]
    };

    let (item, shift) = (b.query(Query::Global, 0), b.param(shift));
    let item = b.cast(item, Scalar::U32);
    let [one, four] = [1u32, 4].map(|value| b.constant(value));
    let items = b.binary(BinaryOp::Shl, one, shift);
    let mask = b.binary(BinaryOp::Sub, items, one);
    let first = b.binary(BinaryOp::And, item, mask);
    let number = b.binary(BinaryOp::Shr, item, shift);
    let entry = b.binary(BinaryOp::Mul, number, four);
    let [to, from, count, period] = [0u32, 1, 2, 3].map(|field| {
        let field = b.constant(field);
        let at = index(&mut b, entry, field);
        b.load(list, &at)
    });
    b.while_loop(
        &[first],
        |b, i| b.compare(CompareOp::Lt, i[0], count),
        |b, i| {
            let within = b.binary(BinaryOp::And, i[0], period);
            let (read, written) = (index(b, from, within), index(b, to, i[0]));
            let value = b.load(source, &read);
            b.store(target, &written, value);
            // A full step could wrap around in a buffer of nearly 4 GiB.
            let left = b.binary(BinaryOp::Sub, count, i[0]);
            let step = b.binary(BinaryOp::Min, items, left);
            [b.binary(BinaryOp::Add, i[0], step)].into()
        },
    );
    b.finish()
}
