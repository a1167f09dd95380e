//! Tests the fuzzer, by planting miscompiles in a copy of the workspace and seeing that it finds each.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use crate::Result;
use crate::cargo::{cargo_in, root, succeeds};

/// The cases that the fuzzer gets for each miscompile.
const CASES: &str = "1000";

/// One wrong line.
struct Plant {
    what: &'static str,
    /// Under `crates/opt/src`.
    file: &'static str,
    right: &'static str,
    wrong: &'static str,
}

const PLANTS: &[Plant] = &[
    Plant {
        what: "widening: a lane that has left a loop may join it again",
        file: "passes/widen/control.rs",
        right: "let staying = r.b.and(active, holds);",
        wrong: "let staying = holds;",
    },
    Plant {
        what: "barrier splitting: a uniform read overtakes the writes before it",
        file: "passes/split_at_barriers.rs",
        right: "&& self.rule.pending.is_empty()\n",
        wrong: "\n",
    },
    Plant {
        what: "barrier splitting: a barrier holds nothing back",
        file: "passes/split_at_barriers.rs",
        right: "Op::Barrier => self.rule.closed = true,",
        wrong: "Op::Barrier => {}",
    },
    Plant {
        what: "bounds proofs: the test for a whole vector misses its last lane",
        file: "passes/widen/checks.rs",
        right: "self.b.by(BinaryOp::Sub, limit, span)",
        wrong: "self.b.by(BinaryOp::Sub, limit, span.saturating_sub(1))",
    },
    Plant {
        what: "bounds proofs: where `x < y` fails, `x` is taken to be above `y`",
        file: "passes/simplify/facts.rs",
        right: "self.order(kernel, y, x, 0)",
        wrong: "self.order(kernel, y, x, 1)",
    },
];

/// Fails unless each miscompile is found.
pub fn run() -> Result<ExitCode> {
    let folder = root().join("target/planted");
    let workspace = folder.join("workspace");
    if workspace.exists() {
        fs::remove_dir_all(&workspace)?;
    }
    fs::create_dir_all(&workspace)?;
    for name in ["Cargo.toml", "Cargo.lock", "README.md", "crates", "xtask"] {
        copy(&root().join(name), &workspace.join(name))?;
    }
    let mut missed = 0;
    for plant in PLANTS {
        println!("\nPlanted in {}.", plant.what);
        let file = workspace.join("crates/opt/src").join(plant.file);
        let right = fs::read_to_string(&file)?;
        fs::write(&file, plant.applied_to(&right)?)?;
        let is_found = fuzzer_fails(&workspace, &folder)?;
        fs::write(&file, right)?;
        println!("{}", if is_found { "Found." } else { "MISSED." });
        missed += usize::from(!is_found);
    }
    println!(
        "\n{} of {} were found within {CASES} cases.",
        PLANTS.len() - missed,
        PLANTS.len()
    );
    Ok(ExitCode::from(u8::from(missed > 0)))
}

impl Plant {
    fn applied_to(&self, source: &str) -> Result<String> {
        match source.matches(self.right).count() {
            1 => Ok(source.replace(self.right, self.wrong)),
            count => Err(format!(
                "{} holds {:?} {count} times, not once",
                self.file, self.right
            )
            .into()),
        }
    }
}

fn fuzzer_fails(workspace: &Path, folder: &Path) -> Result<bool> {
    let mut build = cargo_in(workspace, "build");
    build.args([
        "--quiet",
        "--package=lanework-fuzz",
        "--no-default-features",
        "--target-dir",
    ]);
    if !succeeds(build.arg(folder))? {
        return Err("the fuzzer could not be built".into());
    }
    let mut fuzz = Command::new(folder.join("debug/fuzz"));
    let status = fuzz
        .args(["--on=passes", "--cases", CASES, "--out"])
        .arg(folder.join("cases"))
        .status()?;
    match status.code() {
        Some(code @ (0 | 1)) => Ok(code == 1),
        _ => Err(format!("the fuzzer ended with {status}").into()),
    }
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        return Ok(fs::write(to, fs::read(from)?)?);
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        copy(&from.join(&name), &to.join(&name))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_plant_still_has_its_line() {
        for plant in PLANTS {
            let source =
                fs::read_to_string(root().join("crates/opt/src").join(plant.file)).unwrap();
            assert_ne!(plant.applied_to(&source).unwrap(), source);
        }
    }
}
