//! The process in which cases run.
//!
//! A request is a line of `SUBJECT SEED LENGTH`, and then a case's text. The first line of the answer says what the
//! interpreter made of it: [`SUCCEEDS`], [`FAULTS`], or why it is no fair case. For a fair one a second line follows:
//! [`AGREES`] and the operations that were seen, or the kind of mismatch and its details.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, Read};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, OnceLock};

use clap::ValueEnum;
use lanework_client::Device;
use lanework_client::runtime::compile::on_large_stack;
use lanework_conformance::fuzzing::{Case, Mismatch, Results, mangled_kernel, mangled_text};
use lanework_ir::{Kernel, parse, verify};
use lanework_opt::{Specialisation, Target, lower, lower_observed};

use crate::{Result, Subject, coverage};

pub const SUCCEEDS: &str = "succeeds";
pub const FAULTS: &str = "faults";
pub const AGREES: &str = "agrees";

/// Stands for the end of a line within an answer.
pub const NEW_LINE: &str = "\u{1e}";

/// How many damaged copies of each kernel are tried, as text and again as built IR.
const DAMAGED_COPIES: u64 = 8;

/// The operations that were seen, or what went wrong.
type Verdict = Result<BTreeSet<String>, Mismatch>;

/// The first panic since the last request. Runtimes catch some, and report them as errors.
static PANIC: Mutex<Option<String>> = Mutex::new(None);

/// Answers requests until its input ends.
pub fn serve() -> Result<()> {
    panic::set_hook(Box::new(|panic| {
        PANIC
            .lock()
            .unwrap()
            .get_or_insert_with(|| panic.to_string());
    }));
    let mut devices = BTreeMap::new();
    let mut last: Option<(String, Case, Results)> = None;
    while let Some((subject, seed, text)) = request()? {
        if last.as_ref().is_none_or(|last| last.0 != text) {
            let case: Case = text.parse()?;
            match case.expected() {
                Ok(want) => last = Some((text, case, want)),
                Err(error) => {
                    answer(&error.to_string());
                    continue;
                }
            }
        }
        let (_, case, want) = last.as_ref().expect("it has just been set");
        let device = devices.entry(subject).or_insert_with(|| subject.open());
        let device = device.as_ref().map_err(Clone::clone)?;
        answer(if want.error().is_some() {
            FAULTS
        } else {
            SUCCEEDS
        });
        let verdict = panic::catch_unwind(AssertUnwindSafe(|| match subject {
            Subject::Ir => on_large_stack(&|| damaged_copies(case.kernel(), seed)),
            Subject::Passes => after_each_pass(case, want, seed),
            _ => case
                .compare(&case.run(device), want)
                .map_or(Ok(BTreeSet::new()), Err),
        }));
        match (PANIC.lock().unwrap().take(), verdict) {
            (None, Ok(Ok(seen))) => answer(&format!("{AGREES} {}", Vec::from_iter(seen).join(" "))),
            (None, Ok(Err(mismatch))) => answer(&format!("{} {}", mismatch.kind, mismatch.details)),
            (message, _) => answer(&format!("panic {}", message.unwrap_or_default())),
        }
    }
    Ok(())
}

fn request() -> Result<Option<(Subject, u64, String)>> {
    let (mut input, mut line) = (io::stdin().lock(), String::new());
    input.read_line(&mut line)?;
    let [subject, seed, length] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return Ok(None);
    };
    let mut text = vec![0; length.parse()?];
    input.read_exact(&mut text)?;
    Ok(Some((
        Subject::from_str(subject, true)?,
        seed.parse()?,
        String::from_utf8(text)?,
    )))
}

fn answer(text: &str) {
    println!("{}", text.replace('\n', NEW_LINE));
}

/// One of six targets: each vector width, with all vector operations or with only those that every target has.
fn target(seed: u64) -> Target {
    let (bits, registers) = [(128, 16), (256, 16), (512, 32)][(seed % 3) as usize];
    match seed / 3 % 2 {
        0 => Target::new(bits, registers, |_| true).always_widen(),
        _ => Target::new(bits, registers, |_| false).always_widen(),
    }
}

fn after_each_pass(case: &Case, want: &Results, seed: u64) -> Verdict {
    let stages = Arc::new(OnceLock::new());
    let mut seen = BTreeSet::new();
    for stage in 0.. {
        let lowered = stages.clone();
        let device = Device::new(lanework_check::runtime_with(move |kernel, spec| {
            let lowered = lowered.get_or_init(|| {
                let mut all: Vec<(&str, Kernel)> = Vec::new();
                let mut before = String::new();
                let mut keep = |pass, kernel: &Kernel| {
                    let text = kernel.to_string();
                    if text != before {
                        all.push((pass, kernel.clone()));
                    }
                    before = text;
                };
                lower_observed(kernel, spec, &target(seed), &mut keep).map(|_| all)
            });
            Ok(lowered.as_ref().map_err(Clone::clone)?[stage].1.clone())
        }));
        let mismatch = case.compare(&case.run(&device), want);
        // An empty launch, or a refused one, has no stages.
        let Some(Ok(all)) = stages.get() else {
            return mismatch.map_or(Ok(seen), Err);
        };
        let (pass, kernel) = &all[stage];
        if let Some(Mismatch { kind, details }) = mismatch {
            let details = format!(
                "after `{pass}`, for {} bits: {details}",
                target(seed).vector_bits
            );
            return Err(Mismatch { kind, details });
        }
        seen.extend(coverage::operations(kernel));
        if stage + 1 == all.len() {
            break;
        }
    }
    Ok(seen)
}

/// Damaged text must be refused at a place within it. What is still valid must print, read back and compile.
fn damaged_copies(kernel: &Kernel, seed: u64) -> Verdict {
    let text = kernel.to_string();
    let wrong = |details| {
        Err(Mismatch {
            kind: "bad-ir",
            details,
        })
    };
    for copy in (0..DAMAGED_COPIES).map(|copy| seed.wrapping_mul(DAMAGED_COPIES).wrapping_add(copy))
    {
        let damaged = mangled_text(&text, copy);
        let parsed = parse(&damaged);
        if let Err(error) = &parsed
            && !(error.column() >= 1 && (1..=damaged.split('\n').count()).contains(&error.line()))
        {
            return wrong(format!(
                "this error has no place in the text: {error}\n{damaged}"
            ));
        }
        let copies = parsed.into_iter().chain([mangled_kernel(kernel, copy)]);
        for valid in copies.filter_map(|copy| verify(copy).ok()) {
            let printed = valid.to_string();
            if parse(&printed).map(|read| read.to_string()).as_ref() != Ok(&printed) {
                return wrong(format!("this does not read back:\n{printed}"));
            }
            if printed != text {
                let group = valid.group().map_or(vec![8; valid.rank()], <[u32]>::to_vec);
                // A refusal is as good as code.
                drop(lower(
                    &valid,
                    &Specialisation::new(group, Vec::new()),
                    &target(seed),
                ));
            }
        }
    }
    Ok(BTreeSet::new())
}
