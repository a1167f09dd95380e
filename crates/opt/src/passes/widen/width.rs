//! Chooses how many items run together.

use lanework_ir::{Kernel, MAX_CPU_SUBGROUP_SIZE, MAX_LANES, Op, Region, Space, subgroup_size};

use crate::Target;
use crate::analysis::shapes::{Shape, Shapes, across_lanes};
use crate::emit::Inspect;

/// The fewest lanes in a vector.
const MIN_LANES: u32 = 4;

/// How many times a loop is taken to run.
const TRIPS: f32 = 16.0;

/// What one lane of a gather or a scatter costs, in plain instructions.
const GATHER: f32 = 3.0;

/// The width for the body of an `items`: 1, or a power of two from 4 up. `row` is the number of items along
/// the last axis, if it is fixed.
pub(super) fn choose_width(
    kernel: &Kernel,
    body: Region,
    target: &Target,
    row: Option<u64>,
) -> u16 {
    if (kernel.walk(body)).any(|inst| matches!(kernel[inst].op, Op::Subgroup(_))) {
        let group = kernel.group().expect("the group shape was specialised");
        return subgroup_size(group, MAX_CPU_SUBGROUP_SIZE) as u16;
    }
    // Two registers of 32-bit lanes give the processor two chains of work to overlap.
    let wanted = (2 * target.vector_bits / 32).clamp(MIN_LANES, MAX_LANES.into());
    let lanes = match row {
        Some(..3) => return 1,
        Some(row) if row < wanted.into() => row.next_power_of_two() as u16,
        _ => wanted as u16,
    };
    let cost = |lanes| {
        Cost {
            kernel,
            target,
            lanes,
            shapes: across_lanes(kernel, body, lanes),
        }
        .region(body)
            / f32::from(lanes)
    };
    if target.always_widen || cost(lanes) <= cost(1) {
        lanes
    } else {
        1
    }
}

/// Estimates the instructions that one vector of items takes.
struct Cost<'a> {
    kernel: &'a Kernel,
    target: &'a Target,
    lanes: u16,
    shapes: Shapes,
}

impl Cost<'_> {
    fn region(&self, region: Region) -> f32 {
        let kernel = self.kernel;
        let lanes = f32::from(self.lanes);
        let varies = |&value: &_| self.shapes[value] == Shape::Varying;
        let mut total = 0.0;
        for &inst in &kernel[region].insts {
            let data = &kernel[inst];
            let inside: f32 = data.regions.iter().map(|&inner| self.region(inner)).sum();
            let bits = data
                .args
                .iter()
                .chain(&data.results)
                .map(|&value| kernel.ty(value).scalar().bits())
                .max();
            let registers =
                |bits: u32| (lanes * bits as f32 / self.target.vector_bits as f32).max(1.0);
            total += match data.op {
                Op::Const(_) | Op::Param(_) | Op::Dim(..) | Op::Stride(..) | Op::Query(..) => 0.0,
                // Lanes that leave a loop early idle for about half of it.
                Op::Loop if kernel.condition(inst).as_ref().is_some_and(varies) => {
                    2.0 * TRIPS * inside
                }
                Op::Loop => TRIPS * inside,
                Op::If => 1.0 + inside,
                Op::Update(..) => lanes,
                Op::Read(memory) | Op::Write(memory) => match self.shapes[data.args[0]].stride() {
                    Some(0) => registers(kernel[memory].element.bits()),
                    Some(1) if kernel[memory].space != Space::Private => {
                        registers(kernel[memory].element.bits())
                    }
                    _ => GATHER * lanes,
                },
                _ if data.args.iter().chain(&data.results).any(varies) => {
                    registers(bits.unwrap_or(32))
                }
                _ => 1.0,
            };
        }
        total
    }
}
