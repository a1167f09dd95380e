//! A graph of nodes as a list of steps.

use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use lanework_client::RawBuffer;
use lanework_ir::{Const, Op, Scalar};

use super::{Cost, Function, Node, Step};

/// Each step once, after those that it takes. The last gives the result.
#[derive(Default)]
pub(super) struct Program {
    pub(super) lines: Vec<Line>,
    /// In the order of the lines that use them: the nodes with data or with indices, the scalars and the functions.
    pub(super) sources: Vec<Source>,
    pub(super) scalars: Vec<Const>,
    pub(super) functions: Vec<Arc<Function>>,
    /// The node of each line, which keeps its address from being used again.
    nodes: Vec<Arc<Node>>,
}

/// What differs from one element to the next.
pub(super) enum Source {
    Data(Arc<Node>),
    Index(Arc<Node>),
}

/// All of a step that its code depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Line {
    pub(super) what: What,
    pub(super) element: Scalar,
    pub(super) operands: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum What {
    Data,
    /// The element that the result is about to replace.
    Replaced,
    Index,
    Scalar,
    Op(Op),
    /// With the id of the function's kernel.
    Call(u64),
}

impl Program {
    pub(super) fn of(roots: &[Arc<Node>]) -> Self {
        let mut program = Self::default();
        roots.iter().for_each(|root| _ = program.line_of(root));
        program
    }

    /// Gives zero, in place of an array that has no elements to read.
    pub(super) fn zero(element: Scalar) -> Self {
        Self {
            lines: vec![Line {
                what: What::Scalar,
                element,
                operands: Vec::new(),
            }],
            scalars: vec![Const::zero(element)],
            ..Self::default()
        }
    }

    pub(super) fn cost(&self) -> Cost {
        let data = self.lines.iter().filter(|line| line.what == What::Data);
        Cost {
            steps: self.lines.len(),
            buffers: data.count() + self.functions.iter().map(|f| f.buffers()).sum::<usize>(),
        }
    }

    /// The nodes whose data it reads.
    pub(super) fn stored(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.sources.iter().filter_map(|source| match source {
            Source::Data(node) => Some(node),
            Source::Index(_) => None,
        })
    }

    /// The size of the buffers that it reads, with those of its functions.
    pub(super) fn bytes(&self) -> usize {
        let bytes = |buffer: &RawBuffer| buffer.len().saturating_mul(buffer.element().bytes());
        let own = self.stored().filter_map(|node| node.data.get()).map(bytes);
        let arguments = self.functions.iter().flat_map(|f| f.arguments());
        let tables = arguments.filter_map(|argument| argument.buffer().map(bytes));
        own.chain(tables).fold(0, usize::saturating_add)
    }

    /// Finds a buffer that is like the result and that nothing outside this program holds, and reads it as [`What::Replaced`] from
    /// now on. No other thread may be able to reach the last node.
    pub(super) fn take_spare_buffer(&mut self) -> Option<RawBuffer> {
        let (result, operands) = self.nodes.split_last()?;
        let mut handles = Vec::from_iter(self.lines.iter().map(|line| match line.what {
            What::Data | What::Index => 2,
            _ => 1,
        }));
        (self.lines.iter().flat_map(|line| &line.operands)).for_each(|&line| handles[line] += 1);
        // A thread that walks the graph takes a node's operands before it lets the node go, so from the top down none is missed.
        let mut is_held = vec![false; self.lines.len()];
        for (number, node) in operands.iter().enumerate().rev() {
            is_held[number] |= Arc::strong_count(node) > handles[number];
            fence(Ordering::Acquire);
            // Another thread has computed it meanwhile, so its operands have fewer handles than were counted.
            is_held[number] |= self.lines[number].what != What::Data && node.data.get().is_some();
            for &operand in &self.lines[number].operands {
                is_held[operand] |= is_held[number];
            }
        }
        let (number, spare) = operands.iter().enumerate().find_map(|(number, node)| {
            let data = node.data.get()?;
            let is_alike = node.element == result.element && node.shape == result.shape;
            let is_free = self.lines[number].what == What::Data && !is_held[number];
            (is_alike && is_free && data.is_contiguous() && !data.is_shared())
                .then_some((number, data))
        })?;
        fence(Ordering::Acquire);
        let spare = crate::array::same(spare).ok()?;
        self.lines[number].what = What::Replaced;
        let taken = &self.nodes[number];
        (self.sources)
            .retain(|source| !matches!(source, Source::Data(node) if Arc::ptr_eq(node, taken)));
        Some(spare)
    }

    fn line_of(&mut self, node: &Arc<Node>) -> usize {
        if let Some(line) = self.nodes.iter().position(|seen| Arc::ptr_eq(seen, node)) {
            return line;
        }
        let recipe = node.recipe();
        let operands = recipe.iter().flat_map(|recipe| &recipe.operands);
        let operands = operands.map(|operand| self.line_of(operand)).collect();
        let what = match recipe.map(|recipe| recipe.step) {
            None => {
                self.sources.push(Source::Data(node.clone()));
                What::Data
            }
            Some(Step::Index) => {
                self.sources.push(Source::Index(node.clone()));
                What::Index
            }
            Some(Step::Scalar(value)) => {
                self.scalars.push(value);
                What::Scalar
            }
            Some(Step::Op(op)) => What::Op(op),
            Some(Step::Call(function)) => {
                let id = function.id();
                self.functions.push(function);
                What::Call(id)
            }
        };
        self.lines.push(Line {
            what,
            element: node.element,
            operands,
        });
        self.nodes.push(node.clone());
        self.lines.len() - 1
    }
}
