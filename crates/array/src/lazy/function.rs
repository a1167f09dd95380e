//! Device code as a step of a chain.

use std::sync::Arc;

use lanework_client::{Arg, Device, RawBuffer, Result};
use lanework_ir::{Builder, Const, Memory, Op, ParamData, Scalar, Space, Value, Values, Verified};
use lanework_lang::Launch;

pub(super) use super::splice::Declared;
use super::splice::Splice;
use crate::array::same;

/// A kernel of the form `result[at] = f(x[at], y[at], …, other arguments)`, whose body is copied to where it is called.
pub(crate) struct Function {
    kernel: Verified,
    /// The result's memory, and then each operand's.
    stubs: Vec<Memory>,
    /// The arguments that follow: scalars, and buffers that are only read.
    others: Vec<Other>,
}

enum Other {
    Scalar(Const),
    Buffer(RawBuffer),
}

impl Function {
    pub(crate) fn new(launch: Launch<'_>, device: &Device) -> Result<Arc<Self>> {
        let launch = launch.on(device).into_raw()?;
        let (kernel, arguments) = (launch.kernel().clone(), launch.__arguments()?);
        let other = |argument: &Arg<'_>| match (argument, argument.buffer()) {
            (&Arg::Scalar(value), _) => Ok(Other::Scalar(value)),
            (_, buffer) => same(buffer.expect("it is no scalar")).map(Other::Buffer),
        };
        let stubs = kernel
            .params()
            .take(kernel.params().len() - arguments.len());
        let stubs = stubs.map(|(_, data)| match *data {
            ParamData::Buffer(memory) => memory,
            _ => unreachable!("the stubs come first"),
        });
        Ok(Arc::new(Self {
            stubs: stubs.collect(),
            others: arguments.iter().map(other).collect::<Result<_>>()?,
            kernel,
        }))
    }

    pub(crate) fn name(&self) -> &str {
        self.kernel.name()
    }

    /// The type of the result, and then of each operand.
    pub(crate) fn types(&self) -> impl Iterator<Item = Scalar> {
        self.stubs.iter().map(|&memory| self.kernel[memory].element)
    }

    /// Whether it has arrays of its own. They start as zeros for each item, so an item may call it only once.
    pub(crate) fn has_arrays(&self) -> bool {
        (self.kernel.memories()).any(|(_, data)| !matches!(data.space, Space::Buffer(..)))
    }

    pub(super) fn id(&self) -> u64 {
        self.kernel.id()
    }

    pub(super) fn buffers(&self) -> usize {
        self.arguments()
            .filter(|arg| arg.buffer().is_some())
            .count()
    }

    pub(super) fn arguments(&self) -> impl Iterator<Item = Arg<'_>> {
        self.others.iter().map(|other| match other {
            Other::Scalar(value) => Arg::Scalar(*value),
            Other::Buffer(buffer) => Arg::Read(buffer),
        })
    }

    pub(super) fn declare(&self, b: &mut Builder) -> Declared {
        let params = self.kernel.params().skip(self.stubs.len());
        Splice::declare(&self.kernel, b, params.map(|(param, _)| param))
    }

    pub(super) fn emit(&self, b: &mut Builder, declared: &Declared, operands: &[Value]) -> Value {
        let result = b.local("result", self.kernel[self.stubs[0]].element);
        let operand = |memory| self.stubs[1..].iter().position(|&stub| stub == memory);
        Splice::copy(&self.kernel, declared, b, &mut |b, op, args| {
            let value = match op {
                Op::Store(memory) if memory == self.stubs[0] => {
                    b.set(result, args[args.len() - 1]);
                    return Some(Values::new());
                }
                Op::Load(memory) => operands[operand(memory)?],
                Op::Dim(memory, _) if self.stubs.contains(&memory) => b.constant(1_u64),
                Op::Query(..) => b.constant(0_u64),
                _ => return None,
            };
            Some(Values::from_slice(&[value]))
        });
        b.get(result)
    }
}
