//! Profiles, traces and spans.

use std::sync::{Arc, Mutex};

use lanework::ir::{Builder, verify};
use lanework::prelude::*;
use lanework::{CpuOptions, RawLaunch, Result};
use serde_json::Value;
use tempfile::TempDir;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::assert_has;
use crate::child::{BEST_TIER, COMPILING, child, printed};

#[kernel(group = 64)]
fn square(at: Item, x: &mut [u32]) {
    x[at] *= x[at];
}

#[kernel(group = 64)]
fn negate(at: Item, x: &mut [u32]) {
    x[at] = !x[at];
}

#[test]
fn a_profile_sums_each_kernel_and_its_trace_has_every_group() -> Result<()> {
    const GROUPS: usize = 1 << 14;
    for name in COMPILING {
        let device = CpuOptions::new().no_cache().threads(3).open_named(name)?;
        let tier = if *name == "cpu" { BEST_TIER } else { name };
        let mut x = device.zeros::<u32>(64 * GROUPS)?;
        negate(&mut x).prepare()?;
        negate(&mut x).launch(1)?;
        let (launched, profile) = device.profile(|| {
            square(&mut x).prepare()?;
            (0..3).try_for_each(|_| square(&mut x).launch_over_output())?;
            negate(&mut x).launch(1)
        })?;
        launched?;

        let names = profile.launches().iter().map(|launch| &launch.kernel);
        assert!(names.eq(["square", "square", "square", "negate"]));
        let mut rows = profile.kernels();
        rows.sort_by_key(|row| row.launches);
        let [once, thrice] = &rows[..] else {
            panic!("{profile}");
        };
        assert!(once.compile.is_zero() && !thrice.compile.is_zero());
        assert_eq!((thrice.launches, &*thrice.tier), (3, tier));
        let times = profile.launches()[..3].iter().map(|launch| launch.time);
        assert_eq!(thrice.total, times.clone().sum());
        assert_eq!(Some(thrice.min), times.clone().min());
        assert_eq!(Some(thrice.max), times.max());
        let table = profile.to_string();
        let words: Vec<_> = table.split_whitespace().collect();
        assert_has(&words.join(" "), &format!("square {tier} 3 "));

        let trace: Value = serde_json::from_str(&profile.trace()).unwrap();
        let events = trace["traceEvents"].as_array().unwrap();
        let named = |name| events.iter().filter(move |event| event["name"] == name);
        let groups = named("groups of square").map(|event| event["args"]["groups"].as_u64());
        assert_eq!(groups.sum::<Option<u64>>(), Some(3 * GROUPS as u64));
        assert_eq!(named("square").count(), 3);
        assert_eq!(named("compile square").count(), 1);
        let has_track = |event: &Value| named("thread_name").any(|it| it["tid"] == event["tid"]);
        assert!(events.iter().all(has_track));
    }
    Ok(())
}

#[test]
fn the_interpreter_has_profiles_and_any_name_survives_in_a_trace() -> Result<()> {
    const NAME: &str = "a \"b\" \\ \n\u{1} µ";
    let device = Device::new(lanework_check::interpreter());
    let kernel = verify(Builder::new(NAME, 1).finish())?;
    let launch = || RawLaunch::new(&kernel, []).on(&device).launch(&[1]);
    let (launched, profile) = device.profile(launch)?;
    let trace: Value = serde_json::from_str(&profile.trace()).unwrap();
    assert_eq!(trace["traceEvents"][1]["name"], NAME);
    let ((), empty) = device.profile(|| ())?;
    assert!(empty.kernels().is_empty() && serde_json::from_str::<Value>(&empty.trace()).is_ok());
    launched
}

/// Keeps the name of each span.
#[derive(Default)]
struct Spans(Mutex<Vec<&'static str>>);

impl Subscriber for Spans {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_span()
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        self.0.lock().unwrap().push(span.metadata().name());
        Id::from_u64(1)
    }

    fn event(&self, _: &Event<'_>) {}
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

/// The test below runs this one again, alone: `tracing` remembers if another thread had no use for a span.
#[test]
fn two_launches() -> Result<()> {
    #[kernel]
    fn fresh(at: Item, x: &mut [u32]) {
        x[at] += 1;
    }
    let spans = Arc::new(Spans::default());
    let mut x = crate::child::device().upload(&[1])?;
    tracing::subscriber::with_default(spans.clone(), || {
        (0..2).try_for_each(|_| fresh(&mut x).launch(1))
    })?;
    assert_eq!(x.to_vec()?, [3]);
    let mut names = spans.0.lock().unwrap();
    names.dedup_by(|next, last| (*next, *last) == ("pass", "pass"));
    println!("spans: {}.", names.join(" "));
    Ok(())
}

#[test]
fn each_step_has_a_span_and_the_cache_skips_the_optimizer() {
    let home = TempDir::new().unwrap();
    for steps in ["compile optimise pass generate cache_store link ", ""] {
        let mut command = child("observing::two_launches", "cranelift", home.path());
        let expected = format!("spans: build_ir cache_load {steps}launch launch.");
        assert_has(&printed(&mut command), &expected);
    }
}
