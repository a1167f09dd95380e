//! Makes all that a GPU kernel learns from outside into parameters of 32 or 64 bits.
//!
//! ```text
//! i: u32 = cast (global 0)    →    i = (first_group + group) * 64 + item_in_group
//! v = read x, i               →    v = read x, offset_of_x + i
//! ```
//!
//! In C a buffer's offset is added to its pointer instead.

use lanework_ir::{BinaryOp, CompareOp, Inst, Kernel, Op, Param, Query, Scalar, Space, Value};

use crate::Language;
use crate::emit::{Emit, Inspect};
use crate::gpu::Input;
use crate::rewrite::{Rewriter, Rule};

/// A shading language needs `u32` offsets. Gives the new parameters too.
pub(crate) fn bind_inputs(
    kernel: &Kernel,
    language: Language,
) -> (Kernel, Vec<(Param, Input, Scalar)>) {
    let inputs = Vec::new();
    let mut r = Rewriter::new(kernel, Bind { language, inputs });
    r.insts(kernel.body());
    (r.b.finish(), r.rule.inputs)
}

struct Bind {
    language: Language,
    inputs: Vec<(Param, Input, Scalar)>,
}

impl Rule for Bind {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let (old, data) = (r.old, &r.old[inst]);
        if let Some(memory) = data
            .op
            .memory()
            .filter(|&memory| matches!(old[memory].space, Space::Buffer(..)))
            && !r.rule.language.is_c()
        {
            let (mut args, first) = (
                r.get_all(&data.args),
                r.input(Input::Offset(memory), Scalar::U32),
            );
            args[0] = r.b.add(first, args[0]);
            let types: Vec<_> = data.results.iter().map(|&result| old.ty(result)).collect();
            let results = r.b.inst(data.op, &args, &types, &[]);
            return r.bind_all(&data.results, &results);
        }
        let Some(&result) = data.results.first() else {
            return r.copy(inst);
        };
        let scalar = old.ty(result).scalar();
        // The low half of a 64-bit input is an input of its own.
        let is_low_half = data.op == Op::Cast
            && scalar == Scalar::U32
            && matches!(old.ty(data.args[0]).scalar(), Scalar::U64 | Scalar::I64);
        let op = if is_low_half {
            old.made_by(data.args[0]).map_or(data.op, |(op, _)| op)
        } else {
            data.op
        };
        let value = match op {
            Op::Param(param) => r.input(Input::Scalar(param), scalar),
            Op::Dim(memory, axis) => r.input(Input::Dim(memory, axis), scalar),
            Op::Stride(memory, axis) => r.input(Input::Stride(memory, axis), scalar),
            Op::Query(query, axis) => r.query(query, axis, scalar),
            _ => return r.copy(inst),
        };
        r.bind(result, value);
    }
}

impl Rewriter<'_, Bind> {
    fn input(&mut self, input: Input, scalar: Scalar) -> Value {
        let passed = if scalar.bits() < 32 {
            Scalar::U32
        } else {
            scalar
        };
        let known = self
            .rule
            .inputs
            .iter()
            .find(|&&(_, other, ty)| (other, ty) == (input, passed))
            .map(|known| known.0);
        let param = known.unwrap_or_else(|| {
            let param = self.b.scalar(format!("{input:?}"), passed);
            self.rule.inputs.push((param, input, passed));
            param
        });
        let value = self.b.param(param);
        match scalar {
            _ if scalar == passed => value,
            Scalar::Bool => self.b.versus(CompareOp::Ne, value, 0),
            _ => self.b.cast(value, scalar),
        }
    }

    fn query(&mut self, query: Query, axis: u8, scalar: Scalar) -> Value {
        let group = self.old.group().expect("the group shape was specialised");
        let size = u64::from(group[usize::from(axis)]);
        match query {
            Query::Local if self.rule.language.is_c() => self.input(Input::ItemAlong(axis), scalar),
            Query::Local => {
                let item = self.input(Input::ItemInGroup, Scalar::U32);
                let later: u32 = group[usize::from(axis) + 1..].iter().product();
                let rows = self.b.by(BinaryOp::DivUnchecked, item, later.into());
                let local = if axis == 0 {
                    rows
                } else {
                    self.b.by(BinaryOp::RemUnchecked, rows, size)
                };
                self.b.cast(local, scalar)
            }
            Query::Group => {
                let (first, further) = (
                    self.input(Input::FirstGroup(axis), scalar),
                    self.input(Input::GroupInDispatch(axis), Scalar::U32),
                );
                let further = self.b.cast(further, scalar);
                self.b.add(first, further)
            }
            Query::Global => {
                let [group, local] =
                    [Query::Group, Query::Local].map(|part| self.query(part, axis, scalar));
                let start = self.b.by(BinaryOp::Mul, group, size);
                self.b.add(start, local)
            }
            _ => self.input(Input::Extent(axis), scalar),
        }
    }
}
