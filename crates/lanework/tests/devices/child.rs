//! Runs one test of this program in a process of its own.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

/// The CPU devices that compile.
pub const COMPILING: &[&str] = match cfg!(feature = "mlir") {
    true => &["cpu", "cranelift", "mlir"],
    false => &["cpu", "cranelift"],
};

/// The tier that `cpu` ends on.
pub const BEST_TIER: &str = match cfg!(feature = "mlir") {
    true => "mlir",
    false => "cranelift",
};

/// A test's process, on a device, whose user has no folder but `home`.
pub fn child(test: &str, device: &str, home: &Path) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture"]);
    for (name, _) in env::vars_os() {
        if name.to_string_lossy().starts_with("LANEWORK_") {
            command.env_remove(name);
        }
    }
    command.env("LANEWORK_DEVICE", device);
    command.env("XDG_CACHE_HOME", home).env("HOME", home);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// What a process that must succeed prints.
#[track_caller]
pub fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// What the parent has asked of this process, or the default in the parent itself.
pub fn wish(name: &str, default: u32) -> u32 {
    env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// The device that the parent has named, or else one that leaves the user's cache alone.
pub fn device() -> lanework::Device {
    match env::var_os("LANEWORK_DEVICE") {
        Some(_) => lanework::device().unwrap(),
        None => lanework::CpuOptions::new().no_cache().open().unwrap(),
    }
}
