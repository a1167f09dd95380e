//! An array that a kernel reads without its being stored.

use std::marker::PhantomData;
use std::sync::LazyLock;

use lanework_client::{AsBuffer, Element, RawBuffer, RawLaunch, Result};
use lanework_ir::{Builder, Kernel, Layout, Memory, Op, Param, ParamData, Values};
use lanework_lang::Launch;

use super::plan::{Key, Plan};
use super::splice::Splice;
use super::{Kernels, MAX_KERNELS, cached};
use crate::{Array, Dynamic};

static KERNELS: LazyLock<Kernels<(u64, Key)>> = LazyLock::new(|| Kernels::new(MAX_KERNELS));

/// An array of any strides, waiting or stored, seen along `D` axes. Each read of it in a kernel becomes the code that computes
/// that element.
///
/// Pass it for a kernel's parameter `x: &View<T, D>`, and the launch through [`Fused::bind`]. The kernel must keep its indices
/// within `x.shape()`: one past that is a fault or gives any element.
pub(crate) struct Fused<T, const D: usize> {
    plan: Plan,
    element: PhantomData<T>,
}

impl<T: Element, const D: usize> Fused<T, D> {
    /// The array cast to `T`. Each axis is made of some of the array's, in row-major order, and each of those is in one group.
    pub(crate) fn new(array: &Array<Dynamic>, groups: [&[usize]; D]) -> Result<Self> {
        let array = array.cast_to(T::SCALAR);
        Ok(Self {
            plan: Plan::new(array.node()?, array.shape()?, &groups)?,
            element: PhantomData,
        })
    }

    pub(crate) fn shape(&self) -> [usize; D] {
        std::array::from_fn(|group| self.plan.length(group))
    }

    /// The launch of the kernel with this array's code in it.
    pub(crate) fn bind<'a, const R: usize>(
        &'a self,
        launch: Launch<'a, R>,
    ) -> Result<RawLaunch<'a>> {
        bind(&self.plan, launch.into_raw()?)
    }
}

impl<T, const D: usize> AsBuffer<T, D> for Fused<T, D> {
    fn __lend(&self, _: Layout) -> Result<&[RawBuffer]> {
        Ok(&[])
    }
}

fn bind<'a>(plan: &'a Plan, launch: RawLaunch<'a>) -> Result<RawLaunch<'a>> {
    let template = launch.kernel();
    let kernel = cached(&KERNELS, &(template.id(), plan.key()), || {
        fuse(template, plan)
    })?;
    Ok(launch.__extended(kernel, plan.arguments()))
}

/// The template without its parameter `x`, and with the plan's after its own.
fn fuse(template: &Kernel, plan: &Plan) -> Kernel {
    let is_x = |(param, data): (Param, &ParamData)| match *data {
        ParamData::Buffer(memory) if template[memory].name == "x" => Some((param, memory)),
        _ => None,
    };
    let (param, x): (Param, Memory) =
        (template.params().find_map(is_x)).expect("the kernel reads `x`");
    let mut b = Builder::new(template.name(), template.rank());
    template.group().inspect(|group| b.set_group(group));
    if template.allows_fast_math() {
        b.allow_fast_math();
    }
    let others = template.params().map(|(other, _)| other);
    let declared = Splice::declare(template, &mut b, others.filter(|&other| other != param));
    let parameters = plan.declare(&mut b);
    Splice::copy(template, &declared, &mut b, &mut |b, op, indices| {
        let value = match op {
            Op::Dim(memory, group) if memory == x => plan.emit_length(b, &parameters, group.into()),
            Op::Load(memory) if memory == x => {
                let along = plan.emit_split(b, &parameters, indices);
                plan.emit_element(b, &parameters, &along, None)
            }
            _ => return None,
        };
        Some(Values::from_slice(&[value]))
    });
    b.finish()
}
