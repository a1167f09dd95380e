//! From a kernel's tree to source IR.
//!
//! Lowering runs the tree on symbolic values. A [`Val`] is what an expression gives: scalars are values of
//! the IR, and everything around them (tuples, structs, arrays, references, closures) is known while lowering. A
//! [`Place`] is where a `Val` is kept. Helpers are inlined, and a condition that is constant has only one side.
//!
//! An array starts as a local for each element. If it turns out to need an address, that goes into the
//! [`Plan`] and the kernel is lowered again.

mod arithmetic;
mod builtin;
mod call;
mod choice;
mod closure;
mod collective;
mod control;
mod expr;
mod growth;
mod iterate;
mod large;
mod layout;
mod limits;
mod loans;
mod matching;
mod memory;
mod message;
mod methods;
mod nominal;
mod numbers;
mod option;
mod pattern;
mod place;
mod slice;
mod storage;
mod unchecked;
mod value;
mod view;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use lanework_client::{Error, Kind, Result, Table};
use lanework_ir::{Builder, Local, Location, Span, Verified, verify_trusted};

use crate::probe::{Known, Traced};
use crate::signature::{Declared, Parameter};
use crate::tree::{At, Fact, Label, Variable};
pub(crate) use builtin::FAMILIES;
use growth::{Site, Template};
pub(crate) use limits::STACK_BYTES;
use value::{Place, Val};

/// A kernel's source IR.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub(crate) kernel: Verified,
    /// The contents of the buffers that it takes after its own parameters, if there are any.
    pub(crate) tables: Option<Arc<[Table]>>,
}

/// Lowers one specialisation of a kernel.
pub(crate) fn kernel(declared: &Declared, traced: &Traced) -> Result<Source> {
    let name = traced.function.name;
    let mut plan = Plan::default();
    loop {
        let planned = plan.len();
        let mut lowering = Lowering::new(declared, traced, &mut plan);
        let outcome = lowering.kernel(declared, traced);
        let tables = lowering.tables();
        let kernel = lowering.b.finish();
        match outcome {
            _ if plan.len() > planned => {}
            Err(Stop::Refused(reason)) => return Err(Error::refused(name, reason)),
            _ => {
                // SAFETY: an index is unchecked only where the user has called an `unsafe` method with that contract.
                let verified = unsafe { verify_trusted(kernel) };
                let kernel = verified.map_err(|error| Error::refused(name, error))?;
                let tables = (!tables.is_empty()).then(|| tables.into());
                return Ok(Source { kernel, tables });
            }
        }
    }
}

/// What earlier attempts at a kernel found to need room. It only grows.
#[derive(Default)]
struct Plan {
    /// The variables whose arrays are indexed by what is not constant.
    addressed: HashSet<At>,
    /// Those of them that memory cannot hold after all, since a variant of an enum in them holds a reference.
    in_registers: HashSet<At>,
    /// The variants that arrays in private memory come to hold.
    variants: HashMap<Site, Kind>,
    /// The references that a loop moves, as from a slice to a part of it.
    moving: HashSet<Site>,
    /// The payloads of enums that a loop reads before it comes to their first store.
    payloads: HashMap<Site, Template>,
}

impl Plan {
    fn len(&self) -> usize {
        self.addressed.len()
            + self.in_registers.len()
            + self.variants.len()
            + self.moving.len()
            + self.payloads.len()
    }
}

/// Why an expression gives no value.
enum Stop {
    /// It ended the open region with a break.
    Jumped,
    /// What follows it is never reached.
    Unreachable,
    /// It cannot be lowered.
    Refused(String),
}

type Flow<T> = Result<T, Stop>;

struct Lowering<'a> {
    b: Builder,
    plan: &'a mut Plan,
    /// The length of the plan when this attempt began.
    planned: usize,
    memories: layout::Memories,
    loans: loans::Loans,
    /// How often the unrolled loops around repeat the code.
    copies: u64,
    frame: Frame,
    /// The numbers of the loops around, the outermost first.
    loops: Vec<usize>,
    loop_count: usize,
    /// The locals of late places that are yet to be cleared, each with the number of loops around its declaration.
    late_locals: Vec<(usize, Local)>,
    spent: limits::Spent,
    /// The source of what is being lowered.
    at: At,
    spans: HashMap<At, Span>,
}

/// One inlined call.
struct Frame {
    traced: Traced,
    /// The functions whose calls lead to this code, to tell recursion by.
    callers: Vec<&'static str>,
    /// A hash of the calls that lead here.
    path: u64,
    depth: usize,
    variables: HashMap<Variable, Place>,
    /// The variables' names, in the order of their declarations.
    names: Vec<(Variable, &'static str)>,
    /// For each label around, its block and the place of the value that jumps carry.
    labels: HashMap<Label, (lanework_ir::Label, Place)>,
}

impl Frame {
    fn new(traced: Traced) -> Self {
        Self {
            traced,
            callers: Vec::new(),
            path: 0,
            depth: 0,
            variables: HashMap::new(),
            names: Vec::new(),
            labels: HashMap::new(),
        }
    }

    fn define(&mut self, variable: Variable, name: &'static str, place: Place) {
        if self.variables.insert(variable, place).is_none() {
            self.names.push((variable, name));
        }
    }
}

impl<'a> Lowering<'a> {
    fn new(declared: &Declared, traced: &Traced, plan: &'a mut Plan) -> Self {
        Self {
            b: Builder::new(traced.function.name, declared.rank),
            planned: plan.len(),
            plan,
            memories: layout::Memories::default(),
            loans: loans::Loans::default(),
            copies: 1,
            frame: Frame::new(traced.clone()),
            loops: Vec::new(),
            loop_count: 0,
            late_locals: Vec::new(),
            spent: limits::Spent::default(),
            at: At::default(),
            spans: HashMap::new(),
        }
    }

    fn kernel(&mut self, declared: &Declared, traced: &Traced) -> Flow<Val> {
        self.move_to(traced.function.body.at);
        if declared.fast_math {
            self.b.allow_fast_math();
        }
        if let Some(group) = &declared.group {
            self.b.set_group(group);
        }
        let mut arguments = vec![Val::Item];
        for ((name, parameter), pattern) in declared
            .parameters
            .iter()
            .zip(traced.function.parameters.iter().skip(1))
        {
            self.move_to(pattern.at);
            arguments.push(match *parameter {
                Parameter::Data(ref kind) => {
                    self.of_kind(kind, &|| (*name).to_owned(), &mut |this, name, kind| {
                        let Kind::Scalar(scalar) = *kind else {
                            return None;
                        };
                        let parameter = this.b.scalar(name(), scalar);
                        Some(Val::Scalar(this.b.param(parameter)))
                    })
                }
                Parameter::Constant(ref datum) => self.datum(datum),
                Parameter::Buffer {
                    ref element,
                    rank,
                    layout,
                    access,
                } => Val::Ref(Place::Memory(
                    self.declare_buffer(name, element, rank, layout, access),
                )),
            });
        }
        self.inline(traced.clone(), arguments)
    }

    /// Lowers something as coming from `at`.
    fn located<T>(&mut self, at: At, lower: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.at;
        self.move_to(at);
        let result = lower(self);
        self.move_to(before);
        result
    }

    fn move_to(&mut self, at: At) {
        let span = *self
            .spans
            .entry(at)
            .or_insert_with(|| self.b.intern(location(at)));
        self.b.set_span(span);
        self.at = at;
    }

    fn fact(&self, fact: Fact) -> Flow<Known> {
        self.frame
            .traced
            .fact(fact)
            .ok_or_else(|| self.unsupported("this expression"))
    }

    /// The refusal of what is being lowered.
    fn refuse(&self, problem: &str, remedy: &str) -> Stop {
        Stop::Refused(format!("{problem}, at {}\n  {remedy}", location(self.at)))
    }

    fn unsupported(&self, what: &str) -> Stop {
        let problem = format!("{what} is not supported in device code");
        self.refuse(&problem, "the language reference lists what is")
    }
}

fn location(at: At) -> Location {
    Location::new(at.file, at.line, at.column)
}
