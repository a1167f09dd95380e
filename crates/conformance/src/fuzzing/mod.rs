//! What a fuzzer needs: random cases, their text form, a comparison with the interpreter, and a shrinker.

mod edit;
mod mangle;
pub(crate) mod regressions;
mod shrink;
mod text;

use lanework_client::{Device, DeviceInfo, Error, Result};
use lanework_ir::{Access, Kernel, Space};

pub use mangle::{mangled_kernel, mangled_text};
pub use shrink::shrink;
pub use text::BadCase;

use crate::generator;
use crate::raw::{Data, Job, agree};

/// A kernel with its arguments and its launch. `Display` and `FromStr` give its text form.
#[derive(Clone)]
pub struct Case(Job);

/// What a case's outputs held after it ran, or its error.
pub struct Results(Result<Vec<Data>>);

/// How a device's results differ from the right ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// A word for the kind of difference, which a smaller case must keep.
    pub kind: &'static str,
    /// The difference.
    pub details: String,
}

impl Case {
    /// The random case of a seed, which has a single right result on such a device.
    pub fn generate(seed: u64, device: &DeviceInfo) -> Self {
        Self(generator::write(seed, device))
    }

    /// Its kernel.
    pub fn kernel(&self) -> &Kernel {
        &self.0.kernel
    }

    /// Runs it on a device.
    pub fn run(&self, device: &Device) -> Results {
        Results(self.0.run(device))
    }

    /// The right results: the checker's, on the source IR. A race, or a refusal, leaves it with none.
    pub fn expected(&self) -> Result<Results> {
        match self.0.run(&Device::new(lanework_check::runtime()?)) {
            results @ (Ok(_) | Err(Error::Fault(_))) => Ok(Results(results)),
            Err(error) => Err(error),
        }
    }

    /// The first way in which results differ from the expected ones.
    pub fn compare(&self, got: &Results, want: &Results) -> Option<Mismatch> {
        let kind = match (&got.0, &want.0) {
            (Ok(got), Ok(want)) => return self.wrong_element(got, want),
            (Err(got), Err(want)) if got == want => return None,
            (Ok(_), Err(_)) => "missed-fault",
            (Err(Error::Fault(_)), Ok(_)) => "false-fault",
            (Err(Error::Fault(_)), Err(_)) => "wrong-fault",
            (Err(_), _) => "error",
        };
        let [got, want] = [got, want].map(|results| match results.error() {
            Some(error) => error.to_string(),
            None => "success".to_owned(),
        });
        let details = format!("the device gave: {got}\nthe interpreter gave: {want}");
        Some(Mismatch { kind, details })
    }

    fn wrong_element(&self, got: &[Data], want: &[Data]) -> Option<Mismatch> {
        let memories = self.kernel().memories().map(|(_, memory)| memory);
        let outputs =
            memories.filter(|memory| matches!(memory.space, Space::Buffer(_, Access::Write)));
        outputs
            .zip(got.iter().zip(want))
            .find_map(|(memory, (got, want))| {
                let mut pairs = got.values().iter().zip(want.values()).enumerate();
                let (at, (got, want)) = pairs.find(|(_, (got, want))| !agree(**got, **want))?;
                Some(Mismatch {
                    kind: "wrong-value",
                    details: format!("element {at} of `{}` is {got}, not {want}", memory.name),
                })
            })
    }

    /// Holds a device to the interpreter, as a test of the suite.
    pub(crate) fn test(&self, device: &Device) -> Result<()> {
        let got = self.run(device);
        match (self.compare(&got, &self.expected()?), got.0) {
            (None, _) => Ok(()),
            // The suite decides whether this is a due refusal.
            (_, Err(error)) if !matches!(error, Error::Fault(_)) => Err(error),
            (Some(mismatch), _) => panic!("{}\n{self}", mismatch.details),
        }
    }
}

impl Results {
    /// The error, if the case ended in one.
    pub fn error(&self) -> Option<&Error> {
        self.0.as_ref().err()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generate(seed: u64) -> Case {
        Case::generate(seed, &DeviceInfo::new("any", "a CPU"))
    }

    #[test]
    fn text_gives_the_same_case() -> Result<()> {
        for case in (0..10).map(generate) {
            let text = case.to_string();
            let read: Case = text.parse().expect("the text is a case's");
            assert_eq!(read.to_string(), text);
            assert_eq!(case.compare(&read.expected()?, &case.expected()?), None);
        }
        Ok(())
    }

    #[test]
    fn bad_text_is_refused_at_its_line() {
        let good = generate(1).to_string();
        let ir = good
            .lines()
            .position(|line| line.starts_with("body"))
            .unwrap();
        for (line, bad) in [
            (0, "lanework-case 2"),
            (1, "range"),
            (1, "range many"),
            (3, "scalar u64"),
            (3, "scalar u99 1"),
            (3, "read u8 [] step 1 = 1"),
            (3, "read u8 [4] step 0 = 1"),
            (3, "read u8 [4] step 1 ="),
            (3, "read u8 [99999999999,99999999999] step 1 = 1"),
            (ir, "bod {"),
        ] {
            let mut lines: Vec<_> = good.lines().collect();
            lines[line] = bad;
            let error = lines
                .join("\n")
                .parse::<Case>()
                .err()
                .expect(bad)
                .to_string();
            assert!(
                error.starts_with(&format!("line {}: ", line + 1)),
                "{error}"
            );
        }
    }

    #[test]
    fn a_wrong_operation_shrinks_to_a_few_lines() {
        let confused = Device::new(lanework_check::runtime_with(|kernel, _| {
            let text = kernel.to_string().replace("= xor ", "= or ");
            Ok(lanework_ir::parse(&text).expect("the two take the same operands"))
        }));
        let mut fails = |case: &Case| {
            // An edit can make a loop endless, which only a process of its own could survive.
            let has_loop = case.to_string().contains("loop");
            let want = (!has_loop).then(|| case.expected().ok()).flatten();
            want.is_some_and(|want| case.compare(&case.run(&confused), &want).is_some())
        };
        let large = (0..).map(generate).find(|case| fails(case)).unwrap();
        let small = shrink(large, &mut fails).to_string();
        assert!(
            small.contains("= xor ") && small.lines().count() < 25,
            "{small}"
        );
    }
}
