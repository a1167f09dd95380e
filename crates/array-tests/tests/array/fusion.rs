//! Which kernels run, and arrays in the user's own.

use lanework::array::Keep;
use lanework::prelude::*;
use lanework::{Error, Result};

use crate::support::*;

tests!(
    a_chain_is_one_kernel,
    a_table_is_read_within_a_chain,
    a_thin_product_unpacks_its_weights,
    a_loop_does_not_grow_a_chain,
    many_operands,
    computed_steps_count_as_operands,
    arrays_pass_into_kernels,
    a_write_leaves_others_alone,
    a_spare_buffer_is_reused,
    threads_compute_a_chain_once,
    shared_chains_are_stored_if_costly,
);

fn kernels<T>(device: &Device, work: impl FnOnce() -> Result<T>) -> Result<Vec<String>> {
    let (result, profile) = device.profile(work)?;
    result?;
    Ok(profile
        .launches()
        .iter()
        .map(|launch| launch.kernel.clone())
        .collect())
}

fn a_chain_is_one_kernel(device: &Device) -> Result<()> {
    let a = Array::<f32>::arange(device, [70, 90])?.eval()?;
    let b = Array::<f32>::arange(device, 70)?.eval()?;
    let turned = a.transpose()?;
    let chain = || ((&turned * 0.001 + &b).sigmoid() - 0.5).maximum(0.1).sqrt();
    assert_eq!(kernels(device, || chain().to_vec())?, ["elementwise"]);
    assert_eq!(
        kernels(device, || chain().sum(..)?.to_vec())?,
        ["reduce_rows"]
    );
    assert_eq!(
        kernels(device, || chain().mean(Keep(0))?.to_vec())?,
        ["reduce_columns"]
    );
    assert_eq!(
        kernels(device, || chain().variance(1, 1)?.to_vec())?,
        ["reduce_rows"]
    );
    assert_eq!(
        kernels(device, || chain().gt(0.3).all(..)?.to_vec())?,
        ["reduce_rows"]
    );
    let views = || {
        a.slice(0, 1..)?
            .reverse(1)?
            .reshape([23, 3, 90])?
            .broadcast([2, 23, 3, 90])?
            .eval()
    };
    assert_eq!(kernels(device, views)?, [""; 0]);
    Ok(())
}

fn a_table_is_read_within_a_chain(device: &Device) -> Result<()> {
    let table = Array::upload(device, [2, 2], &[1_i8, -2, 3, -4])?.transpose()?;
    let places = Array::<u32>::arange(device, [2, 3])?;
    let doubled = table.look_up(&(&places % 4)) * 2;
    assert_eq!(kernels(device, || doubled.eval())?, ["elementwise"]);
    assert_eq!(doubled.shape()?, [2, 3]);
    assert_eq!(doubled.to_vec()?, [2, 6, -4, -8, 2, 6]);
    assert_error(table.look_up(&places).to_vec(), &["out of bounds"]);
    Ok(())
}

fn a_thin_product_unpacks_its_weights(device: &Device) -> Result<()> {
    let x = Array::<f32>::arange(device, [2, 10])?.eval()?;
    let bytes = Array::<i8>::arange(device, [10, 10])?.eval()?;
    for (bytes, kernel) in [
        (bytes.transpose()?, "stream_columns"),
        (bytes, "stream_rows"),
    ] {
        let weights = bytes.cast::<f32>() * 0.5;
        let launched = kernels(device, || x.matmul(&weights))?;
        assert_eq!(launched[0], kernel);
        let fused = x.matmul(&weights)?.to_vec()?;
        assert_eq!(fused, x.matmul(&weights.eval()?)?.to_vec()?);
    }
    Ok(())
}

fn a_loop_does_not_grow_a_chain(device: &Device) -> Result<()> {
    let (mut x, mut want) = (Array::<u32>::arange(device, 5)?, [0_u32, 1, 2, 3, 4]);
    for _ in 0..3000 {
        x = &x * &x + &x + 1;
        want = want.map(|x| x.wrapping_mul(x).wrapping_add(x).wrapping_add(1));
    }
    assert_eq!(x.to_vec()?, want);
    Ok(())
}

fn many_operands(device: &Device) -> Result<()> {
    let mut sum = Array::zeros(device, 2)?;
    for term in 0..50 {
        sum += Array::upload(device, 2, &[term, 1])?;
    }
    assert_eq!(sum.argmax(0)?.item()?, 0);
    assert_eq!(sum.to_vec()?, [1225, 50]);
    Ok(())
}

fn computed_steps_count_as_operands(device: &Device) -> Result<()> {
    let x = Array::upload(device, 2, &[1, 2])?;
    let terms = Vec::from_iter((0..40).map(|_| -&x));
    let sum = terms.iter().fold(x, |sum, term| sum + term);
    terms.iter().try_for_each(|term| term.eval().map(drop))?;
    assert!(
        kernels(device, || sum.eval())?.len() >= 3,
        "a kernel reads at most 16"
    );
    assert_eq!(sum.to_vec()?, [-39, -78]);
    Ok(())
}

#[kernel]
fn add_flat(at: Item, y: &mut [i32], x: &[i32]) {
    y[at] += x[at];
}

#[kernel]
fn add_rows(at: Item<2>, y: &mut View<i32, 2>, x: &View<i32, 2>) {
    y[at] += x[at];
}

fn arrays_pass_into_kernels(device: &Device) -> Result<()> {
    let x = Array::<i32>::arange(device, [3, 2])?.transpose()?;
    let mut y = Array::zeros(device, [2, 3])?;
    add_flat(&mut y, &x).launch_over_output()?;
    add_rows(&mut y, &(&x * 10)).launch_over_output()?;
    assert_eq!(y.to_vec()?, [0, 22, 44, 11, 33, 55]);
    assert!(matches!(
        add_rows(&mut y, &x.at(0, 0)?).launch([2, 3]),
        Err(Error::WrongRank { .. })
    ));
    assert_error(
        add_rows(&mut y, &(&x + x.transpose()?)).launch([2, 3]),
        &["[2, 3]", "[3, 2]"],
    );
    Ok(())
}

fn a_write_leaves_others_alone(device: &Device) -> Result<()> {
    let mut x = Array::upload(device, 3, &[1, 2, 3])?;
    let (clone, view, waiting) = (x.clone(), x.slice(0, 1..)?, &x * 2);
    add_flat(&mut x, &clone).launch(3)?;
    assert_eq!(
        kernels(device, || add_flat(&mut x, &clone).launch(3))?,
        ["add_flat"],
        "it is not copied again"
    );
    assert_eq!(x.to_vec()?, [3, 6, 9]);
    let mut buffer = clone.clone().into_buffer::<1>()?;
    buffer.fill(0)?;
    assert_eq!(
        [clone.to_vec()?, view.to_vec()?, waiting.to_vec()?],
        [vec![1, 2, 3], vec![2, 3], vec![2, 4, 6]]
    );
    Ok(())
}

/// What tells an array's allocation from every other that is alive.
fn address(array: &Array<i32>) -> Result<*const ()> {
    Ok(std::sync::Arc::as_ptr(array.raw()?.storage()).cast())
}

fn a_spare_buffer_is_reused(device: &Device) -> Result<()> {
    let upload = || Array::upload(device, [2, 2], &[1, 2, 3, 4]);
    let (x, row) = (upload()?, Array::upload(device, 2, &[10, 20])?);
    let (before, chain) = (address(&x)?, row + &x * &x);
    drop(x);
    assert_eq!(address(&chain)?, before);
    assert_eq!(chain.to_vec()?, [11, 24, 19, 36]);

    // Each holds the buffer in another way.
    type Holder = fn(&Array<i32>, &Array<i32>) -> Result<Array<i32>>;
    let holders: [Holder; 4] = [
        |x, _| Ok(x.clone()),
        |x, _| x.reshape(4),
        |x, _| Ok(x + 0),
        |_, negated| Ok(-negated),
    ];
    for hold in holders {
        let x = upload()?;
        let negated = -&x;
        let (holder, chain) = (hold(&x, &negated)?, &negated * 2);
        drop((x, negated));
        assert_eq!(chain.to_vec()?, [-2, -4, -6, -8]);
        assert_eq!(holder.to_vec()?, [1, 2, 3, 4]);
    }
    let x = upload()?;
    let symmetric = x.transpose()? + x;
    assert_eq!(symmetric.to_vec()?, [2, 5, 5, 8]);
    Ok(())
}

fn threads_compute_a_chain_once(device: &Device) -> Result<()> {
    for _ in 0..100 {
        let chain = Array::upload(device, 3, &[1, 2, 3])? + 1;
        let later = &chain * 2;
        std::thread::scope(|scope| {
            scope.spawn(|| assert_eq!(chain.to_vec().unwrap(), [2, 3, 4]));
            scope.spawn(|| assert_eq!(later.to_vec().unwrap(), [4, 6, 8]));
            assert_eq!(chain.to_vec().unwrap(), [2, 3, 4]);
        });
    }
    Ok(())
}

fn shared_chains_are_stored_if_costly(device: &Device) -> Result<()> {
    let [x, y] = [[1, 2], [3, 4]].map(|data| Array::upload(device, 2, &data));
    let (x, y) = (x?, y?);
    let launches =
        |chain: Array<i32>| Ok::<_, Error>(kernels(device, || chain.eval_if_shared())?.len());
    let (cheap, costly) = (&x * 2, &x + &y);
    assert_eq!(launches(cheap.clone())?, 0);
    assert_eq!(launches(&x + &y)?, 0);
    assert_eq!(launches(costly.clone())?, 1);
    assert_eq!(launches(costly.clone())?, 0);
    Ok(())
}
