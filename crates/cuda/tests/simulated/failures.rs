//! What the driver's errors become.

use lanework_client::{Error, Result, Zeros};

use crate::simulation::set;
use crate::{add, fails, open};

crate::tests![
    full_memory_is_no_lasting_harm,
    kernel_is_loaded_once_there_is_room,
    refused_launch_runs_nothing,
    kernel_that_does_not_compile_gives_the_log,
    group_must_fit_the_registers,
    error_of_a_kernel_loses_the_device,
    lasting_error_of_a_command_loses_the_device,
    unknown_error_of_a_wait_loses_the_device,
    process_may_exit_with_work_in_flight,
    device_may_outlive_the_driver,
];

fn full_memory_is_no_lasting_harm() -> Result<()> {
    set("free MiB", 64);
    let device = open()?;
    let first = device.filled(10 << 20, 1u32)?;
    let error = fails(device.zeros::<u32>(10 << 20), "CUDA_ERROR_OUT_OF_MEMORY");
    assert!(matches!(error, Error::OutOfMemory { bytes, .. } if bytes >= 40 << 20));
    drop(first);
    // This fits only once the pool has given the first buffer back.
    assert_eq!(device.filled(14 << 20, 2u32)?.read(5..7)?, [2, 2]);
    Ok(())
}

fn kernel_is_loaded_once_there_is_room() -> Result<()> {
    let mut x = open()?.upload(&[1, 2])?;
    set("no room for code", 1);
    fails(add(&mut x, 5).launch(2), "CUDA_ERROR_OUT_OF_MEMORY");
    set("no room for code", 0);
    add(&mut x, 5).launch(2)?;
    assert_eq!(x.to_vec()?, [6, 7]);
    Ok(())
}

fn refused_launch_runs_nothing() -> Result<()> {
    let mut x = open()?.upload(&[1, 2])?;
    set("cuLaunchKernel", 701);
    let error = fails(add(&mut x, 5).launch(2), "smaller group");
    assert!(matches!(error, Error::Refused { .. }));
    set("cuLaunchKernel", 1);
    fails(add(&mut x, 5).launch(2), "CUDA_ERROR_INVALID_VALUE");
    // This one is tried again.
    set("cuLaunchKernel", 2);
    add(&mut x, 5).launch(2)?;
    assert_eq!(x.to_vec()?, [6, 7]);
    Ok(())
}

fn kernel_that_does_not_compile_gives_the_log() -> Result<()> {
    let mut x = open()?.upload(&[1, 2])?;
    set("nvrtcCompileProgram", 6);
    let error = fails(add(&mut x, 5).launch(2), "kernel.cu(1): error");
    assert!(matches!(error, Error::Compile { kernel, .. } if kernel == "add"));
    assert_eq!(x.to_vec()?, [1, 2]);

    let mut x = open()?.upload(&[1, 2])?;
    set("nvrtcCompileProgram", 7);
    fails(add(&mut x, 5).launch(2), "nvrtc-builtins");
    Ok(())
}

fn group_must_fit_the_registers() -> Result<()> {
    let mut x = open()?.zeros::<u32>(512)?;
    set("most items", 256);
    fails(add(&mut x, 1).group(512).launch(512), "only 256");
    add(&mut x, 1).group(256).launch(512)?;
    assert_eq!(x.to_vec()?, [1; 512]);
    Ok(())
}

fn error_of_a_kernel_loses_the_device() -> Result<()> {
    loses_the_device("cuEventSynchronize", 700, "CUDA_ERROR_ILLEGAL_ADDRESS")?;
    fails(open(), "start the program again");
    Ok(())
}

fn lasting_error_of_a_command_loses_the_device() -> Result<()> {
    loses_the_device("cuLaunchKernel", 700, "CUDA_ERROR_ILLEGAL_ADDRESS")
}

fn unknown_error_of_a_wait_loses_the_device() -> Result<()> {
    loses_the_device("cuEventSynchronize", 12345, "error 12345")
}

fn loses_the_device(function: &str, code: i32, words: &str) -> Result<()> {
    let device = open()?;
    let mut x = device.upload(&[1, 2])?;
    device.sync()?;
    set(function, code);
    let first = add(&mut x, 5).launch(2).and_then(|()| x.to_vec());
    assert!(matches!(fails(first, words), Error::DeviceLost { .. }));
    fails(x.to_vec(), words);
    fails(device.sync(), words);
    fails(device.upload(&[1]).and_then(|x| x.to_vec()), words);
    Ok(())
}

fn process_may_exit_with_work_in_flight() -> Result<()> {
    let mut x = open()?.zeros::<u32>(1 << 16)?;
    (0..100).try_for_each(|_| add(&mut x, 1).launch_over_output())?;
    std::process::exit(0)
}

fn device_may_outlive_the_driver() -> Result<()> {
    let device = open()?;
    let mut x = device.upload(&[1, 2])?;
    add(&mut x, 5).launch(2)?;
    set("exited", 1);
    let error = fails(x.to_vec(), "CUDA_ERROR_DEINITIALIZED");
    assert!(matches!(error, Error::DeviceLost { .. }));
    Ok(())
}
