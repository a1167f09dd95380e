//! Autotuning in real processes: its settings, its file, and the code that it times.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use lanework::array::tune::{Tunable, Tuner};
use lanework::prelude::*;
use lanework::{CpuOptions, Result};

use crate::assert_has;
use crate::child::{BEST_TIER, child, printed, wish};

#[kernel]
fn count(at: Item, x: &mut [u32], amount: u32) {
    x[at] += amount;
}

/// The tests below run this one again, and read what it prints. Each candidate is a pause in milliseconds, and an amount.
#[test]
fn a_task_is_run() -> Result<()> {
    let mut x = lanework::device_named("check")?.zeros::<u32>(8)?;
    let (task, mut launched) = (format!("task {}", wish("TASK", 0)), Vec::new());
    let candidates = [(100, 1), (0, 1), (0, 2)];
    let result = Tunable::new(&task, &candidates).run(8, &mut x, |&(pause, amount), x| {
        launched.push(pause);
        thread::sleep(Duration::from_millis(pause));
        count(x, amount).launch_over_output()
    });
    assert_eq!(x.to_vec()?, [u32::from(result.is_ok()); 8]);
    match (result, &launched[..]) {
        (Err(error), _) => println!("failed: {error}"),
        (_, [pause]) => println!("took {pause}"),
        _ => println!("tuned to {}", launched[launched.len() - 1]),
    }
    Ok(())
}

fn process(home: &Path, settings: &[(&str, &str)]) -> Command {
    let mut command = child("tuning::a_task_is_run", "check", home);
    command.current_dir(home).envs(settings.iter().copied());
    command
}

const ON: (&str, &str) = ("LANEWORK_TUNE", " On");
const NAMED: (&str, &str) = ("LANEWORK_TUNE_FILE", "shipped.toml");

#[test]
fn the_settings_say_when_to_tune_and_where_choices_are() {
    let home = tempfile::tempdir().unwrap();
    for (settings, expected) in [
        (&[][..], "took 100"),
        (&[ON, ("LANEWORK_TUNE_SECONDS", "0.01")], "tuned to 100"),
        (&[ON, ("LANEWORK_CACHE", "off")], "tuned to 0"),
        (&[ON, NAMED], "tuned to 0"),
        (&[NAMED], "took 0"),
        (&[], "took 100"),
        (&[ON], "tuned to 0"),
        (&[ON], "took 0"),
        (&[], "took 0"),
        (&[("LANEWORK_CACHE", "off")], "took 100"),
        (&[("LANEWORK_TUNE", "often")], "LANEWORK_TUNE cannot be"),
        (&[("LANEWORK_TUNE_SECONDS", "-1")], "SECONDS cannot be"),
    ] {
        assert_has(&printed(&mut process(home.path(), settings)), expected);
    }
}

#[test]
fn a_damaged_file_in_the_cache_fails_only_who_tunes() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("lanework/tuning.toml");
    fs::create_dir(home.path().join("lanework")).unwrap();
    fs::write(&path, "damaged").unwrap();
    let named = (NAMED.0, "lanework/tuning.toml");
    for (settings, expected) in [
        (&[][..], "took 100"),
        (&[ON], "tuning.toml:1: it is not valid TOML"),
        (&[named], "tuning.toml:1: it is not valid TOML"),
    ] {
        assert_has(&printed(&mut process(home.path(), settings)), expected);
    }
    assert_eq!(fs::read_to_string(&path).unwrap(), "damaged");
}

#[test]
fn processes_share_a_file_and_tell_of_a_wrong_candidate() -> Result<()> {
    let home = tempfile::tempdir().unwrap();
    let start = |task| process(home.path(), &[ON, NAMED, ("TASK", task)]).spawn();
    for process in ["0", "1", "2", "3"].map(start) {
        let output = process.unwrap().wait_with_output().unwrap();
        let told = String::from_utf8_lossy(&output.stderr);
        assert_has(&told, "disagrees with the default");
    }
    assert_eq!(Tuner::open(home.path().join(NAMED.1))?.choices().len(), 4);
    Ok(())
}

#[test]
fn trials_run_the_best_code() -> Result<()> {
    let device = CpuOptions::new().no_cache().open()?;
    let mut x = device.zeros::<u32>(1000)?;
    // The range is not the output's, so `prepare` alone would pick another group.
    let launch = |&items: &usize, x: &mut Buffer<u32>| count(x, 0).launch(items);
    let tunable = Tunable::new("ranges", &[3, 1000]);
    let tune = || {
        Tuner::in_memory()
            .tune(|| tunable.run(1000, &mut x, launch))
            .0
    };
    let (result, profile) = device.profile(tune)?;
    assert!(profile.launches().len() > 4);
    for launch in profile.launches() {
        assert_eq!(launch.tier, BEST_TIER);
    }
    result
}
