//! The disk cache, between real processes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use lanework::prelude::*;
use lanework::{CpuOptions, Profile};
use tempfile::TempDir;

use crate::assert_has;
use crate::child::{self, COMPILING, printed, wish};

/// One program before and after an edit, which changes neither a name nor a place.
macro_rules! version {
    ($name:ident, $step:literal, $complaint:literal) => {
        mod $name {
            use lanework::prelude::*;

            #[device]
            fn helper(x: u32) -> u32 {
                assert!(x < 1000, $complaint, x);
                x + $step
            }

            #[kernel]
            pub fn add(at: Item, x: &mut [u32], #[comptime] more: u32) {
                x[at] = helper(x[at]) + more;
            }
        }
    };
}

version!(original, 1, "{} is too large");
version!(other_step, 2, "{} is too large");
version!(other_message, 1, "{:#x} will not do");

fn how(profile: &Profile) -> &'static str {
    let rows = profile.kernels();
    match rows.iter().any(|row| !row.compile.is_zero()) {
        true => "compiled",
        false => "loaded",
    }
}

/// The tests below run this one again, and read what it prints.
#[test]
fn program() {
    let add = [original::add, other_step::add, other_message::add][wish("VERSION", 0) as usize];
    let device = child::device();
    let mut x = device.filled(100, 10).unwrap();
    let (launched, profile) = device
        .profile(|| {
            let launch = add(&mut x, wish("MORE", 0)).group(wish("GROUP", 64) as usize);
            launch.prepare().and_then(|()| launch.launch(100))
        })
        .unwrap();
    launched.unwrap();
    let sum = x.to_vec().unwrap()[99];
    assert!(sum > 10);
    println!("{} and got {sum}.", how(&profile));
    for (first, items) in [(5000, 100), (0, 101)] {
        x.fill(0).and_then(|()| x.write_at(7, &[first])).unwrap();
        let launch = add(&mut x, wish("MORE", 0)).group(wish("GROUP", 64) as usize);
        launch.launch(items).unwrap();
        println!("fault: {:?}", x.to_vec().unwrap_err().to_string());
    }
}

fn run(device: &str, home: &TempDir) -> Command {
    child::child("disk_cache::program", device, home.path())
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder.join("kernels")).unwrap();
    let paths = paths.map(|entry| entry.unwrap().path());
    paths.filter(|path| !path.ends_with("tally")).collect()
}

fn faults(printed: &str) -> Vec<&str> {
    let lines = printed.lines();
    lines.filter(|line| line.starts_with("fault")).collect()
}

#[test]
fn the_next_process_compiles_nothing_and_reports_the_same_faults() {
    for device in COMPILING {
        let home = TempDir::new().unwrap();
        let [first, second] = [(); 2].map(|()| printed(&mut run(device, &home)));
        assert_has(&first, "compiled and got 11.");
        assert_has(&second, "loaded and got 11.");
        assert_has(&second, "item [7]: 5000 is too large");
        assert_has(&second, "index 100, but `x` has 100 elements");
        assert_eq!(faults(&first), faults(&second));
        assert_eq!(entries(&home.path().join("lanework")).len(), 1);
    }
}

#[test]
fn an_edited_helper_or_another_specialisation_gets_code_of_its_own() {
    for device in COMPILING {
        let home = TempDir::new().unwrap();
        for how in ["compiled", "loaded"] {
            for (name, value, sum, complaint) in [
                ("VERSION", "0", 11, "5000 is too large"),
                ("VERSION", "1", 12, "5000 is too large"),
                ("VERSION", "2", 11, "0x1388 will not do"),
                ("MORE", "100", 111, "5000 is too large"),
                ("MORE", "300", 311, "5000 is too large"),
                ("GROUP", "16", 11, "5000 is too large"),
            ] {
                let printed = printed(run(device, &home).env(name, value));
                assert_has(&printed, &format!("{how} and got {sum}."));
                assert_has(&printed, complaint);
            }
        }
    }
}

#[cfg(all(feature = "mlir", target_arch = "x86_64"))]
#[test]
fn the_width_of_vectors_is_in_the_key() {
    let home = TempDir::new().unwrap();
    printed(&mut run("mlir", &home));
    let narrow = printed(run("mlir", &home).env("LANEWORK_MLIR_VECTOR_BITS", "128"));
    assert_eq!(narrow.contains("compiled"), is_x86_feature_detected!("avx"));
}

#[test]
fn a_damaged_file_costs_one_compilation() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        Vec::clear,
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes[100] ^= 1,
        |bytes| bytes[8] += 1,
    ];
    let home = TempDir::new().unwrap();
    printed(&mut run("cpu", &home));
    let file = &entries(&home.path().join("lanework"))[0];
    for damage in damages {
        let mut bytes = fs::read(file).unwrap();
        damage(&mut bytes);
        fs::write(file, bytes).unwrap();
        assert_has(&printed(&mut run("cpu", &home)), "compiled and got 11.");
        assert_has(&printed(&mut run("cpu", &home)), "loaded and got 11.");
    }
}

#[test]
fn the_variables_move_it_cap_it_and_switch_it_off() {
    let home = TempDir::new().unwrap();
    let (moved, file) = (home.path().join("moved"), home.path().join("file"));
    fs::write(&file, "").unwrap();
    for (name, value, second) in [
        ("LANEWORK_CACHE", moved.as_os_str(), "loaded"),
        ("LANEWORK_CACHE", "off".as_ref(), "compiled"),
        ("LANEWORK_CACHE", file.as_os_str(), "compiled"),
        ("LANEWORK_CACHE_MIB", "0".as_ref(), "compiled"),
    ] {
        for how in ["compiled", second] {
            let printed = printed(run("cpu", &home).env(name, value));
            assert_has(&printed, &format!("{how} and got 11."));
        }
    }
    assert_eq!(entries(&moved).len(), 1);
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn a_limit_on_the_size_of_files_kills_no_process() {
    use std::os::unix::process::CommandExt;

    let home = TempDir::new().unwrap();
    let mut command = run("cpu", &home);
    let limit = libc::rlimit {
        rlim_cur: 10,
        rlim_max: 10,
    };
    // SAFETY: the closure makes one system call.
    unsafe {
        command.pre_exec(move || match libc::setrlimit(libc::RLIMIT_FSIZE, &limit) {
            0 => Ok(()),
            _ => Err(std::io::Error::last_os_error()),
        })
    };
    assert_has(&printed(&mut command), "compiled and got 11.");
}

#[test]
fn processes_that_race_all_get_their_results() {
    let home = TempDir::new().unwrap();
    let start = |number: u32| {
        let mut command = run("cpu", &home);
        let more = number % 3;
        (more, command.env("MORE", more.to_string()).spawn().unwrap())
    };
    for (more, process) in (0..12).map(start).collect::<Vec<_>>() {
        let output = process.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let printed = String::from_utf8(output.stdout).unwrap();
        assert_has(&printed, &format!("and got {}.", 11 + more));
    }
    assert_eq!(entries(&home.path().join("lanework")).len(), 3);
}

#[test]
fn a_dump_has_each_pass_and_the_assembly_though_the_cache_is_warm() {
    for device in COMPILING {
        let home = TempDir::new().unwrap();
        let dump = home.path().join("dump");
        printed(&mut run(device, &home));
        printed(run(device, &home).env("LANEWORK_DUMP", &dump));
        for file in ["add-0.passes/00-source.ir", "add-0.ir", "add-0.s"] {
            assert!(fs::metadata(dump.join(file)).unwrap().len() > 0, "{file}");
        }
        let passes = fs::read_dir(dump.join("add-0.passes")).unwrap();
        let mut names = passes.map(|entry| entry.unwrap().file_name());
        assert!(names.any(|name| name.to_string_lossy().ends_with("-widen.ir")));
    }
}

#[test]
fn options_move_it_and_cap_it() {
    let folder = TempDir::new().unwrap();
    let options = CpuOptions::new().cache_folder(folder.path());
    let prepare = |options: &CpuOptions, more| {
        let device = options.open_named("cranelift").unwrap();
        let mut x = device.zeros(1).unwrap();
        let prepare = || original::add(&mut x, more).prepare().unwrap();
        how(&device.profile(prepare).unwrap().1)
    };
    let seen = [&options, &options, &options.clone().no_cache()].map(|it| prepare(it, 0));
    assert_eq!(seen, ["compiled", "loaded", "compiled"]);

    let small = options.cache_bytes(32 << 10);
    for more in 1..20 {
        prepare(&small, more);
    }
    let files = entries(folder.path());
    let sizes = files.iter().map(|file| fs::metadata(file).unwrap().len());
    assert!((1..=32 << 10).contains(&sizes.sum::<u64>()));
}
