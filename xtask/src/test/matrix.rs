//! The conformance suite's counts for each runtime.

use std::fmt;

use serde_json::Value;

/// A row for each runtime that was asked for.
pub struct Matrix {
    rows: Vec<Row>,
}

struct Row {
    runtime: String,
    /// Passed, failed and not run, if the suite reported them.
    counts: Option<[u64; 3]>,
    reason: String,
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
                let count = |key| line[key].as_u64();
                Some([count("passed")?, count("failed")?, count("not_run")?])
            });
            let reason = match line.filter(|_| counts.is_some()) {
                Some(line) => line["reason"].as_str().unwrap_or_default(),
                None => "no report: the suite crashed or did not build",
            };
            Row {
                runtime: runtime.to_owned(),
                counts,
                reason: reason.split_whitespace().collect::<Vec<_>>().join(" "),
            }
        };
        Self {
            rows: runtimes.iter().map(row).collect(),
        }
    }

    /// Gives a better reason for a runtime's tests that did not run.
    pub fn explain(&mut self, runtime: &str, reason: &str) {
        for row in &mut self.rows {
            if row.runtime == runtime && matches!(row.counts, Some([_, _, not_run]) if not_run > 0)
            {
                reason.clone_into(&mut row.reason);
            }
        }
    }

    /// Whether the suite reported on every runtime.
    pub fn is_complete(&self) -> bool {
        self.rows.iter().all(|row| row.counts.is_some())
    }

    /// The runtimes that ran no test, or not all of them.
    pub fn not_run(&self) -> Vec<&str> {
        let ran =
            |row: &Row| matches!(row.counts, Some([passed, failed, 0]) if passed + failed > 0);
        let rows = self.rows.iter().filter(|row| !ran(row));
        rows.map(|row| row.runtime.as_str()).collect()
    }
}

impl fmt::Display for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "runtime      passed   failed  not run")?;
        for row in &self.rows {
            let cell = |index: usize| {
                row.counts
                    .map_or("-".to_owned(), |all| all[index].to_string())
            };
            let [passed, failed, not_run] = [0, 1, 2].map(cell);
            let (runtime, reason) = (&row.runtime, &row.reason);
            let line = format!("{runtime:<10}{passed:>9}{failed:>9}{not_run:>9}  {reason}");
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Matrix;

    const REPORT: &str = r#"{"runtime":"check","passed":7,"failed":1,"not_run":0,"reason":null}
{"runtime":"mlir","passed":0,"failed":0,"not_run":8,"reason":"built\n  without LLVM"}"#;

    #[test]
    fn absent_and_unreported_runtimes_never_pass() {
        let matrix = Matrix::new(&["check", "cranelift", "mlir"], REPORT);
        assert!(!matrix.is_complete());
        assert_eq!(matrix.not_run(), ["cranelift", "mlir"]);
        let expected = "\
runtime      passed   failed  not run
check             7        1        0
cranelift         -        -        -  no report: the suite crashed or did not build
mlir              0        0        8  built without LLVM
";
        assert_eq!(matrix.to_string(), expected);
    }
}
