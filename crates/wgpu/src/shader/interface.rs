//! Declares what a module shares with the host and the hardware: memories, inputs and the workgroup.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::num::NonZeroU32;

use lanework_gpu::{MemoryUsage, Usage};
use lanework_ir::{Access, Kernel, Memory, MemoryData, Param, ParamData, Scalar, Space};
use lanework_opt::{GpuKernel, Input};
use naga::valid::Capabilities;
use naga::{
    AddressSpace, ArraySize, Binding, BuiltIn, Expression, FunctionArgument, GlobalVariable,
    Handle, MemoryDecorations, ResourceBinding, Span, StorageAccess, StructMember, Type, TypeInner,
    VectorSize,
};

use super::Options;
use super::arithmetic::unsigned;
use super::body::{Body, Expr};

/// The public fields are those of [`Shader`](super::Shader).
#[derive(Default)]
pub(super) struct Interface {
    pub(super) buffers: Vec<(Memory, Access)>,
    pub(super) inputs: Vec<(Input, Scalar, u32)>,
    pub(super) input_bytes: u32,
    pub(super) inputs_binding: Option<u32>,
    pub(super) shared_bytes: u64,
    pub(super) workgroup_size: [u32; 3],
    /// The item's lane in its subgroup of the device's, if the kernel uses those.
    pub(super) lane: Option<Expr>,
    arrays: HashMap<Memory, Array>,
    sources: HashMap<Param, Source>,
}

/// The variable that stands for a memory.
#[derive(Clone, Copy)]
pub(super) struct Array {
    pointer: Expr,
    /// `None` for a buffer.
    length: Option<NonZeroU32>,
    /// The type of an element in the kernel.
    pub(super) element: Scalar,
    /// The type of an element in the module: an unsigned integer for a float that the device cannot update.
    pub(super) stored: Scalar,
    /// Whether its elements are atomic. naga then makes every load and store so.
    pub(super) is_atomic: bool,
}

/// Where a parameter's value comes from.
#[derive(Clone, Copy)]
enum Source {
    /// A member of the struct that this points to.
    Host(Expr, u32),
    /// A component of this vector.
    Component(Expr, u32),
    Whole(Expr),
}

impl Interface {
    pub(super) fn declare(
        b: &mut Body,
        gpu: &GpuKernel,
        usage: &Usage,
        options: &Options,
    ) -> Result<Self, String> {
        let kernel = gpu.kernel();
        let mut interface = Self {
            workgroup_size: usage.group_size(kernel, options.workgroup_size)?,
            ..Self::default()
        };
        for (&memory, usage) in &usage.memories {
            interface.declare_memory(b, memory, &kernel[memory], usage, options)?;
        }
        if usage.has_subgroups {
            b.need(Capabilities::SUBGROUP);
            let ty = TypeInner::Scalar(naga::Scalar::U32);
            interface.lane = Some(argument(b, "lane", BuiltIn::SubgroupInvocationId, ty));
        }
        let given = interface.declare_built_ins(b, gpu);
        interface.declare_inputs(b, kernel, given, options);
        Ok(interface)
    }

    pub(super) fn array(&self, memory: Memory) -> Array {
        self.arrays[&memory]
    }

    pub(super) fn param(&self, b: &mut Body, param: Param) -> Expr {
        match self.sources[&param] {
            Source::Host(inputs, index) => {
                let pointer = b.member(inputs, index);
                b.load(pointer)
            }
            Source::Component(vector, index) => b.member(vector, index),
            Source::Whole(value) => value,
        }
    }

    fn declare_memory(
        &mut self,
        b: &mut Body,
        memory: Memory,
        data: &MemoryData,
        usage: &MemoryUsage,
        options: &Options,
    ) -> Result<(), String> {
        let (element, name) = (data.element, identifier(&data.name));
        let is_buffer = matches!(data.space, Space::Buffer(..));
        let adds_floats = element == Scalar::F32
            && usage.is_added_to
            && !usage.is_compared
            && is_buffer
            && options.f32_atomics;
        if adds_floats {
            b.need(Capabilities::SHADER_FLOAT32_ATOMIC);
        }
        let stored = if usage.is_atomic && element.is_float() && !adds_floats {
            unsigned(element)
        } else {
            element
        };
        let scalar = b.scalar(stored);
        let base = b.ty(if usage.is_atomic {
            TypeInner::Atomic(scalar)
        } else {
            TypeInner::Scalar(scalar)
        });

        if data.bytes() > u64::from(naga::valid::MAX_TYPE_SIZE) {
            return Err(format!(
                "the array `{}` has {} bytes, which is too many for a shader",
                data.name,
                data.bytes()
            ));
        }
        // No language has an empty array.
        let length = (!is_buffer)
            .then(|| NonZeroU32::new(data.elements() as u32).unwrap_or(NonZeroU32::MIN));
        let (size, stride) = (
            length.map_or(ArraySize::Dynamic, ArraySize::Constant),
            u32::from(scalar.width),
        );
        let ty = b.ty(TypeInner::Array { base, size, stride });

        let pointer = match length {
            None => {
                let (access, allowed) = if usage.changes {
                    (Access::Write, StorageAccess::LOAD | StorageAccess::STORE)
                } else {
                    (Access::Read, StorageAccess::LOAD)
                };
                let binding = self.buffers.len() as u32;
                self.buffers.push((memory, access));
                global(
                    b,
                    name,
                    AddressSpace::Storage { access: allowed },
                    Some(binding),
                    ty,
                )
            }
            Some(length) if data.space == Space::Shared => {
                self.shared_bytes += u64::from(length.get() * stride).next_multiple_of(16);
                global(b, name, AddressSpace::WorkGroup, None, ty)
            }
            Some(_) => b.variable(&name, ty),
        };
        self.arrays.insert(
            memory,
            Array {
                pointer,
                length,
                element,
                stored,
                is_atomic: usage.is_atomic,
            },
        );
        Ok(())
    }

    /// Declares the inputs that come from the hardware, and gives the others.
    fn declare_built_ins(&mut self, b: &mut Body, gpu: &GpuKernel) -> Vec<(Param, Input, Scalar)> {
        let (mut group, mut others) = (None, Vec::new());
        for &(param, input, scalar) in gpu.inputs() {
            let source = match input {
                Input::ItemInGroup => Source::Whole(argument(
                    b,
                    "item",
                    BuiltIn::LocalInvocationIndex,
                    TypeInner::Scalar(naga::Scalar::U32),
                )),
                Input::GroupInDispatch(axis) => {
                    let triple = TypeInner::Vector {
                        size: VectorSize::Tri,
                        scalar: naga::Scalar::U32,
                    };
                    let group = *group
                        .get_or_insert_with(|| argument(b, "group", BuiltIn::WorkGroupId, triple));
                    Source::Component(group, gpu.kernel().rank() as u32 - 1 - u32::from(axis))
                }
                _ => {
                    others.push((param, input, scalar));
                    continue;
                }
            };
            self.sources.insert(param, source);
        }
        others
    }

    fn declare_inputs(
        &mut self,
        b: &mut Body,
        kernel: &Kernel,
        mut given: Vec<(Param, Input, Scalar)>,
        options: &Options,
    ) {
        // With the widest first there are no gaps, so every language agrees on the offsets.
        given.sort_by_key(|&(.., scalar)| Reverse(scalar.bytes()));
        let Some(&(.., widest)) = given.first() else {
            return;
        };
        let (mut members, mut offset) = (Vec::new(), 0);
        for &(_, input, scalar) in &given {
            let name = Some(identifier(&input_name(kernel, input)));
            members.push(StructMember {
                name,
                ty: b.scalar_ty(scalar),
                binding: None,
                offset,
            });
            self.inputs.push((input, scalar, offset));
            offset += scalar.bytes() as u32;
        }
        let span = offset.next_multiple_of(widest.bytes() as u32);
        let ty = Type {
            name: Some("Inputs".into()),
            inner: TypeInner::Struct { members, span },
        };
        let ty = b.module.types.insert(ty, Span::UNDEFINED);

        let space = if span <= options.immediate_bytes {
            b.need(Capabilities::IMMEDIATES);
            self.input_bytes = span;
            AddressSpace::Immediate
        } else {
            self.input_bytes = span.next_multiple_of(16);
            self.inputs_binding = Some(self.buffers.len() as u32);
            AddressSpace::Uniform
        };
        let inputs = global(b, "inputs".into(), space, self.inputs_binding, ty);
        self.sources.extend(
            given
                .iter()
                .zip(0..)
                .map(|(&(param, ..), index)| (param, Source::Host(inputs, index))),
        );
    }
}

impl Array {
    /// A pointer to an element.
    pub(super) fn at(self, b: &mut Body, offset: Expr) -> Expr {
        // naga refuses a literal index that is out of bounds, although the check before it always fails.
        if b.known(offset)
            .zip(self.length)
            .is_some_and(|(offset, length)| offset >= length.get().into())
        {
            return b.member(self.pointer, 0);
        }
        b.emit(Expression::Access {
            base: self.pointer,
            index: offset,
        })
    }
}

fn global(
    b: &mut Body,
    name: String,
    space: AddressSpace,
    binding: Option<u32>,
    ty: Handle<Type>,
) -> Expr {
    let binding = binding.map(|binding| ResourceBinding { group: 0, binding });
    let variable = GlobalVariable {
        name: Some(name),
        space,
        binding,
        ty,
        init: None,
        memory_decorations: MemoryDecorations::empty(),
    };
    let handle = b.module.global_variables.append(variable, Span::UNDEFINED);
    b.leaf(Expression::GlobalVariable(handle))
}

fn argument(b: &mut Body, name: &str, built_in: BuiltIn, ty: TypeInner) -> Expr {
    let (index, ty) = (b.function.arguments.len() as u32, b.ty(ty));
    b.function.arguments.push(FunctionArgument {
        name: Some(name.into()),
        ty,
        binding: Some(Binding::BuiltIn(built_in)),
    });
    b.leaf(Expression::FunctionArgument(index))
}

fn input_name(kernel: &Kernel, input: Input) -> String {
    match input {
        Input::Scalar(param) => match &kernel[param] {
            ParamData::Scalar { name, .. } => name.clone(),
            _ => param.to_string(),
        },
        Input::Dim(memory, axis) => format!("{}_dim{axis}", kernel[memory].name),
        Input::Stride(memory, axis) => format!("{}_stride{axis}", kernel[memory].name),
        Input::Offset(memory) => format!("{}_offset", kernel[memory].name),
        Input::Extent(axis) => format!("extent{axis}"),
        Input::FirstGroup(axis) => format!("first_group{axis}"),
        _ => "input".into(),
    }
}

/// A name that is safe in every language, once naga has made it unique and kept it from the keywords.
fn identifier(name: &str) -> String {
    name.chars()
        .take(64)
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
        .collect()
}
