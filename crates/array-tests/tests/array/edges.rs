//! Ranks, windows and uses that are at the edge of what arrays allow.

use fastrand::Rng;
use lanework::Result;
use lanework::array::Window;
use lanework::prelude::*;
use ndarray::{ArrayD, Axis};

use crate::support::*;

tests!(
    eight_axes,
    assigning_operators_keep_the_shape,
    a_read_keeps_no_copy,
    large_windows,
    layer_norm_of_a_large_mean,
    threads_share_a_chain,
);

fn eight_axes(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    let a = random(&[2, 3, 2, 2, 3, 2, 2, 3], || rng.i32(-99..99));
    let b = random(&[2, 1, 2, 1, 3, 1, 2, 1], || rng.i32(-99..99));
    let (x, want) = (strided(device, &a)? - upload(device, &b)?, &a - &b);
    assert_same(&x.sum([1, -2])?, &want.sum_axis(Axis(6)).sum_axis(Axis(1)))?;
    assert_same(&x, &want)?;
    assert_error(x.unsqueeze(0), &["more than 8 axes"]);
    Ok(())
}

fn assigning_operators_keep_the_shape(device: &Device) -> Result<()> {
    let mut table = Array::<i32>::arange(device, [2, 3])?;
    let mut row = Array::<i32>::arange(device, 3)?;
    table -= &row;
    assert_eq!(table.to_vec()?, [0, 0, 0, 3, 3, 3]);
    row += &table;
    assert_error(row.eval(), &["`+=`", "[2, 3]", "[3]"]);
    Ok(())
}

fn a_read_keeps_no_copy(device: &Device) -> Result<()> {
    let mut buffer = device.upload(&[1, 2, 3])?;
    let x = Array::from_raw(buffer.raw().reverse(0)?)?.typed::<i32>()?;
    assert_eq!(x.to_vec()?, [3, 2, 1]);
    buffer.write_at(0, &[7])?;
    assert_eq!(x.to_vec()?, [3, 2, 7]);
    assert_eq!(x.contiguous()?.to_vec()?, [3, 2, 7]);
    Ok(())
}

fn large_windows(device: &Device) -> Result<()> {
    let means = Array::filled(device, [200, 200], 0.1_f32)?.mean_pool2d(Window::new([200; 2]))?;
    assert_close(&means, &ArrayD::from_elem(vec![1, 1], 0.1), 1e-6)?;

    let x = Array::upload(device, [2, 3], &[1, 9, 2, 4, 3, 5])?;
    let window = Window::new([1 << 30; 2]).padding([1 << 29; 2]);
    assert_eq!(x.max_pool2d(window)?.to_vec()?, [9]);
    let window = Window::new([1, 41]).stride([1, 1]).padding([0, 20]);
    let greatest = Array::<i32>::arange(device, [1, 50])?.max_pool2d(window)?;
    assert_eq!(
        greatest.to_vec()?,
        Vec::from_iter((20..70).map(|end| end.min(49)))
    );
    Ok(())
}

fn layer_norm_of_a_large_mean(device: &Device) -> Result<()> {
    let signs = ArrayD::from_shape_fn(vec![1 << 14], |at| [-1.0, 1.0][at[0] % 2]);
    let x = upload(device, &signs.mapv(|sign| 1000.1 + sign as f32 / 128.0))?;
    assert_close(&x.layer_norm(None, None, 0.0)?, &signs, 1e-5)
}

fn threads_share_a_chain(device: &Device) -> Result<()> {
    let x = Array::<i32>::arange(device, 3)? + 1;
    let work = |number| -> Result<_> {
        let mut own = x.clone();
        own.assign(std::slice::from_ref(&(1..2)), number)?;
        own.to_vec()
    };
    std::thread::scope(|scope| {
        let threads = [5, 6, 7, 8].map(|number| (number, scope.spawn(move || work(number))));
        for (number, thread) in threads {
            assert_eq!(thread.join().unwrap()?, [1, number, 3]);
        }
        assert_eq!(x.to_vec()?, [1, 2, 3]);
        Ok(())
    })
}
