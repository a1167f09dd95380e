//! Turns a kernel into a [`Program`]. Control flow becomes jumps and a vector becomes a register for each lane;
//! nothing is optimised, so that the interpreter shares no reasoning with the optimizer.

mod lanes;

use std::collections::HashMap;

use lanework_ir::{
    BinaryOp, Inst, InstData, Kernel, Label, Level, Local, Op, Query, Region, Scalar, Space, Value,
};

use crate::meetings::mark_decisions;
use crate::nans::Watches;
use crate::program::{self, Exchange, Program, RUN_LENGTH, RUN_START, Reg, Step};

/// Flattens a kernel that passes `verify_any`, with its maths functions expanded. The error is an instruction
/// that needs an item, but stands where a group runs as one.
pub(crate) fn flatten(kernel: &Kernel, watches: &Watches) -> Result<Program, Inst> {
    let first_local = RUN_LENGTH as usize + 1;
    let locals = first_local..first_local + kernel.locals().len();
    let mut flattener = Flattener {
        kernel,
        watches,
        is_used: uses(kernel),
        program: Program {
            registers: vec![0; locals.end],
            locals,
            ..Program::default()
        },
        lanes: vec![Vec::new(); kernel.value_count()],
        constants: HashMap::new(),
        blocks: Vec::new(),
        in_item: kernel.level() != Level::Group,
    };
    flattener.region(kernel.body())?;
    let mut program = flattener.program;
    program.steps.push(Step::End);
    program.has_meetings = program.steps.iter().any(Step::is_meeting);
    program.has_subgroups = has_subgroups(kernel, kernel.body());
    if program.has_meetings {
        mark_decisions(&mut program.steps);
    }
    program.deeds = vec![Vec::new(); kernel.memories().len()];
    for (deed, _, memory) in program.steps.iter().filter_map(Step::touch) {
        let deeds = &mut program.deeds[memory.as_u32() as usize];
        if !deeds.contains(&deed) {
            deeds.push(deed);
        }
    }
    Ok(program)
}

fn has_subgroups(kernel: &Kernel, region: Region) -> bool {
    (kernel.walk(region)).any(|inst| matches!(kernel[inst].op, Op::Subgroup(_)))
}

/// Whether each value is an argument or is yielded.
fn uses(kernel: &Kernel) -> Vec<bool> {
    let mut is_used = vec![false; kernel.value_count()];
    for inst in kernel.walk(kernel.body()) {
        let yields = (kernel[inst].regions.iter()).flat_map(|&region| &kernel[region].yields);
        for value in kernel[inst].args.iter().chain(yields) {
            is_used[value.as_u32() as usize] = true;
        }
    }
    is_used
}

struct Flattener<'a> {
    kernel: &'a Kernel,
    watches: &'a Watches,
    is_used: Vec<bool>,
    program: Program,
    /// The registers of each value. Values that only rearrange others share their registers.
    lanes: Vec<Vec<Reg>>,
    constants: HashMap<u64, Reg>,
    /// The blocks around, each with the jumps that leave it.
    blocks: Vec<(Label, Vec<usize>)>,
    in_item: bool,
}

/// The target of a jump until [`Flattener::land`] sets it.
const LATER: usize = usize::MAX;

impl Flattener<'_> {
    fn region(&mut self, region: Region) -> Result<(), Inst> {
        for &inst in &self.kernel[region].insts {
            let data = &self.kernel[inst];
            if !self.in_item && self.needs_item(data.op) {
                return Err(inst);
            }
            if !data.regions.is_empty() {
                self.nested(inst, data)?;
            } else if let Some(lanes) = self.simple(inst, data)
                && let Some(&result) = data.results.first()
            {
                self.lanes[result.as_u32() as usize] = lanes;
            }
            let watches = self.watches;
            for watch in data.results.iter().filter_map(|result| watches.get(result)) {
                let watch = watch.over(|value| self.lanes(value)[0]);
                self.push(inst, Step::Watch(Box::new(watch)));
            }
        }
        Ok(())
    }

    fn needs_item(&self, op: Op) -> bool {
        matches!(
            op,
            Op::Query(Query::Global | Query::Local, _) | Op::Get(_) | Op::Set(_) | Op::Subgroup(_)
        ) || op
            .memory()
            .is_some_and(|memory| self.kernel[memory].space == Space::Private)
    }

    fn nested(&mut self, inst: Inst, data: &InstData) -> Result<(), Inst> {
        let kernel = self.kernel;
        let results = self.allot(&data.results);
        match (data.op, &data.regions[..]) {
            (Op::If, &[then, otherwise]) => {
                let condition = self.lanes(data.args[0])[0];
                let skip = self.push(
                    inst,
                    Step::JumpUnless {
                        condition,
                        target: LATER,
                    },
                );
                self.region(then)?;
                self.assign(inst, &results, &kernel[then].yields);
                let is_empty = kernel[otherwise].insts.is_empty() && results.is_empty();
                let done = (!is_empty).then(|| self.push(inst, Step::Jump { target: LATER }));
                self.land([skip]);
                self.region(otherwise)?;
                self.assign(inst, &results, &kernel[otherwise].yields);
                self.land(done);
            }
            (Op::Loop, &[head, body]) => {
                let carried = self.allot(&kernel[head].params);
                self.assign(inst, &carried, &data.args);
                let start = self.program.steps.len();
                self.region(head)?;
                // A head that ends in a break may yield nothing, and the rest is then never reached.
                if let Some((&condition, finals)) = kernel[head].yields.split_first() {
                    let condition = self.lanes(condition)[0];
                    let exit = self.push(
                        inst,
                        Step::JumpUnless {
                            condition,
                            target: LATER,
                        },
                    );
                    self.region(body)?;
                    self.assign(inst, &carried, &kernel[body].yields);
                    if self.in_item && (has_subgroups(kernel, head) || has_subgroups(kernel, body))
                    {
                        self.push(inst, Step::Regroup);
                    }
                    self.push(inst, Step::Jump { target: start });
                    self.land([exit]);
                    self.assign(inst, &results, finals);
                }
            }
            (Op::Block(label), &[region]) => {
                self.blocks.push((label, Vec::new()));
                self.region(region)?;
                let (_, breaks) = self.blocks.pop().expect("the block is open");
                self.land(breaks);
            }
            (Op::Items, &[region]) => {
                let start = self.push(inst, Step::Items { target: LATER });
                self.in_item = true;
                self.region(region)?;
                self.in_item = false;
                self.push(inst, Step::End);
                self.land([start]);
            }
            (op, _) => unreachable!("the verifier gives `{}` no such regions", op.name()),
        }
        Ok(())
    }

    /// Adds the steps of an instruction without regions, and gives the registers of its result.
    fn simple(&mut self, inst: Inst, data: &InstData) -> Option<Vec<Reg>> {
        let args: Vec<Vec<Reg>> = data
            .args
            .iter()
            .map(|&arg| self.lanes(arg).to_vec())
            .collect();
        let scalars: Vec<Reg> = args.iter().map(|lanes| lanes[0]).collect();
        let count = data
            .results
            .first()
            .map_or(0, |&result| self.kernel.ty(result).lanes().into());
        let step = match data.op {
            Op::Const(value) => return Some(vec![self.constant(value.bits()); count]),
            Op::Iota => return Some((0..count).map(|lane| self.constant(lane as u64)).collect()),
            Op::Query(query, axis) => return Some(vec![program::query(query, axis.into()) as Reg]),
            Op::Prefetch(_) => return None,
            Op::RunStart => return Some(vec![RUN_START]),
            Op::RunLength => return Some(vec![RUN_LENGTH]),
            Op::Param(_) | Op::Dim(..) | Op::Stride(..) | Op::SubgroupSize => {
                let to = self.register(0);
                self.program.inputs.push((to, data.op));
                return Some(vec![to]);
            }
            // An index that need not be checked is checked all the same.
            Op::Bitcast | Op::Unchecked => return Some(args[0].clone()),
            Op::Join => return Some(args.concat()),
            Op::Permute(..) | Op::Unzip(_) | Op::Zip(_) => {
                let source = |lane| data.op.source_lane(lane, count, args.len());
                let (sources, all) = ((0..count).filter_map(source), args.concat());
                return Some(sources.map(|source| all[source]).collect());
            }
            Op::Subgroup(op) => Step::Subgroup(op, self.exchange(data, &scalars)),
            Op::Group(op) => Step::Group(op, self.exchange(data, &scalars)),
            Op::Splat => return Some(vec![scalars[0]; count]),
            Op::Extract(lane) => return Some(vec![args[0][usize::from(lane)]]),
            Op::Insert(lane) => {
                let mut lanes = args[0].clone();
                lanes[usize::from(lane)] = scalars[1];
                return Some(lanes);
            }
            Op::Any => {
                return Some(vec![self.reduce(
                    inst,
                    BinaryOp::Or,
                    Scalar::Bool,
                    &args[0],
                )]);
            }
            Op::All => {
                return Some(vec![self.reduce(
                    inst,
                    BinaryOp::And,
                    Scalar::Bool,
                    &args[0],
                )]);
            }
            Op::MaskBits => return Some(vec![self.mask_bits(inst, &args[0])]),
            Op::Set(local) => Step::Copy {
                to: local_register(local),
                x: scalars[0],
            },
            Op::CheckIndex(cause) => Step::CheckIndex {
                cause,
                index: scalars[0],
                length: scalars[1],
            },
            Op::Assert(cause) => Step::Assert {
                cause,
                condition: scalars[0],
                values: scalars[1..].into(),
            },
            Op::Fault(cause) => Step::Fault {
                cause,
                args: scalars[..2 + self.kernel.rank()].into(),
                values: scalars[2 + self.kernel.rank()..].into(),
            },
            Op::Barrier => Step::Barrier,
            Op::Break(label) => {
                let block = self.blocks.iter_mut().rfind(|block| block.0 == label);
                block
                    .expect("a break is inside its block")
                    .1
                    .push(self.program.steps.len());
                Step::Jump { target: LATER }
            }
            _ => return Some(self.lane_by_lane(inst, data, &args)),
        };
        self.push(inst, step);
        None
    }

    fn exchange(&mut self, data: &InstData, args: &[Reg]) -> Exchange {
        Exchange {
            ty: self.kernel.ty(data.args[0]).scalar(),
            to: self.allot(&data.results)[0],
            x: args[0],
            n: args.get(1).copied().unwrap_or_else(|| self.constant(0)),
        }
    }

    /// Copies values into registers as if all at once, since a loop may swap what it carries.
    fn assign(&mut self, inst: Inst, targets: &[Reg], values: &[Value]) {
        let mut sources: Vec<Reg> = values
            .iter()
            .flat_map(|&value| self.lanes(value))
            .copied()
            .collect();
        for (place, source) in sources.iter_mut().enumerate() {
            if targets[..place].binary_search(source).is_ok() {
                let to = self.register(0);
                self.push(
                    inst,
                    Step::Copy {
                        to,
                        x: std::mem::replace(source, to),
                    },
                );
            }
        }
        for (&to, x) in targets.iter().zip(sources) {
            self.push(inst, Step::Copy { to, x });
        }
    }

    /// Gives values registers of their own, and returns them all, in rising order.
    fn allot(&mut self, values: &[Value]) -> Vec<Reg> {
        let mut all = Vec::new();
        for &value in values {
            let lanes: Vec<Reg> = (0..self.kernel.ty(value).lanes())
                .map(|_| self.register(0))
                .collect();
            all.extend(&lanes);
            self.lanes[value.as_u32() as usize] = lanes;
        }
        all
    }

    fn lanes(&self, value: Value) -> &[Reg] {
        &self.lanes[value.as_u32() as usize]
    }

    fn constant(&mut self, bits: u64) -> Reg {
        if let Some(&known) = self.constants.get(&bits) {
            return known;
        }
        let new = self.register(bits);
        self.constants.insert(bits, new);
        new
    }

    fn register(&mut self, bits: u64) -> Reg {
        self.program.registers.push(bits);
        (self.program.registers.len() - 1) as Reg
    }

    fn push(&mut self, inst: Inst, step: Step) -> usize {
        self.program.steps.push(step);
        self.program.origins.push(inst);
        self.program.steps.len() - 1
    }

    /// Points some jumps at the next step.
    fn land(&mut self, jumps: impl IntoIterator<Item = usize>) {
        let here = self.program.steps.len();
        for jump in jumps {
            match &mut self.program.steps[jump] {
                Step::Jump { target }
                | Step::JumpUnless { target, .. }
                | Step::Items { target } => *target = here,
                step => unreachable!("{step:?} is no jump"),
            }
        }
    }
}

fn local_register(local: Local) -> Reg {
    RUN_LENGTH + 1 + local.as_u32()
}
