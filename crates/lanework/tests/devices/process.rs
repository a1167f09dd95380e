//! The variables and files that a process reads, each tried in a process of its own.

use std::fmt::Debug;
use std::process::Command;
use std::{env, fs};

use lanework::prelude::*;
use lanework::{DeviceState, Error, device_named};
use tempfile::TempDir;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::assert_has;

const BEST_CPU: &str = if cfg!(feature = "mlir") {
    "chose cpu: MLIR"
} else {
    "chose cpu: Cranelift"
};

#[kernel]
fn squares(at: Item, out: &mut [u32]) {
    out[at] = at.index() as u32 * at.index() as u32;
}

/// The tests below run this one again, and read what it prints.
#[test]
fn the_process_has_one_device() {
    let (chosen, again) =
        tracing::subscriber::with_default(Printer, || (lanework::device(), lanework::device()));
    assert_eq!(chosen, again);
    match chosen {
        Ok(device) => {
            let mut out = device.zeros::<u32>(50_000).unwrap();
            squares(&mut out).launch_over_output().unwrap();
            assert!(
                out.to_vec()
                    .unwrap()
                    .into_iter()
                    .eq((0..50_000).map(|n| n * n))
            );
            println!("chose {device}");
        }
        Err(error) => println!("failed: {error}"),
    }
    if let Ok(maps) = fs::read_to_string("/proc/self/maps") {
        let drivers = ["libvulkan", "libOpenCL", "libcuda", "libnvrtc"];
        let loaded = drivers.into_iter().filter(|name| maps.contains(name));
        println!("drivers: {:?}", Vec::from_iter(loaded));
    }
}

/// Prints the events of device selection.
struct Printer;

impl Subscriber for Printer {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("lanework::")
    }

    fn event(&self, event: &Event<'_>) {
        print!("event:");
        event.record(&mut |field: &Field, value: &dyn Debug| print!(" {field}={value:?}"));
        println!();
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

/// A user's folders. Programs start in `project/src`.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(TempDir::new().unwrap());
        fs::create_dir_all(home.0.path().join("project/src")).unwrap();
        home
    }

    fn prefer(&self, folder: &str, text: &str) {
        let folder = self.0.path().join(folder);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("lanework.toml"), text).unwrap();
    }

    fn run(&self, settings: &[(&str, &str)]) -> String {
        let home = self.0.path();
        let output = Command::new(env::current_exe().unwrap())
            .args([
                "--exact",
                "process::the_process_has_one_device",
                "--nocapture",
            ])
            .current_dir(home.join("project/src"))
            .env_remove("LANEWORK_DEVICE")
            .env_remove("LANEWORK_THREADS")
            .env_remove("XDG_CONFIG_HOME")
            .env("LANEWORK_CACHE", "off")
            .env("HOME", home)
            .env("APPDATA", home.join(".config"))
            .env("UNRELATED", "a private value")
            .envs(settings.iter().copied())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        assert!(!format!("{output:?}").contains("a private value"));
        let printed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(printed.matches("event:").count(), 1, "{printed}");
        printed
    }
}

#[test]
fn the_environment_names_the_device() {
    for (name, expected) in [
        ("CPU", BEST_CPU),
        (" Cranelift\n", "chose cranelift"),
        ("check", "reason=\"LANEWORK_DEVICE asks for `check`\""),
        ("cuda:99", "failed: the `cuda:99` runtime is not available"),
        ("wgpu:99", "failed: the `wgpu:99` runtime is not available"),
        (
            "opencl:99",
            "failed: the `opencl:99` runtime is not available",
        ),
        (
            "abacus",
            "failed: there is no device named \"abacus\"\n  use one of: auto, gpu, cuda",
        ),
    ] {
        assert_has(&Home::new().run(&[("LANEWORK_DEVICE", name)]), expected);
    }
}

#[test]
fn the_variable_comes_first_then_the_nearest_file_then_the_users() {
    let home = Home::new();
    home.prefer(".config/lanework", "device = 'check'");
    assert_has(&home.run(&[]), "chose check");

    home.prefer("elsewhere/lanework", "device = 'cranelift'");
    let elsewhere = home.0.path().join("elsewhere");
    let printed = home.run(&[("XDG_CONFIG_HOME", elsewhere.to_str().unwrap())]);
    assert_has(&printed, "chose cranelift");

    home.prefer("project", "version = 1\ndevice = ['wgpu:99', 'cranelift']");
    home.prefer("project/src", "# names nothing");
    let printed = home.run(&[("LANEWORK_DEVICE", " ")]);
    assert_has(
        &printed,
        "lanework.toml:2 asks for `cranelift`, after `wgpu:99`",
    );

    home.prefer("project/src", "device = 'check'");
    assert_has(&home.run(&[]), "chose check");

    home.prefer("project/src", "\ndevise = 'check'");
    assert_has(&home.run(&[]), "lanework.toml:2: unknown key \"devise\"");
    assert_has(&home.run(&[("LANEWORK_DEVICE", "cpu")]), BEST_CPU);
}

#[test]
fn a_file_that_cannot_be_read_is_an_error() {
    let home = Home::new();
    home.prefer("project", &"#".repeat(2 << 20));
    assert_has(
        &home.run(&[]),
        "lanework.toml: cannot read it: it is larger",
    );
    fs::create_dir(home.0.path().join("project/src/lanework.toml")).unwrap();
    assert_has(
        &home.run(&[]),
        "lanework.toml: cannot read it: it is not a file",
    );
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_driver_the_cpu_is_chosen_unless_a_gpu_is_named() {
    let run = |name| {
        Home::new().run(&[
            ("LANEWORK_DEVICE", name),
            ("VK_DRIVER_FILES", "/no/driver.json"),
            ("VK_ICD_FILENAMES", "/no/driver.json"),
            ("OPENCL_DYLIB_PATH", "/no/loader.so"),
        ])
    };
    let printed = run("");
    assert_has(&printed, BEST_CPU);
    assert_has(&printed, "there is no working GPU: tried `wgpu`");
    for name in ["gpu", "wgpu", "wgpu:0", "opencl", "opencl:0"] {
        assert_has(
            &run(name),
            &format!("failed: the `{name}` runtime is not available"),
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn naming_the_cpu_loads_no_driver() {
    let home = Home::new();
    assert_has(&home.run(&[("LANEWORK_DEVICE", "cpu")]), "drivers: []");
    home.prefer("project", "device = ['cpu', 'gpu']");
    assert_has(&home.run(&[]), "drivers: []");
}

#[test]
fn the_environment_sets_the_threads() {
    for (threads, expected) in [
        ("1", ", 1 thread\n"),
        ("7", ", 7 threads\n"),
        ("many", "failed: LANEWORK_THREADS cannot be \"many\""),
    ] {
        let settings = [("LANEWORK_DEVICE", "cpu"), ("LANEWORK_THREADS", threads)];
        assert_has(&Home::new().run(&settings), expected);
    }
}

#[test]
fn the_report_agrees_with_the_names() {
    for entry in lanework::devices().entries() {
        let named = device_named(entry.name());
        match entry.state() {
            DeviceState::Working(device) => assert_eq!(named.as_ref(), Ok(device)),
            _ => assert!(named.is_err(), "{entry}"),
        }
        let is_left_out = match entry.name() {
            "mlir" => !cfg!(feature = "mlir"),
            "cuda" => !cfg!(feature = "cuda"),
            "wgpu" => !cfg!(feature = "wgpu"),
            "opencl" => !cfg!(feature = "opencl"),
            _ => false,
        };
        let is_shown_so = matches!(entry.state(), DeviceState::NotCompiledIn { .. });
        assert_eq!(is_shown_so, is_left_out, "{entry}");
    }
}

#[test]
fn mlir_is_there_only_with_its_feature() {
    match device_named("mlir") {
        Ok(device) => assert_eq!(
            (&*device.info().runtime, cfg!(feature = "mlir")),
            ("mlir", true)
        ),
        Err(Error::Unavailable { remedy, .. }) if !cfg!(feature = "mlir") => {
            assert_has(&remedy, "mlir");
        }
        Err(other) => panic!("{other}"),
    }
}
