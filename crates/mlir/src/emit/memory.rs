//! Addresses, and the operations that read and write memory.
//!
//! Addresses wrap, so none is `inbounds`, and an access is aligned only to its element.

use lanework_ir::{AtomicOp, Scalar, Type};
use melior::dialect::llvm;
use melior::ir::attribute::TypeAttribute;
use melior::ir::{self, Attribute};

use super::builder::{Builder, Value};

/// The dialect's number for relaxed ordering.
const MONOTONIC: i64 = 2;

/// In `rawConstantIndices`, stands for an index that is an operand.
const DYNAMIC_INDEX: i32 = i32::MIN;

impl<'c> Builder<'c> {
    /// The addresses that lie `offsets` elements after `base`, one for each lane of `ty`.
    pub(super) fn address(&self, base: Value<'c>, offsets: Value<'c>, ty: Type) -> Value<'c> {
        let attributes = [
            ("rawConstantIndices", self.array_attribute(&[DYNAMIC_INDEX])),
            ("elem_type", TypeAttribute::new(self.ty(ty.scalar())).into()),
        ];
        let pointers = self.pointer_type(ty.lanes());
        self.value(
            "llvm.getelementptr",
            &[base, offsets],
            &attributes,
            pointers,
        )
    }

    /// The address of an element of an array.
    pub(super) fn element(&self, array: Value<'c>, index: usize, element: Scalar) -> Value<'c> {
        self.address(array, self.constant(index, 1), element.into())
    }

    /// Reads a word that does not change during the call, so LLVM may read it again instead of spilling it.
    pub(super) fn word(&self, words: Value<'c>, index: usize, ty: ir::Type<'c>) -> Value<'c> {
        let at = self.element(words, index, Scalar::U64);
        let attributes = [
            self.alignment(64, Scalar::U64.into()),
            ("invariant", Attribute::unit(self.context)),
        ];
        self.value("llvm.load", &[at], &attributes, ty)
    }

    pub(super) fn read(&self, at: Value<'c>, mask: Option<Value<'c>>, ty: Type) -> Value<'c> {
        match mask {
            None => self.value("llvm.load", &[at], &[self.alignment(64, ty)], self.ty(ty)),
            Some(mask) => self.masked_read("llvm.intr.masked.load", at, mask, ty),
        }
    }

    /// A read that LLVM does not answer from the write before it. It takes part of a wider vector by way of one long
    /// integer, which costs tens of instructions.
    pub(super) fn read_again(&self, at: Value<'c>, ty: Type) -> Value<'c> {
        let attributes = [
            self.alignment(64, ty),
            ("volatile_", Attribute::unit(self.context)),
        ];
        self.value("llvm.load", &[at], &attributes, self.ty(ty))
    }

    pub(super) fn write(&self, at: Value<'c>, x: Value<'c>, mask: Option<Value<'c>>, ty: Type) {
        match mask {
            None => self.effect("llvm.store", &[x, at], &[self.alignment(64, ty)]),
            Some(mask) => self.masked_write("llvm.intr.masked.store", [x, at, mask], ty),
        }
    }

    /// `x` behind a fence, which costs no instruction and hides whether it was narrowed.
    ///
    /// With AVX-512, LLVM 22 merges a narrowing into a masked store. If it then finds that the mask has one lane, it
    /// stores that at its former width, over its neighbours (<https://github.com/llvm/llvm-project/issues/179489>).
    pub(super) fn for_masked_write(&self, x: Value<'c>, ty: Type) -> Value<'c> {
        let scalar = ty.scalar();
        if !cfg!(target_arch = "x86_64")
            || !ty.is_vector()
            || !scalar.is_int()
            || scalar.bits() == 64
        {
            return x;
        }
        // A fence takes only floats. A vector has at least four lanes, so it fills one.
        let floats = Type::new(Scalar::F32, ty.lanes() / (32 / scalar.bits()) as u16);
        let x = self.plain("llvm.bitcast", &[x], floats);
        let fenced = self.intrinsic("llvm.arithmetic.fence", &[x], floats);
        self.plain("llvm.bitcast", &[fenced], ty)
    }

    /// Asks for a line, which never faults. It goes to the second-level cache, whose sets are far more.
    pub(super) fn prefetch(&self, at: Value<'c>) {
        let settings = [("rw", 0), ("hint", 2), ("cache", 1)];
        let attributes = settings.map(|(name, value)| (name, self.int_attribute(32, value)));
        self.effect("llvm.intr.prefetch", &[at], &attributes);
    }

    pub(super) fn gather(&self, at: Value<'c>, mask: Value<'c>, ty: Type) -> Value<'c> {
        self.masked_read("llvm.intr.masked.gather", at, mask, ty)
    }

    pub(super) fn scatter(&self, at: Value<'c>, x: Value<'c>, mask: Value<'c>, ty: Type) {
        self.masked_write("llvm.intr.masked.scatter", [x, at, mask], ty);
    }

    /// Updates one element at once, and gives what it held.
    pub(super) fn update(
        &self,
        op: AtomicOp,
        at: Value<'c>,
        operands: &[Value<'c>],
        ty: Type,
    ) -> Option<Value<'c>> {
        let alignment = self.alignment(64, ty);
        let relaxed = |name| (name, self.int_attribute(64, MONOTONIC));
        let operands = [&[at], operands].concat();
        let (scalar, result) = (ty.scalar(), self.ty(ty));
        // The numbers are the dialect's `atomicrmw` operations.
        let combiner = match op {
            AtomicOp::Load => {
                let attributes = [alignment, relaxed("ordering")];
                return Some(self.value("llvm.load", &operands, &attributes, result));
            }
            AtomicOp::CompareExchange => {
                let orderings = ["success_ordering", "failure_ordering"].map(relaxed);
                let attributes = [alignment, orderings[0], orderings[1]];
                // LLVM exchanges only integers.
                let int = self.int_type(scalar.bits());
                let [expected, new] =
                    [1, 2].map(|n| self.value("llvm.bitcast", &[operands[n]], &[], int));
                let pair = llvm::r#type::r#struct(self.context, &[int, self.int_type(1)], false);
                let pair = self.value("llvm.cmpxchg", &[at, expected, new], &attributes, pair);
                let first = ("position", self.attribute("array<i64: 0>"));
                let old = self.value("llvm.extractvalue", &[pair], &[first], int);
                return Some(self.value("llvm.bitcast", &[old], &[], result));
            }
            AtomicOp::Swap => 0,
            AtomicOp::Add if scalar.is_float() => 11,
            AtomicOp::Add => 1,
            AtomicOp::And => 3,
            AtomicOp::Or => 5,
            AtomicOp::Xor => 6,
            AtomicOp::Max if scalar.is_signed() => 7,
            AtomicOp::Min if scalar.is_signed() => 8,
            AtomicOp::Max => 9,
            AtomicOp::Min => 10,
            _ => return None,
        };
        let combiner = ("bin_op", self.int_attribute(64, combiner));
        let attributes = [alignment, relaxed("ordering"), combiner];
        Some(self.value("llvm.atomicrmw", &operands, &attributes, result))
    }

    fn masked_read(&self, name: &str, at: Value<'c>, mask: Value<'c>, ty: Type) -> Value<'c> {
        let operands = [at, mask, self.zero(ty)];
        self.value(name, &operands, &[self.alignment(32, ty)], self.ty(ty))
    }

    fn masked_write(&self, name: &str, operands: [Value<'c>; 3], ty: Type) {
        self.effect(name, &operands, &[self.alignment(32, ty)]);
    }

    /// The alignment of an access to `ty`, as an attribute of `bits` bits.
    fn alignment(&self, bits: u32, ty: Type) -> (&'static str, Attribute<'c>) {
        let bytes = ty.scalar().bytes() as i64;
        ("alignment", self.int_attribute(bits, bytes))
    }
}
