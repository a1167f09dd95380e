//! The GPU pipeline, in which an item stays an item.
//!
//! It has two halves. [`plan_for_gpu`] does what every launch of a kernel shares. [`GpuPlan::lower`] then makes
//! a version with 32- or 64-bit indices or without checks, and [`GpuPlan::indexing`] tells which a launch needs.

use std::collections::HashSet;

use lanework_ir::{
    CauseData, Const, Kernel, Location, MAX_ASSERTION_VALUES, MAX_RANK, Memory, Op, Param, Query,
    Scalar, Verified,
};

use crate::analysis::magnitudes::{checks_pass, seen_as};
use crate::analysis::ranges::Range;
use crate::lower::{check_launch, run_pass, tidy};
use crate::passes::bind_inputs::bind_inputs;
use crate::passes::broadcast_conditions::broadcast_conditions;
use crate::passes::clip_to_range::clip_to_range;
use crate::passes::converge_subgroups::converge_subgroups;
use crate::passes::drop_checks::drop_checks;
use crate::passes::expand_float_atomics::{Contended, expand_float_atomics};
use crate::passes::expand_for_gpu::expand_for_gpu;
use crate::passes::expand_groups::expand_groups;
use crate::passes::expand_halves::expand_halves;
use crate::passes::expose_checks::{AfterFault, expose_checks};
use crate::passes::narrow::{Narrowing, narrow};
use crate::passes::promote_locals::promote_locals;
use crate::passes::promote_small_types::promote_small_types;
use crate::passes::record_faults::{Faults, record_faults};
use crate::passes::relax_floats::relax_floats;
use crate::passes::remove_breaks::remove_breaks;
use crate::passes::remove_dead_code::remove_dead_code;
use crate::passes::simplify::Learn;
use crate::{Language, Refusal, Specialisation};

/// The words of a fault record.
pub const FAULT_WORDS: usize = 5 + 2 * MAX_RANK + 2 * MAX_ASSERTION_VALUES;

/// Something that a [`GpuKernel`] learns from outside. An input of 32 bits takes the low half of the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Input {
    /// The bits of a scalar argument.
    Scalar(Param),
    /// The length of a buffer along an axis.
    Dim(Memory, u8),
    /// The step in elements along an axis of a buffer, in two's complement.
    Stride(Memory, u8),
    /// Where a buffer's first element is in its binding, in elements of the source's type. It is 0 for an empty
    /// buffer, whose binding must still hold one element: an item that has faulted may read that.
    Offset(Memory),
    /// The number of items in the range along an axis.
    Extent(u8),
    /// The index of the dispatch's first group along an axis. A launch can thus be cut into several dispatches.
    FirstGroup(u8),
    /// From the hardware: how far the group is from the dispatch's first along an axis.
    GroupInDispatch(u8),
    /// From the hardware, in a shading language: the item's number in its group, row by row.
    ItemInGroup,
    /// From the hardware, in C: the item's index in its group along an axis.
    ItemAlong(u8),
}

/// What a version of a kernel takes for granted about its indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Indexing {
    /// As `Narrow`, and without checks, for launches whose sizes and scalars show that none can fail.
    Proven,
    /// 32 bits wherever that is enough for launches of usual sizes.
    Narrow,
    /// 64 bits, which is right for any launch.
    Wide,
}

/// A kernel that is specialised on its group shape and strides, and ready to be lowered.
#[derive(Debug)]
pub struct GpuPlan {
    /// It records its faults.
    guarded: Version,
    faults: Option<Faults>,
    /// It has no checks.
    bare: Version,
    /// The bare version with the checks that a launch must be shown to pass.
    obligations: Kernel,
    language: Language,
}

#[derive(Debug)]
struct Version {
    kernel: Kernel,
    narrowing: Narrowing,
}

impl Version {
    fn new(kernel: Kernel, language: Language) -> Self {
        let narrowing = match language.narrows() {
            true => Narrowing::of(&kernel),
            false => Narrowing::default(),
        };
        Self { kernel, narrowing }
    }

    fn narrows(&self, launch: &dyn Fn(Op, Scalar) -> Range) -> bool {
        self.narrowing.holds(&self.kernel, launch)
    }
}

/// A kernel for a GPU, at [`Level::Item`](lanework_ir::Level::Item), that needs only a plain translation.
///
/// - It holds scalar arithmetic, `If`, `Loop`, `Barrier`, `Native`, `Param`, and `Read`, `Write` and `Update` at `u32`
///   offsets.
/// - Its values are `bool` or have 32 or 64 bits, and so do the elements of its memories, `bool` excepted: smaller
///   ones are packed into `u32` words in buffers, and take a word each in arrays.
/// - Every item of a group reaches the same barriers. Shared memory must start at zero.
///
/// For [C](Language::C) some of this is otherwise.
///
/// - Offsets count from a buffer's first element, and are signed numbers in a `u32` or a `u64`.
/// - Memories keep their elements of 8 and 16 bits, and a `bool` is a `u8`. Such values, and those of `f16`, are only
///   moved and cast.
#[derive(Clone, Debug)]
pub struct GpuKernel {
    kernel: Kernel,
    inputs: Vec<(Param, Input, Scalar)>,
    fault_record: Option<Memory>,
}

/// What a fault record says.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RecordedFault {
    /// Why.
    pub cause: CauseData,
    /// Where in the source.
    pub location: Location,
    /// The item's index along each axis.
    pub item: Vec<u64>,
    /// The index that was out of bounds.
    pub index: u64,
    /// The length that it was not less than.
    pub length: u64,
}

/// The first half of the pipeline.
pub fn plan_for_gpu(source: &Verified, spec: &Specialisation) -> Result<GpuPlan, Refusal> {
    check_launch(source, spec)?;
    let (mut faults, language) = (None, spec.language);
    let mut kernel = run_pass("remove_breaks", source, remove_breaks);
    kernel = run_pass("promote_locals", &kernel, |k| {
        remove_dead_code(&promote_locals(k))
    });
    kernel = run_pass("expand_halves", &kernel, |k| {
        expand_halves(k, language.floats(), language.converts_f16())
    });
    kernel = run_pass("relax_floats", &kernel, |k| relax_floats(k, true));
    if source.cooperates() {
        kernel = run_pass("expand_groups", &kernel, |k| {
            expand_groups(k, &spec.group, spec.subgroup_size())
        });
        kernel = run_pass("converge_subgroups", &kernel, |k| {
            converge_subgroups(k, spec)
        });
    } else {
        kernel = run_pass("clip_to_range", &kernel, clip_to_range);
    }
    let with_checks = |after_fault| {
        let mut kernel = run_pass("expose_checks", &kernel, |k| {
            let exposed = expose_checks(k, spec, after_fault);
            tidy(
                &expand_float_atomics(exposed, Contended::BuffersAndShared),
                Learn::Nothing,
            )
        });
        kernel = run_pass("broadcast_conditions", &kernel, broadcast_conditions);
        run_pass("prove_checks", &kernel, |k| tidy(k, Learn::FromConditions))
    };
    let guarded = run_pass("record_faults", &with_checks(AfterFault::RunsOn), |k| {
        let recording;
        (recording, faults) = record_faults(k, source);
        tidy(&promote_locals(&recording), Learn::FromConditions)
    });
    let obligations = with_checks(AfterFault::Stops);
    let bare = run_pass("drop_checks", &obligations, |k| {
        remove_dead_code(&drop_checks(k))
    });
    Ok(GpuPlan {
        guarded: Version::new(guarded, language),
        faults,
        bare: Version::new(bare, language),
        obligations,
        language,
    })
}

impl GpuPlan {
    /// The cheapest indexing that is right for a launch. `launch` gives the value of each scalar argument,
    /// dimension, stride and extent.
    pub fn indexing(&self, launch: &dyn Fn(Input) -> u64) -> Indexing {
        let given = |op, scalar| {
            let exactly = |input| Range::exactly(Const::from_bits(seen_as(scalar), launch(input)));
            match op {
                Op::Param(param) => exactly(Input::Scalar(param)),
                Op::Dim(memory, axis) => exactly(Input::Dim(memory, axis)),
                Op::Stride(memory, axis) => exactly(Input::Stride(memory, axis)),
                Op::Query(Query::Extent, axis) => exactly(Input::Extent(axis)),
                Op::Query(query, axis) => {
                    let size = self
                        .obligations
                        .group()
                        .map_or(1, |group| u64::from(group[usize::from(axis)]));
                    let groups = launch(Input::Extent(axis)).div_ceil(size).max(1);
                    Range::new(
                        0,
                        i128::from(if query == Query::Group {
                            groups
                        } else {
                            groups * size
                        }) - 1,
                    )
                }
                _ => Range::of(seen_as(scalar)),
            }
        };
        if checks_pass(&self.obligations, &given) && self.bare.narrows(&given) {
            Indexing::Proven
        } else if self.guarded.narrows(&given) {
            Indexing::Narrow
        } else {
            Indexing::Wide
        }
    }

    /// Whether only the wide version can reach elements that lie 2³¹ or more from a buffer's first.
    pub fn far_elements_need_wide(&self) -> bool {
        self.language.is_c() && self.language.narrows()
    }

    /// The second half of the pipeline. A proven or a narrow version may run only the launches that [`GpuPlan::indexing`]
    /// and [`GpuPlan::far_elements_need_wide`] allow. In a shading language no version may run one whose bindings have more
    /// than 2³² elements.
    pub fn lower(&self, indexing: Indexing) -> GpuKernel {
        let none = Narrowing::default();
        let (planned, narrowing) = match indexing {
            Indexing::Proven => (&self.bare.kernel, &self.bare.narrowing),
            Indexing::Narrow => (&self.guarded.kernel, &self.guarded.narrowing),
            Indexing::Wide => (&self.guarded.kernel, &none),
        };
        let (mut inputs, language) = (Vec::new(), self.language);
        let stays_wide = !language.narrows() || language.is_c() && indexing == Indexing::Wide;
        let mut kernel = match stays_wide {
            true => planned.clone(),
            false => run_pass("narrow", planned, |k| narrow(k, narrowing)),
        };
        kernel = run_pass("bind_inputs", &kernel, |k| {
            let bound;
            (bound, inputs) = bind_inputs(k, language);
            tidy(&bound, Learn::FromConditions)
        });
        kernel = run_pass("promote_small_types", &kernel, |k| {
            tidy(&promote_small_types(k, language), Learn::FromConditions)
        });
        kernel = run_pass("expand_for_gpu", &kernel, |k| {
            tidy(&expand_for_gpu(k, language), Learn::FromConditions)
        });

        let ops: HashSet<Op> = kernel
            .walk(kernel.body())
            .map(|inst| kernel[inst].op)
            .collect();
        inputs.retain(|&(param, ..)| ops.contains(&Op::Param(param)));
        let is_used = |&record: &Memory| ops.iter().any(|op| op.memory() == Some(record));
        GpuKernel {
            fault_record: self
                .faults
                .as_ref()
                .map(|faults| faults.record)
                .filter(|record| indexing != Indexing::Proven && is_used(record)),
            kernel,
            inputs,
        }
    }

    /// The fault that a launch left in its record, if any. `launch` gives its dimensions.
    pub fn fault(
        &self,
        record: &[u32; FAULT_WORDS],
        launch: &dyn Fn(Input) -> u64,
    ) -> Option<RecordedFault> {
        let site = self
            .faults
            .as_ref()?
            .sites
            .get(record[0].checked_sub(1)? as usize)?;
        let long = |number: usize| {
            u64::from(record[1 + 2 * number]) | u64::from(record[2 + 2 * number]) << 32
        };
        let values: [u64; MAX_ASSERTION_VALUES] = std::array::from_fn(|n| long(2 + MAX_RANK + n));
        let cause = self.guarded.kernel[site.cause].with_values(&values);
        let (index, length) = match (&cause, site.length) {
            (CauseData::OutOfBounds { .. }, Some(Op::Const(length))) => (long(0), length.bits()),
            (CauseData::OutOfBounds { .. }, Some(Op::Dim(memory, axis))) => {
                (long(0), launch(Input::Dim(memory, axis)))
            }
            (CauseData::OutOfBounds { .. }, _) => (long(0), long(1)),
            _ => (0, 0),
        };
        let item = (0..self.guarded.kernel.rank())
            .map(|axis| long(2 + axis))
            .collect();
        Some(RecordedFault {
            cause,
            location: self.guarded.kernel[site.span].clone(),
            item,
            index,
            length,
        })
    }
}

impl GpuKernel {
    /// The kernel. The source's memories keep their handles; those that it no longer touches need no binding.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// The parameters that the kernel reads, what each is, and its type of 32 or 64 bits.
    pub fn inputs(&self) -> &[(Param, Input, Scalar)] {
        &self.inputs
    }

    /// The buffer of `u32` in which the first fault is recorded, unless the kernel cannot fault. From its
    /// [`Input::Offset`] on, [`FAULT_WORDS`] words must be zero when a launch starts.
    pub fn fault_record(&self) -> Option<Memory> {
        self.fault_record
    }
}
