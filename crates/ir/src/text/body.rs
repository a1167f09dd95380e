//! Reading the text form: the body. It keeps its own stack, so no depth overflows the thread's.

use std::collections::HashMap;

use cranelift_entity::EntityRef;

use super::parse::scalar_named;
use super::scan::{Result, Scanner};
use crate::{
    AtomicOp, BinaryOp, Builder, Cause, CompareOp, Const, GroupOp, Kernel, Label, Local, Location,
    Memory, NativeOp, Op, Query, Region, Route, Scalar, Span, SubgroupOp, Type, UnaryOp, Value,
    halves,
};

/// Reads what follows the word `body`, for a kernel whose declarations are made.
pub(super) fn parse(s: &mut Scanner, b: Builder) -> Result<Kernel> {
    let mut parser = Parser {
        s: *s,
        b,
        values: HashMap::new(),
        location: Location::default(),
        open: Vec::new(),
    };
    parser.run()?;
    *s = parser.s;
    Ok(parser.b.finish())
}

struct Parser<'a> {
    s: Scanner<'a>,
    b: Builder,
    values: HashMap<&'a str, Value>,
    /// The location of the last instruction, which the next has too unless it says otherwise.
    location: Location,
    /// The instructions whose regions are being read, the innermost last.
    open: Vec<Pending<'a>>,
}

/// An instruction that is read but for its regions.
struct Pending<'a> {
    op: Op,
    args: Vec<Value>,
    results: Vec<Definition<'a>>,
    regions: Vec<Region>,
    span: Span,
}

/// A value's name, where it stands in the text, and its type.
type Definition<'a> = (Scanner<'a>, Type);

impl<'a> Parser<'a> {
    fn run(&mut self) -> Result<()> {
        self.s.sign('{')?;
        loop {
            self.s.blank_lines();
            let yields = if self.s.eat_keyword("yield") {
                let yields = self.uses()?;
                self.s.blank_lines();
                yields
            } else if self.s.at('}') {
                Vec::new()
            } else {
                let inst = self.inst()?;
                self.proceed(inst)?;
                continue;
            };
            self.s.sign('}')?;
            let region = self.b.close(&yields);
            let Some(mut inst) = self.open.pop() else {
                return self.s.end_of_line();
            };
            inst.regions.push(region);
            self.proceed(inst)?;
        }
    }

    /// Opens an instruction's next region, or adds the instruction if it has them all.
    fn proceed(&mut self, inst: Pending<'a>) -> Result<()> {
        match (inst.op, inst.regions.len()) {
            (Op::If | Op::Loop | Op::Block(_) | Op::Items, 0) => {}
            (Op::If, 1) => self.s.keyword("else")?,
            (Op::Loop, 1) => self.s.keyword("do")?,
            _ => {
                self.b.set_span(inst.span);
                let results =
                    self.b
                        .inst(inst.op, &inst.args, &types(&inst.results), &inst.regions);
                self.define(&inst.results, &results)?;
                return self.s.end_of_line();
            }
        }
        let mut params = Vec::new();
        if self.s.eat('(') {
            params = self.s.list(definition)?;
            self.s.sign(')')?;
        }
        let values = self.b.open(&types(&params));
        self.define(&params, &values)?;
        self.open.push(inst);
        self.s.sign('{')
    }

    fn inst(&mut self) -> Result<Pending<'a>> {
        let mut results = Vec::new();
        let mut ahead = self.s;
        if ahead.word("a name", value_name).is_ok() && ahead.at(':') {
            results = self.s.list(definition)?;
            self.s.sign('=')?;
        }
        let (op, has_args) = match plain_op(self.s.peek()) {
            Some(op) => (
                self.s.word("an operation", |_| Some(op))?,
                !self.s.peek().is_empty(),
            ),
            None => (
                self.op_with_immediates(results.first().map(|(_, ty)| ty.scalar()))?,
                self.s.eat(','),
            ),
        };
        let args = if has_args { self.uses()? } else { Vec::new() };
        if self.s.eat('@') {
            if self.s.at('"') {
                self.location.file = self.s.string()?.into();
                self.s.sign(':')?;
            }
            self.location.line = self.s.number("a line")?;
            self.s.sign(':')?;
            self.location.column = self.s.number("a column")?;
        }
        let span = self.b.intern(self.location.clone());
        Ok(Pending {
            op,
            args,
            results,
            regions: Vec::new(),
            span,
        })
    }

    fn op_with_immediates(&mut self, result: Option<Scalar>) -> Result<Op> {
        let at = self.s;
        let name = self.s.word("an operation", Some)?;
        let atomic =
            |prefix: &str| named(AtomicOp::ALL, AtomicOp::name, name.strip_prefix(prefix)?);
        Ok(match name {
            "const" => {
                let scalar =
                    result.ok_or_else(|| at.error("`const` needs a result, to give it a type"))?;
                Op::Const(constant(&mut self.s, scalar)?)
            }
            "param" => Op::Param(handle(
                &mut self.s,
                'p',
                "parameter",
                self.b.kernel().params.len(),
            )?),
            "dim" => Op::Dim(self.memory()?, self.axis()?),
            "stride" => Op::Stride(self.memory()?, self.axis()?),
            "load" => Op::Load(self.memory()?),
            "store" => Op::Store(self.memory()?),
            "read" => Op::Read(self.memory()?),
            "write" => Op::Write(self.memory()?),
            "gather" => Op::Gather(self.memory()?),
            "scatter" => Op::Scatter(self.memory()?),
            "check_index" => Op::CheckIndex(self.cause()?),
            "assert" => Op::Assert(self.cause()?),
            "fault" => Op::Fault(self.cause()?),
            "print" => {
                let messages = self.b.kernel().messages.len();
                Op::Print(handle(&mut self.s, 't', "message", messages)?)
            }
            "get" => Op::Get(self.local()?),
            "set" => Op::Set(self.local()?),
            "block" => Op::Block(self.label()?),
            "break" => Op::Break(self.label()?),
            "extract" => Op::Extract(self.s.number("a lane")?),
            "unzip" => Op::Unzip(self.s.number("a lane")?),
            "zip" => Op::Zip(self.s.number("a part")?),
            "prefetch" => Op::Prefetch(self.memory()?),
            "insert" => Op::Insert(self.s.number("a lane")?),
            _ if let Some(route) = name.strip_prefix("permute_")
                && let Some(route) = named(Route::ALL, Route::name, route) =>
            {
                Op::Permute(route, self.s.number("a lane or a distance")?)
            }
            _ => match (
                named(Query::ALL, Query::name, name),
                atomic("atomic_"),
                atomic("update_"),
            ) {
                (Some(query), ..) => Op::Query(query, self.s.number("an axis")?),
                (_, Some(op), _) => Op::Atomic(op, self.memory()?),
                (.., Some(op)) => Op::Update(op, self.memory()?),
                _ => return Err(at.expected("an operation or `}`")),
            },
        })
    }

    fn memory(&mut self) -> Result<Memory> {
        handle(&mut self.s, 'm', "memory", self.b.kernel().memories.len())
    }

    fn cause(&mut self) -> Result<Cause> {
        handle(&mut self.s, 'c', "cause", self.b.kernel().causes.len())
    }

    fn local(&mut self) -> Result<Local> {
        handle(&mut self.s, 'l', "local", self.b.kernel().locals.len())
    }

    /// Labels need no declaration.
    fn label(&mut self) -> Result<Label> {
        let label: Label = handle(&mut self.s, 'b', "label", MAX_LABELS)?;
        while self.b.kernel().labels <= label.as_u32() {
            self.b.label();
        }
        Ok(label)
    }

    fn axis(&mut self) -> Result<u8> {
        self.s.sign(',')?;
        self.s.number("an axis")
    }

    fn uses(&mut self) -> Result<Vec<Value>> {
        let known = |word| self.values.get(word).copied();
        self.s
            .list(|s| s.word("a value that is defined above", known))
    }

    fn define(&mut self, definitions: &[Definition<'a>], values: &[Value]) -> Result<()> {
        for ((at, _), &value) in definitions.iter().zip(values) {
            if self.values.insert(at.peek(), value).is_some() {
                return Err(at.error(format!("`{}` is defined twice", at.peek())));
            }
        }
        Ok(())
    }
}

/// Far more labels than a kernel has. Tables are indexed by label, so a short text must not name a huge one.
const MAX_LABELS: usize = 1 << 24;

/// The operation of this name, if it holds nothing besides.
fn plain_op(name: &str) -> Option<Op> {
    use Op::*;
    const OTHERS: &[Op] = &[
        MulAdd,
        Select,
        Cast,
        Bitcast,
        Barrier,
        If,
        Loop,
        Splat,
        Iota,
        Any,
        All,
        MaskBits,
        Items,
        Join,
        RunStart,
        RunLength,
        SubgroupSize,
        Unchecked,
    ];
    (named(UnaryOp::ALL, UnaryOp::name, name).map(Unary))
        .or_else(|| named(BinaryOp::ALL, BinaryOp::name, name).map(Binary))
        .or_else(|| named(CompareOp::ALL, CompareOp::name, name).map(Compare))
        .or_else(|| OTHERS.iter().copied().find(|op| op.name() == name))
        .or_else(|| match name.split_once('_')?.0 {
            "subgroup" => SubgroupOp::all().find(|op| op.name() == name).map(Subgroup),
            "group" => GroupOp::all().find(|op| op.name() == name).map(Group),
            "native" => NativeOp::all().find(|op| op.name() == name).map(Native),
            _ => None,
        })
}

fn named<T: Copy>(all: &[T], name_of: fn(T) -> &'static str, name: &str) -> Option<T> {
    all.iter().copied().find(|&one| name_of(one) == name)
}

fn handle<T: EntityRef>(s: &mut Scanner, prefix: char, what: &str, count: usize) -> Result<T> {
    s.word(&format!("a {what} of this kernel"), |word| {
        let index = word.strip_prefix(prefix)?.parse().ok()?;
        (index < count).then(|| T::new(index))
    })
}

fn value_name(word: &str) -> Option<()> {
    word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        .then_some(())
}

fn definition<'a>(s: &mut Scanner<'a>) -> Result<Definition<'a>> {
    let at = *s;
    s.word("a name for a value", value_name)?;
    s.sign(':')?;
    let ty = s.word("a type", |word| {
        let (scalar, lanes) = word.split_once('x').unwrap_or((word, "1"));
        Some(Type::new(scalar_named(scalar)?, lanes.parse().ok()?))
    })?;
    Ok((at, ty))
}

fn types(definitions: &[Definition]) -> Vec<Type> {
    definitions.iter().map(|&(_, ty)| ty).collect()
}

fn constant(s: &mut Scanner, scalar: Scalar) -> Result<Const> {
    if scalar.is_float() && s.eat_keyword("nan") {
        s.sign(':')?;
        return s.word(&format!("the bits of a NaN of type {scalar}"), |word| {
            let bits = u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()?;
            let is_nan = match scalar {
                Scalar::F32 => f32::from_bits(bits.try_into().ok()?).is_nan(),
                Scalar::F64 => f64::from_bits(bits).is_nan(),
                _ => bits >> 16 == 0 && halves::single(Const::from_bits(scalar, bits)).is_nan(),
            };
            is_nan.then(|| Const::from_bits(scalar, bits))
        });
    }
    s.word(&format!("a constant of type {scalar}"), |word| {
        // Rust reads a number that is too large as infinity, and leaves the bits of `NaN` open.
        let is_infinity = matches!(word, "inf" | "-inf");
        match scalar {
            Scalar::Bool => word.parse::<bool>().ok().map(Const::from),
            Scalar::F16 | Scalar::BF16 => {
                let x = word.parse::<f32>().ok()?;
                let half = Const::from_bits(scalar, halves::rounded(x, scalar));
                (halves::single(half).is_finite() || is_infinity).then_some(half)
            }
            Scalar::F32 => word
                .parse::<f32>()
                .ok()
                .filter(|x| x.is_finite() || is_infinity)
                .map(Const::from),
            Scalar::F64 => word
                .parse::<f64>()
                .ok()
                .filter(|x| x.is_finite() || is_infinity)
                .map(Const::from),
            _ => {
                let (value, (least, greatest)) = (word.parse::<i128>().ok()?, scalar.range());
                (least..=greatest)
                    .contains(&value)
                    .then(|| Const::from_bits(scalar, value as u64))
            }
        }
    })
}
