//! Turns a kernel's regions into blocks with arguments, and each instruction into its operations.

use lanework_host::Abi;
use lanework_ir::{
    self as lw, Access, CompareOp, Inst, InstData, Kernel, Memory, Op, Query, Region, Scalar,
    Space, Type,
};
use melior::ir::Location;

use super::builder::{Builder, Value};

/// How many times more often a check passes than faults, as `__builtin_expect` has it.
const LIKELY: i32 = 2000;

/// What the code of a kernel's body is given.
pub(super) struct Pointers<'c> {
    pub(super) args: Value<'c>,
    pub(super) run: Value<'c>,
    pub(super) fault: Value<'c>,
    /// The first element of each memory.
    pub(super) memories: Vec<Value<'c>>,
}

/// Fills a function with the kernel's body.
pub(super) fn body<'c>(
    b: &mut Builder<'c>,
    kernel: &Kernel,
    abi: &Abi,
    pointers: Pointers<'c>,
) -> Result<(), String> {
    let values = vec![None; kernel.value_count()];
    let mut body = Body {
        b,
        kernel,
        abi,
        pointers,
        values,
        widest: vec![0; kernel.memories().len()],
    };
    if body.region(kernel.body())? == Flow::Continues {
        body.leave(0);
    }
    Ok(())
}

/// Whether anything runs after some code, or it always faults.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Continues,
    Ends,
}

struct Body<'a, 'c> {
    b: &'a mut Builder<'c>,
    kernel: &'a Kernel,
    abi: &'a Abi,
    pointers: Pointers<'c>,
    values: Vec<Option<Value<'c>>>,
    /// The most lanes that were written to each memory so far.
    widest: Vec<u16>,
}

impl<'c> Body<'_, 'c> {
    fn region(&mut self, region: Region) -> Result<Flow, String> {
        for &inst in &self.kernel[region].insts {
            if self.inst(inst)? == Flow::Ends {
                return Ok(Flow::Ends);
            }
        }
        Ok(Flow::Continues)
    }

    fn inst(&mut self, inst: Inst) -> Result<Flow, String> {
        let data = &self.kernel[inst];
        let place = &self.kernel[data.span];
        let (line, column) = (place.line as usize, place.column as usize);
        self.b.location = Location::new(self.b.context, &place.file, line, column);
        let args = self.get(&data.args);
        let arg_type = |index| self.kernel.ty(data.args[index]);
        match data.op {
            Op::If => return self.branch(data, args[0]),
            Op::Loop => return self.repeat(data, &args),
            Op::Fault(_) => {
                self.fault(inst, &args);
                return Ok(Flow::Ends);
            }
            Op::Write(memory) => {
                let (at, mask) = (self.element(memory, args[0]), args.get(2).copied());
                let widest = &mut self.widest[memory.as_u32() as usize];
                *widest = arg_type(1).lanes().max(*widest);
                // LLVM makes a masked store of a choice between new lanes and old ones, too.
                let made_by = self.kernel.def(data.args[1]).map(|def| self.kernel[def].op);
                let x = if mask.is_some() || made_by == Some(Op::Select) {
                    self.b.for_masked_write(args[1], arg_type(1))
                } else {
                    args[1]
                };
                self.b.write(at, x, mask, arg_type(1));
            }
            Op::Prefetch(memory) => self.b.prefetch(self.element(memory, args[0])),
            Op::Scatter(memory) => {
                let ty = arg_type(2);
                let at = self.b.address(self.element(memory, args[0]), args[1], ty);
                self.b.scatter(at, args[2], args[3], ty);
            }
            op => {
                let value = self.compute(data, &args);
                let value = value.ok_or_else(|| format!("{op:?} at {place} was not lowered"))?;
                self.set(&data.results, &[value]);
            }
        }
        Ok(Flow::Continues)
    }

    /// The result of an instruction that has one, or `None` if lowering should have removed it.
    fn compute(&self, data: &InstData, args: &[Value<'c>]) -> Option<Value<'c>> {
        let (b, abi) = (&*self.b, self.abi);
        let ty = self.kernel.ty(*data.results.first()?);
        let from = data.args.first().map_or(ty, |&arg| self.kernel.ty(arg));
        let word_type = Type::from(Scalar::U64);
        let argument = |index| b.word(self.pointers.args, index, b.ty(word_type));
        let of_run = |index| b.word(self.pointers.run, index, b.ty(word_type));
        let mask_is = |op, bits: u64| {
            let pair = [b.mask_bits(args[0], from.lanes()), b.constant(bits, 1)];
            b.compare(op, pair, word_type)
        };
        Some(match data.op {
            Op::Const(value) => b.constant(value, ty.lanes()),
            Op::Param(param) => self.low_bits(argument(abi.param(param)), ty),
            Op::Dim(memory, axis) => match self.kernel[memory].shape.get(usize::from(axis)) {
                Some(&length) => b.constant(length, 1),
                None => argument(abi.dim(memory, axis)),
            },
            Op::Stride(memory, axis) => argument(abi.stride(memory, axis)),
            Op::Query(Query::Extent, axis) => argument(abi.extent(axis)),
            Op::Query(Query::Group, axis) => of_run(axis.into()),
            Op::RunLength => of_run(Abi::RUN_LENGTH),

            Op::Unary(op) => b.unary(op, args[0], ty)?,
            Op::Binary(op) => {
                let known = [0, 1].map(|index| self.known(data.args[index]));
                b.binary(op, [args[0], args[1]], known, ty)?
            }
            Op::MulAdd => b.intrinsic("llvm.fma", args, ty),
            Op::Compare(op) => b.compare(op, [args[0], args[1]], from)?,
            Op::Select => b.plain("llvm.select", args, ty),
            Op::Cast => b.cast(args[0], from, ty),
            Op::Bitcast => b.plain("llvm.bitcast", args, ty),

            Op::Splat => b.splat(args[0], ty),
            Op::Iota => b.iota(ty),
            Op::Extract(lane) => b.extract(args[0], lane, ty),
            Op::Insert(lane) => b.insert(args[0], args[1], lane, ty),
            Op::Permute(..) | Op::Unzip(_) | Op::Zip(_) => b.shuffle(data.op, args, ty)?,
            Op::Join => b.join(args, ty),
            Op::Any => mask_is(CompareOp::Ne, 0)?,
            Op::All => mask_is(CompareOp::Eq, u64::MAX >> (64 - from.lanes()))?,
            Op::MaskBits => b.mask_bits(args[0], from.lanes()),

            Op::Read(memory)
                if args.len() == 1 && self.is_part_of_write(memory, data.args[0], ty) =>
            {
                b.read_again(self.element(memory, args[0]), ty)
            }
            Op::Read(memory) => {
                let read = b.read(self.element(memory, args[0]), args.get(1).copied(), ty);
                self.settled(memory, read, ty)
            }
            Op::Gather(memory) => {
                let at = b.address(self.element(memory, args[0]), args[1], ty);
                self.settled(memory, b.gather(at, args[2], ty), ty)
            }
            Op::Update(op, memory) => {
                let old = b.update(op, self.element(memory, args[0]), &args[1..], ty)?;
                self.settled(memory, old, ty)
            }
            _ => return None,
        })
    }

    fn branch(&mut self, data: &InstData, condition: Value<'c>) -> Result<Flow, String> {
        let arms = [data.regions[0], data.regions[1]];
        let weights = match arms.map(|arm| self.faults(arm)) {
            [true, false] => Some([1, LIKELY]),
            [false, true] => Some([LIKELY, 1]),
            _ => None,
        };
        let blocks = arms.map(|_| self.b.add_block([]).0);
        self.b.branch(condition, blocks, weights);
        let mut join = None;
        for (arm, block) in arms.into_iter().zip(blocks) {
            self.b.block = block;
            if self.region(arm)? == Flow::Continues {
                let types = data.results.iter().map(|&result| self.kernel.ty(result));
                let (join, _) = join.get_or_insert_with(|| self.b.add_block(types));
                self.b.jump(*join, &self.get(&self.kernel[arm].yields));
            }
        }
        let Some((join, results)) = join else {
            return Ok(Flow::Ends);
        };
        self.b.block = join;
        self.set(&data.results, &results);
        Ok(Flow::Continues)
    }

    fn repeat(&mut self, data: &InstData, first: &[Value<'c>]) -> Result<Flow, String> {
        let (kernel, head, body) = (self.kernel, data.regions[0], data.regions[1]);
        let types = kernel[head].params.iter().map(|&param| kernel.ty(param));
        let (head_block, carried) = self.b.add_block(types);
        self.b.jump(head_block, first);
        self.b.block = head_block;
        self.set(&kernel[head].params, &carried);
        if self.region(head)? == Flow::Ends {
            return Ok(Flow::Ends);
        }
        let yields = self.get(&kernel[head].yields);
        let [body_block, exit] = [(); 2].map(|()| self.b.add_block([]).0);
        self.b.branch(yields[0], [body_block, exit], None);
        self.b.block = body_block;
        if self.region(body)? == Flow::Continues {
            self.b.jump(head_block, &self.get(&kernel[body].yields));
        }
        self.b.block = exit;
        self.set(&data.results, &yields[1..]);
        Ok(Flow::Continues)
    }

    fn fault(&self, inst: Inst, args: &[Value<'c>]) {
        let first = self.b.constant(u64::from(inst.as_u32()), 1);
        for (index, &word) in [first].iter().chain(args).enumerate() {
            let at = self.b.element(self.pointers.fault, index, Scalar::U64);
            self.b.write(at, word, None, Scalar::U64.into());
        }
        self.leave(1);
    }

    fn leave(&self, status: u32) {
        let status = self.b.constant(status, 1);
        self.b.effect("llvm.return", &[status], &[]);
    }

    /// Whether a read takes a vector from a known place in scratch, where a wider one may have been written.
    fn is_part_of_write(&self, memory: Memory, offset: lw::Value, ty: Type) -> bool {
        self.kernel[memory].space == Space::Shared
            && (2..self.widest[memory.as_u32() as usize]).contains(&ty.lanes())
            && self.known(offset).is_some()
    }

    /// Whether a region faults each time that it runs to its end.
    fn faults(&self, region: Region) -> bool {
        let is_fault = |&inst: &Inst| matches!(self.kernel[inst].op, Op::Fault(_));
        self.kernel[region].insts.iter().any(is_fault)
    }

    /// A read that races with another thread's write is undefined to LLVM, so its uses could each see another
    /// value, and a check would not hold for the index that is used. Freezing settles on one.
    fn settled(&self, memory: Memory, read: Value<'c>, ty: Type) -> Value<'c> {
        match self.kernel[memory].space {
            Space::Buffer(_, Access::Write) => self.b.plain("llvm.freeze", &[read], ty),
            _ => read,
        }
    }

    fn element(&self, memory: Memory, offset: Value<'c>) -> Value<'c> {
        let first = self.pointers.memories[memory.as_u32() as usize];
        let element = self.kernel[memory].element;
        self.b.address(first, offset, element.into())
    }

    /// The scalar that the low bits of a word hold.
    fn low_bits(&self, word: Value<'c>, ty: Type) -> Value<'c> {
        let bits = match ty.scalar().bits() {
            64 => word,
            bits => (self.b).value("llvm.trunc", &[word], &[], self.b.int_type(bits)),
        };
        self.b.plain("llvm.bitcast", &[bits], ty)
    }

    /// The constant that is in every lane of a value, if there is one.
    fn known(&self, value: lw::Value) -> Option<lw::Const> {
        let data = &self.kernel[self.kernel.def(value)?];
        match data.op {
            Op::Const(constant) => Some(constant),
            Op::Splat => self.known(data.args[0]),
            _ => None,
        }
    }

    fn get(&self, values: &[lw::Value]) -> Vec<Value<'c>> {
        let get = |value: &lw::Value| self.values[value.as_u32() as usize];
        let found: Option<_> = values.iter().map(get).collect();
        found.expect("values are defined before they are used")
    }

    fn set(&mut self, values: &[lw::Value], to: &[Value<'c>]) {
        for (value, &to) in values.iter().zip(to) {
            self.values[value.as_u32() as usize] = Some(to);
        }
    }
}
