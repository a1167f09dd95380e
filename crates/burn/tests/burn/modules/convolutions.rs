//! Convolutions, their transposes, deformable ones, and all their gradients.

use burn_autodiff::Autodiff;
use burn_backend::Slice;
use burn_backend::ops::{ConvOptions, ConvTransposeOptions, DeformConvOptions};

use super::{cases, types, zeros};
use crate::support::*;

tests!(
    along_one_axis,
    along_two_axes,
    along_three_axes,
    empty_batches,
    deformable,
    mistakes_panic
);

/// Along one axis: the input's length, the window, the stride, the padding, the dilation, and a transpose's output padding.
type Along = [usize; 6];

/// The images, the channels, the outputs and the groups.
type Counts = [usize; 4];

/// The input, the weights, the bias and the result's gradient, of a convolution and of a transposed one.
fn inputs<const N: usize>(
    [images, channels, outputs, groups]: Counts,
    axes: [Along; N],
) -> [[Input; 4]; 2] {
    let with = |first: [usize; 2], length: fn(Along) -> usize| {
        floats(&[&first[..], &axes.map(length)].concat())
    };
    let (x, bias) = (with([images, channels], |axis| axis[0]), floats(&[outputs]));
    let plain = [
        x.clone(),
        with([outputs, channels / groups], |axis| axis[1]),
        bias.clone(),
        with([images, outputs], |[n, k, s, p, d, _]| {
            (n + 2 * p - d * (k - 1) - 1) / s + 1
        }),
    ];
    let transposed = [
        x,
        with([channels, outputs / groups], |axis| axis[1]),
        bias,
        with([images, outputs], |[n, k, s, p, d, extra]| {
            (n - 1) * s + d * (k - 1) + 1 + extra - 2 * p
        }),
    ];
    [plain, transposed]
}

fn options<const N: usize>(
    groups: usize,
    axes: [Along; N],
) -> (ConvOptions<N>, ConvTransposeOptions<N>) {
    let [_, _, stride, padding, dilation, extra] =
        std::array::from_fn(|k| axes.map(|axis| axis[k]));
    (
        ConvOptions::new(stride, padding, dilation, groups),
        ConvTransposeOptions::new(stride, padding, extra, dilation, groups),
    )
}

/// Checks the eight methods for a number of axes in each of some cases, and then the first case through `Autodiff`.
macro_rules! family {
    ($on:ident, $cases:expr, $conv:ident $of_x:ident $of_weight:ident $of_bias:ident,
     $transpose:ident $transpose_of_x:ident $transpose_of_weight:ident $transpose_of_bias:ident) => {
        for (number, (counts, axes)) in cases($on, 1, $cases).enumerate() {
            let ([plain, transposed], (o, t)) = (inputs(counts, axes), options(counts[3], axes));
            let all = op!(|x, w, b, g| [
                B::$conv(
                    x.clone(),
                    w.clone(),
                    (number % 2 == 0).then(|| b.clone()),
                    o.clone()
                ),
                B::$of_x(x.clone(), w.clone(), g.clone(), o.clone()),
                B::$of_weight(x.clone(), w, g.clone(), o.clone()),
                B::$of_bias(x, b, g),
            ]);
            $on.sweep(&all.named(stringify!($conv)), types($on, number), &plain);
            let all = op!(|x, w, b, g| [
                B::$transpose(
                    x.clone(),
                    w.clone(),
                    (number % 2 == 0).then(|| b.clone()),
                    t.clone()
                ),
                B::$transpose_of_x(w.clone(), g.clone(), t.clone()),
                B::$transpose_of_weight(x.clone(), w, g.clone(), t.clone()),
                B::$transpose_of_bias(x, b, g),
            ]);
            $on.sweep(
                &all.named(stringify!($transpose)),
                types($on, number),
                &transposed,
            );
            if number == 0 && ($on.is_quick() || $on.is_thorough) {
                $on.sweep(
                    &gradients!(|x, w, b| B::$conv(x, w, Some(b), o.clone())),
                    F32,
                    &plain[..3],
                );
                $on.sweep(
                    &gradients!(|x, w, b| B::$transpose(x, w, Some(b), t.clone())),
                    F32,
                    &transposed[..3],
                );
            }
        }
    };
}

fn along_one_axis(on: &Target) {
    let all = [
        ([2, 4, 6, 2], [[21, 3, 2, 1, 2, 1]]),
        ([1, 3, 3, 3], [[9, 2, 1, 3, 1, 0]]),
        ([2, 2, 3, 1], [[8, 4, 2, 2, 1, 5]]),
    ];
    family!(on, all, conv1d conv1d_x_backward conv1d_weight_backward conv1d_bias_backward,
        conv_transpose1d conv_transpose1d_x_backward conv_transpose1d_weight_backward conv_transpose1d_bias_backward);
}

fn along_two_axes(on: &Target) {
    let all = [
        ([2, 4, 6, 2], [[7, 3, 2, 1, 1, 1], [10, 2, 1, 0, 2, 0]]),
        ([3, 3, 5, 1], [[6, 3, 1, 1, 1, 0], [19, 3, 1, 1, 1, 0]]),
        ([1, 3, 6, 3], [[8, 2, 3, 4, 1, 2], [9, 1, 2, 2, 1, 1]]),
        ([2, 5, 2, 1], [[5, 1, 2, 0, 1, 0], [6, 1, 2, 0, 1, 3]]),
    ];
    family!(on, all, conv2d conv2d_x_backward conv2d_weight_backward conv2d_bias_backward,
        conv_transpose2d conv_transpose2d_x_backward conv_transpose2d_weight_backward conv_transpose2d_bias_backward);
}

fn along_three_axes(on: &Target) {
    let all = [
        (
            [2, 2, 3, 1],
            [[4, 2, 1, 1, 1, 0], [5, 3, 2, 1, 1, 1], [6, 2, 1, 0, 2, 0]],
        ),
        (
            [1, 4, 4, 2],
            [[5, 2, 2, 3, 1, 1], [3, 1, 1, 0, 1, 0], [4, 2, 3, 0, 1, 2]],
        ),
    ];
    family!(on, all, conv3d conv3d_x_backward conv3d_weight_backward conv3d_bias_backward,
        conv_transpose3d conv_transpose3d_x_backward conv_transpose3d_weight_backward conv_transpose3d_bias_backward);
}

/// Burn's defaults make windows of the batch, which cannot be empty, so the reference is zeros in each argument's shape.
fn empty_batches(on: &Target) {
    let axes = [[5, 3, 2, 1, 1, 1], [4, 2, 1, 0, 1, 0]];
    let ([plain, transposed], (o, t)) = (inputs([0, 2, 4, 2], axes), options(2, axes));
    let nothing = |inputs: &[Input]| Vec::from_iter(inputs.iter().map(|input| zeros(&input.shape)));
    let all = op!(|x, w, b, g| [
        B::conv2d_x_backward(x.clone(), w.clone(), g.clone(), o.clone()),
        B::conv2d_weight_backward(x.clone(), w.clone(), g.clone(), o.clone()),
        B::conv2d_bias_backward(x.clone(), b.clone(), g),
        B::conv2d(x, w, Some(b), o.clone()),
    ], plain: nothing);
    on.sweep(&all, F32, &plain);
    let all = op!(|x, w, b, g| [
        B::conv_transpose2d_x_backward(w.clone(), g.clone(), t.clone()),
        B::conv_transpose2d_weight_backward(x.clone(), w.clone(), g.clone(), t.clone()),
        B::conv_transpose2d_bias_backward(x.clone(), b.clone(), g),
        B::conv_transpose2d(x, w, Some(b), t.clone()),
    ], plain: nothing);
    on.sweep(&all, F32, &transposed);

    let ([x, w, _, g], d) = (
        plain,
        DeformConvOptions::new(o.stride, o.padding, o.dilation, 2, 1),
    );
    let all = op!(|x, offsets, w, g| {
        let of = B::deform_conv2d_backward(x.clone(), offsets.clone(), w.clone(), None, None, g, d.clone());
        [of.x_grad, of.offset_grad, of.weight_grad, B::deform_conv2d(x, offsets, w, None, None, d.clone())]
    }, plain: nothing);
    on.sweep(&all, F32, &[x, floats(&[0, 12, 3, 3]), w, g]);
}

/// The input, the offsets, the weights, the mask, the bias and the result's gradient.
fn deformation(weight_groups: usize, offset_groups: usize) -> ([Input; 6], DeformConvOptions<2>) {
    let axes = [[6, 3, 2, 1, 1, 0], [7, 2, 1, 2, 2, 0]];
    let ([[x, w, b, g], _], (o, _)) = (inputs([2, 6, 4, weight_groups], axes), options(1, axes));
    let [mask, offsets] = [6, 12].map(|each| floats(&[2, each * offset_groups, 3, 9]));
    // `burn-ndarray` sums the input's gradient as `f32`, which holds sums of such coarse numbers exactly.
    let inputs = [x, offsets, w, mask, b, g].map(|input| input.map(|x| (x * 4.0).round() / 4.0));
    (
        inputs,
        DeformConvOptions::new(
            o.stride,
            o.padding,
            o.dilation,
            weight_groups,
            offset_groups,
        ),
    )
}

fn deformable(on: &Target) {
    let (inputs, d) = deformation(2, 1);
    let all = op!(|x, offsets, w, mask, b, g| {
        let (mask, b) = (Some(mask), Some(b));
        let y = B::deform_conv2d(
            x.clone(),
            offsets.clone(),
            w.clone(),
            mask.clone(),
            b.clone(),
            d.clone(),
        );
        let of = B::deform_conv2d_backward(x, offsets, w, mask, b, g, d.clone());
        [
            y,
            of.x_grad,
            of.offset_grad,
            of.weight_grad,
            of.mask_grad.unwrap(),
            of.bias_grad.unwrap(),
        ]
    });
    on.sweep(&all.named("deform_conv2d"), FLOATS, &inputs);

    // For the gradients of each group's offsets `burn-ndarray` takes the weights of the first, so it gets the groups one by one.
    for (inputs, d) in cases(on, 0, [deformation(1, 3)]) {
        let (stride, padding, dilation) = (d.stride, d.padding, d.dilation);
        let alone = DeformConvOptions::new(stride, padding, dilation, 1, 1);
        let grouped = op!(|x, offsets, w| {
            let leaves = [x, offsets, w].map(tracked::<B>);
            let [x, offsets, w] = leaves.clone();
            with_gradients::<B>(Autodiff::<B>::deform_conv2d(x, offsets, w, None, None, d.clone()), &leaves)
        }, ndarray: {
            let leaves = [x, offsets, w].map(tracked::<B>);
            let part = |group: usize| {
                let [x, offsets, w] = leaves.clone().map(|whole| {
                    let each = whole.shape()[1] / 3;
                    let slices = [Slice::full(), (group * each..(group + 1) * each).into(), Slice::full(), Slice::full()];
                    Autodiff::<B>::float_slice(whole, &slices)
                });
                Autodiff::<B>::deform_conv2d(x, offsets, w, None, None, alone.clone())
            };
            with_gradients::<B>((0..3).map(part).reduce(Autodiff::<B>::float_add).unwrap(), &leaves)
        });
        on.sweep(&grouped.named("groups of offsets"), F32, &inputs[..3]);
    }
}

fn mistakes_panic(on: &Target) {
    type B = Lanework;
    let of = |shape: &[usize]| on.tensor(&floats(shape), DType::F32);
    let (x, w) = (|| of(&[1, 2, 3, 3]), || of(&[2, 2, 2, 2]));
    let grouped = ConvOptions::new([1; 2], [0; 2], [1; 2], 2);
    assert_panics(
        || B::conv2d(x(), w(), None, grouped),
        &["[1, 2, 3, 3]", "[2, 2, 2, 2]"],
    );
    let deformed = |offsets: [usize; 4]| {
        let options = DeformConvOptions::new([1; 2], [0; 2], [1; 2], 1, 1);
        B::deform_conv2d(x(), of(&offsets), w(), None, None, options)
    };
    assert_panics(|| deformed([1, 16, 2, 2]), &["in each of 1 groups"]);
    assert_panics(|| deformed([1, 8, 2, 3]), &["[1, 8, 2, 3]", "[1, 8, 2, 2]"]);
}
