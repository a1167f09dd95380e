//! The list of devices and their states.

use std::fmt;

use lanework_client::{Device, DeviceInfo, Result};

use super::choice::{self, Absence};
use super::machine::Machine;
use super::name::{Api, CpuRuntime, Name};

/// What [`devices`](crate::devices) has found. `Display` prints all of it, for people.
#[derive(Clone, Debug)]
pub struct DeviceReport {
    entries: Vec<DeviceEntry>,
}

impl DeviceReport {
    /// The adapters of `cuda`, `wgpu` and `opencl`, with one entry for each of those that has none, and then the CPU
    /// runtimes. Among each of these the best come first.
    pub fn entries(&self) -> &[DeviceEntry] {
        &self.entries
    }

    /// The devices that work, with their names.
    pub fn working(&self) -> impl Iterator<Item = (&str, &Device)> {
        self.entries.iter().filter_map(|entry| match &entry.state {
            DeviceState::Working(device) => Some((entry.name(), device)),
            _ => None,
        })
    }
}

/// A runtime, or one adapter of a runtime.
#[derive(Clone, Debug)]
pub struct DeviceEntry {
    name: String,
    state: DeviceState,
}

impl DeviceEntry {
    /// The name that [`device_named`](crate::device_named) takes, such as `wgpu:0`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it works.
    pub fn state(&self) -> &DeviceState {
        &self.state
    }
}

/// Whether a device can be used.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum DeviceState {
    /// The program was built without its runtime.
    #[non_exhaustive]
    NotCompiledIn {
        /// How to build with it.
        remedy: String,
    },
    /// The program has its runtime, which cannot run here.
    #[non_exhaustive]
    NotWorking {
        /// What is missing or wrong.
        reason: String,
        /// What to do about it.
        remedy: String,
    },
    /// It works. [`Device::info`] has its name, memory, limits, types and features.
    Working(Device),
}

/// Opens every device of a machine.
pub fn survey(machine: &dyn Machine) -> DeviceReport {
    let entry = |name: Name, opened: Result<Device>| DeviceEntry {
        name: name.to_string(),
        state: match opened.map_err(Absence::from) {
            Ok(device) => DeviceState::Working(device),
            Err(Absence { reason, remedy }) if machine.is_compiled_in(name) => {
                DeviceState::NotWorking { reason, remedy }
            }
            Err(Absence { remedy, .. }) => DeviceState::NotCompiledIn { remedy },
        },
    };
    let mut entries = Vec::new();
    for api in Api::ALL {
        let adapter = |index| entry(Name::Adapter(api, index), machine.open_adapter(api, index));
        match machine.adapters(api) {
            Ok(adapters) => entries.extend((0..adapters.len()).map(adapter)),
            Err(error) => entries.push(entry(Name::Api(api), Err(error))),
        }
    }
    let names = CpuRuntime::ALL.map(|runtime| match runtime {
        CpuRuntime::Tiered => Name::Cpu,
        _ => Name::Runtime(runtime),
    });
    entries.extend(names.map(|name| entry(name, choice::open(machine, name))));
    DeviceReport { entries }
}

impl fmt::Display for DeviceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&joined(&self.entries, "\n"))
    }
}

impl fmt::Display for DeviceEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (state, rows) = match &self.state {
            DeviceState::NotCompiledIn { remedy } => {
                ("not compiled in".into(), vec![("remedy", remedy.clone())])
            }
            DeviceState::NotWorking { reason, remedy } => (
                "not working".into(),
                vec![("reason", reason.clone()), ("remedy", remedy.clone())],
            ),
            DeviceState::Working(device) => (
                format!("working ({})", device.info().kind),
                details(device.info()),
            ),
        };
        write!(f, "{}: {state}", self.name)?;
        rows.iter()
            .try_for_each(|(label, text)| write!(f, "\n  {label:<9} {text}"))
    }
}

fn details(info: &DeviceInfo) -> Vec<(&'static str, String)> {
    let limits = &info.limits;
    let mut allowed = format!(
        "{} a buffer, {} items a group, {} shared, {} private",
        size(limits.buffer_bytes),
        limits.group_items,
        size(limits.shared_bytes),
        size(limits.private_bytes),
    );
    if limits.buffer_arguments < u32::MAX {
        allowed += &format!(", {} buffers a launch", limits.buffer_arguments);
    }
    let mut features: Vec<String> = info.features.iter().map(ToString::to_string).collect();
    if info.strict_floats {
        features.push("strict floats".into());
    }
    if features.is_empty() {
        features.push("none".into());
    }
    vec![
        ("device", info.description.clone()),
        ("memory", info.memory.map_or("unknown".into(), size)),
        ("limits", allowed),
        ("types", joined(&info.types, " ")),
        ("features", features.join(", ")),
    ]
}

/// Rounds down to a tenth of the unit, so that a limit is never overstated.
fn size(bytes: u64) -> String {
    const UNITS: [&str; 5] = ["bytes", "KiB", "MiB", "GiB", "TiB"];
    let power = (bytes.max(1).ilog(1024) as usize).min(UNITS.len() - 1);
    let tenths = (u128::from(bytes) * 10) >> (10 * power);
    format!("{} {}", tenths as f64 / 10.0, UNITS[power])
}

fn joined(items: &[impl fmt::Display], separator: &str) -> String {
    let texts: Vec<String> = items.iter().map(ToString::to_string).collect();
    texts.join(separator)
}
