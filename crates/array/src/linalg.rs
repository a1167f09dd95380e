//! Matrix products, and what is built on them.

mod blocked;
mod convolution;
mod finish;
mod product;
mod quantised;
mod thin;
mod tiled;

use lanework_client::{Error, Result};
use lanework_ir::Scalar;

pub use self::convolution::Conv;
pub use self::finish::Activation;
use self::finish::Bias;
use self::product::Product;
pub use self::quantised::{Bits, Quantised};
use crate::axes::{broadcast, count};
use crate::kind::unfit;
use crate::{Array, Dynamic, FloatKind, Kind};

impl<T: Kind> Array<T> {
    /// The matrix product along the last two axes, by NumPy's rules: the axes before those broadcast, and an array with one axis
    /// is a row on the left and a column on the right. Integers wrap, and 16-bit floats are summed as `f32`.
    ///
    /// ```
    /// # mod lanework { pub use lanework_array as array; }
    /// use lanework::array::Array;
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let a = Array::upload(&device, [2, 2], &[1.0_f32, 2.0, 3.0, 4.0])?;
    /// assert_eq!(a.matmul(&a.transpose()?)?.to_vec()?, [5.0, 11.0, 11.0, 25.0]);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        (self.dynamic())
            .multiplied("matmul", other.dynamic(), None, Activation::None)
            .map(Array::retyped)
    }
}

impl<T: FloatKind> Array<T> {
    /// `activation(self · weights + bias)`, which takes `[.., k]` to `[.., n]`. The weights are `[k, n]` with any strides, so
    /// those that are stored as `[n, k]` are passed transposed. The bias is `[n]`.
    pub fn linear(
        &self,
        weights: &Self,
        bias: Option<&Self>,
        activation: Activation,
    ) -> Result<Self> {
        let (this, bias) = (self.dynamic(), bias.map(Array::dynamic));
        this.check_layer("linear", weights.shape()?, bias)?;
        (this.multiplied("linear", weights.dynamic(), bias, activation)).map(Array::retyped)
    }
}

impl Array<Dynamic> {
    /// Checks the arguments of a layer that takes this array.
    fn check_layer(&self, name: &str, weights: &[usize], bias: Option<&Self>) -> Result<()> {
        self.float_type(name)?;
        let shape = self.shape()?;
        match *weights {
            [k, n] if shape.last() == Some(&k) => self.check_bias(name, weights, n, bias),
            _ => {
                let rule = "the input must be [.., k] and the weights [k, n]";
                Err(Error::shapes(name, shape, weights, rule))
            }
        }
    }

    fn check_bias(
        &self,
        name: &str,
        weights: &[usize],
        outputs: usize,
        bias: Option<&Self>,
    ) -> Result<()> {
        match bias {
            Some(bias) if bias.shape()? != [outputs] => {
                let rule = format!("the bias of these weights must be [{outputs}]");
                Err(Error::shapes(name, weights, bias.shape()?, rule))
            }
            _ => bias.map_or(Ok(()), |bias| self.check_alike(name, bias)),
        }
    }

    fn multiplied(
        &self,
        name: &str,
        other: &Self,
        bias: Option<&Self>,
        activation: Activation,
    ) -> Result<Self> {
        self.check_alike(name, other)?;
        let element = self.element()?;
        if element == Scalar::Bool {
            return Err(unfit(name, element));
        }
        let shape = product_shape(name, self.shape()?, other.shape()?)?;
        if count(&shape)? == 0 {
            return Ok(Self::of(self.device()?.zeros_raw(element, &shape)?));
        }
        let as_matrices = |x: &Self, axis: isize| match x.rank()? {
            1 => x.unsqueeze(axis),
            2 if axis == 1 && x.node()?.unpacks() => Ok(x.clone()),
            _ => x.eval(),
        };
        let (a, b) = (as_matrices(self, 0)?, as_matrices(other, 1)?);
        let bias = bias.map(|bias| (Bias::Columns, bias));
        let result = Product::of_matrices(&a, &b)?.run(bias, activation)?;
        Ok(Self::of(result.reshape(&shape)?).cast_to(element))
    }
}

fn product_shape(name: &str, left: &[usize], right: &[usize]) -> Result<Vec<usize>> {
    let mistake = |rule| Error::shapes(name, left, right, rule);
    let (left_batch, m, left_k) = match left {
        [] => return Err(mistake("each must have an axis")),
        [k] => (&[][..], None, k),
        [batch @ .., m, k] => (batch, Some(m), k),
    };
    let (right_batch, right_k, n) = match right {
        [] => return Err(mistake("each must have an axis")),
        [k] => (&[][..], k, None),
        [batch @ .., k, n] => (batch, k, Some(n)),
    };
    if left_k != right_k {
        return Err(mistake(
            "the first must have as many columns as the second has rows",
        ));
    }
    let mut shape = broadcast(name, left_batch, right_batch)
        .map_err(|_| mistake("the axes before the last two must broadcast"))?;
    shape.extend(m.into_iter().chain(n));
    Ok(shape)
}
