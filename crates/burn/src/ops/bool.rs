//! The operations on bool tensors.

use burn_backend::ops::BoolTensorOps;
use burn_backend::{BoolDType, Element, FloatDType, IntDType, Scalar, Shape, Slice, TensorData};
use lanework::array::Update;

use super::done;
use super::order::as_indices;
use crate::dtype::scalar_of;
use crate::tensor::or_panic;
use crate::{Lanework, LaneworkDevice, LaneworkTensor};

impl<F: Element, I: Element> BoolTensorOps<Self> for Lanework<F, I> {
    for_any_kind! {
        dtype: BoolDType, update: Update::Maximum;
        bool_from_data, bool_into_data, bool_device, bool_to_device;
        bool_empty, bool_zeros, bool_ones;
        bool_reshape, bool_swap_dims, bool_permute, bool_flip, bool_expand, bool_unfold;
        bool_slice, bool_slice_assign, bool_cat, bool_repeat_dim;
        bool_mask_where, bool_mask_fill;
        bool_gather, bool_scatter_or, bool_select, bool_select_or;
    }

    casts! {
        bool_into_int(IntDType);
        bool_into_float(FloatDType);
    }

    of_one! {
        bool_not: |x| !x;
    }

    of_two! {
        bool_equal, bool_equal_elem: |x, y| x.eq(y);
        bool_not_equal, bool_not_equal_elem: |x, y| x.ne(y);
        bool_and: |x, y| x & y;
        bool_or: |x, y| x | y;
    }

    reductions! {
        bool_any, bool_any_dim: |x, axes| x.any(axes);
        bool_all, bool_all_dim: |x, axes| x.all(axes);
    }

    fn bool_argwhere(
        tensor: LaneworkTensor,
        dtype: IntDType,
    ) -> impl Future<Output = LaneworkTensor> + 'static + Send {
        let longest = tensor.dims().iter().copied().max().unwrap_or(0);
        let found = or_panic(tensor.into_array().typed::<bool>()).argwhere_async();
        async move {
            done(as_indices(
                &or_panic(found.await),
                longest,
                scalar_of(dtype),
            ))
        }
    }
}
