//! Methods of Burn's traits that differ only in their names, and in a line of work.

/// `name: |x| array;`
macro_rules! of_one {
    ($($name:ident: |$x:ident| $work:expr;)*) => {$(
        fn $name(tensor: LaneworkTensor) -> LaneworkTensor {
            let $x = tensor.into_array();
            LaneworkTensor::new($work)
        }
    )*};
}

/// `name, name_with_a_number: |x, y| array;`, where the second name is optional.
macro_rules! of_two {
    ($($name:ident $(, $with_number:ident)?: |$x:ident, $y:ident| $work:expr;)*) => {$(
        fn $name(lhs: LaneworkTensor, rhs: LaneworkTensor) -> LaneworkTensor {
            let ($x, $y) = (lhs.into_array(), rhs.into_array());
            LaneworkTensor::new($work)
        }

        of_two!(@number $($with_number)?: |$x, $y| $work);
    )*};
    (@number : $($work:tt)*) => {};
    (@number $name:ident: |$x:ident, $y:ident| $work:expr) => {
        fn $name(lhs: LaneworkTensor, rhs: Scalar) -> LaneworkTensor {
            let $x = lhs.into_array();
            let $y = super::beside(&$x, rhs);
            LaneworkTensor::new($work)
        }
    };
}

/// `name, name_with_a_number: method;`
macro_rules! comparisons {
    ($($name:ident, $with_number:ident: $method:ident;)*) => {$(
        fn $name(lhs: LaneworkTensor, rhs: LaneworkTensor, _: BoolDType) -> LaneworkTensor {
            LaneworkTensor::new(lhs.into_array().$method(rhs.into_array()))
        }

        fn $with_number(lhs: LaneworkTensor, rhs: Scalar, _: BoolDType) -> LaneworkTensor {
            let x = lhs.into_array();
            LaneworkTensor::new(x.$method(super::beside(&x, rhs)))
        }
    )*};
}

/// `name, name_along_an_axis: |x, axes| result;`. The names may be followed by the type of a last argument that is not needed.
macro_rules! reductions {
    ($($name:ident, $along:ident $(, $unused:ty)?: |$x:ident, $axes:ident| $work:expr;)*) => {$(
        fn $name(tensor: LaneworkTensor $(, _: $unused)?) -> LaneworkTensor {
            let ($x, $axes) = (tensor.into_array(), ..);
            super::done($work.and_then(|result| result.reshape(1)))
        }

        fn $along(tensor: LaneworkTensor, dim: usize $(, _: $unused)?) -> LaneworkTensor {
            let ($x, $axes) = (tensor.into_array(), lanework::array::Keep(dim));
            super::done($work)
        }
    )*};
}

/// `name(Type);`: a tensor as another type.
macro_rules! casts {
    ($($name:ident($dtype:ty);)*) => {$(
        fn $name(tensor: LaneworkTensor, dtype: $dtype) -> LaneworkTensor {
            LaneworkTensor::new(tensor.into_array().cast_to(crate::dtype::scalar_of(dtype)))
        }
    )*};
}

/// What tensors of all three kinds have. `update` is how `scatter` and `select_assign` combine elements.
macro_rules! for_any_kind {
    (
        dtype: $dtype:ty, update: $update:expr;
        $from_data:ident, $into_data:ident, $device:ident, $to_device:ident;
        $empty:ident, $zeros:ident, $ones:ident;
        $reshape:ident, $swap_dims:ident, $permute:ident, $flip:ident, $expand:ident, $unfold:ident;
        $slice:ident, $slice_assign:ident, $cat:ident, $repeat_dim:ident;
        $mask_where:ident, $mask_fill:ident;
        $gather:ident, $scatter:ident, $select:ident, $select_assign:ident;
    ) => {
        fn $from_data(data: TensorData, device: &LaneworkDevice) -> LaneworkTensor {
            crate::data::upload(data, device)
        }

        fn $into_data(
            tensor: LaneworkTensor,
        ) -> impl Future<Output = Result<TensorData, burn_backend::ExecutionError>> + Send {
            crate::data::read(tensor)
        }

        fn $device(tensor: &LaneworkTensor) -> LaneworkDevice {
            tensor.device()
        }

        fn $to_device(tensor: LaneworkTensor, device: &LaneworkDevice) -> LaneworkTensor {
            super::done(tensor.into_array().to(device.lanework()))
        }

        fn $empty(shape: Shape, device: &LaneworkDevice, dtype: $dtype) -> LaneworkTensor {
            Self::$zeros(shape, device, dtype)
        }

        fn $zeros(shape: Shape, device: &LaneworkDevice, dtype: $dtype) -> LaneworkTensor {
            super::done(super::create::full(&shape, 0.into(), device, dtype.into()))
        }

        fn $ones(shape: Shape, device: &LaneworkDevice, dtype: $dtype) -> LaneworkTensor {
            super::done(super::create::full(&shape, 1.into(), device, dtype.into()))
        }

        fn $reshape(tensor: LaneworkTensor, shape: Shape) -> LaneworkTensor {
            super::done(tensor.into_array().reshape(&shape[..]))
        }

        fn $swap_dims(tensor: LaneworkTensor, dim1: usize, dim2: usize) -> LaneworkTensor {
            super::done(tensor.into_array().swap_axes(dim1, dim2))
        }

        fn $permute(tensor: LaneworkTensor, axes: &[usize]) -> LaneworkTensor {
            super::done(tensor.into_array().permute(axes))
        }

        fn $flip(tensor: LaneworkTensor, axes: &[usize]) -> LaneworkTensor {
            super::done(super::arrange::flip(tensor.into_array(), axes))
        }

        fn $expand(tensor: LaneworkTensor, shape: Shape) -> LaneworkTensor {
            super::done(tensor.into_array().broadcast(&shape[..]))
        }

        fn $unfold(tensor: LaneworkTensor, dim: usize, size: usize, step: usize) -> LaneworkTensor {
            super::done(tensor.into_array().windows(dim, size, step))
        }

        fn $slice(tensor: LaneworkTensor, slices: &[Slice]) -> LaneworkTensor {
            super::done(super::arrange::slice(tensor.into_array(), slices))
        }

        fn $slice_assign(
            tensor: LaneworkTensor,
            slices: &[Slice],
            value: LaneworkTensor,
        ) -> LaneworkTensor {
            let (x, value) = (tensor.into_array(), value.into_array());
            super::done(super::arrange::assign(x, slices, value))
        }

        fn $cat(tensors: Vec<LaneworkTensor>, dim: usize) -> LaneworkTensor {
            super::done(super::arrange::join(tensors, dim))
        }

        fn $repeat_dim(tensor: LaneworkTensor, dim: usize, times: usize) -> LaneworkTensor {
            super::done(super::arrange::repeat(tensor.into_array(), dim, times))
        }

        fn $mask_where(
            tensor: LaneworkTensor,
            mask: LaneworkTensor,
            value: LaneworkTensor,
        ) -> LaneworkTensor {
            let (x, value) = (tensor.into_array(), value.into_array());
            super::done(mask.into_array().typed().map(|mask| value.select(&mask, x)))
        }

        fn $mask_fill(
            tensor: LaneworkTensor,
            mask: LaneworkTensor,
            value: Scalar,
        ) -> LaneworkTensor {
            let x = tensor.into_array();
            let value = super::beside(&x, value);
            super::done(mask.into_array().typed().map(|mask| value.select(&mask, x)))
        }

        fn $gather(dim: usize, tensor: LaneworkTensor, indices: LaneworkTensor) -> LaneworkTensor {
            super::done(tensor.into_array().gather(dim, &indices.into_array()))
        }

        fn $scatter(
            dim: usize,
            tensor: LaneworkTensor,
            indices: LaneworkTensor,
            value: LaneworkTensor,
        ) -> LaneworkTensor {
            let (indices, value) = (indices.into_array(), value.into_array());
            super::done(
                tensor
                    .into_array()
                    .scatter_with(dim, &indices, value, $update),
            )
        }

        fn $select(tensor: LaneworkTensor, dim: usize, indices: LaneworkTensor) -> LaneworkTensor {
            super::done(tensor.into_array().take(dim, &indices.into_array()))
        }

        fn $select_assign(
            tensor: LaneworkTensor,
            dim: usize,
            indices: LaneworkTensor,
            value: LaneworkTensor,
        ) -> LaneworkTensor {
            let (x, indices, value) = (
                tensor.into_array(),
                indices.into_array(),
                value.into_array(),
            );
            super::done(super::index::update_slices(
                x, dim, &indices, value, $update,
            ))
        }
    };
}

/// What float and int tensors have besides. The scans are given in the order of sum, product, minimum and maximum.
macro_rules! for_numbers {
    (
        dtype: $dtype:ty;
        $full:ident, $random:ident, $matmul:ident;
        $clamp_min:ident, $clamp_max:ident, $clamp:ident;
        $cumsum:ident, $cumprod:ident, $cummin:ident, $cummax:ident;
        $gather_nd:ident, $scatter_nd:ident, $sort:ident, $topk:ident;
    ) => {
        fn $full(shape: Shape, value: Scalar, device: &LaneworkDevice, dtype: $dtype) -> LaneworkTensor {
            super::done(super::create::full(&shape, value, device, dtype.into()))
        }

        fn $random(
            shape: Shape,
            distribution: burn_backend::Distribution,
            device: &LaneworkDevice,
            dtype: $dtype,
        ) -> LaneworkTensor {
            super::done(super::random::draw(&shape, distribution, device, dtype.into()))
        }

        fn $matmul(lhs: LaneworkTensor, rhs: LaneworkTensor) -> LaneworkTensor {
            super::done(lhs.into_array().matmul(&rhs.into_array()))
        }

        of_two!(@number $clamp_min: |x, low| x.maximum(low));
        of_two!(@number $clamp_max: |x, high| x.minimum(high));

        fn $clamp(tensor: LaneworkTensor, min: Scalar, max: Scalar) -> LaneworkTensor {
            Self::$clamp_min(Self::$clamp_max(tensor, max), min)
        }

        for_numbers!(@scans $cumsum cumsum, $cumprod cumprod, $cummin cummin, $cummax cummax);

        fn $gather_nd(data: LaneworkTensor, indices: LaneworkTensor) -> LaneworkTensor {
            super::done(super::index::gather_nd(data.into_array(), &indices.into_array()))
        }

        fn $scatter_nd(
            data: LaneworkTensor,
            indices: LaneworkTensor,
            values: LaneworkTensor,
            reduction: burn_backend::tensor::IndexingUpdateOp,
        ) -> LaneworkTensor {
            let (x, indices, values) = (data.into_array(), indices.into_array(), values.into_array());
            super::done(super::index::scatter_nd(x, &indices, &values, reduction))
        }

        fn $sort(tensor: LaneworkTensor, dim: usize, descending: bool) -> LaneworkTensor {
            super::done(super::order::sort(&tensor.into_array(), dim, descending))
        }

        fn $topk(tensor: LaneworkTensor, dim: usize, k: usize) -> LaneworkTensor {
            super::order::Ranking::Top(k).elements(tensor, dim)
        }
    };
    (@scans $($name:ident $method:ident),*) => {$(
        fn $name(tensor: LaneworkTensor, dim: usize) -> LaneworkTensor {
            super::done(tensor.into_array().$method(dim))
        }
    )*};
}
