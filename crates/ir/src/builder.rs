//! Making a kernel.

mod amend;
mod operations;

use std::collections::HashMap;

use cranelift_entity::PrimaryMap;

use crate::kernel::ValueData;
use crate::{
    Access, Cause, CauseData, Format, InstData, Kernel, Label, Layout, Level, Local, LocalData,
    Location, Memory, MemoryData, Message, MessageData, Op, Param, ParamData, Region, RegionData,
    Scalar, Space, Span, Stream, Type, Value, Values,
};

/// Makes a [`Kernel`], one instruction after another. It checks nothing and never panics: the verifier
/// finds the mistakes.
///
/// ```
/// # mod lanework { pub use lanework_ir as ir; }
/// use lanework::ir::{Access, BinaryOp, Builder, Layout, Query, Scalar};
///
/// let mut b = Builder::new("double", 1);
/// let x = b.buffer("x", Scalar::F32, 1, Layout::Contiguous, Access::Write);
/// let i = b.query(Query::Global, 0);
/// let old = b.load(x, &[i]);
/// let new = b.binary(BinaryOp::Add, old, old);
/// b.store(x, &[i], new);
/// assert_eq!(b.finish().name(), "double");
/// ```
#[derive(Debug)]
pub struct Builder {
    kernel: Kernel,
    /// The regions being filled, the innermost last. The body is always there.
    open: Vec<Region>,
    span: Span,
    spans: HashMap<Location, Span>,
    causes: HashMap<CauseData, Cause>,
}

/// Declarations.
impl Builder {
    /// Starts a kernel that is launched over `rank` axes.
    pub fn new(name: impl Into<String>, rank: usize) -> Self {
        let (mut regions, mut spans) = (PrimaryMap::new(), PrimaryMap::new());
        let (body, span) = (
            regions.push(RegionData::default()),
            spans.push(Location::default()),
        );
        let kernel = Kernel {
            name: name.into(),
            rank,
            level: Level::Item,
            group: None,
            fast_math: false,
            params: PrimaryMap::new(),
            memories: PrimaryMap::new(),
            locals: PrimaryMap::new(),
            labels: 0,
            causes: PrimaryMap::new(),
            messages: PrimaryMap::new(),
            spans,
            values: PrimaryMap::new(),
            insts: PrimaryMap::new(),
            regions,
            body,
            left_open: false,
        };
        let spans = HashMap::from([(Location::default(), span)]);
        Self {
            kernel,
            open: vec![body],
            span,
            spans,
            causes: HashMap::new(),
        }
    }

    /// Starts a kernel with an empty body and the declarations of another, whose parameters, memories,
    /// locals, labels, causes and spans stay valid.
    #[doc(hidden)]
    pub fn like(other: &Kernel) -> Self {
        let mut builder = Self::new(other.name.clone(), other.rank);
        builder.spans = other
            .spans
            .iter()
            .map(|(span, at)| (at.clone(), span))
            .collect();
        builder.causes = other
            .causes
            .iter()
            .map(|(cause, data)| (data.clone(), cause))
            .collect();
        builder.kernel = Kernel {
            level: other.level,
            group: other.group.clone(),
            fast_math: other.fast_math,
            params: other.params.clone(),
            memories: other.memories.clone(),
            locals: other.locals.clone(),
            labels: other.labels,
            causes: other.causes.clone(),
            messages: other.messages.clone(),
            spans: other.spans.clone(),
            ..builder.kernel
        };
        builder
    }

    /// The kernel so far.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// The finished kernel. The verifier refuses it if a region is still open.
    pub fn finish(mut self) -> Kernel {
        self.kernel.left_open = self.open.len() > 1;
        self.kernel
    }

    /// Fixes the group shape.
    pub fn set_group(&mut self, shape: &[u32]) {
        self.kernel.group = Some(shape.to_vec());
    }

    /// Opts in to [fast maths](Kernel::allows_fast_math).
    pub fn allow_fast_math(&mut self) {
        self.kernel.fast_math = true;
    }

    /// Says what one execution of the body stands for.
    #[doc(hidden)]
    pub fn set_level(&mut self, level: Level) {
        self.kernel.level = level;
    }

    /// A memory's declaration, for a pass to change.
    #[doc(hidden)]
    pub fn memory_mut(&mut self, memory: Memory) -> &mut MemoryData {
        &mut self.kernel.memories[memory]
    }

    /// Forgets the locals and labels, once no instruction names them.
    #[doc(hidden)]
    pub fn clear_locals(&mut self) {
        self.kernel.locals.clear();
        self.kernel.labels = 0;
    }

    /// Declares the next parameter as a scalar, to be read by [`Builder::param`].
    pub fn scalar(&mut self, name: impl Into<String>, scalar: Scalar) -> Param {
        self.kernel.params.push(ParamData::Scalar {
            name: name.into(),
            scalar,
        })
    }

    /// Declares the next parameter as a buffer.
    pub fn buffer(
        &mut self,
        name: impl Into<String>,
        element: Scalar,
        rank: usize,
        layout: Layout,
        access: Access,
    ) -> Memory {
        let space = Space::Buffer(layout, access);
        let data = MemoryData {
            name: name.into(),
            element,
            space,
            rank,
            shape: Vec::new(),
            length: None,
        };
        let memory = self.kernel.memories.push(data);
        self.kernel.params.push(ParamData::Buffer(memory));
        memory
    }

    /// Declares an array that the items of a group share.
    pub fn shared(&mut self, name: impl Into<String>, element: Scalar, shape: &[u64]) -> Memory {
        self.array(name.into(), element, Space::Shared, shape)
    }

    /// Makes a shared array's first axis as many times as long as a launch says, under a name.
    pub fn size_at_launch(&mut self, memory: Memory, name: impl Into<String>) {
        if let Some(data) = self.kernel.memories.get_mut(memory) {
            data.length = Some(name.into());
        }
    }

    /// Declares an array that each item has for itself.
    pub fn private(&mut self, name: impl Into<String>, element: Scalar, shape: &[u64]) -> Memory {
        self.array(name.into(), element, Space::Private, shape)
    }

    fn array(&mut self, name: String, element: Scalar, space: Space, shape: &[u64]) -> Memory {
        let (rank, shape) = (shape.len(), shape.to_vec());
        self.kernel.memories.push(MemoryData {
            name,
            element,
            space,
            rank,
            shape,
            length: None,
        })
    }

    /// Declares a mutable local.
    pub fn local(&mut self, name: impl Into<String>, scalar: Scalar) -> Local {
        self.kernel.locals.push(LocalData {
            name: name.into(),
            scalar,
        })
    }

    /// A new label, for one block.
    pub fn label(&mut self) -> Label {
        self.kernel.labels += 1;
        Label::from_u32(self.kernel.labels - 1)
    }

    /// The handle of a reason for a fault.
    pub fn cause(&mut self, data: CauseData) -> Cause {
        *self
            .causes
            .entry(data)
            .or_insert_with_key(|data| self.kernel.causes.push(data.clone()))
    }

    /// Declares something to print.
    pub fn message(&mut self, stream: Stream, format: Format) -> Message {
        self.kernel.messages.push(MessageData { stream, format })
    }

    /// The handle of a place in the source.
    pub fn intern(&mut self, location: Location) -> Span {
        *self
            .spans
            .entry(location)
            .or_insert_with_key(|at| self.kernel.spans.push(at.clone()))
    }

    /// Gives the instructions that follow a span, and returns the one that they would have had.
    pub fn set_span(&mut self, span: Span) -> Span {
        std::mem::replace(&mut self.span, span)
    }
}

/// Regions, and instructions in general.
impl Builder {
    /// Starts a region, which takes the instructions until [`Builder::close`], and gives its parameters.
    pub fn open(&mut self, params: &[Type]) -> Values {
        let values = &mut self.kernel.values;
        let params: Values = params
            .iter()
            .map(|&ty| values.push(ValueData { ty, def: None }))
            .collect();
        let data = RegionData {
            params: params.clone(),
            ..RegionData::default()
        };
        self.open.push(self.kernel.regions.push(data));
        params
    }

    /// Ends the innermost open region, to be given to [`Builder::inst`]. A region that no instruction
    /// takes is no part of the kernel.
    pub fn close(&mut self, yields: &[Value]) -> Region {
        let region = self.current();
        if region != self.kernel.body {
            self.open.pop();
        }
        self.kernel.regions[region].yields = yields.into();
        region
    }

    /// Adds any instruction, and gives its results.
    pub fn inst(&mut self, op: Op, args: &[Value], results: &[Type], regions: &[Region]) -> Values {
        let def = Some(self.kernel.insts.next_key());
        let values = &mut self.kernel.values;
        let results: Values = results
            .iter()
            .map(|&ty| values.push(ValueData { ty, def }))
            .collect();
        let data = InstData {
            op,
            args: args.into(),
            results: results.clone(),
            regions: regions.into(),
            span: self.span,
        };
        let (inst, region) = (self.kernel.insts.push(data), self.current());
        self.kernel.regions[region].insts.push(inst);
        results
    }

    /// Adds an instruction with one result and no regions.
    pub fn value(&mut self, op: Op, args: &[Value], ty: impl Into<Type>) -> Value {
        self.inst(op, args, &[ty.into()], &[])[0]
    }

    /// Adds an instruction with no results and no regions.
    pub fn statement(&mut self, op: Op, args: &[Value]) {
        self.inst(op, args, &[], &[]);
    }

    /// Adds an [`Op::If`] whose arms the closures build. Each returns what its arm yields.
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Values,
        otherwise: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let regions = [self.region(then), self.region(otherwise)];
        let yields = regions.map(|region| &self.kernel[region].yields);
        // An arm that ends in a break may yield nothing.
        let types = self.types(if yields[0].is_empty() {
            yields[1]
        } else {
            yields[0]
        });
        self.inst(Op::If, &[condition], &types, &regions)
    }

    /// Adds an [`Op::If`] with one arm and no results.
    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let then = |b: &mut Self| {
            then(b);
            Values::new()
        };
        self.if_else(condition, then, |_| Values::new());
    }

    /// Adds an [`Op::Loop`] that carries `first`, and gives the carried values once `condition` is false.
    /// Both closures get the carried values, and `body` returns the next ones.
    pub fn while_loop(
        &mut self,
        first: &[Value],
        condition: impl FnOnce(&mut Self, &[Value]) -> Value,
        body: impl FnOnce(&mut Self, &[Value]) -> Values,
    ) -> Values {
        let types = self.types(first);
        let carried = self.open(&types);
        let mut yields = carried.clone();
        yields.insert(0, condition(self, &carried));
        let regions = [self.close(&yields), self.region(|b| body(b, &carried))];
        self.inst(Op::Loop, first, &types, &regions)
    }

    /// Builds a region without parameters. The closure returns what it yields.
    pub fn region(&mut self, fill: impl FnOnce(&mut Self) -> Values) -> Region {
        self.open(&[]);
        let yields = fill(self);
        self.close(&yields)
    }

    /// A value's type.
    pub fn ty(&self, value: Value) -> Type {
        // Any type will do for a value of another kernel, which the verifier refuses.
        self.kernel
            .values
            .get(value)
            .map_or(Scalar::Bool.into(), |data| data.ty)
    }

    /// The types of some values.
    pub fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    fn current(&self) -> Region {
        *self.open.last().expect("the body stays open")
    }
}
