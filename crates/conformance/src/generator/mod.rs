//! Random kernels, for [fuzzing](crate::fuzzing).
//!
//! A seed gives source IR without races, its data, a range and a group shape. Half the kernels are [`regular`], as
//! those of GPU programs are. The others have uniform and divergent branches and loops, breaks out of several blocks at
//! once, locals, private arrays, atomics and index arithmetic at many widths. Many cooperate, through barriers, shared
//! memory and subgroups. Some fault, at one place and in one item, so that there is a single right report.
//!
//! A kernel is written for its device. It holds only types that the device has. Without strict floats it has no
//! subnormals and no arithmetic that rounds, so that there is still a single right result.

mod basics;
mod cooperation;
mod regular;
mod statements;
mod values;
mod writer;

use lanework_client::DeviceInfo;

use crate::random::Random;
use crate::raw::Job;

/// The kernel of a seed, and its launch.
pub(crate) fn write(seed: u64, device: &DeviceInfo) -> Job {
    match Random::new(!seed).one_in(2) {
        true => regular::write(seed, device),
        false => writer::write(seed, device),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use lanework_client::{Device, DeviceInfo, Error, Result};
    use lanework_ir::Op;

    use crate::raw::Job;

    fn write(seed: u64) -> Job {
        super::write(seed, &DeviceInfo::new("any", "a CPU"))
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
}
