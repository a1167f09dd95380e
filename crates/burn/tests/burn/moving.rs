//! New tensors, views, slices and masks, of each kind.

use burn_backend::{Slice, read_sync, s};

use crate::support::*;

tests!(
    floats_move,
    ints_move,
    bools_move,
    filled,
    windows_that_do_not_fit,
    writes_leave_clones_alone
);

/// Steps of both signs, of which some do not divide the length, and ends that count from the back.
fn slices() -> [Vec<Slice>; 3] {
    [
        s![.., 1..3, 2..-1].into(),
        s![..;-1, ..;2, 1..18;-3].into(),
        s![.., -1].into(),
    ]
}

fn shape_of(slices: &[Slice]) -> Vec<usize> {
    let length =
        |(axis, &whole): (usize, &usize)| slices.get(axis).map_or(whole, |x| x.output_size(whole));
    WHOLE.iter().enumerate().map(length).collect()
}

macro_rules! moves {
    (
        $test:ident, $types:expr, $input:expr;
        $from_data:ident $into_data:ident $device:ident $to_device:ident $empty:ident $zeros:ident $ones:ident
        $reshape:ident $transpose:ident $swap_dims:ident $permute:ident $flip:ident $expand:ident $unfold:ident
        $slice:ident $slice_assign:ident $cat:ident $repeat_dim:ident $mask_where:ident $mask_fill:ident
    ) => {
        fn $test(on: &Target) {
            let input = $input;
            let copy = op!(on device, |x| {
                assert_eq!(B::$device(&x), *device);
                let data = read_sync(B::$into_data(B::$to_device(x, device))).unwrap();
                B::$from_data(data, device)
            });
            on.cover(&copy, $types, &[input(WHOLE)]);
            let new = op!(on device, |x| {
                let (shape, dtype) = (x.shape(), x.dtype().into());
                [B::$empty, B::$zeros, B::$ones].map(|new| new(shape.clone(), device, dtype))
            });
            on.cover(&new, $types, &[input(WHOLE)]);

            each!(on, $types, [input(WHOLE)], |x| (x.clone(), [19, x.shape()[0], 3].into()): $reshape);
            each!(on, $types, [input(WHOLE)], |x| (x): $transpose);
            each!(on, $types, [input(WHOLE)], |x| (x, 0, 2): $swap_dims);
            each!(on, $types, [input(WHOLE)], |x| (x, &[1, 2, 0]): $permute);
            each!(on, $types, [input(WHOLE)], |x| (x, &[0, 2]): $flip);
            each!(on, $types, [input(THIN)], |x| (x.clone(), [2, x.shape()[0], 3, 19].into()): $expand);
            each!(on, $types, [input(WHOLE)], |x| (x, 2, 4, 3): $unfold);
            each!(on, $types, [input(WHOLE)], |x| (x, 1, 2): $repeat_dim);
            each!(on, &$types[..1], [input(THIN)], |x| (x, 1, 2): $repeat_dim);
            each!(on, $types, [input(WHOLE), input(THIN)], |x, y| (vec![x, y.clone(), y], 1): $cat);
            for (k, slices) in slices().iter().enumerate() {
                let types = if k == 1 { $types } else { &$types[..1] };
                each!(on, types, [input(WHOLE)], |x| (x, slices): $slice);
                let inputs = [input(WHOLE), input(&shape_of(slices))];
                each!(on, types, inputs, |x, values| (x, slices, values): $slice_assign);
            }

            let inputs = [input(THIN), bools(WHOLE), input(&[1, 3, 1])];
            each!(on, $types, inputs, |x, mask, values| (x, mask, values): $mask_where);
            each!(on, $types, [input(WHOLE), bools(THIN)], |x, mask| (x, mask, 1.into()): $mask_fill);
        }
    };
}

moves! {
    floats_move, FLOATS, floats;
    float_from_data float_into_data float_device float_to_device float_empty float_zeros float_ones
    float_reshape float_transpose float_swap_dims float_permute float_flip float_expand float_unfold
    float_slice float_slice_assign float_cat float_repeat_dim float_mask_where float_mask_fill
}

moves! {
    ints_move, INTS, |shape: &[usize]| ints(shape, -128..128);
    int_from_data int_into_data int_device int_to_device int_empty int_zeros int_ones
    int_reshape int_transpose int_swap_dims int_permute int_flip int_expand int_unfold
    int_slice int_slice_assign int_cat int_repeat_dim int_mask_where int_mask_fill
}

moves! {
    bools_move, BOOL, bools;
    bool_from_data bool_into_data bool_device bool_to_device bool_empty bool_zeros bool_ones
    bool_reshape bool_transpose bool_swap_dims bool_permute bool_flip bool_expand bool_unfold
    bool_slice bool_slice_assign bool_cat bool_repeat_dim bool_mask_where bool_mask_fill
}

fn filled(on: &Target) {
    let full =
        op!(on device, |x| B::float_full(x.shape(), (-2.5).into(), device, x.dtype().into()));
    on.cover(&full, FLOATS, &[floats(WHOLE)]);
    let full = op!(on device, |x| B::int_full(x.shape(), 127.into(), device, x.dtype().into()));
    on.cover(&full, INTS, &[ints(WHOLE, 0..1)]);
}

/// `burn-ndarray` panics where there is no window.
fn windows_that_do_not_fit(on: &Target) {
    let none = op!(|x| B::float_unfold(x, 1, 4, 1), plain: |_| vec![floats(&[2, 0, 19, 4])]);
    on.sweep(&none, F32, &[floats(WHOLE)]);
}

fn writes_leave_clones_alone(on: &Target) {
    let shifted = op!(|x, i| {
        let (head, doubled) = (
            B::float_slice(x.clone(), &[s![..-1]]),
            B::float_add(x.clone(), x.clone()),
        );
        let shifted = B::float_slice_assign(x.clone(), &[s![1..]], head.clone());
        let added = B::float_select_add(x.clone(), 0, i, x.clone());
        [shifted, added, head, doubled, x]
    });
    on.check(
        &shifted,
        DType::F32,
        Layout::Contiguous,
        &[floats(&[19]), indices(&[19], 19)],
    );
}
