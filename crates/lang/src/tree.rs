//! The syntax of a function, as the macros write it down.
//!
//! Names are resolved and the tree has no types: lowering finds those in the values that it computes. What
//! only rustc can know is a [`Fact`]. The tree is constant data, the same for every specialisation.

pub use lanework_ir::{Access, BinaryOp, CompareOp, UnaryOp};

/// A kernel or a helper.
#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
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
    Variable(Variable),
    Unary(UnaryOp, Child),
    Binary(BinaryOp, Child, Child),
    Compare(CompareOp, Child, Child),
    /// `&&`
    And(Child, Child),
    /// `||`
    Or(Child, Child),
    /// `x as T`, or `T::from(x)`.
    Cast(Child, Fact),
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
    Field(Child, usize),

    /// A tuple.
    Record(&'static [Expr]),
    Array(&'static [Expr]),
    /// `[x; N]`
    Repeat(Child, Fact),
    Range {
        start: Child,
        end: Child,
        closed: bool,
    },
    /// `shared!(T)`
    Shared(Fact),

    /// A call of a `#[device]` function.
    Call(Fact, &'static [Expr]),
    /// A built-in method, with its receiver and its other arguments.
    Method(Method, Child, &'static [Expr]),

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
    Assert(Option<Child>, &'static str),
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
        inner: Option<&'static Pattern>,
    },
    Equal(Bound),
    Range {
        start: Option<Bound>,
        end: Option<Bound>,
        closed: bool,
    },
    /// `a | b`, which binds nothing.
    Any(&'static [Pattern]),
    /// `&pattern`
    Deref(&'static Pattern),
    /// A tuple or an array. A `..` stands before the part with the index `rest`.
    Parts {
        parts: &'static [Pattern],
        rest: Option<usize>,
    },
}

/// A value in a pattern.
#[derive(Debug)]
pub enum Bound {
    /// A decimal number, of the type of what it is matched against. A `bool` is 0 or 1.
    Literal(&'static str),
    Constant(Fact),
}

/// A built-in method. Each family of them has the same receivers.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    Number(NumberMethod),
    Float(FloatMethod),
    Bits(BitsMethod),
    Integer(IntegerMethod),
    Slice(SliceMethod),
    View(ViewMethod),
    Item(ItemMethod),
    Atomic(AtomicMethod),
    Range(RangeMethod),
}

macro_rules! families {
    ($($family:ident { $($method:ident)* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $family {
            $($method,)*
        }
    )*};
}

families! {
    NumberMethod { Abs Min Max Clamp From }
    FloatMethod {
        Sqrt Exp Ln Erf MulAdd Recip Floor Ceil Trunc Round RoundTiesEven Copysign IsNan IsFinite IsInfinite
    }
    BitsMethod { ToBits FromBits }
    IntegerMethod {
        WrappingAdd WrappingSub WrappingMul WrappingDiv WrappingRem WrappingNeg WrappingAbs WrappingShl
        WrappingShr SaturatingAdd SaturatingSub AbsDiff DivCeil IsMultipleOf CountOnes CountZeros
        LeadingZeros TrailingZeros RotateLeft RotateRight
    }
    SliceMethod { Len IsEmpty }
    ViewMethod { Shape }
    ItemMethod { Index Local Group GroupSize GroupCount Extent Barrier }
    AtomicMethod { Load Store Swap FetchAdd FetchSub FetchMin FetchMax FetchAnd FetchOr FetchXor }
    RangeMethod { Rev StepBy }
}
