//! The operations on int tensors.

use std::ops::Range;

use burn_backend::ops::IntTensorOps;
use burn_backend::{
    BoolDType, Element, FloatDType, IntDType, Scalar, Shape, Slice, TensorData, get_device_settings,
};
use lanework::array::Update;
use lanework::ir::Scalar as Type;

use super::order::{Ranking, can_index};
use super::{arithmetic, create, done, element};
use crate::dtype::scalar_of;
use crate::{Lanework, LaneworkDevice, LaneworkTensor};

impl<F: Element, I: Element> IntTensorOps<Self> for Lanework<F, I> {
    for_any_kind! {
        dtype: IntDType, update: Update::Add;
        int_from_data, int_into_data, int_device, int_to_device;
        int_empty, int_zeros, int_ones;
        int_reshape, int_swap_dims, int_permute, int_flip, int_expand, int_unfold;
        int_slice, int_slice_assign, int_cat, int_repeat_dim;
        int_mask_where, int_mask_fill;
        int_gather, int_scatter_add, int_select, int_select_add;
    }

    for_numbers! {
        dtype: IntDType;
        int_full, int_random, int_matmul;
        int_clamp_min, int_clamp_max, int_clamp;
        int_cumsum, int_cumprod, int_cummin, int_cummax;
        int_gather_nd, int_scatter_nd, int_sort, int_topk;
    }

    casts! {
        int_cast(IntDType);
        int_into_float(FloatDType);
    }

    of_one! {
        int_neg: |x| 0 - x;
        int_abs: |x| x.abs();
        int_sign: |x| arithmetic::sign(&x);
        bitwise_not: |x| !x;
    }

    of_two! {
        int_add, int_add_scalar: |x, y| x + y;
        int_sub, int_sub_scalar: |x, y| x - y;
        int_mul, int_mul_scalar: |x, y| x * y;
        int_div, int_div_scalar: |x, y| x / y;
        int_remainder, int_remainder_scalar: |x, y| arithmetic::remainder(&x, &y);
        int_powi, int_powi_scalar_impl: |x, n| x.pow(n.cast_to(element(&x)));
        bitwise_and, bitwise_and_scalar: |x, y| x & y;
        bitwise_or, bitwise_or_scalar: |x, y| x | y;
        bitwise_xor, bitwise_xor_scalar: |x, y| x ^ y;
        bitwise_left_shift, bitwise_left_shift_scalar: |x, n| arithmetic::shift_left(&x, &n);
        bitwise_right_shift, bitwise_right_shift_scalar: |x, n| arithmetic::shift_right(&x, &n);
    }

    comparisons! {
        int_equal, int_equal_elem: eq;
        int_not_equal, int_not_equal_elem: ne;
        int_lower, int_lower_elem: lt;
        int_lower_equal, int_lower_equal_elem: le;
        int_greater, int_greater_elem: gt;
        int_greater_equal, int_greater_equal_elem: ge;
    }

    reductions! {
        int_sum, int_sum_dim: |x, axes| x.sum(axes);
        int_prod, int_prod_dim: |x, axes| x.product(axes);
        int_mean, int_mean_dim: |x, axes| arithmetic::whole_mean(&x, axes);
        int_min, int_min_dim: |x, axes| x.min(axes);
        int_max, int_max_dim: |x, axes| x.max(axes);
        int_max_abs, int_max_abs_dim: |x, axes| x.abs().max(axes);
        int_any, int_any_dim, BoolDType: |x, axes| x.any(axes);
        int_all, int_all_dim, BoolDType: |x, axes| x.all(axes);
    }

    fn int_arange_step(
        range: Range<i64>,
        step: usize,
        device: &LaneworkDevice,
        dtype: IntDType,
    ) -> LaneworkTensor {
        done(create::steps(range, step, device, scalar_of(dtype)))
    }

    fn int_argmin(tensor: LaneworkTensor, dim: usize) -> LaneworkTensor {
        let index = Self::index_type(&tensor);
        Ranking::Least.indices(tensor, dim, index)
    }

    fn int_argmax(tensor: LaneworkTensor, dim: usize) -> LaneworkTensor {
        let index = Self::index_type(&tensor);
        Ranking::Greatest.indices(tensor, dim, index)
    }

    fn int_argtopk(tensor: LaneworkTensor, dim: usize, k: usize) -> LaneworkTensor {
        let index = Self::index_type(&tensor);
        Ranking::Top(k).indices(tensor, dim, index)
    }

    fn int_argsort(tensor: LaneworkTensor, dim: usize, descending: bool) -> LaneworkTensor {
        let index = Self::sort_index_type(&tensor, dim);
        Ranking::All { descending }.indices(tensor, dim, index)
    }

    fn int_min_dim_with_indices(
        tensor: LaneworkTensor,
        dim: usize,
    ) -> (LaneworkTensor, LaneworkTensor) {
        let index = Self::index_type(&tensor);
        Ranking::Least.both(tensor, dim, index)
    }

    fn int_max_dim_with_indices(
        tensor: LaneworkTensor,
        dim: usize,
    ) -> (LaneworkTensor, LaneworkTensor) {
        let index = Self::index_type(&tensor);
        Ranking::Greatest.both(tensor, dim, index)
    }

    fn int_sort_with_indices(
        tensor: LaneworkTensor,
        dim: usize,
        descending: bool,
    ) -> (LaneworkTensor, LaneworkTensor) {
        let index = Self::sort_index_type(&tensor, dim);
        Ranking::All { descending }.both(tensor, dim, index)
    }
}

impl<F: Element, I: Element> Lanework<F, I> {
    /// The default int type of a tensor's device.
    fn index_type(tensor: &LaneworkTensor) -> Type {
        scalar_of(get_device_settings::<Self>(&tensor.device()).int_dtype)
    }

    /// Burn gives the indices of a sort the tensor's own type, which a long axis may outgrow.
    fn sort_index_type(tensor: &LaneworkTensor, dim: usize) -> Type {
        match tensor.dims().get(dim) {
            Some(&length) if can_index(tensor.element(), length) => tensor.element(),
            _ => Self::index_type(tensor),
        }
    }
}
