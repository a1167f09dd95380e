//! Random kernels, whose results on a device are compared with the interpreter's.
//!
//! A seed gives source IR without races, its data, a range and a group shape. The kernel has uniform and
//! divergent branches and loops, breaks out of several blocks at once, locals, private arrays, atomics and
//! index arithmetic at many widths. Half of them have barriers and shared memory. Some fault, at one place
//! and in one item, so that there is a single right report.
//!
//! A kernel is written for its device. It holds only types that the device has. Without strict floats it has no
//! subnormals and no arithmetic that rounds, so that there is still a single right result.

mod statements;
mod values;
mod writer;

use lanework_client::{Device, Error, Result};
use lanework_ir::Access;

use crate::raw::{Data, Input, Job, agree};

/// Runs the kernel of a seed on a device and on the interpreter.
pub(crate) fn compare(device: &Device, seed: u64) -> Result<()> {
    let job = writer::write(seed, device.info());
    let want = job.run(&Device::new(lanework_check::runtime()?));
    if let Some(difference) = difference(&job, job.run(device), want) {
        let scalars = job.args.iter().filter_map(|arg| match arg {
            Input::Scalar(value) => Some(value.to_string()),
            _ => None,
        });
        panic!(
            "seed {seed}: {difference}\nrange {:?}, group {:?}, scalars [{}]\n{:#}",
            job.range,
            job.group.as_deref().unwrap_or_default(),
            scalars.collect::<Vec<_>>().join(", "),
            *job.kernel,
        );
    }
    Ok(())
}

fn difference(job: &Job, got: Result<Vec<Data>>, want: Result<Vec<Data>>) -> Option<String> {
    match (got, want) {
        (Ok(got), Ok(want)) => {
            let memories = job.kernel.memories().map(|(_, memory)| memory);
            let outputs = memories.filter(|memory| {
                matches!(memory.space, lanework_ir::Space::Buffer(_, Access::Write))
            });
            outputs
                .zip(got.iter().zip(&want))
                .find_map(|(memory, (got, want))| {
                    let mut pairs = got.values().iter().zip(want.values()).enumerate();
                    let (at, (got, want)) = pairs.find(|(_, (got, want))| !agree(**got, **want))?;
                    Some(format!(
                        "element {at} of `{}` is {got}, not {want}",
                        memory.name
                    ))
                })
        }
        (Err(Error::Fault(got)), Err(Error::Fault(want))) if got == want => None,
        (got, want) => {
            let [got, want] = [got, want].map(|result| match result {
                Ok(_) => "success".to_owned(),
                Err(error) => error.to_string(),
            });
            Some(format!(
                "the device gave: {got}\nthe interpreter gave: {want}"
            ))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use lanework_client::DeviceInfo;
    use lanework_ir::Op;

    use super::*;

    fn write(seed: u64) -> Job {
        writer::write(seed, &DeviceInfo::new("any", "a CPU"))
    }

    #[test]
    fn a_seed_always_gives_the_same_kernel() {
        let text = |seed| write(seed).kernel.to_string();
        assert_eq!(text(5), text(5));
        assert_ne!(text(5).replace("seed_5", ""), text(6).replace("seed_6", ""));
    }

    #[test]
    fn the_seeds_of_the_suite_cover_what_is_promised() -> Result<()> {
        let interpreter = Device::new(lanework_check::runtime()?);
        let (mut operations, mut ranks, mut faults) = (HashSet::new(), HashSet::new(), 0);
        for seed in crate::SEEDS {
            let job = write(seed);
            let kernel = &job.kernel;
            operations.extend(
                kernel
                    .walk(kernel.body())
                    .map(|inst| kernel[inst].op.name()),
            );
            ranks.insert(kernel.rank());
            match job.run(&interpreter) {
                Err(Error::Fault(_)) => faults += 1,
                other => drop(other?),
            }
        }
        for op in [Op::Barrier, Op::Loop, Op::If, Op::Select, Op::Cast] {
            assert!(operations.contains(&op.name()), "no kernel has {op:?}");
        }
        assert_eq!(ranks.len(), 3);
        assert!(
            (1..crate::SEEDS.count() / 3).contains(&faults),
            "{faults} kernels fault"
        );
        Ok(())
    }

    #[test]
    fn a_wrong_element_is_noticed() -> Result<()> {
        let interpreter = Device::new(lanework_check::runtime()?);
        let job = crate::SEEDS
            .map(write)
            .find(|job| job.run(&interpreter).is_ok());
        let job = job.expect("most kernels do not fault");
        let mut wrong = job.run(&interpreter)?;
        let digests = wrong.pop().expect("each kernel writes digests");
        wrong.push(Data::zeros(
            digests.values()[0].scalar(),
            &[digests.values().len()],
        ));
        let report = difference(&job, Ok(wrong), job.run(&interpreter));
        assert!(report.is_some_and(|report| report.contains("`digests`")));
        Ok(())
    }
}
