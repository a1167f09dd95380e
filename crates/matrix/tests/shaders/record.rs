//! Finds a test's kernels by running it on a CPU.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use lanework_client::runtime::{Dispatch, Status, Storage};
use lanework_client::{Device, DeviceInfo, Result, Runtime};
use lanework_conformance::Test;
use lanework_ir::{Inst, Layout, Op, ParamData, Space, Verified};
use lanework_opt::{GpuKernel, Indexing, Specialisation, plan_for_gpu};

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
        let inner = lanework_cranelift::runtime().map_err(|error| error.to_string())?;
        let device = Device::new(Recorder {
            inner,
            strict_floats,
            launches: sender.clone(),
        });
        test.run(&device)
            .map_err(|failure| format!("the test failed on the CPU: {failure}"))?;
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

/// A runtime that tells which kernels another has accepted.
struct Recorder<R> {
    inner: R,
    strict_floats: bool,
    launches: Sender<(Verified, Specialisation)>,
}

impl<R> Recorder<R> {
    fn record(&self, dispatch: &Dispatch<'_>) {
        let kernel = dispatch.kernel();
        let unit_strides = kernel
            .params()
            .zip(dispatch.args())
            .filter_map(|((_, param), arg)| {
                let &ParamData::Buffer(memory) = param else {
                    return None;
                };
                let is_strided = matches!(kernel[memory].space, Space::Buffer(Layout::Strided, _));
                (is_strided && arg.buffer()?.strides().last() == Some(&1)).then_some(memory)
            });
        let spec = Specialisation::new(dispatch.group().to_vec(), unit_strides.collect());
        self.launches
            .send((kernel.clone(), spec))
            .expect("the receiver outlives the device");
    }
}

// SAFETY: all work is the inner runtime's.
unsafe impl<R: Runtime> Runtime for Recorder<R> {
    fn info(&self) -> DeviceInfo {
        let mut info = self.inner.info();
        info.strict_floats = self.strict_floats;
        info
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        self.inner.allocate(bytes)
    }

    fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Status> {
        self.inner
            .launch(dispatch)
            .inspect(|_| self.record(dispatch))
    }

    fn prepare(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        self.inner
            .prepare(dispatch)
            .inspect(|()| self.record(dispatch))
    }

    fn flush(&self) {
        self.inner.flush();
    }

    fn fence(&self) -> Status {
        self.inner.fence()
    }
}
