//! Runs the conformance suite on each runtime, and on the interpreter after each optimizer pass.
//!
//! | Tests | What they do |
//! |---|---|
//! | `RUNTIME::MODULE::TEST` | The suite on `check`, `cranelift`, `mlir`, `wgpu`, `opencl` or `cuda` |
//! | `cranelift::stopgap::MODULE::TEST` | The suite on the code that the device `cpu` starts on |
//! | `wgpu::without_64_bits::MODULE::TEST` | A part of the suite, with `f64` and 64-bit integers taken away |
//! | `wgpu::without_subgroups::MODULE::TEST` | The tests of subgroups, which then go through shared memory |
//! | `wgpu::small::MODULE::TEST` | A part of the suite, with small limits and no immediates |
//! | `opencl::narrow::MODULE::TEST` | A part of the suite, with the 32-bit indices of a GPU |
//! | `opencl::bare::MODULE::TEST` | A part of the suite, with no extension, groups in rows and few arguments |
//! | `opencl::known::BUG` | A driver's own bug shows on that driver, and on no other |
//! | `RUNTIME::huge::TEST` | Launch more than 2³² items |
//! | `RUNTIME::same_bits::TEST` | Compare strict floats with the interpreter's |
//! | `RUNTIME::threads::COUNT` | Do that again in a process with so many threads |
//! | `passes::each::MODULE::TEST` | The suite on the interpreter, after each pass in turn |
//! | `passes::lowered::MODULE::TEST` | The suite on the interpreter, lowered for each of six targets |
//!
//! | Setting | Effect |
//! |---|---|
//! | `LANEWORK_SEEDS=FROM..TO` | The generated tests use these seeds |
//! | `LANEWORK_MATRIX_REPORT=FILE` | Writes each runtime's counts there, a JSON object a line |
//!
//! A test of what a device lacks succeeds if the device refuses it, and counts as `refused`, not as `passed`.

mod ahead;
mod columns;
mod gpu;
mod huge;
mod known;
mod opencl;
mod passes;
mod same_bits;

use std::process::ExitCode;
use std::{env, fs, panic};

use lanework_conformance::Test;
use libtest_mimic::Arguments;

fn main() -> ExitCode {
    run().unwrap_or_else(|problem| {
        eprintln!("error: {problem}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode, String> {
    let arguments = Arguments::from_args();
    let suite = suite(
        &env::var_os("LANEWORK_SEEDS")
            .unwrap_or_default()
            .to_string_lossy(),
    )?;
    let mut columns = columns::all();
    let mut trials = passes::trials(&suite);
    for column in &mut columns {
        trials.extend(column.trials(&suite, &arguments));
    }

    // A failure's message is printed once, at the end. Only the place would be lost.
    panic::set_hook(Box::new(|panic| {
        if let Some(place) = panic.location() {
            eprintln!("panicked at {place}");
        }
    }));
    let conclusion = libtest_mimic::run(&arguments, trials);

    if !arguments.list {
        columns.retain(columns::Column::is_selected);
        for column in &columns {
            column.explain();
        }
        if let Some(path) = env::var_os("LANEWORK_MATRIX_REPORT") {
            let lines: String = columns
                .iter()
                .map(|column| format!("{}\n", column.report()))
                .collect();
            fs::write(&path, lines)
                .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
    }
    Ok(conclusion.exit_code())
}

/// The suite, with other seeds if the setting names a range.
fn suite(seeds: &str) -> Result<Vec<Test>, String> {
    let mut suite = lanework_conformance::tests();
    if seeds.is_empty() {
        return Ok(suite);
    }
    let parse = |(from, to): (&str, &str)| Some(from.parse::<u64>().ok()?..to.parse().ok()?);
    let range = seeds.split_once("..").and_then(parse);
    let range =
        range.filter(|range| (1..=1_000_000).contains(&range.end.saturating_sub(range.start)));
    let range = range.ok_or_else(|| {
        format!("LANEWORK_SEEDS cannot be {seeds:?}\n  set it to a range of 1 to 1,000,000 seeds, such as 100..2000")
    })?;
    suite.retain(|test| !test.is_generated());
    suite.extend(range.map(Test::generated));
    Ok(suite)
}
