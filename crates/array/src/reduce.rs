//! Reductions along any axes.

mod kernels;
mod reducers;

use lanework_client::{AsBuffer, Buffer, Device, DeviceKind, Element, Error, Result};
use lanework_ir::Scalar;
use lanework_lang::Launch;
use lanework_lang::prelude::Zeros;

use self::kernels::{CPU_ITEMS, ITEMS, reduce_columns, reduce_rows};
use self::reducers::{Closing, Mean, Opening, Place, Plain, Reducer, Variance, Vote};
use crate::axes::axes_of;
use crate::kind::{unfit, widened};
use crate::lazy::Fused;
use crate::monoid::{BuiltIn, Combiner};
use crate::{Array, Axes, Dynamic, FloatKind, Kind, Monoid};

/// The most elements that each of [`ITEMS`] combines in a first pass. With fewer than [`ENOUGH_GROUPS`] it is [`SHORT`].
const LONG: usize = 4096;
const SHORT: usize = 512;
const ENOUGH_GROUPS: usize = 256;

/// A CPU reads long chunks faster, so there they grow once there are so many.
const ENOUGH_CPU_GROUPS: usize = 128;

/// Reductions. Each runs as one kernel with the element-wise operations before it, and a long one adds a small kernel that
/// combines the partial results. The order of the operations depends on the shape and the kind of device alone, so the result is the same in each run.
impl<T: Kind> Array<T> {
    /// The sums along some axes. Integers wrap, and 16-bit floats are summed as `f32`.
    ///
    /// ```
    /// # mod lanework { pub use lanework_array as array; }
    /// use lanework::array::{Array, Keep};
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let a = Array::upload(&device, [2, 2], &[1, 2, 3, 4])?;
    /// assert_eq!(a.sum(0)?.to_vec()?, [4, 6]);
    /// assert_eq!(a.sum(Keep(-1))?.shape()?, [2, 1]);
    /// assert_eq!(a.sum(..)?.item()?, 10);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn sum(&self, axes: impl Axes) -> Result<Self> {
        self.dynamic()
            .combined("sum", &axes, Combiner::Sum)
            .map(Array::retyped)
    }

    /// The products along some axes.
    pub fn product(&self, axes: impl Axes) -> Result<Self> {
        self.dynamic()
            .combined("product", &axes, Combiner::Product)
            .map(Array::retyped)
    }

    /// The least elements along some axes, which must not be empty. It is NaN if any element is.
    pub fn min(&self, axes: impl Axes) -> Result<Self> {
        self.dynamic()
            .combined("min", &axes, Combiner::Min)
            .map(Array::retyped)
    }

    /// The greatest elements along some axes, which must not be empty. It is NaN if any element is.
    pub fn max(&self, axes: impl Axes) -> Result<Self> {
        self.dynamic()
            .combined("max", &axes, Combiner::Max)
            .map(Array::retyped)
    }

    /// The index of the first NaN, or else of the first least element. Along several axes it counts in row-major order.
    pub fn argmin(&self, axes: impl Axes) -> Result<Array<u32>> {
        self.dynamic().place("argmin", &axes, false)
    }

    /// The index of the first NaN, or else of the first greatest element. Along several axes it counts in row-major order.
    pub fn argmax(&self, axes: impl Axes) -> Result<Array<u32>> {
        self.dynamic().place("argmax", &axes, true)
    }

    /// Whether any element along some axes is `true`, or is not zero.
    pub fn any(&self, axes: impl Axes) -> Result<Array<bool>> {
        self.dynamic().vote("any", &axes, false)
    }

    /// Whether all are.
    pub fn all(&self, axes: impl Axes) -> Result<Array<bool>> {
        self.dynamic().vote("all", &axes, true)
    }
}

impl<T: FloatKind> Array<T> {
    /// The means along some axes, or NaN if those are empty.
    pub fn mean(&self, axes: impl Axes) -> Result<Self> {
        self.dynamic()
            .moment("mean", &axes, None)
            .map(Array::retyped)
    }

    /// The sum of squares about the mean, divided by the count less a correction: 0 for a population, 1 for a sample. It is NaN
    /// unless the count is greater than that.
    pub fn variance(&self, axes: impl Axes, correction: usize) -> Result<Self> {
        self.dynamic()
            .moment("variance", &axes, Some(correction))
            .map(Array::retyped)
    }
}

impl<T: Element> Array<T> {
    /// Combines the elements along some axes, in row-major order.
    pub fn reduce(&self, axes: impl Axes, monoid: impl Monoid<Value = T>) -> Result<Self> {
        Reduction::new("reduce", self.dynamic(), &axes)?
            .run(Plain(monoid))
            .map(Array::retyped)
    }
}

impl Array<Dynamic> {
    fn combined(&self, name: &str, axes: &dyn Axes, combiner: Combiner) -> Result<Self> {
        let (reduction, element) = (Reduction::new(name, self, axes)?, self.element()?);
        match combiner {
            Combiner::Min | Combiner::Max => reduction.check_not_empty()?,
            _ if element == Scalar::Bool => return Err(unfit(name, element)),
            _ => {}
        }
        let wide =
            for_wide!(widened(element), T => reduction.run(Plain(BuiltIn::<T>::new(combiner))));
        Ok(wide?.cast_to(element))
    }

    fn place(&self, name: &str, axes: &dyn Axes, greatest: bool) -> Result<Array<u32>> {
        let reduction = Reduction::new(name, self, axes)?;
        reduction.check_not_empty()?;
        if u32::try_from(reduction.count).is_err() {
            let reason = format!(
                "an index among {} elements does not fit a `u32`",
                reduction.count
            );
            return Err(Error::operation(
                format!("`{name}`"),
                reason,
                "work on the array in parts",
            ));
        }
        for_wide!(widened(self.element()?), T => reduction.run(Place::<T>::new(greatest)))
            .map(Array::retyped)
    }

    fn vote(&self, name: &str, axes: &dyn Axes, all: bool) -> Result<Array<bool>> {
        Reduction::new(name, self, axes)?
            .run(Plain(Vote { all }))
            .map(Array::retyped)
    }

    fn moment(&self, name: &str, axes: &dyn Axes, correction: Option<usize>) -> Result<Self> {
        let reduction = Reduction::new(name, self, axes)?;
        let wide = for_wide_float!(self.float_type(name)?, F => match correction {
            None => reduction.run(Mean::<F> { zero: 0.0 }),
            Some(correction) => reduction.run(Variance::<F> { correction, zero: 0.0 }),
        });
        Ok(wide?.cast_to(self.element()?))
    }
}

/// An array, seen as `[outer, reduced, inner]`.
struct Reduction<'a> {
    name: &'a str,
    array: &'a Array<Dynamic>,
    groups: [Vec<usize>; 3],
    /// The number of elements that each result combines.
    count: usize,
    result_shape: Vec<usize>,
}

impl<'a> Reduction<'a> {
    fn new(name: &'a str, array: &'a Array<Dynamic>, axes: &dyn Axes) -> Result<Self> {
        let shape = array.shape()?;
        let mut reduced = axes_of(name, shape, axes)?;
        reduced.sort_unstable();
        let size = |axes: &[usize]| axes.iter().map(|&axis| shape[axis]).product::<usize>();
        let kept = (0..shape.len()).filter(|axis| !reduced.contains(axis));
        let (mut outer, mut inner): (Vec<_>, Vec<_>) =
            kept.partition(|axis| Some(axis) < reduced.last());
        let count = size(&reduced);
        // A short line is no work for a group, nor is a short inner axis enough for its items.
        if count < ITEMS && size(&inner) < ITEMS / 4 {
            inner.splice(..0, outer.drain(..));
        } else if size(&inner) < ITEMS / 4 {
            outer.append(&mut inner);
        }
        let length = |axis| match reduced.contains(&axis) {
            true => axes.are_kept().then_some(1),
            false => Some(shape[axis]),
        };
        Ok(Self {
            name,
            array,
            count,
            result_shape: (0..shape.len()).filter_map(length).collect(),
            groups: [outer, reduced, inner],
        })
    }

    fn check_not_empty(&self) -> Result<()> {
        if self.count > 0 {
            return Ok(());
        }
        let reason = format!(
            "the shape {:?} has no elements along {:?}",
            self.array.shape()?,
            self.groups[1]
        );
        Err(Error::operation(
            format!("`{}`", self.name),
            reason,
            "give it at least one",
        ))
    }

    fn run<R>(&self, reducer: R) -> Result<Array<Dynamic>>
    where
        R: Reducer<Input: Element, Output: Element>,
    {
        let device = self.array.device()?;
        let x =
            Fused::<R::Input, 3>::new(self.array, self.groups.each_ref().map(|axes| &axes[..]))?;
        let first = Pass::first(device, x.shape());
        let results = if first.shape[1] == 1 {
            let mut results = first.results(device)?;
            x.bind(first.launch(&mut results, &x, reducer))?
                .launch(&first.range())?;
            results
        } else {
            let (mut states, last) = (first.results(device)?, first.next());
            x.bind(first.launch(&mut states, &x, Opening(reducer)))?
                .launch(&first.range())?;
            let mut results = last.results(device)?;
            last.launch(&mut results, &states, Closing(reducer))
                .launch(last.range())?;
            results
        };
        Ok(Array::of(results.raw().reshape(&self.result_shape)?))
    }
}

/// One launch of a reduction.
#[derive(Clone, Copy)]
struct Pass {
    /// That of its results.
    shape: [usize; 3],
    chunk: usize,
    count: usize,
    by_rows: bool,
    /// Those that share a row.
    items: usize,
}

impl Pass {
    fn first(device: &Device, [outer, count, inner]: [usize; 3]) -> Self {
        let by_rows = inner == 1 && count >= ITEMS;
        let groups = outer * inner.div_ceil(ITEMS);
        let is_cpu = matches!(
            device.info().kind,
            DeviceKind::Cpu | DeviceKind::Interpreter
        );
        let each = match groups {
            ENOUGH_GROUPS.. => LONG,
            _ if is_cpu && by_rows => {
                let share = groups * count / (ENOUGH_CPU_GROUPS * ITEMS);
                share.clamp(SHORT, LONG)
            }
            _ => SHORT,
        };
        let chunk = if by_rows { each * ITEMS } else { each };
        Self {
            shape: [outer, count.div_ceil(chunk).max(1), inner],
            chunk,
            count,
            by_rows,
            items: if is_cpu { CPU_ITEMS } else { ITEMS },
        }
    }

    fn next(self) -> Self {
        let [outer, chunk, inner] = self.shape;
        Self {
            shape: [outer, 1, inner],
            chunk,
            ..self
        }
    }

    fn range(self) -> [usize; 3] {
        let [outer, chunks, inner] = self.shape;
        [outer, chunks, if self.by_rows { self.items } else { inner }]
    }

    fn results<T: lanework_lang::Data>(self, device: &Device) -> Result<Buffer<T, 3>> {
        device.unwritten(self.shape)
    }

    fn launch<'a, R: Reducer>(
        self,
        results: &'a mut Buffer<R::Output, 3>,
        x: &'a impl AsBuffer<R::Input, 3>,
        reducer: R,
    ) -> Launch<'a, 3> {
        match self.by_rows {
            true => reduce_rows(results, x, self.chunk, self.count, self.items, reducer)
                .group([1, 1, self.items]),
            false => reduce_columns(results, x, self.chunk, self.count, reducer),
        }
    }
}
