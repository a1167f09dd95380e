//! Building a kernel with its inputs and expected outputs, and running it.

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::settings::{self, Configurable, Flags};
use cranelift_codegen::{Context, isa};
use lanework_host::{Abi, Code};
use lanework_ir::{
    Access, BinaryOp, Builder, CauseData, CompareOp, Const, Kernel, Layout, Level, Memory, Op,
    Scalar, Type, UnaryOp, Value, eval,
};

use crate::backend::Cranelift;
use crate::emit;

/// A kernel being built, with what its buffers hold before and, for the outputs, after.
pub(super) struct Case {
    pub b: Builder,
    buffers: Vec<Vec<Const>>,
    outputs: Vec<(usize, Vec<Const>)>,
}

impl Case {
    pub fn new() -> Self {
        let mut b = Builder::new("case", 1);
        b.set_level(Level::Run);
        Self {
            b,
            buffers: Vec::new(),
            outputs: Vec::new(),
        }
    }

    pub fn input(&mut self, values: &[Const]) -> Memory {
        let values: Vec<_> = values.iter().map(|&value| stored(value)).collect();
        let element = values[0].scalar();
        self.buffers.push(values);
        self.b
            .buffer("buffer", element, 1, Layout::Contiguous, Access::Write)
    }

    /// A buffer that must come to hold `want`, and after that an element that must stay as it is.
    fn output(&mut self, want: impl IntoIterator<Item = Const>) -> Memory {
        let mut want: Vec<_> = want.into_iter().map(stored).collect();
        let filler = Const::from_bits(want[0].scalar(), 0x5555_5555_5555_5555);
        want.push(filler);
        let memory = self.input(&vec![filler; want.len()]);
        self.outputs.push((self.buffers.len() - 1, want));
        memory
    }

    pub fn read(&mut self, memory: Memory, offset: usize, ty: Type) -> Value {
        let offset = self.b.constant(offset);
        read(&mut self.b, memory, offset, ty)
    }

    pub fn expect(&mut self, value: Value, want: impl IntoIterator<Item = Const>) {
        let (memory, first) = (self.output(want), self.b.constant(0u64));
        write(&mut self.b, memory, first, value);
    }

    /// Adds a loop that applies an operation to each row of operands.
    pub fn sweep(&mut self, op: Op, rows: &[Vec<Const>], ty: Type, by_constant: bool) {
        let count = rows.len().next_multiple_of(ty.lanes().into());
        let rows = || rows.iter().cycle().take(count);
        let first = rows().next().unwrap();
        let inputs: Vec<_> = (0..first.len())
            .map(|at| self.input(&rows().map(|row| row[at]).collect::<Vec<_>>()))
            .collect();
        let output = self.output(rows().map(|row| eval(op, row, ty.scalar()).unwrap()));
        let [zero, step, end] = [0, ty.lanes().into(), count].map(|number| self.b.constant(number));
        self.b.while_loop(
            &[zero],
            |b, at| b.compare(CompareOp::Lt, at[0], end),
            |b, at| {
                let args: Vec<_> = (0..first.len())
                    .map(|operand| {
                        let (value, ty) = (first[operand], ty.with_scalar(first[operand].scalar()));
                        if by_constant && operand + 1 == first.len() {
                            b.bits(ty, value.bits())
                        } else {
                            read(b, inputs[operand], at[0], ty)
                        }
                    })
                    .collect();
                let result = b.value(op, &args, ty);
                write(b, output, at[0], result);
                if ty.scalar().is_int() && ty.scalar().bits() < 32 {
                    // Packing could hide a lane that is wrongly extended, which a comparison sees.
                    let (again, wrong) = (
                        read(b, output, at[0], ty),
                        b.cause(CauseData::DivisionByZero),
                    );
                    let mut differs = b.compare(CompareOp::Ne, result, again);
                    if ty.is_vector() {
                        differs = b.value(Op::Any, &[differs], Scalar::Bool);
                    }
                    b.when(differs, |b| b.statement(Op::Fault(wrong), &[at[0]; 3]));
                }
                [b.binary(BinaryOp::Add, at[0], step)].into_iter().collect()
            },
        );
    }

    pub fn run(self, what: &str) {
        let kernel = self.b.finish();
        let other = if cfg!(target_arch = "x86_64") {
            "aarch64"
        } else {
            "x86_64"
        };
        let mut flags = settings::builder();
        flags.set("opt_level", "speed").unwrap();
        let isa = isa::lookup_by_name(other)
            .unwrap()
            .finish(Flags::new(flags))
            .unwrap();
        let mut context =
            Context::for_function(emit::function(&kernel, &Abi::of(&kernel), &*isa).unwrap());
        if let Err(error) = context.compile(&*isa, &mut ControlPlane::default()) {
            panic!("{what}, for {other}: {:?}", error.inner);
        }

        for features in [true, false] {
            let backend =
                Cranelift::new(cranelift_native::builder_with_options(features).unwrap()).unwrap();
            let mut buffers = self.buffers.clone();
            assert_eq!(call(&backend, &kernel, &mut buffers), None, "{what}");
            for (buffer, want) in &self.outputs {
                for (at, (&got, &want)) in buffers[*buffer].iter().zip(want).enumerate() {
                    assert!(
                        got == want || is_nan(got) && is_nan(want),
                        "{what}, features {features}: element {at} of buffer {buffer} is {got}, not {want}"
                    );
                }
            }
        }
    }
}

/// A value as memory holds it, which has no `bool`.
fn stored(value: Const) -> Const {
    if value.scalar() == Scalar::Bool {
        Const::from_bits(Scalar::U8, value.bits())
    } else {
        value
    }
}

fn read(b: &mut Builder, memory: Memory, offset: Value, ty: Type) -> Value {
    if ty.scalar() != Scalar::Bool {
        return b.value(Op::Read(memory), &[offset], ty);
    }
    let bytes = ty.with_scalar(Scalar::U8);
    let (x, zero) = (read(b, memory, offset, bytes), b.bits(bytes, 0));
    let clear = b.compare(CompareOp::Eq, x, zero);
    b.unary(UnaryOp::Not, clear)
}

fn write(b: &mut Builder, memory: Memory, offset: Value, mut value: Value) {
    if b.ty(value).scalar() == Scalar::Bool {
        value = b.cast(value, Scalar::U8);
    }
    b.statement(Op::Write(memory), &[offset, value]);
}

pub(super) fn is_nan(x: Const) -> bool {
    eval(Op::Compare(CompareOp::Ne), &[x, x], Scalar::Bool) == Some(true.into())
}

/// Runs a kernel whose parameters are `buffers`, and gives the record of its fault.
pub(super) fn call(
    backend: &Cranelift,
    kernel: &Kernel,
    buffers: &mut [Vec<Const>],
) -> Option<[u64; Abi::FAULT_WORDS]> {
    let abi = Abi::of(kernel);
    let code = backend.load(kernel, &abi).unwrap();
    // Where each element lies in a buffer of words.
    let place = |at: usize, value: &Const| {
        (
            at * value.scalar().bytes() / 8,
            at * value.scalar().bytes() % 8 * 8,
        )
    };
    let mut memory: Vec<_> = buffers
        .iter()
        .map(|buffer| vec![0u64; buffer.len()])
        .collect();
    let mut args = vec![0; abi.words()];
    for (((handle, _), words), buffer) in kernel.memories().zip(&mut memory).zip(&*buffers) {
        for (at, value) in buffer.iter().enumerate() {
            let (word, shift) = place(at, value);
            words[word] |= value.bits() << shift;
        }
        args[abi.pointer(handle)] = words.as_mut_ptr().expose_provenance() as u64;
    }
    let mut record = [0; Abi::FAULT_WORDS];
    // SAFETY: these kernels have no scratch, and stay within their buffers.
    let status = unsafe {
        code.entry()(
            args.as_ptr(),
            std::ptr::null_mut(),
            [0, 0, 0, 1].as_ptr(),
            record.as_mut_ptr(),
        )
    };
    for (words, buffer) in memory.iter().zip(buffers) {
        for (at, value) in buffer.iter_mut().enumerate() {
            let (word, shift) = place(at, value);
            *value = Const::from_bits(value.scalar(), words[word] >> shift);
        }
    }
    (status != 0).then_some(record)
}
