//! Scaled dot-product attention, which never stores the scores.

mod kernels;

use lanework_client::{Buffer, Error, Result};
use lanework_ir::Scalar;
use lanework_lang::prelude::*;

use self::kernels::{KEYS, QUERIES, attend_by_keys, attend_by_queries};
use crate::axes::broadcast;
use crate::kind::{float, unfit};
use crate::lazy::Fused;
use crate::{Array, Dynamic, FloatKind, Kind};

const NAME: &str = "attention";

/// The options of [`Array::attention`]. At first each query sees every key, and the scale is `1 / sqrt(width)`.
#[derive(Clone, Debug, Default)]
pub struct Attention {
    scale: Option<f64>,
    cap: Option<f64>,
    is_causal: bool,
    mask: Option<Array<bool>>,
    bias: Option<Array<Dynamic>>,
}

impl Attention {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the factor of the dot products.
    pub fn scale(self, scale: f64) -> Self {
        Self {
            scale: Some(scale),
            ..self
        }
    }

    /// Bounds the scaled dot products softly, as `cap · tanh(x / cap)`. The cap must be positive, and the bias is added after it.
    pub fn soft_cap(self, cap: f64) -> Self {
        Self {
            cap: Some(cap),
            ..self
        }
    }

    /// Hides later keys. The last query is at the last key, so keys from a cache come before all the queries.
    pub fn causal(self) -> Self {
        Self {
            is_causal: true,
            ..self
        }
    }

    /// Hides the keys where this is `false`. It broadcasts to `[.., queries, keys]`.
    pub fn mask(self, mask: &Array<bool>) -> Self {
        Self {
            mask: Some(mask.clone()),
            ..self
        }
    }

    /// Adds this to the scaled scores. It broadcasts to `[.., queries, keys]`, and −∞ hides a key.
    pub fn bias<T: FloatKind>(self, bias: &Array<T>) -> Self {
        Self {
            bias: Some(bias.dynamic().clone()),
            ..self
        }
    }

    /// What is added to the scores, which is computed where it is read.
    fn addend(&self, queries: &Array<Dynamic>, shape: &[usize]) -> Result<Array<Dynamic>> {
        let wide = queries.float_type(NAME)?;
        let mut addend = Array::zeros_of(queries.device()?, shape, wide)?;
        for given in self.bias.iter().chain(self.mask.iter().map(Array::dynamic)) {
            if broadcast(NAME, given.shape()?, shape)? != shape {
                return Err(Error::shapes(
                    NAME,
                    given.shape()?,
                    shape,
                    "a mask or a bias must broadcast to the scores",
                ));
            }
        }
        if let Some(bias) = &self.bias {
            queries.check_alike(NAME, bias)?;
            addend += bias.cast_to(wide);
        }
        Ok(match &self.mask {
            Some(mask) => addend.select(mask, f64::NEG_INFINITY),
            None => addend,
        })
    }
}

impl<T: FloatKind> Array<T> {
    /// `softmax(self · keysᵀ · scale) · values`, in one kernel.
    ///
    /// The shapes are `[.., queries, width]`, `[.., keys, width]` and `[.., keys, outputs]`, whose first axes broadcast. A query that
    /// sees no key gives zeros. A NaN or an infinity among the values may reach a query from which it is hidden.
    ///
    /// ```
    /// # mod lanework { pub use lanework_array as array; }
    /// use lanework::array::{Array, Attention};
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let alike = Array::upload(&device, [2, 1], &[0.0_f32, 0.0])?;
    /// let values = Array::upload(&device, [2, 1], &[1.0, 3.0])?;
    /// let means = alike.attention(&alike, &values, &Attention::new().causal())?;
    /// assert_eq!(means.to_vec()?, [1.0, 2.0]);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn attention(&self, keys: &Self, values: &Self, options: &Attention) -> Result<Self> {
        attention([self, keys, values].map(Array::dynamic), options).map(Array::retyped)
    }
}

fn attention(arrays: [&Array<Dynamic>; 3], options: &Attention) -> Result<Array<Dynamic>> {
    let [queries, keys, values] = arrays;
    queries.check_alike(NAME, keys)?;
    queries.check_alike(NAME, values)?;
    if let Some(cap) = options.cap.filter(|&cap| cap.is_nan() || cap <= 0.0) {
        let reason = format!("the soft cap is {cap}");
        return Err(Error::operation(
            "`attention`",
            reason,
            "a soft cap must be positive",
        ));
    }
    let (q, k, v) = (queries.shape()?, keys.shape()?, values.shape()?);
    let fits = |fits, left, right, rule| {
        if fits {
            Ok(())
        } else {
            Err(Error::shapes(NAME, left, right, rule))
        }
    };
    let rule = "queries and keys have at least two axes, and last ones of one length";
    fits(
        q.len() > 1 && k.len() > 1 && q.last() == k.last(),
        q,
        k,
        rule,
    )?;
    fits(
        v.len() > 1 && v[v.len() - 2] == k[k.len() - 2],
        k,
        v,
        "there must be a value for each key",
    )?;
    let [of_q, of_k, of_v] = [q, k, v].map(|shape| &shape[..shape.len() - 2]);
    let rule = "the axes before the last two must broadcast";
    let batch = broadcast(NAME, of_q, of_k).map_err(|_| Error::shapes(NAME, q, k, rule))?;
    let other = if broadcast(NAME, of_k, of_v).is_err() {
        k
    } else {
        q
    };
    let batch = broadcast(NAME, &batch, of_v).map_err(|_| Error::shapes(NAME, other, v, rule))?;

    let with = |last: &[usize]| [&batch, last].concat();
    let addend = options.addend(queries, &with(&[q[q.len() - 2], k[k.len() - 2]]))?;
    // The kernels take two batch axes, so that heads may lie anywhere.
    let (outer, heads) = batch.split_at(batch.len().saturating_sub(1));
    let two = [outer, heads].map(|axes| axes.iter().product::<usize>());
    let four = |array: &Array<Dynamic>| {
        let shape = array.shape()?;
        let last = &shape[shape.len() - 2..];
        array.broadcast(with(last))?.reshape([&two, last].concat())
    };
    let arrays = [four(queries)?, four(keys)?, four(values)?];
    let scale = (options.scale).unwrap_or(1.0 / (q[q.len() - 1].max(1) as f64).sqrt());
    let run = match queries.element()? {
        Scalar::F16 => run::<f16, f32>,
        Scalar::BF16 => run::<bf16, f32>,
        Scalar::F32 => run::<f32, f32>,
        Scalar::F64 => run::<f64, f64>,
        other => return Err(unfit(NAME, other)),
    };
    let result = run(arrays, &addend, scale, options)?;
    Ok(result
        .reshape(with(&[q[q.len() - 2], v[v.len() - 1]]))?
        .cast_to(queries.element()?))
}

/// For arrays of `T`, computed in `F`.
fn run<T: Float + Kind, F: Float + Kind>(
    arrays: [Array<Dynamic>; 3],
    addend: &Array<Dynamic>,
    scale: f64,
    options: &Attention,
) -> Result<Array<Dynamic>> {
    let [q, k, v] = arrays.map(Array::retyped::<T>);
    let (&[outer, heads, queries, width], &[.., keys, outputs]) = (q.shape()?, v.shape()?) else {
        unreachable!("the arrays have four axes");
    };
    let (device, batch) = (q.device()?, outer * heads);
    let axes = Vec::from_iter(0..addend.rank()?);
    let (first, last) = axes.split_at(axes.len() - 2);
    let x = Fused::<F, 3>::new(addend, [first, &last[..1], &last[1..]])?;
    // A cap that the type cannot hold bounds nothing.
    let cap = options.cap.filter(|&cap| float::<F>(cap).is_finite());
    let (factors, is_capped) = ([scale, cap.unwrap_or(1.0)].map(float::<F>), cap.is_some());
    // Query `i` sees the keys before `i + 1 + reach - queries`.
    let reach = if options.is_causal {
        keys
    } else {
        keys + queries
    };
    let mut result: Buffer<F, 3> = device.unwritten([batch, queries, outputs])?;
    if queries < QUERIES / 4 {
        x.bind(attend_by_keys(
            &mut result,
            &x,
            &q,
            &k,
            &v,
            factors,
            is_capped,
            reach,
        ))?
        .launch(&[batch, queries, KEYS])?;
    } else {
        let tiles = queries.div_ceil(QUERIES);
        let mut work = device.unwritten([batch * tiles, width + outputs, QUERIES])?;
        let launch = attend_by_queries(
            &mut result,
            &mut work,
            &x,
            &q,
            &k,
            &v,
            factors,
            is_capped,
            reach,
        );
        x.bind(launch)?.launch_groups(&[batch, tiles])?;
    }
    Ok(Array::of(result.into_raw()))
}
