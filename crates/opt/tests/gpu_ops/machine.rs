//! An evaluator of GPU kernels that panics at anything that a shading language lacks or leaves undefined.

use std::collections::HashMap;

use lanework_ir::{
    BinaryOp, CompareOp, Const, Kernel, Memory, Op, Region, Scalar, Space, UnaryOp, Value, eval,
    verify,
};
use lanework_opt::{GpuKernel, Indexing, Input, Specialisation, plan_for_gpu};

/// The elements that come before each buffer in its binding, and after it. No kernel may change them.
const MARGIN: usize = 3;
const FILLER: u8 = 0xa5;

/// How `MulAdd` is worked out.
#[derive(Clone, Copy, PartialEq)]
pub enum Fusing {
    Fused,
    Unfused,
}

/// Runs a kernel of rank 1 over as many items as each of its buffers has elements, and gives what the last then holds.
pub fn run(source: &Kernel, buffers: &[Vec<Const>], fusing: Fusing) -> Vec<Const> {
    let spec = Specialisation::new(vec![1], Vec::new());
    let verified = verify(source.clone()).expect("the kernel is valid");
    let gpu = plan_for_gpu(&verified, &spec)
        .expect("the kernel has no barrier")
        .lower(Indexing::Narrow);
    let kernel = gpu.kernel();
    let has_64_bits = buffers.iter().any(|buffer| buffer[0].scalar().bits() == 64);
    for &value in kernel
        .walk(kernel.body())
        .flat_map(|inst| &kernel[inst].results)
    {
        let bits = kernel.ty(value).scalar().bits();
        assert!(
            bits == 1 || bits == 32 || bits == 64 && has_64_bits,
            "{value} has {bits} bits in\n{kernel}"
        );
    }

    let bound = source
        .memories()
        .filter(|(_, data)| matches!(data.space, Space::Buffer(..)));
    let bound: Vec<Memory> = bound.map(|(memory, _)| memory).collect();
    let mut memories: HashMap<_, _> = bound
        .iter()
        .copied()
        .zip(buffers.iter().map(|buffer| binding(buffer)))
        .collect();
    memories.extend(gpu.fault_record().map(|record| (record, vec![0; 256])));
    let items = buffers[0].len();
    let mut machine = Machine {
        gpu: &gpu,
        fusing,
        items,
        item: 0,
        memories,
        values: vec![false.into(); kernel.value_count()],
    };
    for item in 0..items {
        for (memory, data) in kernel
            .memories()
            .filter(|(_, data)| !matches!(data.space, Space::Buffer(..)))
        {
            machine
                .memories
                .insert(memory, vec![0; data.bytes() as usize]);
        }
        machine.item = item;
        machine.region(kernel.body());
    }

    let out = bound[bound.len() - 1];
    let (scalar, bytes) = (source[out].element, &machine.memories[&out]);
    let (before, rest) = bytes.split_at(MARGIN * scalar.bytes());
    let (own, after) = rest.split_at(items * scalar.bytes());
    assert!(
        before.iter().chain(after).all(|&byte| byte == FILLER),
        "a neighbour of the buffer changed"
    );
    assert!(
        scalar != Scalar::Bool || own.iter().all(|&byte| byte <= 1),
        "a `bool` was written as neither 0 nor 1"
    );
    own.chunks(scalar.bytes())
        .map(|bytes| decode(scalar, bytes))
        .collect()
}

fn binding(elements: &[Const]) -> Vec<u8> {
    let size = elements[0].scalar().bytes();
    let mut bytes = vec![FILLER; MARGIN * size];
    bytes.extend(
        elements
            .iter()
            .flat_map(|element| element.bits().to_le_bytes().into_iter().take(size)),
    );
    bytes.resize((bytes.len() + MARGIN * size).next_multiple_of(4), FILLER);
    bytes
}

fn decode(scalar: Scalar, bytes: &[u8]) -> Const {
    Const::from_bits(
        scalar,
        bytes
            .iter()
            .rfold(0, |high, &byte| high << 8 | u64::from(byte)),
    )
}

/// A float as an `f64`.
pub fn number(x: Const) -> f64 {
    f64::from_bits(
        eval(Op::Cast, &[x], Scalar::F64)
            .expect("it is a number")
            .bits(),
    )
}

struct Machine<'a> {
    gpu: &'a GpuKernel,
    fusing: Fusing,
    items: usize,
    item: usize,
    memories: HashMap<Memory, Vec<u8>>,
    values: Vec<Const>,
}

impl Machine<'_> {
    fn get(&self, values: &[Value]) -> Vec<Const> {
        values
            .iter()
            .map(|value| self.values[value.as_u32() as usize])
            .collect()
    }

    fn set(&mut self, values: &[Value], to: &[Const]) {
        for (value, &constant) in values.iter().zip(to) {
            self.values[value.as_u32() as usize] = constant;
        }
    }

    fn region(&mut self, region: Region) -> Vec<Const> {
        let kernel = self.gpu.kernel();
        for &inst in &kernel[region].insts {
            let data = &kernel[inst];
            let mut args = self.get(&data.args);
            let results = match data.op {
                Op::If => self.region(data.regions[usize::from(args[0].bits() == 0)]),
                Op::Loop => loop {
                    self.set(&kernel[data.regions[0]].params, &args);
                    let mut yields = self.region(data.regions[0]);
                    if yields.remove(0).bits() == 0 {
                        break yields;
                    }
                    args = self.region(data.regions[1]);
                },
                Op::Read(memory) | Op::Write(memory) | Op::Update(_, memory) => {
                    vec![self.access(data.op, memory, &args)]
                }
                Op::Compare(_) if data.args[0] == data.args[1] && args[0].scalar().is_float() => {
                    assert!(
                        matches!(data.op, Op::Compare(CompareOp::Lt | CompareOp::Gt)),
                        "a driver may fold a test for NaN"
                    );
                    vec![false.into()]
                }
                op => vec![self.compute(op, &args, kernel.ty(data.results[0]).scalar())],
            };
            self.set(&data.results, &results);
        }
        self.get(&kernel[region].yields)
    }

    fn access(&mut self, op: Op, memory: Memory, args: &[Const]) -> Const {
        let scalar = self.gpu.kernel()[memory].element;
        assert!(scalar.bits() >= 32 && args[0].scalar() == Scalar::U32);
        let bytes = self.memories.get_mut(&memory).expect("it is bound");
        let bytes = &mut bytes[args[0].bits() as usize * scalar.bytes()..][..scalar.bytes()];
        let old = decode(scalar, bytes);
        let new = match op {
            Op::Write(_) => args[1],
            Op::Update(op, _) => {
                let op = Op::Binary(op.combiner().expect("no kernel here faults"));
                eval(op, &[old, args[1]], scalar).expect("the types agree")
            }
            _ => old,
        };
        bytes.copy_from_slice(&new.bits().to_le_bytes()[..scalar.bytes()]);
        old
    }

    fn compute(&self, op: Op, args: &[Const], to: Scalar) -> Const {
        match op {
            Op::Const(constant) => constant,
            Op::Param(param) => {
                let input = self.gpu.inputs().iter().find(|input| input.0 == param);
                let value = match input.expect("every parameter is listed").1 {
                    Input::Dim(..) | Input::Extent(_) => self.items,
                    Input::Offset(_) => MARGIN,
                    Input::GroupInDispatch(_) => self.item,
                    _ => 0,
                };
                Const::from_bits(to, value as u64)
            }
            Op::Unary(op @ (UnaryOp::Exp | UnaryOp::Ln)) if to == Scalar::F32 => {
                // The device's own are trusted only from normal numbers to normal numbers, and with `exp(0)` and `ln(1)`.
                let x = f32::from_bits(args[0].bits() as u32);
                let y = if op == UnaryOp::Exp { x.exp() } else { x.ln() };
                let trusted = if op == UnaryOp::Exp {
                    x.abs() < 88.8
                } else {
                    x.is_normal() && x > 0.0
                };
                if trusted { y } else { 12345.0 }.into()
            }
            Op::MulAdd if self.fusing == Fusing::Unfused => {
                let product = self.compute(Op::Binary(BinaryOp::Mul), &args[..2], to);
                self.compute(Op::Binary(BinaryOp::Add), &[product, args[2]], to)
            }
            _ => {
                let result = eval(op, args, to).filter(|_| is_portable(op, args, to));
                result.unwrap_or_else(|| panic!("a GPU has no {op:?} of {args:?} to {to}"))
            }
        }
    }
}

fn is_portable(op: Op, args: &[Const], to: Scalar) -> bool {
    use BinaryOp::{Div, Max, Min, Rem, RemUnchecked, Shl, Shr};
    let from = args[0].scalar();
    match op {
        Op::Unary(UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros) => {
            from.bits() == 32
        }
        Op::Binary(Shl | Shr) => args[1].bits() < from.bits().into(),
        Op::Binary(Div) => from.is_float(),
        Op::Binary(Rem) => false,
        Op::Binary(RemUnchecked) => from.is_unsigned(),
        Op::Binary(Min | Max) => from.is_int(),
        Op::Compare(op) => from != Scalar::Bool || matches!(op, CompareOp::Eq | CompareOp::Ne),
        Op::Cast if from.is_float() && to.is_int() => {
            let (least, most) = to.range();
            (least as f64..(most + 1) as f64).contains(&number(args[0]))
        }
        _ => true,
    }
}
