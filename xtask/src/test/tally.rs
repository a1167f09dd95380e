//! Counts tests from what their binaries print.

use crate::accuracy;

/// The totals of a run of `cargo test`.
#[derive(Debug, Default)]
pub struct Tally {
    pub passed: u64,
    /// The tests that were ignored, but for examples in the docs and those that another chore runs.
    pub ignored: Vec<String>,
    /// What the target `cuda` says that NVRTC did.
    pub nvrtc: Option<String>,
    failed: u64,
    /// Whether a binary has started and not yet given its result.
    running: bool,
    crashed: u64,
}

impl Tally {
    /// Takes the next line of standard output.
    pub fn read(&mut self, line: &str) {
        let words: Vec<_> = line.split_whitespace().collect();
        match words[..] {
            ["running", count, "test" | "tests"] if count.parse::<u64>().is_ok() => {
                self.crashed += u64::from(self.running);
                self.running = true;
            }
            [
                "test",
                "result:",
                _,
                passed,
                "passed;",
                failed,
                "failed;",
                ..,
            ] => {
                self.passed += passed.parse().unwrap_or(0);
                self.failed += failed.parse().unwrap_or(0);
                self.running = false;
            }
            ["test", name, "...", "ignored" | "ignored,", ..]
                if !line.contains(accuracy::COMMAND) =>
            {
                self.ignored.push(name.to_owned());
            }
            ["nvrtc:", ref said @ ..] => self.nvrtc = Some(said.join(" ")),
            _ => {}
        }
    }

    /// The failures, where a binary that ended without a result is one, and so is a failure of Cargo that no
    /// test explains.
    pub fn failures(&self, cargo_succeeded: bool) -> u64 {
        match cargo_succeeded {
            true => self.failed,
            false => (self.failed + self.crashed + u64::from(self.running)).max(1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Tally;

    fn counts(output: &str, cargo_succeeded: bool) -> (u64, u64) {
        let mut tally = Tally::default();
        output.lines().for_each(|line| tally.read(line));
        (tally.passed, tally.failures(cargo_succeeded))
    }

    const GOOD: &str = "running 4 tests\ntest result: ok. 3 passed; 0 failed; 1 ignored\n";
    const BAD: &str = "running 3 tests\ntest result: FAILED. 1 passed; 2 failed; 0 ignored\n";
    const CRASH: &str = "running 1 test\n";

    #[test]
    fn results_add_up() {
        assert_eq!(counts(&[GOOD, GOOD].concat(), true), (6, 0));
        assert_eq!(counts(&[GOOD, BAD].concat(), false), (4, 2));
    }

    #[test]
    fn ignored_tests_are_noted_unless_they_are_meant_to_be() {
        let mut tally = Tally::default();
        for line in [
            "test spirv::casts      ... ignored",
            "test wgpu::reads ... ignored, there is no adapter",
            "test wgpu::writes ... ok",
            "test every_f32 ... ignored, takes minutes: cargo xtask accuracy",
            "test src/lib.rs - kernel (line 7) ... ignored",
        ] {
            tally.read(line);
        }
        assert_eq!(tally.ignored, ["spirv::casts", "wgpu::reads"]);
    }

    #[test]
    fn each_crash_is_a_failure() {
        assert_eq!(counts(&[CRASH, BAD, CRASH].concat(), false), (1, 4));
    }

    #[test]
    fn a_failed_build_is_a_failure() {
        assert_eq!(counts("", false), (0, 1));
    }
}
