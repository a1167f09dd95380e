//! Appends operations of MLIR's `llvm` dialect to a function.

use lanework_ir::{Const, Scalar, Type};
use melior::Context;
use melior::dialect::llvm;
use melior::ir::attribute::{DenseI32ArrayAttribute, IntegerAttribute, StringAttribute};
use melior::ir::operation::OperationBuilder;
use melior::ir::r#type::IntegerType;
use melior::ir::{self, Attribute, Block, BlockLike, Identifier, Location, Region, RegionLike};

pub(super) type Value<'c> = ir::Value<'c, 'c>;
pub(super) type BlockRef<'c> = ir::BlockRef<'c, 'c>;
pub(super) type Attributes<'a, 'c> = &'a [(&'a str, Attribute<'c>)];

/// The body of a function, and the block that is being filled.
pub(super) struct Builder<'c> {
    pub(super) context: &'c Context,
    pub(super) location: Location<'c>,
    pub(super) block: BlockRef<'c>,
    body: Region<'c>,
}

impl<'c> Builder<'c> {
    /// Starts a function that takes `count` pointers.
    pub(super) fn new(context: &'c Context, count: usize) -> (Self, Vec<Value<'c>>) {
        let location = Location::unknown(context);
        let body = Region::new();
        let block = body.append_block(Block::new(&[]));
        let pointer = llvm::r#type::pointer(context, 0);
        let params = (0..count).map(|_| block.add_argument(pointer, location));
        let params = params.collect();
        let builder = Self {
            context,
            location,
            block,
            body,
        };
        (builder, params)
    }

    pub(super) fn finish(self) -> Region<'c> {
        self.body
    }

    pub(super) fn ty(&self, ty: impl Into<Type>) -> ir::Type<'c> {
        let ty = ty.into();
        let lane = match ty.scalar() {
            Scalar::F32 => ir::Type::float32(self.context),
            Scalar::F64 => ir::Type::float64(self.context),
            other => self.int_type(other.bits()),
        };
        lanes_of(lane, ty.lanes())
    }

    pub(super) fn int_type(&self, bits: u32) -> ir::Type<'c> {
        IntegerType::new(self.context, bits).into()
    }

    pub(super) fn pointer_type(&self, lanes: u16) -> ir::Type<'c> {
        lanes_of(llvm::r#type::pointer(self.context, 0), lanes)
    }

    pub(super) fn int_attribute(&self, bits: u32, value: i64) -> Attribute<'c> {
        IntegerAttribute::new(self.int_type(bits), value).into()
    }

    pub(super) fn array_attribute(&self, values: &[i32]) -> Attribute<'c> {
        DenseI32ArrayAttribute::new(self.context, values).into()
    }

    pub(super) fn attribute(&self, text: &str) -> Attribute<'c> {
        Attribute::parse(self.context, text).expect("the emitter writes well-formed attributes")
    }

    /// Appends an operation with one result.
    pub(super) fn value(
        &self,
        name: &str,
        operands: &[Value<'c>],
        attributes: Attributes<'_, 'c>,
        result: ir::Type<'c>,
    ) -> Value<'c> {
        let started = self.start(name, operands, attributes);
        let appended = self.append(started.add_results(&[result]));
        appended.result(0).expect("it has a result").into()
    }

    /// Appends an operation with no result.
    pub(super) fn effect(
        &self,
        name: &str,
        operands: &[Value<'c>],
        attributes: Attributes<'_, 'c>,
    ) {
        self.append(self.start(name, operands, attributes));
    }

    /// Calls a function or an intrinsic with the operation `name`.
    pub(super) fn call(
        &self,
        name: &str,
        callee: (&str, Attribute<'c>),
        args: &[Value<'c>],
        result: ir::Type<'c>,
    ) -> Value<'c> {
        let segments = self.array_attribute(&[args.len() as i32, 0]);
        let attributes = [
            callee,
            ("operandSegmentSizes", segments),
            ("op_bundle_sizes", self.array_attribute(&[])),
        ];
        self.value(name, args, &attributes, result)
    }

    /// Calls an intrinsic that every LLVM target has.
    pub(super) fn intrinsic(&self, name: &str, args: &[Value<'c>], result: Type) -> Value<'c> {
        let callee = ("intrin", StringAttribute::new(self.context, name).into());
        self.call("llvm.call_intrinsic", callee, args, self.ty(result))
    }

    /// A constant in each of `lanes` lanes.
    pub(super) fn constant(&self, value: impl Into<Const>, lanes: u16) -> Value<'c> {
        let value = value.into();
        let ty = self.ty(Type::new(value.scalar(), lanes));
        // MLIR reads a hexadecimal literal of a float type as its bits.
        let text = match lanes {
            1 => format!("{:#x} : {ty}", value.bits()),
            _ => format!("dense<{:#x}> : {ty}", value.bits()),
        };
        self.literal(&text, ty)
    }

    pub(super) fn zero(&self, ty: Type) -> Value<'c> {
        self.constant(Const::zero(ty.scalar()), ty.lanes())
    }

    pub(super) fn literal(&self, text: &str, ty: ir::Type<'c>) -> Value<'c> {
        let attributes = [("value", self.attribute(text))];
        self.value("llvm.mlir.constant", &[], &attributes, ty)
    }

    /// Adds an empty block, and gives it with its arguments.
    pub(super) fn add_block(
        &self,
        types: impl IntoIterator<Item = Type>,
    ) -> (BlockRef<'c>, Vec<Value<'c>>) {
        let block = self.body.append_block(Block::new(&[]));
        let argument = |ty| block.add_argument(self.ty(ty), self.location);
        (block, types.into_iter().map(argument).collect())
    }

    pub(super) fn jump(&self, to: BlockRef<'c>, args: &[Value<'c>]) {
        self.append(self.start("llvm.br", args, &[]).add_successors(&[&to]));
    }

    /// Goes to the first block if the condition holds. The weights say how often each is taken.
    pub(super) fn branch(
        &self,
        condition: Value<'c>,
        to: [BlockRef<'c>; 2],
        weights: Option<[i32; 2]>,
    ) {
        let mut attributes = vec![("operandSegmentSizes", self.array_attribute(&[1, 0, 0]))];
        attributes.extend(weights.map(|pair| ("branch_weights", self.array_attribute(&pair))));
        let started = self.start("llvm.cond_br", &[condition], &attributes);
        self.append(started.add_successors(&[&to[0], &to[1]]));
    }

    pub(super) fn start(
        &self,
        name: &str,
        operands: &[Value<'c>],
        attributes: Attributes<'_, 'c>,
    ) -> OperationBuilder<'c> {
        let named = |&(name, value)| (Identifier::new(self.context, name), value);
        OperationBuilder::new(name, self.location)
            .add_operands(operands)
            .add_attributes(&attributes.iter().map(named).collect::<Vec<_>>())
    }

    fn append(&self, operation: OperationBuilder<'c>) -> ir::OperationRef<'c, 'c> {
        let operation = operation.build().expect("no result type is inferred");
        self.block.append_operation(operation)
    }
}

fn lanes_of(lane: ir::Type<'_>, lanes: u16) -> ir::Type<'_> {
    match lanes {
        1 => lane,
        _ => ir::Type::vector(&[lanes.into()], lane),
    }
}
