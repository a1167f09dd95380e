//! Builds a module's one function, by naga's rules for when an expression is evaluated.

use std::mem;

use lanework_ir::Scalar;
use naga::valid::Capabilities;
use naga::{
    Block, EntryPoint, Expression, Function, Handle, Literal, LocalVariable, Module, Range,
    ShaderStage, Span, Statement, Type, TypeInner,
};

use super::ENTRY_POINT;

/// An expression of the function.
pub(super) type Expr = Handle<Expression>;

/// naga writes an expression that is used once inside its user, and compilers limit how deep brackets nest.
const MAX_NESTING: u8 = 12;

/// A module whose entry point is being written.
#[derive(Default)]
pub(super) struct Body {
    pub(super) module: Module,
    /// Its body is the innermost open block.
    pub(super) function: Function,
    needs: Needs,
    /// For each expression, how deep it nests when it is written out.
    nesting: Vec<u8>,
}

struct Needs(Capabilities);

impl Default for Needs {
    fn default() -> Self {
        Self(Capabilities::empty())
    }
}

impl Body {
    /// The module, and what it needs of a device.
    pub(super) fn finish(mut self, workgroup_size: [u32; 3]) -> (Module, Capabilities) {
        self.push(Statement::Return { value: None });
        self.module.entry_points.push(EntryPoint {
            name: ENTRY_POINT.into(),
            stage: ShaderStage::Compute,
            early_depth_test: None,
            workgroup_size,
            workgroup_size_overrides: None,
            function: self.function,
            mesh_info: None,
            task_payload: None,
            incoming_ray_payload: None,
        });
        (self.module, self.needs.0)
    }

    pub(super) fn need(&mut self, capability: Capabilities) {
        self.needs.0 |= capability;
    }

    /// naga's name for a type, which the device must then have.
    pub(super) fn scalar(&mut self, scalar: Scalar) -> naga::Scalar {
        let (translated, needs) = match scalar {
            Scalar::Bool => (naga::Scalar::BOOL, Capabilities::empty()),
            Scalar::I32 => (naga::Scalar::I32, Capabilities::empty()),
            Scalar::U32 => (naga::Scalar::U32, Capabilities::empty()),
            Scalar::F32 => (naga::Scalar::F32, Capabilities::empty()),
            Scalar::I64 => (naga::Scalar::I64, Capabilities::SHADER_INT64),
            Scalar::U64 => (naga::Scalar::U64, Capabilities::SHADER_INT64),
            Scalar::F64 => (naga::Scalar::F64, Capabilities::FLOAT64),
            _ => panic!("`{scalar}` was promoted before translation"),
        };
        self.need(needs);
        translated
    }

    pub(super) fn ty(&mut self, inner: TypeInner) -> Handle<Type> {
        self.module
            .types
            .insert(Type { name: None, inner }, Span::UNDEFINED)
    }

    pub(super) fn scalar_ty(&mut self, scalar: Scalar) -> Handle<Type> {
        let scalar = self.scalar(scalar);
        self.ty(TypeInner::Scalar(scalar))
    }

    /// An expression that no `Emit` may cover: a literal, a variable, an argument or a statement's result.
    pub(super) fn leaf(&mut self, expression: Expression) -> Expr {
        self.nesting.push(0);
        self.function
            .expressions
            .append(expression, Span::UNDEFINED)
    }

    /// An expression that is evaluated here, and can be used to the end of the open block.
    pub(super) fn emit(&mut self, expression: Expression) -> Expr {
        let of = |operand: Expr| self.nesting[operand.index()];
        let nesting = match expression {
            Expression::Unary { expr, .. }
            | Expression::As { expr, .. }
            | Expression::Bitcast { expr, .. } => 1 + of(expr),
            Expression::Binary { left, right, .. } => 1 + of(left).max(of(right)),
            Expression::Select {
                condition,
                accept,
                reject,
            } => 1 + of(condition).max(of(accept)).max(of(reject)),
            Expression::Math {
                arg, arg1, arg2, ..
            } => {
                1 + [arg1, arg2]
                    .into_iter()
                    .flatten()
                    .map(of)
                    .fold(of(arg), u8::max)
            }
            _ => 0,
        };
        let handle = self.leaf(expression);
        if nesting < MAX_NESTING {
            self.nesting[handle.index()] = nesting;
        } else {
            self.function
                .named_expressions
                .insert(handle, "part".into());
        }
        self.push(Statement::Emit(Range::new_from_bounds(handle, handle)));
        handle
    }

    pub(super) fn literal(&mut self, literal: Literal) -> Expr {
        self.leaf(Expression::Literal(literal))
    }

    pub(super) fn push(&mut self, statement: Statement) {
        self.function.body.push(statement, Span::UNDEFINED);
    }

    /// Opens a block, and gives the one that was open, for [`Body::close`].
    pub(super) fn open(&mut self) -> Block {
        mem::take(&mut self.function.body)
    }

    /// Gives the open block, and goes on with the outer one.
    pub(super) fn close(&mut self, outer: Block) -> Block {
        mem::replace(&mut self.function.body, outer)
    }

    /// Makes the open block the body of a loop in the outer one.
    pub(super) fn close_loop(&mut self, outer: Block) {
        let body = self.close(outer);
        self.push(Statement::Loop {
            body,
            continuing: Block::new(),
            break_if: None,
        });
    }

    /// A pointer to a new variable, which is zero when the function starts.
    pub(super) fn variable(&mut self, name: &str, ty: Handle<Type>) -> Expr {
        let variable = LocalVariable {
            name: Some(name.into()),
            ty,
            init: None,
        };
        let handle = self
            .function
            .local_variables
            .append(variable, Span::UNDEFINED);
        self.leaf(Expression::LocalVariable(handle))
    }

    pub(super) fn scalar_variable(&mut self, name: &str, scalar: Scalar) -> Expr {
        let ty = self.scalar_ty(scalar);
        self.variable(name, ty)
    }

    pub(super) fn load(&mut self, pointer: Expr) -> Expr {
        self.emit(Expression::Load { pointer })
    }

    pub(super) fn store(&mut self, pointer: Expr, value: Expr) {
        self.push(Statement::Store { pointer, value });
    }

    /// A member of a struct or vector, or a pointer to one.
    pub(super) fn member(&mut self, base: Expr, index: u32) -> Expr {
        self.emit(Expression::AccessIndex { base, index })
    }
}
