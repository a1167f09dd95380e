//! The conformance suite's counts for each runtime.

use std::fmt;

use serde_json::Value;

/// A row for each runtime that was asked for.
pub struct Matrix {
    rows: Vec<Row>,
}

struct Row {
    runtime: String,
    /// If the suite reported them.
    counts: Option<Counts>,
    /// Why tests did not run, or else the adapter that they ran on.
    note: String,
    /// Whether other tests stand in for those that did not run.
    is_excused: bool,
}

#[derive(Clone, Copy)]
struct Counts {
    passed: u64,
    /// Tests of what the device lacks, which got the error that says so.
    refused: u64,
    /// Reduced cases of the driver's own bugs, which failed as they are known to.
    known: u64,
    failed: u64,
    not_run: u64,
}

impl Matrix {
    /// Reads the suite's report, which is a JSON object a line.
    pub fn new(runtimes: &[&str], report: &str) -> Self {
        let lines = report
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok());
        let lines: Vec<Value> = lines.collect();
        let row = |&runtime: &&str| {
            let line = lines.iter().find(|line| line["runtime"] == runtime);
            let counts = line.and_then(|line| {
                Some(Counts {
                    passed: line["passed"].as_u64()?,
                    refused: line["refused"].as_u64()?,
                    known: line["known"].as_u64().unwrap_or(0),
                    failed: line["failed"].as_u64()?,
                    not_run: line["not_run"].as_u64()?,
                })
            });
            let text = |key| line.and_then(|line| line[key].as_str()).unwrap_or_default();
            let note = match (counts, text("reason")) {
                (None, _) => "no report: the suite crashed or did not build",
                (_, "") if matches!(runtime, "wgpu" | "opencl" | "cuda") => text("device"),
                (_, reason) => reason,
            };
            Row {
                runtime: runtime.to_owned(),
                counts,
                note: note.split_whitespace().collect::<Vec<_>>().join(" "),
                is_excused: false,
            }
        };
        Self {
            rows: runtimes.iter().map(row).collect(),
        }
    }

    /// Gives a better reason for a runtime's tests that did not run.
    pub fn explain(&mut self, runtime: &str, reason: &str) {
        for row in &mut self.rows {
            if row.runtime == runtime && row.counts.is_some_and(|counts| counts.not_run > 0) {
                reason.clone_into(&mut row.note);
            }
        }
    }

    /// Says what was done in place of a runtime's tests, if they did not run. They are then not required.
    pub fn stand_in(&mut self, runtime: &str, done: &str) {
        for row in &mut self.rows {
            if row.runtime == runtime && row.counts.is_some_and(|counts| counts.not_run > 0) {
                row.note = format!("{done}. {}", row.note);
                row.is_excused = true;
            }
        }
    }

    /// Whether the suite reported on every runtime.
    pub fn is_complete(&self) -> bool {
        self.rows.iter().all(|row| row.counts.is_some())
    }

    /// The tests that were refused or met a known bug, on all runtimes.
    pub fn expected(&self) -> u64 {
        let counts = self.rows.iter().filter_map(|row| row.counts);
        counts.map(|counts| counts.refused + counts.known).sum()
    }

    /// The runtimes that ran no test, or not all of them.
    pub fn not_run(&self) -> Vec<&str> {
        let ran = |counts: Counts| counts.not_run == 0 && counts.passed + counts.failed > 0;
        let rows = self.rows.iter().filter(|row| !row.counts.is_some_and(ran));
        let rows = rows.filter(|row| !row.is_excused);
        rows.map(|row| row.runtime.as_str()).collect()
    }
}

impl fmt::Display for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "runtime      passed  refused    known   failed  not run")?;
        for row in &self.rows {
            let cells = match row.counts {
                Some(all) => [all.passed, all.refused, all.known, all.failed, all.not_run]
                    .map(|count| count.to_string()),
                None => ["-"; 5].map(str::to_owned),
            };
            let cells = cells.map(|cell| format!("{cell:>9}")).concat();
            let line = format!("{:<10}{cells}  {}", row.runtime, row.note);
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Matrix;

    const REPORT: &str = r#"{"runtime":"check","passed":7,"refused":0,"failed":1,"not_run":0,"reason":null}
{"runtime":"mlir","passed":0,"refused":0,"failed":0,"not_run":8,"reason":"built\n  without LLVM"}
{"runtime":"wgpu","passed":5,"refused":3,"failed":0,"not_run":0,"reason":"","device":"llvmpipe"}"#;

    #[test]
    fn absent_and_unreported_runtimes_never_pass() {
        let matrix = Matrix::new(&["check", "cranelift", "mlir", "wgpu"], REPORT);
        assert!(!matrix.is_complete());
        assert_eq!(matrix.not_run(), ["cranelift", "mlir"]);
        assert_eq!(matrix.expected(), 3);
        let expected = "\
runtime      passed  refused    known   failed  not run
check             7        0        0        1        0
cranelift         -        -        -        -        -  no report: the suite crashed or did not build
mlir              0        0        0        0        8  built without LLVM
wgpu              5        3        0        0        0  llvmpipe
";
        assert_eq!(matrix.to_string(), expected);
    }

    #[test]
    fn a_stand_in_excuses_only_tests_that_did_not_run() {
        let mut matrix = Matrix::new(&["cranelift", "mlir", "wgpu"], REPORT);
        for runtime in ["cranelift", "mlir", "wgpu"] {
            matrix.stand_in(runtime, "compiled");
        }
        assert_eq!(matrix.not_run(), ["cranelift"]);
        let text = matrix.to_string();
        assert!(text.contains("0        8  compiled. built without LLVM"));
        assert_eq!(text.matches("compiled").count(), 1);
    }
}
