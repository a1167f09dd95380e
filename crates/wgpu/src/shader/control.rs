//! Walks a kernel's regions. naga has no values that leave a block, so those go through variables.

use std::collections::HashMap;

use lanework_gpu::Usage;
use lanework_ir::{AtomicOp, Inst, InstData, Kernel, NativeOp, Op, Region, Space, Value};
use naga::{Barrier, Block, Expression, MathFunction, Statement};

use super::body::{Body, Expr};
use super::interface::Interface;

pub(super) fn translate_body(
    b: &mut Body,
    kernel: &Kernel,
    usage: &Usage,
    interface: &Interface,
) -> Result<(), String> {
    Walk {
        b,
        kernel,
        usage,
        interface,
        values: HashMap::new(),
    }
    .region(kernel.body())
}

struct Walk<'a> {
    b: &'a mut Body,
    kernel: &'a Kernel,
    usage: &'a Usage,
    interface: &'a Interface,
    values: HashMap<Value, Expr>,
}

impl Walk<'_> {
    fn region(&mut self, region: Region) -> Result<(), String> {
        let kernel = self.kernel;
        kernel[region]
            .insts
            .iter()
            .try_for_each(|&inst| self.inst(inst))
    }

    fn inst(&mut self, inst: Inst) -> Result<(), String> {
        let (kernel, data) = (self.kernel, &self.kernel[inst]);
        let args: Vec<Expr> = data.args.iter().map(|arg| self.values[arg]).collect();
        match data.op {
            Op::If => self.branch(data, args[0])?,
            Op::Loop => self.repeat(data)?,
            Op::Barrier => {
                let mut ordered = Barrier::WORK_GROUP;
                ordered.set(Barrier::STORAGE, self.usage.orders_buffers(inst));
                self.b.push(Statement::ControlBarrier(ordered));
            }
            Op::Write(memory) => self.interface.array(memory).write(self.b, args[0], args[1]),
            Op::Update(op @ (AtomicOp::Min | AtomicOp::Max), memory)
                if kernel[memory].space != Space::Shared
                    && !self.usage.is_used(data.results[0]) =>
            {
                self.interface
                    .array(memory)
                    .keep_extreme(self.b, op, args[0], args[1]);
            }
            _ => {
                let Some(value) = self.value(data, &args) else {
                    let on = data
                        .args
                        .first()
                        .map(|&arg| format!(" on `{}`", kernel.ty(arg)))
                        .unwrap_or_default();
                    return Err(format!(
                        "a shader cannot do `{}`{on}, at {}",
                        data.op.name(),
                        kernel[data.span]
                    ));
                };
                self.values.insert(data.results[0], value);
            }
        }
        Ok(())
    }

    /// The one result of an instruction without regions, if it has a translation.
    fn value(&mut self, data: &InstData, args: &[Expr]) -> Option<Expr> {
        let to = self.kernel.ty(*data.results.first()?).scalar();
        let from = data
            .args
            .first()
            .map_or(to, |&arg| self.kernel.ty(arg).scalar());
        let b = &mut *self.b;
        Some(match data.op {
            Op::Const(constant) => b.constant(constant),
            Op::Param(param) => self.interface.param(b, param),
            Op::Unary(op) => b.unary(op, from, args[0])?,
            Op::Binary(op) => b.binary(op, from, args[0], args[1])?,
            Op::Compare(op) => b.compare(op, from, args[0], args[1])?,
            Op::MulAdd => b.call(MathFunction::Fma, args),
            Op::Select => b.emit(Expression::Select {
                condition: args[0],
                accept: args[1],
                reject: args[2],
            }),
            Op::Cast => b.cast(args[0], from, to),
            Op::Bitcast => b.bitcast(args[0], from, to),
            Op::Native(NativeOp::Lane) => self.interface.lane?,
            Op::Native(op) => b.subgroup(op, args, to)?,
            Op::Read(memory) => self.interface.array(memory).read(b, args[0]),
            Op::Update(op, memory) => {
                self.interface
                    .array(memory)
                    .update(b, op, args[0], &args[1..])?
            }
            _ => return None,
        })
    }

    fn branch(&mut self, data: &InstData, condition: Expr) -> Result<(), String> {
        let results = self.variables("chosen", &data.results);
        let (accept, reject) = (
            self.arm(data.regions[0], &results)?,
            self.arm(data.regions[1], &results)?,
        );
        self.b.push(Statement::If {
            condition,
            accept,
            reject,
        });
        self.load(&data.results, &results);
        Ok(())
    }

    fn arm(&mut self, region: Region, results: &[Expr]) -> Result<Block, String> {
        let outer = self.b.open();
        self.region(region)?;
        self.store(results, &self.kernel[region].yields);
        Ok(self.b.close(outer))
    }

    /// The head and the body share a block, so the body sees the head's values. The carried values are all loaded
    /// at its top, so storing one cannot change what is stored in the next.
    fn repeat(&mut self, data: &InstData) -> Result<(), String> {
        let (head, body) = (&self.kernel[data.regions[0]], &self.kernel[data.regions[1]]);
        let carried = self.variables("carried", &head.params);
        self.store(&carried, &data.args);

        let outer = self.b.open();
        self.load(&head.params, &carried);
        self.region(data.regions[0])?;
        let inner = self.b.open();
        let mut results = Vec::new();
        for yielded in &head.yields[1..] {
            results.push(
                match head.params.iter().position(|param| param == yielded) {
                    Some(place) => carried[place],
                    None => {
                        let last = self
                            .b
                            .scalar_variable("last", self.kernel.ty(*yielded).scalar());
                        self.b.store(last, self.values[yielded]);
                        last
                    }
                },
            );
        }
        self.b.push(Statement::Break);
        let reject = self.b.close(inner);
        self.b.push(Statement::If {
            condition: self.values[&head.yields[0]],
            accept: Block::new(),
            reject,
        });
        self.region(data.regions[1])?;
        self.store(&carried, &body.yields);
        self.b.close_loop(outer);

        self.load(&data.results, &results);
        Ok(())
    }

    fn variables(&mut self, name: &str, values: &[Value]) -> Vec<Expr> {
        values
            .iter()
            .map(|&value| self.b.scalar_variable(name, self.kernel.ty(value).scalar()))
            .collect()
    }

    fn store(&mut self, variables: &[Expr], values: &[Value]) {
        for (&variable, value) in variables.iter().zip(values) {
            self.b.store(variable, self.values[value]);
        }
    }

    fn load(&mut self, values: &[Value], variables: &[Expr]) {
        for (&value, &variable) in values.iter().zip(variables) {
            self.values.insert(value, self.b.load(variable));
        }
    }
}
