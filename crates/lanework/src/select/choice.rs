//! Which device a name stands for, and which is chosen when none is named.

use lanework_client::{Device, Error, Result};

use super::machine::{Adapter, Machine};
use super::name::{CpuRuntime, Name};

/// A device, and why it was chosen.
#[derive(Clone, Debug)]
pub struct DeviceChoice {
    device: Device,
    reason: String,
}

impl DeviceChoice {
    /// The device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Why it was chosen: a clause for people, which can follow "because".
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

/// The devices that a user has asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// At least one name, the most wanted first.
    pub names: Vec<Name>,
    /// The variable or the file that has them.
    pub origin: String,
}

/// The first device of a request that works. Without a request, the best GPU or else the CPU.
pub fn choose(machine: &dyn Machine, request: Option<&Request>) -> Result<DeviceChoice> {
    let Some(Request { names, origin }) = request else {
        return automatic(machine);
    };
    let mut passed = Vec::new();
    for &name in names {
        let asked = format!("{origin} asks for `{name}`");
        let choice = match name {
            Name::Auto => automatic(machine).map(|choice| DeviceChoice {
                reason: format!("{asked}, and {}", choice.reason),
                ..choice
            }),
            _ => open(machine, name).map(|device| DeviceChoice {
                device,
                reason: asked,
            }),
        };
        match choice {
            Ok(mut choice) => {
                if !passed.is_empty() {
                    choice.reason += &format!(", after {}", list(&passed));
                }
                return Ok(choice);
            }
            Err(error) => passed.push((name, Absence::of(error)?)),
        }
    }
    let (name, absence) = passed.remove(0);
    let others = match passed[..] {
        [] => String::new(),
        _ => format!(", or else for {}", list(&passed)),
    };
    let remedy = format!("{}\n  {origin} asks for it{others}", absence.remedy);
    Err(Error::unavailable(name.to_string(), absence.reason, remedy))
}

pub(super) fn open(machine: &dyn Machine, name: Name) -> Result<Device> {
    match name {
        Name::Auto => automatic(machine).map(|choice| choice.device),
        Name::Gpu => best_adapter(machine, name, |adapter| !adapter.is_software),
        Name::Wgpu => best_adapter(machine, name, |_| true),
        Name::Adapter(index) => adapter(machine, index),
        Name::Cpu => best_cpu(machine),
        Name::Runtime(runtime) => machine.open_cpu(runtime),
    }
}

fn automatic(machine: &dyn Machine) -> Result<DeviceChoice> {
    match open(machine, Name::Gpu) {
        Ok(device) => Ok(DeviceChoice {
            device,
            reason: "it is the best GPU that works".into(),
        }),
        Err(error) => Ok(DeviceChoice {
            reason: format!("there is no working GPU: {}", Absence::of(error)?.reason),
            device: best_cpu(machine)?,
        }),
    }
}

fn best_cpu(machine: &dyn Machine) -> Result<Device> {
    match machine.open_cpu(CpuRuntime::Tiered) {
        Err(Error::Unavailable { .. }) => machine.open_cpu(CpuRuntime::Interpreter),
        other => other,
    }
}

/// The first adapter that is allowed and works.
fn best_adapter(machine: &dyn Machine, name: Name, allows: fn(&Adapter) -> bool) -> Result<Device> {
    let mut passed = Vec::new();
    for (index, adapter) in machine.adapters()?.iter().enumerate() {
        let this = Name::Adapter(index);
        let absence = if allows(adapter) {
            match machine.open_adapter(index) {
                Ok(device) => return Ok(device),
                Err(error) => Absence::of(error)?,
            }
        } else {
            Absence {
                reason: format!("{} is a software adapter", adapter.name),
                remedy: format!(
                    "install a GPU's driver, or name `{this}` to use the software adapter"
                ),
            }
        };
        passed.push(absence);
    }
    let reasons: Vec<&str> = passed.iter().map(|absence| &*absence.reason).collect();
    let best = passed.first().expect("a list of adapters is not empty");
    Err(Error::unavailable(
        name.to_string(),
        reasons.join("; "),
        &best.remedy,
    ))
}

fn adapter(machine: &dyn Machine, index: usize) -> Result<Device> {
    let adapters = machine.adapters()?;
    if index < adapters.len() {
        return machine.open_adapter(index);
    }
    let known: Vec<String> = (adapters.iter().enumerate())
        .map(|(index, adapter)| format!("`{}` for {}", Name::Adapter(index), adapter.name))
        .collect();
    Err(Error::unavailable(
        Name::Adapter(index).to_string(),
        "there is no adapter with that index",
        format!("use {}", known.join(", or ")),
    ))
}

/// Why a device cannot run, and what to do about it.
pub(super) struct Absence {
    pub(super) reason: String,
    pub(super) remedy: String,
}

impl Absence {
    /// Gives a bad setting back as the error, so that it is not hidden by a slower device.
    fn of(error: Error) -> Result<Self> {
        match error {
            Error::Setting { .. } => Err(error),
            _ => Ok(error.into()),
        }
    }
}

impl From<Error> for Absence {
    fn from(error: Error) -> Self {
        if let Error::Unavailable { reason, remedy, .. } = error {
            return Self { reason, remedy };
        }
        let message = error.to_string();
        let (reason, remedy) = message
            .rsplit_once("\n  ")
            .unwrap_or((&message, "use another device"));
        Self {
            reason: reason.into(),
            remedy: remedy.into(),
        }
    }
}

fn list(passed: &[(Name, Absence)]) -> String {
    let each = passed
        .iter()
        .map(|(name, absence)| format!("`{name}` ({})", absence.reason));
    each.collect::<Vec<_>>().join(" and ")
}
