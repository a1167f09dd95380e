//! Chooses how many items run together.

use std::collections::HashMap;

use lanework_ir::{
    BinaryOp, Inst, Kernel, MAX_CPU_SUBGROUP_SIZE, MAX_LANES, Op, Region, Space, UnaryOp, Value,
    subgroup_size,
};

use super::shuffles::{MAX_SHUFFLED, flipped};
use super::transpose::walk;
use crate::Target;
use crate::analysis::shapes::{Shape, Shapes, across_lanes};
use crate::emit::Inspect;

/// The fewest lanes in a vector.
const MIN_LANES: u32 = 4;

/// How many times a loop is taken to run.
const TRIPS: f32 = 16.0;

/// What one lane of a gather or a scatter costs, in plain instructions.
const GATHER: f32 = 3.0;

/// What one lane of a read costs where a few rounds are transposed.
const TRANSPOSED: f32 = 1.0;

/// What an update of an element costs, and what bringing one lane to it adds.
const UPDATE: [f32; 2] = [2.0, 4.0];

/// The vector instructions that a CPU starts in one cycle.
const PORTS: u32 = 2;

/// So many float operations in a row are more than a CPU looks ahead, and still little enough code to double.
const LONG_CHAIN: std::ops::Range<usize> = 48..400;

/// The number of items that run together: 1, or a power of two from 4 up.
pub(super) struct Width {
    pub(super) lanes: u16,
    /// The reason, if that is 1.
    pub(super) why: &'static str,
}

/// The width for the body of an `items`. `row` is the most items along the last axis, if that is fixed.
pub(super) fn choose_width(
    kernel: &Kernel,
    body: Region,
    target: &Target,
    row: Option<u64>,
    thrifty: bool,
) -> Width {
    let vectors = |lanes| Width {
        lanes,
        why: "a subgroup has one item",
    };
    if (kernel.walk(body)).any(|inst| matches!(kernel[inst].op, Op::Subgroup(_))) {
        let group = kernel.group().expect("the group shape was specialised");
        return vectors(subgroup_size(group, MAX_CPU_SUBGROUP_SIZE) as u16);
    }
    let in_registers = |registers: u32| {
        let wanted = (registers * target.vector_bits / 32).clamp(MIN_LANES, MAX_LANES.into());
        row.unwrap_or(u64::MAX)
            .min(wanted.into())
            .next_power_of_two() as u16
    };
    if let Some(..3) = row {
        return Width {
            lanes: 1,
            why: "there are fewer than three in a row",
        };
    }
    let cost = |lanes| Cost {
        kernel,
        target,
        lanes,
        shapes: across_lanes(kernel, body, lanes),
    };
    // Two registers of 32-bit lanes give the processor two chains of work to overlap. With fewer than 16 lanes the
    // scalar work around them starts to count.
    let wide = cost(in_registers(if target.stopgap {
        1
    } else if thrifty {
        2
    } else {
        2.max(512 / target.vector_bits)
    }));
    if !target.always_widen && wide.region(body) / f32::from(wide.lanes) > cost(1).region(body) {
        return Width {
            lanes: 1,
            why: "gathers, atomics and idle lanes would cost more than vectors save",
        };
    }
    let is_loop = |&inst: &Inst| kernel[inst].op == Op::Loop;
    let loops: Vec<_> = kernel.walk(body).filter(is_loop).collect();
    let mut loops = loops.into_iter().peekable();
    // What a loop carries must stay in registers, and many rows that are walked at once push each other out of the cache.
    let is_crowded = |inst| {
        wide.carried_registers(inst) > 0.75 * target.registers as f32
            || walk(kernel, &wide.shapes, inst).is_some()
    };
    if loops.clone().any(is_crowded) {
        return vectors(in_registers(1));
    }
    let waits = match loops.peek() {
        Some(_) => loops.all(|inst| wide.wants_more_chains(inst)),
        None => target.registers >= 32 && LONG_CHAIN.contains(&wide.float_operations(body)),
    };
    if waits && !thrifty {
        return vectors(in_registers(4));
    }
    vectors(wide.lanes)
}

/// Estimates the instructions that one vector of items takes.
struct Cost<'a> {
    kernel: &'a Kernel,
    target: &'a Target,
    lanes: u16,
    shapes: Shapes,
}

impl Cost<'_> {
    fn varies(&self, value: Value) -> bool {
        self.shapes[value] == Shape::Varying
    }

    fn registers(&self, bits: u32) -> f32 {
        (f32::from(self.lanes) * bits as f32 / self.target.vector_bits as f32).max(1.0)
    }

    fn region(&self, region: Region) -> f32 {
        self.kernel[region]
            .insts
            .iter()
            .map(|&inst| self.inst(inst))
            .sum()
    }

    fn inst(&self, inst: Inst) -> f32 {
        let (kernel, data, lanes) = (self.kernel, &self.kernel[inst], f32::from(self.lanes));
        let inside: f32 = data.regions.iter().map(|&inner| self.region(inner)).sum();
        let values = || data.args.iter().chain(&data.results).copied();
        let stride = || self.shapes[data.args[0]].stride();
        match data.op {
            Op::Const(_) | Op::Param(_) | Op::Dim(..) | Op::Stride(..) | Op::Query(..) => 0.0,
            // Lanes that leave a loop early idle for about half of it.
            Op::Loop if kernel.condition(inst).is_some_and(|c| self.varies(c)) => {
                2.0 * TRIPS * inside
            }
            Op::Loop => {
                let transposed =
                    walk(kernel, &self.shapes, inst).map_or(0, |walk| walk.reads.len());
                TRIPS * (inside - transposed as f32 * (GATHER - TRANSPOSED) * lanes)
            }
            Op::If => 1.0 + inside,
            Op::Update(op, memory) => match stride() {
                _ if self.lanes == 1 => UPDATE[0],
                Some(0) if op.combiner().is_some() && kernel[memory].element.is_int() => {
                    UPDATE[0] + UPDATE[1]
                }
                Some(1) if kernel[memory].space == Space::Shared => UPDATE[0] * self.registers(32),
                _ => lanes * (UPDATE[0] + UPDATE[1]),
            },
            Op::Read(memory) | Op::Write(memory) => {
                let plain = self.registers(kernel[memory].element.bits());
                match stride().map(i64::unsigned_abs) {
                    Some(0) => plain,
                    _ if kernel[memory].space == Space::Private => GATHER * lanes,
                    Some(1) => plain,
                    Some(stride @ ..=MAX_SHUFFLED) => 2.0 * stride as f32 * plain,
                    _ if flipped(kernel, data.args[0], self.lanes).is_some() => 2.0 * plain,
                    _ => GATHER * lanes,
                }
            }
            _ if values().any(|value| self.varies(value)) => self.registers(
                values()
                    .map(|value| kernel.ty(value).scalar().bits())
                    .fold(0, u32::max),
            ),
            _ => 1.0,
        }
    }

    fn carried_registers(&self, inst: Inst) -> f32 {
        let carried = self.kernel[self.kernel.arms(inst)[0]].params.iter();
        (carried.filter(|&&param| self.varies(param)))
            .map(|&param| self.registers(self.kernel.ty(param).scalar().bits()))
            .sum()
    }

    fn float_operations(&self, region: Region) -> usize {
        let results = self
            .kernel
            .walk(region)
            .flat_map(|inst| &self.kernel[inst].results);
        results
            .filter(|&&x| self.varies(x) && self.kernel.ty(x).scalar().is_float())
            .count()
    }

    /// Whether each round of a loop waits for the round before, and there are registers for twice the lanes.
    fn wants_more_chains(&self, inst: Inst) -> bool {
        let kernel = self.kernel;
        let [head, body] = kernel.arms(inst);
        let carried = || {
            kernel[head]
                .params
                .iter()
                .copied()
                .filter(|&param| self.varies(param))
        };
        let mut ready: HashMap<Value, u32> = carried().map(|param| (param, 0)).collect();
        let mut work = 0.0;
        for inner in kernel.within(inst).skip(1) {
            let data = &kernel[inner];
            if data.op == Op::Loop
                || data.op.memory().is_some_and(|_| {
                    self.varies(
                        data.results
                            .first()
                            .copied()
                            .unwrap_or(data.args[data.args.len() - 1]),
                    )
                })
            {
                return false;
            }
            let Some(&result) = data.results.first().filter(|&&result| self.varies(result)) else {
                continue;
            };
            work += if data.regions.is_empty() {
                self.inst(inner)
            } else {
                0.0
            };
            let latency = match data.op {
                Op::Binary(BinaryOp::Div) | Op::Unary(UnaryOp::Sqrt) => return false,
                Op::Binary(BinaryOp::Mul) if kernel.ty(result).scalar().is_int() => 8,
                _ if kernel.ty(result).scalar().is_float() => 4,
                _ => 1,
            };
            if let Some(start) = kernel
                .operands(inner)
                .filter_map(|arg| ready.get(&arg).copied())
                .max()
            {
                ready.extend(data.results.iter().map(|&result| (result, start + latency)));
            }
        }
        let chain = kernel[body]
            .yields
            .iter()
            .filter_map(|next| ready.get(next))
            .fold(0, |x, &y| x.max(y));
        let held = self.carried_registers(inst);
        // As much again is needed for what is computed from them, and as much for what the loop does not change.
        (chain * PORTS) as f32 > work && 2.0 * held * 3.0 <= self.target.registers as f32
    }
}
