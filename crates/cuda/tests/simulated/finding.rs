//! Finding the driver, the GPUs and NVRTC.

use std::fs;

use lanework_client::{Device, DeviceKind, Error, Result};
use lanework_cuda::adapters;

use crate::simulation::{folder, get, set, set_variable};
use crate::{add, fails, open};

crate::tests![
    best_gpu_is_first_and_none_is_opened,
    device_is_described_by_its_attributes,
    gpu_that_nvrtc_does_not_know_gets_ptx,
    broken_gpu_hides_no_other,
    ancient_driver_is_unavailable,
    old_driver_is_unavailable,
    driver_without_a_gpu_is_unavailable,
    driver_that_counts_no_gpu_is_unavailable,
    gpu_that_is_taken_is_unavailable,
    gpu_that_is_prohibited_is_unavailable,
    nvrtc_must_suit_the_driver,
    nvrtc_is_where_the_setting_says,
    nvrtc_is_found_in_a_toolkit,
];

#[track_caller]
fn unavailable<T>(result: Result<T>, words: &str) {
    assert!(matches!(fails(result, words), Error::Unavailable { .. }));
}

fn best_gpu_is_first_and_none_is_opened() -> Result<()> {
    let all = adapters()?;
    let described = all.iter().map(|adapter| adapter.to_string());
    assert!(described.eq([
        "Simulated Ampere (sm_80) on CUDA 12.8",
        "Simulated Tegra (sm_87) on CUDA 12.8",
        "Simulated Maxwell (sm_52) on CUDA 12.8",
    ]));
    assert_eq!(all[1].kind(), DeviceKind::IntegratedGpu);
    unavailable(all[2].open(), "compute capability 5.2");
    assert_eq!(get("cuDevicePrimaryCtxRetain calls"), 0);
    Ok(())
}

fn device_is_described_by_its_attributes() -> Result<()> {
    let device = open()?;
    let info = device.info();
    assert_eq!(
        info.to_string(),
        "cuda: Simulated Ampere (sm_80) on CUDA 12.8, NVRTC 12.4"
    );
    assert_eq!(
        (info.kind, info.memory),
        (DeviceKind::DiscreteGpu, Some(8 << 30))
    );
    assert_eq!(
        (info.limits.shared_bytes, info.limits.group_items),
        (163 << 10, 1024)
    );
    assert_eq!(info.limits.buffer_arguments, 510);
    assert!(info.strict_floats && info.subgroup_size(&[256]) == 32);
    Ok(())
}

fn gpu_that_nvrtc_does_not_know_gets_ptx() -> Result<()> {
    let open = || adapters()?[1].open().map(Device::new);
    let mut x = open()?.upload(&[1, 2])?;
    add(&mut x, 5).launch(2)?;
    assert_eq!(x.to_vec()?, [6, 7]);

    set("bad PTX", 1);
    let mut x = open()?.upload(&[1, 2])?;
    let error = fails(add(&mut x, 5).launch(2), "no such instruction");
    assert!(matches!(error, Error::Compile { .. }));
    Ok(())
}

fn broken_gpu_hides_no_other() -> Result<()> {
    set("cuDeviceGetName", 999);
    let all = adapters()?;
    let names = all.iter().map(|adapter| adapter.name());
    assert!(names.eq(["Simulated Ampere", "Simulated Maxwell"]));
    Ok(())
}

fn ancient_driver_is_unavailable() -> Result<()> {
    unavailable(adapters(), "too old to have `cuInit`");
    Ok(())
}

fn old_driver_is_unavailable() -> Result<()> {
    set("driver", 10020);
    unavailable(adapters(), "is for CUDA 10.2");
    Ok(())
}

fn driver_without_a_gpu_is_unavailable() -> Result<()> {
    set("cuInit", 100);
    unavailable(adapters(), "CUDA_ERROR_NO_DEVICE");
    unavailable(open(), "CUDA_VISIBLE_DEVICES");
    Ok(())
}

fn driver_that_counts_no_gpu_is_unavailable() -> Result<()> {
    set("gpus", 0);
    unavailable(open(), "shows no GPU");
    Ok(())
}

fn gpu_that_is_taken_is_unavailable() -> Result<()> {
    set("cuDevicePrimaryCtxRetain", 46);
    unavailable(open(), "has the GPU to itself");
    set("cuStreamCreate", 2);
    unavailable(open(), "holds the GPU's memory");
    assert_eq!(get("objects"), 0);
    open().map(drop)
}

fn gpu_that_is_prohibited_is_unavailable() -> Result<()> {
    set("compute mode", 2);
    unavailable(open(), "allows no process");
    Ok(())
}

fn nvrtc_must_suit_the_driver() -> Result<()> {
    set("nvrtc", 13000);
    unavailable(open(), "NVRTC 13.0 is too new");
    // Machine code suits a driver of the same major release, and PTX does not.
    set("nvrtc", 12090);
    open()?;
    unavailable(adapters()?[1].open(), "NVRTC 12.9 is too new");
    Ok(())
}

fn nvrtc_is_where_the_setting_says() -> Result<()> {
    let text = folder().join("notes.txt");
    fs::write(&text, "no library").expect("the folder can be written");
    for (path, words) in [
        (folder().join("nothing"), "where NVRTC is not"),
        (folder().join("ancient"), "where NVRTC is not"),
        (folder().join("ancient/libcuda.so"), "lacks `nvrtcVersion`"),
        (text, "could not be loaded"),
    ] {
        set_variable("LANEWORK_NVRTC", path);
        unavailable(open(), words);
    }
    Ok(())
}

fn nvrtc_is_found_in_a_toolkit() -> Result<()> {
    let libraries = folder().join("toolkit/lib64");
    fs::create_dir_all(&libraries).expect("the folder can be written");
    // The first that is tried is of no use.
    for (from, to) in [
        ("ancient/libcuda.so", "libnvrtc.so.13"),
        ("libcuda.so", "libnvrtc.so.11.2"),
    ] {
        fs::hard_link(folder().join(from), libraries.join(to)).expect("it can be linked");
    }
    set("driver", 13000);
    set_variable("LANEWORK_NVRTC", "");
    set_variable("CUDA_HOME", folder().join("toolkit"));
    assert!(open()?.info().description.contains("NVRTC"));
    Ok(())
}
