//! How a launch's indices lead to the elements that a program reads, and the code for it.
//!
//! A kernel sees a few *groups* of an array's axes, each as one axis. Within a group, neighbouring axes join into one *run*
//! where every source steps through them evenly. An index is split into its group's runs by division, and a source is indexed
//! by those runs along which it is not broadcast.

use std::iter::zip;
use std::sync::Arc;

use lanework_client::{Arg, RawBuffer, Result};
use lanework_ir::{Access, BinaryOp, Builder, Const, Layout, Memory, Param, Scalar, Value};

use super::Node;
use super::function::Declared;
use super::program::{Line, Program, Source, What};

pub(super) struct Plan {
    program: Program,
    pub(super) runs: Vec<Run>,
    /// For each source, the runs that index it.
    paths: Vec<Vec<usize>>,
    /// For each source with data, its view along those runs.
    views: Vec<RawBuffer>,
}

pub(super) struct Run {
    pub(super) group: usize,
    pub(super) length: usize,
    /// Of each source, and then of the target if there is one.
    pub(super) strides: Vec<isize>,
}

/// All of a plan that its code depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    lines: Vec<Line>,
    groups: Vec<usize>,
    paths: Vec<Vec<usize>>,
}

/// A plan's parameters in a kernel.
pub(super) struct Parameters {
    lengths: Vec<Param>,
    memories: Vec<Memory>,
    /// For each source of indices, its stride along each run of its path.
    strides: Vec<Vec<Param>>,
    scalars: Vec<Param>,
    functions: Vec<Declared>,
}

impl Plan {
    /// For a node that is broadcast to a shape.
    pub(super) fn new(node: &Arc<Node>, shape: &[usize], groups: &[&[usize]]) -> Result<Self> {
        let program = match shape.contains(&0) {
            true => Program::zero(node.element),
            false => node.program()?,
        };
        Self::of(program, shape, groups, None)
    }

    /// `target` has the strides of a buffer that must follow the runs too.
    pub(super) fn of(
        program: Program,
        shape: &[usize],
        groups: &[&[usize]],
        target: Option<&[isize]>,
    ) -> Result<Self> {
        let mut strides = Vec::new();
        for source in &program.sources {
            strides.push(match source {
                Source::Data(node) => strides_for(&node.shape, node.data()?.strides(), shape.len()),
                Source::Index(node) => {
                    strides_for(&node.shape, &row_major(&node.shape), shape.len())
                }
            });
        }
        strides.extend(target.map(<[_]>::to_vec));
        let runs = runs(shape, groups, &strides);

        let (mut paths, mut views) = (Vec::new(), Vec::new());
        for (number, source) in program.sources.iter().enumerate() {
            let stride = |run: usize| runs[run].strides[number];
            let mut path = Vec::from_iter((0..runs.len()).filter(|&run| stride(run) != 0));
            // Code is specialised on a stride of 1 along the last axis only.
            path.sort_by_key(|&run| stride(run) == 1);
            if let Source::Data(node) = source {
                let along = path.iter().map(|&run| (runs[run].length, stride(run)));
                views.push(view(node.data()?, along)?);
            }
            paths.push(path);
        }
        Ok(Self {
            program,
            runs,
            paths,
            views,
        })
    }

    pub(super) fn key(&self) -> Key {
        Key {
            lines: self.program.lines.clone(),
            groups: self.runs.iter().map(|run| run.group).collect(),
            paths: self.paths.clone(),
        }
    }

    /// The number of indices in a group.
    pub(super) fn length(&self, group: usize) -> usize {
        self.runs_of(group)
            .map(|run| self.runs[run].length)
            .product()
    }

    /// The arguments for [`Plan::declare`].
    pub(super) fn arguments(&self) -> impl Iterator<Item = Arg<'_>> {
        let size = |size: usize| Arg::Scalar(Const::from(size));
        let strides = self.index_paths().flat_map(move |(source, path)| {
            (path.iter()).map(move |&run| size(self.runs[run].strides[source] as usize))
        });
        (self.runs.iter().map(move |run| size(run.length)))
            .chain(self.views.iter().map(Arg::Read))
            .chain(strides)
            .chain(self.program.scalars.iter().copied().map(Arg::Scalar))
            .chain(self.program.functions.iter().flat_map(|f| f.arguments()))
    }

    pub(super) fn declare(&self, b: &mut Builder) -> Parameters {
        let sizes = |b: &mut Builder, name, count| {
            Vec::from_iter((0..count).map(|_| b.scalar(name, Scalar::U64)))
        };
        let operand = |b: &mut Builder, view: &RawBuffer| {
            b.buffer(
                "operand",
                view.element(),
                view.shape().len(),
                Layout::Strided,
                Access::Read,
            )
        };
        Parameters {
            lengths: sizes(b, "length", self.runs.len()),
            memories: self.views.iter().map(|view| operand(b, view)).collect(),
            strides: (self
                .index_paths()
                .map(|(_, path)| sizes(b, "stride", path.len())))
            .collect(),
            scalars: (self
                .program
                .scalars
                .iter()
                .map(|x| b.scalar("number", x.scalar())))
            .collect(),
            functions: self
                .program
                .functions
                .iter()
                .map(|f| f.declare(b))
                .collect(),
        }
    }

    /// The code for [`Plan::length`].
    pub(super) fn emit_length(
        &self,
        b: &mut Builder,
        parameters: &Parameters,
        group: usize,
    ) -> Value {
        let one = b.constant(1_u64);
        self.runs_of(group).fold(one, |product, run| {
            let length = b.param(parameters.lengths[run]);
            b.binary(BinaryOp::Mul, product, length)
        })
    }

    /// The index along each run, from that in each group.
    pub(super) fn emit_split(
        &self,
        b: &mut Builder,
        parameters: &Parameters,
        indices: &[Value],
    ) -> Vec<Value> {
        let mut rest = indices.to_vec();
        let mut split = |(number, run): (usize, &Run)| {
            let index = rest[run.group];
            if self.runs_of(run.group).next() == Some(number) {
                return index;
            }
            let length = b.param(parameters.lengths[number]);
            rest[run.group] = b.binary(BinaryOp::Div, index, length);
            b.binary(BinaryOp::Rem, index, length)
        };
        let mut along = Vec::from_iter(self.runs.iter().enumerate().rev().map(&mut split));
        along.reverse();
        along
    }

    /// The element at an index along each run. `target` is the buffer that it is stored in, if it is.
    pub(super) fn emit_element(
        &self,
        b: &mut Builder,
        parameters: &Parameters,
        along: &[Value],
        target: Option<Memory>,
    ) -> Value {
        const DECLARED: &str = "the parameters were declared in the order of the lines";
        let mut paths = self.paths.iter();
        let mut next_indices =
            || Vec::from_iter(paths.next().expect(DECLARED).iter().map(|&run| along[run]));
        let (mut memories, mut strides) = (parameters.memories.iter(), parameters.strides.iter());
        let mut scalars = parameters.scalars.iter();
        let mut functions = zip(&self.program.functions, &parameters.functions);
        let mut values: Vec<Value> = Vec::new();
        for line in &self.program.lines {
            let operands = Vec::from_iter(line.operands.iter().map(|&line| values[line]));
            values.push(match line.what {
                What::Data => {
                    let indices = or_zero(b, next_indices());
                    b.load(*memories.next().expect(DECLARED), &indices)
                }
                What::Replaced => {
                    let indices = or_zero(b, along.into());
                    b.load(target.expect("only a store replaces"), &indices)
                }
                What::Index => {
                    let terms = zip(next_indices(), strides.next().expect(DECLARED));
                    terms.fold(b.constant(0_u64), |sum, (index, &stride)| {
                        let stride = b.param(stride);
                        let term = b.binary(BinaryOp::Mul, index, stride);
                        b.binary(BinaryOp::Add, sum, term)
                    })
                }
                What::Scalar => b.param(*scalars.next().expect(DECLARED)),
                What::Op(op) => b.value(op, &operands, line.element),
                What::Call(_) => {
                    let (function, declared) = functions.next().expect(DECLARED);
                    function.emit(b, declared, &operands)
                }
            });
        }
        *values.last().expect("a program has a result")
    }

    fn runs_of(&self, group: usize) -> impl Iterator<Item = usize> {
        (0..self.runs.len()).filter(move |&run| self.runs[run].group == group)
    }

    fn index_paths(&self) -> impl Iterator<Item = (usize, &Vec<usize>)> {
        let paths = self.paths.iter().enumerate();
        paths.filter(|&(source, _)| matches!(self.program.sources[source], Source::Index(_)))
    }
}

/// The strides of something that is broadcast to a rank.
pub(crate) fn strides_for(shape: &[usize], strides: &[isize], rank: usize) -> Vec<isize> {
    let own = zip(shape, strides).map(|(&length, &stride)| if length == 1 { 0 } else { stride });
    std::iter::repeat_n(0, rank - shape.len())
        .chain(own)
        .collect()
}

/// A view with these lengths and strides. A kernel's buffer has at least one axis, which [`or_zero`] indexes.
pub(super) fn view(
    buffer: &RawBuffer,
    axes: impl Iterator<Item = (usize, isize)>,
) -> Result<RawBuffer> {
    let (shape, strides): (Vec<_>, Vec<_>) = axes.unzip();
    match shape.is_empty() {
        true => buffer.view(&[1], &[1], buffer.offset()),
        false => buffer.view(&shape, &strides, buffer.offset()),
    }
}

pub(super) fn or_zero(b: &mut Builder, indices: Vec<Value>) -> Vec<Value> {
    match indices.is_empty() {
        true => vec![b.constant(0_u64)],
        false => indices,
    }
}

fn row_major(shape: &[usize]) -> Vec<isize> {
    let after = |axis: usize| shape[axis + 1..].iter().product::<usize>() as isize;
    (0..shape.len()).map(after).collect()
}

fn runs(shape: &[usize], groups: &[&[usize]], strides: &[Vec<isize>]) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for (group, axes) in groups.iter().enumerate() {
        for &axis in axes.iter().filter(|&&axis| shape[axis] != 1) {
            let mut run = Run {
                group,
                length: shape[axis],
                strides: strides.iter().map(|strides| strides[axis]).collect(),
            };
            let follows = |outer: &mut Run| {
                let mut pairs = zip(&outer.strides, &run.strides);
                outer.group == group
                    && pairs.all(|(&outer, &inner)| outer == inner * run.length as isize)
            };
            if let Some(outer) = runs.pop_if(follows) {
                run.length *= outer.length;
            }
            runs.push(run);
        }
    }
    runs
}
