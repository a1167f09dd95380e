//! The results of a run, and their table in Markdown.

use lanework_workloads::Work;
use lanework_workloads::harness::{PEERS, geometric_mean};

use crate::machine::Machine;

pub struct Report {
    pub cpu: String,
    /// Each runner's name and description.
    pub runners: Vec<(&'static str, String)>,
    pub launches: usize,
    pub rows: Vec<Row>,
}

/// A kernel's results.
pub struct Row {
    pub name: &'static str,
    pub work: Work,
    /// The milliseconds of each runner that gave the right result.
    pub times: Vec<(&'static str, f64)>,
    /// The least time that its bytes take, if that was measured.
    pub moving_ms: Option<f64>,
}

impl Row {
    pub fn ms(&self, runner: &str) -> Option<f64> {
        Some(self.times.iter().find(|time| time.0 == runner)?.1)
    }

    /// How many times as fast as the faster peer a runner is. It takes both peers' times to tell.
    pub fn speed_up(&self, runner: &str) -> Option<f64> {
        let [intel, pocl] = PEERS.map(|peer| self.ms(peer));
        Some(intel?.min(pocl?) / self.ms(runner)?)
    }

    /// The limit that binds, and the time that it allows.
    fn limit(&self, machine: &Machine) -> Option<(&'static str, f64)> {
        let arithmetic_ms = self.work.operations as f64 / machine.gflops / 1e6;
        Some(match self.moving_ms? {
            moving_ms if moving_ms < arithmetic_ms => ("arithmetic", arithmetic_ms),
            moving_ms => ("bandwidth", moving_ms),
        })
    }
}

impl Report {
    /// Lanework's runners.
    pub fn ours(&self) -> Vec<&'static str> {
        let names = self.runners.iter().map(|runner| runner.0);
        names.filter(|name| !PEERS.contains(name)).collect()
    }

    /// The geometric mean of a runner's speed-ups, if it has one for every kernel.
    pub fn mean(&self, runner: &str) -> Option<f64> {
        let ratios = self.rows.iter().map(|row| row.speed_up(runner));
        geometric_mean(ratios.collect::<Option<Vec<_>>>()?)
    }

    pub fn markdown(&self, machine: &Machine) -> String {
        let (ours, first) = (self.ours(), self.runners[0].0);
        let mut head = vec!["Kernel".to_owned()];
        head.extend(self.runners.iter().map(|r| format!("{}, ms", title(r.0))));
        head.extend(ours.iter().map(|r| format!("{}, × faster peer", title(r))));
        head.extend(["MB", "Operations, millions", "Limit", "Limit, ms"].map(String::from));
        head.push(format!("{}'s share of the limit", title(first)));
        let rule = format!("|---{}|\n", "|--:".repeat(head.len() - 1));
        let columns = head.len();
        let line = |mut cells: Vec<String>| {
            cells.resize(columns, String::new());
            format!("| {} |\n", cells.join(" | "))
        };

        let mut text = format!(
            "{}: {:.1} GB/s of reading out of cache, and {:.0} GFLOP/s of `f32` FMA.\n\
             Each time is the median of {} verified launches.\n\n",
            self.cpu, machine.bandwidth, machine.gflops, self.launches
        );
        for (name, description) in &self.runners {
            text += &format!("- {}: {description}\n", title(name));
        }
        text += &format!("\n{}{rule}", line(head));
        for row in &self.rows {
            let (work, limit) = (row.work, row.limit(machine));
            let bytes = work.read + work.written + 2 * work.updated;
            let share = limit.zip(row.ms(first)).map(|(limit, ms)| limit.1 / ms);
            let mut cells = vec![format!("`{}`", row.name)];
            cells.extend(self.runners.iter().map(|r| cell(row.ms(r.0), digits)));
            cells.extend(ours.iter().map(|r| cell(row.speed_up(r), digits)));
            cells.extend([bytes, work.operations].map(|count| digits(count as f64 / 1e6)));
            cells.push(cell(limit, |limit| limit.0.into()));
            cells.push(cell(limit, |limit| digits(limit.1)));
            cells.push(cell(share, |share| format!("{:.0}%", 100.0 * share)));
            text += &line(cells);
        }
        let mut means = vec![String::new(); 1 + self.runners.len()];
        means[0] = "Geometric mean".into();
        let bold = |mean| format!("**{}**", digits(mean));
        means.extend(ours.iter().map(|runner| cell(self.mean(runner), bold)));
        text + &line(means)
    }
}

/// A runner's name in prose.
pub fn title(runner: &str) -> &str {
    match runner {
        "mlir" => "MLIR",
        "cranelift" => "Cranelift",
        "intel" => "Intel",
        "pocl" => "PoCL",
        other => other,
    }
}

/// About three significant digits.
pub fn digits(x: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|&&top| x < top).count();
    format!("{x:.*}", if x == 0.0 { 0 } else { decimals })
}

fn cell<T>(value: Option<T>, show: impl Fn(T) -> String) -> String {
    value.map_or_else(|| "–".into(), show)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_are_to_the_faster_peer_and_shares_of_the_limit_that_binds() {
        let row = |name, operations, [mlir, intel, pocl]: [f64; 3]| Row {
            name,
            work: Work {
                updated: 1_000_000,
                operations,
                ..Work::default()
            },
            times: vec![("mlir", mlir), ("intel", intel), ("pocl", pocl)],
            moving_ms: Some(1.0),
        };
        let mut report = Report {
            cpu: "A & B".into(),
            runners: Vec::from(["mlir", "intel", "pocl"].map(|name| (name, String::new()))),
            launches: 11,
            rows: vec![
                row("copy", 0, [2.0, 4.0, 9.0]),
                row("spin", 300_000_000, [4.0, 50.0, 32.0]),
            ],
        };
        let table = report.markdown(&Machine {
            gflops: 100.0,
            bandwidth: 10.0,
        });
        let rows = "\
| `copy` | 2.00 | 4.00 | 9.00 | 2.00 | 2.00 | 0 | bandwidth | 1.00 | 50% |
| `spin` | 4.00 | 50.0 | 32.0 | 8.00 | 2.00 | 300 | arithmetic | 3.00 | 75% |
| Geometric mean |  |  |  | **4.00** |";
        assert!(table.contains(rows), "{table}");
        let chart = crate::chart::svg(&report);
        assert!(
            chart.contains(">4.00×<") && chart.contains("A &amp; B"),
            "{chart}"
        );

        report.rows[0].times.pop();
        assert_eq!(report.mean("mlir"), None);
    }
}
