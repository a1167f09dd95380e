//! Regions become blocks, and what they yield becomes block parameters.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, MemFlagsData, types};
use lanework_ir::{Inst, InstData, Op, Region, Value};

use super::{Emitter, Unsupported, part_count, part_type};

/// Whether what follows is reached.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    GoesOn,
    /// Every path has returned, and the current block is full.
    Ends,
}

impl Emitter<'_> {
    /// Translates the whole kernel.
    pub(super) fn body(&mut self) -> Result<(), String> {
        if self.region(self.kernel.body())? == Flow::GoesOn {
            self.finish(0);
        }
        Ok(())
    }

    fn region(&mut self, region: Region) -> Result<Flow, String> {
        let kernel = self.kernel;
        for &inst in &kernel[region].insts {
            let data = &kernel[inst];
            let flow = match data.op {
                Op::If => self.branch(data)?,
                Op::Loop => self.repeat(data)?,
                Op::Fault(_) => self.report(inst),
                op => self
                    .plain(data)
                    .map(|()| Flow::GoesOn)
                    .map_err(|Unsupported| {
                        let types: Vec<_> = data
                            .args
                            .iter()
                            .map(|&arg| kernel.ty(arg).to_string())
                            .collect();
                        format!("no translation of {op:?} on [{}]", types.join(", "))
                    })?,
            };
            if flow == Flow::Ends {
                return Ok(flow);
            }
        }
        Ok(Flow::GoesOn)
    }

    fn branch(&mut self, inst: &InstData) -> Result<Flow, String> {
        let (kernel, [then, otherwise, after]) =
            (self.kernel, [self.block(), self.block(), self.block()]);
        let arms = [(then, inst.regions[0]), (otherwise, inst.regions[1])];
        for (block, arm) in arms {
            if kernel[arm]
                .insts
                .iter()
                .any(|&inst| matches!(kernel[inst].op, Op::Fault(_)))
            {
                self.cursor.func.layout.set_cold(block);
            }
        }
        self.fork(inst.args[0], then, otherwise);
        let mut flow = Flow::Ends;
        for (block, arm) in arms {
            self.cursor.insert_block(block);
            if self.region(arm)? == Flow::GoesOn {
                self.jump(after, &kernel[arm].yields);
                flow = Flow::GoesOn;
            }
        }
        if flow == Flow::GoesOn {
            self.enter(after, &inst.results);
        }
        Ok(flow)
    }

    fn repeat(&mut self, inst: &InstData) -> Result<Flow, String> {
        let (kernel, head, body) = (self.kernel, inst.regions[0], inst.regions[1]);
        let [top, inside, after] = [self.block(), self.block(), self.block()];
        self.jump(top, &inst.args);
        self.enter(top, &kernel[head].params);
        if self.region(head)? == Flow::Ends {
            return Ok(Flow::Ends);
        }
        self.fork(kernel[head].yields[0], inside, after);

        self.cursor.insert_block(inside);
        if self.region(body)? == Flow::GoesOn {
            self.jump(top, &kernel[body].yields);
        }

        self.cursor.insert_block(after);
        for (&result, &value) in inst.results.iter().zip(&kernel[head].yields[1..]) {
            self.values[result] = self.values[value].clone();
        }
        Ok(Flow::GoesOn)
    }

    /// Branches, with `then` as the likely way unless it is cold.
    ///
    /// Cranelift lays out and optimises a branch's second target first. That must be the way that stays in a
    /// loop: once it has seen a block outside the loop, it hoists nothing more out of it.
    fn fork(&mut self, condition: Value, then: Block, otherwise: Block) {
        let (holds, layout) = (self.one(condition), &self.cursor.func.layout);
        if layout.is_cold(then) && !layout.is_cold(otherwise) {
            self.ins().brif(holds, then, &[], otherwise, &[]);
        } else {
            let fails = self.not(holds);
            self.ins().brif(fails, otherwise, &[], then, &[]);
        }
    }

    /// Writes down a fault, and returns.
    fn report(&mut self, inst: Inst) -> Flow {
        let mut words = vec![self.ins().iconst(types::I64, i64::from(inst.as_u32()))];
        words.extend(self.kernel[inst].args.iter().map(|&arg| self.one(arg)));
        let record = self.fault;
        for (word, offset) in words.into_iter().zip((0i32..).step_by(8)) {
            self.ins()
                .store(MemFlagsData::trusted(), word, record, offset);
        }
        self.finish(1);
        Flow::Ends
    }

    fn finish(&mut self, status: i64) {
        let status = self.ins().iconst(types::I32, status);
        self.ins().return_(&[status]);
    }

    /// A new block, which is cold if the current one is.
    pub(super) fn block(&mut self) -> Block {
        let (current, block) = (
            self.cursor.current_block(),
            self.cursor.func.dfg.make_block(),
        );
        let layout = &mut self.cursor.func.layout;
        if current.is_some_and(|current| layout.is_cold(current)) {
            layout.set_cold(block);
        }
        block
    }

    /// Goes on in a block, whose parameters are `values`.
    fn enter(&mut self, block: Block, values: &[Value]) {
        self.cursor.insert_block(block);
        for &value in values {
            let (ty, dfg) = (self.kernel.ty(value), &mut self.cursor.func.dfg);
            self.values[value] = (0..part_count(ty))
                .map(|_| dfg.append_block_param(block, part_type(ty)))
                .collect();
        }
    }

    fn jump(&mut self, block: Block, values: &[Value]) {
        let parts = values.iter().flat_map(|&value| &self.values[value]);
        let args: Vec<_> = parts.map(|&part| BlockArg::Value(part)).collect();
        self.ins().jump(block, &args);
    }
}
