//! A batch of matrix products, and the choice of its kernels.

use lanework_client::{Buffer, Device, RawBuffer, Result};
use lanework_ir::Scalar;
use lanework_lang::prelude::Zeros;

use super::finish::{Activation, Bias, Finish, Term};
use super::{blocked, thin, tiled};
use crate::axes::broadcast;
use crate::kind::widened;
use crate::lazy::Fused;
use crate::tune::Tunable;
use crate::{Array, Dynamic};

/// A product with no more rows than this reads its right side once, where that lies.
const FEW_ROWS: usize = 8;

/// `[batch, m, k] · [batch, k, n]`, with no length of 0.
pub(super) struct Product {
    /// It has three axes. Its matrices repeat if they are fewer than the right side's.
    pub(super) a: Array<Dynamic>,
    /// It is stored, with any strides. If `a` has few rows, it may be a chain instead.
    pub(super) b: Array<Dynamic>,
    /// The axes of `b` that make up `[batch, k, n]`.
    pub(super) groups: [Vec<usize>; 3],
    /// Whether this is the transpose of the product that was asked for.
    pub(super) is_transposed: bool,
}

/// The arguments of a product's kernels.
pub(super) struct Operands<T> {
    /// `[batch, m, k]`, whose rows have no gaps.
    pub(super) a: Array<T>,
    pub(super) b: Fused<T, 3>,
    /// Whether the elements of a column of `b` are closer together than those of a row.
    pub(super) is_by_columns: bool,
    pub(super) finish: Finish<T>,
}

/// The vector registers of a device that runs items as their lanes.
#[derive(Clone, Copy)]
pub(super) struct Registers {
    pub(super) count: usize,
    /// The elements in each.
    pub(super) lanes: usize,
}

impl Registers {
    pub(super) fn of<T: Term>(device: &Device) -> Option<Self> {
        let info = device.info();
        (info.vector_bits > 0).then_some(Self {
            count: info.vector_registers as usize,
            lanes: (info.vector_bits / T::SCALAR.bits()) as usize,
        })
    }
}

impl Product {
    /// Of arrays with two axes or more, whose product is not empty.
    pub(super) fn of_matrices(a: &Array<Dynamic>, b: &Array<Dynamic>) -> Result<Self> {
        let ((a_batch, [m, k]), (b_batch, [_, n])) = (split(a)?, split(b)?);
        let batch = broadcast("matmul", a_batch, b_batch)?;
        let shape = |matrix: [usize; 2]| [&batch[..], &matrix].concat();
        if k == 0 {
            let zero = a.number(0);
            let (a, b) = (zero.broadcast(shape([m, 1]))?, zero.broadcast([1, n])?);
            return Self::of_matrices(&a, &b);
        }
        // With one matrix on the right, those on the left are one tall matrix.
        if !batch.is_empty() && b.len()? == k * n {
            return Self::of_matrices(&a.reshape([a.len()? / k, k])?, &b.reshape([k, n])?);
        }
        if gains_by_transposing(b, [m, k, n])? {
            return Self::batched(&b.transpose()?, &a.transpose()?, &batch, true);
        }
        Self::batched(a, b, &batch, false)
    }

    fn batched(
        a: &Array<Dynamic>,
        b: &Array<Dynamic>,
        batch: &[usize],
        is_transposed: bool,
    ) -> Result<Self> {
        let ((a_batch, [m, k]), (_, [_, n])) = (split(a)?, split(b)?);
        // Matrices that repeat along the first axes need no copy.
        let ones = a_batch.iter().take_while(|&&length| length == 1).count();
        let own = &batch[batch.len() - (a_batch.len() - ones)..];
        let a = match a_batch[ones..] == *own {
            true => a.clone(),
            false => (a.reshape(&a.shape()?[ones..])?).broadcast([own, &[m, k]].concat())?,
        };
        let axes = batch.len();
        Ok(Self {
            a: a.reshape([own.iter().product(), m, k])?,
            b: match axes {
                0 => b.clone(),
                _ => b.broadcast([batch, &[k, n]].concat())?,
            },
            groups: [(0..axes).collect(), vec![axes], vec![axes + 1]],
            is_transposed,
        })
    }

    /// The contiguous `[batch, m, n]`, in the type that it was summed in.
    pub(super) fn run(
        &self,
        bias: Option<(Bias, &Array<Dynamic>)>,
        activation: Activation,
    ) -> Result<RawBuffer> {
        // Unsigned integers wrap as signed ones do.
        match widened(self.a.element()?) {
            Scalar::F32 => self.run_as::<f32>(bias, activation),
            Scalar::F64 => self.run_as::<f64>(bias, activation),
            Scalar::I32 | Scalar::U32 => self.run_as::<i32>(bias, activation),
            _ => self.run_as::<i64>(bias, activation),
        }
    }

    fn run_as<T: Term>(
        &self,
        bias: Option<(Bias, &Array<Dynamic>)>,
        activation: Activation,
    ) -> Result<RawBuffer> {
        let a = with_dense_rows::<T>(&self.a)?;
        let mut finish = Finish::new(&a, bias, activation)?;
        finish.along = match finish.along {
            Bias::Rows if self.is_transposed => Bias::Columns,
            Bias::Columns if self.is_transposed => Bias::Rows,
            along => along,
        };
        let operands = Operands {
            b: Fused::new(&self.b, self.groups.each_ref().map(|axes| &axes[..]))?,
            is_by_columns: self.step(1)? < self.step(2)?,
            a,
            finish,
        };
        let (device, [batch, _, n], m) = (self.a.device()?, operands.b.shape(), self.a.shape()?[1]);
        let (shape, axes) = match self.is_transposed {
            true => ([batch, n, m], [0, 2, 1]),
            false => ([batch, m, n], [0, 1, 2]),
        };
        let result: Buffer<T, 3> = device.unwritten(shape)?;
        let c = &mut result.permute(axes)?;
        match Registers::of::<T>(device) {
            _ if m <= FEW_ROWS => thin::multiply(c, &operands)?,
            Some(registers) => operands.tuned(
                "lanework matmul",
                &blocked::Tile::candidates(registers, n),
                c,
                blocked::multiply,
            )?,
            None => operands.tuned(
                "lanework tiled matmul",
                &tiled::Tile::candidates(m, n),
                c,
                tiled::multiply,
            )?,
        }
        Ok(result.into_raw())
    }

    /// The distance between neighbours along one of the right side's three axes.
    fn step(&self, group: usize) -> Result<usize> {
        let (shape, strides) = (self.b.shape()?, self.b.node()?.strides()?);
        let last = (self.groups[group].iter()).rfind(|&&axis| shape[axis] > 1);
        let step = last.zip(strides).map(|(&axis, strides)| strides[axis]);
        Ok(step.map_or(usize::MAX, isize::unsigned_abs))
    }
}

impl<T: Term> Operands<T> {
    /// Multiplies with the tile that the tuner has chosen, or else the first. All add their terms in the same order.
    fn tuned<Tile: Copy + std::fmt::Debug>(
        &self,
        task: &str,
        tiles: &[Tile],
        c: &mut Buffer<T, 3>,
        multiply: fn(&mut Buffer<T, 3>, &Self, Tile) -> Result<()>,
    ) -> Result<()> {
        let ([batch, m, n], k) = (c.shape(), self.b.shape()[1]);
        let shape = [batch, m, k, n, self.is_by_columns.into()];
        (Tunable::new(task, tiles).overwrites()).run(shape, c, |&tile, c| multiply(c, self, tile))
    }
}

/// Whether `bᵀ · aᵀ` is quicker: it has few rows, or it spares a CPU the transposing of a large `b` while packing it.
fn gains_by_transposing(b: &Array<Dynamic>, [m, k, n]: [usize; 3]) -> Result<bool> {
    if m.min(n) <= FEW_ROWS {
        return Ok(n < m);
    }
    let (raw, has_vectors) = (b.raw()?, b.device()?.info().vector_bits > 0);
    let is_ready = raw.strides().iter().nth_back(1) == Some(&1) && raw.element().bits() >= 32;
    Ok(has_vectors && is_ready && 4 * m <= k.min(n))
}

/// The batch axes, and the last two.
fn split(matrices: &Array<Dynamic>) -> Result<(&[usize], [usize; 2])> {
    let (batch, &matrix) = (matrices.shape()?.split_last_chunk()).expect("it has two axes");
    Ok((batch, matrix))
}

/// An array as `T`, with no gaps along its last axis.
pub(super) fn with_dense_rows<T: Term>(array: &Array<Dynamic>) -> Result<Array<T>> {
    let array = array.cast::<T>();
    match array.raw()?.strides().last() {
        Some(1) => Ok(array),
        _ => array.contiguous(),
    }
}
