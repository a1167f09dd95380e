//! Finds what a kernel does with each memory and value.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

use lanework_ir::{AtomicOp, Inst, Kernel, Memory, Op, Space, Value};
use lanework_opt::GpuKernel;

/// What a kernel uses.
pub struct Usage {
    /// The memories that are touched.
    pub memories: BTreeMap<Memory, MemoryUsage>,
    /// Whether it works on the device's own subgroups.
    pub has_subgroups: bool,
    /// The values that are an argument or are yielded.
    values: HashSet<Value>,
    /// The barriers that stand between two uses of a buffer that is written.
    storage_barriers: HashSet<Inst>,
}

/// What a kernel does with a memory.
pub struct MemoryUsage {
    /// Whether it is written or updated.
    pub changes: bool,
    /// Whether it is updated.
    pub is_atomic: bool,
    /// Whether an update adds to it.
    pub is_added_to: bool,
    /// Whether an update compares its bits.
    pub is_compared: bool,
    /// The places of the barriers that can run between two of its uses, in the order of [`Kernel::walk`].
    reach: RangeInclusive<usize>,
}

impl Usage {
    /// Walks a kernel.
    pub fn of(gpu: &GpuKernel) -> Self {
        let kernel = gpu.kernel();
        let (mut memories, mut values, mut barriers) =
            (BTreeMap::new(), HashSet::new(), Vec::new());
        let mut outermost_loop = 0..0;
        for (place, inst) in kernel.walk(kernel.body()).enumerate() {
            let data = &kernel[inst];
            values.extend(
                data.args.iter().chain(
                    data.regions
                        .iter()
                        .flat_map(|&region| &kernel[region].yields),
                ),
            );
            if data.op == Op::Loop && !outermost_loop.contains(&place) {
                outermost_loop = place..place + size(kernel, inst);
            }
            if data.op == Op::Barrier {
                barriers.push((place, inst));
            }
            let Some(memory) = data.op.memory() else {
                continue;
            };
            let (first, last) = if outermost_loop.contains(&place) {
                (outermost_loop.start, outermost_loop.end - 1)
            } else {
                (place, place)
            };
            let usage = memories.entry(memory).or_insert(MemoryUsage {
                changes: false,
                is_atomic: false,
                is_added_to: false,
                is_compared: false,
                reach: first..=last,
            });
            usage.changes |= !matches!(data.op, Op::Read(_));
            usage.is_atomic |= matches!(data.op, Op::Update(..));
            usage.is_added_to |= matches!(data.op, Op::Update(AtomicOp::Add, _));
            usage.is_compared |= matches!(data.op, Op::Update(AtomicOp::CompareExchange, _));
            usage.reach = *usage.reach.start()..=last;
        }

        // The fault record needs no ordering: an item waits for the result of its claim, and only the winner writes.
        let is_ordered = |memory: Memory| {
            matches!(kernel[memory].space, Space::Buffer(..)) && Some(memory) != gpu.fault_record()
        };
        let separates = |place| {
            memories.iter().any(|(&memory, usage)| {
                is_ordered(memory) && usage.changes && usage.reach.contains(&place)
            })
        };
        let storage_barriers = barriers
            .into_iter()
            .filter_map(|(place, inst)| separates(place).then_some(inst))
            .collect();
        let is_native = |inst: Inst| matches!(kernel[inst].op, Op::Native(_));
        Self {
            has_subgroups: kernel.walk(kernel.body()).any(is_native),
            memories,
            values,
            storage_barriers,
        }
    }

    /// Whether a value is an argument or is yielded.
    pub fn is_used(&self, value: Value) -> bool {
        self.values.contains(&value)
    }

    /// Whether a barrier must order buffers too, which costs far more than shared memory does.
    pub fn orders_buffers(&self, barrier: Inst) -> bool {
        self.storage_barriers.contains(&barrier)
    }

    /// The items of a group along x, y and z: its own shape if the device takes that, and else a row. Items have the
    /// same numbers in both. Only in a row do drivers make subgroups of neighbouring items.
    pub fn group_size(&self, kernel: &Kernel, limits: [u32; 3]) -> Result<[u32; 3], String> {
        let group = kernel.group().expect("the group shape was specialised");
        let shaped = [0, 1, 2].map(|back| group.iter().rev().nth(back).copied().unwrap_or(1));
        let items: u32 = group.iter().product();
        let fits = |size: &[u32; 3]| {
            size.iter()
                .zip(limits)
                .all(|(&length, limit)| length <= limit)
        };
        let found = [shaped, [items, 1, 1]]
            .into_iter()
            .skip(self.has_subgroups.into())
            .find(fits);
        found.ok_or_else(|| format!("a group of {group:?} does not fit in the device's largest workgroup, {limits:?} along x, y and z"))
    }
}

/// The number of instructions in one, itself included.
fn size(kernel: &Kernel, inst: Inst) -> usize {
    1 + kernel[inst]
        .regions
        .iter()
        .map(|&region| kernel.walk(region).count())
        .sum::<usize>()
}
