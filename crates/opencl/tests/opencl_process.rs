//! What takes a process of its own: finding the loader, the disk cache, and exiting. Each test starts this program again.

use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs, thread};

use lanework_client::{Device, Error, Zeros};
use lanework_lang::prelude::*;
use libtest_mimic::{Arguments, Failed, Trial};

/// What a child is to do.
const TASK: &str = "LANEWORK_TEST_TASK";

#[kernel]
fn squares(at: Item, out: &mut [u32]) {
    out[at] = (at.index() * at.index()) as u32;
}

/// A group's arrays take 2 MiB.
#[kernel(group = 128)]
fn tallies(at: Item, out: &mut [u32]) {
    let mut counts = [0u32; 4096];
    counts[out[at] as usize] += 1;
    at.barrier();
    out[at] = counts[at.local()];
}

fn main() -> ExitCode {
    if let Ok(task) = env::var(TASK) {
        let printed = match task.strip_suffix(" on a thread") {
            Some(task) => thread::scope(|scope| scope.spawn(|| child(task)).join().unwrap()),
            None => child(&task),
        };
        println!("{}", printed.unwrap_or_else(|error| error.to_string()));
        return ExitCode::SUCCESS;
    }
    let is_absent = matches!(lanework_opencl::adapters(), Err(Error::Unavailable { .. }));
    let is_cpu = lanework_opencl::adapters().is_ok_and(|all| !all[0].kind().is_gpu());
    let trials = vec![
        Trial::test(
            "a_file_that_is_no_loader_is_named",
            a_file_that_is_no_loader_is_named,
        ),
        Trial::test(
            "a_process_exits_while_the_driver_works",
            a_process_exits_while_the_driver_works,
        )
        .with_ignored_flag(is_absent),
        Trial::test(
            "a_later_process_is_right_whatever_is_cached",
            a_later_process_is_right_whatever_is_cached,
        )
        .with_ignored_flag(is_absent),
        Trial::test(
            "a_group_that_overflows_a_small_stack_is_refused",
            a_group_that_overflows_a_small_stack_is_refused,
        )
        .with_ignored_flag(!is_cpu || !cfg!(all(target_os = "linux", target_env = "gnu"))),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn child(task: &str) -> Result<String, Error> {
    let device = Device::new(lanework_opencl::runtime()?);
    if task == "stack" {
        let mut out = device.zeros::<u32>(128)?;
        tallies(&mut out).launch(128)?;
        return Ok(format!("{:?}", out.to_vec()?));
    }
    let mut out = device.zeros::<u32>(4)?;
    squares(&mut out).launch(4)?;
    if task == "exit" {
        std::mem::forget((out, device));
        return Ok("queued".into());
    }
    Ok(format!("{:?}", out.to_vec()?))
}

/// What a child prints, with its caches in a folder.
fn run(task: &str, caches: &Path, loader: Option<&Path>) -> Result<String, Failed> {
    let mut command = Command::new(env::current_exe()?);
    command
        .env(TASK, task)
        .env("LANEWORK_CACHE", caches)
        .env("POCL_CACHE_DIR", caches.join("pocl"));
    let output = command
        .envs(loader.map(|file| ("OPENCL_DYLIB_PATH", file)))
        .output()?;
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

fn a_file_that_is_no_loader_is_named() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("notes.txt");
    fs::write(&file, "no library")?;
    let printed = run("read", folder.path(), Some(&file))?;
    assert!(
        printed.contains("OPENCL_DYLIB_PATH names cannot be opened"),
        "{printed}"
    );
    Ok(())
}

/// PoCL then still compiles the kernel, on a thread of its own.
fn a_process_exits_while_the_driver_works() -> Result<(), Failed> {
    for task in ["exit", "exit on a thread"] {
        assert_eq!(run(task, tempfile::tempdir()?.path(), None)?, "queued");
    }
    Ok(())
}

fn a_group_that_overflows_a_small_stack_is_refused() -> Result<(), Failed> {
    let output = Command::new("sh")
        .args(["-c", "ulimit -s 2048 && exec \"$0\""])
        .arg(env::current_exe()?)
        .env(TASK, "stack")
        .output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("the device allows 12288"), "{output:?}");
    Ok(())
}

fn a_later_process_is_right_whatever_is_cached() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let read = || run("read", folder.path(), None);
    assert_eq!([read()?, read()?], ["[0, 1, 4, 9]"; 2]);
    let ours = Vec::from_iter(
        fs::read_dir(folder.path().join("kernels"))
            .into_iter()
            .flatten(),
    );
    assert!(
        !ours.is_empty() || folder.path().join("pocl").is_dir(),
        "nothing was cached"
    );
    for file in ours {
        fs::write(file?.path(), "damaged")?;
    }
    assert_eq!(read()?, "[0, 1, 4, 9]");
    Ok(())
}
