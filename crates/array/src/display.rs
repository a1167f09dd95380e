//! Arrays as text.

use std::fmt;

use lanework_client::{RawBuffer, Result};
use lanework_ir::{Const, Scalar};

use crate::kind::as_f64;
use crate::{Array, Dynamic, Kind};

/// A larger array shows only the ends of its long axes.
const MOST_SHOWN: usize = 500;
const END: usize = 3;

/// Rows of aligned numbers, with the precision that is asked for. A large array shows only its edges, unless the form is `{:#}`.
/// An array that holds an error shows that.
impl<T: Kind> fmt::Display for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Shown::of(self.dynamic(), f) {
            Ok(shown) => shown.write(f, 0, &shown.cells),
            Err(error) => write!(f, "error: {error}"),
        }
    }
}

/// As `Display`, and then the shape, the type and the device.
impl<T: Kind> fmt::Debug for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)?;
        self.node().map_or(Ok(()), |node| {
            write!(
                f,
                ", {:?} of {} on {}",
                node.shape,
                node.element,
                node.device.info().runtime
            )
        })
    }
}

struct Shown {
    /// For each axis, the number of indices that are shown, and whether some in the middle are not.
    axes: Vec<(usize, bool)>,
    cells: Vec<String>,
    width: usize,
}

impl Shown {
    fn of(array: &Array<Dynamic>, f: &fmt::Formatter<'_>) -> Result<Self> {
        let is_large = array.len()? > MOST_SHOWN && !f.alternate();
        let axis = |&length: &usize| match is_large && length > 2 * END {
            true => (2 * END, true),
            false => (length, false),
        };
        let axes = Vec::from_iter(array.shape()?.iter().map(axis));
        let element = array.element()?;
        let number = |bytes: &[u8]| {
            let bytes = bytes.iter().map(|&byte| u64::from(byte));
            let join = |bits, byte| bits << 8 | byte;
            let bits = if cfg!(target_endian = "big") {
                bytes.fold(0, join)
            } else {
                bytes.rev().fold(0, join)
            };
            let bits = if element == Scalar::Bool {
                u64::from(bits != 0)
            } else {
                bits
            };
            text(Const::from_bits(element, bits), f.precision())
        };
        let bytes = edges(array.raw()?, &axes)?.to_bytes()?;
        let cells = Vec::from_iter(bytes.chunks(element.bytes()).map(number));
        let width = cells.iter().map(String::len).fold(0, usize::max);
        Ok(Self { axes, cells, width })
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, axis: usize, cells: &[String]) -> fmt::Result {
        let Some(&(length, has_gap)) = self.axes.get(axis) else {
            return write!(f, "{:>1$}", cells[0], self.width);
        };
        let between = match self.axes.len() - axis - 1 {
            0 => ", ".to_owned(),
            inner => format!(",{}{}", "\n".repeat(inner.min(2)), " ".repeat(axis + 1)),
        };
        f.write_str("[")?;
        for (index, part) in cells
            .chunks((cells.len() / length.max(1)).max(1))
            .enumerate()
        {
            f.write_str(if index == 0 { "" } else { &between })?;
            if has_gap && index == END {
                write!(f, "...{between}")?;
            }
            self.write(f, axis + 1, part)?;
        }
        f.write_str("]")
    }
}

/// A view in which each axis with a gap has become two: which end, and the place in it.
fn edges(buffer: &RawBuffer, axes: &[(usize, bool)]) -> Result<RawBuffer> {
    let (mut shape, mut strides) = (Vec::new(), Vec::new());
    for ((&length, &stride), &(_, has_gap)) in buffer.shape().iter().zip(buffer.strides()).zip(axes)
    {
        if has_gap {
            shape.push(2);
            strides.push((length - END) as isize * stride);
        }
        shape.push(if has_gap { END } else { length });
        strides.push(stride);
    }
    buffer.view(&shape, &strides, buffer.offset())
}

pub(crate) fn text(number: Const, precision: Option<usize>) -> String {
    match (number.scalar(), precision) {
        (Scalar::Bool, _) => (number.bits() != 0).to_string(),
        (scalar, _) if scalar.is_int() => number.to_int().to_string(),
        (_, Some(digits)) => format!("{:.digits$}", as_f64(number)),
        (Scalar::F64, None) => format!("{:?}", as_f64(number)),
        _ => format!("{:?}", as_f64(number) as f32),
    }
}
