//! Autotuning. A candidate is made slow by sleeping, so that the choice does not depend on the machine.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use lanework::array::tune::{Outcome, Report, Tunable, Tuner};
use lanework::prelude::*;
use lanework::{Error, Result};

use crate::support::*;

tests![
    the_fastest_is_chosen_and_remembered,
    bad_candidates_are_never_chosen,
    a_refused_default_gives_way,
    a_failed_default_leaves_the_output,
    floats_agree_within_the_tolerance,
    an_element_that_is_left_out_is_seen,
    the_budget_ends_the_trials,
    version_1_is_read_whole,
    other_files_are_left_whole,
    writers_lose_no_choice,
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Slow,
    Group(usize),
    Wrong,
    Faulty,
}

const TOO_LARGE: Way = Way::Group(1 << 20);

#[kernel]
fn add(at: Item, x: &mut View<u32, 1>, amount: u32) {
    assert!(amount > 0);
    x[at] += amount;
}

/// Adds 1 in place to 131 elements that lie backwards and with gaps. Gives each candidate that was launched.
fn count_up(device: &Device, task: &str, ways: &[Way]) -> Result<Vec<Way>> {
    let whole = device.upload(&Vec::from_iter(0..262))?;
    let (mut x, mut launched) = (whole.step_by(0, 2)?.reverse(0)?, Vec::new());
    let result = Tunable::new(task, ways).run(131, &mut x, |&way, x| {
        launched.push(way);
        let (group, amount) = match way {
            Way::Slow => (32, 1),
            Way::Group(group) => (group, 1),
            Way::Wrong => (32, 2),
            Way::Faulty => (32, 0),
        };
        if way == Way::Slow {
            thread::sleep(Duration::from_millis(100));
        }
        add(x, amount).group(group).launch_over_output()
    });
    let want = (0..262).map(|x| x + u32::from(x % 2 == 0 && result.is_ok()));
    assert_eq!(whole.to_vec()?, Vec::from_iter(want));
    result.map(|()| launched)
}

fn tuned(tuner: &Tuner, work: impl FnOnce() -> Result<Vec<Way>>) -> Result<Report> {
    let (result, mut reports) = tuner.tune(work);
    result?;
    assert_eq!(reports.len(), 1);
    Ok(reports.remove(0))
}

fn the_fastest_is_chosen_and_remembered(device: &Device) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/tuning.toml");
    let (task, ways) = ("a \"task\"\n\\", [Way::Slow, Way::Group(32)]);
    let tuner = Tuner::open(&path)?;
    assert_eq!(tuner.apply(|| count_up(device, task, &ways))?, [Way::Slow]);
    assert!(!path.exists());
    let report = tuned(&tuner, || count_up(device, task, &ways))?;
    assert!(
        report.is_clean() && report.chosen == "Group(32)",
        "{report}"
    );
    assert_eq!(report.problem.class, "u32 256");

    let later = Tuner::open(&path)?;
    assert_eq!(later.choices(), tuner.choices());
    let (launched, reports) =
        later.tune(|| count_up(device, task, &[Way::Wrong, ways[0], ways[1]]));
    assert_eq!((launched?, reports), (vec![Way::Group(32)], vec![]));

    let others = [Way::Group(16), Way::Slow];
    assert_eq!(
        later.apply(|| count_up(device, task, &others))?,
        others[..1]
    );
    tuned(&later, || count_up(device, task, &others))?;
    assert_eq!(Tuner::open(&path)?.choices()[&report.problem], "Group(16)");
    Ok(())
}

fn bad_candidates_are_never_chosen(device: &Device) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tuning.toml");
    let ways = [Way::Slow, Way::Wrong, Way::Faulty, TOO_LARGE];
    let report = tuned(&Tuner::open(&path)?, || count_up(device, "bad", &ways))?;
    let outcomes = Vec::from_iter(report.trials.iter().map(|trial| &trial.outcome));
    use Outcome::*;
    let is_right = matches!(
        outcomes[..],
        [Timed(_), Disagreed(_), Failed(Error::Fault(_)), Refused(_)]
    );
    assert!(
        is_right && !report.is_clean() && report.chosen == "Slow",
        "{report}"
    );
    assert!(
        report
            .to_string()
            .contains("262 for element 0, and not 261"),
        "{report}"
    );
    // Nothing has confirmed the default.
    assert!(!path.exists());

    assert_error(count_up(device, "none", &[]), &["no candidates"]);
    let (twice, _) = Tuner::in_memory().tune(|| count_up(device, "twice", &[Way::Slow; 2]));
    assert_error(twice, &["two candidates", "`Slow`"]);
    Ok(())
}

fn a_refused_default_gives_way(device: &Device) -> Result<()> {
    let (ways, tuner) = ([TOO_LARGE, Way::Group(32)], Tuner::in_memory());
    assert_eq!(tuner.apply(|| count_up(device, "refused", &ways))?, ways);
    assert_eq!(
        tuned(&tuner, || count_up(device, "refused", &ways))?.chosen,
        "Group(32)"
    );
    let (none, _) = tuner.tune(|| count_up(device, "all", &[TOO_LARGE, Way::Group(1 << 21)]));
    assert!(matches!(none, Err(Error::GroupTooLarge { .. })), "{none:?}");

    // Once a candidate has changed the output, no other can start again.
    let mut x = device.zeros::<u32>(131)?;
    let twice = |&group: &usize, x: &mut Buffer<u32>| {
        add(x, 1).group(32).launch_over_output()?;
        add(x, 1).group(group).launch_over_output()
    };
    let halfway = tuner.apply(|| Tunable::new("halfway", &[1 << 20, 32]).run(131, &mut x, twice));
    assert!(
        matches!(halfway, Err(Error::GroupTooLarge { .. })),
        "{halfway:?}"
    );
    Ok(())
}

fn a_failed_default_leaves_the_output(device: &Device) -> Result<()> {
    let ways = [Way::Faulty, Way::Group(32)];
    let (result, _) = Tuner::in_memory().tune(|| count_up(device, "faulty", &ways));
    assert!(matches!(result, Err(Error::Fault(_))), "{result:?}");
    Ok(())
}

/// Whether the second of two candidates, which write these floats beside an empty output, is held to agree.
fn agrees(
    device: &Device,
    tunable: Tunable<'_, [f32; 4]>,
    held: [f32; 4],
    count: usize,
) -> Result<bool> {
    let mut outputs = (Array::<u8>::zeros(device, 0)?, device.upload(&held)?);
    let (result, reports) = Tuner::in_memory().tune(|| {
        tunable.run([], &mut outputs, |values, (_, floats)| {
            let count = if values[0] == held[0] { 4 } else { count };
            floats.write_at(0, &values[..count])
        })
    });
    result.map(|()| reports[0].is_clean())
}

fn floats_agree_within_the_tolerance(device: &Device) -> Result<()> {
    let want = [100.0, 1e-6, f32::NAN, f32::INFINITY];
    for (other, tolerance, is_close) in [
        ([100.001, -1e-6, -f32::NAN, f32::INFINITY], None, true),
        ([101.0, 1e-6, f32::NAN, f32::INFINITY], None, false),
        ([101.0, 1e-6, f32::NAN, f32::INFINITY], Some(0.01), true),
        ([100.001, 1e-6, f32::NAN, f32::INFINITY], Some(0.0), false),
        ([100.0, f32::NAN, f32::NAN, f32::INFINITY], None, false),
        ([100.0, 1e-6, 0.0, f32::INFINITY], None, false),
        ([100.0, 1e-6, f32::NAN, f32::MAX], None, false),
    ] {
        let candidates = [want, other];
        let tunable = Tunable::new("floats", &candidates);
        let tunable = tolerance.map_or(tunable, |tolerance| tunable.tolerance(tolerance));
        assert_eq!(agrees(device, tunable, want, 4)?, is_close, "{other:?}");
    }
    Ok(())
}

fn an_element_that_is_left_out_is_seen(device: &Device) -> Result<()> {
    let candidates = [[1.0; 4], [1.000_001; 4]];
    let tunable = Tunable::new("lazy", &candidates).overwrites();
    assert!(agrees(device, tunable, candidates[0], 4)?);
    assert!(!agrees(device, tunable, candidates[0], 3)?);
    Ok(())
}

fn the_budget_ends_the_trials(device: &Device) -> Result<()> {
    let tuner = Tuner::in_memory().budget(Duration::from_millis(50));
    let report = tuned(&tuner, || {
        count_up(device, "late", &[Way::Slow, Way::Group(32)])
    })?;
    assert_eq!(
        (&report.chosen[..], &report.trials[1].outcome),
        ("Slow", &Outcome::Untried)
    );
    Ok(())
}

fn version_1() -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/tuning_version_1.toml");
    fs::read_to_string(path).unwrap().replace("\r\n", "\n")
}

fn version_1_is_read_whole(device: &Device) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tuning.toml");
    let from_windows = format!("\u{feff}{}", version_1().trim_end().replace('\n', "\r\n"));
    for text in [version_1(), from_windows] {
        fs::write(&path, &text).unwrap();
        let tuner = Tuner::open(&path)?;
        let choices = tuner.choices();
        let choices = choices
            .iter()
            .map(|(at, name)| [&at.device, &at.task, &at.class, name]);
        let task = "a \"quoted\" task\nwith a \\ in it, and é";
        let want = [
            ["check: checker", "version 1", "u32 256", "Group(32)"],
            [
                "wgpu: Apple M2",
                task,
                "f32,u8 0x1x2048",
                "Tile { rows: 4, columns: 8 }",
            ],
        ];
        assert_eq!(Vec::from_iter(choices), want);
        let ways = [Way::Group(16), Way::Group(32)];
        let launched = tuner.apply(|| count_up(device, "version 1", &ways))?;
        assert_eq!(
            launched,
            [ways[usize::from(device.info().runtime == "check")]]
        );

        tuned(&tuner, || count_up(device, "new", &ways))?;
        assert!(fs::read_to_string(&path).unwrap().starts_with(&text));
        assert_eq!(Tuner::open(&path)?.choices().len(), 3);
    }
    Ok(())
}

fn other_files_are_left_whole(device: &Device) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, good) = (folder.path().join("tuning.toml"), version_1());
    for (text, reason) in [
        (
            good.replace("version = 1", "version = 2\nmore = 1"),
            ":3: version 2 is newer",
        ),
        (good.replace("version = 1", ""), "`version = 1`"),
        (good[..good.len() - 4].into(), ":22: it is not valid TOML"),
        (good.replace("class", "size"), "\"size\" is none of"),
        (
            good.replace("\"Group(16)\"", "16"),
            ":9: a choice must have a `candidate`",
        ),
        ("device = \"cpu\"\n".into(), "no tuning file"),
        (good.replace("task =", "task\u{a0}="), "has '\\u{a0}'"),
        (good.replace('\n', "\r"), "has '\\r'"),
        ("f\0o\0r\0".into(), "not UTF-8"),
    ] {
        // It may also come to be so while the program runs.
        fs::write(&path, "").unwrap();
        let tuner = Tuner::open(&path)?;
        fs::write(&path, &text).unwrap();
        let (result, _) = tuner.tune(|| count_up(device, "new", &[Way::Group(32), TOO_LARGE]));
        for result in [result.map(drop), Tuner::open(&path).map(drop)] {
            assert!(matches!(result, Err(Error::File { .. })), "{result:?}");
            assert_error(result, &["tuning.toml", reason]);
        }
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
    Ok(())
}

/// The threads share only the file, as processes would.
fn writers_lose_no_choice(device: &Device) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("tuning.toml");
    let write = |task: usize| {
        let ways = [Way::Group(32), TOO_LARGE];
        tuned(&Tuner::open(path)?, || {
            count_up(device, &task.to_string(), &ways)
        })
        .map(drop)
    };
    thread::scope(|scope| {
        let writers =
            [0, 4, 8, 12].map(|first| scope.spawn(move || (first..first + 4).try_for_each(write)));
        (writers.into_iter()).try_for_each(|writer| writer.join().unwrap())
    })?;
    assert_eq!(Tuner::open(path)?.choices().len(), 16);
    Ok(())
}
