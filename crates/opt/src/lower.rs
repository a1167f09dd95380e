//! The CPU pipeline: one list of passes, and the driver that runs it.

use lanework_ir::{Kernel, Remark, Verified};

use crate::analysis::barriers::check_barriers;
use crate::passes::expand_float_atomics::{Contended, expand_float_atomics};
use crate::passes::expand_groups::expand_groups;
use crate::passes::expand_halves::{Floats, expand_halves};
use crate::passes::expand_maths::expand_maths;
use crate::passes::expose_checks::{AfterFault, expose_checks};
use crate::passes::legalise::legalise;
use crate::passes::order_loops::order_loops;
use crate::passes::overlap_rounds::overlap_rounds;
use crate::passes::pack_bools::pack_bools;
use crate::passes::promote_arrays::promote_arrays;
use crate::passes::promote_locals::promote_locals;
use crate::passes::relax_floats::relax_floats;
use crate::passes::remove_breaks::remove_breaks;
use crate::passes::remove_dead_code::remove_dead_code;
use crate::passes::simplify::{Learn, simplify};
use crate::passes::split_at_barriers::split_at_barriers;
use crate::passes::unroll::unroll;
use crate::passes::version::version;
use crate::passes::widen::{Groups, widen};
use crate::remarks::Remarks;
use crate::{Refusal, Specialisation, Target};

/// A kernel at [`Level::Run`](lanework_ir::Level::Run), whose unchecked operations this crate has shown to be safe.
#[derive(Clone, Debug)]
pub struct Lowered(pub(crate) Kernel);

impl Lowered {
    /// The kernel. Its parameters and their memories have the handles that they have in the source.
    pub fn kernel(&self) -> &Kernel {
        &self.0
    }
}

/// Refuses a kernel that no device runs.
///
/// The verdict depends neither on the launch nor on what the optimizer can fold, so every runtime gives the same.
pub fn validate(kernel: &Verified) -> Result<(), Refusal> {
    if !kernel
        .walk(kernel.body())
        .any(|inst| kernel[inst].op.is_barrier())
    {
        return Ok(());
    }
    check_barriers(&promote_locals(&remove_breaks(kernel)))
}

/// Compiles the kernel of one item into vector code for a run of groups.
///
/// ```
/// use lanework_ir::{Access, Builder, Layout, Query, Scalar, verify};
/// use lanework_opt::{Specialisation, Target, lower};
///
/// let mut b = Builder::new("count", 1);
/// let out = b.buffer("out", Scalar::U64, 1, Layout::Contiguous, Access::Write);
/// let i = b.query(Query::Global, 0);
/// b.store(out, &[i], i);
///
/// let spec = Specialisation::new(vec![64], Vec::new());
/// let lowered = lower(&verify(b.finish())?, &spec, &Target::new(256, 16, |_| true))?;
/// assert!(lowered.kernel().to_string().contains("u64x16"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn lower(
    kernel: &Verified,
    spec: &Specialisation,
    target: &Target,
) -> Result<Lowered, Refusal> {
    lower_observed(kernel, spec, target, &mut |_, _| {})
}

/// [`lower`], which shows `observe` the name and the result of each pass.
#[doc(hidden)]
pub fn lower_observed(
    kernel: &Verified,
    spec: &Specialisation,
    target: &Target,
    observe: &mut dyn FnMut(&'static str, &Kernel),
) -> Result<Lowered, Refusal> {
    run_passes(kernel, spec, target, &Remarks::default(), observe)
}

/// What [`lower`] makes of each place in the source, in the code that nearly all runs take.
pub fn explain(
    kernel: &Verified,
    spec: &Specialisation,
    target: &Target,
) -> Result<Vec<Remark>, Refusal> {
    let remarks = Remarks::wanted();
    run_passes(kernel, spec, target, &remarks, &mut |_, _| {})?;
    Ok(remarks.finish())
}

fn run_passes(
    kernel: &Verified,
    spec: &Specialisation,
    target: &Target,
    remarks: &Remarks,
    observe: &mut dyn FnMut(&'static str, &Kernel),
) -> Result<Lowered, Refusal> {
    check_launch(kernel, spec)?;
    let job = Job {
        remarks,
        spec,
        target,
        groups: if kernel.cooperates() {
            Groups::Whole
        } else {
            Groups::Clipped
        },
    };
    let mut current = Kernel::clone(kernel);
    for &(name, pass) in CPU {
        current = run_pass(name, &current, |kernel| pass(kernel, &job));
        observe(name, &current);
    }
    Ok(Lowered(current))
}

/// Refuses a kernel that cannot be compiled for a launch.
pub(crate) fn check_launch(kernel: &Verified, spec: &Specialisation) -> Result<(), Refusal> {
    if spec.group.len() != kernel.rank()
        || spec.group.contains(&0)
        || kernel.group().is_some_and(|own| own != spec.group)
    {
        return Err(Refusal::GroupShape {
            group: spec.group.clone(),
        });
    }
    if !kernel.is_bound() {
        return Err(Refusal::Unbound);
    }
    validate(kernel)
}

/// Runs a pass in a span of its own. Debug builds verify what it leaves.
pub(crate) fn run_pass(
    name: &'static str,
    kernel: &Kernel,
    pass: impl FnOnce(&Kernel) -> Kernel,
) -> Kernel {
    let next = tracing::debug_span!("pass", name, kernel = kernel.name()).in_scope(|| pass(kernel));
    if cfg!(debug_assertions)
        && let Err(error) = lanework_ir::verify_any(&next)
    {
        panic!("`{name}` should leave valid IR: {error}\n{next}");
    }
    next
}

/// Simplifies a kernel, and removes what that leaves unused.
pub(crate) fn tidy(kernel: &Kernel, learn: Learn) -> Kernel {
    remove_dead_code(&simplify(kernel, learn))
}

/// What passes know besides the kernel.
struct Job<'a> {
    spec: &'a Specialisation,
    target: &'a Target,
    groups: Groups,
    remarks: &'a Remarks,
}

impl Job<'_> {
    /// Runs a pass that buys speed with more code, and tidies after it.
    fn for_speed(&self, kernel: &Kernel, pass: impl FnOnce(&Kernel) -> Option<Kernel>) -> Kernel {
        let faster = (!self.target.stopgap).then(|| pass(kernel)).flatten();
        faster.map_or_else(|| kernel.clone(), |faster| tidy(&faster, Learn::Nothing))
    }
}

type Pass = fn(&Kernel, &Job<'_>) -> Kernel;

const CPU: &[(&str, Pass)] = &[
    ("remove_breaks", |kernel, _| remove_breaks(kernel)),
    ("promote_locals", |kernel, _| {
        remove_dead_code(&promote_locals(kernel))
    }),
    ("expand_halves", |kernel, _| {
        expand_halves(kernel, Floats::Strict, false)
    }),
    ("relax_floats", |kernel, job| {
        relax_floats(kernel, job.target.has_fma)
    }),
    ("expand_maths", |kernel, _| expand_maths(kernel)),
    ("expand_groups", |kernel, job| {
        expand_groups(kernel, &job.spec.group, job.spec.subgroup_size())
    }),
    ("expose_checks", |kernel, job| {
        let exposed = expose_checks(kernel, job.spec, AfterFault::Stops);
        expand_float_atomics(exposed, Contended::Buffers)
    }),
    ("fold", |kernel, _| tidy(kernel, Learn::Nothing)),
    ("version", |kernel, job| {
        job.for_speed(kernel, |kernel| version(kernel, job.remarks))
    }),
    // The second time is for the loops whose counts the first has made constants.
    ("unroll", |kernel, job| {
        job.for_speed(&job.for_speed(kernel, unroll), unroll)
    }),
    ("promote_arrays", |kernel, job| {
        job.for_speed(kernel, promote_arrays)
    }),
    ("order_loops", |kernel, job| {
        job.for_speed(kernel, |kernel| order_loops(kernel, job.remarks))
    }),
    ("split_at_barriers", |kernel, _| split_at_barriers(kernel)),
    ("pack_bools", |kernel, _| pack_bools(kernel)),
    ("simplify_items", |kernel, _| {
        tidy(kernel, Learn::FromConditionsAndChecks)
    }),
    ("widen", |kernel, job| {
        widen(kernel, job.target, job.groups, job.remarks)
    }),
    ("simplify_vectors", |kernel, _| {
        tidy(kernel, Learn::FromConditionsAndChecks)
    }),
    ("overlap_rounds", |kernel, job| {
        job.for_speed(kernel, |kernel| overlap_rounds(kernel, job.target))
    }),
    ("legalise", |kernel, job| legalise(kernel, job.target)),
    ("simplify_lanes", |kernel, _| {
        tidy(kernel, Learn::FromConditionsAndChecks)
    }),
];
