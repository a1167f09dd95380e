//! The syntax of a function, as the macros write it down.
//!
//! Names are resolved and the tree has no types: lowering finds those in the values that it computes. What
//! only rustc can know is a [`Fact`]. The tree is constant data, the same for every specialisation.

pub use lanework_ir::{Access, BinaryOp, CompareOp, Stream, UnaryOp};

/// A kernel, a helper, a method or the code of a closure.
#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    /// How it takes `self`, which is then its first parameter.
    pub receiver: Option<Taken>,
    pub parameters: &'static [Pattern],
    /// Where its `return`s jump to, if it has any.
    pub exit: Option<Label>,
    pub body: Expr,
}

/// A place in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct At {
    pub file: &'static str,
    pub line: u32,
    pub column: u32,
}

/// A variable of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(pub u32);

/// The end of a function, a block, a loop or a loop's body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub usize);

/// Something that rustc inferred, in a specialisation's table.
#[derive(Clone, Copy, Debug)]
pub struct Fact(pub usize);

/// An expression.
#[derive(Debug)]
pub struct Expr {
    pub at: At,
    pub kind: ExprKind,
}

type Child = &'static Expr;

#[derive(Debug)]
pub enum ExprKind {
    /// A literal, or the path of a constant.
    Constant(Fact),
    /// A string literal, which only a built-in method or a message can take.
    Text(&'static str),
    Variable(Variable),
    Unary(UnaryOp, Child),
    Binary(BinaryOp, Child, Child),
    Compare(CompareOp, Child, Child),
    /// `&&`
    And(Child, Child),
    /// `||`
    Or(Child, Child),
    /// An operator or an index that may be a user's. The facts are its code for reading and for writing.
    Overloadable(Fact, Fact, Child),
    /// `x as T`
    Cast(Child, Fact),
    /// `T::from(x)` or `x.into()`.
    Convert(Child, Fact),
    /// `x.clone()`, with the name of the result's type.
    Clone(Child, Fact),
    /// `x?`, with the end of the function.
    Try(Child, Label),
    Assign(&'static Assignee, Child),
    /// `+=` and its like. Where the order could matter, a fact says whether the value is evaluated first.
    Update {
        op: BinaryOp,
        place: Child,
        value: Child,
        value_first: Option<Fact>,
    },

    /// `&x` or `&mut x`.
    Borrow(Access, Child),
    Deref(Child),
    Index(Child, Child),
    /// A field by its name or its number.
    Field(Child, &'static str),

    /// A tuple.
    Record(&'static [Expr]),
    /// A struct, or the variant of an enum with this name.
    Construct {
        outline: Fact,
        name: &'static str,
        fields: &'static [(&'static str, Expr)],
        /// What follows `..`.
        base: Option<Child>,
    },
    Array(&'static [Expr]),
    /// `[x; N]`
    Repeat(Child, Fact),
    Range {
        start: Option<Child>,
        end: Option<Child>,
        closed: bool,
    },
    /// `shared!(T)` or `shared!([T])`.
    Shared {
        element: Fact,
        is_slice: bool,
    },

    /// A call of a function by its path.
    Call(Fact, &'static [Expr]),
    Method {
        name: &'static str,
        callee: Fact,
        receiver: Child,
        arguments: &'static [Expr],
    },
    /// The path of a function, as a value.
    Function(Fact),
    Closure(&'static Closure),
    /// A call of a value.
    Apply(Child, &'static [Expr]),

    /// Statements, and perhaps a final expression.
    Block(&'static [Statement], Option<Child>),
    /// A block, with its label if something jumps there.
    Labelled(Option<Label>, Child),
    If(Child, Child, Option<Child>),
    /// The `let` of a condition.
    Let(&'static Pattern, Child),
    Match(Child, &'static [Arm]),
    Loop(&'static Loop),
    /// `break`, `continue` or `return`.
    Jump(Label, Option<Child>),
    /// An assertion with its message. A panic has no condition.
    Assert(Option<Child>, &'static Message),
    Print(Stream, &'static Message),
}

/// A format string with its arguments.
#[derive(Debug)]
pub struct Message {
    pub segments: &'static [Segment],
    /// Each is a string literal or a reference.
    pub arguments: &'static [Expr],
}

#[derive(Debug)]
pub enum Segment {
    Text(&'static str),
    Value(Hole),
    /// A side of `assert_eq!`, which is left out if it cannot be printed.
    Operand(Hole),
}

/// What stands between braces.
#[derive(Debug)]
pub struct Hole {
    pub argument: usize,
    /// As [`lanework_ir::Style`] reads it.
    pub style: &'static str,
    /// The argument for each `*` of the style.
    pub stars: &'static [usize],
}

#[derive(Debug)]
pub enum Statement {
    Let {
        pattern: Pattern,
        value: Option<Child>,
        otherwise: Option<Child>,
    },
    Expr(Expr),
}

/// The left of `=`.
#[derive(Debug)]
pub enum Assignee {
    /// `_`
    Nothing,
    Place(Expr),
    /// A tuple or an array.
    Parts(&'static [Assignee]),
}

#[derive(Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Child>,
    pub body: Expr,
}

#[derive(Debug)]
pub struct Loop {
    pub head: Head,
    /// Whether it has the attribute `#[unroll]`.
    pub unroll: bool,
    /// Where its `break`s jump to, if it has any.
    pub exit: Option<Label>,
    /// Where its `continue`s jump to, if it has any.
    pub next: Option<Label>,
    pub body: Expr,
}

#[derive(Debug)]
pub enum Head {
    Forever,
    While(Child),
    For(&'static Pattern, Child),
}

#[derive(Debug)]
pub struct Pattern {
    pub at: At,
    pub kind: PatternKind,
}

#[derive(Debug)]
pub enum PatternKind {
    /// `_`
    Anything,
    /// `name`, or `name @ inner`.
    Bind {
        variable: Variable,
        name: &'static str,
        mutable: bool,
        taken: Taken,
        inner: Option<&'static Pattern>,
    },
    Equal(Bound),
    Range {
        start: Option<Bound>,
        end: Option<Bound>,
        closed: bool,
    },
    /// `a | b`. Each case binds the same variables.
    Any(&'static [Pattern]),
    /// `&pattern`
    Deref(&'static Pattern),
    /// A tuple or an array. A `..` stands before the part with the index `rest`.
    Parts {
        parts: &'static [Pattern],
        rest: Option<usize>,
    },
    /// A struct or the variant of an enum with this name, and a pattern for its fields.
    Named(&'static str, &'static Pattern),
    /// Some fields by their names.
    Fields(&'static [(&'static str, Pattern)]),
}

/// A value in a pattern.
#[derive(Debug)]
pub enum Bound {
    /// A decimal number, of the type of what it is matched against. A `bool` is 0 or 1.
    Literal(&'static str),
    Constant(Fact),
}

/// A closure.
#[derive(Debug)]
pub struct Closure {
    pub function: Function,
    /// Whether it is a `move` closure.
    pub moves: bool,
    pub captures: &'static [Capture],
}

/// A variable from around a closure that its body may name.
#[derive(Debug)]
pub struct Capture {
    pub variable: Variable,
    pub name: &'static str,
    /// Whether the body may change it, or what it refers to.
    pub changes: bool,
    /// Whether the body may give it another value as a whole.
    pub replaces: bool,
    /// For each time that the body names it, the fields that follow.
    pub paths: &'static [&'static [&'static str]],
}

/// How a method takes `self`, or how a variable of a pattern takes its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taken {
    ByValue,
    Borrowed(Access),
}
