//! What the compilers make of unchecked indices and subgroups, and what the checker does.

use lanework_client::{Device, Error};
use lanework_ir::{Inst, Op, Verified};
use lanework_lang::prelude::*;
use lanework_opt::{Indexing, Specialisation, Target, lower, plan_for_gpu};

fn checker() -> Device {
    Device::new(lanework_check::runtime().unwrap())
}

fn spec() -> Specialisation {
    Specialisation::new(vec![64], Vec::new())
}

/// The operations of a kernel's vector code.
fn on_cpu(kernel: &Verified) -> Vec<Op> {
    let lowered = lower(kernel, &spec(), &Target::new(256, 16, |_| true)).unwrap();
    let kernel = lowered.kernel();
    kernel
        .walk(kernel.body())
        .map(|inst| kernel[inst].op)
        .collect()
}

fn can_fault(kernel: &Verified) -> [bool; 2] {
    let on_gpu = plan_for_gpu(kernel, &spec())
        .unwrap()
        .lower(Indexing::Narrow);
    [
        on_cpu(kernel).iter().any(|op| matches!(op, Op::Fault(_))),
        on_gpu.fault_record().is_some(),
    ]
}

#[device]
unsafe fn pick(x: &[f32], index: u32) -> f32 {
    // SAFETY: the caller vouches for the index.
    unsafe { *x.get_unchecked(index as usize) }
}

#[kernel]
fn gather<const IS_CHECKED: bool>(at: Item, out: &mut [f32], order: &[u32], x: &[f32]) {
    // SAFETY: it runs only on the checker, which checks every index.
    unsafe {
        let index = *order.get_unchecked(at.index());
        *out.get_unchecked_mut(at.index()) += if IS_CHECKED {
            x[index as usize]
        } else {
            pick(x, index)
        };
    }
}

#[test]
fn an_unchecked_index_leaves_no_check_but_the_checkers() -> lanework_client::Result<()> {
    let device = checker();
    let (mut out, order, x) = (device.zeros(2)?, device.upload(&[0, 5])?, device.zeros(5)?);
    assert_eq!(
        can_fault(&gather::<true>(&mut out, &order, &x).kernel()?),
        [true; 2]
    );
    assert_eq!(
        can_fault(&gather::<false>(&mut out, &order, &x).kernel()?),
        [false; 2]
    );

    gather::<false>(&mut out, &order, &x).launch(2)?;
    let error = out.to_vec().unwrap_err().to_string();
    assert!(
        error.ends_with("item [1]: index 5, but `x` has 5 elements"),
        "{error}"
    );
    Ok(())
}

#[test]
fn sub_slices_and_structs_lose_only_the_unchecked_index() -> lanework_client::Result<()> {
    #[derive(Clone, Copy, Debug, Data)]
    struct Pair {
        key: u8,
        values: [f32; 2],
    }
    #[kernel]
    fn last<const IS_CHECKED: bool>(at: Item, pairs: &mut [Pair], k: usize) {
        let half = pairs.len() / 2;
        if IS_CHECKED {
            // SAFETY: it runs only on the checker, which checks every index.
            unsafe { pairs[..half].get_unchecked_mut(at.index()) }.values[k] = 1.0;
        } else {
            // SAFETY: as above.
            let pair = unsafe { pairs.get_unchecked_mut(at.index()) };
            pair.values[1] = pair.key as f32;
            println!("{pair:?}");
        }
    }
    let pair = Pair {
        key: 3,
        values: [0.0; 2],
    };
    let mut pairs = checker().upload(&[pair; 4])?;
    let (result, output) =
        lanework_client::capture_output(|| last::<false>(&mut pairs, 0).launch(1));
    result?;
    assert_eq!(output.stdout, "Pair { key: 3, values: [0.0, 3.0] }\n");

    let inner = last::<true>(&mut pairs, 2).kernel()?;
    let lowered = lower(&inner, &spec(), &Target::new(256, 16, |_| true)).unwrap();
    let kernel = lowered.kernel();
    let is_two = |length| {
        kernel
            .def(length)
            .is_some_and(|def| kernel[def].op == Op::Const(2_u64.into()))
    };
    let checks_field =
        |inst: Inst| matches!(kernel[inst].op, Op::Fault(_)) && is_two(kernel[inst].args[1]);
    assert!(kernel.walk(kernel.body()).any(checks_field), "{kernel}");
    last::<true>(&mut pairs, 0).launch(3)?;
    assert!(matches!(pairs.to_vec(), Err(Error::Fault(fault)) if fault.length() == Some(2)));
    Ok(())
}

#[test]
fn the_text_of_an_unchecked_kernel_is_not_safe_to_launch() -> lanework_client::Result<()> {
    let device = checker();
    let (mut out, order, x) = (device.zeros(1)?, device.zeros(1)?, device.zeros(1)?);
    let text = gather::<false>(&mut out, &order, &x).kernel()?.to_string();
    let error = lanework_ir::verify(lanework_ir::parse(&text).unwrap()).unwrap_err();
    assert_eq!(error.kind(), lanework_ir::VerifyErrorKind::Level);
    Ok(())
}

#[test]
fn a_kernel_can_leave_the_proof_to_its_caller() -> lanework_client::Result<()> {
    #[kernel]
    unsafe fn mark(at: Item, out: &mut [u32]) {
        // SAFETY: the caller launches no more items than there are elements.
        unsafe { *out.get_unchecked_mut(at.index()) = 1 };
    }
    let mut out = checker().zeros(2)?;
    // SAFETY: there is an element for each item.
    unsafe { mark(&mut out) }.launch(2)?;
    assert_eq!(out.to_vec()?, [1, 1]);
    Ok(())
}

#[test]
fn a_subgroup_walks_a_row_in_plain_vectors() -> lanework_client::Result<()> {
    #[kernel]
    fn row_sums(at: Item, sums: &mut [f32], x: &[f32], width: usize) {
        let row = at.index() / at.subgroup_size();
        let (mut col, mut sum) = (at.subgroup_lane(), 0.0);
        while col < width {
            sum += x[row * width + col];
            col += at.subgroup_size();
        }
        let mut distance = at.subgroup_size() / 2;
        while distance > 0 {
            sum += at.subgroup_shuffle_xor(sum, distance);
            distance /= 2;
        }
        sums[at] = at.subgroup_inclusive_sum(sum);
    }
    let device = checker();
    let ops = on_cpu(&row_sums(&mut device.zeros(1)?, &device.zeros(1)?, 1).kernel()?);
    assert!(ops.iter().any(|op| matches!(op, Op::Permute(..))));
    assert!(
        !ops.iter()
            .any(|op| matches!(op, Op::Gather(_) | Op::Scatter(_) | Op::Insert(_)))
    );
    Ok(())
}

#[test]
fn a_subgroup_operation_orders_no_memory() -> lanework_client::Result<()> {
    #[kernel(group = 16)]
    fn neighbour(at: Item, out: &mut [u32]) {
        let tile = shared!([u32; 16]);
        tile[at.local()] = 1;
        out[at] = at.subgroup_sum(1) + tile[at.local() ^ 1];
    }
    let mut out = checker().zeros(16)?;
    neighbour(&mut out).launch(16)?;
    assert!(matches!(out.to_vec(), Err(Error::Race(_))));
    Ok(())
}

#[test]
fn what_cannot_be_printed_is_refused_at_its_line() {
    #[derive(Data)]
    struct Secret(u32);

    impl std::fmt::Debug for Secret {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("?")
        }
    }

    #[kernel]
    fn tell<const CASE: u32>(at: Item, x: &[u32]) {
        match CASE {
            0 => println!("{:?}", Secret(x[at])),
            _ => println!("{x:?}"),
        }
    }
    let (line, x) = (line!() - 4, checker().zeros(1).unwrap());
    let refusals = [
        (tell::<0>(&x), "derive `Debug`"),
        (tell::<1>(&x), "index it"),
    ];
    for ((launch, remedy), line) in refusals.into_iter().zip(line..) {
        let error = launch.launch(1).unwrap_err().to_string();
        assert!(
            error.contains(remedy) && error.contains(&format!("generated_code.rs:{line}:")),
            "{error}"
        );
    }
}
