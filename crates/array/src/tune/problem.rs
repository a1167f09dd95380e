//! What a choice is made for. The texts here are those of the file, so they must stay as they are.

use std::hash::{DefaultHasher, Hash, Hasher};

use lanework_client::{DeviceInfo, DeviceKind};
use lanework_ir::Scalar;

/// What a choice is remembered under.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Problem {
    /// The runtime and the hardware, without the versions of compilers and drivers.
    pub device: String,
    /// The name of the [`Tunable`](super::Tunable).
    pub task: String,
    /// The types of the outputs and the rounded shape, such as `f32 1024x512`.
    pub class: String,
}

/// A [`Problem`], in a form that is made without allocating.
pub(super) struct Key<'a> {
    pub(super) device: &'a DeviceInfo,
    pub(super) task: &'a str,
    pub(super) elements: &'a [Scalar],
    pub(super) shape: &'a [usize],
}

impl Key<'_> {
    pub(super) fn digest(&self) -> u64 {
        let (mut hasher, device) = (DefaultHasher::new(), self.device);
        (&device.runtime, &device.description).hash(&mut hasher);
        (self.task, self.elements).hash(&mut hasher);
        self.lengths().for_each(|length| length.hash(&mut hasher));
        hasher.finish()
    }

    pub(super) fn problem(&self) -> Problem {
        let elements = Vec::from_iter(self.elements.iter().map(Scalar::to_string));
        let lengths = Vec::from_iter(self.lengths().map(|length| length.to_string()));
        let class = format!("{} {}", elements.join(","), lengths.join("x"));
        Problem {
            device: device_name(self.device),
            task: self.task.into(),
            class: class.trim_end().into(),
        }
    }

    fn lengths(&self) -> impl Iterator<Item = usize> {
        self.shape.iter().map(|&length| match length {
            0 => 0,
            _ => length.checked_next_power_of_two().unwrap_or(usize::MAX),
        })
    }
}

/// Only a CPU's description tells its model and its threads.
fn device_name(device: &DeviceInfo) -> String {
    if device.kind != DeviceKind::Cpu {
        return format!("{}: {}", device.runtime, device.name);
    }
    let is_version =
        |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
    let words = device
        .description
        .split(' ')
        .filter(|word| !is_version(word));
    format!("{}: {}", device.runtime, Vec::from_iter(words).join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_keeps_the_spelling_of_version_1() {
        let mut device = DeviceInfo::new("mlir", "MLIR and LLVM 22.1.0 for znver4, 8 threads");
        let problem = |device: &DeviceInfo| {
            let key = Key {
                device,
                task: "blur",
                elements: &[Scalar::F32, Scalar::U8],
                shape: &[0, 1, 3, 1024, 1025],
            };
            key.problem()
        };
        assert_eq!(problem(&device).class, "f32,u8 0x1x4x1024x2048");
        assert_eq!(
            problem(&device).device,
            "mlir: MLIR and LLVM for znver4, 8 threads"
        );
        (device.kind, device.runtime, device.name) =
            (DeviceKind::IntegratedGpu, "wgpu".into(), "Apple M2".into());
        assert_eq!(problem(&device).device, "wgpu: Apple M2");
    }
}
