//! Which work needs new kernels.

use burn_autodiff::Autodiff;
use burn_tensor::module::{conv2d, max_pool2d};
use burn_tensor::ops::ConvOptions;
use burn_tensor::{Tensor, activation};

use crate::support::*;

tests!(most_sizes_find_their_kernels);

/// The gradients of a small network, each of whose lengths grows with `n`.
fn step(on: &Target, n: usize) {
    let leaf = |shape: [usize; 4]| {
        let data = floats(&shape).data(DType::F32);
        Tensor::<Autodiff<Lanework>, 4>::from_data(data, &on.device).require_grad()
    };
    let (x, weights) = (leaf([n - 6, n, n + 2, n + 9]), leaf([n + 8, n, 3, 3]));
    let options = ConvOptions::new([1; 2], [1; 2], [1; 2], 1);
    let y = activation::relu(conv2d(x, weights.clone(), None, options) / n as f32);
    let y = max_pool2d(y, [2; 2], [2; 2], [0; 2], [1; 2], false);
    let loss = activation::log_softmax(y.flatten::<2>(1, 3), 1).mean();
    weights.grad(&loss.backward()).unwrap().into_data();
}

fn most_sizes_find_their_kernels(on: &Target) {
    let compiled = |n| {
        let ((), profile) = on.device.lanework().profile(|| step(on, n)).unwrap();
        let new = (profile.kernels().into_iter()).filter(|row| !row.compile.is_zero());
        Vec::from_iter(new.map(|row| row.kernel))
    };
    compiled(9);
    // A size may cross to another form of a kernel, but there are few of those.
    let later = Vec::from_iter((10..18).flat_map(compiled));
    assert!(later.len() <= 4, "eight sizes compiled {later:?}");
}
