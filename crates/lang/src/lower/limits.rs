//! How much one kernel may ask of lowering. The language reference states each limit.

use super::{Flow, Lowering};

/// The most scalars in an array that is used as one value.
pub(super) const MAX_ARRAY: usize = 1 << 16;

/// The most calls inside one another.
pub(super) const MAX_CALL_DEPTH: usize = 128;

/// The most ways in which the `|`s of a guarded pattern can match.
pub(super) const MAX_ALTERNATIVES: usize = 256;

/// The most branches, loops and labels inside one another. It leaves the IR room for what built-in methods add.
const MAX_NESTING: usize = 200;

/// The most expressions inside one another, through all calls.
const MAX_EXPRESSION_DEPTH: usize = 4096;

/// The most expressions once all calls are inlined.
const MAX_EXPRESSIONS: usize = 1 << 20;

/// The stack of the thread that lowers: 16 KiB for each level of expressions. Only what is used is ever touched.
pub(crate) const STACK_BYTES: usize = MAX_EXPRESSION_DEPTH << 14;

/// What a kernel has used so far.
#[derive(Default)]
pub(super) struct Spent {
    nesting: usize,
    depth: usize,
    expressions: usize,
}

impl Lowering<'_> {
    /// Lowers an expression.
    pub(super) fn deeper<T>(&mut self, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        self.spent.expressions += 1;
        if self.spent.expressions > MAX_EXPRESSIONS {
            return Err(self.refuse(
                &format!(
                    "with its calls inlined, the kernel has more than {MAX_EXPRESSIONS} expressions"
                ),
                "call a large helper once, in a loop",
            ));
        }
        if self.spent.depth >= MAX_EXPRESSION_DEPTH {
            return Err(self.refuse(
                &format!("expressions are nested more than {MAX_EXPRESSION_DEPTH} deep"),
                "give parts of them names with `let`",
            ));
        }
        self.spent.depth += 1;
        let result = lower(self);
        self.spent.depth -= 1;
        result
    }

    /// Lowers the contents of a region.
    pub(super) fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        if self.spent.nesting >= MAX_NESTING {
            return Err(self.refuse(
                &format!("branches and loops are nested more than {MAX_NESTING} deep"),
                "each `else if` is a level: write a long chain as a `match`",
            ));
        }
        self.spent.nesting += 1;
        let result = lower(self);
        self.spent.nesting -= 1;
        result
    }
}
