//! Lowered IR to MLIR.
//!
//! The optimizer has already chosen every vector and mask, so the kernel goes straight to the `llvm` dialect,
//! with no MLIR pass between. A module has two functions. The entry unpacks a pointer for each memory and calls
//! the body, whose parameters say which of them are `noalias`; LLVM keeps those facts when it inlines the call.

mod arithmetic;
mod body;
mod builder;
mod memory;

use std::collections::HashSet;

use lanework_host::Abi;
use lanework_ir::{Inst, Kernel, MAX_RANK, Memory, Op, Scalar, Space};
use melior::Context;
use melior::dialect::{DialectHandle, llvm};
use melior::ir::attribute::{FlatSymbolRefAttribute, StringAttribute, TypeAttribute};
use melior::ir::{Attribute, BlockLike, Location, Module, Operation};

use self::body::Pointers;
use self::builder::{Attributes, Builder};

/// The name of the function that is a [`lanework_host::Entry`].
pub(crate) const ENTRY: &str = "lanework_entry";

const BODY: &str = "lanework_body";

/// A context with what [`module`] and the translation to LLVM need.
pub(crate) fn context() -> Context {
    let context = Context::new_with_threading(false);
    DialectHandle::llvm().load_dialect(&context);
    melior::utility::register_all_llvm_translations(&context);
    context
}

/// The module of a lowered kernel, for vector registers of `vector_bits`. It is not yet verified.
pub(crate) fn module<'c>(
    context: &'c Context,
    kernel: &Kernel,
    abi: &Abi,
    vector_bits: u32,
) -> Result<Module<'c>, String> {
    let module = Module::new(Location::unknown(context));
    let functions = Functions {
        context,
        kernel,
        abi,
        vector_bits,
    };
    module.body().append_operation(functions.body()?);
    module.body().append_operation(functions.entry());
    Ok(module)
}

struct Functions<'a, 'c> {
    context: &'c Context,
    kernel: &'a Kernel,
    abi: &'a Abi,
    vector_bits: u32,
}

impl<'c> Functions<'_, 'c> {
    /// `body(args, run, fault, a pointer for each memory)`
    fn body(&self) -> Result<Operation<'c>, String> {
        let mut facts = vec!["llvm.noalias".to_owned(); 3];
        let atomic = self.atomic_memories();
        facts.extend(self.kernel.memories().map(|(memory, _)| {
            let fact = if atomic.contains(&memory) {
                ""
            } else {
                "llvm.noalias"
            };
            fact.to_owned()
        }));
        let (mut b, params) = Builder::new(self.context, facts.len());
        let pointers = Pointers {
            args: params[0],
            run: params[1],
            fault: params[2],
            memories: params[3..].to_vec(),
        };
        body::body(&mut b, self.kernel, self.abi, pointers)?;
        let inlined = [
            ("linkage", b.attribute("#llvm.linkage<internal>")),
            ("always_inline", Attribute::unit(self.context)),
        ];
        Ok(self.function(b, BODY, &facts, &inlined))
    }

    /// `entry(args, scratch, run, fault)`
    fn entry(&self) -> Operation<'c> {
        let (b, params) = Builder::new(self.context, 4);
        let (args, scratch, run, fault) = (params[0], params[1], params[2], params[3]);
        let memories = self
            .kernel
            .memories()
            .map(|(memory, data)| match data.space {
                Space::Buffer(..) => b.word(args, self.abi.pointer(memory), b.pointer_type(1)),
                _ => b.element(scratch, self.abi.scratch_offset(memory), Scalar::U8),
            });
        let passed: Vec<_> = [args, run, fault].into_iter().chain(memories).collect();
        let callee = FlatSymbolRefAttribute::new(self.context, BODY).into();
        let status = b.call("llvm.call", ("callee", callee), &passed, b.int_type(32));
        b.effect("llvm.return", &[status], &[]);

        let constant_words = |count: usize| {
            let bytes = count * size_of::<u64>();
            format!("llvm.noalias, llvm.readonly, llvm.align = 8, llvm.dereferenceable = {bytes}")
        };
        let facts = [
            constant_words(self.abi.words()),
            format!("llvm.align = {}", Abi::ALIGN),
            constant_words(MAX_RANK + 1),
            String::new(),
        ];
        self.function(b, ENTRY, &facts, &[])
    }

    /// A function of pointers that returns a status. `facts` has the attributes of each parameter.
    fn function(
        &self,
        b: Builder<'c>,
        name: &str,
        facts: &[String],
        more: Attributes<'_, 'c>,
    ) -> Operation<'c> {
        let params = vec![b.pointer_type(1); facts.len()];
        let signature = llvm::r#type::function(b.int_type(32), &params, false);
        let facts = format!("[{{{}}}]", facts.join("}, {"));
        // Without the widths LLVM splits 512-bit vectors on the CPUs where it prefers narrower ones.
        let settings = format!(
            r#"[["prefer-vector-width", "{0}"], ["min-legal-vector-width", "{0}"],
                ["probe-stack", "inline-asm"]]"#,
            self.vector_bits
        );
        let mut attributes = vec![
            ("sym_name", StringAttribute::new(self.context, name).into()),
            ("function_type", TypeAttribute::new(signature).into()),
            ("arg_attrs", b.attribute(&facts)),
            ("passthrough", b.attribute(&settings)),
            ("no_unwind", Attribute::unit(self.context)),
        ];
        attributes.extend_from_slice(more);
        let function = b.start("llvm.func", &[], &attributes);
        let function = function.add_regions([b.finish()]).build();
        function.expect("no result type is inferred")
    }

    /// The memories that threads talk through. Every other memory is only read, or is apart from all the rest.
    fn atomic_memories(&self) -> HashSet<Memory> {
        let updated = |inst: Inst| match self.kernel[inst].op {
            Op::Update(_, memory) => Some(memory),
            _ => None,
        };
        self.kernel
            .walk(self.kernel.body())
            .filter_map(updated)
            .collect()
    }
}
