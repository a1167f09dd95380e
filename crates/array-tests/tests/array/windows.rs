//! Pooling with all its options, its gradients, and the windows themselves.

use fastrand::Rng;
use lanework::Result;
use lanework::array::Window;
use lanework::prelude::*;
use ndarray::{ArrayD, Dimension};

use crate::support::*;

tests!(
    options_and_gradients,
    first_nan_or_greatest,
    mistakes_are_errors
);

/// Along one axis: the length, the size, the stride, the padding, the dilation, and the number of windows.
type Along = [usize; 6];

/// For each element of a window: whether it is within the padding, and its index if it is within the plane.
fn elements(axes: [Along; 2], window: [usize; 2]) -> Vec<(bool, Option<[usize; 2]>)> {
    let [rows, columns] = [0, 1].map(|i| {
        let [length, size, stride, padding, dilation, _] = axes[i];
        let places = (0..size).map(|k| window[i] * stride + k * dilation);
        let index = |place: usize| place.checked_sub(padding).filter(|&index| index < length);
        Vec::from_iter(places.map(|place| (place < length + 2 * padding, index(place))))
    });
    let pairs = rows
        .iter()
        .flat_map(|row| columns.iter().map(move |column| (row, column)));
    Vec::from_iter(pairs.map(|(y, x)| (y.0 && x.0, y.1.zip(x.1).map(Into::into))))
}

fn options_and_gradients(device: &Device) -> Result<()> {
    type Options = fn(Window) -> Window;
    let rng = &mut Rng::with_seed(1);
    let cases: [([Along; 2], Options); 6] = [
        ([[7, 2, 2, 0, 1, 3], [37, 2, 2, 0, 1, 18]], |w| w),
        ([[5, 2, 2, 1, 1, 3], [21, 3, 3, 2, 2, 8]], |w| w.ceil(true)),
        ([[5, 2, 2, 1, 1, 4], [9, 2, 5, 3, 1, 4]], |w| {
            w.ceil(true).allow_empty()
        }),
        ([[2, 3, 2, 0, 1, 1], [9, 3, 1, 1, 1, 9]], |w| {
            w.ceil(true).count_padding(false)
        }),
        ([[70, 3, 2, 1, 1, 35], [1, 1, 1, 0, 1, 1]], |w| w),
        ([[1, 1, 1, 0, 1, 1], [9, 20, 1, 19, 2, 9]], |w| w),
    ];
    for (case, (axes, options)) in cases.into_iter().enumerate() {
        let [lengths, size, stride, padding, dilation, counts] =
            std::array::from_fn(|k| axes.map(|axis| axis[k]));
        let window = options(
            Window::new(size)
                .stride(stride)
                .padding(padding)
                .dilation(dilation),
        );
        let a = floats(rng, &[2, lengths[0], lengths[1]]).mapv(f32::round);
        let gradient = floats(rng, &[2, counts[0], counts[1]]);

        let [mut greatest, mut mean] = [f64::NEG_INFINITY, 0.0].map(|x| gradient.mapv(|_| x));
        let [mut of_greatest, mut of_mean] = [(); 2].map(|()| a.mapv(|_| 0.0));
        let mut indices = gradient.mapv(|_| 0);
        let mut unfolded = ArrayD::zeros(vec![2, size[0], size[1], counts[0], counts[1]]);
        for (at, &share) in gradient.indexed_iter() {
            let (at, share, mut chosen) = (at.slice(), f64::from(share), None);
            let elements = elements(axes, [at[1], at[2]]);
            let is_counted = |(is_padded, index): &&(bool, Option<_>)| {
                index.is_some() || (*is_padded && case != 3)
            };
            let count = elements.iter().filter(is_counted).count() as f64;
            for (k, &(_, index)) in elements.iter().enumerate() {
                let Some([y, x]) = index else { continue };
                let value = a[[at[0], y, x]];
                if f64::from(value) > greatest[at] {
                    (greatest[at], indices[at]) = (value.into(), (y * lengths[1] + x) as u32);
                    chosen = Some([at[0], y, x]);
                }
                mean[at] += f64::from(value);
                of_mean[[at[0], y, x]] += share / count;
                unfolded[[at[0], k / size[1], k % size[1], at[1], at[2]]] = value;
            }
            mean[at] /= count;
            chosen.inspect(|&place| of_greatest[place] += share);
        }

        let lay_out = [upload, strided][case % 2];
        let (x, gradient) = (lay_out(device, &a)?, lay_out(device, &gradient)?);
        let (values, places) = x.max_pool2d_with_indices(window)?;
        assert_close(&values, &greatest, 0.0)?;
        assert_same(&places, &indices)?;
        assert_close(&x.mean_pool2d(window)?, &mean, 1e-6)?;
        assert_close(
            &gradient.max_pool2d_gradient(&places, lengths, window)?,
            &of_greatest,
            1e-6,
        )?;
        assert_close(
            &gradient.mean_pool2d_gradient(lengths, window)?,
            &of_mean,
            1e-6,
        )?;
        assert_same(&x.windows2d(window)?, &unfolded)?;
    }
    Ok(())
}

fn first_nan_or_greatest(device: &Device) -> Result<()> {
    let low = f32::NEG_INFINITY;
    let x = Array::upload(
        device,
        [1, 9],
        &[9.0, f32::NAN, f32::NAN, low, low, low, 1.0, 2.0, 2.0],
    )?;
    let (values, indices) = x.max_pool2d_with_indices(Window::new([1, 3]))?;
    assert_eq!(indices.to_vec()?, [1, 3, 7]);
    assert_eq!(values.is_nan().to_vec()?, [true, false, false]);
    Ok(())
}

fn mistakes_are_errors(device: &Device) -> Result<()> {
    let (x, window) = (Array::<f32>::zeros(device, [2, 3])?, Window::new([2, 2]));
    assert_error(x.max_pool2d(window.dilation([0, 1])), &["dilation"]);
    assert_error(
        x.max_pool2d(window.dilation([usize::MAX, 1])),
        &["there is no"],
    );
    assert_error(
        x.windows2d(window.dilation([2, 1])),
        &["`windows2d`", "must fit"],
    );
    assert_error(
        x.mean_pool2d(window.allow_empty().padding([usize::MAX; 2])),
        &["must fit"],
    );
    assert_error(
        x.mean_pool2d_gradient([4, 4], window),
        &["[2, 3]", "[2, 2]"],
    );
    assert_error(x.max_pool2d_gradient(&x, [4, 6], window), &["`f32`"]);
    let indices = Array::<i32>::zeros(device, [3, 2])?;
    assert_error(
        x.max_pool2d_gradient(&indices, [4, 6], window),
        &["[2, 3]", "[3, 2]"],
    );
    Ok(())
}
