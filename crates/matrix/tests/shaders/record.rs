//! The kernels of a test, as a GPU gets them.

use std::collections::HashSet;
use std::sync::mpsc::channel;

use lanework_client::runtime::Dispatch;
use lanework_client::runtime::compile::Key;
use lanework_conformance::Test;
use lanework_ir::{Inst, Op, Verified};
use lanework_opt::{GpuKernel, Indexing, Specialisation, plan_for_gpu};

use crate::recorder;

/// Each kernel that a test launches, lowered with narrow and with wide indices.
pub fn kernels(test: Test) -> Result<Vec<GpuKernel>, String> {
    let (sender, launches) = channel();
    // A generated test makes another kernel for a device without strict floats.
    let strictness: &[bool] = if test.is_generated() {
        &[true, false]
    } else {
        &[true]
    };
    for &strict_floats in strictness {
        let sender = sender.clone();
        recorder::run(test, strict_floats, move |dispatch| {
            let launch = (dispatch.kernel().clone(), specialisation(dispatch));
            sender.send(launch).expect("the receiver outlives the test");
        })?;
    }

    let (mut launched, mut texts, mut kernels) = (HashSet::new(), HashSet::new(), Vec::new());
    let with_and_without_subgroups = |(source, spec): (Verified, Specialisation)| {
        let mut native = spec.clone();
        native.native_subgroups = Some(8..=8);
        let is_collective = |inst: Inst| matches!(source[inst].op, Op::Subgroup(_) | Op::Group(_));
        let differs = source.walk(source.body()).any(is_collective);
        let native = differs.then(|| (source.clone(), native));
        std::iter::once((source, spec)).chain(native)
    };
    for (source, spec) in launches.try_iter().flat_map(with_and_without_subgroups) {
        if !launched.insert((source.id(), spec.clone())) {
            continue;
        }
        let plan = plan_for_gpu(&source, &spec)
            .map_err(|refusal| format!("`{}` was refused: {refusal}", source.name()))?;
        let lowered = [Indexing::Proven, Indexing::Narrow, Indexing::Wide]
            .map(|indexing| plan.lower(indexing));
        kernels.extend(
            lowered
                .into_iter()
                .filter(|lowered| texts.insert(lowered.kernel().to_string())),
        );
    }
    Ok(kernels)
}

fn specialisation(dispatch: &Dispatch<'_>) -> Specialisation {
    let key = Key::of(dispatch);
    Specialisation::new(key.group.to_vec(), key.unit_strides.to_vec())
}
