//! The operations on float tensors.

use burn_backend::ops::{FloatTensorOps, GridSampleOptions};
use burn_backend::{BoolDType, Element, FloatDType, IntDType, Scalar, Shape, Slice, TensorData};
use lanework::array::Update;

use super::order::Ranking;
use super::{arithmetic, done};
use crate::dtype::scalar_of;
use crate::{Lanework, LaneworkDevice, LaneworkTensor, modules};

impl<F: Element, I: Element> FloatTensorOps<Self> for Lanework<F, I> {
    for_any_kind! {
        dtype: FloatDType, update: Update::Add;
        float_from_data, float_into_data, float_device, float_to_device;
        float_empty, float_zeros, float_ones;
        float_reshape, float_swap_dims, float_permute, float_flip, float_expand, float_unfold;
        float_slice, float_slice_assign, float_cat, float_repeat_dim;
        float_mask_where, float_mask_fill;
        float_gather, float_scatter_add, float_select, float_select_add;
    }

    for_numbers! {
        dtype: FloatDType;
        float_full, float_random, float_matmul;
        float_clamp_min, float_clamp_max, float_clamp;
        float_cumsum, float_cumprod, float_cummin, float_cummax;
        float_gather_nd, float_scatter_nd, float_sort, float_topk;
    }

    casts! {
        float_cast(FloatDType);
        float_into_int(IntDType);
    }

    of_one! {
        float_neg: |x| -x;
        float_abs: |x| x.abs();
        float_sign: |x| arithmetic::sign(&x);
        float_recip: |x| 1.0 / x;
        float_sqrt: |x| x.sqrt();
        float_exp: |x| x.exp();
        float_log: |x| x.ln();
        float_log1p: |x| x.ln_1p();
        float_sin: |x| x.sin();
        float_cos: |x| x.cos();
        float_tan: |x| x.tan();
        float_asin: |x| x.asin();
        float_acos: |x| x.acos();
        float_atan: |x| x.atan();
        float_sinh: |x| x.sinh();
        float_cosh: |x| x.cosh();
        float_tanh: |x| x.tanh();
        float_asinh: |x| x.asinh();
        float_acosh: |x| x.acosh();
        float_atanh: |x| x.atanh();
        float_erf: |x| x.erf();
        float_round: |x| x.round_ties_even();
        float_floor: |x| x.floor();
        float_ceil: |x| x.ceil();
        float_trunc: |x| x.trunc();
    }

    of_two! {
        float_add, float_add_scalar: |x, y| x + y;
        float_sub, float_sub_scalar: |x, y| x - y;
        float_mul, float_mul_scalar: |x, y| x * y;
        float_div, float_div_scalar: |x, y| x / y;
        float_remainder, float_remainder_scalar: |x, y| arithmetic::remainder(&x, &y);
        float_powf: |x, y| x.powf(y);
        float_powi: |x, n| arithmetic::whole_power(&x, &n);
        float_atan2: |y, x| y.atan2(x);
    }

    comparisons! {
        float_equal, float_equal_elem: eq;
        float_not_equal, float_not_equal_elem: ne;
        float_lower, float_lower_elem: lt;
        float_lower_equal, float_lower_equal_elem: le;
        float_greater, float_greater_elem: gt;
        float_greater_equal, float_greater_equal_elem: ge;
    }

    reductions! {
        float_sum, float_sum_dim: |x, axes| x.sum(axes);
        float_prod, float_prod_dim: |x, axes| x.product(axes);
        float_mean, float_mean_dim: |x, axes| x.mean(axes);
        float_min, float_min_dim: |x, axes| x.min(axes);
        float_max, float_max_dim: |x, axes| x.max(axes);
        float_max_abs, float_max_abs_dim: |x, axes| x.abs().max(axes);
        float_any, float_any_dim, BoolDType: |x, axes| x.any(axes);
        float_all, float_all_dim, BoolDType: |x, axes| x.all(axes);
    }

    fn float_powf_scalar(tensor: LaneworkTensor, value: Scalar) -> LaneworkTensor {
        LaneworkTensor::new(arithmetic::power(&tensor.into_array(), value.elem()))
    }

    fn float_powf_scalar_impl(tensor: LaneworkTensor, value: Scalar) -> LaneworkTensor {
        Self::float_powf_scalar(tensor, value)
    }

    fn float_powi_scalar(lhs: LaneworkTensor, rhs: Scalar) -> LaneworkTensor {
        Self::float_powf_scalar(lhs, Scalar::Int(rhs.elem()))
    }

    fn float_is_nan(tensor: LaneworkTensor, _: BoolDType) -> LaneworkTensor {
        LaneworkTensor::new(tensor.into_array().is_nan())
    }

    fn float_is_inf(tensor: LaneworkTensor, _: BoolDType) -> LaneworkTensor {
        let x = tensor.into_array();
        LaneworkTensor::new(!(x.is_finite() | x.is_nan()))
    }

    fn float_cross(lhs: LaneworkTensor, rhs: LaneworkTensor, dim: usize) -> LaneworkTensor {
        done(arithmetic::cross(&lhs.into_array(), &rhs.into_array(), dim))
    }

    fn float_argmin(tensor: LaneworkTensor, dim: usize, dtype: IntDType) -> LaneworkTensor {
        Ranking::Least.indices(tensor, dim, scalar_of(dtype))
    }

    fn float_argmax(tensor: LaneworkTensor, dim: usize, dtype: IntDType) -> LaneworkTensor {
        Ranking::Greatest.indices(tensor, dim, scalar_of(dtype))
    }

    fn float_argtopk(
        tensor: LaneworkTensor,
        dim: usize,
        k: usize,
        dtype: IntDType,
    ) -> LaneworkTensor {
        Ranking::Top(k).indices(tensor, dim, scalar_of(dtype))
    }

    fn float_argsort(
        tensor: LaneworkTensor,
        dim: usize,
        descending: bool,
        dtype: IntDType,
    ) -> LaneworkTensor {
        Ranking::All { descending }.indices(tensor, dim, scalar_of(dtype))
    }

    fn float_min_dim_with_indices(
        tensor: LaneworkTensor,
        dim: usize,
        dtype: IntDType,
    ) -> (LaneworkTensor, LaneworkTensor) {
        Ranking::Least.both(tensor, dim, scalar_of(dtype))
    }

    fn float_max_dim_with_indices(
        tensor: LaneworkTensor,
        dim: usize,
        dtype: IntDType,
    ) -> (LaneworkTensor, LaneworkTensor) {
        Ranking::Greatest.both(tensor, dim, scalar_of(dtype))
    }

    fn float_sort_with_indices(
        tensor: LaneworkTensor,
        dim: usize,
        descending: bool,
        dtype: IntDType,
    ) -> (LaneworkTensor, LaneworkTensor) {
        Ranking::All { descending }.both(tensor, dim, scalar_of(dtype))
    }

    fn float_grid_sample_2d(
        tensor: LaneworkTensor,
        grid: LaneworkTensor,
        options: GridSampleOptions,
    ) -> LaneworkTensor {
        modules::grid_sample(tensor, grid, options)
    }
}
