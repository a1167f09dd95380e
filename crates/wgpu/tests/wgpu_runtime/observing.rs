//! Profiles and dumps.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use lanework_client::{Error, Feature, Result, Zeros};
use lanework_lang::{Item, kernel};
use lanework_wgpu::Restrictions;

use crate::{add, open, open_with};

crate::tests![
    profile_has_each_launch_in_order,
    profile_needs_timestamps,
    dump_has_each_shader_once,
];

/// Set for a process that only runs [`child`].
pub const CHILD: &str = "LANEWORK_TEST_CHILD";

const SPIRV_MAGIC: u32 = 0x0723_0203;

fn profile_has_each_launch_in_order() -> Result<()> {
    #[kernel]
    fn square(at: Item, x: &mut [u32]) {
        x[at] *= x[at];
    }
    let (device, _) = open()?;
    let mut x = device.zeros::<u32>(1 << 16)?;
    let profile = device.profile(|| {
        // More than one batch holds.
        (0..99).try_for_each(|_| add(&mut x, 1).launch_over_output())?;
        square(&mut x).launch_over_output()
    });
    if !device.info().has(Feature::Timestamps) {
        assert!(matches!(profile, Err(Error::Unsupported { .. })));
        return Ok(());
    }
    let (launched, profile) = profile?;
    launched?;
    let times = profile.launches();
    assert!(times.is_sorted_by_key(|launch| launch.start) && times[0].tier == "wgpu");
    let names = times.iter().map(|launch| launch.kernel.as_str());
    assert!(names.eq(["add"; 99].into_iter().chain(["square"])));
    assert!(times.iter().any(|launch| launch.time > Duration::ZERO));
    assert_eq!(x.read(..1)?, [99 * 99]);
    Ok(())
}

fn profile_needs_timestamps() -> Result<()> {
    let (device, _) = open_with(Restrictions {
        no_timestamps: true,
        ..Restrictions::default()
    })?;
    let error = device.profile(|| ()).expect_err("no timestamps");
    assert!(error.to_string().contains("timestamps"), "{error}");
    Ok(())
}

/// Launches one kernel with several sizes and scalars.
pub fn child() -> Result<()> {
    let (device, _) = open()?;
    for length in [64, 128, 640] {
        add(&mut device.zeros(length)?, length as u32)
            .group(64)
            .launch_over_output()?;
    }
    device.sync()
}

fn dump_has_each_shader_once() -> Result<()> {
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("dump-{}", std::process::id()));
    let status = Command::new(env::current_exe().unwrap())
        .env(CHILD, "1")
        .env("LANEWORK_DUMP", &folder)
        .status();
    assert!(status.unwrap().success());
    let files = fs::read_dir(&folder)
        .unwrap()
        .map(|file| file.unwrap().path());
    let mut files: Vec<_> = files.collect();
    files.sort();
    let extensions: Vec<_> = files.iter().filter_map(|file| file.extension()).collect();
    assert_eq!(extensions, ["ir", "spv", "wgsl"]);
    assert!(
        fs::read(&files[1])
            .unwrap()
            .starts_with(&SPIRV_MAGIC.to_le_bytes())
    );
    let wgsl = fs::read_to_string(&files[2]).unwrap();
    assert!(wgsl.contains("@workgroup_size(64"), "{wgsl}");
    fs::remove_dir_all(&folder).unwrap();
    Ok(())
}
