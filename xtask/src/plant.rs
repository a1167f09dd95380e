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
    Plant {
        what: "overlapped rounds: the last is left unfinished",
        file: "passes/overlap_rounds.rs",
        right: "r.late(inst, &stages, &state, &mut last);",
        wrong: "r.late(inst, &stages, &state, &mut last.clone());",
    },
    Plant {
        what: "versions: an index may equal its length",
        file: "passes/version.rs",
        right: "index));\n                    bounds.ordered(index, length, 1)",
        wrong: "index));\n                    bounds.ordered(index, length, 0)",
    },
    Plant {
        what: "bounds of a run: its last item is left out",
        file: "bounds.rs",
        right: "self.b.by(BinaryOp::Sub, ends[1], 1)",
        wrong: "self.b.by(BinaryOp::Sub, ends[1], 2)",
    },
    Plant {
        what: "counters: a flag is dropped although its last value is used",
        file: "analysis/counters.rs",
        right: "&& only_ends(kernel, inst, head.params[place])",
        wrong: "&& (only_ends(kernel, inst, head.params[place]) || place > 0)",
    },
    Plant {
        what: "unrolling: a loop gives what it carried at first",
        file: "passes/unroll.rs",
        right: "carried = r.inline(body);",
        wrong: "r.inline(body);",
    },
    Plant {
        what: "private arrays: one that is indexed at run time becomes values",
        file: "passes/promote_arrays.rs",
        right: "!indexed.contains(memory)",
        wrong: "!indexed.contains(memory) || true",
    },
    Plant {
        what: "loop order: all items take the rounds of the first",
        file: "passes/order_loops.rs",
        right: "end.low, first.high",
        wrong: "end.low, first.low",
    },
    Plant {
        what: "loop order: a guard is taken to hold for an item too many",
        file: "bounds/conditions.rs",
        right: "true => self.ordered(x, y, 1),",
        wrong: "true => self.ordered(x, y, 0),",
    },
    Plant {
        what: "busy items: the first item runs in place of the chosen one",
        file: "passes/widen/items.rs",
        right: "row.first = busy.first;",
        wrong: "row.first = busy.first / 2;",
    },
    Plant {
        what: "jammed rows: a guard is tested for the last row only",
        file: "passes/widen/rows.rs",
        right: "all = self.b.and(all, here);",
        wrong: "all = here;",
    },
    Plant {
        what: "shuffles: a strided read takes an element too many",
        file: "passes/widen/shuffles.rs",
        right: "span + 1 - lanes",
        wrong: "span + 2 - lanes",
    },
    Plant {
        what: "shuffles: a read overtakes a write that waits for its neighbours",
        file: "passes/widen/shuffles.rs",
        right: "from == base && !found.contains_key(&place)",
        wrong: "from == base",
    },
    Plant {
        what: "shuffles: a mask stays as it is where lanes change places",
        file: "passes/widen/shuffles.rs",
        right: "self.rule.mask.map(|mask| flip(self, mask))",
        wrong: "self.rule.mask",
    },
    Plant {
        what: "transposed reads: a block starts with a round too few left",
        file: "passes/widen/transpose.rs",
        right: "CompareOp::Ge, left, ROUNDS.into()",
        wrong: "CompareOp::Ge, left, u64::from(ROUNDS) - 1",
    },
    Plant {
        what: "scratch: a group finds what the one before wrote late",
        file: "passes/widen/scratch.rs",
        right: "writes(region) == writes(body)",
        wrong: "writes(region) >= writes(body)",
    },
    Plant {
        what: "scratch: a blended store ignores its mask",
        file: "passes/legalise.rs",
        right: "b.select(self.mask, value, there)",
        wrong: "b.select(self.mask, value, value)",
    },
    Plant {
        what: "atomics on one address: a lane sees its own update",
        file: "passes/widen/atomics.rs",
        right: "[Fold::Reduce, Fold::Exclusive]",
        wrong: "[Fold::Reduce, Fold::Inclusive]",
    },
    Plant {
        what: "narrowing: a shift loses the high word",
        file: "passes/simplify/narrow.rs",
        right: "is_short() && self.fits(args[0])",
        wrong: "is_short()",
    },
    Plant {
        what: "division: a reciprocal is too coarse for large numbers",
        file: "passes/legalise/division.rs",
        right: "<< bits < power",
        wrong: "<< (bits - 2) < power",
    },
    Plant {
        what: "division: a whole quotient is rounded below itself",
        file: "passes/legalise/division.rs",
        right: "1.0 + 0.5f64.powi(digits as i32 - 4)",
        wrong: "1.0",
    },
    Plant {
        what: "division: a remainder is taken never to start again within a vector",
        file: "passes/widen/values.rs",
        right: "Min | RemUnchecked | Shr),",
        wrong: "Min | Shr),",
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
        .args(["--on=passes", "--shrink=0", "--cases", CASES, "--out"])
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
