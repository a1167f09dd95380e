//! A profile's sums for each kernel.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use super::{Deed, Profile};

/// The launches of the kernels with one name, on one tier.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelTime {
    /// The kernel's name.
    pub kernel: String,
    /// See [`LaunchTime::tier`](super::LaunchTime::tier).
    pub tier: String,
    /// The number of launches, which is 0 for a kernel that was only compiled.
    pub launches: u64,
    /// Their time together.
    pub total: Duration,
    /// The time of the shortest.
    pub min: Duration,
    /// The time of the longest.
    pub max: Duration,
    /// The time spent compiling the kernel during the profile. Only the CPU's compilers tell it.
    pub compile: Duration,
    /// The time spent loading it from the disk cache instead.
    pub load: Duration,
}

impl KernelTime {
    /// The mean time of a launch.
    pub fn mean(&self) -> Duration {
        self.total.div_f64(self.launches.max(1) as f64)
    }
}

pub(super) fn rows(profile: &Profile) -> Vec<KernelTime> {
    let mut rows: BTreeMap<(&str, &str), KernelTime> = BTreeMap::new();
    for launch in &profile.launches {
        let row = rows.entry((&launch.kernel, &launch.tier)).or_default();
        row.min = match row.launches {
            0 => launch.time,
            _ => row.min.min(launch.time),
        };
        row.max = row.max.max(launch.time);
        row.total = row.total.saturating_add(launch.time);
        row.launches += 1;
    }
    for event in &profile.events {
        let key = (&*event.kernel, event.tier);
        match event.deed {
            Deed::Compile => rows.entry(key).or_default().compile += event.time,
            Deed::Load => rows.entry(key).or_default().load += event.time,
            Deed::Launch | Deed::Groups(_) => {}
        }
    }
    let named = rows.into_iter().map(|((kernel, tier), row)| KernelTime {
        kernel: kernel.into(),
        tier: tier.into(),
        ..row
    });
    let mut rows: Vec<_> = named.collect();
    rows.sort_by_key(|row| Reverse(row.total));
    rows
}

const HEADS: [&str; 9] = [
    "kernel", "tier", "launches", "total", "mean", "min", "max", "compile", "load",
];

/// The first columns hold text, and the others numbers.
const TEXT_COLUMNS: usize = 2;

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = vec![HEADS.map(String::from)];
        lines.extend(self.kernels().into_iter().map(cells));
        let widths: [usize; HEADS.len()] = std::array::from_fn(|column| {
            let each = lines.iter().map(|line| line[column].chars().count());
            // A formatter takes no wider field.
            each.max().unwrap_or(0).min(u16::MAX.into())
        });
        for (number, line) in lines.iter().enumerate() {
            f.write_str(if number == 0 { "" } else { "\n" })?;
            for (column, (cell, width)) in line.iter().zip(widths).enumerate() {
                f.write_str(if column == 0 { "" } else { "  " })?;
                if column < TEXT_COLUMNS {
                    write!(f, "{cell:<width$}")?;
                } else {
                    write!(f, "{cell:>width$}")?;
                }
            }
        }
        Ok(())
    }
}

fn cells(row: KernelTime) -> [String; HEADS.len()] {
    let mean = row.mean();
    [
        row.kernel,
        row.tier,
        row.launches.to_string(),
        time(row.total),
        time(mean),
        time(row.min),
        time(row.max),
        time(row.compile),
        time(row.load),
    ]
}

fn time(time: Duration) -> String {
    match time.as_secs_f64() {
        0.0 => "-".into(),
        seconds @ ..1e-3 => format!("{:.2} µs", seconds * 1e6),
        seconds @ ..1.0 => format!("{:.2} ms", seconds * 1e3),
        seconds => format!("{seconds:.2} s"),
    }
}
