//! Operations on scalars and vectors, as steps on one lane each.

use lanework_ir::{AtomicOp, BinaryOp, Inst, InstData, Op, Scalar, Value};

use super::{Flattener, local_register};
use crate::program::{Place, Reg, Step};

impl Flattener<'_> {
    /// Adds a step for each lane, from the lowest up.
    pub(super) fn lane_by_lane(
        &mut self,
        inst: Inst,
        data: &InstData,
        args: &[Vec<Reg>],
    ) -> Vec<Reg> {
        let kernel = self.kernel;
        let results = self.allot(&data.results);
        let types = || {
            data.args
                .iter()
                .chain(&data.results)
                .map(|&value| kernel.ty(value))
        };
        let (ty, zero, yes) = (
            types().next().map(|ty| ty.scalar()),
            self.constant(0),
            self.constant(1),
        );
        let ty = ty.expect("the operation takes or gives a value");
        for lane in 0..types().map(|ty| usize::from(ty.lanes())).max().unwrap_or(1) {
            // A scalar among vectors is an offset, which stands for every lane.
            let args: Vec<Reg> = args.iter().map(|lanes| lanes[lane % lanes.len()]).collect();
            let arg = |place: usize, absent: Reg| args.get(place).copied().unwrap_or(absent);
            let (x, y, z) = (arg(0, zero), arg(1, zero), arg(2, zero));
            let to = results.get(lane).copied().unwrap_or(zero);
            let step = match data.op {
                Op::Get(local) => Step::Copy {
                    to,
                    x: local_register(local),
                },
                Op::Unary(op) => Step::Unary { op, ty, to, x },
                Op::Binary(op) => Step::Binary { op, ty, to, x, y },
                Op::MulAdd => Step::MulAdd { ty, to, x, y, z },
                Op::Compare(op) => Step::Compare { op, ty, to, x, y },
                Op::Select => Step::Select {
                    to,
                    condition: x,
                    x: y,
                    y: z,
                },
                Op::Cast => Step::Cast {
                    from: ty,
                    ty: kernel.ty(data.results[0]).scalar(),
                    to,
                    x,
                },
                Op::Load(memory) => Step::Load {
                    memory,
                    place: Place::Indices(args.into()),
                    to,
                },
                Op::Store(memory) | Op::Atomic(_, memory) => {
                    let rank = kernel[memory].rank;
                    let (place, x, y) = (
                        Place::Indices(args[..rank].into()),
                        arg(rank, zero),
                        arg(rank + 1, zero),
                    );
                    match data.op {
                        Op::Atomic(op, _) => Step::Atomic {
                            op,
                            reads: op != AtomicOp::Swap
                                || self.is_used[data.results[0].as_u32() as usize],
                            memory,
                            place,
                            to,
                            x,
                            y,
                        },
                        _ => Step::Store { memory, place, x },
                    }
                }
                Op::Update(op, memory) => {
                    let place = Place::Offset {
                        base: x,
                        lane: zero,
                        mask: yes,
                    };
                    Step::Atomic {
                        op,
                        reads: true,
                        memory,
                        place,
                        to,
                        x: y,
                        y: z,
                    }
                }
                Op::Read(memory) => {
                    let place = Place::Offset {
                        base: x,
                        lane: self.constant(lane as u64),
                        mask: arg(1, yes),
                    };
                    Step::Load { memory, place, to }
                }
                Op::Write(memory) => {
                    let place = Place::Offset {
                        base: x,
                        lane: self.constant(lane as u64),
                        mask: arg(2, yes),
                    };
                    Step::Store {
                        memory,
                        place,
                        x: y,
                    }
                }
                Op::Gather(memory) => {
                    let place = Place::Offset {
                        base: x,
                        lane: self.widen(inst, data.args[1], y),
                        mask: z,
                    };
                    Step::Load { memory, place, to }
                }
                Op::Scatter(memory) => {
                    let place = Place::Offset {
                        base: x,
                        lane: self.widen(inst, data.args[1], y),
                        mask: args[3],
                    };
                    Step::Store {
                        memory,
                        place,
                        x: z,
                    }
                }
                op => unreachable!(
                    "the interpreter knows every operation, but not `{}`",
                    op.name()
                ),
            };
            self.push(inst, step);
        }
        results
    }

    /// One lane of some offsets as a `u64`.
    fn widen(&mut self, inst: Inst, offsets: Value, x: Reg) -> Reg {
        let (from, to) = (self.kernel.ty(offsets).scalar(), self.register(0));
        self.push(
            inst,
            Step::Cast {
                from,
                ty: Scalar::U64,
                to,
                x,
            },
        );
        to
    }

    pub(super) fn reduce(&mut self, inst: Inst, op: BinaryOp, ty: Scalar, lanes: &[Reg]) -> Reg {
        let to = self.register(0);
        lanes[1..].iter().fold(lanes[0], |x, &y| {
            self.push(inst, Step::Binary { op, ty, to, x, y });
            to
        })
    }

    pub(super) fn mask_bits(&mut self, inst: Inst, mask: &[Reg]) -> Reg {
        let mut bits = Vec::new();
        for (lane, &condition) in mask.iter().enumerate() {
            let (to, x, y) = (self.register(0), self.constant(1 << lane), self.constant(0));
            self.push(
                inst,
                Step::Select {
                    to,
                    condition,
                    x,
                    y,
                },
            );
            bits.push(to);
        }
        self.reduce(inst, BinaryOp::Or, Scalar::U64, &bits)
    }
}
