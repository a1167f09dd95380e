//! A graph of nodes as a list of steps.

use std::sync::Arc;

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
