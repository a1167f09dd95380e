//! Running sums and other scans along an axis.

mod kernels;

use lanework_client::{Buffer, Element, RawBuffer, Result, Zeros};
use lanework_ir::{Const, Scalar};

use self::kernels::{Goal, scan_columns, scan_rows};
use crate::axes::{Sealed, axis_of};
use crate::kind::{unfit, widened};
use crate::lazy::Fused;
use crate::lines::{Lines, is_cpu, typed};
use crate::monoid::{BuiltIn, Combiner};
use crate::{Array, Axis, Dynamic, Kind, Monoid};

/// The most steps in a chunk. Rounding errors grow with it, and with the logarithm of the number of chunks.
const STEPS: usize = 128;

/// Fewer lines side by side than this, or a shorter line, leave a vector's lanes idle.
const FEW: usize = 16;

/// The axis of a scan: an [`Axis`], perhaps inside an [`Exclusive`].
pub trait ScanAxis: Copy + Sealed {
    /// The axis's number, and whether each result leaves its own element out.
    #[doc(hidden)]
    fn number_and_exclusion(self) -> (isize, bool);
}

/// Makes a scan leave each element out of its own result. The first result is then the value that changes nothing.
#[derive(Clone, Copy, Debug)]
pub struct Exclusive<A>(pub A);

impl<A> Sealed for Exclusive<A> {}

impl<A: Axis> ScanAxis for A {
    fn number_and_exclusion(self) -> (isize, bool) {
        (self.number(), false)
    }
}

impl<A: Axis> ScanAxis for Exclusive<A> {
    fn number_and_exclusion(self) -> (isize, bool) {
        (self.0.number(), true)
    }
}

/// Scans. The order of the operations depends on the shape and the device alone, so the result is the same in each run.
impl<T: Kind> Array<T> {
    /// The running sums along an axis. Integers wrap, and 16-bit floats are summed as `f32`.
    ///
    /// ```
    /// # mod lanework { pub use lanework_array as array; }
    /// use lanework::array::{Array, Exclusive};
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let a = Array::upload(&device, 3, &[1, 2, 3])?;
    /// assert_eq!(a.cumsum(0)?.to_vec()?, [1, 3, 6]);
    /// assert_eq!(a.cumsum(Exclusive(0))?.to_vec()?, [0, 1, 3]);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn cumsum(&self, axis: impl ScanAxis) -> Result<Self> {
        self.running("cumsum", axis, Combiner::Sum)
    }

    /// The running products along an axis.
    pub fn cumprod(&self, axis: impl ScanAxis) -> Result<Self> {
        self.running("cumprod", axis, Combiner::Product)
    }

    /// The least element so far along an axis. It is NaN from the first NaN on.
    pub fn cummin(&self, axis: impl ScanAxis) -> Result<Self> {
        self.running("cummin", axis, Combiner::Min)
    }

    /// The greatest element so far along an axis. It is NaN from the first NaN on.
    pub fn cummax(&self, axis: impl ScanAxis) -> Result<Self> {
        self.running("cummax", axis, Combiner::Max)
    }

    fn running(&self, name: &str, axis: impl ScanAxis, combiner: Combiner) -> Result<Self> {
        let (axis, excludes) = axis.number_and_exclusion();
        built_in(name, self.dynamic(), axis, excludes, combiner).map(Array::retyped)
    }
}

impl<T: Element> Array<T> {
    /// Combines each element with all those before it along an axis.
    pub fn scan(&self, axis: impl ScanAxis, monoid: impl Monoid<Value = T>) -> Result<Self> {
        let (axis, excludes) = axis.number_and_exclusion();
        let axis = axis_of("scan", self.shape()?, axis)?;
        scanned(self.dynamic(), axis, excludes, monoid).map(Array::retyped)
    }
}

fn built_in(
    name: &str,
    array: &Array<Dynamic>,
    axis: isize,
    excludes: bool,
    combiner: Combiner,
) -> Result<Array<Dynamic>> {
    let (axis, element) = (axis_of(name, array.shape()?, axis)?, array.element()?);
    let is_extreme = matches!(combiner, Combiner::Min | Combiner::Max);
    if element == Scalar::Bool && !is_extreme {
        return Err(unfit(name, element));
    }
    let wide = widened(element);
    let mut result =
        for_wide!(wide, T => scanned(array, axis, excludes, BuiltIn::<T>::new(combiner)))?;
    if excludes && is_extreme && element.is_signed() && element != wide {
        // The ends of the wide type would wrap in the cast.
        let end = |end: i128| result.number(Const::from(end as i32));
        result = result.clamp(end(element.range().0), end(element.range().1));
    }
    Ok(result.cast_to(element))
}

/// Cuts each line into chunks, scans their totals in the same way, and then scans each chunk from the total before it.
fn scanned<M: Monoid>(
    array: &Array<Dynamic>,
    axis: usize,
    excludes: bool,
    monoid: M,
) -> Result<Array<Dynamic>> {
    let (device, lines) = (array.device()?, Lines::along(array.shape()?, axis));
    let result = device.unwritten_raw(M::Value::SCALAR, lines.shape)?;
    if result.is_empty() {
        return Ok(Array::of(result));
    }
    let by_rows = lines.inner < FEW && lines.length >= FEW;
    let order = match by_rows {
        true => [0, 2, 1],
        false if lines.inner < FEW && lines.inner < lines.outer => [2, 1, 0],
        false => [0, 1, 2],
    };
    // A CPU gains nothing from a second subgroup.
    let items = if by_rows && is_cpu(device) { 16 } else { 64 };
    let group = [1, 1, items];
    let lanes = device.info().subgroup_size(&group) as usize;
    let chunk = if by_rows { STEPS * lanes } else { STEPS };
    let chunks = lines.length.div_ceil(chunk);
    let range = match by_rows {
        true => {
            let along = (chunks * lanes).next_multiple_of(items as usize);
            [lines.outer, lines.inner, along]
        }
        false => order.map(|axis| [lines.outer, chunks, lines.inner][axis]),
    };

    let x: Fused<M::Value, 3> = lines.fused(array, order)?;
    let arranged = |buffer: &RawBuffer, length| -> Result<Buffer<M::Value, 3>> {
        let shape = [lines.outer, length, lines.inner];
        typed(&buffer.reshape(&shape)?.permute(&order)?)
    };
    let run = |mut to: Buffer<_, 3>, before: &Buffer<_, 3>, goal| {
        let launch = match by_rows {
            true => scan_rows(&mut to, &x, before, chunk, excludes, goal, monoid),
            false => scan_columns(&mut to, &x, before, chunk, excludes, goal, monoid),
        };
        x.bind(launch)?.group(&group).launch(&range)
    };
    let mut before = device.unwritten([1; 3])?;
    if chunks > 1 {
        let totals = device.unwritten_raw(M::Value::SCALAR, &lines.shape_with(&[chunks]))?;
        run(arranged(&totals, chunks)?, &before, Goal::Totals)?;
        let through = scanned(&Array::of(totals), axis, false, monoid)?;
        before = arranged(through.raw()?, chunks)?;
    }
    run(arranged(&result, lines.length)?, &before, Goal::Elements)?;
    Ok(Array::of(result))
}
